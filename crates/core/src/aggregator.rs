//! Adds up the events that pass a filter.

mod cap;
mod finish;

use std::ops::Range;

use foldhash::HashMap;

use self::cap::Folded;
use crate::profile::{PerDimension, Profile};
use crate::{
    Axis, ClassId, Client, Event, GroupBy, NameId, Names, Point, Rank, Sample, Selection, Sink,
    Stats, Timeline, TotalsSink, UnixMicros,
};

/// Past this many classes, a digest that is not by class stops counting them.
const MAX_VERDICTS: usize = 1_000_000;

/// Takes events from logs, or their sums from a store, and makes a digest of them.
pub struct Aggregator {
    selection: Selection,
    window: Option<Range<UnixMicros>>,
    groups: HashMap<Key, Box<Group>>,
    names: PerDimension<Names>,
    /// Whether each class passes the pattern. It also counts classes where groups do not.
    verdicts: HashMap<ClassId, bool>,
    seen: Option<(UnixMicros, UnixMicros)>,
    axis: Option<Axis>,
    sequence: u64,
    /// Events that a filter on time left out for having none.
    undated: u64,
    /// The size of the fingerprints and samples in `groups`.
    text_bytes: usize,
    folded: Option<Folded>,
}

/// Tables are known only from the SQL, so they are grouped by class and database until the end.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Key {
    class: Option<ClassId>,
    name: Option<NameId>,
}

struct Group {
    fingerprint: Box<[u8]>,
    profile: Profile,
}

impl Aggregator {
    pub fn new(selection: &Selection) -> Self {
        Self {
            selection: selection.clone(),
            window: selection.window(),
            groups: HashMap::default(),
            names: PerDimension::default(),
            verdicts: HashMap::default(),
            seen: None,
            axis: None,
            sequence: 0,
            undated: 0,
            text_bytes: 0,
            folded: None,
        }
    }

    /// Adds events of one class and client that were summed before. They cannot be told apart by
    /// time any more, so that filter is the caller's to apply.
    pub fn add_sums(
        &mut self,
        class: ClassId,
        fingerprint: &[u8],
        client: Client<'_>,
        stats: &Stats,
        timeline: &Timeline,
    ) {
        self.merge_sums(class, fingerprint, client, stats, timeline);
        self.enforce_cap();
    }

    fn merge_sums(
        &mut self,
        class: ClassId,
        fingerprint: &[u8],
        client: Client<'_>,
        stats: &Stats,
        timeline: &Timeline,
    ) -> Option<&mut Profile> {
        self.admits(class, fingerprint, client).then_some(())?;
        for point in timeline.points() {
            self.cover(UnixMicros::from_seconds(point.start_seconds));
        }
        let step_seconds = self.step_seconds();
        let profile = self.profile(class, fingerprint, client, stats.count);
        profile.stats.merge(stats);
        profile.timeline.merge(timeline, step_seconds);
        Some(profile)
    }

    /// Offers a sample to the group that it belongs to, once all sums are added.
    pub fn add_sample(&mut self, class: ClassId, sample: &Sample) {
        let client = self.names.ids(sample.client());
        let key = self.key(class, client);
        if key.class.is_none() && self.verdicts.get(&class) != Some(&true) {
            return;
        }
        if let Some(group) = self.groups.get_mut(&key) {
            group.profile.slowest.offer_sample(sample);
        }
    }

    /// Whether the group of this class and client has events and still no sample.
    pub fn lacks_sample(&self, class: ClassId, client: Client<'_>) -> bool {
        let name = match self.selection.group_by {
            GroupBy::Class => None,
            GroupBy::Table => client.database.and_then(|name| self.names.database.find(name)),
            GroupBy::Database | GroupBy::User | GroupBy::Host => return false,
        };
        self.groups
            .get(&Key { class: Some(class), name })
            .is_some_and(|group| group.profile.slowest.is_empty())
    }

