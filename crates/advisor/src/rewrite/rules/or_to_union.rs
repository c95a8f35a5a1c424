//! Gives each branch of an OR a SELECT of its own, and so an index and an order of its own.

use crate::catalog::{ColumnKind, Server, quote};
use crate::evidence::Examined;
use crate::query::{Conjunct, QueryModel, Select};
use crate::rewrite::Draft;
use crate::rewrite::edit::{Edit, clause, operand, order_by, where_all};
use crate::rewrite::parts::{Narrowing, first_of, is_required, other_conditions};
use crate::sql::LimitClause;
use crate::sql::span::{Span, bare, has, text};

const MAX_BRANCHES: usize = 5;

pub(super) fn draft(examined: &Examined, _: &Server) -> Option<Draft> {
    let model = &examined.model;
    let edits = first_of(examined, |select| {
        let or = select.conjuncts.iter().find(|conjunct| is_worth_splitting(model, conjunct))?;
        union_of_rows(model, select, or).or_else(|| union_of_keys(examined, select, or))
    })?;
    let reason = "Each branch of the OR becomes a SELECT of its own, which can use its own index.";
    Some(Draft { edits, reason: reason.into() })
}

/// Branches that start with the same column are a list or a range to the server. One with no column,
/// as in `5 IS NULL OR`, is gone before it plans.
fn is_worth_splitting(model: &QueryModel, or: &Conjunct) -> bool {
    let firsts: Vec<_> = or.branches.iter().map(|branch| model.columns_in(branch).next()).collect();
    (2..=MAX_BRANCHES).contains(&firsts.len())
        && firsts.iter().all(Option::is_some)
        && (firsts.iter().any(|first| *first != firsts[0]) || has(&or.span, &["select"]))
}

/// The ORDER BY and LIMIT for an arm, which must find the skipped rows too.
fn arm_limit(select: &Select, order_by: &str) -> Option<String> {
    match &select.clauses.limit[..] {
        [] => Some(String::new()),
        limit => Some(format!("{order_by} LIMIT {}", LimitClause::read(limit)?.end())),
    }
}

fn arm(list: &str, select: &Select, conditions: Vec<String>, limit: &str) -> String {
    let sql = format!(
        "SELECT {list} FROM {}{}{limit}",
        text(&select.clauses.from),
        where_all(conditions)
    );
    if limit.is_empty() { sql } else { format!("({sql})") }
}

/// The whole SELECT as a union. It needs its ORDER BY among its result columns.
fn union_of_rows(model: &QueryModel, select: &Select, or: &Conjunct) -> Option<Vec<Edit>> {
    let clauses = &select.clauses;
    if select.is_write() || !select.is_plain() {
        return None;
    }
    let columns = model.result_columns(select)?;
    let outer_term = |(term, descends): (Span, bool)| {
        let at = columns.iter().position(|column| match model.column(term) {
            None => column.sql == text(term),
            value => column.value == value,
        })?;
        // A union turns an ENUM into text, which sorts in another way.
        columns[at].definition.is_none_or(|own| own.kind != ColumnKind::Enum).then_some(())?;
        let is_namesake = |name: &String| {
            columns
                .iter()
                .filter(|c| c.name.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(name)))
                .count()
                > 1
        };
        let spelled = bare(term)
            .last()
            .filter(|last| last.name() == columns[at].name && bare(term).len() == 1);
        let name = match &columns[at].name {
            Some(name) if !is_namesake(name) => spelled
                .map_or_else(|| quote(name), |token| text(std::slice::from_ref(token)).into()),
            _ => (at + 1).to_string(),
        };
        Some((name, descends))
    };
    let order: Vec<_> =
        select.terms(&clauses.order).into_iter().map(outer_term).collect::<Option<_>>()?;

    // UNION removes a row that two branches find, and would remove rows that are merely alike.
    let is_unique = select.is_distinct() || model.selects_unique_rows(select);
    let (list, limit) = (
        text(clauses.list.with_before(clauses.modifiers.len())),
        arm_limit(select, &clause("ORDER BY", text(&clauses.order)))?,
    );
    // MySQL 5.7 takes IS NOT TRUE to reject NULL, and so makes an outer join an inner one.
    let has_outer_join = model.nodes.iter().any(|node| node.optional);
    let is_not_true = |condition| match has_outer_join {
        true => format!("NOT COALESCE({condition}, FALSE)"),
        false => format!("({condition}) IS NOT TRUE"),
    };
    let arms = or.branches.iter().enumerate().map(|(at, branch)| {
        let earlier = or.branches[..if is_unique { 0 } else { at }].iter();
        let not_earlier = earlier.map(|earlier| is_not_true(text(earlier)));
        let conditions = [operand(branch)].into_iter().chain(other_conditions(select, or));
        arm(list, select, conditions.chain(not_earlier).collect(), &limit)
    });
    let union = arms.collect::<Vec<_>>().join(if is_unique { " UNION " } else { " UNION ALL " });
    let sql = format!("{union}{}{}", order_by(order), clause("LIMIT", text(&clauses.limit)));
    Some(vec![Edit::replace(&clauses.whole, sql)])
}

/// The statement as it is, joined to the keys that any branch finds. That narrows it, and no more.
fn union_of_keys(examined: &Examined, select: &Select, or: &Conjunct) -> Option<Vec<Edit>> {
    let model = &examined.model;
    let is_one_each = |table: &&_| {
        is_required(model, table) && model.determined_by(select, table.nodes) == select.nodes()
    };
    let table = select.tables.iter().find(is_one_each);
    let is_paged = table.is_some() && select.is_plain() && !select.is_distinct();
    let order = order_by(
        select.terms(&select.clauses.order).iter().map(|&(term, desc)| (text(term), desc)),
    );
    let limit = if is_paged { arm_limit(select, &order)? } else { String::new() };
    let table = table.or(select.tables.iter().find(|table| is_required(model, table)))?;
    let mut matched = Narrowing::new(examined, "matched");
    let list = matched.key_of(model, table)?;
    let arms = or.branches.iter().map(|branch| {
        let conditions = [operand(branch)].into_iter().chain(other_conditions(select, or));
        arm(&list, select, conditions.collect(), &limit)
    });
    Some(matched.join(select, table, &arms.collect::<Vec<_>>().join(" UNION ")))
}
