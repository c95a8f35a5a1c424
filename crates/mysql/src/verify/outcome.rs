//! Writes what a trial found into the advice.

use slowlens_advisor::{Advice, Basis, IndexAdvice, Measurement, QueryAdvice, Server, Withdrawn};

use super::measure::QUERY_SECONDS;
use super::trial::{Change, Piece, Run, Trial};

pub(super) fn server_note(source: &Server, scratch: &Server) -> String {
    if source == scratch {
        return format!("Measured on a copy, on {scratch}.");
    }
    format!(
        "Measured on a copy, on {scratch}. The source is {source}, whose plans and collations \
         can differ."
    )
}

pub(super) fn record(trial: &Trial, advice: &mut Advice) {
    let mut gone = Vec::new();
    for change in &trial.changes {
        let is_certain =
            !trial.is_in_doubt(change, advice) && !trial.runs_on(change.table).is_empty();
        match (change.piece, &change.fault) {
            (piece, Some(fault)) => {
                let sql = match piece {
                    Piece::Index(at) => advice.indexes[at].ddl.clone(),
                    Piece::Drop(at) => advice.drops[at].ddl.clone(),
                };
                advice.withdrawn.push(Withdrawn { sql, reason: fault.clone() });
                gone.push(piece);
            }
            (Piece::Index(at), None) => {
                record_index(trial, change, &mut advice.indexes[at], &advice.queries);
            }
            (Piece::Drop(at), None) if is_certain => advice.drops[at].basis = Basis::Measured,
            (Piece::Drop(_), None) => {}
        }
    }
    retain_places(&mut advice.indexes, |at| !gone.contains(&Piece::Index(at)));
    retain_places(&mut advice.drops, |at| !gone.contains(&Piece::Drop(at)));

    for (at, query) in advice.queries.iter_mut().enumerate() {
        let Some(original) = trial.original(at) else { continue };
        if original.before.answer.is_none() {
            let note = format!("It was stopped after {QUERY_SECONDS} seconds on the copy");
            add_note(query, &format!("{note}, so its figures before are lower bounds."));
        }
        advice.withdrawn.extend(record_rewrites(trial, original, query));
    }
    for unmeasured in &trial.scope.unmeasured {
        let note = format!("Not measured, because {}.", unmeasured.cause);
        add_note(&mut advice.queries[unmeasured.query], &note);
    }
    if let count @ 1.. = trial.scope.unmeasured.len() {
        advice.notes.push(format!(
            "{count} of the classes could not be run on the copy, so harm to them would not show."
        ));
    }
    advice.notes.extend_from_slice(&trial.notes);
}

fn record_index(trial: &Trial, change: &Change, index: &mut IndexAdvice, queries: &[QueryAdvice]) {
    let mut helped: Vec<&Run> = change.helped.iter().map(|&run| &trial.runs[run]).collect();
    // A class counts once: as it was logged if that gains, or else by its rewrite.
    helped.sort_by_key(|run| (run.statement.query, run.statement.rewrite));
    helped.dedup_by_key(|run| run.statement.query);
    let before = Measurement::mean(helped.iter().map(|run| (&run.before, run.statement.calls)));
    let after = Measurement::mean(helped.iter().map(|run| (&run.after, run.statement.calls)));
    let (Some(before), Some(after)) = (before, after) else { return };
    (index.rows_before, index.seconds_before) = (Some(before.0), Some(before.1));
    (index.rows_after, index.seconds_after) = (Some(after.0), Some(after.1));
    index.classes = helped.iter().map(|run| queries[run.statement.query].id.clone()).collect();
    let scale = trial.scope.tables[change.table].copied.as_ref().map_or(1.0, |copy| copy.scale);
    index.size_bytes = change.size_bytes.map(|b| (b as f64 * scale) as u64).or(index.size_bytes);
    index.basis = Basis::Measured;
}

fn record_rewrites(trial: &Trial, original: &Run, query: &mut QueryAdvice) -> Vec<Withdrawn> {
    let (mut withdrawn, mut gone) = (Vec::new(), Vec::new());
    for run in trial.runs.iter().filter(|run| run.statement.query == original.statement.query) {
        let Some(at) = run.statement.rewrite else { continue };
        let rewrite = &mut query.rewrites[at];
        match (&run.fault, original.after.answer) {
            (Some(fault), _) => {
                withdrawn.push(Withdrawn { sql: rewrite.sql.clone(), reason: fault.clone() });
                gone.push(at);
            }
            (None, Some(answer)) => {
                rewrite.rows_before = Some(run.before.rows_read);
                rewrite.rows_after = Some(run.after.rows_read);
                rewrite.basis = Basis::Measured;
                if answer.rows == 0 {
                    rewrite.reason += " On the copy both returned no rows, which proves little.";
                }
            }
            // The original never finished, so there were no rows to compare.
            (None, None) => {}
        }
    }
    retain_places(&mut query.rewrites, |at| !gone.contains(&at));
    withdrawn
}

fn add_note(query: &mut QueryAdvice, note: &str) {
    query.note = Some(query.note.take().map_or(note.into(), |old| format!("{old} {note}")));
}

fn retain_places<T>(items: &mut Vec<T>, keep: impl Fn(usize) -> bool) {
    let mut places = 0..;
    items.retain(|_| places.next().is_some_and(&keep));
}
