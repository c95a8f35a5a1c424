//! Adds up the events that pass a filter.

mod cap;
mod finish;
mod hints;
mod merged;
mod sampling;
mod shards;
mod singles;

use std::ops::Range;

use foldhash::HashMap;

use self::cap::Folded;
pub use self::merged::{Merged, Ranking};
use self::sampling::{Drawn, Sampling};
pub use self::shards::Shard;
use self::shards::Shards;
use self::singles::Singles;
use crate::profile::{Call, PerDimension, Profile};
use crate::{
    Axis, ClassId, Client, Event, GroupBy, Metric, NameId, NameTable, Rank, Sample, Selection,
    Sink, Stats, TableScope, Tags, Timeline, TotalsSink, UnixMicros,
};

/// Past this many classes, a digest that is not by class stops counting them.
const MAX_VERDICTS: usize = 1_000_000;

/// Takes events from logs, or their sums from a store, and makes a digest of them.
pub struct Aggregator {
    selection: Selection,
    window: Option<Range<UnixMicros>>,
    groups: HashMap<GroupKey, Box<Group>>,
    singles: Singles,
    shards: Shards,
    names: PerDimension<NameTable>,
    /// The values of the tag that events are grouped by, or the sources.
    labels: NameTable,
    least_step_seconds: i64,
    /// Whether each class passes the pattern. It also counts classes where groups do not.
    verdicts: HashMap<ClassId, bool>,
    table_scopes: HashMap<ClassId, TableScope>,
    seen: Option<(UnixMicros, UnixMicros)>,
    axis: Option<Axis>,
    sequence: u64,
    /// Events that a filter on time left out for having none.
    undated: u64,
    /// The size of the fingerprints and samples in `groups`.
    text_bytes: usize,
    folded: Option<Folded>,
    sampling: Sampling,
    /// Samples from outside the filter, of groups that have no other.
    examples: HashMap<GroupKey, Sample>,
    /// From a store that ranks by itself, with the sum of the groups that it kept back.
    ranking: Option<Ranking>,
    kept_back: Option<Profile>,
    counted_classes: Option<u64>,
}

/// A client that passes the filter, as the aggregator numbers it.
#[derive(Clone, Copy)]
pub struct Sender {
    names: PerDimension<Option<NameId>>,
    /// Its name in the dimension that events are grouped by.
    group: Option<NameId>,
}

/// Names a group. Tables are known only from the SQL, so they are grouped by class and database until the end.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct GroupKey {
    class: Option<ClassId>,
    name: Option<NameId>,
}

#[derive(Default)]
struct Group {
    fingerprint: Vec<u8>,
    profile: Profile,
    drawn: Drawn,
    /// Its place in the shards, if the figures of its events go there.
    shard_place: Option<u16>,
    /// Its count and time at the last folding. Most groups have had no event since, and their figures lie elsewhere in memory.
    weighed: (u64, Option<u128>),
}

impl Group {
    fn text_bytes(&self) -> usize {
        self.fingerprint.capacity() + self.profile.slowest.bytes()
    }
}

impl Aggregator {
    pub fn new(selection: &Selection) -> Self {
        Self {
            selection: selection.clone(),
            window: selection.window(),
            groups: HashMap::default(),
            singles: Singles::default(),
            shards: Shards::default(),
            names: PerDimension::default(),
            labels: NameTable::default(),
            least_step_seconds: 1,
            verdicts: HashMap::default(),
            table_scopes: HashMap::default(),
            seen: None,
            axis: None,
            sequence: 0,
            undated: 0,
            text_bytes: 0,
            folded: None,
            sampling: Sampling::new(selection),
            examples: HashMap::default(),
            ranking: None,
            kept_back: None,
            counted_classes: None,
        }
    }

    /// For sums that are too coarse to be drawn in shorter steps.
    pub fn with_least_step(self, least_step_seconds: i64) -> Self {
        Self { least_step_seconds, ..self }
    }

    /// `None` if the filter leaves the client out. The filter on sources is the caller's to apply.
    #[inline(always)]
    pub fn sender(&mut self, source: &str, client: Client<'_>, tags: &Tags) -> Option<Sender> {
        let filter = &self.selection.filter;
        if !filter.admits_client(client) || !filter.admits_tags(tags) {
            return None;
        }
        Some(self.number(source, client, tags))
    }

    /// Whether the sender's events of this class pass the filter on a table. It goes before [`Self::admits`].
    #[inline]
    pub fn uses_table(&mut self, class: (ClassId, &[u8]), sender: Sender) -> bool {
        self.selection.filter.table.is_none() || self.is_in_table_scope(class, sender)
    }

