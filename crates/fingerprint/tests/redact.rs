use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use slowlens_fingerprint::{Fingerprinter, NameDigits, redact, redact_fingerprint};

#[test]
fn literals_comments_and_accounts_go_and_the_rest_stays() {
    for (sql, expected) in [
        (
            "SELECT a\n  FROM `t1` WHERE b = 'O''Hara \"Pat' AND c IN (7, -0x1f) -- me",
            "SELECT a\n  FROM `t1` WHERE b = ? AND c IN (?, -?)",
        ),
        (
            "/* me */ SELECT /*+ MAX_EXECUTION_TIME(5) */ a/*me*/b, x'ff', \"me\"",
            "SELECT /*+ MAX_EXECUTION_TIME(?) */ a b, x?, ?",
        ),
        ("SELECT /*+ me@home BKA(t) */ a /*+ NO_BKA(t) */", "SELECT a /*+ NO_BKA(t) */"),
        ("SELECT a /*+ user(me", "SELECT a"),
        (r"SELECT 'C:\', 'me'", "SELECT ?"),
        (r"SELECT 'O\' me", "SELECT ?"),
        (r"SELECT 'C:\', 'me', 'D:\'", "SELECT ?"),
        ("SELECT a FROM t WHERE b = 'O'Hara O'Neil'", "SELECT a FROM t WHERE b = ?"),
        ("SELECT a FROM `t WHERE b = 'me'", "SELECT a FROM ?"),
        ("CREATE USER me@home IDENTIFIED BY me", "CREATE USER ?"),
        ("GRANT SELECT ON shop.* TO `me`@`10.0.0.7`", "GRANT SELECT ON shop.* TO ?"),
        ("CREATE DEFINER=`me`@`home` VIEW v AS SELECT 1", "CREATE DEFINER=? VIEW v AS SELECT ?"),
        ("CREATE TABLE user (a INT)", "CREATE TABLE user (a INT)"),
        ("# administrator command: Quit", "# administrator command: Quit"),
    ] {
        assert_eq!(redact(sql), expected);
    }
}

#[test]
fn words_in_a_false_hint_leave_the_fingerprint_too() {
    let sql = "SELECT /*+ for me */ a FROM t WHERE b IN (1, 2)";
    let redacted = redact_fingerprint("select for me a from t where b in (?+)", Some(sql));
    assert_eq!(redacted, "select a from t where b in (?+)");
}

/// Each holds `zq` or `4711` on both sides of whatever could end it early.
fn secret(escapes_with_backslash: bool) -> impl Strategy<Value = String> {
    let inside = prop::collection::vec(
        prop::sample::select(vec![
            "'", "\"", "`", "\\", "/*", "-- ", "#", "\n", ";", "?", "é", " ", "zq",
        ]),
        0..6,
    );
    (inside, 0..7).prop_map(move |(inside, form)| {
        let value = format!("zq{}zq", inside.concat());
        let backslashed =
            if escapes_with_backslash { value.replace('\\', "\\\\") } else { value.clone() };
        match form {
            0 if escapes_with_backslash => format!("'{}'", backslashed.replace('\'', "\\'")),
            0 | 1 => format!("_utf8mb4'{}'", backslashed.replace('\'', "''")),
            2 => format!("\"{}\"", backslashed.replace('"', "\"\"")),
            3 => format!("4711 /* {} */", value.replace("*/", "* /")),
            4 => format!(".4711e-4711 -- {}\n", value.replace('\n', "")),
            5 => format!("0x4711 #{}\n", value.replace('\n', "")),
            _ => format!("'{}' 'zq'", backslashed.replace('\'', "''")),
        }
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 5000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn no_literal_survives_even_in_a_statement_that_is_cut(
        (is_usual_mode, [a, b, c]) in any::<bool>().prop_flat_map(|mode| (Just(mode), [secret(mode), secret(mode), secret(mode)])),
        cut in any::<prop::sample::Index>(),
    ) {
        let whole = format!("UPDATE t SET a = {a} WHERE b IN ({b}, f({c}))");
        // Under NO_BACKSLASH_ESCAPES, the start of a statement can be a whole one of the usual mode.
        let end = if is_usual_mode { whole.floor_char_boundary(cut.index(whole.len())) } else { whole.len() };
        for sql in [&whole, &whole[..end]] {
            let fingerprint = String::from_utf8_lossy(Fingerprinter::new(NameDigits::Keep).fingerprint(sql.as_bytes()).text).into_owned();
            let mut shown = vec![redact(sql)];
            shown.extend((sql == whole).then(|| redact_fingerprint(&fingerprint, Some(sql))));
            prop_assert!(shown.iter().all(|text| !text.contains('z') && !text.contains("47")), "{sql}\n{shown:?}");
        }
    }
}
