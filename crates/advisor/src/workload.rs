//! What goes into the advisor: the classes of a log, each with its samples and its figures.

use serde::{Deserialize, Serialize};

/// One class to advise on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Query {
    pub id: String,
    pub fingerprint: String,
    /// The slowest event.
    pub sample: QuerySample,
    /// Events drawn without bias, each of which stands for as many calls as any other.
    pub typical: Vec<QuerySample>,
    /// Of a few of its databases, if it ran in several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub by_database: Vec<QuerySamples>,
    /// The databases that it ran in, each with its calls.
    pub databases: Vec<(String, u64)>,
    pub calls: u64,
    /// Waits included.
    pub total_seconds: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waiting: Option<Waiting>,
    /// Mean per call.
    pub rows_examined: Option<f64>,
    /// Mean per call.
    pub rows_sent: Option<f64>,
}

/// The samples of a class in one database.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct QuerySamples {
    pub slowest: QuerySample,
    pub typical: Vec<QuerySample>,
}

/// What the log shows of a class's waits for locks. No index gains any of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Waiting {
    /// Those with a long wait.
    pub calls: u64,
    pub seconds: f64,
}

impl Query {
    /// With less work than this in all, and for each call, a class is not worth altering a table for.
    const TRIVIAL_SECONDS: f64 = 1.0;
    const TRIVIAL_CALL_SECONDS: f64 = 0.1;

    pub(crate) fn working_seconds(&self) -> Option<f64> {
        Some((self.total_seconds? - self.waiting.map_or(0.0, |waiting| waiting.seconds)).max(0.0))
    }

    /// The part of its time that it waited.
    pub(crate) fn waiting_share(&self) -> Option<f64> {
        let total = self.total_seconds.filter(|&seconds| seconds > 0.0)?;
        Some((self.waiting?.seconds / total).min(1.0))
    }

    /// Whether it is among the slow only for its waits.
    pub(crate) fn has_only_waited(&self) -> bool {
        let most = Self::TRIVIAL_SECONDS.min(Self::TRIVIAL_CALL_SECONDS * self.calls as f64);
        self.waiting.is_some_and(|waiting| waiting.calls >= self.calls.div_ceil(2))
            && self.working_seconds().is_some_and(|seconds| seconds < most)
    }
}

/// The part of a class's calls that its slowest sample stands for, if that reads `most` rows and the
/// typical ones `usual`. A few draws can miss the heavy values. The log's mean tells how many calls have them.
pub(crate) fn heavy_share(logged_mean: Option<f64>, usual: f64, most: f64, calls: f64) -> f64 {
    match logged_mean {
        Some(mean) if most > usual => ((mean - usual) / (most - usual)).min(0.5).max(1.0 / calls),
        _ => 1.0 / calls,
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct QuerySample {
    pub sql: String,
    /// The database that the statement ran in, if the log names one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub database: Option<String>,
    pub truncated: bool,
}
