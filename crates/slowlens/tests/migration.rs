//! The migration, its way back and its commands, run as they are printed.

mod common;

use std::process::Command;

use common::server::{Server, output};
use common::{Folder, log_of, succeed};
use serde_json::Value;

/// Each table gets an index for [`QUERIES`]. `/*M! */` is read by MariaDB alone.
const TABLES: &str = r"
    SET NAMES utf8mb4, sql_mode = '';
    CREATE TABLE old (id INT PRIMARY KEY, k INT) ENGINE=MyISAM SELECT * FROM t;
    CREATE TABLE hashed (id INT PRIMARY KEY, k INT, url TEXT /*M! UNIQUE */) SELECT * FROM t;
    CREATE TABLE posts (id INT PRIMARY KEY, k INT, day DATETIME NOT NULL DEFAULT '0000-00-00 00:00:00',
        kind INT, KEY by_kind (kind) COMMENT 'it''s \\ old') SELECT *, k % 3 AS kind FROM t;
    CREATE TABLE parent (id INT PRIMARY KEY, k INT) SELECT * FROM t;
    CREATE TABLE child (id INT PRIMARY KEY, k INT, p INT, FOREIGN KEY (p) REFERENCES parent (id))
        SELECT *, k % 3 AS p FROM t;
    CREATE TABLE sorted (id INT PRIMARY KEY, k INT, p INT, FOREIGN KEY (p) REFERENCES parent (id))
        SELECT *, k % 3 AS p FROM t;
    CREATE TABLE watched (id INT PRIMARY KEY, k INT) SELECT * FROM t;
    CREATE TABLE tree (id INT PRIMARY KEY, k INT, up INT, FOREIGN KEY (up) REFERENCES tree (id))
        SELECT * FROM t;
    CREATE TABLE history (id INT PRIMARY KEY, k INT) /*M! WITH SYSTEM VERSIONING */ SELECT * FROM t;
    CREATE TABLE keyless SELECT * FROM t;
    CREATE TABLE `größe` (id INT PRIMARY KEY, k INT) SELECT * FROM t;
    CREATE TABLE wide (id INT PRIMARY KEY, `名` INT) SELECT id, k AS `名` FROM t;
    CREATE TABLE forced (id INT PRIMARY KEY, k INT, q INT, KEY by_q (q) COMMENT 'kept',
        FOREIGN KEY (q) REFERENCES parent (id)) SELECT *, k % 3 AS q FROM t;
    CREATE TABLE mails (id INT PRIMARY KEY, k INT, mail VARCHAR(9) CHARSET utf8mb4 COLLATE utf8mb4_bin)
        SELECT *, CONCAT('M', k) AS mail FROM t;
    ANALYZE TABLE forced, mails, old, hashed, posts, parent, child, sorted, watched, tree, history, keyless, `größe`, wide;
    SET sql_mode = 'NO_UNSIGNED_SUBTRACTION';
    CREATE TRIGGER watch BEFORE INSERT ON watched FOR EACH ROW SET NEW.k = 1";

const QUERIES: [&str; 16] = [
    "SELECT * FROM forced FORCE INDEX (by_q) WHERE q = 1 ORDER BY k LIMIT 5",
    "SELECT * FROM mails WHERE k = 7",
    "SELECT * FROM mails WHERE LOWER(mail) = 'm7'",
    "SELECT * FROM old WHERE k = 7",
    "SELECT * FROM hashed WHERE k = 7",
    "SELECT * FROM posts WHERE kind = 1 ORDER BY k LIMIT 5",
    "SELECT * FROM parent WHERE k = 7",
    "SELECT * FROM child WHERE p = 1 ORDER BY k LIMIT 5",
    "SELECT * FROM sorted WHERE p = 1 ORDER BY k LIMIT 5",
    "SELECT * FROM sorted WHERE p = 1 ORDER BY id LIMIT 5",
    "SELECT * FROM watched WHERE k = 7",
    "SELECT * FROM tree WHERE k = 7",
    "SELECT * FROM history WHERE k = 7",
    "SELECT * FROM keyless WHERE k = 7",
    "SELECT * FROM `größe` WHERE k = 7",
    "SELECT * FROM wide WHERE `名` = 7",
];

