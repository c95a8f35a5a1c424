//! A rewrite runs as printed and returns the same rows, on values at the edges of every rule.

use slowlens_advisor::FindingKind::{self, *};
use slowlens_advisor::{Query, QueryAdvice};

use crate::sandbox::{self, Sandbox, kinds, sandboxes};

const VISITS: &str = "
    SET sql_mode = '';
    CREATE TABLE visits (
        id INT PRIMARY KEY, site INT, at DATETIME(6), day DATE, seen TIMESTAMP NULL, cents INT,
        stock INT UNSIGNED, ratio DOUBLE, phone VARCHAR(20), email VARCHAR(40),
        token VARCHAR(20) COLLATE utf8mb4_bin, legacy VARCHAR(20) CHARACTER SET latin1,
        plain DATETIME, mark INT,
        KEY (site), KEY (at), KEY (day), KEY (seen), KEY (cents), KEY (stock), KEY (ratio),
        KEY (phone), KEY (email), KEY (token), KEY (legacy));
    INSERT INTO visits
    SELECT n, n % 500, t, t, t, n - 100, n, n / 10, 5000 + n, CONCAT('User', n, '@example.com'),
           CONCAT('t', n), CONCAT('t', n), t, 0
    FROM (SELECT n, '2019-12-20' + INTERVAL n * 5 HOUR AS t FROM numbers) times;
    INSERT INTO visits (id, at, phone, email) VALUES
        (10001, '2020-02-28 23:59:59.999999', '5_1', 'a%b'), (10002, '2020-02-29', '5x1', 'axb'),
        (10003, '2020-02-29 23:59:59.999999', '', ''), (10004, '2020-03-01', '5_', 'USER7@EXAMPLE.COM'),
        (10005, '2019-12-31 23:59:59.999999', NULL, NULL), (10006, '2020-01-01', NULL, NULL),
        (10007, '0000-00-00', NULL, NULL), (10008, '9999-12-31 23:59:59', NULL, NULL),
        (10009, '1969-12-31', NULL, NULL), (10010, NULL, NULL, NULL), (10011, NOW(), NULL, NULL);
    UPDATE visits SET day = at, seen = at WHERE id > 10000;
    CREATE TABLE sites (id INT PRIMARY KEY, token VARCHAR(20), opened DATETIME);
    INSERT INTO sites SELECT n, CONCAT('t', n), '2020-01-01' + INTERVAL n DAY FROM numbers WHERE n < 500;
    ANALYZE TABLE visits, sites";

const POSTS: &str = "
    CREATE TABLE posts (id INT PRIMARY KEY, title VARCHAR(20), state INT, posted INT, KEY (posted));
    INSERT INTO posts SELECT n, n % 50, n % 2, n * 37 % 10007 FROM numbers;
    CREATE TABLE votes (id INT PRIMARY KEY, post INT, score INT, voter INT,
                        KEY (post, score), KEY (voter));
    INSERT INTO votes SELECT n + k * 10000, NULLIF(n * 7 % 9000, 5), (n + k) % 5, n
    FROM numbers, (SELECT 0 AS k UNION SELECT 1 UNION SELECT 2) copies;
    ANALYZE TABLE posts, votes";

async fn advise(db: &Sandbox, statements: &[String]) -> Vec<QueryAdvice> {
    db.advise(&statements.iter().map(String::as_str).collect::<Vec<_>>()).await.queries
}

async fn check_rewritten(db: &mut Sandbox, statements: &[String]) {
    let mut faults = Vec::new();
    for query in advise(db, statements).await {
        let Some(rewrite) = query.rewrites.first() else {
            faults.push(format!("no rewrite: {} {:?}", query.id, query.plan));
            continue;
        };
        assert!(rewrite.rows_after < rewrite.rows_before, "{rewrite:?}");
        let written = "SELECT id, mark FROM visits";
        let [before, after] = &db.results(&[&query.id, &rewrite.sql], written).await[..] else {
            unreachable!()
        };
        assert!(!before.is_empty(), "no rows to compare: {}", query.id);
        if before != after {
            let sizes = (before.len(), after.len());
            faults.push(format!("other rows {sizes:?}: {} => {}", query.id, rewrite.sql));
        }
    }
    assert!(faults.is_empty(), "{}\n{}", db.url, faults.join("\n"));
}

