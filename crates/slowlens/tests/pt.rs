//! `slowlens pt-query-digest`, where no comparison with the real tool is needed or wanted.

mod common;

use common::server::Server;
use common::{Folder, digest, log_of, run, slowlens, succeed};
use serde_json::Value;

const DEMO: &str = "fixtures/demo/slow.log";
/// What pt-query-digest 3.2.1 calls `SELECT c FROM sbtest1 WHERE id=5`.
const POINT_SELECT: &str = "E81D0B3DB4FB31BC558CAEF5F387E929";

fn pt(flags: &[&str], log: &str) -> String {
    succeed(&[&["pt-query-digest"], flags].concat(), log)
}

fn json(flags: &[&str], log: &str) -> Value {
    serde_json::from_str(&pt(&[flags, &["--output", "json"]].concat(), log)).unwrap()
}

#[test]
fn the_report_keeps_its_layout() {
    insta::assert_snapshot!(pt(
        &[DEMO, "--limit", "2", "--report-format", "header,profile,query_report"],
        ""
    ));
}

#[test]
#[cfg(unix)]
fn the_binary_answers_to_the_old_name() {
    let folder = Folder::new();
    let link = folder.path("pt-query-digest");
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_slowlens"), &link).unwrap();
    let log = folder.write("slow.log", log_of(&["SELECT c FROM sbtest1 WHERE id=5"]));
    let report = common::server::output(std::process::Command::new(link).arg(log));
    assert!(report.contains(&format!("ID 0x{POINT_SELECT} at byte 0")), "{report}");
}

#[test]
fn a_class_shows_its_old_id_and_search_finds_it() {
    let (folder, log) = (Folder::new(), log_of(&["SELECT c FROM sbtest1 WHERE id=5", "COMMIT"]));
    let store = folder.path("store");
    succeed(&["ingest", "--store", &store], &log);
    for search in [
        format!("0x{POINT_SELECT}"),
        format!("0x{}...", &POINT_SELECT[..26]),
        POINT_SELECT[16..].into(),
    ] {
        for source in [&[][..], &["--store", &store]] {
            let found = digest(&[source, &["--search", &search]].concat(), &log);
            assert_eq!(found["classes"].as_array().unwrap().len(), 1);
            assert_eq!(found["classes"][0]["pt_query_id"], POINT_SELECT);
        }
    }
}

#[test]
fn filters_follow_perl() {
    let log = log_of(&["SELECT 1", "select a FROM t", "UPDATE t SET a = 1"]);
    for (filter, kept) in [
        ("$event->{arg} =~ m/^select/i", 2),
        ("$event->{fingerprint} !~ /^select/ || $event->{bytes} == 8", 2),
        ("!$event->{db} && $event->{user} eq 'app'", 3),
        ("($event->{Full_scan} || \"\") eq \"Yes\"", 0),
        ("not $event->{Query_time} * 1_000 >= 1000 or length $event->{arg} > 15", 1),
        ("defined($event->{Rows_sent}) && $event->{host} . '!' ne 'web!'", 0),
        ("make_checksum($event->{fingerprint}) eq '1FE1379FE2A31B8D16219655761820A2';", 1),
    ] {
        assert_eq!(json(&["--filter", filter], &log)["global"]["query_count"], kept, "{filter}");
    }
    let assigned = r#"$event->{Bytes} = length($event->{arg}) and $event->{hostname}="db1""#;
    let report = json(&["--filter", assigned, "--group-by", "hostname"], &log);
    assert_eq!(report["classes"][0]["fingerprint"], "db1");
    assert_eq!(report["classes"][0]["metrics"]["Bytes"]["sum"], "41");
}