    #[inline]
    fn admits(&mut self, class: ClassId, fingerprint: &[u8], client: Client<'_>) -> bool {
        let filter = &self.selection.filter;
        if !filter.admits_client(client) || filter.class.is_some_and(|wanted| wanted != class) {
            return false;
        }
        if filter.pattern.is_none() && self.selection.group_by == GroupBy::Class {
            return true;
        }
        if let Some(&verdict) = self.verdicts.get(&class) {
            return verdict;
        }
        let verdict = filter.pattern.as_ref().is_none_or(|pattern| pattern.is_match(fingerprint));
        if self.verdicts.len() < MAX_VERDICTS {
            self.verdicts.insert(class, verdict);
        }
        verdict
    }

    #[inline]
    fn key(&self, class: ClassId, client: PerDimension<Option<NameId>>) -> Key {
        let (class, name) = match self.selection.group_by {
            GroupBy::Class => (Some(class), None),
            GroupBy::Table => (Some(class), client.database),
            GroupBy::Database => (None, client.database),
            GroupBy::User => (None, client.user),
            GroupBy::Host => (None, client.host),
        };
        Key { class, name }
    }

    /// The profile that `count` events belong to, with their client counted.
    #[inline]
    fn profile(
        &mut self,
        class: ClassId,
        fingerprint: &[u8],
        client: Client<'_>,
        count: u64,
    ) -> &mut Profile {
        let client = self.names.ids(client);
        let key = self.key(class, client);
        let group = self.groups.entry(key).or_insert_with(|| {
            self.text_bytes += fingerprint.len();
            let partial = self.folded.as_ref().is_some_and(|folded| folded.may_hold(key));
            Box::new(Group {
                fingerprint: fingerprint.into(),
                profile: Profile { partial, ..Profile::default() },
            })
        });
        group.profile.count_client(client, count);
        &mut group.profile
    }

    #[inline]
    fn step_seconds(&self) -> i64 {
        self.axis.map_or(1, |axis| axis.step_seconds)
    }

    /// Stretches the axis to hold `time`, in longer steps if it would have too many.
    #[inline]
    fn cover(&mut self, time: UnixMicros) {
        if self.axis.is_some_and(|axis| axis.contains(time)) {
            return;
        }
        let (first, last) =
            self.seen.map_or((time, time), |(first, last)| (first.min(time), last.max(time)));
        let axis = Axis::covering(first, last);
        if axis.step_seconds != self.step_seconds() {
            let profiles = self.groups.values_mut().map(|group| &mut group.profile);
            for profile in profiles.chain(self.folded.as_mut().map(|folded| &mut folded.profile)) {
                profile.timeline.coarsen(axis.step_seconds);
            }
        }
        (self.seen, self.axis) = (Some((first, last)), Some(axis));
    }
}

impl Sink for Aggregator {
    #[inline]
    fn event(&mut self, event: &Event<'_>) {
        self.sequence += 1;
        if let Some(window) = &self.window
            && !event.start.is_some_and(|start| window.contains(&start))
        {
            self.undated += u64::from(event.start.is_none());
            return;
        }
        if !self.admits(event.class, event.fingerprint, event.client) {
            return;
        }
        if let Some(start) = event.start {
            self.cover(start);
        }
        let (rank, step_seconds) = (Rank::of(event, self.sequence), self.step_seconds());
        let profile = self.profile(event.class, event.fingerprint, event.client, 1);
        profile.stats.add(event);
        if let Some(point) = Point::of(rank) {
            profile.timeline.add(point, step_seconds);
        }
        let grown_bytes = profile.slowest.offer(event, rank);
        self.text_bytes += grown_bytes;
        self.enforce_cap();
    }
}

impl TotalsSink for Aggregator {
    fn totals(&mut self, sample: &Event<'_>, stats: &Stats) {
        self.sequence += 1;
        let rank = Rank::of(sample, self.sequence);
        let profile = self.merge_sums(
            sample.class,
            sample.fingerprint,
            sample.client,
            stats,
            &Timeline::default(),
        );
        self.text_bytes += profile.map_or(0, |profile| profile.slowest.offer(sample, rank));
        self.enforce_cap();
    }
}
