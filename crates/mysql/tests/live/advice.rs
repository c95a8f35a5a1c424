//! The advice is the expected one, the server accepts it, and it cures what was found.

use slowlens_advisor::FindingKind::*;

use crate::sandbox::{advise, all_sandboxes, assert_note, kinds, sandboxes};

const TICKETS: &str = "
    CREATE TABLE tickets (id INT PRIMARY KEY, queue INT, state VARCHAR(9), owner INT, opened INT,
                          code VARCHAR(9));
    INSERT INTO tickets
    SELECT n, n % 7, IF(n % 100 = 0, 'stuck', 'done'), n % 997, n * 37 % 10007, n FROM numbers;
    CREATE TABLE queues (id INT PRIMARY KEY, name VARCHAR(9));
    INSERT INTO queues SELECT n, n FROM numbers WHERE n < 8;
    ANALYZE TABLE tickets, queues";

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn each_kind_of_query_gets_its_columns() {
    for db in all_sandboxes("columns", TICKETS).await {
        for (sql, expected) in [
            ("SELECT * FROM tickets t WHERE t.state = 'stuck' FOR UPDATE", "state"),
            ("SELECT * FROM tickets WHERE opened < 900 && queue = 3", "queue opened"),
            ("SELECT * FROM tickets WHERE opened > 5 AND owner < 20", "owner"),
            ("SELECT * FROM tickets WHERE queue IN (1, 2) AND opened < 900", "queue opened"),
            (
                "SELECT opened AS o FROM tickets WHERE queue = 1 ORDER BY o DESC, id DESC LIMIT 5",
                "queue opened",
            ),
            ("SELECT queue, MAX(opened) FROM tickets GROUP BY 1", "queue opened"),
            ("SELECT * FROM tickets WHERE owner = 5 || code = '77'", "code, owner"),
            ("UPDATE tickets SET queue = 1 WHERE owner = 5 AND state = 'done'", "owner state"),
            ("DELETE FROM tickets WHERE opened < 5000 ORDER BY opened LIMIT 10", "opened"),
        ] {
            let advice = db.advise(&[sql]).await;
            let mut keys: Vec<_> = advice.indexes.iter().map(|i| i.columns.join(" ")).collect();
            keys.sort();
            assert_eq!(keys.join(", "), expected, "{:#?}", advice.queries);
        }
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn one_index_serves_several_queries_and_cures_them() {
    let queries = [
        "SELECT * FROM tickets WHERE queue = 2 AND state = 'stuck'",
        "SELECT * FROM tickets WHERE state = 'done' AND queue = 2 ORDER BY opened LIMIT 10",
        "SELECT * FROM tickets WHERE queue = 3",
    ];
    for mut db in sandboxes("shared", TICKETS).await {
        let before = db.advise(&queries).await;
        assert_eq!(kinds(&before.queries[1]), [FullScan, Filesort]);
        assert_eq!(before.indexes[0].classes, queries);
        assert_eq!(before.indexes[0].rows_before, Some(10_000));
        assert_eq!(
            db.apply(&before).await,
            ["`tickets` ADD INDEX `idx_queue_state_opened` (`queue`, `state`, `opened`)"]
        );
        let after = db.advise(&queries).await;
        assert!(after.indexes.is_empty() && after.drops.is_empty(), "{after:#?}");
        assert!(after.queries.iter().all(|query| query.findings.is_empty()), "{after:#?}");
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn a_query_without_an_index_is_told_why() {
    let long_or = format!("SELECT * FROM tickets WHERE owner = 1{}", " OR queue = 1".repeat(700));
    let cases = [
        ("SELECT * FROM tickets WHERE state = 'done'", "match 99%", &[FullScan][..]),
        (
            "SELECT * FROM tickets WHERE code < 77",
            "compared with a number",
            &[FullScan, ImplicitConversion],
        ),
        (
            "SELECT * FROM tickets WHERE code LIKE '%7'",
            "starts with a wildcard",
            &[FullScan, LeadingWildcard],
        ),
        (
            "SELECT * FROM tickets WHERE CRC32(owner) = 7",
            "owner is wrapped",
            &[FullScan, NonSargable],
        ),
        ("SELECT * FROM tickets WHERE owner = 1 XOR queue = 1", "cannot read", &[FullScan]),
        (&long_or, "No index helps", &[FullScan]),
        ("SELECT * FROM tickets ORDER BY id DESC LIMIT 3", "No new index", &[]),
        ("SELECT * FROM tickets ORDER BY id LIMIT 9000, 3", "OFFSET", &[FullIndexScan, DeepOffset]),
        ("SELECT * FROM queues ORDER BY name", "has only about 7 rows", &[]),
        ("SELECT * FROM shown WHERE owner = 1", "no base table", &[FullScan]),
        (
            "SELECT * FROM tickets a JOIN tickets b ON a.owner < b.opened",
            "several tables",
            &[FullScan, JoinWithoutIndex],
        ),
        (
            "SELECT (SELECT SUM(opened) FROM tickets WHERE queue <> q.id) FROM queues q",
            "several tables",
            &[FullScan, DependentSubquery],
        ),
    ];
    let schema = format!("{TICKETS}; CREATE VIEW shown AS SELECT * FROM tickets");
    for db in sandboxes("notes", &schema).await {
        let advice = db.advise(&cases.map(|case| case.0)).await;
        assert_eq!(advice.indexes, []);
        for (query, (_, note, findings)) in advice.queries.iter().zip(cases) {
            assert_note(query, note);
            assert_eq!(kinds(query), findings, "{query:#?}");
        }
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn odd_names_and_long_columns_give_valid_ddl() {
    let long = "c".repeat(64);
    let schema = format!(
        "CREATE TABLE `o``dd` (id INT PRIMARY KEY, `order` INT, url TEXT, doc JSON, {long} INT,
                               other INT, KEY idx_order (other));
         INSERT INTO `o``dd` SELECT n, n, CONCAT(REPEAT('a', 40), n), '[]', n, n FROM numbers;
         ANALYZE TABLE `o``dd`"
    );
    let by_long = format!("SELECT * FROM `o``dd` WHERE {long} = 5");
    for mut db in all_sandboxes("ddl", &schema).await {
        let queries = [
            "SELECT * FROM `o``dd` WHERE `order` = 5",
            r"SELECT * FROM `o``dd` WHERE url = 'it\'s; -- '",
            "SELECT * FROM `o``dd` WHERE doc = '1'",
            &by_long,
        ];
        let advice = db.advise(&queries).await;
        assert_eq!(
            db.apply(&advice).await,
            [
                &format!("`o``dd` ADD INDEX `idx_{}` (`{long}`)", &long[..60]),
                "`o``dd` ADD INDEX `idx_order_2` (`order`)",
                "`o``dd` ADD INDEX `idx_url` (`url`(48))",
            ]
        );
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn a_large_table_is_sampled_from_end_to_end() {
    let schema = "
        CREATE TABLE jobs (id INT PRIMARY KEY, late INT);
        INSERT INTO jobs SELECT b.n * 10000 + a.n, b.n > 29 FROM numbers b STRAIGHT_JOIN numbers a
        WHERE b.n <= 30;
        ANALYZE TABLE jobs";
    for db in sandboxes("sampled", schema).await {
        let advice = db.advise(&["SELECT * FROM jobs WHERE late = 1"]).await;
        let index = advice.indexes.first().unwrap_or_else(|| panic!("{advice:#?}"));
        assert!((7000..13_000).contains(&index.rows_after.unwrap()), "{index:#?}");
        assert!(index.reason.contains("sample of 100,000 rows"), "{index:#?}");
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn rows_that_the_sample_misses_are_known_from_the_log() {
    let schema = "
        CREATE TABLE jobs (id INT PRIMARY KEY, queue INT, added INT, body INT);
        INSERT INTO jobs SELECT b.n * 10000 + a.n, a.n % 4, b.n * 10000 + a.n, 0
        FROM numbers b STRAIGHT_JOIN numbers a WHERE b.n <= 30;
        ANALYZE TABLE jobs";
    for db in sandboxes("newest", schema).await {
        let mut newest = db.query("SELECT * FROM jobs WHERE queue = 1 AND added > 309600");
        newest.rows_sent = Some(100.0);
        let advice = advise(&db.url, vec![newest]).await;
        let index = advice.indexes.first().unwrap_or_else(|| panic!("{advice:#?}"));
        assert_eq!(
            (index.columns.join(", "), index.rows_after),
            ("queue, added".into(), Some(100))
        );
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn only_indexes_that_nothing_needs_are_dropped() {
    let schema = "
        CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT, c INT, d INT, e INT, u INT, f INT, g INT,
            KEY twin_1 (a), KEY twin_2 (a), KEY start (b), KEY b_a (b, a),
            KEY sorts (c), KEY c_a (c, a), KEY hinted (d), KEY d_a (d, a),
            KEY joined (e), KEY e_a (e, a), UNIQUE KEY uq (u), KEY u_a (u, a),
            CONSTRAINT parent FOREIGN KEY (f) REFERENCES numbers (n));
        INSERT INTO t SELECT n, n, n, n % 5, n, n, n, 1 + n % 3, n FROM numbers;
        ANALYZE TABLE t";
    let queries = [
        "SELECT * FROM t WHERE c = 1 ORDER BY id LIMIT 5",
        "SELECT SLEEP(1) FROM t FORCE INDEX (hinted) WHERE d = 1",
        "SELECT * FROM t JOIN numbers ON n = a WHERE e = 1 ORDER BY t.id",
        "SELECT * FROM t WHERE f = 1 ORDER BY g LIMIT 5",
    ];
    for mut db in all_sandboxes("drops", schema).await {
        let advice = db.advise(&queries).await;
        assert!(advice.indexes[0].explanation().contains("Renaming parent to itself keeps it"));
        assert_eq!(
            db.apply(&advice).await,
            [
                "`t` ADD INDEX `idx_f_g` (`f`, `g`), RENAME INDEX `parent` TO `parent`",
                "`t` DROP INDEX `parent`",
                "`t` DROP INDEX `start`",
                "`t` DROP INDEX `twin_2`"
            ]
        );
    }
}
