//! What no single statement shows: runs, waits, and the mix of reads and writes on a table.

use serde::Serialize;
use slowlens_core::{self as core, PatternKind};
use slowlens_fingerprint::batched;

use crate::label::label;
use crate::{QueueView, units};

#[derive(Clone, Debug, Serialize)]
pub struct PatternView {
    /// The class's id.
    pub id: String,
    pub fingerprint: String,
    pub label: String,
    pub load: f64,
    #[serde(flatten)]
    pub evidence: PatternEvidence,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue: Option<QueueView>,
    /// False for a queue that took the lesser part of the class's time.
    #[serde(skip)]
    pub(crate) is_main_cause: bool,
    pub message: String,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum PatternEvidence {
    NPlusOne {
        runs: u64,
        calls: u64,
        mean_run_length: f64,
        max_run_length: u64,
        /// The fingerprint of the one statement that could stand for a run.
        batched: String,
    },
    LockWait {
        /// Of the class's time. Absent where the wait is inferred.
        #[serde(skip_serializing_if = "Option::is_none")]
        lock_share: Option<f64>,
    },
}

#[derive(Clone, Debug, Serialize)]
pub struct MixView {
    pub reads: u64,
    pub writes: u64,
    pub inserts: u64,
    pub updates: u64,
    pub deletes: u64,
    /// Of reads and writes together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read_share: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reads_per_write: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reads_per_second: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub writes_per_second: Option<f64>,
}

impl PatternView {
    pub(crate) fn new(pattern: core::Pattern) -> Self {
        let (evidence, message) = match pattern.kind {
            PatternKind::Runs(core::RunLengths { runs, events, longest }) => {
                let mean_run_length = events as f64 / runs as f64;
                let cure =
                    if pattern.fingerprint.starts_with("select") { "Fetch" } else { "Insert" };
                let message = format!(
                    "N+1: sent {} times in a row on a connection, in {} of up to {longest}. {cure} the rows with one statement.",
                    units::count(mean_run_length),
                    units::counted(runs, "run", "runs"),
                );
                let batched = batched(&pattern.fingerprint).unwrap_or_default();
                (
                    PatternEvidence::NPlusOne {
                        runs,
                        calls: events,
                        mean_run_length,
                        max_run_length: longest,
                        batched,
                    },
                    message,
                )
            }
            PatternKind::LockWait(share) => (
                PatternEvidence::LockWait { lock_share: Some(share) },
                format!("Waits for locks {} of its time. {HOLDER}", units::percent(share)),
            ),
            PatternKind::LikelyLockWait | PatternKind::Queued => (
                PatternEvidence::LockWait { lock_share: None },
                format!(
                    "Too slow for the few rows that it touches, so it most likely waits for locks. {HOLDER}"
                ),
            ),
        };
        let (id, label) = (pattern.class.to_string(), label(&pattern.fingerprint));
        let queue = pattern.queued.map(QueueView::new);
        let share = queue.as_ref().map_or(0.0, |queue| queue.share);
        let is_mostly_queued = share >= PatternKind::MIN_WAIT_SHARE;
        let is_main_cause = is_mostly_queued || pattern.kind != PatternKind::Queued;
        let message = match &queue {
            Some(queue) if is_mostly_queued || !is_main_cause => queue.message(),
            Some(queue) => format!("{message} {}", queue.message()),
            None => message,
        };
        let (fingerprint, load) = (pattern.fingerprint, pattern.load);
        Self { id, label, fingerprint, load, evidence, queue, is_main_cause, message }
    }

    /// Whether it earns a place on the first screen. A run costs round trips, which no log times.
    pub fn is_notable(&self) -> bool {
        let part =
            self.queue.as_ref().filter(|_| !self.is_main_cause).map_or(1.0, |queue| queue.share);
        self.load * part >= 0.01
            || matches!(self.evidence, PatternEvidence::NPlusOne { calls: 25.., .. })
    }

    pub fn batched(&self) -> Option<&str> {
        match &self.evidence {
            PatternEvidence::NPlusOne { batched, .. } => Some(batched),
            PatternEvidence::LockWait { .. } => None,
        }
    }
}

const HOLDER: &str = "Look for the long transaction or the statement that holds them.";

impl MixView {
    /// `seconds` is the length of the whole digest, so that the rates of its tables add up.
    pub(crate) fn new(mix: core::Mix, seconds: Option<f64>) -> Self {
        let (reads, writes) = (mix.selects, mix.writes());
        let ratio = |part: u64, whole: u64| (whole > 0).then(|| part as f64 / whole as f64);
        Self {
            reads,
            writes,
            inserts: mix.inserts,
            updates: mix.updates,
            deletes: mix.deletes,
            read_share: ratio(reads, reads.saturating_add(writes)),
            reads_per_write: ratio(reads, writes),
            reads_per_second: seconds.map(|seconds| reads as f64 / seconds),
            writes_per_second: seconds.map(|seconds| writes as f64 / seconds),
        }
    }
}
