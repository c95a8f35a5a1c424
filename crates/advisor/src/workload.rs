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
    /// The databases that it ran in, each with its calls.
    pub databases: Vec<(String, u64)>,
    pub calls: u64,
    pub total_seconds: Option<f64>,
    /// Mean per call.
    pub rows_examined: Option<f64>,
    /// Mean per call.
    pub rows_sent: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct QuerySample {
    pub sql: String,
    /// The database that the statement ran in, if the log names one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub database: Option<String>,
    pub truncated: bool,
}
