//! The slowest and the typical events of a batch. Offering a stored event again changes nothing,
//! so they need not wait to hear which events are new.

use std::ops::RangeInclusive;

use foldhash::HashMap;
use slowlens_core::{ClassId, Event, KeptEvent, Rank, Sample, TYPICAL_SAMPLES};

use super::batch::ClientPlace;
use crate::{DAY, HOUR};

/// Past this many, the bars are forgotten, which costs only time.
const MAX_BARS: usize = 50_000;

#[derive(Default)]
pub(super) struct BatchSamples {
    /// By slot and lane, each with the place of its client.
    kept: HashMap<(SampleSlot, Option<usize>), (KeptEvent, u32)>,
    bytes: usize,
}

/// What an event must reach to beat the earlier ones of its input, in this batch or another: for each
/// lane the lowest lot, and then the longest time, negated. By class, start, and the hash of the account.
#[derive(Default)]
pub(super) struct SampleBars(HashMap<(ClassId, i64, u64), [u64; TYPICAL_SAMPLES + 1]>);

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct SampleSlot {
    /// `None` for the sample of an hour, which is of any account.
    pub(crate) account: Option<u32>,
    pub(crate) start_seconds: i64,
    pub(crate) class: u32,
}

/// An event that is stored if it beats the one in its slot.
pub(crate) struct SampleOffer<'a> {
    pub(crate) slot: SampleSlot,
    pub(crate) rank: Rank,
    pub(crate) client: u32,
    kept: &'a KeptEvent,
    redacts: bool,
}

impl SampleBars {
    /// Whether each of the ranks may win in this slot.
    #[inline]
    fn raise(&mut self, slot: (ClassId, i64, u64), ranks: &[Rank; 2]) -> [bool; 2] {
        if self.0.len() >= MAX_BARS {
            self.0.clear();
        }
        let bars = self.0.entry(slot).or_insert([u64::MAX; _]);
        ranks.each_ref().map(|rank| {
            let score = if rank.is_drawn { rank.sequence } else { !rank.query_nanos.unwrap_or(0) };
            let bar = &mut bars[rank.lane().unwrap_or(TYPICAL_SAMPLES)];
            *bar = score.min(*bar);
            *bar == score
        })
    }
}

impl BatchSamples {
    /// The class is a place in the batch's list.
    #[inline]
    pub(super) fn offer(
        &mut self,
        (event, ranks): (&Event<'_>, [Rank; 2]),
        (class, client): (u32, ClientPlace),
        bars: &mut SampleBars,
    ) {
        let day = (
            Some(client.account),
            event.start.map_or(0, |start| start.floor(DAY)),
            client.account_hash,
        );
        let hour = event.start.map(|start| (None, start.floor(HOUR), 0));
        for (account, start_seconds, account_hash) in hour.into_iter().chain([day]) {
            let may_win = bars.raise((event.class, start_seconds, account_hash), &ranks);
            for (rank, _) in ranks.into_iter().zip(may_win).filter(|&(_, may_win)| may_win) {
                let slot = SampleSlot { account, start_seconds, class };
                let (kept, sender) = self.kept.entry((slot, rank.lane())).or_insert_with(|| {
                    self.bytes += size_of::<(SampleSlot, KeptEvent)>();
                    Default::default()
                });
                self.bytes += kept.offer(event, rank);
                if kept.rank() == Some(rank) {
                    *sender = client.place;
                }
            }
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(super) fn candidates(&self, expired_seconds: i64, redacts: bool) -> Vec<SampleOffer<'_>> {
        let candidates = self.kept.iter().filter_map(|(&(slot, _), (kept, client))| {
            let rank = kept.rank()?;
            (rank.start.is_none_or(|start| start.seconds() >= expired_seconds))
                .then_some(SampleOffer { slot, rank, client: *client, kept, redacts })
        });
        let mut candidates: Vec<_> = candidates.collect();
        candidates.sort_unstable_by_key(|candidate| (candidate.slot, candidate.rank.lane()));
        candidates
    }

    pub(super) fn clear(&mut self) {
        self.kept.clear();
        self.bytes = 0;
    }
}

/// A typical sample is stored like the slowest of its hour or day, with its lane and one added to
/// the span. So the tables of format 1 hold it, and a reader that knows none passes over it.
pub(crate) fn stored_spans(span_seconds: i64) -> RangeInclusive<i64> {
    span_seconds..=span_seconds + TYPICAL_SAMPLES as i64
}

pub(crate) fn is_drawn(stored_span: i64) -> bool {
    stored_span % HOUR != 0
}

impl SampleOffer<'_> {
    pub(crate) fn stored_span(&self) -> i64 {
        let span_seconds = if self.slot.account.is_some() { DAY } else { HOUR };
        span_seconds + self.rank.lane().map_or(0, |lane| lane as i64 + 1)
    }

    /// The SQL as it may be stored, and whether it is cut short.
    pub(crate) fn text(&self) -> Option<(String, bool)> {
        let Sample { sql, truncated, .. } = self.kept.sample()?;
        Some((if self.redacts { slowlens_fingerprint::redact(&sql) } else { sql }, truncated))
    }
}
