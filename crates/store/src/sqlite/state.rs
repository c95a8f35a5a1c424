//! How far the store has been rolled up and pruned.

use rusqlite::Connection;

use crate::Error;
use crate::window::Horizon;

#[derive(Clone, Copy)]
pub(crate) struct RollupState {
    /// Rows of `minutes` with a greater id are in no rollup yet.
    pub(crate) rolled_up_id: i64,
    pub(crate) horizon: Horizon,
    pub(crate) events_read: u64,
}

impl RollupState {
    pub(crate) fn load(connection: &Connection) -> Result<Self, Error> {
        let mut select = connection.prepare_cached("SELECT * FROM state")?;
        let (rolled_up_id, minutes_from, expired, events_read): (_, _, _, i64) =
            select.query_row([], |row| row.try_into())?;
        let horizon = Horizon::new(minutes_from, expired);
        Ok(Self { rolled_up_id, horizon, events_read: events_read.unsigned_abs() })
    }
}
