//! Calls that queued on a table, in figures and in words.

use jiff::Timestamp;
use serde::Serialize;
use slowlens_core::{PatternKind, Queued};

use crate::label::label;
use crate::{Class, PatternView, Report, Todo, units};

const NEXT_TIME: &str =
    "While it lasts, `slowlens activity --dsn URL` names the session that blocks the others.";

#[derive(Clone, Debug, Serialize)]
pub struct QueueView {
    pub calls: u64,
    /// Of all those calls together.
    pub seconds: f64,
    /// Of the class's time.
    pub share: f64,
    /// Several if the log does not tell which it was.
    pub tables: Vec<String>,
    pub first_release: Timestamp,
    pub last_release: Timestamp,
    /// Of the last release.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub behind: Option<LockerView>,
}

/// The class of a statement that locks a whole table.
#[derive(Clone, Debug, Serialize)]
pub struct LockerView {
    pub id: String,
    pub fingerprint: String,
}

impl QueueView {
    pub(crate) fn new(queued: Queued) -> Self {
        Self {
            calls: queued.calls,
            seconds: queued.nanos as f64 / 1e9,
            share: queued.share,
            tables: queued.tables,
            first_release: queued.released.0.timestamp(),
            last_release: queued.released.1.timestamp(),
            behind: queued.behind.map(|locker| LockerView {
                id: locker.class.to_string(),
                fingerprint: locker.fingerprint,
            }),
        }
    }

    pub(crate) fn message(&self) -> String {
        let each = units::seconds(self.seconds / self.calls.max(1) as f64);
        let on_average = if self.calls == 1 { "" } else { " on average" };
        let (first, last) = (moment(self.first_release), moment(self.last_release));
        let when = if first == last {
            format!("at {last}")
        } else {
            format!("first at {first} and last at {last}")
        };
        format!(
            "{} waited on {}, for {each}{on_average}: {} of the class's time. Statements there took \
             far longer than their rows explain, and ended together {when}. {}",
            units::counted(self.calls, "call", "calls"),
            self.tables.join(" or "),
            units::percent(self.share),
            self.cause(),
        )
    }

    fn cause(&self) -> String {
        let Some(locker) = &self.behind else {
            return format!("The log does not show what the queue was behind. {NEXT_TIME}");
        };
        let queue =
            if self.first_release == self.last_release { "The queue" } else { "The last queue" };
        format!(
            "{queue} was behind `{}`, which began first and ended with it, and may itself have \
             waited for an open transaction. {NEXT_TIME}",
            label(&locker.fingerprint)
        )
    }
}

impl Report {
    /// The class's wait, if it spent most of its time in queues.
    pub fn main_queue(&self, class: &Class) -> Option<&PatternView> {
        let is_main = |queue: &QueueView| queue.share >= PatternKind::MIN_WAIT_SHARE;
        let mut patterns = self.patterns.iter();
        patterns
            .find(|pattern| pattern.id == class.id && pattern.queue.as_ref().is_some_and(is_main))
    }

    /// One for each table, since its queue has one cause however many classes stood in it.
    pub(crate) fn queue_todos(&self, classes: &[&Class]) -> Vec<Todo> {
        let mut tables: Vec<Vec<(&PatternView, &QueueView)>> = Vec::new();
        let is_open = |pattern: &&PatternView| classes.iter().any(|class| class.id == pattern.id);
        for pattern in self.patterns.iter().filter(is_open) {
            let Some(queue) = &pattern.queue else { continue };
            match tables.iter_mut().find(|known| known[0].1.tables == queue.tables) {
                Some(known) => known.push((pattern, queue)),
                None => tables.push(vec![(pattern, queue)]),
            }
        }
        let named = |mut todo: Todo| {
            let seen = todo.classes.iter().find_map(|id| self.pile_ups.finding(id));
            todo.reason = seen.unwrap_or(todo.reason);
            todo
        };
        tables.iter().filter_map(|queues| todo(queues)).map(named).collect()
    }
}

fn todo(queues: &[(&PatternView, &QueueView)]) -> Option<Todo> {
    let all = || queues.iter().map(|&(_, queue)| queue);
    let last = all().max_by_key(|queue| (queue.last_release, queue.behind.is_some()))?;
    let first_release = all().map(|queue| queue.first_release).min()?;
    let last = QueueView { first_release, ..last.clone() };
    let calls = all().fold(0_u64, |calls, queue| calls.saturating_add(queue.calls));
    Some(Todo {
        action: format!("Find what blocked {}.", last.tables.join(" or ")),
        reason: format!(
            "{} waited, {}until {}. {}",
            units::counted(calls, "call", "calls"),
            if first_release == last.last_release { "" } else { "the last " },
            moment(last.last_release),
            last.cause(),
        ),
        load: queues.iter().map(|(pattern, queue)| pattern.load * queue.share).sum(),
        classes: queues.iter().map(|(pattern, _)| pattern.id.clone()).collect(),
        ddl: None,
    })
}

fn moment(time: Timestamp) -> String {
    units::period(time, time)
}
