//! The one connection, and the guards that every statement on it runs under.

use std::time::Duration;

use futures_util::TryStreamExt;
use slowlens_advisor::{Explainable, Product, Server, SqlMode, TextRow, quote};
use sqlx::mysql::{MySqlConnection, MySqlRow};
use sqlx::{AssertSqlSafe, Column, ConnectOptions, Connection, Executor, Row as _};
use tokio::time::timeout;

use crate::statement_error::StatementError;
use crate::{Dsn, Error};

const CONNECT_SECONDS: u64 = 5;
pub(crate) const STATEMENT_SECONDS: u64 = 5;
/// While we wait for a metadata lock, other statements may queue behind us.
pub(crate) const LOCK_SECONDS: u64 = 1;
/// The server enforces the limits. This one is for a server that has stopped answering.
const ANSWER_SECONDS: u64 = STATEMENT_SECONDS + 5;
/// For reading a whole log table, which does not hold up logging.
const STREAM_SECONDS: u64 = 300;
/// `ALL` is the default, so saying it twice changes nothing. Unlike a comment it stays in the server's
/// digest, where it tells our statements from the workload.
pub(crate) const OWN_SELECT: &str = "SELECT ALL ALL ";
/// These two surround each probe, and are wordy for the same reason.
pub(crate) const OWN_START: &str = "START TRANSACTION READ ONLY , READ ONLY";
pub(crate) const OWN_ROLLBACK: &str = "ROLLBACK AND NO CHAIN NO RELEASE";

pub struct Session {
    pub(crate) dsn: Dsn,
    /// `None` once it is lost, until the next statement opens another.
    connection: Option<MySqlConnection>,
    /// Why reconnecting failed. It is tried once, so a dead server costs one timeout in all.
    gone: Option<Error>,
    pub server: Server,
    pub mode: SqlMode,
    pub database: Option<String>,
}

/// The rows of a result, as text.
#[derive(Default)]
pub struct Rows {
    names: Vec<String>,
    pub rows: Vec<TextRow>,
}

/// A row with the names of its columns.
pub type Cells = Vec<(String, Option<String>)>;

/// A row whose cells are read by name, since servers differ in the columns that they send.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    names: &'a [String],
    row: &'a TextRow,
}

impl Session {
    pub async fn open(dsn: &Dsn) -> Result<Self, Error> {
        let (connection, server, mode) = connect(dsn).await?;
        let (database, dsn) = (dsn.database.clone(), dsn.clone());
        Ok(Self { dsn, connection: Some(connection), gone: None, server, mode, database })
    }

    pub async fn close(&mut self) {
        if let Some(connection) = self.connection.take() {
            // Saying goodbye only spares the server's error log a line.
            let _ = timeout(Duration::from_secs(1), connection.close()).await;
        }
    }

    /// Makes a database the default one; `None` stands for that of the URL.
    pub async fn enter(&mut self, database: Option<&str>) -> Result<(), StatementError> {
        match database.map(str::to_owned).or_else(|| self.dsn.database.clone()) {
            database if database == self.database => {}
            Some(database) => {
                self.ask(format!("USE {}", quote(&database))).await?;
                self.database = Some(database);
            }
            // No statement leaves a database, but a new connection is in none.
            None => {
                self.close().await;
                self.database = None;
            }
        }
        Ok(())
    }

    pub async fn explain(&mut self, statement: &Explainable) -> Result<Rows, StatementError> {
        // MySQL 9 answers with a tree unless asked for the table.
        self.read_only(format!("EXPLAIN FORMAT=TRADITIONAL {}", statement.sql())).await
    }

    pub async fn probe(&mut self, probe: &Explainable) -> Result<Rows, StatementError> {
        self.read_only(probe.sql().to_owned()).await
    }

    /// The rows that this connection has read, or 0 if the server does not say.
    pub async fn rows_read(&mut self) -> u64 {
        let counters =
            self.ask("SHOW SESSION STATUS LIKE 'Handler_read%'".into()).await.unwrap_or_default();
        counters.records().filter_map(|counter| counter.number::<u64>("Value")).sum()
    }

    /// A transaction of its own releases the statement's metadata locks at once.
    async fn read_only(&mut self, sql: String) -> Result<Rows, StatementError> {
        self.ask(OWN_START.into()).await?;
        let rows = self.ask(sql).await;
        if self.connection.is_some() && self.ask(OWN_ROLLBACK.into()).await.is_err() {
            self.connection = None;
        }
        rows
    }

    /// For statements of our own. Text from a log goes into them through [`literal`] or `quote`.
    pub async fn ask(&mut self, sql: String) -> Result<Rows, StatementError> {
        let mut connection = match self.connection.take() {
            Some(connection) => connection,
            None => self.reconnect().await?,
        };
        let answer = timeout(Duration::from_secs(ANSWER_SECONDS), fetch(&mut connection, sql));
        let rows = answer.await.map_err(|_| StatementError::Lost)?.map_err(StatementError::from);
        if !matches!(rows, Err(StatementError::Lost)) {
            self.connection = Some(connection);
        }
        rows
    }

