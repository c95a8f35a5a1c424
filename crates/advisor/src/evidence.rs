//! What a server is asked, and what it answered. The answers are plain data: saved as JSON, they
//! give the same advice again with no server.

mod counts;
mod dump;
mod examined;
mod explain;
mod guess;
mod inquiry;
mod probe;
mod snapshot;
mod statistics;
mod unanalysed;

use std::collections::BTreeMap;

pub(crate) use counts::Counts;
pub use dump::{DumpSource, StandIn};
pub(crate) use examined::{Cheap, Examined, Logged, Standing, Uncounted};
pub use explain::ExplainRow;
pub(crate) use guess::{RANGE_SHARE, UNKNOWN_ROWS};
pub use inquiry::Inquiry;
use serde::{Deserialize, Serialize};
pub use snapshot::{Snapshot, SnapshotError, SnapshotGaps, SnapshotSource};
pub(crate) use unanalysed::Unanalysed;

use crate::catalog::{Server, Table};
use crate::sql::{Explainable, SqlMode};
use crate::workload::Query;

/// A row of a result, as text.
pub type TextRow = Vec<Option<String>>;

/// Every question that was put to one server, with its answer.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Evidence {
    /// Only if it is a snapshot, or comes from one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snapshot_version: Option<u32>,
    /// The log is of smaller tables than the evidence is, so its rows and times tell nothing.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub ignores_logged_rows: bool,
    /// The classes that the questions were about.
    pub queries: Vec<Query>,
    /// `None` for a dump that does not name its server.
    pub server: Option<Server>,
    pub mode: SqlMode,
    /// For the samples that name none.
    pub database: Option<String>,
    /// Like `` `app`@`%` ``, for the GRANT that a denial calls for.
    pub account: Option<String>,
    pub coverage: Option<Coverage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stand_in: Option<StandIn>,
    pub answers: Answers,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Answers {
    functions: BTreeMap<String, Result<Vec<String>, Unanswered>>,
    relations: BTreeMap<String, Result<Relation, Unanswered>>,
    plans: BTreeMap<String, Result<Vec<ExplainRow>, Unanswered>>,
    counts: BTreeMap<String, Result<Vec<TextRow>, Unanswered>>,
}

/// What the server's slow log cannot show.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    pub long_query_seconds: f64,
    /// The share of the server's statement time that went to queries which never took that long.
    /// `None` without performance_schema.
    pub unlogged_share: Option<f64>,
}

/// What a name stands for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Relation {
    Table(Box<Table>),
    /// The definition is empty if the account may not see it.
    View(String),
    /// A sequence, or a view that is part of the server.
    Other,
    /// It does not exist, or the account has no privilege on it.
    Unseen,
}

/// Why a question has no answer. Each message continues "Not analysed, because".
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum Unanswered {
    #[error("there is no server to ask")]
    NoServer,
    #[error("the dump's {table} is of another database than {database}; dump that one too")]
    OtherDatabase { database: String, table: String },
    #[error("the log names no database, and the dump has {table} in several; dump only the one")]
    SeveralDatabases { table: String },
    #[error("the recorded evidence does not cover it")]
    NotRecorded,
    #[error("--no-probe turns counting off")]
    ProbesOff,
    #[error("the time for counting rows ran out")]
    OverBudget,
    #[error("the server took more than {seconds} seconds, and was told to stop")]
    Slow { seconds: u64 },
    #[error("a table stayed locked for more than {seconds} second")]
    Locked { seconds: u64 },
    /// Another could be opened.
    #[error("the connection was lost")]
    Interrupted,
    #[error("the connection was lost: {0}")]
    Lost(String),
    #[error("the server answered: {message} (error {number}){}", next_step(*number))]
    Error { number: u16, message: String },
}

fn next_step(error_number: u16) -> &'static str {
    const NO_DATABASE: u16 = 1046;
    if error_number == NO_DATABASE { "; end the URL of --dsn with /DATABASE" } else { "" }
}

/// Answers the questions that the evidence does not hold yet.
pub trait EvidenceSource {
    /// The stored functions that the account can see, in lower case. Fails if the database cannot
    /// be entered.
    fn functions(&mut self, database: &str) -> Result<Vec<String>, Unanswered>;
    /// `database` is empty if nothing names one.
    fn relation(&mut self, database: &str, name: &str) -> Result<Relation, Unanswered>;
    fn explain(
        &mut self,
        database: Option<&str>,
        statement: &Explainable,
    ) -> Result<Vec<ExplainRow>, Unanswered>;
    fn count(&mut self, probe: &Explainable) -> Result<Vec<TextRow>, Unanswered>;
}

impl Evidence {
    pub fn tables(&self) -> impl Iterator<Item = &Table> {
        self.answers.relations.values().filter_map(|relation| match relation {
            Ok(Relation::Table(table)) => Some(&**table),
            _ => None,
        })
    }
}

impl Unanswered {
    fn is_error(&self, numbers: &[u16]) -> bool {
        matches!(self, Self::Error { number, .. } if numbers.contains(number))
    }
}
