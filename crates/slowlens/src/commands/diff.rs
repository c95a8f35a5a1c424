//! `slowlens diff`

use clap::Args;
use slowlens_app::diff::{self, Split};
use slowlens_app::export;
use slowlens_core::{Limit, Selection};
use slowlens_pages::Frame;
use slowlens_report::{DiffReport, Gate};
use slowlens_store::Store;

use super::{digest, runtime};
use crate::arguments::{Format, Grouping, Selecting, Writing, length_of_time};
use crate::failure::Failure;
use crate::inputs::Inputs;
use crate::messages;
use crate::output::Output;

pub const EXAMPLES: &str = "\
Examples:
  slowlens diff before.log after.log
  slowlens diff --store slowlens.db --at 'release 42'
  slowlens diff main.log branch.log --fail-on new-full-scan,slower --format markdown";

#[derive(Args)]
pub struct DiffArgs {
    /// Compare a store's events before and after this time or annotation [default: the latest annotation, or else the middle]
    #[arg(long, value_name = "TIME|LABEL", requires = "store")]
    at: Option<String>,
    /// The length of each side, like `1h` [default: to the next annotation, and a day at most]
    #[arg(long, value_name = "TIME", requires = "store", value_parser = length_of_time, conflicts_with_all = ["since", "until"])]
    window: Option<std::time::Duration>,
    /// Exit with 3 on any of: new, gone, slower, faster, busier, quieter, new-full-scan, changed-plan
    #[arg(long, value_name = "CHANGES", value_delimiter = ',', value_parser = gate)]
    fail_on: Vec<Gate>,
    #[command(flatten)]
    selecting: Selecting,
    #[command(flatten)]
    grouping: Grouping,
    #[command(flatten)]
    writing: Writing,
}

pub fn run(arguments: &DiffArgs) -> Result<(), Failure> {
    let DiffArgs { selecting, grouping, writing, fail_on, .. } = arguments;
    let selection = selecting.selection(Some(grouping), None)?;
    let output = Output::new(writing, selecting)?;
    Format::among(&writing.format.name(), &Format::OF_FIGURES)?;
    let limit = match selection.limit {
        _ if selecting.limit.is_none() => None,
        Limit::Rows(rows) => Some(rows),
        Limit::All => Some(usize::MAX),
        Limit::Percent(_) => {
            return Err(Failure::usage("--limit of a diff is a number of changes, or `all`"));
        }
    };
    if selecting.order_by.is_some() || selecting.from.is_some() {
        return Err(Failure::usage(
            "a diff is of logs or a store, by added load, so --order-by and --from do not go with it",
        ));
    }
    let adviser =
        if selecting.connecting.is_asked() { selecting.connecting.adviser()? } else { None };

    let seconds = arguments.window.map(|window| window.as_secs().try_into().unwrap_or(i64::MAX));
    let split = Split::Around { at: arguments.at.clone(), seconds };
    let mut diff = match selecting.storing() {
        Some(storing) => {
            storing.with(Store::open, |store| diff::of_store(store, split, &selection, fail_on))?
        }
        None => of_logs(selecting, &selection.all_rows())?,
    };
    if let Some(adviser) = adviser {
        runtime()?.block_on(diff::explain(&mut diff, &adviser))?;
    }
    diff.note_blind_gates(fail_on);
    let is_redacted = selecting.reading.redact;
    if is_redacted {
        diff.redact();
    }
    let (tripped, notices) = (diff::tripped(&diff, fail_on).join("; "), diff.notices.clone());
    let frame = Frame::new("Before and after".to_owned(), &selection, is_redacted);
    let layout = output.text_options("", limit.unwrap_or(export::DETAILS));
    let written =
        output.write(|out| export::diff(out, writing.format, (&frame, diff), limit, layout));
    notices.iter().for_each(|notice| messages::notice(&notice.message));
    match written {
        // A gate holds even if the reader of our output has left.
        Err(Failure::ClosedPipe) | Ok(()) if !tripped.is_empty() => {
            Err(Failure::gate(format!("--fail-on found {tripped}")))
        }
        written => written,
    }
}

fn of_logs(selecting: &Selecting, selection: &Selection) -> Result<DiffReport, Failure> {
    let paths @ [_, _] = &selecting.reading.inputs[..] else {
        return Err(Failure::usage("diff needs two inputs, or a store")
            .hint(Some("slowlens diff BEFORE AFTER, or slowlens diff --store FILE --at TIME")));
    };
    let [before, after] =
        [0, 1].map(|side| Inputs::of(&paths[side..=side], &selecting.reading, selection, false));
    let read = |mut inputs| digest::of_inputs(&mut inputs, selection);
    let (before, after) = (before?, after?);
    let names = [0, 1].map(|side| paths[side].display().to_string());
    Ok(DiffReport::new(names, &[read(before)?, read(after)?], None))
}

fn gate(text: &str) -> Result<Gate, String> {
    let names = || {
        format!("expected one of {}", Gate::all().map(Gate::name).collect::<Vec<_>>().join(", "))
    };
    Gate::all().find(|gate| gate.name() == text.trim().replace('_', "-")).ok_or_else(names)
}
