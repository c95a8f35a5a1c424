//! The geometry of load over time. Positions are percentages of the chart, so it fits any width.

use slowlens_core::UnixMicros;
use slowlens_report::{Timeline, units};

const MAX_BARS: i64 = 100;
const MAX_SPARKLINE_BARS: i64 = 32;
const MAX_TICKS: i64 = 8;
const DAY_SECONDS: i64 = 86_400;
/// Lengths of time that fall on round clock times.
const ROUND_SECONDS: [i64; 20] = [
    1,
    2,
    5,
    10,
    15,
    20,
    30,
    60,
    120,
    300,
    600,
    900,
    1200,
    1800,
    3600,
    7200,
    10_800,
    21_600,
    43_200,
    DAY_SECONDS,
];
/// Any load at all stays visible beside the highest.
const MIN_HEIGHT_PERCENT: f64 = 1.0;
const SPARKLINE_HEIGHT: f64 = 20.0;

pub(super) struct Chart {
    pub caption: String,
    /// The labels of the top, the middle and the bottom.
    pub scale: [String; 3],
    pub slot_width: f64,
    pub bars: Vec<Bar>,
    pub ticks: Vec<Tick>,
}

pub(super) struct Bar {
    pub left: f64,
    pub height: f64,
    pub tooltip: String,
}

pub(super) struct Tick {
    pub left: f64,
    pub label: String,
}

/// An SVG path, one unit wide for each bar.
pub(super) struct Sparkline {
    pub width: usize,
    pub height: f64,
    pub path: String,
}

impl Chart {
    /// `None` if there is only one step, which shows nothing over time.
    pub fn new(timeline: &Timeline) -> Option<Self> {
        let load = Series::new(timeline, timeline.load()).merged(MAX_BARS)?;
        let counts = timeline.counts().into_iter().map(|count| count as f64).collect();
        let counts = Series::new(timeline, counts).merged(MAX_BARS)?;
        let has_times = timeline.query_time().is_some();
        let (subject, format, top): (_, fn(f64) -> String, _) = if has_times {
            ("Query time", units::seconds, round_seconds_up(load.highest()))
        } else {
            ("Calls", units::count, round_up(load.highest().max(2.0)))
        };
        let slot_width = 100.0 / load.values.len() as f64;
        let bars =
            load.values.iter().zip(&counts.values).enumerate().map(|(at, (&value, &count))| {
                let start = load.start_seconds + at as i64 * load.step_seconds;
                let mut tooltip = clock(start, "%Y-%m-%d %H:%M:%S UTC\n");
                tooltip += &units::counted(count as u64, "call", "calls");
                if has_times {
                    tooltip += &format!(", {} of query time", format(value));
                }
                let height =
                    if value > 0.0 { (value / top * 100.0).max(MIN_HEIGHT_PERCENT) } else { 0.0 };
                Bar { left: at as f64 * slot_width, height, tooltip }
            });
        Some(Self {
            caption: format!("{subject} per {}, UTC", step_in_words(load.step_seconds)),
            scale: [format(top), format(top / 2.0), "0".to_owned()],
            slot_width,
            bars: bars.collect(),
            ticks: load.ticks(),
        })
    }
}

impl Sparkline {
    pub fn new(timeline: &Timeline) -> Option<Self> {
        let load = Series::new(timeline, timeline.load()).merged(MAX_SPARKLINE_BARS)?;
        let highest = load.highest();
        let bars = load.values.iter().enumerate().filter(|(_, value)| **value > 0.0);
        let path = bars.map(|(at, value)| {
            let height = (value / highest * SPARKLINE_HEIGHT).ceil();
            format!("M{at} {SPARKLINE_HEIGHT}v-{height}h.8v{height}z")
        });
        Some(Self { width: load.values.len(), height: SPARKLINE_HEIGHT, path: path.collect() })
    }
}

#[derive(Debug, PartialEq)]
struct Series {
    start_seconds: i64,
    step_seconds: i64,
    values: Vec<f64>,
}

impl Series {
    fn new(timeline: &Timeline, values: Vec<f64>) -> Self {
        let start_seconds = timeline.start().as_second();
        Self { start_seconds, step_seconds: timeline.step_seconds(), values }
    }

    /// Adds steps up into about `most` longer ones that start on round times.
    fn merged(self, most: i64) -> Option<Self> {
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

    fn highest(&self) -> f64 {
        self.values.iter().copied().fold(0.0, f64::max)
    }

    fn ticks(&self) -> Vec<Tick> {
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

fn step_in_words(seconds: i64) -> String {
    let (length, name) = [(DAY_SECONDS, "day"), (3600, "hour"), (60, "minute")]
        .into_iter()
        .find(|(length, _)| seconds % length == 0)
        .unwrap_or((1, "second"));
    if seconds == length { name.to_owned() } else { format!("{} {name}s", seconds / length) }
}

/// The top of a scale: a round figure whose half is round too.
fn round_up(value: f64) -> f64 {
    let power = 10_f64.powf(value.log10().floor());
    let tops = [1.0, 2.0, 3.0, 4.0, 6.0, 8.0, 10.0].map(|digit| digit * power);
    tops.into_iter().find(|&top| top >= value).unwrap_or(value)
}

fn round_seconds_up(seconds: f64) -> f64 {
    let unit = [3600.0, 60.0].into_iter().find(|&unit| seconds > unit).unwrap_or(1.0);
    round_up(seconds.max(2e-6) / unit) * unit
}

#[cfg(test)]
mod tests {
    use super::*;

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
                let merged = ones(-7 * step_seconds, step_seconds, steps).merged(MAX_BARS).unwrap();
                assert_eq!(merged.values.iter().sum::<f64>(), steps as f64);
                assert!(merged.values.len() as i64 <= MAX_BARS + 1);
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
