//! The pile-ups that a store has kept, and the finding that they give each class that waited.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Serialize, Serializer};
use slowlens_core::{Blocker, GroupBy, Notice, PileUp, RankedRow, Stats, Unit};
use slowlens_fingerprint::redact;

use crate::label::label;
use crate::model::whole_second;
use crate::{PatternEvidence, PatternView, Report, units};

/// Sessions are sampled and times are whole seconds, so a wait can outlast what was seen at each end.
const UNSEEN_SECONDS: f64 = 3.0;

/// Its serde form is the list.
#[derive(Clone, Debug, Default)]
pub struct PileUps {
    /// The most sessions waiting first.
    pub listed: Vec<PileUpView>,
    /// Listed or not.
    pub count: u64,
    /// By id. A class that has no event in the report is not among them.
    waiters: BTreeMap<String, WaitingClass>,
}

#[derive(Clone, Debug, Serialize)]
pub struct PileUpView {
    pub source: String,
    pub start: Timestamp,
    pub end: Timestamp,
    pub blocker: Blocker,
    pub message: String,
    /// The name of a store's only server tells a reader nothing.
    #[serde(skip)]
    shows_source: bool,
}

/// A class that waited in a pile-up.
#[derive(Clone, Debug)]
pub struct WaitingClass {
    id: String,
    fingerprint: String,
    load: f64,
    seconds: Option<f64>,
}

impl Report {
    /// Under the grouping by class, each of `waiters` gets a lock wait that names its blocker.
    pub fn add_pile_ups(
        &mut self,
        listed: Vec<PileUpView>,
        count: u64,
        waiters: Vec<WaitingClass>,
    ) {
        if count > listed.len() as u64 {
            let message = format!(
                "of {count} pile-ups, the {} with the most sessions waiting are listed; a shorter period shows the others",
                listed.len()
            );
            self.notices.push(Notice::new("pile_up_cap", message));
        }
        self.pile_ups = PileUps { listed, count, waiters: BTreeMap::new() };
        for class in waiters {
            let is_logged = self.patterns.iter().any(|own| own.id == class.id && is_lock_wait(own));
            if self.group_by == GroupBy::Class && !is_logged {
                let most: f64 = self.pile_ups.of_class(&class.id).map(PileUpView::most_wait).sum();
                // One short wait must not pass for the cause of a class's whole load.
                let is_main_cause = class.seconds.is_some_and(|seconds| most >= seconds / 2.0);
                self.patterns.push(class.pattern(is_main_cause));
            }
            self.pile_ups.waiters.insert(class.id.clone(), class);
        }
        self.patterns.sort_by(|a, b| b.load.total_cmp(&a.load));
        self.name_blockers();
    }

    /// After the classes, whose fingerprints it takes.
    pub(crate) fn redact_pile_ups(&mut self) {
        for pile_up in &mut self.pile_ups.listed {
            pile_up.blocker.redact();
            pile_up.message = message(&pile_up.blocker);
        }
        for waiter in self.pile_ups.waiters.values_mut() {
            let listed = self.classes.iter().chain(&self.heaviest).find(|own| own.id == waiter.id);
            waiter.fingerprint =
                listed.map_or_else(|| redact(&waiter.fingerprint), |own| own.fingerprint.clone());
        }
        self.name_blockers();
    }

    /// What was seen on the server takes the place of what a log can only suggest.
    fn name_blockers(&mut self) {
        for pattern in &mut self.patterns {
            if let PatternEvidence::LockWait { lock_share, .. } = pattern.evidence
                && let Some(finding) = self.pile_ups.finding(&pattern.id)
            {
                let share = lock_share.map(|share| {
                    format!("Waits for locks {} of its time. ", units::percent(share))
                });
                pattern.message = share.unwrap_or_default() + &finding;
            }
        }
    }
}

impl PileUps {
    pub fn is_empty(&self) -> bool {
        self.listed.is_empty()
    }

