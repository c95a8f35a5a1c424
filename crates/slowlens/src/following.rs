//! Keeps a store current from a growing log, a pipe or performance_schema, on a thread of its own.

mod file;
mod pipe;
mod server;

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use slowlens_core::{NameDigits, Notice, Selection};
use slowlens_mysql::Dsn;
use slowlens_pipeline::Options;
use slowlens_store::{Ingest, Ingested, Store};
use tokio::sync::oneshot;

use crate::arguments::Reading;
use crate::connecting::Connection;
use crate::failure::Failure;
use crate::inputs::{has_piped_input, unreadable};
use crate::messages;

/// How long a quiet log is left before it is looked at again.
const PAUSE: Duration = Duration::from_millis(200);
/// A busy log is committed this often.
const COMMIT_INTERVAL: Duration = Duration::from_millis(700);
const DEFAULT_POLL_INTERVAL: Duration = Duration::from_secs(5);

/// What is followed.
pub enum Feed {
    File(PathBuf, Options),
    Stdin(Options),
    Server { dsn: Box<Dsn>, every: Duration, digits: NameDigits },
}

/// Where events go. The path names the store in messages.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub path: &'a Path,
    pub source: &'a str,
    pub redacts: bool,
}

pub struct Following {
    /// Dropping it asks the thread to stop.
    stop: Sender<()>,
    has_ended: oneshot::Receiver<bool>,
    thread: JoinHandle<Result<Ingested, Failure>>,
}

/// What the followers share.
struct Job<'a> {
    target: Target<'a>,
    stop: Receiver<()>,
    said: Vec<String>,
}

impl Feed {
    pub fn new(
        inputs: &[PathBuf],
        reading: &Reading,
        selection: &Selection,
        connection: &Connection,
        every: Option<Duration>,
    ) -> Result<Self, Failure> {
        if reading.strict {
            return Err(Failure::usage(
                "--strict does not go with --follow, which reports damage and goes on",
            ));
        }
        let options = reading.options(selection, true);
        let path = match inputs {
            // A service has no terminal either, so only a pipe or a file on standard input is a log.
[] if !connection.is_asked() && every.is_none() && has_piped_input() => Path::new("-"),
            [] => {
                let dsn = connection.dsn()?.ok_or_else(|| Failure::usage("--follow needs a log, or a server to poll").hint(Some("give the log's path, or --dsn URL")))?;
                return Ok(Self::Server { dsn: Box::new(dsn), every: every.unwrap_or(DEFAULT_POLL_INTERVAL), digits: selection.digits });
            }
            [path] => path,
            _ => return Err(Failure::usage("--follow takes one log").hint(Some("ingest the older ones first; run one follower for each server, with its own --source"))),
        };
        if path == Path::new("-") {
            return Ok(Self::Stdin(options));
        }
        match path.metadata() {
            Ok(kind) if kind.is_file() => Ok(Self::File(path.to_owned(), options)),
            Ok(_) => Err(Failure::usage(format!(
                "--follow takes a file, which {} is not",
                path.display()
            ))
            .hint(Some("a pipe can come in on standard input"))),
            Err(error) => Err(unreadable(&path.display().to_string(), &error.into())),
        }
    }

    pub fn name(&self) -> String {
        match self {
            Self::File(path, _) => path.display().to_string(),
            Self::Stdin(_) => "standard input".to_owned(),
            Self::Server { .. } => "performance_schema".to_owned(),
        }
    }
}

impl Target<'_> {
    pub fn ingest(self, store: &mut Store) -> Result<Ingest<'_>, Failure> {
        store
            .ingest(self.source)
            .map(|ingest| ingest.redacting(self.redacts))
            .map_err(|error| self.failed(&error))
    }

    pub fn failed(self, error: &slowlens_store::Error) -> Failure {
        Failure::of_store(self.path, error)
    }
}

impl Following {
    pub fn start(feed: Feed, mut store: Store, target: Target<'_>) -> Self {
        let ((stop, stopped), (end, has_ended)) = (mpsc::channel(), oneshot::channel());
        let (path, source, redacts) =
            (target.path.to_owned(), target.source.to_owned(), target.redacts);
        let thread = thread::spawn(move || {
            let mut job = Job {
                target: Target { path: &path, source: &source, redacts },
                stop: stopped,
                said: Vec::new(),
            };
            let result = match feed {
                Feed::File(path, options) => file::follow(&mut job, &mut store, &path, options),
                Feed::Stdin(options) => pipe::follow(&mut job, &mut store, options),
                Feed::Server { dsn, every, digits } => {
                    server::follow(&mut job, &mut store, &dsn, every, digits)
                }
            };
            let _ = end.send(result.is_ok());
            result
        });
        Self { stop, has_ended, thread }
    }

    /// Waits until the feed ends by itself, and says whether all went well.
    pub async fn end(&mut self) -> bool {
        (&mut self.has_ended).await.unwrap_or(false)
    }

    /// Waits for what was read to be committed.
    pub fn stop(self) -> Result<Ingested, Failure> {
        drop(self.stop);
        self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl Job<'_> {
    /// False, at once, when it is time to stop.
    fn pause(&self, time: Duration) -> bool {
        self.stop.recv_timeout(time) == Err(RecvTimeoutError::Timeout)
    }

    /// Says each kind of notice once for a file, though its count goes on growing.
    fn say(&mut self, notices: &[Notice]) {
        for notice in notices {
            if !self.said.contains(&notice.kind) {
                messages::say("notice", &notice.message);
                self.said.push(notice.kind.clone());
            }
        }
    }
}