    #[inline(never)]
    fn is_in_table_scope(
        &mut self,
        (class, fingerprint): (ClassId, &[u8]),
        sender: Sender,
    ) -> bool {
        if self.table_scopes.len() >= MAX_VERDICTS {
            self.table_scopes.clear();
        }
        let database = sender.names.database.map(|id| self.names.database.name(id).as_bytes());
        let scope = self.table_scopes.entry(class);
        scope.or_insert_with(|| self.selection.filter.table_scope(fingerprint)).admits(database)
    }

    /// Whether a class passes the filter. If it does, it counts among the digest's classes.
    #[inline(always)]
    pub fn admits(&mut self, class: ClassId, fingerprint: &[u8]) -> bool {
        let filter = &self.selection.filter;
        if !filter.admits_id(class) {
            return false;
        }
        if filter.pattern.is_none() && matches!(self.selection.group_by, GroupBy::Class) {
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

    /// Adds the figures of one event of an admitted class. The filter on time is the caller's to apply.
    #[inline]
    pub fn add_figures(
        &mut self,
        class: (ClassId, &[u8]),
        sender: Sender,
        start: Option<UnixMicros>,
        metrics: &[(Metric, u64)],
    ) {
        start.into_iter().for_each(|start| self.cover(start));
        let (step_seconds, has_latencies) = (self.step_seconds(), self.selection.has_latencies);
        let (call, profile) =
            (Call { names: sender.names, start, weight: 1 }, self.profile(class, sender));
        profile.add(call, metrics, step_seconds);
        if has_latencies {
            profile.add_latency(call, metrics, step_seconds);
        }
        self.enforce_cap();
    }

    /// Likewise for events that were summed before. Their senders must all be of one group.
    pub fn add_sums(
        &mut self,
        class: (ClassId, &[u8]),
        senders: &[(Sender, u64)],
        stats: &Stats,
        timeline: &Timeline,
    ) {
        let Some(&(first, _)) = senders.first() else { return };
        if !timeline.points().is_empty()
            && let Some((first, last)) = stats.seen
        {
            self.cover(first);
            self.cover(last);
        }
        let (step_seconds, has_latencies) = (self.step_seconds(), self.selection.has_latencies);
        let profile = self.profile(class, first);
        if has_latencies
            && let Some((point, times)) =
                timeline.points().first().zip(stats.get(Metric::QUERY_TIME))
        {
            profile.latencies.add(
                UnixMicros::from_seconds(point.start_seconds),
                times,
                step_seconds,
            );
        }
        senders.iter().for_each(|&(sender, events)| profile.count_client(sender.names, events));
        profile.stats.merge(stats);
        profile.timeline.merge(timeline, step_seconds);
        self.enforce_cap();
    }

    /// The group that an event would belong to, whatever the filter on clients, if it has any events.
    pub fn group_of(
        &mut self,
        class: ClassId,
        source: &str,
        client: Client<'_>,
        tags: &Tags,
    ) -> Option<GroupKey> {
        let sender = self.number(source, client, tags);
        let key = self.key(class, sender);
        let is_admitted = key.class.is_some() || self.verdicts.get(&class) == Some(&true);
        (is_admitted && self.groups.contains_key(&key)).then_some(key)
    }

    /// `is_inside` says whether it passes the filter.
    pub fn add_sample(&mut self, key: GroupKey, sample: &Sample, is_inside: bool) {
        match self.groups.get_mut(&key) {
            Some(group) if is_inside => group.profile.slowest.offer_sample(sample),
            Some(_) => drop(self.examples.insert(key, sample.clone())),
            None => {}
        }
    }

    /// The first and the last time of the figures and sums that were added.
    pub fn seen(&self) -> Option<(UnixMicros, UnixMicros)> {
        let seen = self.groups.values().filter_map(|group| group.profile.stats.seen);
        seen.reduce(|(first, last), (from, to)| (first.min(from), last.max(to)))
    }

    #[inline(always)]
    fn number(&mut self, source: &str, client: Client<'_>, tags: &Tags) -> Sender {
        let names = self.names.ids(client);
        let group = match &self.selection.group_by {
            GroupBy::Class => None,
            GroupBy::Table | GroupBy::Database => names.database,
            GroupBy::User => names.user,
            GroupBy::Host => names.host,
            GroupBy::Source => Some(self.labels.id(source.as_bytes())),
            GroupBy::Tag(name) => tags.get(name).map(|value| self.labels.id(value.as_bytes())),
        };
        Sender { names, group }
    }

    #[inline(always)]
    fn key(&self, class: ClassId, sender: Sender) -> GroupKey {
        let is_by_class = matches!(self.selection.group_by, GroupBy::Class | GroupBy::Table);
        GroupKey { class: is_by_class.then_some(class), name: sender.group }
    }

    /// `None` if the event's client or class is left out.
    #[inline(always)]
    fn sender_of(&mut self, event: &Event<'_>) -> Option<Sender> {
        let tags = if self.selection.needs_tags() { Tags::of(event.sql) } else { Tags::default() };
        let sender = self.sender("", event.client, &tags)?;
        let class = (event.class, event.fingerprint);
        (self.uses_table(class, sender) && self.admits(class.0, class.1)).then_some(sender)
    }

    #[inline(always)]
    fn add_to_group(&mut self, event: &Event<'_>, sender: Sender, rank: Rank, weight: u32) {
        event.start.into_iter().for_each(|start| self.cover(start));
        let (step_seconds, has_latencies) = (self.step_seconds(), self.selection.has_latencies);
        let (key, call) = (
            self.key(event.class, sender),
            Call { names: sender.names, start: event.start, weight },
        );
        let draws = self.sampling.is_on;
        // Nearly every event finds its group, and a plain search is quicker than `entry`.
        let group = match self.groups.get_mut(&key) {
            Some(group) => group,
            None => self.group(key, event.fingerprint),
        };
        let drawn_bytes = if draws { group.draw(event, call, rank) } else { 0 };
        let grown_bytes = group.profile.slowest.offer(event, rank);
        if has_latencies {
            group.profile.add_latency(call, event.metrics, step_seconds);
        }
        if let Some(place) = group.shard_place {
            self.list_call(place, call, event.metrics);
        } else {
            group.profile.add(call, event.metrics, step_seconds);
        }
        self.text_bytes += grown_bytes;
        self.sampling.bytes += drawn_bytes;
    }

    #[inline]
    fn profile(&mut self, (class, fingerprint): (ClassId, &[u8]), sender: Sender) -> &mut Profile {
        &mut self.group(self.key(class, sender), fingerprint).profile
    }

    fn group(&mut self, key: GroupKey, fingerprint: &[u8]) -> &mut Group {
        self.groups.entry(key).or_insert_with(|| {
            let mut group =
                self.folded.as_mut().map_or_else(Box::default, |folded| folded.new_group(key));
            group.shard_place = self.shards.place_for(key);
            group.fingerprint.reserve_exact(fingerprint.len());
            group.fingerprint.extend_from_slice(fingerprint);
            self.text_bytes += group.text_bytes();
            group
        })
    }

    #[inline]
    fn step_seconds(&self) -> i64 {
        self.axis.map_or(self.least_step_seconds, |axis| axis.step_seconds)
    }

    /// Stretches the axis to hold `time`, in longer steps if it would have too many.
    #[inline]
    fn cover(&mut self, time: UnixMicros) {
        if !self.axis.is_some_and(|axis| axis.contains(time)) {
            self.stretch_axis(time);
        }
    }

    #[cold]
    fn stretch_axis(&mut self, time: UnixMicros) {
        let (first, last) =
            self.seen.map_or((time, time), |(first, last)| (first.min(time), last.max(time)));
        let axis = Axis::covering(first, last, self.least_step_seconds);
        if axis.step_seconds != self.step_seconds() {
            let profiles = self.groups.values_mut().map(|group| &mut group.profile);
            for profile in profiles.chain(self.folded.as_mut().map(|folded| &mut folded.profile)) {
                profile.timeline.coarsen(axis.step_seconds);
                profile.latencies.coarsen(axis.step_seconds);
            }
        }
        (self.seen, self.axis) = (Some((first, last)), Some(axis));
    }
}

// Not inlined, so that the code is this crate's, which a release optimises fully.
impl Sink for Aggregator {
    fn event(&mut self, event: &Event<'_>) {
        self.add_event(event, 1);
    }

    fn scaled(&mut self, event: &Event<'_>, weight: u32) {
        self.add_event(event, weight);
    }

    fn shard(&mut self, thread: usize) -> Option<Shard> {
        Some(self.hand_over(thread))
    }
}

impl Aggregator {
    #[inline(always)]
    fn add_event(&mut self, event: &Event<'_>, weight: u32) {
        self.sequence += 1;
        if let Some(window) = &self.window
            && !event.start.is_some_and(|start| window.contains(&start))
        {
            self.undated += u64::from(event.start.is_none());
            return;
        }
        let Some(sender) = self.sender_of(event) else { return };
        let rank = Rank::of(event, self.sequence);
        if !self.keeps_single(event, sender, rank, weight) {
            self.add_to_group(event, sender, rank, weight);
        }
        self.enforce_cap();
    }
}

impl TotalsSink for Aggregator {
    fn totals(&mut self, sample: &Event<'_>, stats: &Stats) {
        self.sequence += 1;
        let Some(sender) = self.sender_of(sample) else { return };
        self.make_group(self.key(sample.class, sender));
        let (class, rank) = ((sample.class, sample.fingerprint), Rank::of(sample, self.sequence));
        let grown_bytes = self.profile(class, sender).slowest.offer(sample, rank);
        self.text_bytes += grown_bytes;
        self.add_sums(class, &[(sender, stats.count)], stats, &Timeline::default());
    }
}
