use slowlens_fingerprint::tables;

#[track_caller]
fn check(sql: &str, expected: &str) {
    let names: Vec<String> = tables(sql.as_bytes())
        .into_iter()
        .map(|name| {
            name.database
                .map_or(name.table.clone(), |database| format!("{database}.{}", name.table))
        })
        .collect();
    assert_eq!(names.join(" "), expected, "{sql}");
}

#[test]
fn queries() {
    check(
        "SELECT a, b FROM `Orders` o, crm.`my``t` AS c, o2 WHERE x IN (1, 2) ORDER BY a, b",
        "Orders crm.my`t o2",
    );
    check(
        "SELECT * FROM a LEFT JOIN b USING (id, k) JOIN (c, d) ON f(x, y), e FOR UPDATE",
        "a b c d e",
    );
    check(
        "SELECT (SELECT 1 FROM a), x FROM (SELECT y, z FROM b) d, a UNION SELECT 1, k FROM c",
        "a b c",
    );
    check("SELECT STRAIGHT_JOIN a FROM t FORCE INDEX FOR ORDER BY (i, j), u", "t u");
    check("SELECT EXTRACT(DAY FROM d), t.from, u FROM DUAL", "");
    check("SELECT * FROM t, JSON_TABLE(doc, '$' COLUMNS (a INT PATH '$')) j", "t");
    check(
        "WITH RECURSIVE r (n) AS (SELECT 1 FROM a), s AS (SELECT n FROM r) SELECT * FROM s JOIN b",
        "a b",
    );
}

#[test]
fn writes() {
    check(
        "INSERT IGNORE INTO t (a, b) VALUES (1, 2), (3, 4) ON DUPLICATE KEY UPDATE a = 1, b = 2",
        "t",
    );
    check("REPLACE t SELECT REPLACE(a, b, c) FROM u", "t u");
    check("INSERT INTO t SELECT * FROM u ON DUPLICATE KEY UPDATE a = 1, b = 2", "t u");
    check("UPDATE LOW_PRIORITY a, b JOIN c ON x SET a.x = 1, y = 2", "a b c");
    check("DELETE l FROM ledger l JOIN voids v ON v.id = l.id", "ledger voids");
    check("LOAD DATA LOCAL INFILE 'f' INTO TABLE t (a, b)", "t");
}

#[test]
fn definitions_and_others() {
    check("CREATE TEMPORARY TABLE IF NOT EXISTS t (a INT, b INT) AS SELECT * FROM u", "t u");
    check("ALTER TABLE t ADD a INT, ADD b INT", "t");
    check("DROP TABLE IF EXISTS a, b", "a b");
    check("CREATE INDEX i ON t (a)", "t");
    check("TRUNCATE TABLE t", "t");
    check("SHOW FULL FIELDS FROM t", "t");
    check("SHOW CREATE TABLE t", "t");
    check("SHOW TABLES FROM shop", "");
    check("SHOW TABLE STATUS", "");
}
