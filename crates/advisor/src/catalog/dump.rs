//! Table definitions from a schema file, for advice with no server.

mod alter;
mod column;
mod cursor;
mod definition;
mod key;
mod script;

use std::collections::{BTreeMap, HashMap};

use slowlens_fingerprint::Token;

use self::cursor::Cursor;
use self::definition::TableDefinition;
use self::script::ScriptPart;
use super::{Server, Table};

/// The tables that a server has once it has run a file: a dump, a series of migrations, or the
/// pasted output of `SHOW CREATE TABLE`. Rows, views and routines in it are passed over.
#[derive(Clone, Debug, Default)]
pub struct Schema {
    server: Option<Server>,
    /// By name in lower case, which is empty where the file does not say.
    databases: BTreeMap<String, DumpedDatabase>,
}

#[derive(Clone, Debug, Default)]
struct DumpedDatabase {
    collation: Option<String>,
    /// By name in lower case. On most servers, `Users` and `users` are two tables.
    tables: HashMap<String, Vec<TableDefinition>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoTables {
    #[error("it has no CREATE TABLE statement")]
    NoneCreated,
    #[error("it drops every table that it creates")]
    AllDropped,
}

/// A database and a table.
type FullName = (String, String);

impl Schema {
    pub fn parse(file: &[u8]) -> Result<Self, NoTables> {
        let (mut schema, mut database, mut error) =
            (Self::default(), String::new(), NoTables::NoneCreated);
        script::read(file, &mut |part| match part {
            ScriptPart::Comment(text) => {
                schema.read_heading(&String::from_utf8_lossy(text), &mut database);
            }
            ScriptPart::Statement(tokens) => {
                let is_applied = schema.apply(tokens, &mut database).is_some();
                if is_applied && Cursor(tokens).take(&["create", "table"]) {
                    error = NoTables::AllDropped;
                }
            }
        });
        schema.databases.retain(|_, database| !database.tables.is_empty());
        if schema.databases.is_empty() { Err(error) } else { Ok(schema) }
    }

    pub(crate) fn of_tables(server: Option<Server>, tables: Vec<Table>) -> Self {
        let mut schema = Self { server, ..Self::default() };
        tables.into_iter().for_each(|table| schema.insert(TableDefinition::of(table)));
        schema
    }

    /// The rows of its largest table, as far as it tells.
    pub(crate) fn most_rows(&self) -> Option<u64> {
        let tables =
            self.databases.values().flat_map(|database| database.tables.values().flatten());
        tables.filter_map(|definition| definition.table.rows).max()
    }

    /// `None` if the file does not name it.
    pub(crate) fn server(&self) -> Option<&Server> {
        self.server.as_ref()
    }

    /// In lower case.
    pub(crate) fn databases(&self) -> impl Iterator<Item = &str> {
        self.databases.keys().map(String::as_str)
    }

    pub(crate) fn has(&self, database: &str, name: &str) -> bool {
        self.definition(database, name).is_some()
    }

    pub(crate) fn table(&self, database: &str, name: &str) -> Option<Table> {
        self.definition(database, name).map(TableDefinition::table)
    }

    fn definition(&self, database: &str, name: &str) -> Option<&TableDefinition> {
        let tables = &self.databases.get(&database.to_lowercase())?.tables;
        tables.get(&name.to_lowercase())?.iter().max_by_key(|known| known.table.name == name)
    }

    /// `-- Host: db    Database: shop` and `-- Server version<TAB>8.4.2`.
    fn read_heading(&mut self, comment: &str, database: &mut String) {
        if let Some(version) = comment.strip_prefix("-- Server version") {
            self.server = Some(Server::from_version(version.trim_start_matches(':').trim()));
        } else if (comment.starts_with("-- Host:") || comment.starts_with("-- Database:"))
            && let Some((_, name)) = comment.split_once("Database: ")
        {
            name.trim().trim_matches('`').clone_into(database);
        }
    }

