#![allow(dead_code, reason = "each test file uses its own part of this")]

pub mod clickhouse;
pub mod served;
pub mod server;
pub mod traffic;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The binary, in the project's root, with none of the settings of whoever runs the tests.
pub fn slowlens(arguments: &[&str]) -> Command {
    slowlens_under(&[], arguments)
}

/// Likewise, as the last arguments of another program.
pub fn slowlens_under(program: &[&str], arguments: &[&str]) -> Command {
    let words = [program, &[env!("CARGO_BIN_EXE_slowlens")], arguments].concat();
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).current_dir(root()).env_clear().env("TZ", "UTC");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

pub fn run(command: &mut Command, stdin: impl AsRef<[u8]>) -> Ran {
    let mut child = command.spawn().unwrap();
    let (mut pipe, stdin) = (child.stdin.take().unwrap(), stdin.as_ref());
    let output = std::thread::scope(|scope| {
        // A command that fails early does not read it all.
        scope.spawn(move || pipe.write_all(stdin).ok());
        child.wait_with_output().unwrap()
    });
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { code: output.status.code().unwrap(), stdout, stderr }
}

#[track_caller]
pub fn succeed(arguments: &[&str], stdin: impl AsRef<[u8]>) -> String {
    let ran = run(&mut slowlens(arguments), stdin);
    assert_eq!(ran.code, 0, "{arguments:?}: {}", ran.stderr);
    ran.stdout
}

/// The JSON digest, with all classes unless the arguments give a limit.
#[track_caller]
pub fn digest(arguments: &[&str], stdin: impl AsRef<[u8]>) -> Value {
    let limit: &[&str] = if arguments.contains(&"--limit") { &[] } else { &["--limit", "all"] };
    serde_json::from_str(&succeed(
        &[&["digest", "--format", "json"], limit, arguments].concat(),
        stdin,
    ))
    .unwrap()
}

/// A temporary folder.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().to_owned()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> String {
        std::fs::write(self.path(name), bytes).unwrap();
        self.path(name)
    }
}

/// A command that runs until it is stopped, or the test ends.
pub struct Running(pub Child);

impl Running {
    pub fn new(arguments: &[&str]) -> Self {
        Self(slowlens(arguments).spawn().unwrap())
    }

    /// Sends SIGTERM, and gives what the command printed before it ended cleanly.
    pub fn stop(mut self) -> String {
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill {}", self.0.id())])
                .status()
                .unwrap()
                .success()
        );
        let stdout = std::io::read_to_string(self.0.stdout.take().unwrap()).unwrap();
        let stderr = std::io::read_to_string(self.0.stderr.take().unwrap()).unwrap();
        assert!(self.0.wait().unwrap().success(), "{stderr}");
        stdout
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Waits for another process. The limit only keeps a failing test from hanging.
#[track_caller]
pub fn eventually<T: PartialEq + std::fmt::Debug>(expected: T, mut look: impl FnMut() -> T) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while Instant::now() < deadline {
        if look() == expected {
            return;
        }
        std::thread::sleep(Duration::from_millis(30));
    }
    assert_eq!(look(), expected);
}

/// The events in a store that pass a filter, and 0 while there is no store.
pub fn stored_events(store: &str, filter: &[&str]) -> u64 {
    let arguments = [&["digest", "--store", store, "--limit", "1", "--format", "json"], filter];
    let ran = run(&mut slowlens(&arguments.concat()), "");
    if ran.stderr.contains("it does not exist") {
        return 0;
    }
    assert_eq!(ran.code, 0, "{}", ran.stderr);
    serde_json::from_str::<Value>(&ran.stdout).unwrap()["summary"]["events"].as_u64().unwrap()
}

#[track_caller]
pub fn json(arguments: &[&str]) -> Value {
    serde_json::from_str(&succeed(&[arguments, &["--format", "json"]].concat(), "")).unwrap()
}

/// A slow log with an entry for each statement.
pub fn log_of(statements: &[&str]) -> String {
    let header = "# User@Host: app[app] @ web []\n# Query_time: 1  Lock_time: 0 Rows_sent: 0  Rows_examined: 0\nSET timestamp=1768467600;\n";
    statements.iter().map(|sql| format!("{header}{sql};\n")).collect()
}

/// A copy of the store that pins format version 1.
pub fn fixture_store(folder: &Folder) -> String {
    folder.write("v1.db", std::fs::read(root().join("fixtures/store/v1.sqlite")).unwrap())
}
