//! The forms that a result can take.

use std::io::{self, Write};

use clap::ValueEnum;
use slowlens_core::Selection;
use slowlens_pages::Frame;
use slowlens_report::{
    DiffReport, Framework, MigrationFile, Report, csv, markdown, text, write_advice_json,
    write_framework_migration, write_json, write_migration,
};

use crate::{Error, diff};

/// How many classes get a section of their own, so that a report stays short enough to take in.
pub const DETAILS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    /// For a ticket or a pull request
    #[value(alias = "md")]
    Markdown,
    Csv,
    /// One file that works offline
    Html,
    /// A migration with the advised changes
    Sql,
    /// The same for ActiveRecord
    Rails,
    /// The same for Django
    Django,
    /// The same for Laravel
    Laravel,
    /// The advice's findings, for a code host
    Sarif,
}

impl Format {
    /// Those of a digest and of a diff.
    pub const OF_FIGURES: [Self; 5] =
        [Self::Text, Self::Json, Self::Markdown, Self::Csv, Self::Html];

    pub const MIGRATIONS: [Self; 4] = [Self::Sql, Self::Rails, Self::Django, Self::Laravel];

    pub fn among(name: &str, known: &[Self]) -> Result<Self, Error> {
        Self::from_str(name, false).ok().filter(|format| known.contains(format)).ok_or_else(|| {
            let known = known.iter().map(|format| format.name()).collect::<Vec<_>>().join(", ");
            Error::usage(format!("format cannot be `{name}` here: expected one of {known}"))
        })
    }

    pub fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }
}

/// The writer is `dyn`, so that the formats are compiled once, and in this optimised crate.
pub fn report(
    mut out: &mut dyn Write,
    format: Format,
    (frame, report): (&Frame, Report),
    selection: &Selection,
    layout: text::TextOptions<'_>,
) -> io::Result<()> {
    match format {
        Format::Text => text::write(&mut out, &report, layout),
        Format::Markdown => markdown::write(&mut out, &report, &frame.heading(), layout.details),
        Format::Csv => csv::write(&mut out, &report),
        Format::Html => slowlens_pages::write_file(&mut out, frame, report, selection),
        _ => write_json(&mut out, &report),
    }
}

/// The formats that have the advice without its report.
pub fn advice(
    mut out: &mut dyn Write,
    format: Format,
    report: &Report,
    file: &MigrationFile,
) -> io::Result<()> {
    let framework = match format {
        Format::Sql => return write_migration(&mut out, report),
        Format::Rails => Framework::Rails,
        Format::Django => Framework::Django,
        Format::Laravel => Framework::Laravel,
        _ => return write_advice_json(&mut out, report, None),
    };
    write_framework_migration(&mut out, report, framework, file)
}

pub fn diff(
    mut out: &mut dyn Write,
    format: Format,
    (frame, mut diff): (&Frame, DiffReport),
    limit: Option<usize>,
    layout: text::TextOptions<'_>,
) -> io::Result<()> {
    let changes = limit.unwrap_or(diff::CHANGES);
    match format {
        Format::Text => text::write_diff(&mut out, &diff, changes, layout),
        Format::Markdown => markdown::write_diff(&mut out, &diff, changes),
        Format::Csv => csv::write_diff(&mut out, &diff),
        Format::Html => slowlens_pages::write_diff_file(&mut out, frame, &diff),
        _ => {
            diff.classes.truncate(limit.unwrap_or(usize::MAX));
            write_json(&mut out, &diff)
        }
    }
}
