//! Decides what to measure on a copy, and what the measurements mean for the advice.
//!
//! A [`Trial`] applies all the advice, and takes back one piece at a time until the rest holds.
//! Its caller only carries out each [`TrialStep`] and reports the result.

mod blame;
mod change;
pub(crate) mod measurement;
mod record;
mod rewrites;
mod runs;
pub(crate) mod sampling;
pub(crate) mod scope;
pub(crate) mod statement;
mod ties;

use std::collections::{BTreeSet, HashMap, VecDeque};

use self::change::{AdvisedChange, Fate, TrialChange};
use self::measurement::Measurement;
use self::scope::{SourceTable, TrialScope};
use self::statement::TrialStatement;
use self::ties::TieBreak;
use crate::{Advice, IndexChange, Server};

/// The errors for an index that exists already, and for a column or an index that does not.
const WRONG_NAME: [u16; 3] = [1061, 1072, 1091];
/// The errors for too many keys, too many parts, and a key that is too long.
const OVER_LIMIT: [u16; 5] = [1069, 1070, 1071, 1170, 1709];

pub struct Trial<'a> {
    advice: &'a Advice,
    scope: &'a TrialScope,
    scratch: Server,
    changes: Vec<TrialChange<'a>>,
    /// For each statement, the changes that are in force for it alone.
    needs: Vec<Vec<usize>>,
    /// Each change that is in force on the copy, with its table.
    applied: BTreeSet<(usize, usize)>,
    /// An error is the server's objection to the statement.
    results: HashMap<Experiment, Result<Measurement, String>>,
    queue: VecDeque<Experiment>,
}

pub enum TrialStep<'a> {
    /// Answer with [`Trial::altered`] or, unless it takes a change back, [`Trial::refused`].
    Alter { table: &'a SourceTable, changes: Vec<IndexChange<'a>>, is_undo: bool },
    /// Answer with [`Trial::ran`].
    Run(&'a TrialStatement),
    /// Answer likewise. Only the rows of this SELECT matter, and not its cost.
    List { sql: String, database: Option<&'a str> },
    /// The advice that stands, with its measured figures.
    Done(Box<Advice>),
}

/// A statement, and the changes to have in force on its tables.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Experiment {
    statement: usize,
    changes: Vec<usize>,
    tie_break: Option<TieBreak>,
}

/// A decision, or the experiments that it waits for.
type Pending<T> = Result<T, Vec<Experiment>>;

enum Ruling {
    /// A change, with the reason.
    Withdraw(usize, String),
    /// A rewrite does as well without one of its needs.
    Unneeded { statement: usize, change: usize },
}

impl<'a> Trial<'a> {
    /// The tables of `scope` must have been copied to the `scratch` server.
    pub fn new(advice: &'a Advice, scope: &'a TrialScope, scratch: Server) -> Self {
        let changes: Vec<_> =
            AdvisedChange::all(advice).map(|it| TrialChange::new(it, scope)).collect();
        let needs = |statement: &TrialStatement| {
            let wanted = statement.rewrite(advice).into_iter().flat_map(|it| &it.needs);
            wanted.filter_map(|need| changes.iter().position(|it| it.is_need(need))).collect()
        };
        let needs = scope.statements.iter().map(needs).collect();
        let (applied, results, queue) = Default::default();
        Self { advice, scope, scratch, changes, needs, applied, results, queue }
    }

