//! Decides what to measure on a copy, and what the measurements mean for the advice.
//!
//! A [`Trial`] applies all the advice, and takes back one piece at a time until the rest holds.
//! Its caller only carries out each [`TrialStep`] and reports the result.

mod blame;
pub(crate) mod measurement;
mod record;
pub(crate) mod sampling;
pub(crate) mod scope;

use std::collections::{BTreeSet, HashMap, VecDeque};

use self::measurement::Measurement;
use self::scope::{SourceTable, TrialScope, TrialStatement};
use crate::{Advice, DropAdvice, IndexAdvice, IndexChange, Server};

/// The errors for an index that exists already, and for a column or an index that does not.
const WRONG_NAME: [u16; 3] = [1061, 1072, 1091];
/// The errors for too many keys, too many parts, and a key that is too long.
const OVER_LIMIT: [u16; 5] = [1069, 1070, 1071, 1170, 1709];

pub struct Trial<'a> {
    advice: &'a Advice,
    scope: &'a TrialScope,
    scratch: Server,
    changes: Vec<TrialChange<'a>>,
    /// Each change that is in force on the copy, with its table.
    applied: BTreeSet<(usize, usize)>,
    /// An error is the server's objection to the statement.
    results: HashMap<Experiment, Result<Measurement, String>>,
    queue: VecDeque<Experiment>,
}

pub enum TrialStep<'a> {
    /// Answer with [`Trial::altered`] or, unless it takes a change back, [`Trial::refused`].
    Alter { table: &'a SourceTable, change: IndexChange<'a>, is_undo: bool },
    /// Answer with [`Trial::ran`].
    Run(&'a TrialStatement),
    /// The advice that stands, with its measured figures.
    Done(Box<Advice>),
}

/// A statement, and the changes to have in force on its tables.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Experiment {
    statement: usize,
    changes: Vec<usize>,
}

/// A decision, or the experiments that it waits for.
type Pending<T> = Result<T, Vec<Experiment>>;

struct TrialChange<'a> {
    advised: Advised<'a>,
    /// Positions in [`TrialScope::tables`].
    tables: Vec<usize>,
    size_bytes: Option<u64>,
    standing: Standing,
}

#[derive(Clone, Copy)]
enum Advised<'a> {
    Index(&'a IndexAdvice),
    Drop(&'a DropAdvice),
}

/// All but the first come with the reason.
#[derive(Clone, PartialEq)]
enum Standing {
    Holds,
    Withdrawn(String),
    /// The copy cannot take it, which says nothing about the source.
    Untried(String),
}

/// A statement that can be run, as it fares under the changes that hold.
struct TrialRun<'t> {
    at: usize,
    statement: &'t TrialStatement,
    /// That of the logged query, also for a rewrite, with the source's indexes.
    before: &'t Measurement,
    after: &'t Measurement,
    /// Why a rewrite must go.
    fault: Option<String>,
}

