//! Reads a FROM clause into nodes, and the joins between them.

use std::ops::Range;

use sqlparser::ast::{
    Ident, JoinConstraint, JoinOperator, ObjectName, Query, Select, TableAlias, TableFactor,
    TableWithJoins,
};

use super::blocks::Builder;
use super::output::mergeable;
use super::scope::{InScope, Scope};
use super::{ColumnRef, FromItem, JoinKind, Node, Nodes, TableRead, members};

pub(super) struct Join<'q> {
    pub constraint: &'q JoinConstraint,
    /// Of a RIGHT JOIN, the sides are swapped.
    pub left: JoinSide,
    pub right: JoinSide,
    /// Whether a left row is kept without a match.
    pub outer: bool,
}

pub(super) struct JoinSide {
    pub nodes: Nodes,
    /// Positions in [`Scope::relations`].
    pub relations: Range<usize>,
}

/// What a FROM clause holds, as far as it has been read.
#[derive(Default)]
struct Found<'q> {
    joins: Vec<Join<'q>>,
    tables: Vec<FromItem>,
}

impl Builder<'_> {
    pub fn from<'q>(
        &mut self,
        select: &'q Select,
        scope: &mut Scope,
        block: usize,
    ) -> Option<(Nodes, Vec<Join<'q>>, Vec<FromItem>)> {
        let (mut nodes, mut found) = (0, Found::default());
        for chain in &select.from {
            nodes |= self.chain(chain, scope, block, &mut found)?;
        }
        if select.select_modifiers.as_ref().is_some_and(|modifiers| modifiers.straight_join) {
            members(nodes).for_each(|at| self.model.nodes[at].after |= nodes & ((1 << at) - 1));
        }
        Some((nodes, found.joins, found.tables))
    }

    fn chain<'q>(
        &mut self,
        chain: &'q TableWithJoins,
        scope: &mut Scope,
        block: usize,
        found: &mut Found<'q>,
    ) -> Option<Nodes> {
        use JoinOperator as Op;
        let first = scope.relations.len();
        let mut nodes = self.factor(&chain.relation, scope, block, found)?;
        for join in &chain.joins {
            let middle = scope.relations.len();
            let added = self.factor(&join.relation, scope, block, found)?;
            let left = JoinSide { nodes, relations: first..middle };
            let right = JoinSide { nodes: added, relations: middle..scope.relations.len() };
            let (constraint, left, right, outer) = match &join.join_operator {
                Op::Join(on) | Op::Inner(on) | Op::CrossJoin(on) => (on, left, right, false),
                Op::StraightJoin(on) => {
                    members(added).for_each(|at| self.model.nodes[at].after |= nodes);
                    (on, left, right, false)
                }
                Op::Left(on) | Op::LeftOuter(on) => (on, left, right, true),
                Op::Right(on) | Op::RightOuter(on) => (on, right, left, true),
                _ => return None,
            };
            self.note_join(found.tables.last_mut()?, &join.join_operator, constraint)?;
            found.joins.push(Join { constraint, left, right, outer });
            nodes |= added;
        }
        Some(nodes)
    }

    fn factor<'q>(
        &mut self,
        factor: &'q TableFactor,
        scope: &mut Scope,
        block: usize,
        found: &mut Found<'q>,
    ) -> Option<Nodes> {
        let before = self.model.blocks[block].nodes;
        let mut node = None;
        let (mut relation, alias) = match factor {
            TableFactor::NestedJoin { table_with_joins, .. } => {
                let first = found.tables.len();
                let nodes = self.chain(table_with_joins, scope, block, found);
                found.tables[first..].iter_mut().for_each(|table| table.join = JoinKind::Other);
                return nodes;
            }
            TableFactor::Table { name, alias, .. } => {
                let (relation, base) = self.named_table(name, scope, block)?;
                node = base;
                (relation, alias)
            }
            TableFactor::Derived { subquery, alias, lateral, .. } => {
                let nothing = Scope::default();
                let visible = if *lateral { &*scope } else { scope.outer.unwrap_or(&nothing) };
                (self.derived(subquery, alias.as_ref(), visible, block)?, alias)
            }
            TableFactor::JsonTable { alias, json_expr, .. } => {
                let after = self.expressions(json_expr, scope, block, false)? & before;
                (self.opaque(Node { after, ..Node::default() }, block)?, alias)
            }
            _ => return None,
        };
        if let Some(alias) = alias {
            relation.name = alias.name.value.to_lowercase();
        }
        scope.relations.push(relation);
        let nodes = self.model.blocks[block].nodes & !before;
        found.tables.push(self.note_table(factor, alias.as_ref(), nodes, node)?);
        Some(nodes)
    }

    /// Gives the node too, if the name is that of a base table.
    fn named_table(
        &mut self,
        name: &ObjectName,
        scope: &Scope,
        block: usize,
    ) -> Option<(InScope, Option<usize>)> {
        let parts: Vec<&Ident> = name.0.iter().filter_map(|part| part.as_ident()).collect();
        let (name, database) = parts.split_last()?;
        let database = database.last().map(|name| &name.value);
        let same =
            |other: &Ident| database.is_none() && other.value.eq_ignore_ascii_case(&name.value);
        let named = |relation| (InScope { name: name.value.to_lowercase(), ..relation }, None);
        for around in scope.outwards() {
            if around.inside.is_some_and(same) {
                return self.opaque(Node::default(), block).map(named);
            }
            if let Some(at) = around.ctes.iter().position(|cte| same(&cte.alias.name)) {
                let cte = &around.ctes[at];
                let visible = Scope {
                    relations: Vec::new(),
                    ctes: &around.ctes[..at],
                    inside: around.recursive.then_some(&cte.alias.name),
                    ..*around
                };
                return self.derived(&cte.query, Some(&cte.alias), &visible, block).map(named);
            }
        }
        let mut tables = self.tables.iter();
        let found = tables.find(|(n, _)| n.table == name.value && n.database.as_ref() == database);
        let Some((_, table)) = found else {
            if !name.value.eq_ignore_ascii_case("dual") {
                self.model.unknown_tables.push(name.value.clone());
            }
            return self.opaque(Node::default(), block).map(named);
        };
        let (alias, locks) = (table.name.clone(), self.statement.locks);
        let read = Some(TableRead { table: table.clone(), alias, locks, ..TableRead::default() });
        let node = self.add_node(Node { read, ..Node::default() }, block)?;
        let columns = table.columns.iter().enumerate();
        let columns =
            columns.map(|(at, c)| (c.name.to_lowercase(), ColumnRef { node, column: Some(at) }));
        let name = name.value.to_lowercase();
        Some((InScope { name, columns: columns.collect(), open: None }, Some(node)))
    }

    /// The server merges a plain derived table into the block around it, and fills any other first.
    fn derived(
        &mut self,
        query: &Query,
        alias: Option<&TableAlias>,
        visible: &Scope,
        block: usize,
    ) -> Option<InScope> {
        let before = self.model.blocks[block].nodes;
        let Some(select) = mergeable(query, false) else {
            let (arms, needs) = self.nested(query, visible, None)?;
            return self.opaque(
                Node {
                    arms,
                    after: needs & before,
                    lateral: needs & before != 0,
                    ..Node::default()
                },
                block,
            );
        };
        let scope = self.rows(select, visible, block, 0)?;
        let projected = self.project(select, &scope, block)?;
        let node = members(self.model.blocks[block].nodes & !before).next()?;
        let renamed = alias.map(|alias| &alias.columns[..]).unwrap_or_default();
        let columns = projected.into_iter().enumerate().map(|(at, (name, place))| {
            let name = renamed.get(at).map_or(name, |column| column.name.value.to_lowercase());
            (name, place.unwrap_or(ColumnRef { node, column: None }))
        });
        let open = scope.relations.iter().find_map(|relation| relation.open);
        Some(InScope { name: String::new(), columns: columns.collect(), open })
    }

    fn opaque(&mut self, node: Node, block: usize) -> Option<InScope> {
        let open = Some(self.add_node(node, block)?);
        Some(InScope { name: String::new(), columns: Vec::new(), open })
    }
}
