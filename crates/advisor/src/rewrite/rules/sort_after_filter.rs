//! Writes `ORDER BY id + 0`, an order that no index gives, where the server would walk the index of
//! that order through most of the table. Unlike a hint, it can count on an index that is yet to come.

use crate::catalog::{ColumnKind, Server, Table};
use crate::evidence::Examined;
use crate::rewrite::Draft;
use crate::rewrite::edit::Edit;
use crate::sql::span::items;
use crate::sql::without_direction;

pub(super) fn draft(examined: &Examined, _: &Server) -> Option<Draft> {
    let (model, row) = (&examined.model, examined.plan.first()?);
    let select = model.selects.values().next()?;
    let (term, _) = without_direction(items(&select.clauses.order).first()?);
    let definition = model.definition(model.column(term)?)?;
    let walks_far =
        !row.sorts(&examined.plan) && examined.logged.examined? >= Table::TINY_ROWS as f64;
    // With an alias of that name, the bare term and the sum could mean two things.
    let is_aliased =
        select.items.iter().any(|item| item.alias.iter().any(|a| a[0].has_name_of(&term[0])));
    let reason = format!(
        "With `+ 0` the server finds the matching rows first and sorts those, in place of walking \
         the table in order of {} until enough of them match.",
        definition.name
    );
    (walks_far
        && definition.kind == ColumnKind::Integer
        && select.is_plain()
        && !(select.is_distinct() || select.in_union || is_aliased)
        && !select.clauses.limit.is_empty()
        && !select.conjuncts.is_empty())
    .then(|| Draft { edits: vec![Edit::after(term, " + 0")], reason })
}
