//! Judges what was measured on a copy. Rows read are exact and decide most cases. Time is noisy,
//! so it counts only where the plan changed too.

use crate::words::rows;

/// A statement that takes longer on the copy is stopped.
pub const STATEMENT_SECONDS: u64 = 30;
/// A change in cost is clear from this factor on.
const CLEAR_FACTOR: f64 = 1.5;
/// A slowdown can come from a busy machine, and would cost good advice, so it must be larger.
const SLOWER_FACTOR: f64 = 2.0;
const MIN_ROWS_SAVED: u64 = 10;
const MIN_ROWS_ADDED: u64 = 50;
const MIN_SECONDS_SAVED: f64 = 0.001;
const MIN_SECONDS_ADDED: f64 = 0.01;

/// One statement, run on the copy with one set of indexes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Measurement {
    pub rows_read: u64,
    pub seconds: f64,
    /// The names of the indexes in the plan.
    pub keys: Vec<String>,
    /// `None` if the time limit stopped the statement. The figures are then lower bounds.
    pub answer: Option<ResultSum>,
}

/// The rows that a statement returned, in any order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ResultSum {
    pub rows: u64,
    pub checksum: u64,
}

impl Measurement {
    /// A query that fails, as on a hint for a dropped index, counts as stopped.
    pub(super) fn of(result: &Result<Self, String>) -> &Self {
        static FAILED: Measurement =
            Measurement { rows_read: 0, seconds: 0.0, keys: Vec::new(), answer: None };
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
        let faster = self.keys != before.keys
            && before.seconds
                >= (self.seconds * CLEAR_FACTOR).max(self.seconds + MIN_SECONDS_SAVED);
        (before.reads_more_than(self, MIN_ROWS_SAVED) || faster) && !self.is_worse_than(before)
    }

    pub(super) fn is_worse_than(&self, before: &Self) -> bool {
        if self.answer.is_none() || before.answer.is_none() {
            return before.answer.is_some();
        }
        let slower = self.keys != before.keys
            && self.seconds
                >= (before.seconds * SLOWER_FACTOR).max(before.seconds + MIN_SECONDS_ADDED);
        self.reads_more_than(before, MIN_ROWS_ADDED) || slower
    }

    /// Like `80,000 rows in 21.0 ms before, 12 rows in 0.2 ms after`.
    pub(super) fn change_from(&self, before: &Self) -> String {
        format!("{} before, {} after", before.cost(), self.cost())
    }

    /// Why a rewrite with this measurement must go, if it must.
    pub(super) fn fault_as_rewrite_of(&self, original: &Self) -> Option<String> {
        match (self.answer, original.answer) {
            (Some(own), Some(other)) if own != other => Some(format!(
                "It returned other rows than the original: {} against {}.",
                rows(own.rows as f64),
                rows(other.rows as f64)
            )),
            _ if self.is_better_than(original) => None,
            _ => Some(format!("It did not clearly gain: {}.", self.change_from(original))),
        }
    }

    /// Rows read and seconds for one call, over measurements that each come with their calls.
    pub(super) fn mean<'a>(
        measured: impl IntoIterator<Item = (&'a Self, u64)>,
    ) -> Option<(u64, f64)> {
        let (mut calls, mut rows_read, mut seconds) = (0.0, 0.0, 0.0);
        for (measurement, weight) in measured {
            let weight = weight.max(1) as f64;
            calls += weight;
            rows_read += measurement.rows_read as f64 * weight;
            seconds += measurement.seconds * weight;
        }
        (calls > 0.0).then(|| ((rows_read / calls).round() as u64, seconds / calls))
    }

    fn reads_more_than(&self, other: &Self, margin: u64) -> bool {
        self.rows_read >= other.rows_read.saturating_add(margin)
            && self.rows_read as f64 >= other.rows_read as f64 * CLEAR_FACTOR
    }

    fn cost(&self) -> String {
        let stopped = if self.answer.is_none() { " (stopped)" } else { "" };
        format!("{} in {:.1} ms{stopped}", rows(self.rows_read as f64), self.seconds * 1e3)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(rows_read: u64, millis: f64, key: &str) -> Measurement {
        let answer = Some(ResultSum::default());
        Measurement { rows_read, seconds: millis / 1e3, keys: vec![key.into()], answer }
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
        assert_eq!(Measurement::mean([(&rare, 1), (&common, 3)]), Some((250, 0.25)));
        assert_eq!(Measurement::mean([]), None);
    }
}
