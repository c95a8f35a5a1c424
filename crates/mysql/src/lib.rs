//! Guarded, read-only questions to a live MySQL or MariaDB server. This crate decides no advice.

mod dsn;
mod error;

pub use dsn::{Dsn, DsnError};
pub use error::Error;
use slowlens_advisor::{Advice, Query, QueryAdvice, Server};
use sqlx::{ConnectOptions, Row};

/// Connects, and reports the server's version.
pub async fn advise(dsn: &Dsn, queries: &[Query]) -> Result<Advice, Error> {
    let failed = |error| Error::connecting(dsn, &error);
    let mut connection = dsn.options().connect().await.map_err(failed)?;
    let row = sqlx::raw_sql("SELECT VERSION()").fetch_one(&mut connection).await.map_err(failed)?;
    let unexplained = |query: &Query| QueryAdvice {
        id: query.id.clone(),
        fingerprint: query.fingerprint.clone(),
        sample: query.sample.clone(),
        plan: Vec::new(),
        findings: Vec::new(),
        rewrites: Vec::new(),
        note: Some("Not explained.".into()),
    };
    Ok(Advice {
        schema_version: Advice::SCHEMA_VERSION,
        server: Server::from_version(row.try_get(0).map_err(failed)?),
        indexes: Vec::new(),
        drops: Vec::new(),
        queries: queries.iter().map(unexplained).collect(),
    })
}
