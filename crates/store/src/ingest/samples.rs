//! The slowest and the typical events of a batch. Offering a stored event again changes nothing,
//! so they need not wait to hear which events are new.

use std::ops::RangeInclusive;

use foldhash::HashMap;
use slowlens_core::{Event, KeptEvent, Rank, Sample, TYPICAL_SAMPLES};

use crate::{DAY, HOUR};

#[derive(Default)]
pub(super) struct BatchSamples {
    slots: HashMap<SampleSlot, Winners>,
    /// Each with the place of its client.
    kept: Vec<(KeptEvent, u32)>,
    bytes: usize,
}

/// The winner of each lane, and then the slowest.
type Winners = [Option<Winner>; TYPICAL_SAMPLES + 1];

#[derive(Clone, Copy)]
struct Winner {
    /// Its [`score`], which turns most events away without a look at the kept one.
    score: u64,
    place: u32,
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
            let winners = self.slots.entry(slot).or_default();
            for rank in ranks {
                let winner =
                    winners[rank.lane().unwrap_or(TYPICAL_SAMPLES)].get_or_insert_with(|| {
                        self.bytes += size_of::<(SampleSlot, KeptEvent)>();
                        self.kept.push(Default::default());
                        Winner { score: 0, place: self.kept.len() as u32 - 1 }
                    });
                if score(rank) >= winner.score {
                    let (kept, sender) = &mut self.kept[winner.place as usize];
                    self.bytes += kept.offer(event, rank);
                    if kept.rank() == Some(rank) {
                        (winner.score, *sender) = (score(rank), client);
                    }
                }
            }
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(super) fn candidates(&self, expired_seconds: i64, redacts: bool) -> Vec<SampleOffer<'_>> {
        let all = self.slots.iter().flat_map(|(&slot, winners)| {
            winners.iter().flatten().map(move |winner| (slot, &self.kept[winner.place as usize]))
        });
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
        self.slots.clear();
        self.kept.clear();
        self.bytes = 0;
    }
}

/// A rank never beats one of a higher score.
#[inline]
fn score(rank: Rank) -> u64 {
    if rank.is_drawn { !rank.sequence } else { rank.query_nanos.unwrap_or(0) }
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
