//! Which of a class's rewrites stays.

use slowlens_advisor::Basis;

use crate::pair::{SHOP, all_pairs, assert_withdrawn, pairs, rewrite};

/// Makes an original so slow that no noise hides the gain of a rewrite.
const SLOWLY: &str = "SHA2(REPEAT(id, 200), 512) <> ''";

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn a_rewrite_stays_with_its_needs_if_it_gains_and_returns_the_same_rows() {
    let (_turn, pairs) = all_pairs("rewrite", SHOP).await;
    for pair in pairs {
        let original =
            format!("SELECT * FROM orders WHERE {SLOWLY} AND DATE(placed + 0) = '2024-02-01'");
        let (queries, mut advice) = pair.explained(&[&original]).await;
        let needs =
            [pair.index("orders", &["placed"], "q0"), pair.index("orders", &["code"], "q0")];
        let day = |day| {
            format!(
                "SELECT * FROM orders FORCE INDEX (new_placed)
                 WHERE placed BETWEEN '2024-02-{day}' AND '2024-02-{day} 23:59:59'"
            )
        };
        advice.queries[0].rewrites = vec![
            rewrite("SELECT absent FROM orders", &[]),
            rewrite(&day("02"), &needs[..1]),
            rewrite(&day("01"), &needs),
        ];
        pair.verify(&queries, &mut advice).await;

        assert_withdrawn(&advice, &[("absent", "failed"), ("02-02", "other rows")]);
        let [kept] = &advice.queries[0].rewrites[..] else { panic!("{advice:#?}") };
        assert_eq!((kept.basis, kept.rows_after), (Basis::Measured, Some(25)));
        let [need] = &kept.needs[..] else { panic!("{kept:#?}") };
        assert_eq!((&*need.name, need.basis), ("new_placed", Basis::Measured));
        assert!(need.insert_time.is_some() && kept.seconds_after < kept.seconds_before);
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn a_page_may_differ_only_in_tied_rows() {
    let (_turn, pairs) = pairs("ties", SHOP).await;
    for pair in pairs {
        // Each shelf has 20 rows.
        let original =
            format!("SELECT * FROM orders WHERE {SLOWLY} ORDER BY shelf + 0 LIMIT 10, 40");
        let (queries, mut advice) = pair.explained(&[&original]).await;
        let page = |offset| {
            let ids = format!(
                "SELECT id FROM orders WHERE shelf < 9 ORDER BY shelf, code * id % 7 LIMIT {offset}, 40"
            );
            rewrite(&format!("SELECT o.* FROM ({ids}) page JOIN orders o USING (id)"), &[])
        };
        advice.queries[0].rewrites = vec![page(30), page(10)];
        pair.verify(&queries, &mut advice).await;
        assert_withdrawn(&advice, &[("LIMIT 30", "other rows")]);
        assert!(advice.queries[0].rewrites[0].reason.contains("leaves tied"), "{advice:#?}");
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn a_rewritten_write_must_leave_the_same_tables() {
    let (_turn, pairs) = pairs("written", SHOP).await;
    for pair in pairs {
        let original =
            format!("UPDATE orders SET code = code + 1 WHERE {SLOWLY} AND shelf + 0 IN (1, 2)");
        let (queries, mut advice) = pair.explained(&[&original]).await;
        let joined = |added| {
            let sql = format!(
                "UPDATE orders JOIN numbers ON n = shelf SET code = code + {added} WHERE n < 3"
            );
            rewrite(&sql, &[])
        };
        advice.queries[0].rewrites = vec![joined(2), joined(1)];
        pair.verify(&queries, &mut advice).await;
        assert_withdrawn(
            &advice,
            &[("code + 2", "changed other rows than the original: 40 rows against 40")],
        );
        assert_eq!(advice.queries[0].rewrites[0].basis, Basis::Measured);
    }
}
