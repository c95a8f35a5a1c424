//! Names and statements that the server accepts as printed.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::advice::{Basis, DropAdvice, IndexAdvice};
use super::migration::TableTrait;
use crate::catalog::{Index, KeyPart, Product, Server, Table, qualified, quote, quote_table};
use crate::cost::NewIndex;

const MAX_NAME_CHARS: usize = 64;

/// One clause of an `ALTER TABLE`, with the name of its index. It prints as DDL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IndexChange<'a> {
    Add(&'a str, &'a IndexDefinition),
    Drop(&'a str),
    /// The server silently drops an index that it made for a foreign key once another can serve,
    /// and no catalog tells which those are. Renaming one, even to its own name, makes it the user's.
    Keep(&'a str),
    /// The optimizer passes over it, and writes still keep it current.
    Hide(&'a str, Product),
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
    /// What a functional index holds in place of `column`, from which it is worked out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expression: Option<String>,
}

impl IndexAdvice {
    /// An index to add, as yet with no classes, reason or figures.
    pub fn new(table: &Table, name: String, key: &[KeyPart]) -> Self {
        Self::of(&NewIndex::plain(table, key.to_vec()), name)
    }

    pub(super) fn of(new: &NewIndex, name: String) -> Self {
        let (table, key) = (new.table, new.columns());
        let mut definition = IndexDefinition::of(table, &new.key);
        if let (Some(part), Some(expression)) = (definition.parts.first_mut(), new.expression) {
            part.expression = Some(expression.sql.clone());
        }
        let widens = new.widens.map(|old| IndexDefinition::of_index(table, old));
        definition.comment = widens.as_ref().map(|old| old.comment.clone()).unwrap_or_default();
        let displaced = table.usable_indexes().filter(|(index, own)| {
            may_be_implicit(table, index, own)
                && index.name != name
                && own.len() <= key.len()
                && own.iter().zip(key).all(|(a, b)| a.column == b.column)
        });
        let mut index = Self {
            database: table.database.clone(),
            databases: Vec::new(),
            table: table.name.clone(),
            columns: definition.parts.iter().map(|part| part.column.clone()).collect(),
            classes: Vec::new(),
            keeps: displaced.map(|(index, _)| index.name.clone()).collect(),
            table_traits: TableTrait::of(table),
            ddl: String::new(),
            undo: String::new(),
            widens,
            write_cost: String::new(),
            name,
            definition,
            reason: String::new(),
            rows_before: None,
            rows_after: None,
            seconds_before: None,
            seconds_after: None,
            size_bytes: None,
            insert_time: None,
            basis: Basis::Estimated,
        };
        index.ddl = alter_table(&qualified(table), &index.changes());
        index.undo = alter_table(&qualified(table), &index.undo_changes());
        index
    }

    /// Accounts for all of `ddl`: why these columns, what they cost, and any index that it renames.
    pub fn explanation(&self) -> String {
        let kept = self.keeps.iter().map(|name| IndexChange::why_kept(name));
        let sentences = [self.reason.clone(), self.write_cost.clone()].into_iter().chain(kept);
        sentences.filter(|sentence| !sentence.is_empty()).collect::<Vec<_>>().join(" ")
    }

    pub fn changes(&self) -> Vec<IndexChange<'_>> {
        let kept = self.keeps.iter().map(|name| IndexChange::Keep(name));
        let old = self.widens.iter().map(|_| IndexChange::Drop(&self.name));
        old.chain([IndexChange::Add(&self.name, &self.definition)]).chain(kept).collect()
    }

    pub fn undo_changes(&self) -> Vec<IndexChange<'_>> {
        let old = self.widens.iter().map(|old| IndexChange::Add(&self.name, old));
        [IndexChange::Drop(&self.name)].into_iter().chain(old).collect()
    }
}

impl DropAdvice {
    pub fn new(table: &Table, index: &Index, replaced_by: Option<&str>, reason: String) -> Self {
        let definition = IndexDefinition::of_index(table, index);
        Self {
            database: table.database.clone(),
            databases: Vec::new(),
            table: table.name.clone(),
            index: index.name.clone(),
            ddl: alter_table(&qualified(table), &[IndexChange::Drop(&index.name)]),
            undo: alter_table(&qualified(table), &[IndexChange::Add(&index.name, &definition)]),
            definition,
            table_traits: TableTrait::of(table),
            replaced_by: replaced_by.map(str::to_owned),
            reason,
            basis: Basis::Estimated,
        }
    }

