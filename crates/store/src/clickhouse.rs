//! The store as a database on a ClickHouse server or cluster. `docs/reference/store-format.md` describes it.
//!
//! Every statement is one that both version 18.16 and the current engine accept.

mod batch;
mod claim;
mod contents;
mod database;
mod figures;
mod head;
mod http;
mod import;
mod logs;
mod metrics;
mod migration;
mod pile_ups;
mod profile;
mod prune;
mod read;
mod records;
mod refusal;
mod roll_up;
mod samples;
mod schema;
mod snapshot;
mod sql;
mod stamped;
mod texts;
mod url;
mod wire;
mod writer;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use slowlens_core::{
    Annotation, Bookmark, Choices, ClassId, Digest, PileUp, Sample, Samples, Selection, UnixMicros,
};

use self::database::Database;
use self::head::source_id;
use self::snapshot::head;
pub(crate) use self::url::Url;
use self::writer::ServerWriter;
use crate::backend::{Backend, InputWriter};
use crate::retry::retry;
use crate::review::KeptReview;
use crate::sqlite::Export;
use crate::window::Horizon;
use crate::{CopiedSource, Error, Interrupter, KeptAdvice, KeptPileUps, RetryPolicy};

pub(crate) struct ClickHouse {
    database: Arc<Database>,
    /// For writes. A reader is told of a failure at once.
    policy: Arc<dyn RetryPolicy>,
}

impl ClickHouse {
    pub(crate) fn open(
        url: &Result<Url, &'static str>,
        creates: bool,
        policy: Arc<dyn RetryPolicy>,
    ) -> Result<Self, Error> {
        let url = url.as_ref().map_err(|fault| Error::BadUrl(fault))?;
        Ok(Self { database: Arc::new(schema::open(url, creates)?), policy })
    }

    /// `source` is its number in the file, and its name.
    pub(crate) fn import(
        &self,
        from: &mut Export<'_>,
        source: (i64, &str),
    ) -> Result<CopiedSource, Error> {
        retry(&*self.policy, || import::import(&self.database, from, source))
    }

    /// An interruption is meant for the work that was under way.
    fn reader(&self) -> &Database {
        self.database.is_interrupted.store(false, Ordering::Relaxed);
        &self.database
    }

    fn write<T>(&self, write: impl Fn(&Database) -> Result<T, Error>) -> Result<T, Error> {
        retry(&*self.policy, || write(self.reader()))
    }
}

impl Backend for ClickHouse {
    fn digest(&self, selection: &Selection) -> Result<Digest, Error> {
        read::digest(self.reader(), selection)
    }

    fn samples(&self, selection: &Selection, count: usize) -> Result<Vec<Sample>, Error> {
        read::slowest(self.reader(), selection, count)
    }

    fn class_samples(&self, selection: &Selection) -> Result<Vec<(ClassId, Samples)>, Error> {
        read::class_samples(self.reader(), selection)
    }

    fn names(&self) -> Result<Choices, Error> {
        contents::names(self.reader())
    }

    fn version(&self) -> Result<String, Error> {
        contents::version(self.reader())
    }

    fn interrupter(&self) -> Interrupter {
        let is_interrupted = self.database.is_interrupted.clone();
        Interrupter(Box::new(move || is_interrupted.store(true, Ordering::Relaxed)))
    }

    fn horizon(&self) -> Result<Horizon, Error> {
        let snapshot = snapshot::ReadView::read(self.reader())?;
        Ok(snapshot
            .sources
            .values()
            .fold(snapshot.fleet.horizon, |horizon, head| horizon.max(head.horizon)))
    }

    fn minutes_beside(&self, seconds: i64) -> Result<(Option<i64>, Option<i64>), Error> {
        contents::minutes_beside(self.reader(), seconds)
    }

    fn newest_event(&self) -> Result<Option<UnixMicros>, Error> {
        Ok(contents::newest_seconds(self.reader())?.map(UnixMicros::from_seconds))
    }

    fn writer(&mut self, source: &str) -> Result<Box<dyn InputWriter>, Error> {
        Ok(Box::new(ServerWriter::new(self.database.clone(), self.policy.clone(), source)))
    }

    fn bookmark(&self, source: &str, path: &str) -> Result<Option<Bookmark>, Error> {
        let mut head = self.write(|database| head(database, source_id(source)))?;
        Ok(head.bookmarks.remove(path).map(|(bookmark, _)| bookmark))
    }

    fn annotate(&mut self, seconds: i64, text: &str) -> Result<Annotation, Error> {
        self.write(|database| records::annotate(database, seconds, text))
    }

    fn annotations(&self) -> Result<Vec<Annotation>, Error> {
        records::annotations(self.reader())
    }

    fn remove_annotation(&mut self, id: i64) -> Result<bool, Error> {
        records::remove_annotation(self.reader(), id)
    }

    fn keep_review(&mut self, class: ClassId, review: &KeptReview) -> Result<(), Error> {
        self.write(|database| records::keep_review(database, class, review))
    }

    fn reviews(&self) -> Result<BTreeMap<ClassId, KeptReview>, Error> {
        records::reviews(self.reader())
    }

    fn clear_review(&mut self, class: ClassId) -> Result<bool, Error> {
        records::clear_review(self.reader(), class)
    }

    fn keep_advice(&mut self, advice: &[(ClassId, KeptAdvice)]) -> Result<(), Error> {
        self.write(|database| records::keep_advice(database, advice))
    }

    fn advised_classes(&self) -> Result<Vec<ClassId>, Error> {
        records::advised_classes(self.reader())
    }

    fn advice(&self, classes: &[ClassId]) -> Result<Vec<(ClassId, KeptAdvice)>, Error> {
        records::advice(self.reader(), classes)
    }

    fn keep_pile_ups(&mut self, pile_ups: &[(String, PileUp)]) -> Result<(), Error> {
        self.write(|database| pile_ups::keep(database, pile_ups))
    }

    fn pile_ups(&self, selection: &Selection, limit: usize) -> Result<KeptPileUps, Error> {
        pile_ups::read(self.reader(), selection, limit)
    }

    fn count_pruned(&self, to: Horizon) -> Result<(u64, u64), Error> {
        prune::count(self.reader(), to)
    }

    fn prune(&mut self, to: Horizon) -> Result<(), Error> {
        prune::prune(&self.database, &*self.policy, to)
    }

    fn bytes(&self) -> Result<u64, Error> {
        prune::bytes(self.reader())
    }
}
