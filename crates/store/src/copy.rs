//! Takes the history of a SQLite store to ClickHouse.

use std::sync::Arc;

use slowlens_core::Selection;

use crate::address::StoreLocation;
use crate::backend::Backend;
use crate::clickhouse::ClickHouse;
use crate::sqlite::Sqlite;
use crate::store::RETRY_TIME;
use crate::{Address, Error};

/// The events of one source.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CopiedSource {
    pub source: String,
    pub added: u64,
    /// Left out, since the target has the source's events of that time.
    pub overlapping: u64,
    /// Left out, since `prune` has expired that time in the target.
    pub expired: u64,
}

/// Each source is copied whole or not at all, and then reported. The file is only read.
/// `new_name` is for a file with one source.
pub fn copy(
    from: &Address,
    to: &Address,
    new_name: Option<&str>,
    mut report: impl FnMut(CopiedSource),
) -> Result<(), Error> {
    let (StoreLocation::File(path), StoreLocation::ClickHouse(url)) = (&from.0, &to.0) else {
        return Err(Error::CopyDirection);
    };
    let file = Sqlite::open(path)?;
    let mut server = ClickHouse::open(url, true, Arc::new(RETRY_TIME))?;
    let advised = file.export(|export| {
        for (source, name) in export.sources()? {
            report(server.import(export, (source, new_name.unwrap_or(&name)))?);
        }
        export.advised_classes()
    })?;

    for annotation in file.annotations()? {
        server.annotate(annotation.time.seconds(), &annotation.text)?;
    }
    let kept = server.reviews()?;
    for (class, review) in file.reviews()? {
        if kept.get(&class).is_none_or(|kept| kept.review.made < review.review.made) {
            server.keep_review(class, &review)?;
        }
    }
    advised.chunks(100).try_for_each(|classes| server.keep_advice(&file.advice(classes)?))?;

    // Last, since only these need format 2 of the target.
    let mut pile_ups = file.pile_ups(&Selection::default(), usize::MAX)?.worst;
    if let Some(name) = new_name {
        pile_ups.iter_mut().for_each(|(source, _)| name.clone_into(source));
    }
    let expired_seconds = server.horizon()?.expired_seconds;
    pile_ups.retain(|(_, pile_up)| pile_up.start.seconds() >= expired_seconds);
    pile_ups.chunks(10_000).try_for_each(|pile_ups| server.keep_pile_ups(pile_ups))
}
