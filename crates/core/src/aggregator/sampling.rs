//! Keeps several samples of each class, within a cap of their own, so that they never cost a figure.

use std::cmp::Reverse;
use std::sync::Arc;

use super::{Aggregator, Group};
use crate::profile::Call;
use crate::{Event, GroupBy, KeptEvent, NameId, Notice, Rank, Sampler, Samples, Selection};

const MAX_BYTES: usize = 128 << 20;

/// An event that wins several places is kept once.
type EventSampler = Sampler<Arc<KeptEvent>>;

/// What a class has beside its slowest sample.
#[derive(Default)]
pub(super) enum Drawn {
    #[default]
    Nothing,
    /// The lot of its only event, which is its slowest too. Most classes of some logs have no second.
    Lot(u64),
    Winners {
        sampler: Box<EventSampler>,
        bar: Option<Bar>,
    },
}

/// Of a class that has run in only one database: no event there is typical with this lot or a higher one.
pub(super) struct Bar {
    database: Option<NameId>,
    lot: u64,
}

#[derive(Default)]
pub(super) struct Sampling {
    pub(super) is_on: bool,
    /// No less than they take: what is displaced or folded away is taken off only at the cap.
    pub(super) bytes: usize,
    has_dropped: bool,
}

/// Of a kept event and its places in a sampler.
fn bytes(kept: &KeptEvent) -> usize {
    kept.bytes() + 2 * size_of::<KeptEvent>()
}

fn sampler_bytes(sampler: &EventSampler) -> usize {
    sampler.kept().map(|kept| bytes(kept) / Arc::strong_count(kept)).sum()
}

/// Of a class whose only event drew this lot.
fn sampler_of(only: &KeptEvent, lot: u64) -> EventSampler {
    let (mut sampler, kept) = (Sampler::default(), Arc::new(only.clone()));
    if let Some(rank) = only.rank() {
        let drawn = Rank { sequence: lot, is_drawn: true, ..rank };
        sampler.offer(only.database(), [rank, drawn], || kept.clone());
    }
    sampler
}

impl Group {
    /// It goes before the event is offered as the slowest. Returns the bytes of memory that this took.
    #[inline(always)]
    pub(super) fn draw(&mut self, event: &Event<'_>, call: Call, rank: Rank) -> usize {
        let drawn = rank.drawn(event, call.weight);
        // Nearly every event ends here, and spares the reads of a sampler elsewhere in memory.
        if let Drawn::Winners { bar: Some(bar), .. } = &self.drawn
            && drawn.sequence >= bar.lot
            && call.names.database == bar.database
            && !self.profile.slowest.yields_to(&rank)
        {
            return 0;
        }
        self.compete(event, call.names.database, [rank, drawn])
    }

    #[inline(never)]
    fn compete(
        &mut self,
        event: &Event<'_>,
        database: Option<NameId>,
        [rank, drawn]: [Rank; 2],
    ) -> usize {
        let mut grown_bytes = 0;
        if let Drawn::Lot(lot) = self.drawn {
            let sampler = Box::new(sampler_of(&self.profile.slowest, lot));
            grown_bytes = sampler_bytes(&sampler);
            self.drawn = Drawn::Winners { sampler, bar: None };
        }
        let Drawn::Winners { sampler, bar } = &mut self.drawn else {
            self.drawn = Drawn::Lot(drawn.sequence);
            return 0;
        };
        let mut kept = None;
        sampler.offer(event.client.database.unwrap_or_default(), [rank, drawn], || {
            kept.get_or_insert_with(|| Arc::new(KeptEvent::of(event, rank))).clone()
        });
        let Some(kept) = kept else { return grown_bytes };
        *bar = sampler.highest_lot().map(|lot| Bar { database, lot });
        grown_bytes + bytes(&kept)
    }

    pub(super) fn samples(&self) -> Samples {
        let finish = |sampler: &EventSampler| sampler.finish(|kept| kept.sample());
        match &self.drawn {
            Drawn::Nothing => Samples::default(),
            Drawn::Lot(lot) => finish(&sampler_of(&self.profile.slowest, *lot)),
            Drawn::Winners { sampler, .. } => finish(sampler),
        }
    }
}

impl Sampling {
    pub(super) fn new(selection: &Selection) -> Self {
        let is_on = selection.has_samples && selection.group_by == GroupBy::Class;
        Self { is_on, ..Self::default() }
    }

    pub(super) fn is_over_cap(&self) -> bool {
        self.bytes > MAX_BYTES
    }

    pub(super) fn notice(&self) -> Option<Notice> {
        let message = "the example queries reached their memory limit, so the classes with the least load have examples only from a later part of the input, or just their slowest";
        self.has_dropped.then(|| Notice::new("sample_cap", message))
    }
}

impl Aggregator {
    #[cold]
    pub(super) fn drop_light_samples(&mut self) {
        self.collect_shards();
        let mut heaviest_first: Vec<_> = self.groups.iter_mut().collect();
        heaviest_first.sort_by_cached_key(|(key, group)| {
            (Reverse((group.profile.stats.query_nanos(), group.profile.stats.count)), **key)
        });
        let Sampling { bytes: total, has_dropped, .. } = &mut self.sampling;
        *total = 0;
        for (_, group) in heaviest_first {
            let Drawn::Winners { sampler, bar } = &mut group.drawn else { continue };
            if *total > MAX_BYTES / 2 {
                (**sampler, *bar, *has_dropped) = (Sampler::default(), None, true);
            } else {
                *total += sampler_bytes(sampler);
            }
        }
    }
}
