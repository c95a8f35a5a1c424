//! `slowlens pt-query-digest` beside the real tool.

mod common;

use std::collections::BTreeMap;
use std::process::Command;

use common::server::{Server, output};
use common::{Folder, root, succeed, traffic};
use serde_json::Value;

const DEMO: &str = "fixtures/demo/slow.log";
const MYSQL: &str = "fixtures/slow/mysql84-slow-basic.log";

fn theirs(arguments: &[&str]) -> String {
    let mut command = Command::new("pt-query-digest");
    output(command.arg("--no-version-check").args(arguments).current_dir(root()).env("TZ", "UTC"))
}

fn ours(arguments: &[&str]) -> String {
    succeed(&[&["pt-query-digest", "--no-version-check"], arguments].concat(), "")
}

fn both_as_json(arguments: &[&str]) -> [Value; 2] {
    [theirs, ours].map(|tool| {
        serde_json::from_str(&tool(&[arguments, &["--output", "json"]].concat())).unwrap()
    })
}

/// Statements put together from parts that test the quirks, each in a class of its own.
fn varied_statements(count: usize) -> Vec<String> {
    #[rustfmt::skip]
    const VALUES: &[&str] = &[
        "1", "-5", "3.25", "1e-7", "0xFF", "0xab", "x'0f'", "NULL", "true", "''", "'a'", "'it''s'", r"'it\'s'", r"'C:\\'",
        "\"b\"", r#"'{"k": "v"}'"#, r#"'{\"k\": 1}'"#, "'a -- b'", "'/* c */'", "'#1'", "'(a), (b)'", "'é'", "'a\nb'", "NOW()",
        "b + 1", "t2.c3", "`col_4`", "_utf8mb4'x'", "@v", "?", "DATE_SUB(NOW(), INTERVAL 7 DAY)", "j->>'$.a'", "(1)",
    ];
    #[rustfmt::skip]
    const FORMS: &[&str] = &[
        "SELECT a FROM T WHERE b = V AND c<V", "select * from `T` where a in (V, V) order by a asc, b DESC limit 5, 10",
        "INSERT INTO T (a, b) VALUES (V, V), (V, V)", "insert ignore into T values(V) on duplicate key update a = V",
        "UPDATE T\n   SET a = V,\tb=V\n WHERE id NOT IN(V) LIMIT 1", "DELETE FROM db7.T WHERE a BETWEEN V AND V -- note",
        "/* app:web */ SELECT V FROM T UNION ALL SELECT V FROM T", "SELECT /*+ NO_ICP(a) */ V FROM T LIMIT 3 OFFSET 4 /*a='1'*/",
        "CALL T(V, V)", "REPLACE INTO T SET a = V # why\n, b = V", "SELECT CASE WHEN a IS NOT NULL THEN V ELSE V END FROM T",
        "WITH c AS (SELECT V FROM T) SELECT * FROM c WHERE (a, b) IN ((V, 1), (2, 3)) FOR UPDATE",
    ];
    let mut state = 1_u64;
    let mut pick = |from: &[&'static str]| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        from[(state >> 33) as usize % from.len()]
    };
    let statement = |number: usize| {
        let table: String =
            number.to_string().bytes().map(|digit| char::from(digit - b'0' + b'g')).collect();
        let (mut sql, mut word) = (String::new(), String::new());
        for letter in pick(FORMS).chars().chain([' ']) {
            if letter.is_ascii_alphabetic() {
                word.push(letter);
                continue;
            }
            sql += match word.as_str() {
                "V" => pick(VALUES),
                "T" => &table,
                other => other,
            };
            sql.push(letter);
            word.clear();
        }
        sql.trim().to_owned()
    };
    (0..count).map(statement).collect()
}

#[test]
#[ignore = "needs pt-query-digest: run scripts/test"]
fn query_ids_are_equal_on_varied_statements() {
    let written = std::fs::read_to_string(root().join("fixtures/pt/statements.txt")).unwrap();
    let written = written.lines().map(|line| line.replace("\\n", "\n").replace("\\t", "\t"));
    let statements: Vec<_> = written.chain(varied_statements(3000)).collect();
    let entries = statements.iter().enumerate().map(|(at, sql)| {
        format!("# User@Host: u[u] @ h []\n# Query_time: 1  Lock_time: {at} Rows_sent: 0  Rows_examined: 0\nSET timestamp=1768467600;\n{sql};\n")
    });
    let folder = Folder::new();
    let log = folder.write("slow.log", entries.collect::<Vec<_>>().concat());
    let [expected, found] = both_as_json(&[&log, "--limit", "100%"]).map(|report| {
        let classes = report["classes"].as_array().unwrap().iter().map(|class| {
            let first = class["metrics"]["Lock_time"]["min"].as_str().unwrap();
            let first: usize = first.trim_end_matches(".000000").parse().unwrap();
            (first, (class["checksum"].clone(), class["fingerprint"].clone()))
        });
        classes.collect::<BTreeMap<_, _>>()
    });
    let different: Vec<_> = (expected.iter())
        .filter(|(at, (id, _))| found.get(at).is_none_or(|(found, _)| found != id))
        .map(|(at, (_, text))| {
            format!("{}\n  {text}\n  {:?}", statements[*at], found.get(at).map(|found| &found.1))
        })
        .collect();
    assert!(expected.len() > 3000);
    assert!(
        different.is_empty(),
        "{} of {}:\n{}",
        different.len(),
        expected.len(),
        different.join("\n")
    );
}

