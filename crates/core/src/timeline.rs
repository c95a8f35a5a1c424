//! Load over time.

use smallvec::SmallVec;

use crate::{Metric, Stats, UnixMicros};

/// Each divides the next, so that points can be merged into a longer step without being split.
/// Past the last, steps double.
const STEPS_SECONDS: [i64; 12] = [1, 2, 10, 30, 60, 120, 600, 1800, 3600, 7200, 21_600, 86_400];
const MAX_POINTS: i64 = 300;

/// The steps of time in which events started, in order. Steps without events are left out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Timeline(SmallVec<[Point; 1]>);

/// The events that started in one step of time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Point {
    pub start_seconds: i64,
    pub count: u64,
    pub query_nanos: u64,
}

/// The evenly spaced steps that cover all events of a digest. It depends on the first and the last
/// event alone, so not on the order of reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    pub start_seconds: i64,
    pub step_seconds: i64,
    pub steps: usize,
}

impl Point {
    /// The point of one event.
    #[inline]
    pub fn of(start: UnixMicros, metrics: &[(Metric, u64)]) -> Self {
        let time = metrics.iter().find(|(metric, _)| *metric == Metric::QUERY_TIME);
        Self {
            start_seconds: start.seconds(),
            count: 1,
            query_nanos: time.map_or(0, |&(_, nanos)| nanos),
        }
    }

    /// The point of `weight` times as many events.
    #[inline]
    pub(crate) fn scaled(self, weight: u64) -> Self {
        Self {
            count: self.count * weight,
            query_nanos: self.query_nanos.saturating_mul(weight),
            ..self
        }
    }

    /// The point of events that all started in one second.
    pub fn of_sums(stats: &Stats) -> Option<Self> {
        let query_nanos = stats.query_nanos().unwrap_or(0).try_into().unwrap_or(u64::MAX);
        Some(Self { start_seconds: stats.seen?.0.seconds(), count: stats.count, query_nanos })
    }

    /// The step that it falls in, with no events yet.
    #[inline]
    fn empty_step(self, step_seconds: i64) -> Self {
        let start_seconds = self.start_seconds - self.start_seconds.rem_euclid(step_seconds);
        Self { start_seconds, ..Self::default() }
    }

    #[inline]
    fn include(&mut self, other: Self) {
        self.count = self.count.saturating_add(other.count);
        self.query_nanos = self.query_nanos.saturating_add(other.query_nanos);
    }
}

impl Timeline {
    /// Adds a point whose start may lie anywhere in a step.
    #[inline]
    pub fn add(&mut self, point: Point, step_seconds: i64) {
        // Logs are nearly in order of time, so most events belong to the last point.
        let in_last =
            |last: &Point| (0..step_seconds).contains(&(point.start_seconds - last.start_seconds));
        let at = if self.0.last().is_some_and(in_last) {
            self.0.len() - 1
        } else {
            let step = point.empty_step(step_seconds);
            let found = match self.0.last() {
                Some(last) if last.start_seconds < step.start_seconds => Err(self.0.len()),
                _ => self.0.binary_search_by_key(&step.start_seconds, |point| point.start_seconds),
            };
            found.unwrap_or_else(|at| {
                self.0.insert(at, step);
                at
            })
        };
        self.0[at].include(point);
    }

    pub fn merge(&mut self, other: &Self, step_seconds: i64) {
        let Some(first) = other.0.first() else { return };
        let is_over =
            |step: &Point, point: &Point| step.start_seconds + step_seconds <= point.start_seconds;
        let mut at = self.0.partition_point(|step| is_over(step, first));
        for point in &other.0 {
            at += self.0[at..].iter().take_while(|step| is_over(step, point)).count();
            if self.0.get(at).is_none_or(|step| step.start_seconds > point.start_seconds) {
                self.0.insert(at, point.empty_step(step_seconds));
            }
            self.0[at].include(*point);
        }
    }

    pub fn points(&self) -> &[Point] {
        &self.0
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub(crate) fn coarsen(&mut self, step_seconds: i64) {
        let fine = std::mem::take(self);
        self.merge(&fine, step_seconds);
    }

    /// One point for each step of the axis, empty ones included.
    pub fn along(&self, axis: Axis) -> Vec<Point> {
        let mut points = self.0.iter().peekable();
        (0..axis.steps as i64)
            .map(|step| {
                let start_seconds = axis.start_seconds + step * axis.step_seconds;
                let point = points.next_if(|point| point.start_seconds == start_seconds);
                point.copied().unwrap_or(Point { start_seconds, ..Point::default() })
            })
            .collect()
    }
}

impl Axis {
    /// `least_step_seconds` must be one of the steps.
    pub fn covering(first: UnixMicros, last: UnixMicros, least_step_seconds: i64) -> Self {
        let (first, last) = (first.seconds(), last.seconds());
        let steps = |step: i64| last.div_euclid(step) - first.div_euclid(step) + 1;
        let mut step = least_step_seconds;
        while steps(step) > MAX_POINTS {
            step = STEPS_SECONDS.into_iter().find(|&longer| longer > step).unwrap_or(step * 2);
        }
        Self {
            start_seconds: first - first.rem_euclid(step),
            step_seconds: step,
            steps: steps(step) as usize,
        }
    }

    #[inline]
    pub(crate) fn contains(&self, time: UnixMicros) -> bool {
        (0..self.step_seconds * self.steps as i64).contains(&(time.seconds() - self.start_seconds))
    }
}
