//! The table of ranked classes.

use anstyle::Style;
use slowlens_core::{
    Order, ReviewState,
    Statistic::{Percentile, Sum},
};

use super::page::{CHART, DIM, HEAVY, PLAIN, Screen, WARNING};
use super::sparkline::sparkline;
use super::table::{self, TextColumn};
use crate::{FiguresView, MixView, Report, subject, units};

const SPARKLINE_COLUMNS: usize = 12;

struct RankingLine<'a> {
    /// `None` for the other classes.
    rank: Option<usize>,
    load: f64,
    count: u64,
    figures: &'a FiguresView,
    label: String,
    mix: Option<&'a MixView>,
    review: Option<ReviewState>,
}

pub(super) fn write(page: &mut Screen, report: &Report) {
    let listed = report.classes.iter().map(|class| RankingLine {
        rank: Some(class.rank),
        load: class.load,
        count: class.count,
        figures: &class.figures,
        label: class.label.clone(),
        mix: class.mix.as_ref(),
        review: class.review.as_ref().map(|review| review.state),
    });
    let other = report.other.iter().map(|other| RankingLine {
        rank: None,
        load: other.load,
        count: other.count,
        figures: &other.figures,
        label: report.other_label(other),
        mix: None,
        review: None,
    });
    let rows: Vec<_> = listed.chain(other).collect();
    let labels =
        rows.iter().map(|row| (if row.rank.is_some() { PLAIN } else { DIM }, row.label.clone()));
    let columns = columns(&rows, &report.order_by);
    table::write(page, columns, &subject(&report.group_by), labels.collect());
}

fn columns(rows: &[RankingLine<'_>], order_by: &Order) -> Vec<TextColumn> {
    let column = |title: &str,
                  worth: u8,
                  cell: &dyn Fn(&RankingLine<'_>) -> Option<(Style, String)>| {
        TextColumn {
            title: title.to_owned(),
            cells: (rows.iter())
                .map(|row| {
                    cell(row)
                        .map(|(style, text)| (if row.rank.is_some() { style } else { DIM }, text))
                        .unwrap_or_default()
                })
                .collect(),
            worth,
            flush_left: false,
        }
    };
    let plain = |text: String| Some((PLAIN, text));
    let figure = |row: &RankingLine<'_>, name: &str, statistic| {
        plain(row.rank.and(row.figures.metrics.text(name, statistic))?)
    };
    let mut columns = vec![
        column("#", 9, &|row| Some((DIM, format!("{:2}", row.rank?)))),
        column("Load", 8, &|row| Some((load_style(row.load), units::percent(row.load)))),
        column("Total", 6, &|row| plain(row.figures.metrics.text("query_time", Sum)?)),
        column("Calls", 5, &|row| plain(units::count(row.count as f64))),
        column("p95", 4, &|row| figure(row, "query_time", Percentile(95))),
    ];
    // A ranking is hard to trust without the figure that it goes by.
    if let Order::Metric(name, statistic) = order_by
        && !matches!((&**name, statistic), ("query_time", Sum | Percentile(95)))
    {
        columns.push(column(&order_by.to_string(), 7, &|row| figure(row, name, *statistic)));
    }
    columns.extend([
        column("Reads/s", 7, &|row| plain(units::rate(row.mix?.reads_per_second?))),
        column("Writes/s", 7, &|row| plain(units::rate(row.mix?.writes_per_second?))),
        column("Reads", 7, &|row| plain(units::percent(row.mix?.read_share?))),
        column("Review", 7, &|row| {
            let state = row.review?;
            let style = if state == ReviewState::Regressed { HEAVY } else { DIM };
            Some((style, state.name().to_owned()))
        }),
    ]);
    let sent_width =
        rows.iter().filter_map(rows_per_call).map(|(_, sent)| sent.len()).max().unwrap_or(0);
    columns.push(column("Examined/sent", 2, &|row| {
        rows_per_call(row)
            .and_then(|(examined, sent)| plain(format!("{examined} / {sent:sent_width$}")))
    }));
    let over_time = column("Over time", 3, &|row| {
        let load = row.figures.timeline.as_ref()?.load();
        (load.len() > 1).then(|| (CHART, sparkline(&load, SPARKLINE_COLUMNS)))
    });
    columns.push(TextColumn { flush_left: true, ..over_time });
    columns
}

fn rows_per_call(row: &RankingLine<'_>) -> Option<(String, String)> {
    let metrics = &row.figures.metrics;
    let (examined, sent) = (metrics.mean("rows_examined")?, metrics.mean("rows_sent")?);
    let shown = |rows: f64| units::count(if rows < 10.0 { rows } else { rows.round() });
    (row.rank.is_some() && examined + sent > 0.0).then(|| (shown(examined), shown(sent)))
}

fn load_style(load: f64) -> Style {
    match load {
        0.25.. => HEAVY,
        0.05.. => WARNING,
        _ => PLAIN,
    }
}
