//! Measures advice on a copy of its tables, on a server that the user names as disposable.
//! The advisor decides what to measure and what it means; this crate copies, alters and runs.
//!
//! The source is only read. Every write goes to a schema that this run made, and every way out
//! drops those schemas.

mod copy;
mod definition;
mod error;
mod guard;
mod inserts;
mod measure;
mod rename;
mod sample;
mod server;
mod settings;
mod source;

use std::pin::pin;

use slowlens_advisor::{Advice, IndexChange, Query, Trial, TrialScope, TrialStep};
use slowlens_fingerprint::Escapes;
use slowlens_mysql::{Dsn, Session, StatementError};

pub use crate::error::VerifyError;
use crate::error::without_values;
use crate::measure::Meter;
use crate::server::ScratchServer;
use crate::settings::SourceSettings;

pub struct VerifyOptions<'a> {
    /// Only read.
    pub source: &'a Dsn,
    pub scratch: &'a Dsn,
    /// A table with more rows is sampled.
    pub max_rows: u64,
    /// Is told of each step as it starts, like `copying shop.orders`, and of what earlier runs left.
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
    let looking = |failure| VerifyError::failed("check the scratch server", &failure);
    let leftovers = scratch.leftovers().await.map_err(looking)?;
    if !leftovers.is_empty() {
        let drops = error::drop_statements(&leftovers);
        (options.progress)(&format!(
            "an earlier run left copied rows on the scratch server; run there: {drops}"
        ));
    }
    let reading = |failure| VerifyError::failed("read the source", &failure);
    let settings = SourceSettings::read(&mut source).await.map_err(reading)?;
    let escapes = settings.escapes();
    let mut scope =
        source::read_scope(&mut source, &settings, queries, &advice).await.map_err(reading)?;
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
) -> Result<Advice, StatementError> {
    (options.progress)("measuring the queries as they are");
    inserts::keep_definitions(scratch, scope).await?;
    let mut trial = Trial::new(advice, scope, scratch.server.clone());
    let mut meter = Meter { scratch, scope, escapes, churn: vec![0; scope.tables.len()] };
    let mut advice = loop {
        match trial.step() {
            TrialStep::Alter { table, changes, is_undo } => {
                // An expression can hold a literal, so only the name is shown.
                let state = match changes.last() {
                    Some(IndexChange::Add(name, _)) => format!("with {name}"),
                    Some(IndexChange::Drop(name)) => format!("without {name}"),
                    _ => "again".into(),
                };
                (options.progress)(&format!("measuring {} {state}", table.label()));
                match meter.alter(table, &changes).await {
                    Err(failure @ StatementError::Server { number, .. }) if !is_undo => {
                        trial.refused(number, &without_values(&failure));
                    }
                    grown_bytes => trial.altered(grown_bytes?),
                }
            }
            TrialStep::Run(statement) => trial.ran(meter.measure(statement).await?),
            TrialStep::List { sql, database } => trial.ran(meter.list(&sql, database).await?),
            TrialStep::Done(advice) => break *advice,
        }
    };
    (options.progress)("measuring the cost to inserts");
    inserts::add_times(scratch, scope, &mut advice).await?;
    Ok(advice)
}
