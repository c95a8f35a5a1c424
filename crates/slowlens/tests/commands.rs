//! Exit codes, messages and what must never be printed.

mod common;

use std::fs;

use common::{digest, log_of, run, slowlens, succeed};

const DEMO: &str = "fixtures/demo/slow.log";

#[test]
fn a_failure_names_its_cause_and_has_its_exit_code() {
    for (arguments, code, cause) in [
        (&["missing.log"][..], 1, "cannot read missing.log: No such file"),
        (&["LICENSE"], 1, "cannot read LICENSE: it is no"),
        (&["--store", "missing.db"], 1, "missing.db: it does not exist"),
        (&["--store", "LICENSE"], 1, "not a slowlens store"),
        (&[DEMO, "--output", "missing/report.txt"], 1, "cannot write to missing/report.txt"),
        (&[DEMO, "--output", DEMO], 2, "would be overwritten"),
        (&[DEMO, "--limit", "many"], 2, "--limit cannot be `many`"),
        (&[DEMO, "--since", "yesterday"], 2, "--since cannot be"),
        (&[DEMO, "--since", "1h", "--until", "2h"], 2, "must be earlier"),
        (&[DEMO, "--match", "("], 2, "unclosed group"),
        (&[DEMO, "--order-by", "rows"], 2, "rows_examined"),
        (&[DEMO, "--timezone", "Mars/Base"], 2, "--timezone cannot be"),
        (&[DEMO, "--threads", "0"], 2, "--threads"),
        (&[DEMO, "--store", "x.db"], 2, "cannot be used with"),
        (&["advise", DEMO], 2, "--dsn"),
        (&["advise", DEMO, "--schema", "LICENSE"], 1, "no CREATE TABLE"),
        (&["advise", DEMO, "--defaults-file", "LICENSE"], 2, "names no user"),
        (&[DEMO, "--format", "sql"], 2, "cannot be `sql` here"),
        (&[DEMO, "--source", "db1"], 2, "goes with --store"),
        (&[DEMO, "--unreviewed"], 2, "goes with --store"),
        (&[DEMO, "--group-by", "tag:traceparent"], 2, "kept out"),
        (&["diff", DEMO], 2, "two inputs"),
        (&["diff", DEMO, DEMO, "--fail-on", "worse"], 2, "new-full-scan"),
        (&["ingest", "--follow", DEMO, DEMO], 2, "takes one log"),
        (&["ingest", "--follow", "missing.log"], 1, "No such file"),
        (&["prune", "--store", "missing.db"], 2, "--expire"),
        (&["prune", "--store", "missing.db", "--expire", "1d"], 1, "does not exist"),
        (&[DEMO, "--type", "general"], 1, "it is no general log"),
        (&["scripts"], 1, "the folder has no log"),
        (&["--from", "slow-log-table"], 2, "--from needs a server"),
        (&["--from", "performance-schema", "--user", "app"], 2, "no times, users or hosts"),
        (&["--from", "performance-schema", "--for", "0s"], 2, "a length of time"),
    ] {
        let ran = run(&mut slowlens(arguments), "");
        assert_eq!((ran.code, &*ran.stdout), (code, ""), "{arguments:?}: {}", ran.stderr);
        assert!(ran.stderr.contains(cause), "{arguments:?}: {}", ran.stderr);
    }
}

#[test]
fn an_empty_log_is_an_empty_report() {
    assert_eq!(succeed(&[], ""), "standard input   no queries\n");
    assert_eq!(digest(&[], "")["summary"]["events"], 0);
}

#[test]
fn a_damaged_entry_is_counted_and_its_offset_given() {
    let good = log_of(&["SELECT 1"]);
    let log = format!("{good}{}{good}", good.replace("time: 1", "time: ?"));
    let ran = run(&mut slowlens(&[]), &log);
    assert_eq!(
        (ran.code, ran.stderr),
        (0, format!("notice: skipped 1 damaged entry at byte {}\n", good.len()))
    );
    let summary = &digest(&[], &log)["summary"];
    assert_eq!((summary["events"].as_u64(), summary["skipped"].as_u64()), (Some(2), Some(1)));
}

#[test]
fn the_database_is_not_carried_from_one_file_to_the_next() {
    let found = digest(&["fixtures/slow/mysql84-slow-basic.log", "-"], log_of(&["SELECT 'alone'"]));
    assert_eq!(found["summary"]["events"], 87);
    assert_eq!(found["summary"]["databases"], serde_json::json!({"shop": 51, "crm": 35}));
}

#[test]
fn passwords_appear_in_no_output_store_or_message() {
    let folder = tempfile::tempdir().unwrap();
    let store = folder.path().join("store.db");
    let log = log_of(&["CREATE USER a IDENTIFIED BY 'hunter2'", "SET PASSWORD = hunter2"]);
    let url = "mysql://ro:hunter2@db.invalid:port/shop";
    for arguments in [
        &["--limit", "all"][..],
        &["--format", "json"],
        &["ingest", "--store", store.to_str().unwrap()],
        &["fingerprint", "CREATE USER a IDENTIFIED BY hunter2"],
        &["advise", "--dsn", url],
        &["advise", "--help"],
        &["digest", url],
        &["fingerprint", "x", url],
        &["--store", url],
    ] {
        let ran = run(slowlens(arguments).env("SLOWLENS_DSN", url), &log);
        let said = ran.stdout + &ran.stderr;
        assert!(!said.is_empty() && !said.contains("hunter2"), "{said}");
    }
    let stored = String::from_utf8_lossy(&fs::read(store).unwrap()).into_owned();
    assert!(stored.contains("IDENTIFIED BY '<secret>'") && !stored.contains("hunter2"));
}

#[test]
fn a_closed_pipe_is_no_error() {
    for format in ["text", "json"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran = run(slowlens(&[DEMO, "--format", format]).stdout(writer), "");
        assert_eq!((ran.code, &*ran.stderr), (0, ""));
    }
}

#[test]
fn fingerprint_prints_a_line_for_each_statement() {
    let line = "7e44997770672227\tselect * from clients where status = ?\n";
    assert_eq!(succeed(&["fingerprint", "SELECT * FROM clients WHERE status = 'late'"], ""), line);
    assert_eq!(succeed(&["fingerprint"], "select *\nfrom clients where status=1;\n"), line);
    let lines = succeed(&["fingerprint", "-z", "--fold-numbers"], "SELECT `a\nb1`\0\0COMMIT\0");
    assert_eq!(
        lines.lines().map(|line| &line[17..]).collect::<Vec<_>>(),
        ["select `a\\nb?`", "", "commit"]
    );
}

#[test]
fn folded_tables_are_named_for_all_that_they_stand_for() {
    let log = log_of(&["SELECT a FROM orders_1", "SELECT a FROM orders_2"]);
    assert_eq!(
        digest(&["--fold-numbers", "--group-by", "table"], log)["classes"][0]["fingerprint"],
        "orders_?"
    );
}
