//! `slowlens copy`

use clap::Args;
use slowlens_report::units;
use slowlens_store::{Address, CopiedSource, Error, Store};

use crate::arguments::address;
use crate::failure::Failure;
use crate::output::Output;

pub const EXAMPLES: &str = "\
Examples:
  slowlens copy slowlens.db clickhouse://ch1:8123/slowlens
  slowlens copy slowlens.db clickhouse://ch1:8123/slowlens --source db7";

#[derive(Args)]
pub struct CopyArgs {
    /// The SQLite store, which is left as it is
    #[arg(value_parser = address())]
    from: Address,
    /// The ClickHouse store, which is created if need be
    #[arg(value_parser = address())]
    to: Address,
    /// The name to give the file's one source [default: the names that it has]
    #[arg(long, value_name = "NAME")]
    source: Option<String>,
}

pub fn run(CopyArgs { from, to, source }: &CopyArgs) -> Result<(), Failure> {
    if from.path().is_none() || to.path().is_some() {
        return Err(Failure::usage(Error::CopyDirection)
            .hint(Some("slowlens copy slowlens.db clickhouse://HOST:8123/slowlens")));
    }
    source.as_deref().map(slowlens_app::ingest::check_source).transpose()?;
    let sources = Store::open(from)
        .and_then(|store| store.names())
        .map_err(|error| Failure::of_store(from, error))?
        .sources;
    if source.is_some() && sources.len() > 1 {
        return Err(Failure::usage(format!("--source renames one source, and {from} has several")));
    }
    // A closed pipe must not end the copy.
    let mut said = Ok(());
    let report = |copied| {
        said =
            std::mem::replace(&mut said, Ok(())).and_then(|()| Output::say([summary(&copied, to)]))
    };
    slowlens_store::copy(from, to, source.as_deref(), report).map_err(|error| match error {
        Error::Damaged | Error::Sqlite(_) | Error::Busy => Failure::of_store(from, error),
        _ => Failure::of_store(to, error),
    })?;
    said
}

fn summary(
    CopiedSource { source, added, overlapping, expired }: &CopiedSource,
    to: &Address,
) -> String {
    let left = [
        (overlapping, "from a time that this source already has there"),
        (expired, "older than what `prune` expired"),
    ];
    let left = left
        .iter()
        .filter(|(events, _)| **events > 0)
        .map(|(events, why)| format!("; left out {events} {why}"));
    format!(
        "{source}: copied {} to {to}{}",
        units::counted(*added, "event", "events"),
        left.collect::<String>()
    )
}
