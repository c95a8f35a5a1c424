//! `slowlens ingest`

use std::time::Duration;

use clap::Args;
use slowlens_store::{Address, Ingested, Store};

use super::{catch_signals, runtime};
use crate::arguments::{Reading, Storing, length_of_time};
use crate::connecting::Connection;
use crate::failure::Failure;
use crate::following::{Feed, Following, Target};
use crate::inputs::Inputs;
use crate::messages;
use crate::output::Output;
use crate::waiting::Waiting;

pub const DEFAULT_SOURCE: &str = "default";

pub const EXAMPLES: &str = "\
Examples:
  slowlens ingest /var/log/mysql/slow.log*        adds what is new, as often as you like
  slowlens ingest --follow /var/log/mysql/slow.log
  slowlens ingest --follow --dsn mysql://ro@db1 --source db1
  slowlens ingest --follow slow.log --source db1 --store clickhouse://ch1:8123/slowlens";

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    store: Storing,
    /// A name for the server that wrote the logs
    #[arg(long, value_name = "NAME", default_value = DEFAULT_SOURCE)]
    source: String,
    /// Keep reading the log as it grows and is rotated; with --dsn, poll performance_schema
    #[arg(long, short)]
    follow: bool,
    /// How often a follower commits, or polls performance_schema [default: 5s; a log into a file at once]
    #[arg(long, value_name = "TIME", requires = "follow", value_parser = length_of_time)]
    every: Option<Duration>,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    connection: Connection,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let Arguments { store: Storing { address }, source, reading, connection, .. } = arguments;
    check_source(source)?;
    if connection.is_asked() && !(arguments.follow && reading.inputs.is_empty()) {
        return Err(Failure::usage("--dsn goes with --follow, in place of a log"));
    }
    let (selection, target) =
        (reading.selection()?, Target { address, source, redacts: reading.redact });
    let waiting = Waiting::new(arguments.follow);
    if arguments.follow {
        let feed = Feed::new(&reading.inputs, reading, &selection, connection, arguments.every)?;
        let (name, store) = (feed.name(), target.open(&waiting)?);
        let ingested = runtime()?.block_on(async {
            let signals = catch_signals()?;
            messages::say("notice", &format!("following {name} into {address} until Ctrl-C"));
            let mut following = Following::start(feed, (store, waiting), target, arguments.every);
            tokio::select! {
                () = signals.wait() => {}
                _ = following.end() => {}
            }
            following.stop()
        })?;
        return Output::say([summary(&name, address, ingested)]);
    }

    let mut inputs = Inputs::of(&reading.inputs, reading, &selection, true)?.allowing_copies();
    let (mut store, count) = (target.open(&waiting)?, inputs.count());
    let add = |index| {
        Ok(summary(&inputs.name(index), address, add(&mut inputs, index, &mut store, target)?))
    };
    // Only once all are read, so that a closed pipe cannot end the run with inputs left.
    Output::say((0..count).map(add).collect::<Result<Vec<_>, Failure>>()?)
}

pub fn check_source(source: &str) -> Result<(), Failure> {
    match source.is_empty() || source.contains(',') {
        true => Err(Failure::usage(
            "--source needs a name without commas, which separate names in a filter",
        )),
        false => Ok(()),
    }
}

/// Adds what is new in one input.
pub fn add(
    inputs: &mut Inputs,
    index: usize,
    store: &mut Store,
    target: Target<'_>,
) -> Result<Ingested, Failure> {
    let mut ingest = target.ingest(store)?;
    if inputs.is_strict() {
        ingest = ingest.all_or_nothing();
    }
    let notices = inputs.read(index, &mut ingest)?;
    let ingested = ingest.finish(&notices).map_err(|error| target.failed(&error))?;
    notices.iter().for_each(|notice| messages::say("notice", &notice.message));
    Ok(ingested)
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
