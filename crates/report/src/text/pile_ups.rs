//! A few lines on each of the largest pile-ups.

use super::details::INDENT;
use super::page::{BOLD, DIM, PLAIN, Screen, WARNING};
use super::sql::one_line;
use crate::Report;

const MAX_PILE_UPS: usize = 3;
const SQL_LINES: usize = 3;

pub(super) fn write(page: &mut Screen, report: &Report) {
    for pile_up in report.pile_ups.listed.iter().take(MAX_PILE_UPS) {
        let mut heading = vec![(BOLD, "Pile-up".to_owned()), (PLAIN, pile_up.period())];
        heading.extend(pile_up.shown_source().map(|source| (DIM, source.to_owned())));
        page.blank();
        page.flow(0, &heading);
        page.paragraph(INDENT, WARNING, &pile_up.message);
        if let Some(sql) = pile_up.blocker.statements.last() {
            let text = format!("Its last known statement: {}", one_line(sql));
            page.excerpt(INDENT, PLAIN, &text, SQL_LINES);
        }
    }
    if let Some(more @ 1..) = report.pile_ups.count.checked_sub(MAX_PILE_UPS as u64) {
        let text = format!("And {more} more; see --format json, or narrow --since and --until.");
        page.paragraph(INDENT, DIM, &text);
    }
}
