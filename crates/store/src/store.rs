//! Opens a store of either kind.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use slowlens_core::{Digest, GroupBy, ReviewState, Selection};

use crate::address::StoreLocation;
use crate::backend::Backend;
use crate::clickhouse::ClickHouse;
use crate::retry::{Opening, retry};
use crate::sqlite::Sqlite;
use crate::{Address, Error, RetryPolicy};

pub struct Store {
    pub(crate) backend: Box<dyn Backend>,
}

/// How long a write to a server is tried, unless the caller has a policy of its own.
pub(crate) const RETRY_TIME: Duration = Duration::from_secs(10);

impl Store {
    /// Opens a store that exists.
    pub fn open(address: &Address) -> Result<Self, Error> {
        match &address.0 {
            StoreLocation::File(path) => Sqlite::open(path).map(Self::of),
            StoreLocation::ClickHouse(url) => {
                ClickHouse::open(url, false, Arc::new(RETRY_TIME)).map(Self::of)
            }
        }
    }

    /// Opens a store to write to it, or creates one.
    pub fn open_or_create(address: &Address) -> Result<Self, Error> {
        Self::open_retrying(address, Arc::new(RETRY_TIME))
    }

    /// Likewise, and waits out the failures of a server at each write.
    pub fn open_retrying(address: &Address, policy: Arc<dyn RetryPolicy>) -> Result<Self, Error> {
        match &address.0 {
            StoreLocation::File(path) => Sqlite::open_or_create(path).map(Self::of),
            StoreLocation::ClickHouse(url) => {
                let opening = if policy.is_endless() { &*policy } else { &Opening };
                retry(opening, || ClickHouse::open(url, true, policy.clone())).map(Self::of)
            }
        }
    }

    /// Opens a store that exists, to write to it.
    pub fn open_to_write(address: &Address) -> Result<Self, Error> {
        Self::open(address)?;
        Self::open_or_create(address)
    }

    /// Connections to one private store, which is gone once they are, even after a kill.
    pub fn temporary(connections: usize) -> Result<Vec<Self>, Error> {
        Ok(Sqlite::temporary(connections)?.into_iter().map(Self::of).collect())
    }

    /// The digest, with each class's review.
    pub fn digest(&self, selection: &Selection) -> Result<Digest, Error> {
        let mut selection = selection.clone();
        let is_by_class = selection.group_by == GroupBy::Class;
        let reviews = if is_by_class || selection.filter.unreviewed {
            self.reviews()?
        } else {
            Default::default()
        };
        if selection.filter.unreviewed {
            let settled =
                reviews.iter().filter(|(_, review)| review.state != ReviewState::Regressed);
            selection.filter.hidden = settled.map(|(&class, _)| class).collect();
        }
        let mut digest = self.backend.digest(&selection)?;
        if is_by_class {
            let rows = digest.rows.iter_mut().chain(&mut digest.heaviest);
            rows.for_each(|row| row.review = reviews.get(&row.id).cloned());
        }
        if is_by_class && selection.has_samples && !digest.rows.is_empty() {
            selection.filter.classes = digest.rows.iter().map(|row| row.id).collect();
            selection.filter.classes.sort_unstable();
            let mut samples = BTreeMap::from_iter(self.backend.class_samples(&selection)?);
            digest
                .rows
                .iter_mut()
                .for_each(|row| row.samples = samples.remove(&row.id).unwrap_or_default());
        }
        Ok(digest)
    }

    fn of(backend: impl Backend + 'static) -> Self {
        Self { backend: Box::new(backend) }
    }
}