    /// What to do next. Each ruling takes something away, so they end.
    pub fn step(&mut self) -> TrialStep<'a> {
        while self.queue.is_empty() {
            match self.rule() {
                Ok(Some(Ruling::Withdraw(change, reason))) => {
                    self.set_aside(change, Fate::Withdrawn(reason));
                }
                Ok(Some(Ruling::Unneeded { statement, change })) => {
                    self.needs[statement].retain(|&need| need != change);
                }
                Ok(None) => return TrialStep::Done(Box::new(self.record())),
                Err(experiments) => self.queue = experiments.into(),
            }
        }
        if let Some(due @ (change, table)) = self.due_change() {
            let is_undo = self.applied.contains(&due);
            let changes = self.changes[change].advised.clauses(is_undo);
            return TrialStep::Alter { table: &self.scope.tables[table], changes, is_undo };
        }
        let statement = &self.scope.statements[self.queue[0].statement];
        match self.queue[0].tie_break.zip(statement.page.as_ref()) {
            Some((tie_break, page)) => TrialStep::List {
                sql: page.listing(tie_break),
                database: statement.database.as_deref(),
            },
            None => TrialStep::Run(statement),
        }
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
        let fate = match is_at_fault {
            true => Fate::Withdrawn(format!("It failed on the copy, because {cause}.")),
            false => Fate::Untried(cause.to_owned()),
        };
        self.set_aside(change, fate);
        self.queue.clear();
    }

    /// An error continues "because".
    pub fn ran(&mut self, result: Result<Measurement, String>) {
        self.results.extend(self.queue.pop_front().map(|experiment| (experiment, result)));
    }

    /// The next thing that must go. Rewrites are judged against the indexes that do no harm.
    fn rule(&self) -> Pending<Option<Ruling>> {
        let mut runs = self.sample_runs(&[])?;
        if let Some(ruling) = self.find_harmful(&runs, &[])? {
            return Ok(Some(ruling));
        }
        runs.extend(self.judge_rewrites(&runs)?.into_iter().filter_map(|(_, it)| it.winner()));
        match self.find_useless(&runs)? {
            None => self.rule_on_needs(&runs),
            ruling => Ok(ruling),
        }
    }

    /// A change to apply or take back before the next experiment, with its table.
    fn due_change(&self) -> Option<(usize, usize)> {
        let experiment = self.queue.front()?;
        let read = &self.scope.statements[experiment.statement].tables;
        let all = self.changes.iter().enumerate();
        let all = all.flat_map(|(at, change)| change.tables.iter().map(move |&table| (at, table)));
        let (builds, drops): (Vec<_>, Vec<_>) = all
            .filter(|due @ (change, table)| {
                read.contains(table)
                    && self.applied.contains(due) != experiment.changes.contains(change)
            })
            .partition(|due| self.changes[due.0].advised.is_drop() == self.applied.contains(due));
        // Indexes are built before any goes, since an AUTO_INCREMENT column must have one. But one
        // widening of an index must be taken back before another is made.
        let name = |&(change, table): &(usize, usize)| (self.changes[change].advised.name(), table);
        let in_the_way = drops.iter().find(|drop| builds.iter().any(|it| name(it) == name(drop)));
        in_the_way.or(builds.first()).or(drops.first()).copied()
    }

    fn set_aside(&mut self, change: usize, fate: Fate) {
        for at in self.falling_with(change) {
            let Fate::Withdrawn(_) = fate else {
                self.changes[at].fate = fate.clone();
                continue;
            };
            self.changes[at].fate = match self.changes[at].advised {
                _ if at == change => fate.clone(),
                AdvisedChange::Drop(_) => {
                    Fate::Withdrawn("It relied on a new index that was withdrawn.".into())
                }
                _ => Fate::Withdrawn("It was to replace an index that must stay.".into()),
            };
        }
    }

    /// A change, and those that hold and cannot without it.
    fn falling_with(&self, change: usize) -> Vec<usize> {
        let mut fallen = vec![change];
        while let Some(next) = (0..self.changes.len()).find(|at| {
            let relies = |&other: &usize| self.changes[*at].relies_on(&self.changes[other]);
            self.changes[*at].holds() && !fallen.contains(at) && fallen.iter().any(relies)
        }) {
            fallen.push(next);
        }
        fallen
    }

    /// A statement under the changes that hold, with its own needs and those in `needs`, but for
    /// `without` and what falls with it.
    fn experiment(&self, statement: usize, needs: &[usize], without: Option<usize>) -> Experiment {
        let read = &self.scope.statements[statement].tables;
        let fallen = without.map(|change| self.falling_with(change)).unwrap_or_default();
        let is_in_force = |at: &usize| {
            let change = &self.changes[*at];
            let is_wanted = !matches!(change.advised, AdvisedChange::Need(_))
                || needs.contains(at)
                || self.needs[statement].contains(at);
            is_wanted
                && change.holds()
                && change.tables.iter().any(|table| read.contains(table))
                && !fallen.contains(at)
        };
        let all: Vec<_> = (0..self.changes.len()).filter(is_in_force).collect();
        let is_last_of_name = |&at: &usize| {
            !all.iter()
                .any(|&later| later > at && self.changes[later].takes_name_of(&self.changes[at]))
        };
        let changes = all.iter().copied().filter(is_last_of_name).collect();
        Experiment { changes, ..Experiment::as_logged(statement) }
    }

    fn results(&self, wanted: Vec<Experiment>) -> Pending<Vec<&Result<Measurement, String>>> {
        let known: Option<_> = wanted.iter().map(|wanted| self.results.get(wanted)).collect();
        known
            .ok_or_else(|| wanted.into_iter().filter(|it| !self.results.contains_key(it)).collect())
    }
}

impl Experiment {
    /// With the source's indexes.
    fn as_logged(statement: usize) -> Self {
        Self { statement, changes: Vec::new(), tie_break: None }
    }
}

#[cfg(test)]
mod tests;
