//! Where a result goes, and what that place can show.

use std::env;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anstream::{AutoStream, ColorChoice};
use slowlens_report::text;
use terminal_size::terminal_size_of;

use crate::arguments::{Selecting, Writing};
use crate::failure::Failure;

/// For files and pipes, which have no width of their own.
const DEFAULT_COLUMNS: usize = 120;

pub struct Output {
    /// `None` for standard output.
    path: Option<PathBuf>,
}

impl Output {
    pub const STDOUT: Self = Self { path: None };

    pub fn new(writing: &Writing, selecting: &Selecting) -> Result<Self, Failure> {
        let path = writing.output.clone().filter(|path| path != Path::new("-"));
        if let Some(real_path) = path.as_ref().and_then(|path| path.canonicalize().ok()) {
            let store = selecting.store.as_ref().and_then(|address| address.path());
            let mut read = selecting.reading.inputs.iter().map(PathBuf::as_path).chain(store);
            if read.any(|input| input.canonicalize().is_ok_and(|input| input == real_path)) {
                return Err(Failure::usage(
                    "--output names one of the inputs, which would be overwritten",
                ));
            }
        }
        Ok(Self { path })
    }

    /// Prints a few lines of text.
    pub fn say(lines: impl IntoIterator<Item = String>) -> Result<(), Failure> {
        Self::STDOUT.write(|out| {
            lines.into_iter().try_for_each(|line| writeln!(out, "{}", text::escape(&line)))
        })
    }

    /// A file is created only now, so that a failed run leaves an earlier result alone.
    pub fn write(
        &self,
        write: impl FnOnce(&mut BufWriter<Box<dyn Write>>) -> io::Result<()>,
    ) -> Result<(), Failure> {
        let attempt = || {
            let mut out = BufWriter::new(match &self.path {
                Some(path) => Box::new(File::create(path)?) as Box<dyn Write>,
                None => Box::new(io::stdout().lock()),
            });
            write(&mut out)?;
            out.flush()
        };
        let place = self.path.as_deref().unwrap_or(Path::new("standard output"));
        attempt().map_err(|error| Failure::of_output(place.display(), &error))
    }

    pub fn text_options<'a>(&self, title: &'a str, details: usize) -> text::TextOptions<'a> {
        let (choice, width) = match self.path {
            Some(_) => (AutoStream::choice(&Vec::new()), None),
            None => (AutoStream::choice(&io::stdout()), terminal_size_of(io::stdout())),
        };
        let asked = env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
        let columns =
            asked.or(width.map(|(width, _)| width.0)).map_or(DEFAULT_COLUMNS, usize::from);
        text::TextOptions { title, columns, colour: choice != ColorChoice::Never, details }
    }
}
