//! Where the events of a command come from: files, folders, a pipe or a server.

mod files;
mod interrupt;
mod progress;
mod server;

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use slowlens_core::{Detectors, Notice, Selection, TotalsSink};
use slowlens_pipeline::{LogFormat, Pipeline, ReadOptions};

use self::interrupt::Interruptible;
pub use self::interrupt::leave_ctrl_c_to_caller;
use self::progress::WithProgress;
pub use self::server::{Live, LiveSource};
use crate::arguments::Reading;
use crate::failure::Failure;
use crate::messages;

pub struct Inputs {
    /// The oldest first.
    list: Vec<Input>,
    pipeline: Pipeline,
    is_strict: bool,
    has_port: bool,
    /// About no input in particular. They go out with those of the next one that is read.
    notices: Vec<Notice>,
    first_format: Option<LogFormat>,
}

enum Input {
    Stdin,
    File(PathBuf),
    Server(Live),
}

impl Inputs {
    /// Fails at once if a file is missing, and not after the ones before it have been read.
    pub fn of(
        paths: &[PathBuf],
        reading: &Reading,
        selection: &Selection,
        may_grow: bool,
    ) -> Result<Self, Failure> {
        Self::with(paths, reading.options(selection, may_grow), reading.strict)
    }

    pub fn with(paths: &[PathBuf], options: ReadOptions, is_strict: bool) -> Result<Self, Failure> {
        let mut inputs = Self::new(Input::Stdin, options, is_strict);
        if !paths.is_empty() {
            inputs.list = files::in_time_order(paths, &inputs.pipeline, &mut inputs.notices)?;
        } else if io::stdin().is_terminal() {
            return Err(Failure::NoInput);
        }
        Ok(inputs)
    }

    pub fn of_server(live: Live, reading: &Reading, selection: &Selection) -> Self {
        Self::new(Input::Server(live), reading.options(selection, false), reading.strict)
    }

    fn new(input: Input, options: ReadOptions, is_strict: bool) -> Self {
        Self {
            list: vec![input],
            has_port: options.port.is_some(),
            pipeline: Pipeline::new(options),
            is_strict,
            notices: Vec::new(),
            first_format: None,
        }
    }

    /// For a store, to which a copy adds nothing.
    pub fn allowing_copies(mut self) -> Self {
        self.notices.retain(|notice| notice.kind != "same_start");
        self
    }

    pub fn is_strict(&self) -> bool {
        self.is_strict
    }

    pub fn count(&self) -> usize {
        self.list.len()
    }

    pub fn name(&self, index: usize) -> String {
        self.list[index].name()
    }

    pub fn title(&self) -> String {
        if self.count() == 1 { self.name(0) } else { format!("{} logs", self.count()) }
    }

    /// Reads one of the inputs into `sink`.
    pub fn read(
        &mut self,
        index: usize,
        sink: &mut (dyn TotalsSink + Send),
    ) -> Result<Vec<Notice>, Failure> {
        let (name, sink) = (self.name(index), &mut Detectors::new(sink));
        let mut notices = match &self.list[index] {
            Input::Server(live) => live.read(sink)?,
            Input::Stdin => self.read_bytes(stdin(), &name, sink)?,
            Input::File(path) => self.read_bytes(File::open(path), &name, sink)?,
        };
        sink.flush();
        if let Some(damage) = notices.iter().find(|notice| self.is_strict && notice.is_damage()) {
            return Err(Failure::new(format!("{name} is damaged: {}", damage.message))
                .hint(Some("without --strict, the rest is used")));
        }
        if self.count() > 1 {
            for notice in &mut notices {
                notice.message = format!("{name}: {}", notice.message);
            }
        }
        notices.append(&mut self.notices);
        Ok(notices)
    }

    fn read_bytes(
        &mut self,
        file: io::Result<File>,
        name: &str,
        sink: &mut (dyn TotalsSink + Send),
    ) -> Result<Vec<Notice>, Failure> {
        let failed = |error: io::Error| unreadable(name, &error.into());
        let file = file.map_err(failed)?;
        let metadata = file.metadata().map_err(failed)?;
        let mut read = |bytes: &mut (dyn Read + Send), length| {
            self.pipeline
                .read(WithProgress::new(bytes, length, name), sink)
                .map_err(|error| unreadable(name, &error))
        };
        let outcome = if metadata.is_file() {
            read(&mut &file, Some(metadata.len()))?
        } else {
            let mut stream = Interruptible::new(file);
            let mut outcome = read(&mut stream, None)?;
            outcome.notices.extend(stream.finish());
            outcome
        };
        if self.has_port && outcome.format.is_some_and(|format| format != LogFormat::Capture) {
            let message = format!(
                "--port is only for packet captures, and {name} is not one; `serve` listens where --listen says"
            );
            self.notices.push(Notice::new("unused_port", message));
        }
        self.first_format = self.first_format.or(outcome.format);
        if let Some((first, this)) =
            self.first_format.zip(outcome.format).filter(|(first, this)| first != this)
        {
            let message = format!(
                "the inputs include a {} and a {}; a statement that is in both counts twice",
                first.name(),
                this.name()
            );
            self.notices.push(Notice::new("mixed_inputs", message));
        }
        Ok(outcome.notices)
    }
}

impl Input {
    fn at(path: &Path) -> Self {
        if path == Path::new("-") { Self::Stdin } else { Self::File(path.to_owned()) }
    }

    fn name(&self) -> String {
        match self {
            Self::Stdin => "standard input".to_owned(),
            Self::File(path) => path.display().to_string(),
            Self::Server(live) => live.name().to_owned(),
        }
    }
}

/// Standard input as a file: unbuffered, and with a size if it is redirected from one.
fn stdin() -> io::Result<File> {
    #[cfg(unix)]
    let handle = std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned();
    #[cfg(windows)]
    let handle = std::os::windows::io::AsHandle::as_handle(&io::stdin()).try_clone_to_owned();
    handle.map(File::from)
}

pub fn has_piped_input() -> bool {
    let Ok(kind) = stdin().and_then(|file| file.metadata()).map(|file| file.file_type()) else {
        return false;
    };
    #[cfg(unix)]
    return !std::os::unix::fs::FileTypeExt::is_char_device(&kind);
    #[cfg(not(unix))]
    return kind.is_file() || !io::stdin().is_terminal();
}

pub fn unreadable(name: &str, error: &slowlens_pipeline::ReadError) -> Failure {
    let slowlens_pipeline::ReadError::Io(cause) = error else {
        return Failure::new(format!("cannot read {name}: {error}")).hint(error.hint());
    };
    let hint = match cause.kind() {
        io::ErrorKind::NotFound if name.contains("://") => Some("a server is named with --dsn"),
        io::ErrorKind::NotFound => Some("check the path; `slowlens --help` lists the commands"),
        io::ErrorKind::PermissionDenied => {
            Some("the server's own logs may need `sudo cat FILE | slowlens`")
        }
        _ => None,
    };
    Failure::new(format!("cannot read {name}: {}", messages::cause(cause))).hint(hint)
}
