//! How many sessions each class keeps busy, second by second.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use slowlens_core::{ClassId, TYPICAL_SAMPLES};

use crate::{ClientSession, Observation, Statement};

/// Any further ones count only towards the totals.
const MAX_CLASSES: usize = 1000;
/// Of a chart, in case the server's clock is set forward.
const MAX_STEPS: i64 = 7200;

#[derive(Default)]
pub(crate) struct Load {
    seconds: VecDeque<Second>,
    samples: BTreeMap<ClassId, Vec<(Statement, ClientSession)>>,
}

/// The figures of a class, or with no statements those of all sessions.
#[derive(Clone, Debug, Default)]
pub struct ClassLoad {
    /// The mean number of sessions.
    pub working: f64,
    pub waiting: f64,
    /// The longest that one of its statements had been running.
    pub longest_seconds: u64,
    /// Working and waiting together, for each second.
    pub over_time: Vec<f64>,
    /// Each with another text, and the session that ran it.
    pub samples: Vec<(Statement, ClientSession)>,
    /// How often a session was found running it.
    pub sightings: u64,
}

struct Second {
    start: i64,
    /// The time that its observations stand for.
    weight: f64,
    all: Busy,
    classes: BTreeMap<ClassId, Busy>,
}

/// Sessions, times the weight of their observations.
#[derive(Clone, Copy, Default)]
struct Busy {
    working: f64,
    waiting: f64,
    longest_seconds: u64,
    sightings: u64,
}

impl Load {
    pub(crate) fn add(&mut self, observation: &Observation, weight: f64) {
        let start = observation.time.seconds();
        if self.seconds.back().is_none_or(|last| last.start < start) {
            let (all, classes) = Default::default();
            self.seconds.push_back(Second { start, weight: 0.0, all, classes });
        }
        let Some(second) = self.seconds.back_mut() else { return };
        second.weight += weight;
        for session in observation.sessions.values() {
            let Some(statement) = &session.statement else { continue };
            second.all.add(session, weight);
            if self.samples.len() >= MAX_CLASSES && !self.samples.contains_key(&statement.class) {
                continue;
            }
            second.classes.entry(statement.class).or_default().add(session, weight);
            let samples = self.samples.entry(statement.class).or_default();
            if samples.len() < TYPICAL_SAMPLES && samples.iter().all(|(it, _)| it != statement) {
                let sender = ClientSession { statement: None, ..session.clone() };
                samples.push((statement.clone(), sender));
            }
        }
    }

    pub(crate) fn forget_before(&mut self, start: i64) {
        let old = self.seconds.partition_point(|second| second.start < start);
        if old > 0 {
            self.seconds.drain(..old);
            let seconds = self.seconds.iter();
            let left: BTreeSet<_> = seconds.flat_map(|second| second.classes.keys()).collect();
            self.samples.retain(|class, _| left.contains(class));
        }
    }

    /// From a second on: the first second that was observed, all sessions, and the classes by load.
    pub(crate) fn since(&self, start: i64) -> (i64, ClassLoad, Vec<ClassLoad>) {
        let seconds: Vec<_> = self.seconds.iter().filter(|second| second.start >= start).collect();
        let weight: f64 = seconds.iter().map(|second| second.weight).sum();
        let first = seconds.first().map_or(start, |second| second.start);
        let load = |pick: &dyn Fn(&Second) -> Busy| {
            let mut load = ClassLoad::default();
            for second in &seconds {
                let busy = pick(second);
                load.working += busy.working / weight;
                load.waiting += busy.waiting / weight;
                load.longest_seconds = load.longest_seconds.max(busy.longest_seconds);
                load.sightings += busy.sightings;
                // An observation also stands for the seconds that were skipped before it.
                let steps = (second.start - first + 1).min(MAX_STEPS) as usize;
                load.over_time.resize(steps, (busy.working + busy.waiting) / second.weight);
            }
            load
        };
        let classes = self.samples.iter().map(|(class, samples)| ClassLoad {
            samples: samples.clone(),
            ..load(&|second| second.classes.get(class).copied().unwrap_or_default())
        });
        let mut classes: Vec<_> = classes.filter(|class| class.sightings > 0).collect();
        classes.sort_by(|a, b| b.load().total_cmp(&a.load()));
        (first, load(&|second| second.all), classes)
    }
}

impl ClassLoad {
    pub fn load(&self) -> f64 {
        self.working + self.waiting
    }
}

impl Busy {
    fn add(&mut self, session: &ClientSession, weight: f64) {
        *if session.waits_for().is_some() { &mut self.waiting } else { &mut self.working } +=
            weight;
        self.longest_seconds = self.longest_seconds.max(session.seconds);
        self.sightings += 1;
    }
}
