//! `slowlens digest`

use clap::Args;
use slowlens_core::{Aggregator, Selection};
use slowlens_report::{Report, text, write_json};
use slowlens_store::Store;

use crate::arguments::{Format, Grouping, Selecting, Writing};
use crate::failure::Failure;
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
    let (title, report) = report(selecting, &selection)?;
    let details = if selecting.limit.is_some() { usize::MAX } else { DEFAULT_DETAILS };
    output.write(|out| match writing.format {
        Format::Text => text::write(out, &report, None, output.text_options(&title, details)),
        Format::Json => write_json(out, &report),
    })?;
    say_notices(&report);
    Ok(())
}

/// The report of the logs or the store, with a title that names them.
pub fn report(selecting: &Selecting, selection: &Selection) -> Result<(String, Report), Failure> {
    let (title, digest) = if let Some(path) = &selecting.store {
        let digest = Store::open(path).and_then(|store| store.digest(selection));
        (path.display().to_string(), digest.map_err(|error| Failure::of_store(path, &error))?)
    } else {
        let mut inputs = selecting.inputs(selection)?;
        let (mut aggregator, mut notices) = (Aggregator::new(selection), Vec::new());
        for index in 0..inputs.count() {
            notices.extend(inputs.read(index, &mut aggregator)?);
        }
        (inputs.title(), aggregator.finish(notices).map_err(Failure::usage)?)
    };
    Ok((title, Report::new(digest)))
}

/// They come after the result, where a long one does not scroll them away.
pub fn say_notices(report: &Report) {
    for notice in &report.notices {
        messages::say("notice", &notice.message);
    }
}
