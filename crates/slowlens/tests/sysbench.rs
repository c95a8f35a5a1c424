//! The whole way through, on live servers: sysbench's slow log, its digest, the advice, and the advice applied.

mod common;

use std::path::Path;
use std::process::Command;

use common::server::{Server, output};
use serde_json::{Value, json};

/// The database and the user. Other tests share the server and so its slow log, which this name tells apart.
const NAME: &str = "sysbench_advice";
const TABLE_ROWS: u64 = 20_000;
const QUERIES: u64 = 60;

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn mariadb_log_leads_to_the_missing_index() {
    check(&Server::from_env("SLOWLENS_TEST_MARIADB"));
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn mysql_log_leads_to_the_missing_index() {
    check(&Server::from_env("SLOWLENS_TEST_MYSQL"));
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn mysql_5_7_log_leads_to_the_missing_index() {
    check(&Server::from_env("SLOWLENS_TEST_MYSQL57"));
}

fn check(server: &Server) {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("slow.log");
    server.sql(&format!(
        "DROP DATABASE IF EXISTS {NAME}; CREATE DATABASE {NAME};
         CREATE USER IF NOT EXISTS {NAME}@'127.0.0.1'; GRANT ALL ON {NAME}.* TO {NAME}@'127.0.0.1'"
    ));
    server.sysbench("prepare");
    server.sql(&format!(
        "ANALYZE TABLE {NAME}.sbtest1;
         SET GLOBAL slow_query_log_file = '{}', GLOBAL long_query_time = 0, GLOBAL slow_query_log = ON",
        log.display()
    ));
    let statistics = server.sysbench("run");
    server.await_disconnects(NAME);
    server.sql("SET GLOBAL slow_query_log = OFF, GLOBAL slow_query_log_file = DEFAULT, GLOBAL long_query_time = DEFAULT");

    let digest = slowlens("digest", &log, &[]);
    let class = &digest["classes"][0];
    assert_eq!(reads(&statistics), QUERIES);
    assert_eq!(class["count"], QUERIES, "{digest:#}");
    assert_eq!(class["fingerprint"], "select id, k, c, pad from sbtest1 where k in (?+)");
    assert_eq!(class["tables"], json!([format!("{NAME}.sbtest1")]));
    let examined = class["metrics"]["rows_examined"]["sum"].as_f64();
    assert_eq!(examined, Some((QUERIES * TABLE_ROWS) as f64));

    let advise = || slowlens("advise", &log, &["--dsn", &server.dsn]);
    let advice = advise();
    assert_eq!(advice["queries"][0]["id"], class["id"]);
    assert_eq!(advice["queries"][0]["findings"][0]["kind"], "full_scan", "{advice:#}");
    let [index] = advice["indexes"].as_array().unwrap().as_slice() else {
        panic!("expected one index: {advice:#}");
    };
    assert_eq!(index["database"], NAME);
    assert_eq!(index["table"], "sbtest1");
    assert_eq!(index["columns"], json!(["k"]));
    assert_eq!(index["classes"], json!([class["id"]]));

    server.sql(index["ddl"].as_str().unwrap());
    let advice = advise();
    assert_eq!(advice["indexes"], json!([]), "{advice:#}");
    assert_eq!(advice["queries"][0]["findings"], json!([]), "{advice:#}");
    assert_eq!(advice["queries"][0]["plan"][0]["key"], index["name"]);

    server.sql(&format!("DROP DATABASE {NAME}; DROP USER {NAME}@'127.0.0.1'"));
}

impl Server {
    /// The workload looks rows up by `k`, and `--create_secondary=off` leaves out the index on it.
    fn sysbench(&self, command: &str) -> String {
        output(Command::new("sysbench").args([
            "select_random_points",
            "--create_secondary=off",
            "--mysql-host=127.0.0.1",
            &format!("--mysql-port={}", self.port),
            &format!("--mysql-user={NAME}"),
            &format!("--mysql-db={NAME}"),
            &format!("--table-size={TABLE_ROWS}"),
            &format!("--events={QUERIES}"),
            "--rand-type=uniform",
            "--threads=2",
            "--time=0",
            command,
        ]))
    }
}

/// The count on the `read:` line of sysbench's statistics.
fn reads(statistics: &str) -> u64 {
    let count = statistics.lines().find_map(|line| line.trim().strip_prefix("read:"));
    count.unwrap().trim().parse().unwrap()
}

fn slowlens(command: &str, log: &Path, flags: &[&str]) -> Value {
    let json = output(
        Command::new(env!("CARGO_BIN_EXE_slowlens"))
            .arg(command)
            .arg(log)
            .args(["--user", NAME, "--format", "json"])
            .args(flags),
    );
    serde_json::from_str(&json).unwrap()
}
