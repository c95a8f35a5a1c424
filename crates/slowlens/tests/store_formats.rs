//! A store of each format version opens whole.

mod common;

use std::process::Command;

use common::clickhouse::{address, sql};
use common::server::output;
use common::{Folder, digest, fixture_store, json, root, succeed};
use serde_json::{Value, json};

#[test]
fn sqlite_version_1() {
    is_whole(&fixture_store(&Folder::new()));
}

#[test]
fn sqlite_version_2() {
    let (folder, file) = (Folder::new(), root().join("fixtures/store/v2.sqlite"));
    let store = folder.write("v2.db", std::fs::read(file).unwrap());
    has_its_pile_up(&store);
    is_whole(&store);
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn clickhouse_versions_1_and_2() {
    for server in ["CLICKHOUSE", "CHDB"].map(address) {
        let store = restored(&server, "v2.sql.gz");
        has_its_pile_up(&store);
        is_whole(&store);

        let store = restored(&server, "v1.sql.gz");
        let tables = || sql(&server, "SHOW TABLES FROM fixture").unwrap();
        let (released, before) = (tables(), digest(&["--store", &store], ""));
        assert_eq!(tables(), released, "a reader migrates nothing");
        succeed(&["ingest", "--store", &store], "");
        assert!(tables().contains("pile_ups"));
        assert_eq!(digest(&["--store", &store], ""), before);
        is_whole(&store);
    }
}

/// Each dump names its database `fixture`, so it replaces the one before.
fn restored(server: &str, file: &str) -> String {
    let dump =
        output(Command::new("gzip").arg("-dc").arg(root().join("fixtures/store").join(file)));
    for statement in ["DROP DATABASE IF EXISTS fixture"].into_iter().chain(dump.lines()) {
        assert!(sql(server, statement).is_some(), "{statement:.80}");
    }
    format!("clickhouse://{server}/fixture")
}

fn has_its_pile_up(store: &str) {
    let pile_ups = &digest(&["--store", store], "")["pile_ups"];
    let (source, blocker) = (&pile_ups[0]["source"], &pile_ups[0]["blocker"]);
    assert_eq!(
        json!([source, blocker["waiting"], blocker["tables"], pile_ups[1]]),
        json!(["live", 3, ["shop.wallet"], null])
    );
}

/// The expected figures come from the logs that `fixtures/store/make` put in.
fn is_whole(store: &str) {
    let figures = |digest: Value| {
        let classes = digest["classes"].as_array().unwrap().iter();
        let figures = classes.map(|class| {
            ["id", "count", "metrics", "users", "hosts", "timeline", "sample"]
                .map(|field| class[field].clone())
        });
        figures.collect::<Vec<_>>()
    };
    for (source, log) in [
        ("demo", "fixtures/demo/slow.log"),
        ("general", "fixtures/general/mysql84-general-basic.log"),
    ] {
        assert_eq!(
            figures(digest(&["--store", store, "--source", source], "")),
            figures(digest(&[log], ""))
        );
        assert!(
            succeed(&["ingest", log, "--store", store, "--source", source], "")
                .contains("added 0 events")
        );
    }
    let rolled_up = digest(&["--store", store, "--source", "old"], "");
    assert_eq!(
        rolled_up["summary"]["metrics"],
        digest(&["fixtures/reported/time-with-utc-offset.log"], "")["summary"]["metrics"]
    );

    let first =
        &json(&["diff", "--store", store, "--source", "demo", "--at", "release 42"])["classes"][0];
    assert_eq!(
        [&first["change"], &first["new_full_scan"], &first["review"]["note"]],
        [&json!("new"), &json!("plan"), &json!("Index on its way")]
    );

    // Newer events go in beside the old, with the typical samples that those lack.
    let advise = || json(&["advise", "--store", store, "--schema", "fixtures/demo/schema.sql"]);
    let before = advise()["indexes"][0]["ddl"].clone();
    succeed(&["ingest", "fixtures/demo/slow.log", "--store", store, "--source", "newer"], "");
    assert_eq!(
        figures(digest(&["--store", store, "--source", "newer"], "")),
        figures(digest(&["fixtures/demo/slow.log"], ""))
    );
    assert!(before.is_string() && before == advise()["indexes"][0]["ddl"]);
}
