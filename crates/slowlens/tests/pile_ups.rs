//! The pile-ups of a store, in each kind of report.

mod common;

use common::clickhouse::{address, new_database, sql};
use common::served::Served;
use common::{Folder, digest, json, root, succeed};
use serde_json::{Value, json};
use slowlens_core::{Blocker, LockKind, PileUp, UnixMicros};
use slowlens_store::Store;

/// 2026-01-15 14:00:00 UTC.
const TWO_PM: i64 = 1_768_485_600;
const LOOKUP: &str = "SELECT balance FROM wallet WHERE id = 7";
const SCAN: &str = "SELECT id FROM orders WHERE note = 'x'";
const BYSTANDER: &str = "SELECT 1 FROM users WHERE id = 2";
const UNLOGGED: &str = "00000000000000aa";
const CAUSE: &str = "waited behind connection 4711 (billing@10.0.0.7), which held row locks on shop.wallet. \
                     That connection was idle in a transaction that had been open for 41s.";

fn entries(sql: &str, calls: usize, second: i64, seconds: u64, rows: u64) -> String {
    let start = TWO_PM + second;
    format!(
        "# User@Host: app[app] @ web []\n# Query_time: {seconds}  Lock_time: 0.000003 Rows_sent: 1  Rows_examined: {rows}\n\
         use shop;\nSET timestamp={start};\n{sql};\n"
    )
    .repeat(calls)
}

fn id(sql: &str) -> String {
    digest(&[], entries(sql, 1, 0, 1, 1))["classes"][0]["id"].as_str().unwrap().to_owned()
}

fn keep(store: &str, source: &str, [start, end]: [i64; 2], blocker: Blocker) {
    let [start, end] = [start, end].map(|second| UnixMicros::from_seconds(TWO_PM + second));
    let mut store = Store::open_or_create(&store.into()).unwrap();
    store.keep_pile_up(source, &PileUp { start, end, blocker }).unwrap();
}

fn billing() -> Blocker {
    Blocker {
        connection: 4711,
        waiting: 4,
        idle: true,
        transaction_seconds: Some(41),
        user: Some("billing".to_owned()),
        host: Some("10.0.0.7".to_owned()),
        tables: vec!["shop.wallet".to_owned()],
        statements: vec!["UPDATE wallet SET note = '<mark>secret\x1b[2J' WHERE id = 7".to_owned()],
        classes: vec![id(LOOKUP), id(SCAN), UNLOGGED.to_owned()],
        ..Blocker::default()
    }
}

/// Of 1,000 seconds, the lookups have 39, and the scans 960: far more than the pile-up can explain.
fn incident(folder: &Folder) -> String {
    let store = folder.path("store.db");
    let log = [
        entries(SCAN, 96, 0, 10, 900_000),
        entries(LOOKUP, 3, 190, 13, 1),
        entries(BYSTANDER, 1, 600, 1, 1),
    ];
    succeed(&["ingest", "--store", &store, "--source", "db1"], log.concat());
    keep(&store, "db1", [190, 203], billing());
    store
}

fn lock_waits(digest: &Value) -> Value {
    let patterns = digest["patterns"].as_array().unwrap().iter();
    let waits = patterns.filter(|pattern| pattern["kind"] == "lock_wait");
    waits.map(|wait| json!([wait["id"], wait["load"], wait["message"]])).collect()
}

#[test]
fn a_class_that_waited_names_its_blocker_whether_or_not_it_is_listed() {
    let folder = Folder::new();
    let store = incident(&folder);
    let finding = format!("In a pile-up on db1 at 2026-01-15 14:03:10 UTC, it {CAUSE}");
    let waits = json!([[id(SCAN), 0.96, finding], [id(LOOKUP), 0.039, finding]]);
    let pile_ups = json!([{
        "source": "db1",
        "start": "2026-01-15T14:03:10Z",
        "end": "2026-01-15T14:03:23Z",
        "blocker": billing(),
        "message": format!("Up to 4 sessions {CAUSE}"),
    }]);
    let schema = std::fs::read(root().join("docs/digest.schema.json")).unwrap();
    let validator = jsonschema::validator_for(&serde_json::from_slice(&schema).unwrap()).unwrap();
    for limit in ["1", "all"] {
        let found = digest(&["--store", &store, "--limit", limit], "");
        assert_eq!((&lock_waits(&found), &found["pile_ups"]), (&waits, &pile_ups));
        validator.validate(&found).unwrap();
    }
    let by_table = digest(&["--store", &store, "--group-by", "table"], "");
    assert_eq!((&by_table["patterns"], &by_table["pile_ups"]), (&json!([]), &pile_ups));
    let dump = folder.write("schema.sql", "CREATE TABLE wallet (id int PRIMARY KEY, balance int);");
    let advice = json(&["advise", "--store", &store, "--schema", &dump]);
    assert_eq!((&advice["pile_ups"], &advice["schema_version"]), (&pile_ups, &json!(1)));

    let served = Served::new(&["--store", &store]);
    let class = served.get(&format!("classes/{}", id(LOOKUP)));
    assert_eq!(
        (&class["pile_ups"], &class["patterns"][0]["message"]),
        (&pile_ups, &json!(finding))
    );
    assert_eq!(served.get(&format!("classes/{}", id(BYSTANDER)))["pile_ups"], json!([]));
    let todos = &served.get("overview")["todos"];
    assert_eq!(todos[0]["action"], "Find an index for SELECT orders WHERE note.");
    assert_eq!(todos[1]["reason"], finding);
}

