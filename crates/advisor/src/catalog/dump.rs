//! Table definitions from a dump, for advice with no server.

mod column;
mod definition;

use std::sync::Arc;

use slowlens_fingerprint::{Lexer, Token, TokenKind};

use self::definition::Cursor;
use crate::{
    Advice, Explained, Query, Server, SqlMode, Table, TableName, Workload, unchecked_rewrites, vet,
};

/// A dump that does not name its server is taken to be for one that has descending keys.
const DEFAULT_VERSION: &str = "8.0";

/// What `mysqldump --no-data` prints. Rows, views and routines in it are passed over.
#[derive(Clone, Debug)]
pub struct Schema {
    server: Option<Server>,
    /// `database` is empty where the dump does not say.
    tables: Vec<Table>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("it has no CREATE TABLE statement")]
pub struct NoTables;

impl Schema {
    pub fn parse(dump: &[u8]) -> Result<Self, NoTables> {
        let mut schema = Self { server: None, tables: Vec::new() };
        let (mut database, mut statement) = (String::new(), Vec::<Token<'_>>::new());
        for token in Lexer::new(dump.strip_prefix(b"\xef\xbb\xbf").unwrap_or(dump)) {
            if token.kind == TokenKind::Comment {
                schema.read_heading(&String::from_utf8_lossy(token.text), &mut database);
            } else if token.is(";") {
                schema.read_statement(&std::mem::take(&mut statement), &mut database);
            } else if !token.is_comment()
                && statement.first().is_none_or(|first| first.is_any(&["create", "alter", "use"]))
            {
                statement.push(token);
            }
        }
        schema.read_statement(&statement, &mut database);
        if schema.tables.is_empty() { Err(NoTables) } else { Ok(schema) }
    }

    pub fn advise(&self, queries: &[Query]) -> Advice {
        let mut workload = Workload::new(
            self.server.clone().unwrap_or_else(|| Server::from_version(DEFAULT_VERSION)),
        );
        // MySQL's log names a database only when it changes, so an excerpt may name it late.
        let usual = queries.iter().find_map(|query| query.sample.database.as_deref());
        for query in queries {
            match self.explain(query, query.sample.database.as_deref().or(usual)) {
                Ok(explained) => workload.add(query, Some(explained), Vec::new()),
                Err(cause) => {
                    workload.add(query, None, vec![format!("Not analysed, because {cause}.")])
                }
            }
        }
        let mut advice = workload.advise();
        advice.notes.push("This is estimated from the log and the dump alone. With --dsn, the plans are read and the logged values counted.".into());
        if self.server.is_none() && advice.indexes.iter().any(|index| index.ddl.contains(" DESC")) {
            advice.notes.push("The dump does not name its server. DESC in an index needs MySQL 8.0 or MariaDB 10.8.".into());
        }
        advice
    }

    fn explain(&self, query: &Query, database: Option<&str>) -> Result<Explained, String> {
        let statement =
            vet(&query.sample, SqlMode::default()).map_err(|refusal| refusal.to_string())?;
        let names = statement.tables();
        let tables: Vec<_> = names
            .iter()
            .filter_map(|name| Some((name.clone(), Arc::new(self.table(name, database)?))))
            .collect();
        if let Some(name) = names.first().filter(|_| tables.is_empty()) {
            return Err(format!("the dump has no table {}", name.table));
        }
        let mut explained = Explained::new(statement, Vec::new(), tables);
        explained.guess(query);
        explained.rewrites = unchecked_rewrites(query, &explained);
        Ok(explained)
    }

    /// A dump of one database also stands for others with its tables, such as staging's for production's.
    fn table(&self, name: &TableName, current: Option<&str>) -> Option<Table> {
        let database = name.database.as_deref().or(current);
        let is_one_database =
            self.tables.iter().all(|table| table.database == self.tables[0].database);
        let named =
            || self.tables.iter().filter(|table| table.name.eq_ignore_ascii_case(&name.table));
        let candidates = named().filter(|table| {
            is_one_database || database.is_none_or(|database| table.database == database)
        });
        let table = candidates.max_by_key(|table| table.name == name.table)?;
        Some(Table { database: database.unwrap_or(&table.database).to_owned(), ..table.clone() })
    }

    /// `-- Host: db    Database: shop` and `-- Server version<TAB>8.4.2`.
    fn read_heading(&mut self, comment: &str, database: &mut String) {
        if let Some(version) = comment.strip_prefix("-- Server version") {
            self.server = Some(Server::from_version(version.trim_start_matches(':').trim()));
        } else if let Some((_, name)) = comment
            .split_once("Database: ")
            .filter(|_| comment.starts_with("-- Host:") || comment.starts_with("-- Database:"))
        {
            name.trim().trim_matches('`').clone_into(database);
        }
    }

    fn read_statement(&mut self, tokens: &[Token<'_>], database: &mut String) -> Option<()> {
        let mut cursor = Cursor(tokens);
        if cursor.take(&["use"]) {
            *database = cursor.name()?;
        } else if cursor.take(&["create", "table"])
            || cursor.take(&["create", "or", "replace", "table"])
        {
            cursor.take(&["if", "not", "exists"]);
            let table = definition::create_table(cursor.table_name(database)?, cursor)?;
            self.tables
                .retain(|known| (&known.database, &known.name) != (&table.database, &table.name));
            self.tables.push(table);
        } else if cursor.take(&["alter", "table"]) {
            // phpMyAdmin and migration tools add the keys after the table.
            definition::alter_table(self.defined(cursor.table_name(database)?)?, cursor);
        } else if cursor.take(&["create"]) {
            let on = cursor.0.iter().position(|token| token.is("on")).filter(|&on| on < 8)?;
            let (key, mut rest) = (&cursor.0[..on], Cursor(&cursor.0[on + 1..]));
            key.iter().any(|token| token.is("index")).then_some(())?;
            let table = self.defined(rest.table_name(database)?)?;
            definition::add_key(table, Cursor(&[key, rest.0].concat()));
        }
        Some(())
    }

    fn defined(&mut self, (database, name): (String, String)) -> Option<&mut Table> {
        self.tables.iter_mut().find(|table| table.database == database && table.name == name)
    }
}

#[cfg(test)]
mod tests;
