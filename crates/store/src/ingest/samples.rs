//! The slowest events of a batch. Offering a stored event again changes nothing, so they need not
//! wait to hear which events are new.

use foldhash::HashMap;
use slowlens_core::{Event, Rank, Sample, Slowest};

use crate::{DAY, HOUR};

#[derive(Default)]
pub(super) struct Samples {
    /// With the place of the sample's client.
    slowest: HashMap<SampleSlot, (Slowest, u32)>,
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
    slowest: &'a Slowest,
    redacts: bool,
}

impl Samples {
    /// The class, the account and the client are places in the batch's lists.
    #[inline]
    pub(super) fn offer(
        &mut self,
        event: &Event<'_>,
        rank: Rank,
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
            let (slowest, sender) = self.slowest.entry(slot).or_default();
            self.bytes += slowest.offer(event, rank);
            if slowest.rank() == Some(rank) {
                *sender = client;
            }
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes + self.slowest.len() * size_of::<(SampleSlot, Slowest)>()
    }

    pub(super) fn candidates(&self, expired_seconds: i64, redacts: bool) -> Vec<SampleOffer<'_>> {
        let candidates = self.slowest.iter().filter_map(|(&slot, (slowest, client))| {
            let rank = slowest.rank()?;
            (rank.start.is_none_or(|start| start.seconds() >= expired_seconds))
                .then_some(SampleOffer { slot, rank, client: *client, slowest, redacts })
        });
        let mut candidates: Vec<_> = candidates.collect();
        candidates.sort_unstable_by_key(|candidate| candidate.slot);
        candidates
    }

    pub(super) fn clear(&mut self) {
        self.slowest.clear();
        self.bytes = 0;
    }
}

impl SampleSlot {
    pub(crate) fn span_seconds(self) -> i64 {
        if self.account.is_some() { DAY } else { HOUR }
    }
}

impl SampleOffer<'_> {
    /// The SQL as it may be stored, and whether it is cut short.
    pub(crate) fn text(&self) -> Option<(String, bool)> {
        let Sample { sql, truncated, .. } = self.slowest.sample()?;
        Some((if self.redacts { slowlens_fingerprint::redact(&sql) } else { sql }, truncated))
    }
}
