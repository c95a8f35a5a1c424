//! What the user asks of a digest: which events, grouped how, in what order, and how many rows.

use std::fmt;
use std::ops::Range;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use regex::bytes::RegexBuilder;
use slowlens_fingerprint::{NameDigits, Tags};

use crate::{Filter, Metric, Moment, Search, Stats, UnixMicros, parse_zone};

#[derive(Clone, Debug)]
pub struct Selection {
    pub filter: Filter,
    pub group_by: GroupBy,
    pub order: Order,
    pub limit: Limit,
    /// Only the rows that it finds are listed. Ranks and shares stay those among all.
    pub search: Search,
    /// So many rows are passed over before the first that is listed.
    pub offset: usize,
    /// Whether each row gets its [`crate::Latencies`], which take time and memory.
    pub has_latencies: bool,
    /// Whether each class gets its [`crate::Samples`], likewise.
    pub has_samples: bool,
    /// Whether the digest gets its [`crate::Digest::heaviest`].
    pub has_heaviest: bool,
    /// Without them, a store may leave the timelines and the counts by client incomplete, and reads far less.
    pub has_breakdowns: bool,
    pub digits: NameDigits,
    /// The zone of times that name none, in logs and in `since` and `until`.
    pub zone: TimeZone,
}

/// The names that a store's events can be filtered by, each list in order.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Choices {
    pub sources: Vec<String>,
    pub databases: Vec<String>,
    pub users: Vec<String>,
    pub tags: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum GroupBy {
    #[default]
    Class,
    Table,
    Database,
    User,
    Host,
    /// Only a store knows the source of an event.
    Source,
    /// By the value of the tag with this name.
    Tag(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// By total query time, or by count where the input has no times.
    #[default]
    Load,
    Count,
    /// The metric goes by name: asking for one must not use up one of the limited [`Metric`]s.
    Metric(String, Statistic),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Statistic {
    Sum,
    Min,
    Max,
    Mean,
    Percentile(u8),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Limit {
    Rows(usize),
    /// The fewest rows from the top that carry this percentage of the load.
    Percent(f64),
    All,
}

#[derive(Debug, thiserror::Error)]
pub enum SelectionError {
    #[error("there is no option `{0}`")]
    UnknownOption(String),
    #[error("{name} cannot be `{value}`: expected {expected}")]
    BadValue { name: String, value: String, expected: String },
}

impl Default for Selection {
    fn default() -> Self {
        Self {
            filter: Filter::default(),
            group_by: GroupBy::default(),
            order: Order::default(),
            limit: Limit::Rows(20),
            search: Search::default(),
            offset: 0,
            has_latencies: false,
            has_samples: false,
            has_heaviest: false,
            has_breakdowns: true,
            digits: NameDigits::Keep,
            zone: TimeZone::system(),
        }
    }
}

impl Selection {
    /// Sets an option from its text. Flags and query parameters both come through here, so they
    /// mean the same. The name may have `-` or `_`.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), SelectionError> {
        const ORDER: &str =
            "`time`, `count`, `p95`, or a metric with :sum, :mean, :min, :max, :p50, :p95 or :p99";
        let bad = |expected: &str| SelectionError::BadValue {
            name: name.to_owned(),
            value: value.to_owned(),
            expected: expected.to_owned(),
        };
        let list = || value.split(',').filter(|name| !name.is_empty()).map(str::to_owned).collect();
        let switch = || match value {
            "" | "1" | "true" => Ok(true),
            "0" | "false" => Ok(false),
            _ => Err(bad("`true` or `false`")),
        };
        let tag = |name: &str| match name.to_ascii_lowercase() {
            name if name.is_empty() => Err(bad("the name of a tag")),
            name if Tags::is_kept_out(&name) => {
                Err(bad("another tag: those that are new in each request, or secret, are kept out"))
            }
            name => Ok(name),
        };
        let filter = &mut self.filter;
        match name.replace('_', "-").as_str() {
            "since" => filter.since = Some(Moment::of_option(name, value)?),
            "until" => filter.until = Some(Moment::of_option(name, value)?),
            "database" => filter.databases = list(),
            "user" => filter.users = list(),
            "host" => filter.hosts = list(),
            "source" => filter.sources = list(),
            "table" => filter.table = Some(value.trim().replace('`', "")),
            "class" => {
                let ids: Result<_, _> = value.split(',').map(str::parse).collect();
                filter.classes = ids.map_err(|_| bad("a class id of 16 hex digits"))?;
                filter.classes.sort_unstable();
            }
            "tag" => {
                let (name, wanted) = value.split_once('=').ok_or_else(|| bad("NAME=VALUE"))?;
                let name = tag(name)?;
                filter.tags.retain(|(known, _)| *known != name);
                filter.tags.push((name, wanted.to_owned()));
            }
            "search" => self.search.text = value.trim().to_owned(),
            "offset" => self.offset = value.parse().map_err(|_| bad("a number of rows"))?,
            "unreviewed" => filter.unreviewed = switch()?,
            "match" => {
                let pattern = RegexBuilder::new(value).case_insensitive(true).build();
                let explain = |error: regex::Error| {
                    let cause = error.to_string();
                    bad(&format!(
                        "a regular expression ({})",
                        cause.rsplit("error: ").next().unwrap_or_default()
                    ))
                };
                filter.pattern = Some(pattern.map_err(explain)?);
            }
            "group-by" => {
                self.group_by = match value.strip_prefix("tag:") {
                    Some(name) => GroupBy::Tag(tag(name)?),
                    None => GroupBy::parse(value).ok_or_else(|| {
                        bad("class, table, database, user, host, source or tag:NAME")
                    })?,
                }
            }
            "order-by" => {
                self.order = Order::parse(&value.to_ascii_lowercase()).ok_or_else(|| bad(ORDER))?
            }
            "limit" => {
                self.limit = Limit::parse(value)
                    .ok_or_else(|| bad("a number of rows, a share such as `95%`, or `all`"))?
            }
            "fold-numbers" => {
                self.digits = if switch()? { NameDigits::Fold } else { NameDigits::Keep }
            }
            "timezone" => {
                self.zone = parse_zone(value).ok_or_else(|| bad("`UTC`, `local`, an offset such as `+05:30`, or a name such as `Europe/Berlin`"))?;
            }
            _ => return Err(SelectionError::UnknownOption(name.to_owned())),
        }
        Ok(())
    }

    /// What an option with no value does: it lifts a filter or a search, and turns a switch on.
    pub fn unset(&mut self, name: &str) -> Result<(), SelectionError> {
        match name {
            _ if self.filter.unset(name) => Ok(()),
            "group-by" | "order-by" | "limit" | "offset" | "timezone" => Ok(()),
            _ => self.set(name, ""),
        }
    }

    /// The same events within other times.
    pub fn during(&self, window: Range<UnixMicros>) -> Self {
        let mut selection = self.clone();
        selection.filter.since = Some(Moment::Exact(window.start.timestamp()));
        selection.filter.until = Some(Moment::Exact(window.end.timestamp()));
        selection
    }

    /// Every row of the same events.
    pub fn all_rows(&self) -> Self {
        Self { limit: Limit::All, search: Search::default(), offset: 0, ..self.clone() }
    }

    pub fn needs_tags(&self) -> bool {
        !self.filter.tags.is_empty() || matches!(self.group_by, GroupBy::Tag(_))
    }

    /// The times that pass, as of now. `None` if any time does, and so does having none.
    pub fn window(&self) -> Option<Range<UnixMicros>> {
        let now = Timestamp::now();
        let [since, until] =
            self.ends(now.into()).map(|at| at.map(|at| at.resolve(&self.zone, now)));
        since
            .or(until)
            .map(|_| since.unwrap_or(UnixMicros(i64::MIN))..until.unwrap_or(UnixMicros(i64::MAX)))
    }

    pub fn lacks_date(&self) -> bool {
        [self.filter.since, self.filter.until].into_iter().flatten().any(Moment::lacks_date)
    }

    /// Makes its times independent of the zone and of the day on which they are read. One with no
    /// date gets that of the other, or else that of `day`.
    pub fn fix_times(&mut self, day: UnixMicros) {
        [self.filter.since, self.filter.until] = self.ends(day);
    }

    fn ends(&self, day: UnixMicros) -> [Option<Moment>; 2] {
        let ends = [self.filter.since, self.filter.until];
        let dated = ends.into_iter().flatten().find(|at| !at.lacks_date());
        let day = dated.map_or(day, |at| at.resolve(&self.zone, Timestamp::now()));
        ends.map(|at| at.map(|at| at.fixed(&self.zone, day)))
    }
}

impl GroupBy {
    fn parse(text: &str) -> Option<Self> {
        let all = [Self::Class, Self::Table, Self::Database, Self::User, Self::Host, Self::Source];
        all.into_iter().find(|group_by| text.eq_ignore_ascii_case(group_by.name()))
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Class => "class",
            Self::Table => "table",
            Self::Database => "database",
            Self::User => "user",
            Self::Host => "host",
            Self::Source => "source",
            Self::Tag(_) => "tag",
        }
    }
}

impl fmt::Display for GroupBy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tag(name) => write!(f, "tag:{name}"),
            _ => f.write_str(self.name()),
        }
    }
}

