//! Which obstacles cost rows. Findings, rewrites and the reason for no cure all start from these.

use super::estimates::{self, Estimate};
use crate::catalog::{Column, Index, Table};
use crate::evidence::Examined;
use crate::query::{Conditions, Obstacle, Predicate, SeekKind, TableRead};

/// Below this, even an index that is there for the taking saves less than the round trip costs.
const FEW_ROWS: f64 = 200.0;
const TINY_ROWS: f64 = Table::TINY_ROWS as f64;

/// A predicate that no index can serve, and that makes the server read many rows.
#[derive(Clone, Copy)]
pub(crate) struct Hindrance<'a> {
    pub node: usize,
    pub read: &'a TableRead,
    pub predicate: &'a Predicate,
    pub obstacle: Obstacle,
    /// An existing index that could serve the column if the obstacle were gone.
    pub index: Option<&'a Index>,
    /// The rows that are read to test it, if that is known.
    pub rows: Option<f64>,
}

pub(crate) fn hindrances(examined: &Examined) -> Vec<Hindrance<'_>> {
    let estimates = estimates::of(&examined.plan, None);
    let mut found = Vec::new();
    for (node, read) in examined.model.reads() {
        for predicate in &read.predicates {
            let Some(obstacle) = predicate.obstacle else { continue };
            let (index, rows) =
                (serving_index(read, predicate.column), examined.logged.known_rows());
            let hindrance = Hindrance { node, read, predicate, obstacle, index, rows };
            if examined.plan.is_empty() {
                found.extend(hindrance.costs_by_log().then_some(hindrance));
            } else if let rows @ Some(_) = hindrance.rows_by_plan(examined, &estimates) {
                found.push(Hindrance { rows, ..hindrance });
            }
        }
    }
    found
}

/// Whether the conditions hold a column to single values.
fn pins(read: &TableRead, among: Conditions, column: usize) -> bool {
    read.seeks(among).any(|(_, seek)| seek.column == column && seek.kind != SeekKind::Range)
}

/// The index that reaches the column through the most equalities.
fn serving_index(read: &TableRead, column: usize) -> Option<&Index> {
    let is_passed = |other| other != column && pins(read, read.filter.and(read.links), other);
    let serving = read.table.usable_indexes().filter_map(|(index, parts)| {
        let at = parts.iter().position(|part| !is_passed(part.column))?;
        (parts[at].column == column).then_some((at, index))
    });
    serving.max_by_key(|(at, _)| *at).map(|(_, index)| index)
}

impl<'a> Hindrance<'a> {
    pub fn column(&self) -> &'a Column {
        &self.read.table.columns[self.predicate.column]
    }

    /// With no plan, the log tells whether many rows are read, or else the indexes do.
    fn costs_by_log(&self) -> bool {
        let (read, table) = (self.read, &self.read.table);
        let is_pinned = |column| pins(read, read.filter, column);
        let by_key = table
            .usable_indexes()
            .any(|(index, parts)| index.unique && parts.iter().all(|part| is_pinned(part.column)));
        let seeks = table.usable_indexes().any(|(index, parts)| {
            Some(index) != self.index && parts.first().is_some_and(|part| is_pinned(part.column))
        });
        let tiny = table.rows.is_some_and(|rows| (1..Table::TINY_ROWS).contains(&rows));
        !by_key && self.rows.map_or(!seeks && !tiny, |rows| rows >= TINY_ROWS)
    }

    /// `None` if the rows are few, or would be read all the same.
    fn rows_by_plan(&self, examined: &Examined, estimates: &[Estimate]) -> Option<f64> {
        let on_table = estimates.iter().filter(|estimate| estimate.row.is_on(&self.read.alias));
        let own = examined.position_of(self.node).map(|at| &estimates[at]);
        let Estimate { row, rows, .. } =
            own.or(on_table.max_by(|a, b| a.rows.total_cmp(&b.rows)))?;
        let (size, logged) = (self.read.table.rows.max(row.rows).unwrap_or(0) as f64, self.rows);
        if size < TINY_ROWS || logged.is_some_and(|rows| rows < FEW_ROWS) {
            return None;
        }
        // The table that drives a join is not looked up by its join column. That is a loss only
        // if a filter makes the other table the better driver.
        if let Some(partner) = self.predicate.partner {
            let looked_up = examined.position_of(partner.node) > examined.position_of(self.node)
                && examined.row_of(partner.node).is_some_and(|row| !row.scans());
            let other = examined.model.nodes[partner.node].read.as_ref();
            if !row.scans() || looked_up && other.is_none_or(|other| other.filter.is_empty()) {
                return None;
            }
        }
        if row.scans() {
            return match logged {
                Some(rows) if estimates::stops_early(examined, &examined.plan, row) => {
                    (rows >= TINY_ROWS).then_some(rows)
                }
                _ => Some(logged.map_or(size, |rows| rows.min(size))),
            };
        }
        // After a seek it is a residual, unless an index could narrow the seek or the seek is wide.
        let enough = match self.index {
            Some(index) if Some(&index.name) == row.key.as_ref() => FEW_ROWS,
            Some(_) => TINY_ROWS,
            None => (size / 10.0).max(TINY_ROWS),
        };
        let rows = logged.map_or(*rows, |logged| logged.min(*rows));
        (rows >= enough).then_some(rows)
    }
}
