//! What the text, the schema and the log decide. The live tests compare the rows.

use slowlens_advisor::FindingKind::{self, *};
use slowlens_advisor::{Advice, Alteration, Outcome, Query};

use crate::{advise, query};

const DUMP: &str = "
    CREATE TABLE t (id INT PRIMARY KEY, n INT, at DATETIME, plain DATETIME, other INT,
        code VARCHAR(20) COLLATE utf8mb4_general_ci, email VARCHAR(80) COLLATE utf8mb4_bin,
        KEY by_n (n), KEY by_at (at), KEY by_code (code), KEY by_email ((lower(`email`))));
    CREATE TABLE u (id INT PRIMARY KEY, n INT, at DATETIME, kind INT, size INT,
        code VARCHAR(20) COLLATE utf8mb4_general_ci, token VARCHAR(20) COLLATE utf8mb4_bin,
        KEY by_code (code));";

fn slow(sql: &str) -> Advice {
    advise(DUMP, &[query(sql, Some(50_000.0), Some(3.0))])
}

fn kinds(advice: &Advice) -> Vec<FindingKind> {
    advice.queries[0].findings.iter().map(|finding| finding.kind).collect()
}

fn keys(advice: &Advice) -> Vec<String> {
    let key = |index: &slowlens_advisor::IndexAdvice| {
        format!("{}({})", index.table, index.columns.join(", "))
    };
    advice.indexes.iter().map(key).collect()
}

#[track_caller]
fn check_outcome(sql: &str, outcome: Outcome, note: &str) {
    let query = slow(sql).queries.remove(0);
    assert!(query.outcome == outcome && query.note.as_ref().unwrap().contains(note), "{query:?}");
}

/// Each sample with its rewrite, which is empty if there is none.
const REWRITES: [(&str, &str); 9] = [
    (
        "select * /* all */ from `t` where year(`t`.`at`)='2023'and month(`t`.`at`)=12 for update;",
        "select * /* all */ from `t` where `t`.`at` >= '2023-12-01' and `t`.`at` < '2024-01-01' for update",
    ),
    (
        "UPDATE t SET n = n + 1 WHERE 10 = n + 1 OR code IN (7, 'x')",
        "UPDATE t SET n = n + 1 WHERE n = 9 OR code IN ('7', 'x')",
    ),
    (
        "DELETE FROM t WHERE other BETWEEN 1 AND 9 AND DATE(at) = '2100-02-28'",
        "DELETE FROM t WHERE other BETWEEN 1 AND 9 AND at >= '2100-02-28' AND at < '2100-03-01'",
    ),
    (
        "SELECT 1 FROM t a JOIN u b ON a.id = b.n AND LEFT(b.code, 2) = 'a%'",
        "SELECT 1 FROM t a JOIN u b ON a.id = b.n AND b.code LIKE 'a!%%' ESCAPE '!'",
    ),
    (
        "SELECT * FROM t WHERE (at, id) <= ('2023-01-01', 7) ORDER BY other",
        "SELECT * FROM t WHERE (at < '2023-01-01' OR (at = '2023-01-01' AND id <= 7)) ORDER BY other",
    ),
    ("WITH t AS (SELECT code AS at FROM u) SELECT * FROM t WHERE DATE(at) = '2023-01-01'", ""),
    ("SELECT * FROM t WHERE CASE WHEN id > 0 AND n + 1 = 2 AND id < 9 THEN 0 ELSE 1 END", ""),
    ("SELECT * FROM t WHERE DATE(at) = '2023-02-29' AND NOT n + 1 = 2", ""),
    ("DELETE FROM t WHERE code < 20", ""),
];

#[test]
fn only_the_condition_changes() {
    for (sql, expected) in REWRITES {
        let query = slow(sql).queries.remove(0);
        assert_eq!(
            query.rewrites.first().map_or("", |rewrite| &rewrite.sql),
            expected,
            "{query:?}"
        );
    }
}

