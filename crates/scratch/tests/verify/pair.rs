//! A source with a database of the test's own, and a scratch server.

use std::future::pending;
use std::time::Duration;

use slowlens_advisor::{
    Advice, Basis, DropAdvice, IndexAdvice, IndexDefinition, IndexPart, Query, QuerySample, Rewrite,
};
use slowlens_scratch::{VerifyError, VerifyOptions};
use sqlx::{AssertSqlSafe, Connection, Executor, MySqlConnection, Row};
use tokio::sync::{Mutex, MutexGuard};

pub const SHOP: &str = "
    CREATE TABLE customers (id INT PRIMARY KEY, email VARCHAR(40) NOT NULL);
    INSERT INTO customers SELECT n, CONCAT('c', n, '@example.com') FROM numbers WHERE n <= 2000;
    CREATE TABLE orders (id INT PRIMARY KEY, customer_id INT NOT NULL, code INT NOT NULL,
        shelf INT NOT NULL, placed DATETIME NOT NULL, KEY by_shelf (shelf));
    INSERT INTO orders SELECT n, n * 7 % 2000 + 1, n % 1000, n % 500,
        '2024-01-01' + INTERVAL n HOUR FROM numbers;
    ANALYZE TABLE customers, orders";

/// Its plan comes at once, and running it takes far longer than any test.
pub const ENDLESS: &str = "SELECT SUM(a.n + b.n + c.n) FROM numbers a, numbers b, numbers c";

const ACROSS_PRODUCTS: [(&str, &str); 2] = [("MARIADB", "MYSQL"), ("MYSQL", "MARIADB")];
const WITHIN_MYSQL: [(&str, &str); 3] =
    [("MYSQL57", "MYSQL"), ("MYSQL", "MYSQL9"), ("MYSQL9", "MYSQL57")];

pub struct Pair {
    pub database: String,
    pub source: LiveServer,
    pub scratch: LiveServer,
    pub max_rows: u64,
}

pub struct LiveServer {
    pub url: String,
    pub is_mariadb: bool,
}

/// `schema` can draw rows from `numbers`, where `n` runs from 1 to 10,000.
pub async fn pairs(test: &str, schema: &str) -> (MutexGuard<'static, ()>, Vec<Pair>) {
    pairs_of(ACROSS_PRODUCTS, test, schema).await
}

/// Likewise, and from each version of MySQL to another.
pub async fn all_pairs(test: &str, schema: &str) -> (MutexGuard<'static, ()>, Vec<Pair>) {
    pairs_of(ACROSS_PRODUCTS.into_iter().chain(WITHIN_MYSQL), test, schema).await
}

/// Each source with its scratch server, by the end of the name of its variable.
pub async fn pairs_of(
    servers: impl IntoIterator<Item = (&str, &str)>,
    test: &str,
    schema: &str,
) -> (MutexGuard<'static, ()>, Vec<Pair>) {
    static TURN: Mutex<()> = Mutex::const_new(());
    let turn = TURN.lock().await;
    let mut pairs = Vec::new();
    for (source, scratch) in servers {
        let (source, database) = (LiveServer::new(source), format!("verify_{test}"));
        let setup = format!(
            "DROP DATABASE IF EXISTS {database}; CREATE DATABASE {database} CHARACTER SET utf8mb4;
             USE {database}; CREATE TABLE numbers (n INT PRIMARY KEY);
             INSERT INTO numbers VALUES (1), (2), (3), (4), (5), (6), (7), (8), (9), (10);
             INSERT INTO numbers SELECT a.n * 1000 + b.n * 100 + c.n * 10 + d.n - 1110 AS next
             FROM numbers a, numbers b, numbers c, numbers d HAVING next > 10;
             {schema}"
        );
        source.rows(&setup).await;
        pairs.push(Pair { database, source, scratch: LiveServer::new(scratch), max_rows: 100_000 });
    }
    (turn, pairs)
}

impl LiveServer {
    fn new(kind: &str) -> Self {
        let variable = format!("SLOWLENS_TEST_{kind}");
        let url = std::env::var(&variable).unwrap_or_else(|_| panic!("{variable} is not set"));
        Self { url, is_mariadb: kind == "MARIADB" }
    }

    /// Each row as its cells with spaces between.
    pub async fn rows(&self, sql: &str) -> Vec<String> {
        let mut connection = MySqlConnection::connect(&self.url).await.unwrap();
        let rows = connection.fetch_all(sqlx::raw_sql(AssertSqlSafe(sql))).await;
        let rows = rows.unwrap_or_else(|error| panic!("{}: {error}\n{sql}", self.url));
        let line = |row: &sqlx::mysql::MySqlRow| {
            let cells = (0..row.len()).map(|at| row.get_unchecked::<Option<&[u8]>, _>(at));
            let cells = cells.map(|cell| String::from_utf8_lossy(cell.unwrap_or(b"NULL")));
            cells.collect::<Vec<_>>().join(" ")
        };
        rows.iter().map(line).collect()
    }

    pub async fn copies(&self) -> Vec<String> {
        self.rows("SHOW DATABASES LIKE 'slowlens\\_verify\\_%'").await
    }

    /// The connections that are running [`ENDLESS`].
    pub async fn endless(&self) -> Vec<String> {
        self.rows("SELECT id FROM information_schema.processlist WHERE info LIKE 'SELECT SUM(%'")
            .await
    }

