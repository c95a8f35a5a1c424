//! The right to write a source, which is what makes a write count once.
//!
//! A writer announces an epoch, then reads the head, and voids the one stamp that its predecessor may
//! have been writing. It commits and then looks for a later epoch. So of any two, at least one sees
//! the other, and whether a write counts is settled by the first head that a successor commits.

use std::sync::Arc;

use slowlens_core::UnixMicros;

use super::database::Database;
use super::head::{FLEET, SourceHead};
use super::snapshot::{committed, head};
use crate::Error;
use crate::retry::random;
use crate::window::Horizon;

const EPOCH_SHIFT: u32 = 32;

pub(super) struct Claim {
    pub(super) database: Arc<Database>,
    pub(super) source: u64,
    writer: u64,
    /// As it was last committed.
    pub(super) head: SourceHead,
    /// The store's. It holds for as long as the claim does, since `prune` takes over every open source.
    pub(super) horizon: Horizon,
}

impl Claim {
    /// `unused` is a stamp of the caller's earlier claim under which it has sent nothing.
    pub(super) fn take(
        database: &Arc<Database>,
        source: u64,
        name: &str,
        unused: Option<u64>,
    ) -> Result<Self, Error> {
        let sql = format!(
            "SELECT toUInt64(max(epoch) + 1) FROM {database}.claims WHERE source = {source}"
        );
        // An old server has no row for the greatest of nothing.
        let (epoch, writer) = (database.select::<u64>(&sql)?.pop().unwrap_or(1), random());
        database.insert_row("claims", (source, epoch, writer))?;
        let own = format!("source = {source} AND epoch = {epoch} AND writer = {writer}");
        database.await_rows("claims", &own, 1)?;

        let mut head = head(database, source)?;
        if head.stamp > 0 && !head.is_closed {
            head.voids.insert(head.stamp + 1, UnixMicros::now().seconds());
        }
        head.voids.retain(|&stamp, _| Some(stamp) != unused);
        (head.name, head.stamp) = (name.to_owned(), epoch << EPOCH_SHIFT);
        let mut claim =
            Self { database: database.clone(), source, writer, horizon: head.horizon, head };
        // Two that chose one epoch would commit different heads under one stamp.
        claim.require()?;
        claim.commit(claim.head.clone(), false)?;
        if source != FLEET {
            claim.horizon = self::head(database, FLEET)?.horizon;
        }
        Ok(claim)
    }

    /// Of the rows that the next commit makes count.
    pub(super) fn stamp(&self) -> u64 {
        self.head.stamp + 1
    }

    /// The source's rows that count, with those that wait for the next commit.
    pub(super) fn rows(&self) -> String {
        let head = SourceHead {
            stamp: self.stamp(),
            voids: self.head.voids.clone(),
            ..SourceHead::default()
        };
        format!("source = {} AND {}", self.source, committed(&[(self.source, &head)]))
    }

    pub(super) fn holds(&self) -> Result<bool, Error> {
        let Self { database, source, writer, .. } = self;
        let epoch = self.head.stamp >> EPOCH_SHIFT;
        let sql = format!(
            "SELECT writer FROM {database}.claims WHERE source = {source} AND epoch >= {epoch}"
        );
        Ok(database.select::<u64>(&sql)?.iter().all(|rival| rival == writer))
    }

    /// After a failure nobody knows whether it counts, until the source is claimed anew.
    pub(super) fn commit(&mut self, head: SourceHead, is_closed: bool) -> Result<(), Error> {
        let head =
            SourceHead { stamp: self.stamp(), is_closed, made_micros: UnixMicros::now().0, ..head };
        let json = serde_json::to_string(&head).map_err(std::io::Error::from)?;
        self.database.insert_row("commits", (self.source, head.stamp, json.as_str()))?;
        // A merge leaves only the greatest stamp, which may be a successor's.
        let reached = format!("source = {} AND stamp >= {}", self.source, head.stamp);
        self.database.await_rows("commits", &reached, 1)?;
        self.head = head;
        self.require()
    }

    fn require(&self) -> Result<(), Error> {
        self.holds()?.then_some(()).ok_or(Error::Overtaken)
    }
}
