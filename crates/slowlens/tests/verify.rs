//! `--verify` as a command: its signals, what a killed run leaves, and what it may print.
#![cfg(target_os = "linux")]

mod common;

use std::process::Command;

use common::server::{Server, output};
use common::{Folder, Running, eventually, json, log_of, run, slowlens};

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn advice_for_mysql_is_measured_on_another_mysql() {
    let (scratch, folder) = (Server::from_env("SLOWLENS_TEST_MYSQL9"), Folder::new());
    let log = log_of(&["SELECT * FROM t WHERE k = 7", "SELECT v FROM t WHERE id + 1 = 8"]);
    let log = folder
        .write("slow.log", log.replace("examined: 0\n", "examined: 10000\nuse verify_mysql;\n"));
    for variable in ["SLOWLENS_TEST_MYSQL57", "SLOWLENS_TEST_MYSQL"] {
        let source = Server::with_table(variable, "verify_mysql");
        // An index on `k` must not cover the second query, or the clock decides whether it helps.
        source.sql("ALTER TABLE verify_mysql.t ADD v INT");
        let advice = json(&["advise", &log, "--dsn", &source.dsn, "--verify", &scratch.dsn]);
        let mut queries = advice["queries"].as_array().unwrap().iter();
        let rewrite = queries.find_map(|query| query["rewrites"].get(0)).expect("a rewrite");
        for cure in [&advice["indexes"][0], rewrite] {
            assert_eq!(cure["basis"], "measured", "{advice:#}");
            let rows = ["rows_before", "rows_after"].map(|field| cure[field].as_u64().unwrap());
            assert!(matches!(rows, [10_000..10_010, 1..5]), "{cure:#}");
        }
        assert_eq!(scratch.sql("SHOW DATABASES LIKE 'slowlens\\_verify\\_%'"), "");
    }
}

/// One test, since each step looks at every schema of the scratch server.
#[test]
#[ignore = "needs live servers: run scripts/test"]
fn no_copied_row_stays_behind_unreported_or_reaches_a_redacted_report() {
    let source = Server::with_table("SLOWLENS_TEST_MYSQL", "verify_command");
    let (scratch, folder) = (Server::from_env("SLOWLENS_TEST_MARIADB"), Folder::new());
    let log = |name, statements: &[&str]| {
        let context = "examined: 10000\nuse verify_command;\n";
        folder.write(name, log_of(statements).replace("examined: 0\n", context))
    };
    let served = "SELECT * FROM t WHERE k = 7";
    let endless = log("endless.log", &[served, "SELECT SUM(a.k + b.k + c.k) FROM t a, t b, t c"]);
    let failing =
        log("failing.log", &[served, "SELECT CAST(id AS UNSIGNED) - 7770004 FROM t WHERE k = 7"]);
    let servers = ["--dsn", &source.dsn, "--verify", &scratch.dsn];
    let copies = || scratch.sql("SHOW DATABASES LIKE 'slowlens\\_verify\\_%'");
    let busy = || {
        scratch.sql("SELECT id FROM information_schema.processlist WHERE info LIKE 'SELECT SUM(a%' OR info LIKE 'SELECT SUM(`a%'")
    };
    let signalled = |signal: &str| {
        let mut command = Command::new("env");
        command.args(["--default-signal=HUP", env!("CARGO_BIN_EXE_slowlens"), "advise", &endless]);
        let mut running =
            Running(command.args(servers).stderr(std::process::Stdio::null()).spawn().unwrap());
        eventually(false, || busy().is_empty());
        output(Command::new("sh").args(["-c", &format!("kill -{signal} {}", running.0.id())]));
        running.0.wait().unwrap().code()
    };
    assert_eq!((signalled("HUP"), copies()), (Some(1), String::new()));

    assert_eq!(signalled("KILL"), None);
    busy().lines().for_each(|id| drop(scratch.sql(&format!("KILL {id}"))));
    eventually(true, || busy().is_empty());
    let left = copies();
    let ran = run(&mut slowlens(&[&["advise", &failing, "--redact"], &servers[..]].concat()), "");
    let (_, drops) = ran.stderr.split_once("run there: ").expect(&ran.stderr);
    assert_eq!(copies(), left);
    scratch.sql(drops.lines().next().unwrap());
    assert_eq!(copies(), "");
    assert!(ran.code == 0 && ran.stdout.contains("1690"), "{}", ran.stdout);
    assert!(!format!("{}{}", ran.stdout, ran.stderr).contains("7770004"), "{}", ran.stdout);
}
