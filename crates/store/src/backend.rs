//! What a database must do to be a store. All that can be said in terms of this is written once,
//! in [`crate::Store`], and `tests/conformance` holds each implementation to the same answers.

use std::collections::BTreeMap;

use slowlens_core::{
    Annotation, Bookmark, Choices, ClassId, Digest, PileUp, Sample, Samples, Selection, UnixMicros,
};

use crate::ingest::{EventBatch, WriteOptions};
use crate::review::KeptReview;
use crate::window::Horizon;
use crate::{Error, Ingested, Interrupter, KeptAdvice, KeptPileUps};

/// Times are in seconds.
pub(crate) trait Backend: Send {
    /// With no reviews. A batch that is committed meanwhile is seen whole or not at all.
    fn digest(&self, selection: &Selection) -> Result<Digest, Error>;
    /// The slowest kept events that pass the filter, each with another text.
    fn samples(&self, selection: &Selection, count: usize) -> Result<Vec<Sample>, Error>;
    /// Of the classes that the filter lists, from the kept events that pass it.
    fn class_samples(&self, selection: &Selection) -> Result<Vec<(ClassId, Samples)>, Error>;
    fn names(&self) -> Result<Choices, Error>;
    fn version(&self) -> Result<String, Error>;
    fn interrupter(&self) -> Interrupter;
    /// Another connection to the same events, if reading with two is quicker.
    fn second_reader(&self) -> Option<Box<dyn Backend>> {
        None
    }
    fn horizon(&self) -> Result<Horizon, Error>;
    /// The last minute with events that starts before this second, and the first that does not.
    /// Where only hours are left, they stand in for minutes.
    fn minutes_beside(&self, seconds: i64) -> Result<(Option<i64>, Option<i64>), Error>;
    fn newest_event(&self) -> Result<Option<UnixMicros>, Error>;

    fn writer(&mut self, source: &str) -> Result<Box<dyn InputWriter>, Error>;
    fn bookmark(&self, source: &str, path: &str) -> Result<Option<Bookmark>, Error>;

    /// The same text at the same second is one annotation.
    fn annotate(&mut self, seconds: i64, text: &str) -> Result<Annotation, Error>;
    /// In order of time, and then of id.
    fn annotations(&self) -> Result<Vec<Annotation>, Error>;
    fn remove_annotation(&mut self, id: i64) -> Result<bool, Error>;

    fn keep_review(&mut self, class: ClassId, review: &KeptReview) -> Result<(), Error>;
    fn reviews(&self) -> Result<BTreeMap<ClassId, KeptReview>, Error>;
    fn clear_review(&mut self, class: ClassId) -> Result<bool, Error>;

    /// Past `MAX_KEPT` of a class, the oldest go.
    fn keep_advice(&mut self, advice: &[(ClassId, KeptAdvice)]) -> Result<(), Error>;
    fn advised_classes(&self) -> Result<Vec<ClassId>, Error>;
    /// The oldest first.
    fn advice(&self, classes: &[ClassId]) -> Result<Vec<(ClassId, KeptAdvice)>, Error>;

    /// Each with its source. This migrates a store of format 1.
    fn keep_pile_ups(&mut self, pile_ups: &[(String, PileUp)]) -> Result<(), Error>;
    /// None in a store of format 1, and none that started before the horizon expired.
    fn pile_ups(&self, selection: &Selection, limit: usize) -> Result<KeptPileUps, Error>;

    /// How many events a move to this horizon would roll up, and how many it would expire.
    fn count_pruned(&self, to: Horizon) -> Result<(u64, u64), Error>;
    /// A horizon never moves back.
    fn prune(&mut self, to: Horizon) -> Result<(), Error>;
    fn bytes(&self) -> Result<u64, Error>;
}

/// Writes the batches of one input. What it has not committed is gone when it is dropped, and after
/// a failure it is of no more use.
pub(crate) trait InputWriter: Send {
    /// Greater than the sequence of any stored sample of the source.
    fn first_sequence(&self) -> u64;
    /// Says that the events to come are those that follow the bookmark of this path.
    fn resume(&mut self, path: &str) -> Result<(), Error>;
    /// Returns the counts of all batches so far.
    fn write(&mut self, batch: &EventBatch, turn: WriteOptions<'_>) -> Result<Ingested, Error>;
}
