//! What the advisor knows of a table, whichever way it was learned.

pub(crate) mod dump;
mod server;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
pub use server::{Product, Server};

/// A base table. Views have none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Table {
    pub database: String,
    /// Where one application runs in many databases, the one that stands for them all.
    #[serde(skip)]
    pub tenants: Option<String>,
    pub name: String,
    pub engine: Engine,
    /// The server's estimate.
    pub rows: Option<u64>,
    pub columns: Vec<Column>,
    pub indexes: Vec<Index>,
    pub foreign_keys: Vec<ForeignKey>,
    /// Whether MariaDB keeps the history of its rows.
    pub is_versioned: bool,
    /// The least and the greatest value of the primary key's first column, if that is an integer.
    pub key_range: Option<(i128, i128)>,
    /// The mean size of a stored row.
    pub row_bytes: Option<u64>,
    /// `None` unless the server counts it.
    pub activity: Option<Activity>,
    /// When it was made or last altered, in Unix seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub altered_seconds: Option<i64>,
    /// By column, where no query's values were counted. With any at all, `rows` is no mere guess:
    /// it is absent only for a table that production does not have yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub statistics: Option<BTreeMap<String, ColumnStatistics>>,
}

/// How a column's values share the rows. It names none of them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ColumnStatistics {
    pub distinct: u64,
    pub null_share: f64,
    /// Of the rows, those with the most common value.
    pub top_share: f64,
}

