//! Findings and indexes, under the classes that they concern.

use slowlens_advisor::{Advice, DropAdvice, IndexAdvice, Outcome, QueryAdvice, Server};

use super::details::{self, INDENT};
use super::page::{BOLD, DIM, PLAIN, Screen, WARNING};
use super::sql::one_line;
use crate::unanalysed::ranks;
use crate::{Class, Report, VerdictView, tenants, units};

pub(super) fn write_not_analysed(page: &mut Screen, report: &Report) {
    if let [all, each @ ..] = &report.not_analysed()[..] {
        page.blank();
        page.paragraph(0, WARNING, all);
        each.iter().for_each(|gap| page.paragraph(INDENT, PLAIN, gap));
    }
}

/// The `next_step` is for advice that has changes.
pub(super) fn write(page: &mut Screen, report: &Report, advice: &Advice, next_step: Option<&str>) {
    for view in advice.verdicts.iter().map(VerdictView::new) {
        page.blank();
        page.paragraph(0, BOLD, &format!("{}: the index on {}", view.state, view.subject));
        view.sentences.iter().for_each(|sentence| page.paragraph(INDENT, PLAIN, sentence));
        if let Some(undo) = &view.verdict.undo {
            page.paragraph(INDENT, WARNING, "To undo it:");
            page.statement(INDENT, undo);
        }
    }
    let mut well_served = Vec::new();
    for class in &report.classes {
        let Some(query) = report.advice_on(class) else { continue };
        match query.outcome {
            Outcome::WellServed if query.findings.is_empty() => well_served.push((class, query)),
            Outcome::NotAnalysed if query.findings.is_empty() => {}
            _ => {
                details::write(page, report, class);
                write_findings(page, query, advice);
            }
        }
    }
    if !well_served.is_empty() {
        page.blank();
        page.paragraph(0, BOLD, "Fine as they are");
    }
    for (class, query) in well_served {
        page.paragraph(
            INDENT,
            DIM,
            &format!("#{}: {}", class.rank, query.note.as_deref().unwrap_or_default()),
        );
    }
    let needs = advice.needs();
    write_indexes(page, report, &advice.indexes.iter().collect::<Vec<_>>(), "to add");
    write_indexes(page, report, &needs, "to add together with a rewrite");
    if advice.indexes.is_empty() && needs.is_empty() && advice.failure().is_none() {
        let is_whole = advice.queries.iter().all(|query| query.analysed);
        page.blank();
        page.paragraph(
            0,
            BOLD,
            if is_whole {
                "No index to add"
            } else {
                "No index to add for the classes that were analysed"
            },
        );
    }
    let next: Vec<_> = advice.next_indexes.iter().collect();
    write_indexes(page, report, &next, "that would come next with a larger --budget");
    write_drops(
        page,
        "Indexes to drop, once any new ones are built",
        &advice.drops,
        &advice.server,
    );
    write_drops(page, "Indexes that this server has not used", &advice.unused, &advice.server);
    if !advice.withdrawn.is_empty() {
        page.blank();
        page.paragraph(0, BOLD, "Advice that did not hold when it was measured");
        for withdrawn in &advice.withdrawn {
            page.excerpt(INDENT, PLAIN, &one_line(&withdrawn.sql), 3);
            page.paragraph(INDENT, DIM, &withdrawn.reason);
        }
    }
    let has_changes = !advice.indexes.is_empty() || !advice.drops.is_empty() || !needs.is_empty();
    let next_step = if has_changes { next_step } else { None };
    let closing: Vec<_> = advice.notes.iter().map(String::as_str).chain(next_step).collect();
    if !closing.is_empty() {
        page.blank();
        page.paragraph(0, DIM, &closing.join(" "));
    }
}

fn write_drops(page: &mut Screen, title: &str, drops: &[DropAdvice], server: &Server) {
    if !drops.is_empty() {
        page.blank();
        page.paragraph(0, BOLD, title);
    }
    for drop in drops {
        page.statement(INDENT, &drop.ddl);
        page.paragraph(INDENT, DIM, &format!("{}{}", tenants(&drop.databases), drop.reason));
        drop.rehearsal(server).iter().for_each(|offer| page.paragraph(INDENT, DIM, offer));
    }
}

fn write_findings(page: &mut Screen, query: &QueryAdvice, advice: &Advice) {
    for finding in &query.findings {
        page.paragraph(INDENT, WARNING, &finding.message);
        finding.remedy.iter().for_each(|remedy| page.paragraph(INDENT, PLAIN, remedy));
        finding.sql.iter().for_each(|sql| page.excerpt(INDENT, PLAIN, &one_line(sql), 3));
    }
    for index in advice.indexes.iter().filter(|index| index.classes.contains(&query.id)) {
        page.statement(INDENT, &index.ddl);
    }
    for rewrite in &query.rewrites {
        let gain = crate::rewrite_gain(rewrite);
        page.paragraph(INDENT, PLAIN, &format!("Rewrite it: {} Gain: {gain}.", rewrite.reason));
        for line in crate::rewrite_diff(&query.sample.sql, &rewrite.sql) {
            page.paragraph(INDENT + 2, if line.is_added { PLAIN } else { DIM }, &line.text);
        }
        page.statement(INDENT, &one_line(&rewrite.sql));
        if !rewrite.needs.is_empty() {
            page.paragraph(INDENT, PLAIN, "That gain needs:");
        }
        rewrite.needs.iter().for_each(|need| page.statement(INDENT, &need.ddl));
    }
    query.note.iter().for_each(|note| page.paragraph(INDENT, PLAIN, note));
}

fn write_indexes(page: &mut Screen, report: &Report, indexes: &[&IndexAdvice], purpose: &str) {
    if !indexes.is_empty() {
        let count = units::counted(indexes.len() as u64, "index", "indexes");
        page.blank();
        page.paragraph(0, BOLD, &format!("{count} {purpose}"));
    }
    for index in indexes {
        let served: Vec<&Class> =
            report.classes.iter().filter(|class| index.classes.contains(&class.id)).collect();
        let load = units::percent(served.iter().map(|class| class.working_load()).sum());
        let (tenants, gain) = (tenants(&index.databases), crate::index_gain(index));
        page.blank();
        page.statement(INDENT, &index.ddl);
        page.paragraph(
            INDENT,
            PLAIN,
            &format!("{tenants}For {} ({load} of the load), {gain}.", ranks(&served)),
        );
        page.paragraph(INDENT, DIM, &index.explanation());
    }
}
