//! A database of its own for each test, on each server.

use slowlens_advisor::{Advice, FindingKind, Query, QueryAdvice, QuerySample};
use sqlx::mysql::MySqlRow;
use sqlx::{AssertSqlSafe, Column, Connection, Executor, MySqlConnection, Row};

pub struct Sandbox {
    /// As root, with no database.
    pub url: String,
    pub name: String,
    connection: MySqlConnection,
}

/// One sandbox on MariaDB and one on MySQL. Each has `schema`, which can draw rows from
/// `numbers`, where `n` runs from 1 to 10,000.
pub async fn sandboxes(test: &str, schema: &str) -> Vec<Sandbox> {
    sandboxes_on(&["SLOWLENS_TEST_MARIADB", "SLOWLENS_TEST_MYSQL"], test, schema).await
}

/// Likewise, and one on MySQL 5.7, which has no CTEs, window functions or functional indexes.
pub async fn all_sandboxes(test: &str, schema: &str) -> Vec<Sandbox> {
    let variables = ["SLOWLENS_TEST_MARIADB", "SLOWLENS_TEST_MYSQL", "SLOWLENS_TEST_MYSQL57"];
    sandboxes_on(&variables, test, schema).await
}

async fn sandboxes_on(variables: &[&str], test: &str, schema: &str) -> Vec<Sandbox> {
    let mut sandboxes = Vec::new();
    for variable in variables {
        let url = std::env::var(variable).unwrap_or_else(|_| panic!("{variable} is not set"));
        let connection = MySqlConnection::connect(&url).await.unwrap();
        let name = format!("advisor_{test}");
        let setup = format!(
            "DROP DATABASE IF EXISTS {name}; CREATE DATABASE {name} CHARACTER SET utf8mb4;
             USE {name}; CREATE TABLE numbers (n INT PRIMARY KEY);
             INSERT INTO numbers VALUES (1), (2), (3), (4), (5), (6), (7), (8), (9), (10);
             INSERT INTO numbers SELECT a.n * 1000 + b.n * 100 + c.n * 10 + d.n - 1110 AS next
             FROM numbers a, numbers b, numbers c, numbers d HAVING next > 10;
             {schema}"
        );
        let mut sandbox = Sandbox { url, name, connection };
        sandbox.run(&setup).await;
        sandboxes.push(sandbox);
    }
    sandboxes
}

impl Sandbox {
    pub async fn run(&mut self, sql: &str) {
        let done = self.connection.execute(sqlx::raw_sql(AssertSqlSafe(sql))).await;
        done.unwrap_or_else(|error| panic!("{}: {error}\n{sql}", self.url));
    }

    pub async fn number(&mut self, sql: &str) -> i64 {
        let row = self.connection.fetch_one(sqlx::raw_sql(AssertSqlSafe(sql))).await.unwrap();
        row.get_unchecked::<String, _>(0).parse().unwrap()
    }

    /// For each statement, the names of its columns and then its rows, in their order if the first
    /// statement asks for one. A write is undone, and gives what `written` selects.
    pub async fn results(&mut self, statements: &[&str], written: &str) -> Vec<Vec<String>> {
        let is_write = statements[0].starts_with("UPDATE") || statements[0].starts_with("DELETE");
        let is_outermost =
            |(_, tail): (_, &str)| tail.matches(')').count() == tail.matches('(').count();
        let is_ordered =
            !is_write && statements[0].rsplit_once("ORDER BY").is_some_and(is_outermost);
        let mut results = Vec::new();
        for sql in statements {
            let script = if is_write {
                format!("BEGIN; {sql}\n; {written}; ROLLBACK")
            } else {
                sql.to_string()
            };
            let mut result = self.result(&script).await;
            if !is_ordered && !result.is_empty() {
                result[1..].sort();
            }
            results.push(result);
        }
        results
    }

    pub async fn result(&mut self, sql: &str) -> Vec<String> {
        let rows = self.connection.fetch_all(sqlx::raw_sql(AssertSqlSafe(sql))).await;
        let rows = rows.unwrap_or_else(|error| panic!("{}: {error}\n{sql}", self.url));
        let line = |row: &MySqlRow| {
            let cells = (0..row.len()).map(|at| row.try_get_unchecked::<&[u8], _>(at).ok());
            format!("{:?}", cells.map(|cell| cell.map(String::from_utf8_lossy)).collect::<Vec<_>>())
        };
        let names =
            rows.first().map(|row| row.columns().iter().map(Column::name).collect::<Vec<_>>());
        names.map(|names| names.join(", ")).into_iter().chain(rows.iter().map(line)).collect()
    }

    pub fn query(&self, sql: &str) -> Query {
        let database = Some(self.name.clone());
        Query {
            id: sql.to_owned(),
            fingerprint: sql.to_lowercase(),
            sample: QuerySample { sql: sql.to_owned(), database, truncated: false },
            calls: 10,
            ..Query::default()
        }
    }

    pub async fn advise(&self, statements: &[&str]) -> Advice {
        let queries = statements.iter().map(|sql| self.query(sql)).collect();
        advise(&self.url, queries).await
    }

    /// Runs every statement of the advice, and returns them without `ALTER TABLE database.`.
    pub async fn apply(&mut self, advice: &Advice) -> Vec<String> {
        let adds = advice.indexes.iter().map(|index| &index.ddl);
        let mut applied = Vec::new();
        for ddl in adds.chain(advice.drops.iter().map(|drop| &drop.ddl)) {
            self.run(ddl).await;
            applied.push(ddl.replace(&format!("ALTER TABLE `{}`.", self.name), ""));
        }
        applied.sort();
        applied
    }
}

/// Spawning proves that the future is `Send`.
pub async fn advise(url: &str, queries: Vec<Query>) -> Advice {
    let dsn = url.parse().unwrap();
    tokio::spawn(async move { slowlens_mysql::advise(&dsn, &queries).await })
        .await
        .unwrap()
        .unwrap()
}

pub fn kinds(query: &QueryAdvice) -> Vec<FindingKind> {
    query.findings.iter().map(|finding| finding.kind).collect()
}

#[track_caller]
pub fn assert_note(query: &QueryAdvice, expected: &str) {
    let note = query.note.as_deref().unwrap_or_default();
    assert!(note.contains(expected), "{}\nnote: {note}\nexpected: {expected}", query.id);
}
