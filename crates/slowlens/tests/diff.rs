//! `slowlens diff`, annotations and reviews.

mod common;

use common::traffic::{Query, log, query, shop};
use common::{Folder, digest, json, run, slowlens, succeed};
use serde_json::Value;

fn changes(diff: &Value) -> Vec<String> {
    let changed =
        diff["classes"].as_array().unwrap().iter().filter(|class| class["change"] != "same");
    changed
        .map(|class| {
            format!("{} {}", class["change"].as_str().unwrap(), class["label"].as_str().unwrap())
        })
        .collect()
}

/// An hour, and then ten minutes after a release.
fn release() -> [String; 2] {
    let class = |table: &str, per_second, millis| {
        query(&format!("SELECT a FROM {table} WHERE k > {{}}"), per_second, millis)
    };
    let scan = Query { rows_examined: 50_000, ..class("added", 0.2, 300.0) };
    let before = [
        class("steady", 1.0, 2.0),
        class("slowed", 0.5, 5.0),
        class("cured", 0.5, 40.0),
        class("loved", 0.5, 2.0),
        class("left", 1.0, 2.0),
        class("dropped", 0.3, 20.0),
    ];
    let after = [
        class("steady", 1.0, 2.0),
        class("slowed", 0.5, 20.0),
        class("cured", 0.5, 1.0),
        class("loved", 1.5, 2.0),
        class("left", 0.3, 2.0),
        scan,
    ];
    [log(&before, 0..3600, 1), log(&after, 3600..4200, 2)]
}

const CHANGES: [&str; 6] = [
    "new SELECT added WHERE k",
    "slower SELECT slowed WHERE k",
    "busier SELECT loved WHERE k",
    "quieter SELECT left WHERE k",
    "gone SELECT dropped WHERE k",
    "faster SELECT cured WHERE k",
];

fn release_logs(folder: &Folder) -> [String; 2] {
    let [before, after] = release();
    [folder.write("before.log", before), folder.write("after.log", after)]
}

#[test]
fn each_change_is_named_whatever_the_lengths_of_the_logs() {
    let folder = Folder::new();
    let [before, after] = release_logs(&folder);
    assert_eq!(changes(&json(&["diff", &before, &after])), CHANGES);
    for format in ["text", "markdown"] {
        let printed = run(
            slowlens(&["diff", "before.log", "after.log", "--format", format])
                .current_dir(folder.path("")),
            "",
        );
        insta::assert_snapshot!(format, printed.stdout);
    }
}

#[test]
fn two_samples_of_one_workload_raise_few_alarms() {
    let (folder, queries) = (Folder::new(), shop(400, 10.0));
    for seconds in [300, 3000] {
        let [a, b] = [1, 2]
            .map(|seed| folder.write(&seed.to_string(), log(&queries, 0..seconds, seed + seconds)));
        let alarms = changes(&json(&["diff", &a, &b]));
        assert!(alarms.len() < 4, "{alarms:?}");
    }
}

#[test]
fn a_slow_tail_is_a_change_though_most_calls_are_as_before() {
    let (folder, usual) = (Folder::new(), query("SELECT a FROM t WHERE k > {}", 9.0, 2.0));
    let before = folder.write("a", log(&[Query { per_second: 9.5, ..usual.clone() }], 0..300, 1));
    let after = folder.write(
        "b",
        log(&[Query { per_second: 0.5, median_millis: 900.0, ..usual.clone() }, usual], 0..300, 2),
    );
    assert_eq!(changes(&json(&["diff", &before, &after])), ["slower SELECT t WHERE k"]);
}

#[test]
fn a_gate_exits_with_3_after_the_report() {
    let folder = Folder::new();
    let [before, after] = release_logs(&folder);
    for (logs, gates, code) in [
        ([&before, &after], "new-full-scan", 3),
        ([&before, &after], "changed-plan,slower", 3),
        ([&after, &before], "new-full-scan", 0),
        ([&before, &before], "new,slower,busier", 0),
    ] {
        let ran = run(&mut slowlens(&["diff", logs[0], logs[1], "--fail-on", gates]), "");
        assert_eq!(
            (ran.code, ran.stdout.starts_with("Before"), ran.stderr.contains("--fail-on found")),
            (code, true, code == 3),
            "{gates}"
        );
    }
}

#[test]
fn a_store_is_compared_around_a_time_or_an_annotation() {
    let folder = Folder::new();
    let store = folder.path("store");
    let in_store =
        |arguments: &[&str]| run(&mut slowlens(&[arguments, &["--store", &store]].concat()), "");
    succeed(&["ingest", "--store", &store], release().concat());
    assert!(in_store(&["diff", "--fail-on", "new"]).stderr.contains("no annotation"));
    assert_eq!(
        in_store(&["annotate", "Release 42", "--at", "2026-01-15 11:00", "--timezone", "+01:00"])
            .stdout,
        "1  2026-01-15T10:00:00Z  Release 42\n"
    );
    for at in [
        &["--at", "2026-01-15 10:00"][..],
        &["--at", "Release 42"],
        &["--at", "release", "--window", "10m"],
        &[],
    ] {
        let mut found = changes(&json(&[&["diff", "--store", &store], at].concat()));
        found.sort_by_key(|change| CHANGES.iter().position(|known| known == change));
        assert_eq!(found, CHANGES, "{at:?}");
    }
    assert_eq!(in_store(&["diff", "--at", "43"]).code, 2);
    assert!(
        in_store(&["diff", "--at", "2026-01-16 10:00"])
            .stderr
            .contains("no events since 2026-01-16T10:00:00Z")
    );

    in_store(&["annotate", "Release 41", "--at", "2026-01-15 09:40"]);
    assert_eq!(json(&["diff", "--store", &store])["before"]["first_seen"], "2026-01-15T09:40:00Z");
    in_store(&["prune", "--roll-up", "2026-01-16"]);
    assert!(in_store(&["diff", "--at", "Release 41"]).stderr.contains("no events"));
    in_store(&["annotate", "--remove", "1"]);
    assert_eq!(in_store(&["annotate", "--list"]).stdout, "2  2026-01-15T09:40:00Z  Release 41\n");
}

