//! Writes what a trial found into the advice.

use super::measurement::{Measurement, STATEMENT_SECONDS};
use super::{Advised, Standing, Trial, TrialRun};
use crate::{Advice, Basis, DropAdvice, IndexAdvice, QueryAdvice, Withdrawn};

impl Trial<'_> {
    /// For when no experiment is left to make.
    pub(super) fn record(&self) -> Advice {
        let runs = self.runs().unwrap_or_default();
        let mut advice = Advice { indexes: Vec::new(), drops: Vec::new(), ..self.advice.clone() };
        let Self { scratch, advice: Advice { server: source, .. }, .. } = self;
        advice.notes.push(match source == scratch {
            true => format!("Measured on a copy, on {scratch}."),
            false => format!(
                "Measured on a copy, on {scratch}. The source is {source}, whose plans and \
                 collations can differ."
            ),
        });
        for (at, change) in self.changes.iter().enumerate() {
            let (Advised::Index(IndexAdvice { ddl, .. }) | Advised::Drop(DropAdvice { ddl, .. })) =
                change.advised;
            if let Standing::Untried(cause) = &change.standing {
                advice.notes.push(format!("Not measured, because {cause}: {ddl}."));
            }
            match (change.advised, &change.standing) {
                (_, Standing::Withdrawn(reason)) => {
                    advice.withdrawn.push(Withdrawn { sql: ddl.clone(), reason: reason.clone() });
                }
                (Advised::Index(index), Standing::Holds) => {
                    advice.indexes.push(self.measured_index(at, index.clone(), &runs));
                }
                (Advised::Drop(drop), Standing::Holds) if !self.is_in_doubt(at, &runs) => {
                    advice.drops.push(DropAdvice { basis: Basis::Measured, ..drop.clone() });
                }
                (Advised::Index(index), _) => advice.indexes.push(index.clone()),
                (Advised::Drop(drop), _) => advice.drops.push(drop.clone()),
            }
        }
        let mut unmeasured = 0;
        let statements = self.scope.statements.iter().enumerate();
        for (at, statement) in statements.filter(|(_, statement)| statement.original.is_none()) {
            let query = &mut advice.queries[statement.query];
            if let Some(cause) = self.obstacle(at) {
                add_note(query, &format!("Not measured, because {cause}."));
                unmeasured += 1;
            } else if let Some(original) = runs.iter().find(|run| run.at == at) {
                if original.before.answer.is_none() {
                    let note =
                        format!("It was stopped after {STATEMENT_SECONDS} seconds on the copy");
                    add_note(query, &format!("{note}, so its figures before are lower bounds."));
                }
                advice.withdrawn.extend(record_rewrites(original, &runs, query));
            }
        }
        if unmeasured > 0 {
            advice.notes.push(format!(
                "{unmeasured} of the classes could not be run on the copy, so harm to them would \
                 not show."
            ));
        }
        advice
    }

    fn measured_index(&self, at: usize, mut index: IndexAdvice, runs: &[TrialRun]) -> IndexAdvice {
        let mut helped = self.helped_by(at, runs).unwrap_or_default();
        // A class counts once: as it was logged if that gains, or else by its rewrite.
        helped.sort_by_key(|run| run.at);
        helped.dedup_by_key(|run| run.statement.query);
        let before = Measurement::mean(helped.iter().map(|run| (run.before, run.statement.calls)));
        let after = Measurement::mean(helped.iter().map(|run| (run.after, run.statement.calls)));
        if let (Some(before), Some(after)) = (before, after) {
            (index.rows_before, index.seconds_before) = (Some(before.0), Some(before.1));
            (index.rows_after, index.seconds_after) = (Some(after.0), Some(after.1));
            index.classes = helped.iter().map(|run| self.class_of(run).clone()).collect();
            index.size_bytes = self.changes[at].size_bytes.or(index.size_bytes);
            index.basis = Basis::Measured;
        }
        index
    }
}

fn record_rewrites(
    original: &TrialRun,
    runs: &[TrialRun],
    query: &mut QueryAdvice,
) -> Vec<Withdrawn> {
    let mut withdrawn = Vec::new();
    for (at, mut rewrite) in std::mem::take(&mut query.rewrites).into_iter().enumerate() {
        let is_it = |run: &&TrialRun| {
            (run.statement.original, run.statement.rewrite) == (Some(original.at), Some(at))
        };
        match (runs.iter().find(is_it), original.after.answer) {
            (Some(TrialRun { fault: Some(reason), .. }), _) => {
                withdrawn.push(Withdrawn { sql: rewrite.sql, reason: reason.clone() });
                continue;
            }
            (Some(run), Some(answer)) => {
                rewrite.rows_before = Some(run.before.rows_read);
                rewrite.rows_after = Some(run.after.rows_read);
                rewrite.basis = Basis::Measured;
                if answer.rows == 0 {
                    rewrite.reason += " On the copy both returned no rows, which proves little.";
                }
            }
            // One of the two never finished, so there were no rows to compare.
            _ => {}
        }
        query.rewrites.push(rewrite);
    }
    withdrawn
}

fn add_note(query: &mut QueryAdvice, note: &str) {
    query.note = Some(query.note.take().map_or(note.into(), |old| format!("{old} {note}")));
}
