//! The store as one SQLite file. `docs/reference/store-format.md` describes it.

mod at_rest;
mod batch;
mod catalog;
pub(crate) mod codec;
mod contents;
mod export;
mod file;
mod logs;
mod migration;
mod pile_ups;
mod prune;
mod read;
mod records;
mod roll_up;
mod slice;
mod state;
mod varint;
mod writer;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rusqlite::{Connection, TransactionBehavior};
use slowlens_core::{
    Annotation, Bookmark, Choices, ClassId, Digest, PileUp, Sample, Samples, Selection, UnixMicros,
};

use self::at_rest::AtRest;
pub(crate) use self::export::{Export, Slice};
use self::state::RollupState;
use self::writer::FileWriter;
use crate::backend::{Backend, InputWriter};
use crate::review::KeptReview;
use crate::window::Horizon;
use crate::{DAY, Error, Interrupter, KeptAdvice, KeptPileUps};

/// One connection, which a writer on another thread shares.
#[derive(Clone)]
pub(crate) struct Sqlite {
    connection: Arc<Mutex<Connection>>,
    /// While the connection reads without locks.
    at_rest: Arc<Mutex<Option<AtRest>>>,
    /// Of one that was opened for reading.
    path: Option<PathBuf>,
}

impl Sqlite {
    fn of(connection: Connection) -> Self {
        Self { connection: Arc::new(Mutex::new(connection)), at_rest: Arc::default(), path: None }
    }

    fn connection(&self) -> MutexGuard<'_, Connection> {
        self.connection.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn at_rest(&self) -> MutexGuard<'_, Option<AtRest>> {
        self.at_rest.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn read<T>(&self, read: impl Fn(&Connection) -> Result<T, Error>) -> Result<T, Error> {
        match self.read_once(&read) {
            Err(Error::Changed) => self.read_once(read),
            result => result,
        }
    }

    /// In one transaction, so that a batch which is committed meanwhile is seen whole or not at all.
    fn read_once<T>(&self, read: impl FnOnce(&Connection) -> Result<T, Error>) -> Result<T, Error> {
        let mut at_rest = self.at_rest();
        if let Some(file) = at_rest.as_ref().filter(|it| !it.is_whole() || !it.is_unchanged()) {
            (*self.connection(), *at_rest) = file::connect_to_read(&file.path)?;
        }
        let result = read(&*self.connection().transaction()?);
        if at_rest.as_ref().is_none_or(AtRest::is_unchanged) { result } else { Err(Error::Changed) }
    }

    fn write<T>(&self, write: impl FnOnce(&Connection) -> Result<T, Error>) -> Result<T, Error> {
        // What kept this connection from the log may have passed. If not, the error names it.
        if let Some(file) = &*self.at_rest() {
            return Self::open_or_create(&file.path)?.write(write);
        }
        let mut connection = self.connection();
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let result = write(&transaction)?;
        transaction.commit()?;
        Ok(result)
    }
}

impl Backend for Sqlite {
    fn digest(&self, selection: &Selection) -> Result<Digest, Error> {
        self.read(|snapshot| read::digest(snapshot, selection))
    }

    fn samples(&self, selection: &Selection, count: usize) -> Result<Vec<Sample>, Error> {
        self.read(|snapshot| read::slowest(snapshot, selection, count))
    }

    fn class_samples(&self, selection: &Selection) -> Result<Vec<(ClassId, Samples)>, Error> {
        self.read(|snapshot| read::of_classes(snapshot, selection))
    }

    fn names(&self) -> Result<Choices, Error> {
        self.read(contents::names)
    }

    fn version(&self) -> Result<String, Error> {
        self.read(contents::version)
    }

    fn interrupter(&self) -> Interrupter {
        let handle = self.connection().get_interrupt_handle();
        Interrupter(Box::new(move || handle.interrupt()))
    }

    fn second_reader(&self) -> Option<Box<dyn Backend>> {
        let second = Self::open(self.path.as_ref()?).ok()?;
        // The path may by now be another file's.
        (second.version().ok()? == self.version().ok()?).then(|| Box::new(second) as _)
    }

    fn horizon(&self) -> Result<Horizon, Error> {
        Ok(self.read(RollupState::load)?.horizon)
    }

    fn minutes_beside(&self, seconds: i64) -> Result<(Option<i64>, Option<i64>), Error> {
        self.read(|snapshot| contents::minutes_beside(snapshot, seconds))
    }

    fn newest_event(&self) -> Result<Option<UnixMicros>, Error> {
        let (Some(start), _) = self.minutes_beside(i64::MAX)? else { return Ok(None) };
        let selection = Selection::default()
            .during(UnixMicros::from_seconds(start)..UnixMicros::from_seconds(start + DAY));
        Ok(self.digest(&selection)?.total.stats.seen.map(|(_, last)| last))
    }

    fn writer(&mut self, source: &str) -> Result<Box<dyn InputWriter>, Error> {
        Ok(Box::new(FileWriter::new(self, source)?))
    }

    fn bookmark(&self, source: &str, path: &str) -> Result<Option<Bookmark>, Error> {
        Ok(writer::bookmark(&self.connection(), source, path)?.map(|(bookmark, _)| bookmark))
    }

    fn annotate(&mut self, seconds: i64, text: &str) -> Result<Annotation, Error> {
        self.write(|transaction| records::annotate(transaction, seconds, text))
    }

    fn annotations(&self) -> Result<Vec<Annotation>, Error> {
        self.read(records::annotations)
    }

    fn remove_annotation(&mut self, id: i64) -> Result<bool, Error> {
        let sql = "DELETE FROM annotations WHERE id = ?";
        self.write(|transaction| Ok(transaction.execute(sql, [id])? > 0))
    }

    fn keep_review(&mut self, class: ClassId, review: &KeptReview) -> Result<(), Error> {
        self.write(|transaction| records::keep_review(transaction, class, review))
    }

    fn reviews(&self) -> Result<BTreeMap<ClassId, KeptReview>, Error> {
        self.read(records::reviews)
    }

    fn clear_review(&mut self, class: ClassId) -> Result<bool, Error> {
        let sql = "DELETE FROM reviews WHERE class_id = ?";
        self.write(|transaction| Ok(transaction.execute(sql, [class.0.cast_signed()])? > 0))
    }

    fn keep_advice(&mut self, advice: &[(ClassId, KeptAdvice)]) -> Result<(), Error> {
        self.write(|transaction| records::keep_advice(transaction, advice))
    }

    fn advised_classes(&self) -> Result<Vec<ClassId>, Error> {
        self.read(records::advised_classes)
    }

    fn advice(&self, classes: &[ClassId]) -> Result<Vec<(ClassId, KeptAdvice)>, Error> {
        self.read(|snapshot| records::advice(snapshot, classes))
    }

    fn keep_pile_ups(&mut self, pile_ups: &[(String, PileUp)]) -> Result<(), Error> {
        self.write(|transaction| pile_ups::keep(transaction, pile_ups))
    }

    fn pile_ups(&self, selection: &Selection, limit: usize) -> Result<KeptPileUps, Error> {
        self.read(|snapshot| pile_ups::read(snapshot, selection, limit))
    }

    fn count_pruned(&self, to: Horizon) -> Result<(u64, u64), Error> {
        self.read(|snapshot| prune::count(snapshot, to))
    }

    fn prune(&mut self, to: Horizon) -> Result<(), Error> {
        prune::prune(self, to)
    }

    fn bytes(&self) -> Result<u64, Error> {
        let sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
        Ok(self.connection().query_row(sql, [], |row| row.get::<_, i64>(0))?.unsigned_abs())
    }
}
