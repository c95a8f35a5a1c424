use super::*;

fn sent(sql: &str, mode: &str) -> Result<String, Refusal> {
    vet_sql(sql, SqlMode::from_setting(mode)).map(|statement| statement.sql)
}

#[track_caller]
fn check(sql: &str, expected: &str) {
    assert_eq!(sent(sql, "").as_deref(), Ok(expected));
}

#[track_caller]
fn refused(sql: &str, expected: Refusal) {
    assert_eq!(sent(sql, ""), Err(expected), "{sql}");
}

#[test]
fn comments_are_not_sent() {
    check("/* app */ SELECT t.a, x'0F' FROM t -- end\n;", "SELECT `t`.`a`, x'0F' FROM t");
    check(
        "SELECT /*!40001 SQL_NO_CACHE */ COUNT (*) FROM t",
        "SELECT SQL_NO_CACHE COUNT(*) FROM t",
    );
    check("SELECT 1 --/**/2", "SELECT 1 - - 2");
    check("SELECT /*!99999 ' */ ; DROP TABLE t; ' */", "SELECT ' */ ; DROP TABLE t; '");
    check("SELECT /*+ BKA(t) */ 1", "SELECT /*+ BKA ( t ) */ 1");
}

#[test]
fn a_write_becomes_the_select_of_its_rows() {
    check(
        "UPDATE IGNORE t SET a = f(), b = (SELECT 1 LIMIT 1) WHERE c = 1 LIMIT 5",
        "SELECT * FROM t WHERE c = 1 LIMIT 5",
    );
    check(
        "UPDATE t SET a = 1 + (SELECT MAX(b) FROM u WHERE c = d) WHERE e = 1",
        "SELECT *, (SELECT MAX(b) FROM u WHERE c = d) FROM t WHERE e = 1",
    );
    check(
        "INSERT INTO t (a, value) SELECT a, b FROM u JOIN v ON c ON DUPLICATE KEY UPDATE a = f()",
        "SELECT a, b FROM u JOIN v ON c",
    );
    check("REPLACE t (SELECT a FROM u)", "(SELECT a FROM u)");
    check("DELETE QUICK FROM t ORDER BY a RETURNING f()", "SELECT * FROM t ORDER BY a");
    check("DELETE t.* FROM t JOIN u USING (a)", "SELECT * FROM t JOIN u USING(a)");
    check("DELETE FROM t USING t, u WHERE a = b", "SELECT * FROM t, u WHERE a = b");
    check(
        "WITH c (a) AS (SELECT 1) UPDATE t, c SET b = a",
        "WITH c(a) AS(SELECT 1) SELECT * FROM t, c",
    );
}

#[test]
fn locking_clauses_are_removed() {
    check("SELECT a FROM t FOR UPDATE OF t, s.u SKIP LOCKED", "SELECT a FROM t");
    check("SELECT (SELECT a FROM t LOCK IN SHARE MODE WAIT 9)", "SELECT(SELECT a FROM t)");
    check("(SELECT a FROM t) FOR UPDATE NOWAIT", "(SELECT a FROM t)");
}

#[test]
fn only_listed_functions_pass() {
    for (call, name) in [
        ("SLEEP(1)", "SLEEP"),
        ("get_lock /**/ ('a', 9)", "get_lock"),
        ("`abs`(1)", "abs"),
        ("shop.abs(1)", "abs"),
        ("shop . abs (1)", "abs"),
        ("1 /*!50000 + f() */", "f"),
        ("1 /*M!100000 + f*/()", "f"),
    ] {
        refused(&format!("SELECT * FROM (SELECT {call}) d"), Refusal::Function(name.into()));
    }
}

#[test]
fn side_effects_are_refused() {
    refused("SELECT 1; DROP TABLE t", Refusal::SeveralStatements);
    refused("ANALYZE SELECT 1", Refusal::OtherStatement);
    refused("INSERT INTO t VALUES ((SELECT 1))", Refusal::OtherStatement);
    refused("INSERT INTO t SELECT SLEEP(1)", Refusal::Function("SLEEP".into()));
    refused("UPDATE t SET a = (SELECT f() FROM u)", Refusal::Function("f".into()));
    refused("SELECT 1e0INTO OUTFILE 'f'", Refusal::Clause("INTO"));
    refused("SELECT @a := 1", Refusal::UserVariable);
    refused("SELECT NEXT VALUE FOR s", Refusal::Sequence);
    refused("SELECT s.nextval", Refusal::Sequence);
    refused("SELECT /*+ MAX_EXECUTION_TIME(0) */ 1", Refusal::LiftsLimits("MAX_EXECUTION_TIME"));
    refused("SET STATEMENT a = 0 FOR SELECT 1", Refusal::LiftsLimits("SET STATEMENT"));
    refused("SELECT /*+ BKA(`*/ ; DO 1; /*`) */ 1", Refusal::Malformed);
}

#[test]
fn incomplete_text_is_refused() {
    refused("", Refusal::OtherStatement);
    refused("SELECT 'a", Refusal::Malformed);
    refused("SELECT (1", Refusal::Malformed);
    refused("(UPDATE t SET a = 1)", Refusal::Malformed);
    refused("SELECT a FROM t WHERE b = ?", Refusal::Placeholder);
    refused(&format!("SELECT {}1", "(".repeat(100_000)), Refusal::TooLarge);
    let sample = QuerySample { sql: "SELECT 1".into(), database: None, truncated: true };
    assert_eq!(vet(&sample, SqlMode::default()).unwrap_err(), Refusal::Truncated);
}

#[test]
fn quotes_are_read_in_the_mode_of_the_server() {
    let sql = r"SELECT 'a\'; DROP TABLE t; -- '";
    check(sql, sql);
    assert_eq!(sent(sql, "NO_BACKSLASH_ESCAPES"), Err(Refusal::SeveralStatements));
    assert_eq!(sent(r#"SELECT "f"()"#, "ANSI_QUOTES"), Err(Refusal::Function("f".into())));
    assert_eq!(sent(r#"SELECT "a\";`""#, "ANSI_QUOTES").unwrap(), r#"SELECT `a\";```"#);
}

#[test]
fn tables_are_found_wherever_they_stand() {
    let sql = "SELECT x, y FROM a USE INDEX FOR ORDER BY (i), (b AS q, s.c) JOIN .d ON f.g = 1, e \
               WHERE z IN (SELECT 1 FROM f) OR z IN (TABLE g)";
    let tables = vet_sql(sql, SqlMode::default()).unwrap().tables();
    let names: Vec<_> = tables.iter().map(|name| name.table.as_str()).collect();
    assert_eq!(names, ["a", "b", "d", "e", "f", "g", "c"]);
    assert_eq!(tables[1].alias.as_deref(), Some("q"));
}
