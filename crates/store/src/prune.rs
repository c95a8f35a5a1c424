//! Gives back the room that old figures take.

use slowlens_core::UnixMicros;

use crate::window::Horizon;
use crate::{DAY, EARLIEST, Error, HOUR, Store};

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
            time.map(|time| time.min(UnixMicros::now()).floor(length).max(EARLIEST))
        };
        let (hour, day) = (floor(pruning.roll_up_before, HOUR), floor(pruning.expire_before, DAY));
        let horizon = Horizon::new(hour, day);
        let (rolled_up, expired) = self.backend.count_pruned(horizon)?;
        let bytes_before = self.backend.bytes()?;
        if !pruning.is_dry_run {
            self.backend.prune(horizon)?;
        }
        Ok(Pruned {
            rolled_up: hour.map(|hour| (UnixMicros::from_seconds(hour), rolled_up)),
            expired: day.map(|day| (UnixMicros::from_seconds(day), expired)),
            bytes_before,
            bytes_after: self.backend.bytes()?,
        })
    }
}
