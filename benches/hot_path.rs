//! The steps that every event goes through, each on one thread.

use std::hint::black_box;
use std::num::NonZero;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use slowlens_core::{Event, Sink, Summary};
use slowlens_fingerprint::{Fingerprinter, Lexer, NameDigits};
use slowlens_pipeline::{Pipeline, ReadOptions};

const EVENTS: u64 = 20_000;

/// A fixed scatter, so that runs can be compared.
fn scattered(event: u64) -> u64 {
    event.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40
}

fn statement(event: u64, tables: u64) -> String {
    let (table, value) = (event % tables, scattered(event));
    format!(
        "SELECT `o`.`id`, `o`.`state`, `o`.`total` FROM `orders_{table}` AS o \
         WHERE `o`.`code` = 'c{value:x}' AND `o`.`owner` IN ({value}, {event}) ORDER BY `o`.`id` LIMIT 20"
    )
}

fn lexer(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("lexer");
    for (name, tables) in [("repeated", 100), ("unique", EVENTS)] {
        let statements: Vec<_> = (0..EVENTS).map(|event| statement(event, tables)).collect();
        group.throughput(Throughput::Bytes(statements.concat().len() as u64));
        group.bench_function(format!("tokens, {name}"), |bencher| {
            bencher.iter(|| statements.iter().flat_map(|sql| Lexer::new(sql.as_bytes())).count());
        });
        group.bench_function(format!("fingerprints, {name}"), |bencher| {
            bencher.iter(|| {
                let mut fingerprinter = Fingerprinter::new(NameDigits::Keep);
                for sql in &statements {
                    black_box(fingerprinter.fingerprint(sql.as_bytes()));
                }
            });
        });
    }
}

struct Count(u64);

impl Sink for Count {
    fn event(&mut self, _: &Event<'_>) {
        self.0 += 1;
    }
}

fn reader(criterion: &mut Criterion) {
    let entry = |event| {
        format!(
            "# Time: 2026-01-15T09:00:00.{event:06}Z\n# User@Host: web[web] @  [10.0.0.7]  Id:    12\n\
             # Query_time: 0.{:06}  Lock_time: 0.000012 Rows_sent: 3  Rows_examined: {event}\n\
             SET timestamp=1768467600;\n{};\n",
            scattered(event) % 1_000_000,
            statement(event, 100),
        )
    };
    let log = (0..EVENTS).map(entry).collect::<Vec<_>>().concat();
    let options = ReadOptions { threads: NonZero::<usize>::MIN, ..ReadOptions::default() };
    let mut group = criterion.benchmark_group("reader");
    group.throughput(Throughput::Bytes(log.len() as u64));
    group.bench_function("slow log", |bencher| {
        bencher.iter(|| {
            let mut count = Count(0);
            Pipeline::new(options.clone()).read(log.as_bytes(), &mut count).expect("a slow log");
            assert_eq!(count.0, EVENTS);
        });
    });
}

fn sketch(criterion: &mut Criterion) {
    let fill = || {
        let mut summary = Summary::of(1);
        (0..EVENTS).for_each(|event| summary.add(scattered(black_box(event))));
        summary
    };
    let full = fill();
    criterion.bench_function("sketch/add 20,000", |bencher| bencher.iter(fill));
    criterion.bench_function("sketch/merge", |bencher| {
        let mut sum = full.clone();
        bencher.iter(|| sum.merge(&full));
    });
    criterion
        .bench_function("sketch/p99", |bencher| bencher.iter(|| black_box(&full).percentile(99)));
}

criterion_group!(benches, lexer, reader, sketch);
criterion_main!(benches);
