//! The page of one class.

use askama::Template;
use slowlens_advisor::{IndexAdvice, QueryAdvice};
use slowlens_core::{Order, Statistic, Unit};
use slowlens_report::{
    Class, MetricView, NameCounts, PatternView, Report, SampleView, Script, SourceView, units,
};

use crate::chart::Chart;
use crate::conditions::Chip;
use crate::latency::Histogram;
use crate::pile_ups;
use crate::plan::{self, PlanNode};
use crate::sources::Sources;
use crate::sql::Code;
use crate::{AdviceStatus, Error, Frame, Share, Tab, Total, totals};

const MAX_NAMES: usize = 8;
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
struct ClassPage<'a> {
    frame: &'a Frame,
    class: &'a Class,
    chips: Vec<Chip<'a>>,
    is_out_of_view: bool,
    /// What the rank goes by, unless that is the load.
    order: Option<&'a Order>,
    badges: Vec<String>,
    json_href: Option<String>,
    totals: Vec<Total>,
    /// What the first sample is, and any caveat.
    sample_title: (&'static str, Option<&'static str>),
    /// Each with where it came from.
    samples: Vec<(&'a SampleView, Code, String)>,
    patterns: Vec<&'a PatternView>,
    pile_ups: String,
    query: Option<&'a QueryAdvice>,
    indexes: Vec<&'a IndexAdvice>,
    plan: Vec<PlanNode>,
    charts: Vec<Chart>,
    histogram: Option<Histogram>,
    metrics: Vec<MetricRow>,
    /// Like `full scan: 100% of calls`.
    flags: Vec<String>,
    breakdowns: Vec<Breakdown<'a>>,
    sources: Option<Sources<'a>>,
}

/// For a class that has no event in the view.
#[derive(Template)]
#[template(path = "absent.html")]
struct AbsentPage<'a> {
    frame: &'a Frame,
    class: &'a Class,
    chips: Vec<Chip<'a>>,
    unfiltered_href: String,
}