    pub fn of_class(&self, id: &str) -> impl Iterator<Item = &PileUpView> {
        self.listed
            .iter()
            .filter(move |pile_up| pile_up.blocker.classes.iter().any(|own| own == id))
    }

    /// Of a class that waited. `None` if it has no event in the report.
    pub fn label(&self, id: &str) -> Option<String> {
        self.waiters.get(id).map(|class| label(&class.fingerprint))
    }

    pub(crate) fn finding(&self, id: &str) -> Option<String> {
        let worst = self.of_class(id).next()?;
        let at_least = if self.count > self.listed.len() as u64 { "at least " } else { "" };
        let others = match self.of_class(id).count() {
            1 => String::new(),
            count => format!(" That is the largest of {at_least}{count} pile-ups with this class."),
        };
        let source = worst.shown_source().map(|name| format!(" on {name}")).unwrap_or_default();
        let time = units::period(worst.start, worst.start);
        Some(format!("In a pile-up{source} at {time}, it {}{others}", waited(&worst.blocker)))
    }
}

impl PileUpView {
    pub fn new(source: String, pile_up: PileUp, shows_source: bool) -> Self {
        let PileUp { start, end, blocker } = pile_up;
        let (start, end) = (whole_second(start), whole_second(end.max(start)));
        Self { source, start, end, message: message(&blocker), blocker, shows_source }
    }

    /// Like `2026-01-15 14:03:10 to 14:03:51 UTC`.
    pub fn period(&self) -> String {
        units::period(self.start, self.end)
    }

    pub fn shown_source(&self) -> Option<&str> {
        self.shows_source.then_some(&self.source)
    }

    /// In seconds, if all its sessions waited throughout.
    fn most_wait(&self) -> f64 {
        let seconds = (self.end.as_second() - self.start.as_second()) as f64;
        self.blocker.waiting as f64 * (seconds + UNSEEN_SECONDS)
    }
}

impl WaitingClass {
    /// `total` is of the whole report.
    pub fn new(row: &RankedRow, total: &Stats) -> Self {
        let stats = &row.figures.stats;
        Self {
            id: row.id.to_string(),
            fingerprint: row.name.clone(),
            load: stats.share_of(total),
            seconds: stats.query_nanos().map(|nanos| Unit::Seconds.scale(nanos as f64)),
        }
    }

    fn pattern(&self, is_main_cause: bool) -> PatternView {
        PatternView {
            id: self.id.clone(),
            fingerprint: self.fingerprint.clone(),
            label: label(&self.fingerprint),
            load: self.load,
            evidence: PatternEvidence::LockWait { lock_share: None },
            queue: None,
            is_main_cause,
            message: String::new(),
        }
    }
}

impl Serialize for PileUps {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.listed.serialize(serializer)
    }
}

fn is_lock_wait(pattern: &PatternView) -> bool {
    matches!(pattern.evidence, PatternEvidence::LockWait { .. })
}

fn message(blocker: &Blocker) -> String {
    match blocker.waiting {
        1 => format!("1 session {}", waited(blocker)),
        sessions => format!("Up to {sessions} sessions {}", waited(blocker)),
    }
}

/// The rest of a sentence on those who waited, and one on what the blocker was doing.
fn waited(blocker: &Blocker) -> String {
    let (name, mut lock) = (blocker.name(), blocker.kind.words().to_owned());
    if !blocker.tables.is_empty() {
        lock += &format!(" on {}", blocker.tables.join(", "));
    }
    let cause = if blocker.likely {
        format!("waited, likely behind connection {name}: the server did not show who held {lock}.")
    } else {
        format!("waited behind connection {name}, which held {lock}.")
    };
    let state = if blocker.idle { "idle" } else { "running a statement" };
    let transaction = blocker.transaction_seconds.map(|seconds| {
        format!(" in a transaction that had been open for {}", units::seconds(seconds as f64))
    });
    format!("{cause} That connection was {state}{}.", transaction.unwrap_or_default())
}
