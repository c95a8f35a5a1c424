//! Names and statements that the server accepts as printed.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Basis, DropAdvice, Index, IndexAdvice, KeyPart, Table};

const MAX_NAME_CHARS: usize = 64;

/// One clause of an `ALTER TABLE`, with the name of its index. It prints as DDL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IndexChange<'a> {
    Add(&'a str, &'a IndexDefinition),
    Drop(&'a str),
}

/// All that it takes to build an index, but for its name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct IndexDefinition {
    pub parts: Vec<IndexPart>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub comment: String,
}

/// A [`KeyPart`] that names its column, and so needs no table beside it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct IndexPart {
    pub column: String,
    /// In characters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prefix: Option<u32>,
    pub descending: bool,
}

impl IndexAdvice {
    /// An index to add, as yet with no classes, reason or figures.
    pub fn new(table: &Table, name: String, key: &[KeyPart]) -> Self {
        let definition = IndexDefinition::of(table, key);
        Self {
            database: table.database.clone(),
            table: table.name.clone(),
            columns: definition.parts.iter().map(|part| part.column.clone()).collect(),
            classes: Vec::new(),
            ddl: alter_table(&qualified(table), &[IndexChange::Add(&name, &definition)]),
            undo: alter_table(&qualified(table), &[IndexChange::Drop(&name)]),
            name,
            definition,
            reason: String::new(),
            rows_before: None,
            rows_after: None,
            seconds_before: None,
            seconds_after: None,
            size_bytes: None,
            basis: Basis::Estimated,
        }
    }
}

impl DropAdvice {
    pub fn new(table: &Table, index: &Index, replaced_by: Option<&str>, reason: String) -> Self {
        let key = index.parts.as_deref().unwrap_or_default();
        let definition =
            IndexDefinition { comment: index.comment.clone(), ..IndexDefinition::of(table, key) };
        Self {
            database: table.database.clone(),
            table: table.name.clone(),
            index: index.name.clone(),
            ddl: alter_table(&qualified(table), &[IndexChange::Drop(&index.name)]),
            undo: alter_table(&qualified(table), &[IndexChange::Add(&index.name, &definition)]),
            definition,
            replaced_by: replaced_by.map(str::to_owned),
            reason,
            basis: Basis::Estimated,
        }
    }
}

impl IndexDefinition {
    fn of(table: &Table, key: &[KeyPart]) -> Self {
        let part = |&KeyPart { column, prefix, descending }| IndexPart {
            column: table.columns[column].name.clone(),
            prefix,
            descending,
        };
        Self { parts: key.iter().map(part).collect(), comment: String::new() }
    }

    fn part_list(&self, name: fn(&str) -> String) -> String {
        let part = |part: &IndexPart| {
            let prefix = part.prefix.map(|chars| format!("({chars})")).unwrap_or_default();
            let direction = if part.descending { " DESC" } else { "" };
            format!("{}{prefix}{direction}", name(&part.column))
        };
        format!("({})", self.parts.iter().map(part).collect::<Vec<_>>().join(", "))
    }
}

impl fmt::Display for IndexChange<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Add(name, definition) => {
                write!(f, "ADD INDEX {} {}", quote(name), definition.part_list(quote))?;
                if definition.comment.is_empty() {
                    return Ok(());
                }
                let text = definition.comment.replace('\\', r"\\").replace('\'', "''");
                write!(f, " COMMENT '{}'", text.replace('\n', r"\n").replace('\r', r"\r"))
            }
            Self::Drop(name) => write!(f, "DROP INDEX {}", quote(name)),
        }
    }
}

/// One statement, without a closing `;`. `table` is quoted already.
pub fn alter_table(table: &str, changes: &[IndexChange]) -> String {
    format!("ALTER TABLE {table} {}", clause_list(changes))
}

pub fn clause_list(changes: &[IndexChange]) -> String {
    changes.iter().map(IndexChange::to_string).collect::<Vec<_>>().join(", ")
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

/// Like `(url(80), seen_at DESC)`.
pub(crate) fn part_list(table: &Table, key: &[KeyPart], name: fn(&str) -> String) -> String {
    IndexDefinition::of(table, key).part_list(name)
}

/// A name made of the columns, which neither the table nor `taken` has. Index names ignore case.
pub(crate) fn index_name(table: &Table, key: &[KeyPart], taken: &[&str]) -> String {
    let columns: Vec<&str> = key.iter().map(|part| &*table.columns[part.column].name).collect();
    let stem = format!("idx_{}", columns.join("_")).to_lowercase();
    let stem = stem.replace(|c: char| !c.is_alphanumeric(), "_");
    let existing = table.indexes.iter().map(|index| index.name.as_str());
    let used: Vec<String> = existing.chain(taken.iter().copied()).map(str::to_lowercase).collect();
    let mut number = 1;
    loop {
        let suffix = if number == 1 { String::new() } else { format!("_{number}") };
        let name = stem.chars().take(MAX_NAME_CHARS - suffix.len()).collect::<String>() + &suffix;
        if !used.contains(&name) {
            return name;
        }
        number += 1;
    }
}
