//! `slowlens ingest`

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use slowlens_app::follow::{Followed, Following, Retries};
use slowlens_app::ingest::{DEFAULT_SOURCE, Destination, check_source};
use slowlens_store::{Address, Ingested, Store};

use super::{catch_signals, runtime};
use crate::arguments::{Reading, Storing, length_of_time};
use crate::connecting::DsnFlags;
use crate::failure::Failure;
use crate::inputs::{Inputs, has_piped_input, unreadable};
use crate::messages;
use crate::output::Output;

pub const EXAMPLES: &str = "\
Examples:
  slowlens ingest /var/log/mysql/slow.log*        adds what is new, as often as you like
  slowlens ingest --follow /var/log/mysql/slow.log --dsn mysql://ro@localhost
  slowlens ingest --follow --dsn mysql://ro@db1 --source db1
  slowlens ingest --follow slow.log --source db1 --store clickhouse://ch1:8123/slowlens";

#[derive(Args)]
pub struct IngestArgs {
    #[command(flatten)]
    store: Storing,
    /// A name for the server that wrote the logs
    #[arg(long, value_name = "NAME", default_value = DEFAULT_SOURCE)]
    source: String,
    /// Keep reading the log as it grows and is rotated
    ///
    /// With --dsn, also record who blocks whom. With --dsn and no log, poll performance_schema.
    #[arg(long, short)]
    follow: bool,
    /// How often a follower commits, or polls performance_schema [default: 5s; from a log, at once to a SQLite file and up to 30s to a slow ClickHouse]
    #[arg(long, value_name = "TIME", requires = "follow", value_parser = length_of_time)]
    every: Option<Duration>,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    connection: DsnFlags,
}

pub fn run(arguments: &IngestArgs) -> Result<(), Failure> {
    let IngestArgs { store: Storing { address }, source, reading, connection, .. } = arguments;
    check_source(source)?;
    if connection.is_asked() && !arguments.follow {
        return Err(Failure::usage("--dsn goes with --follow"));
    }
    let destination =
        Destination { address: address.clone(), source: source.clone(), redacts: reading.redact };
    let waiting = Retries::new(arguments.follow, messages::notice);
    let open = || {
        Store::open_retrying(address, waiting.clone())
            .map_err(|error| Failure::of_store(address, error))
    };
    if arguments.follow {
        let feed = feed(&reading.inputs, reading, connection)?;
        let (name, store) = (feed.name(), open()?);
        let is_watched = connection.is_asked() || matches!(feed, Followed::Server(..));
        let pile_ups = match if is_watched { connection.dsn()? } else { None } {
            Some(dsn) => {
                Some((Followed::PileUps(Box::new(dsn), reading.selection()?.digits), open()?))
            }
            None => None,
        };
        let ingested = runtime()?.block_on(async {
            let signals = catch_signals()?;
            messages::notice(&format!("following {name} into {address} until Ctrl-C"));
            let start = |(feed, store)| {
                Following::start(
                    feed,
                    (store, waiting.clone()),
                    destination.clone(),
                    arguments.every,
                )
            };
            let (mut following, mut watching) = (start((feed, store)), pile_ups.map(start));
            tokio::select! {
                () = signals.wait() => {}
                _ = following.end() => {}
                Some(_) = async { Some(watching.as_mut()?.end().await) } => {}
            }
            let (ingested, watched) = (following.stop(), watching.map(Following::stop).transpose());
            watched.and(ingested).map_err(|error| Failure::of_store(address, error))
        })?;
        return Output::say([summary(&name, address, ingested)]);
    }
    let inputs = Inputs::of(&reading.inputs, reading, &reading.selection()?, true)?;
    // Only once all are read, so that a closed pipe cannot end the run with inputs left.
    Output::say(add(inputs, &mut open()?, &destination)?)
}

/// Adds what is new in each input, and gives a line on each.
pub fn add(inputs: Inputs, store: &mut Store, to: &Destination) -> Result<Vec<String>, Failure> {
    let (mut inputs, failed) =
        (inputs.allowing_copies(), |error| Failure::of_store(&to.address, error));
    let lines = (0..inputs.count()).map(|index| {
        let mut ingest = to.ingest(store).map_err(failed)?;
        if inputs.is_strict() {
            ingest = ingest.all_or_nothing();
        }
        let notices = inputs.read(index, &mut ingest)?;
        let ingested = ingest.finish(&notices).map_err(|error| failed(error.into()))?;
        notices.iter().for_each(|notice| messages::notice(&notice.message));
        Ok(summary(&inputs.name(index), &to.address, ingested))
    });
    lines.collect()
}

pub fn feed(
    inputs: &[PathBuf],
    reading: &Reading,
    connection: &DsnFlags,
) -> Result<Followed, Failure> {
    let refuse = |cause: &str, hint: &str| Err(Failure::usage(cause).hint(Some(hint)));
    let selection = reading.selection()?;
    let options = reading.options(&selection, true);
    match inputs {
        _ if reading.strict => Err(Failure::usage(
            "--strict does not go with --follow, which reports damage and goes on",
        )),
        // A service has no terminal either, so only a pipe or a file on standard input is a log.
        [] if !connection.is_asked() && has_piped_input() => Ok(Followed::Stdin(options)),
        [] => match connection.dsn()? {
            Some(dsn) => Ok(Followed::Server(Box::new(dsn), selection.digits)),
            None => refuse(
                "--follow needs a log, or a server to poll",
                "give the log's path, or --dsn URL",
            ),
        },
        [path] if path == Path::new("-") => Ok(Followed::Stdin(options)),
        [path] => match (path.metadata(), path.display().to_string()) {
            (Ok(kind), _) if kind.is_file() => Ok(Followed::File(path.clone(), options)),
            (Ok(_), name) => refuse(
                &format!("--follow takes a file, which {name} is not"),
                "a pipe can come in on standard input",
            ),
            (Err(error), name) => Err(unreadable(&name, &error.into())),
        },
        _ => refuse(
            "--follow takes one log",
            "ingest the older ones first; run one follower for each server, with its own --source",
        ),
    }
}

fn summary(name: &str, address: &Address, Ingested { added, known, expired }: Ingested) -> String {
    let others = [(known, "were there already"), (expired, "are older than what `prune` expired")];
    let others: String = others
        .iter()
        .filter(|(events, _)| *events > 0)
        .map(|(events, why)| format!("; {events} {why}"))
        .collect();
    format!(
        "{name}: added {added} {} to {address}{others}",
        if added == 1 { "event" } else { "events" },
    )
}
