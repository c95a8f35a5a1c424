//! Opens the logs that the user named, and shows how far reading has come.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use slowlens_core::{Notice, Selection, Sink};
use slowlens_pipeline::Options;
use slowlens_report::text::escape;

use crate::arguments::Reading;
use crate::failure::Failure;
use crate::messages;

/// A run shorter than this shows no progress bar.
const QUIET_TIME: Duration = Duration::from_millis(400);

pub struct Inputs {
    pub each: Vec<Input>,
    options: Options,
}

pub enum Input {
    Stdin,
    File(PathBuf),
}

impl Inputs {
    /// Fails at once if a file is missing, and not after the ones before it have been read.
    pub fn new(reading: &Reading, selection: &Selection) -> Result<Self, Failure> {
        if reading.inputs.is_empty() && io::stdin().is_terminal() {
            return Err(Failure::NoInput);
        }
        let mut each = Vec::new();
        for path in &reading.inputs {
            let input =
                if path == Path::new("-") { Input::Stdin } else { Input::File(path.clone()) };
            if let Input::File(path) = &input {
                path.metadata().map_err(|error| input.unreadable(&error))?;
            }
            each.push(input);
        }
        if each.is_empty() {
            each.push(Input::Stdin);
        }
        let defaults = Options::default();
        let threads = reading.threads.map_or(defaults.threads, Into::into);
        Ok(Self {
            each,
            options: Options {
                threads,
                digits: selection.digits,
                zone: selection.zone.clone(),
                ..defaults
            },
        })
    }

    pub fn title(&self) -> String {
        match &self.each[..] {
            [only] => only.name(),
            all => format!("{} logs", all.len()),
        }
    }

    /// Reads one of the inputs into `sink`.
    pub fn read(
        &self,
        input: &Input,
        sink: &mut (dyn Sink + Send),
    ) -> Result<Vec<Notice>, Failure> {
        let (bytes, length) = input.open().map_err(|error| input.unreadable(&error))?;
        let shown = Shown::new(bytes, length, &input.name());
        let mut notices = slowlens_pipeline::read(shown, &self.options, sink).map_err(|error| match error {
            slowlens_pipeline::Error::Io(error) => input.unreadable(&error),
            error => Failure::new(format!("cannot read {}: {error}", input.name()))
                .hint(Some("`SELECT @@slow_query_log, @@slow_query_log_file` on the server shows where its slow log is")),
        })?;
        if self.each.len() > 1 {
            for notice in &mut notices {
                notice.message = format!("{}: {}", input.name(), notice.message);
            }
        }
        Ok(notices)
    }
}

impl Input {
    pub fn name(&self) -> String {
        match self {
            Self::Stdin => "standard input".to_owned(),
            Self::File(path) => path.display().to_string(),
        }
    }

    /// The bytes, and their number if it is known.
    fn open(&self) -> io::Result<(Box<dyn Read + Send>, Option<u64>)> {
        let Self::File(path) = self else {
            // A pipe of the usual 64 kB makes the writer and us wait for each other all the time.
            // It is no error if the input is no pipe.
            #[cfg(target_os = "linux")]
            let _ = rustix::pipe::fcntl_setpipe_size(io::stdin(), 1 << 20);
            return Ok((Box::new(io::stdin()), None));
        };
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        Ok((Box::new(file), metadata.is_file().then_some(metadata.len())))
    }

    fn unreadable(&self, error: &io::Error) -> Failure {
        let hint = match error.kind() {
            io::ErrorKind::NotFound if self.name().contains("://") => {
                Some("a server is named with --dsn")
            }
            io::ErrorKind::NotFound => Some("check the path; `slowlens --help` lists the commands"),
            io::ErrorKind::PermissionDenied => {
                Some("the server's own logs may need `sudo cat FILE | slowlens`")
            }
            _ => None,
        };
        Failure::new(format!("cannot read {}: {}", self.name(), messages::cause(error))).hint(hint)
    }
}

/// Moves a progress bar on standard error, if that is a terminal.
struct Shown<R> {
    bytes: R,
    bar: ProgressBar,
    hidden_until: Option<Instant>,
}

impl<R> Shown<R> {
    fn new(bytes: R, length: Option<u64>, name: &str) -> Self {
        let template = match length {
            Some(_) => "{msg}  {wide_bar}  {decimal_bytes} of {decimal_total_bytes}, {eta} left",
            None => "{spinner} {msg}  {decimal_bytes}, {decimal_bytes_per_sec}",
        };
        let bar = ProgressBar::with_draw_target(length, ProgressDrawTarget::hidden())
            .with_style(ProgressStyle::with_template(template).expect("the template is valid"))
            .with_message(escape(name).into_owned())
            .with_finish(ProgressFinish::AndClear);
        Self { bytes, bar, hidden_until: Some(Instant::now() + QUIET_TIME) }
    }
}

impl<R: Read> Read for Shown<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.bytes.read(buffer)?;
        if self.hidden_until.take_if(|until| Instant::now() >= *until).is_some() {
            self.bar.set_draw_target(ProgressDrawTarget::stderr_with_hz(10));
        }
        self.bar.inc(length as u64);
        Ok(length)
    }
}
