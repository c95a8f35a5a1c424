mod common;

use common::{Seen, read};

const BANNER: &str = "/usr/sbin/mysqld, Version: 8.4.2 (Source). started with:\nTcp port: 3306  Unix socket: /s\nTime                 Id Command    Argument\n";

/// `<H>` in a log stands for this.
const HEADER: &str = "# Time: 2026-01-15T09:00:02.000000Z\n# User@Host: app[app] @  [10.0.0.7]  Id:     8\n\
    # Query_time: 1.500000  Lock_time: 0.000002 Rows_sent: 1  Rows_examined: 9\nSET timestamp=1768467600;\n";

fn expand(log: &str) -> String {
    log.replace("<H>", HEADER).replace("<BANNER>", BANNER)
}

/// Checks the statements, and the kinds of the notices.
#[track_caller]
fn check(log: &str, statements: &[&str], kinds: &[&str]) {
    let statements: Vec<_> = statements.iter().map(|sql| expand(sql)).collect();
    read(expand(log)).check(&statements.iter().map(String::as_str).collect::<Vec<_>>(), kinds);
}

fn each(log: &str, part: fn(Seen) -> String) -> Vec<String> {
    read(expand(log)).events.into_iter().map(part).collect()
}

#[test]
fn every_numeric_and_yes_no_field_is_a_metric() {
    let percona = "# Time: 2026-01-15T09:00:02.000000Z\n# User@Host: app[app] @ web1 [10.0.0.7]  Id: 8\n\
        # Schema: my shop  Last_errno: 1062  Killed: 0\n# Query_time: 0.5  Lock_time: 0.1  Rows_sent: 1  Rows_affected: -1\n\
        # InnoDB_trx_id: 1234\n# QC_Hit: No  Full_scan: Yes\n#   InnoDB_IO_r_wait: 0.000003  Novel: 2.5  Other: Yes\n\
        # Log_slow_rate_type: query  Log_slow_rate_limit: 100\nSET last_insert_id=1,insert_id=2,timestamp=1768467601;\nSELECT 1;\n";
    let outcome = read(percona);
    assert_eq!(outcome.events[0].client, "app@web1/my shop");
    assert_eq!(
        outcome.events[0].metrics,
        "last_errno=1062 errors=1 killed=0 query_time=0.5 lock_time=0.1 rows_sent=1 qc_hit=0 full_scan=1 \
         innodb_io_r_wait=0.000003 novel=2.5 other=1 log_slow_rate_limit=100"
    );
    assert!(outcome.notices[0].message.contains("1 in 100"));
    let slow = read(percona.replace("time: 0.5", "time: 1.5"));
    assert_eq!((outcome.events.len(), slow.events.len()), (100, 1));
    let mariadb = "# Query_time: 1\n# Pages_read_time: 0.0288  Engine_time: 2.5\nSELECT 1;\n";
    assert_eq!(
        each(mariadb, |event| event.metrics),
        ["query_time=1 pages_read_time=0.0000288 engine_time=0.0025"]
    );
}

#[test]
fn an_events_time_is_its_start() {
    let old_banner = BANNER.replace("8.4.2", "5.7.44-log");
    for (log, start) in [
        ("<H>", "09:00:00.5"),
        ("# Time: 2026-01-15T14:30:02+05:30\n# Query_time: 2\nSET timestamp=1;\n", "09:00:00"),
        // The short format, where only the banner tells which end the timestamp is.
        ("<BANNER># Query_time: 2.5\nSET timestamp=1768467602;\n", "09:00:02"),
        (&format!("{old_banner}# Query_time: 2.5\nSET timestamp=1768467602;\n"), "09:00:00"),
        // MySQL 5.6, then MariaDB, then MySQL 5.0.
        ("# Time: 260115 11:00:02\n# Query_time: 2.5\nSET timestamp=1768467602;\n", "09:00:00"),
        (
            "# Time: 260115  3:00:02\n# Thread_id: 1  Schema:   QC_hit: No\n# Query_time: 2.5\nSET timestamp=1768467602;\n",
            "09:00:02",
        ),
        ("# Time: 260115 11:00:02\n# Query_time: 2\n", "09:00:00"),
    ] {
        assert_eq!(
            each(&format!("{log}SELECT 1;\n"), |event| event.start),
            [format!("2026-01-15T{start}Z")],
            "{log}"
        );
    }
    let carried =
        "# Query_time: 0\na;\n# Time: 260115 11:00:02\n# Query_time: 0\nb;\n# Query_time: 0\nc;\n";
    assert_eq!(
        each(carried, |event| event.start),
        ["", "2026-01-15T09:00:02Z", "2026-01-15T09:00:02Z"]
    );
}

