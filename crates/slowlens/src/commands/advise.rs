//! `slowlens advise`

mod check;
mod migration;

use std::path::PathBuf;

use bytesize::ByteSize;
use clap::Args;
use slowlens_advisor::{Advice, Query};
use slowlens_app::{Error, advise, export, verdicts};
use slowlens_core::{Limit, Selection};
use slowlens_mysql::{Adviser, Dsn};
use slowlens_pages::Frame;
use slowlens_report::{Check, Report, markdown, text, write_advice_json, write_sarif};
use slowlens_store::{Address, Store};
use tokio::runtime::Runtime;

use self::check::Checking;
use self::migration::migration_file;
use super::{catch_signals, digest, runtime, spinner};
use crate::arguments::{Format, Selecting, Writing};
use crate::connecting::parse_url;
use crate::failure::Failure;
use crate::output::Output;
use crate::{messages, signals};

const MARKDOWN_DETAILS: usize = 10;

pub const EXAMPLES: &str = "\
Examples:
  slowlens advise slow.log --dsn mysql://ro@db/shop
  slowlens advise slow.log --schema schema.sql --format django
  slowlens advise --query 'SELECT * FROM clients WHERE email = ?' --schema shop.json
  slowlens advise tests.log --schema shop.json --fail-on full_scan --baseline accepted.json";

#[derive(Args)]
pub struct AdviseArgs {
    /// Advise on this statement, with no log; placeholders like ? are fine
    #[arg(long, value_name = "SQL", conflicts_with_all = ["inputs", "store", "from"], allow_hyphen_values = true)]
    query: Vec<String>,
    #[command(flatten)]
    selecting: Selecting,
    /// The most disk space for all new indexes together, like 500MB
    #[arg(long, value_name = "SIZE", help_heading = "Advice")]
    budget: Option<ByteSize>,
    /// Copy the tables to this disposable server, and measure the advice there
    #[arg(long, value_name = "SCRATCH_URL", conflicts_with = "schema", help_heading = "Advice")]
    verify: Option<String>,
    /// Tables with more rows are sampled for --verify
    #[arg(long, value_name = "N", default_value_t = 1_000_000, requires = "verify", help_heading = "Advice", value_parser = clap::value_parser!(u64).range(1..))]
    verify_rows: u64,
    /// Save all that the server answered, with the samples, as JSON: enough to repeat the advice without it
    #[arg(long, value_name = "FILE", conflicts_with = "redact", help_heading = "Advice")]
    save_evidence: Option<PathBuf>,
    #[command(flatten)]
    checking: Checking,
    #[command(flatten)]
    writing: Writing,
}

pub fn run(mut arguments: AdviseArgs) -> Result<(), Failure> {
    arguments.selecting.reading.takes_statements = true;
    let AdviseArgs { selecting, writing, checking, .. } = &arguments;
    let adviser = selecting.connecting.adviser()?.ok_or_else(|| {
        Failure::usage("advise needs a server, or a dump of its tables")
            .hint(Some("add --dsn mysql://USER@HOST/DATABASE, where SELECT is enough, or --schema with the output of `slowlens snapshot` or mysqldump --no-data"))
    })?;
    let scratch = arguments.verify.as_deref().map(|url| parse_url("--verify", url)).transpose()?;
    let (format, baseline) = (writing.format, checking.read_baseline()?);
    // A test suite's rarest query may be production's heaviest, so a check and its baseline take all.
    let is_baseline =
        matches!(adviser, Adviser::Snapshot(..)) && matches!(format, Format::Json | Format::Sarif);
    let limit =
        if checking.is_asked() || is_baseline { Limit::All } else { Limit::Rows(advise::CLASSES) };
    let selection = Selection {
        has_latencies: format == Format::Html,
        has_samples: true,
        ..selecting.selection(None, Some(limit))?
    };
    let output = Output::new(writing, selecting)?;
    let evidence_file = arguments.save_evidence.as_deref();
    let evidence_file = evidence_file
        .map(|path| Output::file("--save-evidence", path, selecting.files()))
        .transpose()?;
    let (mut frame, mut report) = if arguments.query.is_empty() {
        digest::report(selecting, &selection)?
    } else {
        let frame = Frame::new("--query".to_owned(), &selection, selecting.reading.redact);
        (frame, advise::of_statements(&arguments.query.join("\n;"), &selection)?)
    };

    let (runtime, queries) = (runtime()?, report.queries());
    let budget = arguments.budget.map(|size| size.as_u64());
    let (mut advice, evidence) =
        runtime.block_on(advise::consult(&adviser, &queries, budget, spinner()))?;
    if let Some(file) = evidence_file {
        file.write(|out| Ok(serde_json::to_writer(out, &evidence)?))?;
    }
    let failure = advice.failure();
    if let (Adviser::Server(source, _), Some(scratch), None) = (&adviser, &scratch, failure) {
        runtime.block_on(verify(
            [source, scratch],
            arguments.verify_rows,
            &queries,
            &mut advice,
        ))?;
    }
    if let (Some(address), None) = (&selecting.store, failure) {
        add_to_history(&runtime, address, &adviser, &selection, &mut advice);
    }
    report.advice = Some(advice);
    digest::finish(selecting, format, &mut frame, &mut report)?;

    let check = (checking.is_asked() || format == Format::Sarif)
        .then(|| checking.check(&mut report, baseline.as_ref()));
    let notices = report.notices.clone();
    let written = write(&arguments, &output, (&frame, report), &selection, check.as_ref());
    notices.iter().for_each(|notice| messages::notice(&notice.message));
    let failure = failure
        .map(|cause| Failure::new(cause).hint(Some("the output gives the reason for each class")));
    match (written, check.and_then(|check| checking.tripped(&check))) {
        // A gate holds even if the reader of our output has left.
        (Ok(()) | Err(Failure::ClosedPipe), Some(tripped)) => Err(failure.unwrap_or(tripped)),
        (written, _) => written.and(failure.map_or(Ok(()), Err)),
    }
}

