//! The morning after an outage, from the logs that real servers wrote of it.

mod common;

use common::{Folder, digest, json, succeed};
use serde_json::{Value, json};

const METADATA_LOCK: &str = "fixtures/slow/mysql84-slow-metadata-lock.log";
const SCHEMA: &str =
    "CREATE TABLE wallet (id INT PRIMARY KEY, org INT, cents INT, owner VARCHAR(20), KEY (org));
CREATE TABLE ledger (id INT PRIMARY KEY);";

fn queues(found: &Value) -> Vec<&Value> {
    let patterns = found["patterns"].as_array().unwrap().iter();
    patterns.filter_map(|pattern| pattern.get("queue")).collect()
}

#[test]
fn each_outage_has_its_victims_its_table_and_its_release() {
    let (alter, lock) =
        (Some("alter table wallet add column memo0 int"), Some("lock tables wallet write"));
    for (name, calls, release, behind) in [
        ("mysql84-slow-metadata-lock", &[6, 1, 1, 1][..], "01:54:28", alter),
        ("mariadb-slow-metadata-lock", &[6, 1, 1, 1], "01:57:30", alter),
        ("mysql84-slow-lock-tables", &[4, 1, 1, 1], "01:54:39", lock),
        ("mariadb-slow-lock-tables", &[4, 1, 1, 1], "01:57:40", lock),
        ("mysql84-slow-lock-tables-held", &[4, 1, 1, 1], "01:54:44", None),
        ("mysql84-slow-row-locks", &[5, 1], "01:54:33", None),
        ("mariadb-slow-row-locks", &[5, 1], "01:54:33", None),
        ("mysql84-slow-no-wait", &[], "", None),
        ("mariadb-slow-no-wait", &[], "", None),
    ] {
        let found = digest(&[&format!("fixtures/slow/{name}.log")], "");
        let fields = |queue: &Value| {
            json!([
                queue["calls"],
                queue["tables"],
                queue["last_release"],
                queue["behind"]["fingerprint"]
            ])
        };
        let expected = |calls| json!([calls, ["wallet"], format!("2026-12-31T{release}Z"), behind]);
        assert_eq!(
            queues(&found).into_iter().map(fields).collect::<Vec<_>>(),
            calls.iter().map(expected).collect::<Vec<_>>(),
            "{name}"
        );
        assert!(!found["summary"].to_string().contains("queue"), "{name}");
    }
}

#[test]
fn outages_a_few_seconds_apart_are_all_found_by_any_number_of_threads() {
    let read = |name| {
        let path = common::root().join(format!("fixtures/slow/mysql84-slow-{name}.log"));
        std::fs::read_to_string(path).unwrap()
    };
    let log = ["metadata-lock", "row-locks", "lock-tables", "lock-tables-held", "no-wait"]
        .map(read)
        .concat();
    let found = digest(&["--threads", "1"], &log);
    assert_eq!(
        queues(&found).iter().map(|queue| &queue["calls"]).collect::<Vec<_>>(),
        [14, 8, 3, 3, 1]
    );
    assert_eq!(digest(&["--threads", "4"], &log), found);
}

#[test]
fn the_wait_is_the_time_without_the_work() {
    let found = digest(&[METADATA_LOCK], "");
    let seconds = |at: usize| queues(&found)[at]["seconds"].as_f64().unwrap();
    assert!((seconds(0) - 32.70789).abs() < 1e-6, "{}", seconds(0));
    assert!((seconds(1) - (4.280453 - 0.005)).abs() < 1e-6, "{}", seconds(1));
}

#[test]
fn a_victim_is_told_that_it_waited_and_gets_no_index() {
    let schema_folder = Folder::new();
    let schema = schema_folder.write("schema.sql", SCHEMA);
    for log in [METADATA_LOCK, "fixtures/slow/mysql84-slow-row-locks.log"] {
        let text = succeed(&["advise", log, "--schema", &schema], "");
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        for part in ["calls waited on wallet", "slowlens activity --dsn URL", "No index to add"] {
            assert!(text.contains(part), "{part}: {text}");
        }
        assert!(!text.contains("#1: No index is needed"), "{text}");
    }
}

#[test]
fn a_victim_with_real_work_keeps_its_index_for_that_work_alone() {
    let folder = Folder::new();
    let schema = folder.write("schema.sql", SCHEMA);
    let scan = |second| {
        format!(
            "# User@Host: root[root] @ localhost [127.0.0.1]  Id:    40\n# Query_time: 0.1  Lock_time: 0.000002 Rows_sent: 1  Rows_examined: 500000\nSET timestamp={};\nSELECT id, cents FROM wallet WHERE owner = 'u7';\n",
            1_798_682_100 + 2 * second
        )
    };
    let outage = std::fs::read_to_string(common::root().join(METADATA_LOCK)).unwrap();
    let log = folder.write("slow.log", outage + &(0..20).map(scan).collect::<String>());
    let found = json(&["advise", &log, "--schema", &schema]);
    assert!(found.to_string().contains("68% of its time was spent waiting"), "{found}");
    // It has 6.3 s of 58.1 s, of which 2 s are work.
    let text = succeed(&["advise", &log, "--schema", &schema], "");
    assert!(text.contains("(3.5% of the load)"), "{text}");
}
