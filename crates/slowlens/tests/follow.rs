//! `--follow`, through rotations and restarts.

mod common;

use std::fs::{self, File};
use std::io::{Seek, Write};
use std::process::Command;

use common::served::Served;
use common::traffic::{entries, shop};
use common::{Folder, Running, digest, eventually, root, stored_events, succeed};

const BANNER: &str = "/usr/sbin/mysqld, Version: 8.4.2 (MySQL Community Server - GPL). started with:\n\
                      Tcp port: 3306  Unix socket: /run/mysqld/mysqld.sock\nTime                 Id Command    Argument\n";

/// A server that writes a log, in which only the very first entry names the database.
struct Scene {
    folder: Folder,
    file: File,
    entries: Vec<String>,
    written: usize,
}

impl Scene {
    fn new() -> Self {
        let folder = Folder::new();
        let file = File::create(folder.path("slow.log")).unwrap();
        Self { folder, file, entries: entries(&shop(5, 20.0), 0..30, 1), written: 0 }
    }

    fn follow(&self) -> Running {
        Running::new(&[
            "ingest",
            "--follow",
            &self.folder.path("slow.log"),
            "--store",
            &self.store(),
        ])
    }

    fn store(&self) -> String {
        // It starts like the log, as the default name does.
        self.folder.path("slowlens.db")
    }

    fn write(&mut self, count: usize) {
        self.file.write_all(self.entries[self.written..][..count].concat().as_bytes()).unwrap();
        self.written += count;
    }

    fn rename(&self, name: &str) {
        fs::rename(self.folder.path("slow.log"), self.folder.path(name)).unwrap();
    }

    fn reopen(&mut self) {
        self.file = File::create(self.folder.path("slow.log")).unwrap();
        self.file.write_all(BANNER.as_bytes()).unwrap();
    }

    /// A server that does not append goes on at its old offset, which leaves a hole.
    fn copy_and_truncate(&mut self, name: &str, appends: bool) {
        fs::copy(self.folder.path("slow.log"), self.folder.path(name)).unwrap();
        self.file.set_len(0).unwrap();
        if appends {
            self.file.rewind().unwrap();
        }
    }

    #[track_caller]
    fn is_stored(&self) {
        eventually(self.written as u64, || stored_events(&self.store(), &[]));
    }

    /// Nothing is missing or doubled, and the rotated files have nothing to add.
    #[track_caller]
    fn check(&self, follower: Running) {
        self.is_stored();
        assert!(follower.stop().contains("added"));
        let said = succeed(&["ingest", &self.folder.path(""), "--store", &self.store()], "");
        assert!(said.lines().all(|line| line.contains("added 0 events")), "{said}");
        let [stored, read] = [
            digest(&["--store", &self.store()], ""),
            digest(&[], self.entries[..self.written].concat()),
        ];
        assert_eq!(stored["summary"]["metrics"], read["summary"]["metrics"]);
    }
}

#[test]
fn rotations_and_restarts_lose_nothing_and_keep_the_database() {
    let mut scene = Scene::new();
    let follower = scene.follow();
    scene.write(20);
    scene.is_stored();

    scene.rename("slow.log.1");
    File::create(scene.folder.path("slow.log")).unwrap();
    scene.write(20);
    scene.is_stored();
    scene.write(5);
    scene.reopen();
    scene.write(20);
    scene.is_stored();

    for (name, appends) in [("slow.log.2", true), ("slow.log.3", false)] {
        scene.write(7);
        scene.copy_and_truncate(name, appends);
        scene.write(40);
        scene.is_stored();
    }
    scene.file.write_all(BANNER.as_bytes()).unwrap();
    scene.write(1);
    scene.is_stored();
    assert_eq!(stored_events(&scene.store(), &["--database", "shop"]), scene.written as u64);
    scene.check(follower);
}

#[test]
fn a_follower_goes_on_where_it_was_stopped_or_killed() {
    let mut scene = Scene::new();
    scene.write(20);
    let follower = scene.follow();
    scene.is_stored();
    follower.stop();

    scene.write(2);
    succeed(&["ingest", &scene.folder.path("slow.log"), "--store", &scene.store()], "");
    scene.write(20);
    let follower = scene.follow();
    scene.is_stored();
    assert!(follower.stop().ends_with("; 2 were there already\n"));

    scene.write(20);
    scene.rename("slow.log.1");
    scene.reopen();
    scene.write(20);
    let follower = scene.follow();
    scene.is_stored();
    assert_eq!(stored_events(&scene.store(), &["--database", "shop"]), scene.written as u64);
    drop(follower);

    scene.write(20);
    scene.rename("slow.log.2");
    assert!(Command::new("gzip").arg(scene.folder.path("slow.log.2")).status().unwrap().success());
    scene.reopen();
    scene.write(20);
    scene.check(scene.follow());
}

#[test]
fn a_log_that_was_quiet_at_the_stop_is_not_taken_for_its_successor() {
    let mut scene = Scene::new();
    scene.reopen();
    let follower = scene.follow();
    eventually(true, || {
        common::run(&mut common::slowlens(&["--store", &scene.store(), "--source", "default"]), "")
            .code
            == 0
    });
    follower.stop();
    scene.write(10);
    scene.rename("slow.log.1");
    scene.reopen();
    scene.write(5);
    scene.check(scene.follow());
}

#[test]
fn half_an_entry_waits_for_the_rest() {
    let mut scene = Scene::new();
    let follower = scene.follow();
    for cut in ["Lock_time", "SET timestamp", "SELECT", " WHERE"] {
        scene.write(2);
        let entry = scene.entries[scene.written].clone();
        let (start, rest) = entry.split_at(entry.find(cut).unwrap());
        scene.file.write_all(start.as_bytes()).unwrap();
        scene.is_stored();
        std::thread::sleep(std::time::Duration::from_millis(500));
        scene.file.write_all(rest.as_bytes()).unwrap();
        scene.written += 1;
    }
    scene.is_stored();
    assert_eq!(digest(&["--store", &scene.store()], "")["notices"], serde_json::json!([]));
    scene.check(follower);
}

#[test]
fn a_general_log_and_a_pipe_can_be_followed_and_a_capture_cannot() {
    let (folder, log) = (Folder::new(), "fixtures/general/mysql84-general-basic.log");
    let (store, expected) = (folder.path("store"), digest(&[log], ""));
    let mut follower = Running::new(&["ingest", "--follow", "--store", &store]);
    follower.0.stdin.as_ref().unwrap().write_all(&fs::read(root().join(log)).unwrap()).unwrap();
    eventually(expected["summary"]["events"].as_u64().unwrap(), || stored_events(&store, &[]));
    drop(follower.0.stdin.take());
    assert!(follower.0.wait().unwrap().success());
    assert_eq!(digest(&["--store", &store], ""), expected);

    let mut refused = Running::new(&[
        "ingest",
        "--follow",
        "fixtures/capture/mariadb-cli.pcap",
        "--store",
        &store,
    ]);
    eventually(Some(1), || refused.0.try_wait().unwrap().and_then(|status| status.code()));
    assert!(
        std::io::read_to_string(refused.0.stderr.take().unwrap())
            .unwrap()
            .contains("can be followed")
    );
}

#[test]
fn serve_follows_in_the_same_process() {
    let mut scene = Scene::new();
    let server = Served::new(&["--follow", &scene.folder.path("slow.log")]);
    for _ in 0..2 {
        scene.write(20);
        let events = format!("\"events\": {},", scene.written);
        eventually(true, || server.send("GET /api/v1/digest", "").1.contains(&events));
    }
    server.0.stop();
}