/// What a store has of a class beyond its row in a report.
#[derive(Default)]
pub struct Details {
    /// They may repeat the class's own.
    pub samples: Vec<SampleView>,
    /// Empty unless the store has several.
    pub sources: Vec<SourceView>,
    /// Its review takes it out of the view that was asked for.
    pub is_out_of_view: bool,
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

/// The content of the page. `class` is one of the report's.
pub fn class(
    frame: &Frame,
    report: &Report,
    class: &Class,
    details: &Details,
) -> Result<String, Error> {
    let (figures, query) = (&class.figures, report.advice_on(class));
    let (flags, metrics): (Vec<_>, Vec<_>) =
        figures.metrics.telling().partition(|metric| metric.unit == Unit::Flag);
    // MariaDB writes some flags only when they apply, so their mean would overstate them.
    let share = |flag: &MetricView| units::percent(flag.sum.value() / class.count as f64);
    let flag = |flag: &MetricView| format!("{}: {} of calls", flag.words(), share(flag));
    let breakdowns =
        [("Users", &figures.users), ("Hosts", &figures.hosts), ("Databases", &figures.databases)];
    let others = details
        .samples
        .iter()
        .filter(|other| class.sample.as_ref().is_none_or(|own| own.sql != other.sql));
    let charts = [
        figures.timeline.as_ref().and_then(|timeline| Chart::of_calls(timeline, &frame.marks)),
        class
            .latency
            .as_ref()
            .and_then(|latency| Chart::of_percentiles(latency.percentiles.as_ref()?, &frame.marks)),
    ];
    ClassPage {
        frame,
        class,
        chips: frame.chips(&format!("/classes/{}", class.id), &[]),
        is_out_of_view: details.is_out_of_view,
        order: (report.order_by != Order::Load
            && report.heaviest.iter().all(|heavy| heavy.id != class.id))
        .then_some(&report.order_by),
        badges: report.badges(class),
        json_href: frame
            .filters()
            .map(|filters| filters.href(&format!("/api/v1/classes/{}", class.id))),
        totals: totals([
            ("Load", Some(units::percent(class.load))),
            ("Query time", figures.metrics.text("query_time", Statistic::Sum)),
            ("Calls", Some(units::count(class.count as f64))),
            ("p50", figures.metrics.text("query_time", Statistic::Percentile(50))),
            ("p95", figures.metrics.text("query_time", Statistic::Percentile(95))),
            ("Examined / call", figures.metrics.text("rows_examined", Statistic::Mean)),
            ("Sent / call", figures.metrics.text("rows_sent", Statistic::Mean)),
        ]),
        sample_title: sample_title(class),
        samples: (class.statement().into_iter().chain(others))
            .map(|sample| {
                (sample, Code::of_script(Script::new(&sample.clone().into())), origin(sample))
            })
            .collect(),
        patterns: report.patterns.iter().filter(|pattern| pattern.id == class.id).collect(),
        pile_ups: pile_ups::card(frame, report, Some(&class.id))?,
        query,
        indexes: report
            .advice
            .iter()
            .flat_map(|advice| &advice.indexes)
            .filter(|index| index.classes.contains(&class.id))
            .collect(),
        plan: query.map(plan::tree).unwrap_or_default(),
        charts: charts.into_iter().flatten().collect(),
        histogram: class.latency.as_ref().and_then(|latency| Histogram::new(&latency.histogram)),
        metrics: metrics.into_iter().map(MetricRow::new).collect(),
        sources: Sources::new(frame, class, &details.sources),
        flags: flags.into_iter().map(flag).collect(),
        breakdowns: breakdowns
            .into_iter()
            .filter_map(|(title, counts)| Breakdown::new(title, counts, class.count))
            .collect(),
    }
    .render()
}

/// The content of the page. `class` has the figures of all its events.
pub fn absent_class(frame: &Frame, class: &Class) -> Result<String, Error> {
    let path = format!("/classes/{}", class.id);
    let (chips, unfiltered_href) = (frame.chips(&path, &[]), frame.unfiltered_href(&path));
    AbsentPage { frame, class, chips, unfiltered_href }.render()
}

fn sample_title(class: &Class) -> (&'static str, Option<&'static str>) {
    let max = class.figures.metrics.query_time().and_then(|time| time.value(Statistic::Max));
    match class.sample.as_ref().map(|sample| sample.query_time) {
        None => (
            "An example from outside this view",
            Some(
                "The full text is kept for only a few calls an hour, and none of those passes the filters.",
            ),
        ),
        Some(None) => ("Sample", None),
        Some(time) if time == max => ("Slowest sample", None),
        Some(_) => (
            "Slowest kept sample",
            Some(
                "The full text is kept for only a few calls an hour, and the slowest in this view is not among them.",
            ),
        ),
    }
}

impl MetricRow {
    fn new(metric: &MetricView) -> Self {
        let text =
            |statistic| metric.value(statistic).map(|value| units::figure(metric.unit, value));
        Self {
            name: metric.words(),
            cells: STATISTICS.map(|(_, wanted)| text(wanted).unwrap_or_default()),
        }
    }
}

impl<'a> Breakdown<'a> {
    fn new(title: &'static str, NameCounts(counts): &'a NameCounts, calls: u64) -> Option<Self> {
        let names = counts
            .iter()
            .take(MAX_NAMES)
            .map(|(name, count)| (name.as_str(), Share::new(*count as f64 / calls as f64)));
        (!counts.is_empty()).then(|| Self {
            title,
            names: names.collect(),
            unlisted: counts.len().saturating_sub(MAX_NAMES),
        })
    }
}

/// Like `2.1s · 2026-01-15 09:01:00 UTC · app@10.0.0.7 · shop`.
fn origin(sample: &SampleView) -> String {
    let sender = match (&sample.user, &sample.host) {
        (Some(user), Some(host)) => Some(format!("{user}@{host}")),
        (user, host) => user.clone().or_else(|| host.clone()),
    };
    let parts = [
        sample.query_time.map(units::seconds),
        sample.time.map(|time| units::period(time, time)),
        sender,
        sample.database.clone(),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

/// Like `300k rows · 41MB`.
fn size(table: &slowlens_advisor::TableOutline) -> String {
    let parts = [
        table.rows.map(|rows| format!("about {}", units::counted(rows, "row", "rows"))),
        table.data_bytes.map(|bytes| units::bytes(bytes as f64)),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}
