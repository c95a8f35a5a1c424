//! What a store on a server holds, at a glance.

use slowlens_core::{Choices, Selection};

use super::database::Database;
use super::figures::STEPS;
use super::read::ServerScope;
use super::snapshot::ReadView;
use super::sql::floor;
use super::texts::{NAMES, TAG};
use super::{pile_ups, records};
use crate::contents::MAX_NAMES;
use crate::plan::RollupRanges;
use crate::{Error, HOUR, MINUTE};

pub(super) fn names(database: &Database) -> Result<Choices, Error> {
    let kinds = [NAMES[0], NAMES[1], TAG];
    let texts = database.select::<(String, String)>(&format!(
        "SELECT kind, text FROM {database}.texts WHERE kind IN ('{}') GROUP BY kind, text ORDER BY text LIMIT {MAX_NAMES} BY kind",
        kinds.join("', '")
    ))?;
    let [databases, users, tags] = kinds.map(|wanted| {
        texts.iter().filter(|(kind, _)| kind == wanted).map(|(_, text)| text.clone()).collect()
    });
    let mut sources: Vec<_> =
        ReadView::read(database)?.sources.into_values().map(|head| head.name).collect();
    sources.sort_unstable();
    Ok(Choices { sources, databases, users, tags })
}

pub(super) fn version(database: &Database) -> Result<String, Error> {
    let ReadView { sources, fleet } = ReadView::read(database)?;
    let events = sources.values().fold(0_u64, |sum, head| sum.wrapping_add(head.events));
    let (records, horizon) = (records::version(database)?, fleet.horizon);
    let pile_ups = pile_ups::version(database)?;
    Ok(format!(
        "{events}-{records}-{pile_ups}-{}-{}",
        horizon.minutes_from_seconds, horizon.expired_seconds
    ))
}

pub(super) fn newest_seconds(database: &Database) -> Result<Option<i64>, Error> {
    let ReadView { sources, fleet } = ReadView::read(database)?;
    let newest = sources.values().filter_map(|head| head.seen).map(|(_, last)| last).max();
    Ok(newest.filter(|&newest| newest >= fleet.horizon.expired_seconds))
}

/// Hours keep their load by the minute, so the seconds need not be read.
pub(super) fn minutes_beside(
    database: &Database,
    seconds: i64,
) -> Result<(Option<i64>, Option<i64>), Error> {
    let (snapshot, selection) = (ReadView::read(database)?, Selection::default());
    let scope = ServerScope::new(database, &snapshot, &selection)?;
    let (rows, from) = (
        scope.rows(&RollupRanges::new(&scope.window, HOUR), false, true),
        scope.window.horizon.minutes_from_seconds,
    );
    let sides = database.select::<(bool, i64, i64)>(&format!(
        "SELECT slot < {seconds} AS is_before, min(slot), max(slot) FROM (
             SELECT if(step < {from}, {}, {}) AS slot FROM (SELECT arrayJoin({}) AS step {rows})
         ) GROUP BY is_before",
        floor("step", HOUR),
        floor("step", MINUTE),
        STEPS[0]
    ))?;
    let side = |wanted: bool| sides.iter().find(|&&(is_before, ..)| is_before == wanted);
    Ok((side(true).map(|&(_, _, last)| last), side(false).map(|&(_, first, _)| first)))
}
