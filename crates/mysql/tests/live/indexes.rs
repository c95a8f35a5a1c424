//! Cures beyond a plain new index: hints, and indexes that are widened, replaced, covering or functional.

use slowlens_advisor::{Advice, Outcome, Product, Query, QuerySample, QuerySamples};
use slowlens_mysql::{Adviser, ProbeBudget};

use crate::sandbox::{Sandbox, advise, assert_note, sandboxes};

const JOBS: &str = "
    CREATE TABLE jobs (id INT PRIMARY KEY, team INT NOT NULL, state INT NOT NULL, urgency INT NOT NULL,
        due INT NOT NULL, made INT NOT NULL, added INT NOT NULL, email VARCHAR(40) COLLATE utf8mb4_bin, data JSON,
        KEY team (team), KEY state_due (state, due), KEY made (made));
    INSERT INTO jobs
    SELECT n, n % 12, n % 2, n % 5, n * 37 % 10007, n, n, CONCAT('User', n), JSON_OBJECT('sku', CONCAT('s', n))
    FROM numbers;
    ANALYZE TABLE jobs";

fn logged(db: &Sandbox, sql: &str, examined: f64) -> Query {
    Query { rows_examined: Some(examined), rows_sent: Some(5.0), ..db.query(sql) }
}

fn rewrite(advice: &Advice) -> &str {
    advice.queries[0].rewrites.first().map_or("", |rewrite| &rewrite.sql)
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn a_long_walk_of_the_primary_key_gets_a_hint_if_all_samples_gain() {
    let page = |filter: &str| format!("SELECT * FROM jobs WHERE {filter} ORDER BY id LIMIT 5");
    for db in sandboxes("walk", JOBS).await {
        let trapped = logged(&db, &page("made > 9400"), 9405.0);
        let advice = advise(&db.url, vec![trapped.clone()]).await;
        assert_eq!(
            rewrite(&advice),
            page("made > 9400").replace("jobs", "jobs FORCE INDEX (`made`)")
        );

        let usual = QuerySample { sql: page("made > 5"), ..trapped.sample.clone() };
        let mixed = Query { typical: vec![usual], rows_examined: Some(3000.0), ..trapped };
        assert_eq!(rewrite(&advise(&db.url, vec![mixed]).await), "");

        let advice = advise(&db.url, vec![logged(&db, &page("added > 9800"), 9805.0)]).await;
        assert!(rewrite(&advice).contains("ORDER BY id + 0 LIMIT"), "{advice:?}");
        assert_eq!((advice.indexes.len(), &advice.needs()[0].columns), (0, &vec!["added".into()]));
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn a_forced_index_is_widened_or_its_hint_removed() {
    let newest = "SELECT * FROM jobs FORCE INDEX (team) WHERE team = 1 ORDER BY due DESC LIMIT 1";
    for mut db in sandboxes("forced", JOBS).await {
        let advice = db.advise(&["SELECT * FROM jobs FORCE INDEX (team) WHERE made = 7"]).await;
        assert_eq!(rewrite(&advice), "SELECT * FROM jobs WHERE made = 7");

        let advice = db.advise(&[newest]).await;
        assert_eq!(
            db.apply(&advice).await,
            ["`jobs` DROP INDEX `team`, ADD INDEX `team` (`team`, `due`)"]
        );
        assert_eq!(db.advise(&[newest]).await.queries[0].outcome, Outcome::WellServed);
        db.run(&advice.indexes[0].undo).await;
        assert_eq!(db.advise(&[newest]).await.indexes[0].ddl, advice.indexes[0].ddl);

        // `(team)` is really `(team, id)`, and this query needs that order.
        let by_id = "SELECT * FROM jobs FORCE INDEX (team) WHERE team = 1 ORDER BY id LIMIT 900";
        assert!(
            db.advise(&[newest, by_id]).await.indexes.iter().all(|index| index.widens.is_none())
        );
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn an_index_that_lures_a_write_gives_way() {
    let claim =
        "UPDATE jobs SET team = 0 WHERE state = 1 AND due < 4000 ORDER BY urgency, due LIMIT 5";
    for mut db in sandboxes("lure", JOBS).await {
        let advice = db.advise(&[claim, "SELECT * FROM jobs WHERE state = 1 AND due = 7"]).await;
        assert_eq!(advice.drops, []);
        let advice = db.advise(&[claim]).await;
        assert_eq!(
            db.apply(&advice).await,
            [
                "`jobs` ADD INDEX `idx_state_urgency_due` (`state`, `urgency`, `due`)",
                "`jobs` DROP INDEX `state_due`"
            ]
        );
        let plan = db.result(&format!("EXPLAIN {claim}")).await.concat();
        assert!(plan.contains("idx_state_urgency_due") && !plan.contains("filesort"), "{plan}");
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn an_index_that_spares_many_lookups_is_extended_to_cover() {
    for mut db in sandboxes("covering", JOBS).await {
        let advice = db.advise(&["SELECT SUM(urgency) FROM jobs WHERE team IN (1, 2)"]).await;
        assert_eq!(
            db.apply(&advice).await,
            ["`jobs` ADD INDEX `idx_team_urgency` (`team`, `urgency`)", "`jobs` DROP INDEX `team`"]
        );
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn an_expression_gets_an_index_where_the_server_has_them() {
    let queries = [
        "SELECT * FROM jobs j WHERE LOWER(j.email) = 'user7'",
        "SELECT * FROM jobs WHERE JSON_UNQUOTE(JSON_EXTRACT(data, '$.\"sku\"')) IN ('s7', 's8')",
        "SELECT * FROM jobs WHERE MD5(email) BETWEEN 'a' AND 'a1'",
    ];
    for mut db in sandboxes("functional", JOBS).await {
        let advice = db.advise(&queries).await;
        let is_mysql = advice.server.product == Product::MySql;
        assert_eq!(db.apply(&advice).await.len(), if is_mysql { 3 } else { 0 }, "{advice:?}");
        let after = db.advise(&queries).await;
        assert_eq!(after.indexes, []);
        for query in &after.queries {
            assert_eq!(
                (query.plan[0].key.is_some(), query.findings.is_empty()),
                (is_mysql, is_mysql),
                "{query:?}"
            );
        }
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn a_budget_keeps_the_indexes_that_gain_most_and_names_the_next() {
    for db in sandboxes("budget", JOBS).await {
        let queries = [
            db.query("SELECT * FROM jobs WHERE due = 7"),
            Query { calls: 500, ..db.query("SELECT * FROM jobs WHERE added = 7") },
        ];
        let adviser = Adviser::Server(Box::new(db.url.parse().unwrap()), ProbeBudget::default());
        let (advice, _) = adviser.consult(&queries, Some(200_000), |_| {}).await.unwrap();
        let ([index], [next]) = (&advice.indexes[..], &advice.next_indexes[..]) else {
            panic!("{advice:#?}")
        };
        assert_eq!([&*index.name, &next.name], ["idx_added", "idx_due"]);
        assert_note(&advice.queries[0], "--budget");
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn an_index_in_one_tenant_is_no_all_clear_for_the_others() {
    let others = ["advisor_tenant_lacking", "advisor_tenant_tiny"];
    for mut db in sandboxes("tenant", JOBS).await {
        let copies = [("id, team, made", 10_000), ("id, made", 9)];
        for (name, (columns, rows)) in others.into_iter().zip(copies) {
            db.run(&format!(
                "DROP DATABASE IF EXISTS {name}; CREATE DATABASE {name};
                 CREATE TABLE {name}.jobs (PRIMARY KEY (id)) SELECT {columns} FROM jobs LIMIT {rows};
                 ANALYZE TABLE {name}.jobs"
            ))
            .await;
        }
        let mut query = logged(&db, "SELECT * FROM jobs WHERE made = 7", 4000.0);
        let samples = |name: &str| QuerySamples {
            slowest: QuerySample { database: Some(name.into()), ..query.sample.clone() },
            typical: Vec::new(),
        };
        query.by_database = others.map(samples).into();
        query.databases = [&db.name, others[0], others[1]].map(|name| (name.into(), 3)).into();
        let advice = advise(&db.url, vec![query]).await;
        let [index] = &advice.indexes[..] else { panic!("{advice:#?}") };
        assert_eq!((&*index.database, &index.columns[..]), (others[0], &["made".to_owned()][..]));
        let finding = &advice.queries[0].findings[0].message;
        assert!(finding.starts_with("No index of advisor_tenant_lacking.jobs"), "{finding}");
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn a_log_from_before_an_index_is_not_taken_for_a_long_walk_of_it() {
    let schema = "
        CREATE TABLE jobs (id INT PRIMARY KEY, team INT, queue INT, due INT, place INT, note VARCHAR(9),
                           KEY by_team (team, due), KEY by_queue (queue, place));
        INSERT INTO jobs SELECT n, n % 3, n % 15, n * 37 % 10007, n * 41 % 10007, n FROM numbers;
        ANALYZE TABLE jobs";
    let statements = [
        "SELECT * FROM jobs WHERE team = 1 ORDER BY due LIMIT 20",
        "SELECT * FROM jobs WHERE queue = 1 AND due > 5 ORDER BY place LIMIT 1",
        "SELECT SUM(place) FROM jobs WHERE queue = 1",
    ];
    for db in sandboxes("older_log", schema).await {
        let logged = |sql| Query { rows_examined: Some(10_000.0), ..db.query(sql) };
        let advice = advise(&db.url, statements.map(logged).into()).await;
        assert!(advice.indexes.is_empty(), "{:?}", advice.indexes);
        for query in &advice.queries {
            assert_note(query, "an index was added after the log was written");
        }
        assert_note(&advice.queries[0], "about 20 rows through by_team");
        assert_note(&advice.queries[1], "about 1 row through by_queue");
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn a_long_walk_is_not_cured_by_seeking_what_nearly_every_row_meets() {
    let schema = "
        CREATE TABLE jobs (id INT PRIMARY KEY, team INT, deleted INT, due INT, note VARCHAR(9),
                           KEY by_team (team, due));
        INSERT INTO jobs SELECT n, n % 2, IF(n % 51, NULL, 1), n, IF(n > 6000, 'axe', 'bow') FROM numbers;
        ANALYZE TABLE jobs";
    let sql = "SELECT * FROM jobs WHERE team = 1 AND deleted IS NULL AND note LIKE '%x%'
               ORDER BY due LIMIT 20";
    for db in sandboxes("long_walk", schema).await {
        let query = Query { rows_examined: Some(3020.0), calls: 1000, ..db.query(sql) };
        let advice = advise(&db.url, vec![query]).await;
        assert_eq!(advice.queries[0].outcome, Outcome::NoCure, "{:?}", advice.indexes);
    }
}
