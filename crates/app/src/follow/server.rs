//! Polls performance_schema.

use slowlens_core::NameDigits;
use slowlens_mysql::{Dsn, Watch, without_database};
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
    let dsn = without_database(dsn);
    let mut watch = runtime.block_on(Watch::start(&dsn, digits))?;
    let mut ingest = job.destination.ingest(store)?;
    let (mut notices, mut goes_on, mut is_lost) = (Vec::new(), true, false);
    while goes_on {
        // The last poll comes after the signal, so that nothing up to then is left out.
        goes_on = job.pause(job.every.unwrap_or(POLL_INTERVAL));
        match runtime.block_on(watch.poll(&mut ingest)) {
            Ok(said) => {
                notices = said;
                ingest.commit(&notices, None)?;
                job.say(&notices);
                if std::mem::take(&mut is_lost) {
                    (job.notify)("the server answers again");
                }
            }
            Err(error) if !std::mem::replace(&mut is_lost, true) => {
                (job.notify)(&format!("{error}; trying again"))
            }
            Err(_) => {}
        }
    }
    runtime.block_on(watch.close());
    ingest.finish(&notices).map_err(Error::Store)
}
