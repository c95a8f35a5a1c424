//! What an index costs to keep: its space, and its share of every write.

use std::collections::HashSet;

use slowlens_fingerprint::{Lexer, Token};

use crate::catalog::{ColumnKind, KeyPart, Table};
use crate::cost::{NewIndex, Planner};
use crate::workload::Query;

/// Keeping one index current for one written row, in rows of a scan.
const WRITE: f64 = 15.0;
/// Holding as many bytes as a row has, for the time that the log covers.
const SPACE: f64 = 0.02;
/// The counters of a server that has just started tell of its loading and warming up.
pub(crate) const MIN_AGE_SECONDS: u64 = 24 * 60 * 60;
const UNKNOWN_ROW_BYTES: u64 = 150;
const ENTRY_HEADER_BYTES: u64 = 6;

/// A logged statement that writes to a table. All names are in lower case.
pub(crate) struct Write {
    /// The names before SET or the values, among which is that of the table.
    targets: HashSet<String>,
    /// `None` if whole rows are added or removed.
    assigned: Option<HashSet<String>>,
    calls: f64,
}

pub(super) struct Charges<'c, 'a> {
    pub writes: &'c [Write],
    pub planners: &'c [Planner<'a>],
}

impl Write {
    pub fn of(query: &Query) -> Option<Self> {
        let tokens = Lexer::new(query.sample.sql.as_bytes()).filter(|token| !token.is_comment());
        let mut tokens = tokens.take(2000);
        let verb =
            tokens.next().filter(|t| t.is_any(&["insert", "replace", "update", "delete"]))?;
        let name = |token: &Token| Some(token.name()?.to_lowercase());
        let ends = ["set", "values", "value", "select", "where", "join", "("];
        let targets = tokens.by_ref().take_while(|token| !token.is_any(&ends));
        let targets = targets.filter_map(|token| name(&token)).collect();
        let assigned = verb.is("update").then(|| {
            let clause: Vec<Token> = tokens.take_while(|token| !token.is("where")).collect();
            clause.windows(2).filter(|pair| pair[1].is("=")).filter_map(|p| name(&p[0])).collect()
        });
        Some(Self { targets, assigned, calls: query.calls as f64 })
    }

    fn assigns(&self, table: &Table, column: usize) -> bool {
        let name = table.columns[column].name.to_lowercase();
        self.assigned.as_ref().is_some_and(|assigned| assigned.contains(&name))
    }
}

impl Charges<'_, '_> {
    /// For the time that the log covers. A key that replaces an index pays only the difference.
    pub fn of(&self, new: &NewIndex) -> f64 {
        let credit =
            new.extended().map(|(_, old)| self.keeping(new.table, old)).fold(0.0, f64::max);
        self.keeping(new.table, &new.key) - credit
    }

    /// Whether a logged UPDATE sets the column.
    pub fn is_updated(&self, table: &Table, column: usize) -> bool {
        self.writes_to(table).any(|write| write.assigns(table, column))
    }

    pub fn size_bytes(&self, table: &Table, key: &[KeyPart]) -> u64 {
        let reads = self.planners.iter().flat_map(Planner::each_read);
        let rows = reads.filter(|d| d.table.is(table)).map(|counted| counted.counts.rows).max();
        let parts = table.extended(key).into_iter().map(|part| stored_bytes(table, part));
        // A page is built a sixteenth empty.
        rows.unwrap_or(0).saturating_mul(ENTRY_HEADER_BYTES + parts.sum::<u64>()) / 15 * 16
    }

    /// The logged calls that would have to change an index.
    pub fn logged_writes(&self, table: &Table, key: &[KeyPart]) -> f64 {
        let touches = |write: &&Write| {
            write.assigned.is_none() || key.iter().any(|part| write.assigns(table, part.column))
        };
        self.writes_to(table).filter(touches).map(|write| write.calls).sum()
    }

    fn keeping(&self, table: &Table, key: &[KeyPart]) -> f64 {
        let row_bytes = table.row_bytes.filter(|&bytes| bytes > 0).unwrap_or(UNKNOWN_ROW_BYTES);
        let space = self.size_bytes(table, key) as f64 / row_bytes as f64;
        let logged = self.logged_writes(table, key);
        space * SPACE + logged.max(self.counted_writes(table).unwrap_or(0.0)) * WRITE
    }

    /// A slow log misses most writes. The server's counters tell how many come with so many reads.
    fn counted_writes(&self, table: &Table) -> Option<f64> {
        let activity = table.activity.as_ref().filter(|a| a.age_seconds >= MIN_AGE_SECONDS)?;
        let reads = |planner: &&Planner| planner.each_read().any(|counted| counted.table.is(table));
        let examined = |planner: &Planner| Some(planner.examined.logged.examined? * planner.calls);
        let logged: f64 = self.planners.iter().filter(reads).filter_map(examined).sum();
        // Most updates leave any one index alone.
        let written =
            activity.inserted as f64 + activity.deleted as f64 + activity.updated as f64 / 4.0;
        Some(written * (logged / activity.read.max(1) as f64).min(1.0))
    }

    fn writes_to(&self, table: &Table) -> impl Iterator<Item = &Write> {
        let name = table.name.to_lowercase();
        self.writes.iter().filter(move |write| write.targets.contains(&name))
    }
}

/// The bytes that a part usually takes in an entry. Strings are taken to be far from full.
pub(crate) fn stored_bytes(table: &Table, part: KeyPart) -> u64 {
    let column = &table.columns[part.column];
    match (column.kind, &*column.data_type) {
        (ColumnKind::String { max_bytes, bytes_per_char, .. }, data_type) => {
            let chars = max_bytes / u64::from(bytes_per_char.max(1));
            match part.prefix {
                Some(prefix) => u64::from(prefix).min(table.row_bytes.unwrap_or(u64::MAX)),
                None if ["char", "binary"].contains(&data_type) => chars,
                None => 1 + (chars / 2).min(24),
            }
        }
        (ColumnKind::Enum, _) | (_, "tinyint" | "year" | "bit") => 1,
        (ColumnKind::Unindexable, _) => 25,
        (_, "smallint") => 2,
        (_, "mediumint" | "date" | "time") => 3,
        (_, "int" | "float" | "timestamp") => 4,
        (_, "datetime" | "decimal") => 6,
        _ => 8,
    }
}
