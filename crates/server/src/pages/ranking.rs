//! The table of ranked classes.

use slowlens_core::{GroupBy, Order, Statistic};
use slowlens_report::{Class, Figures, Report, subject, units};

use super::chart::Sparkline;
use super::{Share, figure};
use crate::parameters::Parameters;

/// More than the widest screen shows on the one line that a fingerprint gets.
const FINGERPRINT_CHARS: usize = 200;

pub(super) struct Ranking {
    pub subject: String,
    pub load: Sort,
    pub columns: Vec<Column>,
    pub has_sparklines: bool,
    pub rows: Vec<Row>,
}

pub(super) struct Sort {
    pub href: String,
    pub is_current: bool,
}

pub(super) struct Column {
    pub title: String,
    pub sort: Sort,
    /// Left out on a narrow screen.
    pub is_detail: bool,
    order: Order,
}

pub(super) struct Row {
    /// `None` for the other classes.
    pub rank: Option<usize>,
    pub label: String,
    pub fingerprint: Option<String>,
    pub href: Option<String>,
    pub load: Share,
    pub sparkline: Option<Sparkline>,
    /// One for each column.
    pub cells: Vec<String>,
}

impl Ranking {
    pub fn new(report: &Report, order: &Order, parameters: &Parameters) -> Self {
        let sort = |by: &Order| Sort {
            href: parameters.with("order-by", &by.to_string()).href("/"),
            is_current: by == order,
        };
        let columns = columns(report, order, sort);
        let unranked = |label, load, count, figures: &Figures| Row {
            rank: None,
            label,
            fingerprint: None,
            href: None,
            load: Share::new(load),
            sparkline: figures.timeline.as_ref().and_then(Sparkline::new),
            cells: (columns.iter())
                .map(|column| cell(&column.order, count, figures).unwrap_or_default())
                .collect(),
        };
        let listed = report.classes.iter().map(|class| Row {
            rank: Some(class.rank),
            fingerprint: (report.group_by == GroupBy::Class)
                .then(|| class.fingerprint.chars().take(FINGERPRINT_CHARS).collect()),
            href: href(class, &report.group_by, parameters),
            ..unranked(class.label.clone(), class.load, class.count, &class.figures)
        });
        let other = report.other.iter().map(|other| Row {
            href: Some(parameters.with("limit", &more(report.classes.len()).to_string()).href("/")),
            ..unranked(report.other_label(other), other.load, other.count, &other.figures)
        });
        let rows: Vec<_> = listed.chain(other).collect();
        Self {
            subject: subject(&report.group_by),
            load: sort(&Order::Load),
            columns,
            has_sparklines: rows.iter().any(|row| row.sparkline.is_some()),
            rows,
        }
    }
}

fn columns(report: &Report, current: &Order, sort: impl Fn(&Order) -> Sort) -> Vec<Column> {
    let metric = |name: &str, statistic| Order::Metric(name.to_owned(), statistic);
    let column = |title: &str, order: Order, is_detail: bool| Column {
        title: title.to_owned(),
        sort: sort(&order),
        is_detail: is_detail && order != *current,
        order,
    };
    let mut columns = vec![
        column("Total", metric("query_time", Statistic::Sum), false),
        column("Calls", Order::Count, false),
        column("Mean", metric("query_time", Statistic::Mean), true),
        column("p95", metric("query_time", Statistic::Percentile(95)), false),
        column("Examined / call", metric("rows_examined", Statistic::Mean), true),
        column("Sent / call", metric("rows_sent", Statistic::Mean), true),
    ];
    // A ranking is hard to trust without the figure that it goes by.
    if *current != Order::Load && !columns.iter().any(|column| column.sort.is_current) {
        columns.push(column(&report.order_by, current.clone(), false));
    }
    columns.retain(|column| cell(&column.order, 0, &report.summary.figures).is_some());
    columns
}

fn cell(order: &Order, count: u64, figures: &Figures) -> Option<String> {
    match order {
        Order::Load => figure(figures, "query_time", Statistic::Sum),
        Order::Count => Some(units::count(count as f64)),
        Order::Metric(name, statistic) => figure(figures, name, *statistic),
    }
}

/// A class leads to its page, and a database, user or host to its classes.
fn href(class: &Class, group_by: &GroupBy, parameters: &Parameters) -> Option<String> {
    let name = &class.fingerprint;
    match group_by {
        GroupBy::Class => Some(parameters.href(&format!("/classes/{}", class.id))),
        GroupBy::Table => None,
        // No filter can ask for events without a name, and a comma separates the names in one.
        _ if name == slowlens_core::Row::UNNAMED || name.contains(',') => None,
        GroupBy::Tag(tag) => Some(
            parameters.with("group-by", "class").with("tag", &format!("{tag}={name}")).href("/"),
        ),
        _ => Some(parameters.with("group-by", "class").with(group_by.name(), name).href("/")),
    }
}

/// The limit that the row of other classes leads to. All of them could be a very long page.
fn more(listed: usize) -> usize {
    listed.saturating_mul(5).max(100)
}
