//! What every output shows. Its serde form is the JSON that `docs/digest.schema.json` describes.

use jiff::Timestamp;
use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};
use slowlens_advisor::{Advice, Query, QuerySamples, Waiting};
use slowlens_core::{
    self as core, Axis, Digest, GroupBy, Notice, Order, ReviewState, Samples, Statistic, Unit,
    UnixMicros,
};

use crate::label::label;
use crate::{Latency, MixView, PatternView, PileUps, SampleView, units};

pub(crate) const SCHEMA_VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub schema_version: u32,
    #[serde(serialize_with = "as_text")]
    pub group_by: GroupBy,
    #[serde(serialize_with = "as_text")]
    pub order_by: Order,
    pub summary: SummaryView,
    pub notices: Vec<Notice>,
    pub classes: Vec<Class>,
    /// If the selection asked for them, the classes with the most load, whatever is listed.
    #[serde(skip)]
    pub heaviest: Vec<Class>,
    /// How many rows pass the search, listed or not.
    #[serde(skip)]
    pub matches: usize,
    pub patterns: Vec<PatternView>,
    /// Only a store has any.
    pub pile_ups: PileUps,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub other: Option<OtherView>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advice: Option<Advice>,
}

/// Of all events that pass the filters, listed or not.
#[derive(Clone, Debug, Serialize)]
pub struct SummaryView {
    pub events: u64,
    pub classes: u64,
    pub skipped: u64,
    #[serde(flatten)]
    pub figures: FiguresView,
}

/// A class, or under another grouping a table, database, user or host.
#[derive(Clone, Debug, Serialize)]
pub struct Class {
    pub rank: usize,
    pub id: String,
    /// What pt-query-digest calls the class's sample.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pt_query_id: Option<String>,
    /// Under another grouping, the group's name.
    pub fingerprint: String,
    /// A few words that tell the class from its neighbours, like `SELECT clients WHERE status`.
    pub label: String,
    pub count: u64,
    /// The share of the load, from 0 to 1.
    pub load: f64,
    pub tables: Vec<String>,
    #[serde(flatten)]
    pub figures: FiguresView,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sample: Option<SampleView>,
    /// In place of a sample, a statement of the class from outside the filters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub example: Option<SampleView>,
    /// If the selection asked for them.
    #[serde(skip)]
    pub samples: Samples,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latency: Option<Latency>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mix: Option<MixView>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<ReviewView>,
    /// The cap on classes may have put some of its events among the others.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct ReviewView {
    pub state: ReviewState,
    pub note: String,
    pub time: Timestamp,
}

/// The classes past the limit, together.
#[derive(Clone, Debug, Serialize)]
pub struct OtherView {
    pub classes: u64,
    pub count: u64,
    pub load: f64,
    #[serde(flatten)]
    pub figures: FiguresView,
}

#[derive(Clone, Debug, Serialize)]
pub struct FiguresView {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_seen: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_seen: Option<Timestamp>,
    pub metrics: Metrics,
    pub databases: NameCounts,
    pub users: NameCounts,
    pub hosts: NameCounts,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeline: Option<TimelineView>,
}

/// The common metrics first, and the rest by name.
#[derive(Clone, Debug)]
pub struct Metrics {
    list: Vec<MetricView>,
    waiting: Option<Waiting>,
}

#[derive(Clone, Debug, Serialize)]
pub struct MetricView {
    #[serde(skip)]
    pub name: &'static str,
    #[serde(skip)]
    pub unit: Unit,
    /// The events that have this metric.
    pub count: u64,
    pub sum: Figure,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min: Option<Figure>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max: Option<Figure>,
    pub mean: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stddev: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub p50: Option<Figure>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub p95: Option<Figure>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub p99: Option<Figure>,
}

/// Counts stay integers, so that large ones stay exact.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Figure {
    Whole(u64),
    Real(f64),
}

/// Events by name, the most frequent first.
#[derive(Clone, Debug)]
pub struct NameCounts(pub Vec<(String, u64)>);

/// Events by the step of time in which they started. All timelines of a report share their steps.
#[derive(Clone, Debug)]
pub struct TimelineView {
    axis: Axis,
    points: core::Timeline,
    has_times: bool,
}