    /// `None` if the statement changes nothing that is known here.
    fn apply(&mut self, tokens: &[Token<'_>], database: &mut String) -> Option<()> {
        let mut cursor = Cursor(tokens);
        if cursor.take(&["use"]) {
            *database = cursor.name()?;
        } else if cursor.take(&["create"]) {
            self.create(cursor, database)?;
        } else if cursor.take(&["drop"]) {
            self.drop(cursor, database)?;
        } else if cursor.take(&["alter"]) {
            while cursor.take_any(&["online", "ignore"]) {}
            cursor.take(&["table"]).then_some(())?;
            cursor.take(&["if", "exists"]);
            let name = cursor.table_name(database)?;
            self.change(&name, |table| alter::apply(table, cursor, database));
        } else if cursor.take(&["rename"]) && cursor.take_any(&["table", "tables"]) {
            cursor.take(&["if", "exists"]);
            for mut pair in cursor.items() {
                let old = pair.table_name(database)?;
                let new = pair.after(&["to"])?.table_name(database)?;
                self.change(&old, |table| table.rename(new));
            }
        }
        Some(())
    }

    fn create(&mut self, mut cursor: Cursor<'_>, database: &str) -> Option<()> {
        let replaces = cursor.take(&["or", "replace"]);
        if cursor.take(&["table"]) {
            let keeps = cursor.take(&["if", "not", "exists"]);
            let name = cursor.table_name(database)?;
            if keeps && self.has(&name.0, &name.1) {
                return None;
            }
            let table = if cursor.take(&["like"]) || cursor.take(&["(", "like"]) {
                let model = cursor.table_name(database)?;
                self.definition(&model.0, &model.1)?.twin(name)
            } else {
                let inherited = self.databases.get(&name.0.to_lowercase());
                TableDefinition::read(name, cursor, inherited.and_then(|db| db.collation.clone()))?
            };
            self.insert(table);
        } else if cursor.take_any(&["database", "schema"]) {
            cursor.take(&["if", "not", "exists"]);
            let created = self.databases.entry(cursor.name()?.to_lowercase()).or_default();
            created.collation = cursor.collation();
        } else {
            let on = cursor.0.iter().take(10).position(|token| token.is("on"))?;
            let (head, mut rest) = (Cursor(&cursor.0[..on]), Cursor(&cursor.0[on + 1..]));
            let mut name = head.after(&["index"])?;
            self.change(&rest.table_name(database)?, |table| {
                if replaces {
                    table.drop_key(&name.name().unwrap_or_default());
                }
                key::add(table, Cursor(&[head.0, rest.0].concat()));
            });
        }
        Some(())
    }

    fn drop(&mut self, mut cursor: Cursor<'_>, database: &str) -> Option<()> {
        let kind = *cursor.0.first()?;
        cursor.0 = &cursor.0[1..];
        cursor.take(&["if", "exists"]);
        if kind.is_any(&["table", "tables"]) {
            for mut item in cursor.items() {
                self.remove(&item.table_name(database)?);
            }
        } else if kind.is_any(&["database", "schema"]) {
            self.databases.remove(&cursor.name()?.to_lowercase());
        } else if kind.is("index") {
            let index = cursor.name()?;
            let table = cursor.after(&["on"])?.table_name(database)?;
            self.change(&table, |table| table.drop_key(&index));
        }
        Some(())
    }

    /// The change may rename the table.
    fn change(&mut self, (database, name): &FullName, change: impl FnOnce(&mut TableDefinition)) {
        let spelled = self.definition(database, name).map(|known| known.table.name.clone());
        if let Some(mut table) = spelled.and_then(|name| self.remove(&(database.clone(), name))) {
            change(&mut table);
            self.insert(table);
        }
    }

    fn insert(&mut self, table: TableDefinition) {
        let database = self.databases.entry(table.table.database.to_lowercase()).or_default();
        let spellings = database.tables.entry(table.table.name.to_lowercase()).or_default();
        spellings.retain(|known| known.table.name != table.table.name);
        spellings.reserve_exact(1);
        spellings.push(table);
    }

    fn remove(&mut self, (database, name): &FullName) -> Option<TableDefinition> {
        let tables = &mut self.databases.get_mut(&database.to_lowercase())?.tables;
        let spellings = tables.get_mut(&name.to_lowercase())?;
        let table = spellings.remove(spellings.iter().position(|it| it.table.name == *name)?);
        if spellings.is_empty() {
            tables.remove(&name.to_lowercase());
        }
        Some(table)
    }
}

#[cfg(test)]
mod tests;
