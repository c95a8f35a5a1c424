//! Measures advice on a copy of its tables, on a server that the user names as disposable.
//!
//! The source is only read. Every write goes to a schema that this run made, and every way out
//! drops those schemas.

mod copy;
mod definition;
mod error;
mod guard;
mod measure;
mod original;
mod outcome;
mod rename;
mod sample;
mod scope;
mod scratch;
mod trial;
mod values;

use std::pin::pin;

use slowlens_advisor::{Advice, Query};

pub use self::error::VerifyError;
use self::measure::Setting;
use self::scope::Scope;
use self::scratch::Scratch;
use self::trial::Trial;
use crate::Dsn;
use crate::session::Session;

pub struct Proof<'a> {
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
    proof: &Proof<'_>,
    queries: &[Query],
    advice: &mut Advice,
    cancelled: impl Future<Output = ()>,
) -> Result<(), VerifyError> {
    let mut cancelled = pin!(cancelled);
    let mut scratch = tokio::select! {
        biased;
        () = &mut cancelled => return Err(VerifyError::Cancelled),
        scratch = Scratch::open(proof.scratch) => scratch?,
    };
    let proven = tokio::select! {
        biased;
        () = &mut cancelled => Err(VerifyError::Cancelled),
        proven = Box::pin(prove(proof, &mut scratch, queries, advice.clone())) => proven,
    };
    (proof.progress)("dropping the copy");
    scratch.clean_up().await?;
    *advice = proven?;
    Ok(())
}

async fn prove(
    proof: &Proof<'_>,
    scratch: &mut Scratch<'_>,
    queries: &[Query],
    mut advice: Advice,
) -> Result<Advice, VerifyError> {
    let mut source = Session::open(proof.source).await?;
    guard::check(&mut source, scratch).await?;
    let reading = |failure| VerifyError::failed("read the source", &failure);
    let setting = Setting::read(&mut source).await.map_err(reading)?;
    let mut scope = Scope::read(&mut source, &setting, queries, &advice).await.map_err(reading)?;
    if scope.tables.is_empty() && scope.unmeasured.is_empty() {
        source.close().await;
        advice.notes.push("There was nothing to measure, so nothing was copied.".into());
        return Ok(advice);
    }
    advice.notes.push(outcome::server_note(&source.server, &scratch.server));
    advice.notes.extend(scratch.prepare().await?);
    copy::copy_tables(proof, &mut source, scratch, &mut scope, &mut advice.notes).await?;
    source.close().await;

    let measuring = |failure| VerifyError::failed("measure on the scratch server", &failure);
    advice.notes.extend(setting.apply(scratch).await.map_err(measuring)?);
    let trial = Trial::run(proof, scratch, scope, &advice).await.map_err(measuring)?;
    outcome::record(&trial, &mut advice);
    Ok(advice)
}
