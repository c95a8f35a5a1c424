//! Each event reaches ClickHouse once, whatever fails on the way.

mod common;

use std::fs::File;
use std::io::{BufRead, BufReader, Write};

use common::clickhouse::{Fault, Node, Proxy, address, new_database, sql};
use common::traffic::{entries, log, shop};
use common::{Folder, Running, digest, eventually, run, slowlens, stored_events, succeed};

#[track_caller]
fn has_the_figures_of(store: &str, logs: &[&str]) {
    let (stored, read) = (digest(&["--store", store], ""), digest(logs, ""));
    for field in ["events", "metrics", "first_seen", "last_seen"] {
        assert_eq!(stored["summary"][field], read["summary"][field], "{field}");
    }
    let figures = |digest: &serde_json::Value| {
        let classes = digest["classes"].as_array().unwrap().iter();
        classes
            .map(|class| ["id", "count", "metrics"].map(|key| class[key].clone()))
            .collect::<Vec<_>>()
    };
    assert_eq!(figures(&stored), figures(&read));
}

/// Spoils one insert of an ingest into a new store. False if it has not that many.
fn at_insert(number: usize, fault: Fault, ingest: impl Fn(&Proxy, &[&str])) -> bool {
    let (folder, server, store) =
        (Folder::new(), address("CLICKHOUSE"), new_database("CLICKHOUSE"));
    let (file, proxy) =
        (folder.write("slow.log", log(&shop(5, 10.0), 0..60, 1)), Proxy::before(&server));
    proxy.spoil_insert(number, fault);
    let through_proxy = store.replace(&server, &proxy.address) + "?timeout=3";
    ingest(&proxy, &["ingest", &file, "--store", &through_proxy]);
    proxy.deliver_late();
    has_the_figures_of(&store, &[&file]);
    assert!(succeed(&["ingest", &file, "--store", &store], "").contains("added 0 events"));
    has_the_figures_of(&store, &[&file]);
    proxy.has_spoiled()
}

fn at_every_insert(fault: Fault, ingest: impl Fn(&Proxy, &[&str])) {
    let inserts = (0..).take_while(|&number| at_insert(number, fault, &ingest)).count();
    assert!(inserts >= 10, "only {inserts} inserts were seen");
}

fn succeeds(_: &Proxy, ingest: &[&str]) {
    succeed(ingest, "");
}

fn is_retried(fault: Fault) {
    at_every_insert(fault, succeeds);
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn a_lost_request_is_made_up_for() {
    is_retried(Fault::LostRequest);
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn an_insert_whose_reply_is_lost_counts_once() {
    is_retried(Fault::LostReply);
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn an_insert_that_arrives_after_its_retry_counts_once() {
    is_retried(Fault::Late);
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn an_error_with_status_200_is_an_error() {
    assert!(at_insert(3, Fault::ErrorInHeader, succeeds));
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn an_insert_that_shows_late_is_waited_for() {
    is_retried(Fault::ShownLate);
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn figures_or_a_rollup_that_never_show_are_not_committed() {
    // The figures, and their sum by class and hour. Each costs the wait for it.
    for number in [3, 7] {
        assert!(at_insert(number, Fault::NeverShown, succeeds));
    }
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn an_ingest_killed_at_any_insert_is_completed_by_the_next() {
    at_every_insert(Fault::Late, |proxy, ingest| {
        let mut first = Running::new(ingest);
        eventually(true, || proxy.has_spoiled() || first.0.try_wait().unwrap().is_some());
        drop(first);
        succeed(ingest, "");
    });
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn prune_forgets_old_failed_writes_unless_they_left_rows() {
    let (folder, server, store) =
        (Folder::new(), address("CLICKHOUSE"), new_database("CLICKHOUSE"));
    let (file, proxy) =
        (folder.write("slow.log", log(&shop(5, 10.0), 0..60, 1)), Proxy::before(&server));
    // The third insert of an ingest is of its texts, and the fourth of its figures.
    for (source, insert) in [("no rows", 2), ("rows", 3)] {
        proxy.spoil_insert(insert, Fault::LostReply);
        succeed(
            &[
                "ingest",
                &file,
                "--source",
                source,
                "--store",
                &store.replace(&server, &proxy.address),
            ],
            "",
        );
    }
    let commits = format!("{}.commits", store.rsplit('/').next().unwrap());
    let prune_and_list = || {
        succeed(&["prune", "--roll-up", "2020-01-01", "--store", &store], "");
        let with_voids = format!(
            "SELECT visitParamExtractString(head, 'name') AS name FROM {commits} FINAL WHERE head NOT LIKE '%\"voids\":{{}}%' ORDER BY name"
        );
        sql(&server, &with_voids).unwrap()
    };
    assert_eq!(prune_and_list(), "no rows\nrows\n");
    let aged = r#"replaceRegexpOne(head, '("voids":."[0-9]+":)[0-9]+', '\\10')"#;
    sql(
        &server,
        &format!("INSERT INTO {commits} SELECT source, stamp + 1, {aged} FROM {commits} FINAL"),
    )
    .unwrap();
    assert_eq!(prune_and_list(), "rows\n");
    assert_eq!(
        stored_events(&store, &["--source", "rows", "--host", "10.0.0.1"]),
        digest(&[&file, "--host", "10.0.0.1"], "")["summary"]["events"]
    );
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn followers_outlast_a_shard_that_is_killed_and_started_again() {
    let (folder, mut nodes) = (Folder::new(), Node::cluster::<2>());
    let store =
        format!("clickhouse://{},{}/fleet?cluster=shards", nodes[0].address(), nodes[1].address());
    let sources = ["db1", "db2", "db3", "db4"];
    let paths = sources.map(|source| folder.path(source));
    let mut files = paths.each_ref().map(|path| File::create(path).unwrap());
    let logs = [1, 2, 3, 4].map(|seed| entries(&shop(8, 20.0), 0..120, seed));
    let mut written = 0;
    let mut write = || {
        for (file, log) in files.iter_mut().zip(&logs) {
            file.write_all(log[written..written + 200].concat().as_bytes()).unwrap();
        }
        written += 200;
        (written * sources.len()) as u64
    };
    let mut followers = [0, 1, 2, 3].map(|at| {
        let (path, source) = (&paths[at], sources[at]);
        Running::new(&[
            "ingest", "--follow", path, "--source", source, "--store", &store, "--every", "100ms",
        ])
    });
    eventually(write(), || stored_events(&store, &[]));

    for node in [1, 0] {
        write();
        nodes[node].kill();
        write();
        for follower in &mut followers {
            let mut said = BufReader::new(follower.0.stderr.as_mut().unwrap()).lines();
            assert!(said.any(|line| line.unwrap().contains("keeping the place and trying again")));
        }
        // Half a fleet must not pass for the whole.
        let read = run(&mut slowlens(&["digest", "--store", &store]), "");
        assert_eq!((read.code, &read.stdout[..]), (1, ""), "{}", read.stderr);
        nodes[node].start();
        eventually(write(), || stored_events(&store, &[]));
    }

    let events = write();
    succeed(&["prune", "--roll-up", "2020-01-01", "--store", &store], "");
    eventually(events, || stored_events(&store, &[]));
    for follower in followers {
        assert!(follower.stop().contains("added 1600 events"));
    }
    has_the_figures_of(&store, &paths.each_ref().map(String::as_str));
    for node in &nodes {
        let rows = sql(&node.address(), "SELECT count() FROM fleet.figures_local").unwrap();
        assert_ne!(rows.trim(), "0");
    }
}
