//! `slowlens pt-query-digest`

mod arguments;
mod connections;
mod progress;
mod refusals;
mod usage;

use std::ffi::OsString;
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::path::Path;

use slowlens_advisor::QuerySample;
use slowlens_core::{Event, Notice, Sink, Stats, TotalsSink};
use slowlens_mysql::{Dsn, plans};
use slowlens_pipeline::ReadOptions;
use slowlens_pt::tables::{HistoryTable, ReviewTable};
use slowlens_pt::{
    PtFilter, PtGrouping, PtLimit, PtWindow, Recording, Reported, json, slow_log, text,
};

use self::arguments::OutputForm;
pub use self::arguments::{EXAMPLES, PtArgs};
use self::connections::PtDsnFlags;
use self::progress::PtProgress;
use super::runtime;
use crate::failure::Failure;
use crate::inputs::Inputs;
use crate::messages;
use crate::output::Output;

const NAME: &str = "pt-query-digest";

/// The command line, with this command in it if the program was called by its name.
pub fn command_line() -> Result<Vec<OsString>, Failure> {
    let mut words: Vec<_> = std::env::args_os().collect();
    if words.first().is_some_and(|program| Path::new(program).file_stem() == Some(NAME.as_ref())) {
        words.splice(..1, ["slowlens".into(), NAME.into()]);
    }
    if words.get(1).is_some_and(|command| command == NAME) {
        refusals::check(&words[2..])?;
    }
    Ok(words)
}

/// Takes each event through the flags that choose events, and on to the outputs.
struct EventFilter {
    recording: Recording,
    window: PtWindow,
    filter: Option<PtFilter>,
    groupings: Vec<PtGrouping>,
    slow_log: Option<SlowLog>,
    progress: PtProgress,
    kept: u64,
}

struct SlowLog {
    out: BufWriter<Stdout>,
    is_terminal: bool,
    result: io::Result<()>,
}

pub fn run(arguments: &PtArgs) -> Result<(), Failure> {
    let (mut files, connections) = (arguments.files(), PtDsnFlags::of(arguments)?);
    let (options, mut notices) = arguments.options()?;
    if !arguments.no_continue_on_error && files.iter().any(|file| file.exists()) {
        // A job may name a rotated log that is not there yet.
        let missing = files.extract_if(.., |file| !file.exists() && file != Path::new("-"));
        notices.extend(missing.map(|file| {
            Notice::new("missing", format!("{} does not exist, and is passed over", file.display()))
        }));
    }
    let mut reader = EventFilter::new(arguments, &options)?;
    let mut inputs = Inputs::with(&files, options, arguments.no_continue_on_error)?;
    let is_needed = connections.explain.is_some()
        || connections.review.is_some()
        || connections.history.is_some();
    if is_needed && !reader.groupings.iter().any(PtGrouping::is_by_fingerprint) {
        return Err(Failure::usage(
            "--explain, --review and --history need --group-by fingerprint",
        ));
    }
    // A table that cannot be written should be known of before a long log or a pipe is read.
    let runtime = runtime()?;
    let mut review = connections
        .review
        .as_ref()
        .map(|target| runtime.block_on(ReviewTable::open(target)))
        .transpose()?;
    let mut history = connections
        .history
        .as_ref()
        .map(|target| runtime.block_on(HistoryTable::open(target)))
        .transpose()?;

    for index in 0..inputs.count() {
        reader.progress.start(&inputs.name(index));
        notices.extend(inputs.read(index, &mut reader)?);
    }
    if let Some(SlowLog { mut out, result, .. }) = reader.slow_log.take() {
        result
            .and_then(|()| out.flush())
            .map_err(|error| Failure::of_output("standard output", &error))?;
    }
    for (at, grouping) in reader.groupings.iter().enumerate() {
        let limit = arguments.limit.get(at).copied().unwrap_or(PtLimit::FURTHER);
        let mut items = grouping.items(limit, arguments.outliers.get(at));
        let saved = runtime.block_on(async {
            if !grouping.is_by_fingerprint() {
                return Ok(());
            }
            if let Some(review) = review.take() {
                review.record(&mut items).await?;
            }
            if let Some(history) = history.take() {
                history.record(&items, reader.kept).await?;
            }
            explain(connections.explain.as_ref(), &mut items).await
        });
        // A pipe cannot be read again, so the report is printed even if a server fails.
        write_report(arguments, &reader.recording, grouping, &items)?;
        saved?;
        notices.extend(grouping.notices(reader.kept > 0));
    }
    Notice::grouped(notices).iter().for_each(|notice| messages::say("notice", &notice.message));
    Ok(())
}

