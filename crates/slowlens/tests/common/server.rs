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
        let port = dsn.rsplit(':').next().unwrap().to_owned();
        Self { dsn, port }
    }

    pub fn sql(&self, statements: &str) -> String {
        output(Command::new("mariadb").args([
            "--no-defaults",
            "--host=127.0.0.1",
            &format!("--port={}", self.port),
            "--user=root",
            "--skip-column-names",
            "--execute",
            statements,
        ]))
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
