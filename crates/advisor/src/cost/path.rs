//! What it costs to read one table, through the indexes that exist and those that might. The unit
//! is a row of a scan.

use super::NewIndex;
use super::planner::SKEW;
use crate::catalog::{Index, KeyPart, Table};
use crate::evidence::{Counts, ExplainRow};
use crate::query::{Condition, Conditions, Fit, Obstacle, SeekKind, TableRead, open_order};

/// An index entry and the lookup of its row. With [`CLEAR_FACTOR`], this makes an index pay
/// when it keeps less than a fifth of a table.
pub(crate) const LOOKUP: f64 = 2.5;
/// A row that passes through a sort or a temporary table.
pub(crate) const SORT: f64 = 1.0;
/// The dive from one group to the next.
const JUMP: f64 = 5.0;
/// An index costs space and slows writes, so it must divide a cost by this much...
pub(crate) const CLEAR_FACTOR: f64 = 2.0;
/// ...and save this much on each call.
pub(crate) const CLEAR_SAVING: f64 = 200.0;

/// A table read with the evidence that its costs come from.
#[derive(Clone, Copy)]
pub(crate) struct CountedRead<'a> {
    pub table: &'a Table,
    pub read: &'a TableRead,
    pub counts: &'a Counts,
    /// How the server reads the table today.
    pub row: Option<&'a ExplainRow>,
    /// The rows that the log shows it to read, if the query reads no other table.
    pub logged: Option<f64>,
}

/// One way to read all the rows of a table, once.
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
    pub keys: Vec<Vec<KeyPart>>,
    /// The position of the condition that a functional index serves, in place of a key.
    pub functional: Option<usize>,
}

pub(crate) fn clearly_cheaper(cost: f64, than: f64) -> bool {
    cost * CLEAR_FACTOR <= than && than - cost >= CLEAR_SAVING
}

impl<'a> CountedRead<'a> {
    /// The scan, then the paths over the table's indexes, then those over the `added` ones. Among
    /// equals the earlier is to win, so that a new index is never credited with an old one's work.
    pub fn paths(&self, added: &[&NewIndex], among: Conditions) -> Vec<Path> {
        let existing = self.table.usable_indexes().filter(|(index, _)| self.read.may_use(index));
        let new = added.iter().map(|new| new.columns()).filter(|key| !key.is_empty());
        let keys: Vec<_> = existing.map(|(_, key)| key).chain(new).collect();
        let single = keys.iter().map(|key| self.through(key, among));
        let functional = among.positions().filter_map(|at| self.functional(at, added, among));
        let mut paths = vec![self.scan(among)];
        paths.extend(single.chain(self.union(&keys, among)).chain(functional));
        paths
    }

    /// The path that the server's plan shows, if it is one that we know.
    pub fn explained(&self, among: Conditions) -> Option<Path> {
        let row = self.row?;
        let Some((_, key)) = self.planned_index() else {
            let mut paths = self.paths(&[], among).into_iter();
            return match &row.key {
                None => Some(self.through(&[], Conditions::default())),
                Some(_) => paths.find(|path| path.keys.len() > 1 || path.functional.is_some()),
            };
        };
        let mut path = self.through(key, among);
        if row.scans() && !row.says("group-by") {
            let whole = self.through(key, Conditions::default());
            path = Path { ordered: path.ordered, walk: self.logged.unwrap_or(0.0), ..whole };
        }
        Some(path)
    }

    /// A scan comes in the order of the clustered key, unless a hint rules that out.
    fn scan(&self, among: Conditions) -> Path {
        let primary = self.table.indexes.iter().find(|index| index.name == "PRIMARY");
        if primary.is_none_or(|primary| self.read.may_use(primary)) {
            return self.through(&[], among);
        }
        Path { ordered: self.wants_no_order(among), ..self.through(&[], Conditions::default()) }
    }

    fn functional(&self, condition: usize, added: &[&NewIndex], among: Conditions) -> Option<Path> {
        let Condition { functional_index, expression, .. } = &self.read.conditions[condition];
        let is_added =
            expression.is_some() && added.iter().any(|new| new.expression == expression.as_ref());
        let functional = Some((is_added || functional_index.is_some()).then_some(condition)?);
        let rows = self.matching(Conditions::default().with(condition));
        let ordered = self.wants_no_order(among);
        Some(Path { cost: rows * LOOKUP, rows, ordered, functional, ..Path::default() })
    }

    fn wants_no_order(&self, among: Conditions) -> bool {
        open_order(self.read, among).is_some_and(|order| order.is_empty())
    }

    /// One tenant may have the index that others lack.
    pub fn is_new(&self, key: &[KeyPart]) -> bool {
        !self.table.usable_indexes().any(|(_, existing)| existing == key)
    }

