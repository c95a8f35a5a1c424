//! What goes into the advisor and what comes out. [`Advice`] is the `advise --format json` document.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Finding, IndexDefinition, Rewrite, TableOutline};

/// One class to advise on.
#[derive(Clone, Debug, Default, PartialEq)]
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Advice {
    pub schema_version: u32,
    pub server: Server,
    /// The index that removes the most load comes first.
    pub indexes: Vec<IndexAdvice>,
    /// To be applied after `indexes`, since a new index can be what makes an old one redundant.
    pub drops: Vec<DropAdvice>,
    /// One for each query that was given, in the same order.
    pub queries: Vec<QueryAdvice>,
    /// Indexes that the server's counters show no use of. Replicas may need them, so they are
    /// not among `drops`.
    pub unused: Vec<DropAdvice>,
    /// What was advised at first, and failed when it was measured on a copy.
    pub withdrawn: Vec<Withdrawn>,
    /// Sentences about the advice as a whole.
    pub notes: Vec<String>,
}

impl Advice {
    pub const SCHEMA_VERSION: u32 = 1;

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
        Self { drops, unused: Vec::new(), withdrawn: Vec::new(), ..part }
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

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Server {
    pub product: Product,
    /// Without the vendor's suffix, like `10.11.19`.
    pub version: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Product {
    #[serde(rename = "MySQL")]
    MySql,
    #[serde(rename = "MariaDB")]
    MariaDb,
}

impl Server {
    /// Reads the value of `VERSION()`.
    pub fn from_version(text: &str) -> Self {
        let product = if text.contains("MariaDB") { Product::MariaDb } else { Product::MySql };
        Self { product, version: text.split('-').next().unwrap_or(text).to_owned() }
    }

    /// Older servers accept `DESC` in a key and ignore it.
    pub(crate) fn has_descending_keys(&self) -> bool {
        let mut numbers = self.version.split('.').map(|part| part.parse::<u32>().unwrap_or(0));
        let version = (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0));
        match self.product {
            Product::MySql => version >= (8, 0),
            Product::MariaDb => version >= (10, 8),
        }
    }
}

/// Like `MariaDB 10.11.19`.
impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let product = match self.product {
            Product::MySql => "MySQL",
            Product::MariaDb => "MariaDB",
        };
        write!(f, "{product} {}", self.version)
    }
}

/// An index to add.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IndexAdvice {
    pub database: String,
    pub table: String,
    pub name: String,
    /// Bare names in key order. Prefix lengths and directions are in `definition`.
    pub columns: Vec<String>,
    /// It has no parts in advice that an earlier release kept.
    #[serde(default)]
    pub definition: IndexDefinition,
    /// Indexes that the server may have made for a foreign key, and that `ddl` keeps it from dropping.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub keeps: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub table_traits: Vec<crate::TableTrait>,
    /// The ids of the classes that it serves.
    pub classes: Vec<String>,
    /// One statement, without a closing `;`.
    pub ddl: String,
    /// The statement that takes `ddl` back.
    pub undo: String,
    /// Why these columns, in this order.
    pub reason: String,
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
    pub basis: Basis,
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
    pub table: String,
    pub index: String,
    #[serde(default)]
    pub definition: IndexDefinition,
    /// The name of the index, old or new, that takes over its work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaced_by: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub table_traits: Vec<crate::TableTrait>,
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
    /// False if the sample could not be understood, so that the lack of findings means nothing.
    pub analysed: bool,
    /// Empty when the sample was not explained; `note` then says why.
    pub plan: Vec<PlanStep>,
    /// The position in `plan` of the step that reads the most rows, if those are many.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub costly_step: Option<usize>,
    #[serde(default)]
    pub tables: Vec<TableOutline>,
    pub findings: Vec<Finding>,
    pub rewrites: Vec<Rewrite>,
    /// Why the query got no plan or no index.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// One row of `EXPLAIN`, from either server.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PlanStep {
    /// The number of the query block. Steps with the same number are joined, in order.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub select: Option<u64>,
    /// Like `SIMPLE` or `DEPENDENT SUBQUERY`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub select_type: Option<String>,
    /// The table's alias, or a name like `<derived2>`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub table: Option<String>,
    /// The access type, like `ALL`, `range` or `ref`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub access: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The server's estimate of the rows that the step reads.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows: Option<u64>,
    /// The server's estimate of the percentage of those rows that pass the conditions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub filtered: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extra: Option<String>,
}