impl Report {
    pub fn new(digest: Digest) -> Self {
        let Digest { total, axis, group_by, .. } = digest;
        let seconds = total.stats.seconds();
        let class = |row: core::RankedRow| Class {
            rank: row.rank,
            latency: (row.figures.stats.get(core::Metric::QUERY_TIME).zip(row.latencies))
                .and_then(|(times, latencies)| Latency::new(times, &latencies, axis)),
            id: row.id.to_string(),
            pt_query_id: (row.sample.as_ref().or(row.example.as_ref()))
                .and_then(|sample| (group_by == GroupBy::Class).then(|| sample.pt_query_id())),
            label: if group_by == GroupBy::Class { label(&row.name) } else { row.name.clone() },
            fingerprint: row.name,
            count: row.figures.stats.count,
            load: row.figures.stats.share_of(&total.stats),
            tables: row.tables,
            figures: FiguresView::new(row.figures, axis),
            sample: row.sample.map(SampleView::new),
            example: row.example.map(SampleView::example),
            samples: row.samples,
            mix: row.mix.map(|mix| MixView::new(mix, seconds)),
            review: row.review.map(ReviewView::new),
            partial: row.partial,
        };
        Self {
            schema_version: SCHEMA_VERSION,
            advice: None,
            pile_ups: PileUps::default(),
            classes: digest.rows.into_iter().map(class).collect(),
            heaviest: digest.heaviest.into_iter().map(class).collect(),
            group_by,
            matches: digest.matches,
            order_by: digest.order,
            patterns: digest.patterns.into_iter().map(PatternView::new).collect(),
            other: digest.other.map(|other| OtherView {
                classes: other.rows,
                count: other.figures.stats.count,
                load: other.figures.stats.share_of(&total.stats),
                figures: FiguresView::new(other.figures, axis),
            }),
            summary: SummaryView {
                events: total.stats.count,
                classes: digest.classes,
                skipped: digest
                    .notices
                    .iter()
                    .fold(0, |sum, notice| sum.saturating_add(notice.skipped)),
                figures: FiguresView::new(total, axis),
            },
            notices: digest.notices,
        }
    }

    /// The classes that advice and the things to do are about.
    pub fn advised(&self) -> &[Class] {
        if self.heaviest.is_empty() { &self.classes } else { &self.heaviest }
    }

    /// Those, and then any others that are listed.
    pub fn known(&self) -> impl Iterator<Item = &Class> {
        let is_light = |class: &&Class| self.heaviest.iter().all(|heavy| heavy.id != class.id);
        self.heaviest.iter().chain(self.classes.iter().filter(is_light))
    }

    /// The listed classes, as the advisor takes them.
    pub fn queries(&self) -> Vec<Query> {
        let sample = |sample: &core::Sample| SampleView::new(sample.clone()).into();
        let of_database = |samples: &core::DatabaseSamples| QuerySamples {
            slowest: sample(&samples.slowest),
            typical: samples.typical.iter().map(sample).collect(),
        };
        let query = |class: &Class| {
            let Class { id, fingerprint, samples, count, figures, .. } = class;
            let query = query(id, fingerprint, class.statement()?, *count, &figures.metrics);
            Some(Query {
                typical: samples.typical.iter().map(sample).collect(),
                by_database: samples.by_database.iter().map(of_database).collect(),
                databases: figures.databases.0.clone(),
                ..query
            })
        };
        self.classes.iter().filter_map(query).collect()
    }

    /// The period and the main totals, in a few words each.
    pub fn headline(&self) -> Vec<String> {
        let (summary, figures) = (&self.summary, &self.summary.figures);
        let mut parts = Vec::from_iter(figures.period());
        if summary.events == 0 {
            return vec!["no queries".to_owned()];
        }
        parts.extend([
            units::counted(summary.events, "query", "queries"),
            units::counted(summary.classes, "class", "classes"),
        ]);
        parts.push(match figures.metrics.query_time() {
            Some(time) => format!("{} of query time", units::seconds(time.sum.value())),
            None => "no timings, so ranked by count".to_owned(),
        });
        parts
    }

