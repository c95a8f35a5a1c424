//! `slowlens ingest` counts each event once, whatever happens to the log or to the process.

mod common;

use std::fs;
use std::process::Command;

use common::traffic::{log, shop};
use common::{
    Folder, Ran, Running, digest, eventually, fixture_store, root, run, slowlens_under,
    stored_events, succeed,
};
use serde_json::Value;

/// Three batches.
fn long_log(folder: &Folder) -> (String, Value) {
    let path = folder.write("slow.log", log(&shop(20, 700.0), 0..300, 1));
    let expected = digest(&[&path], "");
    (path, expected)
}

#[test]
fn a_log_that_is_cut_anywhere_and_then_grows_counts_once() {
    for (fixture, step) in [
        ("slow/mysql84-slow-basic.log", 397),
        ("slow/mariadb-slow-basic.log", 499),
        ("slow/mysql84-slow-entry-inside-string.log", 4999),
        ("general/mysql84-general-basic.log", 211),
        ("general/mariadb-general-restart.log", 97),
    ] {
        let (folder, bytes) =
            (Folder::new(), fs::read(root().join("fixtures").join(fixture)).unwrap());
        let store = folder.path("store");
        for end in (300..bytes.len()).step_by(step).chain([bytes.len()]) {
            succeed(&["ingest", "--store", &store], &bytes[..end]);
        }
        let [stored, read] = [digest(&["--store", &store], ""), digest(&[], &bytes)];
        assert_eq!(
            (&stored["summary"]["events"], &stored["notices"]),
            (&read["summary"]["events"], &read["notices"]),
            "{fixture}"
        );
    }
}

#[test]
fn an_unfinished_first_entry_waits_too() {
    let entry = "# Query_time: 1  Lock_time: 0 Rows_sent: 0  Rows_examined: 0\nuse shop;\nSET timestamp=1768467600;\nSELECT a\nFROM t;\n";
    let folder = Folder::new();
    let store = folder.path("store");
    for end in entry.find("use").unwrap()..entry.len() - 1 {
        let ran = run(&mut common::slowlens(&["ingest", "--store", &store]), &entry[..end]);
        assert!(
            ran.stdout.contains("added 0") && ran.stderr.contains("is unfinished"),
            "{end}: {}{}",
            ran.stdout,
            ran.stderr
        );
    }
    succeed(&["ingest", "--store", &store], entry);
    assert_eq!(digest(&["--store", &store], ""), digest(&[], entry));
}

#[test]
fn a_rotated_and_compressed_copy_adds_only_its_end() {
    let (folder, queries) = (Folder::new(), shop(5, 10.0));
    let [start, end, new] = [0..50, 50..60, 60..70].map(|seconds| log(&queries, seconds, 1));
    let (store, path) = (folder.path("store"), folder.write("slow.log", &start));
    succeed(&["ingest", &path, "--store", &store], "");
    let rotated = folder.write("slow.log.1", start.clone() + &end);
    assert!(Command::new("gzip").arg(&rotated).status().unwrap().success());
    folder.write("slow.log", &new);
    let said = succeed(&["ingest", &path, &(rotated + ".gz"), "--store", &store], "");
    assert!(
        said.contains(&format!("; {} were there already", start.matches("# Query").count())),
        "{said}"
    );
    assert_eq!(digest(&["--store", &store], ""), digest(&[], start + &end + &new));
}

#[test]
fn kills_at_any_moment_lose_and_double_nothing() {
    let folder = Folder::new();
    let ((path, expected), store) = (long_log(&folder), folder.path("store"));
    // While the store is made, while batches are written, and while they are rolled up.
    for wal_bytes in [0, 1, 300_000, 900_000, 1_500_000, 1, 200_000, 600_000] {
        let size = || fs::metadata(format!("{store}-wal")).map_or(0, |file| file.len());
        let (mut ingest, before) = (Running::new(&["ingest", &path, "--store", &store]), size());
        while ingest.0.try_wait().unwrap().is_none()
            && !(fs::exists(&store).unwrap() && size().abs_diff(before) >= wal_bytes)
        {
            std::thread::yield_now();
        }
        drop(ingest);
        assert!(stored_events(&store, &[]) <= expected["summary"]["events"].as_u64().unwrap());
    }
    succeed(&["ingest", &path, "--store", &store], "");
    assert_eq!(digest(&["--store", &store], ""), expected);
}

/// A limit on the size of files fails a write part of the way through, as a full disk does.
fn with_room_for(blocks: &str, arguments: &[&str]) -> Ran {
    let script = "trap '' XFSZ; ulimit -f $1; shift; exec \"$@\"";
    run(&mut slowlens_under(&["sh", "-c", script, "sh", blocks], arguments), "")
}

