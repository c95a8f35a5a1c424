//! Sentences, DDL and JSON. They are made last, from typed decisions, and never read again.

pub(crate) mod advice;
pub(crate) mod applied;
mod changes;
pub(crate) mod ddl;
mod estimate;
pub(crate) mod migration;
mod notes;
pub(crate) mod outline;
mod reason;

use self::advice::{Advice, Basis, Outcome, QueryAdvice, Rewrite};
use self::changes::Changes;
use self::outline::TableOutline;
use crate::catalog::Server;
use crate::cost::estimates;
use crate::evidence::{Coverage, Examined, Inquiry, Logged, Standing, Uncounted};
use crate::findings::findings;
use crate::indexes::{Addition, Decision, ExaminedClass, Rewording, Verdict};

const TIES: &str = "Rows that are equal under the ORDER BY may come in another order.";

pub(crate) fn advice(
    inquiry: &mut Inquiry,
    classes: &[ExaminedClass],
    decision: &Decision,
) -> Advice {
    let server = inquiry.server.clone();
    let mut changes = Changes::new(inquiry);
    let indexes: Vec<_> = decision.additions.iter().map(|addition| changes.add(addition)).collect();
    let (drops, unused) = changes.drops(classes, decision);
    let next_indexes = decision.next.iter().map(|addition| changes.add(addition)).collect();
    let verdicts = classes.iter().zip(&decision.verdicts);
    let queries = verdicts
        .map(|(class, verdict)| query(class, verdict, &decision.additions, &server, &mut changes))
        .collect();
    let mut advice = Advice {
        schema_version: Advice::SCHEMA_VERSION,
        assumed_server: inquiry.evidence.server.is_none(),
        lost_server: inquiry.has_lost_server,
        withdrawn: Vec::new(),
        verdicts: Vec::new(),
        notes: Vec::new(),
        server,
        indexes,
        next_indexes,
        drops,
        queries,
        unused,
    };
    advice.notes = general_notes(inquiry, classes, decision, &advice);
    advice
}

fn query(
    class: &ExaminedClass,
    verdict: &Verdict,
    additions: &[Addition],
    server: &Server,
    changes: &mut Changes,
) -> QueryAdvice {
    let (query, examined) = (class.query, class.sample.as_ref().ok());
    let not_analysed = |cause: String| format!("Skipped: {cause}.");
    let (outcome, note, rewordings) = match verdict {
        Verdict::Cured(rewordings) => (Outcome::Cured, None, &rewordings[..]),
        Verdict::WellServed(sample, service) => {
            let has_waited = query.waiting_share().is_some_and(|share| share >= 0.5);
            let outcome = if has_waited { Outcome::NoCure } else { Outcome::WellServed };
            (outcome, Some(notes::well_served(sample, service)), &[][..])
        }
        Verdict::NoCure(barrier) => {
            (Outcome::NoCure, Some(notes::no_cure(barrier, Logged::of(query))), &[][..])
        }
        Verdict::NotAnalysed(cause) => {
            (Outcome::NotAnalysed, Some(not_analysed(cause.to_string())), &[][..])
        }
    };
    let waiting = if outcome == Outcome::NotAnalysed { None } else { notes::waiting(query) };
    let public_note = match verdict {
        Verdict::NotAnalysed(cause) => Some(not_analysed(cause.without_details())),
        _ => None,
    };
    let caveats = examined.iter().flat_map(|e| notes::caveats(e, query.sample.database.as_deref()));
    let caveats = caveats.chain(notes::elsewhere(class));
    let caveats =
        caveats.chain(examined.and_then(|it| estimate::placeholders(it, !rewordings.is_empty())));
    let note =
        waiting.into_iter().chain(note).chain(caveats).reduce(|all, next| format!("{all} {next}"));
    let tables = examined.iter().flat_map(|examined| &examined.tables);
    let mut tables: Vec<_> = tables.map(|(_, table)| TableOutline::of(table)).collect();
    tables.sort_by(|a, b| a.name.cmp(&b.name));
    tables.dedup();
    let mut rewrites = rewordings.iter().map(|rewording| rewrite(rewording, changes));
    let advised: Vec<_> =
        additions.iter().filter(|it| it.serves(class)).map(|it| &it.index).collect();
    QueryAdvice {
        id: query.id.clone(),
        fingerprint: query.fingerprint.clone(),
        sample: query.sample.clone(),
        analysed: outcome != Outcome::NotAnalysed,
        plan: examined.map(|examined| examined.plan.clone()).unwrap_or_default(),
        costly_step: examined.and_then(estimates::costly_row),
        findings: examined
            .map(|e| findings(e, server, !rewordings.is_empty(), &advised))
            .unwrap_or_default(),
        rewrites: Vec::from_iter(rewrites.next()),
        alternatives: rewrites.collect(),
        public_note: public_note.filter(|public| Some(public) != note.as_ref()),
        outcome,
        tables,
        note,
    }
}