    /// Waits until the copy is complete and [`ENDLESS`] holds it in place. Gives its schema.
    pub async fn held_copy(&self) -> String {
        while self.endless().await.is_empty() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        self.copies().await.remove(0)
    }
}

impl Pair {
    /// The plans of the statements, whose ids are `q0`, `q1` and so on, with nothing advised.
    pub async fn explained(&self, statements: &[&str]) -> (Vec<Query>, Advice) {
        let (queries, mut advice) = self.advised(statements).await;
        (advice.indexes, advice.drops) = (Vec::new(), Vec::new());
        for query in &mut advice.queries {
            query.rewrites.clear();
            query.alternatives.clear();
        }
        (queries, advice)
    }

    pub async fn advised(&self, statements: &[&str]) -> (Vec<Query>, Advice) {
        let query = |(at, sql): (usize, &&str)| Query {
            id: format!("q{at}"),
            fingerprint: sql.to_lowercase(),
            sample: QuerySample {
                sql: sql.replace("$db", &self.database),
                database: Some(self.database.clone()),
                truncated: false,
            },
            calls: 10,
            typical: Vec::new(),
            by_database: Vec::new(),
            databases: Vec::new(),
            total_seconds: None,
            waiting: None,
            rows_examined: None,
            rows_sent: None,
        };
        let queries: Vec<_> = statements.iter().enumerate().map(query).collect();
        let advice = slowlens_mysql::advise(&self.source.url.parse().unwrap(), &queries).await;
        (queries, advice.unwrap())
    }

    pub fn index(&self, table: &str, columns: &[&str], class: &str) -> IndexAdvice {
        let name = format!("new_{}", columns.join("_"));
        let alter = format!("ALTER TABLE `{}`.`{table}`", self.database);
        IndexAdvice {
            widens: None,
            write_cost: String::new(),
            database: self.database.clone(),
            databases: Vec::new(),
            table: table.into(),
            columns: columns.iter().map(|&column| column.into()).collect(),
            classes: vec![class.into()],
            ddl: format!("{alter} ADD INDEX {name} ({})", columns.join(", ")),
            undo: format!("{alter} DROP INDEX {name}"),
            name,
            definition: definition(columns),
            keeps: Vec::new(),
            table_traits: Vec::new(),
            reason: String::new(),
            rows_before: None,
            rows_after: None,
            seconds_before: None,
            seconds_after: None,
            size_bytes: None,
            insert_time: None,
            basis: Basis::Estimated,
        }
    }

    pub fn drop_by_shelf(&self, replaced_by: Option<&str>) -> DropAdvice {
        let alter = format!("ALTER TABLE `{}`.`orders`", self.database);
        DropAdvice {
            database: self.database.clone(),
            databases: Vec::new(),
            table: "orders".into(),
            index: "by_shelf".into(),
            definition: definition(&["shelf"]),
            table_traits: Vec::new(),
            replaced_by: replaced_by.map(Into::into),
            ddl: format!("{alter} DROP INDEX by_shelf"),
            undo: format!("{alter} ADD INDEX by_shelf (shelf)"),
            reason: String::new(),
            basis: Basis::Estimated,
        }
    }

    pub async fn verify(&self, queries: &[Query], advice: &mut Advice) {
        self.verify_until(&self.scratch.url, queries, advice, pending()).await.unwrap();
    }

    /// However it ends, no copy may be left.
    pub async fn verify_until(
        &self,
        scratch: &str,
        queries: &[Query],
        advice: &mut Advice,
        cancelled: impl Future<Output = ()> + Send,
    ) -> Result<(), VerifyError> {
        let (source, scratch) = (self.source.url.parse().unwrap(), scratch.parse().unwrap());
        let options = VerifyOptions {
            source: &source,
            scratch: &scratch,
            max_rows: self.max_rows,
            progress: &|_| {},
        };
        let result = sendable(slowlens_scratch::verify(&options, queries, advice, cancelled)).await;
        assert_eq!([self.source.copies().await, self.scratch.copies().await].concat(), [""; 0]);
        result
    }
}

pub fn rewrite(sql: &str, needs: &[IndexAdvice]) -> Rewrite {
    Rewrite {
        sql: sql.into(),
        reason: String::new(),
        needs: needs.into(),
        rows_before: None,
        rows_after: None,
        seconds_before: None,
        seconds_after: None,
        basis: Basis::Estimated,
    }
}

fn definition(columns: &[&str]) -> IndexDefinition {
    let part = |&name: &&str| IndexPart {
        column: name.into(),
        prefix: None,
        descending: false,
        expression: None,
    };
    IndexDefinition { parts: columns.iter().map(part).collect(), ..IndexDefinition::default() }
}

fn sendable<T: Send>(future: T) -> T {
    future
}

#[track_caller]
pub fn assert_withdrawn(advice: &Advice, expected: &[(&str, &str)]) {
    assert_eq!(advice.withdrawn.len(), expected.len(), "{:#?}", advice.withdrawn);
    for (sql, reason) in expected {
        let found =
            advice.withdrawn.iter().any(|w| w.sql.contains(sql) && w.reason.contains(reason));
        assert!(found, "{sql}: {reason}\n{:#?}", advice.withdrawn);
    }
}
