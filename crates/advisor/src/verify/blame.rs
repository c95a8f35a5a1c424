//! Finds the change that a query's gain or loss is due to, by measuring the query without it.

use super::runs::TrialRun;
use super::statement::Role;
use super::{AdvisedChange, Measurement, Pending, Ruling, Trial};

impl Trial<'_> {
    /// The change without which a sample that got worse recovers. With `needs`, which `runs` were
    /// made with, it is one of those.
    pub(super) fn find_harmful(
        &self,
        runs: &[TrialRun],
        needs: &[usize],
    ) -> Pending<Option<Ruling>> {
        let losers = runs.chunk_by(TrialRun::shares_class).filter(|class| {
            let [before, after] = TrialRun::means(class.iter());
            !after.is_better_than(&before)
        });
        for run in losers.flatten().filter(|run| run.after.is_worse_than(run.before)) {
            let is_used = |change: usize| self.changes[change].advised.is_used_by(run.after);
            let mut suspects = self.experiment(run.at, needs, None).changes;
            suspects.retain(|change| needs.is_empty() || needs.contains(change));
            // Keeping an index costs less than losing a new one, so drops are tried first.
            suspects.sort_by_key(|&at| (!self.changes[at].advised.is_drop(), !is_used(at)));
            // Where no single change is to blame, they go one by one, from the likeliest.
            let mut culprit = suspects.iter().find(|&&at| is_used(at)).or(suspects.first());
            for suspect in &suspects {
                let without = self.results(vec![self.experiment(run.at, needs, Some(*suspect))])?;
                if !Measurement::of(without[0]).is_worse_than(run.before) {
                    culprit = Some(suspect);
                    break;
                }
            }
            if let Some(&culprit) = culprit {
                let id = self.class_of(run);
                let reason = match &self.results[&self.experiment(run.at, needs, None)] {
                    Ok(after) => {
                        format!("It made class {id} worse: {}.", after.change_from(run.before))
                    }
                    Err(cause) => format!("It made class {id} fail, because {cause}."),
                };
                return Ok(Some(Ruling::Withdraw(culprit, reason)));
            }
        }
        Ok(None)
    }

    /// An index that no query owes a gain to. The least valued is looked at first.
    pub(super) fn find_useless(&self, runs: &[TrialRun]) -> Pending<Option<Ruling>> {
        for (at, change) in self.changes.iter().enumerate().rev() {
            let (AdvisedChange::Index(index), true) = (change.advised, change.holds()) else {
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
            return Ok(Some(Ruling::Withdraw(at, reason)));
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
        let (mut helped, mut unclear): (Vec<&TrialRun>, Vec<&TrialRun>) =
            gained.into_iter().partition(|run| {
                let in_force = self.experiment(run.at, &[], None).changes;
                !run.is_rewrite() && in_force.into_iter().filter(|&at| is_used(at, run)).eq([index])
            });
        // A plan may name several new indexes, or none, as for MIN and MAX.
        unclear.retain(|run| helped.is_empty() || is_used(index, run));
        let experiments = unclear.iter().map(|run| self.experiment(run.at, &[], Some(index)));
        let without = self.results(experiments.collect())?.into_iter().map(Measurement::of);
        let owed =
            unclear.into_iter().zip(without).filter(|(run, it)| run.after.is_better_than(it));
        helped.extend(owed.map(|(run, _)| run));
        Ok(helped)
    }

    /// The classes that an index is meant for, and whose cost is unknown.
    pub(super) fn unmeasured_classes(&self, index: usize, runs: &[TrialRun]) -> Vec<String> {
        let AdvisedChange::Index(advised) = self.changes[index].advised else { return Vec::new() };
        let known = self.finished_under(index, runs);
        let is_unknown = |id: &&String| known.iter().all(|run| self.class_of(run) != *id);
        advised.classes.iter().filter(is_unknown).cloned().collect()
    }

    /// Whether an index is meant for a query whose cost is unknown, or a drop could touch one.
    pub(super) fn is_in_doubt(&self, change: usize, runs: &[TrialRun]) -> bool {
        if !self.changes[change].advised.is_drop() {
            return !self.unmeasured_classes(change, runs).is_empty();
        }
        let touched = self.scope.statements.iter().filter(|statement| {
            statement.role == Role::Slowest
                && self.changes[change].tables.iter().any(|table| statement.tables.contains(table))
        });
        let mut known = self.finished_under(change, runs);
        known.retain(|run| run.statement.role == Role::Slowest);
        known.is_empty() || known.len() < touched.count()
    }

    fn finished_under<'r, 't>(
        &self,
        change: usize,
        runs: &'r [TrialRun<'t>],
    ) -> Vec<&'r TrialRun<'t>> {
        let mut runs = self.runs_under(change, runs);
        runs.retain(|run| !run.is_rewrite() && run.after.answer.is_some());
        runs
    }

    fn runs_under<'r, 't>(&self, change: usize, runs: &'r [TrialRun<'t>]) -> Vec<&'r TrialRun<'t>> {
        let tables = &self.changes[change].tables;
        runs.iter()
            .filter(|run| tables.iter().any(|at| run.statement.tables.contains(at)))
            .collect()
    }
}
