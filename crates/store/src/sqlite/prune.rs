//! Deletes what lies before the horizon.

use rusqlite::Connection;

use super::Sqlite;
use super::migration::migrate;
use super::roll_up::{ALL_CLASSES, roll_up};
use super::state::RollupState;
use crate::ingest::stored_spans;
use crate::window::Horizon;
use crate::{DAY, Error, HOUR};

/// Rows are deleted this many at a time, so that an ingest never waits long.
const ROWS_PER_TURN: i64 = 50_000;

pub(super) fn count(connection: &Connection, to: Horizon) -> Result<(u64, u64), Error> {
    let sql = format!(
        "SELECT (SELECT total(events) FROM minutes WHERE start_seconds >= ?2 AND start_seconds < ?1),
                (SELECT total(events) FROM minutes WHERE start_seconds < ?2 AND id > (SELECT rolled_up_id FROM state))
                + total(events) FROM rollups WHERE span_seconds = {DAY} AND start_seconds < ?2 AND class = {ALL_CLASSES}"
    );
    let (rolled_up, expired): (f64, f64) =
        connection
            .query_row(&sql, [to.minutes_from_seconds, to.expired_seconds], |row| row.try_into())?;
    Ok((rolled_up as u64, expired as u64))
}

pub(super) fn prune(file: &Sqlite, to: Horizon) -> Result<(), Error> {
    // Readers go by these times, so a kill during the deletions leaves no half-empty hour in view.
    let (rolled_up_id, Horizon { minutes_from_seconds, expired_seconds }) = file.write(|transaction| {
        migrate(transaction)?;
        roll_up(transaction)?;
        let state = RollupState::load(transaction)?;
        let horizon = state.horizon.max(to);
        transaction.execute(
            "UPDATE state SET minutes_from_seconds = nullif(?1, ?3), expired_seconds = nullif(?2, ?3)",
            [horizon.minutes_from_seconds, horizon.expired_seconds, crate::EARLIEST],
        )?;
        Ok((state.rolled_up_id, horizon))
    })?;
    let spans: Vec<_> =
        stored_spans(HOUR).chain(stored_spans(DAY)).map(|span| span.to_string()).collect();
    let spans = spans.join(", ");
    let expired = format!("span_seconds IN ({spans}) AND start_seconds < {expired_seconds}");
    for (table, condition) in [
        ("minutes", format!("start_seconds < {minutes_from_seconds} AND +id <= {rolled_up_id}")),
        ("rollups", expired.clone()),
        ("log_parts", format!("last_seconds < {expired_seconds}")),
        ("notices", format!("last_seconds < {expired_seconds}")),
        ("pile_up_rows", format!("start_seconds < {expired_seconds}")),
    ] {
        let sql = format!(
            "DELETE FROM {table} WHERE rowid IN (SELECT rowid FROM {table} WHERE {condition} LIMIT {ROWS_PER_TURN})"
        );
        while file.connection().execute(&sql, [])? > 0 {}
    }
    file.write(|transaction| {
            Ok(transaction.execute_batch(&format!(
                "DELETE FROM statements WHERE id IN (SELECT statement FROM samples WHERE {expired} AND start_micros IS NOT NULL);
                 DELETE FROM samples WHERE {expired} AND start_micros IS NOT NULL;
                 DELETE FROM logs WHERE id NOT IN (SELECT log FROM log_parts);
                 DELETE FROM classes WHERE number NOT IN (SELECT class FROM samples WHERE span_seconds = {DAY});
                 DELETE FROM advice WHERE class_id NOT IN (SELECT id FROM classes);"
            ))?)
        })?;
    // Each step of this statement frees one page.
    let connection = file.connection();
    let mut vacuum = connection.prepare(&format!("PRAGMA incremental_vacuum({ROWS_PER_TURN})"))?;
    while vacuum.query_map([], |_| Ok(()))?.try_fold(0, |pages, page| page.map(|()| pages + 1))? > 0
    {
    }
    Ok(())
}