async fn verify(
    [source, scratch]: [&Dsn; 2],
    max_rows: u64,
    queries: &[Query],
    advice: &mut Advice,
) -> Result<(), Failure> {
    let options = advise::VerifyOptions {
        source,
        scratch,
        max_rows,
        progress: &|step| messages::say("verify", step),
    };
    let hangup = signals::hangup()
        .map_err(|error| Failure::new(format!("cannot listen for SIGHUP: {error}")))?;
    let signals = catch_signals()?;
    let cancelled = async {
        tokio::select! {
            () = signals.wait() => {}
            () = hangup => {}
        }
    };
    let proved = advise::verify(&options, queries, advice, cancelled).await;
    proved.map_err(|error| Failure::new(&error).hint(error.hint()))
}

/// Gives the advice the verdicts on what was advised before, and then keeps it. A failure costs only that part.
fn add_to_history(
    runtime: &Runtime,
    address: &Address,
    adviser: &Adviser,
    view: &Selection,
    advice: &mut Advice,
) {
    let open = || Store::open(address).map_err(Error::from);
    let judged = open().and_then(|store| {
        let mut advised = verdicts::advised(&store)?;
        runtime.block_on(verdicts::look_for(adviser, &mut advised))?;
        verdicts::judge(&store, view, advised)
    });
    match judged {
        Ok(verdicts) => advice.verdicts = verdicts,
        Err(error) => messages::notice(&format!("there is no verdict on earlier advice: {error}")),
    }
    if let Err(error) = open().and_then(|mut store| advise::keep(&mut store, advice.clone())) {
        messages::notice(&format!("the advice was not kept in {address}: {error}"));
    }
}

fn write(
    arguments: &AdviseArgs,
    output: &Output,
    (frame, mut report): (&Frame, Report),
    selection: &Selection,
    check: Option<&Check>,
) -> Result<(), Failure> {
    let Writing { format, output: path } = &arguments.writing;
    let details = if *format == Format::Markdown { MARKDOWN_DETAILS } else { 0 };
    let layout = output.text_options(&frame.title, details);
    let is_migration = Format::MIGRATIONS.contains(format);
    if let (Some(check), true) = (check, is_migration) {
        let classes: Vec<_> = check.new.iter().map(|new| &*new.class).collect();
        report.advice = report.advice.map(|advice| advice.of_classes(&classes));
    }
    let file = migration_file(path.as_deref());
    output.write(|out| match (format, check) {
        (Format::Json, _) => write_advice_json(out, &report, check),
        (Format::Text, Some(check)) => text::write_check(out, &report, check, layout),
        (Format::Markdown, Some(check)) => markdown::write_check(out, &report, check),
        (Format::Sarif, Some(check)) => {
            let files = arguments
                .checking
                .baseline
                .as_deref()
                .into_iter()
                .chain(arguments.selecting.files());
            let place = files.map(|path| path.to_string_lossy()).next();
            write_sarif(out, &report, check, place.as_deref().unwrap_or("query"))
        }
        _ if is_migration => export::advice(out, *format, &report, &file),
        _ => export::report(out, *format, (frame, report), selection, layout),
    })
}
