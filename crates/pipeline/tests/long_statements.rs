//! A statement longer than the reader keeps must give what a short one of its shape gives.

mod common;

use common::read_in;
use slowlens_fingerprint::LONG_SQL_BYTES;

/// The start, a part to repeat, and the end.
const SHAPES: [[&str; 3]; 4] = [
    [
        "INSERT INTO t VALUES (1, 'a')",
        ",(2, 'it\\'s a long way (to go);\n')",
        " ON DUPLICATE KEY UPDATE a = 1",
    ],
    ["SELECT a FROM t WHERE b IN ('a'", ", '0123456789abcdef0123456789abcdef'", ") ORDER BY c"],
    ["UPDATE t SET a = '", "text with \\\\ and \\' and '' in it; ", "' WHERE b = 1"],
    ["UPDATE t SET a = 0x", "0123456789abcdef", " WHERE b = 1"],
];

fn check(wrap: impl Fn(&str) -> String, [start, part, end]: [&str; 3], damage: &str) {
    let log = |repeats: usize| wrap(&[start, &part.repeat(repeats), end].concat());
    let short = read_in((log(2) + &wrap("COMMIT")).as_bytes(), 1 << 16, 1);
    let long = log(LONG_SQL_BYTES * 5 / 4 / part.len());
    let outcome = read_in([&*long, &wrap("COMMIT"), damage].concat().as_bytes(), 1 << 16, 2);

    assert_eq!(outcome.each(|event| &event.fingerprint), short.each(|event| &event.fingerprint));
    let sql = &outcome.events[0].sql;
    assert!(sql.len() < LONG_SQL_BYTES && sql.starts_with(&[start, &part.repeat(10_000)].concat()));
    assert_eq!(outcome.notices[0].offset_bytes, Some((long.len() + wrap("COMMIT").len()) as u64));
}

#[test]
fn in_a_slow_log() {
    for shape in SHAPES {
        check(
            |sql| format!("# Query_time: 1\nSET timestamp=1;\n{sql};\n"),
            shape,
            "# Query_time: x\nb;\n",
        );
    }
}

#[test]
fn in_a_general_log() {
    check(|sql| format!("2026-01-15T09:00:00Z\t1 Query\t{sql}\n"), SHAPES[0], "2026-01-");
}

#[test]
fn in_a_table_export_and_a_binary_log() {
    check(|sql| format!("query_time,sql_text\n1,\"{sql}\"\n"), SHAPES[1], "1,\"");
    let heading = "#260115 11:00:00 server id 1  end_log_pos 9\tQuery\n";
    check(|sql| format!("{heading}{sql}\n/*!*/;\n"), SHAPES[3], heading);
}
