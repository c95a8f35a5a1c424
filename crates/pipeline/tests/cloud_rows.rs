//! Exports in which the service has split each entry into fields.

mod common;

use common::read;
use serde_json::json;

const HOST: &str = "a[a] @  [h]";

#[test]
fn every_shape_gives_the_same_event() {
    let (time, sql) = ("2026-03-09T19:15:20.100Z", "DO \"x\"");
    let properties = json!({"start_time": time, "host": HOST, "query_time": 1.5,
                            "rows_examined": 7, "db": "shop", "sql_text": sql});
    let columns = ["StartTime", "Host", "QueryDurationMs", "RowsExamined", "Db", "SqlText"];
    for input in [
        json!([{"start_time_t": time, "user_host_s": HOST, "query_time_s": "", "query_time_d": 1.5,
                "lock_time_d": "None", "rows_examined_d": 7.0, "db_s": "shop", "sql_text_s": sql}])
        .to_string(),
        json!({"records": [{"category": "MySqlSlowLogs", "properties": properties}]}).to_string(),
        json!({"slow_log": [properties]}).to_string(),
        json!([{"start_time": "2026-03-09 21:15:21.6", "user_host": HOST, "query_time": "00:00:01.5",
                "rows_examined": 7, "db": "shop", "last_insert_id": 0, "sql_text": "0x444f20227822"}])
        .to_string(),
        json!({"tables": [{"columns": columns.map(|name| json!({"name": name})),
                           "rows": [[time, HOST, 1500, 7, "shop", sql]]}]})
        .to_string(),
        format!(
            "\"start_time_t [UTC]\",host_s,query_time_d,rows_examined_d,db_s,sql_text_s\r\n\
             \"3/9/2026, 7:15:20.100 PM\",{HOST},1.5,7,shop,\"DO \"\"x\"\"\"\r\n"
        ),
    ] {
        let outcome = read(&input);
        outcome.check(&[sql], &[]);
        let event = &outcome.events[0];
        assert_eq!(
            [&event.start, &event.client, &event.metrics],
            ["2026-03-09T19:15:20.1Z", "a@h/shop", "query_time=1.5 rows_examined=7"],
            "{input}"
        );
    }
}

#[test]
fn azures_cut_statements_and_ambiguous_times_are_reported() {
    let long = "é".repeat(2048);
    let row = json!({"start_time_t": "09/03/2026 07:15", "query_time_s": "1", "sql_text_s": long});
    read(row.to_string()).check(&[&long], &["unread_time", "truncated"]);
}

#[test]
fn general_rows_are_read_unless_slow_rows_are_beside_them() {
    let general = json!({"event_time": "2026-03-09 07:15:20", "user_host": HOST, "thread_id": 4,
                         "command_type": "Query", "argument": "base64:type251:RE8gMQ=="});
    let slow = json!({"query_time": 1, "sql_text": "DO 2"});
    read(general.to_string()).check(&["DO 1"], &[]);
    read(json!([general, slow, general]).to_string()).check(&["DO 2"], &["other_logs"]);
}

#[test]
fn cloud_sqls_general_log_keeps_its_accounts() {
    let line = |rest| format!("2026-03-09T07:15:20Z\tapp[app] @  [10.0.0.7]{rest}");
    let lines = [
        line(" 1437 17 Init DB\tshop"),
        line(" 1437 17 Query\tSELECT \"a\""),
        "FROM b".to_owned(),
        line("14380 17 Quit"),
        line("14381 17 Query\tDO 1"),
    ];
    let records = lines.map(|line| json!({"textPayload": line, "logName": "mysql-general.log"}));
    let outcome = read(json!(records).to_string());
    outcome.check(&["SELECT \"a\"\nFROM b", "DO 1"], &[]);
    assert_eq!(outcome.each(|event| &event.client), ["app@10.0.0.7/shop", "app@10.0.0.7/"]);
    assert_eq!(outcome.events[0].start, "2026-03-09T07:15:20Z");
}

#[test]
fn rows_survive_spreadsheets_and_gaps() {
    let check = |input: String, kinds: &[&str]| {
        let outcome = read(&input);
        outcome.check(&["DO 1"], kinds);
        assert_eq!(outcome.events[0].metrics, "query_time=1.5 rows_examined=7000", "{input}");
    };
    let names = "query_time_d,rows_examined_d,sql_text_s";
    check(format!("{}\n1,5;7000;DO 1\n", names.replace(',', ";")), &[]);
    check(format!("```\n{names}\n1.5,\"7,000\",DO 1\n```\n"), &["foreign_text"]);
    check(format!("{names}\n1.5,7000,DO 1\n2,1,\n"), &["damaged"]);
    check(format!("{names}\n1.5,7000,DO 1\n2,1,\"DO"), &["cut"]);
    read("```json\n[{\"query_time_d\": null, \"sql_text_s\": \"DO 1\"}]\n```\n")
        .check(&["DO 1"], &["foreign_text"]);
}
