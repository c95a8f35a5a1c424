#![allow(dead_code, reason = "each test file uses its own part of this")]

pub mod server;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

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
    let mut command = Command::new(env!("CARGO_BIN_EXE_slowlens"));
    command.args(arguments).current_dir(root()).env_clear().env("TZ", "UTC");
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

/// A slow log with an entry for each statement.
pub fn log_of(statements: &[&str]) -> String {
    let header = "# User@Host: app[app] @ web []\n# Query_time: 1  Lock_time: 0 Rows_sent: 0  Rows_examined: 0\nSET timestamp=1768467600;\n";
    statements.iter().map(|sql| format!("{header}{sql};\n")).collect()
}
