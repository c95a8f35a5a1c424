//! The page of one class.

use askama::Template;
use slowlens_core::{Statistic, Unit};
use slowlens_report::{Class, Counts, Metric, Sample, units};

use super::chart::Chart;
use super::{AdviceSection, Share, Total, figure, period, statistic, totals};
use crate::parameters::Parameters;
use crate::routes::DIGEST_PATH;

const MAX_NAMES: usize = 10;
const STATISTICS: [(&str, Statistic); 7] = [
    ("Total", Statistic::Sum),
    ("Mean", Statistic::Mean),
    ("Min", Statistic::Min),
    ("p50", Statistic::Percentile(50)),
    ("p95", Statistic::Percentile(95)),
    ("p99", Statistic::Percentile(99)),
    ("Max", Statistic::Max),
];

#[derive(Template)]
#[template(path = "class.html")]
pub(crate) struct ClassPage<'a> {
    title: &'a str,
    class: &'a Class,
    rank: usize,
    period: Option<String>,
    overview_href: String,
    json_href: String,
    totals: Vec<Total>,
    sample_origin: String,
    advice: AdviceSection<'a>,
    chart: Option<Chart>,
    metrics: Vec<MetricRow>,
    /// Like `full scan: 100% of calls`.
    flags: Vec<String>,
    breakdowns: Vec<Breakdown<'a>>,
}

struct MetricRow {
    name: String,
    cells: [String; STATISTICS.len()],
}

/// The calls by database, user or host.
struct Breakdown<'a> {
    title: &'static str,
    names: Vec<(&'a str, Share)>,
    unlisted: usize,
}

impl<'a> ClassPage<'a> {
    pub fn new(
        title: &'a str,
        class: &'a Class,
        rank: usize,
        advice: AdviceSection<'a>,
        parameters: &Parameters,
    ) -> Self {
        let figures = &class.figures;
        let (flags, metrics): (Vec<_>, Vec<_>) =
            figures.metrics.telling().partition(|metric| metric.unit == Unit::Flag);
        // MariaDB writes some flags only when they apply, so their mean would overstate them.
        let flag = |flag: &Metric| {
            let share = units::percent(flag.sum.value() / class.count as f64);
            format!("{}: {share} of calls", words(flag))
        };
        let breakdowns = [
            ("Databases", &figures.databases),
            ("Users", &figures.users),
            ("Hosts", &figures.hosts),
        ];
        Self {
            title,
            class,
            rank,
            period: period(figures),
            overview_href: parameters.href("/"),
            json_href: (parameters.with("group-by", "class").with("class", &class.id))
                .href(DIGEST_PATH),
            totals: totals([
                ("Load", Some(units::percent(class.load))),
                ("Query time", figure(figures, "query_time", Statistic::Sum)),
                ("Calls", Some(units::count(class.count as f64))),
                ("p95", figure(figures, "query_time", Statistic::Percentile(95))),
                ("Examined / call", figure(figures, "rows_examined", Statistic::Mean)),
                ("Sent / call", figure(figures, "rows_sent", Statistic::Mean)),
            ]),
            sample_origin: class.sample.as_ref().map(origin).unwrap_or_default(),
            advice,
            chart: figures.timeline.as_ref().and_then(Chart::new),
            metrics: metrics.into_iter().map(MetricRow::new).collect(),
            flags: flags.into_iter().map(flag).collect(),
            breakdowns: (breakdowns.into_iter())
                .filter_map(|(title, counts)| Breakdown::new(title, counts, class.count))
                .collect(),
        }
    }
}

impl MetricRow {
    fn new(metric: &Metric) -> Self {
        let cells = STATISTICS.map(|(_, wanted)| statistic(metric, wanted).unwrap_or_default());
        Self { name: words(metric), cells }
    }
}

impl<'a> Breakdown<'a> {
    fn new(title: &'static str, Counts(counts): &'a Counts, calls: u64) -> Option<Self> {
        let names = (counts.iter().take(MAX_NAMES))
            .map(|(name, count)| (name.as_str(), Share::new(*count as f64 / calls as f64)));
        let unlisted = counts.len().saturating_sub(MAX_NAMES);
        (!counts.is_empty()).then(|| Self { title, names: names.collect(), unlisted })
    }
}

fn words(metric: &Metric) -> String {
    metric.name.replace('_', " ")
}

/// Like `2.1s · 2026-01-15 09:01:00 UTC · app@10.0.0.7 · shop`.
fn origin(sample: &Sample) -> String {
    let sender = match (&sample.user, &sample.host) {
        (Some(user), Some(host)) => Some(format!("{user}@{host}")),
        (user, host) => user.clone().or_else(|| host.clone()),
    };
    let time = sample.time.map(|time| units::period(time, time));
    let parts = [sample.query_time.map(units::seconds), time, sender, sample.database.clone()];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}
