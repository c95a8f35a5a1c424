//! The verdict on a live server, its blockers, and its load by class.

use std::io::{self, Write};

use super::details::{INDENT, SQL_LINES};
use super::page::{BOLD, CHART, DIM, HEAVY, PLAIN, Screen, WARNING};
use super::sparkline::sparkline;
use super::table::{self, TextColumn};
use super::{TextOptions, advice, one_line};
use crate::activity::{age, mean};
use crate::{ActiveClass, ActivityReport, BlockerView, ServerState};

const MAX_BLOCKERS: usize = 5;
const MAX_CLASSES: usize = 10;
const SPARKLINE_COLUMNS: usize = 12;
/// A longer chain is not indented further, so that its lines keep some room.
const MAX_DEPTH: usize = 5;

pub fn write_activity(
    out: &mut impl Write,
    report: &ActivityReport,
    options: TextOptions<'_>,
) -> io::Result<()> {
    let mut page = Screen::new(options.columns, options.colour);
    if matches!(report.state, ServerState::Quiet | ServerState::Unknown) {
        page.paragraph(0, PLAIN, &report.verdict);
        return out.write_all(page.text().as_bytes());
    }
    page.paragraph(
        0,
        if report.state == ServerState::Busy { BOLD } else { HEAVY },
        &report.verdict,
    );
    for (at, blocker) in report.blockers.iter().take(MAX_BLOCKERS).enumerate() {
        if at > 0 {
            page.blank();
            page.paragraph(0, WARNING, &blocker.sentence());
        }
        write_blocker(&mut page, blocker, report.repeats_waiters(at));
    }
    if let Some(more @ 1..) = report.blockers.len().checked_sub(MAX_BLOCKERS) {
        page.paragraph(0, DIM, &format!("--format json has {more} more."));
    }
    page.blank();
    let headline = report.headline().into_iter().map(|part| (PLAIN, part));
    page.flow(
        0,
        &[(BOLD, options.title.to_owned())].into_iter().chain(headline).collect::<Vec<_>>(),
    );
    if !report.classes.is_empty() {
        page.blank();
        write_classes(&mut page, &report.classes[..report.classes.len().min(MAX_CLASSES)]);
    }
    if let Some(advised) = &report.advised
        && let Some(found) = &advised.advice
    {
        advice::write_not_analysed(&mut page, advised);
        advice::write(&mut page, advised, found, None);
    }
    out.write_all(page.text().as_bytes())
}

fn write_blocker(page: &mut Screen, view: &BlockerView, repeats_waiters: bool) {
    let section = |page: &mut Screen, title: &str| {
        page.blank();
        page.paragraph(INDENT, BOLD, title);
    };
    if !view.blocker.statements.is_empty() {
        section(page, "It ran");
    }
    for sql in &view.blocker.statements {
        page.excerpt(INDENT, PLAIN, &one_line(sql), SQL_LINES);
    }
    if !repeats_waiters && view.end.is_none() {
        section(page, "Behind it");
        for waiter in &view.waiters {
            let indent = INDENT + 2 * (waiter.depth.min(MAX_DEPTH) - 1);
            page.paragraph(indent, PLAIN, &format!("└ {}", waiter.words()));
            page.excerpt(indent + 2, DIM, &one_line(&waiter.sql), 3);
        }
    }
    let remedies = view.remedies.iter().take(if repeats_waiters { 1 } else { usize::MAX });
    for (at, remedy) in remedies.enumerate() {
        if at == 0 {
            section(page, "To free them (slowlens never runs this)");
        }
        page.statement(INDENT, &remedy.sql);
        page.paragraph(INDENT, DIM, &remedy.effect);
    }
}

fn write_classes(page: &mut Screen, classes: &[ActiveClass]) {
    let column = |title: &str, worth, style, cell: fn(&ActiveClass) -> String| TextColumn {
        title: title.to_owned(),
        cells: classes.iter().map(|class| (style, cell(class))).collect(),
        worth,
        flush_left: false,
    };
    let over_time =
        column("Over time", 2, CHART, |it| sparkline(&it.sessions.over_time, SPARKLINE_COLUMNS));
    let columns = vec![
        column("#", 9, DIM, |it| format!("{:2}", it.rank)),
        column("Working", 8, PLAIN, |it| mean(it.sessions.working)),
        column("Waiting", 7, PLAIN, |it| mean(it.sessions.waiting)),
        column("Longest", 3, PLAIN, |it| age(it.longest_seconds)),
        TextColumn { flush_left: true, ..over_time },
        TextColumn { flush_left: true, ..column("Class", 4, DIM, |it| it.id.clone()) },
    ];
    table::write(
        page,
        columns,
        "Query",
        classes.iter().map(|it| (PLAIN, it.label.clone())).collect(),
    );
}
