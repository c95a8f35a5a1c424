//! What no single statement shows, from a log and from a store alike.

mod common;

use common::{Folder, log_of, succeed};
use serde_json::{Value, json};

/// Connection, second, query time, lock time and SQL.
fn entry((connection, second, time, lock, sql): (u32, u32, f64, f64, &str)) -> String {
    format!(
        "# User@Host: app[app] @ web []  Id: {connection:5}\n# Query_time: {time}  Lock_time: {lock} Rows_sent: 1  Rows_examined: 1\nuse shop;\nSET timestamp={};\n{sql};\n",
        1_768_467_600 + second
    )
}

fn digest(arguments: &[&str], log: &str) -> Value {
    let folder = Folder::new();
    let store = folder.path("store");
    succeed(&["ingest", "--store", &store], log);
    let found = common::digest(arguments, log);
    assert_eq!(common::digest(&[arguments, &["--store", &store]].concat(), ""), found);
    found
}

#[test]
fn runs_on_one_connection_are_reported_with_their_batched_form() {
    let mut log = String::new();
    for turn in 0..30 {
        for call in [
            (
                1,
                0,
                0.003,
                0.0,
                if turn == 20 { "COMMIT" } else { "SELECT name FROM users WHERE id = 7" },
            ),
            (2, 0, 0.001, 0.0, "INSERT INTO visits (a, b) VALUES (1, 'x'), (2, 'y')"),
            (3, 0, 0.001, 0.0, "INSERT INTO lines (a, b) VALUES (1, '),(')"),
            (3, 0, 0.001, 0.0, "# administrator command: Close stmt"),
            (4, turn * 5, 0.001, 0.0, "SELECT a FROM polled WHERE id = 7"),
            (5, 0, 0.001, 0.0, "SELECT a FROM paged WHERE id > 7 LIMIT 1"),
            (10 + turn, 0, 0.001, 0.0, "SELECT a FROM popular WHERE id = 7"),
        ] {
            log += &entry(call);
        }
    }
    let found = digest(&[], &log);
    let patterns = found["patterns"].as_array().unwrap().iter();
    let fields = patterns.map(|pattern| {
        json!(
            ["kind", "runs", "mean_run_length", "max_run_length", "batched"]
                .map(|field| &pattern[field])
        )
    });
    assert_eq!(
        fields.collect::<Vec<_>>(),
        [
            json!(["n_plus_one", 2, 14.5, 20, "select name, id from users where id in (?+)"]),
            json!(["n_plus_one", 1, 30.0, 30, "insert into lines(a, b) values (?+), (?+), ..."]),
        ]
    );
    assert!(!found["summary"].to_string().contains("run_position"));
    assert!(
        succeed(&[], log)
            .contains("Pattern in #1   SELECT users WHERE id\n    N+1: sent 14.5 times in a row")
    );
}

#[test]
fn classes_that_wait_are_told_from_those_that_work() {
    let log = [
        (1, 0, 4.0, 3.0, "SELECT a FROM locked"),
        (1, 0, 2.0, 0.0, "UPDATE stock SET n = n - 1 WHERE id = 7"),
        (1, 0, 9.0, 0.1, "SELECT SLEEP(9)"),
        (1, 0, 0.0001, 0.00009, "SELECT a FROM quick"),
    ];
    let found = digest(&[], &log.map(entry).concat());
    let patterns = found["patterns"]
        .as_array()
        .unwrap()
        .iter()
        .map(|pattern| json!([pattern["kind"], pattern["label"], pattern["lock_share"]]));
    assert_eq!(
        patterns.collect::<Vec<_>>(),
        [
            json!(["lock_wait", "SELECT locked", 0.75]),
            json!(["lock_wait", "UPDATE stock WHERE id", null])
        ]
    );
}

#[test]
fn a_table_has_its_mix_of_reads_and_writes() {
    let statements = [
        "SELECT a FROM t",
        "INSERT INTO u SELECT a FROM t",
        "UPDATE t JOIN u USING (a) SET t.b = 1",
        "WITH w AS (SELECT 1) SELECT a FROM t",
        "DELETE FROM u",
    ];
    let log: String = (0..)
        .step_by(2)
        .zip(statements)
        .map(|(second, sql)| entry((1, second, 1.0, 0.0, sql)))
        .collect();
    let found = digest(&["--group-by", "table"], &log);
    assert_eq!(
        found["classes"][0]["mix"],
        json!({"reads": 3, "writes": 1, "inserts": 0, "updates": 1, "deletes": 0, "read_share": 0.75, "reads_per_write": 3.0, "reads_per_second": 0.3, "writes_per_second": 0.1})
    );
    assert_eq!(
        ["reads", "inserts", "deletes"].map(|field| &found["classes"][1]["mix"][field]),
        [1, 1, 1]
    );
}

#[test]
fn tags_group_and_filter() {
    let log = log_of(&[
        "SELECT 1 /*route='%2Fcart',traceparent='00-a-01'*/",
        "/*route:/cart,action:show*/ SELECT a FROM t",
        "SELECT 1 /*route='%2F'*/",
        "SELECT 1",
    ]);
    let found = common::digest(&["--group-by", "tag:route"], &log);
    let rows = found["classes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| format!("{} {}", row["fingerprint"], row["count"]));
    assert_eq!(
        (&found["group_by"], rows.collect::<Vec<_>>().join(", ")),
        (&json!("tag:route"), r#""/cart" 2, "/" 1, "(none)" 1"#.to_owned())
    );
    assert_eq!(
        digest(&["--tag", "route=/cart", "--tag", "action=show"], &log)["summary"]["events"],
        1
    );
    assert_eq!(digest(&["--group-by", "tag:job"], &log)["notices"][0]["kind"], "no_tag");
}

#[test]
fn a_store_stops_listing_a_tag_that_never_stops_changing() {
    let (folder, statements) = (
        Folder::new(),
        (0..1100).map(|cart| format!("SELECT 1 /*cart:{cart}*/")).collect::<Vec<_>>(),
    );
    let store = folder.path("store");
    succeed(
        &["ingest", "--store", &store],
        log_of(&statements.iter().map(String::as_str).collect::<Vec<_>>()),
    );
    let first = &common::digest(&["--store", &store, "--group-by", "tag:cart"], "")["classes"][0];
    assert_eq!((&first["fingerprint"], &first["count"]), (&json!("(further values)"), &json!(100)));
}

#[test]
fn many_classes_that_differ_in_digits_bring_a_hint() {
    let statements: Vec<_> = (0..12).map(|shard| format!("SELECT a FROM orders_{shard}")).collect();
    let log = |count| log_of(&statements[..count].iter().map(String::as_str).collect::<Vec<_>>());
    assert!(
        digest(&[], &log(12))["notices"][0]["message"]
            .as_str()
            .unwrap()
            .ends_with("--fold-numbers makes 1 of these 12")
    );
    assert_eq!(
        [digest(&[], &log(3)), digest(&["--fold-numbers"], &log(12))]
            .map(|found| found["notices"].clone()),
        [json!([]), json!([])]
    );
}
