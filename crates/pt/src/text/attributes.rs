//! The table of a class's attributes, or of the totals.

use std::collections::BTreeMap;

use slowlens_core::{Metric, Summary, Unit};

use super::units;
use crate::ranking::statistic;
use crate::record::LENGTH;
use crate::{PtClass, Recording};

const COLUMNS: [(&str, &str); 7] = [
    ("total", "sum"),
    ("min", "min"),
    ("max", "max"),
    ("avg", "avg"),
    ("95%", "pct_95"),
    ("stddev", "stddev"),
    ("median", "median"),
];
/// These come first. The others follow by name.
const LABELS: [(&str, &str); 12] = [
    ("query_time", "Exec time"),
    ("lock_time", "Lock time"),
    ("rows_sent", "Rows sent"),
    ("rows_examined", "Rows examine"),
    ("rows_affected", "Rows affecte"),
    ("rows_read", "Rows read"),
    ("bytes_sent", "Bytes sent"),
    ("merge_passes", "Merge passes"),
    ("tmp_tables", "Tmp tables"),
    ("tmp_disk_tables", "Tmp disk tbl"),
    ("tmp_table_sizes", "Tmp tbl size"),
    (LENGTH, "Query size"),
];
const MAX_VALUES_WIDTH: usize = 47;

/// `total` is given for a class.
pub(super) fn lines(
    class: &PtClass,
    total: Option<&PtClass>,
    recording: &Recording,
) -> Vec<String> {
    let share = |part: f64, whole: f64| total.map(|_| percent(part, whole)).unwrap_or_default();
    let mut lines = vec![
        row("Attribute", total.map_or("", |_| "pct"), COLUMNS.map(|(title, _)| title.to_owned())),
        row("============", total.map_or("", |_| "==="), COLUMNS.map(|_| "=".repeat(7))),
    ];
    if let Some(total) = total {
        let count = class.stats.count;
        lines.push(row(
            "Count",
            &percent(count as f64, total.stats.count as f64),
            [count.to_string()],
        ));
    }
    let mut metrics: Vec<_> = class.stats.metrics().collect();
    metrics.sort_by_key(|&(metric, _)| {
        let place = LABELS.iter().position(|(name, _)| *name == metric.name());
        (
            heading(metric).map(|heading| heading == "Boolean:"),
            place.unwrap_or(usize::MAX),
            metric.name(),
        )
    });
    let mut last_heading = None;
    for (metric, summary) in metrics {
        if metric.unit() == Unit::Flag && summary.sum == 0 {
            continue;
        }
        let title = heading(metric);
        if title != last_heading {
            lines.extend(title.map(str::to_owned));
        }
        last_heading = title;
        let label = label(metric, recording);
        let whole = total.and_then(|total| total.stats.get(metric)).map_or(0, |all| all.sum);
        lines.push(match metric.unit() {
            Unit::Flag => flag_row(&label, summary),
            _ => row(&label, &share(summary.sum as f64, whole as f64), figures(metric, summary)),
        });
    }
    lines
}

/// The values of its text attributes, but for the one that it is grouped by.
pub(super) fn text_lines(class: &PtClass, grouped_by: &str) -> Vec<String> {
    let texts = class.texts.iter().filter(|(name, _)| *name != grouped_by);
    let mut lines: Vec<_> = texts
        .map(|(name, counts)| {
            let label = match name.as_str() {
                "db" => "Databases",
                "host" => "Hosts",
                "user" => "Users",
                name => name,
            };
            format!("{:<12.12} {}", label.replace('_', " "), values(counts))
        })
        .collect();
    if !lines.is_empty() {
        lines.insert(0, "String:".to_owned());
    }
    lines
}

fn heading(metric: Metric) -> Option<&'static str> {
    match metric.unit() {
        Unit::Flag => Some("Boolean:"),
        _ => metric.name().starts_with("innodb_").then_some("InnoDB:"),
    }
}

fn label(metric: Metric, recording: &Recording) -> String {
    let known = LABELS.iter().find(|(name, _)| *name == metric.name());
    let spelling = recording.spelling(metric).trim_start_matches("InnoDB_");
    known.map_or_else(|| spelling.replace('_', " "), |(_, label)| (*label).to_owned())
}

fn figures(metric: Metric, summary: &Summary) -> [String; 7] {
    COLUMNS.map(|(_, name)| match statistic((metric, summary), name) {
        Some(seconds) if metric.unit() == Unit::Seconds => units::time(seconds),
        Some(figure) => units::short(figure, 1024.0),
        None => String::new(),
    })
}

fn row(label: &str, share: &str, cells: impl IntoIterator<Item = String>) -> String {
    let start = format!("{label:<12.12} {share:>3}");
    cells.into_iter().fold(start, |line, cell| format!("{line} {cell:>7}"))
}

fn flag_row(label: &str, summary: &Summary) -> String {
    let (yes, all) = (summary.sum as f64, summary.count as f64);
    format!("{label:<12.12} {:>3}% yes, {:>3}% no", percent(yes, all), percent(all - yes, all))
}

fn percent(part: f64, whole: f64) -> String {
    (if whole > 0.0 { part * 100.0 / whole } else { 0.0 }).trunc().to_string()
}

/// The most frequent first, as many as fit.
fn values(counts: &BTreeMap<Vec<u8>, u64>) -> String {
    let mut ranked: Vec<_> =
        counts.iter().map(|(text, &count)| (String::from_utf8_lossy(text), count)).collect();
    if let [(only, _)] = &ranked[..] {
        return only.to_string();
    }
    ranked.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    let (all, mut line) = (counts.values().sum::<u64>(), String::new());
    for (at, (text, count)) in ranked.iter().enumerate() {
        let is_address = text.parse::<std::net::IpAddr>().is_ok();
        let is_cut = text.chars().count() > 13 && !is_address;
        let name = if is_cut { format!("{text:.10}...") } else { text.to_string() };
        let value = format!("{name} ({count}/{}%)", percent(*count as f64, all as f64));
        if at > 0 && line.len() + 2 + value.len() > MAX_VALUES_WIDTH {
            return format!("{line}... {} more", ranked.len() - at);
        }
        line = if at == 0 { value } else { format!("{line}, {value}") };
    }
    line
}
