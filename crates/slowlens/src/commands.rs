//! One module for each command: its own flags, and what it does.

pub mod activity;
pub mod advise;
pub mod annotate;
pub mod copy;
pub mod diff;
pub mod digest;
pub mod doctor;
pub mod fingerprint;
pub mod ingest;
pub mod manual;
pub mod prune;
pub mod pt;
pub mod review;
pub mod serve;
pub mod snapshot;

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish};
use tokio::runtime::{Builder, Runtime};

use crate::failure::Failure;
use crate::signals::Signals;

/// Only the commands that use the network pay for starting one.
pub fn runtime() -> Result<Runtime, Failure> {
    let runtime = Builder::new_multi_thread().worker_threads(2).enable_all().build();
    runtime.map_err(|error| Failure::new(format!("cannot start threads: {error}")))
}

/// Shows each step on a terminal, until it is dropped.
fn spinner() -> impl Fn(String) + Send + 'static {
    let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(100));
    move |step| spinner.set_message(step)
}

/// Must be called inside the runtime.
fn catch_signals() -> Result<Signals, Failure> {
    Signals::catch().map_err(|error| Failure::new(format!("cannot listen for Ctrl-C: {error}")))
}
