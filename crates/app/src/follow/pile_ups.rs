//! Keeps a server's pile-ups in the store, while they last.

use std::time::{Duration, Instant};

use slowlens_core::{NameDigits, PileUp};
use slowlens_mysql::Dsn;
use slowlens_store::{Ingested, Store};
use tokio::runtime::Handle;

use super::Job;
use crate::Error;
use crate::activity::{PERIOD, Watcher};

/// No one is waiting for the answer, and this goes on for months.
const INTERVAL: Duration = Duration::from_secs(1);
/// A pile-up is written when it is first seen, when it has ended, and this often in between.
const WRITE_INTERVAL: Duration = Duration::from_secs(5);
/// At one time. A hidden holder has many candidates.
const MAX_PILE_UPS: usize = 5;

pub(super) fn follow(
    job: &mut Job,
    store: &mut Store,
    runtime: &Handle,
    dsn: &Dsn,
    digits: NameDigits,
) -> Result<Ingested, Error> {
    let mut watcher =
        runtime.block_on(Watcher::start(dsn, digits, INTERVAL, job.destination.redacts))?;
    // Each as last seen, with the time at which it was last written.
    let mut open: Vec<(PileUp, Instant)> = Vec::new();
    loop {
        let looked = runtime.block_on(watcher.look());
        let pause =
            job.outlast(looked, "the server's sessions can be read again").unwrap_or(PERIOD);
        let mut ended = std::mem::take(&mut open);
        for pile_up in watcher.pile_ups().take(MAX_PILE_UPS) {
            let key = |it: &PileUp| (it.start, it.blocker.connection);
            let known = ended.iter().position(|(it, _)| key(it) == key(pile_up));
            let written = match known.map(|at| ended.swap_remove(at).1) {
                Some(written) if written.elapsed() < WRITE_INTERVAL => written,
                _ => keep(job, store, pile_up.clone()).map(|()| Instant::now())?,
            };
            open.push((pile_up.clone(), written));
        }
        ended.into_iter().try_for_each(|(pile_up, _)| keep(job, store, pile_up))?;
        watcher.keep_last(PERIOD);
        job.say(&watcher.report(&watcher.overview(PERIOD), None).notices);
        if !job.pause(pause) {
            break;
        }
    }
    runtime.block_on(watcher.close());
    open.into_iter().try_for_each(|(pile_up, _)| keep(job, store, pile_up))?;
    Ok(Ingested::default())
}

fn keep(job: &Job, store: &mut Store, mut pile_up: PileUp) -> Result<(), Error> {
    if job.destination.redacts {
        pile_up.blocker.redact();
    }
    Ok(store.keep_pile_up(&job.destination.source, &pile_up)?)
}
