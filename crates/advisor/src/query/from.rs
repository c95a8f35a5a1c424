//! Reads a FROM clause into nodes, and the joins between them.

use std::ops::Range;

use sqlparser::ast::{
    Ident, JoinConstraint, JoinOperator, ObjectName, Query, Select, TableAlias, TableFactor,
    TableWithJoins,
};

use super::blocks::Builder;
use super::output::mergeable;
use super::scope::{Relation, Scope};
use super::shape::{Node, Nodes, Place, members};
use super::{Access, Unsupported};
use crate::Engine;

pub(super) struct Join<'q> {
    pub constraint: &'q JoinConstraint,
    /// Of a RIGHT JOIN, the sides are swapped.
    pub left: Side,
    pub right: Side,
    /// Whether a left row is kept without a match.
    pub outer: bool,
}

pub(super) struct Side {
    pub nodes: Nodes,
    /// Positions in [`Scope::relations`].
    pub relations: Range<usize>,
}

impl Builder<'_> {
    pub fn from<'q>(
        &mut self,
        select: &'q Select,
        scope: &mut Scope,
        block: usize,
    ) -> Option<(Nodes, Vec<Join<'q>>)> {
        let (mut nodes, mut joins) = (0, Vec::new());
        for chain in &select.from {
            nodes |= self.chain(chain, scope, block, &mut joins)?;
        }
        if select.select_modifiers.as_ref().is_some_and(|modifiers| modifiers.straight_join) {
            members(nodes).for_each(|at| self.shape.nodes[at].after |= nodes & ((1 << at) - 1));
        }
        Some((nodes, joins))
    }

    fn chain<'q>(
        &mut self,
        chain: &'q TableWithJoins,
        scope: &mut Scope,
        block: usize,
        joins: &mut Vec<Join<'q>>,
    ) -> Option<Nodes> {
        use JoinOperator as Op;
        let first = scope.relations.len();
        let mut nodes = self.factor(&chain.relation, scope, block, joins)?;
        for join in &chain.joins {
            let middle = scope.relations.len();
            let added = self.factor(&join.relation, scope, block, joins)?;
            let left = Side { nodes, relations: first..middle };
            let right = Side { nodes: added, relations: middle..scope.relations.len() };
            let (constraint, left, right, outer) = match &join.join_operator {
                Op::Join(on) | Op::Inner(on) | Op::CrossJoin(on) => (on, left, right, false),
                Op::StraightJoin(on) => {
                    members(added).for_each(|at| self.shape.nodes[at].after |= nodes);
                    (on, left, right, false)
                }
                Op::Left(on) | Op::LeftOuter(on) => (on, left, right, true),
                Op::Right(on) | Op::RightOuter(on) => (on, right, left, true),
                _ => return None,
            };
            joins.push(Join { constraint, left, right, outer });
            nodes |= added;
        }
        Some(nodes)
    }

    fn factor<'q>(
        &mut self,
        factor: &'q TableFactor,
        scope: &mut Scope,
        block: usize,
        joins: &mut Vec<Join<'q>>,
    ) -> Option<Nodes> {
        let before = self.shape.blocks[block].nodes;
        let (mut relation, alias) = match factor {
            TableFactor::NestedJoin { table_with_joins, .. } => {
                return self.chain(table_with_joins, scope, block, joins);
            }
            TableFactor::Table { name, alias, index_directives, .. } => {
                (self.named_table(name, !index_directives.is_empty(), scope, block)?, alias)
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
            let last = self.shape.nodes.last_mut().and_then(|node| node.access.as_mut());
            if let Some(access) = last.filter(|access| access.alias == access.table.name)
                && matches!(factor, TableFactor::Table { name, .. } if is_named(name, &access.alias))
            {
                access.alias.clone_from(&alias.name.value);
            }
        }
        scope.relations.push(relation);
        Some(self.shape.blocks[block].nodes & !before)
    }

    fn named_table(
        &mut self,
        name: &ObjectName,
        hinted: bool,
        scope: &Scope,
        block: usize,
    ) -> Option<Relation> {
        let parts: Vec<&Ident> = name.0.iter().filter_map(|part| part.as_ident()).collect();
        let (name, database) = parts.split_last()?;
        let database = database.last().map(|name| &name.value);
        let same =
            |other: &Ident| database.is_none() && other.value.eq_ignore_ascii_case(&name.value);
        let named = |relation| Relation { name: name.value.to_lowercase(), ..relation };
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
        let Some((_, table)) = found else { return self.opaque(Node::default(), block).map(named) };

        let hints = self.statement.pieces.iter().filter(|piece| piece.text.starts_with("/*+"));
        let hinted = hinted || hints.into_iter().any(|h| h.text.to_lowercase().contains("index"));
        let foreign = table.is_system() || table.engine == Engine::Other;
        let barred =
            foreign.then_some(Unsupported::Engine).or(hinted.then_some(Unsupported::Hinted));
        let access = Some(Access::new(table.clone(), barred));
        let node = self.add_node(Node { access, ..Node::default() }, block)?;
        let columns = table.columns.iter().enumerate();
        let columns =
            columns.map(|(at, c)| (c.name.to_lowercase(), Place { node, column: Some(at) }));
        Some(named(Relation { name: String::new(), columns: columns.collect(), open: None }))
    }

    /// The server merges a plain derived table into the block around it, and fills any other first.
    fn derived(
        &mut self,
        query: &Query,
        alias: Option<&TableAlias>,
        visible: &Scope,
        block: usize,
    ) -> Option<Relation> {
        let before = self.shape.blocks[block].nodes;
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
        let node = members(self.shape.blocks[block].nodes & !before).next()?;
        let renamed = alias.map(|alias| &alias.columns[..]).unwrap_or_default();
        let columns = projected.into_iter().enumerate().map(|(at, (name, place))| {
            let name = renamed.get(at).map_or(name, |column| column.name.value.to_lowercase());
            (name, place.unwrap_or(Place { node, column: None }))
        });
        let open = scope.relations.iter().find_map(|relation| relation.open);
        Some(Relation { name: String::new(), columns: columns.collect(), open })
    }

    fn opaque(&mut self, node: Node, block: usize) -> Option<Relation> {
        let open = Some(self.add_node(node, block)?);
        Some(Relation { name: String::new(), columns: Vec::new(), open })
    }
}

fn is_named(name: &ObjectName, table: &str) -> bool {
    let last = name.0.last().and_then(|part| part.as_ident());
    last.is_some_and(|last| last.value.eq_ignore_ascii_case(table))
}
