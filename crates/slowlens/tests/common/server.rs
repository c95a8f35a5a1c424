//! A throwaway server that `scripts/with-servers` started.

use std::process::Command;

pub struct Server {
    /// As root, with no database.
    pub dsn: String,
    pub port: String,
}

impl Server {
    pub fn from_env(variable: &str) -> Self {
        let dsn = std::env::var(variable)
            .unwrap_or_else(|_| panic!("{variable} is not set: run scripts/test"));
        let port = dsn.rsplit(':').next().unwrap().split('?').next().unwrap().to_owned();
        Self { dsn, port }
    }

    /// With a new database, whose table `t (id, k)` has 10,000 rows and no index on `k`.
    pub fn with_table(variable: &str, database: &str) -> Self {
        let server = Self::from_env(variable);
        let rows = Vec::from_iter((0..100).map(|n| format!("({n}, {n})"))).join(", ");
        server.sql(&format!(
            "DROP DATABASE IF EXISTS {database}; CREATE DATABASE {database}; USE {database};
             CREATE TABLE t (id INT PRIMARY KEY, k INT);
             INSERT INTO t VALUES {rows};
             INSERT INTO t SELECT a.k * 100 + b.k, a.k * 100 + b.k FROM t a, t b WHERE a.k > 0; ANALYZE TABLE t"
        ));
        server
    }

    /// One of each product and version.
    pub fn each_with_table(database: &str) -> [Self; 4] {
        ["MARIADB", "MYSQL57", "MYSQL", "MYSQL9"]
            .map(|kind| Self::with_table(&format!("SLOWLENS_TEST_{kind}"), database))
    }

    pub fn sql(&self, statements: &str) -> String {
        output(self.client().arg(format!("--execute={statements}")))
    }

    pub fn client(&self) -> Command {
        let mut client = Command::new("mariadb");
        client.args([
            "--no-defaults",
            "--skip-ssl",
            "--host=127.0.0.1",
            &format!("--port={}", self.port),
            "--user=root",
            "--skip-column-names",
        ]);
        client
    }

    /// A server logs a statement after it has answered, so the last entry can trail a client's exit.
    pub fn await_disconnects(&self, user: &str) {
        let connections =
            format!("SELECT COUNT(*) FROM information_schema.processlist WHERE user = '{user}'");
        assert!((0..1000).any(|_| self.sql(&connections).trim() == "0"), "{user} stays connected");
    }
}

pub fn output(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let stdout = String::from_utf8_lossy(&output.stdout);
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}: {}\n{stdout}{stderr}", output.status);
    stdout.into_owned()
}
