//! The whole loop on live servers: a bad release, the query behind it, its index, and the proof.

mod common;

use std::time::{Duration, SystemTime};

use common::server::Server;
use common::{Folder, Running, digest, eventually, json, run, slowlens, stored_events, succeed};
use serde_json::json;

/// Other tests share the servers, and so their logs. This database tells our events apart.
const NAME: &str = "story";
const CALLS: u64 = 40;
const USUAL: &str = "SELECT k FROM t WHERE id BETWEEN 7 AND 9;";
const ADDED: &str = "SELECT id FROM t WHERE k = 77;";

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn mariadb_from_the_bad_release_to_the_cure() {
    play(&Server::with_table("SLOWLENS_TEST_MARIADB", NAME));
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn mysql_from_the_bad_release_to_the_cure() {
    play(&Server::with_table("SLOWLENS_TEST_MYSQL", NAME));
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn mysql_5_7_from_the_bad_release_to_the_cure() {
    play(&Server::with_table("SLOWLENS_TEST_MYSQL57", NAME));
}

fn play(server: &Server) {
    let folder = Folder::new();
    let (log, store) = (folder.path("slow.log"), folder.path("store"));
    server.sql(&format!(
        "USE {NAME}; INSERT INTO t SELECT a.id + b.id * 10000, a.k + b.id * 10000 FROM t a JOIN t b ON b.id BETWEEN 1 AND 9;
         ANALYZE TABLE t; SET GLOBAL slow_query_log_file = '{log}', GLOBAL slow_query_log = ON"
    ));
    let follower = Running::new(&["ingest", "--follow", &log, "--store", &store]);
    let ours = ["--store", &store, "--database", NAME, "--match", "^select \\w+ from t"];
    let mut sent = 0;
    let mut traffic = |statements: &str| {
        server.sql(&format!(
            "USE {NAME}; SET SESSION long_query_time = 0; {}",
            statements.repeat(CALLS as usize)
        ));
        sent += CALLS * statements.matches(';').count() as u64;
        eventually(sent, || stored_events(&store, &ours[2..]));
    };
    let annotate = |text: &str| {
        // An annotation is a whole second.
        let nanos = SystemTime::UNIX_EPOCH.elapsed().unwrap().subsec_nanos();
        std::thread::sleep(Duration::from_millis(1010) - Duration::from_nanos(nanos.into()));
        succeed(&["annotate", text, "--store", &store], "");
    };
    let advise = || json(&[&["advise", "--dsn", &server.dsn], &ours[..]].concat());

    traffic(USUAL);
    annotate("release 42");
    std::fs::rename(&log, folder.path("slow.log.1")).unwrap();
    server.sql("FLUSH SLOW LOGS");
    traffic(&format!("{USUAL}{ADDED}"));
    let first = json(&[&["diff", "--at", "release 42"], &ours[..]].concat())["classes"][0].clone();
    assert_eq!([&first["change"], &first["fingerprint"]], ["new", "select id from t where k = ?"]);
    assert_eq!(
        run(&mut slowlens(&[&["diff", "--fail-on", "new-full-scan"], &ours[..]].concat()), "").code,
        3
    );

    let index = advise()["indexes"][0].clone();
    assert_eq!([&index["columns"], &index["classes"]], [&json!(["k"]), &json!([first["id"]])]);
    server.sql(index["ddl"].as_str().unwrap());
    annotate("index on k");
    traffic(&format!("{USUAL}{ADDED}"));
    std::thread::sleep(Duration::from_secs(1));
    assert_eq!(advise()["indexes"], json!([]));

    let diff = json(&[&["diff", "--at", "index on k"], &ours[..]].concat());
    let cured = diff["classes"]
        .as_array()
        .unwrap()
        .iter()
        .find(|class| class["id"] == first["id"])
        .unwrap();
    assert_eq!(
        [
            &cured["change"],
            &cured["changed_plan"]["before"][0]["access"],
            &cured["changed_plan"]["after"][0]["key"]
        ],
        ["faster", "ALL", "idx_k"]
    );
    let text = succeed(&[&["diff"], &ours[..]].concat(), "");
    assert!(
        text.contains("The plan changed from a full scan of t to a lookup by idx_k on t."),
        "{text}"
    );

    follower.stop();
    server.sql(&format!("SET GLOBAL slow_query_log = OFF, GLOBAL slow_query_log_file = DEFAULT; DROP DATABASE {NAME}"));
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn performance_schema_can_be_followed_in_place_of_a_log() {
    const NAME: &str = "followed_totals";
    for variable in ["SLOWLENS_TEST_MARIADB", "SLOWLENS_TEST_MYSQL"] {
        let (server, folder) = (Server::with_table(variable, NAME), Folder::new());
        let (store, ours) =
            (folder.path("store"), ["--database", NAME, "--match", "where k", "--since", "1h"]);
        server.sql(&format!("USE {NAME}; {ADDED}"));
        let follower = Running::new(&[
            "ingest",
            "--follow",
            "--dsn",
            &server.dsn,
            "--every",
            "200ms",
            "--store",
            &store,
        ]);
        eventually(true, || stored_events(&store, &[]) > 0 || server.sql("SELECT 1").is_empty());
        for round in 1..=2 {
            server.sql(&format!("USE {NAME}; {}", ADDED.repeat(3)));
            eventually(3 * round, || stored_events(&store, &ours));
        }
        follower.stop();
        let class = &digest(&[&["--store", &store], &ours[..]].concat(), "")["classes"][0];
        assert_eq!([&class["count"], &class["metrics"]["rows_examined"]["sum"]], [6, 60_000]);
    }
}
