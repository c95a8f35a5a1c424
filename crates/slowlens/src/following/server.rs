//! Polls performance_schema.

use std::time::Duration;

use slowlens_core::NameDigits;
use slowlens_mysql::{Dsn, Watch, without_database};
use slowlens_store::{Ingested, Store};

use super::Job;
use crate::commands::runtime;
use crate::failure::Failure;
use crate::messages;

pub(super) fn follow(
    job: &mut Job<'_>,
    store: &mut Store,
    dsn: &Dsn,
    every: Duration,
    digits: NameDigits,
) -> Result<Ingested, Failure> {
    let (target, runtime, dsn) = (job.target, runtime()?, without_database(dsn));
    let failed = |error| target.failed(&error);
    let mut watch = runtime
        .block_on(Watch::start(&dsn, digits))
        .map_err(|error| Failure::new(&error).hint(error.hint()))?;
    let mut ingest = target.ingest(store)?;
    let (mut notices, mut goes_on, mut is_lost) = (Vec::new(), true, false);
    while goes_on {
        // The last poll comes after the signal, so that nothing up to then is left out.
        goes_on = job.pause(every);
        match runtime.block_on(watch.poll(&mut ingest)) {
            Ok(said) => {
                notices = said;
                ingest.commit(&notices, None).map_err(failed)?;
                job.say(&notices);
                if std::mem::take(&mut is_lost) {
                    messages::say("notice", "the server answers again");
                }
            }
            Err(error) if !std::mem::replace(&mut is_lost, true) => {
                messages::say("notice", &format!("{error}; trying again"))
            }
            Err(_) => {}
        }
    }
    runtime.block_on(watch.close());
    ingest.finish(&notices).map_err(failed)
}
