//! Keeps several samples of each class, within a cap of their own, so that they never cost a figure.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::{Aggregator, GroupKey};
use crate::{ClassId, Event, KeptEvent, Notice, Rank, Sampler, Samples};

const MAX_BYTES: usize = 128 << 20;

#[derive(Default)]
pub(super) struct Sampling {
    classes: HashMap<ClassId, Sampler<Box<KeptEvent>>>,
    /// No less than they take: what a winner displaces is taken off only at the cap.
    bytes: usize,
    has_dropped: bool,
}

/// Of a kept event and its place in a sampler.
fn bytes(kept: &KeptEvent) -> usize {
    kept.bytes() + 2 * size_of::<KeptEvent>()
}

impl Sampling {
    pub(super) fn of_class(&self, class: ClassId) -> Samples {
        let sampler = self.classes.get(&class);
        sampler.map(|sampler| sampler.finish(|kept| kept.sample())).unwrap_or_default()
    }

    pub(super) fn notice(&self) -> Option<Notice> {
        let message = "the example queries reached their memory limit, so the classes with the least load have examples only from a later part of the input, or just their slowest";
        self.has_dropped.then(|| Notice::new("sample_cap", message))
    }
}

impl Aggregator {
    // A plain digest keeps no such samples, and its loop should not carry their code.
    #[inline(never)]
    pub(super) fn offer_samples(&mut self, event: &Event<'_>, rank: Rank, weight: u32) {
        let Sampling { classes, bytes: total, .. } = &mut self.sampling;
        let sampler = classes.entry(event.class).or_default();
        for rank in [rank, Rank::drawn(event, weight)] {
            sampler.offer(event.client.database.unwrap_or_default(), rank, || {
                let mut kept = Box::<KeptEvent>::default();
                kept.offer(event, rank);
                *total += bytes(&kept);
                kept
            });
        }
        if *total > MAX_BYTES {
            self.drop_light_samples();
        }
    }

    #[cold]
    fn drop_light_samples(&mut self) {
        self.collect_shards();
        let Sampling { classes, bytes: total, has_dropped } = &mut self.sampling;
        let mut heaviest_first: Vec<_> = classes.drain().collect();
        heaviest_first.sort_by_cached_key(|&(class, _)| {
            let group = self.groups.get(&GroupKey { class: Some(class), name: None });
            let stats = group.map(|group| &group.profile.stats);
            (Reverse(stats.map(|stats| (stats.query_nanos(), stats.count))), class)
        });
        *total = 0;
        for (class, sampler) in heaviest_first {
            if *total > MAX_BYTES / 2 {
                *has_dropped = true;
                break;
            }
            *total += sampler.kept().map(|kept| bytes(kept)).sum::<usize>();
            classes.insert(class, sampler);
        }
    }
}