async fn explain(
    dsn: Option<&Dsn>,
    items: &mut [Reported<'_>],
) -> Result<(), slowlens_mysql::Error> {
    let Some(dsn) = dsn else { return Ok(()) };
    let samples: Vec<_> = (items.iter().map(|item| item.sample.clone()))
        .map(|sample| QuerySample {
            sql: sample.sql,
            database: sample.database,
            truncated: sample.truncated,
        })
        .collect();
    items
        .iter_mut()
        .zip(plans(dsn, &samples).await?)
        .for_each(|(item, plan)| item.plan = Some(plan));
    Ok(())
}

fn write_report(
    arguments: &PtArgs,
    recording: &Recording,
    grouping: &PtGrouping,
    items: &[Reported<'_>],
) -> Result<(), Failure> {
    let files = usage::files(&arguments.files());
    Output::STDOUT.write(|out| match arguments.output {
        _ if arguments.no_report => Ok(()),
        OutputForm::Slowlog => Ok(()),
        OutputForm::Json | OutputForm::JsonAnon => {
            let is_anonymous = arguments.output == OutputForm::JsonAnon;
            json::write(
                out,
                grouping,
                items,
                &json::JsonOptions { recording, files: &files, is_anonymous },
            )
        }
        OutputForm::Report => {
            let options = text::ReportOptions {
                recording,
                sections: &arguments.report_format,
                about_run: &usage::about_run(&files),
                has_title: arguments.group_by != ["fingerprint"],
                shows_reviewed: arguments.report_all,
                terminator: if arguments.no_vertical_format { "" } else { "\\G" },
            };
            text::write(out, grouping, items, &options)
        }
    })
}

impl EventFilter {
    fn new(arguments: &PtArgs, options: &ReadOptions) -> Result<Self, Failure> {
        let filter = arguments.filter()?;
        let assigned = filter.as_ref().map_or(&[][..], PtFilter::assigned);
        Ok(Self {
            recording: Recording::new(options.zone.clone(), assigned),
            window: PtWindow { since: arguments.since, until: arguments.until },
            filter,
            groupings: arguments.groupings(),
            slow_log: (arguments.output == OutputForm::Slowlog).then(|| SlowLog {
                out: BufWriter::new(io::stdout()),
                is_terminal: io::stdout().is_terminal(),
                result: Ok(()),
            }),
            progress: arguments.progress.clone(),
            kept: 0,
        })
    }
}

impl Sink for EventFilter {
    fn event(&mut self, event: &Event<'_>) {
        self.progress.step(event.origin.offset_bytes);
        let mut record = self.recording.record(event);
        if !self.window.holds(&record)
            || self.filter.as_ref().is_some_and(|filter| !filter.keeps(&mut record))
        {
            return;
        }
        self.kept += 1;
        self.groupings.iter_mut().for_each(|grouping| grouping.add(&record));
        if let Some(log) = self.slow_log.as_mut().filter(|log| log.result.is_ok()) {
            log.result = slow_log::write(&mut log.out, &record, log.is_terminal);
        }
    }

    fn wants_more(&self) -> bool {
        self.slow_log.as_ref().is_none_or(|log| log.result.is_ok())
    }
}

impl TotalsSink for EventFilter {
    /// Only a server gives totals, and this command reads none.
    fn totals(&mut self, _: &Event<'_>, _: &Stats) {}
}
