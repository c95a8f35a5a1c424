//! Findings and indexes, under the classes that they concern.

use slowlens_advisor::{Advice, IndexAdvice, QueryAdvice};

use super::details::{self, INDENT};
use super::page::{BOLD, DIM, PLAIN, Page, WARNING};
use crate::{Class, Report, units};

pub(super) fn write(page: &mut Page, report: &Report, advice: &Advice) {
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
    if !advice.drops.is_empty() {
        page.blank();
        page.paragraph(0, BOLD, "Redundant indexes, to drop once any new ones are built");
        for drop in &advice.drops {
            page.statement(INDENT, &drop.ddl);
            page.paragraph(INDENT, DIM, &drop.reason);
        }
    }
}

fn write_findings(page: &mut Page, query: &QueryAdvice, indexes: &[&IndexAdvice]) {
    for finding in &query.findings {
        page.paragraph(INDENT, WARNING, &finding.message);
    }
    for index in indexes {
        page.statement(INDENT, &index.ddl);
    }
    if let Some(note) = &query.note {
        page.paragraph(INDENT, PLAIN, note);
    }
}

/// Classes with a sound plan take one line together, and those with none a line for each reason.
fn write_uneventful(page: &mut Page, classes: &[(&Class, &QueryAdvice)]) {
    let mut reasons: Vec<(&str, Vec<&Class>)> = Vec::new();
    for &(class, query) in classes {
        let reason = query
            .note
            .as_deref()
            .filter(|_| query.plan.is_empty())
            .unwrap_or("Nothing to improve was found in the plan.");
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

fn write_indexes(page: &mut Page, report: &Report, advice: &Advice) {
    page.blank();
    if advice.indexes.is_empty() {
        return page.paragraph(0, BOLD, &format!("No index to add on {}", advice.server));
    }
    let indexes = units::counted(advice.indexes.len() as u64, "index", "indexes");
    page.paragraph(0, BOLD, &format!("{indexes} to add on {}", advice.server));
    for index in &advice.indexes {
        let served: Vec<_> =
            report.classes.iter().filter(|class| index.classes.contains(&class.id)).collect();
        let load = units::percent(served.iter().map(|class| class.load).sum());
        page.blank();
        page.statement(INDENT, &index.ddl);
        let gain =
            format!("For {} ({load} of the load): {}.", ranks(&served), crate::index_gain(index));
        page.paragraph(INDENT, PLAIN, &gain);
        page.paragraph(INDENT, DIM, &index.reason);
    }
}

fn ranks(classes: &[&Class]) -> String {
    classes.iter().map(|class| format!("#{}", class.rank)).collect::<Vec<_>>().join(", ")
}
