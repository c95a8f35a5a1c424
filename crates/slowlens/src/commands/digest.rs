//! `slowlens digest`

use clap::Args;
use slowlens_core::{Aggregator, Digest, GroupBy, Selection};
use slowlens_pages::{AdviceStatus, Frame, Mark};
use slowlens_report::{Notice, Report, csv, markdown, text, write_json};
use slowlens_store::{Address, Store};

use super::advise;
use crate::arguments::{Format, Grouping, Selecting, Writing};
use crate::failure::Failure;
use crate::inputs::Inputs;
use crate::messages;
use crate::output::Output;

/// Unless the user asks for a number of classes, the report stays short enough to take in.
const DEFAULT_DETAILS: usize = 3;

pub const EXAMPLES: &str = "\
Examples:
  slowlens digest slow.log --limit 10 --format json
  slowlens digest /var/log/mysql --since 2h --group-by table
  slowlens digest --store slowlens.db --order-by p95";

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
    let is_html = writing.format == Format::Html;
    let selection = Selection {
        has_latencies: is_html,
        ..grouping.selection(selecting, is_html.then_some(advise::DEFAULT_LIMIT))?
    };
    let output = Output::new(writing, selecting)?;
    writing.require(
        "digest",
        &[Format::Text, Format::Json, Format::Markdown, Format::Csv, Format::Html],
    )?;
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
    write(&output, writing.format, selecting, &selection, (title, report), details).and(advised)
}

/// Writes a report in any format but `sql`, and then its notices.
pub fn write(
    output: &Output,
    format: Format,
    selecting: &Selecting,
    selection: &Selection,
    (title, mut report): (String, Report),
    details: usize,
) -> Result<(), Failure> {
    let mut frame = frame(selecting, title);
    frame.advice = if report.advice.is_some() { AdviceStatus::Fresh } else { frame.advice };
    if let Some(address) = selecting.store.as_ref().filter(|_| format == Format::Html) {
        add_from_store(address, &mut frame, &mut report)
            .map_err(|error| Failure::of_store(address, &error))?;
    }
    if selecting.reading.redact {
        report.redact();
    }
    let notices = report.notices.clone();
    output.write(|out| match format {
        Format::Text => text::write(out, &report, output.text_options(&frame.title, details)),
        Format::Markdown => markdown::write(out, &report, &frame.title, details),
        Format::Csv => csv::write(out, &report),
        Format::Html => slowlens_pages::write_file(out, &frame, report, selection),
        Format::Json | Format::Sql => write_json(out, &report),
    })?;
    say_notices(&notices);
    Ok(())
}

/// That of an offline file.
pub fn frame(selecting: &Selecting, title: String) -> Frame {
    Frame {
        title,
        marks: Vec::new(),
        advice: AdviceStatus::NoConnection,
        is_redacted: selecting.reading.redact,
        served: None,
    }
}

/// The annotations, and any advice that was kept if there is none.
fn add_from_store(
    address: &Address,
    frame: &mut Frame,
    report: &mut Report,
) -> Result<(), slowlens_store::Error> {
    let store = Store::open(address)?;
    frame.marks = store
        .annotations()?
        .into_iter()
        .map(|annotation| Mark { time: annotation.time, text: annotation.text })
        .collect();
    let classes: Vec<_> = report.classes.iter().filter_map(|class| class.id.parse().ok()).collect();
    if let Some((advice, made)) =
        slowlens_server::kept_advice(&store, &classes)?.filter(|_| report.advice.is_none())
    {
        (report.advice, frame.advice) = (Some(advice), AdviceStatus::Kept(made));
    }
    Ok(())
}

/// The report of the logs or the store, with a title that names them.
pub fn report(selecting: &Selecting, selection: &Selection) -> Result<(String, Report), Failure> {
    let (title, digest) = if let Some(address) = &selecting.store {
        let digest = Store::open(address).and_then(|store| store.digest(selection));
        (address.to_string(), digest.map_err(|error| Failure::of_store(address, &error))?)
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
pub fn say_notices(notices: &[Notice]) {
    for notice in notices {
        messages::say("notice", &notice.message);
    }
}
