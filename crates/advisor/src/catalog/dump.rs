//! Table definitions from a dump, for advice with no server.

mod column;
mod definition;

use slowlens_fingerprint::{Lexer, Token, TokenKind};

use self::definition::Cursor;
use super::{Server, Table};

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

    /// `None` if the dump does not name it.
    pub(crate) fn server(&self) -> Option<&Server> {
        self.server.as_ref()
    }

    /// A dump of one database also stands for others with its tables, such as staging's for production's.
    pub(crate) fn table(&self, database: Option<&str>, name: &str) -> Option<Table> {
        let is_one_database =
            self.tables.iter().all(|table| table.database == self.tables[0].database);
        let named = || self.tables.iter().filter(|table| table.name.eq_ignore_ascii_case(name));
        let candidates = named().filter(|table| {
            is_one_database || database.is_none_or(|database| table.database == database)
        });
        let table = candidates.max_by_key(|table| table.name == name)?;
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
