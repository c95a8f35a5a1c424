//! Follows a log file.

use std::fs::File;
use std::path::Path;
use std::time::{Duration, Instant};

use slowlens_core::Runs;
use slowlens_pipeline::{Follower, Options, Pipeline, Step};
use slowlens_store::{Ingested, Store};

use super::{Job, PAUSE};
use crate::failure::Failure;
use crate::inputs::unreadable;
use crate::messages;

/// After a signal, reading goes on to the end of the log for this long at most.
const LAST_READING: Duration = Duration::from_secs(1);

pub(super) fn follow(
    job: &mut Job<'_>,
    store: &mut Store,
    path: &Path,
    options: Options,
) -> Result<Ingested, Failure> {
    let (target, name) = (job.target, path.display().to_string());
    let (failed, cannot_read) = (|error| target.failed(&error), |error| unreadable(&name, &error));
    let key = std::path::absolute(path).unwrap_or_else(|_| path.to_owned()).display().to_string();
    let bookmark = store.bookmark(target.source, &key).map_err(failed)?;
    let (mut follower, mut resumes) = Follower::open(
        path,
        options.clone(),
        bookmark.as_ref(),
        target.address.path().unwrap_or(Path::new("")),
    )
    .map_err(|error| cannot_read(error.into()))?;
    let (mut total, mut stop_at) = (Ingested::default(), None);
    loop {
        let mut ingest = Runs::new(target.ingest(store)?);
        if std::mem::take(&mut resumes) {
            ingest.sink.resume(&key).map_err(failed)?;
        }
        let (mut committed, mut committed_at) = (None, Instant::now());
        let (notices, missed) = loop {
            let step = follower.step(&mut ingest).map_err(cannot_read)?;
            if let Step::Rotated { notices, missed } = step {
                break (notices, missed);
            }
            let is_idle = matches!(step, Step::Idle);
            let is_last = stop_at.is_some_and(|at| is_idle || Instant::now() > at);
            let bookmark = follower.bookmark();
            let place = Some((bookmark.done_bytes, bookmark.read_bytes, ingest.sink.events()));
            if place != committed
                && (is_last
                    || committed.is_none() && is_idle
                    || job.is_commit_due(committed_at.elapsed(), is_idle))
            {
                let notices = follower.notices();
                ingest.sink.commit(&notices, Some((&key, &bookmark))).map_err(failed)?;
                job.say(&notices);
                (committed, committed_at) = (place, Instant::now());
            }
            if is_last {
                return Ok(total + ingest.sink.finish(&follower.notices()).map_err(failed)?);
            }
            if !job.pause(if is_idle { PAUSE } else { Duration::ZERO }) {
                stop_at.get_or_insert(Instant::now() + LAST_READING);
            }
        };
        total = total + { ingest }.sink.finish(&notices).map_err(failed)?;
        job.say(&notices);
        job.said.clear();

        for rotated in missed {
            let mut ingest = Runs::new(target.ingest(store)?);
            let file = File::open(&rotated).map_err(Into::into);
            match file.and_then(|file| Pipeline::new(options.clone()).read(file, &mut ingest)) {
                Ok(outcome) => {
                    total = total + ingest.sink.finish(&outcome.notices).map_err(failed)?
                }
                Err(error) => {
                    messages::say("notice", &format!("passed over {}: {error}", rotated.display()))
                }
            }
        }
    }
}
