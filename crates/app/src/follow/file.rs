//! Follows a log file.

use std::fs::File;
use std::path::Path;
use std::time::{Duration, Instant};

use slowlens_core::{Queues, Runs};
use slowlens_pipeline::{Follower, Pipeline, Progress, ReadOptions};
use slowlens_store::{Ingested, Store};

use super::{Job, PAUSE};
use crate::Error;

/// After a signal, reading goes on to the end of the log for this long at most.
const LAST_READING: Duration = Duration::from_secs(1);

pub(super) fn follow(
    job: &mut Job,
    store: &mut Store,
    path: &Path,
    options: ReadOptions,
) -> Result<Ingested, Error> {
    let cannot_read = |error| Error::Unreadable(path.display().to_string(), error);
    let key = std::path::absolute(path).unwrap_or_else(|_| path.to_owned()).display().to_string();
    let bookmark = store.bookmark(&job.destination.source, &key)?;
    let store_path = job.destination.address.path().unwrap_or(Path::new(""));
    let (mut follower, mut resumes) =
        Follower::open(path, options.clone(), bookmark.as_ref(), store_path)
            .map_err(|error| cannot_read(error.into()))?;
    let (mut total, mut stop_at) = (Ingested::default(), None);
    loop {
        let mut ingest = Runs::new(Queues::new(job.destination.ingest(store)?));
        if std::mem::take(&mut resumes) {
            ingest.sink.flush().resume(&key)?;
        }
        let (mut committed, mut commits) = (None, job.commits());
        let (notices, missed) = loop {
            let step = follower.step(&mut ingest).map_err(cannot_read)?;
            if let Progress::Rotated { notices, missed } = step {
                break (notices, missed);
            }
            let is_idle = matches!(step, Progress::Idle);
            let is_last = stop_at.is_some_and(|at| is_idle || Instant::now() > at);
            let bookmark = follower.bookmark();
            let events = ingest.sink.sink().events() + ingest.sink.held();
            let place = Some((bookmark.done_bytes, bookmark.read_bytes, events));
            if place != committed
                && (is_last || committed.is_none() && is_idle || commits.is_due(is_idle))
            {
                let notices = follower.notices();
                commits.timed(|| ingest.sink.flush().commit(&notices, Some((&key, &bookmark))))?;
                job.say(&notices);
                committed = place;
            }
            if is_last {
                return Ok(total + ingest.sink.into_sink().finish(&follower.notices())?);
            }
            if !job.pause(if is_idle { PAUSE } else { Duration::ZERO }) {
                stop_at.get_or_insert(Instant::now() + LAST_READING);
            }
        };
        total = total + { ingest }.sink.into_sink().finish(&notices)?;
        job.say(&notices);
        job.said.clear();

        for rotated in missed {
            let mut ingest = Runs::new(Queues::new(job.destination.ingest(store)?));
            let file = File::open(&rotated).map_err(Into::into);
            match file.and_then(|file| Pipeline::new(options.clone()).read(file, &mut ingest)) {
                Ok(outcome) => total = total + ingest.sink.into_sink().finish(&outcome.notices)?,
                Err(error) => (job.notify)(&format!("skipped {}: {error}", rotated.display())),
            }
        }
    }
}
