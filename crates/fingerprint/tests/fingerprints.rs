use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use slowlens_fingerprint::{ClassId, Fingerprinter, NameDigits, mask_passwords, tables};

fn fingerprint(sql: &str, digits: NameDigits) -> String {
    String::from_utf8_lossy(Fingerprinter::new(digits).fingerprint(sql.as_bytes()).text)
        .into_owned()
}

#[track_caller]
fn check(statements: &[&str], expected: &str) {
    for sql in statements {
        assert_eq!(fingerprint(sql, NameDigits::Keep), expected, "{sql}");
    }
}

#[test]
fn ids_never_change() {
    let id =
        |sql: &str| Fingerprinter::new(NameDigits::Keep).fingerprint(sql.as_bytes()).id.to_string();
    assert_eq!(id("SELECT * FROM clients WHERE status = 'late'"), "7e44997770672227");
    assert_eq!(id("INSERT INTO t (a, b) VALUES (1, NOW()), (2, NOW())"), "9ff46f0cc3ca2f63");
    assert_eq!(ClassId::of(b"").to_string(), "2d06800538d394c2");
    assert_eq!("00000000000000ff".parse(), Ok(ClassId(255)));
    assert!("+0000000000000ff".parse::<ClassId>().is_err());
}

#[test]
fn double_quotes_around_a_table_show_that_they_hold_names() {
    // Each is met often enough for its skeleton to be remembered.
    let mut fingerprinter = Fingerprinter::new(NameDigits::Keep);
    for table in ["users", "users", "users", "teams"] {
        let sql = format!(r#"SELECT "t"."a" FROM "{table}" "t" WHERE "b c" = 'x'"#);
        let expected = format!("select t.a from {table} t where `b c` = ?");
        assert_eq!(fingerprinter.fingerprint(sql.as_bytes()).text, expected.as_bytes());
        assert_eq!(tables(sql.as_bytes())[0].table, table);
    }
    check(&[r#"INSERT INTO shop."t" ("a") VALUES (1)"#], "insert into shop.t(a) values (?+)");
    check(&[r#"SELECT TRIM("a" FROM "b") FROM t"#], "select trim(? from ?) from t");
    check(&[r#"PREPARE s FROM "SELECT 1""#], "prepare s from ?");
}

#[test]
fn the_names_of_savepoints_do_not_matter() {
    check(&["SAVEPOINT `s1_x1`", "savepoint b;"], "savepoint ?");
    check(&["RELEASE SAVEPOINT a"], "release savepoint ?");
    check(&["ROLLBACK TO SAVEPOINT a"], "rollback to savepoint ?");
    check(&["ROLLBACK TO a"], "rollback to ?");
    check(&["SAVEPOINT a; DO 1"], "savepoint a; do ?");
}

#[test]
fn a_bulk_update_of_any_size_has_the_class_of_one_row() {
    let update = |rows: usize| {
        let [a, b] = ["WHEN (t.id = 1) THEN 'x' ", "WHEN 1 THEN NULL "].map(|arm| arm.repeat(rows));
        format!("UPDATE t SET a = CASE {a}ELSE NULL END, b = (CASE id {b}END) WHERE id IN (1)")
    };
    check(
        &[&update(1), &update(2), &update(3), &update(50_000)],
        "update t set a = case when (t.id = ?) then ? else ? end, b = (case id when ? then ? end) where id in (?+)",
    );
    for kept in [
        "select case a when ? then ? when ? then ? end",
        "update t set a = case when b then ? when c then ? end",
        "update t set a = ? where b = case a when ? then ? when ? then ? end",
    ] {
        check(&[kept], kept);
    }
}

#[test]
fn spacing_case_comments_and_backticks_do_not_matter() {
    check(
        &[
            "SELECT COUNT( * ),`t`.`A` FROM `t` WHERE(a<>1);",
            "/* it's */ select count (*) , t . a -- x\nfrom t # y\r\nwhere ( a != 2 ) ; ",
        ],
        "select count(*), t.a from t where (a != ?)",
    );
    check(&["SELECT `a b`, `5`, `null` FROM t"], "select `a b`, `5`, null from t");
}

#[test]
fn every_kind_of_literal_is_one_mark() {
    let values = [
        "1",
        "-1",
        "+ 1.5e3",
        "- -2",
        ".5",
        "0xff",
        "x'ff'",
        "B'01'",
        "N'a'",
        "_utf8mb4'a'",
        "_binary 'a'",
        "_binary 0xff",
        "_latin1 x'ff'",
        "'a''b'",
        "\"a\\\"\"",
        "NULL",
        "\\N",
        "TRUE",
        "false",
        "?",
        "'C:\\'",
    ];
    for value in values {
        check(&[&format!("SELECT a FROM t WHERE b = {value}")], "select a from t where b = ?");
    }
}

#[test]
fn a_sign_after_an_operand_is_an_operator() {
    check(
        &["SELECT a-1, f(b) -2, 3 - -4, t.limit - 5"],
        "select a - ?, f(b) - ?, ? - ?, t.limit - ?",
    );
    check(&["SELECT -1, (-2) WHERE a BETWEEN -3 AND -4"], "select ?, (?) where a between ? and ?");
}

#[test]
fn tests_for_null_and_truth_keep_their_word() {
    check(
        &["a IS NULL OR b IS NOT NULL OR c IS NOT TRUE"],
        "a is null or b is not null or c is not true",
    );
    check(&["CREATE TABLE t (a INT NOT NULL)"], "create table t(a int not null)");
}

#[test]
fn in_lists_of_any_length_share_a_class() {
    check(&["a IN (7)", "a IN(7, -8, 'x)', NULL)"], "a in (?+)");
    check(&["(a, b) IN ((1, 2))", "(a, b) IN ((1, 2), (3, 4))"], "(a, b) in ((?, ?))");
    check(&["a IN (UNHEX('0'))", "a IN (UNHEX('0'), UNHEX('1'), UNHEX('2'))"], "a in (unhex(?))");
    check(&["a IN (b, 1, 2, c)"], "a in (b, ?, c)");
    check(&["a IN (SELECT b FROM t WHERE c IN (1, 2))"], "a in (select b from t where c in (?+))");
}

#[test]
fn the_first_row_stands_for_all() {
    check(
        &[
            "INSERT INTO t VALUES (1, DEFAULT)",
            "INSERT INTO t VALUES(1,'a'),(2,')') /* ( */, (f(3), `)`)",
        ],
        "insert into t values (?+)",
    );
    check(&["INSERT INTO t VALUES ROW(1), ROW(2)"], "insert into t values row (?+)");
    check(
        &[
            "INSERT INTO t (a) VALUES (1, NOW()), (2, NOW()) ON DUPLICATE KEY UPDATE a = IF(b, VALUES(a), (c))",
        ],
        "insert into t(a) values (?, now()) on duplicate key update a = if(b, values(a), (c))",
    );
}

#[test]
fn code_in_comments_counts() {
    check(&["SELECT /*!40001 SQL_NO_CACHE */ 1", "SELECT SQL_NO_CACHE 2"], "select sql_no_cache ?");
    check(&["SELECT /*+ MAX_EXECUTION_TIME(5) */ 1"], "select max_execution_time(?) ?");
}

#[test]
fn each_administrator_command_is_a_class() {
    check(
        &["# administrator command: Init DB;", "# administrator command: Init DB"],
        "administrator command: Init DB",
    );
}

#[test]
fn digits_in_names_fold_on_request() {
    let sql = "SELECT SHA1(c1) FROM `orders_001`, 2024_x";
    assert_eq!(fingerprint(sql, NameDigits::Keep), "select sha1(c1) from orders_001, 2024_x");
    assert_eq!(fingerprint(sql, NameDigits::Fold), "select sha1(c?) from orders_?, ?_x");
}

#[test]
fn a_fingerprint_has_a_bounded_length() {
    let text = fingerprint(&format!("SELECT {}", "a + ".repeat(400_000)), NameDigits::Keep);
    assert_eq!(text.len(), (1 << 20) + 3);
}

fn fragments() -> impl Strategy<Value = String> {
    let pieces = [
        "(",
        ")",
        ",",
        " ",
        "'",
        "\"",
        "`",
        "\\",
        "-",
        "+",
        "1",
        ".",
        "e",
        "x",
        "in",
        " IN ",
        " VALUES ",
        "row",
        "/*",
        "*/",
        "/*!",
        "#",
        "\n",
        "null",
        "_binary",
        "password",
        " identified by ",
        "=",
        " from ",
        "select ",
        "with ",
        " as ",
        "insert ",
        "@",
        ";",
        "?",
    ];
    prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..40)
        .prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_reused_fingerprinter_gives_what_a_new_one_gives(first in fragments(), second in fragments()) {
        let mut reused = Fingerprinter::new(NameDigits::Keep);
        reused.fingerprint(first.as_bytes());
        prop_assert_eq!(reused.fingerprint(second.as_bytes()).text, &fingerprint(&second, NameDigits::Keep).into_bytes()[..]);
    }

    #[test]
    fn tables_come_from_the_statement(sql in fragments()) {
        for name in tables(&mask_passwords(sql.as_bytes())) {
            prop_assert!(name.table.contains(['`', '"']) || sql.contains(&name.table) || name.table.contains("secret"));
        }
    }

    #[test]
    fn the_content_of_a_string_never_matters(content in any::<String>()) {
        let sql = format!("SELECT a FROM t WHERE b = '{}' AND c = 1", content.replace('\\', "\\\\").replace('\'', "''"));
        prop_assert_eq!(fingerprint(&sql, NameDigits::Keep), "select a from t where b = ? and c = ?");
    }
}
