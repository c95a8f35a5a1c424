//! A query as its arms, and the columns that an arm returns.

use super::{QueryModel, Select};
use crate::catalog::{Column, quote};
use crate::sql::Clauses;
use crate::sql::span::{Span, bracketed, find, has, outermost, range, text};

/// A query with no UNION has one arm.
pub(crate) struct Union<'a> {
    pub arms: Vec<UnionArm<'a>>,
    /// Whether each UNION is a UNION ALL, and whether none is.
    pub keeps_duplicates: bool,
    pub removes_duplicates: bool,
    pub order: Span<'a>,
    pub limit: Span<'a>,
}

pub(crate) struct UnionArm<'a> {
    pub select: &'a Select,
    /// From SELECT to the last of the clauses that are its own.
    pub body: Span<'a>,
    pub is_bracketed: bool,
}

pub(crate) struct ResultColumn<'a> {
    /// `None` for an expression with no alias.
    pub name: Option<String>,
    /// As its own SELECT can name it.
    pub sql: String,
    pub value: Option<super::ColumnRef>,
    pub definition: Option<&'a Column>,
}

impl QueryModel {
    /// `None` for a query with WITH, EXCEPT or INTERSECT, or with a union inside an arm.
    pub fn union<'a>(&'a self, query: Span<'a>) -> Option<Union<'a>> {
        if find(query, &["except", "intersect"]).is_some() {
            return None;
        }
        let joints: Vec<usize> = outermost(query).filter(|&at| query[at].is("union")).collect();
        let last = &query[joints.last().copied().unwrap_or(0)..];
        let tail = &last[find(last, &["order", "limit"]).unwrap_or(last.len())..];
        let (mut arms, mut start, mut alls) = (Vec::new(), 0, 0);
        for end in joints.iter().copied().chain([query.len() - tail.len()]) {
            let mut arm = query.get(start..end)?;
            if arm.first()?.is_any(&["all", "distinct"]) {
                alls += usize::from(arm[0].is("all"));
                arm = &arm[1..];
            }
            let body = bracketed(arm).unwrap_or(arm);
            let select = self.selects.get(&body.first()?.at)?;
            (range(&select.clauses.whole).end >= range(body).end).then_some(())?;
            arms.push(UnionArm { select, body, is_bracketed: body.len() < arm.len() });
            start = end + 1;
        }
        let (order, limit) = tail.split_at(find(tail, &["limit"]).unwrap_or(tail.len()));
        Some(Union {
            keeps_duplicates: alls == joints.len(),
            removes_duplicates: alls == 0,
            order: order.get(2..).unwrap_or_default(),
            limit: limit.get(1..).unwrap_or_default(),
            arms,
        })
    }

    /// `None` if a wildcard stands for the columns of anything but base tables.
    pub fn result_columns(&self, select: &Select) -> Option<Vec<ResultColumn<'_>>> {
        let mut columns = Vec::new();
        for item in &select.items {
            if !item.value.is_empty() {
                let value = self.column(&item.value);
                columns.push(ResultColumn {
                    name: item.name().and_then(|name| name.name()),
                    sql: text(&item.value).into(),
                    definition: value.and_then(|value| self.definition(value)),
                    value,
                });
            }
            for table in select.tables.iter().filter(|table| item.selects_all(table)) {
                let (node, read) = (table.node?, self.read_of(table)?);
                columns.extend(read.table.columns.iter().enumerate().map(|(at, own)| {
                    ResultColumn {
                        name: Some(own.name.clone()),
                        sql: format!("{}.{}", text(&table.name), quote(&own.name)),
                        value: Some(super::ColumnRef { node, column: Some(at) }),
                        definition: Some(own),
                    }
                }));
            }
        }
        // USING gives its columns once.
        (!has(&select.clauses.from, &["using", "natural"])).then_some(columns)
    }
}

impl UnionArm<'_> {
    /// Whether it has an ORDER BY or a LIMIT of its own.
    pub fn is_paged(&self) -> bool {
        let Clauses { order, limit, .. } = &self.select.clauses;
        self.is_bracketed && !(order.is_empty() && limit.is_empty())
    }
}
