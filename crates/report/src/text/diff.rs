//! A diff in the terminal.

use std::io::{self, Write};

use anstyle::Style;
use slowlens_core::{Change, GroupBy};

use super::TextOptions;
use super::details::{INDENT, SQL_LINES};
use super::page::{BOLD, CURE, DIM, HEAVY, PLAIN, Screen, WARNING};
use super::sql::one_line;
use super::table::{self, TextColumn};
use crate::{ComparedClass, DiffReport, DiffSide, subject, units};

/// Lists up to `limit` changes.
pub fn write_diff(
    out: &mut impl Write,
    diff: &DiffReport,
    limit: usize,
    options: TextOptions<'_>,
) -> io::Result<()> {
    let mut page = Screen::new(options.columns, options.colour);
    heading(&mut page, "Before", &diff.before);
    heading(&mut page, "After ", &diff.after);
    page.blank();
    let changed = diff.changed(limit);
    if changed.is_empty() {
        page.paragraph(0, BOLD, "Nothing changed by more than chance would explain.");
        return out.write_all(page.text().as_bytes());
    }

    let column =
        |title: &str, worth, cell: &dyn Fn(usize, &ComparedClass) -> (Style, String)| TextColumn {
            title: title.to_owned(),
            cells: changed.iter().enumerate().map(|(at, class)| cell(at, class)).collect(),
            worth,
            flush_left: title == "Change",
        };
    let mut columns = vec![
        column("#", 7, &|at, _| (DIM, format!("{:2}", at + 1))),
        column("Change", 9, &|_, class| (style(class.change), class.change.name().to_owned())),
        column("Load", 8, &|_, class| (PLAIN, class.added())),
    ];
    for (at, (title, worth)) in ComparedClass::FIGURES.into_iter().zip([5, 6, 3, 4]).enumerate() {
        columns.push(column(title, worth, &|_, class| (PLAIN, class.figures()[at].clone())));
    }
    let labels = changed.iter().map(|class| (PLAIN, class.label.clone())).collect();
    table::write(&mut page, columns, &subject(&diff.group_by), labels);

    // The classes that added the most and spared the most get a section, and any with more to tell.
    let detailed = if diff.group_by == GroupBy::Class { &changed[..] } else { &[] };
    for (at, class) in detailed.iter().enumerate() {
        let (remarks, is_best) = (class.remarks(), at + 1 == changed.len());
        if remarks.is_empty()
            && !if class.added_load > 0.0 { at < options.details } else { is_best }
        {
            continue;
        }
        page.blank();
        page.flow(
            0,
            &[
                (BOLD, format!("{:3} {}", format!("#{}", at + 1), class.id)),
                (style(class.change), class.change.name().to_owned()),
            ],
        );
        page.excerpt(
            INDENT,
            PLAIN,
            &one_line(class.statement().map_or(&class.fingerprint, |sample| &sample.sql)),
            SQL_LINES,
        );
        remarks.iter().for_each(|remark| page.paragraph(INDENT, WARNING, remark));
    }
    page.blank();
    let load = if diff.after.figures.load.is_some() { "seconds of query time" } else { "calls" };
    let more =
        if diff.changed(usize::MAX).len() > changed.len() { " --limit N lists more." } else { "" };
    page.paragraph(
        0,
        DIM,
        &format!("{}. Load is the added {load} per second.{more}", diff.tally()),
    );
    out.write_all(page.text().as_bytes())
}

fn heading(page: &mut Screen, side: &str, period: &DiffSide) {
    let figures = &period.figures;
    let parts = [
        Some(period.name.clone()),
        period.times(),
        Some(units::counted(figures.count, "query", "queries")),
        Some(format!("{}/s", units::rate(figures.per_second))),
        figures.load.map(|load| format!("load {}", units::rate(load))),
    ];
    let parts = [(BOLD, side.to_owned())]
        .into_iter()
        .chain(parts.into_iter().flatten().map(|part| (PLAIN, part)));
    page.flow(0, &parts.collect::<Vec<_>>());
}

fn style(change: Change) -> Style {
    match change {
        Change::New | Change::Slower => HEAVY,
        Change::Busier => WARNING,
        Change::Faster => CURE,
        Change::Quieter | Change::Gone | Change::Same => DIM,
    }
}
