//! Plans as the server gives them, under the same guards as advice.

use slowlens_advisor::{Inquiry, QuerySample};

use crate::live::{LiveServer, blocking};
use crate::session::Cells;
use crate::{Dsn, Error, ProbeBudget};

pub type PlanRows = Vec<Cells>;

/// For each sample, its plan or why it has none.
pub async fn plans(
    dsn: &Dsn,
    samples: &[QuerySample],
) -> Result<Vec<Result<PlanRows, String>>, Error> {
    let (dsn, samples) = (dsn.clone(), samples.to_vec());
    blocking(move || {
        let (mut server, evidence) = LiveServer::open(&dsn, ProbeBudget::NONE)?;
        let mut inquiry = Inquiry::new(evidence, Some(&mut server));
        let cleared: Vec<_> = samples.iter().map(|sample| inquiry.explainable(sample)).collect();
        let plans = cleared.into_iter().map(|cleared| {
            let (statement, database) = cleared?;
            let plan = server.plan(database.as_deref(), &statement);
            Ok(plan.map_err(|cause| cause.to_string())?.cells().collect())
        });
        let plans = plans.collect();
        server.close();
        Ok(plans)
    })
    .await
}
