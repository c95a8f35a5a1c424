mod common;

use common::read;

fn event(description: &str, body: &str) -> String {
    format!(
        "# at 4\n#260115 11:00:00 server id 1  end_log_pos 9 CRC32 0x0f \t{description}\n{body}"
    )
}

fn query(body: &str) -> String {
    event("Query\tthread_id=7\texec_time=2\terror_code=0", body)
}

#[test]
fn statements_are_read_without_their_context() {
    let log = [
        query(
            "SET TIMESTAMP=1768467605/*!*/;\nSET @@session.sql_mode=0/*!*/;\n/*!\\C utf8 *//*!*/;\nBEGIN\n/*!*/;\n",
        ),
        query(
            "use `my``db`/*!*/;\nSET TIMESTAMP=1768467605.25/*!*/;\nUPDATE t SET a = '\n# at 9\n'\n/*!*/;\n",
        ),
        event("Xid = 1", "COMMIT/*!*/;\n"),
        query("DROP TABLE t/*!*/;\n"),
    ];
    let outcome = read(log.concat());
    outcome.check(&["UPDATE t SET a = '\n# at 9\n'", "DROP TABLE t"], &[]);
    assert_eq!(
        outcome.each(|event| &event.start),
        ["2026-01-15T09:00:05.25Z", "2026-01-15T09:00:00Z"]
    );
    assert_eq!(
        (&*outcome.events[1].client, &*outcome.events[1].metrics),
        ("@/my`db", "exec_time=2 errors=0")
    );
}

#[test]
fn row_events_count_by_their_sql_or_say_how_to_get_it() {
    let rows = event("Table_map: `shop`.`t` mapped to number 9", "")
        + &event("Write_rows: table id 9 flags: STMT_END_F", "### INSERT\n");
    let log = [
        event("Rows_query", "# INSERT INTO t\n# VALUES (1)\n"),
        rows.clone(),
        event("Annotate_rows:", "#Q> DELETE FROM t\n"),
        rows.clone(),
        rows,
    ];
    let outcome = read(log.concat());
    outcome.check(&["INSERT INTO t\nVALUES (1)", "DELETE FROM t"], &["row_events"]);
    assert_eq!((&*outcome.events[0].client, outcome.notices[0].skipped), ("@/shop", 1));
}

#[test]
fn a_cut_statement_is_skipped_and_the_binary_form_is_explained() {
    read(query("a\n/*!*/;\n") + &query("UPDATE t SE")).check(&["a"], &["cut"]);
    assert!(read(b"\xfebin\x01\x02").error.unwrap().contains("binary log"));
}

#[test]
fn a_negative_time_is_unknown() {
    assert_eq!(
        read(query("a\n/*!*/;\n").replace("exec_time=2", "exec_time=4294967295")).events[0].metrics,
        "errors=0"
    );
}
