//! The diff of a store around a moment, for the command and the pages alike.

use slowlens_advisor::Advice;
use slowlens_core::{GroupBy, Selection};
use slowlens_report::DiffReport;
use slowlens_store::{Error, KeptAdvice, Sides, Store};

/// `at` is a time or an annotation's text, and by default the latest annotation. `seconds` is the
/// length of each side.
pub fn diff_of_store(
    store: &Store,
    at: Option<&str>,
    seconds: Option<i64>,
    selection: &Selection,
) -> Result<DiffReport, Error> {
    let (moment, name) = store.moment(at, &selection.zone)?;
    let sides = store.around(moment, seconds, selection)?;
    diff_of_sides(store, [format!("until {name}"), format!("since {name}")], &sides)
}

pub(crate) fn diff_of_sides(
    store: &Store,
    names: [String; 2],
    sides: &Sides,
) -> Result<DiffReport, Error> {
    let mut diff = DiffReport::new(names, &sides.digests);
    if diff.group_by == GroupBy::Class {
        let query = |kept: Option<KeptAdvice>| {
            serde_json::from_str::<Advice>(&kept?.json).ok()?.queries.pop()
        };
        diff.add_plans(|class| {
            store.advice_during(class, &sides.windows).map(|kept| kept.map(query))
        })?;
    }
    Ok(diff)
}
