//! What a store holds, for pages that offer filters and keep themselves current.

use slowlens_core::{Choices, Sample, Selection, UnixMicros};

use crate::{Error, Store};

/// A list that a person picks from is no longer than this.
pub(crate) const MAX_NAMES: usize = 200;

/// Ends the work that a store is doing, from another thread.
pub struct Interrupter(pub(crate) Box<dyn Fn() + Send>);

impl Store {
    pub fn names(&self) -> Result<Choices, Error> {
        self.backend.names()
    }

    /// A text that changes whenever a digest might.
    pub fn version(&self) -> Result<String, Error> {
        self.backend.version()
    }

    /// Up to `count` of the kept events that the selection has, the slowest first.
    pub fn samples(&self, selection: &Selection, count: usize) -> Result<Vec<Sample>, Error> {
        self.backend.samples(selection, count)
    }

    /// The second in which the newest event started.
    pub fn newest_event(&self) -> Result<Option<UnixMicros>, Error> {
        self.backend.newest_event()
    }

    pub fn interrupter(&self) -> Interrupter {
        self.backend.interrupter()
    }
}

impl Interrupter {
    pub fn interrupt(&self) {
        self.0();
    }
}
