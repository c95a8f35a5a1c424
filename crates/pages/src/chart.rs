//! The geometry of a chart over time. It is drawn one unit wide for each step, and stretched to fit.

use serde_json::json;
use slowlens_core::Annotation;
use slowlens_report::{ActiveClass, ActivityReport, Class, Percentiles, TimelineView, units};

use crate::pile_ups::PileUpBand;
use crate::series::{Series, Tick, round_seconds_up, round_up, step_in_words};

/// More colours could not be told apart.
pub(crate) const COLOURS: usize = 7;
pub(crate) const MAX_STEPS: i64 = 150;
const MAX_SPARKLINE_STEPS: i64 = 36;
const HEIGHT: f64 = 1000.0;
/// Any load at all stays visible beside the highest.
const MIN_HEIGHT: f64 = 6.0;
const MAX_MARKS: usize = 12;

pub(crate) struct Chart {
    pub title: &'static str,
    pub caption: String,
    /// The labels of the top, the middle and the bottom.
    pub scale: [String; 3],
    pub steps: usize,
    pub shapes: Vec<ChartPath>,
    pub ticks: Vec<Tick>,
    pub marks: Vec<Tick>,
    pub pile_ups: Vec<PileUpBand>,
    pub legend: Vec<(String, String)>,
    /// What `chart.js` needs for hovering and zooming.
    pub data: String,
}

pub(crate) struct ChartPath {
    /// Its classes in the styles.
    pub look: String,
    pub path: String,
}

/// An SVG path, one unit wide for each bar.
pub(crate) struct Sparkline {
    pub width: usize,
    pub path: String,
}

struct ChartLayer {
    name: String,
    look: String,
    values: Vec<f64>,
}

/// The look of the row at this place among the heaviest.
pub(crate) fn colour(place: Option<usize>) -> String {
    place.map_or_else(|| "rest".to_owned(), |place| format!("c{place}"))
}

impl Chart {
    /// Load, in a layer for each of `classes` and one for the rest. `None` if there is only one step.
    pub fn of_load(total: &TimelineView, classes: &[&Class], marks: &[Annotation]) -> Option<Self> {
        let all = Series::of(total, total.load()).merged(MAX_STEPS)?;
        let (mut layers, mut rest) = (Vec::new(), all.values.clone());
        for (place, class) in classes.iter().enumerate() {
            let values =
                load_steps(class.figures.timeline.as_ref()?, total.query_time().is_some())?;
            rest.iter_mut().zip(&values).for_each(|(rest, value)| *rest = (*rest - value).max(0.0));
            layers.push(ChartLayer {
                name: class.label.clone(),
                look: colour(Some(place)),
                values,
            });
        }
        if rest.iter().sum::<f64>() > all.values.iter().sum::<f64>() * 1e-9 {
            let (name, look) = if classes.is_empty() {
                ("Load", colour(Some(0)))
            } else {
                ("All others", colour(None))
            };
            layers.push(ChartLayer { name: name.to_owned(), look, values: rest });
        }
        let is_timed = total.query_time().is_some();
        Some(Self::stacked(
            "Load over time",
            if is_timed { "Query time" } else { "Calls" },
            is_timed,
            &all,
            layers,
            marks,
        ))
    }

    /// Busy sessions, in a layer for each of `classes` and one for the rest.
    pub fn of_sessions(report: &ActivityReport, classes: &[ActiveClass]) -> Option<Self> {
        let values = report.sessions.over_time.clone();
        let (mut layers, mut rest) = (Vec::new(), values.clone());
        for (place, class) in classes.iter().enumerate() {
            let values = class.sessions.over_time.clone();
            rest.iter_mut().zip(&values).for_each(|(rest, value)| *rest = (*rest - value).max(0.0));
            layers.push(ChartLayer {
                name: class.label.clone(),
                look: colour(Some(place)),
                values,
            });
        }
        if classes.is_empty() || classes.len() < report.classes.len() {
            layers.push(ChartLayer {
                name: "All others".to_owned(),
                look: colour(None),
                values: rest,
            });
        }
        let axis = Series { start_seconds: report.start.as_second(), step_seconds: 1, values };
        (axis.values.len() > 1).then(|| Self {
            caption: "Sessions at work or waiting, UTC".to_owned(),
            ..Self::stacked("Load", "", false, &axis, layers, &[])
        })
    }

