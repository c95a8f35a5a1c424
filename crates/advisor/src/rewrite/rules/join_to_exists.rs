//! Turns a join that only tests for a match, and then removes its own duplicates, into EXISTS.

use crate::catalog::Server;
use crate::evidence::Examined;
use crate::query::{FromItem, QueryModel, Select};
use crate::rewrite::Draft;
use crate::rewrite::edit::{Edit, clause, operand, where_all};
use crate::rewrite::parts::{first_of, table_name};
use crate::sql::span::{Span, find, text};
use crate::words::list;

pub(super) fn draft(examined: &Examined, _: &Server) -> Option<Draft> {
    let model = &examined.model;
    let (select, kept) = first_of(examined, |select| Some((select, kept(model, select)?)))?;
    let tested = select.tables.iter().filter(|table| table.node != kept.node);
    let names: Vec<_> = tested.map(|table| table_name(model, table)).collect();
    let reason = format!(
        "The join only tests for a match in {}, so EXISTS does it without making duplicates to \
         remove.",
        list(&names)
    );
    Some(Draft { edits: edits(model, select, kept), reason })
}

/// The table of which the result holds each row once, if that row has a match in the others.
fn kept<'a>(model: &QueryModel, select: &'a Select) -> Option<&'a FromItem> {
    let clauses = &select.clauses;
    // WHERE may reject the rows that a LEFT JOIN fills with NULL, which makes it an inner join.
    let is_inner = |table: &FromItem| table.node.is_some_and(|node| !model.nodes[node].optional);
    if select.tables.len() < 2 || select.aggregates || !select.tables.iter().all(is_inner) {
        return None;
    }
    select.tables.iter().find(|table| {
        let others = select.nodes() & !table.nodes;
        let groups = select.groups();
        let once_each = if groups.is_empty() {
            select.is_distinct() && model.selects_key(select, table)
        } else {
            groups.iter().all(|group| model.column(group).is_some()) && model.is_key(&groups, table)
        };
        let named = model.nodes_selected(select) | model.nodes_in(&clauses.order);
        once_each && (named | model.nodes_in(&clauses.group)) & others == 0
    })
}

fn edits(model: &QueryModel, select: &Select, kept: &FromItem) -> Vec<Edit> {
    let (clauses, others) = (&select.clauses, select.nodes() & !kept.nodes);
    let joins = select.tables.iter().flat_map(|table| &table.conjuncts);
    let conditions = joins.chain(&select.conjuncts).map(|conjunct| &*conjunct.span);
    let (inside, outside): (Vec<Span>, Vec<Span>) =
        conditions.partition(|condition| model.nodes_in(condition) & others != 0);
    let tested = select.tables.iter().filter(|table| table.node != kept.node);
    let tested: Vec<_> = tested.map(|table| text(&table.span)).collect();
    let inside = where_all(inside.into_iter().map(operand));
    let exists = format!("EXISTS (SELECT 1 FROM {}{inside})", tested.join(", "));
    let filter = where_all(outside.into_iter().map(operand).chain([exists]));
    // MariaDB and MySQL 5.7 sort by GROUP BY, and an application may count on that.
    let order =
        clause("ORDER BY", if clauses.order.is_empty() { text(&clauses.group) } else { "" });
    let sql = format!("{}{filter}{order}", text(&kept.span));
    let mut edits =
        vec![Edit::replace_through(&clauses.from, &[&clauses.filter, &clauses.group], sql)];
    if let Some(at) = find(&clauses.modifiers, &["distinct"])
        && clauses.group.is_empty()
    {
        edits.push(Edit::replace(&clauses.modifiers[at..=at], ""));
    }
    edits
}
