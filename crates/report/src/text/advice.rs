//! Findings and indexes, under the classes that they concern.

use slowlens_advisor::{Advice, DropAdvice, IndexAdvice, QueryAdvice};

use super::details::{self, INDENT};
use super::page::{BOLD, DIM, PLAIN, Screen, WARNING};
use super::sql::one_line;
use crate::{Class, Report, units};

pub(super) fn write(page: &mut Screen, report: &Report, advice: &Advice) {
    let mut uneventful = Vec::new();
    for class in &report.classes {
        let Some(query) = advice.queries.iter().find(|query| query.id == class.id) else {
            continue;
        };
        let indexes: Vec<_> =
            advice.indexes.iter().filter(|index| index.classes.contains(&class.id)).collect();
        if query.findings.is_empty() && query.rewrites.is_empty() && indexes.is_empty() {
            uneventful.push((class, query));
        } else {
            details::write(page, report, class);
            write_findings(page, query, &indexes);
        }
    }
    write_uneventful(page, &uneventful);
    write_indexes(page, report, advice);
    write_drops(page, "Redundant indexes, to drop once any new ones are built", &advice.drops);
    write_drops(page, "Indexes that this server has not used", &advice.unused);
    if !advice.withdrawn.is_empty() {
        page.blank();
        page.paragraph(0, BOLD, "Withdrawn after measuring");
        for withdrawn in &advice.withdrawn {
            page.excerpt(INDENT, PLAIN, &one_line(&withdrawn.sql), 3);
            page.paragraph(INDENT, DIM, &withdrawn.reason);
        }
    }
    let has_changes = !advice.indexes.is_empty() || !advice.drops.is_empty();
    let next_step =
        has_changes.then_some("`slowlens advise --format sql` writes the changes as a migration.");
    let closing: Vec<_> = advice.notes.iter().map(String::as_str).chain(next_step).collect();
    if !closing.is_empty() {
        page.blank();
        page.paragraph(0, DIM, &closing.join(" "));
    }
}

fn write_drops(page: &mut Screen, title: &str, drops: &[DropAdvice]) {
    if !drops.is_empty() {
        page.blank();
        page.paragraph(0, BOLD, title);
    }
    for drop in drops {
        page.statement(INDENT, &drop.ddl);
        page.paragraph(INDENT, DIM, &drop.reason);
    }
}

fn write_findings(page: &mut Screen, query: &QueryAdvice, indexes: &[&IndexAdvice]) {
    for finding in &query.findings {
        page.paragraph(INDENT, WARNING, &finding.message);
        if let Some(remedy) = &finding.remedy {
            page.paragraph(INDENT, PLAIN, remedy);
        }
    }
    for index in indexes {
        page.statement(INDENT, &index.ddl);
    }
    for rewrite in &query.rewrites {
        page.paragraph(
            INDENT,
            PLAIN,
            &format!("{} Gain: {}.", rewrite.reason, crate::rewrite_gain(rewrite)),
        );
        page.statement(INDENT, &one_line(&rewrite.sql));
    }
    if let Some(note) = &query.note {
        page.paragraph(INDENT, PLAIN, note);
    }
}

/// Classes with a sound plan take one line together, and those with none a line for each reason.
fn write_uneventful(page: &mut Screen, classes: &[(&Class, &QueryAdvice)]) {
    let mut reasons: Vec<(&str, Vec<&Class>)> = Vec::new();
    for &(class, query) in classes {
        let note = query.note.as_deref().filter(|_| !query.analysed);
        let reason = note.unwrap_or("Nothing to improve was found.");
        match reasons.iter_mut().find(|(known, _)| *known == reason) {
            Some((_, classes)) => classes.push(class),
            None => reasons.push((reason, vec![class])),
        }
    }
    if !reasons.is_empty() {
        page.blank();
    }
    for (reason, classes) in reasons {
        page.paragraph(0, DIM, &format!("{}: {reason}", ranks(&classes)));
    }
}

fn write_indexes(page: &mut Screen, report: &Report, advice: &Advice) {
    page.blank();
    if advice.indexes.is_empty() {
        return page.paragraph(0, BOLD, "No index to add");
    }
    let indexes = units::counted(advice.indexes.len() as u64, "index", "indexes");
    page.paragraph(0, BOLD, &format!("{indexes} to add"));
    for index in &advice.indexes {
        let served: Vec<_> =
            report.classes.iter().filter(|class| index.classes.contains(&class.id)).collect();
        let load = units::percent(served.iter().map(|class| class.load).sum());
        page.blank();
        page.statement(INDENT, &index.ddl);
        let gain =
            format!("For {} ({load} of the load), {}.", ranks(&served), crate::index_gain(index));
        page.paragraph(INDENT, PLAIN, &gain);
        page.paragraph(INDENT, DIM, &index.reason);
    }
}

fn ranks(classes: &[&Class]) -> String {
    classes.iter().map(|class| format!("#{}", class.rank)).collect::<Vec<_>>().join(", ")
}
