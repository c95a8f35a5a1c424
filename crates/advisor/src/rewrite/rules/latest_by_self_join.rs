//! Finds the newest row of each group by one grouped MAX, in place of comparing each row with the
//! others of its group: by a correlated MAX, by NOT EXISTS, or by a LEFT JOIN that finds nothing.

use crate::catalog::Server;
use crate::evidence::Examined;
use crate::query::{Conjunct, FromItem, JoinKind, QueryModel, Select, TableRead};
use crate::rewrite::Draft;
use crate::rewrite::edit::{Edit, clause, operand, where_all};
use crate::rewrite::parts::{
    Narrowing, SubqueryTest, first_of, is_required, other_conditions, set_filter,
};
use crate::sql::span::{Span, bracketed, call, has, sides, text};

/// The second read of the table, which each row is compared with.
struct Others<'a> {
    table: &'a FromItem,
    conditions: &'a [Conjunct],
    /// For a correlated MAX or MIN: the outer column, and whether it is the greatest.
    extreme: Option<(Span<'a>, bool)>,
}

pub(super) fn draft(examined: &Examined, _: &Server) -> Option<Draft> {
    let model = &examined.model;
    let edits = first_of(examined, |select| {
        select.conjuncts.iter().find_map(|test| {
            let others = by_extreme(model, &test.span)
                .or_else(|| by_not_exists(model, &test.span))
                .or_else(|| by_left_join(model, select, test))?;
            edits(examined, select, test, &others)
        })
    })?;
    let reason = "The newest value of each group is found once, in place of comparing every row \
                  with the others of its group.";
    Some(Draft { edits, reason: reason.into() })
}

/// `t.at = (SELECT MAX(u.at) FROM t u WHERE ...)`.
fn by_extreme<'a>(model: &'a QueryModel, test: Span<'a>) -> Option<Others<'a>> {
    let [left, right] = sides(test, "=")?;
    let (outer, query) = if model.column(left).is_some() { (left, right) } else { (right, left) };
    let inner = model.select_in(bracketed(query)?)?;
    let ([item], [table]) = (&inner.items[..], &inner.tables[..]) else { return None };
    let [argument] = call(&item.value, &["max", "min"])?[..] else { return None };
    let is_whole = [&inner.clauses.group, &inner.clauses.having, &inner.clauses.limit];
    (is_twin(model, outer, argument, table) && is_whole.iter().all(|clause| clause.is_empty()))
        .then(|| Others {
            table,
            conditions: &inner.conjuncts,
            extreme: Some((outer, has(&item.value, &["max"]))),
        })
}

/// `NOT EXISTS (SELECT 1 FROM t u WHERE ... AND u.at > t.at)`.
fn by_not_exists<'a>(model: &'a QueryModel, test: Span<'a>) -> Option<Others<'a>> {
    let test = SubqueryTest::of(model, test).filter(|t| t.is_negated && t.column.is_empty())?;
    let inner = model.select_in(test.query)?;
    let [table] = &inner.tables[..] else { return None };
    (inner.is_plain() && inner.clauses.limit.is_empty()).then_some(Others {
        table,
        conditions: &inner.conjuncts,
        extreme: None,
    })
}

/// `LEFT JOIN t u ON ... AND u.at > t.at WHERE u.id IS NULL`.
fn by_left_join<'a>(model: &QueryModel, select: &'a Select, test: &Conjunct) -> Option<Others<'a>> {
    let [column, [null]] = sides(&test.span, "is")? else { return None };
    let column = model.column(column)?;
    let table = select.table_of(column)?;
    let uses = model.columns_in(&select.clauses.whole).filter(|own| own.node == column.node);
    let in_on = model.columns_in(&table.on).filter(|own| own.node == column.node);
    let is_compared = table.conjuncts.iter().any(|conjunct| {
        ["=", "<", ">"]
            .iter()
            .filter_map(|operator| sides(&conjunct.span, operator))
            .flatten()
            .any(|side| model.column(side) == Some(column))
    });
    (null.is("null")
        && table.join == JoinKind::Left
        && (is_compared || !model.definition(column)?.nullable)
        && !select.selects_all(table)
        && uses.count() == in_on.count() + 1)
        .then_some(Others { table, conditions: &table.conjuncts, extreme: None })
}