impl Order {
    fn parse(text: &str) -> Option<Self> {
        let query_time = Metric::QUERY_TIME.name();
        let (metric, statistic) = match (text, text.split_once(':')) {
            ("time" | "load" | "total", _) => return Some(Self::Load),
            ("count" | "calls", _) | (_, Some((_, "count" | "cnt"))) => return Some(Self::Count),
            (_, Some(("time", statistic))) => (query_time, Statistic::parse(statistic)?),
            (_, Some((metric, statistic))) => (metric, Statistic::parse(statistic)?),
            _ => Statistic::parse(text)
                .map_or((text, Statistic::Sum), |statistic| (query_time, statistic)),
        };
        let is_name = !metric.is_empty()
            && metric.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
        is_name.then(|| Self::Metric(metric.replace('-', "_"), statistic))
    }

    /// What a row is ranked by. Rows without the metric come last.
    pub(crate) fn key(&self, stats: &Stats) -> Option<f64> {
        match self {
            Self::Load => stats.query_nanos().map(|nanos| nanos as f64),
            Self::Count => Some(stats.count as f64),
            Self::Metric(name, statistic) => {
                let (_, summary) = stats.metrics().find(|(metric, _)| metric.name() == name)?;
                match *statistic {
                    Statistic::Sum => Some(summary.sum as f64),
                    Statistic::Mean => Some(summary.mean()),
                    Statistic::Min => summary.min().map(|value| value as f64),
                    Statistic::Max => summary.max().map(|value| value as f64),
                    Statistic::Percentile(percent) => {
                        summary.percentile(percent).map(|value| value as f64)
                    }
                }
            }
        }
    }
}

