//! What is worth a person's attention in a query. Nothing is reported where it costs nothing.
//!
//! No sentence quotes a value, so findings can be shared as they are.

mod conditions;
mod fit;
mod habits;
mod kind;
mod plan;

pub use kind::{Finding, FindingKind};

use crate::catalog::Server;
use crate::cost::{NewIndex, Planner, hindrances};
use crate::evidence::Examined;

/// A generated statement can repeat one fault hundreds of times.
const MAX_CONDITIONS: usize = 5;

/// `is_reworded` says that a rewrite is offered, and so is the remedy for what it frees.
/// `advised` are the indexes that the query is given. None is left without a finding to explain it.
pub(crate) fn findings(
    examined: &Examined,
    server: &Server,
    is_reworded: bool,
    advised: &[&NewIndex],
) -> Vec<Finding> {
    let likely = if examined.plan.is_empty() { Planner::new(examined, server, 1.0) } else { None };
    let likely = likely.map(|planner| planner.likely_rows());
    let plan = likely.as_deref().unwrap_or(&examined.plan);
    let mut found = plan::findings(examined, plan);

    let mut seen = Vec::new();
    for hindrance in hindrances(examined) {
        let cause = std::mem::discriminant(&hindrance.obstacle);
        let key = (cause, hindrance.read.table.identity(), hindrance.predicate.column);
        if !seen.contains(&key) && seen.iter().filter(|key| key.0 == cause).count() < MAX_CONDITIONS
        {
            seen.push(key);
            found.push(conditions::finding(&hindrance, examined, server, is_reworded));
        }
    }
    found.extend(habits::findings(examined));
    for new in advised {
        // A finding with no table, such as a sort, is about them all.
        if !found.iter().any(|it| it.table.as_ref().is_none_or(|name| *name == new.table.name)) {
            found.push(fit::finding(examined, plan, new));
        }
    }
    let mut distinct = Vec::new();
    for finding in found {
        if !distinct.contains(&finding) {
            distinct.push(finding);
        }
    }
    distinct
}
