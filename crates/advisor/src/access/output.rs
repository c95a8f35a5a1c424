//! What a query does with the rows that pass its filter: group, sort and limit them.

use std::ops::ControlFlow;

use sqlparser::ast::{
    self, Distinct, Expr, FunctionArguments, GroupByExpr, OrderByKind, OrderBySort, Select,
    SelectItem, visit_expressions,
};

use super::condition::Reader;
use crate::vet::{is_aggregate, top_level};
use crate::{ColumnKind, Explainable, KeyPart};

#[derive(Clone, Debug, Default)]
pub(crate) struct Output {
    /// The order in which the rows are wanted: that of GROUP BY or DISTINCT, else of ORDER BY.
    /// `None` if no index can give it, as with an expression.
    pub order: Option<Vec<KeyPart>>,
    pub grouped: bool,
    /// Whether each group needs only its first or last entry: nothing is counted or summed.
    pub skips: bool,
    /// The argument of MIN or MAX, in a grouped query.
    pub extreme: Option<usize>,
    /// The rows or groups after which reading ends, provided that they come in `order`.
    pub stop_after: Option<u64>,
    /// The most rows that are returned.
    pub limit: Option<u64>,
    /// Whether all rows are aggregated into one.
    pub totals: bool,
}

/// The outermost LIMIT.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Limit {
    pub offset: u64,
    pub rows: u64,
}

impl Limit {
    pub fn of(statement: &Explainable) -> Option<Self> {
        let clause = &statement.pieces[top_level(&statement.pieces, &["limit"])? + 1..];
        let number = |at: usize| clause.get(at)?.text.parse().ok();
        Some(match clause.get(1) {
            Some(piece) if piece.is(",") => Self { offset: number(0)?, rows: number(2)? },
            Some(piece) if piece.is("offset") => Self { offset: number(2)?, rows: number(0)? },
            _ => Self { offset: 0, rows: number(0)? },
        })
    }
}

impl Output {
    pub(super) fn of(
        statement: &Explainable,
        query: &ast::Query,
        select: &Select,
        reader: &Reader,
    ) -> Self {
        let has = |words| statement.pieces.iter().any(|piece| piece.is_any(words));
        let reads_all = has(&["sql_calc_found_rows", "over", "having", "rollup"]);
        let limit = Limit::of(statement).filter(|_| !reads_all);
        let limit = limit.map(|limit| limit.offset.saturating_add(limit.rows));
        let order = order_by(query, select, reader);
        let aggregates = aggregates(query, reader);
        let extreme = aggregates.first().copied().flatten();
        let extreme = extreme.filter(|_| aggregates.iter().all(|column| *column == extreme));

        let group = match &select.group_by {
            GroupByExpr::Expressions(exprs, _) if !exprs.is_empty() => {
                exprs.iter().map(|expr| sort_column(expr, select, reader)).collect()
            }
            // An aggregate of all rows has no order and no early end, except that MIN and MAX
            // are the first row of an order.
            _ if !aggregates.is_empty() => {
                let order = Some(extreme.map(KeyPart::whole).into_iter().collect());
                return Self {
                    order,
                    stop_after: extreme.and(Some(1)),
                    totals: true,
                    ..Self::default()
                };
            }
            _ if select.distinct == Some(Distinct::Distinct) => {
                let column = |item| sortable(item_expr(item)?, reader);
                select.projection.iter().map(column).collect::<Option<Vec<_>>>()
            }
            _ => {
                return Self {
                    order,
                    stop_after: limit,
                    limit: Limit::of(statement).map(|limit| limit.rows),
                    ..Self::default()
                };
            }
        };
        let group: Option<Vec<_>> = group.map(|g| g.into_iter().map(KeyPart::whole).collect());
        let sorted_as_grouped = order.zip(group.as_ref()).is_some_and(|(order, group)| {
            order.len() <= group.len() && order.iter().zip(group).all(|(a, b)| a.column == b.column)
        });
        Self {
            order: group,
            grouped: true,
            skips: aggregates.is_empty() || extreme.is_some(),
            extreme,
            stop_after: limit.filter(|_| sorted_as_grouped),
            ..Self::default()
        }
    }
}

fn order_by(query: &ast::Query, select: &Select, reader: &Reader) -> Option<Vec<KeyPart>> {
    let Some(order_by) = &query.order_by else { return Some(Vec::new()) };
    let OrderByKind::Expressions(terms) = &order_by.kind else { return None };
    // `ORDER BY NULL` asks for no order.
    let terms = terms.iter().filter(
        |term| !matches!(&term.expr, Expr::Value(value) if value.value == ast::Value::Null),
    );
    terms
        .map(|term| {
            let column = sort_column(&term.expr, select, reader)?;
            let descending = term.options.sort == Some(OrderBySort::Desc);
            Some(KeyPart { column, prefix: None, descending })
        })
        .collect()
}

/// The column that a term of ORDER BY or GROUP BY means, by position, by alias or by name.
fn sort_column(term: &Expr, select: &Select, reader: &Reader) -> Option<usize> {
    let expr = match term {
        Expr::Value(value) => {
            let position = value.to_string().parse::<usize>().ok()?.checked_sub(1)?;
            // A wildcard before the position stands for several columns.
            let items = select.projection.get(..=position)?;
            items.iter().map(item_expr).collect::<Option<Vec<_>>>()?.pop()?
        }
        Expr::Identifier(name) => {
            let aliased = select.projection.iter().find_map(|item| match item {
                SelectItem::ExprWithAlias { expr, alias } => {
                    alias.value.eq_ignore_ascii_case(&name.value).then_some(expr)
                }
                _ => None,
            });
            aliased.unwrap_or(term)
        }
        _ => term,
    };
    sortable(expr, reader)
}

/// A prefix keeps no order, so a column must fit in an index whole.
fn sortable(expr: &Expr, reader: &Reader) -> Option<usize> {
    reader.column(expr).filter(|&column| {
        reader.table.columns[column].kind != ColumnKind::Unindexable
            && reader.table.prefix_limit(column).is_none()
    })
}

fn item_expr(item: &SelectItem) -> Option<&Expr> {
    match item {
        SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. } => Some(expr),
        _ => None,
    }
}

/// One entry for each aggregate call: the column if it is the MIN or MAX of one.
fn aggregates(query: &ast::Query, reader: &Reader) -> Vec<Option<usize>> {
    let mut found = Vec::new();
    let _ = visit_expressions(query, |expr| {
        if let Expr::Function(call) = expr
            && let name = call.name.to_string().to_lowercase()
            && is_aggregate(&name)
            && call.over.is_none()
        {
            found.push(match &call.args {
                FunctionArguments::List(list) if name == "min" || name == "max" => {
                    match &list.args[..] {
                        [ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Expr(argument))] => {
                            sortable(argument, reader)
                        }
                        _ => None,
                    }
                }
                _ => None,
            });
        }
        ControlFlow::<()>::Continue(())
    });
    found
}
