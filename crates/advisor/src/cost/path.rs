//! What it costs to read one table, through the indexes that exist and those that might. The unit
//! is a row of a scan.

use crate::cost::fit::{Fit, open_order};
use crate::evidence::probe::Counts;
use crate::indexes::candidates::Key;
use crate::query::{Access, Conditions, Test};
use crate::{KeyPart, PlanStep, Table};

/// An index entry and the lookup of its row. With [`CLEAR_FACTOR`], this makes an index pay
/// when it keeps less than a fifth of a table.
const LOOKUP: f64 = 2.5;
/// A row that passes through a sort or a temporary table.
pub(crate) const SORT: f64 = 1.0;
/// The dive from one group to the next.
const JUMP: f64 = 5.0;
/// An index costs space and slows writes, so it must divide a cost by this much...
const CLEAR_FACTOR: f64 = 2.0;
/// ...and save this much on each call.
pub(crate) const CLEAR_SAVING: f64 = 200.0;

/// An access with the evidence that its costs come from.
#[derive(Clone, Copy)]
pub(crate) struct Demand<'a> {
    pub table: &'a Table,
    pub access: &'a Access,
    pub counts: &'a Counts,
    /// How the server reads the table today.
    pub step: Option<&'a PlanStep>,
    /// The rows that the log shows it to read, if the query reads no other table.
    pub logged: Option<f64>,
}

/// One way to read all the rows of an access, once.
#[derive(Clone, Debug, Default)]
pub(crate) struct Path {
    pub cost: f64,
    pub rows: f64,
    pub ordered: bool,
    /// The entries that an ordered read passes in vain, if the server ignores a range for being wide.
    pub overshoot: f64,
    /// Whether it is a lookup by the value of another table.
    pub linked: bool,
    /// The rows that are known to be read before LIMIT can end it.
    pub walk: f64,
    /// None for a scan of the table, several for the union that serves an OR.
    pub keys: Vec<Key>,
}

pub(crate) fn clearly_cheaper(cost: f64, than: f64) -> bool {
    cost * CLEAR_FACTOR <= than && than - cost >= CLEAR_SAVING
}

impl<'a> Demand<'a> {
    /// The scan, then the paths over the table's indexes, then those over the `added` ones. Among
    /// equals the earlier is to win, so that a new index is never credited with an old one's work.
    pub fn paths(&self, added: &[&[KeyPart]], among: Conditions) -> Vec<Path> {
        let existing = self.table.usable_indexes().map(|(_, key)| key);
        let keys: Vec<&[KeyPart]> = existing.chain(added.iter().copied()).collect();
        let single = std::iter::once(&[][..]).chain(keys.iter().copied());
        single.map(|key| self.through(key, among)).chain(self.union(&keys, among)).collect()
    }

    /// The path through one key. The empty key is the table itself.
    fn through(&self, key: &[KeyPart], among: Conditions) -> Path {
        let fit = self.fit(key, among);
        let (mut rows, mut weight) = (self.entries(key, fit), self.weight(key, fit));
        let groups = self.counts.groups(self.access.filter);
        if let Some(groups) = groups.filter(|groups| fit.skips && groups * JUMP < rows) {
            (rows, weight) = (groups, JUMP);
        }
        let is_table = key.is_empty() && fit.sought.is_empty();
        Path {
            cost: rows * weight,
            rows,
            ordered: fit.ordered,
            overshoot: self.overshoot(fit),
            linked: fit.sought.without(self.access.links) != fit.sought,
            walk: self.logged_walk(fit).min(rows),
            keys: match key {
                _ if is_table => Vec::new(),
                [] => vec![self.table.clustered_key().to_vec()],
                _ => vec![key.to_vec()],
            },
        }
    }

