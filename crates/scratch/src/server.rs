//! The connection to the scratch server, and the schemas that it must not leave behind.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::pin::pin;
use std::time::Duration;

use futures_util::TryStreamExt;
use slowlens_advisor::{
    Product, STATEMENT_SECONDS, Server, SourceTable, TextRow, quote, quote_table,
};
use slowlens_mysql::{Dsn, Error, StatementError};
use sqlx::mysql::{MySqlConnection, MySqlRow};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, Executor, Row as _};
use tokio::time::{sleep, timeout};

use crate::VerifyError;

const PREFIX: &str = "slowlens_verify_";
const CONNECT_SECONDS: u64 = 10;
/// For a server that has stopped answering. Building an index can rightly take long.
const ANSWER_SECONDS: u64 = 1800;
const CLEAN_UP_SECONDS: u64 = 60;
const CLEAN_UP_TRIES: u32 = 3;

pub(crate) struct ScratchServer<'a> {
    pub dsn: &'a Dsn,
    pub server: Server,
    /// Starts the name of each schema, and names a lock that the connection holds while it lives.
    pub token: String,
    pub collations: Vec<String>,
    /// The schema that stands for each database of the source.
    schemas: BTreeMap<String, String>,
    connection: MySqlConnection,
}

impl<'a> ScratchServer<'a> {
    /// Writes nothing, since the server may yet be refused.
    pub async fn open(dsn: &'a Dsn) -> Result<Self, VerifyError> {
        let random = RandomState::new().hash_one(std::process::id());
        let mut scratch = Self {
            dsn,
            server: Server::from_version(""),
            token: format!("{PREFIX}{random:016x}"),
            collations: Vec::new(),
            schemas: BTreeMap::new(),
            connection: connect(dsn).await?,
        };
        let sql = format!("SELECT IF(GET_LOCK('{}', 0), VERSION(), NULL)", scratch.token);
        let version =
            scratch.value(&sql).await.and_then(|version| version.ok_or(StatementError::Locked));
        let failed = |failure| VerifyError::failed("use the scratch server", &failure);
        scratch.server = Server::from_version(&version.map_err(failed)?);
        Ok(scratch)
    }

    /// The schemas of runs that were killed. A run that lives holds the lock that its schemas name.
    pub async fn leftovers(&mut self) -> Result<Vec<String>, StatementError> {
        let sql = format!(
            "SELECT schema_name FROM information_schema.schemata \
             WHERE schema_name REGEXP '^{PREFIX}[0-9a-f]{{16}}_[0-9]+$' \
             AND IS_USED_LOCK(SUBSTRING_INDEX(schema_name, '_', 3)) IS NULL"
        );
        Ok(self.ask(&sql).await?.into_iter().flatten().flatten().collect())
    }

    /// Sets the session up for loading rows. Returns a note if they will reach the binary log.
    pub async fn prepare(&mut self) -> Result<Option<String>, VerifyError> {
        let failed = |failure| VerifyError::failed("set up the scratch server", &failure);
        // Whatever the source holds must go in as it is: zero keys and impossible dates too.
        let settings = "SET SESSION sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES', \
             time_zone = '+00:00', autocommit = 1, wait_timeout = 3600, lock_wait_timeout = 60";
        self.ask(settings).await.map_err(failed)?;
        self.limit_time(0).await.map_err(failed)?;
        // Each of these exists on some servers only.
        for setting in [
            "information_schema_stats_expiry = 0",
            "query_cache_type = OFF",
            "sql_require_primary_key = OFF",
        ] {
            self.attempt(&format!("SET SESSION {setting}")).await.map_err(failed)?;
        }
        let names = self.ask("SELECT collation_name FROM information_schema.collations").await;
        self.collations = names.map_err(failed)?.into_iter().flatten().flatten().collect();
        // Newer MariaDB lists a collation that serves several character sets only here.
        let sql = "SELECT full_collation_name \
                   FROM information_schema.collation_character_set_applicability";
        let names = self.attempt(sql).await.map_err(failed)?.unwrap_or_default();
        self.collations.extend(names.into_iter().flatten().flatten());

        self.attempt("SET SESSION sql_log_bin = 0").await.map_err(failed)?;
        let logged = self.value("SELECT @@log_bin AND @@sql_log_bin").await.map_err(failed)?;
        Ok((logged.as_deref() == Some("1")).then(|| {
            "The account may not turn off the scratch server's binary log, which now holds the \
             copied rows."
                .into()
        }))
    }