struct Awkward {
    server: Server,
    database: &'static str,
    is_mariadb: bool,
    folder: Folder,
}

impl Awkward {
    fn each(database: &'static str) -> [Self; 2] {
        [("SLOWLENS_TEST_MARIADB", true), ("SLOWLENS_TEST_MYSQL", false)].map(
            |(name, is_mariadb)| {
                let server = Server::with_table(name, database);
                server.sql(&format!("USE {database}; {TABLES}"));
                let folder = Folder::new();
                folder.write("slow.log", scans(&format!("use {database};\n"), &QUERIES));
                Self { server, database, is_mariadb, folder }
            },
        )
    }

    fn advise(&self, format: &str) -> String {
        let log = self.folder.path("slow.log");
        succeed(&["advise", &log, "--dsn", &self.server.dsn, "--format", format], "")
    }

    /// The tables that would still get an index.
    fn lacking(&self) -> Vec<String> {
        let advice: Value = serde_json::from_str(&self.advise("json")).unwrap();
        let mut tables = texts(&advice["indexes"], "table");
        tables.sort();
        tables
    }

    /// As a client with another character set would, and stopping at the first error.
    fn run(&self, script: &str) {
        let file = self.folder.write("script.sql", script);
        let client = "mariadb --no-defaults --skip-ssl --default-character-set=latin1 -uroot";
        let command = format!("{client} --host=127.0.0.1 --port={} < {file}", self.server.port);
        output(Command::new("sh").args(["-c", &command]));
    }

    fn ask(&self, view: &str, columns: &str, schema_column: &str) -> Vec<String> {
        let rows = self.server.sql(&format!(
            "SET NAMES utf8mb4; SELECT {columns} FROM information_schema.{view} WHERE {schema_column} = '{}'",
            self.database
        ));
        let mut rows: Vec<_> = rows.lines().map(str::to_owned).collect();
        rows.sort();
        rows
    }

    fn indexes(&self) -> Vec<String> {
        let columns = "table_name, index_name, seq_in_index, column_name, index_comment";
        self.ask("statistics", columns, "table_schema")
    }
}

fn scans(context: &str, statements: &[&str]) -> String {
    log_of(statements).replace("examined: 0\n", &format!("examined: 10000\n{context}"))
}

fn texts(list: &Value, field: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap().into()).collect()
}