    /// One index for each branch of an OR, with the results merged.
    fn union(&self, keys: &[&[KeyPart]], among: Conditions) -> Option<Path> {
        let ordered = open_order(self.access, among).is_some_and(|order| order.is_empty());
        let mut path = Path { ordered, ..Path::default() };
        for &branch in &self.access.branches {
            let fits = keys.iter().map(|&key| (key, self.fit(key, branch)));
            let seeking = fits.filter(|(_, fit)| !fit.sought.is_empty());
            let (key, rows) = seeking
                .map(|(key, fit)| (key, self.entries(key, fit)))
                .min_by(|a, b| a.1.total_cmp(&b.1))?;
            path.cost += rows * (LOOKUP + SORT);
            path.rows += rows;
            path.keys.push(key.to_vec());
        }
        (!path.keys.is_empty()).then_some(path)
    }

    pub fn fit(&self, key: &[KeyPart], among: Conditions) -> Fit {
        Fit::of(key, self.access, among)
    }

    /// The rows that meet the conditions, for one value of each link among them.
    pub fn matching(&self, among: Conditions) -> f64 {
        self.matching_by(among, |_, own| own)
    }

    /// `share` is given each link with the share of the table that one of its own values keeps.
    pub fn matching_by(&self, among: Conditions, share: impl Fn(usize, f64) -> f64) -> f64 {
        let own = among.without(self.access.links);
        let links = among.without(own).positions();
        let links = links.filter_map(|at| Some((at, self.access.conditions[at].joins?)));
        let mut shares: Vec<f64> = links.map(|(at, c)| share(at, self.value_share(c))).collect();
        shares.sort_by(f64::total_cmp);
        // Join columns mostly imply each other, so each further one counts for half as much.
        let joined = shares.iter().rev().fold(1.0, |rest: f64, share| share * rest.sqrt());
        let rows = self.counts.matching(own) * joined;
        if self.access.is_unique(among) { rows.min(1.0) } else { rows }
    }

    /// The share of the table that holds one value of a join column.
    pub fn value_share(&self, column: usize) -> f64 {
        (self.counts.rows_per_value(column, self.table) / self.counts.rows.max(1) as f64).min(1.0)
    }

    fn entries(&self, key: &[KeyPart], fit: Fit) -> f64 {
        let entries = self.matching(fit.sought);
        // The counts are of whole values, and an existing prefix may be too short to tell them
        // apart. It does no better than the plan that the server chose with it at hand.
        let exists = || self.table.usable_indexes().any(|(_, existing)| existing == key);
        match self.step.and_then(|step| step.rows) {
            Some(planned) if fit.on_prefix && self.is_first(fit) && exists() => {
                entries.max(planned as f64)
            }
            _ => entries,
        }
    }

    /// Estimates of a range stop growing at half the table, and dives reach that from about a quarter.
    /// The range then seems to add nothing to the equalities before it.
    fn overshoot(&self, fit: Fit) -> f64 {
        let equal = self.access.seeks(fit.sought).filter(|(_, seek)| seek.test == Test::Equal);
        let equal: Conditions = equal.map(|(at, _)| at).collect();
        let entries = self.matching(fit.sought);
        let is_wide = entries * 4.0 >= self.counts.rows as f64;
        if fit.ordered && is_wide && !equal.is_empty() {
            self.matching(equal) - entries
        } else {
            0.0
        }
    }

    fn is_first(&self, fit: Fit) -> bool {
        self.access.filter.includes(fit.sought)
    }

    fn weight(&self, key: &[KeyPart], fit: Fit) -> f64 {
        if key.is_empty() || fit.covers || key == self.table.clustered_key() { 1.0 } else { LOOKUP }
    }

    /// The rows that an early stop is known to take. Matches are often not spread evenly: the open
    /// jobs of a queue are its last. If today's plan walks like this one, the log has the figure.
    fn logged_walk(&self, fit: Fit) -> f64 {
        let Some(logged) = self.logged.filter(|_| fit.sought != self.access.filter) else {
            return 0.0;
        };
        let planned = self.fit(self.planned_key().unwrap_or_default(), self.access.filter);
        if planned.ordered && planned.sought == fit.sought { logged } else { 0.0 }
    }

    fn planned_key(&self) -> Option<&'a [KeyPart]> {
        let name = self.step?.key.as_ref()?;
        self.table.usable_indexes().find(|(index, _)| index.name == *name).map(|(_, key)| key)
    }
}
