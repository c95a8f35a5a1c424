//! Counts rows where they are, in place of a derived table that is built only to be counted.

use crate::catalog::Server;
use crate::evidence::Examined;
use crate::query::{QueryModel, Select};
use crate::rewrite::Draft;
use crate::rewrite::edit::{Edit, clause};
use crate::rewrite::parts::{counted, first_of, is_movable, is_required, keep_names, primary_key};
use crate::sql::span::text;

pub(super) fn draft(examined: &Examined, _: &Server) -> Option<Draft> {
    let model = &examined.model;
    first_of(examined, |select| {
        let ([item], [wrapper]) = (&select.items[..], &select.tables[..]) else { return None };
        let inner = model.select_in(&wrapper.derived)?;
        let clauses = &select.clauses;
        if !["*", "1"].contains(&text(counted(&item.value).filter(|(_, distinct)| !distinct)?.0))
            || [&clauses.filter, &clauses.group, &clauses.order, &inner.clauses.limit]
                .iter()
                .any(|clause| !clause.is_empty())
            || !is_movable(examined, inner)
        {
            return None;
        }
        let mut edits = Vec::new();
        if let Some(key) = counted_key(model, inner)? {
            edits.push(Edit::replace(&item.value, format!("COUNT(DISTINCT {key})")));
            edits.extend(keep_names(model, &item.value));
        }
        let filter = clause("WHERE", text(&inner.clauses.filter));
        edits.push(Edit::replace(&wrapper.span, format!("{}{filter}", text(&inner.clauses.from))));
        let reason = "The rows are counted where they are, without first being copied into a \
                      temporary table.";
        Some(Draft { edits, reason: reason.into() })
    })
}

/// The key that has one value for each row of the result, unless each row of the join is one.
fn counted_key(model: &QueryModel, inner: &Select) -> Option<Option<String>> {
    let groups = inner.groups();
    match (inner.is_distinct(), groups.is_empty()) {
        _ if inner.aggregates && groups.is_empty() => return None,
        (false, true) => return Some(None),
        (true, false) => return None,
        _ => {}
    }
    let table = inner.tables.iter().find(|table| {
        let (has_key, named) = if groups.is_empty() {
            (model.selects_key(inner, table), model.nodes_selected(inner))
        } else {
            let named = groups.iter().fold(0, |nodes, group| nodes | model.nodes_in(group));
            (model.is_key(&groups, table), named)
        };
        is_required(model, table)
            && has_key
            && named & inner.nodes() & !model.determined_by(inner, table.nodes) == 0
    })?;
    let is_each_row = model.determined_by(inner, table.nodes) == inner.nodes();
    Some(if is_each_row { None } else { Some(primary_key(model, table)?.join(", ")) })
}
