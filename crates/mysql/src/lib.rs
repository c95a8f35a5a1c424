//! Guarded, read-only questions to a live MySQL or MariaDB server: plans, table definitions and
//! counts. This crate decides no advice, and sends no text from a log that was not vetted.

mod catalog;
mod dsn;
mod error;
mod examine;
mod failure;
mod performance_schema;
mod session;
mod slow_log_table;
mod verify;

use slowlens_advisor::{Advice, Query, Workload};

pub use crate::dsn::{Dsn, DsnError};
pub use crate::error::Error;
use crate::examine::Examiner;
pub use crate::performance_schema::read_performance_schema;
use crate::session::Session;
pub use crate::slow_log_table::read_slow_log_table;
pub use crate::verify::{Proof, VerifyError, verify};

/// Explains each query on the server, one at a time over one connection, and advises on them all.
///
/// Only a failure to connect is an error. Any later failure becomes the note of the query it hit.
pub async fn advise(dsn: &Dsn, queries: &[Query]) -> Result<Advice, Error> {
    let session = Session::open(dsn).await?;
    let mut workload = Workload::new(session.server.clone());
    let mut examiner = Examiner::new(session);
    for query in queries {
        let (explained, notes) = examiner.examine(query).await;
        workload.add(query, explained, notes);
    }
    examiner.session.close().await;
    Ok(workload.advise())
}
