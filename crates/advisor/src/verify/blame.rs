//! Finds the change that a query's gain or loss is due to, by measuring the query without it.

use super::{Advised, Measurement, Pending, Standing, Trial, TrialRun};

impl Trial<'_> {
    /// The change without which a query that got worse recovers, and what it did.
    pub(super) fn find_harmful(&self, runs: &[TrialRun]) -> Pending<Option<(usize, String)>> {
        let logged = runs.iter().filter(|run| run.statement.original.is_none());
        for run in logged.filter(|run| run.after.is_worse_than(run.before)) {
            let is_used = |change: usize| self.changes[change].advised.is_used_by(run.after);
            let mut suspects = self.experiment(run.at, None).changes;
            // Keeping an index costs less than losing a new one, so drops are tried first.
            suspects.sort_by_key(|&at| {
                (matches!(self.changes[at].advised, Advised::Index(_)), !is_used(at))
            });
            // Where no single change is to blame, they go one by one, from the likeliest.
            let mut culprit = suspects.iter().find(|&&at| is_used(at)).or(suspects.first());
            for suspect in &suspects {
                if !self.without(*suspect, &[run])?[0].is_worse_than(run.before) {
                    culprit = Some(suspect);
                    break;
                }
            }
            if let Some(&culprit) = culprit {
                let (id, change) = (self.class_of(run), run.after.change_from(run.before));
                return Ok(Some((culprit, format!("It made class {id} worse: {change}."))));
            }
        }
        Ok(None)
    }

    /// An index that no query owes a gain to. The least valued is looked at first.
    pub(super) fn find_useless(&self, runs: &[TrialRun]) -> Pending<Option<(usize, String)>> {
        for (at, change) in self.changes.iter().enumerate().rev() {
            let (Advised::Index(index), Standing::Holds) = (change.advised, &change.standing)
            else {
                continue;
            };
            if !self.helped_by(at, runs)?.is_empty() || self.is_in_doubt(at, runs) {
                continue;
            }
            let runs = self.runs_under(at, runs);
            let user = runs.iter().find(|run| run.after.uses(&index.name));
            let mut reason = String::from(match user {
                Some(_) => "No query clearly gained from it.",
                None => "No query used it.",
            });
            let served = runs.iter().find(|run| index.classes.contains(self.class_of(run)));
            if let Some(run) = user.or(served) {
                let (id, change) = (self.class_of(run), run.after.change_from(run.before));
                reason += &format!(" With all the advice, class {id} took {change}.");
            }
            return Ok(Some((at, reason)));
        }
        Ok(None)
    }

    /// The runs that owe a gain to an index.
    pub(super) fn helped_by<'r, 't>(
        &self,
        index: usize,
        runs: &'r [TrialRun<'t>],
    ) -> Pending<Vec<&'r TrialRun<'t>>> {
        let is_used = |at: usize, run: &TrialRun| self.changes[at].advised.is_used_by(run.after);
        let mut gained = self.runs_under(index, runs);
        gained.retain(|run| run.after.is_better_than(run.before));
        let (mut helped, mut unclear): (Vec<_>, Vec<_>) = gained.into_iter().partition(|run| {
            let in_force = self.experiment(run.at, None).changes;
            in_force.into_iter().filter(|&at| is_used(at, run)).eq([index])
        });
        // A plan may name several new indexes, or none, as for MIN and MAX.
        unclear.retain(|run| helped.is_empty() || is_used(index, run));
        let without = self.without(index, &unclear)?;
        let owed =
            unclear.into_iter().zip(without).filter(|(run, it)| run.after.is_better_than(it));
        helped.extend(owed.map(|(run, _)| run));
        Ok(helped)
    }

    /// Whether an index is meant for a query whose cost is unknown, or a drop could touch one.
    pub(super) fn is_in_doubt(&self, change: usize, runs: &[TrialRun]) -> bool {
        let mut known = self.runs_under(change, runs);
        known.retain(|run| run.statement.original.is_none() && run.after.answer.is_some());
        let change = &self.changes[change];
        match change.advised {
            Advised::Index(index) => {
                index.classes.iter().any(|id| known.iter().all(|run| self.class_of(run) != id))
            }
            Advised::Drop(_) => {
                let touched = self.scope.statements.iter().filter(|statement| {
                    statement.original.is_none()
                        && change.tables.iter().any(|table| statement.tables.contains(table))
                });
                known.is_empty() || known.len() < touched.count()
            }
        }
    }

    /// The runs on the tables of a change, without the rewrites that must go.
    fn runs_under<'r, 't>(&self, change: usize, runs: &'r [TrialRun<'t>]) -> Vec<&'r TrialRun<'t>> {
        let tables = &self.changes[change].tables;
        let reads = |run: &&TrialRun| tables.iter().any(|at| run.statement.tables.contains(at));
        runs.iter().filter(|run| run.fault.is_none()).filter(reads).collect()
    }

    fn without(&self, change: usize, runs: &[&TrialRun]) -> Pending<Vec<&Measurement>> {
        let experiments = runs.iter().map(|run| self.experiment(run.at, Some(change)));
        Ok(self.results(experiments.collect())?.into_iter().map(Measurement::of).collect())
    }

    pub(super) fn class_of(&self, run: &TrialRun) -> &String {
        &self.advice.queries[run.statement.query].id
    }
}
