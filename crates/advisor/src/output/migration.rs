//! Gathers the changes to each table into one statement, and knows what stands in its way.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::advice::{Advice, DropAdvice, IndexAdvice};
use super::ddl::IndexChange;
use crate::catalog::{Engine, Product, Table};

/// All the changes to one table. In one statement, no index goes unless those that replace it come.
/// Functional indexes are apart from the rest, which they would keep from being made online.
pub struct Alteration<'a> {
    /// Each has the table, and takes the same changes. A name is empty if it is not known.
    pub databases: Vec<&'a str>,
    pub table: &'a str,
    pub indexes: Vec<&'a IndexAdvice>,
    pub drops: Vec<&'a DropAdvice>,
}

/// What bears on how a table can be altered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TableTrait {
    /// MyISAM or Aria.
    TableLocks,
    /// MariaDB's `UNIQUE ... USING HASH`.
    LongUnique,
    /// Neither a primary key, nor a unique key on `NOT NULL` columns.
    NoRowKey,
    ForeignKeys,
    /// A foreign key to the table itself.
    SelfReference,
    /// MariaDB's `WITH SYSTEM VERSIONING`.
    Versioned,
}

impl<'a> Alteration<'a> {
    /// In the order of the advice.
    pub fn all(advice: &'a Advice) -> Vec<Self> {
        // By database, table and whether they are functional, the positions of the indexes and of the drops.
        let mut changes: HashMap<(&str, &str, bool), [Vec<usize>; 2]> = HashMap::new();
        let mut tables = Vec::new();
        let mut note = |table, kind: usize, at| {
            let of_table = changes.entry(table).or_insert_with(|| {
                tables.push(table);
                Default::default()
            });
            of_table[kind].push(at);
        };
        let each = |one: &'a String, all: &'a [String]| {
            if all.is_empty() { std::slice::from_ref(one) } else { all }
        };
        let added: Vec<_> = advice.indexes.iter().chain(advice.needs()).collect();
        for (at, index) in added.iter().enumerate() {
            for database in each(&index.database, &index.databases) {
                note((&**database, &*index.table, index.is_functional()), 0, at);
            }
        }
        for (at, drop) in advice.drops.iter().enumerate() {
            for database in each(&drop.database, &drop.databases) {
                note((&**database, &*drop.table, false), 1, at);
            }
        }
        let mut alterations = Vec::new();
        let mut positions = HashMap::new();
        for key @ (database, table, _) in tables {
            let same @ [indexes, drops] = &changes[&key];
            let at = *positions.entry(same).or_insert_with(|| {
                alterations.push(Self {
                    databases: Vec::new(),
                    table,
                    indexes: indexes.iter().map(|&at| added[at]).collect(),
                    drops: drops.iter().map(|&at| &advice.drops[at]).collect(),
                });
                alterations.len() - 1
            });
            alterations[at].databases.push(database);
        }
        alterations
    }

    pub fn changes(&self) -> Vec<IndexChange<'a>> {
        let mut changes = self.additions();
        let is_dropped = |name| self.drops.iter().any(|drop| drop.index == name);
        changes.retain(|change| !matches!(*change, IndexChange::Keep(name) if is_dropped(name)));
        changes.extend(self.drops.iter().map(|drop| IndexChange::Drop(&drop.index)));
        changes
    }

    /// The changes without the drops.
    pub fn additions(&self) -> Vec<IndexChange<'a>> {
        let mut changes = Vec::new();
        for change in self.indexes.iter().flat_map(|index| index.changes()) {
            let is_rebuilt = matches!(change, IndexChange::Keep(name) if self.widens(name));
            if !changes.contains(&change) && !is_rebuilt {
                changes.push(change);
            }
        }
        changes
    }

    /// What makes the optimizer pass over the indexes to drop, which the server then still keeps.
    pub fn hiding(&self, product: Product) -> Vec<IndexChange<'a>> {
        self.drops.iter().map(|drop| IndexChange::Hide(&drop.index, product)).collect()
    }

    pub fn undo(&self) -> Vec<IndexChange<'a>> {
        let restored =
            self.drops.iter().map(|drop| IndexChange::Add(&drop.index, &drop.definition));
        restored.chain(self.indexes.iter().flat_map(|index| index.undo_changes())).collect()
    }

    fn widens(&self, name: &str) -> bool {
        self.indexes.iter().any(|index| index.widens.is_some() && index.name == name)
    }

    pub fn has(&self, wanted: TableTrait) -> bool {
        self.indexes.iter().any(|index| index.table_traits.contains(&wanted))
            || self.drops.iter().any(|drop| drop.table_traits.contains(&wanted))
    }
}

impl IndexAdvice {
    pub fn is_functional(&self) -> bool {
        self.definition.parts.iter().any(|part| part.expression.is_some())
    }
}

impl TableTrait {
    pub(super) fn of(table: &Table) -> Vec<Self> {
        let has_row_key = table.usable_indexes().any(|(index, key)| {
            let is_primary = index.name == "PRIMARY";
            is_primary
                || index.unique && key.iter().all(|part| !table.columns[part.column].nullable)
        });
        let traits = [
            (Self::TableLocks, table.engine == Engine::MyIsam),
            (Self::LongUnique, table.indexes.iter().any(|index| index.unique && index.hashed)),
            (Self::NoRowKey, !has_row_key),
            (Self::ForeignKeys, !table.foreign_keys.is_empty()),
            (Self::SelfReference, table.foreign_keys.iter().any(|key| key.is_to_itself)),
            (Self::Versioned, table.is_versioned),
        ];
        traits.into_iter().filter_map(|(name, is_present)| is_present.then_some(name)).collect()
    }
}
