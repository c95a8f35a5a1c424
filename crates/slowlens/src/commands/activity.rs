//! `slowlens activity`

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use slowlens_app::activity::{self, INTERVAL, MAX_PERIOD, PERIOD, Watcher};
use slowlens_core::NameDigits;
use slowlens_mysql::{Adviser, ProbeBudget};
use slowlens_report::{text, write_json};

use super::{catch_signals, runtime};
use crate::arguments::{Format, length_of_time};
use crate::connecting::DsnFlags;
use crate::failure::Failure;
use crate::messages;
use crate::output::Output;

/// The server is struggling already, and the user is waiting.
const PROBES: ProbeBudget = ProbeBudget { time: Duration::from_secs(5), rows: 3_000_000 };

pub const EXAMPLES: &str = "\
Examples:
  slowlens activity --dsn mysql://ro@db
  slowlens activity --defaults-file ~/.my.cnf --for 1m --format json";

#[derive(Args)]
pub struct ActivityArgs {
    /// How long to watch, up to 1h; Ctrl-C ends it sooner [default: 10s]
    #[arg(long = "for", value_name = "TIME", value_parser = length_of_time)]
    period: Option<Duration>,
    /// The form of the result
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Write the result to a file
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Hide values, comments, users and client addresses
    #[arg(long)]
    redact: bool,
    /// Treat names that differ only in digits, like orders_001 and orders_002, as one
    #[arg(long)]
    fold_numbers: bool,
    /// For the advice, read no rows of the tables; estimate from the plans
    #[arg(long)]
    no_probe: bool,
    #[command(flatten)]
    connection: DsnFlags,
}

pub fn run(arguments: &ActivityArgs) -> Result<(), Failure> {
    let format = Format::among(&arguments.format.name(), &[Format::Text, Format::Json])?;
    let period = arguments.period.unwrap_or(PERIOD);
    if period > MAX_PERIOD {
        return Err(Failure::usage("--for can be at most 1h")
            .hint(Some("`slowlens ingest --follow --dsn URL` keeps watching, into a store")));
    }
    let connection = &arguments.connection;
    let dsn = connection.dsn()?.ok_or_else(|| Failure::no_server("`slowlens activity`"))?;
    let output = Output::apart_from(arguments.output.as_deref(), connection.file())?;
    let digits = if arguments.fold_numbers { NameDigits::Fold } else { NameDigits::Keep };
    let budget = if arguments.no_probe { ProbeBudget::NONE } else { PROBES };
    let adviser = Adviser::Server(Box::new(dsn.clone()), budget);

    let runtime = runtime()?;
    let (report, outcome) = runtime.block_on(async {
        let mut watcher = Watcher::start(&dsn, digits, INTERVAL, arguments.redact).await?;
        let bar = progress_bar(period);
        let progress = |time: Duration| bar.set_position(time.as_millis() as u64);
        let watched = watcher.watch(period, catch_signals()?.wait(), progress).await;
        watcher.close().await;
        let overview = watcher.overview(Duration::MAX);
        // What was seen is shown even if the server is lost before the end.
        let advised = match watched {
            Err(error) if overview.observations == 0 => return Err(Failure::from(error)),
            Ok(()) if overview.observations == 0 => {
                return Err(Failure::new("stopped before the server had answered"));
            }
            Err(error) => Err(error),
            Ok(()) => {
                bar.set_message("Asking for plans; Ctrl-C skips that");
                tokio::select! {
                    advised = activity::advise(&adviser, &overview, digits) => advised,
                    () = catch_signals()?.wait() => Ok(None),
                }
            }
        };
        Ok(match advised {
            Ok(advised) => (watcher.report(&overview, advised), Ok(())),
            Err(error) => (watcher.report(&overview, None), Err(error.into())),
        })
    })?;
    // A question to the database may still be under way.
    runtime.shutdown_background();
    let title = if arguments.redact { "The server".to_owned() } else { dsn.address() };
    output.write(|out| match format {
        Format::Json => write_json(out, &report),
        _ => text::write_activity(out, &report, output.text_options(&title, 0)),
    })?;
    report.notices.iter().for_each(|notice| messages::notice(&notice.message));
    outcome
}

fn progress_bar(period: Duration) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg}  {bar:30}").expect("the template is valid");
    ProgressBar::new(period.as_millis() as u64)
        .with_style(style)
        .with_message("Watching the sessions; Ctrl-C ends it sooner")
        .with_finish(ProgressFinish::AndClear)
}
