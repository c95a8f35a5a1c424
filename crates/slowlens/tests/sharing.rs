//! The formats that leave the machine, and `--redact`.

mod common;

use std::fs;

use common::traffic::{Query, log, query, shop};
use common::{Folder, succeed};

const DEMO: [&str; 3] = ["fixtures/demo/slow.log", "--schema", "fixtures/demo/schema.sql"];

#[test]
fn markdown_and_csv_of_the_demo() {
    for format in ["markdown", "csv"] {
        insta::assert_snapshot!(
            format,
            succeed(&[&DEMO[..], &["--limit", "2", "--format", format]].concat(), "")
        );
    }
}

#[test]
fn the_file_of_the_top_50_stays_under_2_mb_whatever_the_statements() {
    let lengthen = |query: Query| Query {
        sql: format!("{}{}", query.sql, " OR '<' < a".repeat(1500)),
        ..query
    };
    let mut text = log(&shop(60, 0.1), 0..80_000, 1);
    text += &log(
        &shop(60, 1.0)
            .into_iter()
            .map(|query| Query { per_second: 1.0, median_millis: 9e4, ..lengthen(query) })
            .collect::<Vec<_>>(),
        0..4,
        2,
    );
    let file = succeed(&["--format", "html"], text);
    assert!(file.len() < 2_000_000, "{}", file.len());
    assert_eq!(file.matches("id=\"class-").count(), 50);
}

/// Every private part has `zq`, `4711` or the client's address in it.
fn private_log() -> String {
    let scans = [
        "SELECT * FROM clients WHERE status = 'zq' /*route='zq'*/",
        "SELECT * FROM clients WHERE name = 'O''Hara \"zq' -- zq\n AND id > 4711",
        "SELECT * FROM clients WHERE name LIKE '%zq%'",
        "SELECT * FROM clients WHERE email = 4711",
        "SELECT * FROM clients WHERE LEFT(email, 4) = 'zqzq'",
        "SELECT * FROM orders WHERE DATE(created_at) = '4711-01-15'",
        "SELECT * FROM orders ORDER BY id LIMIT 47110, 5",
        "SELECT * FROM clients WHERE name = 'O'zq O'zq'",
        "GRANT SELECT ON shop.* TO zq@'10.0.0.9'",
    ];
    let queries = scans.map(|sql| Query { rows_examined: 300_000, ..query(sql, 1.0, 100.0) });
    log(&queries, 0..10, 1).replace("user", "zq")
}

#[track_caller]
fn assert_is_redacted(text: &str) {
    // Figures, ids and hashes may have any digits and letters, so the marks are looked for with their neighbours.
    for mark in [
        "'zq", "zq'", "%zq", " zq", ">zq", "\"zq", "zq0", "Hara", " 4711", "4711-", "4712-",
        ">4711", "47,110", "10.0.0.",
    ] {
        assert!(
            !text.contains(mark),
            "{mark}: {}",
            &text[text.floor_char_boundary(text.find(mark).unwrap_or(0).saturating_sub(200))..]
                [..210]
        );
    }
    assert!(text.contains("clients"));
}

#[test]
fn nothing_private_is_in_any_redacted_output() {
    let folder = Folder::new();
    let (path, empty) = (
        folder.write("slow.log", private_log()),
        folder.write("before.log", log(&shop(1, 1.0), 0..10, 1)),
    );
    let with_advice = [&path, "--schema", DEMO[2], "--limit", "all"];
    let plain = succeed(&[&["advise"], &with_advice[..]].concat(), "");
    assert!(plain.contains("LIKE 'zqzq%'") && plain.contains("'4711-01-16"), "{plain}");
    for format in ["text", "json", "markdown", "csv", "html"] {
        for command in [
            &[&["digest"], &with_advice[..]].concat()[..],
            &[&["advise"], &with_advice[..]].concat(),
            &["diff", &empty, &path, "--limit", "all"],
        ] {
            assert_is_redacted(&succeed(
                &[command, &["--redact", "--format", format]].concat(),
                "",
            ));
        }
    }
    let migration =
        succeed(&[&["advise", "--redact", "--format", "sql"], &with_advice[..]].concat(), "");
    assert_is_redacted(&migration);
    assert!(migration.contains("ADD INDEX `idx_status"), "{migration}");
}

#[test]
fn a_redacted_ingest_keeps_it_out_of_the_store() {
    let (folder, text) = (Folder::new(), private_log());
    let store = folder.path("store");
    succeed(&["ingest", "--redact", "--store", &store], &text);
    assert_is_redacted(
        &String::from_utf8_lossy(&fs::read(&store).unwrap())
            .replace(char::REPLACEMENT_CHARACTER, "?"),
    );
    assert_eq!(common::digest(&["--store", &store], ""), common::digest(&["--redact"], &text));
    assert!(succeed(&["ingest", "--store", &store], &text).contains("added 0 events"));
}
