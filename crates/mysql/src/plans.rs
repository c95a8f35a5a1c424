//! Plans as the server gives them, under the same guards as advice.

use slowlens_advisor::QuerySample;

use crate::examine::Examiner;
use crate::session::{Cells, Session};
use crate::{Dsn, Error, ProbeBudget};

pub type PlanRows = Vec<Cells>;

/// For each sample, its plan or why it has none.
pub async fn plans(
    dsn: &Dsn,
    samples: &[QuerySample],
) -> Result<Vec<Result<PlanRows, String>>, Error> {
    let mut examiner = Examiner::new(Session::open(dsn).await?, ProbeBudget::NONE);
    let mut plans = Vec::new();
    for sample in samples {
        let plan = examiner.plan(sample, &mut Vec::new()).await;
        plans.push(
            plan.map(|(_, rows, _)| rows.cells().collect()).map_err(|cause| cause.to_string()),
        );
    }
    examiner.session.close().await;
    Ok(plans)
}
