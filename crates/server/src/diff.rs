//! The diff of a store around a moment or between two ranges, for the command and the pages alike.

use std::ops::Range;

use slowlens_advisor::Advice;
use slowlens_core::{GroupBy, Limit, Selection, UnixMicros, parse_duration};
use slowlens_pages::Parameters;
use slowlens_report::DiffReport;
use slowlens_store::{Error, KeptAdvice, Sides, Store};

use crate::failure::Failure;

/// What a request wants compared.
pub(crate) enum Comparison {
    Around { at: Option<String>, seconds: Option<i64> },
    Ranges([Range<UnixMicros>; 2]),
}

/// `at` is a time or an annotation's text, and by default the latest annotation. `seconds` is the
/// length of each side.
pub fn diff_of_store(
    store: &Store,
    at: Option<&str>,
    seconds: Option<i64>,
    selection: &Selection,
) -> Result<DiffReport, Error> {
    diff_around(store, store.moment(at, &selection.zone)?, seconds, selection)
}

impl Comparison {
    /// Takes its own parameters out. `select` reads the others.
    pub fn take(
        parameters: &mut Parameters,
        select: impl Fn(&Parameters) -> Result<Selection, Failure>,
    ) -> Result<Self, Failure> {
        let [at, window, since, until] =
            ["at", "window", "before-since", "before-until"].map(|name| parameters.remove(name));
        if since.is_none() && until.is_none() {
            let bad = |window| {
                Failure::bad(format!(
                    "window cannot be `{window}`: expected a length of time, like `1h`"
                ))
            };
            let seconds = window.map(|window| {
                parse_duration(&window).map(|length| length.as_secs()).ok_or_else(|| bad(window))
            });
            return Ok(Self::Around { at, seconds: seconds.transpose()? });
        }
        let mut earlier = parameters.without(&["since", "until"]);
        for (name, time) in [("since", since), ("until", until)] {
            earlier = time.map_or(earlier.clone(), |time| earlier.with(name, &time));
        }
        let all_time = UnixMicros(i64::MIN)..UnixMicros(i64::MAX);
        let [mut before, mut after] = [select(&earlier)?, select(parameters)?]
            .map(|selection| selection.window().unwrap_or(all_time.clone()));
        // An end that is left open reaches to the other range.
        match (before.end == all_time.end, after.start == all_time.start) {
            (true, true) => {
                return Err(Failure::bad(
                    "two ranges need before-until or since, to say where they part",
                ));
            }
            (true, _) => before.end = after.start,
            (_, true) => after.start = before.end,
            _ => {}
        }
        Ok(Self::Ranges([before, after]))
    }

    pub fn diff(self, store: &Store, selection: &Selection) -> Result<DiffReport, Error> {
        let (at, seconds) = match self {
            Self::Ranges(windows) => {
                return diff_of_sides(store, Default::default(), &store.sides(windows, selection)?);
            }
            Self::Around { at: Some(at), seconds } => {
                return diff_of_store(store, Some(&at), seconds, selection);
            }
            Self::Around { at, seconds } => (at, seconds),
        };
        // With no moment given, the latest annotation in view serves, or else the middle of the view.
        let seen = store
            .digest(&Selection { limit: Limit::Rows(0), ..selection.clone() })?
            .total
            .stats
            .seen;
        let Some((first, last)) = seen else {
            return diff_of_store(store, at.as_deref(), seconds, selection);
        };
        let mark =
            store.annotations()?.into_iter().rfind(|mark| first < mark.time && mark.time <= last);
        let middle = UnixMicros::from_seconds(first.seconds().midpoint(last.seconds() + 1));
        let (moment, name) =
            mark.map_or((middle, "the middle".to_owned()), |mark| (mark.time, mark.text));
        diff_around(store, (moment, name), seconds, selection)
    }
}

fn diff_around(
    store: &Store,
    (moment, name): (UnixMicros, String),
    seconds: Option<i64>,
    selection: &Selection,
) -> Result<DiffReport, Error> {
    diff_of_sides(
        store,
        [format!("until {name}"), format!("since {name}")],
        &store.around(moment, seconds, selection)?,
    )
}

fn diff_of_sides(store: &Store, names: [String; 2], sides: &Sides) -> Result<DiffReport, Error> {
    let mut diff = DiffReport::new(names, &sides.digests);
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
