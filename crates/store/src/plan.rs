//! Cuts a window into the days, hours and minutes that cover it with the fewest rows.

use std::ops::Range;

use slowlens_core::Selection;

use crate::window::{Window, ceiling, floor};
use crate::{DAY, HOUR, MINUTE};

/// Ranges of seconds in order, each with the length of the rows that it is read from.
pub(crate) struct RollupRanges(Vec<(i64, Range<i64>)>);

impl RollupRanges {
    /// Uses no row longer than `longest_seconds`, except where the minutes were pruned.
    pub(crate) fn new(window: &Window, longest_seconds: i64) -> Self {
        let (Range { start, end }, mut plan) = (window.seconds.clone(), Self(Vec::new()));
        let pruned_end = if longest_seconds == MINUTE {
            window.horizon.minutes_from_seconds.min(end).max(start)
        } else {
            start
        };
        plan.cover(start..pruned_end, HOUR);
        plan.cover(pruned_end..end, longest_seconds);
        plan
    }

    fn cover(&mut self, seconds: Range<i64>, length: i64) {
        let whole = ceiling(seconds.start, length)..floor(seconds.end, length);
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

    pub(crate) fn parts(&self) -> impl Iterator<Item = (i64, Range<i64>)> {
        self.0.iter().cloned()
    }
}

/// The longest rows from which a chart with this step can be drawn.
pub(crate) fn longest_for(step_seconds: i64, selection: &Selection) -> i64 {
    let fits = |&length: &i64| {
        !selection.has_breakdowns || least_step_seconds(length, selection) <= step_seconds
    };
    [DAY, HOUR].into_iter().find(fits).unwrap_or(MINUTE)
}

/// How finely rows of this length keep their load over time.
pub(crate) fn kept_step_seconds(length_seconds: i64) -> i64 {
    match length_seconds {
        MINUTE => 1,
        HOUR => 60,
        _ => 600,
    }
}

/// The shortest step of a chart that rows of this length can serve. For latencies, a whole row must lie in one of their steps.
pub(crate) fn least_step_seconds(length_seconds: i64, selection: &Selection) -> i64 {
    match length_seconds {
        HOUR if selection.has_latencies => 600,
        DAY if selection.has_latencies => 21_600,
        _ => kept_step_seconds(length_seconds),
    }
}
