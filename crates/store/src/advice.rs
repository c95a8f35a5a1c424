//! Keeps the plans and advice of each class, so that they can be shown with no server and compared.

use std::collections::BTreeMap;

use slowlens_core::{ClassId, UnixMicros};

use crate::{Error, Store};

/// Of one class. The oldest go first.
pub(crate) const MAX_KEPT: usize = 100;

/// To the store, advice is a JSON document that it does not read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeptAdvice {
    pub made: UnixMicros,
    /// The newest event of the store at that time.
    pub as_of: Option<UnixMicros>,
    pub json: String,
}

impl Store {
    pub fn keep_advice(&mut self, advice: &[(ClassId, String)]) -> Result<(), Error> {
        let (made, as_of) = (UnixMicros::now(), self.newest_event()?);
        let kept = |(class, json): &(ClassId, String)| {
            (*class, KeptAdvice { made, as_of, json: json.clone() })
        };
        self.backend.keep_advice(&advice.iter().map(kept).collect::<Vec<_>>())
    }

    pub fn advised_classes(&self) -> Result<Vec<ClassId>, Error> {
        self.backend.advised_classes()
    }

    /// Of each of these classes that has any, the oldest first.
    pub fn advice(&self, classes: &[ClassId]) -> Result<BTreeMap<ClassId, Vec<KeptAdvice>>, Error> {
        let mut by_class = BTreeMap::<_, Vec<_>>::new();
        for (class, advice) in self.backend.advice(classes)? {
            by_class.entry(class).or_default().push(advice);
        }
        Ok(by_class)
    }
}
