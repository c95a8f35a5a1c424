//! Aggregates for the rows that are returned, in place of grouping a whole table and joining that.

use crate::catalog::Server;
use crate::evidence::Examined;
use crate::query::{FromItem, JoinKind, Select};
use crate::rewrite::Draft;
use crate::rewrite::edit::{Edit, clause, operand, where_all};
use crate::rewrite::parts::{first_of, from_outside, is_movable, keep_names, set_filter};
use crate::sql::span::{call, sides, text};

/// Each use becomes a subquery of its own.
const MAX_USES: usize = 4;

pub(super) fn draft(examined: &Examined, _: &Server) -> Option<Draft> {
    let edits = first_of(examined, |select| {
        select.tables.windows(2).find_map(|pair| edits(examined, select, &pair[0], &pair[1]))
    })?;
    let reason = "The totals are worked out only for the rows that are returned, in place of for \
                  every group in the table.";
    Some(Draft { edits, reason: reason.into() })
}

fn edits(
    examined: &Examined,
    select: &Select,
    before: &FromItem,
    derived: &FromItem,
) -> Option<Vec<Edit>> {
    let (model, clauses) = (&examined.model, &select.clauses);
    let inner = model.select_in(&derived.derived)?;
    let is_own = |(_, column): &(_, crate::query::ColumnRef)| derived.nodes == 1 << column.node;
    let uses: Vec<_> = model.names_in(&clauses.list).filter(is_own).collect();
    let elsewhere = model.names_in(&clauses.whole).filter(is_own).count()
        - model.names_in(&derived.on).filter(is_own).count();
    let is_sorted_by = select
        .terms(&clauses.order)
        .iter()
        .any(|(term, _)| model.nodes_in(term) & derived.nodes != 0);
    if !select.is_plain()
        || select.selects_all(derived)
        || !(1..=MAX_USES).contains(&uses.len())
        || elsewhere > uses.len()
        || is_sorted_by
        || !is_movable(examined, inner)
        || inner.clauses.group.is_empty()
        || !inner.clauses.limit.is_empty()
        // A name inside a subquery of the select list could be taken for that subquery's table.
        || uses.iter().any(|(name, _)| !model.select_around(name).is_some_and(|around| std::ptr::eq(around, select)))
    {
        return None;
    }

    let (groups, mut open, mut conditions) = (inner.groups(), inner.groups(), Vec::new());
    for conjunct in &derived.conjuncts {
        let [left, right] = sides(&conjunct.span, "=")?;
        let (own, outer) =
            if model.nodes_in(left) == derived.nodes { (left, right) } else { (right, left) };
        let source = model.source(select, own);
        let is_source = |group: &&[_]| {
            model.column(group).is_some() && model.column(group) == model.column(source)
        };
        (groups.iter().any(is_source) && model.compare_alike(source, outer)).then_some(())?;
        open.retain(|group| !is_source(group));
        conditions.push(format!(
            "{} = {}",
            text(source),
            from_outside(model, select, outer, inner)?
        ));
    }
    open.is_empty().then_some(())?;
    conditions.extend(inner.conjuncts.iter().map(|conjunct| operand(&conjunct.span)));
    let rows = format!("FROM {}{}", text(&inner.clauses.from), where_all(conditions));
    let group_by =
        clause("GROUP BY", &groups.iter().map(|group| text(group)).collect::<Vec<_>>().join(", "));

    let (mut edits, mut named) = (Vec::new(), None);
    for (name, _) in uses {
        let value = &inner.item_named(name.last()?)?.value;
        // With no row, these are NULL as the LEFT JOIN's column was. COUNT would be 0 without a group.
        let is_null_alone = call(value, &["sum", "min", "max", "avg"]).is_some();
        let group_by = if is_null_alone { "" } else { &group_by };
        edits.push(Edit::replace(name, format!("(SELECT {} {rows}{group_by})", text(value))));
        let item =
            select.items.iter().position(|item| crate::sql::span::contains(&item.span, name));
        if std::mem::replace(&mut named, item) != item {
            edits.extend(keep_names(model, name));
        }
    }
    edits.push(Edit::after_through(before.end(), derived.end(), ""));
    if derived.join == JoinKind::Inner {
        let conditions = select.conjuncts.iter().map(|conjunct| operand(&conjunct.span));
        let exists = format!("EXISTS (SELECT 1 {rows})");
        edits.push(set_filter(select, conditions.chain([exists]).collect()));
    }
    Some(edits)
}