#[test]
fn a_store_on_a_disk_with_no_room_at_all_can_still_be_read() {
    let folder = Folder::new();
    let store = fixture_store(&folder);
    let ran = with_room_for("1", &["annotate", "release", "--store", &store]);
    assert!(ran.code == 1 && ran.stderr.contains("the disk is full"), "{}", ran.stderr);
    let read = ["digest", "--store", &store];
    assert_eq!(with_room_for("1", &read).stdout, succeed(&read, ""));
}

#[test]
fn a_full_disk_is_reported_and_costs_nothing() {
    let folder = Folder::new();
    let ((path, expected), store) = (long_log(&folder), folder.path("store"));
    let mut stored = Vec::new();
    for blocks in ["2000", "5000"] {
        let ran = with_room_for(blocks, &["ingest", &path, "--store", &store]);
        assert!(ran.code == 1 && ran.stderr.contains("free space"), "{}", ran.stderr);
        stored.push(stored_events(&store, &[]));
    }
    assert!(stored[0] == 0 && [100_000, 200_000].contains(&stored[1]), "{stored:?}");
    succeed(&["ingest", &path, "--store", &store], "");
    assert_eq!(digest(&["--store", &store], ""), expected);
}

#[test]
fn ingests_and_a_reader_share_a_store() {
    let folder = Folder::new();
    let ((path, expected), store) = (long_log(&folder), folder.path("store"));
    let mut ingests = ["a", "a", "b"]
        .map(|source| Running::new(&["ingest", &path, "--store", &store, "--source", source]));
    let mut seen = 0;
    eventually(true, || {
        let before = std::mem::replace(&mut seen, stored_events(&store, &[]));
        assert!(before <= seen);
        ingests
            .iter_mut()
            .all(|ingest| ingest.0.try_wait().unwrap().is_some_and(|status| status.success()))
    });
    for source in ["a", "b"] {
        assert_eq!(digest(&["--store", &store, "--source", source], ""), expected);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn one_who_may_only_read_leaves_nothing_behind_and_sees_what_the_owner_adds() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};

    let (folder, queries) = (Folder::new(), shop(5, 10.0));
    let store = folder.path("st?re #1");
    let set_mode = |mode| fs::set_permissions(&store, fs::Permissions::from_mode(mode)).unwrap();
    let add = |seconds| {
        succeed(&["ingest", "--store", &store], log(&queries, seconds, 1));
        let events = stored_events(&store, &[]);
        set_mode(0o444);
        events
    };
    let events = add(0..10);
    // Root may write to any file, unless it gives that up.
    let is_root = fs::metadata(&store).unwrap().uid() == 0;
    let reader: &[&str] = if is_root {
        &["setpriv", "--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all"]
    } else {
        &[]
    };
    let ran = run(&mut slowlens_under(reader, &["annotate", "release", "--store", &store]), "");
    assert!(ran.code == 1 && ran.stderr.contains("may only read"), "{}", ran.stderr);

    let server = common::served::Served::under(reader, &["--store", &store]);
    let served = || server.get("digest")["summary"]["events"].clone();
    assert_eq!(served(), events);
    set_mode(0o644);
    let more = add(10..20);
    assert!(more > events && served() == more);
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 1);

    set_mode(0o000);
    let ran = run(&mut slowlens_under(reader, &["digest", "--store", &store]), "");
    assert!(ran.code == 1 && ran.stderr.contains("Permission denied"), "{}", ran.stderr);
}

#[test]
fn strict_stores_nothing_of_a_damaged_log() {
    let folder = Folder::new();
    let (store, good) = (folder.path("store"), log(&shop(5, 10.0), 0..5, 1));
    let ran = run(
        &mut common::slowlens(&["ingest", "--strict", "--store", &store]),
        format!("{good}# Query_time: x\nSELECT 1;\n{good}"),
    );
    assert_eq!((ran.code, stored_events(&store, &[])), (1, 0));
}

#[test]
fn a_sampled_log_is_scaled_alike_in_a_digest_and_a_store() {
    let entry = |second: u32, time: f64, sql: &str| {
        format!(
            "# Schema: shop  Last_errno: 1062\n# Query_time: {time}\n\
             # Log_slow_rate_type: query  Log_slow_rate_limit: 100\nSET timestamp=17684676{second:02};\n{sql};\n"
        )
    };
    let log = entry(0, 0.25, "SELECT a") + &entry(1, 20.0, "SELECT b") + &entry(2, 0.5, "SELECT a");
    let read = digest(&[], &log);
    let (first, second) = (&read["classes"][0], &read["classes"][1]);
    assert_eq!((&first["count"], &second["count"]), (&200.into(), &1.into()));
    assert_eq!(first["metrics"]["query_time"]["sum"], 75.0);
    assert!(first["metrics"]["last_errno"].is_null() && first["metrics"]["errors"]["sum"] == 200);

    let folder = Folder::new();
    let store = folder.path("store");
    for _ in 0..2 {
        succeed(&["ingest", "--store", &store], &log);
        assert_eq!(digest(&["--store", &store], ""), read);
    }
}