#[test]
fn the_database_is_carried_through_the_file() {
    let log = "# Query_time: 1\na;\n# Query_time: 1\nuse `a``b`;\nb;\n<BANNER># Query_time: 1\nc;\n\
        # Query_time: oops\nuse my-db;\nd;\n<H>use missing;\n<H>e;\n# Schema:  Killed: 0\n# Query_time: 1\nf;\n";
    let databases: Vec<_> = each(log, |event| event.client.rsplit('/').next().unwrap().to_owned());
    assert_eq!(databases, ["", "a`b", "a`b", "my-db", "my-db", ""]);
}

#[test]
fn an_administrator_command_has_no_row_counts() {
    assert_eq!(
        each("<H># administrator command: Quit;\n", |event| event.metrics),
        ["query_time=1.5 lock_time=0.000002"]
    );
}

#[test]
fn a_routines_time_counts_once() {
    let entry = |seconds: &str, routine: &str| {
        format!(
            "# Thread_id: 1  Schema: a  QC_hit: No\n# Query_time: {seconds}  Rows_examined: 3\n{routine}SET timestamp=1;\nx;\n"
        )
    };
    let inner = "# Stored_routine: a.p\n";
    let log = [entry("1", inner), entry("5", inner), entry("6", ""), entry("7", inner)].concat();
    let expected = [
        "routine_query_time=1 routine_rows_examined=3",
        "routine_query_time=4 routine_rows_examined=3",
        "qc_hit=0 query_time=6 rows_examined=3",
        "routine_query_time=7 routine_rows_examined=3",
    ];
    assert_eq!(each(&log, |event| event.metrics), expected);
    check(&log, &["x"; 4], &["routine_body", "routine_without_caller"]);
    // Percona Server logs the inner statements in place of the CALL.
    assert_eq!(
        each(&format!("# Query_time: 1\n{inner}x;\n"), |event| event.metrics),
        ["query_time=1"]
    );
}

#[test]
fn a_header_inside_a_string_or_comment_is_no_entry() {
    for sql in [
        "INSERT INTO t VALUES ('a;\n<H>SELECT \\'b\\';\nend')",
        "INSERT INTO t VALUES ('a;\n<H>b;\n<H>c'), (\"d;\n<H>\", 'e')",
        "SELECT 1 /* was;\n<H>*/ FROM t",
        "SELECT 'a\n<BANNER>'",
        "# Time: 2020-01-01T00:00:00Z\n# Query_time: 9  Lock_time: 0\nSELECT 'pasted with its header'",
        "SELECT a\n# Time: to go\n# Query_time: 5 seconds\nFROM t",
    ] {
        check(&format!("<H>{sql};\n<H>SELECT 'x';\n"), &[sql, "SELECT 'x'"], &[]);
    }
}

#[test]
fn a_quote_that_never_closes_costs_no_other_entry() {
    for statements in [
        ["SELECT 'O'Brien'", "COMMIT", "SELECT 'O'Brien'"],
        ["SELECT * FROM a WHERE id = 1'", "COMMIT", "SELECT b WHERE id = 2'"],
        ["SELECT * FROM a WHERE b = '''", "COMMIT", "SELECT * FROM a WHERE b = '''"],
        ["SELECT 'open", "SELECT ' '", "SELECT 'O\\'Fallon'"],
        ["SELECT 'C:\\' AS dir", "COMMIT", "SELECT 'D:\\' AS dir"],
        ["SELECT 1 /* open", "COMMIT", "SELECT 2 /* closed */"],
        ["SELECT `a", "COMMIT", "SELECT b`"],
    ] {
        check(&statements.map(|sql| format!("<H>{sql};\n")).concat(), &statements, &[]);
    }
}

