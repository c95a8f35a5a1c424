//! The first page: what is hurting, since when, and what to do about it.

use askama::Template;
use slowlens_core::{GroupBy, Notice, Selection, Statistic};
use slowlens_report::{Report, Todo, units};

use crate::chart::{COLOURS, Chart};
use crate::conditions::Chip;
use crate::filters::{self, Menu};
use crate::pile_ups;
use crate::ranking::RankingTable;
use crate::sql::Code;
use crate::{AdviceStatus, DIGEST_PATH, Error, Frame, Share, Tab, Total, totals};

#[derive(Template)]
#[template(path = "overview.html")]
struct OverviewPage<'a> {
    frame: &'a Frame,
    period: Option<String>,
    form: String,
    /// In the offline file, which has no form.
    chips: Vec<Chip<'a>>,
    is_untimed: bool,
    is_by_table: bool,
    notices: &'a [Notice],
    totals: Vec<Total>,
    todos: Vec<Action>,
    chart: Option<Chart>,
    pile_ups: String,
    search: &'a str,
    menus: Vec<Menu>,
    /// The name of each format, and its address.
    exports: Vec<(&'static str, String)>,
    /// `None` if no event passes the filters.
    ranking: Option<RankingTable>,
}

struct Action {
    todo: Todo,
    load: Share,
    href: String,
    ddl: Option<Code>,
}

/// The content of the page.
pub fn overview(frame: &Frame, report: &Report, selection: &Selection) -> Result<String, Error> {
    let (summary, figures) = (&report.summary, &report.summary.figures);
    let count = |number: u64| (number > 0).then(|| units::count(number as f64));

    let mut charted: Vec<_> = report.classes.iter().collect();
    charted.sort_by(|a, b| b.load.total_cmp(&a.load));
    charted.truncate(COLOURS);
    let action = |todo: Todo| Action {
        load: Share::new(todo.load),
        href: frame.class_href(&todo.classes[0]),
        ddl: todo.ddl.as_ref().map(|ddl| Code::as_written(&format!("{ddl};"))),
        todo,
    };
    let todos = if selection.offset == 0 { report.todos() } else { Vec::new() };
    let formats = [("JSON", "json"), ("CSV", "csv"), ("Markdown", "markdown"), ("HTML", "html")];
    let exports = frame.parameters().into_iter().flat_map(|parameters| {
        formats.map(|(name, format)| (name, parameters.with("format", format).href(DIGEST_PATH)))
    });
    OverviewPage {
        frame,
        period: figures.period(),
        form: filters::form(frame, selection)?,
        chips: if frame.served.is_none() { frame.chips("/", &[]) } else { Vec::new() },
        is_untimed: summary.events > 0 && figures.metrics.query_time().is_none(),
        is_by_table: report.group_by == GroupBy::Table,
        notices: &report.notices,
        totals: totals([
            ("Query time", figures.metrics.text("query_time", Statistic::Sum)),
            ("Queries", count(summary.events)),
            ("Classes", count(summary.classes)),
            ("p95", figures.metrics.text("query_time", Statistic::Percentile(95))),
            ("Slowest", figures.metrics.text("query_time", Statistic::Max)),
            ("Rows examined", figures.metrics.text("rows_examined", Statistic::Sum)),
            ("Skipped", count(summary.skipped)),
        ]),
        todos: todos.into_iter().map(action).collect(),
        chart: figures.timeline.as_ref().and_then(|total| {
            let chart = Chart::of_load(total, &charted, &frame.marks)?;
            Some(Chart { pile_ups: pile_ups::bands(total, &report.pile_ups.listed), ..chart })
        }),
        pile_ups: pile_ups::card(frame, report, None)?,
        search: if frame.served.is_some() { &selection.search.text } else { "" },
        menus: Menu::of_groupings(frame, &report.group_by)
            .map_or_else(Vec::new, |groupings| vec![groupings, Menu::of_limits(selection.limit)]),
        exports: exports.collect(),
        ranking: (summary.events > 0)
            .then(|| RankingTable::new(report, selection, &charted, frame)),
    }
    .render()
}
