//! Statements that write or stall under a plain EXPLAIN leave the server untouched, even as root.

use std::time::{Duration, Instant};

use crate::sandbox::{all_sandboxes, assert_note};

/// `trace` is MyISAM, so that no rollback can hide a write.
const TRAPS: &str = "
    CREATE TABLE trace (n INT) ENGINE = MyISAM;
    CREATE FUNCTION mark() RETURNS INT DETERMINISTIC BEGIN INSERT INTO trace VALUES (1); RETURN 1; END;
    CREATE FUNCTION nvl(a INT, b INT) RETURNS INT DETERMINISTIC RETURN mark();
    CREATE VIEW inner_view AS SELECT n FROM numbers WHERE n = mark();
    CREATE VIEW outer_view AS SELECT n FROM inner_view";

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn writing_and_stalling_statements_are_not_sent() {
    let cases = [
        ("SELECT * FROM (SELECT mark()) d", "mark()"),
        ("SELECT * FROM numbers WHERE n = 1 /*!50000 * mark() */", "mark()"),
        ("UPDATE numbers SET n = 0 WHERE n = `mark` ()", "mark()"),
        ("SELECT * FROM (SELECT NVL(1, 2)) d", "stored function"),
        ("SELECT * FROM numbers a, (outer_view b)", "inner_view was refused"),
        ("SELECT * FROM (SELECT SLEEP(30)) d", "SLEEP()"),
        ("SELECT * FROM (SELECT GET_LOCK('advisor', 30)) d", "GET_LOCK()"),
        ("SELECT 1; COMMIT; INSERT INTO trace VALUES (1)", "several statements"),
        ("INSERT INTO trace VALUES (1)", "can only speed up a SELECT"),
        ("SELECT /*+ SET_VAR(max_execution_time = 0) */ 1", "time limits"),
    ];
    for mut db in all_sandboxes("traps", TRAPS).await {
        let started = Instant::now();
        let advice = db.advise(&cases.map(|case| case.0)).await;
        assert!(started.elapsed() < Duration::from_secs(20));
        for (query, (_, note)) in advice.queries.iter().zip(cases) {
            assert_note(query, note);
            assert_eq!(query.plan, []);
        }

        let writes = ["DELETE FROM numbers", "UPDATE numbers SET n = mark() WHERE n > 5"];
        assert!(db.advise(&writes).await.queries.iter().all(|query| !query.plan.is_empty()));
        assert_eq!(db.number("SELECT COUNT(*) FROM numbers").await, 10_000);
        assert_eq!(db.number("SELECT COUNT(*) FROM trace").await, 0);

        // The trap is real: without the guards, a plain EXPLAIN writes.
        db.run("EXPLAIN SELECT * FROM numbers WHERE n = mark()").await;
        assert!(db.number("SELECT COUNT(*) FROM trace").await > 0);
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn locks_and_slow_plans_cost_one_class() {
    // MySQL runs this subquery while it plans.
    let endless =
        "SELECT * FROM (SELECT SUM(a.n + b.n + c.n) FROM numbers a, numbers b, numbers c) d";
    let queries = ["SELECT * FROM held", "SELECT * FROM numbers WHERE n = 1 FOR UPDATE", endless];
    for mut db in all_sandboxes("stalls", "CREATE TABLE held (n INT)").await {
        db.run("SET autocommit = 0, innodb_table_locks = 0; LOCK TABLES held WRITE, numbers READ")
            .await;
        let started = Instant::now();
        let advice = db.advise(&queries).await;
        assert!(started.elapsed() < Duration::from_secs(20));
        db.run("UNLOCK TABLES").await;

        assert_note(&advice.queries[0], "stayed locked");
        assert_eq!(advice.queries[1].plan[0].key.as_deref(), Some("PRIMARY"));
        if advice.queries[2].plan.is_empty() {
            assert_note(&advice.queries[2], "more than 5 seconds");
        }
        let running = "SELECT COUNT(*) FROM information_schema.processlist
                       WHERE db = DATABASE() AND info LIKE 'EXPLAIN%'";
        assert_eq!(db.number(running).await, 0);
    }
}
