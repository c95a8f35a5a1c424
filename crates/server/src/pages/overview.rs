//! The first page: what is hurting, and since when.

use askama::Template;
use slowlens_core::{Filter, Order, Statistic};
use slowlens_report::{Notice, Report, units};

use super::chart::Chart;
use super::ranking::Ranking;
use super::{Total, figure, period, totals};
use crate::parameters::Parameters;
use crate::routes::DIGEST_PATH;

#[derive(Template)]
#[template(path = "overview.html")]
pub(crate) struct Overview<'a> {
    title: &'a str,
    period: Option<String>,
    filters: Vec<String>,
    can_reset: bool,
    json_href: String,
    notices: &'a [Notice],
    totals: Vec<Total>,
    chart: Option<Chart>,
    /// `None` if no event passes the filters.
    ranking: Option<Ranking>,
}

impl<'a> Overview<'a> {
    pub fn new(
        title: &'a str,
        report: &'a Report,
        filter: &Filter,
        order: &Order,
        parameters: &Parameters,
    ) -> Self {
        let (summary, figures) = (&report.summary, &report.summary.figures);
        let count = |number: u64| (number > 0).then(|| units::count(number as f64));
        Self {
            title,
            period: period(figures),
            filters: filters(filter),
            can_reset: !parameters.is_empty(),
            json_href: parameters.href(DIGEST_PATH),
            notices: &report.notices,
            totals: totals([
                ("Query time", figure(figures, "query_time", Statistic::Sum)),
                ("Queries", count(summary.events)),
                ("Classes", count(summary.classes)),
                ("p95", figure(figures, "query_time", Statistic::Percentile(95))),
                ("Slowest", figure(figures, "query_time", Statistic::Max)),
                ("Rows examined", figure(figures, "rows_examined", Statistic::Sum)),
                ("Skipped", count(summary.skipped)),
            ]),
            chart: figures.timeline.as_ref().and_then(Chart::new),
            ranking: (summary.events > 0).then(|| Ranking::new(report, order, parameters)),
        }
    }
}

/// In words, so that a part of the log is not taken for the whole.
fn filters(filter: &Filter) -> Vec<String> {
    let names = |kind: &str, names: &[String]| {
        (!names.is_empty()).then(|| format!("{kind} {}", names.join(" or ")))
    };
    let filters = [
        filter.since.or(filter.until).map(|_| "time".to_owned()),
        names("source", &filter.sources),
        names("database", &filter.databases),
        names("user", &filter.users),
        names("host", &filter.hosts),
        filter.classes.first().map(|class| format!("class {class}")),
        filter.pattern.as_ref().map(|pattern| format!("pattern {pattern}")),
    ];
    filters.into_iter().flatten().collect()
}
