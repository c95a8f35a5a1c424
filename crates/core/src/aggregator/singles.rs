//! Where nearly every event has a class of its own, most groups are folded away after that one event.
//! Making and undoing them would take most of the time, in reads all over memory. So among many
//! groups, a first event is only copied to the end of a list, and gets its group if it turns out to matter.

use std::ops::Range;

use foldhash::HashMap;

use super::{Aggregator, GroupKey, Sender};
use crate::{ClassId, Client, Event, Metric, Origin, Rank};

/// With fewer groups, all of them stay in the processor's caches.
const MIN_GROUPS: usize = 5000;
const MAX_SQL_BYTES: usize = 1024;

#[derive(Default)]
pub(super) struct Singles {
    /// Of those that have no group yet, their places in `list`.
    pub(super) places: HashMap<GroupKey, u32>,
    list: Vec<Single>,
    texts: Vec<u8>,
    metrics: Vec<(Metric, u64)>,
}

pub(super) struct Single {
    pub(super) key: GroupKey,
    pub(super) sender: Sender,
    pub(super) rank: Rank,
    class: ClassId,
    metrics: Range<u32>,
    /// Where the fingerprint, the SQL, the database, the user and the host start, and where that ends.
    bounds: [u32; 6],
    connection: Option<u64>,
    offset_bytes: u64,
    truncated: bool,
    /// False once it has a group.
    is_waiting: bool,
}

impl Singles {
    pub(super) fn waiting(&self) -> impl Iterator<Item = &Single> {
        self.list.iter().filter(|single| single.is_waiting)
    }

    pub(super) fn metrics(&self, single: &Single) -> &[(Metric, u64)] {
        &self.metrics[single.metrics.start as usize..single.metrics.end as usize]
    }

    pub(super) fn clear(&mut self) {
        self.places.clear();
        self.list.clear();
        self.texts.clear();
        self.metrics.clear();
    }

    fn push(&mut self, key: GroupKey, event: &Event<'_>, sender: Sender, rank: Rank) {
        let Event { class, fingerprint, sql, truncated, client, metrics, .. } = *event;
        let [database, user, host] =
            [client.database, client.user, client.host].map(Option::unwrap_or_default);
        let bounds = [&[][..], fingerprint, sql, database, user, host].map(|text| {
            self.texts.extend_from_slice(text);
            self.texts.len() as u32
        });
        let first = self.metrics.len() as u32;
        self.metrics.extend_from_slice(metrics);
        let metrics = first..self.metrics.len() as u32;
        self.places.insert(key, self.list.len() as u32);
        self.list.push(Single {
            key,
            sender,
            rank,
            class,
            metrics,
            bounds,
            connection: client.connection,
            offset_bytes: event.origin.offset_bytes,
            truncated,
            is_waiting: true,
        });
    }

    fn event(&self, single: &Single) -> Event<'_> {
        let text =
            |at: usize| &self.texts[single.bounds[at] as usize..single.bounds[at + 1] as usize];
        Event {
            class: single.class,
            fingerprint: text(0),
            sql: text(1),
            truncated: single.truncated,
            start: single.rank.start,
            // Only a sample takes these, to which an empty name is none.
            client: Client {
                database: Some(text(2)),
                user: Some(text(3)),
                host: Some(text(4)),
                connection: single.connection,
            },
            metrics: self.metrics(single),
            origin: Origin { offset_bytes: single.offset_bytes, header: &[] },
        }
    }
}

impl Aggregator {
    /// False if the event is to be added to a group, which then has any earlier event too.
    #[inline]
    pub(super) fn keeps_single(
        &mut self,
        event: &Event<'_>,
        sender: Sender,
        rank: Rank,
        weight: u32,
    ) -> bool {
        // Only folding makes the groups fewer, and it leaves no single.
        self.groups.len() >= MIN_GROUPS && self.try_single(event, sender, rank, weight)
    }

    #[inline(never)]
    fn try_single(&mut self, event: &Event<'_>, sender: Sender, rank: Rank, weight: u32) -> bool {
        let (key, client) = (self.key(event.class, sender), event.client);
        let names = [client.database, client.user, client.host].into_iter().flatten();
        let is_small =
            names.chain([event.sql, event.fingerprint]).all(|text| text.len() <= MAX_SQL_BYTES);
        if self.groups.contains_key(&key) || self.make_group(key) || weight > 1 || !is_small {
            return false;
        }
        event.start.into_iter().for_each(|start| self.cover(start));
        self.singles.push(key, event, sender, rank);
        true
    }

    /// Gives a single event its group. False if there is none with this key.
    #[inline]
    pub(super) fn make_group(&mut self, key: GroupKey) -> bool {
        let Some(place) = self.singles.places.remove(&key) else { return false };
        self.singles.list[place as usize].is_waiting = false;
        let singles = std::mem::take(&mut self.singles);
        let single = &singles.list[place as usize];
        self.add_to_group(&singles.event(single), single.sender, single.rank, 1);
        self.singles = singles;
        true
    }

    pub(super) fn make_all_groups(&mut self) {
        let keys: Vec<_> = self.singles.waiting().map(|single| single.key).collect();
        keys.into_iter().for_each(|key| _ = self.make_group(key));
        self.singles = Singles::default();
    }
}
