mod common;

use common::{Outcome, read};
use slowlens_pipeline::{Pipeline, ReadOptions};

/// `<T>` stands for the time at the start of a record.
fn expand(log: &str) -> String {
    log.replace("<T>", "2026-01-15T09:00:00.000000Z\t")
}

#[track_caller]
fn check(log: &str, statements: &[&str], kinds: &[&str]) {
    let statements: Vec<_> = statements.iter().map(|sql| expand(sql)).collect();
    read(expand(log)).check(&statements.iter().map(String::as_str).collect::<Vec<_>>(), kinds);
}

#[test]
fn user_and_database_follow_each_connection() {
    let log = "<T>1 Connect\tro@bi@::1 on  using SSL/TLS\n<T>2 Connect\tapp@web on shop using TCP/IP\n<T>1 Query\ta\n\
        <T>1 Init DB\tmy db\n<T>2 Init DB\tAccess denied for user 'app'@'%' to database 'x'\n<T>1 Query\tb\n<T>2 Query\tc\n\
        <T>2 Query\t/* x */ USE `a``b`\n<T>1 Change user\tbi@localhost as anonymous on crm\n<T>1 Execute\td\n<T>2 Quit\t\n<T>2 Query\te\n";
    let clients =
        ["ro@bi@::1/", "ro@bi@::1/my db", "app@web/shop", "app@web/a`b", "bi@localhost/crm", "@/"];
    assert_eq!(read(expand(log)).each(|event| &event.client), clients);
}

#[test]
fn connections_outlast_a_rotation_but_not_a_change_of_server() {
    let (mut pipeline, mut seen) = (Pipeline::new(ReadOptions::default()), Outcome::default());
    for log in
        ["<T>1 Connect\tapp@web on shop\n", "<T>1 Query\ta\n", "2026-01-15T08:00:00Z\t1 Query\tb\n"]
    {
        pipeline.read(expand(log).as_bytes(), &mut seen).unwrap();
    }
    assert_eq!(seen.each(|event| &event.client), ["app@web/shop", "@/"]);
}

#[test]
fn the_old_form_carries_its_time_and_may_have_spaces_for_tabs() {
    let log = "\t\t 5 Query\ta\n260115 11:00:01\t 5 Query\tb\n\t\tFROM t\n\t\t 5 Query\tc\n                 5 Query       d\n";
    let outcome = read(log);
    outcome.check(&["a", "b\n\t\tFROM t", "c", "d"], &[]);
    assert_eq!(
        outcome.each(|event| &event.start),
        ["", "2026-01-15T09:00:01Z", "2026-01-15T09:00:01Z", "2026-01-15T09:00:01Z"]
    );
    assert_eq!(outcome.events[0].metrics, "");
}

#[test]
fn each_statement_counts_once() {
    check(
        "<T>1 Prepare\tSELECT ?\n<T>1 Query\tEXECUTE s USING @a\n<T>1 Execute\tSELECT 1\n<T>1 Close stmt\t\n",
        &["SELECT 1"],
        &[],
    );
    check(
        "<T>1 Query\tBEGIN; SELECT CASE 1 WHEN 2 THEN ';' END;COMMIT; -- x\n",
        &["BEGIN", "SELECT CASE 1 WHEN 2 THEN ';' END", "COMMIT"],
        &[],
    );
    check(
        "<T>1 Query\tCREATE PROCEDURE p() BEGIN a; b; END\n",
        &["CREATE PROCEDURE p() BEGIN a; b; END"],
        &[],
    );
}

#[test]
fn a_record_inside_a_string_is_none_and_an_open_quote_costs_none() {
    let quoting = "INSERT INTO t VALUES ('a\n<T>9 Query\tforged\nend')";
    check(
        &format!("<T>1 Prepare\t{quoting}\n<T>1 Query\t{quoting}\n<T>1 Query\tSELECT 'b'\n"),
        &[quoting, "SELECT 'b'"],
        &[],
    );
    check(
        "<T>1 Query\tSELECT 'O'Brien'\n<T>1 Query\tSELECT 'b'\n",
        &["SELECT 'O'Brien'", "SELECT 'b'"],
        &[],
    );
    check("<T>1 Query\tSELECT\n\t\t1 Query\tFROM t\n", &["SELECT\n\t\t1 Query\tFROM t"], &[]);
}

#[test]
fn what_follows_a_statement_is_not_part_of_it() {
    let banner = "mysqld, Version: 8.4.2 (x). started with:\nTcp port: 0  Unix socket: s\nTime Id Command Argument\n";
    check(&format!("{banner}<T>1 Query\ta\r\n{banner}<T>1 Query\tb"), &["a", "b"], &[]);
    check(
        "<T>1 Query\ta\n2026-01-15T09:00:00Z 4 [Warning] x\n<T>1 Query\tb\n",
        &["a", "b"],
        &["foreign_text"],
    );
    check("<T>1 Query\ta\n<T>1 Qu#ry\tx\n<T>1 Query\tb\n", &["a", "b"], &["damaged"]);
    check(
        &format!("<T>1 Query\ta\n<T>1 Query\tSELECT * FR{banner}<T>1 Query\tb\n"),
        &["a", "b"],
        &["cut"],
    );
    check("<T>1 Query\ta\n<T>1 Query\tSELECT 'x<T>1 Query\tb\n", &["a", "b"], &["cut"]);
    check(&format!("<T>1 Query\ta\n{}<T>1 Query\tb\n", "\0".repeat(300)), &["a", "b"], &["hole"]);
    check(
        "<T>1 Query\ta\n<T>1 Query\tSEL\n [Your log message was truncated]\n<T>1 Query\tb\n",
        &["a", "b"],
        &["cut", "rds_truncated"],
    );
}

#[test]
fn a_log_cut_at_any_byte_gives_no_false_class() {
    let record = expand("<T>  17 Query\tSELECT a FROM `t` WHERE b IN ('c') AND d = 1");
    for length in 2..record.len() {
        let outcome =
            common::read_in(format!("{record}\n{}", &record[..length]).as_bytes(), 1 << 20, 1);
        assert_eq!(
            outcome.each(|event| &event.fingerprint),
            ["select a from t where b in (?+) and d = ?"],
            "{}",
            &record[..length]
        );
        assert_eq!(outcome.notices[0].skipped, 1);
    }
}