#[test]
fn what_we_lack_is_refused_by_name() {
    for (flags, named) in [
        (&["--processlist", "h=db,p=hunter2"][..], "--from performance-schema"),
        (&["--type", "rawlog"], "--type=rawlog is not supported"),
        (&["--resume=x"], "slowlens ingest"),
        (&["--filter", "print Dumper $event"], "`$event`"),
        (&["--filter", "system('ls')"], "`system`"),
        (&["--filter", "$event->{arg} =~ s/a/b/"], "m/.../"),
        (&["--filter", "$event->{arg} =~ /(?!a)/"], "look-around"),
        (&["--filter", "$event->{arg} = 1"], "assignment to `arg`"),
        (&["--since", "CURRENT_DATE - INTERVAL 7 DAY"], "MySQL expression"),
        (&["--review", "h=db,p=hun,hunter2"], "comma in a password"),
        (&["--reviews=h=db,p=hunter2"], "--reviews"),
    ] {
        let ran = run(&mut slowlens(&[&["pt-query-digest"], flags].concat()), "");
        assert_eq!(ran.code, 2, "{flags:?}");
        assert!(ran.stderr.contains(named) && !ran.stderr.contains("hunter2"), "{}", ran.stderr);
    }
}

#[test]
fn passwords_and_controls_reach_no_output_and_values_no_anonymous_one() {
    let log = log_of(&[
        r#"CREATE USER "a'b" IDENTIFIED BY 'a"hunter2', "c" IDENTIFIED BY 'x'"#,
        "SELECT a FROM t WHERE b = 'O''Hara \"Pat' AND c = \"x\" AND d = 0xCAFE",
        "SELECT '\x1b[2J'",
    ]);
    for output in ["report", "json", "json-anon", "slowlog"] {
        let text = pt(&["--output", output, "--limit", "100%"], &log).to_lowercase();
        assert!(!text.contains("hunter2"), "{text}");
        assert_eq!(text.contains('\x1b'), output == "slowlog");
        assert_eq!(text.contains("hara") || text.contains("cafe"), output != "json-anon", "{text}");
    }
}

#[test]
fn the_slow_log_that_it_writes_reads_back() {
    let [before, after] =
        [digest(&[DEMO], ""), digest(&[], pt(&[DEMO, "--output", "slowlog"], ""))];
    for figure in
        ["/summary/events", "/summary/classes", "/summary/metrics/query_time/sum", "/classes/0/id"]
    {
        assert_eq!(after.pointer(figure).unwrap(), before.pointer(figure).unwrap());
    }
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn a_reviewed_class_leaves_the_report_and_plans_join_it() {
    for variable in ["SLOWLENS_TEST_MARIADB", "SLOWLENS_TEST_MYSQL"] {
        let server = Server::with_table(variable, "pt_review");
        let log = log_of(&["SELECT * FROM t WHERE k = 5", "DELETE FROM t WHERE k > '\\'); --'"]);
        let connection = ["-h", "127.0.0.1", "-P", &server.port, "-u", "root", "-D", "pt_review"];
        let report = |flags: &[&str]| {
            pt(&[&connection, flags, &["--review", "t=r", "--history", "t=h"]].concat(), &log)
        };
        assert!(report(&["--explain", "h=127.0.0.1"]).contains("#          type: ALL"));
        server.sql("UPDATE pt_review.r SET reviewed_by = 'dba' WHERE sample LIKE 'SELECT%'");
        assert!(!report(&[]).contains("k = 5") && report(&[]).contains("DELETE FROM"));
        assert!(report(&["--report-all"]).contains("#   reviewed_by: dba"));
        let counts = "USE pt_review; SELECT COUNT(*) FROM t; SELECT COUNT(*) FROM r; SELECT SUM(ts_cnt) FROM h";
        assert_eq!(server.sql(counts), "10000\n2\n2\n");
    }
}

#[test]
fn a_missing_file_among_others_is_passed_over_with_a_notice() {
    let ran = run(&mut slowlens(&["pt-query-digest", "slow.log.1", DEMO]), "");
    assert!(
        ran.code == 0 && ran.stdout.contains("1.79k total") && ran.stderr.contains("slow.log.1")
    );
    assert_eq!(run(&mut slowlens(&["pt-query-digest", "slow.log.1"]), "").code, 1);
}

#[test]
fn an_error_code_is_text_and_a_binary_log_has_one_time() {
    let log = log_of(&["SELECT 1"])
        .replace("# Query_time", "# Schema: a  Last_errno: 1062  Killed: 0\n# Query_time");
    assert_eq!(json(&[], &log)["classes"][0]["metrics"]["Last_errno"]["value"], "1062");
    let header =
        pt(&["fixtures/binlog/mysql84-binlog-statement.txt", "--report-format", "header"], "");
    assert_eq!(header.matches("Exec time").count(), 1);
}
