//! What the text alone decides. The live tests compare the rows.

use std::sync::Arc;

use super::{proposals, unchecked_rewrites};
use crate::findings::findings;
use crate::{
    Column, ColumnKind, Engine, Explained, FindingKind, Index, KeyPart, Query, QuerySample,
    SqlMode, Table, vet,
};

/// Every table has `id`, `n`, `at` and `code`, each with an index, and `plain` without one.
fn table(name: &str) -> Table {
    let text = ColumnKind::String { max_bytes: 80, bytes_per_char: 4, blob: false };
    let columns = [
        ("id", ColumnKind::Integer, "int"),
        ("n", ColumnKind::Integer, "int"),
        ("at", ColumnKind::Scalar, "datetime"),
        ("code", text, "varchar"),
        ("plain", ColumnKind::Scalar, "datetime"),
    ];
    let index = |(column, name): (usize, &str)| Index {
        name: name.into(),
        unique: column == 0,
        parts: Some(vec![KeyPart::whole(column)]),
        ..Index::default()
    };
    let column = |(name, kind, data_type): (&str, ColumnKind, &str)| Column {
        name: name.into(),
        kind,
        data_type: data_type.into(),
        unsigned: false,
        nullable: true,
        collation: (kind == text).then(|| "utf8mb4_general_ci".into()),
    };
    Table {
        database: "shop".into(),
        name: name.into(),
        engine: Engine::InnoDb { page_bytes: 16_384, compact: false },
        rows: None,
        columns: columns.map(column).into(),
        indexes: ["PRIMARY", "by_n", "by_at", "by_code"]
            .into_iter()
            .enumerate()
            .map(index)
            .collect(),
        foreign_keys: Vec::new(),
        is_versioned: false,
        key_range: None,
        row_bytes: None,
        activity: None,
    }
}

fn without_server(sql: &str, rows_examined: Option<f64>) -> Option<(Query, Explained)> {
    let query = Query {
        id: String::new(),
        fingerprint: String::new(),
        sample: QuerySample { sql: sql.into(), database: None, truncated: false },
        calls: 1,
        typical: Vec::new(),
        databases: Vec::new(),
        total_seconds: None,
        rows_examined,
        rows_sent: None,
    };
    let statement = vet(&query.sample, SqlMode::default()).ok()?;
    let tables = statement.tables().into_iter().map(|name| {
        let table = Arc::new(table(&name.table));
        (name, table)
    });
    Some((query, Explained::new(statement, Vec::new(), tables.collect())))
}

/// Each sample with its rewrite, which is empty if there is none.
const CASES: [(&str, &str); 9] = [
    (
        "select * /* all */ from `t` where year(`t`.`at`)='2023'and month(`t`.`at`)=12 for update;",
        "select * /* all */ from `t` where `t`.`at` >= '2023-12-01' and `t`.`at` < '2024-01-01' for update",
    ),
    (
        "UPDATE t SET n = n + 1 WHERE 10 < n + 1 OR code IN (7, 'x')",
        "UPDATE t SET n = n + 1 WHERE n > 9 OR code IN ('7', 'x')",
    ),
    (
        "DELETE FROM t WHERE id BETWEEN 1 AND 9 AND DATE(at) > '2100-02-28'",
        "DELETE FROM t WHERE id BETWEEN 1 AND 9 AND at >= '2100-03-01'",
    ),
    (
        "SELECT 1 FROM t a JOIN u b ON b.id = a.n AND LEFT(b.code, 2) = 'a%'",
        "SELECT 1 FROM t a JOIN u b ON b.id = a.n AND b.code LIKE 'a!%%' ESCAPE '!'",
    ),
    ("WITH t AS (SELECT code AS at FROM u) SELECT * FROM t WHERE DATE(at) = '2023-01-01'", ""),
    ("SELECT * FROM t WHERE CASE WHEN id > 0 AND n + 1 = 2 AND id < 9 THEN 0 ELSE 1 END", ""),
    ("SELECT * FROM t WHERE DATE(at) = '2023-02-29' AND NOT n + 1 = 2", ""),
    ("SELECT * FROM t WHERE DATE(plain) = '2023-02-28'", ""),
    ("SELECT DISTINCT a.* FROM t a JOIN u b ON b.n = a.id ORDER BY a.at LIMIT 5", ""),
];

#[test]
fn only_the_condition_changes() {
    for (sql, expected) in CASES {
        let (query, explained) = without_server(sql, Some(50_000.0)).unwrap();
        let rewrites = unchecked_rewrites(&query, &explained);
        assert_eq!(rewrites.first().map_or("", |rewrite| &rewrite.sql), expected, "{sql}");
    }
}

#[test]
fn without_a_plan_the_log_or_the_keys_tell_what_costs() {
    let check = |filter: &str, rows_examined, expected: &[FindingKind]| {
        let sql = format!("SELECT * FROM t WHERE {filter}");
        let (query, explained) = without_server(&sql, rows_examined).unwrap();
        let kinds: Vec<_> = findings(&query, &explained).iter().map(|found| found.kind).collect();
        assert_eq!(kinds, expected, "{sql}");
    };
    check("code LIKE '%a'", Some(50_000.0), &[FindingKind::LeadingWildcard]);
    check("code LIKE '%a'", Some(50.0), &[]);
    check("code = 7", None, &[FindingKind::ImplicitConversion]);
    check("code = 7 AND n = 1", None, &[]);
    check("ABS(n) = 7 AND id = 1", Some(50_000.0), &[]);
    check("n = '7' AND at > plain + INTERVAL 1 DAY", Some(50_000.0), &[]);
}

#[test]
fn a_statement_with_any_part_missing_causes_no_panic() {
    let mut vetted = 0;
    for (sql, _) in CASES {
        for start in 0..sql.len() {
            for end in [start + 1, start + 4, start + 9, sql.len()] {
                let damaged = format!("{}{}", &sql[..start], sql.get(end..).unwrap_or_default());
                let Some((query, explained)) = without_server(&damaged, None) else { continue };
                findings(&query, &explained);
                proposals(&query, &explained);
                vetted += 1;
            }
        }
    }
    assert!(vetted > 1000, "{vetted}");
}
