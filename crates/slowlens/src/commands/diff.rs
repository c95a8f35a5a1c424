//! `slowlens diff`

use clap::Args;
use slowlens_core::{Digest, GroupBy, Limit, Selection};
use slowlens_report::{DiffReport, Gate, csv, markdown, text, units, write_json};
use slowlens_server::diff_of_store;
use slowlens_store::{Address, Store};

use super::{advise, digest};
use crate::arguments::{Format, Grouping, Selecting, Writing, length_of_time};
use crate::failure::Failure;
use crate::inputs::Inputs;
use crate::messages;
use crate::output::Output;

const DEFAULT_CHANGES: usize = 20;
const DEFAULT_DETAILS: usize = 3;
/// With a server or a dump, this many of the changed classes are explained.
const MAX_EXPLAINED: usize = 50;
const MAX_NAMED: usize = 3;

pub const EXAMPLES: &str = "\
Examples:
  slowlens diff before.log after.log
  slowlens diff --store slowlens.db --at 'release 42'
  slowlens diff main.log branch.log --fail-on new-full-scan,slower --format markdown";

#[derive(Args)]
pub struct Arguments {
    /// Compare a store's events before and after this time or annotation [default: the latest annotation]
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

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let Arguments { selecting, grouping, writing, .. } = arguments;
    let selection = grouping.selection(selecting, None)?;
    let output = Output::new(writing, selecting)?;
    writing.require(
        "diff",
        &[Format::Text, Format::Json, Format::Markdown, Format::Csv, Format::Html],
    )?;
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

    let mut diff = match &selecting.store {
        Some(address) => of_store(arguments, address, &selection)?,
        None => of_logs(selecting, &selection.all_rows())?,
    };
    if let Some(adviser) = adviser.filter(|_| diff.group_by == GroupBy::Class) {
        let queries: Vec<_> =
            diff.changed(MAX_EXPLAINED).iter().filter_map(|class| class.query()).collect();
        let advice = advise::advice(&adviser, &queries)?;
        let now = |id: String| advice.queries.iter().find(|query| query.id == id).cloned();
        diff.add_plans(|class| [None, now(class.to_string())]);
    }
    if selecting.reading.redact {
        diff.redact();
    }
    let verdict = gates(&diff, &arguments.fail_on);

    let (changes, details) = (limit.unwrap_or(DEFAULT_CHANGES), limit.unwrap_or(DEFAULT_DETAILS));
    let written = output.write(|out| match writing.format {
        Format::Json => {
            diff.classes.truncate(limit.unwrap_or(usize::MAX));
            write_json(out, &diff)
        }
        Format::Csv => csv::write_diff(out, &diff),
        Format::Html => slowlens_pages::write_diff_file(
            out,
            &digest::frame(selecting, "Before and after".to_owned()),
            &diff,
        ),
        Format::Markdown => markdown::write_diff(out, &diff, changes),
        _ => text::write_diff(out, &diff, changes, output.text_options("", details)),
    });
    diff.notices.iter().for_each(|notice| messages::say("notice", &notice.message));
    // A gate holds even if the reader of our output has left.
    match written {
        Err(Failure::ClosedPipe) | Ok(()) => verdict,
        failed => failed,
    }
}

fn of_logs(selecting: &Selecting, selection: &Selection) -> Result<DiffReport, Failure> {
    let paths @ [_, _] = &selecting.reading.inputs[..] else {
        return Err(Failure::usage("diff needs two inputs, or a store")
            .hint(Some("slowlens diff BEFORE AFTER, or slowlens diff --store FILE --at TIME")));
    };
    let [before, after] =
        [0, 1].map(|side| Inputs::of(&paths[side..=side], &selecting.reading, selection, false));
    let read = |mut inputs: Inputs| -> Result<Digest, Failure> {
        digest::of_inputs(&mut inputs, selection)
    };
    let (before, after) = (before?, after?);
    Ok(DiffReport::new(
        [0, 1].map(|side| paths[side].display().to_string()),
        &[read(before)?, read(after)?],
    ))
}

fn of_store(
    arguments: &Arguments,
    address: &Address,
    selection: &Selection,
) -> Result<DiffReport, Failure> {
    let seconds = arguments.window.map(|window| window.as_secs().try_into().unwrap_or(i64::MAX));
    let diff = Store::open(address)
        .and_then(|store| diff_of_store(&store, arguments.at.as_deref(), seconds, selection));
    diff.map_err(|error| Failure::of_store(address, &error))
}

fn gates(diff: &DiffReport, gates: &[Gate]) -> Result<(), Failure> {
    let tripped = gates.iter().filter_map(|&gate| {
        let ids: Vec<_> = diff.tripping(gate).map(|class| class.id.as_str()).collect();
        let more = if ids.len() > MAX_NAMED { ", ..." } else { "" };
        let classes = units::counted(ids.len() as u64, "class", "classes");
        (!ids.is_empty()).then(|| {
            format!(
                "{} in {classes} ({}{more})",
                gate.name(),
                ids[..ids.len().min(MAX_NAMED)].join(", ")
            )
        })
    });
    match tripped.collect::<Vec<_>>().join("; ") {
        none if none.is_empty() => Ok(()),
        tripped => Err(Failure::gate(format!("--fail-on found {tripped}"))),
    }
}

fn gate(text: &str) -> Result<Gate, String> {
    let names = || {
        format!("expected one of {}", Gate::all().map(Gate::name).collect::<Vec<_>>().join(", "))
    };
    Gate::all().find(|gate| gate.name() == text.trim().replace('_', "-")).ok_or_else(names)
}