#[test]
fn a_report_has_those_of_its_period_and_source_even_with_no_events() {
    let folder = Folder::new();
    let store = incident(&folder);
    let likely = Blocker {
        connection: 9,
        kind: LockKind::MetadataLock,
        waiting: 30,
        likely: true,
        ..Blocker::default()
    };
    keep(&store, "db2", [3600, 3660], likely);
    let check = |flags: &[&str], connections: &[u64]| {
        let found = digest(&[&["--store", &store], flags].concat(), "");
        let found = found["pile_ups"].as_array().unwrap().iter();
        let found: Vec<_> =
            found.map(|one| one["blocker"]["connection"].as_u64().unwrap()).collect();
        assert_eq!(found, connections, "{flags:?}");
    };
    check(&[], &[9, 4711]);
    check(&["--source", "db1"], &[4711]);
    check(&["--since", "14:03:23", "--until", "15:00"], &[4711]);
    check(&["--since", "14:03:24"], &[9]);
    check(&["--until", "14:03:10"], &[]);

    let message = "Up to 30 sessions waited, likely behind connection 9: the server did not show who held a metadata lock.";
    for format in ["text", "markdown", "html"] {
        let report =
            succeed(&["digest", "--store", &store, "--source", "db2", "--format", format], "");
        let report = report.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(report.contains("2026-01-15 15:00:00 to 15:01:00 UTC"), "{report}");
        assert!(report.contains(message), "{report}");
    }
}

#[test]
fn only_the_largest_are_listed_and_a_notice_says_so() {
    let folder = Folder::new();
    let (store, blocker) = (incident(&folder), billing());
    for waiting in 5..105 {
        keep(
            &store,
            "db1",
            [300, 301],
            Blocker { connection: waiting, waiting, ..blocker.clone() },
        );
    }
    let found = digest(&["--store", &store], "");
    let listed = found["pile_ups"].as_array().unwrap();
    assert_eq!(
        [&listed[0], &listed[listed.len() - 1]].map(|one| &one["blocker"]["waiting"]),
        [104, 5]
    );
    assert_eq!(found["notices"][0]["kind"], "pile_up_cap");
    let finding = found["patterns"][0]["message"].as_str().unwrap();
    assert!(
        finding.ends_with("the largest of at least 100 pile-ups with this class."),
        "{finding}"
    );
}

#[test]
fn what_a_blocker_ran_stays_text_and_is_redacted() {
    let folder = Folder::new();
    let store = incident(&folder);
    let check = |flags: &[&str], is_right: &dyn Fn(&str) -> bool| {
        for format in ["text", "json", "markdown", "html"] {
            let report =
                succeed(&[&["digest", "--store", &store, "--format", format], flags].concat(), "");
            assert!(report.contains("4711") && is_right(&report), "{format}: {report}");
        }
        let served = Served::new(&[&["--store", &store], flags].concat());
        let class = format!("/classes/{}", id(LOOKUP));
        for path in
            ["/", "/?group-by=table", "/api/v1/overview", &class, &format!("/api/v1{class}")]
        {
            let (_, page) = served.send(&format!("GET {path}"), "");
            assert!(page.contains("4711") && is_right(&page), "{path}: {page}");
        }
    };
    check(&[], &|report| {
        let is_html = report.contains("<html");
        report.contains("billing") && !report.contains(if is_html { "<mark" } else { "\x1b" })
    });
    check(&["--redact"], &|report| {
        ["billing", "10.0.0.7", "secret"].iter().all(|private| !report.contains(private))
    });
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn a_copy_in_clickhouse_has_them_once_and_in_its_view() {
    let folder = Folder::new();
    let file = incident(&folder);
    for kind in ["CLICKHOUSE", "CHDB"] {
        let store = new_database(kind);
        for _ in 0..2 {
            succeed(&["copy", &file, &store], "");
        }
        let [copied, original] =
            [&store, &file].map(|store| digest(&["--store", store, "--limit", "1"], ""));
        assert_eq!(copied, original);
        let database = store.rsplit('/').next().unwrap();
        // As one string, since the bridge to the current engine answers only in binary.
        let select = format!(
            "SELECT toString((time, end_time, source, connection, kind, waiting, likely)) FROM {database}.pile_ups"
        );
        let rows = sql(&address(kind), &select).unwrap().replace('\\', "");
        assert_eq!(
            rows.matches("(1768485790,1768485803,'db1',4711,'row_lock',4,0)").count(),
            1,
            "{rows}"
        );

        let bare = new_database(kind);
        keep(&bare, "db1", [190, 203], billing());
        assert_eq!(
            digest(&["--store", &bare, "--source", "db1"], "")["pile_ups"],
            original["pile_ups"]
        );
    }
}