/// Whether two names are the same column of the same table, the second as read by `others`.
fn is_twin(model: &QueryModel, outer: Span, inner: Span, others: &FromItem) -> bool {
    let (Some(own), Some(other)) = (model.column(outer), model.column(inner)) else { return false };
    let reads = model.nodes[own.node].read.as_ref().zip(model.read_of(others));
    Some(other.node) == others.node
        && own.node != other.node
        && own.column == other.column
        && reads.is_some_and(|(own, other)| std::ptr::eq(&*own.table, &*other.table))
        && model.compare_alike(outer, inner)
}

fn edits(
    examined: &Examined,
    select: &Select,
    test: &Conjunct,
    others: &Others,
) -> Option<Vec<Edit>> {
    let model = &examined.model;
    let (mut groups, mut extreme) = (Vec::new(), others.extreme);
    for condition in others.conditions {
        let outer = |operator| {
            let [left, right] = sides(&condition.span, operator)?;
            let twins = [(left, right, false), (right, left, true)].into_iter();
            twins.into_iter().find(|(outer, inner, _)| is_twin(model, outer, inner, others.table))
        };
        if let Some((column, ..)) = outer("=") {
            groups.push(column);
        } else if let Some((column, is_less)) =
            [(">", true), ("<", false)].into_iter().find_map(|(operator, greater)| {
                outer(operator).map(|(column, _, is_right)| (column, is_right == greater))
            })
        {
            extreme.replace((column, is_less)).is_none().then_some(())?;
        } else if model.nodes_in(&condition.span) != others.table.nodes
            || has(&condition.span, &["select"])
        {
            return None;
        }
    }
    let (ranked, is_greatest) = extreme?;
    let table = select.table_of(model.column(ranked)?).filter(|table| is_required(model, table))?;
    let [own_filter, other_filter] =
        [table, others.table].map(|table| filter(model.read_of(table)));
    // A row that is NULL there, or that the others' filter rejects, has no later one either.
    let keeps_more = others.extreme.is_none()
        && (groups.iter().chain([&ranked]).any(|column| !model.is_never_null(select, column))
            || other_filter.iter().any(|condition| !own_filter.contains(condition)));
    if groups.is_empty() || keeps_more || groups.iter().any(|g| model.nodes_in(g) != table.nodes) {
        return None;
    }

    let mut latest = Narrowing::new(examined, "latest");
    let mut list: Vec<_> = groups.iter().map(|g| latest.column(text(g), "=", text(g))).collect();
    let function = if is_greatest { "MAX" } else { "MIN" };
    list.push(latest.column(&format!("{function}({})", text(ranked)), "=", text(ranked)));
    let picks_groups = |conjunct: &&Conjunct| {
        let is_group = |column| groups.iter().any(|group| model.column(group) == Some(column));
        model.columns_in(&conjunct.span).all(is_group) && !has(&conjunct.span, &["select"])
    };
    let picked =
        select.conjuncts.iter().filter(picks_groups).map(|conjunct| operand(&conjunct.span));
    let groups: Vec<_> = groups.iter().map(|group| text(group)).collect();
    let query = format!(
        "SELECT {} FROM {}{}{}",
        list.join(", "),
        text(&table.span),
        where_all(picked.chain(other_filter)),
        clause("GROUP BY", &groups.join(", "))
    );
    let mut edits = latest.join(select, table, &query);
    edits.push(set_filter(select, other_conditions(select, test)));
    let joined = select.tables.windows(2).find(|pair| std::ptr::eq(&pair[1], others.table));
    edits.extend(joined.map(|pair| Edit::after_through(pair[0].end(), pair[1].end(), "")));
    Some(edits)
}

/// With bare column names, so that they hold for either read of the table.
fn filter(read: Option<&TableRead>) -> Vec<String> {
    let conditions =
        read.iter().flat_map(|read| read.filter.positions().map(|at| &read.conditions[at]));
    conditions.map(|condition| condition.sql.clone()).collect()
}
