//! The result: ranked rows, and the figures of all events.

use crate::{
    Axis, ClassId, GroupBy, Latencies, Mix, Notice, Order, Pattern, Sample, Samples, Stats,
    Timeline, UnixMicros,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Digest {
    /// Of all events that pass the filter, listed or not.
    pub total: Figures,
    pub classes: u64,
    pub rows: Vec<RankedRow>,
    /// If the selection asked for them, the classes with the most load and their ranks by that,
    /// whatever is listed.
    pub heaviest: Vec<RankedRow>,
    /// How many rows pass the search, listed or not.
    pub matches: usize,
    pub other: Option<Other>,
    /// `None` if no event has a time.
    pub axis: Option<Axis>,
    pub group_by: GroupBy,
    /// The order that was used, which is by count where the input has no times.
    pub order: Order,
    /// Of all classes, listed or not, the heaviest first. Empty under any other grouping.
    pub patterns: Vec<Pattern>,
    pub notices: Vec<Notice>,
}

impl Digest {
    pub const MAX_HEAVIEST: usize = 50;
}

/// A class, or whatever else the events are grouped by.
#[derive(Clone, Debug, PartialEq)]
pub struct RankedRow {
    /// From 1, among all rows.
    pub rank: usize,
    pub id: ClassId,
    /// The fingerprint, or the name of the table, database, user, host, source or tag.
    pub name: String,
    pub figures: Figures,
    pub tables: Vec<String>,
    /// One of the events that the figures count.
    pub sample: Option<Sample>,
    /// Where a store has kept none of those, an event of the class from outside the filter.
    pub example: Option<Sample>,
    /// Empty unless the selection asked for them, and the row is a class.
    pub samples: Samples,
    /// If the selection asked for them.
    pub latencies: Option<Latencies>,
    /// Only a table has one.
    pub mix: Option<Mix>,
    /// Only a store has one.
    pub review: Option<Review>,
    /// Some of its events may be counted among the other rows, because of the cap on classes.
    pub partial: bool,
}

impl RankedRow {
    /// The row of the events that have no table, database, user or host to be grouped by.
    pub const UNNAMED: &str = "(none)";
}

/// What someone has said of a class.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Review {
    pub state: ReviewState,
    pub note: String,
    pub made: UnixMicros,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ReviewState {
    Reviewed,
    Ignored,
    /// Reviewed, and worse since.
    Regressed,
}

impl ReviewState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Reviewed => "reviewed",
            Self::Ignored => "ignored",
            Self::Regressed => "regressed",
        }
    }
}

/// A mark in time, such as a release.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Annotation {
    pub id: i64,
    /// A whole second, like the times of the stored events.
    pub time: UnixMicros,
    pub text: String,
}

/// The rows that are not listed, together. A statement counts once, however many such tables it has.
#[derive(Clone, Debug, PartialEq)]
pub struct Other {
    pub rows: u64,
    pub figures: Figures,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Figures {
    pub stats: Stats,
    pub timeline: Timeline,
    /// Events by name, the most frequent first. Events that have none are left out.
    pub databases: Vec<(String, u64)>,
    pub users: Vec<(String, u64)>,
    pub hosts: Vec<(String, u64)>,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot order by `{name}`: these events have no such metric; use one of {}", ["count"].iter().chain(.known).copied().collect::<Vec<_>>().join(", "))]
pub struct UnknownMetric {
    pub name: String,
    pub known: Vec<&'static str>,
}
