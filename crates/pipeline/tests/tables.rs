mod common;

use common::read;

const SQL: &str = "SELECT \"a\", 'b\\c;'\nFROM t";

#[test]
fn every_dialect_gives_the_same_event() {
    for export in [
        r#""2026-01-15 11:00:00","app[app] @  [::1]","00:00:01.5","00:00:00",1,9,"shop",0,0,1,"SELECT \"a\", 'b\\c;'\nFROM t",7,0"#,
        "2026-01-15 11:00:00\tapp[app] @  [::1]\t00:00:01.5\t00:00:00\t1\t9\tshop\t0\t0\t1\tSELECT \"a\", 'b\\\\c;'\\nFROM t\t7\t0\n",
        "start_time\tuser_host\tquery_time\trows_examined\tdb\tsql_text\n2026-01-15 11:00:00\tapp[app] @  [::1]\t00:00:01.5\t9\tshop\tSELECT \"a\", 'b\\\\c;'\\nFROM t\n",
        "SQL_TEXT,db,Query Time,user_host,rows_examined,start_time\r\n\"SELECT \"\"a\"\", 'b\\c;'\nFROM t\",shop,1.5,app[app] @  [::1],9,2026-01-15T09:00:00Z\r\n,,,,,\r\n",
        "\"sql_text\";db;query_time;user_host;rows_examined;start_time\n\"SELECT \\\"a\\\", 'b\\\\c;'\\nFROM t\";shop;0 days 00:00:01.500000;app[app] @  [::1];9.0;2026-01-15 09:00:00 UTC",
        "sql_text\tdb\tquery_time\tuser_host\trows_examined\tstart_time\n\"SELECT \"\"a\"\", 'b\\c;'\nFROM t\"\tshop\t1.5\tapp[app] @  [::1]\t9\t2026-01-15 11:00:00\n",
    ] {
        let outcome = read(export);
        outcome.check(&[SQL], &[]);
        let event = &outcome.events[0];
        assert_eq!(
            (&*event.client, &*event.start),
            ("app@::1/shop", "2026-01-15T09:00:00Z"),
            "{export}"
        );
        assert!(
            event.metrics.starts_with("query_time=1.5 ")
                && event.metrics.contains("rows_examined=9"),
            "{export}"
        );
    }
}

#[test]
fn mysqls_start_time_is_the_end_and_its_commands_have_no_row_counts() {
    let outcome = read(
        r#""2026-01-15 11:00:01.5","a[a] @ h []","00:00:01.5","00:00:00",1,9,"",0,0,1,"Quit",7,"#,
    );
    let event = &outcome.events[0];
    assert_eq!(
        (&*event.start, &*event.fingerprint),
        ("2026-01-15T09:00:00Z", "administrator command: Quit")
    );
    assert_eq!(event.metrics, "query_time=1.5 lock_time=0");
}

#[test]
fn the_general_log_table_follows_databases() {
    let rows = [
        ("Connect", "app@web on shop using TCP/IP"),
        ("Query", "a"),
        ("Init DB", "crm"),
        ("Prepare", "?"),
        ("Execute", "b"),
    ];
    let rows = rows
        .map(|(command, text)| {
            format!("\"2026-01-15 11:00:00\",\"app[app] @ web []\",7,1,\"{command}\",\"{text}\"\n")
        })
        .concat();
    let header = "event_time,user_host,thread_id,server_id,command_type,argument\n";
    for export in [rows.clone(), format!("{header}{rows}{header}")] {
        let outcome = read(export);
        outcome.check(&["a", "b"], &[]);
        assert_eq!(outcome.each(|event| &event.client), ["app@web/shop", "app@web/crm"]);
    }
}

#[test]
fn a_bad_row_costs_only_itself() {
    let check = |row: &str, statements: &[&str], kinds: &[&str]| {
        read(format!("start_time,query_time,rows_sent,sql_text\n,1,1,a\n{row}"))
            .check(statements, kinds);
    };
    check(",1,b\n,1,1,c", &["a", "c"], &["damaged"]);
    check(",1,1,\"b\"x\n,1,1,c", &["a", "c"], &["damaged"]);
    check(",1,1,\"SELECT b", &["a"], &["cut"]);
    check(",00:01.5,1,b\n,1,1.234,c\n,1,\"1,234\",d", &["a"], &["damaged_figure"]);
    check("Total,1,1,\n", &["a"], &["damaged"]);
    check(",1,1,...\n", &["a"], &["no_text"]);
    check("01/02/2026 9:00,1,NULL,0x62\n", &["a", "b"], &["unreadable_time"]);
    read("+---+\n| query_time | sql_text |\n+---+\n| 1 | a |\n+---+\n").check(&["a"], &[]);
    read("Slow queries\n\nquery_time,sql_text\n1,a\n").check(&["a"], &["foreign_text"]);
}

#[test]
fn statements_that_the_source_cut_share_a_class_and_are_marked() {
    let outcome = read(
        "query_time,sql_text,truncated\n1,\"INSERT INTO t VALUES (1),(2),('a\",1\n1,\"SELECT a FROM t WHERE b IN (1, 22\",1\n1,\"SELECT a FROM t WHERE b IN (333,\",1\n",
    );
    let unfinished = "select a from t where b in ( ...";
    assert_eq!(
        outcome.each(|event| &event.fingerprint),
        ["insert into t values (?+)", unfinished, unfinished]
    );
    assert!(
        outcome.events.iter().all(|event| event.truncated)
            && outcome.notices[0].kind == "truncated"
    );
}

#[test]
fn lines_that_end_in_carriage_returns_alone_are_refused() {
    assert!(
        read("query_time,sql_text,db\r1,a,b\r1,c,d\r").error.unwrap().contains("carriage returns")
    );
}
