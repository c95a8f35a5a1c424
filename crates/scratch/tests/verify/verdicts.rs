//! What stays and what is withdrawn.

use slowlens_advisor::{Basis, IndexAdvice};

use crate::pair::{SHOP, all_pairs, assert_withdrawn, pairs, pairs_of};

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn good_advice_gets_measured_figures_and_touches_nothing_else() {
    let (_turn, pairs) = pairs("figures", SHOP).await;
    for pair in pairs {
        // The scratch server has a database of the same name, which must stay as it is too.
        let state = "SHOW CREATE TABLE verify_figures.orders; CHECKSUM TABLE verify_figures.orders";
        let before = [pair.source.rows(state).await, pair.scratch.rows(state).await];
        let statements = [
            "SELECT $db.orders.placed FROM $db.orders WHERE code = 7",
            "DELETE FROM orders WHERE code = 8",
        ];
        let (queries, mut advice) = pair.advised(&statements).await;
        pair.verify(&queries, &mut advice).await;

        assert_withdrawn(&advice, &[]);
        let [index] = &advice.indexes[..] else { panic!("{advice:#?}") };
        assert_eq!((index.basis, index.classes.join(" ")), (Basis::Measured, "q0 q1".into()));
        assert!(matches!(index.rows_before, Some(10_000..10_010)), "{index:#?}");
        assert!(matches!(index.rows_after, Some(10..15)), "{index:#?}");
        assert!(matches!(index.size_bytes, Some(100_000..500_000)), "{index:#?}");
        assert!(index.seconds_before > Some(0.0) && index.seconds_after > Some(0.0));
        assert!(index.insert_time.is_some_and(|it| it.seconds_before > 0.0), "{index:#?}");
        assert!(advice.notes.iter().any(|note| note.contains("The source is")));
        assert_eq!([pair.source.rows(state).await, pair.scratch.rows(state).await], before);
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn a_useless_index_and_a_harmful_drop_are_withdrawn() {
    let (_turn, pairs) = all_pairs("useless", SHOP).await;
    for pair in pairs {
        let statements = [
            "SELECT * FROM orders WHERE code = 7",
            "SELECT * FROM orders WHERE shelf = 7",
            "SELECT MAX(customer_id) FROM orders",
        ];
        let (queries, mut advice) = pair.explained(&statements).await;
        advice.indexes = [("code", "q0"), ("placed", "q0"), ("customer_id", "q2"), ("gone", "q0")]
            .map(|(column, class)| pair.index("orders", &[column], class))
            .into();
        advice.drops = vec![pair.drop_by_shelf(None)];
        pair.verify(&queries, &mut advice).await;

        let expected = [
            ("new_placed", "No query used it"),
            ("by_shelf", "made class q1 worse: 21 rows"),
            ("new_gone", "failed on the copy"),
        ];
        assert_withdrawn(&advice, &expected);
        let kept: Vec<_> = advice.indexes.iter().map(|index| (&*index.name, index.basis)).collect();
        assert_eq!(kept, [("new_code", Basis::Measured), ("new_customer_id", Basis::Measured)]);
        assert_eq!(advice.drops, []);
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn a_drop_stands_and_falls_with_the_index_that_replaces_it() {
    let (_turn, pairs) = pairs("replaced", SHOP).await;
    for pair in pairs {
        for (sql, stays) in [
            ("SELECT * FROM orders WHERE shelf = 7 ORDER BY placed LIMIT 1", true),
            ("SELECT * FROM orders WHERE shelf = 7", false),
        ] {
            let (queries, mut advice) = pair.explained(&[sql]).await;
            advice.indexes = vec![pair.index("orders", &["shelf", "placed"], "q0")];
            advice.drops = vec![pair.drop_by_shelf(Some("new_shelf_placed"))];
            pair.verify(&queries, &mut advice).await;
            if stays {
                assert_withdrawn(&advice, &[]);
                assert_eq!(advice.drops[0].basis, Basis::Measured);
            } else {
                let expected = [("ADD", "No query clearly gained"), ("by_shelf", "relied on")];
                assert_withdrawn(&advice, &expected);
            }
        }
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn an_index_that_lures_another_query_is_the_one_withdrawn() {
    let (_turn, pairs) = pairs("lure", SHOP).await;
    for pair in pairs {
        // The planner expects to meet a match early in `placed` order, and they all come last.
        let statements = [
            "SELECT * FROM orders WHERE id > 8000 ORDER BY placed LIMIT 1",
            "SELECT * FROM orders WHERE placed = '2024-02-01'",
            "SELECT * FROM orders WHERE code = 7",
        ];
        let (queries, mut advice) = pair.explained(&statements).await;
        advice.indexes =
            vec![pair.index("orders", &["code"], "q2"), pair.index("orders", &["placed"], "q1")];
        pair.verify(&queries, &mut advice).await;
        assert_withdrawn(&advice, &[("new_placed", "made class q0 worse")]);
        assert_eq!(advice.indexes[0].basis, Basis::Measured);
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn what_cannot_be_run_stays_estimated() {
    let schema = format!("{SHOP}; CREATE VIEW recent AS SELECT * FROM orders");
    let (_turn, pairs) = pairs("view", &schema).await;
    for pair in pairs {
        let statements =
            ["SELECT * FROM recent WHERE code = 7", "SELECT SLEEP(600) FROM orders WHERE code = 7"];
        let (queries, mut advice) = pair.explained(&statements).await;
        advice.indexes = vec![pair.index("orders", &["code"], "q0")];
        pair.verify(&queries, &mut advice).await;
        assert_eq!(advice.indexes[0].basis, Basis::Estimated);
        assert!(advice.queries[0].note.as_ref().unwrap().contains("recent is a view"));
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn from_mysql_to_mysql_whichever_ignores_the_case_of_names() {
    let schema = format!("{SHOP}; RENAME TABLE orders TO Sales");
    let (_turn, pairs) =
        pairs_of([("MYSQL9", "MYSQL"), ("MYSQL", "MYSQL9")], "case", &schema).await;
    let statements = [
        [
            "SELECT S.id FROM VERIFY_case.SALES s WHERE s.code = 7",
            "DELETE FROM Sales WHERE sales.code = 8",
        ],
        [
            "SELECT S.id FROM verify_case.Sales S WHERE S.code = 7",
            "DELETE FROM Sales WHERE Sales.code = 8",
        ],
    ];
    for (pair, statements) in pairs.iter().zip(statements) {
        let (queries, mut advice) = pair.advised(&statements).await;
        pair.verify(&queries, &mut advice).await;
        assert_withdrawn(&advice, &[]);
        let [index] = &advice.indexes[..] else { panic!("{advice:#?}") };
        assert_eq!((index.basis, index.classes.join(" ")), (Basis::Measured, "q0 q1".into()));
        assert!(matches!(index.size_bytes, Some(100_000..500_000)), "{index:#?}");
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn an_index_can_be_widened_under_its_own_name() {
    let (_turn, pairs) = pairs("widened", SHOP).await;
    for pair in pairs {
        for (rest, stays) in [("ORDER BY placed LIMIT 1", true), ("", false)] {
            let sql = format!("SELECT * FROM orders FORCE INDEX (by_shelf) WHERE shelf = 7 {rest}");
            let (queries, mut advice) = pair.explained(&[&sql]).await;
            advice.indexes = vec![pair.index("orders", &["shelf", "placed"], "q0")];
            advice.indexes[0].name = "by_shelf".into();
            advice.indexes[0].widens = Some(pair.drop_by_shelf(None).definition);
            pair.verify(&queries, &mut advice).await;
            assert_eq!(advice.indexes.len(), usize::from(stays), "{advice:#?}");
            assert!(advice.indexes.iter().all(|index| index.insert_time.is_some()));
        }
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn writes_run_as_writes_and_leave_the_copy_as_it_was() {
    let schema = format!(
        "{SHOP}; CREATE TABLE archive (id INT PRIMARY KEY, code INT);
         CREATE TABLE old (id INT PRIMARY KEY, k INT) ENGINE=MyISAM SELECT n AS id, n AS k FROM numbers"
    );
    let (_turn, pairs) = pairs("writes", &schema).await;
    for pair in pairs {
        let statements = [
            "DELETE FROM orders WHERE code = 7",
            "INSERT INTO $db.archive (id, code) SELECT id, code FROM orders WHERE code = 7",
            "UPDATE orders SET shelf = 1 WHERE code = 7",
            // Only a write finds the duplicate.
            "UPDATE orders SET id = 7770004 WHERE code = 7",
            "UPDATE orders SET shelf = $db.tally(1) WHERE code = 7",
            "DELETE FROM old WHERE k = 7",
        ];
        let (queries, mut advice) = pair.explained(&statements).await;
        advice.indexes =
            vec![pair.index("orders", &["code"], "q0"), pair.index("old", &["k"], "q5")];
        pair.verify(&queries, &mut advice).await;
        let [index, untried] = &advice.indexes[..] else { panic!("{advice:#?}") };
        assert_eq!(index.classes, ["q0", "q1", "q2"], "{advice:#?}");
        assert!(matches!(index.rows_after, Some(10..25)), "{index:#?}");
        assert_eq!(untried.basis, Basis::Estimated);
        for (at, cause) in
            [(3, "Duplicate entry ... (error 1062)"), (4, "tally()"), (5, "cannot roll back")]
        {
            let note = advice.queries[at].note.as_ref().unwrap();
            assert!(note.contains(cause), "{note}");
        }
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn a_functional_index_is_measured_where_the_scratch_server_has_them() {
    let schema = "CREATE TABLE mails (id INT PRIMARY KEY, mail VARCHAR(40) COLLATE utf8mb4_bin)
        SELECT n AS id, CONCAT('M', n) AS mail FROM numbers; ANALYZE TABLE mails";
    let (_turn, pairs) =
        pairs_of([("MYSQL", "MYSQL9"), ("MYSQL", "MARIADB")], "functional", schema).await;
    for (pair, basis) in pairs.iter().zip([Basis::Measured, Basis::Estimated]) {
        let (queries, mut advice) =
            pair.advised(&["SELECT * FROM mails WHERE LOWER(mail) = 'm7'"]).await;
        pair.verify(&queries, &mut advice).await;
        assert!(matches!(&advice.indexes[..], [index] if index.basis == basis), "{advice:#?}");
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn a_covering_index_stays_by_the_clock_alone() {
    let schema = "CREATE TABLE wide (id INT PRIMARY KEY, k INT, v INT, pad CHAR(200), KEY (k))
        SELECT n AS id, n % 7 AS k, n AS v, '' AS pad FROM numbers; ANALYZE TABLE wide";
    let (_turn, pairs) = pairs("covering", schema).await;
    for pair in pairs {
        let (queries, mut advice) =
            pair.explained(&["SELECT SUM(v) FROM wide FORCE INDEX (k) WHERE k < 6"]).await;
        let widens = Some(pair.index("wide", &["k"], "q0").definition);
        advice.indexes =
            vec![IndexAdvice { name: "k".into(), widens, ..pair.index("wide", &["k", "v"], "q0") }];
        pair.verify(&queries, &mut advice).await;
        assert_withdrawn(&advice, &[]);
        assert_eq!(advice.indexes[0].rows_before, advice.indexes[0].rows_after);
    }
}
