//! A digest as the text of a ticket.

use std::io::{self, Write};

use slowlens_advisor::{Advice, QueryAdvice};
use slowlens_core::{GroupBy, Statistic};

use super::{block, cell, fenced, table, text};
use crate::{
    Class, Report, Script, VerdictView, index_gain, rewrite_diff, rewrite_gain, subject, tenants,
    units,
};

const MAX_PILE_UPS: usize = 5;

/// The first `details` classes get a section each.
pub fn write(out: &mut impl Write, report: &Report, title: &str, details: usize) -> io::Result<()> {
    writeln!(out, "## Slow queries in {}\n\n{}.", text(title), report.headline().join(", "))?;
    report.not_analysed().iter().try_for_each(|gap| writeln!(out, "\n> {}", text(gap)))?;
    let todos = report.todos();
    if !todos.is_empty() {
        writeln!(out, "\n### What to do\n")?;
    }
    for (at, todo) in todos.iter().enumerate() {
        writeln!(
            out,
            "{}. **{}** {} of the load. {}",
            at + 1,
            text(&todo.action),
            text(&units::percent(todo.load)),
            text(&todo.reason)
        )?;
    }

    if !report.classes.is_empty() {
        let titles = [
            ">Rank",
            &format!("<{}", subject(&report.group_by)),
            ">Load",
            ">Total",
            ">Calls",
            ">p95",
            ">Examined",
            ">Sent",
            "<Findings",
        ];
        let rows: Vec<_> = report.classes.iter().map(|class| row(report, class)).collect();
        write!(out, "\n{}", table(&titles.map(str::to_owned), &rows))?;
    }
    if let Some(other) = &report.other {
        writeln!(
            out,
            "\nAnd {}, with {} of the load.",
            report.other_label(other),
            text(&units::percent(other.load))
        )?;
    }
    write_pile_ups(out, report)?;
    let details = if report.group_by == GroupBy::Class { details } else { 0 };
    for class in report.classes.iter().take(details) {
        write_class(out, report, class)?;
    }
    let indexes = report.advice.iter().flat_map(|advice| &advice.indexes).map(|index| (index, ""));
    let needs = report
        .advice
        .iter()
        .flat_map(Advice::needs)
        .map(|need| (need, ", together with a rewrite"));
    for (index, when) in indexes.chain(needs) {
        let served = index.classes.iter().map(|id| cell(id)).collect::<Vec<_>>().join(", ");
        writeln!(
            out,
            "\n### An index on {}{when}\n\n{}",
            text(&index.table),
            block(&format!("{};", index.ddl))
        )?;
        writeln!(
            out,
            "{}For {served}: {}. {}",
            text(&tenants(&index.databases)),
            text(&index_gain(index)),
            text(&index.explanation())
        )?;
    }
    for view in report.advice.iter().flat_map(|advice| &advice.verdicts).map(VerdictView::new) {
        writeln!(out, "\n### {}: the index on {}\n", view.state, text(&view.subject))?;
        view.sentences.iter().try_for_each(|sentence| writeln!(out, "- {}", text(sentence)))?;
        view.verdict
            .undo
            .iter()
            .try_for_each(|undo| write!(out, "\nTo undo it:\n\n{}", block(&format!("{undo};"))))?;
    }
    report
        .notices
        .iter()
        .try_for_each(|notice| writeln!(out, "\n> Notice: {}", text(&notice.message)))
}

fn write_pile_ups(out: &mut impl Write, report: &Report) -> io::Result<()> {
    if !report.pile_ups.is_empty() {
        writeln!(out, "\n### Pile-ups\n")?;
    }
    for pile_up in report.pile_ups.listed.iter().take(MAX_PILE_UPS) {
        let source = pile_up.shown_source().map(|name| format!(" on {name}")).unwrap_or_default();
        writeln!(out, "- **{}**{}. {}", pile_up.period(), text(&source), text(&pile_up.message))?;
    }
    match report.pile_ups.count.checked_sub(MAX_PILE_UPS as u64) {
        Some(more @ 1..) => writeln!(out, "\nAnd {more} more."),
        _ => Ok(()),
    }
}

fn row(report: &Report, class: &Class) -> Vec<String> {
    let metrics = &class.figures.metrics;
    let figures = [
        Some(units::percent(class.load)),
        metrics.text("query_time", Statistic::Sum),
        Some(units::count(class.count as f64)),
        metrics.text("query_time", Statistic::Percentile(95)),
        metrics.text("rows_examined", Statistic::Mean),
        metrics.text("rows_sent", Statistic::Mean),
        Some(report.badges(class).join(", ")),
    ];
    [class.rank.to_string(), cell(&class.label)]
        .into_iter()
        .chain(figures.map(|figure| text(&figure.unwrap_or_default())))
        .collect()
}

fn write_class(out: &mut impl Write, report: &Report, class: &Class) -> io::Result<()> {
    let script = class.statement().map(|sample| Script::new(&sample.clone().into()).text());
    let origin =
        if class.example.is_some() { ", with an example from outside the filters" } else { "" };
    write!(
        out,
        "\n### {}. {}\n\nClass `{}`{origin}\n\n{}",
        class.rank,
        text(&class.label),
        class.id,
        block(script.as_ref().unwrap_or(&class.fingerprint))
    )?;
    let query = report.advice_on(class);
    let findings = query.iter().flat_map(|query| &query.findings).map(|finding| {
        let parts = [Some(&finding.message), finding.remedy.as_ref(), finding.sql.as_ref()];
        parts.into_iter().flatten().cloned().collect::<Vec<_>>().join(" ")
    });
    let patterns = report
        .patterns
        .iter()
        .filter(|pattern| pattern.id == class.id)
        .map(|pattern| pattern.message.clone());
    for (at, remark) in findings
        .chain(query.and_then(|query| query.note.clone()))
        .chain(patterns)
        .chain(class.review.iter().map(|review| review.sentence()))
        .enumerate()
    {
        writeln!(out, "{}- {}", if at == 0 { "\n" } else { "" }, text(remark.trim_end()))?;
    }
    let Some(QueryAdvice { sample, rewrites, .. }) = query else { return Ok(()) };
    for rewrite in rewrites {
        let changes = rewrite_diff(&sample.sql, &rewrite.sql).into_iter().map(|line| line.text);
        write!(
            out,
            "\n{} Gain: {}.\n\n{}\n{}",
            text(&rewrite.reason),
            text(&rewrite_gain(rewrite)),
            fenced("diff", &changes.collect::<Vec<_>>().join("\n")),
            block(&Script::of_rewrite(sample, &rewrite.sql).text())
        )?;
    }
    Ok(())
}
