//! Events, and the statistics that a digest makes of them. This crate does no I/O.
//!
//! Every statistic is made of integers and merges in any order, so minutes, inputs and servers add
//! up to exactly what their events give when read together.

mod aggregator;
mod bookmark;
mod counts;
mod detectors;
mod diff;
mod digest;
mod event;
mod filter;
mod latencies;
mod literals;
mod metric;
mod mix;
mod names;
mod notice;
mod outlier;
mod pattern;
mod pile_up;
mod profile;
mod queues;
mod recorder;
mod remarks;
mod runs;
mod sample;
mod samples;
mod search;
mod selection;
mod sketch;
mod stats;
mod summary;
mod time;
mod timeline;

pub use aggregator::{Aggregator, GroupKey, Merged, Ranking, Sender, Shard};
pub use bookmark::Bookmark;
pub use detectors::Detectors;
pub use diff::{Change, Compared, Diff, Observed};
pub use digest::{
    Annotation, Digest, Figures, Other, RankedRow, Review, ReviewState, UnknownMetric,
};
pub use event::{Client, Event, Origin, Sink, TotalsSink};
pub use filter::{Filter, TableScope};
pub use jiff::tz::TimeZone;
pub use latencies::Latencies;
pub use literals::without_raw_controls;
pub use metric::{Metric, Unit};
pub use mix::Mix;
pub use names::{NameId, NameTable};
pub use notice::Notice;
pub use outlier::Outlier;
pub use pattern::{Pattern, PatternKind, Waits};
pub use pile_up::{Blocker, LockKind, PileUp};
pub use queues::{Queued, Queues, TableLocker};
pub use recorder::{Execution, Recorder};
pub use remarks::{Remark, Remarks};
pub use runs::{RunLengths, Runs};
pub use sample::{KeptEvent, MAX_SAMPLE_BYTES, Rank, Sample};
pub use samples::{DatabaseSamples, Sampler, Samples, TYPICAL_SAMPLES};
pub use search::Search;
pub use selection::{Choices, GroupBy, Limit, Order, Selection, SelectionError, Statistic};
pub use sketch::Sketch;
pub use slowlens_fingerprint::{ClassId, NameDigits, SqlBuffer, Tags};
pub use stats::Stats;
pub use summary::{Spread, Summary};
pub use time::{Moment, UnixMicros, parse_duration, parse_zone};
pub use timeline::{Axis, Point, Timeline};
