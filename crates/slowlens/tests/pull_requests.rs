//! One query, a snapshot, and the check that they make for a pull request.

mod common;

use std::fs;

use common::server::Server;
use common::{Folder, Ran, json, log_of, root, run, slowlens, succeed};
use serde_json::{Value, json};

/// Of the demo's shop, as version 1 wrote it.
const SNAPSHOT: &str = "fixtures/snapshot/v1.json";
const DUMP: &str = "fixtures/demo/schema.sql";
const ACCEPTED: &str = "SELECT * FROM clients WHERE credit_limit = 7";
const SERVED: &str = "SELECT * FROM orders WHERE client_id = 3";
const NEW: &str =
    "SELECT * FROM clients WHERE name = 'Ann' ORDER BY id LIMIT 21 /*file='shop/views.py%3A12'*/";

fn columns(advice: &Value) -> Value {
    advice["indexes"].as_array().unwrap().iter().map(|index| index["columns"].clone()).collect()
}

fn check(statements: &[&str], flags: &[&str]) -> Ran {
    let arguments = [&["advise", "--schema", SNAPSHOT, "--fail-on", "full_scan"], flags].concat();
    run(&mut slowlens(&arguments), log_of(statements))
}

#[test]
fn one_query_is_advised_on_whatever_its_placeholders() {
    for (schema, mark) in [(SNAPSHOT, "?"), (DUMP, ":name"), (SNAPSHOT, "%s")] {
        let sql = format!("SELECT * FROM clients WHERE name = {mark} LIMIT {mark}");
        let advice = json(&["advise", "--schema", schema, "--query", &sql]);
        let query = &advice["queries"][0];
        assert_eq!(
            (columns(&advice), &query["findings"][0]["kind"]),
            (json!([["name"]]), &json!("full_scan"))
        );
        assert!(query["note"].as_str().unwrap().contains("LIMIT ? is 20"), "{query:#}");
        let piped = succeed(
            &["advise", "--schema", schema, "--format", "json"],
            format!("-- mine\r\n{sql};\r\n"),
        );
        assert_eq!(serde_json::from_str::<Value>(&piped).unwrap(), advice);
    }
    let wrapped = json(&[
        "advise",
        "--schema",
        SNAPSHOT,
        "--query",
        "SELECT id FROM orders WHERE DATE(created_at) = ?",
    ]);
    assert!(
        wrapped["queries"][0]["rewrites"][0]["sql"]
            .as_str()
            .unwrap()
            .contains("created_at >= '2026-01-")
    );
}

#[test]
fn the_check_trips_on_a_new_scan_and_on_a_lost_index() {
    let folder = Folder::new();
    let baseline = folder.path("accepted.json");
    assert_eq!(check(&[ACCEPTED, SERVED], &["--format", "json", "-o", &baseline]).code, 3);
    let passed = check(&[ACCEPTED, SERVED, "COMMIT"], &["--baseline", &baseline]);
    assert_eq!((passed.code, &*passed.stderr), (0, ""));
    assert!(passed.stdout.contains("No new finding (full scan); 1 accepted."), "{}", passed.stdout);

    let unknown = check(&[SERVED, "SELECT a FROM gone"], &["--baseline", &baseline]);
    assert!(unknown.stderr.contains("SELECT gone was not checked"), "{}", unknown.stderr);

    // It is the rarest of more classes than advice lists by default.
    let others: Vec<_> =
        (0..60).map(|at| format!("SELECT id AS c{at} FROM orders WHERE id = 1")).collect();
    let mut many: Vec<_> = others.iter().chain(&others).map(String::as_str).collect();
    many.extend([ACCEPTED, NEW]);
    let failed = check(&many, &["--baseline", &baseline, "--format", "sarif"]);
    let results = &serde_json::from_str::<Value>(&failed.stdout).unwrap()["runs"][0]["results"];
    let place = json!({"artifactLocation": {"uri": "shop/views.py"}, "region": {"startLine": 12}});
    assert_eq!((failed.code, results.as_array().unwrap().len()), (3, 1));
    assert_eq!(results[0]["locations"][0]["physicalLocation"], place);
    let comment = check(&[NEW], &["--baseline", &baseline, "--format", "markdown"]).stdout;
    assert!(comment.contains("`shop/views.py:12`") && comment.contains("ADD INDEX"), "{comment}");

    let branch = |change: &str| {
        folder.write("branch.sql", fs::read_to_string(root().join(DUMP)).unwrap() + change)
    };
    let mended = branch("ALTER TABLE clients ADD KEY mine (name); CREATE TABLE notes (a INT);");
    let passed = check(
        &[NEW, SERVED, "SELECT * FROM notes"],
        &["--baseline", &baseline, "--schema", &mended],
    );
    assert!(passed.code == 0 && passed.stdout.contains("lacks"), "{}", passed.stdout);
    let dropped =
        branch("DROP TABLE orders; CREATE TABLE orders (id INT PRIMARY KEY, client_id INT);");
    let failed = check(&[SERVED], &["--baseline", &baseline, "--schema", &dropped]);
    assert!(failed.code == 3 && failed.stdout.contains("In the baseline"), "{}", failed.stdout);
}

