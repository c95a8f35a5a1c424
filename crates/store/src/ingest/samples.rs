//! The slowest and the typical events of a batch. Offering a stored event again changes nothing,
//! so they need not wait to hear which events are new.

use std::ops::RangeInclusive;

use foldhash::HashMap;
use slowlens_core::{Event, KeptEvent, Rank, Sample, TYPICAL_SAMPLES};

use crate::{DAY, HOUR};

#[derive(Default)]
pub(super) struct BatchSamples {
    /// The slowest and the winner of each lane, each with the place of its client.
    kept: HashMap<SampleSlot, Vec<(KeptEvent, u32)>>,
    bytes: usize,
}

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

impl BatchSamples {
    /// The class, the account and the client are places in the batch's lists.
    #[inline]
    pub(super) fn offer(
        &mut self,
        event: &Event<'_>,
        ranks: [Rank; 2],
        [class, account, client]: [u32; 3],
    ) {
        let day = SampleSlot {
            account: Some(account),
            start_seconds: event.start.map_or(0, |start| start.floor(DAY)),
            class,
        };
        let hour = event.start.map(|start| SampleSlot {
            account: None,
            start_seconds: start.floor(HOUR),
            class,
        });
        for slot in hour.into_iter().chain([day]) {
            let kept = self.kept.entry(slot).or_default();
            for rank in ranks {
                let is_rival = |(kept, _): &(KeptEvent, _)| {
                    kept.rank().is_some_and(|held| held.lane() == rank.lane())
                };
                let at = kept.iter().position(is_rival).unwrap_or_else(|| {
                    self.bytes += size_of::<(SampleSlot, KeptEvent)>();
                    kept.push(Default::default());
                    kept.len() - 1
                });
                let (kept, sender) = &mut kept[at];
                self.bytes += kept.offer(event, rank);
                if kept.rank() == Some(rank) {
                    *sender = client;
                }
            }
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(super) fn candidates(&self, expired_seconds: i64, redacts: bool) -> Vec<SampleOffer<'_>> {
        let all =
            self.kept.iter().flat_map(|(&slot, kept)| kept.iter().map(move |kept| (slot, kept)));
        let candidates = all.filter_map(|(slot, (kept, client))| {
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
