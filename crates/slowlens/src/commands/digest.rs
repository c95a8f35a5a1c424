//! `slowlens digest`

use clap::Args;
use slowlens_app::{advise, digest, export};
use slowlens_core::{Aggregator, Digest, GroupBy, Limit, Selection};
use slowlens_pages::{AdviceStatus, Frame};
use slowlens_report::Report;
use slowlens_store::Store;

use super::runtime;
use crate::arguments::{Format, Grouping, Selecting, Writing};
use crate::failure::Failure;
use crate::inputs::Inputs;
use crate::messages;
use crate::output::Output;

pub const EXAMPLES: &str = "\
Examples:
  slowlens digest slow.log --limit 10 --format json
  slowlens digest /var/log/mysql --since 2h --group-by table
  slowlens digest --store slowlens.db --order-by p95";

#[derive(Args)]
pub struct DigestArgs {
    #[command(flatten)]
    selecting: Selecting,
    #[command(flatten)]
    grouping: Grouping,
    #[command(flatten)]
    writing: Writing,
}

pub fn run(arguments: &DigestArgs) -> Result<(), Failure> {
    let DigestArgs { selecting, grouping, writing } = arguments;
    let is_html = writing.format == Format::Html;
    let limit = is_html.then_some(Limit::Rows(advise::CLASSES));
    let mut selection =
        Selection { has_latencies: is_html, ..selecting.selection(Some(grouping), limit)? };
    let output = Output::new(writing, selecting)?;
    Format::among(&writing.format.name(), &Format::OF_FIGURES)?;
    // With --from, the server is named to be read, and plans would add to what it counts.
    let wants_advice = selecting.connecting.is_asked() && selecting.from.is_none()
        || !selecting.connecting.schema.is_empty();
    if wants_advice && selection.group_by != GroupBy::Class {
        return Err(Failure::usage(
            "advice is for classes, so --dsn and --schema do not go with --group-by",
        ));
    }
    let adviser = if wants_advice { selecting.connecting.adviser()? } else { None };
    selection.has_samples = adviser.is_some();
    let (mut frame, mut report) = report(selecting, &selection)?;
    // A pipe cannot be read again, so the report is printed even if the server cannot be reached.
    let mut advised = Ok(());
    if let Some(adviser) = adviser {
        match runtime()?.block_on(advise::ask(&adviser, &report.queries())) {
            Ok(advice) => report.advice = Some(advice),
            Err(error) => {
                frame.advice = AdviceStatus::Failed(advise::public_cause(&error));
                advised = Err(error.into());
            }
        }
    }
    finish(selecting, writing.format, &mut frame, &mut report)?;
    let details = if selecting.limit.is_some() { usize::MAX } else { export::DETAILS };
    let (layout, notices) = (output.text_options(&frame.title, details), report.notices.clone());
    output
        .write(|out| export::report(out, writing.format, (&frame, report), &selection, layout))?;
    // After the result, where a long one does not scroll them away.
    notices.iter().for_each(|notice| messages::notice(&notice.message));
    advised
}

/// The report of the logs or the store, with a title that names them.
pub fn report(selecting: &Selecting, selection: &Selection) -> Result<(Frame, Report), Failure> {
    let frame = |title, selection: &_| Frame::new(title, selection, selecting.reading.redact);
    if let Some(storing) = selecting.storing() {
        return storing.with(Store::open, |store| {
            let selection = digest::dated(store, selection)?;
            Ok((
                frame(storing.address.to_string(), &selection),
                digest::of_store(store, &selection)?,
            ))
        });
    }
    let mut inputs = selecting.inputs(selection)?;
    Ok((frame(inputs.title(), selection), Report::new(of_inputs(&mut inputs, selection)?)))
}

/// Only the offline file has a place for a store's annotations and its kept advice.
pub fn finish(
    selecting: &Selecting,
    format: Format,
    frame: &mut Frame,
    report: &mut Report,
) -> Result<(), Failure> {
    match selecting.storing() {
        Some(storing) if format == Format::Html => storing.with(Store::open, |store| {
            frame.marks = store.annotations()?;
            digest::finish(report, frame, Some(store))
        }),
        _ => Ok(digest::finish(report, frame, None)?),
    }
}

pub fn of_inputs(inputs: &mut Inputs, selection: &Selection) -> Result<Digest, Failure> {
    let (mut aggregator, mut notices) = (Aggregator::new(selection), Vec::new());
    for index in 0..inputs.count() {
        notices.extend(inputs.read(index, &mut aggregator)?);
    }
    aggregator.finish(notices).map_err(Failure::usage)
}
