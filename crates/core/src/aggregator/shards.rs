//! Lets the threads that read a log add up its figures side by side.
//!
//! In its turn, a thread only lists what is to be added. It then adds that to profiles of its own,
//! which stay in its core's cache. Statistics merge in any order, so the sum is that of one thread.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{Aggregator, GroupKey};
use crate::Metric;
use crate::profile::{Call, Profile};

/// Each thread has a profile of these, so only the first groups are shared out. The busy ones come early.
const MAX_SHARED_GROUPS: usize = 1024;
/// A reader that takes no shard would let the list grow for ever.
const MAX_LISTED_CALLS: usize = 16_384;

/// One thread's part of the figures.
#[derive(Clone, Default)]
pub struct Shard(Arc<Mutex<ShardFigures>>);

#[derive(Default)]
struct ShardFigures {
    listed: ListedCalls,
    profiles: Vec<Profile>,
    /// Of the profiles' timelines.
    step_seconds: i64,
    /// Of the digest's, when the list was handed over.
    due_step_seconds: i64,
}

#[derive(Default)]
struct ListedCalls {
    calls: Vec<(u16, Call, Range<u32>)>,
    metrics: Vec<(Metric, u64)>,
}

#[derive(Default)]
pub(super) struct Shards {
    listed: ListedCalls,
    by_thread: Vec<Shard>,
    /// Of the group at each place.
    keys: Vec<GroupKey>,
}

impl Shards {
    pub(super) fn place_for(&mut self, key: GroupKey) -> Option<u16> {
        (self.keys.len() < MAX_SHARED_GROUPS).then(|| {
            self.keys.push(key);
            self.keys.len() as u16 - 1
        })
    }
}

impl Shard {
    /// Adds up what was handed over.
    pub fn add_up(&self) {
        self.lock().add_up();
    }

    fn lock(&self) -> MutexGuard<'_, ShardFigures> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ShardFigures {
    fn add_up(&mut self) {
        let step_seconds = self.due_step_seconds;
        if std::mem::replace(&mut self.step_seconds, step_seconds) != step_seconds {
            self.profiles.iter_mut().for_each(|profile| profile.timeline.coarsen(step_seconds));
        }
        let ListedCalls { calls, metrics } = &mut self.listed;
        for (place, call, range) in calls.drain(..) {
            if self.profiles.len() <= place.into() {
                self.profiles.resize_with(usize::from(place) + 1, Profile::default);
            }
            let metrics = &metrics[range.start as usize..range.end as usize];
            self.profiles[usize::from(place)].add(call, metrics, step_seconds);
        }
        metrics.clear();
    }
}

impl Aggregator {
    #[inline(always)]
    pub(super) fn list_call(&mut self, place: u16, call: Call, metrics: &[(Metric, u64)]) {
        let listed = &mut self.shards.listed;
        let first = listed.metrics.len() as u32;
        listed.metrics.extend_from_slice(metrics);
        listed.calls.push((place, call, first..listed.metrics.len() as u32));
        if listed.calls.len() >= MAX_LISTED_CALLS {
            self.hand_over(0).add_up();
        }
    }

    /// Gives the listed calls to this thread's shard, and lists on in the memory that the shard had.
    pub(super) fn hand_over(&mut self, thread: usize) -> Shard {
        let (step_seconds, Shards { listed, by_thread, .. }) =
            (self.step_seconds(), &mut self.shards);
        by_thread.resize_with(by_thread.len().max(thread + 1), Shard::default);
        let mut figures = by_thread[thread].lock();
        figures.add_up();
        std::mem::swap(listed, &mut figures.listed);
        figures.due_step_seconds = step_seconds;
        by_thread[thread].clone()
    }

    /// Moves all figures into the groups. It goes before anything reads those.
    pub(super) fn collect_shards(&mut self) {
        self.hand_over(0);
        let step_seconds = self.step_seconds();
        for shard in &self.shards.by_thread {
            let mut figures = shard.lock();
            figures.add_up();
            for (key, profile) in self.shards.keys.iter().zip(figures.profiles.drain(..)) {
                // A group that was folded has had no calls listed since.
                if let Some(group) = self.groups.get_mut(key) {
                    group.profile.merge_figures(&profile, step_seconds);
                }
            }
        }
    }
}
