//! The diff of a store around a moment or between two ranges, the plans in a diff, and its gates.

use std::ops::Range;

use slowlens_advisor::Advice;
use slowlens_core::{GroupBy, Selection, UnixMicros};
use slowlens_mysql::Adviser;
use slowlens_report::{DiffReport, Gate, units};
use slowlens_store::{Error as StoreError, KeptAdvice, Store};

use crate::{Error, advise, digest};

/// How many changes are listed for a person, unless they ask for a number.
pub const CHANGES: usize = 20;

/// Where a store's events part into before and after.
pub enum Split {
    /// `at` is a time or an annotation's text, and by default the latest annotation in view.
    /// `seconds` is the length of each side.
    Around {
        at: Option<String>,
        seconds: Option<i64>,
    },
    Ranges([Range<UnixMicros>; 2]),
}

impl Split {
    /// An end that is left open reaches to the other range.
    pub fn ranges(sides: [Selection; 2]) -> Result<Self, Error> {
        let all_time = UnixMicros(i64::MIN)..UnixMicros(i64::MAX);
        let [mut before, mut after] = sides.map(|side| side.window().unwrap_or(all_time.clone()));
        match (before.end == all_time.end, after.start == all_time.start) {
            (true, true) => {
                let cause = "two ranges need before-until or since, to say where they part";
                return Err(Error::usage(cause));
            }
            (true, _) => before.end = after.start,
            (_, true) => after.start = before.end,
            _ => {}
        }
        if before.is_empty() || after.is_empty() {
            return Err(Error::EmptyPeriod);
        }
        Ok(Self::Ranges([before, after]))
    }
}

/// With no annotation, the middle of the events serves, but not for `gates`: they would pass without
/// having seen the change that they are about.
pub fn of_store(
    store: &Store,
    split: Split,
    selection: &Selection,
    gates: &[Gate],
) -> Result<DiffReport, Error> {
    let selection = &digest::dated(store, selection)?;
    let (names, sides) = match split {
        Split::Ranges(windows) => (Default::default(), store.sides(windows, selection)?),
        Split::Around { at, seconds } => {
            let (moment, name) = match store.moment(at.as_deref(), selection) {
                Err(StoreError::NoAnnotation) if gates.is_empty() => middle(store, selection)?,
                moment => moment?,
            };
            let names = [format!("until {name}"), format!("since {name}")];
            (names, store.around(moment, seconds, selection)?)
        }
    };
    let mut diff = DiffReport::new(names, &sides.digests, Some(&sides.windows));
    if diff.group_by == GroupBy::Class {
        let query = |kept: Option<&KeptAdvice>| {
            serde_json::from_str::<Advice>(&kept?.json).ok()?.queries.pop()
        };
        let kept =
            store.advice(&sides.digests[1].rows.iter().map(|row| row.id).collect::<Vec<_>>())?;
        diff.add_plans(|class| {
            sides.advice_during(kept.get(&class).map_or(&[], Vec::as_slice)).map(query)
        });
    }
    Ok(diff)
}

fn middle(store: &Store, selection: &Selection) -> Result<(UnixMicros, String), StoreError> {
    let (first, last) = store
        .first_and_last(selection)?
        .ok_or_else(|| StoreError::NoEvents("to compare".into()))?;
    let middle = first.seconds().midpoint(last.seconds() + 1);
    Ok((UnixMicros::from_seconds(middle), "the middle".to_owned()))
}

/// Adds the plans that the changed classes have now.
pub async fn explain(diff: &mut DiffReport, adviser: &Adviser) -> Result<(), Error> {
    if diff.group_by == GroupBy::Class {
        let queries: Vec<_> =
            diff.changed(advise::CLASSES).iter().filter_map(|class| class.query()).collect();
        let advice = advise::ask(adviser, &queries).await?;
        let now = |id: String| advice.queries.iter().find(|query| query.id == id).cloned();
        diff.add_plans(|class| [None, now(class.to_string())]);
    }
    Ok(())
}

/// Like `slower in 2 classes (3f9a, 7e44)`, for each gate that trips.
pub fn tripped(diff: &DiffReport, gates: &[Gate]) -> Vec<String> {
    const MAX_NAMED: usize = 3;
    let tripped = gates.iter().filter_map(|&gate| {
        let ids: Vec<_> = diff.tripping(gate).map(|class| class.id.as_str()).collect();
        let more = if ids.len() > MAX_NAMED { ", ..." } else { "" };
        let classes = units::counted(ids.len() as u64, "class", "classes");
        let named = ids[..ids.len().min(MAX_NAMED)].join(", ");
        (!ids.is_empty()).then(|| format!("{} in {classes} ({named}{more})", gate.name()))
    });
    tripped.collect()
}
