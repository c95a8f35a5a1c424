//! Polls performance_schema.

use slowlens_core::NameDigits;
use slowlens_mysql::{Dsn, Watch};
use slowlens_store::{Ingested, Store};
use tokio::runtime::Handle;

use super::{Job, POLL_INTERVAL};
use crate::Error;

pub(super) fn follow(
    job: &mut Job,
    store: &mut Store,
    runtime: &Handle,
    dsn: &Dsn,
    digits: NameDigits,
) -> Result<Ingested, Error> {
    let mut watch = match runtime.block_on(Watch::start(dsn, digits)) {
        Err(error @ slowlens_mysql::Error::NoPerformanceSchema { .. }) => {
            (job.notify)(&format!(
                "{error}, so only pile-ups are kept; name its slow log too, to keep queries"
            ));
            while job.pause(POLL_INTERVAL) {}
            return Ok(Ingested::default());
        }
        watch => watch?,
    };
    let mut ingest = job.destination.ingest(store)?;
    let (mut notices, mut goes_on) = (Vec::new(), true);
    while goes_on {
        // The last poll comes after the signal, so that nothing up to then is left out.
        goes_on = job.pause(job.every.unwrap_or(POLL_INTERVAL));
        let polled = runtime.block_on(watch.poll(&mut ingest));
        if let Some(said) = job.outlast(polled, "the server answers again") {
            notices = said;
            ingest.commit(&notices, None)?;
            job.say(&notices);
        }
    }
    runtime.block_on(watch.close());
    ingest.finish(&notices).map_err(Error::Store)
}
