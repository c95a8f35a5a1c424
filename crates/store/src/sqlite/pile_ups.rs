//! The pile-ups of a file.

use rusqlite::{Connection, params};
use slowlens_core::{PileUp, Selection};

use super::catalog::source_id;
use super::migration::{is_current, migrate};
use super::state::RollupState;
use crate::pile_ups::{PileUpRow, asked_seconds};
use crate::{Error, KeptPileUps};

pub(super) fn keep(transaction: &Connection, pile_ups: &[(String, PileUp)]) -> Result<(), Error> {
    migrate(transaction)?;
    for (source, pile_up) in pile_ups {
        let (row, blocker) = (PileUpRow::new(source, pile_up)?, &pile_up.blocker);
        transaction.execute(
            "REPLACE INTO pile_up_rows VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
            params![
                row.start_seconds,
                source_id(transaction, source)?,
                blocker.connection.cast_signed(),
                row.end_seconds,
                blocker.waiting.cast_signed(),
                blocker.classes.join(","),
                row.blocker
            ],
        )?;
    }
    Ok(())
}

pub(super) fn read(
    snapshot: &Connection,
    selection: &Selection,
    limit: usize,
) -> Result<KeptPileUps, Error> {
    if !is_current(snapshot)? {
        return Ok(KeptPileUps::default());
    }
    let (seconds, filter) = (asked_seconds(selection), &selection.filter);
    let expired = RollupState::load(snapshot)?.horizon.expired_seconds;
    let sources = serde_json::Value::from(filter.sources.clone()).to_string();
    let classes =
        serde_json::Value::from_iter(filter.classes.iter().map(ToString::to_string)).to_string();
    let chosen = params![expired, seconds.start, seconds.end, sources, classes];
    let rows = "FROM pile_up_rows JOIN sources ON sources.id = source
                WHERE start_seconds >= ?1 AND end_seconds >= ?2 AND start_seconds < ?3
                  AND (?4 = '[]' OR name IN (SELECT value FROM json_each(?4)))
                  AND (?5 = '[]' OR EXISTS (SELECT 1 FROM json_each(?5) WHERE instr(classes, value)))";
    let count: i64 =
        snapshot.query_row(&format!("SELECT count(*) {rows}"), chosen, |row| row.get(0))?;
    let mut select = snapshot.prepare(&format!(
        "SELECT name, start_seconds, end_seconds, blocker {rows}
         ORDER BY waiting DESC, end_seconds - start_seconds DESC, start_seconds DESC, name, connection
         LIMIT {}",
        i64::try_from(limit).unwrap_or(i64::MAX)
    ))?;
    let worst = select.query_and_then(chosen, |row| {
        let (source, start_seconds, end_seconds, blocker) = row.try_into()?;
        PileUpRow { source, start_seconds, end_seconds, blocker }.parse()
    })?;
    Ok(KeptPileUps { worst: worst.collect::<Result<_, _>>()?, count: count.unsigned_abs() })
}
