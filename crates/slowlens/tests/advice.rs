//! `advise` as a command: dumps, migrations and the store.

mod common;

use common::served::Served;
use common::server::Server;
use common::{digest, log_of, succeed};
use serde_json::{Value, json};

const DEMO: [&str; 3] = ["fixtures/demo/slow.log", "--schema", "fixtures/demo/schema.sql"];

fn advise(arguments: &[&str], log: &str) -> Value {
    serde_json::from_str(&succeed(&[&["advise", "--format", "json"], arguments].concat(), log))
        .unwrap()
}

fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a Value> {
    list.as_array().unwrap().iter().map(|item| &item[field]).collect()
}

/// The statements, as having read 10,000 rows in a database.
fn scans(database: &str, statements: &[&str]) -> String {
    log_of(statements).replace("examined: 0\n", &format!("examined: 10000\nuse {database};\n"))
}

#[test]
fn the_demo_gets_its_indexes_from_the_dump_alone() {
    let advice = advise(&DEMO, "");
    let expected =
        [json!(["status"]), json!(["warehouse_id", "created_at"]), json!(["category_id", "price"])];
    assert_eq!(each(&advice["indexes"], "columns"), expected.each_ref());
    assert_eq!(
        (&advice["indexes"][0]["basis"], &advice["queries"][0]["findings"][0]["kind"]),
        (&json!("estimated"), &json!("full_scan"))
    );
    assert_eq!(digest(&DEMO, "")["advice"], advice);
    assert!(
        succeed(&DEMO, "")
            .contains("ALTER TABLE `shop`.`clients` ADD INDEX `idx_status` (`status`);")
    );
}

#[test]
fn the_store_keeps_advice_for_pages_with_no_server() {
    let folder = tempfile::tempdir().unwrap();
    let store = folder.path().join("store.db").to_str().unwrap().to_owned();
    succeed(&["ingest", DEMO[0], "--store", &store], "");
    let class = advise(&["--store", &store, DEMO[1], DEMO[2]], "")["queries"][0]["id"]
        .as_str()
        .unwrap()
        .to_owned();

    let (_, page) = Served::new(&["--store", &store]).send(&format!("GET /classes/{class}"), "");
    assert!(
        page.contains("from the store")
            && page.contains("idx_status")
            && !page.contains("idx_category"),
        "{page}"
    );
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn every_server_gives_the_same_findings_and_takes_the_migration_and_its_undo() {
    const NAME: &str = "advice_migration";
    for server in Server::each_with_table(NAME) {
        server.sql(&format!("USE {NAME}; CREATE TABLE u (id INT PRIMARY KEY, k INT, v INT, w INT, KEY a (v), KEY b (v)) SELECT id, k, id AS v, k % 500 AS w FROM t; ANALYZE TABLE u"));
        let definition = || {
            server
                .sql(&format!("SHOW INDEX FROM {NAME}.u"))
                .lines()
                .map(|line| line.split('\t').take(5).collect::<String>())
                .collect::<std::collections::BTreeSet<_>>()
        };
        let before = definition();
        let log = scans(
            NAME,
            &["SELECT * FROM u WHERE k = 7", "SELECT w, COUNT(*) FROM u GROUP BY w ORDER BY 2"],
        );
        let advice = advise(&["--dsn", &server.dsn], &log);
        let mut kinds: Vec<_> = each(&advice["queries"], "findings")
            .into_iter()
            .flat_map(|found| each(found, "kind"))
            .map(Value::to_string)
            .collect();
        kinds.sort();
        assert_eq!(
            kinds.join(" "),
            r#""filesort" "full_scan" "full_scan" "temporary_table""#,
            "{advice:#}"
        );

        let migration = succeed(&["advise", "--dsn", &server.dsn, "--format", "sql"], &log);
        server.sql(&migration);
        let after = advise(&["--dsn", &server.dsn], &log);
        assert_eq!((&after["indexes"], &after["drops"]), (&json!([]), &json!([])), "{migration}");
        assert!(migration.contains("DROP INDEX `b`") && definition() != before, "{migration}");
        server.sql(
            &migration
                .lines()
                .filter(|line| line.starts_with("-- ALTER"))
                .map(|line| &line[3..])
                .collect::<String>(),
        );
        assert_eq!(definition(), before);
    }
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn without_probes_no_row_is_read() {
    const NAME: &str = "advice_no_probe";
    for server in Server::each_with_table(NAME) {
        let fetched = || {
            server.sql(&format!("SELECT count_fetch FROM performance_schema.table_io_waits_summary_by_table WHERE object_schema = '{NAME}'"))
        };
        let (before, log) = (fetched(), scans(NAME, &["SELECT * FROM t WHERE k = 7"]));
        let advice = advise(&["--dsn", &server.dsn, "--no-probe"], &log);
        assert_eq!(
            (&advice["indexes"][0]["columns"], fetched()),
            (&json!(["k"]), before.clone()),
            "{advice:#}"
        );
        assert!(advice["notes"].to_string().contains("turns counting off"));

        let log = scans(NAME, &["SELECT * FROM t WHERE k = 7", "SELECT * FROM t WHERE k < 7"]);
        let advice = advise(&["--dsn", &server.dsn, "--probe-time", "1us"], &log);
        assert!(
            advice["notes"].to_string().contains("For 1 of the queries") && fetched() != before,
            "{advice:#}"
        );
    }
}
