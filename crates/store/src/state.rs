//! How far the store has been rolled up and pruned.

use rusqlite::Connection;

use crate::Error;

#[derive(Clone, Copy)]
pub(crate) struct State {
    /// Rows of `minutes` with a greater id are in no rollup yet.
    pub(crate) rolled_up_id: i64,
    /// Before this whole hour, only the rollups are complete.
    pub(crate) minutes_from_seconds: i64,
    /// Before this whole day, nothing counts.
    pub(crate) expired_seconds: i64,
    pub(crate) events_read: u64,
}

impl State {
    /// Far from any event, and from the limits of the type. Both are whole days.
    pub(crate) const EARLIEST: i64 = -Self::LATEST;
    pub(crate) const LATEST: i64 = crate::DAY << 24;

    pub(crate) fn load(connection: &Connection) -> Result<Self, Error> {
        let mut select = connection.prepare_cached("SELECT * FROM state")?;
        let (rolled_up_id, minutes_from, expired, events_read): (_, Option<i64>, Option<i64>, i64) =
            select.query_row([], |row| row.try_into())?;
        let [minutes_from_seconds, expired_seconds] = [minutes_from.max(expired), expired]
            .map(|time| time.unwrap_or(Self::EARLIEST).clamp(Self::EARLIEST, Self::LATEST));
        Ok(Self {
            rolled_up_id,
            minutes_from_seconds,
            expired_seconds,
            events_read: events_read.unsigned_abs(),
        })
    }
}
