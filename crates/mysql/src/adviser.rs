//! Takes queries to a server, or to a dump of its tables, for advice.

use std::sync::Arc;
use std::time::Duration;

use slowlens_advisor::{Advice, Query, Schema, Workload};

use crate::examine::Examiner;
use crate::session::Session;
use crate::{Dsn, Error};

#[derive(Clone, Debug)]
pub enum Adviser {
    Server(Box<Dsn>, ProbeBudget),
    Dump(Arc<Schema>),
}

/// How much all the probes of one run may read. A query's probes start only while both are left.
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
    /// On a server, explains each query, one at a time over one connection, and advises on them all.
    ///
    /// Only a failure to connect is an error. Any later failure becomes the note of the query it hit.
    pub async fn advise(&self, queries: &[Query]) -> Result<Advice, Error> {
        let (dsn, budget) = match self {
            Self::Server(dsn, budget) => (dsn, *budget),
            Self::Dump(schema) => return Ok(schema.advise(queries)),
        };
        let session = Session::open(dsn).await?;
        let mut workload = Workload::new(session.server.clone());
        let mut examiner = Examiner::new(session, budget);
        for query in queries {
            let (explained, notes) = examiner.examine(query).await;
            workload.add(query, explained, notes);
        }
        examiner.session.close().await;
        let mut advice = workload.advise();
        if examiner.unprobed > 0 {
            let cause = if budget.is_spent() {
                "probes are off"
            } else {
                "the budget for probes was spent (--probe-time)"
            };
            let queries = examiner.unprobed;
            advice.notes.push(format!(
                "For {queries} of the queries the logged values were not counted, because {cause}."
            ));
        }
        Ok(advice)
    }

    /// Takes the server's address and account out of the notes, for advice that others will read.
    pub fn conceal(&self, advice: &mut Advice) {
        let Self::Server(dsn, _) = self else { return };
        for note in advice.queries.iter_mut().flat_map(|query| &mut query.note) {
            let words = note.split(' ').map(|word| {
                if word.contains("'@'") || word.contains("`@`") { "the account" } else { word }
            });
            *note = words.collect::<Vec<_>>().join(" ");
            if let Some(at) = note.find(&dsn.address()) {
                *note = format!(
                    "{}.",
                    note[..at].rsplit_once(':').map_or("Not explained", |(start, _)| start)
                );
            }
        }
    }
}

/// Advice from a server, within the default budget.
pub async fn advise(dsn: &Dsn, queries: &[Query]) -> Result<Advice, Error> {
    Adviser::Server(Box::new(dsn.clone()), ProbeBudget::default()).advise(queries).await
}
