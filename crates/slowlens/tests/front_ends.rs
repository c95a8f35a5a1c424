//! The command and the server treat the same input alike.

mod common;

use std::net::TcpListener;

use common::served::Served;
use common::{Folder, json, run, slowlens, succeed};
use serde_json::Value;

impl Served {
    /// Both refuse, in the same words.
    #[track_caller]
    fn refuses(&self, request: &str, body: &str, arguments: &[&str]) {
        let ((status, reply), ran) = (self.send(request, body), run(&mut slowlens(arguments), ""));
        assert_eq!((status, ran.code), (400, 2), "{reply}\n{}", ran.stderr);
        let reply: Value = serde_json::from_str(&reply).unwrap();
        assert_eq!(ran.stderr, format!("error: {}\n", reply["cause"].as_str().unwrap()));
    }
}

/// An event a minute from 09:00 to 09:09, by two users in turn.
fn store(folder: &Folder) -> String {
    let entry = |minute: usize| {
        let (user, start) = (["alice", "bob"][minute % 2], 1_768_467_600 + 60 * minute);
        format!(
            "# User@Host: {user}[{user}] @ web []\n# Query_time: 1  Lock_time: 0 Rows_sent: 0  \
             Rows_examined: 0\nSET timestamp={start};\nSELECT {minute};\n"
        )
    };
    let store = folder.path("store.db");
    succeed(&["ingest", "--store", &store], (0..10).map(entry).collect::<String>());
    store
}

#[test]
fn a_store_is_compared_around_its_latest_annotation_or_else_its_middle() {
    let folder = Folder::new();
    let store = store(&folder);
    let (served, diff) = (Served::new(&["--store", &store]), ["diff", "--store", &store]);
    assert_eq!(json(&diff)["after"]["name"], "since the middle");
    assert_eq!(served.get("diff"), json(&diff));
    let gated = run(slowlens(&diff).args(["--fail-on", "slower"]), "");
    assert!(gated.code == 2 && gated.stderr.contains("no annotation"), "{}", gated.stderr);

    succeed(&["annotate", "--store", &store, "--at", "2026-01-15 09:03", "release"], "");
    assert_eq!(json(&diff)["after"]["count"], 7);
    assert_eq!(served.get("diff"), json(&diff));

    // The earlier release must not stand in for one that has no events yet.
    succeed(&["annotate", "--store", &store, "--at", "2026-01-15 10:00", "next"], "");
    assert!(run(&mut slowlens(&diff), "").stderr.contains("no events"));
    assert!(served.send("GET /api/v1/diff", "").1.contains("no events"));
}

