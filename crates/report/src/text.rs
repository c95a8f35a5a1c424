//! The terminal report: a table that says what hurts, then the top classes one by one.

mod activity;
mod advice;
mod check;
mod details;
mod diff;
mod page;
mod pile_ups;
mod ranking;
mod sparkline;
pub(crate) mod sql;
mod table;

use std::io::{self, Write};

use slowlens_core::GroupBy;

pub use self::activity::write_activity;
pub use self::check::write_check;
pub use self::diff::write_diff;
pub use self::page::escape;
use self::page::{BOLD, DIM, PLAIN, Screen};
pub(crate) use self::sql::one_line;
use crate::Report;

const LEGEND: &str = "A class is one query, whatever its values. Load is its share of the total. \
    Examined/sent is the rows that a call reads and returns: a wide gap suggests a missing index.";

#[derive(Clone, Copy, Debug, Default)]
pub struct TextOptions<'a> {
    /// Names the input.
    pub title: &'a str,
    /// No line is wider, except a statement with a name or a value that is.
    pub columns: usize,
    pub colour: bool,
    /// How many classes get a section of their own. With advice, all that have any get one.
    pub details: usize,
}

pub fn write(out: &mut impl Write, report: &Report, options: TextOptions<'_>) -> io::Result<()> {
    let mut page = Screen::new(options.columns, options.colour);
    heading(&mut page, report, options.title);
    advice::write_not_analysed(&mut page, report);
    // One statement with no figures has nothing to be ranked by.
    let is_bare = report.advice.is_some() && report.summary.figures.metrics.query_time().is_none();
    if report.summary.events > u64::from(is_bare) {
        page.blank();
        ranking::write(&mut page, report);
    }
    pile_ups::write(&mut page, report);
    details::write_patterns(&mut page, report);
    match &report.advice {
        Some(advice) => {
            let next_step = "`slowlens advise --format sql` writes the changes as a migration.";
            advice::write(&mut page, report, advice, Some(next_step));
        }
        None if report.group_by == GroupBy::Class && !report.classes.is_empty() => {
            for class in report.classes.iter().take(options.details) {
                details::write(&mut page, report, class);
                details::write_metrics(&mut page, class);
            }
            page.blank();
            let more = if report.classes.len() > options.details {
                "--limit N shows the details of the top N. "
            } else {
                ""
            };
            page.paragraph(0, DIM, &format!("{LEGEND} {more}Add --dsn URL or --schema FILE to get index advice, or run `slowlens serve --open` for charts."));
        }
        None => {}
    }
    out.write_all(page.text().as_bytes())
}

fn heading(page: &mut Screen, report: &Report, title: &str) {
    let (summary, mut parts) = (&report.summary, vec![(BOLD, title.to_owned())]);
    parts.extend(report.headline().into_iter().map(|part| (PLAIN, part)));
    if summary.skipped > 0 {
        parts.push((page::WARNING, format!("{} skipped", summary.skipped)));
    }
    page.flow(0, &parts);
}
