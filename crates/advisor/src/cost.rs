//! One cost model for the indexes that exist and those that might. The unit is a row of a scan.

use crate::access::{Access, Conditions};
use crate::fit::{Fit, open_order};
use crate::probe::Counts;
use crate::{KeyPart, PlanStep, Query, Table};

/// An index entry and the lookup of its row. With [`CLEAR_FACTOR`], this makes an index pay
/// when it keeps less than a fifth of a table.
const LOOKUP: f64 = 2.5;
/// A row that passes through a sort or a temporary table.
const SORT: f64 = 1.0;
/// The dive from one group to the next.
const JUMP: f64 = 5.0;
/// An index costs space and slows writes, so it must divide a cost by this much...
const CLEAR_FACTOR: f64 = 2.0;
/// ...and save this much on each call.
pub(crate) const CLEAR_SAVING: f64 = 200.0;

/// An access with the evidence that its costs come from.
#[derive(Clone, Copy)]
pub(crate) struct Demand<'a> {
    pub query: &'a Query,
    pub table: &'a Table,
    pub access: &'a Access,
    pub counts: &'a Counts,
    /// How the server reads the table today.
    pub step: Option<&'a PlanStep>,
}

/// One way to read the rows of an access.
#[derive(Clone, Debug)]
pub(crate) struct Path<'k> {
    pub cost: f64,
    pub rows: f64,
    pub ordered: bool,
    /// None for a scan of the table, several for the union that serves an OR.
    pub keys: Vec<&'k [KeyPart]>,
}

pub(crate) fn clearly_cheaper(cost: f64, than: f64) -> bool {
    cost * CLEAR_FACTOR <= than && than - cost >= CLEAR_SAVING
}

impl<'a> Demand<'a> {
    /// The cheapest path over the indexes that the table has and the `added` ones.
    pub fn best<'k>(&self, added: &[&'k [KeyPart]]) -> Path<'k>
    where
        'a: 'k,
    {
        let existing = self.table.usable_indexes().map(|(_, key)| key);
        let keys: Vec<&[KeyPart]> = existing.chain(added.iter().copied()).collect();
        let paths = keys.iter().map(|key| self.through(key)).chain(self.union(&keys));
        // Among equals the earlier wins, so a new index is never credited with an old one's work.
        paths.fold(self.through(&[]), |best, path| if path.cost < best.cost { path } else { best })
    }

    /// The path that the server's plan takes.
    pub fn planned(&self) -> Path<'a> {
        match (self.planned_key(), self.step.and_then(|step| step.access.as_deref())) {
            (Some(key), _) => self.through(key),
            (None, Some("ALL")) => {
                let scan = self.through(&[]);
                let sorts = open_order(self.access).is_none_or(|order| !order.is_empty());
                Path { rows: if sorts { self.counts.rows as f64 } else { scan.rows }, ..scan }
            }
            (None, _) => self.best(&[]),
        }
    }

    /// The path through one key. The empty key is the table itself.
    pub fn through<'k>(&self, key: &'k [KeyPart]) -> Path<'k> {
        let Self { access, counts, .. } = self;
        let fit = self.fit(key, access.filter);
        let keys = if key.is_empty() { Vec::new() } else { vec![key] };
        let matching = counts.matching(access.filter);
        let groups = counts.groups(access.filter);
        let mut rows = self.entries(key, fit);
        let mut weight = self.weight(key, fit);
        if let Some(groups) = groups.filter(|groups| fit.skips && groups * JUMP < rows) {
            (rows, weight) = (groups, JUMP);
        }
        if let Some(wanted) = access.output.stop_after.filter(|_| fit.ordered) {
            // The wanted rows are taken to be spread evenly over the entries.
            let found = groups.unwrap_or(matching).max(1.0);
            let even = rows * (wanted as f64 / found).min(1.0);
            rows = even.max(self.logged_walk(fit).min(rows));
        }
        let sort = if fit.ordered { 0.0 } else { matching * SORT };
        Path { cost: rows * weight + sort, rows, ordered: fit.ordered, keys }
    }

    /// One index for each branch of an OR, with the results merged.
    fn union<'k>(&self, keys: &[&'k [KeyPart]]) -> Option<Path<'k>> {
        let ordered = open_order(self.access).is_some_and(|order| order.is_empty());
        let sort = if ordered { 0.0 } else { self.counts.matching(self.access.filter) * SORT };
        let mut path = Path { cost: sort, rows: 0.0, ordered, keys: Vec::new() };
        for &branch in &self.access.branches {
            let fits = keys.iter().map(|&key| (key, self.fit(key, branch)));
            let seeking = fits.filter(|(_, fit)| !fit.sought.is_empty());
            let (key, rows) = seeking
                .map(|(key, fit)| (key, self.entries(key, fit)))
                .min_by(|a, b| a.1.total_cmp(&b.1))?;
            path.cost += rows * (LOOKUP + SORT);
            path.rows += rows;
            path.keys.push(key);
        }
        (!path.keys.is_empty()).then_some(path)
    }

    pub fn fit(&self, key: &[KeyPart], among: Conditions) -> Fit {
        Fit::of(key, self.access, among, self.table)
    }

    fn entries(&self, key: &[KeyPart], fit: Fit) -> f64 {
        let entries = self.counts.matching(fit.sought);
        // The counts are of whole values, and an existing prefix may be too short to tell them
        // apart. It does no better than the plan that the server chose with it at hand.
        let exists = || self.table.usable_indexes().any(|(_, existing)| existing == key);
        match self.step.and_then(|step| step.rows) {
            Some(planned) if fit.on_prefix && exists() => entries.max(planned as f64),
            _ => entries,
        }
    }

    fn weight(&self, key: &[KeyPart], fit: Fit) -> f64 {
        if key.is_empty() || fit.covers || key == self.table.clustered_key() { 1.0 } else { LOOKUP }
    }

    /// The rows that an early stop is known to take. Matches are often not spread evenly: the open
    /// jobs of a queue are its last. If today's plan walks like this one, the log has the figure.
    fn logged_walk(&self, fit: Fit) -> f64 {
        let planned = self.fit(self.planned_key().unwrap_or_default(), self.access.filter);
        let alike = planned.ordered && planned.sought == fit.sought;
        let filters = fit.sought != self.access.filter;
        self.query.rows_examined.filter(|_| alike && filters).unwrap_or(0.0)
    }

    fn planned_key(&self) -> Option<&'a [KeyPart]> {
        let name = self.step?.key.as_ref()?;
        self.table.usable_indexes().find(|(index, _)| index.name == *name).map(|(_, key)| key)
    }
}
