//! What a query does with the rows that pass its filter: group, sort and limit them.

use sqlparser::ast::{
    self, Distinct, Expr, FunctionArguments, GroupByExpr, LimitClause, OrderByKind, OrderBySort,
    Select, SelectItem, SetExpr,
};

use super::reader::Reader;
use super::scope::walk;
use crate::catalog::KeyPart;
use crate::sql::is_aggregate;

#[derive(Clone, Debug, Default)]
pub(crate) struct ReadOutput {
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
    /// Whether all rows are aggregated into one.
    pub totals: bool,
}

/// The clauses of one block that model its result.
pub(super) struct Wanted<'a> {
    pub select: &'a Select,
    /// Holds ORDER BY and LIMIT.
    pub clauses: Option<&'a ast::Query>,
    /// Whether SQL_CALC_FOUND_ROWS makes the server read past the limit.
    pub counts_all: bool,
    /// Whether a row of one table can come out several times.
    pub joined: bool,
}

impl Wanted<'_> {
    pub fn sorts(&self) -> bool {
        self.clauses.is_some_and(|query| query.order_by.is_some())
            || self.select.distinct == Some(Distinct::Distinct)
            || !group_by(self.select).is_empty()
    }

    pub fn most_rows(&self) -> Option<u64> {
        let totals = group_by(self.select).is_empty() && self.aggregates();
        if totals { Some(1) } else { self.limit() }
    }

    pub fn aggregates(&self) -> bool {
        self.calls(is_aggregate_call)
    }

    pub fn windows(&self) -> bool {
        self.calls(|call| call.over.is_some())
    }

    fn limit(&self) -> Option<u64> {
        let number = |expr: &Expr| expr.to_string().parse::<u64>().ok();
        let (rows, offset) = match self.clauses?.limit_clause.as_ref()? {
            LimitClause::LimitOffset { limit, offset, .. } => {
                (limit.as_ref()?, offset.as_ref().map(|offset| &offset.value))
            }
            LimitClause::OffsetCommaLimit { offset, limit } => (limit, Some(offset)),
        };
        Some(number(rows)?.saturating_add(offset.and_then(number).unwrap_or(0)))
    }

    fn calls(&self, is_wanted: fn(&ast::Function) -> bool) -> bool {
        let mut found = false;
        self.each_call(|call| found |= is_wanted(call));
        found
    }

    fn each_call(&self, mut visit: impl FnMut(&ast::Function)) {
        let mut visit = |expr: &Expr| {
            if let Expr::Function(call) = expr {
                visit(call);
            }
        };
        walk(&self.select.projection, &mut visit);
        walk(&self.select.having, &mut visit);
        self.clauses.iter().for_each(|query| walk(&query.order_by, &mut visit));
    }
}

/// Whether each row that passes the filter comes out as it is.
pub(super) fn is_plain(select: &Select) -> bool {
    let wanted = Wanted { select, clauses: None, counts_all: false, joined: false };
    group_by(select).is_empty()
        && select.having.is_none()
        && !wanted.aggregates()
        && !wanted.windows()
}

/// The SELECT of a query that the server can merge into the block around it. `tests` is for IN and
/// EXISTS, to which duplicates and limits are nothing.
pub(super) fn mergeable(query: &ast::Query, tests: bool) -> Option<&Select> {
    let SetExpr::Select(select) = &*query.body else { return None };
    let merges = query.with.is_none()
        && (tests || query.limit_clause.is_none())
        && !select.from.is_empty()
        && (tests || select.distinct != Some(Distinct::Distinct));
    (merges && is_plain(select)).then_some(select)
}

impl ReadOutput {
    pub(super) fn of(wanted: &Wanted, reader: &Reader) -> Self {
        let select = wanted.select;
        let rolls_up =
            matches!(&select.group_by, GroupByExpr::Expressions(_, with) if !with.is_empty());
        let reads_all =
            wanted.counts_all || rolls_up || select.having.is_some() || wanted.windows();
        let limit = if reads_all { None } else { wanted.limit() };
        let order = order_by(wanted, reader);
        let aggregates = aggregates(wanted, reader);
        let extreme = match aggregates[..] {
            [first, ..] if !wanted.joined && aggregates.iter().all(|&c| c == first) => first,
            _ => None,
        };
        let key = reader.table.primary_key();
        let has_key = |columns: &[Option<usize>]| {
            !key.is_empty() && key.iter().all(|part| columns.contains(&Some(part.column)))
        };
        let plain = |order| Self { order, stop_after: limit, ..Self::default() };

        let group: Vec<Option<usize>> = match group_by(select) {
            // An aggregate of all rows has no order and no early end, except that MIN and MAX
            // are the first row of an order.
            [] if !aggregates.is_empty() => {
                let order = Some(extreme.map(KeyPart::whole).into_iter().collect());
                return Self {
                    order,
                    stop_after: extreme.and(Some(1)),
                    totals: true,
                    ..Self::default()
                };
            }
            [] if select.distinct == Some(Distinct::Distinct) => {
                let column = |item| sortable(item_expr(item)?, reader);
                let columns: Vec<_> = select.projection.iter().map(column).collect();
                // Whole rows are made distinct as they come, in any order.
                if has_key(&columns) || select.projection.iter().any(|i| item_expr(i).is_none()) {
                    return plain(order);
                }
                columns
            }
            [] => return plain(order),
            exprs => exprs.iter().map(|expr| sort_column(expr, select, reader)).collect(),
        };
        if has_key(&group) && !wanted.joined && aggregates.is_empty() {
            return plain(order);
        }
        let group: Option<Vec<_>> = group.into_iter().map(|c| c.map(KeyPart::whole)).collect();
        let sorted_as_grouped = order.zip(group.as_ref()).is_some_and(|(order, group)| {
            order.len() <= group.len() && order.iter().zip(group).all(|(a, b)| a.column == b.column)
        });
        Self {
            order: group,
            grouped: true,
            skips: !wanted.joined && (aggregates.is_empty() || extreme.is_some()),
            extreme,
            stop_after: if sorted_as_grouped { limit } else { None },
            totals: false,
        }
    }
}

fn group_by(select: &Select) -> &[Expr] {
    match &select.group_by {
        GroupByExpr::Expressions(exprs, _) => exprs,
        GroupByExpr::All(_) => &[],
    }
}

fn order_by(wanted: &Wanted, reader: &Reader) -> Option<Vec<KeyPart>> {
    let order_by = wanted.clauses.and_then(|query| query.order_by.as_ref());
    let (Some(order_by), select) = (order_by, wanted.select) else { return Some(Vec::new()) };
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
    reader.column(expr).filter(|&column| reader.table.can_index_whole(column))
}

pub(super) fn item_expr(item: &SelectItem) -> Option<&Expr> {
    match item {
        SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. } => Some(expr),
        _ => None,
    }
}

/// One entry for each aggregate call: the column if it is the MIN or MAX of one.
fn aggregates(wanted: &Wanted, reader: &Reader) -> Vec<Option<usize>> {
    let extreme = |call: &ast::Function| {
        let FunctionArguments::List(list) = &call.args else { return None };
        let [ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Expr(argument))] = &list.args[..]
        else {
            return None;
        };
        let is_extreme = ["min", "max"].contains(&&*call.name.to_string().to_lowercase());
        if is_extreme { sortable(argument, reader) } else { None }
    };
    let mut found = Vec::new();
    wanted.each_call(|call| found.extend(is_aggregate_call(call).then(|| extreme(call))));
    found
}

fn is_aggregate_call(call: &ast::Function) -> bool {
    call.over.is_none() && is_aggregate(&call.name.to_string().to_lowercase())
}
