//! Writes what a trial found into the advice.

use super::measurement::STATEMENT_SECONDS;
use super::rewrites::{Likeness, RewriteVerdict};
use super::runs::TrialRun;
use super::statement::Role;
use super::{AdvisedChange, Fate, Trial};
use crate::{Advice, Basis, DropAdvice, IndexAdvice, Outcome, QueryAdvice, Rewrite, Withdrawn};

impl Trial<'_> {
    /// For when no experiment is left to make.
    pub(super) fn record(&self) -> Advice {
        let mut runs = self.sample_runs(&[]).unwrap_or_default();
        let verdicts = self.judge_rewrites(&runs).unwrap_or_default();
        runs.extend(verdicts.iter().filter_map(|(_, verdict)| verdict.winner()));
        let mut advice = Advice { indexes: Vec::new(), drops: Vec::new(), ..self.advice.clone() };
        let Self { scratch, advice: Advice { server: source, .. }, .. } = self;
        advice.notes.push(match source == scratch {
            true => format!("Measured on a copy, on {scratch}."),
            false => format!(
                "Measured on a copy, on {scratch}. The source is {source}, whose plans and \
                 collations can differ."
            ),
        });
        advice.queries.iter_mut().for_each(|query| query.rewrites.append(&mut query.alternatives));
        self.record_changes(&runs, &mut advice);
        // From the back, so that the positions of the others stay.
        let first = advice.withdrawn.len();
        for (at, verdict) in verdicts.into_iter().rev() {
            let statement = &self.scope.statements[at];
            let Role::Rewrite(position) = statement.role else { continue };
            let query = &mut advice.queries[statement.query];
            match verdict {
                RewriteVerdict::Kept(run, likeness) => {
                    self.record_rewrite(&run, likeness, &runs, &mut query.rewrites[position]);
                }
                RewriteVerdict::Withdrawn(reason) => {
                    let sql = query.rewrites.remove(position).sql;
                    advice.withdrawn.insert(first, Withdrawn { sql, reason });
                }
                RewriteVerdict::Unmeasured(cause) => {
                    query.rewrites[position].reason += &format!(" Not measured, because {cause}.");
                }
            }
        }
        // Where none could be run, the estimate decides.
        advice.queries.iter_mut().for_each(|query| query.rewrites.truncate(1));
        self.record_classes(&runs, &mut advice);
        advice
    }

    fn record_changes(&self, runs: &[TrialRun], advice: &mut Advice) {
        for (at, change) in self.changes.iter().enumerate() {
            let (AdvisedChange::Index(IndexAdvice { ddl, .. })
            | AdvisedChange::Need(IndexAdvice { ddl, .. })
            | AdvisedChange::Drop(DropAdvice { ddl, .. })) = change.advised;
            if let Fate::Untried(cause) = &change.fate {
                advice.notes.push(format!("Not measured, because {cause}: {ddl}."));
            }
            match (change.advised, &change.fate) {
                (_, Fate::Withdrawn(reason)) => {
                    advice.withdrawn.push(Withdrawn { sql: ddl.clone(), reason: reason.clone() });
                }
                (AdvisedChange::Need(_), _) => {}
                (AdvisedChange::Index(index), Fate::Holds) => {
                    let helped = self.helped_by(at, runs).unwrap_or_default();
                    let mut index = self.measured_index(at, index, &helped, runs);
                    if index.basis == Basis::Measured {
                        index.classes.extend(self.unmeasured_classes(at, runs));
                    }
                    // What only rewrites gain from is among their needs.
                    if index.basis == Basis::Measured
                        && helped.iter().all(|run| run.is_rewrite())
                        && !self.is_in_doubt(at, runs)
                        && self.falling_with(at) == [at]
                    {
                        for run in helped {
                            let Role::Rewrite(position) = run.statement.role else { continue };
                            let rewrites = &mut advice.queries[run.statement.query].rewrites;
                            rewrites[position].needs.push(index.clone());
                        }
                    } else {
                        advice.indexes.push(index);
                    }
                }
                (AdvisedChange::Drop(drop), Fate::Holds) if !self.is_in_doubt(at, runs) => {
                    advice.drops.push(DropAdvice { basis: Basis::Measured, ..drop.clone() });
                }
                (AdvisedChange::Index(index), _) => advice.indexes.push(index.clone()),
                (AdvisedChange::Drop(drop), _) => advice.drops.push(drop.clone()),
            }
        }
    }

    /// A class counts once: with all its samples if any gains, or else by its rewrite.
    fn measured_index(
        &self,
        change: usize,
        index: &IndexAdvice,
        helped: &[&TrialRun],
        runs: &[TrialRun],
    ) -> IndexAdvice {
        let mut index = index.clone();
        if helped.is_empty() {
            return index;
        }
        let is_helped = |run: &TrialRun| helped.iter().any(|it| it.at == run.at);
        let counts = |run: &&TrialRun| {
            let as_logged = helped.iter().any(|it| !it.is_rewrite() && it.shares_class(run));
            if run.is_rewrite() { !as_logged && is_helped(run) } else { as_logged }
        };
        let counted: Vec<_> = runs.iter().filter(counts).collect();
        let [before, after] = TrialRun::means(counted.iter().copied());
        (index.rows_before, index.seconds_before) = (Some(before.rows_read), Some(before.seconds));
        (index.rows_after, index.seconds_after) = (Some(after.rows_read), Some(after.seconds));
        index.classes = counted.iter().map(|run| self.class_of(run).clone()).collect();
        index.classes.dedup();
        let gained = counted.iter().filter(|run| is_helped(run)).count();
        if gained < counted.len() {
            index.reason +=
                &format!(" On the copy, {gained} of {} samples gained from it.", counted.len());
        }
        index.size_bytes = self.changes[change].size_bytes.or(index.size_bytes);
        IndexAdvice { basis: Basis::Measured, ..index }
    }

    fn record_rewrite(
        &self,
        run: &TrialRun,
        likeness: Likeness,
        runs: &[TrialRun],
        rewrite: &mut Rewrite,
    ) {
        rewrite.needs.retain_mut(|need| {
            let Some(change) = self.changes.iter().position(|it| it.is_need(need)) else {
                return true;
            };
            let users: Vec<_> =
                runs.iter().filter(|it| self.needs[it.at].contains(&change)).collect();
            *need = self.measured_index(change, need, &users, runs);
            self.needs[run.at].contains(&change)
        });
        // Against the original with the advised indexes, which is what rewriting it changes.
        let original = runs.iter().find(|it| it.at == run.statement.slowest).map(|it| it.after);
        (rewrite.rows_before, rewrite.seconds_before) =
            original.map(|it| (it.rows_read, it.seconds)).unzip();
        (rewrite.rows_after, rewrite.seconds_after) =
            (Some(run.after.rows_read), Some(run.after.seconds));
        rewrite.basis = Basis::Measured;
        match likeness {
            Likeness::Same if run.after.answer.is_some_and(|it| it.rows == 0) => {
                rewrite.reason += " On the copy neither found any rows, which proves little.";
            }
            Likeness::Same => {}
            Likeness::Tied => {
                rewrite.reason += " On the copy it returned other rows from among those that the order leaves tied.";
            }
            Likeness::Unknown(cause) => {
                rewrite.reason +=
                    &format!(" Its result could not be checked on the copy, because {cause}.");
            }
        }
    }

    fn record_classes(&self, runs: &[TrialRun], advice: &mut Advice) {
        let mut unmeasured = 0;
        let statements = self.scope.statements.iter().enumerate();
        for (at, statement) in statements.filter(|(_, statement)| statement.role == Role::Slowest) {
            let query = &mut advice.queries[statement.query];
            if let Some(cause) = self.obstacle(at) {
                add_note(query, &format!("Not measured, because {cause}."));
                unmeasured += 1;
            } else if runs.iter().any(|run| run.at == at && run.before.answer.is_none()) {
                let note = format!("It was stopped after {STATEMENT_SECONDS} seconds on the copy");
                add_note(query, &format!("{note}, so its figures before are lower bounds."));
            }
            let is_served = advice.indexes.iter().any(|index| index.classes.contains(&query.id));
            if query.outcome == Outcome::Cured && !is_served && query.rewrites.is_empty() {
                query.outcome = Outcome::NoCure;
                add_note(
                    query,
                    "What was advised for it did not clearly help it on the copy, or was withdrawn.",
                );
            }
        }
        if unmeasured > 0 {
            advice.notes.push(format!(
                "{unmeasured} of the classes could not be run on the copy, so harm to them would \
                 not show."
            ));
        }
    }
}

fn add_note(query: &mut QueryAdvice, note: &str) {
    query.note = Some(query.note.take().map_or(note.into(), |old| format!("{old} {note}")));
}
