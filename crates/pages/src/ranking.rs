//! The table of ranked classes.

use serde_json::json;
use slowlens_core::{GroupBy, Limit, Order, Selection, Statistic};
use slowlens_report::{Class, FiguresView, MixView, Report, subject, units};

use crate::chart::{Sparkline, colour};
use crate::{Frame, Parameters, Share};

/// More than the widest screen shows on the one line that a fingerprint gets.
const FINGERPRINT_CHARS: usize = 200;

pub(crate) struct RankingTable {
    pub subject: String,
    pub load: Sort,
    pub columns: Vec<RankingColumn>,
    pub has_sparklines: bool,
    pub rows: Vec<RankingRow>,
    /// Like `21 to 40 of 400`.
    pub place: String,
    pub previous_href: Option<String>,
    pub next_href: Option<String>,
}

pub(crate) struct Sort {
    pub href: String,
    pub is_current: bool,
}

pub(crate) struct RankingColumn {
    pub title: String,
    /// What the offline file's script calls it.
    pub name: String,
    pub sort: Option<Sort>,
    /// Left out on a narrow screen.
    pub is_detail: bool,
    content: Content,
}

enum Content {
    Ordered(Order),
    Mix(fn(&MixView) -> Option<f64>),
}

pub(crate) struct RankingRow {
    /// `None` for the other classes.
    pub rank: Option<usize>,
    /// Empty for them.
    pub id: String,
    pub look: String,
    pub label: String,
    pub fingerprint: Option<String>,
    pub href: Option<String>,
    pub badges: Vec<String>,
    pub review: Option<&'static str>,
    pub load: Share,
    pub sparkline: Option<Sparkline>,
    /// One for each column.
    pub cells: Vec<String>,
    /// The values of the cells, for the offline file's script to sort by.
    pub data: Option<String>,
}

impl RankingTable {
    /// `charted` are the classes that have a colour.
    pub fn new(report: &Report, selection: &Selection, charted: &[&Class], frame: &Frame) -> Self {
        let order = &report.order_by;
        let first_page = frame.parameters().map(|parameters| parameters.without(&["offset"]));
        let sort = |by: &Order| Sort {
            href: first_page.as_ref().map_or_else(
                || format!("#overview?order-by={by}"),
                |first| first.with("order-by", &by.to_string()).href("/"),
            ),
            is_current: by == order,
        };
        let columns = columns(report, order, sort);
        let row =
            |class: Option<&Class>, load: f64, count, figures: &FiguresView| {
                let cells: Vec<_> = columns
                    .iter()
                    .map(|column| {
                        column.cell(count, figures, class.and_then(|class| class.mix.as_ref()))
                    })
                    .collect();
                let data = || {
                    let values: Vec<_> =
                        cells.iter().map(|cell| cell.as_ref().map(|(value, _)| value)).collect();
                    json!(values).to_string()
                };
                RankingRow {
                    rank: class.map(|class| class.rank),
                    id: class.map(|class| class.id.clone()).unwrap_or_default(),
                    look: colour(class.and_then(|class| {
                        charted.iter().position(|charted| charted.id == class.id)
                    })),
                    label: class.map(|class| class.label.clone()).unwrap_or_default(),
                    fingerprint: class.and_then(|class| {
                        (report.group_by == GroupBy::Class)
                            .then(|| class.fingerprint.chars().take(FINGERPRINT_CHARS).collect())
                    }),
                    href: class.and_then(|class| href(class, &report.group_by, frame)),
                    badges: class.map(|class| report.badges(class)).unwrap_or_default(),
                    review: class
                        .and_then(|class| class.review.as_ref())
                        .map(|review| review.state.name()),
                    load: Share::new(load),
                    sparkline: figures.timeline.as_ref().and_then(Sparkline::new),
                    data: frame.served.is_none().then(data),
                    cells: cells
                        .into_iter()
                        .map(|cell| cell.map(|(_, text)| text).unwrap_or_default())
                        .collect(),
                }
            };
        let listed = report
            .classes
            .iter()
            .map(|class| row(Some(class), class.load, class.count, &class.figures));
        let other = report.other.iter().map(|other| RankingRow {
            label: report.other_label(other),
            ..row(None, other.load, other.count, &other.figures)
        });
        let rows: Vec<_> = listed.chain(other).collect();

        let (start, end) = (
            selection.offset.min(report.matches),
            selection.offset.saturating_add(report.classes.len()).min(report.matches),
        );
        let size =
            if let Limit::Rows(rows) = selection.limit { rows } else { report.classes.len() }
                .max(1);
        let page = |offset: usize| {
            let first = first_page.as_ref()?;
            Some(
                if offset == 0 { first.clone() } else { first.with("offset", &offset.to_string()) }
                    .href("/"),
            )
        };
        Self {
            subject: subject(&report.group_by),
            load: sort(&Order::Load),
            has_sparklines: rows.iter().any(|row| row.sparkline.is_some()),
            rows,
            columns,
            place: if end > start {
                format!("{} to {end} of {}", start + 1, report.matches)
            } else {
                "Nothing here. Try fewer words, or the first page.".to_owned()
            },
            previous_href: if selection.offset > 0 {
                page(start.saturating_sub(size))
            } else {
                None
            },
            next_href: if end < report.matches { page(end) } else { None },
        }
    }
}