fn rewrite(rewording: &Rewording, changes: &mut Changes) -> Rewrite {
    let Rewording { wording, needs, rows_before, rows_after, .. } = rewording;
    let reasons = wording.reasons.iter().map(String::as_str);
    Rewrite {
        sql: wording.sql.clone(),
        reason: reasons
            .chain(wording.may_reorder_ties().then_some(TIES))
            .collect::<Vec<_>>()
            .join(" "),
        needs: needs.iter().map(|need| changes.add(need)).collect(),
        rows_before: rows_before.map(|rows| rows.round() as u64),
        rows_after: rows_after.map(|rows| rows.round() as u64),
        seconds_before: None,
        seconds_after: None,
        basis: Basis::Estimated,
    }
}

fn general_notes(
    inquiry: &Inquiry,
    classes: &[ExaminedClass],
    decision: &Decision,
    advice: &Advice,
) -> Vec<String> {
    let mut notes = Vec::new();
    let samples = || classes.iter().flat_map(|class| &class.sample);
    for (why, cause) in [
        (Uncounted::ProbesOff, "--no-probe turns counting off"),
        (Uncounted::OverBudget, "the time for counting rows ran out (--probe-time)"),
    ] {
        let is_uncounted =
            |it: &Examined| matches!(it.standing, Standing::Guessed(_, own) if own == why);
        let count = classes.iter().filter(|class| class.samples().any(is_uncounted)).count();
        if count > 0 {
            notes.push(format!(
                "For {count} of the queries the logged values were not counted, because {cause}."
            ));
        }
    }
    notes.extend(estimate::notes(&inquiry.evidence, &samples().collect::<Vec<_>>()));
    let mut parts = advice.indexes.iter().flat_map(|index| &index.definition.parts);
    if inquiry.evidence.server.is_none()
        && parts.any(|part| part.descending || part.expression.is_some())
    {
        notes.push(
            "The dump does not name its server. DESC in an index needs MySQL 8.0 or MariaDB 10.8, \
             and an expression needs MySQL 8.0.13."
                .into(),
        );
    }
    if decision.is_cut_short {
        notes.push(
            "The search for indexes reached slowlens's limit of work, so a smaller set may do as \
             well. With a lower --limit it searches further."
                .into(),
        );
    }
    // Only a slow log has timings, and leaves queries out.
    if classes.iter().any(|class| class.query.total_seconds.is_some()) {
        notes.extend(inquiry.evidence.coverage.and_then(coverage));
    }
    notes
}

fn coverage(Coverage { long_query_seconds, unlogged_share }: Coverage) -> Option<String> {
    let threshold = format!("long_query_time, which is {long_query_seconds} s on this server");
    (long_query_seconds > 0.0).then(|| match unlogged_share {
        Some(share) => format!(
            "Its slow log covers at most {:.0}% of the server's query time since it started: the \
             rest went to queries that never reached {threshold}. --from performance-schema sees \
             those too.",
            (100.0 * (1.0 - share)).ceil().max(1.0)
        ),
        None => format!(
            "A slow log lacks the queries under {threshold}. How much of the server's time they \
             take is unknown without performance_schema."
        ),
    })
}