#[test]
fn a_reviewed_class_stays_hidden_until_it_regresses_and_an_ignored_one_for_good() {
    let (folder, [before, after]) = (Folder::new(), release());
    let store = folder.path("store");
    let id = |table: &str| {
        succeed(&["fingerprint", &format!("SELECT a FROM {table} WHERE k > 1")], "")[..16]
            .to_owned()
    };
    let review = |arguments: &[&str]| {
        run(&mut slowlens(&[&["review", "--store", &store], arguments].concat()), "")
    };
    let unreviewed = || {
        let found = digest(&["--store", &store, "--unreviewed"], "");
        let mut tables: Vec<_> = found["classes"]
            .as_array()
            .unwrap()
            .iter()
            .map(|class| class["tables"][0].as_str().unwrap()[5..].to_owned())
            .collect();
        tables.sort();
        tables.join(" ")
    };
    succeed(&["ingest", "--store", &store], before);
    review(&[&id("steady"), &id("slowed"), &id("cured"), "--note", "Known"]);
    review(&[&id("loved"), "--ignore"]);
    assert_eq!(unreviewed(), "dropped left");
    assert!(review(&[&id("added")]).stderr.contains("has no class"));

    succeed(&["ingest", "--store", &store], after);
    assert_eq!(unreviewed(), "added dropped left slowed");
    let back = succeed(&["--store", &store, "--class", &id("slowed")], "");
    assert!(back.contains("regressed") && back.contains("and worse since: Known"), "{back}");
    assert_eq!(
        run(
            &mut slowlens(&[
                "diff",
                "--store",
                &store,
                "--at",
                "2026-01-15 10:00",
                "--fail-on",
                "busier"
            ]),
            ""
        )
        .code,
        0
    );

    review(&[&id("slowed")]);
    review(&[&id("steady"), "--clear"]);
    assert_eq!(unreviewed(), "added dropped left steady");
    assert_eq!(review(&[]).stdout.matches("Known").count(), 2);
}

/// Each call is at a second after 09:00, and takes so many seconds.
fn calls(calls: impl IntoIterator<Item = (u32, f64)>) -> String {
    let entry = |(second, time)| {
        format!(
            "# User@Host: web[web] @ web []\n# Query_time: {time}  Lock_time: 0 Rows_sent: 0  \
             Rows_examined: 0\nSET timestamp={};\nSELECT 1;\n",
            1_768_467_600 + second
        )
    };
    calls.into_iter().map(entry).collect()
}

#[test]
fn a_side_of_a_store_is_as_long_as_its_range() {
    let folder = Folder::new();
    let store = folder.path("store");
    let (burst, spread) =
        ((0..36).map(|at| (1800 + at, 1.0)), (0..360).map(|at| (3600 + 5 * at, 1.0)));
    succeed(&["ingest", "--store", &store], calls(burst.chain(spread)));
    let diff =
        |flags: &[&str]| json(&[&["diff", "--store", &store, "--at", "10:00"], flags].concat());
    for flags in [&["--window", "1h"][..], &["--since", "09:00", "--until", "11:00"]] {
        let diff = diff(flags);
        assert_eq!([&diff["before"]["load"], &diff["after"]["load"]], [0.01, 0.1]);
        assert_eq!(diff["before"]["since"], "2026-01-15T09:00:00Z");
        assert_eq!(diff["notices"][0]["kind"], "quiet_range");
        assert_eq!(changes(&diff), ["busier select ?"]);
    }
    let open = diff(&[]);
    assert_eq!([&open["before"]["seconds"], &open["after"]["seconds"]], [1800.0, 1796.0]);

    succeed(&["annotate", "--store", &store, "--at", "09:10", "release"], "");
    let failed = run(&mut slowlens(&["diff", "--store", &store]), "").stderr;
    assert!(failed.contains("no events before `release` at 2026-01-15T09:10:00Z"), "{failed}");
}

#[test]
fn a_class_whose_few_slow_calls_became_many_quick_ones_is_faster() {
    let folder = Folder::new();
    let slow = folder.write("slow", calls([(0, 0.004), (50, 0.224)]));
    let quick = folder.write("quick", calls((0..100).map(|second| (second, 0.004))));
    assert_eq!(changes(&json(&["diff", &slow, &quick])), ["faster select ?"]);
    assert_eq!(changes(&json(&["diff", &quick, &slow])), ["slower select ?"]);
}
