//! Gives each arm of a UNION the ORDER BY and the LIMIT of the whole, so that it can stop early.

use crate::catalog::{ColumnKind, Server};
use crate::evidence::Examined;
use crate::query::{QueryModel, ResultColumn, Union};
use crate::rewrite::Draft;
use crate::rewrite::edit::{Edit, order_by};
use crate::rewrite::parts::first_of;
use crate::sql::span::{Span, find, has, items, text};
use crate::sql::{LimitClause, without_direction};

pub(super) fn draft(examined: &Examined, _: &Server) -> Option<Draft> {
    let (model, statement) = (&examined.model, &examined.statement);
    if statement.locks || has(&statement.tokens, &["rand", "sql_calc_found_rows", "rollup"]) {
        return None;
    }
    let whole = model.union(&statement.tokens).and_then(|union| {
        let order = items(union.order).into_iter().map(without_direction).collect();
        edits(model, &union, order, union.limit)
    });
    let edits = whole.or_else(|| {
        first_of(examined, |select| {
            let ([table], clauses) = (&select.tables[..], &select.clauses) else { return None };
            let union = model.union(&table.derived).filter(|union| union.limit.is_empty())?;
            let order = select.terms(&clauses.order);
            let keeps_all = select.is_plain() && !select.is_distinct() && clauses.filter.is_empty();
            let is_column = order.iter().all(|(term, _)| model.column(term).is_some());
            let order = order.iter().map(|&(term, descends)| (&term[term.len() - 1..], descends));
            (keeps_all && is_column)
                .then(|| edits(model, &union, order.collect(), &clauses.limit))?
        })
    })?;
    let reason = "Each SELECT of the UNION gets the ORDER BY and the LIMIT too, so that it stops after \
                  the rows that the page could take from it.";
    Some(Draft { edits, reason: reason.into() })
}

/// Each term of `order` is the name or the position of a result column.
fn edits(
    model: &QueryModel,
    union: &Union,
    order: Vec<(Span, bool)>,
    limit: Span,
) -> Option<Vec<Edit>> {
    let rows = LimitClause::read(limit)?.end();
    let columns = union.arms.iter().map(|arm| model.result_columns(arm.select));
    let columns: Vec<Vec<ResultColumn>> = columns.collect::<Option<_>>()?;
    let position = |&(term, descends): &(Span, bool)| {
        let [only] = term else { return None };
        let at = match only.name() {
            Some(name) => columns[0].iter().position(|column| {
                column.name.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(&name))
            })?,
            None => only.text.parse::<usize>().ok()?.checked_sub(1)?,
        };
        // The union sorts by a type that holds all its arms', which must sort as each of them does.
        let sorting = |arm: &Vec<ResultColumn>| {
            let own = arm.get(at)?.definition.filter(|own| own.kind != ColumnKind::Enum)?;
            let is_time = ["date", "datetime", "timestamp"].contains(&&*own.data_type);
            let is_typed = own.kind == ColumnKind::Scalar && !is_time;
            Some((
                own.kind == ColumnKind::Integer,
                is_time,
                own.collation.clone(),
                is_typed.then(|| own.data_type.clone()),
            ))
        };
        let first = sorting(&columns[0])?;
        columns.iter().all(|arm| sorting(arm).as_ref() == Some(&first)).then_some((at, descends))
    };
    let order: Vec<_> = order.iter().map(position).collect::<Option<_>>()?;
    if order.is_empty()
        || union.arms.len() < 2
        || !(union.keeps_duplicates || union.removes_duplicates)
    {
        return None;
    }

    let mut edits = Vec::new();
    for (arm, columns) in union.arms.iter().zip(&columns).filter(|(arm, _)| !arm.is_paged()) {
        let select = arm.select;
        // An arm's duplicates would fill its limit, and then be removed.
        let is_unique =
            select.is_distinct() || select.is_plain() && model.selects_unique_rows(select);
        if !union.keeps_duplicates && !is_unique || find(arm.body, &["from"]).is_none() {
            continue;
        }
        // In ORDER BY a bare name means a result column of that name first.
        let term = |&(at, descends): &(usize, bool)| {
            let is_hidden = columns.iter().any(|other| {
                other.value != columns[at].value
                    && other.name.as_ref().is_some_and(|name| {
                        columns[at].sql.trim_matches('`').eq_ignore_ascii_case(name)
                    })
            });
            (if is_hidden { (at + 1).to_string() } else { columns[at].sql.clone() }, descends)
        };
        let sql = format!("{}{} LIMIT {rows}", text(arm.body), order_by(order.iter().map(term)));
        edits
            .push(Edit::replace(arm.body, if arm.is_bracketed { sql } else { format!("({sql})") }));
    }
    (!edits.is_empty()).then_some(edits)
}
