//! Keeps a store current from a growing log, a pipe or performance_schema, on a thread of its own.

mod file;
mod pipe;
mod server;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use slowlens_core::{NameDigits, Notice, Selection};
use slowlens_mysql::Dsn;
use slowlens_pipeline::Options;
use slowlens_store::{Address, Ingest, Ingested, Store};
use tokio::sync::oneshot;

use crate::arguments::Reading;
use crate::connecting::Connection;
use crate::failure::Failure;
use crate::inputs::{has_piped_input, unreadable};
use crate::messages;
use crate::waiting::Waiting;

/// How long a quiet log is left before it is looked at again.
const PAUSE: Duration = Duration::from_millis(200);
/// A busy log is committed this often.
const COMMIT_INTERVAL: Duration = Duration::from_millis(700);
/// Each commit is several inserts, and a server takes those of a whole fleet.
const SERVER_COMMIT_INTERVAL: Duration = Duration::from_secs(5);
const DEFAULT_POLL_INTERVAL: Duration = Duration::from_secs(5);

/// What is followed.
pub enum Feed {
    File(PathBuf, Options),
    Stdin(Options),
    Server { dsn: Box<Dsn>, every: Duration, digits: NameDigits },
}

/// Where events go.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub address: &'a Address,
    pub source: &'a str,
    pub redacts: bool,
}

pub struct Following {
    /// Dropping it asks the thread to stop.
    stop: Sender<()>,
    waiting: Arc<Waiting>,
    has_ended: oneshot::Receiver<bool>,
    thread: JoinHandle<Result<Ingested, Failure>>,
}

/// What the followers share.
struct Job<'a> {
    target: Target<'a>,
    stop: Receiver<()>,
    said: Vec<String>,
    /// The least time between two commits. With none, a log is also committed whenever it falls quiet.
    every: Option<Duration>,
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
            [] if !connection.is_asked() && has_piped_input() => Path::new("-"),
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
    pub fn open(self, waiting: &Arc<Waiting>) -> Result<Store, Failure> {
        Store::open_patiently(self.address, waiting.clone()).map_err(|error| self.failed(&error))
    }

    pub fn ingest(self, store: &mut Store) -> Result<Ingest<'_>, Failure> {
        store
            .ingest(self.source)
            .map(|ingest| ingest.redacting(self.redacts))
            .map_err(|error| self.failed(&error))
    }

    pub fn failed(self, error: &slowlens_store::Error) -> Failure {
        Failure::of_store(self.address, error)
    }
}

impl Following {
    /// `waiting` is what the store was opened with.
    pub fn start(
        feed: Feed,
        (mut store, waiting): (Store, Arc<Waiting>),
        target: Target<'_>,
        every: Option<Duration>,
    ) -> Self {
        let every = every.or(target.address.path().is_none().then_some(SERVER_COMMIT_INTERVAL));
        let ((stop, stopped), (end, has_ended)) = (mpsc::channel(), oneshot::channel());
        let (address, source, redacts) =
            (target.address.clone(), target.source.to_owned(), target.redacts);
        let thread = thread::spawn(move || {
            let mut job = Job {
                target: Target { address: &address, source: &source, redacts },
                stop: stopped,
                said: Vec::new(),
                every,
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
        Self { stop, waiting, has_ended, thread }
    }

    /// Waits until the feed ends by itself, and says whether all went well.
    pub async fn end(&mut self) -> bool {
        (&mut self.has_ended).await.unwrap_or(false)
    }

    /// Waits for what was read to be committed.
    pub fn stop(self) -> Result<Ingested, Failure> {
        drop(self.stop);
        self.waiting.stop();
        self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl Job<'_> {
    /// False, at once, when it is time to stop.
    fn pause(&self, time: Duration) -> bool {
        self.stop.recv_timeout(time) == Err(RecvTimeoutError::Timeout)
    }

    fn is_commit_due(&self, since_last: Duration, is_quiet: bool) -> bool {
        self.every.map_or(is_quiet || since_last >= COMMIT_INTERVAL, |every| since_last >= every)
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
