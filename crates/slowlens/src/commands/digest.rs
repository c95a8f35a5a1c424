//! `slowlens digest`

use clap::Args;
use slowlens_core::{Aggregator, Digest, GroupBy, Selection};
use slowlens_report::{Report, text, write_json};
use slowlens_store::Store;

use super::advise;
use crate::arguments::{Format, Grouping, Selecting, Writing};
use crate::failure::Failure;
use crate::inputs::Inputs;
use crate::messages;
use crate::output::Output;

/// Unless the user asks for a number of classes, the report stays short enough to take in.
const DEFAULT_DETAILS: usize = 3;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    selecting: Selecting,
    #[command(flatten)]
    grouping: Grouping,
    #[command(flatten)]
    writing: Writing,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let Arguments { selecting, grouping, writing } = arguments;
    let selection = grouping.apply(selecting.selection(None)?)?;
    let output = Output::new(writing, selecting)?;
    writing.require("digest", &[Format::Text, Format::Json])?;
    // With --from, the server is named to be read, and plans would add to what it counts.
    let wants_advice = selecting.connecting.is_asked() && selecting.from.is_none();
    if wants_advice && selection.group_by != GroupBy::Class {
        return Err(Failure::usage(
            "advice is for classes, so --dsn and --schema do not go with --group-by",
        ));
    }
    let adviser = if wants_advice { selecting.connecting.adviser()? } else { None };
    let (title, mut report) = report(selecting, &selection)?;
    // A pipe cannot be read again, so the report is printed even if the server cannot be reached.
    let advised = adviser
        .map(|adviser| advise::advice(&adviser, &report.queries()))
        .transpose()
        .map(|advice| report.advice = advice);
    let details = if selecting.limit.is_some() { usize::MAX } else { DEFAULT_DETAILS };
    output.write(|out| match writing.format {
        Format::Text => text::write(out, &report, output.text_options(&title, details)),
        _ => write_json(out, &report),
    })?;
    say_notices(&report);
    advised
}

/// The report of the logs or the store, with a title that names them.
pub fn report(selecting: &Selecting, selection: &Selection) -> Result<(String, Report), Failure> {
    let (title, digest) = if let Some(path) = &selecting.store {
        let digest = Store::open(path).and_then(|store| store.digest(selection));
        (path.display().to_string(), digest.map_err(|error| Failure::of_store(path, &error))?)
    } else {
        let mut inputs = selecting.inputs(selection)?;
        (inputs.title(), of_inputs(&mut inputs, selection)?)
    };
    Ok((title, Report::new(digest)))
}

pub fn of_inputs(inputs: &mut Inputs, selection: &Selection) -> Result<Digest, Failure> {
    let (mut aggregator, mut notices) = (Aggregator::new(selection), Vec::new());
    for index in 0..inputs.count() {
        notices.extend(inputs.read(index, &mut aggregator)?);
    }
    aggregator.finish(notices).map_err(Failure::usage)
}

/// They come after the result, where a long one does not scroll them away.
pub fn say_notices(report: &Report) {
    for notice in &report.notices {
        messages::say("notice", &notice.message);
    }
}
