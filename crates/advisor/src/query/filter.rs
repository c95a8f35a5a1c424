//! Hands each condition of ON and WHERE to the table that can test it.

use sqlparser::ast::{BinaryOperator, Expr, InTarget, JoinConstraint, Query, Select};

use super::blocks::Builder;
use super::condition::{Reader, operands, unbracketed};
use super::from::{Join, Side};
use super::output::{item_expr, mergeable};
use super::scope::{Scope, has_subquery};
use super::shape::{Node, Nodes, Place, Source, members};

impl Builder<'_> {
    pub fn filter(
        &mut self,
        select: &Select,
        mut joins: Vec<Join>,
        scope: &Scope,
        block: usize,
        nodes: Nodes,
    ) -> Option<()> {
        // An outer join whose unmatched rows a later condition rejects is an inner join.
        let mut required = select.selection.as_ref().map_or(0, |all| rejects_null(all, scope));
        for join in joins.iter_mut().rev() {
            join.outer &= join.right.nodes & required == 0;
            if let (JoinConstraint::On(on), false) = (join.constraint, join.outer) {
                required |= rejects_null(on, scope);
            }
        }
        for join in &joins {
            let filtered = join.right.nodes | if join.outer { 0 } else { join.left.nodes };
            let needed = self.constraint(join, scope, block, filtered)? & join.left.nodes;
            for node in members(join.right.nodes).filter(|_| join.outer) {
                self.shape.nodes[node].optional = true;
                self.shape.nodes[node].after |= if needed == 0 { join.left.nodes } else { needed };
            }
        }
        let optional = members(nodes).filter(|&at| self.shape.nodes[at].optional);
        let filtered = optional.fold(nodes, |nodes, at| nodes & !(1 << at)) | nodes & required;
        let conjuncts = select.selection.iter().flat_map(|all| operands(all, &BinaryOperator::And));
        for conjunct in conjuncts {
            if !self.semijoin(conjunct, scope, block, filtered)? {
                self.conjunct(conjunct, scope, block, filtered)?;
            }
        }
        Some(())
    }

    /// Gives the nodes that the constraint names.
    fn constraint(
        &mut self,
        join: &Join,
        scope: &Scope,
        block: usize,
        filtered: Nodes,
    ) -> Option<Nodes> {
        let relations = |side: &Side| &scope.relations[side.relations.clone()];
        let shared: Vec<String> = match join.constraint {
            JoinConstraint::On(on) => {
                for conjunct in operands(on, &BinaryOperator::And) {
                    self.conjunct(conjunct, scope, block, filtered)?;
                }
                return Some(scope.nodes(on));
            }
            JoinConstraint::Using(names) => {
                let names = names.iter().filter_map(|name| name.0.last()?.as_ident());
                names.map(|name| name.value.to_lowercase()).collect()
            }
            JoinConstraint::Natural => {
                let columns = relations(&join.right).iter().flat_map(|r| &r.columns);
                columns.map(|(name, _)| name.clone()).collect()
            }
            _ => Vec::new(),
        };
        let mut named = 0;
        for name in shared {
            let find = |side| {
                let known = relations(side).iter().find_map(|relation| relation.column(&name));
                known.or_else(|| relations(side).iter().find_map(|relation| relation.any_column()))
            };
            if let Some((left, right)) = find(&join.left).zip(find(&join.right)) {
                self.equate(left, right, filtered);
                named |= 1 << left.node;
            }
        }
        Some(named)
    }

    /// `filtered` are the nodes whose rows the condition may remove.
    fn conjunct(
        &mut self,
        expr: &Expr,
        scope: &Scope,
        block: usize,
        filtered: Nodes,
    ) -> Option<()> {
        let is_filtered = |place: &Place| filtered >> place.node & 1 == 1;
        let places = scope.places(expr);
        if let Some(first) = places.first().filter(|place| is_filtered(place))
            && places.iter().all(|place| place.node == first.node && place.column.is_some())
            && !has_subquery(expr)
        {
            places.iter().for_each(|&place| self.name(place));
            let access = self.shape.nodes[first.node].access.as_mut()?;
            let table = access.table.clone();
            let reader = Reader { table: &table, node: first.node, scope, strings: self.strings };
            return access.add_filter(expr, &reader);
        }
        let mut linked = false;
        if let Expr::BinaryOp { left, op: BinaryOperator::Eq | BinaryOperator::Spaceship, right } =
            expr
        {
            let sides = [&**left, &**right];
            let mut needs = [0; 2];
            for (needs, side) in needs.iter_mut().zip(sides) {
                *needs = self.expressions(side, scope, block, false)?;
            }
            for (own, other) in [(0, 1), (1, 0)] {
                let source = Source { needs: needs[other], place: scope.place(sides[other]) };
                if let Some(place) = scope.place(sides[own]).filter(is_filtered) {
                    linked |= self.link(place, source);
                }
            }
        } else {
            self.expressions(expr, scope, block, false)?;
        }
        let filters = !places.is_empty() || has_subquery(expr);
        self.shape.blocks[block].uncounted += i32::from(filters && !linked);
        Some(())
    }

    /// Joins the tables of an IN or EXISTS subquery to the block, so that either side can drive.
    /// Gives whether the condition was of that kind.
    fn semijoin(
        &mut self,
        expr: &Expr,
        scope: &Scope,
        block: usize,
        filtered: Nodes,
    ) -> Option<bool> {
        let (query, compared): (&Query, Vec<Place>) = match expr {
            Expr::Exists { subquery, negated: false } => (subquery, Vec::new()),
            Expr::In { expr, target: InTarget::Subquery(query), negated: false, .. } => {
                let places = match unbracketed(expr) {
                    Expr::Tuple(exprs) => exprs.iter().map(|expr| scope.place(expr)).collect(),
                    expr => scope.place(expr).map(|place| vec![place]),
                };
                let Some(places) = places else { return Some(false) };
                (query, places)
            }
            _ => return Some(false),
        };
        let before = self.shape.blocks[block].nodes;
        if let Some(select) = mergeable(query, true) {
            let inner = self.rows(select, scope, block, filtered)?;
            let added = self.shape.blocks[block].nodes & !before;
            members(added).for_each(|at| self.shape.nodes[at].semijoin = added);
            for (&outer, item) in compared.iter().zip(&select.projection) {
                if let Some(place) = item_expr(item).and_then(|expr| inner.place(expr)) {
                    self.equate(outer, place, filtered | added);
                }
            }
            return Some(true);
        }
        if compared.is_empty() {
            return Some(false);
        }
        let (arms, needs) = self.nested(query, scope, None)?;
        let node = self.add_node(
            Node { arms, after: needs & before, lateral: needs & before != 0, ..Node::default() },
            block,
        )?;
        for outer in compared {
            self.equate(outer, Place { node, column: None }, filtered | 1 << node);
        }
        Some(true)
    }

    fn equate(&mut self, a: Place, b: Place, filtered: Nodes) {
        for (own, other) in [(a, b), (b, a)] {
            self.name(own);
            if filtered >> own.node & 1 == 1 {
                self.link(own, Source::of(other));
            }
        }
    }

    pub fn link(&mut self, place: Place, source: Source) -> bool {
        super::links::link(&mut self.shape, place, source)
    }
}

/// The nodes whose columns cannot be NULL in a row that meets the condition.
fn rejects_null(condition: &Expr, scope: &Scope) -> Nodes {
    use BinaryOperator::{And, Eq, Gt, GtEq, Lt, LtEq, NotEq, Or};
    let node = |expr: &Expr| scope.place(expr).map_or(0, |place| 1 << place.node);
    let simple = |expr: &Expr| match expr {
        Expr::BinaryOp { left, op: Eq | NotEq | Lt | LtEq | Gt | GtEq, right } => {
            node(left) | node(right)
        }
        Expr::IsNotNull(expr)
        | Expr::Like { expr, .. }
        | Expr::Between { expr, .. }
        | Expr::In { expr, negated: false, .. } => node(expr),
        _ => node(expr),
    };
    let branch = |expr| operands(expr, &And).into_iter().fold(0, |all, expr| all | simple(expr));
    let conjunct = |expr| operands(expr, &Or).into_iter().fold(!0, |all, expr| all & branch(expr));
    operands(condition, &And).into_iter().fold(0, |all, expr| all | conjunct(expr))
}
