//! `activity`, the Now page and kept pile-ups, with pile-ups staged on live servers.

mod common;

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use common::served::Served;
use common::server::Server;
use common::{Folder, Running, eventually, json, run, slowlens, succeed};
use serde_json::{Value, json};

const NAME: &str = "piled_up";

/// A connection that stays open, and idle once it has run its statements.
struct Client {
    id: u64,
    _process: Running,
}

struct Stage(Server);

impl Stage {
    fn send(&self, sql: &str) -> Client {
        let mut command = self.0.client();
        command
            .args(["--unbuffered", "--force", NAME])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut process = Running(command.stderr(Stdio::null()).spawn().unwrap());
        writeln!(process.0.stdin.as_mut().unwrap(), "SELECT CONNECTION_ID(); {sql};").unwrap();
        let mut id = String::new();
        BufReader::new(process.0.stdout.as_mut().unwrap()).read_line(&mut id).unwrap();
        Client { id: id.trim().parse().unwrap(), _process: process }
    }

    /// Returns once the server shows the connection like this.
    fn until(&self, state: &str, sql: &str) -> Client {
        let client = self.send(sql);
        let id = client.id;
        let found = format!(
            "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE ID = {id} AND TIME > 0 AND {state}"
        );
        eventually("1\n".to_owned(), || self.0.sql(&found));
        client
    }

    fn hold(&self, sql: &str) -> Client {
        self.until("COMMAND = 'Sleep'", sql)
    }

    fn wait(&self, sql: &str) -> Client {
        self.until("INFO IS NOT NULL", sql)
    }

    fn activity(&self, flags: &[&str]) -> Value {
        json(&[&["activity", "--dsn", &self.0.dsn, "--for", "2s"], flags].concat())
    }

    /// Waiters first, so that none of them runs.
    fn end(&self, clients: &[&Client]) {
        clients.iter().rev().for_each(|client| _ = self.0.sql(&format!("KILL {}", client.id)));
    }
}

fn summary(report: &Value) -> Value {
    let blockers = report["blockers"].as_array().unwrap().iter();
    blockers.map(|it| json!([it["connection"], it["kind"], it["waiting"], it["tables"]])).collect()
}

/// One test, since each scene needs a server to itself.
#[test]
#[ignore = "needs live servers: run scripts/test"]
fn the_root_of_each_pile_up_is_named() {
    std::thread::scope(|scope| {
        for server in Server::each_with_table(NAME) {
            scope.spawn(|| {
                let stage = Stage(server);
                chain_of_three(&stage);
                alter_behind_a_reader(&stage);
                locked_table(&stage);
                full_scan(&stage);
            });
        }
    });
}

fn chain_of_three(stage: &Stage) {
    let root = stage.hold("BEGIN; UPDATE t SET k = 424242 WHERE id = 1");
    let middle =
        stage.wait("BEGIN; UPDATE t SET k = 0 WHERE id = 2; UPDATE t SET k = 0 WHERE id = 1");
    let last = stage.wait("UPDATE t SET k = 535353 WHERE id = 2");
    let (dsn, folder) = (&*stage.0.dsn, Folder::new());
    let store = folder.path("kept.db");

    let report = stage.activity(&[]);
    let expected = json!([[root.id, "row_lock", 2, ["piled_up.t"]]]);
    assert_eq!(summary(&report), expected, "{report:#}");
    let blocker = &report["blockers"][0];
    assert_eq!(blocker["remedies"][0]["sql"], format!("KILL {}", root.id));
    assert!(blocker["remedies"][0]["effect"].as_str().unwrap().contains("changed 1 row."));
    assert_eq!(blocker["waiters"][1]["connections"], json!([last.id]));
    assert_eq!((&report["classes"][0]["waiting"], &report["working"]), (&json!(2.0), &json!(0.0)));

    // Not sooner, since its own queries would count as work.
    let follower = Running::new(&["ingest", "--follow", "--dsn", dsn, "--store", &store]);
    let redacted = succeed(&["activity", "--dsn", dsn, "--for", "2s", "--redact"], "");
    assert!(["424242", "535353", "root@"].iter().all(|it| !redacted.contains(it)), "{redacted}");
    let totals = run(&mut slowlens(&["--dsn", dsn, "--from", "performance-schema"]), "");
    assert!(totals.stderr.contains("`slowlens activity`"), "{}", totals.stderr);
    assert_eq!(summary(&Served::new(&["--dsn", dsn]).get("activity")), expected);

    eventually(true, || json(&["digest", "--store", &store])["pile_ups"][0].is_object());
    follower.stop();
    let kept = json(&["digest", "--store", &store]);
    assert_eq!(kept["pile_ups"][0]["blocker"]["connection"], root.id, "{kept:#}");

    stage.0.sql("DROP USER IF EXISTS blind@'127.0.0.1'; CREATE USER blind@'127.0.0.1'");
    let blind = json(&["activity", "--dsn", &dsn.replace("root", "blind"), "--for", "1s"]);
    assert_eq!(blind["state"], "unknown");
    assert!(blind["notices"].to_string().contains("GRANT PROCESS ON *.* TO `blind`@`127.0.0.1`"));
    stage.end(&[&root, &middle, &last]);
}

fn alter_behind_a_reader(stage: &Stage) {
    let root = stage.hold("BEGIN; SELECT k FROM t WHERE id = 1");
    let alter = stage.wait("ALTER TABLE t ADD memo INT");
    let reader = stage.wait("SELECT k FROM t WHERE id = 2");
    let report = stage.activity(&[]);
    assert_eq!(
        summary(&report),
        json!([[root.id, "metadata_lock", 2, ["piled_up.t"]]]),
        "{report:#}"
    );
    let blocker = &report["blockers"][0];
    assert_eq!(blocker["remedies"][1]["sql"], format!("KILL QUERY {}", alter.id));
    assert_eq!(blocker["likely"], report["notices"].to_string().contains("metadata/sql/mdl"));
    stage.end(&[&root, &alter, &reader]);
}

fn locked_table(stage: &Stage) {
    let root = stage.hold("LOCK TABLES t WRITE");
    let reader = stage.wait("SELECT k FROM t WHERE id = 2");
    let report = stage.activity(&[]);
    assert_eq!(
        summary(&report),
        json!([[root.id, "metadata_lock", 1, ["piled_up.t"]]]),
        "{report:#}"
    );
    stage.end(&[&root, &reader]);
}

fn full_scan(stage: &Stage) {
    // A server would test an equality first, skip the hashing, and be done before it is sampled.
    let slow = "SELECT id FROM t WHERE SHA2(REPEAT('a', id), 512) <> '' AND k < -1";
    let scan = stage.send(&[slow; 500].join(";"));
    let report = stage.activity(&[]);
    assert_eq!((&report["state"], &report["waiting"]), (&json!("busy"), &json!(0.0)), "{report:#}");
    assert_eq!(report["advice"]["indexes"][0]["columns"], json!(["k"]), "{report:#}");
    stage.end(&[&scan]);
}

#[test]
fn a_period_past_the_limit_is_refused_before_connecting() {
    let ran =
        run(&mut slowlens(&["activity", "--dsn", "mysql://a@127.0.0.1:1", "--for", "2h"]), "");
    assert_eq!((ran.code, ran.stderr.contains("at most 1h")), (2, true));
}