#[test]
fn other_tools_may_leave_out_lines_and_the_semicolon() {
    check("<H>SELECT 1\n<H>SELECT\n2\n\n<H>SELECT 3", &["SELECT 1", "SELECT\n2", "SELECT 3"], &[]);
    check(
        "# Query_time: 1\nBEGIN a;\nEND\n# Query_time: 1\nSELECT 2",
        &["BEGIN a;\nEND", "SELECT 2"],
        &[],
    );
    check("# Time: 260115 9:00:00\n# User@Host: a[a] @ h []\nSELECT 1;\n", &["SELECT 1"], &[]);
    check(
        "# Query_time: 1\nuse a;\n# Query_time: 1\n# administrator command: Ping\n",
        &["use a", "# administrator command: Ping"],
        &[],
    );
}

#[test]
fn what_follows_a_statement_is_not_part_of_it() {
    check("<BANNER><H>a;\n<BANNER><BANNER><H>b;\n<BANNER>", &["a", "b"], &[]);
    check(
        "Ticket 7\n<H>a;\n2026-01-15T09:00:00Z 4 [Warning] it's late\n<H>b;\n",
        &["a", "b"],
        &["foreign_text"],
    );
    check("\0\0<H>a;\n\0\0\0<H>b;\n\0", &["a", "b"], &["hole"]);
    check(
        "<H>CREATE PROCEDURE p() BEGIN a;\nb;\nEND;\n",
        &["CREATE PROCEDURE p() BEGIN a;\nb;\nEND"],
        &[],
    );
}

#[test]
fn damage_costs_only_the_damaged_entry() {
    for (damage, kind) in [
        (HEADER.replace("1.500000", "1.5x") + "x;\n", "damaged"),
        (HEADER.replace("1.500000", "18446744073709.550781") + "x;\n", "damaged"),
        (HEADER.replace("examined: 9", "examined: ?") + "x;\n", "damaged"),
        (HEADER.replace("# Query_time", "# Qu#ry_time") + "x;\n", "damaged"),
        (HEADER.replace("# User@Host", "\u{1}garbage") + "x;\n", "damaged"),
        ("it's garbage\nSET timestamp=1;\nx;\n".to_owned(), "damaged"),
        ("# Time: 2026-01-15T09:00:02Z\n# User@Host: app[\n".to_owned(), "cut"),
        ("<H>".to_owned(), "cut"),
    ] {
        let log = expand(&format!("<H>a;\n{damage}<H>b;\n"));
        check(&log, &["a", "b"], &[kind]);
        let notice = read(&log).notices.remove(0);
        assert_eq!(
            (notice.skipped, notice.offset_bytes),
            (1, Some(HEADER.len() as u64 + 3)),
            "{damage}"
        );
    }
    check("stamp=1;\nx;\n<H>a;\n", &["a"], &["damaged"]);
}

#[test]
fn a_log_cut_at_any_byte_gives_no_false_event() {
    let last = expand("<H>SELECT a\nFROM t WHERE b = 'c';").replace("SET t", "use shop;\nSET t");
    for length in 1..last.len() {
        let outcome =
            common::read_in(format!("{HEADER}a;\n{}", &last[..length]).as_bytes(), 1 << 20, 1);
        assert_eq!(
            (outcome.events.len(), &*outcome.events[0].sql),
            (1, "a"),
            "{}",
            &last[..length]
        );
        assert_eq!(
            outcome.notices.iter().map(|notice| notice.skipped).sum::<u64>(),
            1,
            "{}",
            &last[..length]
        );
    }
}

#[test]
fn an_empty_log_is_no_error_but_other_text_is() {
    check("", &[], &[]);
    check("<BANNER>\n", &[], &[]);
    assert!(read("10.0.0.1 - - \"GET / HTTP/1.1\" 200\n").error.is_some());
    assert!(read("# A script\nSELECT 1;\n").error.is_some());
}

