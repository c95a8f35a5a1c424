//! What later advice says of an index that was advised with a store.

mod common;

use common::served::Served;
use common::server::Server;
use common::{Folder, json, succeed};
use serde_json::{Value, json};

const LOOKUP: &str = "SELECT * FROM t WHERE k = 7";
const INSERT: &str = "INSERT INTO t VALUES (1, 2, 3)";

/// Twenty calls in that minute.
fn calls(minute: u32, sql: &str, seconds: f64, rows: u32) -> String {
    let call = |at: u32| {
        format!(
            "# User@Host: app[app] @ web []\n# Query_time: {seconds}  Lock_time: 0 Rows_sent: 1  Rows_examined: {rows}\n\
             use judged;\nSET timestamp={};\n{sql};\n",
            1_768_467_600 + 60 * minute + 3 * at
        )
    };
    (0..20).map(call).collect()
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn an_index_is_known_by_its_columns_and_judged_by_the_calls_after_it() {
    for kind in ["MYSQL", "MARIADB"] {
        let server = Server::with_table(&format!("SLOWLENS_TEST_{kind}"), "judged");
        server.sql("ALTER TABLE judged.t ADD memo INT");
        let (folder, dsn) = (Folder::new(), &*server.dsn);
        let store = &folder.path("judged.db");
        let ingest = |log: String| succeed(&["ingest", "--store", store], log);
        let verdict =
            || -> Value { json(&["advise", "--store", store, "--dsn", dsn])["verdicts"][0].take() };

        ingest(calls(0, LOOKUP, 0.5, 10_000) + &calls(1, INSERT, 0.001, 0));
        assert_eq!(
            Served::new(&["--store", store, "--dsn", dsn]).get("advice")["indexes"][0]["columns"],
            json!(["k"])
        );
        assert_eq!(verdict()["state"], "not_applied");

        // The calls until the index is built are no measure of it.
        server.sql("ALTER TABLE judged.t ADD KEY theirs (k)");
        ingest(calls(10, LOOKUP, 0.5, 10_000));
        assert_eq!(verdict()["classes"][0].get("after"), None);
        ingest((20..23).map(|minute| calls(minute, LOOKUP, 0.002, 1)).collect());
        let applied = verdict();
        let class = &applied["classes"][0];
        assert_eq!(
            (&applied["state"], &applied["name"], applied.get("undo")),
            (&json!("applied"), &json!("theirs"), None)
        );
        assert_eq!(
            class["before"],
            json!({"calls": 20, "seconds": 0.5, "rows_examined": 10_000.0})
        );
        assert_eq!(
            (&class["after"]["seconds"], &class["after"]["rows_examined"]),
            (&json!(0.002), &json!(1.0))
        );
        assert_eq!(applied["index"]["rows_after"], 1);

        server.sql("UPDATE judged.t SET k = 7; ANALYZE TABLE judged.t; ALTER TABLE judged.t ADD KEY better (k, memo)");
        assert_eq!(verdict()["state"], "unused");
        ingest(calls(30, INSERT, 0.05, 0));
        let slower = verdict();
        assert_eq!(
            (&slower["state"], &slower["classes"][1]["is_slower"]),
            (&json!("slower"), &json!(true))
        );
        assert_eq!(slower["undo"], "ALTER TABLE `judged`.`t` DROP INDEX `theirs`");
        let page = Served::new(&["--store", store, "--dsn", dsn]);
        assert_eq!(page.get("advice")["verdicts"][0], slower);
        assert!(page.send("GET /advice", "").1.contains("To undo it"));
        let (status, pasted) =
            page.send("POST /query", r#"{"sql": "SELECT * FROM judged.t WHERE memo = ?"}"#);
        assert_eq!((status, pasted.contains("placeholders")), (200, true), "{pasted}");
    }
}
