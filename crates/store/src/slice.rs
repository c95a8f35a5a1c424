//! The statistics of one class, minute and client, and their bytes. `docs/store.md` gives the layout.

use slowlens_core::{Metric, Point, Sketch, Spread, Stats, Summary, Timeline, UnixMicros};

use crate::varint::{read, write};

const MINUTE_MICROS: u32 = 60_000_000;

/// How a summary is written. Most are of one event, and cost only their value.
const SAME_IN_ALL: u64 = 0;
const SAME_IN_SOME: u64 = 1;
const SPREAD: u64 = 2;
const TOTALS_ONLY: u64 = 3;

/// The numbers of a database, a user and a host in the `names` table.
pub(crate) type ClientIds = [u32; 3];

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Slice {
    pub(crate) stats: Stats,
    /// By the second, so that a short log gives the same chart from a store.
    pub(crate) seconds: Timeline,
}

impl Slice {
    /// Appends the slice. `metric_ids` has the number of each metric, in the order of the stats.
    pub(crate) fn encode(&self, client: ClientIds, metric_ids: &[u32], bytes: &mut Vec<u8>) {
        client.into_iter().for_each(|id| write(bytes, id));
        write(bytes, self.stats.count);
        write(bytes, metric_ids.len() as u64);
        for ((_, summary), &id) in self.stats.metrics().zip(metric_ids) {
            encode_summary(summary, id, self.stats.count, bytes);
        }
        let Some((first, last)) = self.stats.seen else { return };
        write(bytes, first.0.rem_euclid(MINUTE_MICROS.into()).unsigned_abs());
        write(bytes, last.0.abs_diff(first.0));
        if first.seconds() != last.seconds() {
            write(bytes, self.seconds.points().len() as u64);
            for point in self.seconds.points() {
                write(bytes, point.start_seconds.rem_euclid(60).unsigned_abs());
                write(bytes, point.count);
                write(bytes, point.query_nanos);
            }
        }
    }

    /// Replaces this slice with the one at the front of `bytes`. `None` if they are damaged.
    pub(crate) fn decode(
        &mut self,
        bytes: &mut &[u8],
        minute: Option<UnixMicros>,
        mut metric: impl FnMut(u32) -> Option<Metric>,
    ) -> Option<ClientIds> {
        self.stats.clear();
        self.seconds.clear();
        let client = [read(bytes)?, read(bytes)?, read(bytes)?];
        self.stats.count = read(bytes)?;
        for _ in 0..read::<u16>(bytes)? {
            let (id, summary) = decode_summary(bytes, self.stats.count)?;
            self.stats.merge_metric(metric(id)?, summary);
        }
        let Some(minute) = minute else { return Some(client) };
        let offset = read::<u32>(bytes)?;
        let last_offset = offset.checked_add(read(bytes)?).filter(|&last| last < MINUTE_MICROS)?;
        let last = UnixMicros(minute.0.checked_add(last_offset.into())?);
        let first = UnixMicros(minute.0 + i64::from(offset));
        self.stats.seen = Some((first, last));
        if first.seconds() == last.seconds() {
            let query_nanos = self.stats.query_nanos().unwrap_or(0).try_into().unwrap_or(u64::MAX);
            self.seconds.add(
                Point { start_seconds: first.seconds(), count: self.stats.count, query_nanos },
                1,
            );
        } else {
            for _ in 0..read::<u8>(bytes)? {
                let start_seconds = minute.seconds() + i64::from(read::<u8>(bytes)?);
                self.seconds.add(
                    Point { start_seconds, count: read(bytes)?, query_nanos: read(bytes)? },
                    1,
                );
            }
        }
        Some(client)
    }
}

