//! `slowlens ingest`

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::Args;
use slowlens_report::text::escape;
use slowlens_store::{Ingested, Store};

use crate::arguments::Reading;
use crate::failure::Failure;
use crate::inputs::Inputs;
use crate::messages;
use crate::output::Output;

pub const DEFAULT_SOURCE: &str = "default";

#[derive(Args)]
pub struct Arguments {
    /// The store to add to; it is created if need be
    #[arg(long, value_name = "FILE", default_value = "slowlens.db")]
    store: PathBuf,
    /// A name for the server that wrote the logs
    #[arg(long, value_name = "NAME", default_value = DEFAULT_SOURCE)]
    source: String,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let Arguments { store: path, source, reading } = arguments;
    if source.is_empty() || source.contains(',') {
        return Err(Failure::usage(
            "--source needs a name without commas, which separate names in a filter",
        ));
    }
    let mut inputs = Inputs::new(reading, &reading.selection()?, None)?;
    let mut store = Store::open_or_create(path).map_err(|error| Failure::of_store(path, &error))?;
    let mut lines = String::new();
    for index in 0..inputs.count() {
        let Ingested { added, known } = add(&mut inputs, index, &mut store, path, source)?;
        let before =
            if known > 0 { format!("; {known} were there already") } else { String::new() };
        let events = if added == 1 { "event" } else { "events" };
        lines += &escape(&format!(
            "{}: added {added} {events} to {}{before}",
            inputs.name(index),
            path.display()
        ));
        lines.push('\n');
    }
    // Only now, so that a closed pipe cannot end the run with inputs left unread.
    Output::STDOUT.write(|out| out.write_all(lines.as_bytes()))
}

/// Adds one input, whole or not at all. `path` names the store in messages.
pub fn add(
    inputs: &mut Inputs,
    index: usize,
    store: &mut Store,
    path: &Path,
    source: &str,
) -> Result<Ingested, Failure> {
    let failed = |error| Failure::of_store(path, &error);
    let mut ingest = store.ingest(source).map_err(failed)?;
    let notices = inputs.read(index, &mut ingest)?;
    let ingested = ingest.finish(&notices).map_err(failed)?;
    for notice in notices {
        messages::say("notice", &notice.message);
    }
    Ok(ingested)
}
