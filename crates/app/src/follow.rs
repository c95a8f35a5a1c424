//! Keeps a store current from a growing log, a pipe or a server, on a thread of its own.

mod commits;
mod file;
mod pile_ups;
mod pipe;
mod retry;
mod server;

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use slowlens_core::{NameDigits, Notice};
use slowlens_mysql::Dsn;
use slowlens_pipeline::ReadOptions;
use slowlens_store::{Ingested, Store};
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use self::commits::{CommitRule, Commits};
pub use self::retry::Retries;
use crate::Error;
use crate::ingest::Destination;

/// How long a quiet log is left before it is looked at again.
const PAUSE: Duration = Duration::from_millis(200);
const POLL_INTERVAL: Duration = Duration::from_secs(5);

/// What is followed.
pub enum Followed {
    File(PathBuf, ReadOptions),
    Stdin(ReadOptions),
    /// Its performance_schema.
    Server(Box<Dsn>, NameDigits),
    /// Its sessions.
    PileUps(Box<Dsn>, NameDigits),
}

pub struct Following {
    /// Dropping it asks the thread to stop.
    stop: Sender<()>,
    waiting: Arc<Retries>,
    has_ended: oneshot::Receiver<bool>,
    thread: JoinHandle<Result<Ingested, Error>>,
}

/// What the followers share.
struct Job {
    destination: Destination,
    notify: fn(&str),
    stop: Receiver<()>,
    said: Vec<String>,
    has_lost_server: bool,
    /// The least time between two commits, if the user gave one.
    every: Option<Duration>,
}

impl Followed {
    pub fn name(&self) -> String {
        match self {
            Self::File(path, _) => path.display().to_string(),
            Self::Stdin(_) => "standard input".to_owned(),
            Self::Server(..) => "performance_schema".to_owned(),
            Self::PileUps(..) => "the server's pile-ups".to_owned(),
        }
    }
}

impl Following {
    /// Must be called inside a runtime. `waiting` is what the store was opened with.
    pub fn start(
        feed: Followed,
        (mut store, waiting): (Store, Arc<Retries>),
        destination: Destination,
        every: Option<Duration>,
    ) -> Self {
        let ((stop, stopped), (end, has_ended)) = (mpsc::channel(), oneshot::channel());
        let (notify, runtime) = (waiting.notify, Handle::current());
        let thread = thread::spawn(move || {
            let mut job = Job {
                destination,
                notify,
                stop: stopped,
                said: Vec::new(),
                has_lost_server: false,
                every,
            };
            let result = match feed {
                Followed::File(path, options) => file::follow(&mut job, &mut store, &path, options),
                Followed::Stdin(options) => pipe::follow(&mut job, &mut store, options),
                Followed::Server(dsn, digits) => {
                    server::follow(&mut job, &mut store, &runtime, &dsn, digits)
                }
                Followed::PileUps(dsn, digits) => {
                    pile_ups::follow(&mut job, &mut store, &runtime, &dsn, digits)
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
    pub fn stop(self) -> Result<Ingested, Error> {
        drop(self.stop);
        self.waiting.stop();
        self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl Job {
    /// False, at once, when it is time to stop.
    fn pause(&self, time: Duration) -> bool {
        self.stop.recv_timeout(time) == Err(RecvTimeoutError::Timeout)
    }

    fn commits(&self) -> Commits {
        let usual = if self.destination.address.path().is_some() {
            CommitRule::File
        } else {
            CommitRule::Server
        };
        Commits::new(self.every.map_or(usual, CommitRule::Every))
    }

    /// Says when a server stops answering, and when it answers again.
    fn outlast<T>(&mut self, answer: Result<T, impl Display>, recovered: &str) -> Option<T> {
        match (&answer, std::mem::replace(&mut self.has_lost_server, answer.is_err())) {
            (Ok(_), true) => (self.notify)(recovered),
            (Err(error), false) => (self.notify)(&format!("{error}; trying again")),
            _ => {}
        }
        answer.ok()
    }

    /// Says each kind of notice once for a file, though its count goes on growing.
    fn say(&mut self, notices: &[Notice]) {
        for notice in notices {
            if !self.said.contains(&notice.kind) {
                (self.notify)(&notice.message);
                self.said.push(notice.kind.clone());
            }
        }
    }
}