#[test]
fn a_cut_statement_in_mid_log_counts_with_its_time() {
    let notice = "\n [Your log message was truncated]\n";
    for (cut, kinds) in [
        (format!("'x{notice}"), &["cut_statement", "rds_truncated"][..]),
        (format!("'x{notice}2);\n"), &["cut_statement", "rds_truncated"]),
        ("'x\n<BANNER>".to_owned(), &["cut_statement"]),
        ("'x".to_owned(), &["cut_statement"]),
        ("\0\0\0".to_owned(), &["cut_statement", "hole"]),
    ] {
        let start = "INSERT INTO t VALUES (1), (";
        let outcome = read(expand(&format!("<H>a;\n<H>{start}{cut}<H>b;\n")));
        let kept = if cut.starts_with('\'') { "'x" } else { "" };
        outcome.check(&["a", &format!("{start}{kept}"), "b"], kinds);
        let event = &outcome.events[1];
        assert_eq!((event.truncated, &*event.fingerprint), (true, "insert into t values (?+)"));
        assert_eq!(event.metrics, outcome.events[0].metrics);
    }
}

#[test]
fn a_time_that_cannot_be_read_is_reported_and_not_inherited() {
    let log =
        "# Time: 260115 9:00:00\n# Query_time: 1\na;\n# Time: 15.1.26 9:00\n# Query_time: 1\nb;\n";
    let outcome = read(log);
    outcome.check(&["a", "b"], &["unreadable_time"]);
    assert_eq!(outcome.events[1].start, "");
}

#[test]
fn rds_cuts_cost_only_what_they_cut() {
    let notice = "\n [Your log message was truncated]\n";
    check(&format!("<H>a;{notice}<H>b;\n"), &["a", "b"], &["rds_truncated"]);
    check(&format!("<H>a;\n<H>SELECT x FR{notice}"), &["a"], &["cut", "rds_truncated"]);
    let quoted = "SELECT '[Your log message was truncated]'";
    let assigned = "SET @a := 'x\n[Your log message was truncated]\n'";
    check(&format!("<H>{quoted};\n<H>{assigned};\n"), &[quoted, assigned], &[]);
}

#[test]
fn tidb_names_its_own_database_and_adds_arguments_to_a_statement() {
    let log = "# Time: 2026-01-15T09:00:02Z\n# Txn_start_ts: 4\n# User: a@b@10.0.0.7\n# Query_time: 2\n# DB: shop\n# Succ: false\n\
        # Prev_stmt: select 'Rows: 5'\nuse shop;\nselect ? [arguments: (abc, 1)];\n\
        # Time: 2026-01-15T09:00:02Z\n# Txn_start_ts: 5\n# Query_time: 1\nselect 1;\n";
    let outcome = read(log);
    outcome.check(&["select ?", "select 1"], &[]);
    assert_eq!(outcome.each(|event| &event.client), ["a@b@10.0.0.7/shop", "@/"]);
    assert_eq!(outcome.events[0].metrics, "query_time=2 succ=0");
}

#[test]
fn on_mariadb_two_open_quotes_do_not_pair_over_later_entries() {
    let entry = |seconds: u32, sql: &str| {
        format!(
            "# Thread_id: 1  Schema: a  QC_hit: No\n# Query_time: 1\nSET timestamp={seconds};\n{sql};\n"
        )
    };
    let [open, close] = ["SELECT a WHERE b = 'abc", "DELETE c WHERE id = 2'"];
    check(
        &[entry(50, open), entry(50, "COMMIT"), entry(51, close)].concat(),
        &[open, "COMMIT", close],
        &[],
    );
    let quoting = format!("SELECT 'x;\n{}'", entry(7, "COMMIT"));
    check(&entry(50, &quoting), &[&quoting], &[]);
}

#[test]
fn a_servers_log_does_not_leave_out_a_semicolon() {
    let outcome = read(expand(&("<H>a;\n".repeat(10) + "<H>SELECT *\nFROM t\n<H>a;\n")));
    assert!(outcome.events[10].truncated && outcome.notices[0].kind == "cut_statement");
}