fn encode_summary(summary: &Summary, id: u32, events: u64, bytes: &mut Vec<u8>) {
    let form = match &summary.spread {
        None => TOTALS_ONLY,
        Some(spread) if spread.min != spread.max || spread.sum_of_squares == u128::MAX => SPREAD,
        Some(_) if summary.count == events => SAME_IN_ALL,
        Some(_) => SAME_IN_SOME,
    };
    write(bytes, u64::from(id) << 2 | form);
    if form != SAME_IN_ALL {
        write(bytes, summary.count);
    }
    match &summary.spread {
        None => write(bytes, summary.sum),
        Some(spread) if form != SPREAD => write(bytes, spread.min),
        Some(spread) => {
            for value in [summary.sum, spread.min.into(), spread.max.into(), spread.sum_of_squares]
            {
                write(bytes, value);
            }
            write(bytes, spread.sketch.buckets().count() as u64);
            let mut previous = Sketch::bucket_of(spread.min);
            for (bucket, count) in spread.sketch.buckets() {
                write(bytes, bucket - previous);
                write(bytes, count);
                previous = bucket;
            }
        }
    }
}

fn decode_summary(bytes: &mut &[u8], events: u64) -> Option<(u32, Summary)> {
    let head = read::<u64>(bytes)?;
    let count = if head & 3 == SAME_IN_ALL { events } else { read(bytes)? };
    let summary = match head & 3 {
        TOTALS_ONLY => Summary { count, sum: read(bytes)?, spread: None },
        SPREAD => {
            let (sum, min, max, sum_of_squares) =
                (read(bytes)?, read(bytes)?, read(bytes)?, read(bytes)?);
            let (mut sketch, mut bucket) = (Sketch::default(), Sketch::bucket_of(min));
            for _ in 0..read::<u16>(bytes)? {
                bucket = bucket
                    .checked_add(read(bytes)?)
                    .filter(|&bucket| bucket <= Sketch::LAST_BUCKET)?;
                sketch.add(bucket, read(bytes)?);
            }
            Summary { count, sum, spread: Some(Spread { min, max, sum_of_squares, sketch }) }
        }
        _ => Summary::repeated(read(bytes)?, count),
    };
    Some(((head >> 2).try_into().ok()?, summary))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn example() -> Slice {
        let mut slice = Slice::default();
        let mut time = Summary::of(1000);
        time.add(3000);
        slice.stats.count = 2;
        slice.stats.seen = Some((UnixMicros(60_000_005), UnixMicros(62_000_000)));
        slice.stats.merge_metric(Metric::QUERY_TIME, time);
        slice.stats.merge_metric(Metric::ROWS_SENT, Summary::repeated(7, 2));
        slice.stats.merge_metric(Metric::ERRORS, Summary::of(1));
        slice.stats.merge_metric(Metric::LOCK_TIME, Summary { count: 2, sum: 9, spread: None });
        slice.seconds.add(Point { start_seconds: 60, count: 1, query_nanos: 1000 }, 1);
        slice.seconds.add(Point { start_seconds: 62, count: 1, query_nanos: 3000 }, 1);
        slice
    }

    #[rustfmt::skip]
    const EXAMPLE: [u8; 43] = [
        1, 2, 0, 2, 4,
        2, 2, 160, 31, 232, 7, 184, 23, 128, 173, 226, 4, 2, 0, 1, 96, 1,
        4, 7,
        9, 1, 1,
        15, 2, 9,
        5, 251, 136, 122, 2, 0, 1, 232, 7, 2, 1, 184, 23,
    ];

    fn decode(mut bytes: &[u8]) -> Option<(ClientIds, Slice)> {
        let metrics = [Metric::QUERY_TIME, Metric::ROWS_SENT, Metric::ERRORS, Metric::LOCK_TIME];
        let mut slice = Slice::default();
        let client = slice.decode(&mut bytes, Some(UnixMicros(60_000_000)), |id| {
            metrics.get(id as usize).copied()
        })?;
        Some((client, slice))
    }

    #[test]
    fn the_layout_never_changes() {
        let mut bytes = Vec::new();
        example().encode([1, 2, 0], &[0, 1, 2, 3], &mut bytes);
        assert_eq!(bytes, EXAMPLE);
        assert_eq!(decode(&EXAMPLE), Some(([1, 2, 0], example())));
    }

    #[test]
    fn a_slice_that_is_cut_short_is_refused() {
        for length in 0..EXAMPLE.len() {
            assert_eq!(decode(&EXAMPLE[..length]), None);
        }
    }
}
