//! Where a result goes, and what that place can show.

use std::env;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{self, Path, PathBuf};

use anstream::{AutoStream, ColorChoice};
use same_file::Handle;
use slowlens_pipeline::{Pipeline, ReadOptions};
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
        Self::apart_from(writing.output.as_deref(), selecting.files())
    }

    /// What `--output` names, which must be none of the inputs.
    pub fn apart_from<'a>(
        path: Option<&Path>,
        inputs: impl IntoIterator<Item = &'a Path>,
    ) -> Result<Self, Failure> {
        match path.filter(|&path| path != Path::new("-")) {
            Some(path) => Self::file("--output", path, inputs),
            None => Ok(Self::STDOUT),
        }
    }

    pub fn file<'a>(
        flag: &str,
        path: &Path,
        inputs: impl IntoIterator<Item = &'a Path>,
    ) -> Result<Self, Failure> {
        if path.is_file() && is_input(path, inputs) {
            let cause = format!("{flag} names one of the inputs, which would be overwritten");
            return Err(Failure::usage(cause));
        }
        Ok(Self { path: Some(path.to_owned()) })
    }

    /// Prints a few lines of text.
    pub fn say(lines: impl IntoIterator<Item = String>) -> Result<(), Failure> {
        Self::STDOUT.write(|out| {
            lines.into_iter().try_for_each(|line| writeln!(out, "{}", text::escape(&line)))
        })
    }

    /// A file takes the place of an earlier one only once it is whole.
    pub fn write(
        &self,
        write: impl FnOnce(&mut BufWriter<Box<dyn Write>>) -> io::Result<()>,
    ) -> Result<(), Failure> {
        let fill = |place: Box<dyn Write>| {
            let mut out = BufWriter::new(place);
            write(&mut out)?;
            out.flush()
        };
        let attempt = || match &self.path {
            None => fill(Box::new(io::stdout().lock())),
            // Devices and pipes cannot be replaced.
            Some(path)
                if path.starts_with("/dev") && !path.starts_with("/dev/shm")
                    || path.exists() && !path.is_file() =>
            {
                fill(Box::new(File::create(path)?))
            }
            Some(path) => replace(path, |file| fill(Box::new(file))),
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

fn replace(path: &Path, fill: impl FnOnce(File) -> io::Result<()>) -> io::Result<()> {
    // A link stays, and the file that it leads to is replaced.
    let path = path.canonicalize().or_else(|_| path::absolute(path))?;
    let draft = tempfile::Builder::new();
    let draft = draft.make_in(path.parent().unwrap_or(&path), |path| File::create_new(path))?;
    if path.exists() {
        // Opening it shows that it may be written.
        let earlier = File::options().append(true).open(&path)?;
        draft.as_file().set_permissions(earlier.metadata()?.permissions())?;
    }
    fill(draft.as_file().try_clone()?)?;
    draft.as_file().sync_all()?;
    Ok(draft.persist(&path).map(drop)?)
}

fn is_input<'a>(path: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> bool {
    let (Ok(path), Ok(handle)) = (path.canonicalize(), Handle::from_path(path)) else {
        return false;
    };
    // An earlier report may lie in a folder of logs.
    let is_log = || {
        let first =
            File::open(&path).map(|it| Pipeline::new(ReadOptions::default()).first_event(it));
        matches!(first, Ok(Ok(Some(_))))
    };
    Handle::stdin().is_ok_and(|stdin| stdin == handle)
        || inputs
            .into_iter()
            .filter_map(|input| input.canonicalize().ok())
            .any(|input| input == path || path.starts_with(input) && is_log())
}