async fn check_left_alone(db: &Sandbox, statements: &[String]) {
    for query in advise(db, statements).await {
        assert!(!query.plan.is_empty() && query.rewrites.is_empty(), "{query:?}");
    }
}

fn visits_where(conditions: &[&str]) -> Vec<String> {
    conditions.iter().map(|test| format!("SELECT id, mark FROM visits WHERE {test}")).collect()
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn freed_columns_keep_their_rows() {
    let mut statements = visits_where(&[
        "DATE(at) = '2020-02-29'",
        "'2020-02-29' = DATE(`visits`.`at`)",
        "DATE(at) < '2020-01-01'",
        "DATE(at) <= '2019-12-31'",
        "DATE(day) <= '2019-12-31'",
        "DATE(seen) < '2020-01-01'",
        "YEAR(seen) <= 2019",
        "YEAR(day) < 2020",
        "CAST(day AS DATE) < '2020-01-01'",
        "DATE(seen) = DATE '2020-02-29'",
        "'2025-08-01' < DATE(at)",
        "DATE(at) = CURDATE()",
        "DATE(at) >= DATE_SUB(CURDATE(), INTERVAL 1 DAY)",
        "CAST(at AS DATE) BETWEEN '2020-02-28' AND '2020-02-29'",
        "CAST(at AS DATE) < '2020-01-01'",
        "DATE(at) IN ('2020-02-29', '2019-12-31') AND id > 0",
        "YEAR(at) = '2019'",
        "YEAR(at) < 2020",
        "YEAR(at) = YEAR(NOW()) AND MONTH(at) > 0",
        "EXTRACT(YEAR FROM day) = 2019",
        "MONTH(at) = '02' AND id > 0 AND YEAR(at) = 2020",
        "YEAR(at) = 2020 AND MONTH(at) IN (2, 3)",
        "YEAR(at) = 2020 AND MONTH(at) <= 2",
        "YEAR(at) = 2020 AND MONTH(at) = 2 AND DAYOFMONTH(at) >= 29",
        "(YEAR(at) = 2019 OR YEAR(at) = 1969) AND MONTH(at) = 12",
        "DATEDIFF(at, '2020-02-28') = 0 OR DATEDIFF(at, '2020-02-28') = 2",
        "DATE_FORMAT(at, '%Y-%m') = '2020-02'",
        "DATE_FORMAT(at, '%Y%m%d') <= 20191231",
        "DATE_FORMAT(at, '%Y-%m-%d %H:%i:%s') = '2020-02-29 23:59:59'",
        "LEFT(at, 7) = '2019-12'",
        "UNIX_TIMESTAMP(at) BETWEEN 1582934400 AND 1583020800",
        "UNIX_TIMESTAMP(at) < 1577836800",
        "UNIX_TIMESTAMP(seen) > UNIX_TIMESTAMP() - 86400",
        "at + INTERVAL 1 DAY <= '2020-01-02'",
        "DATE_ADD(at, INTERVAL 2 HOUR) > NOW()",
        "DATE_SUB(day, INTERVAL 1 WEEK) = '2020-02-22'",
        "DATEDIFF('2020-03-01', at) BETWEEN 1 AND 2",
        "DATEDIFF(NOW(), at) < 3",
        "cents + 500 > 10300",
        "-90 >= cents - 5",
        "cents * 3 < -250",
        "3 * cents >= 29501",
        "cents / 100 IN (1, 2)",
        "stock + 1 = 8",
        "IFNULL(cents, 0) = 0",
        "COALESCE(cents, 0) BETWEEN 1 AND 5",
        "IFNULL(phone, '') = ''",
        "COALESCE(at, '1970-01-01') < '2020-01-01'",
        "LOWER(email) = 'user7@example.com'",
        "UPPER(email) LIKE UPPER('user77%')",
        "LOWER(email) LIKE LOWER(CONCAT('USER77', '%')) ESCAPE '!'",
        "LEFT(phone, 2) = '5_'",
        "SUBSTRING(token, 1, 4) IN ('t123', 't999')",
        "phone = 5007",
        "phone IN (5007, 5008)",
        "(DATE(at)='2020-02-29'OR cents+1=8)AND id>0",
    ]);
    statements.extend(
        [
            "UPDATE visits SET mark = 1 WHERE cents + 1 = 8 -- one",
            "DELETE v FROM visits v JOIN sites s ON s.id = v.site WHERE v.cents * 2 = 8",
            "SELECT DATE(at), mark FROM visits WHERE DATE(at) = '2020-02-29' FOR UPDATE",
            "SELECT (SELECT SUM(cents) FROM visits WHERE YEAR(at) = 2019) AS total",
        ]
        .map(String::from),
    );
    for mut db in sandboxes("rewritten", VISITS).await {
        check_rewritten(&mut db, &statements).await;
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn a_doubt_or_no_gain_means_no_rewrite() {
    let mut statements = visits_where(&[
        "NOT (IFNULL(cents, 0) > 5)",
        "DATE(at) = '2020-02-29' XOR id = 1",
        "DATE(at) = '2020-02-29' IS NOT TRUE",
        "DATE(at) = '2020-02-29 10:00:00'",
        "DATE(at) = NOW()",
        "DATE_FORMAT(at, '%d-%m-%Y') < '02-01-2020'",
        "at + INTERVAL 1 MONTH = '2020-02-29'",
        "stock - 5 = 1",
        "ratio + 1 = 2",
        "cents + 1 * 2 = 8",
        "LOWER(token) = 't7'",
        "LEFT(phone, 3) = '5_'",
        "phone = 0",
        "phone > 14990",
        "DATE(at) = '2020-02-29' AND token <> '<secret>'",
        "DATE(at) = '2020-02-29' LIMIT 1",
        "YEAR(at) > 2019",
    ]);
    statements.push("SELECT (SELECT SUM(cents) FROM visits WHERE YEAR(at) = 2019)".into());
    for db in sandboxes("doubted", VISITS).await {
        check_left_alone(&db, &statements).await;
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn a_join_that_only_tests_for_a_match_becomes_exists() {
    let page = |query: &&str| format!("{query} ORDER BY p.posted DESC LIMIT 10");
    let rewritten = [
        "SELECT p.title FROM posts p JOIN votes v ON v.post = p.id WHERE score > 2 GROUP BY p.id",
        "SELECT `p`.* FROM votes, posts AS p
         WHERE post = p.id AND (score = 1 OR state = 1) GROUP BY p.id",
        "SELECT DISTINCT p.* FROM posts p JOIN votes v ON v.post = p.id WHERE v.score = 3",
        "SELECT p.id, COUNT(*) FROM posts p JOIN votes v ON v.post = p.id GROUP BY p.id",
        "SELECT p.id FROM posts p LEFT JOIN votes v ON (p.id = v.post)
         WHERE 1=1 AND (v.score IN (1, 2)) AND p.state = 1 GROUP BY p.id",
    ];
    let left_alone = [
        "SELECT DISTINCT p.title, p.posted FROM posts p JOIN votes v ON v.post = p.id",
        "SELECT DISTINCT p.*, score FROM posts p JOIN votes v ON v.post = p.id",
        "SELECT DISTINCT p.* FROM posts p LEFT JOIN votes v ON v.post = p.id WHERE v.id IS NULL",
        "SELECT DISTINCT p.* FROM posts p JOIN votes v ON v.post = p.id WHERE v.voter = 7",
    ];
    for mut db in sandboxes("exists", POSTS).await {
        check_rewritten(&mut db, &rewritten.iter().map(page).collect::<Vec<_>>()).await;
        check_left_alone(&db, &left_alone.iter().map(page).collect::<Vec<_>>()).await;
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn an_order_gets_no_index_while_its_own_column_is_hindered() {
    let page = "SELECT id, mark FROM visits WHERE (plain, id) < ('2021-01-01', 9)
                ORDER BY plain DESC, id DESC LIMIT 16";
    for db in sandboxes("cursor", VISITS).await {
        let advice = db.advise(&[page]).await;
        assert!(advice.indexes.is_empty(), "{advice:?}");
        assert!(advice.queries[0].rewrites[0].needs[0].ddl.contains("(`plain`)"), "{advice:?}");
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn a_join_is_costed_on_popular_values_where_only_they_explain_the_log() {
    let skewed = format!(
        "{POSTS}; UPDATE votes SET post = id % 5 + 1 WHERE id % 3 = 0; ANALYZE TABLE votes"
    );
    let sql = "SELECT id FROM posts p
               WHERE id <= 5 AND (SELECT COUNT(*) FROM votes WHERE post = p.id AND voter > 9) >= 1";
    for db in sandboxes("popular", &skewed).await {
        for (rows_examined, is_rewritten) in [(10_000.0, true), (20.0, false)] {
            let query = Query { rows_examined: Some(rows_examined), ..db.query(sql) };
            let advice = sandbox::advise(&db.url, vec![query]).await;
            assert_eq!(!advice.queries[0].rewrites.is_empty(), is_rewritten, "{advice:?}");
        }
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn findings_name_what_costs_and_nothing_else() {
    let costly: [(&str, FindingKind, &str); 9] = [
        ("SELECT * FROM visits WHERE email LIKE '%7@%'", LeadingWildcard, "FULLTEXT"),
        ("DELETE FROM visits WHERE CRC32(token) = 7", NonSargable, "as it is stored"),
        ("SELECT * FROM visits WHERE DATE(plain) > '2020-02-29'", NonSargable, "no clear gain"),
        ("SELECT * FROM visits WHERE phone > 14990", ImplicitConversion, "numeric type"),
        (
            "SELECT * FROM sites s LEFT JOIN visits v ON v.legacy = s.token WHERE s.id < 9",
            ImplicitConversion,
            "same type and collation",
        ),
        (
            "SELECT * FROM sites s JOIN visits v ON v.phone = s.id WHERE s.token = 't7'",
            ImplicitConversion,
            "same type and collation",
        ),
        ("SELECT * FROM visits ORDER BY RAND() LIMIT 1", RandomOrder, "random key"),
        ("SELECT SQL_CALC_FOUND_ROWS * FROM visits LIMIT 5", FoundRows, "COUNT(*)"),
        ("SELECT * FROM sites WHERE id NOT IN (SELECT mark FROM visits)", NullableNotIn, "EXISTS"),
    ];
    let harmless = [
        "SELECT * FROM sites WHERE DATE(opened) = '2020-02-29' OR token LIKE '%7' ORDER BY token",
        "SELECT * FROM visits WHERE site = 7 AND YEAR(at) = 2020 AND email LIKE '%7%' AND phone = 7",
        "SELECT * FROM visits WHERE cents = '7'",
        "SELECT day, COUNT(*) FROM visits WHERE site = 7 GROUP BY day ORDER BY 2",
        "SELECT (SELECT SUM(cents) FROM visits WHERE site = s.id) FROM sites s WHERE id < 4",
    ];
    for db in sandboxes("findings", VISITS).await {
        let advice = db.advise(&costly.map(|(sql, ..)| sql)).await;
        for (query, (_, kind, remedy)) in advice.queries.iter().zip(costly) {
            let finding = query.findings.iter().find(|finding| finding.kind == kind);
            let said = finding.and_then(|finding| finding.remedy.as_deref());
            assert!(said.is_some_and(|said| said.contains(remedy)), "{query:?}");
        }
        for query in db.advise(&harmless).await.queries {
            assert_eq!(kinds(&query), [], "{query:?}");
        }
    }
}
