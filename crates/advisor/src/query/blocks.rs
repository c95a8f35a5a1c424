//! Builds a [`QueryModel`] from the queries of a syntax tree.

use std::sync::Arc;

use sqlparser::ast::{
    Expr, Query, Select, SelectItem, SelectItemQualifiedWildcardKind, SetExpr, Visit,
};

use super::output::{ReadOutput, Wanted, is_plain, item_expr};
use super::reader::Reader;
use super::scope::{InScope, Scope, subquery_of, walk};
use super::{
    Block, ColumnRef, JoinValue, Node, Nodes, QueryModel, Subquery, Unreadable, links, members,
};
use crate::catalog::Table;
use crate::sql::span::has;
use crate::sql::{Explainable, LimitClause, ParseError, TableRef};

/// Common table expressions that use each other twice would multiply without end.
const MAX_BLOCKS: usize = 128;

pub(super) struct Builder<'a> {
    pub model: QueryModel,
    pub statement: &'a Explainable,
    pub tables: &'a [(TableRef, Arc<Table>)],
    /// The nodes whose columns have been named, since the innermost subquery began.
    pub named: Nodes,
    selects: usize,
    /// Why the building stopped, if it did.
    pub fault: Unreadable,
}

/// A result column: its name in lower case, and the column that it is nothing but.
pub(super) type Projected = Vec<(String, Option<ColumnRef>)>;

impl QueryModel {
    /// `tables` has those of the statement's names that are base tables.
    pub fn of(
        statement: &Explainable,
        tables: &[(TableRef, Arc<Table>)],
    ) -> Result<Self, Unreadable> {
        if has(&statement.tokens, &["against"]) {
            return Err(Unreadable::FullText);
        }
        let query = statement.parse().map_err(|error| match error {
            ParseError::TooLarge => Unreadable::TooLarge,
            ParseError::Syntax => Unreadable::Syntax,
        })?;
        let (model, fault) = (Self::default(), Unreadable::Syntax);
        let mut builder = Builder { model, statement, tables, named: 0, selects: 0, fault };
        let arms = builder.query(&query, &Scope::default(), None).ok_or(builder.fault)?;
        let mut model = Self { arms, ..builder.model };
        let outermost = model.arms.first().map_or(0, |&arm| model.blocks[arm].nodes);
        model.writes_one_table = statement.changes_rows
            && members(outermost).filter(|&at| model.nodes[at].semijoin == 0).count() == 1;
        links::spread(&mut model);
        Ok(model)
    }
}

/// Each method gives `None` for a statement that is too large or of an unknown form.
impl Builder<'_> {
    /// Makes a block of each arm. `equals` is what IN compares the first result column with.
    pub fn query(
        &mut self,
        query: &Query,
        outer: &Scope,
        equals: Option<JoinValue>,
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
        equals: Option<JoinValue>,
    ) -> Option<usize> {
        let block = self.model.blocks.len();
        self.model.blocks.push(Block::default());
        let scope = self.rows(select, outer, block, 0)?;
        let projected = self.project(select, &scope, block)?;
        self.expressions(&select.group_by, &scope, block, false)?;
        self.expressions(&select.having, &scope, block, false)?;
        if let Some(query) = clauses {
            self.expressions(&query.order_by, &scope, block, false)?;
            self.note_names(&query.order_by, select, &scope);
        }
        if let (Some(source), [(_, Some(place))], true) = (equals, &projected[..], is_plain(select))
        {
            self.link(*place, source);
        }

        let nodes = self.model.blocks[block].nodes;
        let counts_all = block == 0 && has(&self.statement.tokens, &["sql_calc_found_rows"]);
        let joined = members(nodes).filter(|&at| self.model.nodes[at].semijoin == 0).count() > 1;
        let wanted = Wanted { select, clauses, counts_all, joined };
        for node in members(nodes) {
            let Some(reader) = self.reader(node, &scope) else { continue };
            let output = ReadOutput::of(&wanted, &reader);
            self.model.nodes[node].read.as_mut()?.output = output;
        }
        let written = self.written(select)?;
        (written.aggregates, written.windows) = (wanted.aggregates(), wanted.windows());
        written.in_union = clauses.is_none();
        let limit = clauses.and_then(|_| LimitClause::read(&written.clauses.limit));
        self.model.blocks[block].offset = limit.map_or(0, |limit| limit.offset);
        self.model.blocks[block].sorts = wanted.sorts();
        self.model.blocks[block].limit = wanted.most_rows();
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
            return self.too_large();
        }
        let mut scope = Scope::within(outer);
        let (nodes, joins, tables) = self.from(select, &mut scope, block)?;
        self.note_select(select, tables)?;
        self.note_names(select, select, &scope);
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
        let (mut read, first) = (Some(()), self.model.blocks[block].subqueries.len());
        walk(syntax, |expr| {
            scope.column(expr).into_iter().for_each(|place| self.name(place));
            read = read.and_then(|()| self.subquery(expr, scope, block, in_output));
        });
        let needed = self.named;
        for subquery in &mut self.model.blocks[block].subqueries[first..] {
            subquery.tested_after |= needed;
        }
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
            Expr::In { expr, .. } => scope.column(expr).map(JoinValue::of),
            _ => None,
        };
        let (arms, needs) = self.nested(query, scope, equals)?;
        let (correlated, tests) = (needs != 0, !matches!(expr, Expr::Subquery(_)));
        self.model.blocks[block].subqueries.push(Subquery {
            arms,
            correlated,
            tested_after: needs,
            tests,
            is_not_in: matches!(expr, Expr::In { negated: true, .. }),
            is_required: false,
            in_output,
        });
        Some(())
    }

    /// The arms of a query inside another, and the outer nodes that it names.
    pub fn nested(
        &mut self,
        query: &Query,
        scope: &Scope,
        equals: Option<JoinValue>,
    ) -> Option<(Vec<usize>, Nodes)> {
        let (outer, before) = (self.all_nodes(), std::mem::take(&mut self.named));
        let arms = self.query(query, scope, equals)?;
        let needs = self.named & outer;
        self.named = before | needs;
        Some((arms, needs))
    }

    pub fn add_node(&mut self, node: Node, block: usize) -> Option<usize> {
        let at = self.model.nodes.len();
        if at == Nodes::BITS as usize {
            return self.too_large();
        }
        self.model.blocks[block].nodes |= 1 << at;
        self.model.nodes.push(node);
        Some(at)
    }

    pub fn too_large<T>(&mut self) -> Option<T> {
        self.fault = Unreadable::TooLarge;
        None
    }

    fn all_nodes(&self) -> Nodes {
        (0..self.model.nodes.len()).fold(0, |nodes, at| nodes | 1 << at)
    }

    pub fn name(&mut self, place: ColumnRef) {
        self.named |= 1 << place.node;
        if let Some(read) = &mut self.model.nodes[place.node].read {
            read.used_columns.extend(place.column);
        }
    }

    pub fn reader<'s>(&'s self, node: usize, scope: &'s Scope<'s>) -> Option<Reader<'s>> {
        let table = &self.model.nodes[node].read.as_ref()?.table;
        Some(Reader { table, node, scope, statement: self.statement })
    }
}

fn projected(select: &Select, scope: &Scope) -> Projected {
    let all = |relation: &InScope| -> Projected {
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
            vec![(name, item_expr(item).and_then(|expr| scope.column(expr)))]
        }
    };
    select.projection.iter().flat_map(columns).collect()
}
