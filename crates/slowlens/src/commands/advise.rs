//! `slowlens advise`

use clap::Args;
use slowlens_advisor::{Advice, Query};
use slowlens_core::{Limit, Selection};
use slowlens_mysql::{Adviser, Dsn};
use slowlens_report::{Report, write_json, write_migration};
use slowlens_scratch::{VerifyOptions, verify};
use slowlens_store::{Address, Store};

use super::{catch_signals, digest, runtime};
use crate::arguments::{Format, Selecting, Writing};
use crate::connecting::parse_url;
use crate::failure::Failure;
use crate::messages;
use crate::output::Output;

/// More than a digest lists: an index is better chosen with the lighter queries in view too.
pub const DEFAULT_LIMIT: Limit = Limit::Rows(50);
const MARKDOWN_DETAILS: usize = 10;

pub const EXAMPLES: &str = "\
Examples:
  slowlens advise slow.log --dsn mysql://ro@db/shop
  slowlens advise slow.log --schema schema.sql --format sql";

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    selecting: Selecting,
    /// Prove the advice on a copy of the tables, on this server. It must be disposable
    #[arg(long, value_name = "SCRATCH_URL", conflicts_with = "schema", help_heading = "Server")]
    verify: Option<String>,
    /// Tables with more rows are sampled for --verify
    #[arg(long, value_name = "N", default_value_t = 1_000_000, requires = "verify", help_heading = "Server", value_parser = clap::value_parser!(u64).range(1..))]
    verify_rows: u64,
    #[command(flatten)]
    writing: Writing,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let Arguments { selecting, writing, .. } = arguments;
    let adviser = selecting.connecting.adviser()?.ok_or_else(|| {
        Failure::usage("advise needs a server, or a dump of its tables")
            .hint(Some("add --dsn mysql://USER@HOST/DATABASE, where SELECT is enough, or --schema with the output of mysqldump --no-data"))
    })?;
    let scratch = arguments.verify.as_deref().map(|url| parse_url("--verify", url)).transpose()?;
    let selection = Selection {
        has_latencies: writing.format == Format::Html,
        ..selecting.selection(Some(DEFAULT_LIMIT))?
    };
    let output = Output::new(writing, selecting)?;
    let (title, mut report) = digest::report(selecting, &selection)?;
    let mut advice = advice(&adviser, &report.queries())?;
    if let (Adviser::Server(source, _), Some(scratch)) = (&adviser, &scratch) {
        prove(source, scratch, arguments.verify_rows, &report, &mut advice)?;
    }
    if let Some(address) = &selecting.store {
        keep(address, &adviser, advice.clone());
    }
    report.advice = Some(advice);
    if !matches!(writing.format, Format::Json | Format::Sql) {
        let details = if writing.format == Format::Markdown { MARKDOWN_DETAILS } else { 0 };
        return digest::write(
            &output,
            writing.format,
            selecting,
            &selection,
            (title, report),
            details,
        );
    }
    if selecting.reading.redact {
        report.redact();
    }
    output.write(|out| {
        report.advice.iter().try_for_each(|advice| {
            if writing.format == Format::Sql {
                write_migration(out, advice)
            } else {
                write_json(out, advice)
            }
        })
    })?;
    digest::say_notices(&report.notices);
    Ok(())
}

pub fn advice(adviser: &Adviser, queries: &[Query]) -> Result<Advice, Failure> {
    runtime()?
        .block_on(adviser.advise(queries))
        .map_err(|error| Failure::new(&error).hint(error.hint()))
}

fn prove(
    source: &Dsn,
    scratch: &Dsn,
    max_rows: u64,
    report: &Report,
    advice: &mut Advice,
) -> Result<(), Failure> {
    let options = VerifyOptions {
        source,
        scratch,
        max_rows,
        progress: &|step| messages::say("verify", step),
    };
    runtime()?.block_on(async {
        let proved = verify(&options, &report.queries(), advice, catch_signals()?.wait()).await;
        proved.map_err(|error| Failure::new(&error).hint(error.hint()))
    })
}

/// A store that cannot be written to costs only the keeping.
fn keep(address: &Address, adviser: &Adviser, mut advice: Advice) {
    adviser.conceal(&mut advice);
    let of_class =
        |id: &str| Some((id.parse().ok()?, serde_json::to_string(&advice.of_classes(&[id])).ok()?));
    let kept: Vec<_> = advice.queries.iter().filter_map(|query| of_class(&query.id)).collect();
    if let Err(error) = Store::open(address).and_then(|mut store| store.keep_advice(&kept)) {
        messages::say("notice", &format!("the advice was not kept in {address}: {error}"));
    }
}
