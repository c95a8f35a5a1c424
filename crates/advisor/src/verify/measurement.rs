//! Judges what was measured on a copy. Rows read are exact and decide most cases. Time is noisy,
//! so it counts only where the plan changed too.

use crate::words::rows;

/// A statement that takes longer on the copy is stopped.
pub const STATEMENT_SECONDS: u64 = 30;
pub const MAX_LISTED_ROWS: usize = 1_000_000;
/// A change in cost is clear from this factor on.
const CLEAR_FACTOR: f64 = 1.5;
/// A slowdown can come from a busy machine, and would cost good advice, so it must be larger.
const SLOWER_FACTOR: f64 = 2.0;
const MIN_ROWS_SAVED: u64 = 10;
const MIN_ROWS_ADDED: u64 = 50;
const MIN_SECONDS_SAVED: f64 = 0.0003;
const MIN_SECONDS_ADDED: f64 = 0.01;

/// One statement, run on the copy with one set of indexes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Measurement {
    pub rows_read: u64,
    pub seconds: f64,
    /// The names of the indexes in the plan.
    pub keys: Vec<String>,
    /// The plan without its estimates, to be compared with another.
    pub plan: String,
    /// `None` if the time limit stopped the statement. The figures are then lower bounds.
    pub answer: Option<ResultSum>,
    /// Where the result is to be compared, the hash of each row up to [`MAX_LISTED_ROWS`].
    pub row_hashes: Vec<u64>,
    pub columns: usize,
}

/// The rows that a statement returned, in any order, or those that it changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ResultSum {
    pub rows: u64,
    pub checksum: u64,
}

impl Measurement {
    /// A query that fails, as on a hint for a dropped index, counts as stopped.
    pub(super) fn of(result: &Result<Self, String>) -> &Self {
        static FAILED: Measurement = Measurement {
            rows_read: 0,
            seconds: 0.0,
            keys: Vec::new(),
            plan: String::new(),
            answer: None,
            row_hashes: Vec::new(),
            columns: 0,
        };
        result.as_ref().unwrap_or(&FAILED)
    }

    pub(super) fn uses(&self, index: &str) -> bool {
        self.keys.iter().any(|key| key.eq_ignore_ascii_case(index))
    }

    pub(super) fn is_better_than(&self, before: &Self) -> bool {
        if self.answer.is_none() || before.answer.is_none() {
            return self.answer.is_some();
        }
        // A covering index reads as many entries, and shows only in the time.
        let faster = self.plan != before.plan && self.is_faster_than(before);
        (before.reads_more_than(self, MIN_ROWS_SAVED) || faster) && !self.is_worse_than(before)
    }

    /// By the clock alone.
    pub(super) fn is_faster_than(&self, before: &Self) -> bool {
        self.answer.is_some()
            && before.seconds >= (self.seconds * CLEAR_FACTOR).max(self.seconds + MIN_SECONDS_SAVED)
    }

    pub(super) fn is_worse_than(&self, before: &Self) -> bool {
        if self.answer.is_none() || before.answer.is_none() {
            return before.answer.is_some();
        }
        let slower = self.plan != before.plan
            && self.seconds
                >= (before.seconds * SLOWER_FACTOR).max(before.seconds + MIN_SECONDS_ADDED);
        self.reads_more_than(before, MIN_ROWS_ADDED) && !self.is_faster_than(before) || slower
    }

    /// Like `80,000 rows in 21.0 ms before, 12 rows in 0.2 ms after`.
    pub(super) fn change_from(&self, before: &Self) -> String {
        format!("{} before, {} after", before.cost(), self.cost())
    }

    /// One call, over measurements that each come with their calls. It is stopped if any was.
    pub(super) fn mean<'a>(measured: impl Iterator<Item = (&'a Self, f64)>) -> Self {
        let mut mean = Self { answer: Some(ResultSum::default()), ..Self::default() };
        let (mut calls, mut rows_read) = (f64::MIN_POSITIVE, 0.0);
        for (measurement, weight) in measured {
            calls += weight;
            rows_read += measurement.rows_read as f64 * weight;
            mean.seconds += measurement.seconds * weight;
            mean.plan += &measurement.plan;
            mean.answer = measurement.answer.and(mean.answer);
        }
        Self {
            rows_read: (rows_read / calls).round() as u64,
            seconds: mean.seconds / calls,
            ..mean
        }
    }

    fn reads_more_than(&self, other: &Self, margin: u64) -> bool {
        self.rows_read >= other.rows_read.saturating_add(margin)
            && self.rows_read as f64 >= other.rows_read as f64 * CLEAR_FACTOR
    }

    pub(super) fn cost(&self) -> String {
        let stopped = if self.answer.is_none() { " (stopped)" } else { "" };
        format!("{} in {:.1} ms{stopped}", rows(self.rows_read as f64), self.seconds * 1e3)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(rows_read: u64, millis: f64, key: &str) -> Measurement {
        let answer = Some(ResultSum::default());
        Measurement {
            rows_read,
            seconds: millis / 1e3,
            plan: key.into(),
            answer,
            ..Measurement::default()
        }
    }

    #[test]
    fn only_a_clear_change_counts() {
        let stopped = || Measurement { answer: None, ..run(5, 30_000.0, "a") };
        for (before, after, expected) in [
            (run(9000, 5.0, "a"), run(12, 0.1, "b"), "better"),
            (run(9000, 5.0, "a"), run(8000, 5.0, "b"), "same"),
            (run(6, 0.1, "a"), run(2, 0.1, "b"), "same"),
            (run(9000, 20.0, "a"), run(9000, 4.0, "b"), "better"),
            (run(9000, 20.0, "a"), run(9000, 4.0, "a"), "same"),
            (run(9000, 20.0, "a"), run(9000, 90.0, "a"), "same"),
            (run(9000, 20.0, "a"), run(5000, 90.0, "b"), "worse"),
            (run(10, 0.1, "a"), run(900, 0.1, "b"), "worse"),
            (run(9000, 20.0, "a"), run(30_000, 4.0, "b"), "better"),
            (stopped(), run(900, 9.0, "b"), "better"),
            (run(900, 9.0, "b"), stopped(), "worse"),
            (stopped(), stopped(), "same"),
        ] {
            let verdict = (after.is_better_than(&before), after.is_worse_than(&before));
            let change = after.change_from(&before);
            assert_eq!(verdict, (expected == "better", expected == "worse"), "{change}");
        }
    }

    #[test]
    fn a_mean_is_weighted_by_calls() {
        let (rare, common) = (run(1000, 1000.0, "a"), run(0, 0.0, "a"));
        let mean = Measurement::mean([(&rare, 1.0), (&common, 3.0)].into_iter());
        assert_eq!((mean.rows_read, mean.seconds), (250, 0.25));
    }
}