#[test]
fn a_rewrite_comes_with_the_index_that_it_needs() {
    let advice = slow("SELECT * FROM t WHERE DATE(plain) = '2026-01-05'");
    let query = &advice.queries[0];
    assert_eq!((query.outcome, &query.note, keys(&advice)), (Outcome::Cured, &None, vec![]));
    assert!(query.findings.iter().all(|finding| finding.remedy.is_none()), "{query:?}");
    assert_eq!(
        query.rewrites[0].needs[0].ddl,
        "ALTER TABLE `shop`.`t` ADD INDEX `idx_plain` (`plain`)"
    );
    assert_eq!(Alteration::all(&advice)[0].indexes, advice.needs());
}

#[test]
fn a_column_that_a_join_converts_gets_no_index() {
    let advice = slow("SELECT * FROM t JOIN u ON u.token = t.email AND t.id = 5");
    assert_eq!(
        (keys(&advice), kinds(&advice).contains(&ImplicitConversion)),
        (vec!["u(token)".into()], false)
    );

    let dump = DUMP.replace(",\n        KEY by_code (code));", ");");
    let sql = "SELECT * FROM t JOIN u ON u.code = t.email AND t.id = 5";
    let advice = advise(&dump, &[query(sql, Some(50_000.0), Some(3.0))]);
    assert_eq!((keys(&advice), advice.queries[0].outcome), (vec![], Outcome::NoCure));
    assert!(kinds(&advice).contains(&ImplicitConversion), "{advice:#?}");
}

#[test]
fn a_functional_index_that_exists_serves_its_expression() {
    let sql = "SELECT * FROM t x WHERE LOWER(x.email) = 'a@b.c'";
    assert_eq!(kinds(&slow(sql)), []);
    check_outcome(sql, Outcome::WellServed, "through by_email");
    assert_eq!(kinds(&slow("SELECT * FROM t WHERE UPPER(email) = 'A'")), [FullScan, NonSargable]);
}

#[test]
fn every_reason_is_the_true_one() {
    use Outcome::{NoCure, NotAnalysed, WellServed};
    check_outcome("SELECT * FROM t WHERE team = 5", NotAnalysed, "no column team");
    check_outcome("SELECT * FROM t JOIN teams ON teams.id = t.n", NotAnalysed, "no table teams");
    check_outcome("COMMIT", NotAnalysed, "can only speed up a SELECT");
    check_outcome(
        &format!("SELECT 1 FROM t WHERE {}n", "n <> 1 AND ".repeat(99)),
        NotAnalysed,
        "limit of",
    );
    check_outcome("SELECT * FROM t WHERE n = 5", WellServed, "added after the log");
    check_outcome("SELECT * FROM t ORDER BY id LIMIT 49000, 3", NoCure, "OFFSET");
    check_outcome("SELECT SUM(n) FROM t", NoCure, "no filter on shop.t");
    check_outcome("SELECT 1 FROM t, u WHERE t.other < u.size", NoCure, "several tables");
    check_outcome("SELECT * FROM t WHERE code LIKE '%a'", NoCure, "starts with a wildcard");
    assert_eq!(slow("COMMIT").failure(), Some("no query could be analysed"));
    assert_eq!(slow("SELECT TIMESTAMPDIFF(DAY, at, NOW()) AS d FROM t ORDER BY d").failure(), None);
}

#[test]
fn an_or_of_ands_filters_and_joins() {
    let advice = slow(
        "SELECT SUM(t.n) FROM t, u WHERE (t.other = u.id AND u.kind = 1 AND u.size = 5 AND t.n <> 0)
         OR (t.other = u.id AND u.kind = 2 AND u.size = 5 AND t.n <> 1)",
    );
    let mut keys = keys(&advice);
    keys.sort();
    assert_eq!(keys, ["t(other)", "u(size, kind)"]);
}

#[test]
fn a_statement_that_locks_keeps_every_equality() {
    let reads = "SELECT * FROM u WHERE n = 7 AND kind = 1 AND size = 2";
    for sql in
        [&format!("{reads} FOR UPDATE"), "DELETE FROM u WHERE n = 7 AND kind = 1 AND size = 2"]
    {
        let queries = [sql, "SELECT * FROM u WHERE n = 1 ORDER BY at LIMIT 9"];
        let advice = advise(DUMP, &queries.map(|sql| query(sql, Some(50_000.0), Some(1.0))));
        let own = advice.indexes.iter().find(|index| index.classes.contains(&sql.to_owned()));
        assert_eq!(own.unwrap().columns.len(), 3, "{advice:#?}");
    }
}

