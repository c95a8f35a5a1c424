//! Adds observations up.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use slowlens_core::{PileUp, UnixMicros};

use crate::load::Load;
use crate::{BlindSpot, ClassLoad, Observation, Root, Waits};

/// Locks that change hands sooner than this are a busy row, and no session's fault.
const LASTING_MICROS: i64 = 1_000_000;
/// An idle holder needs no second look. Servers round ages, so this is more than a second.
const LASTING_IDLE_SECONDS: u64 = 2;
/// Of one pile-up.
const MAX_VICTIM_CLASSES: usize = 500;

#[derive(Default)]
pub struct Activity {
    load: Load,
    /// By the blocker's connection, and the id of its transaction.
    open: BTreeMap<(u64, String), Jam>,
    ended: Vec<Jam>,
    looks: VecDeque<Look>,
    blind_spots: BTreeSet<BlindSpot>,
}

/// What is kept of each observation.
struct Look {
    time: UnixMicros,
    deadlocks: Option<u64>,
    /// The connection that most sessions waited for.
    holder: Option<u64>,
}

/// One root, for as long as sessions waited behind it.
#[derive(Clone, Debug)]
pub struct Jam {
    /// As last seen.
    pub root: Root,
    pub pile_up: PileUp,
    pub has_ended: bool,
    first_seen: UnixMicros,
    last_seen: UnixMicros,
}

/// What the observations of a period show.
#[derive(Clone, Debug)]
pub struct Overview {
    /// The first second of each `over_time`.
    pub start: UnixMicros,
    pub seconds: f64,
    pub observations: usize,
    pub all: ClassLoad,
    /// The most load first.
    pub classes: Vec<ClassLoad>,
    /// Those that go on come first, and then the worst.
    pub jams: Vec<Jam>,
    /// How many sessions took turns as the worst root, however briefly.
    pub holders: usize,
    pub deadlocks: Option<u64>,
    pub blind_spots: BTreeSet<BlindSpot>,
}

impl Activity {
    /// The observation stands for the time since the one before.
    pub fn add(&mut self, observation: &Observation, stands_for: Duration) {
        let now = observation.time;
        self.load.add(observation, stands_for.as_secs_f64().max(f64::EPSILON));
        let roots = Root::all(observation, &Waits::new(observation));
        let holder = roots.first().map(|root| root.blocker.connection);
        self.looks.push_back(Look { time: now, deadlocks: observation.deadlocks, holder });
        self.blind_spots.extend(&observation.blind_spots);
        let mut earlier = std::mem::take(&mut self.open);
        for root in roots {
            let transaction_id = root.transaction.as_ref().map(|it| it.id.clone());
            let key = (root.blocker.connection, transaction_id.unwrap_or_default());
            let jam = match earlier.remove(&key) {
                Some(jam) => jam.seen_again(root, now),
                None => Jam::new(root, now),
            };
            self.open.insert(key, jam);
        }
        // Waiters that time out and try again leave short gaps, in which the blocker is still there.
        for ((connection, transaction_id), jam) in earlier {
            let transaction = observation.sessions.get(&connection).map(|it| &it.transaction);
            if matches!(transaction, Some(Some(it)) if it.id == transaction_id)
                && now.0 - jam.last_seen.0 < 2 * LASTING_MICROS
            {
                self.open.insert((connection, transaction_id), jam);
            } else if jam.is_lasting() {
                let root = Root { blocker: jam.pile_up.blocker.clone(), ..jam.root };
                self.ended.push(Jam { root, has_ended: true, ..jam });
            }
        }
    }

    /// Those that go on.
    pub fn pile_ups(&self) -> impl Iterator<Item = &PileUp> {
        let mut open: Vec<_> = self.open.values().filter(|jam| jam.is_lasting()).collect();
        open.sort_by_key(|jam| jam.root.order());
        open.into_iter().map(|jam| &jam.pile_up)
    }

    /// Forgets all that is further than this before the latest observation.
    pub fn keep_last(&mut self, period: Duration) {
        let start = self.start_of(period);
        self.load.forget_before(start.seconds());
        self.looks.retain(|look| look.time >= start);
        self.ended.retain(|jam| jam.last_seen >= start);
    }

    /// Of this period before the latest observation.
    pub fn overview(&self, period: Duration) -> Overview {
        let since = self.start_of(period);
        let (start, all, classes) = self.load.since(since.seconds());
        let looks: Vec<_> = self.looks.iter().filter(|look| look.time >= since).collect();
        let ends = looks.first().zip(looks.last());
        let jams = self.open.values().filter(|jam| jam.is_lasting()).chain(&self.ended);
        let mut jams: Vec<_> = jams.filter(|jam| jam.last_seen >= since).cloned().collect();
        jams.sort_by_key(|jam| (jam.has_ended, jam.root.order()));
        Overview {
            start: UnixMicros::from_seconds(start),
            seconds: ends.map_or(0.0, |(first, last)| (last.time.0 - first.time.0) as f64 / 1e6),
            observations: looks.len(),
            all,
            classes,
            jams,
            holders: looks.iter().filter_map(|look| look.holder).collect::<BTreeSet<_>>().len(),
            deadlocks: ends.and_then(|(first, last)| last.deadlocks?.checked_sub(first.deadlocks?)),
            blind_spots: self.blind_spots.clone(),
        }
    }

    fn start_of(&self, period: Duration) -> UnixMicros {
        let latest = self.looks.back().map_or(0, |look| look.time.seconds());
        UnixMicros::from_seconds(latest.saturating_sub_unsigned(period.as_secs()).max(0))
    }
}

impl Jam {
    fn new(root: Root, now: UnixMicros) -> Self {
        // Its waiters may have queued behind another session before.
        let age = root.blocker.transaction_seconds.unwrap_or(u64::MAX);
        let start = now.seconds().saturating_sub_unsigned(root.longest_wait_seconds.min(age));
        let [start, end] = [start, now.seconds()].map(UnixMicros::from_seconds);
        let pile_up = PileUp { start, end, blocker: root.blocker.clone() };
        Self { root, pile_up, has_ended: false, first_seen: now, last_seen: now }
    }

    fn seen_again(mut self, mut root: Root, now: UnixMicros) -> Self {
        root.blocker.likely &= self.root.blocker.likely;
        let worst = &mut self.pile_up.blocker;
        let mut classes = BTreeSet::from_iter(std::mem::take(&mut worst.classes));
        classes.extend(root.blocker.classes.iter().cloned());
        if root.blocker.waiting >= worst.waiting {
            *worst = root.blocker.clone();
        }
        worst.classes = classes.into_iter().take(MAX_VICTIM_CLASSES).collect();
        self.pile_up.end = UnixMicros::from_seconds(now.seconds());
        Self { root, last_seen: now, ..self }
    }

    fn is_lasting(&self) -> bool {
        let root = &self.root;
        self.last_seen.0 - self.first_seen.0 >= LASTING_MICROS
            || root.blocker.idle
                && root.seconds.min(root.longest_wait_seconds) >= LASTING_IDLE_SECONDS
    }
}
