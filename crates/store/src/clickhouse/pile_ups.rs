//! The pile-ups of a database. A write replaces a whole one, so repeating it changes nothing.

use slowlens_core::{PileUp, Selection, UnixMicros};

use super::database::{Database, DayRows, day};
use super::head::{FLEET, source_id};
use super::migration::{is_current, migrate};
use super::snapshot::head;
use super::sql::{TRUE, all, among, any};
use super::wire::Put;
use crate::pile_ups::{PileUpRow, asked_seconds};
use crate::{Error, KeptPileUps};

pub(super) fn keep(database: &Database, pile_ups: &[(String, PileUp)]) -> Result<(), Error> {
    migrate(database).map_err(|error| match error.is_transient() {
        true => error,
        false => Error::NotMigrated(error.to_string()),
    })?;
    // One host writes a source, so its clock orders the writes, even if one of them arrives late.
    let (version, mut rows) = (UnixMicros::now().0.unsigned_abs(), DayRows::default());
    for (source, pile_up) in pile_ups {
        let (row, blocker) = (PileUpRow::new(source, pile_up)?, &pile_up.blocker);
        let (day, classes) = (day(row.start_seconds), blocker.classes.join(","));
        let key = (source_id(source), row.start_seconds, blocker.connection, day, version);
        let rest = (&**source, row.end_seconds, blocker.waiting, &*classes, &*row.blocker);
        (key, rest).put(rows.of_day(day));
    }
    database.insert_days("pile_up_rows", &mut rows)?;
    let sources = among("source_id", pile_ups.first().map(|(source, _)| source_id(source)));
    let written = format!("{sources} AND version >= {version}");
    database.await_rows("pile_up_rows", &written, (!pile_ups.is_empty()).into())
}

pub(super) fn read(
    database: &Database,
    selection: &Selection,
    limit: usize,
) -> Result<KeptPileUps, Error> {
    if !is_current(database)? {
        return Ok(KeptPileUps::default());
    }
    let (seconds, filter) = (asked_seconds(selection), &selection.filter);
    // A `prune` of format 1 moves the horizon and leaves these rows.
    let expired = head(database, FLEET)?.horizon.expired_seconds;
    let sources = match filter.sources.is_empty() {
        true => TRUE.to_owned(),
        false => among("source_id", filter.sources.iter().map(|name| source_id(name))),
    };
    let classes = match filter.classes.is_empty() {
        true => TRUE.to_owned(),
        false => any(filter.classes.iter().map(|id| format!("position(classes, '{id}') > 0"))),
    };
    let rows = format!(
        "SELECT source_name, start_seconds, connection, argMax(end_seconds, version) AS last_seconds,
                argMax(sessions, version) AS waiting, argMax(class_ids, version) AS classes, argMax(body, version) AS blocker
         FROM {database}.pile_up_rows WHERE {} GROUP BY source_name, start_seconds, connection HAVING {}",
        all([format!("start_seconds >= {expired} AND start_seconds < {}", seconds.end), sources]),
        all([format!("last_seconds >= {}", seconds.start), classes]),
    );
    let worst = database.select::<(String, i64, i64, String)>(&format!(
        "SELECT source_name, start_seconds, last_seconds, blocker FROM ({rows})
         ORDER BY waiting DESC, last_seconds - start_seconds DESC, start_seconds DESC, source_name, connection
         LIMIT {}",
        limit.min(i32::MAX as usize)
    ))?;
    let count = match worst.len() < limit {
        true => worst.len() as u64,
        false => database.select(&format!("SELECT count() FROM ({rows})"))?.pop().unwrap_or(0),
    };
    let worst = worst.into_iter().map(|(source, start_seconds, end_seconds, blocker)| {
        PileUpRow { source, start_seconds, end_seconds, blocker }.parse()
    });
    Ok(KeptPileUps { worst: worst.collect::<Result<_, _>>()?, count })
}

/// Those of `names` that have pile-ups. Such a source has no head until its first events are stored.
pub(super) fn sources_among(database: &Database, names: &[&String]) -> Result<Vec<String>, Error> {
    if names.is_empty() || !is_current(database)? {
        return Ok(Vec::new());
    }
    let sources = among("source_id", names.iter().map(|name| source_id(name)));
    database.select(&format!(
        "SELECT DISTINCT source_name FROM {database}.pile_up_rows WHERE {sources}"
    ))
}

pub(super) fn version(database: &Database) -> Result<u64, Error> {
    if !is_current(database)? {
        return Ok(0);
    }
    // The greatest of all would miss a write from a host whose clock is behind.
    let sql = format!(
        "SELECT sum(latest) FROM (SELECT max(version) AS latest FROM {database}.pile_up_rows GROUP BY source_id)"
    );
    Ok(database.select(&sql)?.pop().unwrap_or(0))
}