    /// Two sentences on trying the drop first, where the server has a way.
    pub fn rehearsal(&self, server: &Server) -> Option<String> {
        let table = quote_table(&self.database, &self.table);
        let hide = alter_table(&table, &[IndexChange::Hide(&self.index, server.product)]);
        let word = server.product.visibility_word(true);
        server.can_hide_indexes().then(|| {
            format!("To try it first, hide the index with {hide}; {word} brings it back at once.")
        })
    }
}

impl Product {
    /// What follows `ALTER INDEX name`.
    pub fn visibility_word(self, is_visible: bool) -> &'static str {
        match (self, is_visible) {
            (Self::MySql, true) => "VISIBLE",
            (Self::MySql, false) => "INVISIBLE",
            (Self::MariaDb, true) => "NOT IGNORED",
            (Self::MariaDb, false) => "IGNORED",
        }
    }
}

impl IndexChange<'_> {
    pub fn why_kept(name: &str) -> String {
        format!(
            "Renaming {name} to itself keeps it: the server may have made it for a foreign key, and would then drop it silently."
        )
    }
}

/// Only its name and its columns hint that the server made an index for a foreign key.
fn may_be_implicit(table: &Table, index: &Index, key: &[KeyPart]) -> bool {
    let is_named_by_column =
        |part: &KeyPart| index.name.starts_with(&table.columns[part.column].name);
    !index.unique
        && table.foreign_keys.iter().any(|foreign| {
            foreign.columns.iter().eq(key.iter().map(|part| &part.column))
                && (foreign.name.eq_ignore_ascii_case(&index.name)
                    || foreign.name.contains("_ibfk_")
                    || key.first().is_some_and(is_named_by_column))
        })
}

impl IndexDefinition {
    fn of(table: &Table, key: &[KeyPart]) -> Self {
        let part = |&KeyPart { column, prefix, descending }| IndexPart {
            column: table.columns[column].name.clone(),
            prefix,
            descending,
            expression: None,
        };
        Self { parts: key.iter().map(part).collect(), comment: String::new() }
    }

    fn of_index(table: &Table, index: &Index) -> Self {
        let key = index.parts.as_deref().unwrap_or_default();
        Self { comment: index.comment.clone(), ..Self::of(table, key) }
    }

    /// As between the brackets of `ADD INDEX`.
    pub fn sql(&self) -> String {
        self.parts_with(quote)
    }

    fn parts_with(&self, name: fn(&str) -> String) -> String {
        let part = |part: &IndexPart| {
            let prefix = part.prefix.map(|chars| format!("({chars})")).unwrap_or_default();
            let direction = if part.descending { " DESC" } else { "" };
            let held = part
                .expression
                .as_ref()
                .map_or_else(|| name(&part.column), |sql| format!("({sql})"));
            format!("{held}{prefix}{direction}")
        };
        self.parts.iter().map(part).collect::<Vec<_>>().join(", ")
    }
}

impl fmt::Display for IndexChange<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Add(name, definition) => {
                write!(f, "ADD INDEX {} ({})", quote(name), definition.sql())?;
                if definition.comment.is_empty() {
                    return Ok(());
                }
                let text = definition.comment.replace('\\', r"\\").replace('\'', "''");
                write!(f, " COMMENT '{}'", text.replace('\n', r"\n").replace('\r', r"\r"))
            }
            Self::Drop(name) => write!(f, "DROP INDEX {}", quote(name)),
            Self::Keep(name) => write!(f, "RENAME INDEX {0} TO {0}", quote(name)),
            Self::Hide(name, product) => {
                write!(f, "ALTER INDEX {} {}", quote(name), product.visibility_word(false))
            }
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

/// Like `(url(80), seen_at DESC)`.
pub(crate) fn part_list(table: &Table, key: &[KeyPart]) -> String {
    format!("({})", IndexDefinition::of(table, key).parts_with(str::to_owned))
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