/// Without the figures that either tool estimates or rounds.
fn exact(value: &Value) -> Value {
    const INEXACT: [&str; 5] = ["pct_95", "median", "stddev", "avg", "histograms"];
    match value {
        Value::Object(fields) => {
            (fields.iter().filter(|(name, _)| !INEXACT.contains(&name.as_str())))
                .map(|(name, value)| (name.clone(), exact(value)))
                .collect()
        }
        Value::Array(items) => items.iter().map(exact).collect(),
        other => other.clone(),
    }
}

fn shop_log(folder: &Folder) -> String {
    let entries = traffic::entries(&traffic::shop(40, 20.0), 0..120, 1).into_iter().enumerate();
    let timed = entries
        .map(|(at, entry)| format!("# Time: 2026-01-15T09:{:02}:00.000000Z\n{entry}", at / 60));
    // The real tool forgets a `use` line that --since passes over.
    let log = timed.collect::<Vec<_>>().concat().replace("use shop;\n", "");
    folder.write("shop.log", log.replace("SET timestamp", "use shop;\nSET timestamp"))
}

#[test]
#[ignore = "needs pt-query-digest: run scripts/test"]
fn flags_choose_the_same_classes_with_the_same_figures() {
    let folder = Folder::new();
    let log = shop_log(&folder);
    for flags in [
        &[][..],
        &["--limit", "100%"],
        &["--limit", "50%"],
        &["--limit=0%"],
        &["--limit", "3", "--outliers", "Query_time:0.00001:100"],
        &["--limit", "4", "--order-by", "Query_time:max"],
        &["--limit", "4", "--order-by", "Query_time:cnt"],
        &["--order-by", "Query_time:max"],
        &["--filter", "$event->{timestamp} > 1768467660"],
        &["--since", "2026-01-15 09:10:00", "--until", "2026-01-15 09:20:00"],
        &["--filter", r#"($event->{user} || "") =~ m/^USER1/i && !($event->{Query_time} < 0.002)"#],
        &[
            "--filter",
            r#"$event->{Bytes} = length($event->{arg}) and $event->{hostname}="db1" and $event->{client}=$event->{ip}"#,
        ],
    ] {
        let [expected, found] =
            both_as_json(&[&[log.as_str()], flags].concat()).map(|report| exact(&report));
        assert_eq!(found["global"], expected["global"], "{flags:?}");
        let [expected, found] =
            [&expected, &found].map(|report| report["classes"].as_array().unwrap());
        assert_eq!(found.len(), expected.len(), "{flags:?}");
        found
            .iter()
            .zip(expected)
            .for_each(|(found, expected)| assert_eq!(found, expected, "{flags:?}"));
    }
}

#[test]
#[ignore = "needs pt-query-digest: run scripts/test"]
fn the_text_report_has_the_same_lines() {
    let folder = Folder::new();
    let log = shop_log(&folder);
    let [expected, found] = [theirs, ours].map(|tool| {
        let report = tool(&[&log, "--limit", "3", "--report-format", "files,header,query_report"]);
        // The last three columns and V/M are estimates, and its sums in floating point can lose a microsecond.
        let lines = report.lines().filter(|line| {
            !line.contains("V/M") && !line.contains("Lock time") && !line.ends_with('#')
        });
        lines
            .map(|line| if line.len() == 74 { &line[..50] } else { line }.to_owned())
            .collect::<Vec<_>>()
    });
    assert_eq!(found.join("\n"), expected.join("\n"));
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn review_and_history_tables_get_the_same_rows() {
    let server = Server::from_env("SLOWLENS_TEST_MARIADB");
    let folder = Folder::new();
    let log = shop_log(&folder);
    let [expected, found] = [("pt_theirs", theirs as fn(&[&str]) -> String), ("pt_ours", ours)].map(|(database, tool)| {
        server.sql(&format!("DROP DATABASE IF EXISTS {database}"));
        let dsn = format!("h=127.0.0.1,P={},u=root,D={database}", server.port);
        let run = || tool(&["--review", &dsn, "--history", &dsn, "--no-report", &log]);
        run();
        server.sql(&format!("ALTER TABLE {database}.query_history ADD hostname_max TEXT, ADD user_max TEXT"));
        run();
        server.sql(&format!(
            "USE {database}; SELECT * FROM query_review ORDER BY 1;
             SELECT checksum, sample, ts_min, ts_max, ts_cnt, Query_time_sum, Query_time_max, Rows_sent_sum, user_max
             FROM query_history ORDER BY 1;
             SELECT table_name, column_name, column_type FROM information_schema.columns
             WHERE table_schema = DATABASE() ORDER BY 1, ordinal_position"
        ))
    });
    assert_eq!(found, expected);
}

#[test]
#[ignore = "needs pt-query-digest: run scripts/test"]
fn real_servers_logs_give_the_same_counts_and_times() {
    for log in [DEMO, MYSQL] {
        let [expected, found] = both_as_json(&[log, "--limit", "100%"]).map(|report| {
            let classes = report["classes"].as_array().unwrap().iter().map(|class| {
                (
                    class["checksum"].to_string(),
                    [&class["query_count"], &class["metrics"]["Query_time"]["sum"]]
                        .map(Value::clone),
                )
            });
            classes.collect::<BTreeMap<_, _>>()
        });
        assert_eq!(found, expected, "{log}");
    }
}
