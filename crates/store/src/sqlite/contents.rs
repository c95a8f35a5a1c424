//! What a file holds, at a glance.

use rusqlite::Connection;

use slowlens_core::Choices;

use super::state::RollupState;
use crate::contents::MAX_NAMES;
use crate::{Error, HOUR};

/// Choices are taken from the newest clients, of which a store can have millions.
const MAX_CLIENTS: usize = 50_000;

pub(super) fn names(connection: &Connection) -> Result<Choices, Error> {
    let list = |column: &str, rows: &str| -> Result<Vec<String>, Error> {
        let sql =
            format!("SELECT DISTINCT {column} FROM {rows} AND {column} != '' LIMIT {MAX_NAMES}");
        let mut names: Vec<_> = connection
            .prepare_cached(&sql)?
            .query_map([], |row| row.get(0))?
            .collect::<Result<_, _>>()?;
        names.sort_unstable();
        Ok(names)
    };
    let clients = format!(
        "clients WHERE id > (SELECT max(id) FROM clients) - {MAX_CLIENTS} AND host = '' AND tags = ''"
    );
    Ok(Choices {
        sources: list("name", "sources WHERE TRUE")?,
        databases: list("database", &clients)?,
        users: list("user", &clients)?,
        tags: list("name", "tags WHERE TRUE")?,
    })
}

pub(super) fn version(connection: &Connection) -> Result<String, Error> {
    let sql = "SELECT concat_ws('-', (SELECT total(seq) FROM sqlite_sequence), (SELECT count(*) FROM annotations),
                       (SELECT total(made_micros % 1000003) FROM reviews), (SELECT max(rowid) FROM advice),
                       minutes_from_seconds, expired_seconds) FROM state";
    Ok(connection.query_row(sql, [], |row| row.get(0))?)
}

pub(super) fn minutes_beside(
    connection: &Connection,
    seconds: i64,
) -> Result<(Option<i64>, Option<i64>), Error> {
    // SQLite seeks to only one bound on each side, and would walk the index to a second.
    let sql = format!(
        "SELECT coalesce((SELECT max(start_seconds) FROM minutes WHERE start_seconds >= ?2 AND start_seconds < ?1),
                         (SELECT max(start_seconds) FROM rollups WHERE span_seconds = {HOUR} AND start_seconds < min(?1, ?2))),
                coalesce((SELECT min(start_seconds) FROM rollups WHERE span_seconds = {HOUR} AND start_seconds >= ?1 AND start_seconds < ?2),
                         (SELECT min(start_seconds) FROM minutes WHERE start_seconds >= max(?1, ?2)))"
    );
    let minutes_from = RollupState::load(connection)?.horizon.minutes_from_seconds;
    Ok(connection.query_row(&sql, [seconds, minutes_from], |row| row.try_into())?)
}
