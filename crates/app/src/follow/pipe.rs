//! Follows a log that comes in on standard input.

use std::io::{self, Read};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use slowlens_core::{Queues, Runs};
use slowlens_pipeline::{ReadOptions, Tail};
use slowlens_store::{Ingested, Store};

use super::{Job, PAUSE};
use crate::Error;

const READ_BYTES: usize = 1 << 20;

pub(super) fn follow(
    job: &mut Job,
    store: &mut Store,
    options: ReadOptions,
) -> Result<Ingested, Error> {
    let cannot_read = |error| Error::Unreadable("standard input".to_owned(), error);
    // A read of a pipe cannot be given a time limit on every system, so it has a thread to itself.
    let (send, reads) = mpsc::sync_channel(4);
    std::thread::spawn(move || {
        let mut buffer = vec![0; READ_BYTES];
        loop {
            let read = match io::stdin().read(&mut buffer) {
                Ok(0) => return,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                read => read.map(|length| buffer[..length].to_vec()),
            };
            if send.send(read).is_err() {
                return;
            }
        }
    });

    let (mut tail, mut ingest) =
        (Tail::new(options), Runs::new(Queues::new(job.destination.ingest(store)?)));
    let (mut committed_events, mut commits) = (0, job.commits());
    while job.pause(Duration::ZERO) {
        match reads.recv_timeout(PAUSE) {
            Ok(read) => tail.push(&read.map_err(|error| cannot_read(error.into()))?, &mut ingest),
            Err(RecvTimeoutError::Timeout) => tail.settle(&mut ingest),
            Err(RecvTimeoutError::Disconnected) => break,
        }
        .map_err(cannot_read)?;
        let events = ingest.sink.sink().events() + ingest.sink.held();
        if events > committed_events && commits.is_due(false) {
            commits.timed(|| ingest.sink.flush().commit(&tail.notices(), None))?;
            job.say(&tail.notices());
            committed_events = events;
        }
    }
    tail.settle(&mut ingest).map_err(cannot_read)?;
    let notices = tail.end(&mut ingest);
    job.say(&notices);
    ingest.sink.into_sink().finish(&notices).map_err(Error::Store)
}
