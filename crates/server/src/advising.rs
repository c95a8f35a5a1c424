//! Asks the database for advice in the background, and remembers it, so that browsing does not load the database.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use slowlens_advisor::{Advice, Query};
use slowlens_app::advise;
use slowlens_mysql::{Adviser, Error};
use tokio::sync::watch;

use crate::pool::lock;

/// The advice page has a button for asking sooner, as after an index was added.
const ADVICE_LIFETIME: Duration = Duration::from_secs(15 * 60);
/// Someone who has mended the connection will reload at once.
const FAILURE_LIFETIME: Duration = Duration::from_secs(5);
const CAPACITY: usize = 64;

pub struct Advising {
    adviser: Adviser,
    state: Mutex<Remembered>,
    /// Counts the answers.
    answers: watch::Sender<u64>,
}

#[derive(Default)]
struct Remembered {
    /// Each with the time at which it expires, the newest first.
    advice: VecDeque<(Arc<Advice>, Instant)>,
    failure: Option<(&'static str, Instant)>,
    /// One question runs at a time, so that the database sees one connection however many pages are open.
    is_asking: bool,
}

impl Advising {
    pub fn new(adviser: Adviser) -> Arc<Self> {
        Arc::new(Self { adviser, state: Mutex::default(), answers: watch::Sender::new(0) })
    }

    /// Advice that has all these classes in view, or the cause of a recent failure.
    pub fn remembered(&self, ids: &[String]) -> Option<Result<Arc<Advice>, &'static str>> {
        let (mut state, now) = (lock(&self.state), Instant::now());
        state.advice.retain(|&(_, expires)| expires > now);
        let covers = |advice: &&Arc<Advice>| {
            ids.iter().all(|id| advice.queries.iter().any(|query| query.id == *id))
        };
        let advice = state.advice.iter().map(|(advice, _)| advice).find(covers).cloned();
        advice
            .map(Ok)
            .or(state.failure.filter(|&(_, expires)| expires > now).map(|(cause, _)| Err(cause)))
    }

    pub fn is_asking(&self) -> bool {
        lock(&self.state).is_asking
    }

    /// Does nothing while another question runs. A task of its own outlives the request.
    pub fn ask(self: &Arc<Self>, queries: Vec<Query>) {
        if std::mem::replace(&mut lock(&self.state).is_asking, true) {
            return;
        }
        let (advising, runtime) = (Arc::clone(self), tokio::runtime::Handle::current());
        // Choosing indexes is work for the processor, which must not hold up the other requests.
        tokio::task::spawn_blocking(move || {
            let answer = runtime.block_on(advise::ask(&advising.adviser, &queries));
            let mut state = lock(&advising.state);
            match answer {
                Ok(mut advice) => {
                    advice.conceal();
                    state.advice.truncate(CAPACITY - 1);
                    state.advice.push_front((Arc::new(advice), Instant::now() + ADVICE_LIFETIME));
                }
                Err(error) => {
                    state.failure = Some((cause(&error), Instant::now() + FAILURE_LIFETIME))
                }
            }
            state.is_asking = false;
            advising.answers.send_modify(|answers| *answers += 1);
        });
    }

    pub fn forget(&self) {
        let mut state = lock(&self.state);
        (state.advice, state.failure) = Default::default();
    }

    pub fn answers(&self) -> watch::Receiver<u64> {
        self.answers.subscribe()
    }
}

/// The error's own text names the server and the user, which no page may reveal.
fn cause(error: &slowlens_app::Error) -> &'static str {
    const OTHER: &str = "The database server could not be used.";
    let slowlens_app::Error::Server(error) = error else { return OTHER };
    match error {
        Error::Unreachable { .. } => "The database server cannot be reached.",
        Error::Timeout { .. } => "The database server did not answer in time.",
        Error::Tls { .. } => "TLS could not be set up with the database server.",
        Error::AccessDenied { .. } => "The database server refused the user or the password.",
        Error::DatabaseDenied { .. } | Error::UnknownDatabase { .. } => {
            "The database that the connection names does not exist, or is closed to its user."
        }
        _ => OTHER,
    }
}
