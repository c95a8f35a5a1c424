//! A fingerprinter that has met a statement with other values gives what a new one gives.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use slowlens_fingerprint::{Fingerprinter, NameDigits};

#[rustfmt::skip]
const CODE: &[&str] = &[
    " ", " ", ", ", ",", "(", ")", " in (", " IN(", " values (", "select ", "t", ".", "`", "-", "--", "-- ", "#", "\n",
    "/*!", "/*M!", "/*+", "*/", "/", "*", "e", "e+", "x", "_utf8", "@", "!", "=", "\\", "null", "create user u identified by ",
];
#[rustfmt::skip]
const VALUES: &[&str] = &[
    "0", "7", "50700", "1.5", "1.", "0xff", "1,2", "1, 'a', 3", "''", "'a'", "'`'", "'\n'", "'\\''", "'*/'", "'\\'",
    "\"a\"", "\"`\"", "/**/", "/* ` */", "/*\n'*/",
];

fn check(statements: &[String], digits: NameDigits) {
    let mut used = Fingerprinter::new(digits);
    for sql in statements.iter().flat_map(|sql| [sql.as_bytes(); 3]) {
        let mut new = Fingerprinter::new(digits);
        let [found, expected] = [used.fingerprint(sql), new.fingerprint(sql)]
            .map(|found| (found.id, String::from_utf8_lossy(found.text), found.unclosed));
        assert_eq!(found, expected, "{statements:?}");
    }
}

#[test]
fn what_only_looks_like_a_value_keeps_its_say() {
    for pair in [
        ["SELECT `a 1` FROM t", "SELECT `a 2` FROM t"],
        ["SELECT @1", "SELECT @2"],
        ["SELECT t./**/ in (1)", "SELECT t./**/ in (1, 2)"],
        ["SELECT 1 # '\n, a -- '", "SELECT 1 # '\n, b -- '"],
        ["SELECT a IN (1, 2)", "SELECT a IN (1, b)"],
    ] {
        check(&pair.map(String::from), NameDigits::Keep);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 20_000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn other_values_in_the_same_code(
        parts in prop::collection::vec(
            (prop::collection::vec(prop::sample::select(CODE), 0..4), prop::array::uniform4(prop::sample::select(VALUES))),
            1..4,
        ),
        end in prop::sample::select(CODE),
        folds in any::<bool>(),
    ) {
        let statement = |form: usize| {
            parts.iter().map(|(code, values)| code.concat() + values[form]).collect::<String>() + end
        };
        check(&[0, 1, 2, 3].map(statement), if folds { NameDigits::Fold } else { NameDigits::Keep });
    }
}
