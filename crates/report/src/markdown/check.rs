//! The outcome of `advise --fail-on`, as a comment on a pull request.

use std::io::{self, Write};

use super::{block, cell, text};
use crate::{Check, Report};

/// With each statement at its longest, these stay within the size of a comment.
const MAX_FINDINGS: usize = 10;

pub fn write_check(out: &mut impl Write, report: &Report, check: &Check) -> io::Result<()> {
    writeln!(out, "## slowlens: {}", text(&check.summary()))?;
    for new in check.new.iter().take(MAX_FINDINGS) {
        let place = new
            .location
            .as_ref()
            .map_or_else(|| format!("class {}", new.class), ToString::to_string);
        writeln!(out, "\n### {}\n\n{}", cell(&place), text(&new.sentence()))?;
        report
            .query_of(new)
            .iter()
            .try_for_each(|query| write!(out, "\n{}", block(&query.sample.sql)))?;
        let (words, statements) = report.cures(new);
        words.iter().try_for_each(|words| writeln!(out, "\n{}", text(words)))?;
        if !statements.is_empty() {
            write!(out, "\nThe cure:\n\n{}", block(&format!("{};", statements.join(";\n"))))?;
        }
    }
    if let Some(more @ 1..) = check.new.len().checked_sub(MAX_FINDINGS) {
        writeln!(out, "\nAnd {more} more, which `--format sarif` and `json` list.")?;
    }
    let notices = report.notices.iter().map(|notice| &notice.message);
    let notes = report.advice.iter().flat_map(|advice| &advice.notes);
    notices.chain(notes).try_for_each(|note| writeln!(out, "\n> {}", text(note)))
}