    pub async fn create_schema(&mut self, database: &str) -> Result<(), VerifyError> {
        if self.schemas.contains_key(database) {
            return Ok(());
        }
        let schema = format!("{}_{}", self.token, self.schemas.len() + 1);
        // It is listed first, since a cancelled statement may still take effect.
        self.schemas.insert(database.to_owned(), schema.clone());
        match self.ask(&format!("CREATE DATABASE {} CHARACTER SET utf8mb4", quote(&schema))).await {
            Ok(_) => Ok(()),
            Err(failure) if failure.is_server_error(&[1044]) => {
                self.schemas.remove(database);
                Err(self.denied("create a schema"))
            }
            Err(failure) => Err(VerifyError::failed("create a scratch schema", &failure)),
        }
    }

    pub fn schema(&self, database: &str) -> &str {
        self.schemas.get(database).unwrap_or(&self.token)
    }

    /// The quoted name of a table's copy.
    pub fn copy_of(&self, table: &SourceTable) -> String {
        quote_table(self.schema(&table.database), &table.name)
    }

    pub fn denied(&self, action: &str) -> VerifyError {
        VerifyError::Denied { user: self.dsn.user.clone(), action: action.into() }
    }

    /// Zero lifts the limit.
    pub async fn limit_time(&mut self, seconds: u64) -> Result<(), StatementError> {
        let limit = match self.server.product {
            Product::MySql => format!("max_execution_time = {}", seconds * 1000),
            Product::MariaDb => format!("max_statement_time = {seconds}"),
        };
        self.ask(&format!("SET SESSION {limit}")).await.map(drop)
    }

    pub async fn ask(&mut self, sql: &str) -> Result<Vec<TextRow>, StatementError> {
        let mut rows = Vec::new();
        self.stream(sql, |row| rows.push((0..row.len()).map(|at| text(row, at)).collect())).await?;
        Ok(rows)
    }

    /// `None` if the server refuses the statement.
    pub async fn attempt(&mut self, sql: &str) -> Result<Option<Vec<TextRow>>, StatementError> {
        match self.ask(sql).await {
            Err(StatementError::Server { .. }) => Ok(None),
            rows => rows.map(Some),
        }
    }

    /// The first cell of the result.
    pub async fn value(&mut self, sql: &str) -> Result<Option<String>, StatementError> {
        Ok(self.ask(sql).await?.into_iter().flatten().next().flatten())
    }

    /// The first cell of the result, or 0 if that is no count.
    pub async fn number(&mut self, sql: &str) -> Result<u64, StatementError> {
        Ok(self.value(sql).await?.and_then(|number| number.parse().ok()).unwrap_or(0))
    }

    pub async fn stream(
        &mut self,
        sql: &str,
        mut take: impl FnMut(&MySqlRow),
    ) -> Result<(), StatementError> {
        let read = async {
            let mut rows = self.connection.fetch(sqlx::raw_sql(AssertSqlSafe(sql)));
            while let Some(row) = rows.try_next().await? {
                take(&row);
            }
            Ok(())
        };
        timeout(Duration::from_secs(ANSWER_SECONDS), read)
            .await
            .map_err(|_| StatementError::Lost)?
    }

