//! Folders, damage under `--strict`, and pipes that do not end.

mod common;

use std::fs;

use common::{digest, log_of, run, slowlens, succeed};
use serde_json::json;

#[test]
fn a_folder_is_read_in_the_order_of_its_events() {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [
        ("a.log", "2026-01-15T10:00:00Z\t7 Query\tSELECT 2\n"),
        (
            "b.log.1",
            "2026-01-15T09:00:00Z\t7 Connect\tapp@web on shop\n2026-01-15T09:00:00Z\t7 Query\tSELECT 1\n",
        ),
        ("empty.log", ""),
        ("error.log", "2026-01-15T09:00:00Z 0 [Note] ready for connections\n"),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let (path, again) = (folder.path().to_str().unwrap(), folder.path().join("a.log"));
    let found = digest(&[again.to_str().unwrap(), path], "");
    // The later file names no user, and so shows that it was read second, and once.
    assert_eq!(
        (&found["summary"]["events"], &found["summary"]["users"]),
        (&json!(2), &json!({"app": 2}))
    );
    assert_eq!(found["notices"][0]["kind"], "other_files");
}

#[test]
fn logs_of_different_kinds_get_a_warning() {
    let found = digest(
        &["fixtures/slow/mysql84-slow-basic.log", "fixtures/general/mysql84-general-basic.log"],
        "",
    );
    assert_eq!(found["notices"][0]["kind"], "mixed_inputs");
}

#[test]
fn a_general_log_ranks_by_count_and_says_so() {
    let log = "fixtures/general/mysql84-general-basic.log";
    let found = digest(&[log], "");
    assert_eq!((&found["order_by"], &found["classes"][0]["count"]), (&json!("count"), &json!(17)));
    assert_eq!(found["summary"]["metrics"], json!({}));
    assert!(succeed(&[log], "").contains("no timings, so ranked by count"));
}

#[test]
fn strict_turns_damage_into_a_failure_and_stores_nothing() {
    let good = log_of(&["SELECT 1"]);
    let cut = format!("{good}{}", &good[..good.len() - 4]);
    succeed(&["--strict"], format!("A title\n\0\0{good}"));
    let ran = run(&mut slowlens(&["--strict"]), &cut);
    assert_eq!((ran.code, &*ran.stdout), (1, ""));
    assert!(ran.stderr.contains(&format!("at byte {}", good.len())), "{}", ran.stderr);

    let folder = tempfile::tempdir().unwrap();
    let store = folder.path().join("store.db").to_str().unwrap().to_owned();
    assert_eq!(run(&mut slowlens(&["ingest", "--strict", "--store", &store]), &cut).code, 1);
    assert_eq!(digest(&["--store", &store], "")["summary"]["events"], 0);
}

#[cfg(unix)]
#[test]
fn ctrl_c_prints_the_report_of_a_pipe_so_far() {
    use std::io::Write;

    let mut child = slowlens(&["--format", "json"]).spawn().unwrap();
    let mut pipe = child.stdin.take().unwrap();
    // More than a pipe holds, so once it is written, reading has begun and the handler is set.
    pipe.write_all(log_of(&["SELECT 1"; 12_000]).as_bytes()).unwrap();
    assert!(
        std::process::Command::new("sh")
            .args(["-c", &format!("kill -INT {}", child.id())])
            .status()
            .unwrap()
            .success()
    );
    let output = child.wait_with_output().unwrap();
    drop(pipe);

    let found: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(output.status.success() && found["summary"]["events"].as_u64().unwrap() > 1000);
    assert!(
        found["notices"].as_array().unwrap().iter().any(|notice| notice["kind"] == "interrupted")
    );
}

#[test]
fn a_log_beside_its_copy_gets_a_warning() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["slow.log", "slow.log.1"] {
        fs::write(folder.path().join(name), log_of(&["SELECT 1"])).unwrap();
    }
    assert_eq!(digest(&[folder.path().to_str().unwrap()], "")["notices"][0]["kind"], "same_start");
}
