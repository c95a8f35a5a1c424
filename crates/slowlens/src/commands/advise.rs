//! `slowlens advise`

use clap::Args;
use slowlens_core::Limit;
use slowlens_report::{text, write_json};

use super::{digest, runtime};
use crate::arguments::{Format, Selecting, Writing};
use crate::failure::Failure;
use crate::output::Output;

/// More than a digest lists: an index is better chosen with the lighter queries in view too.
const DEFAULT_CLASSES: usize = 50;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    selecting: Selecting,
    #[command(flatten)]
    writing: Writing,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let Arguments { selecting, writing } = arguments;
    let dsn = selecting.dsn()?.ok_or_else(|| Failure::no_server("advise"))?;
    let selection = selecting.selection(Some(Limit::Rows(DEFAULT_CLASSES)))?;
    let output = Output::new(writing, selecting)?;
    let (title, report) = digest::report(selecting, &selection)?;
    let advice = runtime()?
        .block_on(slowlens_mysql::advise(&dsn, &report.queries()))
        .map_err(|error| Failure::new(&error).hint(error.hint()))?;
    output.write(|out| match writing.format {
        Format::Text => text::write(out, &report, Some(&advice), output.text_options(&title, 0)),
        Format::Json => write_json(out, &advice),
    })?;
    digest::say_notices(&report);
    Ok(())
}