    pub fn of_calls(timeline: &TimelineView, marks: &[Annotation]) -> Option<Self> {
        let calls = Series::of_calls(timeline).merged(MAX_STEPS)?;
        let layer = ChartLayer {
            name: "Calls".to_owned(),
            look: colour(Some(0)),
            values: calls.values.clone(),
        };
        Some(Self::stacked("Calls", "Calls", false, &calls, vec![layer], marks))
    }

    /// On a scale of powers of ten, since one stall would flatten all else.
    pub fn of_percentiles(percentiles: &Percentiles, marks: &[Annotation]) -> Option<Self> {
        let lines = [
            ("p99", &percentiles.p99, 2),
            ("p95", &percentiles.p95, 1),
            ("p50", &percentiles.p50, 0),
        ];
        let all = || {
            lines.iter().flat_map(|(_, values, _)| {
                values.iter().flatten().map(|seconds| seconds.max(1e-6).log10())
            })
        };
        let (low, high) = (all().reduce(f64::min)?.floor(), all().reduce(f64::max)?.floor() + 1.0);
        // An even number of powers, so that the middle line has a round label.
        let low = low - (high - low) % 2.0;
        let height =
            |seconds: f64| HEIGHT - (seconds.max(1e-6).log10() - low) / (high - low) * HEIGHT;
        let shapes = lines.map(|(name, values, place)| {
            let points = values.iter().enumerate().filter_map(|(at, value)| {
                let (y, is_joined) = (height((*value)?), at > 0 && values[at - 1].is_some());
                Some(if is_joined { format!("V{y:.0}h1") } else { format!("M{at} {y:.0}h1") })
            });
            ChartPath {
                look: format!("line {name} {}", colour(Some(place))),
                path: points.collect(),
            }
        });
        let layers = lines.map(|(name, values, place)| ChartLayer {
            name: name.to_owned(),
            look: colour(Some(place)),
            values: values.iter().map(|value| value.unwrap_or(0.0)).collect(),
        });
        let axis = Series {
            start_seconds: percentiles.start.as_second(),
            step_seconds: percentiles.step_seconds,
            values: layers[0].values.clone(),
        };
        (axis.values.len() > 1).then(|| Self {
            scale: [high, f64::midpoint(high, low), low]
                .map(|power| units::seconds(10_f64.powf(power))),
            shapes: shapes.into(),
            legend: layers
                .iter()
                .rev()
                .map(|layer| (layer.look.clone(), layer.name.clone()))
                .collect(),
            ..Self::frame("Time per call", "Percentiles", true, &axis, &layers, marks)
        })
    }

