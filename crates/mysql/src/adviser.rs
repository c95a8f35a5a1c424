//! Takes queries to a server, or to a dump or a snapshot of its tables, for advice.

use std::sync::Arc;
use std::time::Duration;

use slowlens_advisor::{
    Advice, AdviceProgress, DumpSource, Evidence, EvidenceSource, Inquiry, Query, Schema, Snapshot,
    SnapshotGaps,
};

use crate::live::{LiveServer, blocking};
use crate::{Dsn, Error};

#[derive(Clone, Debug)]
pub enum Adviser {
    Server(Box<Dsn>, ProbeBudget),
    Dump(Arc<Schema>),
    /// With another, the sizes are the snapshot's, and the tables and indexes the other's.
    Snapshot(Snapshot, Option<Box<Adviser>>),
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
            adviser.open(&queries, &mut |source, evidence| {
                let mut inquiry = Inquiry::new(evidence, Some(source));
                let advice =
                    slowlens_advisor::advise(&mut inquiry, &queries, budget_bytes, &progress);
                (advice, inquiry.evidence)
            })
        })
        .await
    }

    pub fn without_probes(&self) -> Self {
        match self {
            Self::Server(dsn, _) => Self::Server(dsn.clone(), ProbeBudget::NONE),
            other => other.clone(),
        }
    }

    fn open<T>(
        &self,
        queries: &[Query],
        work: &mut dyn FnMut(&mut dyn EvidenceSource, Evidence) -> T,
    ) -> Result<T, Error> {
        match self {
            Self::Server(dsn, budget) => {
                let (mut server, evidence) = LiveServer::open(dsn, *budget)?;
                let done = work(&mut server, evidence);
                server.close();
                Ok(done)
            }
            Self::Dump(schema) => {
                let (mut dump, evidence) = DumpSource::open(schema, queries);
                Ok(work(&mut dump, evidence))
            }
            Self::Snapshot(snapshot, None) => {
                let (mut source, evidence) = snapshot.open(queries, None);
                Ok(work(&mut source, evidence))
            }
            Self::Snapshot(snapshot, Some(branch)) => {
                branch.open(queries, &mut |tables, evidence| {
                    let (mut source, evidence) = snapshot.open(queries, Some((tables, evidence)));
                    work(&mut source, evidence)
                })
            }
        }
    }
}

/// `progress` is told how many tables are done, and how many there are.
pub async fn snapshot(
    dsn: &Dsn,
    budget: ProbeBudget,
    progress: impl Fn(usize, usize) + Send + 'static,
) -> Result<(Evidence, SnapshotGaps), Error> {
    let dsn = dsn.clone();
    blocking(move || {
        let (mut server, evidence) = LiveServer::open(&dsn, budget)?;
        let names = server.table_names()?;
        let inquiry = Inquiry::new(evidence, Some(&mut server));
        let taken = Snapshot::take(inquiry, &names, &|done| progress(done, names.len()));
        server.close();
        Ok(taken)
    })
    .await
}

/// Advice from a server, within the default budget.
pub async fn advise(dsn: &Dsn, queries: &[Query]) -> Result<Advice, Error> {
    Adviser::Server(Box::new(dsn.clone()), ProbeBudget::default()).advise(queries).await
}