fn columns(report: &Report, current: &Order, sort: impl Fn(&Order) -> Sort) -> Vec<RankingColumn> {
    let metric = |name: &str, statistic| Order::Metric(name.to_owned(), statistic);
    let column = |title: &str, order: Order, is_detail: bool| RankingColumn {
        title: title.to_owned(),
        name: order.to_string(),
        sort: Some(sort(&order)),
        is_detail: is_detail && order != *current,
        content: Content::Ordered(order),
    };
    let mut columns = vec![
        column("Total", metric("query_time", Statistic::Sum), false),
        column("Calls", Order::Count, false),
        column("Mean", metric("query_time", Statistic::Mean), true),
        column("p95", metric("query_time", Statistic::Percentile(95)), false),
        column("Examined", metric("rows_examined", Statistic::Mean), true),
        column("Sent", metric("rows_sent", Statistic::Mean), true),
    ];
    // A ranking is hard to trust without the figure that it goes by.
    if *current != Order::Load && !columns.iter().any(|column| column.name == current.to_string()) {
        columns.push(column(&current.to_string(), current.clone(), false));
    }
    columns.retain(|column| column.cell(0, &report.summary.figures, None).is_some());
    if report.group_by == GroupBy::Table {
        let rate = |title: &str, rate| RankingColumn {
            title: title.to_owned(),
            name: title.to_owned(),
            sort: None,
            is_detail: true,
            content: Content::Mix(rate),
        };
        columns.extend([
            rate("Reads/s", |mix| mix.reads_per_second),
            rate("Writes/s", |mix| mix.writes_per_second),
        ]);
    }
    columns
}

impl RankingColumn {
    /// The value, and its text.
    fn cell(
        &self,
        count: u64,
        figures: &FiguresView,
        mix: Option<&MixView>,
    ) -> Option<(f64, String)> {
        match &self.content {
            Content::Mix(rate) => rate(mix?).map(|rate| (rate, units::rate(rate))),
            Content::Ordered(Order::Metric(name, statistic)) => {
                let metric = figures.metrics.get(name)?;
                metric.value(*statistic).map(|value| (value, units::figure(metric.unit, value)))
            }
            Content::Ordered(_) => Some((count as f64, units::count(count as f64))),
        }
    }
}

/// A class leads to its page, and any other row to its classes.
fn href(class: &Class, group_by: &GroupBy, frame: &Frame) -> Option<String> {
    let name = &class.fingerprint;
    let narrowed = |parameter: &str, value: &str| {
        frame.filters().map(|filters: Parameters| {
            filters.with("group-by", "class").with(parameter, value).href("/")
        })
    };
    match group_by {
        // With the order, so that it has the same rank there.
        GroupBy::Class => Some(match frame.parameters().and_then(|asked| asked.get("order-by")) {
            Some(order) => {
                frame.filters()?.with("order-by", order).href(&format!("/classes/{}", class.id))
            }
            None => frame.class_href(&class.id),
        }),
        // No filter can ask for events without a name.
        _ if name == slowlens_core::RankedRow::UNNAMED => None,
        GroupBy::Table if name.contains('.') => narrowed("table", name),
        GroupBy::Table => narrowed("table", &format!(".{name}")),
        GroupBy::Tag(tag) => narrowed("tag", &format!("{tag}={name}")),
        // A comma separates the names in a filter.
        _ if name.contains(',') => None,
        _ => narrowed(group_by.name(), name),
    }
}