    /// MySQL's own time limit holds only for a SELECT, so a second connection stops any other.
    pub async fn stream_within_limit(
        &mut self,
        sql: &str,
        take: impl FnMut(&MySqlRow),
    ) -> Result<(), StatementError> {
        let (dsn, token) = (self.dsn, self.token.clone());
        let mut run = pin!(self.stream(sql, take));
        if let Ok(ran) = timeout(Duration::from_secs(STATEMENT_SECONDS + 1), &mut run).await {
            return ran;
        }
        let mut other = connect(dsn).await.map_err(StatementError::Gone)?;
        let holder = format!("SELECT IS_USED_LOCK('{token}')");
        let holder = other.fetch_one(sqlx::raw_sql(AssertSqlSafe(holder))).await?;
        let id: u64 =
            text(&holder, 0).and_then(|id| id.parse().ok()).ok_or(StatementError::Lost)?;
        other.execute(sqlx::raw_sql(AssertSqlSafe(format!("KILL QUERY {id}")))).await?;
        other.close().await?;
        run.await.map_err(|failure| {
            if failure.is_server_error(&[1317]) { StatementError::Slow } else { failure }
        })
    }

    /// Uses a new connection, since the old one may be lost or in the middle of a statement.
    pub async fn clean_up(mut self) -> Result<(), VerifyError> {
        if self.schemas.is_empty() {
            let _ = timeout(Duration::from_secs(1), self.connection.close()).await;
            return Ok(());
        }
        let mut cause = String::new();
        for tried in 0..CLEAN_UP_TRIES {
            sleep(Duration::from_secs(tried.into())).await;
            cause = match connect(self.dsn).await {
                Ok(connection) => {
                    self.connection = connection;
                    match timeout(Duration::from_secs(CLEAN_UP_SECONDS), self.drop_schemas()).await
                    {
                        Ok(Ok(())) => {
                            let _ = timeout(Duration::from_secs(1), self.connection.close()).await;
                            return Ok(());
                        }
                        Ok(Err(failure)) => failure.to_string(),
                        Err(_) => format!("it took more than {CLEAN_UP_SECONDS} seconds"),
                    }
                }
                Err(error) => format!("the connection was lost: {error}"),
            };
        }
        let schemas = self.schemas.into_values().collect();
        Err(VerifyError::LeftBehind { address: self.dsn.address(), schemas, cause })
    }

    async fn drop_schemas(&mut self) -> Result<(), StatementError> {
        // The lock finds the old connection. Its number alone could be another's after a restart.
        let holder = self.value(&format!("SELECT IS_USED_LOCK('{}')", self.token)).await?;
        if let Some(id) = holder.and_then(|id| id.parse::<u64>().ok()) {
            self.attempt(&format!("KILL {id}")).await?;
        }
        // Once the lock is free, no statement of the old connection can create anything.
        self.ask(&format!("DO GET_LOCK('{}', {})", self.token, CLEAN_UP_SECONDS / 2)).await?;
        self.attempt("SET SESSION sql_log_bin = 0").await?;
        for (database, schema) in self.schemas.clone() {
            self.ask(&format!("DROP DATABASE IF EXISTS {}", quote(&schema))).await?;
            self.schemas.remove(&database);
        }
        Ok(())
    }
}

async fn connect(dsn: &Dsn) -> Result<MySqlConnection, Error> {
    timeout(Duration::from_secs(CONNECT_SECONDS), dsn.options().connect())
        .await
        .map_err(|_| Error::Timeout { address: dsn.address(), seconds: CONNECT_SECONDS })?
        .map_err(|error| Error::connecting(dsn, &error))
}

pub(crate) fn bytes(row: &MySqlRow, at: usize) -> Option<&[u8]> {
    row.try_get_unchecked(at).ok()?
}

pub(crate) fn text(row: &MySqlRow, at: usize) -> Option<String> {
    bytes(row, at).map(|bytes| String::from_utf8_lossy(bytes).into_owned())
}
