//! Joins the rows of a subquery that the server would run again for each row: that of an UPDATE or
//! a DELETE on an older server, and a UNION or a GROUP BY on any.

use crate::catalog::Server;
use crate::evidence::Examined;
use crate::query::{QueryModel, Select};
use crate::rewrite::Draft;
use crate::rewrite::edit::{clause, where_all};
use crate::rewrite::parts::{
    Narrowing, SubqueryTest, first_of, is_required, other_conditions, set_filter, table_name,
};
use crate::sql::span::{Span, call, range, sides, text};

/// The values that a column must be among: a select item and the rest of its SELECT, for each arm.
struct Members<'a> {
    column: Span<'a>,
    arms: Vec<(Span<'a>, String)>,
}

pub(super) fn draft(examined: &Examined, server: &Server) -> Option<Draft> {
    let model = &examined.model;
    first_of(examined, |select| {
        let runs_again = select.is_write() && !server.joins_subqueries_of_writes();
        select.conjuncts.iter().find_map(|conjunct| {
            let test = SubqueryTest::of(model, &conjunct.span).filter(|test| !test.is_negated)?;
            let is_joined_anyway =
                !runs_again && model.select_in(test.query).is_some_and(Select::is_plain);
            if is_joined_anyway {
                return None;
            }
            let Members { column, arms } =
                by_in(model, &test).or_else(|| by_exists(model, &test))?;
            let table = select.table_of(model.column(column)?).filter(|t| is_required(model, t))?;
            // Values that are distinct by one collation can be equal by another.
            let is_alike = |value: Span| {
                let extreme = call(value, &["min", "max"]).and_then(|all| all.first().copied());
                let value = extreme.unwrap_or(value);
                model.column(value).is_some() && model.compare_alike(column, value)
            };
            if !arms.iter().all(|(value, _)| is_alike(value)) {
                return None;
            }
            let mut matched = Narrowing::new(examined, "matched");
            let arm = |(at, (value, rest)): (usize, &(Span, String))| match (at, arms.len()) {
                (0, 1) => format!(
                    "SELECT DISTINCT {} {rest}",
                    matched.column(text(value), "=", text(column))
                ),
                (0, _) => {
                    format!("SELECT {} {rest}", matched.column(text(value), "=", text(column)))
                }
                _ => format!("SELECT {} {rest}", text(value)),
            };
            let query = arms.iter().enumerate().map(arm).collect::<Vec<_>>().join(" UNION ");
            let mut edits = matched.join(select, table, &query);
            edits.push(set_filter(select, other_conditions(select, conjunct)));
            let reason = format!(
                "As a join, the subquery runs once and its rows are looked up in {0}, in place of \
                 testing every row of {0}.",
                table_name(model, table)
            );
            Some(Draft { edits, reason })
        })
    })
}

fn by_in<'a>(model: &'a QueryModel, test: &SubqueryTest<'a>) -> Option<Members<'a>> {
    let union = model.union(test.query).filter(|union| union.limit.is_empty())?;
    let arms = union.arms.iter().map(|arm| {
        let ([item], clauses) = (&arm.select.items[..], &arm.select.clauses) else { return None };
        // The item loses its alias, which these two clauses could name.
        let needs_alias =
            item.alias.is_some() && !(clauses.group.is_empty() && clauses.having.is_empty());
        let rest = &arm.body[range(&item.span).end - range(arm.body).start..];
        (!needs_alias && !arm.is_paged()).then(|| (&*item.value, text(rest).to_owned()))
    });
    let arms = arms.collect::<Option<_>>()?;
    (!test.column.is_empty() && model.outer_nodes(test.query) == 0)
        .then_some(Members { column: test.column, arms })
}

/// EXISTS with one equality to the outer row is IN.
fn by_exists<'a>(model: &'a QueryModel, test: &SubqueryTest<'a>) -> Option<Members<'a>> {
    let (inner, outer) = (model.select_in(test.query)?, model.outer_nodes(test.query));
    let is_outer = |span: Span| model.nodes_in(span) & outer != 0;
    let mut links = inner.conjuncts.iter().filter(|conjunct| is_outer(&conjunct.span));
    let (link, None) = (links.next()?, links.next()) else { return None };
    let [left, right] = sides(&link.span, "=")?;
    let (column, value) = if is_outer(left) { (left, right) } else { (right, left) };
    let from = clause("FROM", text(&inner.clauses.from));
    let rest = format!("{}{}", from.trim_start(), where_all(other_conditions(inner, link)));
    (test.column.is_empty()
        && inner.is_plain()
        && inner.clauses.limit.is_empty()
        && !is_outer(&inner.clauses.from)
        && !is_outer(value))
    .then(|| Members { column, arms: vec![(value, rest)] })
}
