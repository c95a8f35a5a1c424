//! What comes out of the advisor. [`Advice`] is the `advise --format json` document.

use std::collections::HashSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::applied::IndexVerdict;
use super::ddl::IndexDefinition;
use super::migration::TableTrait;
use super::outline::TableOutline;
use crate::catalog::{Server, Table};
use crate::evidence::ExplainRow;
use crate::findings::{Finding, FindingKind};
use crate::workload::QuerySample;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Advice {
    pub schema_version: u32,
    pub server: Server,
    /// A dump did not name its server, so `server` is the usual one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub assumed_server: bool,
    /// Whether the server went away during the run, and could not be reached again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lost_server: bool,
    /// The index that removes the most load comes first.
    pub indexes: Vec<IndexAdvice>,
    /// What `--budget` left out, and would gain the most. It is no part of the changes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub next_indexes: Vec<IndexAdvice>,
    /// To be applied after `indexes`, since a new index can be what makes an old one redundant.
    pub drops: Vec<DropAdvice>,
    /// One for each query that was given, in the same order.
    pub queries: Vec<QueryAdvice>,
    /// Indexes that the server's counters show no use of. Replicas may need them, so they are
    /// not among `drops`.
    pub unused: Vec<DropAdvice>,
    /// What was advised at first, and failed when it was measured on a copy.
    pub withdrawn: Vec<Withdrawn>,
    /// On the indexes that a store has earlier advice on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub verdicts: Vec<IndexVerdict>,
    /// Sentences about the advice as a whole.
    pub notes: Vec<String>,
}

impl Advice {
    pub const SCHEMA_VERSION: u32 = 1;

    /// Why the run as a whole has failed, if it has. The notes of its queries have the causes.
    pub fn failure(&self) -> Option<&'static str> {
        if self.lost_server {
            Some("the server was lost before every query was analysed")
        } else if !self.queries.is_empty() && self.queries.iter().all(|query| !query.analysed) {
            Some("no query could be analysed")
        } else {
            None
        }
    }

    /// The indexes that pay only together with a rewrite, each once.
    pub fn needs(&self) -> Vec<&IndexAdvice> {
        let rewrites = self.queries.iter().flat_map(|query| &query.rewrites);
        let mut seen = HashSet::new();
        rewrites.flat_map(|rewrite| &rewrite.needs).filter(|need| seen.insert(&need.ddl)).collect()
    }

    /// Takes accounts, addresses and the server's errors out of the notes, for others to read.
    pub fn conceal(&mut self) {
        for query in &mut self.queries {
            query.note = query.public_note.take().or(query.note.take());
        }
    }

    /// What concerns some classes: their queries, the indexes that serve them, and the drops on their tables.
    pub fn of_classes(&self, ids: &[&str]) -> Self {
        let mut part = self.clone();
        part.queries.retain(|query| ids.contains(&&*query.id));
        part.indexes.retain(|index| index.classes.iter().any(|class| ids.contains(&&**class)));
        let tables: Vec<_> =
            part.indexes.iter().map(|index| (&index.database, &index.table)).collect();
        // A drop may rest on any of the table's new indexes, so it is shown only with all of them.
        let is_whole = |table| {
            let on_table = |indexes: &[IndexAdvice]| {
                indexes.iter().filter(|index| (&index.database, &index.table) == table).count()
            };
            on_table(&part.indexes) == on_table(&self.indexes)
        };
        let concerns = |drop: &&DropAdvice| {
            tables.iter().any(|&table| table == (&drop.database, &drop.table) && is_whole(table))
        };
        let drops = self.drops.iter().filter(concerns).cloned().collect();
        Self { drops, next_indexes: Vec::new(), unused: Vec::new(), withdrawn: Vec::new(), ..part }
    }

    /// Joins parts that [`Self::of_classes`] gave.
    pub fn merge(&mut self, other: Self) {
        fn extend<T>(list: &mut Vec<T>, more: Vec<T>, key: fn(&T) -> &String) {
            let new: Vec<_> = more
                .into_iter()
                .filter(|item| list.iter().all(|known| key(known) != key(item)))
                .collect();
            list.extend(new);
        }
        extend(&mut self.queries, other.queries, |query| &query.id);
        extend(&mut self.indexes, other.indexes, |index| &index.ddl);
        extend(&mut self.drops, other.drops, |drop| &drop.ddl);
        extend(&mut self.notes, other.notes, |note| note);
    }
}

