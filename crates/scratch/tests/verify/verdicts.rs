//! What stays and what is withdrawn.

use slowlens_advisor::{Basis, Rewrite};

use crate::pair::{SHOP, assert_withdrawn, pairs};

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
        assert!(advice.notes.iter().any(|note| note.contains("The source is")));
        assert_eq!([pair.source.rows(state).await, pair.scratch.rows(state).await], before);
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn a_useless_index_and_a_harmful_drop_are_withdrawn() {
    let (_turn, pairs) = pairs("useless", SHOP).await;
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
async fn a_rewrite_stays_only_if_it_gains_and_returns_the_same_rows() {
    let (_turn, pairs) = pairs("rewrite", SHOP).await;
    for pair in pairs {
        let select = |condition| format!("SELECT * FROM orders WHERE {condition}");
        let (queries, mut advice) = pair
            .explained(&[
                &select("code = 0 OR YEAR(placed) = 0"),
                &select("TO_DAYS(placed) = TO_DAYS('2024-02-01')"),
            ])
            .await;
        let rewrite = |condition| Rewrite {
            sql: select(condition),
            reason: String::new(),
            needs: Vec::new(),
            rows_before: None,
            rows_after: None,
            basis: Basis::Estimated,
        };
        advice.queries[0].rewrites = vec![rewrite("code + 0 = 0"), rewrite("absent = 0")];
        advice.queries[1].rewrites = vec![
            rewrite("placed >= '2024-02-02' AND placed < '2024-02-03'"),
            rewrite("placed >= '2024-02-01' AND placed < '2024-02-02'"),
        ];
        advice.indexes = vec![pair.index("orders", &["placed"], "q1")];
        pair.verify(&queries, &mut advice).await;

        let expected =
            [("code + 0", "not clearly gain"), ("absent", "failed"), ("02-03", "other rows")];
        assert_withdrawn(&advice, &expected);
        let [kept] = &advice.queries[1].rewrites[..] else { panic!("{advice:#?}") };
        assert_eq!((kept.basis, kept.rows_after), (Basis::Measured, Some(25)));
        assert_eq!(advice.indexes[0].rows_after, Some(25));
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