/// The rows of a table that were read and written by all queries, slow or not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Activity {
    /// How long the counters have run. They start again with the server, and with most ALTERs.
    pub age_seconds: u64,
    pub read: u64,
    pub inserted: u64,
    pub updated: u64,
    pub deleted: u64,
    /// The names of the indexes through which no row was read or written.
    pub idle_indexes: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Engine {
    /// `compact` stands for the COMPACT and REDUNDANT row formats.
    InnoDb { page_bytes: u32, compact: bool },
    /// MyISAM or Aria.
    MyIsam,
    #[default]
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    pub kind: ColumnKind,
    /// In lower case and without a length, like `datetime` or `varchar`.
    pub data_type: String,
    pub unsigned: bool,
    pub nullable: bool,
    pub collation: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ColumnKind {
    Integer,
    /// Any other number, a date or a time.
    Scalar,
    /// ENUM or SET, whose index serves equalities and no ranges.
    Enum,
    /// Characters or bytes. `blob` marks TEXT and BLOB, which an index holds only by a prefix.
    String {
        max_bytes: u64,
        bytes_per_char: u32,
        blob: bool,
    },
    /// JSON, spatial and unknown types.
    Unindexable,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Index {
    pub name: String,
    pub unique: bool,
    /// `None` unless this is a visible B-tree on plain columns. Any other index is neither
    /// counted on nor dropped.
    pub parts: Option<Vec<KeyPart>>,
    /// What a visible functional index starts with.
    pub expression: Option<String>,
    /// `USING HASH`, which in MariaDB marks a unique key that is too long for a B-tree.
    pub hashed: bool,
    pub comment: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct KeyPart {
    /// A position in [`Table::columns`].
    pub column: usize,
    /// In characters.
    pub prefix: Option<u32>,
    pub descending: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ForeignKey {
    pub name: String,
    pub is_to_itself: bool,
    /// Positions in [`Table::columns`].
    pub columns: Vec<usize>,
}

impl Column {
    pub(crate) fn is_string(&self) -> bool {
        matches!(self.kind, ColumnKind::String { .. })
    }
}

impl KeyPart {
    pub(crate) fn whole(column: usize) -> Self {
        Self { column, prefix: None, descending: false }
    }
}

impl Table {
    /// A scan of fewer rows costs too little to be a finding or to earn an index.
    pub(crate) const TINY_ROWS: u64 = 1000;

    /// The position of a column. Column names ignore case on every server.
    pub fn column(&self, name: &str) -> Option<usize> {
        let name = name.to_lowercase();
        self.columns.iter().position(|column| column.name.to_lowercase() == name)
    }

    /// Empty if the table has none.
    pub fn primary_key(&self) -> &[KeyPart] {
        let primary = self.indexes.iter().find(|index| index.name == "PRIMARY");
        primary.and_then(|index| index.parts.as_deref()).unwrap_or_default()
    }

    /// Whether this is one of the server's own tables, which are not the user's to alter.
    pub fn is_system(&self) -> bool {
        is_system_database(&self.database)
    }

    pub(crate) fn statistics_of(&self, column: usize) -> Option<ColumnStatistics> {
        self.statistics.as_ref()?.get(&self.columns[column].name).copied()
    }

    /// Like `shop.clients`, for sentences.
    pub(crate) fn label(&self) -> String {
        if self.database.is_empty() {
            self.name.clone()
        } else {
            format!("{}.{}", self.database, self.name)
        }
    }

    pub(crate) fn is_alterable(&self) -> bool {
        !self.is_system() && self.engine != Engine::Other
    }

    pub(crate) fn usable_indexes(&self) -> impl Iterator<Item = (&Index, &[KeyPart])> {
        self.indexes.iter().filter_map(|index| Some((index, index.parts.as_deref()?)))
    }

    /// The same for every tenant's copy of a table.
    pub(crate) fn identity(&self) -> (&str, &str) {
        (self.tenants.as_ref().unwrap_or(&self.database), &self.name)
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || self.identity() == other.identity()
    }

    /// The same table, or a tenant's copy of it that has the same indexes too.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        self.is(other)
            && self.indexes.len() == other.indexes.len()
            && self.indexes.iter().all(|index| other.indexes.contains(index))
    }

    pub(crate) fn can_index_whole(&self, column: usize) -> bool {
        self.columns[column].kind != ColumnKind::Unindexable && self.prefix_limit(column).is_none()
    }

    pub(crate) fn is_unique(&self, column: usize) -> bool {
        let mut keys = self.usable_indexes().filter(|(index, _)| index.unique);
        keys.any(|(_, key)| matches!(key, [only] if only.column == column))
    }

    /// The key that the rows are stored in, and that ends every other index.
    pub(crate) fn clustered_key(&self) -> &[KeyPart] {
        if matches!(self.engine, Engine::InnoDb { .. }) { self.primary_key() } else { &[] }
    }

    /// What an index really holds: its own parts, then the rest of the clustered key.
    pub(crate) fn extended(&self, key: &[KeyPart]) -> Vec<KeyPart> {
        let hidden = |part: &&KeyPart| key.iter().all(|own| own.column != part.column);
        key.iter().chain(self.clustered_key().iter().filter(hidden)).copied().collect()
    }

    pub(crate) fn max_key_bytes(&self) -> u64 {
        match self.engine {
            Engine::InnoDb { page_bytes, .. } => (u64::from(page_bytes) * 3 / 16).min(3072),
            Engine::MyIsam | Engine::Other => 1000,
        }
    }

    /// The longest prefix that an index can hold of a column, if it cannot hold all of it.
    pub(crate) fn prefix_limit(&self, column: usize) -> Option<u32> {
        let ColumnKind::String { max_bytes, bytes_per_char, blob } = self.columns[column].kind
        else {
            return None;
        };
        let limit = match self.engine {
            Engine::InnoDb { compact: true, .. } => 767,
            // The margin is for the length and NULL bytes, which MyISAM counts.
            Engine::MyIsam => self.max_key_bytes() - 4,
            _ => self.max_key_bytes(),
        };
        (blob || max_bytes > limit).then(|| limit.min(max_bytes) as u32 / bytes_per_char.max(1))
    }

    /// An upper bound on the bytes that a part takes in a key.
    pub(crate) fn part_bytes(&self, part: KeyPart) -> u64 {
        let overhead = if self.engine == Engine::MyIsam { 3 } else { 0 };
        overhead
            + match self.columns[part.column].kind {
                ColumnKind::String { max_bytes, bytes_per_char, .. } => {
                    part.prefix.map_or(max_bytes, |chars| u64::from(chars * bytes_per_char))
                }
                ColumnKind::Integer | ColumnKind::Enum => 8,
                ColumnKind::Scalar | ColumnKind::Unindexable => 32,
            }
    }
}

pub(crate) fn is_system_database(name: &str) -> bool {
    ["mysql", "sys", "information_schema", "performance_schema"].contains(&name)
}

/// A name in backticks.
pub fn quote(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

/// A table's name with its database, each in backticks.
pub fn qualified(table: &Table) -> String {
    quote_table(&table.database, &table.name)
}

/// The database is empty where neither the log nor the dump names it.
pub fn quote_table(database: &str, table: &str) -> String {
    if database.is_empty() { quote(table) } else { format!("{}.{}", quote(database), quote(table)) }
}
