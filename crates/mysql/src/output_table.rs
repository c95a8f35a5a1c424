//! A table that the user has named for results to be written to.

use slowlens_advisor::quote;

use crate::session::{Cells, Session, literal};
use crate::statement_error::StatementError;
use crate::{Dsn, Error};

pub struct OutputTable {
    session: Session,
    address: String,
    /// Quoted, with its database.
    name: String,
    columns: Vec<String>,
}

impl OutputTable {
    /// With a `definition` of its columns, a missing table is created, and its database too.
    pub async fn open(
        dsn: &Dsn,
        database: &str,
        table: &str,
        definition: Option<&str>,
    ) -> Result<Self, Error> {
        let name = format!("{}.{}", quote(database), quote(table));
        let session = Session::open(dsn).await?;
        let mut table = Self { session, address: dsn.address(), name, columns: Vec::new() };
        table.prepare(database, definition).await.map_err(|failure| table.failed(&failure))?;
        Ok(table)
    }

    async fn prepare(
        &mut self,
        database: &str,
        definition: Option<&str>,
    ) -> Result<(), StatementError> {
        let (session, name) = (&mut self.session, &self.name);
        session.ask("SET SESSION TRANSACTION READ WRITE".into()).await?;
        // A strict server would refuse a whole row for one letter that its table cannot hold.
        session.ask("SET SESSION sql_mode = 'NO_ENGINE_SUBSTITUTION'".into()).await?;
        let show = format!("SHOW COLUMNS FROM {name}");
        let columns = match (session.ask(show.clone()).await, definition) {
            (Err(failure), Some(columns)) if failure.is_server_error(&[1049, 1146]) => {
                let create =
                    format!("CREATE TABLE IF NOT EXISTS {name} ({columns}) CHARSET utf8mb4");
                // Creating a database that exists takes a privilege that the account may lack.
                if session.ask(create.clone()).await.is_err_and(|it| it.is_server_error(&[1049])) {
                    session
                        .ask(format!("CREATE DATABASE IF NOT EXISTS {}", quote(database)))
                        .await?;
                }
                session.ask(create).await?;
                session.ask(show).await?
            }
            (columns, _) => columns?,
        };
        self.columns =
            columns.records().filter_map(|column| Some(column.text("Field")?.into())).collect();
        let is_number = |column: crate::session::Record<'_>| {
            column.text("Field") == Some("checksum")
                && column.text("Type").is_some_and(|kind| kind.contains("int"))
        };
        if columns.records().any(is_number) { Err(StatementError::NumericChecksum) } else { Ok(()) }
    }

    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// A row with the same key is changed by `update`, which is SQL of our own, or else replaced.
    pub async fn insert(
        &mut self,
        columns: &[&str],
        row: &[Option<String>],
        update: Option<&str>,
    ) -> Result<(), Error> {
        let columns: Vec<_> = columns.iter().map(|column| quote(column)).collect();
        let values: Vec<_> =
            row.iter().map(|cell| cell.as_deref().map_or("NULL".into(), literal)).collect();
        let into =
            format!("INTO {} ({}) VALUES ({})", self.name, columns.join(", "), values.join(", "));
        let sql = match update {
            Some(update) => format!("INSERT {into} ON DUPLICATE KEY UPDATE {update}"),
            None => format!("REPLACE {into}"),
        };
        self.session.ask(sql).await.map(drop).map_err(|failure| self.failed(&failure))
    }

    /// Empty if there is no such row.
    pub async fn row(&mut self, column: &str, value: &str) -> Result<Cells, Error> {
        let sql =
            format!("SELECT * FROM {} WHERE {} = {}", self.name, quote(column), literal(value));
        let rows = self.session.ask(sql).await.map_err(|failure| self.failed(&failure))?;
        Ok(rows.cells().next().unwrap_or_default())
    }

    pub async fn close(mut self) {
        self.session.close().await;
    }

    fn failed(&self, failure: &StatementError) -> Error {
        let cause = format!("{} was not written, because {failure}", self.name);
        Error::Server { address: self.address.clone(), cause }
    }
}
