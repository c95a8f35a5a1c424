//! How long the calls of one class take: over all, and over time.

use jiff::Timestamp;
use serde::Serialize;
use slowlens_core::{Axis, Latencies, Sketch, Summary, Unit, UnixMicros};

/// Bins end at these times a power of ten.
const BIN_ENDS: [u64; 10] = [10, 12, 15, 20, 25, 30, 40, 50, 60, 80];

#[derive(Clone, Debug, Serialize)]
pub struct Latency {
    /// From the quickest call to the slowest, without gaps.
    pub histogram: Vec<Bin>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub percentiles: Option<Percentiles>,
}

/// The calls that took at least `from` and less than `to` seconds, to within 1% of those ends.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Bin {
    pub from: f64,
    pub to: f64,
    pub count: u64,
}

/// In seconds, and `None` for a step without calls.
#[derive(Clone, Debug, Serialize)]
pub struct Percentiles {
    pub start: Timestamp,
    pub step_seconds: i64,
    pub p50: Vec<Option<f64>>,
    pub p95: Vec<Option<f64>>,
    pub p99: Vec<Option<f64>>,
}

impl Latency {
    /// `None` where a server gave only totals.
    pub(crate) fn new(times: &Summary, latencies: &Latencies, axis: Option<Axis>) -> Option<Self> {
        let seconds = |nanos: u64| Unit::Seconds.scale(nanos as f64);
        let mut ends =
            (2..17).flat_map(|power| BIN_ENDS.map(|end| end * 10_u64.pow(power))).chain([u64::MAX]);
        let (mut histogram, mut from, mut to) = (Vec::<Bin>::new(), 0, ends.next()?);
        let mut count = 0;
        for (bucket, calls) in times.buckets() {
            // A round time lies at the start of its bin, though the middle of its bucket may be just short of that.
            while bucket >= Sketch::bucket_of(to)
                && let Some(next) = ends.next()
            {
                if count > 0 || !histogram.is_empty() {
                    histogram.push(Bin { from: seconds(from), to: seconds(to), count });
                }
                (from, to, count) = (to, next, 0);
            }
            count += calls;
        }
        histogram.push(Bin { from: seconds(from), to: seconds(to), count });
        let percentiles = axis.map(|axis| {
            let (axis, steps) = latencies.along(axis);
            let [p50, p95, p99] = [50, 95, 99].map(|percent| {
                steps.iter().map(|&step| step?.percentile(percent).map(seconds)).collect()
            });
            Percentiles {
                start: UnixMicros::from_seconds(axis.start_seconds).timestamp(),
                step_seconds: axis.step_seconds,
                p50,
                p95,
                p99,
            }
        });
        times.has_buckets().then_some(Self { histogram, percentiles })
    }
}
