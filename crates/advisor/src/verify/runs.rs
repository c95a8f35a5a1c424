//! How the samples of each class fare, and the share of its calls that each stands for.

use super::measurement::Measurement;
use super::statement::{Role, TrialStatement};
use super::{Experiment, Pending, Trial};
use crate::workload::heavy_share;

/// The typical samples of a class whose slowest takes longer would hold the trial up.
const MAX_SECONDS_FOR_TYPICAL: f64 = 3.0;

/// A statement that can be run, as it fares under the changes that hold.
#[derive(Clone, Copy)]
pub(super) struct TrialRun<'t> {
    pub at: usize,
    pub statement: &'t TrialStatement,
    /// That of the logged query, also for a rewrite, with the source's indexes.
    pub before: &'t Measurement,
    pub after: &'t Measurement,
    /// Those that it stands for.
    pub calls: f64,
}

impl Trial<'_> {
    /// The logged statements, with `needs` built too. Each class's slowest comes before its others.
    pub(super) fn sample_runs(&self, needs: &[usize]) -> Pending<Vec<TrialRun<'_>>> {
        let statements = &self.scope.statements;
        let before = |at: usize| self.results.get(&Experiment::as_logged(at))?.as_ref().ok();
        let mut runnable = Vec::new();
        for role in [Role::Slowest, Role::Typical] {
            let is_wanted = |&at: &usize| {
                let slowest = before(statements[at].slowest);
                let is_quick = slowest.is_some_and(|it| it.seconds < MAX_SECONDS_FOR_TYPICAL);
                statements[at].role == role
                    && self.scope.obstacle(at).is_none()
                    && (role == Role::Slowest || is_quick)
            };
            let wanted: Vec<_> = (0..statements.len()).filter(is_wanted).collect();
            self.results(wanted.iter().map(|&at| Experiment::as_logged(at)).collect())?;
            runnable.extend(wanted.into_iter().filter_map(|at| Some((at, before(at)?))));
        }
        runnable.sort_by_key(|&(at, _)| at);
        let experiments = runnable.iter().map(|&(at, _)| self.experiment(at, needs, None));
        let afters = self.results(experiments.collect())?.into_iter().map(Measurement::of);
        let run = |((at, before), after)| TrialRun {
            at,
            statement: &statements[at],
            before,
            after,
            calls: 0.0,
        };
        let mut runs: Vec<_> = runnable.into_iter().zip(afters).map(run).collect();
        runs.chunk_by_mut(TrialRun::shares_class).for_each(share_calls);
        Ok(runs)
    }

    /// Why a statement cannot be run with the source's indexes, as far as that is known.
    pub(super) fn obstacle(&self, statement: usize) -> Option<String> {
        let logged = self.results.get(&Experiment::as_logged(statement));
        self.scope.obstacle(statement).or_else(|| logged?.as_ref().err().cloned())
    }

    pub(super) fn class_of(&self, run: &TrialRun) -> &String {
        &self.advice.queries[run.statement.query].id
    }
}

impl TrialRun<'_> {
    pub fn shares_class(&self, other: &Self) -> bool {
        self.statement.query == other.statement.query
    }

    pub fn is_rewrite(&self) -> bool {
        matches!(self.statement.role, Role::Rewrite(_))
    }

    /// A mean call of these runs, before and after.
    pub fn means<'r>(runs: impl Iterator<Item = &'r Self> + Clone) -> [Measurement; 2]
    where
        Self: 'r,
    {
        [
            Measurement::mean(runs.clone().map(|run| (run.before, run.calls))),
            Measurement::mean(runs.map(|run| (run.after, run.calls))),
        ]
    }
}

fn share_calls(class: &mut [TrialRun]) {
    let TrialRun { statement, before, .. } = class[0];
    let (calls, most) = (statement.calls.max(1) as f64, before.rows_read as f64);
    let draws: f64 = class.iter().map(|run| f64::from(run.statement.draws)).sum();
    let share = |run: &TrialRun| f64::from(run.statement.draws) / draws.max(1.0);
    let usual: f64 = class.iter().map(|run| share(run) * run.before.rows_read as f64).sum();
    let heavy =
        if draws == 0.0 { 1.0 } else { heavy_share(statement.rows_examined, usual, most, calls) };
    for run in &mut *class {
        run.calls = calls * (1.0 - heavy) * share(run);
    }
    class[0].calls += calls * heavy;
}
