//! Laws that hold for any log and any damage.

mod common;

use common::*;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

fn config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

fn statement() -> impl Strategy<Value = String> {
    let pieces = ["a", " ", "\n", "\t", "\"", "\\", "é", "😀", "{", "]", ",", "db-1  | ", "#011"];
    prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..30)
        .prop_map(|pieces| format!("SELECT '{}'", pieces.concat()))
}

proptest! {
    #![proptest_config(config(24))]

    #[test]
    fn opening_undoes_wrapping(sql in prop::collection::vec(statement(), 1..5), read_bytes in 1..99_usize) {
        let entries: Vec<_> = sql.iter().map(|sql| entry("shop", sql)).collect();
        for input in envelopes(&entries) {
            let (bytes, notices) = open_in_reads(&input, read_bytes).unwrap();
            prop_assert_eq!(String::from_utf8_lossy(&bytes), entries.concat());
            prop_assert!(notices.is_empty());
        }
    }
}

proptest! {
    #![proptest_config(config(64))]

    #[test]
    fn damaged_input_reads_the_same_in_any_read_size(
        changes in prop::collection::vec((any::<Index>(), any::<u8>()), 0..5),
        end in prop::option::of(any::<Index>()),
        read_bytes in 1..99_usize,
    ) {
        for mut input in envelopes(&slow_entries()) {
            for (at, byte) in &changes {
                let syntax = b"{}[]\",:\\\n\0";
                *at.get_mut(&mut input) = *syntax.get(usize::from(*byte) / 12).unwrap_or(byte);
            }
            input.truncate(end.map_or(usize::MAX, |end| end.index(input.len())));
            let outcome = |read_bytes| open_in_reads(&input, read_bytes).map_err(|it| it.kind());
            let whole = outcome(usize::MAX);
            prop_assert!(matches!(whole, Ok(_) | Err(std::io::ErrorKind::InvalidData)));
            prop_assert_eq!(outcome(read_bytes), whole);
        }
    }
}
