//! The statistics of a set of events.

use crate::{Metric, Summary, UnixMicros};

#[derive(Clone, Debug, Default)]
pub struct Stats {
    pub count: u64,
    /// The earliest and the latest start, if any event has a time.
    pub seen: Option<(UnixMicros, UnixMicros)>,
    /// In the order first met, which is the order in which later events list them too.
    metrics: Vec<(Metric, Summary)>,
}

impl Stats {
    #[inline]
    pub fn add(&mut self, start: Option<UnixMicros>, metrics: &[(Metric, u64)]) {
        self.count += 1;
        if let Some(start) = start {
            self.include((start, start));
        }
        if self.metrics.is_empty() {
            self.metrics.reserve_exact(metrics.len());
        }
        let mut guess = 0;
        for &(metric, value) in metrics {
            match self.position(metric, &mut guess) {
                Some(at) => self.metrics[at].1.add(value),
                None => self.metrics.push((metric, Summary::of(value))),
            }
        }
    }

    /// Adds `weight` events that are all alike.
    #[inline]
    pub fn add_scaled(
        &mut self,
        start: Option<UnixMicros>,
        metrics: &[(Metric, u64)],
        weight: u32,
    ) {
        self.add(start, metrics);
        if let others @ 1.. = u64::from(weight.saturating_sub(1)) {
            self.count += others;
            for &(metric, value) in metrics {
                self.merge_metric(metric, Summary::repeated(value, others));
            }
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.count = self.count.saturating_add(other.count);
        if let Some(seen) = other.seen {
            self.include(seen);
        }
        let mut guess = 0;
        for (metric, summary) in &other.metrics {
            match self.position(*metric, &mut guess) {
                Some(at) => self.metrics[at].1.merge(summary),
                None => self.metrics.push((*metric, summary.clone())),
            }
        }
    }

    /// Adds the summary of a metric without counting any event.
    pub fn merge_metric(&mut self, metric: Metric, summary: Summary) {
        match self.position(metric, &mut 0) {
            Some(at) => self.metrics[at].1.merge(&summary),
            None => self.metrics.push((metric, summary)),
        }
    }

    /// Forgets everything and keeps the memory.
    pub fn clear(&mut self) {
        (self.count, self.seen) = (0, None);
        self.metrics.clear();
    }

    pub fn get(&self, wanted: Metric) -> Option<&Summary> {
        self.position(wanted, &mut 0).map(|at| &self.metrics[at].1)
    }

    /// In no particular order.
    pub fn metrics(&self) -> impl ExactSizeIterator<Item = (Metric, &Summary)> + Clone {
        self.metrics.iter().map(|(metric, summary)| (*metric, summary))
    }

    /// The total query time in nanoseconds, if the events have any.
    pub fn query_nanos(&self) -> Option<u128> {
        self.get(Metric::QUERY_TIME).map(|summary| summary.sum)
    }

    /// The length of time that the events were drawn from, and at least a second. It is one mean
    /// pause longer than from the first to the last.
    pub fn seconds(&self) -> Option<f64> {
        let (first, last) = self.seen?;
        let (span, events) = (last.0.abs_diff(first.0) as f64 / 1e6, self.count.max(2) as f64);
        Some((span * events / (events - 1.0)).max(1.0))
    }

    /// The part of the load of `total` that these events carry: of its query time, or of its
    /// count where it has none.
    pub fn share_of(&self, total: &Self) -> f64 {
        match total.query_nanos() {
            Some(all @ 1..) => self.query_nanos().unwrap_or(0) as f64 / all as f64,
            _ => self.count as f64 / total.count.max(1) as f64,
        }
    }

    #[inline]
    fn include(&mut self, (first, last): (UnixMicros, UnixMicros)) {
        let seen = self.seen.get_or_insert((first, last));
        *seen = (seen.0.min(first), seen.1.max(last));
    }

    #[inline]
    fn position(&self, metric: Metric, guess: &mut usize) -> Option<usize> {
        let found = match self.metrics.get(*guess) {
            Some((guessed, _)) if *guessed == metric => Some(*guess),
            _ => self.metrics.iter().position(|(known, _)| *known == metric),
        };
        *guess = found.unwrap_or(self.metrics.len()) + 1;
        found
    }
}

impl PartialEq for Stats {
    fn eq(&self, other: &Self) -> bool {
        (self.count, self.seen, self.metrics.len())
            == (other.count, other.seen, other.metrics.len())
            && self.metrics().all(|(metric, summary)| other.get(metric) == Some(summary))
    }
}

impl Eq for Stats {}
