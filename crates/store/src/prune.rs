//! Gives back the room that old figures take.

use slowlens_core::UnixMicros;

use crate::roll_up::{ALL_CLASSES, roll_up};
use crate::state::State;
use crate::{DAY, Error, HOUR, Store};

/// Rows are deleted this many at a time, so that an ingest never waits long.
const ROWS_PER_TURN: i64 = 50_000;

#[derive(Clone, Copy, Debug, Default)]
pub struct Pruning {
    /// Before this, only hours and days are kept. It moves back to a whole hour.
    pub roll_up_before: Option<UnixMicros>,
    /// Before this, nothing is kept. It moves back to a whole day in UTC.
    pub expire_before: Option<UnixMicros>,
    /// Counts, and changes nothing.
    pub is_dry_run: bool,
}

/// Each time is the one that was used, with the events before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pruned {
    pub rolled_up: Option<(UnixMicros, u64)>,
    pub expired: Option<(UnixMicros, u64)>,
    pub bytes_before: u64,
    pub bytes_after: u64,
}

impl Store {
    pub fn prune(&mut self, pruning: Pruning) -> Result<Pruned, Error> {
        // An ingest passes over expired events, so a time in the future would silence it.
        let floor = |time: Option<UnixMicros>, length| {
            time.map(|time| time.min(UnixMicros::now()).floor(length).max(State::EARLIEST))
        };
        let (hour, day) = (floor(pruning.roll_up_before, HOUR), floor(pruning.expire_before, DAY));
        let count = |sql: &str, before: Option<i64>| -> Result<_, Error> {
            let Some(before) = before else { return Ok(None) };
            let events: f64 = self.connection.query_row(sql, [before], |row| row.get(0))?;
            Ok(Some((UnixMicros::from_seconds(before), events as u64)))
        };
        let minutes = "SELECT total(events) FROM minutes WHERE start_seconds < ?1";
        let rolled_up = count(
            &format!("{minutes} AND start_seconds >= {}", day.unwrap_or(State::EARLIEST)),
            hour,
        )?;
        let expired = count(
            &format!(
                "SELECT total(events) + ({minutes} AND id > (SELECT rolled_up_id FROM state)) FROM rollups
                 WHERE span_seconds = {DAY} AND start_seconds < ?1 AND class = {ALL_CLASSES}"
            ),
            day,
        )?;
        let bytes_before = self.bytes()?;
        if !pruning.is_dry_run {
            // Readers go by these times, so a kill during the deletions leaves no half-empty hour in view.
            self.write(|transaction| {
                roll_up(transaction)?;
                let sql = "UPDATE state SET minutes_from_seconds = coalesce(max(minutes_from_seconds, ?1), minutes_from_seconds, ?1),
                           expired_seconds = coalesce(max(expired_seconds, ?2), expired_seconds, ?2)";
                Ok(transaction.execute(sql, [hour, day])?)
            })?;
            self.delete_pruned()?;
        }
        Ok(Pruned { rolled_up, expired, bytes_before, bytes_after: self.bytes()? })
    }

    fn delete_pruned(&mut self) -> Result<(), Error> {
        let State { rolled_up_id, minutes_from_seconds, expired_seconds, .. } =
            State::load(&self.connection)?;
        let expired =
            format!("span_seconds IN ({HOUR}, {DAY}) AND start_seconds < {expired_seconds}");
        for (table, condition) in [
            (
                "minutes",
                format!("start_seconds < {minutes_from_seconds} AND +id <= {rolled_up_id}"),
            ),
            ("rollups", expired.clone()),
            ("log_parts", format!("last_seconds < {expired_seconds}")),
            ("notices", format!("last_seconds < {expired_seconds}")),
        ] {
            let sql = format!(
                "DELETE FROM {table} WHERE rowid IN (SELECT rowid FROM {table} WHERE {condition} LIMIT {ROWS_PER_TURN})"
            );
            while self.connection.execute(&sql, [])? > 0 {}
        }
        self.write(|transaction| {
            Ok(transaction.execute_batch(&format!(
                "DELETE FROM statements WHERE id IN (SELECT statement FROM samples WHERE {expired} AND start_micros IS NOT NULL);
                 DELETE FROM samples WHERE {expired} AND start_micros IS NOT NULL;
                 DELETE FROM logs WHERE id NOT IN (SELECT log FROM log_parts);
                 DELETE FROM classes WHERE number NOT IN (SELECT class FROM samples WHERE span_seconds = {DAY});
                 DELETE FROM advice WHERE class_id NOT IN (SELECT id FROM classes);"
            ))?)
        })?;
        // Each step of this statement frees one page.
        let mut vacuum =
            self.connection.prepare(&format!("PRAGMA incremental_vacuum({ROWS_PER_TURN})"))?;
        while vacuum
            .query_map([], |_| Ok(()))?
            .try_fold(0, |pages, page| page.map(|()| pages + 1))?
            > 0
        {}
        Ok(())
    }

    fn bytes(&self) -> Result<u64, Error> {
        let sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
        Ok(self.connection.query_row(sql, [], |row| row.get::<_, i64>(0))?.unsigned_abs())
    }
}
