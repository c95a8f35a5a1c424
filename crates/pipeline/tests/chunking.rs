mod common;

use std::fs;
use std::io::{self, Read};
use std::path::Path;

use common::{read, read_in};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use slowlens_core::{Aggregator, Selection};
use slowlens_pipeline::{Pipeline, ReadOptions};

fn fixtures() -> Vec<Vec<u8>> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures");
    let folders = ["slow", "general", "table", "binlog", "reported"]
        .map(|folder| fs::read_dir(root.join(folder)).unwrap());
    let mut paths: Vec<_> =
        folders.into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
        .iter()
        .filter(|path| path.extension().unwrap() != "json")
        .map(|path| fs::read(path).unwrap())
        .collect()
}

#[test]
fn every_fixture_reads_alike_in_any_chunks() {
    for log in fixtures() {
        assert!(!read(log).events.is_empty());
    }
}

#[test]
fn the_typical_samples_are_the_same_in_any_chunks() {
    for log in fixtures() {
        let [whole, cut] = [(1 << 20, 1), (150, 3)].map(|(chunk_bytes, threads)| {
            let mut aggregator =
                Aggregator::new(&Selection { has_samples: true, ..Selection::default() });
            let threads = std::num::NonZero::new(threads).unwrap();
            Pipeline::new(ReadOptions { threads, chunk_bytes, ..ReadOptions::default() })
                .read(&log[..], &mut aggregator)
                .unwrap();
            aggregator.finish(Vec::new()).unwrap().rows
        });
        assert!(!whole[0].samples.typical.is_empty());
        assert_eq!(whole, cut);
    }
}

#[test]
fn an_input_that_fails_or_panics_ends_every_thread() {
    struct Broken(fn() -> io::Error);
    impl Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(self.0())
        }
    }
    let log = "# Query_time: 1\nSET timestamp=5;\nSELECT 1;\n".repeat(50_000);
    let read = |threads, fail| {
        let threads = std::num::NonZero::new(threads).unwrap();
        Pipeline::new(ReadOptions { threads, chunk_bytes: 4096, ..ReadOptions::default() })
            .read(log.as_bytes().chain(Broken(fail)), &mut Aggregator::new(&Selection::default()))
            .map(drop)
    };
    for threads in [1, 2, 8] {
        let error = read(threads, || io::Error::other("the disk is gone")).unwrap_err();
        assert!(error.to_string().contains("the disk is gone"), "{error}");
        assert!(std::panic::catch_unwind(|| read(threads, || panic!("a bug")).is_ok()).is_err());
    }
}

/// Pieces of logs in any order, most of which no server would write.
fn jumble() -> impl Strategy<Value = Vec<u8>> {
    let pieces = [
        "# Time: 2026-01-15T09:00:02Z\n# User@Host: a[a] @ h []\n# Query_time: 1\nSET timestamp=5;\n",
        "# Time: 260115  9:00:02\n",
        "# User@Host: [b] @ [::1]\n",
        "# Query_time: 2  Rows_sent: 1\n",
        "# Thread_id: 1  Schema: s  QC_hit: No\n",
        "# Stored_routine: p\n",
        "# Warnings\n",
        "# administrator command: Quit",
        "use d;\n",
        "SET timestamp=7;\n",
        "m, Version: 5.6.1 (x). started with:\n",
        "2026-01-15T09:00:02Z\t1 Query\t",
        "\t\t2 Init DB\t",
        "2026-",
        "[Your log message was truncated]",
        "\0\0\0\0\0\0\0\0",
        "SELECT a",
        "SELECT b;\n",
        ";\n",
        ";",
        "\n",
        "\r\n",
        " ",
        "'",
        "\"",
        "`",
        "\\",
        "/*",
        "*/",
        "#",
        "\0",
        "[",
        "@",
    ];
    prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..40)
        .prop_map(|pieces| pieces.concat().into_bytes())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_bytes_read_alike_in_any_chunks(log in jumble(), chunk_bytes in 1..200_usize, threads in 1..4_usize) {
        prop_assert_eq!(read_in(&log, chunk_bytes, threads), read_in(&log, 1 << 16, 1), "{}", String::from_utf8_lossy(&log));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_fixture_reads_alike_in_any_chunks(
        fixture in any::<prop::sample::Index>(),
        place in any::<prop::sample::Index>(),
        damage in jumble(),
        chunk_bytes in 1..5000_usize,
    ) {
        let mut log = fixture.get(&fixtures()).clone();
        let at = place.index(log.len());
        log.splice(at..at, damage);
        prop_assert_eq!(read_in(&log, chunk_bytes, 3), read_in(&log, 1 << 20, 1));
    }
}