#[test]
fn a_gate_that_cannot_trip_says_so() {
    let folder = Folder::new();
    let [before, after] = [("a.log", &[SERVED][..]), ("b.log", &[SERVED, NEW])]
        .map(|(name, log)| folder.write(name, log_of(log)));
    let ran = run(
        &mut slowlens(&["diff", &before, &after, "--fail-on", "new-full-scan,changed-plan"]),
        "",
    );
    assert_eq!((ran.code, ran.stderr.matches("cannot trip").count()), (0, 2), "{}", ran.stderr);
    let ran = run(
        &mut slowlens(&[
            "advise",
            &after,
            "--schema",
            DUMP,
            "--fail-on",
            "full_scan",
            "--match",
            "nothing",
        ]),
        "",
    );
    assert!(ran.stderr.contains("cannot trip"), "{}", ran.stderr);
}

#[test]
fn a_snapshot_that_cannot_be_used_names_the_cause() {
    let (folder, whole) = (Folder::new(), fs::read_to_string(root().join(SNAPSHOT)).unwrap());
    for (text, cause) in [
        (
            whole.replace("\"snapshot_version\": 1", "\"snapshot_version\": 2"),
            "needs a later slowlens",
        ),
        (whole.replace("\"column\": 0", "\"column\": 99"), "has no such column"),
        (whole[..500].to_owned(), "is damaged"),
        ("{}".to_owned(), "did not write it"),
    ] {
        let file = folder.write("shop.json", text);
        let ran = run(&mut slowlens(&["advise", "--schema", &file, "--query", SERVED]), "");
        assert_eq!((ran.code, ran.stderr.contains(cause)), (1, true), "{}", ran.stderr);
    }
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn a_snapshot_has_each_columns_spread_and_no_value() {
    for server in Server::each_with_table("snapped") {
        server.sql(
            "USE snapped; CREATE TABLE u (id INT PRIMARY KEY, state VARCHAR(9), rare INT);
             INSERT INTO u SELECT id + 770000, IF(k < 100, 'overdue', 'settled'), IF(k < 2500, k % 50, NULL) FROM t",
        );
        let dsn = server.dsn.replace(&server.port, &format!("{}/snapped", server.port));
        let text = succeed(&["snapshot", "--dsn", &dsn], "");
        assert!(
            ["overdue", "settled", "770000", "779999", "root"]
                .iter()
                .all(|value| !text.contains(value)),
            "{text}"
        );
        let table = &serde_json::from_str::<Value>(&text).unwrap()["answers"]["relations"]["`snapped`.`u`"]
            ["Ok"]["Table"];
        let statistics = json!({
            "state": {"distinct": 2, "null_share": 0.0, "top_share": 0.99},
            "rare": {"distinct": 50, "null_share": 0.75, "top_share": 0.005},
        });
        assert_eq!((&table["rows"], &table["statistics"]), (&json!(10_000), &statistics));
        let advice = json(&["advise", "--dsn", &dsn, "--query", "SELECT * FROM u WHERE state = ?"]);
        assert_eq!(columns(&advice), json!([["state"]]));
    }
}
