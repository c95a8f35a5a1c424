//! Which events are marked as having queued, and that all of them arrive as they were.

use slowlens_core::{ClassId, Client, Event, Metric, Origin, Queues, Sink, UnixMicros};

const LOOKUP: &str = "select a from t where id = ?";
const SCAN: &str = "select a from t where b = ?";
const UPDATE: &str = "update t set a = ? where id = ?";
const ALTER: &str = "alter table t add c int";

/// The fingerprint, the end and the time in seconds, and the rows examined.
type Call = (&'static str, f64, f64, u64);

#[derive(Default)]
struct Marks(Vec<(String, bool)>);

impl Sink for Marks {
    fn event(&mut self, event: &Event<'_>) {
        let own: Vec<_> =
            event.metrics.iter().filter(|(metric, _)| !metric.is_of_pattern()).copied().collect();
        let text = format!("{:?}", Event { metrics: &own, ..*event });
        self.0.push((text, event.metric(Metric::QUEUED_TIME).is_some()));
    }
}

fn send(calls: &[Call], has_whole_seconds: bool, sink: &mut impl Sink) {
    for (offset_bytes, &(fingerprint, end, seconds, rows)) in (0..).zip(calls) {
        let start = UnixMicros(1_768_467_600_000_001 + ((end - seconds) * 1e6) as i64);
        sink.event(&Event {
            class: ClassId::of(fingerprint.as_bytes()),
            fingerprint: fingerprint.as_bytes(),
            sql: fingerprint.as_bytes(),
            truncated: false,
            start: Some(if has_whole_seconds {
                UnixMicros::from_seconds(start.seconds())
            } else {
                start
            }),
            client: Client { database: Some(b"shop"), host: Some(b""), ..Client::default() },
            metrics: &[(Metric::QUERY_TIME, (seconds * 1e9) as u64), (Metric::ROWS_EXAMINED, rows)],
            origin: Origin { offset_bytes, header: b"#" },
        });
    }
}

/// `expected` has the positions of the calls that queued.
#[track_caller]
fn check(calls: &[Call], expected: impl IntoIterator<Item = usize> + Clone) {
    for has_whole_seconds in [false, true] {
        let (mut plain, mut queues) = (Marks::default(), Queues::new(Marks::default()));
        send(calls, has_whole_seconds, &mut plain);
        send(calls, has_whole_seconds, &mut queues);
        let marks = queues.into_sink().0;
        assert!(marks.iter().map(|mark| &mark.0).eq(plain.0.iter().map(|mark| &mark.0)));
        let queued: Vec<_> = (0..marks.len()).filter(|&at| marks[at].1).collect();
        assert_eq!(queued, Vec::from_iter(expected.clone()), "whole seconds: {has_whole_seconds}");
    }
}

fn victims(fingerprint: &'static str, count: u32, end: f64) -> Vec<Call> {
    (0..count).map(|at| (fingerprint, end + f64::from(at) * 1e-4, 13.0, 1)).collect()
}

/// Evenly spread between 0 and 1, and the same in every run.
fn draw(state: &mut u64) -> f64 {
    *state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
    (*state >> 11) as f64 / (1_u64 << 53) as f64
}

#[test]
fn lookups_that_end_together_have_queued() {
    check(&victims(LOOKUP, 24, 20.0), 0..24);
    check(&victims(LOOKUP, 6000, 20.0), 0..6000);
    check(&victims("insert into t values (?+)", 3, 20.0), 0..3);
    check(&victims(LOOKUP, 2, 20.0), []);
    check(&[victims(LOOKUP, 3, 20.0), victims(LOOKUP, 3, 45.0)].concat(), 0..6);
}

#[test]
fn one_is_enough_behind_an_alter_that_began_first() {
    check(&[(ALTER, 20.0, 14.0, 0), (LOOKUP, 20.01, 13.0, 1)], [1]);
    check(&[(ALTER, 20.0, 5.0, 0), (LOOKUP, 20.01, 13.0, 1)], []);
    check(&[("alter table u add c int", 20.0, 14.0, 0), (LOOKUP, 20.01, 13.0, 1)], []);
}

#[test]
fn quick_statements_in_between_change_nothing() {
    let quick = vec![(LOOKUP, 20.0, 0.0001, 1); 100];
    let calls = [&victims(LOOKUP, 1, 20.0), &quick, &victims(UPDATE, 2, 20.0), &quick];
    check(&calls.map(Vec::clone).concat(), [0, 101, 102]);
}

#[test]
fn a_scan_counts_only_if_it_stood_in_the_queue() {
    let beside = |witness, call| [vec![call], victims(witness, 3, 20.0)].concat();
    check(&beside(LOOKUP, (SCAN, 20.0, 12.0, 300_000)), 0..4);
    // It began first, so it may be what held the lock.
    check(&beside(LOOKUP, (SCAN, 20.0, 16.0, 300_000)), 1..4);
    check(&beside(LOOKUP, (SCAN, 20.0, 12.0, 9_000_000)), 1..4);
    check(&beside(LOOKUP, ("select a from u where b = ?", 20.0, 12.0, 1)), 1..4);
    check(&beside(UPDATE, (SCAN, 20.0, 12.0, 300_000)), 1..4);
}

#[test]
fn work_that_ends_together_is_no_queue() {
    check(&[(SCAN, 20.0, 13.0, 9_000_000); 24], []);
    check(&[(SCAN, 20.0, 13.0, 5000); 24], []);
    check(&[("select count(*) from t", 20.0, 13.0, 0); 24], []);
    check(&victims("select a, sleep(?) from t where id = ?", 24, 20.0), []);
}

#[test]
fn a_server_that_is_slow_throughout_has_no_queue() {
    let in_step = (0..50).flat_map(|round| victims(LOOKUP, 8, 13.0 * f64::from(round + 1)));
    check(&in_step.collect::<Vec<_>>(), []);
    for per_second in [0.02, 0.2, 2.0, 20.0, 200.0] {
        let (mut state, mut end) = (7, 20.0);
        let calls = (0..3000).map(|_| {
            end -= (1.0 - draw(&mut state)).ln() / per_second;
            (LOOKUP, end, 1.0 + 9.0 * draw(&mut state), 1)
        });
        check(&calls.collect::<Vec<_>>(), []);
    }
}

#[test]
fn absurd_figures_are_passed_on() {
    let calls = [(LOOKUP, 0.0, f64::from(u32::MAX) * 4.0, u64::MAX), (UPDATE, 9e11, 1e10, 1)];
    check(&calls, []);
}
