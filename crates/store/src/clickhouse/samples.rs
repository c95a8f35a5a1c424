//! Writes the samples that beat the stored ones. A sample is a real event whether or not its batch is
//! committed, and offering it again changes nothing, so these rows need no head to count.

use foldhash::HashMap;
use slowlens_core::{Rank, UnixMicros};

use super::claim::Claim;
use super::database::{UNDATED_DAY, day};
use super::sql::among;
use super::stamped::StampedRows;
use super::texts::ClientIds;
use super::wire::Put;
use crate::ingest::{is_drawn, stored_spans};
use crate::{DAY, Error, HOUR};

pub(super) const RANK_COLUMNS: &str = "is_timed, query_nanos, is_dated, start_micros, sequence";
pub(super) type RankColumns = (bool, u64, bool, i64, u64);

/// The stored span and its start.
type SlotPeriod = (i64, i64);
/// With the class and the account.
type WrittenSlot = (SlotPeriod, u64, u64);

#[derive(Default)]
pub(super) struct SampleWriter {
    /// For the periods of the last batch, by class and account.
    ranks: HashMap<SlotPeriod, HashMap<(u64, u64), Rank>>,
    /// One row for each slot, since the server could keep either of two with one stamp.
    waiting: HashMap<WrittenSlot, (i32, Rank, Vec<u8>)>,
    rows: StampedRows,
}

pub(super) struct Offer<'a> {
    pub(super) period: SlotPeriod,
    pub(super) class: [u64; 2],
    pub(super) client: &'a ClientIds,
    pub(super) rank: Rank,
}

pub(super) fn rank(span: u32, (is_timed, nanos, is_dated, micros, sequence): RankColumns) -> Rank {
    Rank {
        query_nanos: is_timed.then_some(nanos),
        start: is_dated.then_some(UnixMicros(micros)),
        sequence,
        is_drawn: is_drawn(span.into()),
    }
}

impl SampleWriter {
    /// Learns the stored ranks of these periods, and forgets those of others.
    pub(super) fn prepare(
        &mut self,
        claim: &Claim,
        periods: impl Iterator<Item = SlotPeriod>,
    ) -> Result<(), Error> {
        let periods: foldhash::HashSet<_> = periods.collect();
        if periods.is_empty() {
            return Ok(());
        }
        self.ranks.retain(|period, _| periods.contains(period));
        let new: Vec<_> =
            periods.into_iter().filter(|period| !self.ranks.contains_key(period)).collect();
        for periods in new.chunks(1000) {
            self.ranks.extend(periods.iter().map(|&period| (period, HashMap::default())));
            let (database, source) = (&claim.database, claim.source);
            let sql = format!(
                "SELECT span, start_seconds, class, account, {RANK_COLUMNS} FROM {database}.samples
                 WHERE {} AND {} AND source = {source}",
                among("span", stored_spans(HOUR).chain(stored_spans(DAY))),
                among("start_seconds", periods.iter().map(|(_, start)| start))
            );
            for (span, start, class, account, columns) in
                database.select::<(u32, i64, u64, u64, RankColumns)>(&sql)?
            {
                if let Some(ranks) = self.ranks.get_mut(&(span.into(), start)) {
                    improve(ranks, (class, account), rank(span, columns));
                }
            }
        }
        Ok(())
    }

    /// `text` gives the SQL and whether it is cut short.
    pub(super) fn offer(
        &mut self,
        claim: &Claim,
        offer: Offer<'_>,
        text: impl FnOnce() -> Option<(String, bool)>,
    ) {
        let Offer { period: period @ (span, start), class: [class, folded], client, rank } = offer;
        // A user is often named after the database, and their ids must not cancel out.
        let account =
            if span >= DAY { client.names[0].rotate_left(1) ^ client.names[1] } else { 0 };
        let key = (period, class, account);
        let is_best = self.waiting.get(&key).is_none_or(|(_, waiting, _)| rank.beats(waiting))
            && improve(self.ranks.entry(period).or_default(), (class, account), rank);
        let Some((sql, truncated)) = is_best.then(text).flatten() else { return };
        let (day, mut bytes) =
            (if span >= DAY && start == 0 { UNDATED_DAY } else { day(start) }, Vec::new());
        (span as u32, start, claim.source, class, account, day, claim.stamp(), folded)
            .put(&mut bytes);
        let time = (rank.query_nanos.is_some(), rank.query_nanos.unwrap_or(0));
        let start = (rank.start.is_some(), rank.start.map_or(0, |start| start.0));
        (client, time, start, rank.sequence, truncated, sql.as_str()).put(&mut bytes);
        self.waiting.insert(key, (day, rank, bytes));
    }

    pub(super) fn flush(&mut self, claim: &Claim) -> Result<(), Error> {
        for (((_, start), ..), (day, _, bytes)) in self.waiting.drain() {
            self.rows.add(claim, day, start).extend(bytes);
        }
        self.rows.flush(claim, "samples", "start_seconds")
    }
}

fn improve(ranks: &mut HashMap<(u64, u64), Rank>, slot: (u64, u64), rank: Rank) -> bool {
    let is_better = ranks.get(&slot).is_none_or(|kept| rank.beats(kept));
    ranks.extend(is_better.then_some((slot, rank)));
    is_better
}
