//! Runs the rewrites of each class, each with the indexes that it needs, and keeps the fastest.

use super::runs::TrialRun;
use super::statement::Role;
use super::ties::TieBreak;
use super::{Experiment, Fate, Measurement, Pending, Ruling, Trial};
use crate::words::rows;

pub(super) enum RewriteVerdict<'t> {
    Kept(TrialRun<'t>, Likeness),
    Withdrawn(String),
    /// Continues "because".
    Unmeasured(String),
}

/// How the result of a rewrite that may stay compares with the original's.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Likeness {
    Same,
    /// Other rows, which the order leaves tied with the original's.
    Tied,
    /// Continues "because".
    Unknown(&'static str),
}

impl<'t> RewriteVerdict<'t> {
    pub fn winner(&self) -> Option<TrialRun<'t>> {
        match self {
            Self::Kept(run, _) => Some(*run),
            _ => None,
        }
    }
}

impl Trial<'_> {
    /// Each rewrite of the classes in `runs`, by its position among the statements.
    pub(super) fn judge_rewrites<'t>(
        &'t self,
        runs: &[TrialRun<'t>],
    ) -> Pending<Vec<(usize, RewriteVerdict<'t>)>> {
        let mut verdicts = Vec::new();
        for original in runs.iter().filter(|run| run.statement.role == Role::Slowest) {
            let own = self.scope.statements.iter().enumerate();
            let own = own
                .filter(|(_, it)| it.slowest == original.at && matches!(it.role, Role::Rewrite(_)));
            let judged = own.map(|(at, _)| Ok((at, self.judge(at, original)?)));
            let mut judged = judged.collect::<Pending<Vec<_>>>()?;
            let kept = judged.iter().filter_map(|(_, verdict)| verdict.winner());
            if let Some(best) = kept.min_by(|a, b| a.after.seconds.total_cmp(&b.after.seconds)) {
                for (_, verdict) in judged.iter_mut().filter(|(at, _)| *at != best.at) {
                    *verdict = RewriteVerdict::Withdrawn(match &*verdict {
                        RewriteVerdict::Kept(run, _) => {
                            let (best, own) = (best.after.cost(), run.after.cost());
                            format!("Another rewrite was faster: {best} against {own}.")
                        }
                        RewriteVerdict::Unmeasured(cause) => {
                            format!(
                                "Another rewrite gained, and this one was not run, because {cause}."
                            )
                        }
                        RewriteVerdict::Withdrawn(reason) => reason.clone(),
                    });
                }
            }
            verdicts.extend(judged);
        }
        Ok(verdicts)
    }

    fn judge<'t>(&'t self, at: usize, original: &TrialRun<'t>) -> Pending<RewriteVerdict<'t>> {
        use RewriteVerdict::{Kept, Unmeasured, Withdrawn};
        for need in self.needs[at].iter().map(|&need| &self.changes[need]) {
            match &need.fate {
                Fate::Holds => {}
                Fate::Untried(cause) => return Ok(Unmeasured(cause.clone())),
                Fate::Withdrawn(_) => {
                    let name = need.advised.name();
                    return Ok(Withdrawn(format!(
                        "It needs the index {name}, which was withdrawn."
                    )));
                }
            }
        }
        if let Some(cause) = self.scope.obstacle(at) {
            return Ok(Unmeasured(cause));
        }
        let after = match self.results(vec![self.experiment(at, &[], None)])?[0] {
            Ok(after) => after,
            Err(cause) => return Ok(Withdrawn(format!("It failed, because {cause}."))),
        };
        if !after.is_faster_than(original.after) {
            let change = after.change_from(original.after);
            return Ok(Withdrawn(format!("It did not clearly gain: {change}.")));
        }
        let statement = &self.scope.statements[at];
        let run = TrialRun { at, statement, after, calls: statement.calls as f64, ..*original };
        Ok(match self.compare(after, original)? {
            Ok(likeness) => Kept(run, likeness),
            Err(reason) => Withdrawn(reason),
        })
    }

    /// The inner error is the reason to withdraw the rewrite.
    fn compare(
        &self,
        rewrite: &Measurement,
        original: &TrialRun,
    ) -> Pending<Result<Likeness, String>> {
        let (Some(own), Some(wanted)) = (rewrite.answer, original.after.answer) else {
            return Ok(Ok(Likeness::Unknown("the original did not finish")));
        };
        if own == wanted {
            return Ok(Ok(Likeness::Same));
        }
        if own.rows == wanted.rows && original.statement.is_random {
            return Ok(Ok(Likeness::Unknown("the original gives another result each time")));
        }
        if let (Some(page), true) = (&original.statement.page, own.rows == wanted.rows) {
            // Whatever is built will do, so nothing is altered for them.
            let listing = |descending| {
                let tie_break = Some(TieBreak { columns: original.after.columns, descending });
                let known = self
                    .results
                    .keys()
                    .find(|it| (it.statement, it.tie_break) == (original.at, tie_break));
                let built = self.applied.iter().map(|&(change, _)| change);
                let changes = built.filter(|&change| self.changes[change].holds()).collect();
                known.cloned().unwrap_or(Experiment { statement: original.at, changes, tie_break })
            };
            let listings = self.results(vec![listing(false), listing(true)])?;
            let [up, down] = [0, 1].map(|at| Measurement::of(listings[at]));
            match page.admits(&rewrite.row_hashes, up, down) {
                Some(true) => return Ok(Ok(Likeness::Tied)),
                None => return Ok(Ok(Likeness::Unknown("its order leaves too many rows tied"))),
                Some(false) => {}
            }
        }
        let verb = if original.statement.changes_rows { "changed" } else { "returned" };
        let [own, wanted] = [own, wanted].map(|it| rows(it.rows as f64));
        Ok(Err(format!("It {verb} other rows than the original: {own} against {wanted}.")))
    }

    /// Of the indexes that the kept rewrites need, one that does nothing, or that harms another class.
    pub(super) fn rule_on_needs(&self, runs: &[TrialRun]) -> Pending<Option<Ruling>> {
        let (winners, mut needs) = (runs.iter().filter(|run| run.is_rewrite()), Vec::new());
        for run in winners.clone() {
            for &change in &self.needs[run.at] {
                needs.push(change);
                if self.changes[change].advised.is_used_by(run.after) {
                    continue;
                }
                let without = self.results(vec![self.experiment(run.at, &[], Some(change))])?;
                if !run.after.is_better_than(Measurement::of(without[0])) {
                    return Ok(Some(Ruling::Unneeded { statement: run.at, change }));
                }
            }
        }
        let mut others = self.sample_runs(&needs)?;
        others.retain(|run| !winners.clone().any(|winner| winner.shares_class(run)));
        self.find_harmful(&others, &needs)
    }
}