    /// Like `380 other classes`.
    pub fn other_label(&self, other: &OtherView) -> String {
        let kind = self.group_by.name();
        let plural = if self.group_by == GroupBy::Class { "es" } else { "s" };
        if self.notices.iter().any(|notice| notice.kind == "class_cap") {
            return format!("all other {kind}{plural}");
        }
        units::counted(other.classes, &format!("other {kind}"), &format!("other {kind}{plural}"))
    }
}

impl Class {
    /// Its share of the load without its waits for locks, which is all that an index can remove.
    pub fn working_load(&self) -> f64 {
        let metrics = &self.figures.metrics;
        let seconds = metrics.query_time().map(|time| time.sum.value()).filter(|&sum| sum > 0.0);
        let waited = metrics.waiting.zip(seconds).map_or(0.0, |(waits, all)| waits.seconds / all);
        self.load * (1.0 - waited).max(0.0)
    }

    /// The sample, or else the example.
    pub fn statement(&self) -> Option<&SampleView> {
        self.sample.as_ref().or(self.example.as_ref())
    }
}

pub(crate) fn query(
    id: &str,
    fingerprint: &str,
    sample: &SampleView,
    calls: u64,
    metrics: &Metrics,
) -> Query {
    Query {
        id: id.to_owned(),
        fingerprint: fingerprint.to_owned(),
        sample: sample.clone().into(),
        calls,
        typical: Vec::new(),
        by_database: Vec::new(),
        databases: Vec::new(),
        total_seconds: metrics.query_time().map(|time| time.sum.value()),
        waiting: metrics.waiting,
        rows_examined: metrics.mean("rows_examined"),
        rows_sent: metrics.mean("rows_sent"),
    }
}

impl ReviewView {
    pub(crate) fn new(review: core::Review) -> Self {
        Self { state: review.state, note: review.note, time: whole_second(review.made) }
    }

    pub fn sentence(&self) -> String {
        let (start, day) = (
            if self.state == ReviewState::Ignored { "Ignored" } else { "Reviewed" },
            self.time.strftime("%Y-%m-%d"),
        );
        let worse = if self.state == ReviewState::Regressed { ", and worse since" } else { "" };
        let note = if self.note.is_empty() { ".".to_owned() } else { format!(": {}", self.note) };
        format!("{start} on {day}{worse}{note}")
    }
}

impl FiguresView {
    /// Like `2026-01-15 09:00 to 10:00 UTC`.
    pub fn period(&self) -> Option<String> {
        Some(units::period(self.first_seen?, self.last_seen?))
    }

    fn new(figures: core::Figures, axis: Option<Axis>) -> Self {
        let stats = &figures.stats;
        Self {
            first_seen: stats.seen.map(|(first, _)| whole_second(first)),
            last_seen: stats.seen.map(|(_, last)| whole_second(last)),
            metrics: Metrics::new(stats),
            timeline: axis.map(|axis| TimelineView {
                axis,
                points: figures.timeline,
                has_times: stats.query_nanos().is_some(),
            }),
            databases: NameCounts(figures.databases),
            users: NameCounts(figures.users),
            hosts: NameCounts(figures.hosts),
        }
    }
}

impl Metrics {
    pub(crate) fn new(stats: &core::Stats) -> Self {
        // Codes and settings do not add up, and runs and queues are shown as patterns.
        const NO_FIGURES: [&str; 3] = ["errno", "last_errno", "log_slow_rate_limit"];
        let mut metrics: Vec<_> = stats
            .metrics()
            .filter(|(metric, _)| !metric.is_of_pattern() && !NO_FIGURES.contains(&metric.name()))
            .collect();
        metrics.sort_by_key(|&(metric, _)| metric);
        let list = metrics.into_iter().map(|(metric, summary)| MetricView::new(metric, summary));
        let waiting = core::Waits::of(stats)
            .map(|waits| Waiting { calls: waits.calls, seconds: waits.nanos as f64 / 1e9 });
        Self { list: list.collect(), waiting }
    }

    pub fn get(&self, name: &str) -> Option<&MetricView> {
        self.list.iter().find(|metric| metric.name == name)
    }

    pub fn mean(&self, name: &str) -> Option<f64> {
        self.get(name).map(|metric| metric.mean)
    }

