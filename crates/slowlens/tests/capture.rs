//! A capture of sysbench on loopback holds as many statements as the server has counted.

mod common;

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use common::server::{Server, output};

/// The database and the user. Other tests share the server and so its port, and this name tells them apart.
const NAME: &str = "sysbench_capture";
const THREADS: usize = 2;
const TRANSACTIONS: u64 = 100;

/// Before a thread disconnects, it asks the server how many statements it has sent, this one included.
const WORKLOAD: &str = r#"
require("oltp_read_write")
local disconnect = thread_done
function thread_done()
  local _, count = con:query_row("SHOW SESSION STATUS LIKE 'Questions'")
  io.write("questions: " .. count .. "\n")
  disconnect()
end
"#;

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn mariadb_counts_the_same_statements() {
    check(&Server::from_env("SLOWLENS_TEST_MARIADB"));
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn mysql_counts_the_same_statements() {
    check(&Server::from_env("SLOWLENS_TEST_MYSQL"));
}

fn check(server: &Server) {
    let folder = tempfile::tempdir().unwrap();
    let [workload, capture] = ["workload.lua", "mysql.pcap"].map(|name| folder.path().join(name));
    fs::write(&workload, WORKLOAD).unwrap();
    server.sql(&format!(
        "DROP DATABASE IF EXISTS {NAME}; CREATE DATABASE {NAME};
         CREATE USER IF NOT EXISTS {NAME}@'127.0.0.1'; GRANT ALL ON {NAME}.* TO {NAME}@'127.0.0.1'"
    ));
    server.sysbench(&workload, &["prepare"]);

    for mode in ["--db-ps-mode=disable", "--db-ps-mode=auto"] {
        let tcpdump = Tcpdump::start(server, &capture);
        let report = server.sysbench(&workload, &[mode, "run"]);
        await_last_packet(server, &capture);
        drop(tcpdump);

        let counts = report.lines().filter_map(|line| line.strip_prefix("questions: "));
        let counts: Vec<u64> = counts.map(|count| count.parse().unwrap()).collect();
        assert_eq!(counts.len(), THREADS, "{report}");
        let questions: u64 = counts.iter().sum();
        assert!(questions >= 20 * TRANSACTIONS, "{report}");

        let digest = common::digest(&[capture.to_str().unwrap(), "--user", NAME], "");
        let (summary, notices) = (&digest["summary"], &digest["notices"]);
        assert_eq!(summary["events"], questions, "{mode}: {notices}");
        assert_eq!(summary["databases"][NAME], questions, "{mode}");
        assert_eq!(summary["metrics"]["query_time"]["count"], questions, "{mode}");
        assert_eq!(summary["metrics"]["rows_sent"]["count"], questions, "{mode}");
        for class in digest["classes"].as_array().unwrap() {
            assert!(!class["sample"]["sql"].as_str().unwrap().contains('?'), "{class:#}");
        }
    }
    server.sql(&format!("DROP DATABASE {NAME}; DROP USER {NAME}@'127.0.0.1'"));
}

/// The kernel hands packets over in batches, so the file trails the traffic.
fn await_last_packet(server: &Server, capture: &Path) {
    const MARK: &str = "DO 'end of the capture'";
    server.sql(MARK);
    let has_arrived = |_| {
        std::thread::sleep(Duration::from_millis(100));
        String::from_utf8_lossy(&fs::read(capture).unwrap()).contains(MARK)
    };
    assert!((0..300).any(has_arrived), "tcpdump has not written the last packet");
}

struct Tcpdump(Child);

impl Tcpdump {
    fn start(server: &Server, capture: &Path) -> Self {
        let mut command = Command::new("tcpdump");
        command.args(["-i", "lo", "-U", "-B", "65536", "-w", "-", "tcp", "port", &server.port]);
        command.stdout(File::create(capture).unwrap()).stderr(Stdio::piped());
        let mut tcpdump = Self(command.spawn().expect("tcpdump is installed"));
        let mut said = String::new();
        let mut stderr = BufReader::new(tcpdump.0.stderr.as_mut().unwrap());
        while !said.contains("listening on") {
            assert!(stderr.read_line(&mut said).unwrap() > 0, "tcpdump cannot capture: {said}");
        }
        tcpdump
    }
}

impl Drop for Tcpdump {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

impl Server {
    fn sysbench(&self, workload: &Path, arguments: &[&str]) -> String {
        let options = [
            "--mysql-host=127.0.0.1",
            &format!("--mysql-port={}", self.port),
            &format!("--mysql-user={NAME}"),
            &format!("--mysql-db={NAME}"),
            &format!("--events={TRANSACTIONS}"),
            &format!("--threads={THREADS}"),
            "--table-size=2000",
            "--time=0",
        ];
        output(Command::new("sysbench").arg(workload).args(options).args(arguments))
    }
}
