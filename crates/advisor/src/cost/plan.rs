//! The way that a query would take through its tables, and what that costs.

use std::rc::Rc;

use super::path::{CLEAR_SAVING, Path, clearly_cheaper};
use crate::catalog::KeyPart;
use crate::query::Conditions;

/// The advisor's own plan, which may use indexes that do not exist. All figures are for one call.
#[derive(Clone, Debug, Default)]
pub(crate) struct Plan {
    pub cost: f64,
    /// The rows that are read.
    pub rows: f64,
    /// Those of them that `Rows_examined` leaves out, since the engine rejects their index entries.
    pub unlogged: f64,
    /// The rows that come out.
    pub found: f64,
    /// What the server expects on top of the cost: it hashes a join, but plans as if it did not.
    pub feared: f64,
    pub steps: Vec<Step>,
}

/// The reading of one base table, over all its loops.
#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub node: usize,
    pub among: Conditions,
    pub path: Rc<Path>,
    pub cost: f64,
    pub rows: f64,
    /// The rows that the join has after it, in one run of its block.
    pub found: f64,
    /// Whether the rows are still to be sorted. `None` unless this step leads a block that sorts.
    pub sorts: Option<bool>,
    /// Whether the table is read once, and matched against buffered rows.
    pub buffered: bool,
}

impl Plan {
    /// Adds the work of another plan, done `times` times.
    pub fn add(&mut self, other: &Self, times: f64) {
        self.cost += other.cost * times;
        self.rows += other.rows * times;
        self.unlogged += other.unlogged * times;
        self.feared += other.feared * times;
        let scaled =
            |step: &Step| Step { cost: step.cost * times, rows: step.rows * times, ..step.clone() };
        self.steps.extend(other.steps.iter().map(scaled));
    }

    /// The cost by which the server would choose it.
    pub fn expected(&self) -> f64 {
        self.cost + self.feared
    }

    pub fn push(&mut self, step: Step) {
        self.cost += step.cost;
        self.rows += step.rows;
        self.steps.push(step);
    }

    /// Whether the difference is worth an index. Reading the same rows more cheaply is not. One
    /// table of several may gain alone, if the query as a whole shows it.
    pub fn clearly_beats(&self, other: &Self) -> bool {
        let saving = other.cost - self.cost;
        let gains = |before: &Step| {
            let after = self.steps.iter().find(|step| step.node == before.node);
            let after = after.map_or(0.0, |step| step.cost);
            clearly_cheaper(after, before.cost) && saving >= 0.8 * (before.cost - after)
        };
        let in_part = || {
            other.steps.len() > 1
                && saving >= CLEAR_SAVING.max(0.3 * other.cost)
                && other.steps.iter().any(gains)
        };
        self.rows <= 0.75 * other.rows && (clearly_cheaper(self.cost, other.cost) || in_part())
    }

    pub fn sorted_steps(&self) -> usize {
        self.steps.iter().filter(|step| step.sorts == Some(true)).count()
    }
}

impl Step {
    pub fn uses(&self, key: &[KeyPart]) -> bool {
        self.path.keys.iter().any(|used| used == key)
    }
}