    /// One figure of a metric, as people read it.
    pub fn text(&self, name: &str, statistic: Statistic) -> Option<String> {
        let metric = self.get(name)?;
        Some(units::figure(metric.unit, metric.value(statistic)?))
    }

    pub fn query_time(&self) -> Option<&MetricView> {
        self.get(core::Metric::QUERY_TIME.name())
    }

    /// The metrics worth a row: not those that are zero throughout.
    pub fn telling(&self) -> impl Iterator<Item = &MetricView> {
        self.list.iter().filter(|metric| metric.sum.value() > 0.0)
    }
}

impl MetricView {
    pub fn value(&self, statistic: Statistic) -> Option<f64> {
        let figure = match statistic {
            Statistic::Mean => return Some(self.mean),
            Statistic::Sum => Some(self.sum),
            Statistic::Min => self.min,
            Statistic::Max => self.max,
            Statistic::Percentile(50) => self.p50,
            Statistic::Percentile(95) => self.p95,
            Statistic::Percentile(99) => self.p99,
            Statistic::Percentile(_) => None,
        };
        figure.map(Figure::value)
    }

    /// Like `rows sent`.
    pub fn words(&self) -> String {
        self.name.replace('_', " ")
    }

    fn new(metric: core::Metric, summary: &core::Summary) -> Self {
        let unit = metric.unit();
        let figure = |kept: u128| match u64::try_from(kept) {
            Ok(whole) if unit.decimals() == 0 => Figure::Whole(whole),
            _ => Figure::Real(unit.scale(kept as f64)),
        };
        let [min, max, p50, p95, p99] = [
            summary.min(),
            summary.max(),
            summary.percentile(50),
            summary.percentile(95),
            summary.percentile(99),
        ]
        .map(|kept| kept.map(|kept| figure(kept.into())));
        Self {
            name: metric.name(),
            unit,
            count: summary.count,
            sum: figure(summary.sum),
            mean: unit.scale(summary.mean()),
            stddev: summary.stddev().map(|stddev| unit.scale(stddev)),
            min,
            max,
            p50,
            p95,
            p99,
        }
    }
}

impl Figure {
    pub fn value(self) -> f64 {
        match self {
            Self::Whole(whole) => whole as f64,
            Self::Real(real) => real,
        }
    }
}

impl TimelineView {
    pub fn start(&self) -> Timestamp {
        UnixMicros::from_seconds(self.axis.start_seconds).timestamp()
    }

    pub fn step_seconds(&self) -> i64 {
        self.axis.step_seconds
    }

    pub fn counts(&self) -> Vec<u64> {
        self.points.along(self.axis).iter().map(|point| point.count).collect()
    }

    /// Seconds of query time per step, if the events have any.
    pub fn query_time(&self) -> Option<Vec<f64>> {
        let seconds = |point: &core::Point| Unit::Seconds.scale(point.query_nanos as f64);
        self.has_times.then(|| self.points.along(self.axis).iter().map(seconds).collect())
    }

    /// What a chart shows: query time, or counts where there is none.
    pub fn load(&self) -> Vec<f64> {
        self.query_time()
            .unwrap_or_else(|| self.counts().into_iter().map(|count| count as f64).collect())
    }
}

/// Only some logs know the fraction, so no report shows it.
pub(crate) fn whole_second(time: UnixMicros) -> Timestamp {
    UnixMicros::from_seconds(time.seconds()).timestamp()
}

fn as_text<S: Serializer>(
    value: &impl std::fmt::Display,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_str(value)
}

impl Serialize for Metrics {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.list.iter().map(|metric| (metric.name, metric)))
    }
}

impl Serialize for NameCounts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, count)| (name, count)))
    }
}

impl Serialize for TimelineView {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut timeline = serializer.serialize_struct("Timeline", 4)?;
        timeline.serialize_field("start", &self.start())?;
        timeline.serialize_field("step_seconds", &self.step_seconds())?;
        timeline.serialize_field("count", &self.counts())?;
        if let Some(query_time) = self.query_time() {
            timeline.serialize_field("query_time", &query_time)?;
        }
        timeline.end()
    }
}
