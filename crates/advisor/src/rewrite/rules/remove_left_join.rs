//! Removes a LEFT JOIN whose table nothing reads, and which cannot change the result.

use crate::catalog::Server;
use crate::evidence::Examined;
use crate::query::{JoinKind, Select};
use crate::rewrite::Draft;
use crate::rewrite::edit::Edit;
use crate::rewrite::parts::{first_of, table_name};
use crate::sql::is_aggregate;
use crate::words::list;

pub(super) fn draft(examined: &Examined, _: &Server) -> Option<Draft> {
    let model = &examined.model;
    first_of(examined, |select| {
        let clauses = &select.clauses;
        let mut used = [&clauses.filter, &clauses.group, &clauses.order]
            .iter()
            .fold(model.nodes_selected(select), |nodes, clause| nodes | model.nodes_in(clause));
        let (mut edits, mut names) = (Vec::new(), Vec::new());
        // An ON clause can name only the tables before it.
        for pair in select.tables.windows(2).rev() {
            let (before, table) = (&pair[0], &pair[1]);
            let is_to_one =
                model.determined_by(select, select.nodes() & !table.nodes) == select.nodes();
            if table.join == JoinKind::Left
                && used & table.nodes == 0
                && (is_to_one || ignores_duplicates(select))
            {
                edits.push(Edit::after_through(before.end(), table.end(), ""));
                names.insert(0, table_name(model, table));
            } else {
                used |= model.nodes_in(&table.on);
            }
        }
        let reason = format!(
            "Nothing is read from {}, and a LEFT JOIN removes no row, so the join can go.",
            list(&names)
        );
        (!edits.is_empty()).then_some(Draft { edits, reason })
    })
}

/// Whether the result is the same however often a row of the join is repeated.
fn ignores_duplicates(select: &Select) -> bool {
    let clauses = &select.clauses;
    let mut calls =
        [&clauses.list, &clauses.order].into_iter().flat_map(|clause| clause.windows(3));
    (select.is_distinct() || !select.is_plain())
        && calls.all(|call| {
            !(is_aggregate(&call[0].text.to_lowercase()) && call[1].is("("))
                || call[0].is_any(&["min", "max"])
                || call[2].is("distinct")
        })
}
