//! Statistics as bytes. `docs/reference/store-format.md` gives the layout. Each reader returns `None` for damage.

use slowlens_core::{Metric, Sketch, Spread, Stats, Summary, Unit};
use xxhash_rust::xxh3::xxh3_64;

use super::varint::{read, write};
use crate::Error;

/// How a summary is written.
const SAME_IN_ALL: u8 = 0;
const SAME_IN_SOME: u8 = 1;
const SPREAD: u8 = 2;
const TOTALS_ONLY: u8 = 3;

/// Appends a checksum, since SQLite does not notice damage inside a value.
pub(crate) fn seal(bytes: &mut Vec<u8>) {
    bytes.extend((xxh3_64(bytes) as u16).to_le_bytes());
}

pub(crate) fn unseal(bytes: &[u8]) -> Result<&[u8], Error> {
    match bytes.split_last_chunk() {
        Some((body, &sum)) if xxh3_64(body) as u16 == u16::from_le_bytes(sum) => Ok(body),
        _ => Err(Error::Damaged),
    }
}

/// Most logs give times in whole microseconds, which take a byte less.
#[inline]
pub(crate) fn write_value(bytes: &mut Vec<u8>, metric: Metric, value: u64) {
    match metric.unit() {
        Unit::Seconds if value.is_multiple_of(1000) => write(bytes, value / 1000 * 2),
        Unit::Seconds => write(bytes, u128::from(value) * 2 + 1),
        _ => write(bytes, value),
    }
}

#[inline]
pub(crate) fn read_value(bytes: &mut &[u8], metric: Metric) -> Option<u64> {
    if metric.unit() != Unit::Seconds {
        return read(bytes);
    }
    let written = read::<u128>(bytes)?;
    u64::try_from(written / 2).ok()?.checked_mul(if written % 2 == 0 { 1000 } else { 1 })
}

/// Writes the count and the summaries. Their metrics go in a layout, and the times are the caller's.
pub(crate) fn write_stats(bytes: &mut Vec<u8>, stats: &Stats) {
    write(bytes, stats.count);
    for (metric, summary) in stats.metrics() {
        let form = match &summary.spread {
            None => TOTALS_ONLY,
            Some(spread) if spread.min != spread.max || !summary.has_buckets() => SPREAD,
            Some(_) if summary.count == stats.count => SAME_IN_ALL,
            Some(_) => SAME_IN_SOME,
        };
        bytes.push(form);
        if form != SAME_IN_ALL {
            write(bytes, summary.count);
        }
        match &summary.spread {
            None => write(bytes, summary.sum),
            Some(spread) if form != SPREAD => write_value(bytes, metric, spread.min),
            Some(spread) => {
                write(bytes, summary.sum);
                write_spread(bytes, metric, spread);
            }
        }
    }
}

fn write_spread(bytes: &mut Vec<u8>, metric: Metric, spread: &Spread) {
    write_value(bytes, metric, spread.min);
    write_value(bytes, metric, spread.max);
    write(bytes, spread.sum_of_squares);
    write(bytes, spread.sketch.buckets().count() as u64);
    let mut next = Sketch::bucket_of(spread.min);
    for (bucket, count) in spread.sketch.buckets() {
        // Most buckets hold one event, and then cost one byte.
        write(bytes, (bucket - next) * 2 + u16::from(count > 1));
        if count > 1 {
            write(bytes, count);
        }
        next = bucket + 1;
    }
}

/// Replaces `stats`.
pub(crate) fn read_stats(bytes: &mut &[u8], layout: &[Metric], stats: &mut Stats) -> Option<()> {
    stats.clear();
    stats.count = read(bytes)?;
    for &metric in layout {
        let form = read::<u8>(bytes)?;
        let count = if form == SAME_IN_ALL { stats.count } else { read(bytes)? };
        let summary = match form {
            SAME_IN_ALL | SAME_IN_SOME => Summary::repeated(read_value(bytes, metric)?, count),
            SPREAD => {
                Summary { count, sum: read(bytes)?, spread: Some(read_spread(bytes, metric)?) }
            }
            TOTALS_ONLY => Summary { count, sum: read(bytes)?, spread: None },
            _ => return None,
        };
        stats.merge_metric(metric, summary);
    }
    Some(())
}

fn read_spread(bytes: &mut &[u8], metric: Metric) -> Option<Spread> {
    let (min, max) = (read_value(bytes, metric)?, read_value(bytes, metric)?);
    let (sum_of_squares, length) = (read(bytes)?, read::<u16>(bytes)?);
    let (mut buckets, mut next) = (Vec::with_capacity(length.into()), Sketch::bucket_of(min));
    for _ in 0..length {
        let head = read::<u16>(bytes)?;
        let bucket = Some(next + head / 2).filter(|&bucket| bucket <= Sketch::LAST_BUCKET)?;
        buckets.push((bucket, if head % 2 == 1 { read(bytes)? } else { 1 }));
        next = bucket + 1;
    }
    Some(Spread { min, max, sum_of_squares, sketch: Sketch::from_sorted(buckets) })
}

#[cfg(test)]
mod tests {
    use super::*;

    const LAYOUT: [Metric; 4] =
        [Metric::QUERY_TIME, Metric::ROWS_SENT, Metric::ERRORS, Metric::LOCK_TIME];
    #[rustfmt::skip]
    const EXAMPLE: [u8; 25] = [
        3,
        2, 3, 136, 39, 2, 6, 192, 177, 159, 5, 2, 1, 2, 190, 1,
        0, 7,
        1, 1, 1,
        3, 2, 137, 1,
    ];

    fn example() -> Stats {
        let mut stats = Stats::default();
        for nanos in [1000, 1000, 3000] {
            stats.add(None, &[(Metric::QUERY_TIME, nanos), (Metric::ROWS_SENT, 7)]);
        }
        stats.merge_metric(Metric::ERRORS, Summary::of(1));
        stats.merge_metric(Metric::LOCK_TIME, Summary { count: 2, sum: 137, spread: None });
        stats
    }

    #[test]
    fn the_layout_never_changes() {
        let (mut bytes, mut stats) = (Vec::new(), Stats::default());
        write_stats(&mut bytes, &example());
        assert_eq!(bytes, EXAMPLE);
        assert_eq!(
            (read_stats(&mut &EXAMPLE[..], &LAYOUT, &mut stats), stats),
            (Some(()), example())
        );
    }

    #[test]
    fn bytes_that_are_cut_short_or_changed_are_refused() {
        for at in 0..EXAMPLE.len() {
            assert_eq!(read_stats(&mut &EXAMPLE[..at], &LAYOUT, &mut Stats::default()), None);
            let mut bytes = EXAMPLE.to_vec();
            seal(&mut bytes);
            bytes[at] ^= 1;
            assert!(unseal(&bytes).is_err());
        }
    }
}
