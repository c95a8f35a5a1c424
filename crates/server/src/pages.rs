//! A report laid out for the templates in `web/templates`, which escape all that they are given.

mod advice;
mod chart;
mod class;
mod overview;
mod ranking;

pub(crate) use advice::AdviceSection;
pub(crate) use class::ClassPage;
pub(crate) use overview::Overview;
use slowlens_core::Statistic;
use slowlens_report::{Figures, Metric, units};

/// A figure in the strip at the top of a page.
struct Total {
    name: &'static str,
    figure: String,
}

/// A figure that the log lacks is left out.
fn totals(figures: impl IntoIterator<Item = (&'static str, Option<String>)>) -> Vec<Total> {
    figures.into_iter().filter_map(|(name, figure)| Some(Total { name, figure: figure? })).collect()
}

fn statistic(metric: &Metric, statistic: Statistic) -> Option<String> {
    let value = match statistic {
        Statistic::Sum => metric.sum.value(),
        Statistic::Mean => metric.mean,
        Statistic::Min => metric.min?.value(),
        Statistic::Max => metric.max?.value(),
        Statistic::Percentile(50) => metric.p50?.value(),
        Statistic::Percentile(95) => metric.p95?.value(),
        Statistic::Percentile(99) => metric.p99?.value(),
        Statistic::Percentile(_) => return None,
    };
    Some(units::figure(metric.unit, value))
}

fn figure(figures: &Figures, metric: &str, wanted: Statistic) -> Option<String> {
    statistic(figures.metrics.get(metric)?, wanted)
}

fn period(figures: &Figures) -> Option<String> {
    Some(units::period(figures.first_seen?, figures.last_seen?))
}

/// A share of the load or of the calls, as a bar and a figure.
struct Share {
    percent: f64,
    figure: String,
}

impl Share {
    fn new(share: f64) -> Self {
        Self { percent: (share * 1000.0).round() / 10.0, figure: units::percent(share) }
    }
}
