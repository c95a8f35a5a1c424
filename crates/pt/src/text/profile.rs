//! The table of the reported classes.

use super::dispersion;
use crate::distill::distill;
use crate::{PtGrouping, Reported};

const TITLES: [&str; 7] = ["Rank", "Query ID", "Response time", "Calls", "R/Call", "V/M", "Item"];

pub(super) fn lines(grouping: &PtGrouping, items: &[Reported<'_>]) -> Vec<String> {
    let total = &grouping.total;
    let figures = |seconds: f64, calls: u64| {
        let share = if total.seconds() > 0.0 { seconds * 100.0 / total.seconds() } else { 0.0 };
        [
            format!("{seconds:.4} {share:4.1}%"),
            calls.to_string(),
            format!("{:.4}", seconds / calls as f64),
        ]
    };
    let mut rows: Vec<_> = (items.iter())
        .map(|item| {
            let [time, calls, mean] = figures(item.class.seconds(), item.class.stats.count);
            let (id, name) = match grouping.is_by_fingerprint() {
                true => (item.id.as_str(), distill(item.sample.sql.as_bytes())),
                false => ("", item.name.clone()),
            };
            let spread = format!("{:5.2}", dispersion(item.class));
            [item.rank.to_string(), format!("0x{id}"), time, calls, mean, spread, name]
        })
        .collect();
    let other_calls =
        total.stats.count - items.iter().map(|item| item.class.stats.count).sum::<u64>();
    if other_calls > 0 {
        let listed: f64 = items.iter().map(|item| item.class.seconds()).sum();
        let [time, calls, mean] = figures((total.seconds() - listed).max(0.0), other_calls);
        let name = format!("<{} ITEMS>", grouping.classes.len() - items.len());
        rows.push(["MISC".into(), "0xMISC".into(), time, calls, mean, "0.0".into(), name]);
    }

    let width = |at: usize| rows.iter().map(|row| row[at].len()).fold(TITLES[at].len(), usize::max);
    let mut widths: [usize; 7] = std::array::from_fn(width);
    widths[6] = widths[6].min(15);
    let line = |cells: [&str; 7], is_title: bool| {
        let cells = cells.iter().zip(widths).enumerate().map(|(at, (cell, width))| match at {
            _ if is_title => format!("{cell:<width$}"),
            1 | 6 => format!("{cell:<width$}"),
            _ => format!("{cell:>width$}"),
        });
        cells.collect::<Vec<_>>().join(" ")
    };
    let rule = widths.map(|width| "=".repeat(width)).join(" ");
    let mut lines = vec!["Profile".to_owned(), line(TITLES, true), rule];
    lines.extend(rows.iter().map(|row| line(row.each_ref().map(String::as_str), false)));
    lines
}