    fn stacked(
        title: &'static str,
        subject: &str,
        is_timed: bool,
        axis: &Series,
        layers: Vec<ChartLayer>,
        marks: &[Annotation],
    ) -> Self {
        let mut sums = vec![0.0; axis.values.len()];
        let tops = layers.iter().map(|layer| {
            sums.iter_mut().zip(&layer.values).for_each(|(sum, value)| *sum += value);
            sums.clone()
        });
        let tops: Vec<_> = tops.collect();
        let (peak, highest) = heights_to_show(sums);
        let (format, top): (fn(f64) -> String, _) = if is_timed {
            (units::seconds, round_seconds_up(highest))
        } else {
            (units::count, round_up(highest.max(2.0)))
        };
        // Each layer reaches down to the ground, and the lower ones are drawn over it.
        let shapes = layers.iter().zip(&tops).rev().map(|(layer, tops)| {
            let heights = tops.iter().map(|&sum| {
                if sum > 0.0 { (sum / top * HEIGHT).clamp(MIN_HEIGHT, HEIGHT).round() } else { 0.0 }
            });
            let (heights, mut path) = (heights.collect::<Vec<_>>(), format!("M0 {HEIGHT}"));
            path.extend(
                heights
                    .chunk_by(|a, b| a == b)
                    .map(|run| format!("V{}h{}", HEIGHT - run[0], run.len())),
            );
            ChartPath { look: format!("area {}", layer.look), path: format!("{path}V{HEIGHT}z") }
        });
        let frame = Self::frame(title, subject, is_timed, axis, &layers, marks);
        let cut = if peak > top {
            format!("; the peak of {} is cut off", format(peak))
        } else {
            String::new()
        };
        Self {
            scale: [format(top), format(top / 2.0), "0".to_owned()],
            shapes: shapes.collect(),
            caption: frame.caption.clone() + &cut,
            ..frame
        }
    }

    fn frame(
        title: &'static str,
        subject: &str,
        is_timed: bool,
        axis: &Series,
        layers: &[ChartLayer],
        marks: &[Annotation],
    ) -> Self {
        let mark = |mark: &Annotation| {
            Some(Tick { left: axis.left_of(mark.time.seconds())?, label: mark.text.clone() })
        };
        let layers: Vec<_> = layers.iter().map(|layer| json!({"name": layer.name, "look": layer.look, "values": short(&layer.values)})).collect();
        Self {
            title,
            caption: format!("{subject} per {}, UTC", step_in_words(axis.step_seconds)),
            scale: Default::default(),
            steps: axis.values.len(),
            shapes: Vec::new(),
            ticks: axis.ticks(),
            marks: marks.iter().rev().filter_map(mark).take(MAX_MARKS).collect(),
            pile_ups: Vec::new(),
            legend: Vec::new(),
            data: json!({"start": axis.start_seconds, "step": axis.step_seconds, "isTimed": is_timed, "layers": layers}).to_string(),
        }
    }
}

/// The highest value, and the highest that the scale must hold. One stall would flatten a whole day.
fn heights_to_show(mut values: Vec<f64>) -> (f64, f64) {
    values.retain(|&value| value > 0.0);
    values.sort_by(|a, b| b.total_cmp(a));
    let [peak, usual] = [0, values.len() / 40].map(|at| values.get(at).copied().unwrap_or(0.0));
    (peak, if peak > 4.0 * usual { 2.0 * usual } else { peak })
}

/// A class's load in the steps of the chart. In a report with timings, a class without any has none.
fn load_steps(timeline: &TimelineView, is_timed: bool) -> Option<Vec<f64>> {
    let mut values = Series::of(timeline, timeline.load()).merged(MAX_STEPS)?.values;
    if is_timed && timeline.query_time().is_none() {
        values.fill(0.0);
    }
    Some(values)
}

/// To four digits, which is more than any label shows. Whole numbers stay as they are.
fn short(values: &[f64]) -> Vec<serde_json::Value> {
    let short = |&value: &f64| {
        if value.fract() == 0.0 {
            json!(value as u64)
        } else {
            json!(format!("{value:.3e}").parse().unwrap_or(value))
        }
    };
    values.iter().map(short).collect()
}

impl Sparkline {
    pub const HEIGHT: f64 = 20.0;

    pub fn new(timeline: &TimelineView) -> Option<Self> {
        let load = Series::of(timeline, timeline.load()).merged(MAX_SPARKLINE_STEPS)?;
        let highest = load.values.iter().copied().fold(0.0, f64::max);
        let bars = load.values.iter().enumerate().filter(|(_, value)| **value > 0.0);
        let path = bars.map(|(at, value)| {
            let height = (value / highest * Self::HEIGHT).ceil();
            format!("M{at} {}v-{height}h.8v{height}z", Self::HEIGHT)
        });
        Some(Self { width: load.values.len(), path: path.collect() })
    }
}
