//! Waits for a store's server that fails, and says so.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use slowlens_store::{Error, RetryPolicy};

/// A restart of a server takes less than this.
const INGEST_LIMIT: Duration = Duration::from_secs(60);
/// After a signal. What is not committed by then is read again by the next run.
const STOPPING_LIMIT: Duration = Duration::from_secs(2);
/// Two writers of one source take turns, which is worth no word unless it goes on.
const QUIET_TURNS: Duration = Duration::from_secs(10);

pub struct Retries {
    /// Tells the user.
    pub(super) notify: fn(&str),
    is_following: bool,
    is_stopping: Mutex<bool>,
    stops: Condvar,
    has_said: AtomicBool,
}

impl Retries {
    /// A follower waits for as long as it takes.
    pub fn new(is_following: bool, notify: fn(&str)) -> Arc<Self> {
        let (is_stopping, stops, has_said) = Default::default();
        Arc::new(Self { notify, is_following, is_stopping, stops, has_said })
    }

    pub(super) fn stop(&self) {
        *self.is_stopping.lock().unwrap_or_else(PoisonError::into_inner) = true;
        self.stops.notify_all();
    }
}

impl RetryPolicy for Retries {
    fn wait(&self, cause: &Error, pause: Duration, lasted: Duration) -> bool {
        let is_stopping = self.is_stopping.lock().unwrap_or_else(PoisonError::into_inner);
        if *is_stopping {
            return STOPPING_LIMIT.wait(cause, pause.min(STOPPING_LIMIT), lasted);
        }
        if !self.is_following && lasted >= INGEST_LIMIT {
            return false;
        }
        let is_quiet = matches!(cause, Error::Overtaken) && lasted < QUIET_TURNS;
        if !is_quiet && !self.has_said.swap(true, Ordering::Relaxed) {
            (self.notify)(&format!("{cause}; keeping the place and trying again"));
        }
        drop(self.stops.wait_timeout_while(is_stopping, pause, |is_stopping| !*is_stopping));
        true
    }

    fn recovered(&self) {
        if self.has_said.swap(false, Ordering::Relaxed) {
            (self.notify)("the store answers again");
        }
    }

    fn is_endless(&self) -> bool {
        self.is_following
    }
}
