//! Applies the advice to the copy, and takes back one piece at a time until the rest holds.

mod blame;

use std::collections::BTreeSet;

use slowlens_advisor::{Advice, Measurement};

use super::measure::measure;
use super::scope::{Scope, Statement, Unmeasured};
use super::scratch::Scratch;
use super::{Proof, rename};
use crate::failure::Failure;
use crate::session::literal;

/// The errors for an index that exists already, and for a column or an index that does not.
const WRONG_NAME: [u16; 3] = [1061, 1072, 1091];
/// The errors for too many keys, too many parts, and a key that is too long.
const OVER_LIMIT: [u16; 5] = [1069, 1070, 1071, 1170, 1709];

/// What the trial found.
pub(super) struct Trial {
    pub scope: Scope,
    pub changes: Vec<Change>,
    pub runs: Vec<Run>,
    pub notes: Vec<String>,
}

/// An index to add or to drop, on a table that was copied.
pub(super) struct Change {
    pub piece: Piece,
    pub table: usize,
    ddl: String,
    undo: String,
    applied: bool,
    pub size_bytes: Option<u64>,
    /// The runs that an index was shown to help.
    pub helped: Vec<usize>,
    /// Why it was withdrawn.
    pub fault: Option<String>,
}

/// A place in [`Advice::indexes`] or [`Advice::drops`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Piece {
    Index(usize),
    Drop(usize),
}

pub(super) struct Run {
    /// Its text names the copy.
    pub statement: Statement,
    /// That of the logged query, also for a rewrite, with the source's indexes.
    pub before: Measurement,
    pub after: Measurement,
    /// Why a rewrite was withdrawn.
    pub fault: Option<String>,
}

struct Bench<'a, 's> {
    trial: Trial,
    scratch: &'a mut Scratch<'s>,
    advice: &'a Advice,
}

impl Trial {
    pub async fn run(
        proof: &Proof<'_>,
        scratch: &mut Scratch<'_>,
        scope: Scope,
        advice: &Advice,
    ) -> Result<Self, Failure> {
        let trial = Self { scope, changes: Vec::new(), runs: Vec::new(), notes: Vec::new() };
        let mut bench = Bench { trial, scratch, advice };
        (proof.progress)("measuring the queries as they are");
        bench.measure_before().await?;
        (proof.progress)("applying the advice to the copy");
        bench.apply_all().await?;
        (proof.progress)("measuring the queries with the advice");
        bench.measure_after(None).await?;
        // Each round withdraws a change, so the rounds end.
        loop {
            bench.judge_rewrites();
            let found = match bench.find_harmful().await? {
                None => bench.find_useless().await?,
                harmful => harmful,
            };
            let Some((change, fault)) = found else { return Ok(bench.trial) };
            (proof.progress)("measuring again without what was withdrawn");
            bench.withdraw(change, fault).await?;
        }
    }

    /// Whether an index is meant for a query whose cost is unknown, or a drop could touch one.
    pub fn is_in_doubt(&self, change: &Change, advice: &Advice) -> bool {
        let stopped = self.runs.iter().filter(|run| run.after.answer.is_none());
        let stopped = stopped.map(|run| (run.statement.query, &run.statement.tables));
        let mut unknown = self.scope.unmeasured.iter().map(|q| (q.query, &q.tables)).chain(stopped);
        unknown.any(|(query, tables)| match change.piece {
            Piece::Index(at) => advice.indexes[at].classes.contains(&advice.queries[query].id),
            Piece::Drop(_) => tables.contains(&change.table),
        })
    }

    /// The runs on a table, without the rewrites that were withdrawn.
    pub fn runs_on(&self, table: usize) -> Vec<usize> {
        let reads = |run: &Run| run.fault.is_none() && run.statement.tables.contains(&table);
        (0..self.runs.len()).filter(|&at| reads(&self.runs[at])).collect()
    }

    /// The run of the logged query.
    pub fn original(&self, query: usize) -> Option<&Run> {
        self.runs.iter().find(|run| run.statement.query == query && run.statement.rewrite.is_none())
    }
}

