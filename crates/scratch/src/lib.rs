//! Measures advice on a copy of its tables, on a server that the user names as disposable.
//! The advisor decides what to measure and what it means; this crate copies, alters and runs.
//!
//! The source is only read. Every write goes to a schema that this run made, and every way out
//! drops those schemas.

mod copy;
mod definition;
mod error;
mod guard;
mod measure;
mod rename;
mod sample;
mod server;
mod source;

use std::pin::pin;

use slowlens_advisor::{Advice, Query, Trial, TrialScope, TrialStep};
use slowlens_fingerprint::Escapes;
use slowlens_mysql::{Dsn, Failure, Session};

pub use crate::error::VerifyError;
use crate::measure::SourceSettings;
use crate::server::ScratchServer;

pub struct VerifyOptions<'a> {
    /// Only read.
    pub source: &'a Dsn,
    pub scratch: &'a Dsn,
    /// A table with more rows is sampled.
    pub max_rows: u64,
    /// Is told of each step as it starts, like `copying shop.orders`.
    pub progress: &'a (dyn Fn(&str) + Sync),
}

/// Withdraws what does not help on the copy, and gives the rest its measured figures.
///
/// After an error, `advice` is as it was. To stop early, end `cancelled`: dropping this future
/// would leave the copy behind.
pub async fn verify(
    options: &VerifyOptions<'_>,
    queries: &[Query],
    advice: &mut Advice,
    cancelled: impl Future<Output = ()>,
) -> Result<(), VerifyError> {
    let mut cancelled = pin!(cancelled);
    let mut scratch = tokio::select! {
        biased;
        () = &mut cancelled => return Err(VerifyError::Cancelled),
        scratch = ScratchServer::open(options.scratch) => scratch?,
    };
    let proven = tokio::select! {
        biased;
        () = &mut cancelled => Err(VerifyError::Cancelled),
        proven = Box::pin(prove(options, &mut scratch, queries, advice.clone())) => proven,
    };
    (options.progress)("dropping the copy");
    scratch.clean_up().await?;
    *advice = proven?;
    Ok(())
}

async fn prove(
    options: &VerifyOptions<'_>,
    scratch: &mut ScratchServer<'_>,
    queries: &[Query],
    mut advice: Advice,
) -> Result<Advice, VerifyError> {
    let mut source = Session::open(options.source).await?;
    guard::check(&mut source, scratch).await?;
    let reading = |failure| VerifyError::failed("read the source", &failure);
    let settings = SourceSettings::read(&mut source).await.map_err(reading)?;
    let escapes = settings.escapes();
    let mut scope =
        source::read_scope(&mut source, escapes, queries, &advice).await.map_err(reading)?;
    if scope.statements.is_empty() {
        source.close().await;
        advice.notes.push("There was nothing to measure, so nothing was copied.".into());
        return Ok(advice);
    }
    advice.notes.extend(scratch.prepare().await?);
    advice
        .notes
        .extend(copy::copy_tables(options, &mut source, scratch, &mut scope, escapes).await?);
    source.close().await;

    let measuring = |failure| VerifyError::failed("measure on the scratch server", &failure);
    advice.notes.extend(settings.apply(scratch).await.map_err(measuring)?);
    run_trial(options, scratch, &scope, escapes, &advice).await.map_err(measuring)
}

async fn run_trial(
    options: &VerifyOptions<'_>,
    scratch: &mut ScratchServer<'_>,
    scope: &TrialScope,
    escapes: Escapes,
    advice: &Advice,
) -> Result<Advice, Failure> {
    (options.progress)("measuring the queries as they are");
    let mut trial = Trial::new(advice, scope, scratch.server.clone());
    loop {
        match trial.step() {
            TrialStep::Alter { table, change, is_undo } => {
                (options.progress)(&format!("measuring {} after {change}", table.label()));
                match measure::alter(scratch, table, change).await {
                    Err(failure @ Failure::Server { number, .. }) if !is_undo => {
                        trial.refused(number, &failure.to_string());
                    }
                    grown_bytes => trial.altered(grown_bytes?),
                }
            }
            TrialStep::Run(statement) => {
                let copy_of = |database: &str, name: &str| {
                    let table = scope.tables.iter().find(|table| table.is(database, name))?;
                    Some(scratch.copy_of(table))
                };
                let sql = rename::query(&statement.sql, escapes, copy_of, &scratch.collations);
                let database = statement.database.as_deref().unwrap_or_default();
                trial.ran(measure::measure(scratch, database, &sql).await?);
            }
            TrialStep::Done(advice) => return Ok(*advice),
        }
    }
}