#[test]
fn annotations_and_notes_have_one_limit() {
    let folder = Folder::new();
    let (store, long) = (store(&folder), "é".repeat(3000));
    let served = Served::new(&["--store", &store]);
    let body = format!(r#"{{"text": "{long}"}}"#);
    served.refuses("POST /api/v1/annotations", &body, &["annotate", "--store", &store, &long]);
    let id = served.get("digest")["classes"][0]["id"].as_str().unwrap().to_owned();
    served.refuses(
        &format!("PUT /api/v1/classes/{id}/review"),
        &format!(r#"{{"state": "reviewed", "note": "{long}"}}"#),
        &["review", "--store", &store, &id, "--note", &long],
    );
    succeed(&["annotate", "--store", &store, &"é".repeat(2000)], "");
    assert_eq!(served.get("annotations")["annotations"].as_array().unwrap().len(), 1);
}

#[test]
fn whoever_redacts_may_filter_by_user_and_a_reader_may_not() {
    let folder = Folder::new();
    let flags = ["--store", &store(&folder), "--redact", "--user", "alice"];
    let (served, digest) = (Served::new(&flags), [&["digest"], &flags[..]].concat());
    assert_eq!(json(&digest)["summary"]["events"], 5);
    assert_eq!(served.get("digest"), json(&digest));
    for path in ["/", "/advice", "/compare", "/api/v1/overview", "/api/v1/digest?format=html"] {
        let (status, body) = served.send(&format!("GET {path}"), "");
        assert!(status == 200 && !body.contains("alice"), "{path}: {body}");
    }
    assert_eq!(served.send("GET /api/v1/digest?user=bob", "").0, 400);
    let grouped = [&digest[..], &["--group-by", "user"]].concat();
    served.refuses("GET /api/v1/digest?group-by=user", "", &grouped);
}

const DEMO: &str = "fixtures/demo/slow.log";
const DEMO_INDEX: &str = "ADD INDEX `idx_status`";

#[test]
fn a_failed_run_displaces_no_kept_advice_and_kept_advice_hides_no_failure() {
    let folder = Folder::new();
    let (store, wrong) =
        (folder.path("store"), folder.write("wrong.sql", "CREATE TABLE x (a int);"));
    succeed(&["ingest", DEMO, "--store", &store], "");
    succeed(&["advise", "--store", &store, "--schema", "fixtures/demo/schema.sql"], "");
    let kept = Served::new(&["--store", &store]).get("advice");
    assert!(kept.to_string().contains(DEMO_INDEX));
    run(&mut slowlens(&["advise", "--store", &store, "--schema", &wrong]), "");
    assert_eq!(Served::new(&["--store", &store]).get("advice"), kept);

    let database = TcpListener::bind("127.0.0.1:0").unwrap();
    let dsn = format!("mysql://reader@{}", database.local_addr().unwrap());
    std::thread::spawn(move || database.incoming().for_each(drop));
    let flags = ["--store", &store, "--dsn", &dsn];
    let served = Served::new(&flags);
    assert_eq!(served.send("GET /api/v1/advice", "").0, 502);
    assert_eq!(served.get("overview")["advice_status"], "failed");
    let file = run(slowlens(&flags).args(["--format", "html"]), "");
    assert_eq!(file.code, 1);
    for page in [served.send("GET /api/v1/digest?format=html", "").1, file.stdout] {
        for part in ["The database server", "from the store", "idx_status"] {
            assert!(page.contains(part), "{part}");
        }
    }
}

#[test]
fn each_view_has_its_own_migration_and_asking_again_reads_the_dump_again() {
    let folder = Folder::new();
    let dump = std::fs::read_to_string(common::root().join("fixtures/demo/schema.sql")).unwrap();
    let flags = [DEMO, "--schema", &folder.write("schema.sql", &dump)];
    let served = Served::new(&flags);
    for (query, filter) in
        [("?user=web", &["--user", "web"][..]), ("", &[]), ("?user=worker", &["--user", "worker"])]
    {
        let printed = json(&[&["advise"], &flags[..], filter].concat());
        assert_eq!(served.get(&format!("advice{query}"))["indexes"], printed["indexes"], "{query}");
    }
    assert!(served.get("advice").to_string().contains(DEMO_INDEX));
    folder.write(
        "schema.sql",
        dump.replace(
            "CREATE TABLE `clients` (",
            "CREATE TABLE `clients` (KEY by_status (`status`),",
        ),
    );
    served.send("POST /api/v1/advice/refresh", "");
    let advice = served.get("advice");
    assert!(!advice["indexes"].to_string().contains(DEMO_INDEX));
    assert!(advice["verdicts"].to_string().contains(r#""name":"by_status""#));
}

#[test]
fn a_search_finds_what_a_row_shows_and_nothing_that_is_redacted() {
    let (plain, redacted) = (Served::new(&[DEMO]), Served::new(&[DEMO, "--redact"]));
    let found = |served: &Served, words: &str| {
        let query = words.replace(' ', "+");
        let classes = served.get(&format!("digest?search={query}"))["classes"].clone();
        Vec::from_iter(classes.as_array().unwrap().iter().map(|class| class["label"].to_string()))
    };
    for words in ["status=?", "'LATE'", "status='late'"] {
        assert_eq!(found(&plain, words), ["\"SELECT clients WHERE status\""], "{words}");
    }
    for label in found(&plain, "") {
        assert!(found(&plain, label.trim_matches('"')).contains(&label), "{label}");
    }
    assert_eq!((found(&redacted, "status=?").len(), found(&redacted, "'late'").len()), (1, 0));
}

#[test]
fn a_capture_that_is_all_tls_is_not_called_empty() {
    let (_, page) = Served::new(&["fixtures/capture/mysql84-tls.pcap"]).send("GET /", "");
    assert!(page.contains("used TLS") && page.contains("No query could be read"), "{page}");
}
