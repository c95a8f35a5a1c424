//! What became of an index that was advised earlier.

use serde::{Deserialize, Serialize};

use super::advice::IndexAdvice;
use super::ddl::{IndexPart, alter_table};
use crate::catalog::{Index, KeyPart, Table, qualified};

/// The verdict on one index.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IndexVerdict {
    pub state: IndexState,
    /// When it was first advised, in RFC 3339.
    pub advised: String,
    /// As it was last advised. Its figures are the prediction.
    pub index: IndexAdvice,
    /// What it is called on the server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Whether what was built has only the first of its columns.
    pub is_partial: bool,
    /// Those that it was for, then any others on its table that became slower.
    pub classes: Vec<ClassEffect>,
    /// Only where it is unused, or a class became slower.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undo: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum IndexState {
    NotApplied,
    Applied,
    /// Applied, and in the plan of none of the classes that it was for.
    Unused,
    /// Applied, and a class on its table has become slower.
    Slower,
    /// Its table could not be read.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClassEffect {
    pub id: String,
    pub label: String,
    pub is_slower: bool,
    /// Absent if no call was logged in that time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<CallMeans>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<CallMeans>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallMeans {
    pub calls: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows_examined: Option<f64>,
}

impl IndexAdvice {
    /// The shortest index that starts with its columns, whatever it is named.
    pub fn found_in<'t>(&self, table: &'t Table) -> Option<&'t Index> {
        let parts = &self.definition.parts;
        if let Some(wanted) = parts.first().and_then(|part| part.expression.as_deref()) {
            let is_same = |index: &&Index| {
                index.expression.as_deref().is_some_and(|own| words(own) == words(wanted))
            };
            return table.indexes.iter().find(is_same);
        }
        let starts = |key: &[KeyPart]| {
            let key = table.extended(key);
            let is_named =
                |(name, part): (&String, &KeyPart)| table.column(name) == Some(part.column);
            // An index can be read backwards, so only the directions among its parts count.
            let flips = |(own, part): (&IndexPart, &KeyPart)| own.descending != part.descending;
            let mut flipped = parts.iter().zip(&key).map(flips);
            let first = flipped.next();
            key.len() >= self.columns.len()
                && self.columns.iter().zip(&key).all(is_named)
                && flipped.all(|flip| Some(flip) == first)
        };
        let found = table.usable_indexes().filter(|(_, key)| starts(key));
        found.min_by_key(|(_, key)| key.len()).map(|(index, _)| index)
    }

    /// The longest index on only its first columns, unless it is among `earlier`.
    pub fn found_in_part<'t>(&self, table: &'t Table, earlier: &[String]) -> Option<&'t Index> {
        let is_start = |key: &[KeyPart]| {
            key.len() < self.columns.len()
                && key
                    .iter()
                    .zip(&self.columns)
                    .all(|(part, name)| table.column(name) == Some(part.column))
        };
        let new = table
            .usable_indexes()
            .filter(|(index, key)| !earlier.contains(&index.name) && is_start(key));
        new.max_by_key(|(_, key)| key.len()).map(|(index, _)| index)
    }

    /// The statement that takes it back, where it was given another name.
    pub fn undo_as(&self, table: &Table, found: &Index) -> String {
        let widens = if found.name == self.name { self.widens.clone() } else { None };
        let built = Self { name: found.name.clone(), widens, ..self.clone() };
        alter_table(&qualified(table), &built.undo_changes())
    }
}

/// A server prints an expression with its own quotes, brackets and character sets.
fn words(expression: &str) -> Vec<String> {
    let words = expression.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    words.filter(|word| !word.is_empty() && !word.starts_with('_')).map(str::to_lowercase).collect()
}
