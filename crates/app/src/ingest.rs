//! Adds events to a store.

use slowlens_store::{Address, Ingest, Store};

use crate::Error;

pub const DEFAULT_SOURCE: &str = "default";

/// Where events go.
#[derive(Clone)]
pub struct Destination {
    pub address: Address,
    pub source: String,
    pub redacts: bool,
}

impl Destination {
    pub fn ingest<'a>(&self, store: &'a mut Store) -> Result<Ingest<'a>, Error> {
        Ok(store.ingest(&self.source)?.redacting(self.redacts))
    }
}

pub fn check_source(source: &str) -> Result<(), Error> {
    if source.is_empty() || source.contains(',') {
        let cause = "--source needs a name without commas, which separate names in a filter";
        return Err(Error::usage(cause));
    }
    Ok(())
}
