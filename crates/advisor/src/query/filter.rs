//! Hands each condition of ON and WHERE to the table that can test it.

use sqlparser::ast::{BinaryOperator, Expr, InTarget, JoinConstraint, Query, Select, SetExpr};

use super::blocks::Builder;
use super::from::{Join, JoinSide};
use super::output::{item_expr, mergeable};
use super::reader::{Reader, operands, unbracketed};
use super::scope::{Scope, has_subquery};
use super::{
    ColumnRef, JoinValue, Node, Nodes, Obstacle, Operator, Predicate, Test, links, members,
};
use crate::sql::span::{Excerpt, range};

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
            for node in members(if join.outer { join.right.nodes } else { 0 }) {
                self.model.nodes[node].optional = true;
                self.model.nodes[node].after |= if needed == 0 { join.left.nodes } else { needed };
            }
        }
        let optional = members(nodes).filter(|&at| self.model.nodes[at].optional);
        let filtered = optional.fold(nodes, |nodes, at| nodes & !(1 << at)) | nodes & required;
        let Some(selection) = &select.selection else { return Some(()) };
        self.predicates(selection, scope, filtered, false)?;
        for conjunct in operands(selection, &BinaryOperator::And) {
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
        let relations = |side: &JoinSide| &scope.relations[side.relations.clone()];
        let shared: Vec<String> = match join.constraint {
            JoinConstraint::On(on) => {
                self.predicates(on, scope, filtered, false)?;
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

    /// Notes each comparison of a clause, or of a branch of an OR in it, with its tables.
    fn predicates(&mut self, all: &Expr, scope: &Scope, nodes: Nodes, in_or: bool) -> Option<()> {
        let group = range(&self.statement.span(all)?).start * 2 + usize::from(in_or);
        for conjunct in operands(all, &BinaryOperator::And) {
            if let branches @ [_, _, ..] = &operands(conjunct, &BinaryOperator::Or)[..] {
                for branch in branches {
                    self.predicates(branch, scope, nodes, true)?;
                }
            }
            for node in members(scope.nodes(conjunct) & nodes) {
                let predicate = self.reader(node, scope).and_then(|r| r.predicate(conjunct));
                let read = self.model.nodes[node].read.as_mut();
                if let Some((read, predicate)) = read.zip(predicate) {
                    read.predicates.push(Predicate { group, ..predicate });
                }
            }
        }
        Some(())
    }

    /// `filtered` are the nodes whose rows the condition may remove.
    fn conjunct(
        &mut self,
        expr: &Expr,
        scope: &Scope,
        block: usize,
        filtered: Nodes,
    ) -> Option<()> {
        let is_filtered = |place: &ColumnRef| filtered >> place.node & 1 == 1;
        let places = scope.columns(expr);
        if let Some(first) = places.first().filter(|place| is_filtered(place))
            && places.iter().all(|place| place.node == first.node && place.column.is_some())
            && !has_subquery(expr)
        {
            places.iter().for_each(|&place| self.name(place));
            return self.add_filter(expr, first.node, scope);
        }
        if let branches @ [_, _, ..] = &operands(expr, &BinaryOperator::Or)[..] {
            self.implied_by(branches, scope, block, filtered)?;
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
            if matches!(sides, [Expr::Exists { negated: false, .. }, one] if one.to_string() == "1")
            {
                self.model.blocks[block].subqueries.last_mut()?.is_required = true;
                return Some(());
            }
            for (own, other) in [(0, 1), (1, 0)] {
                let source = JoinValue { needs: needs[other], column: scope.column(sides[other]) };
                if let Some(place) = scope.column(sides[own]).filter(is_filtered) {
                    linked |= self.link(place, source);
                }
            }
        } else {
            self.expressions(expr, scope, block, false)?;
        }
        let filters = !places.is_empty() || has_subquery(expr);
        self.model.blocks[block].uncounted += i32::from(filters && !linked);
        Some(())
    }

    fn add_filter(&mut self, expr: &Expr, node: usize, scope: &Scope) -> Option<()> {
        let read = self.model.nodes[node].read.as_mut()?;
        let table = read.table.clone();
        let reader = Reader { table: &table, node, scope, statement: self.statement };
        let added = reader.add_filter(expr, read);
        if read.conditions.len() == u64::BITS as usize {
            added.or_else(|| self.too_large())
        } else {
            added
        }
    }

    /// Adds what follows from an OR across tables: the conditions that all its branches share, and
    /// for each table, the OR of what every branch asks of it alone.
    fn implied_by(
        &mut self,
        branches: &[&Expr],
        scope: &Scope,
        block: usize,
        filtered: Nodes,
    ) -> Option<()> {
        let parts = |branch: &&Expr| -> Vec<Expr> {
            let parts = operands(branch, &BinaryOperator::And).into_iter();
            parts.filter(|part| !has_subquery(*part)).cloned().collect()
        };
        let mut branches: Vec<Vec<Expr>> = branches.iter().map(parts).collect();
        let mut shared = branches[0].clone();
        shared.retain(|part| branches.iter().all(|branch| branch.contains(part)));
        branches.iter_mut().for_each(|branch| branch.retain(|part| !shared.contains(part)));
        shared.iter().try_for_each(|part| self.conjunct(part, scope, block, filtered))?;
        let join = |op: BinaryOperator| {
            move |left, right| Expr::BinaryOp {
                left: Box::new(left),
                op: op.clone(),
                right: Box::new(right),
            }
        };
        for node in members(filtered) {
            let is_own = |part: &&Expr| {
                let columns = scope.columns(*part);
                !columns.is_empty() && columns.iter().all(|c| c.node == node && c.column.is_some())
            };
            let own = |branch: &Vec<Expr>| {
                branch.iter().filter(is_own).cloned().reduce(join(BinaryOperator::And))
            };
            let own: Option<Vec<Expr>> = branches.iter().map(own).collect();
            if let Some(any) = own.and_then(|own| own.into_iter().reduce(join(BinaryOperator::Or)))
            {
                self.add_filter(&any, node, scope)?;
            }
        }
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
        let (query, compared): (&Query, Vec<ColumnRef>) = match expr {
            Expr::Exists { subquery, negated: false } => (subquery, Vec::new()),
            Expr::In { expr, target: InTarget::Subquery(query), negated: false, .. } => {
                let places = match unbracketed(expr) {
                    Expr::Tuple(exprs) => exprs.iter().map(|expr| scope.column(expr)).collect(),
                    expr => scope.column(expr).map(|place| vec![place]),
                };
                let Some(places) = places else { return Some(false) };
                (query, places)
            }
            _ => return Some(false),
        };
        let before = self.model.blocks[block].nodes;
        if let Some(select) = mergeable(query, true) {
            let inner = self.rows(select, scope, block, filtered)?;
            let added = self.model.blocks[block].nodes & !before;
            members(added).for_each(|at| self.model.nodes[at].semijoin = added);
            for (&outer, item) in compared.iter().zip(&select.projection) {
                if let Some(place) = item_expr(item).and_then(|expr| inner.column(expr)) {
                    self.equate(outer, place, filtered | added);
                }
            }
            return Some(true);
        }
        // No server makes a join of IN over a union: it runs the arms for each outer row.
        if compared.is_empty() || !matches!(*query.body, SetExpr::Select(_)) {
            return Some(false);
        }
        let (arms, needs) = self.nested(query, scope, None)?;
        let node = self.add_node(
            Node { arms, after: needs & before, lateral: needs & before != 0, ..Node::default() },
            block,
        )?;
        for outer in compared {
            self.equate(outer, ColumnRef { node, column: None }, filtered | 1 << node);
        }
        Some(true)
    }

    fn equate(&mut self, a: ColumnRef, b: ColumnRef, filtered: Nodes) {
        for (own, other) in [(a, b), (b, a)] {
            self.name(own);
            if filtered >> own.node & 1 == 1 {
                self.link(own, JoinValue::of(other));
            }
        }
    }

    pub fn link(&mut self, place: ColumnRef, source: JoinValue) -> bool {
        if links::converts(&self.model, place, source)
            && let (Some(read), Some(column), Some(other)) =
                (&mut self.model.nodes[place.node].read, place.column, source.column)
        {
            // USING and IN join two columns with no comparison in the text.
            read.predicates.retain(|p| (p.column, p.partner) != (column, Some(other)));
            read.predicates.push(Predicate {
                span: Excerpt::default(),
                operand: Excerpt::default(),
                column,
                name: Excerpt::default(),
                test: Test::Compare(Operator::Equal, Excerpt::default()),
                group: 0,
                partner: Some(other),
                seek: None,
                functional_index: None,
                expression: None,
                obstacle: Some(Obstacle::Mismatch(other)),
            });
        }
        links::link(&mut self.model, place, source)
    }
}

/// The nodes whose columns cannot be NULL in a row that meets the condition.
fn rejects_null(condition: &Expr, scope: &Scope) -> Nodes {
    use BinaryOperator::{And, Eq, Gt, GtEq, Lt, LtEq, NotEq, Or};
    let node = |expr: &Expr| scope.column(expr).map_or(0, |place| 1 << place.node);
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
