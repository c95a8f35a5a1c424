//! Finds the change that a query's gain or loss is due to, by measuring the query without it.

use slowlens_advisor::Measurement;

use super::{Bench, Piece, Run, try_measure};
use crate::failure::Failure;

impl Bench<'_, '_> {
    /// The change without which a query that got worse recovers.
    pub(super) async fn find_harmful(&mut self) -> Result<Option<(usize, String)>, Failure> {
        for at in 0..self.trial.runs.len() {
            let run = &self.trial.runs[at];
            if run.statement.rewrite.is_some() || !run.after.is_worse_than(&run.before) {
                continue;
            }
            let id = &self.advice.queries[run.statement.query].id;
            let fault =
                format!("It made class {id} worse: {}.", run.after.change_from(&run.before));
            let mut suspects = self.applied_under(run);
            // Keeping an index costs less than losing a new one, so drops are tried first.
            suspects.sort_by_key(|&change| match self.trial.changes[change].piece {
                Piece::Drop(_) => (0, 0),
                Piece::Index(_) => (1, usize::from(!self.is_used(change, &run.after))),
            });
            let used = suspects.iter().copied().find(|&change| self.is_used(change, &run.after));
            // Where no single change is to blame, they go one by one, from the likeliest.
            let mut culprit = used.or(suspects.first().copied());
            for suspect in suspects {
                let without = self.measure_without(suspect, &[at]).await?;
                if without.iter().all(|it| !it.is_worse_than(&self.trial.runs[at].before)) {
                    culprit = Some(suspect);
                    break;
                }
            }
            if let Some(culprit) = culprit {
                return Ok(Some((culprit, fault)));
            }
        }
        Ok(None)
    }

    /// An index that no query owes a gain to. The least valued is looked at first.
    pub(super) async fn find_useless(&mut self) -> Result<Option<(usize, String)>, Failure> {
        for at in (0..self.trial.changes.len()).rev() {
            let change = &self.trial.changes[at];
            if !change.applied || matches!(change.piece, Piece::Drop(_)) {
                continue;
            }
            let runs = &self.trial.runs;
            let mut gained = self.trial.runs_on(change.table);
            gained.retain(|&run| runs[run].after.is_better_than(&runs[run].before));
            let (mut helped, unclear): (Vec<_>, Vec<_>) = gained.into_iter().partition(|&run| {
                let mut used = self.applied_under(&runs[run]);
                used.retain(|&change| self.is_used(change, &runs[run].after));
                used == [at]
            });
            // A plan may name several new indexes, or none, as for MIN and MAX.
            let unclear: Vec<_> = unclear
                .into_iter()
                .filter(|&run| helped.is_empty() || self.is_used(at, &runs[run].after))
                .collect();
            if !unclear.is_empty() {
                let without = self.measure_without(at, &unclear).await?;
                let owed = unclear.into_iter().zip(without);
                let owed = owed.filter(|(run, it)| self.trial.runs[*run].after.is_better_than(it));
                helped.extend(owed.map(|(run, _)| run));
            }
            let is_useless =
                helped.is_empty() && !self.trial.is_in_doubt(&self.trial.changes[at], self.advice);
            self.trial.changes[at].helped = helped;
            if is_useless {
                return Ok(Some((at, self.uselessness(at))));
            }
        }
        Ok(None)
    }

    fn uselessness(&self, change: usize) -> String {
        let on_table = self.trial.runs_on(self.trial.changes[change].table);
        let runs = || on_table.iter().map(|&run| &self.trial.runs[run]);
        let id = |run: &Run| &self.advice.queries[run.statement.query].id;
        let is_served = |run: &&Run| match self.trial.changes[change].piece {
            Piece::Index(at) => self.advice.indexes[at].classes.contains(id(run)),
            Piece::Drop(_) => false,
        };
        let user = runs().find(|run| self.is_used(change, &run.after));
        let verdict = match user {
            Some(_) => "No query clearly gained from it.",
            None => "No query used it.",
        };
        match user.or_else(|| runs().find(is_served)) {
            Some(run) => {
                let change = run.after.change_from(&run.before);
                format!("{verdict} With all the advice, class {} took {change}.", id(run))
            }
            None => verdict.into(),
        }
    }

    async fn measure_without(
        &mut self,
        change: usize,
        runs: &[usize],
    ) -> Result<Vec<Measurement>, Failure> {
        let group = self.with_dependents(change);
        self.set(&group, false).await?;
        let mut measured = Vec::new();
        for &run in runs {
            let statement = &self.trial.runs[run].statement;
            measured.push(try_measure(self.scratch, statement).await?.unwrap_or_default());
        }
        self.set(&group, true).await?;
        Ok(measured)
    }

    /// The changes in force on the tables that a run reads.
    fn applied_under(&self, run: &Run) -> Vec<usize> {
        let changes = self.trial.changes.iter().enumerate();
        let under =
            changes.filter(|(_, it)| it.applied && run.statement.tables.contains(&it.table));
        under.map(|(at, _)| at).collect()
    }

    fn is_used(&self, change: usize, measurement: &Measurement) -> bool {
        match self.trial.changes[change].piece {
            Piece::Index(at) => measurement.uses(&self.advice.indexes[at].name),
            Piece::Drop(_) => false,
        }
    }
}