/// An index to add.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IndexAdvice {
    pub database: String,
    /// All the databases that it is for, where those are several. `ddl` is for `database` alone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub databases: Vec<String>,
    pub table: String,
    pub name: String,
    /// Bare names in key order. Prefix lengths and directions are in `definition`.
    pub columns: Vec<String>,
    /// It has no parts in advice that an earlier release kept.
    #[serde(default)]
    pub definition: IndexDefinition,
    /// What the index of this name is now, where `ddl` rebuilds it with more columns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub widens: Option<IndexDefinition>,
    /// Indexes that the server may have made for a foreign key, and that `ddl` keeps it from dropping.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub keeps: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub table_traits: Vec<TableTrait>,
    /// The ids of the classes that it serves.
    pub classes: Vec<String>,
    /// One statement, without a closing `;`.
    pub ddl: String,
    /// The statement that takes `ddl` back.
    pub undo: String,
    /// Why these columns, in this order.
    pub reason: String,
    /// Which writes have to keep it current.
    #[serde(default)]
    pub write_cost: String,
    /// Rows read per call, as a mean over the calls of `classes`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows_before: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows_after: Option<u64>,
    /// Time per call on the copy, likewise. Only measured advice has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds_before: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds_after: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size_bytes: Option<u64>,
    /// Its cost to writes. Only measured advice has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub insert_time: Option<InsertTime>,
    pub basis: Basis,
}

/// The time to insert one row of many on the copy: as the table is, and with a new index in the
/// place of any that it replaces.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct InsertTime {
    pub seconds_before: f64,
    pub seconds_after: f64,
}

/// Where the figures of a piece of advice come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    /// From plans, counts of the logged values, or the log alone. Nothing was built or run.
    Estimated,
    /// The queries were run on a copy, before and after.
    Measured,
}

impl fmt::Display for Basis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Estimated => "estimated",
            Self::Measured => "measured",
        })
    }
}

/// An index that another makes redundant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DropAdvice {
    pub database: String,
    /// All the databases that it is for, where those are several. `ddl` is for `database` alone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub databases: Vec<String>,
    pub table: String,
    pub index: String,
    #[serde(default)]
    pub definition: IndexDefinition,
    /// The name of the index, old or new, that takes over its work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaced_by: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub table_traits: Vec<TableTrait>,
    /// One statement, without a closing `;`.
    pub ddl: String,
    /// The statement that takes `ddl` back.
    pub undo: String,
    pub reason: String,
    pub basis: Basis,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Withdrawn {
    /// The DDL or the rewrite.
    pub sql: String,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QueryAdvice {
    pub id: String,
    pub fingerprint: String,
    pub sample: QuerySample,
    #[serde(default)]
    pub outcome: Outcome,
    /// False if the sample could not be understood, so that the lack of findings means nothing.
    pub analysed: bool,
    /// Empty when the sample was not explained; `note` then says why.
    pub plan: Vec<ExplainRow>,
    /// The position in `plan` of the step that reads the most rows, if those are many.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub costly_step: Option<usize>,
    #[serde(default)]
    pub tables: Vec<TableOutline>,
    pub findings: Vec<Finding>,
    pub rewrites: Vec<Rewrite>,
    /// The next best rewrites, which are offered only if a copy shows them to be faster.
    #[serde(skip)]
    pub alternatives: Vec<Rewrite>,
    /// The reason for any outcome but a cure, and what the evidence lacked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// What may stand in for a `note` that can hold an account, an address or a value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub public_note: Option<String>,
}

impl QueryAdvice {
    /// Whether a scan of one of its tables could be a finding.
    pub fn reads_large_table(&self) -> bool {
        self.findings.iter().any(|finding| finding.kind != FindingKind::NoFittingIndex)
            || self.tables.iter().any(|table| table.rows >= Some(Table::TINY_ROWS))
    }
}

/// How the advice on a class ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// By the indexes that name it, by its rewrite, or by both.
    Cured,
    WellServed,
    /// Also stands for any outcome in advice that an earlier release kept.
    #[default]
    NoCure,
    NotAnalysed,
}

/// A cheaper statement that returns the same rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rewrite {
    pub sql: String,
    /// What was changed and why, and any case in which the rows could differ.
    pub reason: String,
    /// The indexes that pay only together with it.
    #[serde(default)]
    pub needs: Vec<IndexAdvice>,
    /// Rows read for the sample.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows_before: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows_after: Option<u64>,
    /// Its time on the copy. Only measured advice has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds_before: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds_after: Option<f64>,
    pub basis: Basis,
}