    /// Hands on the rows of a large result as they come, each with the names of the columns.
    pub async fn stream(
        &mut self,
        select: &str,
        mut take: impl FnMut(&[String], &[&[u8]]) -> bool,
    ) -> Result<(), StatementError> {
        self.ask(format!("SET SESSION {}", time_limit(&self.server, STREAM_SECONDS))).await?;
        // The connection is of no use after a result that was left unread.
        let mut connection = self.connection.take().ok_or(StatementError::Lost)?;
        let mut rows = connection.fetch(sqlx::raw_sql(AssertSqlSafe(select)));
        let mut names = Vec::new();
        while let Some(row) = timeout(Duration::from_secs(STREAM_SECONDS), rows.try_next())
            .await
            .map_err(|_| StatementError::Lost)??
        {
            if names.is_empty() {
                names = row.columns().iter().map(|column| column.name().to_owned()).collect();
            }
            let cells: Vec<_> =
                (0..row.len()).map(|at| cell(&row, at).unwrap_or_default()).collect();
            if !take(&names, &cells) {
                return Ok(());
            }
        }
        drop(rows);
        self.connection = Some(connection);
        Ok(())
    }

    /// Lets the next statement try again to reach a server that was given up on.
    pub fn try_again(&mut self) {
        self.gone = None;
    }

    async fn reconnect(&mut self) -> Result<MySqlConnection, StatementError> {
        if self.gone.is_none() {
            let mut dsn = self.dsn.clone();
            dsn.database.clone_from(&self.database);
            match connect(&dsn).await {
                // What was vetted under one SQL mode may read differently under another.
                Ok((connection, _, mode)) if mode == self.mode => return Ok(connection),
                Ok(_) => {
                    let cause = "its sql_mode changed during the run".into();
                    self.gone = Some(Error::Server { address: dsn.address(), cause });
                }
                Err(error) => self.gone = Some(error),
            }
        }
        Err(self.gone.clone().map_or(StatementError::Lost, StatementError::Gone))
    }
}

/// No connection is handed out before its guards are set.
async fn connect(dsn: &Dsn) -> Result<(MySqlConnection, Server, SqlMode), Error> {
    let guarded = async {
        let mut connection = dsn.options().connect().await?;
        let sql = "SELECT VERSION() AS version, @@session.sql_mode AS mode";
        let settings = fetch(&mut connection, sql.into()).await?;
        let setting = |name| settings.records().next().and_then(|record| record.text(name));
        let server = Server::from_version(setting("version").unwrap_or_default());
        let mode = SqlMode::from_setting(setting("mode").unwrap_or_default());
        let time_limit = time_limit(&server, STATEMENT_SECONDS);
        let limits = format!(
            "SET SESSION {time_limit}, lock_wait_timeout = {LOCK_SECONDS}, \
             innodb_lock_wait_timeout = {LOCK_SECONDS}, autocommit = 1"
        );
        fetch(&mut connection, limits).await?;
        // Under SERIALIZABLE, which may be the default, a probe would lock the rows that it reads.
        let access = "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED, READ ONLY";
        fetch(&mut connection, access.into()).await?;
        if server.product == Product::MySql {
            // Row counts are otherwise cached for a day. MySQL 5.7 has neither cache nor setting.
            let fresh = "/*!80003 SET SESSION information_schema_stats_expiry = 0 */";
            fetch(&mut connection, fresh.into()).await?;
        }
        Ok((connection, server, mode))
    };
    timeout(Duration::from_secs(CONNECT_SECONDS), guarded)
        .await
        .map_err(|_| Error::Timeout { address: dsn.address(), seconds: CONNECT_SECONDS })?
        .map_err(|error| Error::connecting(dsn, &error))
}

async fn fetch(connection: &mut MySqlConnection, sql: String) -> Result<Rows, sqlx::Error> {
    let sql = match sql.strip_prefix("SELECT ") {
        Some(rest)
            if !rest.starts_with("/*")
                && !rest.get(..8).is_some_and(|it| it.eq_ignore_ascii_case("distinct")) =>
        {
            format!("{OWN_SELECT}{rest}")
        }
        _ => sql,
    };
    let rows = connection.fetch_all(sqlx::raw_sql(AssertSqlSafe(sql))).await?;
    let names = rows.first().map(MySqlRow::columns).unwrap_or_default();
    let cell = |row, at| cell(row, at).map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    Ok(Rows {
        names: names.iter().map(|column| column.name().to_owned()).collect(),
        rows: rows.iter().map(|row| (0..row.len()).map(|at| cell(row, at)).collect()).collect(),
    })
}

/// The text protocol sends every type as text, and bytes decode whatever the collation.
fn cell(row: &MySqlRow, at: usize) -> Option<&[u8]> {
    row.try_get_unchecked(at).ok()?
}

fn time_limit(server: &Server, seconds: u64) -> String {
    match server.product {
        Product::MySql => format!("max_execution_time = {}", seconds * 1000),
        Product::MariaDb => format!("max_statement_time = {seconds}"),
    }
}

/// A string literal that means the same in every SQL mode.
pub fn literal(text: &str) -> String {
    format!("_utf8mb4 X'{}'", text.bytes().map(|byte| format!("{byte:02X}")).collect::<String>())
}

impl Rows {
    pub fn cells(&self) -> impl Iterator<Item = Cells> {
        self.rows.iter().map(|row| self.names.iter().cloned().zip(row.iter().cloned()).collect())
    }

    pub fn records(&self) -> impl Iterator<Item = Record<'_>> {
        self.rows.iter().map(|row| Record { names: &self.names, row })
    }
}

impl<'a> Record<'a> {
    /// `None` for NULL, and for a column that this server does not send.
    pub fn text(self, name: &str) -> Option<&'a str> {
        let at = self.names.iter().position(|column| column.eq_ignore_ascii_case(name))?;
        self.row.get(at)?.as_deref()
    }

    pub fn number<T: std::str::FromStr>(self, name: &str) -> Option<T> {
        self.text(name)?.parse().ok()
    }
}
