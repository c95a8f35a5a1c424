//! Builds a [`Shape`] from the queries of a syntax tree.

use std::sync::Arc;

use sqlparser::ast::{
    Expr, Query, Select, SelectItem, SelectItemQualifiedWildcardKind, SetExpr, Visit,
};

use super::condition::Reader;
use super::output::{Output, Wanted, is_plain, item_expr};
use super::parse::{Strings, parse};
use super::scope::{Relation, Scope, subquery_of, walk};
use super::shape::{Block, Node, Nodes, Place, Shape, Source, Subquery, members};
use super::{Unsupported, links};
use crate::{Explainable, Table, TableName};

/// Common table expressions that use each other twice would multiply without end.
const MAX_BLOCKS: usize = 128;

pub(super) struct Builder<'a> {
    pub shape: Shape,
    pub statement: &'a Explainable,
    pub tables: &'a [(TableName, Arc<Table>)],
    pub strings: &'a Strings,
    /// The nodes whose columns have been named, since the innermost subquery began.
    pub named: Nodes,
    selects: usize,
}

/// A result column: its name in lower case, and the column that it is nothing but.
pub(super) type Projected = Vec<(String, Option<Place>)>;

impl Shape {
    pub fn of(
        statement: &Explainable,
        tables: &[(TableName, Arc<Table>)],
    ) -> Result<Self, Unsupported> {
        if tables.is_empty() {
            return Err(Unsupported::NoTable);
        }
        if statement.pieces.iter().any(|piece| piece.is("against")) {
            return Err(Unsupported::FullText);
        }
        let (query, strings) = parse(statement).ok_or(Unsupported::Syntax)?;
        let (shape, strings) = (Self::default(), &strings);
        let mut builder = Builder { shape, statement, tables, strings, named: 0, selects: 0 };
        let arms = builder.query(&query, &Scope::default(), None).ok_or(Unsupported::Syntax)?;
        let mut shape = Self { arms, ..builder.shape };
        let outermost = shape.arms.first().map_or(0, |&arm| shape.blocks[arm].nodes);
        shape.writes_one_table = statement.changes_rows
            && members(outermost).filter(|&at| shape.nodes[at].semijoin == 0).count() == 1;
        links::spread(&mut shape);
        let barred: Option<Vec<_>> = shape.accesses().map(|(_, access)| access.barred).collect();
        barred.map_or(Ok(shape), |all| Err(all.first().copied().unwrap_or(Unsupported::NoTable)))
    }
}

