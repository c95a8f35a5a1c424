//! `slowlens advise`

use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use clap::Args;
use indicatif::{ProgressBar, ProgressFinish};
use slowlens_app::{Error, advise, export};
use slowlens_core::{Limit, Selection};
use slowlens_mysql::Adviser;
use slowlens_store::Store;

use super::{catch_signals, digest, runtime};
use crate::arguments::{Format, Selecting, Writing};
use crate::connecting::parse_url;
use crate::failure::Failure;
use crate::output::Output;
use crate::{messages, signals};

const MARKDOWN_DETAILS: usize = 10;

pub const EXAMPLES: &str = "\
Examples:
  slowlens advise slow.log --dsn mysql://ro@db/shop
  slowlens advise slow.log --schema schema.sql --format sql";

#[derive(Args)]
pub struct AdviseArgs {
    #[command(flatten)]
    selecting: Selecting,
    /// The most disk space for all new indexes together, like 500MB
    #[arg(long, value_name = "SIZE", help_heading = "Server")]
    budget: Option<ByteSize>,
    /// Prove the advice on a copy of the tables, on this server. It must be disposable
    #[arg(long, value_name = "SCRATCH_URL", conflicts_with = "schema", help_heading = "Server")]
    verify: Option<String>,
    /// Tables with more rows are sampled for --verify
    #[arg(long, value_name = "N", default_value_t = 1_000_000, requires = "verify", help_heading = "Server", value_parser = clap::value_parser!(u64).range(1..))]
    verify_rows: u64,
    /// Save all that the server answered, with the samples, as JSON: enough to repeat the advice without it
    #[arg(long, value_name = "FILE", conflicts_with = "redact", help_heading = "Server")]
    save_evidence: Option<PathBuf>,
    #[command(flatten)]
    writing: Writing,
}

pub fn run(arguments: &AdviseArgs) -> Result<(), Failure> {
    let AdviseArgs { selecting, writing, .. } = arguments;
    let adviser = selecting.connecting.adviser()?.ok_or_else(|| {
        Failure::usage("advise needs a server, or a dump of its tables")
            .hint(Some("add --dsn mysql://USER@HOST/DATABASE, where SELECT is enough, or --schema with the output of mysqldump --no-data"))
    })?;
    let scratch = arguments.verify.as_deref().map(|url| parse_url("--verify", url)).transpose()?;
    let (format, limit) = (writing.format, Some(Limit::Rows(advise::CLASSES)));
    let selection = Selection {
        has_latencies: format == Format::Html,
        has_samples: true,
        ..selecting.selection(None, limit)?
    };
    let output = Output::new(writing, selecting)?;
    let evidence_file = arguments.save_evidence.as_deref();
    let evidence_file = evidence_file
        .map(|path| Output::file("--save-evidence", path, selecting.files()))
        .transpose()?;
    let (mut frame, mut report) = digest::report(selecting, &selection)?;
    let (runtime, queries) = (runtime()?, report.queries());
    let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(100));
    let budget = arguments.budget.map(|size| size.as_u64());
    let show = move |step| spinner.set_message(step);
    let (mut advice, evidence) =
        runtime.block_on(advise::consult(&adviser, &queries, budget, show))?;
    if let Some(file) = evidence_file {
        file.write(|out| Ok(serde_json::to_writer(out, &evidence)?))?;
    }
    let failure = advice.failure();
    if let (Adviser::Server(source, _), Some(scratch), None) = (&adviser, &scratch, failure) {
        let max_rows = arguments.verify_rows;
        let options = advise::VerifyOptions {
            source,
            scratch,
            max_rows,
            progress: &|step| messages::say("verify", step),
        };
        runtime.block_on(async {
            let hangup = signals::hangup()
                .map_err(|error| Failure::new(format!("cannot listen for SIGHUP: {error}")))?;
            let signals = catch_signals()?;
            let cancelled = async {
                tokio::select! {
                    () = signals.wait() => {}
                    () = hangup => {}
                }
            };
            let proved = advise::verify(&options, &queries, &mut advice, cancelled).await;
            proved.map_err(|error| Failure::new(&error).hint(error.hint()))
        })?;
    }
    if let (Some(address), None) = (&selecting.store, failure) {
        // A store that cannot be written to costs only the keeping.
        let store = Store::open(address).map_err(Error::from);
        if let Err(error) = store.and_then(|mut store| advise::keep(&mut store, advice.clone())) {
            messages::notice(&format!("the advice was not kept in {address}: {error}"));
        }
    }
    report.advice = Some(advice);
    digest::finish(selecting, format, &mut frame, &mut report)?;
    let details = if format == Format::Markdown { MARKDOWN_DETAILS } else { 0 };
    let (layout, notices) = (output.text_options(&frame.title, details), report.notices.clone());
    output.write(|out| match format {
        Format::Json | Format::Sql => export::advice(out, format, &report),
        _ => export::report(out, format, (&frame, report), &selection, layout),
    })?;
    notices.iter().for_each(|notice| messages::notice(&notice.message));
    failure.map_or(Ok(()), |cause| {
        Err(Failure::new(cause).hint(Some("the output gives the reason for each class")))
    })
}
