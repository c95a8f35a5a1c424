//! A SELECT as it is written, for the rules that word it anew.

use super::{ColumnRef, Nodes, QueryModel, TableRead};
use crate::sql::span::{Excerpt, Span, contains, has, items, range};
use crate::sql::{Clauses, SqlToken, without_direction};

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

    /// The SELECT that a span holds, and nothing else.
    pub fn select_in(&self, query: Span) -> Option<&Select> {
        let select = self.selects.get(&query.first()?.at)?;
        (select.clauses.whole.len() == query.len()).then_some(select)
    }

    /// The nodes that a subquery names and does not read itself.
    pub fn outer_nodes(&self, query: Span) -> Nodes {
        let own = self.selects.range(range(query)).map(|(_, select)| select.nodes());
        own.fold(self.nodes_in(query), |nodes, own| nodes & !own)
    }

    /// The nodes whose columns are in the select list, by name or by a wildcard.
    pub fn nodes_selected(&self, select: &Select) -> Nodes {
        let whole = select.tables.iter().filter(|table| select.selects_all(table));
        whole.fold(self.nodes_in(&select.clauses.list), |nodes, table| nodes | table.nodes)
    }
}

impl Select {
    pub fn nodes(&self) -> Nodes {
        self.tables.iter().fold(0, |nodes, table| nodes | table.nodes)
    }

    pub fn is_distinct(&self) -> bool {
        has(&self.clauses.modifiers, &["distinct", "distinctrow"])
    }

    /// Whether it stands for an UPDATE or a DELETE.
    pub fn is_write(&self) -> bool {
        self.clauses.list.is_empty()
    }

    /// Whether it neither groups nor aggregates.
    pub fn is_plain(&self) -> bool {
        !self.aggregates && self.clauses.group.is_empty() && self.clauses.having.is_empty()
    }

    pub fn selects_all(&self, table: &FromItem) -> bool {
        self.items.iter().any(|item| item.selects_all(table))
    }

    /// The conditions that every row meets: those of inner joins, and of WHERE.
    pub fn filters(&self) -> impl Iterator<Item = &Conjunct> {
        let inner = self.tables.iter().filter(|table| table.join == JoinKind::Inner);
        inner.flat_map(|table| &table.conjuncts).chain(&self.conjuncts)
    }

    pub fn table_of(&self, column: ColumnRef) -> Option<&FromItem> {
        self.tables.iter().find(|table| table.node == Some(column.node))
    }

    pub fn groups(&self) -> Vec<Span<'_>> {
        self.terms(&self.clauses.group).into_iter().map(|(term, _)| term).collect()
    }

    pub fn item_named(&self, name: &SqlToken) -> Option<&SelectItem> {
        self.items.iter().find(|item| item.name().is_some_and(|own| own.has_name_of(name)))
    }

    /// The terms of ORDER BY or GROUP BY without their directions, each with whether it descends.
    /// An alias or a position gives the select item that it stands for.
    pub fn terms<'a>(&'a self, clause: Span<'a>) -> Vec<(Span<'a>, bool)> {
        let term = |term: Span<'a>| {
            let (term, descends) = without_direction(term);
            (self.item(term).map_or(term, |item| &item.value), descends)
        };
        items(clause).into_iter().map(term).collect()
    }

    fn item(&self, term: Span) -> Option<&SelectItem> {
        let [only] = term else { return None };
        if !only.is_name() {
            // A wildcard before the position stands for several columns.
            let before = self.items.get(..only.text.parse().ok()?)?;
            return before.iter().all(|item| !item.value.is_empty()).then_some(before.last()?);
        }
        self.item_named(only)
    }
}

impl SelectItem {
    /// Its alias, or the column that it is nothing but.
    pub fn name(&self) -> Option<&SqlToken> {
        let is_column = self.value.iter().all(|token| token.is_name() || token.is("."))
            && self.value.iter().skip(1).step_by(2).all(|token| token.is("."));
        match &self.alias {
            Some(alias) => alias.first(),
            None if is_column => self.value.last(),
            None => None,
        }
    }

    /// Whether it is a wildcard that stands for the columns of a table.
    pub fn selects_all(&self, table: &FromItem) -> bool {
        self.value.is_empty()
            && match &self.span[..] {
                [.., name, _, _] => name.has_name_of(&table.name[0]),
                _ => true,
            }
    }
}

impl FromItem {
    /// The last of its parts in the text.
    pub fn end(&self) -> Span<'_> {
        if self.on.is_empty() { &self.span } else { &self.on }
    }
}
