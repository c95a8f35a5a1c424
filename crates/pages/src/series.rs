//! Figures in even steps of time, and the round numbers of a chart's axes.

use slowlens_core::UnixMicros;
use slowlens_report::TimelineView;

const MAX_TICKS: i64 = 8;
const DAY_SECONDS: i64 = 86_400;
/// Lengths of time that fall on round clock times.
#[rustfmt::skip]
const ROUND_SECONDS: [i64; 20] = [
    1, 2, 5, 10, 15, 20, 30, 60, 120, 300, 600, 900, 1200, 1800, 3600, 7200, 10_800, 21_600, 43_200, DAY_SECONDS,
];

pub(crate) struct Tick {
    /// In percent of the chart's width.
    pub left: f64,
    pub label: String,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Series {
    pub start_seconds: i64,
    pub step_seconds: i64,
    pub values: Vec<f64>,
}

impl Series {
    pub fn of(timeline: &TimelineView, values: Vec<f64>) -> Self {
        Self {
            start_seconds: timeline.start().as_second(),
            step_seconds: timeline.step_seconds(),
            values,
        }
    }

    pub fn of_calls(timeline: &TimelineView) -> Self {
        Self::of(timeline, timeline.counts().into_iter().map(|count| count as f64).collect())
    }

    /// Adds steps up into about `most` longer ones that start on round times.
    pub fn merged(self, most: i64) -> Option<Self> {
        let step_seconds = self.round_step(most);
        let lead_seconds = self.start_seconds.rem_euclid(step_seconds);
        let mut values = Vec::new();
        for (at, value) in self.values.iter().enumerate() {
            let slot = ((lead_seconds + at as i64 * self.step_seconds) / step_seconds) as usize;
            values.resize(slot + 1, 0.0);
            values[slot] += value;
        }
        let start_seconds = self.start_seconds - lead_seconds;
        (values.len() > 1).then_some(Self { start_seconds, step_seconds, values })
    }

    /// The shortest round multiple of the step that divides the span into at most `most` parts.
    fn round_step(&self, most: i64) -> i64 {
        let least = (self.span_seconds() + most - 1) / most;
        let fits = |step: &i64| *step >= least && step % self.step_seconds == 0;
        ROUND_SECONDS.into_iter().find(fits).unwrap_or_else(|| {
            let unit = self.step_seconds.max(DAY_SECONDS);
            (least + unit - 1) / unit * unit
        })
    }

    fn span_seconds(&self) -> i64 {
        self.step_seconds * self.values.len() as i64
    }

    /// Where a time lies, in percent of the width. `None` if it is outside.
    pub fn left_of(&self, seconds: i64) -> Option<f64> {
        let offset = seconds - self.start_seconds;
        (0..=self.span_seconds())
            .contains(&offset)
            .then(|| offset as f64 / self.span_seconds() as f64 * 100.0)
    }

    pub fn ticks(&self) -> Vec<Tick> {
        let (every, span) = (self.round_step(MAX_TICKS), self.span_seconds());
        let format = match every {
            ..60 => "%H:%M:%S",
            DAY_SECONDS.. => "%Y-%m-%d",
            _ if span > DAY_SECONDS => "%m-%d %H:%M",
            _ => "%H:%M",
        };
        // A label at the very end would hang over the edge.
        let offsets = (-self.start_seconds).rem_euclid(every)..span - span / 20;
        let tick = |offset: i64| Tick {
            left: offset as f64 / span as f64 * 100.0,
            label: clock(self.start_seconds + offset, format),
        };
        offsets.step_by(every as usize).map(tick).collect()
    }
}

fn clock(seconds: i64, format: &str) -> String {
    UnixMicros::from_seconds(seconds).timestamp().strftime(format).to_string()
}

pub(crate) fn step_in_words(seconds: i64) -> String {
    let (length, name) = [(DAY_SECONDS, "day"), (3600, "hour"), (60, "minute")]
        .into_iter()
        .find(|(length, _)| seconds % length == 0)
        .unwrap_or((1, "second"));
    if seconds == length { name.to_owned() } else { format!("{} {name}s", seconds / length) }
}

/// The top of a scale: a round figure whose half is round too.
pub(crate) fn round_up(value: f64) -> f64 {
    let power = 10_f64.powf(value.log10().floor());
    let tops = [1.0, 2.0, 3.0, 4.0, 6.0, 8.0, 10.0].map(|digit| digit * power);
    tops.into_iter().find(|&top| top >= value).unwrap_or(value)
}

pub(crate) fn round_seconds_up(seconds: f64) -> f64 {
    let unit = [3600.0, 60.0].into_iter().find(|&unit| seconds > unit).unwrap_or(1.0);
    round_up(seconds.max(2e-6) / unit) * unit
}

#[cfg(test)]
mod tests {
    use slowlens_report::units;

    use super::*;
    use crate::chart::MAX_STEPS;

    fn ones(start_seconds: i64, step_seconds: i64, steps: usize) -> Series {
        Series { start_seconds, step_seconds, values: vec![1.0; steps] }
    }

    #[test]
    fn merged_steps_start_on_round_times() {
        let values = vec![2.0, 5.0, 5.0, 1.0];
        let expected = Series { start_seconds: 0, step_seconds: 5, values };
        assert_eq!(ones(3, 1, 13).merged(3), Some(expected));
        assert_eq!(ones(3, 1, 1).merged(3), None);
    }

    #[test]
    fn merging_keeps_the_total_for_any_span() {
        for step_seconds in [1, 2, 30, 600, 7200, DAY_SECONDS, 64 * DAY_SECONDS] {
            for steps in [2, 99, 101, 300] {
                let merged =
                    ones(-7 * step_seconds, step_seconds, steps).merged(MAX_STEPS).unwrap();
                assert_eq!(merged.values.iter().sum::<f64>(), steps as f64);
                assert!(merged.values.len() as i64 <= MAX_STEPS + 1);
                assert!((1..=MAX_TICKS).contains(&(merged.ticks().len() as i64)));
            }
        }
    }

    #[test]
    fn ticks_fall_on_round_times() {
        let ticks = ones(9 * 3600 + 180, 60, 40).ticks();
        let labels: Vec<_> = ticks.iter().map(|tick| tick.label.as_str()).collect();
        assert_eq!(
            labels,
            ["09:05", "09:10", "09:15", "09:20", "09:25", "09:30", "09:35", "09:40"]
        );
        assert_eq!(ticks[0].left, 5.0);
    }

    #[test]
    fn scales_end_on_round_figures() {
        let tops =
            [0.0, 0.0017, 5.2, 100.0, 4000.0].map(|top| units::seconds(round_seconds_up(top)));
        assert_eq!(tops, ["2µs", "2ms", "6s", "2m 00s", "2h 00m"]);
    }
}
