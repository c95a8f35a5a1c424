//! What arrives on the scratch server. An endless query holds the copy while a test looks at it.

use slowlens_advisor::Basis;
use slowlens_scratch::VerifyError;

use crate::pair::{ENDLESS, SHOP, all_pairs, pairs};

const AWKWARD: &str = r#"
    SET time_zone = '+05:30', sql_mode = 'NO_AUTO_VALUE_ON_ZERO';
    CREATE TABLE `odd one` (
        id INT NOT NULL AUTO_INCREMENT, tag VARCHAR(9) CHARACTER SET latin1 NOT NULL DEFAULT 'a,b',
        body TEXT COMMENT 'it''s', raw BLOB, bits BIT(64) DEFAULT b'1', doc JSON, f FLOAT, d DOUBLE,
        money DECIMAL(30, 10) DEFAULT -1.5, kind ENUM('2', '1'), flags SET('x', 'y'), day DATE,
        seen TIMESTAMP(6) NULL DEFAULT CURRENT_TIMESTAMP(6) ON UPDATE CURRENT_TIMESTAMP(6),
        y YEAR, spot POINT, twice INT AS (LENGTH(raw) * 2) STORED, half INT AS (d > 1) VIRTUAL,
        n INT, PRIMARY KEY (tag, id), KEY (id), FOREIGN KEY (n) REFERENCES numbers (n));
    INSERT INTO `odd one` (id, tag, body, raw, bits, doc, f, d, money, kind, flags, day, seen, y, spot)
    SELECT n - 1, ELT(n % 3 + 1, 'é', 'Z', ''), CONCAT('😀\\''', n), UNHEX(CONCAT('00FF', SHA2(n, 224))),
        ~n, '{"a": "é\\n"}', n / 7e0, n / 7e30, -n / 7, n % 3, n % 4, '0000-00-00',
        '2024-03-31 02:30:00.123456', IF(n = 1, 0, 2024), POINT(n, 2) FROM numbers WHERE n <= 500;
    INSERT INTO `odd one` (id, bits, money, seen) VALUES (900, NULL, NULL, NULL);
    CREATE TABLE keyless (a INT) PARTITION BY HASH (a) PARTITIONS 2;
    INSERT INTO keyless SELECT n % 7 FROM numbers WHERE n <= 300"#;

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn every_value_arrives_unchanged() {
    let (_turn, pairs) = all_pairs("values", AWKWARD).await;
    for pair in pairs {
        let statements = [ENDLESS, "SELECT * FROM `odd one`, keyless, numbers"];
        let (queries, mut advice) = pair.explained(&statements).await;
        advice.indexes = vec![pair.index("numbers", &["n"], "q0")];
        let dump = |database: &str| {
            format!(
                "USE {database}; SELECT id, HEX(tag), HEX(body), HEX(raw), HEX(bits), doc, f + 0e0,
                     d, money, kind, flags, day, UNIX_TIMESTAMP(seen), y + 0, HEX(spot), twice, half
                 FROM `odd one` ORDER BY id; SELECT a FROM keyless ORDER BY a"
            )
        };
        let mut copied = Vec::new();
        let look =
            async { copied = pair.scratch.rows(&dump(&pair.scratch.held_copy().await)).await };
        let result = pair.verify_until(&pair.scratch.url, &queries, &mut advice, look).await;
        assert_eq!(result, Err(VerifyError::Cancelled));
        let original = pair.source.rows(&dump(&pair.database)).await;
        assert_eq!((copied.len(), original.len()), (801, 801));
        copied.iter().zip(&original).for_each(|(copied, original)| assert_eq!(copied, original));
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn a_sample_keeps_matching_rows_and_parents() {
    let (_turn, pairs) = pairs("sample", SHOP).await;
    for mut pair in pairs {
        pair.max_rows = 1000;
        let statements = [
            "SELECT * FROM orders WHERE code = 177",
            "SELECT * FROM orders o JOIN customers c ON c.id = o.customer_id
             WHERE c.email = 'c1999@example.com'",
        ];
        let (queries, mut advice) = pair.explained(&statements).await;
        advice.indexes = vec![pair.index("orders", &["code"], "q0")];
        pair.verify(&queries, &mut advice).await;
        let index = &advice.indexes[0];
        assert_eq!((index.basis, index.rows_after), (Basis::Measured, Some(11)));
        assert!(matches!(index.rows_before, Some(900..1010)), "{index:#?}");
        assert!(advice.notes.iter().any(|note| note.contains("orders was sampled")));

        let (queries, mut advice) = pair.explained(&[ENDLESS, statements[1]]).await;
        advice.indexes =
            vec![pair.index("orders", &["code"], "q1"), pair.index("numbers", &["n"], "q0")];
        let mut counts = Vec::new();
        let look = async {
            let sql = format!(
                "USE {}; SELECT SUM(c.id IS NULL), SUM(c.id = 1999), MAX(o.id) > 9000
                 FROM orders o LEFT JOIN customers c ON c.id = o.customer_id",
                pair.scratch.held_copy().await
            );
            counts = pair.scratch.rows(&sql).await;
        };
        pair.verify_until(&pair.scratch.url, &queries, &mut advice, look).await.unwrap_err();
        assert_eq!(counts, ["0 5 1"]);
    }
}
