//! What a subquery costs: run once and stored, or run for each outer row.

use super::{PlanSearch, UNCOUNTED};
use crate::catalog::Product;
use crate::cost::{CountedRead, Plan};
use crate::query::{Nodes, Subquery, Test, members};

impl PlanSearch<'_> {
    /// Adds the runs of a subquery for `loops` rows.
    pub(super) fn run_subquery(&self, subquery: &Subquery, loops: f64, plan: &mut Plan) {
        let blocks = &self.model.blocks;
        let own = subquery.arms.iter().fold(0, |own, &arm| own | blocks[arm].nodes);
        // The nodes around a subquery were numbered before its own.
        let outer = (own & own.wrapping_neg()).wrapping_sub(1);
        let each = self.arms(&subquery.arms, outer, subquery.tests);
        let once = self.arms(&subquery.arms, 0, false);
        // A test that depends on the outer row by equalities alone can be stored as a set.
        let is_set = |&arm: &usize| blocks[arm].limit.is_none() && blocks[arm].uncounted == 0;
        let may_store = !subquery.correlated
            || subquery.tests && !subquery.in_output && subquery.arms.iter().all(is_set);
        let row = members(own).find_map(|node| self.planner.examined.row_of(node));
        let stores = match row.and_then(|row| row.select_type.as_deref()) {
            Some("MATERIALIZED") if self.follows_server => true,
            Some("DEPENDENT SUBQUERY") if self.follows_server => false,
            _ => may_store && (once.cost + loops < each.cost * loops || !subquery.tests),
        };
        if stores {
            plan.add(&once, 1.0);
        } else {
            plan.add(&each, loops);
            let passed = loops * UNCOUNTED * self.nulls_passed(subquery, own);
            plan.add(
                &Plan { cost: passed, rows: passed, unlogged: passed, ..Plan::default() },
                1.0,
            );
        }
        if subquery.is_required {
            plan.found *= each.found.min(1.0);
        }
    }

    /// Where NOT IN finds no match in an index, MariaDB goes on to look for a NULL. If the subquery
    /// rejects those, it passes them all.
    fn nulls_passed(&self, subquery: &Subquery, own: Nodes) -> f64 {
        let passed = |counted: CountedRead| {
            let column = counted.planned_index()?.1.first()?.column;
            let mut tests = counted.read.predicates.iter().filter(|test| test.column == column);
            let passes = counted.row?.access.as_deref() == Some("index_subquery")
                && tests.any(|predicate| matches!(predicate.test, Test::IsNotNull));
            passes.then_some(*counted.counts.nulls.get(&column)?)
        };
        if !subquery.is_not_in
            || !self.follows_server
            || self.planner.server.product != Product::MariaDb
        {
            return 0.0;
        }
        members(own).filter_map(|node| passed(self.planner.reads[node]?)).sum()
    }
}