impl Bench<'_, '_> {
    async fn measure_before(&mut self) -> Result<(), Failure> {
        for mut statement in std::mem::take(&mut self.trial.scope.statements) {
            let Scope { tables, escapes, .. } = &self.trial.scope;
            statement.sql =
                rename::query(&statement.sql, *escapes, tables, &self.scratch.collations);
            let missing = statement.tables.iter().find(|&&at| tables[at].copied.is_none());
            let before = match (statement.rewrite, missing) {
                (Some(_), _) => match self.trial.original(statement.query) {
                    Some(original) => Ok(original.before.clone()),
                    None => continue,
                },
                (None, Some(&at)) => Err(format!("{} was not copied", tables[at].label())),
                (None, None) => try_measure(self.scratch, &statement).await?,
            };
            match before {
                Ok(before) => {
                    let after = before.clone();
                    self.trial.runs.push(Run { statement, before, after, fault: None });
                }
                Err(cause) => {
                    let Statement { query, tables, .. } = statement;
                    self.trial.scope.unmeasured.push(Unmeasured { query, tables, cause });
                }
            }
        }
        Ok(())
    }

    async fn apply_all(&mut self) -> Result<(), Failure> {
        let advice = self.advice;
        for (at, index) in advice.indexes.iter().enumerate() {
            let table = self.trial.scope.table(&index.database, &index.table);
            self.apply(Piece::Index(at), table, &index.ddl, &index.undo).await?;
        }
        for (at, drop) in advice.drops.iter().enumerate() {
            let table = self.trial.scope.table(&drop.database, &drop.table);
            self.apply(Piece::Drop(at), table, &drop.ddl, &drop.undo).await?;
        }
        let changes = &self.trial.changes;
        for at in (0..changes.len()).filter(|&at| !changes[at].applied).collect::<Vec<_>>() {
            if let Some(fault) = self.trial.changes[at].fault.take() {
                self.withdraw(at, fault).await?;
            }
        }
        Ok(())
    }

    async fn apply(
        &mut self,
        piece: Piece,
        table: Option<usize>,
        ddl: &str,
        undo: &str,
    ) -> Result<(), Failure> {
        let on_copy = |sql| rename::ddl(sql, &self.trial.scope.tables[table?]);
        let (Some(table), Some(on_copy), Some(undo)) = (table, on_copy(ddl), on_copy(undo)) else {
            self.trial.notes.push(format!("Not measured, since it fits no copied table: {ddl}"));
            return Ok(());
        };
        let is_same_product = self.scratch.server.product == self.advice.server.product;
        let start_bytes = self.index_bytes(table).await?;
        let fault = match self.scratch.ask(&on_copy).await {
            Ok(_) => None,
            // The statement is at fault, not the server's disk or locks. Another product's limits
            // say nothing about the source's.
            Err(failure)
                if failure.is_server_error(&WRONG_NAME)
                    || is_same_product && failure.is_server_error(&OVER_LIMIT) =>
            {
                Some(format!("It failed on the copy, because {failure}."))
            }
            Err(failure @ Failure::Server { .. }) if !is_same_product => {
                self.trial.notes.push(format!("Not measured, because {failure}: {ddl}"));
                return Ok(());
            }
            Err(failure) => return Err(failure),
        };
        self.analyze(table).await?;
        let size_bytes = self.index_bytes(table).await?.checked_sub(start_bytes).filter(|&b| b > 0);
        let (applied, helped) = (fault.is_none(), Vec::new());
        let change =
            Change { piece, table, ddl: on_copy, undo, applied, size_bytes, helped, fault };
        self.trial.changes.push(change);
        Ok(())
    }

    async fn measure_after(&mut self, table: Option<usize>) -> Result<(), Failure> {
        for run in &mut self.trial.runs {
            if run.fault.is_some() || table.is_some_and(|at| !run.statement.tables.contains(&at)) {
                continue;
            }
            run.after = match try_measure(self.scratch, &run.statement).await? {
                Ok(after) => after,
                Err(cause) => {
                    let is_rewrite = run.statement.rewrite.is_some();
                    run.fault = is_rewrite.then(|| format!("It failed, because {cause}."));
                    // A query that now fails, as on a hint for a dropped index, counts as stopped.
                    Measurement::default()
                }
            };
        }
        Ok(())
    }

