//! `--schema` with files as users have them, and `--output` beside them.

mod common;

use std::fs::{self, File};
use std::process::Command;

use common::server::{Server, output};
use common::{Folder, json, log_of, run, slowlens};
use serde_json::Value;

const USERS: &str = "CREATE TABLE users (id INT PRIMARY KEY, team INT);";

/// Both servers take all of it.
const MIGRATIONS: &str = "
    CREATE TABLE teams (id SERIAL, name VARCHAR(20), code CHAR(3) UNIQUE, KEY (code), KEY (code, name));
    CREATE TABLE people (id INT, team BIGINT UNSIGNED, boss INT, old TEXT, PRIMARY KEY (id),
        FOREIGN KEY (team) REFERENCES teams (id), CONSTRAINT to_boss FOREIGN KEY (boss) REFERENCES people (id));
    CREATE TABLE gone (id INT);
    ALTER TABLE people ADD INDEX by_mail (mail(10), id), ADD COLUMN mail VARCHAR(50) NOT NULL AFTER id,
        ADD COLUMN age INT, ADD CONSTRAINT one_age UNIQUE (age), DROP old;
    CREATE INDEX by_team ON people (team, age);
    ALTER TABLE people CHANGE age years SMALLINT UNSIGNED FIRST, RENAME INDEX by_mail TO mails;
    ALTER TABLE people DROP CONSTRAINT one_age;
    ALTER TABLE people DROP FOREIGN KEY to_boss;
    DROP INDEX code_2 ON teams;
    ALTER TABLE teams DROP COLUMN name, MODIFY code VARCHAR(9) NOT NULL;
    RENAME TABLE people TO users; DROP TABLE gone; CREATE TABLE gone LIKE users;
    ALTER TABLE gone DROP PRIMARY KEY, ADD PRIMARY KEY (years, id), CONVERT TO CHARACTER SET latin1;
DELIMITER //
    CREATE PROCEDURE tidy() BEGIN DROP INDEX mails ON users; DROP TABLE gone; END//
DELIMITER ;
";

fn scan(folder: &Folder, sql: &str) -> String {
    let log = log_of(&[sql]).replace("examined: 0\n", "examined: 90000\nuse schema_files;\n");
    folder.write("slow.log", log)
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn a_file_gives_the_tables_that_a_server_makes_of_it() {
    let folder = Folder::new();
    let log = scan(&folder, "SELECT 1 FROM users, teams, gone");
    let tables = |flag: &str, value: &str| {
        let mut tables = json(&["advise", &log, flag, value])["queries"][0]["tables"].take();
        for table in tables.as_array_mut().unwrap() {
            (table["rows"], table["data_bytes"]) = (Value::Null, Value::Null);
            table["indexes"].as_array_mut().unwrap().sort_by_key(|it| it["name"].to_string());
        }
        tables
    };
    for variable in ["SLOWLENS_TEST_MARIADB", "SLOWLENS_TEST_MYSQL"] {
        let server = Server::with_table(variable, "schema_files");
        let client = |program: &str, rest: &str| {
            let address = format!("--no-defaults --skip-ssl -uroot -h127.0.0.1 -P{}", server.port);
            output(
                Command::new("sh")
                    .args(["-c", &format!("{program} {address} schema_files {rest}")]),
            )
        };
        let file = folder.write("migrations.sql", MIGRATIONS);
        client("mariadb", &format!("< {file}"));
        let real = tables("--dsn", &server.dsn);
        assert_eq!(real.as_array().unwrap().len(), 3);
        assert_eq!(tables("--schema", &file), real);

        let show =
            ["users", "teams", "gone"].map(|name| format!("SHOW CREATE TABLE {name};")).concat();
        let forms = ["--table", "--vertical", "--batch", "--raw"];
        let shown = forms.map(|form| client("mariadb", &format!("{form} -e '{show}'")));
        for text in shown.iter().chain([&client("mariadb-dump", "")]) {
            assert_eq!(tables("--schema", &folder.write("shown.txt", text)), real, "{text}");
        }
    }
}

#[test]
fn a_schema_may_be_compressed_or_in_utf_16() {
    let folder = Folder::new();
    let log = scan(&folder, "SELECT * FROM users WHERE team = 5");
    let advice = |file: &str| json(&["advise", &log, "--schema", file]);
    let plain = advice(&folder.write("plain.sql", USERS));
    assert_eq!(plain["indexes"][0]["columns"][0], "team");
    let wide: Vec<u8> =
        format!("\u{feff}{USERS}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let wide = folder.write("wide.sql", wide);
    assert_eq!(advice(&wide), plain);
    output(Command::new("gzip").arg(&wide));
    assert_eq!(advice(&format!("{wide}.gz")), plain);
}

#[test]
fn a_server_that_is_named_beside_a_schema_is_said_to_be_left_alone() {
    let folder = Folder::new();
    let (log, schema) = (scan(&folder, "SELECT * FROM users"), folder.write("s.sql", USERS));
    let dsn = format!("mysql://ro@localhost?socket={}", folder.path("absent.sock"));
    let ran = run(&mut slowlens(&["advise", &log, "--schema", &schema, "--dsn", &dsn]), "");
    assert!(ran.code == 0 && ran.stderr.contains("rests on --schema alone"), "{}", ran.stderr);
}

#[test]
fn no_input_is_overwritten() {
    let folder = Folder::new();
    let (log, schema) = (scan(&folder, "SELECT * FROM users"), folder.write("s.sql", USERS));
    let (all, report) = (folder.path(""), folder.path("report.txt"));
    let code = |arguments: &[&str]| {
        let mut command = slowlens(&[&["advise", "--schema", &schema], arguments].concat());
        command.stdin(File::open(&log).unwrap()).output().unwrap().status.code()
    };
    for arguments in [&["-o", &schema][..], &["--save-evidence", &schema], &["-o", &log]] {
        assert_eq!(code(arguments), Some(2), "{arguments:?}");
    }
    let second = folder.write("second.log", fs::read(&log).unwrap());
    assert_eq!(code(&[&all, "-o", &second]), Some(2));
    assert_eq!([code(&[&all, "-o", &report]), code(&[&all, "-o", &report])], [Some(0); 2]);
    assert_eq!(fs::read_to_string(&schema).unwrap(), USERS);
}

#[cfg(unix)]
#[test]
fn a_failed_write_leaves_the_earlier_report() {
    let folder = Folder::new();
    let (log, report) = (scan(&folder, "SELECT 1"), folder.write("report.html", "earlier"));
    let binary = env!("CARGO_BIN_EXE_slowlens");
    let limited = format!("trap '' XFSZ; ulimit -f 1; '{binary}' {log} --format html -o {report}");
    let ran = Command::new("sh").args(["-c", &limited]).output().unwrap();
    assert!(String::from_utf8_lossy(&ran.stderr).contains("cannot write to"), "{ran:?}");
    assert_eq!(fs::read_to_string(&report).unwrap(), "earlier");
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 2);
}
