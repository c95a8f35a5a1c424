//! Cuts a window into the days, hours and minutes that cover it with the fewest rows.

use std::ops::Range;

use slowlens_core::Selection;

use super::scope::Scope;
use crate::slice::Span;
use crate::{DAY, Error, HOUR, MINUTE};

/// Ranges of seconds in order, each with the length of the rows that it is read from.
pub(super) struct Plan(Vec<(i64, Range<i64>)>);

impl Plan {
    /// Uses no row longer than `longest_seconds`, except where the minutes were pruned.
    pub(super) fn new(scope: &Scope<'_>, longest_seconds: i64) -> Self {
        let (Range { start, end }, mut plan) = (scope.window.clone(), Self(Vec::new()));
        let pruned_end = if longest_seconds == MINUTE {
            scope.state.minutes_from_seconds.min(end).max(start)
        } else {
            start
        };
        plan.cover(start..pruned_end, HOUR);
        plan.cover(pruned_end..end, longest_seconds);
        plan
    }

    fn cover(&mut self, seconds: Range<i64>, length: i64) {
        let whole = seconds.start + (-seconds.start).rem_euclid(length)
            ..seconds.end - seconds.end.rem_euclid(length);
        let shorter = if length == DAY { HOUR } else { MINUTE };
        if seconds.is_empty() {
        } else if length == MINUTE {
            self.0.push((MINUTE, seconds));
        } else if whole.is_empty() {
            self.cover(seconds, shorter);
        } else {
            self.cover(seconds.start..whole.start, shorter);
            self.0.push((length, whole.clone()));
            self.cover(whole.end..seconds.end, shorter);
        }
    }

    pub(super) fn parts(&self) -> impl Iterator<Item = (i64, Range<i64>)> {
        self.0.iter().cloned()
    }

    /// The shortest step that a chart of these rows can have.
    pub(super) fn step_seconds(&self, scope: &Scope<'_>) -> Result<i64, Error> {
        let mut step_seconds = 1;
        for (length, seconds) in self.parts().filter(|&(length, _)| length > MINUTE) {
            if scope.has_rollups(length, &seconds)? {
                step_seconds = step_seconds.max(least_step_seconds(length, scope.selection));
            }
        }
        Ok(step_seconds)
    }
}

/// The shortest step of a chart that rows of this length can serve. For latencies, a whole row must lie in one of their steps.
pub(super) fn least_step_seconds(length_seconds: i64, selection: &Selection) -> i64 {
    match length_seconds {
        HOUR if selection.has_latencies => 1800,
        DAY if selection.has_latencies => 21_600,
        _ => Span::step_seconds(length_seconds),
    }
}
