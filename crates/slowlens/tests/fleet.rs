//! The commands over ClickHouse: their answers, `copy`, credentials and TLS.

mod common;

use common::clickhouse::{Node, PASSWORD, address, new_database, sql};
use common::traffic::{log, query, shop};
use common::{Folder, digest, fixture_store, json, run, slowlens, stored_events, succeed};
use serde_json::Value;

const LOG: &str = "fixtures/demo/slow.log";

fn each_kind() -> [String; 3] {
    [new_database("CLICKHOUSE"), new_database("CLUSTER") + "?cluster=shards", new_database("CHDB")]
}

/// Without the times of reviews and of advice, which are those of the run.
#[track_caller]
fn answer(command: &str, store: &str) -> Value {
    let mut answer = json(&command.split(' ').chain(["--store", store]).collect::<Vec<_>>());
    let classes = answer.get_mut("classes").and_then(Value::as_array_mut).into_iter().flatten();
    classes
        .filter_map(|class| class.pointer_mut("/review/time"))
        .for_each(|time| *time = Value::Null);
    let verdicts = answer.get_mut("verdicts").and_then(Value::as_array_mut).into_iter().flatten();
    verdicts.for_each(|verdict| verdict["advised"] = Value::Null);
    answer
}

#[track_caller]
fn agree(commands: &[&str], file: &str, stores: &[String]) {
    for command in commands {
        let expected = answer(command, file);
        for store in stores {
            assert_eq!(answer(command, store), expected, "{command} on {store}");
        }
    }
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn every_command_answers_as_it_does_from_a_file() {
    let (folder, stores) = (Folder::new(), each_kind());
    let file = folder.path("store");
    let on_all = |arguments: &[&str]| {
        let said = |store: &str| {
            succeed(&[arguments, &["--store", store]].concat(), "")
                .replace(store.split('?').next().unwrap(), "STORE")
        };
        let expected = said(&file);
        // Only the sizes of the stores differ.
        stores
            .iter()
            .for_each(|store| assert_eq!(said(store).lines().next(), expected.lines().next()));
    };
    let release =
        [shop(30, 1.0), vec![query("SELECT a FROM news WHERE k = {}", 0.1, 300.0)]].concat();
    let older = log(&shop(30, 1.0), 0..3600, 1) + &log(&release, 3600..7200, 2);
    on_all(&["ingest", &folder.write("older.log", older), "--source", "db1"]);
    on_all(&["ingest", LOG, "--source", "db2"]);
    on_all(&["ingest", "fixtures/general/mysql84-general-basic.log", "--source", "db3"]);
    on_all(&["annotate", "release 42", "--at", "2026-01-15T10:00:00Z"]);
    let top = answer("digest", &file)["classes"][0]["id"].as_str().unwrap().to_owned();
    on_all(&["review", &top, "--note", "known"]);
    let commands = [
        "digest",
        "digest --limit all",
        "digest --limit 95% --unreviewed",
        "digest --source db2 --group-by table",
        "digest --group-by source",
        "digest --group-by host --limit 3",
        "digest --group-by user --since 2026-01-15T09:17:00Z --until 2026-01-15T10:17:00Z",
        "digest --order-by query_time:p99 --limit 5 --database shop",
        "digest --match news|orders --fold-numbers",
        "diff --source db1",
        "advise --source db2 --schema fixtures/demo/schema.sql",
    ];
    agree(&commands, &file, &stores);

    on_all(&["prune", "--roll-up", "2026-01-17"]);
    agree(&commands, &file, &stores);
    on_all(&["prune", "--expire", "2026-01-17"]);
    agree(&commands[..6], &file, &stores);
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn a_copy_has_the_history_and_knows_the_logs() {
    let (folder, stores) = (Folder::new(), each_kind());
    let file = fixture_store(&folder);
    let older = folder.write("older.log", log(&shop(10, 0.2), 0..7200, 1));
    succeed(&["ingest", &older, "--source", "older", "--store", &file], "");
    succeed(&["prune", "--roll-up", "2026-01-15T10:00:00Z", "--store", &file], "");
    let before = std::fs::read(&file).unwrap();
    for store in &stores {
        assert!(succeed(&["copy", &file, store], "").contains("older: copied 1"));
        assert!(succeed(&["copy", &file, store], "").contains("older: copied 0 events"));
        let again = succeed(&["ingest", &older, "--source", "older", "--store", store], "");
        assert!(again.contains("added 0 events"), "{again}");
        for list in [&["annotate", "--list"][..], &["review"]] {
            let listed = |store| succeed(&[list, &["--store", store]].concat(), "");
            assert_eq!(listed(store), listed(&file));
        }
    }
    assert_eq!(std::fs::read(&file).unwrap(), before);
    let commands =
        ["digest --limit all", "digest --group-by host", "digest --source older --limit 3"];
    agree(&commands, &file, &stores);
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn text_from_logs_and_flags_stays_data() {
    const TEXT: &str = r"x\'); DROP TABLE figures; -- {a} `";
    let (folder, stores) = (Folder::new(), each_kind());
    let entry = format!(
        "# User@Host: {TEXT}[{TEXT}] @ web []\n# Query_time: 1  Lock_time: 0 Rows_sent: 0  Rows_examined: 0\n\
         SET timestamp=1768467600;\nSELECT `a'\\`, \"\t\u{1}\" /* route='a%27%5C' */;\n"
    );
    let (path, file) = (folder.write(TEXT, entry), folder.path("store"));
    let read = |store: &str| {
        succeed(&["ingest", &path, "--source", TEXT, "--store", store], "");
        succeed(&["annotate", TEXT, "--at", "2026-01-15", "--store", store], "");
        assert_eq!(stored_events(store, &["--source", TEXT, "--user", TEXT]), 1);
        assert_eq!(stored_events(store, &["--database", TEXT]), 0);
        let rows = |by| digest(&["--store", store, "--group-by", by], "")["classes"].clone();
        (
            ["class", "user", "source", "tag:route", &format!("tag:{TEXT}")].map(rows),
            succeed(&["annotate", "--list", "--store", store], ""),
        )
    };
    let expected = read(&file);
    stores.iter().for_each(|store| assert_eq!(read(store), expected));
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn credentials_come_from_three_places_and_are_never_shown() {
    let (folder, store) = (Folder::new(), new_database("CLICKHOUSE"));
    let with_account = |account: &str| store.replace("://", &format!("://{account}@"));
    let check = |command: &[&str], store: &str, password: Option<&str>, code: i32, words: &str| {
        let mut command = slowlens(&[command, &["--store", store]].concat());
        command.envs(password.iter().flat_map(|password| {
            [("CLICKHOUSE_USER", "agent"), ("CLICKHOUSE_PASSWORD", password)]
        }));
        let ran = run(&mut command, "");
        let said = ran.stdout + &ran.stderr;
        assert!(ran.code == code && said.contains(words), "{store}: {}: {said}", ran.code);
        assert!(!said.contains("s3cr"), "{said}");
    };
    let (ingest, agent) = (["ingest", LOG], with_account(&format!("agent:{PASSWORD}")));
    check(&ingest, &agent, None, 0, "added");
    check(&ingest, &with_account("agent:s3cr%40t%2F%C3%BC"), None, 0, "added 0");
    check(&ingest, &store, Some(PASSWORD), 0, "added 0");
    let file = folder.write("password", format!("{PASSWORD}\n"));
    check(&ingest, &format!("{}?password_file={file}", with_account("agent")), None, 0, "added 0");
    check(&["digest", "--format", "html"], &agent, None, 0, "<html");

    let viewer = with_account(&format!("viewer:{PASSWORD}"));
    check(&["digest"], &viewer, None, 0, "orders");
    check(&["annotate", "a"], &viewer, None, 1, "rights");
    check(&ingest, &store, Some("s3cr"), 1, "refuses the user or the password");
    check(&ingest, &format!("{store}?user=agent&password=s3cr"), None, 1, "refuses the user");
    check(&ingest, &format!("{agent}?colour=1"), None, 2, "an option other than");
    check(&ingest, &agent.replace("://", ":/"), None, 2, "does not start with clickhouse://");
    check(&["digest", &agent], &store, None, 2, "error");
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn a_profile_that_cuts_answers_short_gives_an_error_and_no_wrong_total() {
    let (folder, store) = (Folder::new(), new_database("CLICKHOUSE"));
    let file = folder.write("slow.log", log(&shop(30, 1.0), 0..60, 1));
    succeed(&["ingest", &file, "--store", &store], "");
    for (user, words) in [("cut_agent", "raise that limit"), ("cut_viewer", "result_overflow_mode")]
    {
        let store = store.replace("://", &format!("://{user}:{PASSWORD}@"));
        let ran = run(&mut slowlens(&["digest", "--limit", "all", "--store", &store]), "");
        assert!(ran.code == 1 && ran.stderr.contains(words), "{}{}", ran.stdout, ran.stderr);
    }
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn tls_needs_a_certificate_that_is_trusted_and_of_that_host() {
    let [node] = Node::cluster();
    let store = format!("clickhouses://{}/safe", node.secure_address());
    let trusted = format!("{store}?ca={}", node.folder.path("ca.pem"));
    succeed(&["ingest", LOG, "--store", &trusted], "");
    assert_eq!(stored_events(&trusted, &[]), digest(&[LOG], "")["summary"]["events"]);
    for refused in [store, trusted.replace("127.0.0.1", "localhost")] {
        let ran = run(&mut slowlens(&["digest", "--store", &refused]), "");
        assert!(ran.code == 1 && ran.stderr.contains("TLS failed"), "{}", ran.stderr);
    }
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn a_foreign_or_newer_database_is_refused_untouched() {
    for (table, words) in
        [("orders", "not those of a slowlens store"), ("slowlens_format", "format version 99")]
    {
        let (server, store) = (address("CLICKHOUSE"), new_database("CLICKHOUSE"));
        let database = store.rsplit('/').next().unwrap();
        sql(&server, &format!("CREATE DATABASE {database}")).unwrap();
        sql(
            &server,
            &format!("CREATE VIEW {database}.{table} AS SELECT 99 AS version FROM system.one"),
        )
        .unwrap();
        let ran = run(&mut slowlens(&["ingest", LOG, "--store", &store]), "");
        assert!(ran.code == 1 && ran.stderr.contains(words), "{}", ran.stderr);
        assert_eq!(sql(&server, &format!("SHOW TABLES FROM {database}")).unwrap().trim(), table);
    }
}
