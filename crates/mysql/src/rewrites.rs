//! Asks the server for the plan of each rewrite that the advisor proposes.

use slowlens_advisor::{Explained, Query, Rewrite, best_rewrite, proposals};

use crate::examine::plan_step;
use crate::session::Session;

/// A proposal reads the same tables and views as the sample, and adds only built-in functions that
/// every server has, so the checks that the sample has passed hold for it too.
pub(crate) async fn rewrites(
    session: &mut Session<'_>,
    query: &Query,
    explained: &Explained,
) -> Vec<Rewrite> {
    let mut planned = Vec::new();
    for proposal in proposals(query, explained) {
        // One that the server rejects is not offered, and the sample keeps the rest of its advice.
        if let Ok(rows) = session.explain(proposal.statement()).await {
            planned.push((proposal, rows.records().map(plan_step).collect()));
        }
    }
    Vec::from_iter(best_rewrite(query, explained, planned))
}
