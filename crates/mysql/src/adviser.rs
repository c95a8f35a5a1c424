//! Takes queries to a server, or to a dump of its tables, for advice.

use std::sync::Arc;
use std::time::Duration;

use slowlens_advisor::{
    Advice, AdviceProgress, DumpSource, Evidence, EvidenceSource, Inquiry, Query, Schema,
};

use crate::live::{LiveServer, blocking};
use crate::{Dsn, Error};

#[derive(Clone, Debug)]
pub enum Adviser {
    Server(Box<Dsn>, ProbeBudget),
    Dump(Arc<Schema>),
}

/// How much all the probes of one run may read. A probe starts only while both are left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProbeBudget {
    pub time: Duration,
    pub rows: u64,
}

impl ProbeBudget {
    /// No row of the user's tables is read.
    pub const NONE: Self = Self { time: Duration::ZERO, rows: 0 };

    pub(crate) fn is_spent(self) -> bool {
        self.time.is_zero() || self.rows == 0
    }
}

impl Default for ProbeBudget {
    fn default() -> Self {
        Self { time: Duration::from_secs(60), rows: 30_000_000 }
    }
}

impl Adviser {
    /// Only a failure to connect is an error. Any later one is the outcome of the queries it hits.
    pub async fn advise(&self, queries: &[Query]) -> Result<Advice, Error> {
        Ok(self.consult(queries, None, |_| {}).await?.0)
    }

    /// The advice, and the evidence that it rests on.
    pub async fn consult(
        &self,
        queries: &[Query],
        budget_bytes: Option<u64>,
        progress: impl Fn(AdviceProgress) + Send + 'static,
    ) -> Result<(Advice, Evidence), Error> {
        let (adviser, queries) = (self.clone(), queries.to_vec());
        blocking(move || {
            let run = |evidence, source: &mut dyn EvidenceSource| {
                let mut inquiry = Inquiry::new(evidence, Some(source));
                (
                    slowlens_advisor::advise(&mut inquiry, &queries, budget_bytes, &progress),
                    inquiry.evidence,
                )
            };
            match &adviser {
                Self::Server(dsn, budget) => {
                    let (mut server, evidence) = LiveServer::open(dsn, *budget)?;
                    let advised = run(evidence, &mut server);
                    server.close();
                    Ok(advised)
                }
                Self::Dump(schema) => {
                    let (mut dump, evidence) = DumpSource::open(schema, &queries);
                    Ok(run(evidence, &mut dump))
                }
            }
        })
        .await
    }
}

/// Advice from a server, within the default budget.
pub async fn advise(dsn: &Dsn, queries: &[Query]) -> Result<Advice, Error> {
    Adviser::Server(Box::new(dsn.clone()), ProbeBudget::default()).advise(queries).await
}