/// The lines that start so, without the marks of a comment.
fn uncommented(text: &str, starts: &[&str]) -> Vec<String> {
    let lines = text.lines().filter(|line| starts.iter().any(|start| line.starts_with(start)));
    lines.map(|line| line[3..].to_owned()).collect()
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn the_script_runs_whole_and_its_undo_restores_every_index() {
    for db in Awkward::each("migration_script") {
        let (before, script) = (db.indexes(), db.advise("sql"));
        assert_eq!(db.lacking().len(), if db.is_mariadb { 14 } else { 15 }, "{script}");
        assert!(script.contains("`forced` DROP INDEX `by_q`, ADD INDEX `by_q`"), "{script}");
        let replaced = "`child` ADD INDEX `idx_p_k` (`p`, `k`), DROP INDEX `p`, ALGORITHM";
        assert!(script.contains(replaced), "{script}");
        db.run(&script);
        let blocked: &[&str] = if db.is_mariadb { &["hashed", "old"] } else { &["mails", "old"] };
        assert_eq!(db.lacking(), blocked, "{script}");
        assert_eq!(script.matches("Not run: ").count(), blocked.len(), "{script}");
        assert!(db.indexes().iter().any(|row| row.starts_with("sorted\tp\t")));
        db.run(&uncommented(&script, &["-- SET", "-- ALTER"]).join("\n"));
        assert_eq!(db.indexes(), before, "{script}");
    }
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn the_statements_that_the_script_only_offers_run_too() {
    for db in Awkward::each("migration_offers") {
        assert_eq!(db.advise("text").replace(['\n', ' '], "").matches("hidetheindex").count(), 2);
        let script = db.advise("sql");
        let statements = [uncommented(&script, &["-- SET"]), uncommented(&script, &["--   "])];
        db.run(&statements.concat().join("\n"));
        let hidden = if db.is_mariadb { "ignored = 'YES'" } else { "is_visible = 'NO'" };
        let hidden = db.ask("statistics", "index_name", &format!("{hidden} AND table_schema"));
        assert_eq!(hidden, ["by_kind", "p"], "{script}");
    }
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn each_index_can_be_applied_and_undone_by_itself() {
    for db in Awkward::each("migration_json") {
        let (before, advice) = (db.indexes(), db.advise("json"));
        let advice: Value = serde_json::from_str(&advice).unwrap();
        let run = |list: &str, field: &str| {
            let statements = texts(&advice[list], field).join(";");
            db.run(&format!("SET NAMES utf8mb4, sql_mode = ''; {statements}"));
        };
        run("indexes", "ddl");
        run("indexes", "undo");
        assert_eq!(db.indexes(), before);
        run("indexes", "ddl");
        run("drops", "ddl");
        assert_eq!(db.lacking(), [""; 0]);
        run("drops", "undo");
        run("indexes", "undo");
        assert_eq!(db.indexes(), before);
    }
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn pt_online_schema_change_runs_as_printed_or_the_script_says_why_not() {
    for db in Awkward::each("migration_percona") {
        let rest = || {
            let keys = "table_name, referenced_table_name";
            let keys = db.ask("referential_constraints", keys, "constraint_schema");
            (
                keys,
                db.ask("triggers", "trigger_name, event_object_table, sql_mode", "trigger_schema"),
            )
        };
        let (before, script) = (rest(), db.advise("sql"));
        for command in uncommented(&script, &["-- pt-online-schema-change --"]) {
            let server = format!("'h=127.0.0.1,P={},u=root,D=", db.server.port);
            assert!(command.contains("'D="), "{command}");
            let command =
                command.replace("'D=", &server) + " --no-version-check --recursion-method none";
            output(Command::new("sh").args(["-c", &command]));
        }
        let mut barred = vec!["größe", "history", "keyless", "tree"];
        barred.retain(|&table| db.is_mariadb || table != "history");
        assert_eq!(db.lacking(), barred, "{script}");
        assert!(script.contains("for größe: it does not find"), "{script}");
        assert!(script.contains("keyless, since it has no primary key"), "{script}");
        assert!(script.contains("Not gh-ost for child") && !script.contains("--table='child'"));
        assert_eq!(rest(), before);
    }
}

#[test]
fn the_printed_commands_reach_their_tools_whole_and_need_a_database() {
    let folder = Folder::new();
    let schema = "CREATE TABLE `it's $(x)` (id INT PRIMARY KEY, `a b` INT, c INT)";
    let schema = folder.write("schema.sql", schema);
    let script = |context| {
        let log = scans(context, &["SELECT * FROM `it's $(x)` WHERE `a b` = 1"]);
        succeed(&["advise", "--schema", &schema, "--format", "sql"], log)
    };
    let tools = ["-- pt-online-schema-change --", "-- gh-ost --"];
    let words = |command: &String| {
        output(Command::new("sh").args(["-c", &format!("printf '%s|' {command}")]))
    };
    let commands: Vec<_> = uncommented(&script("use shop;\n"), &tools).iter().map(words).collect();
    let alter = "ADD INDEX `idx_a_b` (`a b`)";
    assert!(commands[0].contains(&format!("|--alter|{alter}|D=shop,t=it's $(x)|")));
    let expected = format!("|--database=shop|--table=it's $(x)|--alter={alter}|--allow-on-master|");
    assert!(commands[1].contains(&expected), "{commands:?}");

    let script = script("");
    assert_eq!(uncommented(&script, &tools), [""; 0]);
    assert!(script.contains("\nALTER TABLE `it's $(x)` ADD") && script.contains("mysql DATABASE"));
}
