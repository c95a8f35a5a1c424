//! Compares the plan of a proposal with that of the sample.

use super::{Form, Proposal};
use crate::cost::reads::{self, is_on, reads, scans, sorts, wanted};
use crate::{Basis, Explained, PlanStep, Query, Rewrite};

/// Estimates are rough, and a change to the application has to be worth its while.
const CLEAR_FACTOR: f64 = 1.5;
const CLEAR_ROWS: f64 = 100.0;

/// The proposal that reads the fewest rows, if it clearly gains. A larger change has to gain
/// clearly on a smaller one too.
pub fn best_rewrite(
    query: &Query,
    explained: &Explained,
    planned: Vec<(Proposal, Vec<PlanStep>)>,
) -> Option<Rewrite> {
    let before = rows_before(query, explained);
    let (mut best, mut least) = (None, before);
    for (proposal, plan) in planned {
        let Some(after) = rows_after(query, explained, &proposal, &plan) else { continue };
        if after * CLEAR_FACTOR <= least && after + CLEAR_ROWS <= least {
            (best, least) = (Some(proposal), after);
        }
    }
    best.map(|proposal| Rewrite {
        sql: proposal.sql,
        reason: proposal.reason,
        rows_before: Some(before.round() as u64),
        rows_after: Some(least.round().max(1.0) as u64),
        basis: Basis::Estimated,
    })
}

fn total(plan: &[PlanStep], wanted: Option<f64>) -> f64 {
    reads(plan, wanted).iter().map(|read| read.rows).sum()
}

/// A plan cannot tell how soon LIMIT ends a scan, nor how many rows a wrapped column passes on to
/// a join. The log can, as far as this server's tables hold that many.
fn rows_before(query: &Query, explained: &Explained) -> f64 {
    let plan = &explained.plan;
    let planned = total(plan, None);
    let scanned = plan.iter().filter(|step| scans(step)).map(|step| reads::size(step, explained));
    let most = planned.max(scanned.max().unwrap_or(0) as f64);
    reads::examined(query).map_or(most, |logged| logged.min(most))
}

/// Under LIMIT a plan shows only the wanted rows of an ordered scan, which goes on for as long as
/// matches are lacking.
fn to_the_end(plan: &[PlanStep], explained: &Explained) -> Vec<PlanStep> {
    let mut plan = plan.to_vec();
    if let Some(first) = plan.first_mut().filter(|first| scans(first)) {
        first.rows = Some(reads::size(first, explained));
    }
    plan
}

fn rows_after(
    query: &Query,
    explained: &Explained,
    proposal: &Proposal,
    plan: &[PlanStep],
) -> Option<f64> {
    let wanted = wanted(&proposal.statement);
    let first = plan.first()?;
    match &proposal.form {
        // The server's guess of the rows that pass changes with the wording alone. Only a new
        // way into a table is a gain.
        Form::Conditions => {
            let is_new = |step: &PlanStep| {
                let same = |old: &PlanStep| {
                    (&old.table, &old.key, old.rows) == (&step.table, &step.key, step.rows)
                        && !scans(old)
                };
                !scans(step) && !explained.plan.iter().any(same)
            };
            plan.iter().any(is_new).then(|| total(plan, wanted.filter(|_| !scans(first))))
        }

        Form::Exists => Some(total(&to_the_end(plan, explained), None)),
        Form::EarlyStop(alias) => {
            let wanted = wanted.filter(|_| is_on(first, alias) && !sorts(plan, first))?;
            let size = reads::size(first, explained).max(1) as f64;
            let available = if scans(first) { size } else { first.rows? as f64 };
            let matches = reads(&to_the_end(&explained.plan, explained), None).last()?.kept;
            let limit = crate::query::Limit::of(&proposal.statement)?;
            let unfilled = query.rows_sent.is_some_and(|sent| sent < limit.rows as f64);
            let share = (matches / available.max(1.0)).min(1.0);
            let rows = if unfilled { available } else { available.min(wanted / share) };
            let outer = PlanStep { rows: Some(rows as u64), filtered: None, ..first.clone() };
            Some(total(&[&[outer], &plan[1..]].concat(), None))
        }
    }
}
