//! The seconds that a selection asks for, as far as a store still has them.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use slowlens_core::{GroupBy, Notice, Selection, UnixMicros};

use crate::ingest::stored_spans;
use crate::{DAY, EARLIEST, HOUR, LATEST};

/// How far a store has been pruned.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Horizon {
    /// Before this whole hour, only the rollups are complete.
    pub(crate) minutes_from_seconds: i64,
    /// Before this whole day, nothing counts. It is never the later of the two.
    pub(crate) expired_seconds: i64,
}

#[derive(Clone)]
pub(crate) struct Window {
    pub(crate) seconds: Range<i64>,
    /// Without a window, events that have no time count too.
    pub(crate) is_asked: bool,
    pub(crate) horizon: Horizon,
    was_widened: bool,
}

impl Default for Horizon {
    fn default() -> Self {
        Self::new(None, None)
    }
}

impl Horizon {
    pub(crate) fn new(minutes_from: Option<i64>, expired: Option<i64>) -> Self {
        let [minutes_from_seconds, expired_seconds] = [minutes_from.max(expired), expired]
            .map(|time| time.unwrap_or(EARLIEST).clamp(EARLIEST, LATEST));
        Self { minutes_from_seconds, expired_seconds }
    }

    pub(crate) fn max(self, other: Self) -> Self {
        Self {
            minutes_from_seconds: self.minutes_from_seconds.max(other.minutes_from_seconds),
            expired_seconds: self.expired_seconds.max(other.expired_seconds),
        }
    }
}

impl Window {
    pub(crate) fn new(selection: &Selection, horizon: Horizon) -> Self {
        let asked = selection.window();
        // The store has the second in which an event started.
        let [start, end] = asked.clone().map_or([EARLIEST, LATEST], |window| {
            [window.start.seconds(), UnixMicros(window.end.0.saturating_add(999_999)).seconds()]
        });
        Self { is_asked: asked.is_some(), ..Self::of(start..end, horizon) }
    }

    pub(crate) fn of(seconds: Range<i64>, horizon: Horizon) -> Self {
        let [start, end] = [seconds.start, seconds.end]
            .map(|seconds| seconds.clamp(horizon.expired_seconds, LATEST));
        let past_hour = |seconds: i64| {
            if seconds < horizon.minutes_from_seconds { seconds.rem_euclid(HOUR) } else { 0 }
        };
        let seconds = start - past_hour(start)..end + (HOUR - past_hour(end)) % HOUR;
        Self { was_widened: seconds != (start..end), seconds, is_asked: true, horizon }
    }

    /// Where the samples of a digest may be: spans, each with a range of their starts.
    pub(crate) fn sample_slots(&self, selection: &Selection) -> Vec<(i64, Range<i64>)> {
        let (Range { start, end }, filter) = (self.seconds.clone(), &selection.filter);
        // The samples of a whole day include the slowest of all its hours, though not of every host or tag.
        let needs_all_hours = matches!(selection.group_by, GroupBy::Host | GroupBy::Tag(_))
            || !filter.hosts.is_empty()
            || !filter.tags.is_empty();
        let first_hours_end = if needs_all_hours { end } else { ceiling(start, DAY).min(end) };
        let mut slots = vec![
            (DAY, floor(start, DAY)..end),
            (HOUR, floor(start, HOUR)..first_hours_end),
            (HOUR, floor(end, DAY).max(first_hours_end)..end),
        ];
        // Events that have no time are filed under the first day of 1970.
        slots.extend((!self.is_asked && !self.seconds.contains(&0)).then_some((DAY, 0..1)));
        slots
    }

    /// Where the slowest event of a row may be, likewise. The slowest of an hour that the window
    /// cuts may lie outside it, so there the typical ones compete too.
    pub(crate) fn slowest_slots(&self, selection: &Selection) -> Vec<(i64, Range<i64>)> {
        let mut slots = self.sample_slots(selection);
        for end in [self.seconds.start, self.seconds.end] {
            let hour = floor(end, HOUR);
            if hour != end {
                slots.extend(stored_spans(HOUR).skip(1).map(|span| (span, hour..hour + 1)));
            }
        }
        slots
    }

    /// `undated` counts the events of the chosen sources that have no time.
    pub(crate) fn notices(&self, undated: u64) -> impl Iterator<Item = Notice> {
        let widened = "`prune` has left whole hours there, so the ends of the period were moved outwards to the next one";
        let undated = (self.is_asked && undated > 0).then(|| Notice::undated(undated));
        undated.into_iter().chain(self.was_widened.then(|| Notice::new("whole_hours", widened)))
    }
}

pub(crate) fn floor(seconds: i64, length_seconds: i64) -> i64 {
    seconds - seconds.rem_euclid(length_seconds)
}

pub(crate) fn ceiling(seconds: i64, length_seconds: i64) -> i64 {
    floor(seconds + length_seconds - 1, length_seconds)
}