    fn judge_rewrites(&mut self) {
        for at in 0..self.trial.runs.len() {
            let run = &self.trial.runs[at];
            if run.statement.rewrite.is_some() && run.fault.is_none() {
                let original = self.trial.original(run.statement.query);
                let fault = original.and_then(|it| run.after.fault_as_rewrite_of(&it.after));
                self.trial.runs[at].fault = fault;
            }
        }
    }

    async fn withdraw(&mut self, change: usize, fault: String) -> Result<(), Failure> {
        let group = self.with_dependents(change);
        self.set(&group, false).await?;
        for &at in &group {
            let relied = "It relied on a new index that was withdrawn.";
            let fault = if at == change { fault.clone() } else { relied.into() };
            self.trial.changes[at].fault = Some(fault);
        }
        self.measure_after(Some(self.trial.changes[change].table)).await
    }

    /// A change, and the drops that are safe only with it.
    fn with_dependents(&self, change: usize) -> Vec<usize> {
        let Change { piece: Piece::Index(index), table, .. } = self.trial.changes[change] else {
            return vec![change];
        };
        let existing = &self.trial.scope.tables[table].indexes;
        let (mut staying, mut drops) = (Vec::new(), Vec::new());
        for (at, other) in self.trial.changes.iter().enumerate() {
            match other.piece {
                _ if at == change || !other.applied || other.table != table => {}
                Piece::Index(other) => staying.push(&self.advice.indexes[other].columns[..]),
                Piece::Drop(drop) => drops.push((at, &self.advice.drops[drop])),
            }
        }
        let kept = existing.iter().filter(|(name, _)| drops.iter().all(|(_, d)| d.index != *name));
        staying.extend(kept.map(|(_, columns)| &columns[..]));
        drops.retain(|(_, drop)| {
            let columns = existing.iter().find(|(name, _)| *name == drop.index);
            let columns = columns.map_or(&[][..], |(_, columns)| columns);
            drop.relies_on(&self.advice.indexes[index], columns, &staying)
        });
        std::iter::once(change).chain(drops.into_iter().map(|(at, _)| at)).collect()
    }

    /// Applies changes in order, or takes them back in reverse.
    async fn set(&mut self, changes: &[usize], applied: bool) -> Result<(), Failure> {
        let mut changes = changes.to_vec();
        if !applied {
            changes.reverse();
        }
        let mut tables = BTreeSet::new();
        for at in changes {
            let change = &mut self.trial.changes[at];
            if change.applied != applied {
                self.scratch.ask(if applied { &change.ddl } else { &change.undo }).await?;
                change.applied = applied;
                tables.insert(change.table);
            }
        }
        for table in tables {
            self.analyze(table).await?;
        }
        Ok(())
    }

    async fn analyze(&mut self, table: usize) -> Result<(), Failure> {
        let Some(copied) = &self.trial.scope.tables[table].copied else { return Ok(()) };
        self.scratch.ask(&format!("ANALYZE TABLE {}", copied.name)).await.map(drop)
    }

    /// The size of all the secondary indexes of a table. Reading it needs no further privilege.
    async fn index_bytes(&mut self, table: usize) -> Result<u64, Failure> {
        let table = &self.trial.scope.tables[table];
        let sql = format!(
            "SELECT index_length FROM information_schema.tables \
             WHERE table_schema = {} AND table_name = {}",
            literal(self.scratch.schema(&table.database).unwrap_or_default()),
            literal(&table.name)
        );
        Ok(self.scratch.value(&sql).await?.and_then(|bytes| bytes.parse().ok()).unwrap_or(0))
    }
}

/// The inner error is the server's objection to the statement, which does not end the trial.
async fn try_measure(
    scratch: &mut Scratch<'_>,
    statement: &Statement,
) -> Result<Result<Measurement, String>, Failure> {
    let schema = scratch.schema(&statement.database).unwrap_or_default().to_owned();
    match measure(scratch, &schema, &statement.sql).await {
        Ok(measurement) => Ok(Ok(measurement)),
        Err(Failure::Slow) => Ok(Err("even its plan took too long on the copy".into())),
        // Someone stopped the statement, which says nothing about its cost.
        Err(failure) if failure.is_server_error(&[1317]) => Err(failure),
        Err(failure @ Failure::Server { .. }) => Ok(Err(format!("on the copy {failure}"))),
        Err(failure) => Err(failure),
    }
}