impl fmt::Display for Order {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Load => f.write_str("time"),
            Self::Count => f.write_str("count"),
            Self::Metric(name, Statistic::Sum) => write!(f, "{name}:sum"),
            Self::Metric(name, Statistic::Min) => write!(f, "{name}:min"),
            Self::Metric(name, Statistic::Max) => write!(f, "{name}:max"),
            Self::Metric(name, Statistic::Mean) => write!(f, "{name}:mean"),
            Self::Metric(name, Statistic::Percentile(percent)) => write!(f, "{name}:p{percent}"),
        }
    }
}

impl Statistic {
    fn parse(text: &str) -> Option<Self> {
        Some(match text {
            "sum" => Self::Sum,
            "min" => Self::Min,
            "max" => Self::Max,
            "mean" | "avg" => Self::Mean,
            "p50" | "median" => Self::Percentile(50),
            "p95" => Self::Percentile(95),
            "p99" => Self::Percentile(99),
            _ => return None,
        })
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rows(rows) => rows.fmt(f),
            Self::Percent(percent) => write!(f, "{percent}%"),
            Self::All => f.write_str("all"),
        }
    }
}

impl Limit {
    /// How many rows are listed, of those with these shares of the load.
    pub fn rows(self, shares: impl ExactSizeIterator<Item = f64>) -> usize {
        match self {
            Self::Rows(rows) => rows.min(shares.len()),
            Self::Percent(percent) if percent < 100.0 => {
                let mut covered = 0.0;
                let needed = shares.take_while(|share| {
                    let is_needed = covered * 100.0 < percent - 1e-9;
                    covered += share;
                    is_needed
                });
                needed.count()
            }
            Self::Percent(_) | Self::All => shares.len(),
        }
    }

    fn parse(text: &str) -> Option<Self> {
        match text.strip_suffix('%') {
            Some(percent) => percent
                .parse()
                .ok()
                .filter(|percent| (0.0..=100.0).contains(percent))
                .map(Self::Percent),
            None if text.eq_ignore_ascii_case("all") => Some(Self::All),
            None => text.parse().ok().map(Self::Rows),
        }
    }
}