#[test]
fn the_log_outweighs_the_size_in_a_dump() {
    let dump = "CREATE TABLE t (id INT PRIMARY KEY, a INT, at DATE) AUTO_INCREMENT=8";
    let advice = |sql, examined| advise(dump, &[query(sql, Some(examined), Some(1.0))]);
    assert_eq!(keys(&advice("SELECT * FROM t WHERE a = 1", 7.0)), [""; 0]);
    assert_eq!(keys(&advice("SELECT * FROM t WHERE a = 1", 9e4)), ["t(a)"]);
    assert_eq!(advice("SELECT * FROM t WHERE YEAR(at) = 2020", 9e4).needs()[0].columns, ["at"]);
}

#[test]
fn tenants_share_one_index() {
    let names: Vec<String> = (1..=500).map(|n| format!("ten{n:03}")).collect();
    let table = |name: &String| {
        let key = if name == "ten002" { "KEY (a, b)" } else { "KEY old (a)" };
        format!("USE {name}; CREATE TABLE inv (id INT PRIMARY KEY, a INT, b INT, {key});")
    };
    let class = |(sql, database): (&str, &str)| {
        let mut query = query(sql, Some(50_000.0), Some(3.0));
        query.sample.database = Some(database.into());
        Query { databases: names.iter().map(|name| (name.clone(), 1)).collect(), ..query }
    };
    let classes = [
        ("SELECT * FROM inv WHERE a = 1 AND b = 2", "ten007"),
        ("SELECT * FROM inv WHERE a = 1 ORDER BY b LIMIT 3", "ten009"),
    ];
    let advice = advise(&names.iter().map(table).collect::<String>(), &classes.map(class));
    let ([index], [drop]) = (&advice.indexes[..], &advice.drops[..]) else { panic!("{advice:#?}") };
    let lacking: Vec<_> = names.iter().filter(|name| *name != "ten002").cloned().collect();
    assert_eq!((&index.databases, &drop.databases, index.classes.len()), (&lacking, &lacking, 2));
}

#[test]
fn without_a_plan_the_log_or_the_keys_tell_what_costs() {
    let check = |filter: &str, examined, expected: Option<FindingKind>| {
        let advice =
            advise(DUMP, &[query(&format!("SELECT * FROM t WHERE {filter}"), examined, None)]);
        let mut kinds = kinds(&advice);
        kinds.retain(|kind| *kind != FullScan);
        assert_eq!(kinds, Vec::from_iter(expected), "{filter}");
    };
    check("code LIKE '%a'", Some(50_000.0), Some(LeadingWildcard));
    check("code LIKE '%a'", Some(50.0), None);
    check("code = 7", None, Some(ImplicitConversion));
    check("code = 7 AND n = 1", None, None);
    check("ABS(n) = 7 AND id = 1", Some(50_000.0), None);
    check("n = '7' AND at > plain + INTERVAL 1 DAY", Some(50_000.0), None);
}

#[test]
fn advice_names_the_logged_database_or_none() {
    let mut query = query("SELECT * FROM u WHERE n = 1", Some(1e5), Some(3.0));
    let ddl = |query: &Query| advise(DUMP, std::slice::from_ref(query)).indexes.remove(0).ddl;
    assert_eq!(ddl(&query), "ALTER TABLE `shop`.`u` ADD INDEX `idx_n` (`n`)");
    query.sample.database = None;
    assert_eq!(ddl(&query), "ALTER TABLE `u` ADD INDEX `idx_n` (`n`)");
}

#[test]
fn a_statement_with_any_part_missing_causes_no_panic() {
    let mut damaged = Vec::new();
    for (sql, _) in REWRITES {
        for start in 0..sql.len() {
            let ends = [start + 1, start + 4, start + 9, sql.len()];
            damaged.extend(
                ends.map(|end| format!("{}{}", &sql[..start], sql.get(end..).unwrap_or_default())),
            );
        }
    }
    let analysed = damaged.iter().filter(|sql| slow(sql).queries[0].analysed).count();
    assert!(analysed > 300, "{analysed}");
}
