//! Finds the keys of the page first, and only then fetches, joins and aggregates its rows.

use crate::catalog::Server;
use crate::evidence::Examined;
use crate::query::{FromItem, JoinKind, Select};
use crate::rewrite::Draft;
use crate::rewrite::edit::{Edit, clause, operand, order_by};
use crate::rewrite::parts::{
    Narrowing, first_of, from_only, is_required, primary_key, set_filter, table_name,
};
use crate::sql::span::text;
use crate::sql::{LimitClause, is_aggregate};

/// Skipping fewer rows costs less than the join that would spare it.
const DEEP_OFFSET: u64 = 100;

pub(super) fn draft(examined: &Examined, _: &Server) -> Option<Draft> {
    first_of(examined, |select| {
        let limit = LimitClause::read(&select.clauses.limit)?;
        let is_deep = limit.offset >= DEEP_OFFSET;
        let (table, edits) = select
            .tables
            .iter()
            .find_map(|table| Some((table, edits(examined, select, table, is_deep)?)))?;
        let name = table_name(&examined.model, table);
        let reason = if select.tables.len() == 1 {
            format!(
                "The offset skips over keys of {name}, and only the rows of the page are fetched."
            )
        } else {
            format!("The page of {name} is picked first, and only its rows are joined to the rest.")
        };
        Some(Draft { edits, reason })
    })
}

/// `table` must have one row for each row of the result.
fn edits(
    examined: &Examined,
    select: &Select,
    table: &FromItem,
    is_deep: bool,
) -> Option<Vec<Edit>> {
    let (model, clauses) = (&examined.model, &select.clauses);
    let (groups, order) = (select.groups(), select.terms(&clauses.order));
    let loose = select.nodes() & !model.determined_by(select, table.nodes);
    let is_own = |term: &[crate::sql::SqlToken]| {
        model.nodes_in(term) & loose == 0
            && !term
                .windows(2)
                .any(|call| is_aggregate(&call[0].text.to_lowercase()) && call[1].is("("))
    };
    let has_one_each = if groups.is_empty() {
        !select.aggregates && loose == 0 && is_deep
    } else {
        model.is_key(&groups, table)
            && groups.iter().all(|group| is_own(group))
            && (is_deep || loose != 0)
    };
    if !has_one_each
        || !is_required(model, table)
        || select.is_distinct() && !model.selects_key(select, table)
        || !order.iter().all(|(term, _)| is_own(term))
    {
        return None;
    }

    // A LEFT JOIN that neither the filter nor the order names has no say in the page.
    let terms = order.iter().map(|(term, _)| model.nodes_in(term));
    let mut paging = terms.fold(model.nodes_in(&clauses.filter), |nodes, more| nodes | more);
    for table in select.tables.iter().rev() {
        if table.join == JoinKind::Inner || table.nodes & paging != 0 {
            paging |= table.nodes | model.nodes_in(&table.on);
        }
    }
    let mut page = Narrowing::new(examined, "page");
    let group_by =
        if paging & loose == 0 { String::new() } else { primary_key(model, table)?.join(", ") };
    let query = format!(
        "SELECT {} FROM {}{}{}{} LIMIT {}",
        page.key_of(model, table)?,
        from_only(select, paging),
        clause("WHERE", text(&clauses.filter)),
        clause("GROUP BY", &group_by),
        order_by(order.iter().map(|&(term, descends)| (text(term), descends))),
        text(&clauses.limit)
    );
    let mut edits = page.join(select, table, &query);
    // What is true of the page's rows need not be tested again. What joins other tables must be.
    let rest = select
        .conjuncts
        .iter()
        .filter(|c| model.nodes_in(&c.span) & select.nodes() & !table.nodes != 0);
    edits.push(set_filter(select, rest.map(|conjunct| operand(&conjunct.span)).collect()));
    edits.push(Edit::replace(clauses.limit.with_before(1), ""));
    Some(edits)
}
