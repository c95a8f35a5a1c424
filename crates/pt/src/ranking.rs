//! `--order-by`, `--limit` and `--outliers`: which classes are reported.

use std::str::FromStr;

use slowlens_core::{Metric, Sample, Summary};
use slowlens_fingerprint::pt::QueryId;
use slowlens_mysql::PlanRows;

use crate::{PtClass, PtGrouping};

#[derive(Clone, Debug)]
pub struct PtOrder {
    pub(crate) attribute: String,
    statistic: String,
}

/// Zero is no limit.
#[derive(Clone, Copy, Debug)]
pub struct PtLimit {
    percent: f64,
    count: usize,
}

#[derive(Clone, Debug)]
pub struct Outliers {
    attribute: String,
    least_p95: f64,
    least_count: u64,
}

/// A class that is reported.
pub struct Reported<'a> {
    pub(crate) rank: usize,
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) class: &'a PtClass,
    pub(crate) is_outlier: bool,
    pub sample: Sample,
    /// With `--explain`.
    pub plan: Option<Result<PlanRows, String>>,
    /// With `--review`: its columns in that table.
    pub(crate) review: Vec<(String, Option<String>)>,
}

/// One of a metric's figures by that tool's name for it, in the unit of the log.
pub(crate) fn statistic((metric, summary): (Metric, &Summary), name: &str) -> Option<f64> {
    let kept = match name {
        "cnt" => return Some(summary.count as f64),
        "sum" => summary.sum as f64,
        "avg" => summary.mean(),
        "stddev" => summary.stddev()?,
        "min" => summary.min()? as f64,
        "max" => summary.max()? as f64,
        "median" => summary.percentile(50)? as f64,
        "pct_95" => summary.percentile(95)? as f64,
        _ => return None,
    };
    Some(metric.unit().scale(kept))
}

impl PtOrder {
    pub fn by_query_time(statistic: &str) -> Self {
        Self { attribute: "Query_time".to_owned(), statistic: statistic.to_owned() }
    }

    fn weight(&self, class: &PtClass) -> Option<f64> {
        statistic(class.metric(&self.attribute)?, &self.statistic)
    }
}

impl FromStr for PtOrder {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (attribute, statistic) = Some(text.split_once(':').unwrap_or((text, "sum")))
            .filter(|(_, statistic)| ["sum", "min", "max", "cnt"].contains(statistic))
            .ok_or("expected an attribute and sum, min, max or cnt, like Query_time:sum")?;
        Ok(Self { attribute: attribute.to_owned(), statistic: statistic.to_owned() })
    }
}

impl PtLimit {
    /// For a `--group-by` past the end of the list of limits.
    pub const FURTHER: Self = Self { percent: 95.0, count: 0 };
}

impl FromStr for PtLimit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (percent, count) = match text.split_once('%') {
            Some((percent, "")) => (percent, "0"),
            Some((percent, count)) => (percent, count.trim_start_matches(':')),
            None => ("0", text),
        };
        let percent = percent.parse().ok().filter(|percent| (0.0..=100.0).contains(percent));
        let limit = percent.zip(count.parse().ok()).map(|(percent, count)| Self { percent, count });
        limit.ok_or("expected a count, a share or both, like 20, 95% or 95%:20")
    }
}

impl FromStr for Outliers {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut parts = text.splitn(3, ':');
        let mut parse = || {
            Some(Self {
                attribute: parts.next()?.to_owned(),
                least_p95: parts.next()?.parse().ok()?,
                least_count: parts.next().unwrap_or("0").parse().ok()?,
            })
        };
        parse()
            .ok_or("expected an attribute, its 95th percentile and a count, like Query_time:1:10")
    }
}

impl Outliers {
    fn include(&self, class: &PtClass) -> bool {
        class.metric(&self.attribute).is_some_and(|metric| {
            metric.1.count >= self.least_count
                && statistic(metric, "pct_95").is_some_and(|p95| p95 >= self.least_p95)
        })
    }
}

impl PtGrouping {
    /// The worst first.
    pub fn items(&self, limit: PtLimit, outliers: Option<&Outliers>) -> Vec<Reported<'_>> {
        let usual = PtOrder::by_query_time("sum");
        let order = if self.order.weight(&self.total).is_some() { &self.order } else { &usual };
        let mut ranked: Vec<_> = (self.classes.iter())
            .map(|(key, class)| (order.weight(class).unwrap_or(0.0), key, class))
            .collect();
        ranked.sort_by(|a, b| {
            b.0.total_cmp(&a.0).then_with(|| (b.2.stats.count, a.1).cmp(&(a.2.stats.count, b.1)))
        });
        // Whatever the classes are ordered by, the share is one of the attribute's sum.
        let sum = self.total.metric(&order.attribute).and_then(|metric| statistic(metric, "sum"));
        let wanted = sum.unwrap_or(0.0) * limit.percent / 100.0;
        let (has_share, mut covered) = (wanted > 0.0 && limit.percent < 100.0, 0.0);
        let items = (1..).zip(ranked).filter_map(|(rank, (weight, key, class))| {
            let is_within =
                (!has_share || covered < wanted) && (limit.count == 0 || rank <= limit.count);
            covered += weight;
            if !is_within && !outliers?.include(class) {
                return None;
            }
            let sample = class.sample()?;
            let (id, name) = (QueryId::of(key).to_string(), self.name(key, &sample));
            let (plan, review) = Default::default();
            Some(Reported { rank, id, name, class, is_outlier: !is_within, sample, plan, review })
        });
        items.collect()
    }
}

impl Reported<'_> {
    /// The sample as that tool shows it.
    pub(crate) fn statement(&self) -> &str {
        let sql = &self.sample.sql;
        &sql[sql.len() - slowlens_fingerprint::pt::statement(sql.as_bytes()).len()..]
    }

    /// For each table, the statements that show its status and its definition.
    pub(crate) fn table_statements(&self) -> Vec<[String; 2]> {
        let quote = slowlens_advisor::quote;
        let tables = slowlens_fingerprint::tables(self.sample.sql.as_bytes()).into_iter();
        let statements = tables.map(|name| {
            let database = name.database.as_ref().or(self.sample.database.as_ref());
            let (from, prefix) = database
                .map(|name| (format!(" FROM {}", quote(name)), format!("{}.", quote(name))))
                .unwrap_or_default();
            let like = name.table.replace('\\', "\\\\").replace('\'', "''");
            [
                format!("SHOW TABLE STATUS{from} LIKE '{like}'"),
                format!("SHOW CREATE TABLE {prefix}{}", quote(&name.table)),
            ]
        });
        statements.collect()
    }

    pub fn is_reviewed(&self) -> bool {
        self.review.iter().any(|(column, value)| {
            column == "reviewed_by" && value.as_ref().is_some_and(|name| !name.is_empty())
        })
    }
}
