//! The spread of the query time, step by step, for percentiles over time.

use std::collections::BTreeMap;

use crate::{Axis, Summary, UnixMicros};

/// By the start of the step in seconds. A histogram is large, so the steps are longer than a chart's.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Latencies(BTreeMap<i64, Summary>);

impl Latencies {
    /// The step that goes with a chart's step. Each divides the next.
    pub fn step_seconds(axis_step_seconds: i64) -> i64 {
        match axis_step_seconds {
            1 => 2,
            2 => 10,
            10 => 30,
            30 => 120,
            60 | 120 => 600,
            // A store then draws a day from its rollups.
            600 => 3600,
            1800 | 3600 => 7200,
            7200 => 21_600,
            longer => longer * 4,
        }
    }

    /// `times` must all lie in one step.
    pub(crate) fn add(&mut self, start: UnixMicros, times: &Summary, axis_step_seconds: i64) {
        let start_seconds = start.floor(Self::step_seconds(axis_step_seconds));
        self.0
            .entry(start_seconds)
            .and_modify(|step| step.merge(times))
            .or_insert_with(|| times.clone());
    }

    pub(crate) fn coarsen(&mut self, axis_step_seconds: i64) {
        for (start_seconds, times) in std::mem::take(&mut self.0) {
            self.add(UnixMicros::from_seconds(start_seconds), &times, axis_step_seconds);
        }
    }

    /// Its own axis for the time of a chart's, and what each of those steps holds.
    pub fn along(&self, axis: Axis) -> (Axis, Vec<Option<&Summary>>) {
        let step_seconds = Self::step_seconds(axis.step_seconds);
        let start_seconds = UnixMicros::from_seconds(axis.start_seconds).floor(step_seconds);
        let starts = (start_seconds..axis.start_seconds + axis.step_seconds * axis.steps as i64)
            .step_by(step_seconds as usize);
        let steps: Vec<_> = starts.map(|start| self.0.get(&start)).collect();
        (Axis { start_seconds, step_seconds, steps: steps.len() }, steps)
    }
}