/// Each method gives `None` for a statement that is too large or of an unknown form.
impl Builder<'_> {
    /// Makes a block of each arm. `equals` is what IN compares the first result column with.
    pub fn query(
        &mut self,
        query: &Query,
        outer: &Scope,
        equals: Option<Source>,
    ) -> Option<Vec<usize>> {
        let mut scope = Scope::within(outer);
        if let Some(with) = &query.with {
            (scope.ctes, scope.recursive) = (&with.cte_tables, with.recursive);
        }
        let (mut arms, mut pending) = (Vec::new(), vec![&*query.body]);
        while let Some(body) = pending.pop() {
            match body {
                SetExpr::Select(select) => {
                    let clauses = std::ptr::eq(body, &*query.body).then_some(query);
                    arms.push(self.block(select, clauses, &scope, equals)?);
                }
                SetExpr::Query(query) => arms.extend(self.query(query, &scope, equals)?),
                SetExpr::SetOperation { left, right, .. } => pending.extend([&**right, &**left]),
                SetExpr::Values(_) => {}
                _ => return None,
            }
        }
        Some(arms)
    }

    /// `clauses` has the ORDER BY and the LIMIT, unless those belong to a union.
    fn block(
        &mut self,
        select: &Select,
        clauses: Option<&Query>,
        outer: &Scope,
        equals: Option<Source>,
    ) -> Option<usize> {
        let block = self.shape.blocks.len();
        self.shape.blocks.push(Block::default());
        let scope = self.rows(select, outer, block, 0)?;
        let projected = self.project(select, &scope, block)?;
        self.expressions(&select.group_by, &scope, block, false)?;
        self.expressions(&select.having, &scope, block, false)?;
        if let Some(query) = clauses {
            self.expressions(&query.order_by, &scope, block, false)?;
        }
        if let (Some(source), [(_, Some(place))], true) = (equals, &projected[..], is_plain(select))
        {
            self.link(*place, source);
        }

        let nodes = self.shape.blocks[block].nodes;
        let counts_all =
            block == 0 && self.statement.pieces.iter().any(|piece| piece.is("sql_calc_found_rows"));
        let joined = members(nodes).filter(|&at| self.shape.nodes[at].semijoin == 0).count() > 1;
        let wanted = Wanted { select, clauses, counts_all, joined };
        for node in members(nodes) {
            let Some(reader) = self.reader(node, &scope) else { continue };
            let output = Output::of(&wanted, &reader);
            self.shape.nodes[node].access.as_mut()?.output = output;
        }
        self.shape.blocks[block].sorts = wanted.sorts();
        self.shape.blocks[block].limit = wanted.most_rows();
        Some(block)
    }

    /// Adds the tables and conditions of a SELECT to a block. `shared` are the nodes around a
    /// semijoin, which its conditions filter too.
    pub fn rows<'s>(
        &mut self,
        select: &Select,
        outer: &'s Scope<'s>,
        block: usize,
        shared: Nodes,
    ) -> Option<Scope<'s>> {
        self.selects += 1;
        if self.selects > MAX_BLOCKS {
            return None;
        }
        let mut scope = Scope::within(outer);
        let (nodes, joins) = self.from(select, &mut scope, block)?;
        self.filter(select, joins, &scope, block, nodes | shared)?;
        Some(scope)
    }

    pub fn project(&mut self, select: &Select, scope: &Scope, block: usize) -> Option<Projected> {
        self.expressions(&select.projection, scope, block, true)?;
        let projected = projected(select, scope);
        projected.iter().filter_map(|(_, place)| *place).for_each(|place| self.name(place));
        Some(projected)
    }

    /// Notes the columns that are used, and reads the subqueries. Gives the nodes that are needed.
    pub fn expressions(
        &mut self,
        syntax: &impl Visit,
        scope: &Scope,
        block: usize,
        in_output: bool,
    ) -> Option<Nodes> {
        let before = std::mem::take(&mut self.named);
        let mut read = Some(());
        walk(syntax, |expr| {
            scope.place(expr).into_iter().for_each(|place| self.name(place));
            read = read.and_then(|()| self.subquery(expr, scope, block, in_output));
        });
        let needed = self.named;
        self.named |= before;
        read.map(|()| needed)
    }

    fn subquery(
        &mut self,
        expr: &Expr,
        scope: &Scope,
        block: usize,
        in_output: bool,
    ) -> Option<()> {
        let Some(query) = subquery_of(expr) else { return Some(()) };
        let equals = match expr {
            Expr::In { expr, .. } => scope.place(expr).map(Source::of),
            _ => None,
        };
        let (arms, needs) = self.nested(query, scope, equals)?;
        let (correlated, tests) = (needs != 0, !matches!(expr, Expr::Subquery(_)));
        self.shape.blocks[block].subqueries.push(Subquery { arms, correlated, tests, in_output });
        Some(())
    }

    /// The arms of a query inside another, and the outer nodes that it names.
    pub fn nested(
        &mut self,
        query: &Query,
        scope: &Scope,
        equals: Option<Source>,
    ) -> Option<(Vec<usize>, Nodes)> {
        let (outer, before) = (self.all_nodes(), std::mem::take(&mut self.named));
        let arms = self.query(query, scope, equals)?;
        let needs = self.named & outer;
        self.named = before | needs;
        Some((arms, needs))
    }

    pub fn add_node(&mut self, node: Node, block: usize) -> Option<usize> {
        let at = self.shape.nodes.len();
        self.shape.blocks[block].nodes |= Nodes::checked_shl(1, u32::try_from(at).ok()?)?;
        self.shape.nodes.push(node);
        Some(at)
    }

    pub fn all_nodes(&self) -> Nodes {
        (0..self.shape.nodes.len()).fold(0, |nodes, at| nodes | 1 << at)
    }

    pub fn name(&mut self, place: Place) {
        self.named |= 1 << place.node;
        if let Some(access) = &mut self.shape.nodes[place.node].access {
            access.used_columns.extend(place.column);
        }
    }

    pub fn reader<'s>(&'s self, node: usize, scope: &'s Scope<'s>) -> Option<Reader<'s>> {
        let table = &self.shape.nodes[node].access.as_ref()?.table;
        Some(Reader { table, node, scope, strings: self.strings })
    }
}

fn projected(select: &Select, scope: &Scope) -> Projected {
    let all = |relation: &Relation| -> Projected {
        relation.columns.iter().map(|(name, place)| (name.clone(), Some(*place))).collect()
    };
    let columns = |item: &SelectItem| match item {
        SelectItem::Wildcard(_) => scope.relations.iter().flat_map(all).collect(),
        SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(name), _) => {
            let name = name.0.last().and_then(|part| part.as_ident());
            let name = name.map(|name| name.value.to_lowercase());
            let named = scope.relations.iter().filter(|r| Some(&r.name) == name.as_ref());
            named.flat_map(all).collect()
        }
        _ => {
            let name = match (item, item_expr(item)) {
                (SelectItem::ExprWithAlias { alias, .. }, _) => Some(alias),
                (_, Some(Expr::Identifier(name))) => Some(name),
                (_, Some(Expr::CompoundIdentifier(names))) => names.last(),
                _ => None,
            };
            let name = name.map(|name| name.value.to_lowercase()).unwrap_or_default();
            vec![(name, item_expr(item).and_then(|expr| scope.place(expr)))]
        }
    };
    select.projection.iter().flat_map(columns).collect()
}