impl<'a> Trial<'a> {
    /// The tables of `scope` must have been copied to the `scratch` server.
    pub fn new(advice: &'a Advice, scope: &'a TrialScope, scratch: Server) -> Self {
        let change = |advised: Advised<'a>| {
            let tables = (0..scope.tables.len()).filter(|&at| advised.alters(&scope.tables[at]));
            let tables = tables.filter(|&at| scope.tables[at].scale.is_some()).collect();
            TrialChange { advised, tables, size_bytes: None, standing: Standing::Holds }
        };
        let changes = Advised::all(advice).map(change).collect();
        let (applied, results, queue) = Default::default();
        Self { advice, scope, scratch, changes, applied, results, queue }
    }

    /// What to do next. Each round withdraws a change, so the rounds end.
    pub fn step(&mut self) -> TrialStep<'a> {
        while self.queue.is_empty() {
            let fault = self.runs().and_then(|runs| match self.find_harmful(&runs)? {
                None => self.find_useless(&runs),
                harmful => Ok(harmful),
            });
            match fault {
                Ok(Some((change, reason))) => self.set_aside(change, Standing::Withdrawn(reason)),
                Ok(None) => return TrialStep::Done(Box::new(self.record())),
                Err(experiments) => self.queue = experiments.into(),
            }
        }
        let Some(due @ (change, table)) = self.due_change() else {
            return TrialStep::Run(&self.scope.statements[self.queue[0].statement]);
        };
        let is_undo = self.applied.contains(&due);
        let change = self.changes[change].advised.change(is_undo);
        TrialStep::Alter { table: &self.scope.tables[table], change, is_undo }
    }

    /// `grown_bytes` is how much larger the table's indexes have become.
    pub fn altered(&mut self, grown_bytes: u64) {
        let Some(due @ (change, table)) = self.due_change() else { return };
        if !self.applied.remove(&due) {
            self.applied.insert(due);
            let scaled = grown_bytes as f64 * self.scope.tables[table].scale.unwrap_or(1.0);
            let size_bytes = &mut self.changes[change].size_bytes;
            *size_bytes = size_bytes.or((grown_bytes > 0).then_some(scaled as u64));
        }
    }

    /// `cause` continues "because".
    pub fn refused(&mut self, error_number: u16, cause: &str) {
        let Some((change, _)) = self.due_change() else { return };
        // Another product's limits say nothing about the source's.
        let is_at_fault = WRONG_NAME.contains(&error_number)
            || OVER_LIMIT.contains(&error_number)
                && self.scratch.product == self.advice.server.product;
        let standing = match is_at_fault {
            true => Standing::Withdrawn(format!("It failed on the copy, because {cause}.")),
            false => Standing::Untried(cause.to_owned()),
        };
        self.set_aside(change, standing);
        self.queue.clear();
    }

    /// An error continues "because".
    pub fn ran(&mut self, result: Result<Measurement, String>) {
        self.results.extend(self.queue.pop_front().map(|experiment| (experiment, result)));
    }

    /// A change to apply or take back before the next experiment, with its table.
    fn due_change(&self) -> Option<(usize, usize)> {
        let experiment = self.queue.front()?;
        let read = &self.scope.statements[experiment.statement].tables;
        let all = self.changes.iter().enumerate();
        let all = all.flat_map(|(at, change)| change.tables.iter().map(move |&table| (at, table)));
        let due = all.filter(|due @ (change, table)| {
            read.contains(table)
                && self.applied.contains(due) != experiment.changes.contains(change)
        });
        // Indexes are built before any goes, since an AUTO_INCREMENT column must have one.
        due.min_by_key(|due| {
            matches!(self.changes[due.0].advised, Advised::Drop(_)) != self.applied.contains(due)
        })
    }

    fn set_aside(&mut self, change: usize, standing: Standing) {
        for at in 0..self.changes.len() {
            if self.relies_on(at, change) && self.changes[at].standing == Standing::Holds {
                self.changes[at].standing = match standing {
                    Standing::Withdrawn(_) => {
                        Standing::Withdrawn("It relied on a new index that was withdrawn.".into())
                    }
                    _ => standing.clone(),
                };
            }
        }
        self.changes[change].standing = standing;
    }

    /// Whether one change is a drop that is safe only with the other.
    fn relies_on(&self, change: usize, other: usize) -> bool {
        let (change, other) = (&self.changes[change], &self.changes[other]);
        matches!((change.advised, other.advised), (Advised::Drop(drop), Advised::Index(index))
            if drop.replaced_by.as_ref() == Some(&index.name) && drop.table == index.table
                && (drop.database == index.database
                    || change.tables.iter().any(|table| other.tables.contains(table))))
    }

    /// A statement under the changes that hold, but for `without` and what relies on it.
    fn experiment(&self, statement: usize, without: Option<usize>) -> Experiment {
        let read = &self.scope.statements[statement].tables;
        let is_in_force = |&at: &usize| {
            self.changes[at].standing == Standing::Holds
                && self.changes[at].tables.iter().any(|table| read.contains(table))
                && without.is_none_or(|without| at != without && !self.relies_on(at, without))
        };
        Experiment { statement, changes: (0..self.changes.len()).filter(is_in_force).collect() }
    }

    fn results(&self, wanted: Vec<Experiment>) -> Pending<Vec<&Result<Measurement, String>>> {
        let known: Option<_> = wanted.iter().map(|wanted| self.results.get(wanted)).collect();
        known
            .ok_or_else(|| wanted.into_iter().filter(|it| !self.results.contains_key(it)).collect())
    }

    /// Why a statement cannot be run with the source's indexes, as far as that is known.
    fn obstacle(&self, statement: usize) -> Option<String> {
        let logged = Experiment { statement, changes: Vec::new() };
        self.scope.obstacle(statement).or_else(|| self.results.get(&logged)?.clone().err())
    }

    fn runs(&self) -> Pending<Vec<TrialRun<'_>>> {
        let statements = &self.scope.statements;
        let runnable = (0..statements.len()).filter(|&at| self.scope.obstacle(at).is_none());
        let mut runnable: Vec<_> = runnable.collect();
        let logged = |at: usize| statements[at].original.unwrap_or(at);
        let as_logged = |at| Experiment { statement: logged(at), changes: Vec::new() };
        let originals = runnable.iter().filter(|&&at| logged(at) == at);
        self.results(originals.map(|&at| as_logged(at)).collect())?;
        runnable.retain(|&at| matches!(self.results.get(&as_logged(at)), Some(Ok(_))));

        let afters =
            self.results(runnable.iter().map(|&at| self.experiment(at, None)).collect())?;
        let fault = |at: usize, after: &Result<Measurement, String>| {
            let original = Measurement::of(&self.results[&self.experiment(logged(at), None)]);
            statements[at].original.and_then(|_| match after {
                Ok(after) => after.fault_as_rewrite_of(original),
                Err(cause) => Some(format!("It failed, because {cause}.")),
            })
        };
        let runs = runnable.into_iter().zip(afters).map(|(at, after)| TrialRun {
            at,
            statement: &statements[at],
            before: Measurement::of(&self.results[&as_logged(at)]),
            after: Measurement::of(after),
            fault: fault(at, after),
        });
        Ok(runs.collect())
    }
}

impl<'a> Advised<'a> {
    fn all(advice: &'a Advice) -> impl Iterator<Item = Self> {
        advice.indexes.iter().map(Self::Index).chain(advice.drops.iter().map(Self::Drop))
    }

    fn alters(self, table: &SourceTable) -> bool {
        match self {
            Self::Index(index) => table.is(&index.database, &index.table),
            Self::Drop(drop) => table.is(&drop.database, &drop.table),
        }
    }

    fn change(self, is_undo: bool) -> IndexChange<'a> {
        match (self, is_undo) {
            (Self::Index(index), false) => IndexChange::Add(&index.name, &index.definition),
            (Self::Index(index), true) => IndexChange::Drop(&index.name),
            (Self::Drop(drop), false) => IndexChange::Drop(&drop.index),
            (Self::Drop(drop), true) => IndexChange::Add(&drop.index, &drop.definition),
        }
    }

    fn is_used_by(self, measurement: &Measurement) -> bool {
        matches!(self, Self::Index(index) if measurement.uses(&index.name))
    }
}

#[cfg(test)]
mod tests;