    /// The existing index that a path goes through first.
    pub fn index_of(&self, path: &Path) -> Option<&'a Index> {
        let mut indexes = self.table.usable_indexes().filter(|(index, _)| self.read.may_use(index));
        let plain = indexes.find(|(_, key)| path.keys.first().is_some_and(|used| used == key));
        let functional = path.functional.and_then(|at| self.read.conditions[at].functional_index);
        plain.map(|(index, _)| index).or(functional.map(|at| &self.table.indexes[at]))
    }

    /// The path through one key. The empty key is the table itself.
    fn through(&self, key: &[KeyPart], among: Conditions) -> Path {
        let fit = self.fit(key, among);
        let (mut rows, mut weight) = (self.entries(key, fit), self.weight(key, fit));
        let groups = self.counts.groups(self.read.filter);
        if let Some(groups) = groups.filter(|groups| fit.skips && groups * JUMP < rows) {
            (rows, weight) = (groups, JUMP);
        }
        let is_table = key.is_empty() && fit.sought.is_empty();
        Path {
            cost: rows * weight,
            rows,
            ordered: fit.ordered,
            overshoot: self.overshoot(fit),
            linked: fit.sought.without(self.read.links) != fit.sought,
            walk: self.logged_walk(fit).unwrap_or_else(|| self.hindered_walk(fit, among)).min(rows),
            functional: None,
            keys: match key {
                _ if is_table => Vec::new(),
                [] => vec![self.table.clustered_key().to_vec()],
                _ => vec![key.to_vec()],
            },
        }
    }

    /// One index for each branch of an OR, with the results merged.
    fn union(&self, keys: &[&[KeyPart]], among: Conditions) -> Option<Path> {
        let mut path = Path { ordered: self.wants_no_order(among), ..Path::default() };
        for &branch in &self.read.branches {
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
        Fit::of(key, self.read, among)
    }

    /// The rows that meet the conditions, for one value of each link among them.
    pub fn matching(&self, among: Conditions) -> f64 {
        self.matching_by(among, |_, own| own)
    }

    /// `share` is given each link with the share of the table that one of its own values keeps.
    pub fn matching_by(&self, among: Conditions, share: impl Fn(usize, f64) -> f64) -> f64 {
        let own = among.without(self.read.links);
        let links = among.without(own).positions();
        let links = links.filter_map(|at| Some((at, self.read.conditions[at].joins?)));
        let mut shares: Vec<f64> = links.map(|(at, c)| share(at, self.value_share(c))).collect();
        shares.sort_by(f64::total_cmp);
        // Join columns mostly imply each other, so each further one counts for half as much.
        let joined = shares.iter().rev().fold(1.0, |rest: f64, share| share * rest.sqrt());
        let rows = self.counts.matching(own) * joined;
        if self.read.is_unique(among) { rows.min(1.0) } else { rows }
    }

    /// The share of the table that holds one value of a join column.
    pub fn value_share(&self, column: usize) -> f64 {
        (self.counts.rows_per_value(column, self.table) / self.counts.rows.max(1) as f64).min(1.0)
    }

    fn entries(&self, key: &[KeyPart], fit: Fit) -> f64 {
        let entries = self.matching(fit.sought);
        // The counts are of whole values, and an existing prefix may be too short to tell them
        // apart. It does no better than the plan that the server chose with it at hand.
        match self.row.and_then(|row| row.rows) {
            Some(planned) if fit.on_prefix && self.is_first(fit) && !self.is_new(key) => {
                entries.max(planned as f64)
            }
            _ => entries,
        }
    }

    /// Estimates of a range stop growing at half the table, and dives reach that from about a quarter.
    /// The range then seems to add nothing to the equalities before it.
    fn overshoot(&self, fit: Fit) -> f64 {
        let (equal, entries) = (self.equalities(fit), self.matching(fit.sought));
        let is_wide = entries * 4.0 >= self.counts.rows as f64;
        if fit.ordered && is_wide && !equal.is_empty() {
            self.matching(equal) - entries
        } else {
            0.0
        }
    }

    /// The entries that a walk may pass in vain. A server does not always seek a range.
    pub fn rejected(&self, fit: Fit, among: Conditions) -> f64 {
        self.matching(self.equalities(fit)) - self.matching(among)
    }

    fn equalities(&self, fit: Fit) -> Conditions {
        let equal = self.read.seeks(fit.sought).filter(|(_, seek)| seek.kind == SeekKind::Equal);
        equal.map(|(at, _)| at).collect()
    }

    fn is_first(&self, fit: Fit) -> bool {
        self.read.filter.includes(fit.sought)
    }

    fn weight(&self, key: &[KeyPart], fit: Fit) -> f64 {
        if key.is_empty() || fit.covers || key == self.table.clustered_key() { 1.0 } else { LOOKUP }
    }

    /// The rows that an early stop is known to take. Matches are often not spread evenly: the open
    /// jobs of a queue are its last. If today's plan walks, the log has the figure, unless that is
    /// far more than the walk can take. A key that seeks more shortens it by the rows that it skips.
    fn logged_walk(&self, fit: Fit) -> Option<f64> {
        let (key, filter) = (self.planned_index().map(|(_, key)| key), self.read.filter);
        let planned = self.fit(key.unwrap_or_default(), filter);
        let longest =
            self.read.output.stop_after.unwrap_or(u64::MAX) as f64 + self.rejected(planned, filter);
        let logged = self.logged.filter(|&rows| rows <= SKEW * longest)?;
        let in_vain = |fit: Fit| (self.matching(fit.sought) - self.matching(filter)).max(1.0);
        (planned.ordered && fit.sought.includes(planned.sought) && fit.sought != filter)
            .then(|| logged * in_vain(fit) / in_vain(planned))
    }

    /// Where a condition on the sort column cannot be sought, as in `(day, id) < (...) ORDER BY day`,
    /// its rows lie together, and all the others may come before them.
    fn hindered_walk(&self, fit: Fit, among: Conditions) -> f64 {
        let sorted = open_order(self.read, among).and_then(|order| Some(order.first()?.column));
        let is_hindered = self.read.predicates.iter().any(|predicate| {
            Some(predicate.column) == sorted
                && matches!(predicate.obstacle, Some(Obstacle::Wrapped | Obstacle::Row))
        });
        if is_hindered { self.matching(fit.sought) - self.matching(among) } else { 0.0 }
    }

    pub fn planned_index(&self) -> Option<(&'a Index, &'a [KeyPart])> {
        let name = self.row?.key.as_ref()?;
        self.table.usable_indexes().find(|(index, _)| index.name == *name)
    }
}
