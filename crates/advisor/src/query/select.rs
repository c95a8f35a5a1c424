//! A SELECT as it is written, for the rules that word it anew.

use super::{ColumnRef, Nodes, QueryModel, TableRead};
use crate::sql::span::{Excerpt, Span, contains, has, items};
use crate::sql::{Clauses, Explainable};

#[derive(Clone, Debug, Default)]
pub(crate) struct Select {
    /// In the last arm of a union without brackets, the order and the limit are the union's.
    pub clauses: Clauses,
    pub tables: Vec<FromItem>,
    /// The operands of the ANDs of WHERE.
    pub conjuncts: Vec<Conjunct>,
    pub items: Vec<SelectItem>,
    /// Whether it calls an aggregate function, and whether a window function.
    pub aggregates: bool,
    pub windows: bool,
    pub in_union: bool,
}

/// One of the conditions that AND joins, without its brackets.
#[derive(Clone, Debug)]
pub(crate) struct Conjunct {
    pub span: Excerpt,
    /// The operands of its ORs. One, if it has none.
    #[expect(dead_code)]
    pub branches: Vec<Excerpt>,
}

#[derive(Clone, Debug)]
pub(crate) struct SelectItem {
    pub span: Excerpt,
    /// Without its alias. Empty for `*` and `t.*`.
    pub value: Excerpt,
    pub alias: Option<Excerpt>,
}

#[derive(Clone, Debug)]
pub(crate) struct FromItem {
    /// The table's name or the derived table, with its alias and index hints.
    pub span: Excerpt,
    /// The name that qualifies its columns.
    pub name: Excerpt,
    /// More than one, if it is a derived table that the server merges.
    pub nodes: Nodes,
    /// Its node, if it is a base table.
    pub node: Option<usize>,
    /// The query of a derived table, without its brackets.
    #[expect(dead_code)]
    pub derived: Excerpt,
    pub join: JoinKind,
    pub on: Excerpt,
    /// The operands of the ANDs of `on`.
    pub conjuncts: Vec<Conjunct>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum JoinKind {
    /// Also the first table, and one after a comma.
    Inner,
    Left,
    /// RIGHT, NATURAL, STRAIGHT_JOIN, USING, or a part of a bracketed join.
    Other,
}

impl QueryModel {
    /// The innermost SELECT that a span is part of.
    pub fn select_around(&self, span: Span) -> Option<&Select> {
        let before = self.selects.range(..=span.first()?.at).rev().map(|(_, select)| select);
        before.into_iter().find(|select| contains(&select.clauses.whole, span))
    }

    /// Whether a span is part of a result column with no alias, which is named by its own text.
    pub fn names_result(&self, span: Span) -> bool {
        let mut all = self.selects.values().flat_map(|select| &select.items);
        all.any(|item| item.alias.is_none() && contains(&item.span, span))
    }

    pub fn read_of(&self, table: &FromItem) -> Option<&TableRead> {
        self.nodes[table.node?].read.as_ref()
    }

    /// Whether the tables and clauses of a SELECT can be moved with nothing to see but its rows.
    pub fn may_restructure(&self, select: &Select, statement: &Explainable) -> bool {
        // A subquery takes no locks for the outer FOR UPDATE, RAND() is drawn anew for each row
        // that is considered, and a hint may name the tables that move.
        let telling = ["rand", "uuid", "sysdate", "rollup", "straight_join", "sql_calc_found_rows"];
        let has_hint = statement.tokens.iter().any(|token| token.text.starts_with("/*+"));
        !(statement.locks
            || has_hint
            || select.windows
            || select.in_union
            || !select.clauses.having.is_empty()
            || has(&select.clauses.whole, &telling)
            || self.names_result(&select.clauses.whole))
    }

    /// The nodes whose columns are in the select list, by name or by a wildcard.
    pub fn nodes_selected(&self, select: &Select) -> Nodes {
        let whole = select.tables.iter().filter(|table| select.selects_all(table));
        whole.fold(self.nodes_in(&select.clauses.list), |nodes, table| nodes | table.nodes)
    }

    /// Whether the select list tells the rows of a table apart.
    pub fn selects_key(&self, select: &Select, table: &FromItem) -> bool {
        let values: Vec<Span> = select.items.iter().map(|item| &*item.value).collect();
        let has_key = self.read_of(table).is_some_and(|read| !read.table.primary_key().is_empty());
        has_key && select.selects_all(table) || self.is_key(&values, table)
    }

    /// Whether the expressions include a unique key of a table that cannot be NULL.
    pub fn is_key(&self, expressions: &[Span], table: &FromItem) -> bool {
        let (Some(node), Some(read)) = (table.node, self.read_of(table)) else { return false };
        let is_given = |column: usize| {
            let own = Some(ColumnRef { node, column: Some(column) });
            !read.table.columns[column].nullable
                && expressions.iter().any(|e| self.column(e) == own)
        };
        let mut keys = read.table.usable_indexes().filter(|(index, _)| index.unique);
        keys.any(|(_, key)| key.iter().all(|part| is_given(part.column)))
    }
}

impl Select {
    pub fn nodes(&self) -> Nodes {
        self.tables.iter().fold(0, |nodes, table| nodes | table.nodes)
    }

    pub fn is_distinct(&self) -> bool {
        has(&self.clauses.modifiers, &["distinct", "distinctrow"])
    }

    /// Whether a wildcard stands for the columns of a table.
    pub fn selects_all(&self, table: &FromItem) -> bool {
        self.items.iter().filter(|item| item.value.is_empty()).any(|item| match &item.span[..] {
            [.., name, _, _] => name
                .name()
                .zip(table.name[0].name())
                .is_some_and(|(a, b)| a.eq_ignore_ascii_case(&b)),
            _ => true,
        })
    }

    /// The terms of ORDER BY or GROUP BY without their directions, each with whether it descends.
    /// An alias or a position gives the select item that it stands for.
    pub fn terms<'a>(&'a self, clause: Span<'a>) -> Vec<(Span<'a>, bool)> {
        let term = |term: Span<'a>| {
            let (term, descends) = match term {
                [term @ .., last] if last.is_any(&["asc", "desc"]) => (term, last.is("desc")),
                term => (term, false),
            };
            (self.item(term).map_or(term, |item| &item.value), descends)
        };
        items(clause).into_iter().map(term).collect()
    }

    fn item(&self, term: Span) -> Option<&SelectItem> {
        let [only] = term else { return None };
        let Some(name) = only.name() else {
            // A wildcard before the position stands for several columns.
            let before = self.items.get(..only.text.parse().ok()?)?;
            return before.iter().all(|item| !item.value.is_empty()).then_some(before.last()?);
        };
        let is_named = |alias: &Excerpt| {
            let alias = alias.first().and_then(|token| token.name());
            alias.is_some_and(|alias| alias.eq_ignore_ascii_case(&name))
        };
        self.items.iter().find(|item| item.alias.as_ref().is_some_and(is_named))
    }
}
