//! The slices that a row of figures is made of. `docs/reference/store-format.md` gives their layout.

use slowlens_core::{Metric, Point, Stats, Timeline, UnixMicros};

use super::catalog::FileLayouts;
use super::codec::{read_stats, read_value, write_stats, write_value};
use super::varint::{read, write};
use crate::Error;
use crate::plan::kept_step_seconds;

/// The events of one class and client in one second: a slice of a minute.
#[derive(Default)]
pub(crate) struct Second {
    pub(crate) client: u32,
    pub(crate) start: Option<UnixMicros>,
    /// Whether this is one event, with `metrics`, or several, with `stats`.
    pub(crate) is_single: bool,
    pub(crate) metrics: Vec<(Metric, u64)>,
    pub(crate) stats: Stats,
}

/// Events of several seconds and clients: a slice of a rollup.
#[derive(Default)]
pub(crate) struct Sums {
    /// The events of each client, in order of client.
    pub(crate) clients: Vec<(u32, u64)>,
    pub(crate) stats: Stats,
    pub(crate) timeline: Timeline,
    /// Whether reading leaves the clients and the timeline empty.
    pub(crate) skips_breakdowns: bool,
}

/// The time that a rollup covers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct RollupSpan {
    pub(crate) start_seconds: i64,
    pub(crate) seconds: i64,
}

/// The columns that repeat the main figures of a row for plain SQL.
#[derive(Default)]
pub(crate) struct PlainColumns {
    events: u64,
    sums: [Option<u128>; 3],
}

impl Second {
    pub(crate) fn write_single(
        bytes: &mut Vec<u8>,
        [client, second, layout]: [u32; 3],
        metrics: &[(Metric, u64)],
    ) {
        [client, second * 2, layout].into_iter().for_each(|number| write(bytes, number));
        metrics.iter().for_each(|&(metric, value)| write_value(bytes, metric, value));
    }

    pub(crate) fn write_several(
        bytes: &mut Vec<u8>,
        [client, second, layout]: [u32; 3],
        stats: &Stats,
    ) {
        [client, second * 2 + 1, layout].into_iter().for_each(|number| write(bytes, number));
        write_stats(bytes, stats);
    }

    /// Replaces this slice with the one at the front of `bytes`.
    #[inline]
    pub(crate) fn read(
        &mut self,
        bytes: &mut &[u8],
        minute_seconds: Option<i64>,
        layouts: &FileLayouts,
    ) -> Result<(), Error> {
        let mut attempt = || {
            self.client = read(bytes)?;
            let head = read::<u8>(bytes)?;
            let layout = layouts.get(read(bytes)?)?;
            self.start = minute_seconds
                .map(|minute| UnixMicros::from_seconds(minute.saturating_add((head / 2).into())));
            self.is_single = head % 2 == 0;
            if self.is_single {
                self.metrics.clear();
                for &metric in layout {
                    self.metrics.push((metric, read_value(bytes, metric)?));
                }
            } else {
                read_stats(bytes, layout, &mut self.stats)?;
                self.stats.seen = self.start.map(|start| (start, start));
            }
            Some(())
        };
        attempt().ok_or(Error::Damaged)
    }
}

impl RollupSpan {
    pub(crate) fn around(seconds: i64, length_seconds: i64) -> Self {
        Self {
            start_seconds: seconds - seconds.rem_euclid(length_seconds),
            seconds: length_seconds,
        }
    }
}

impl Sums {
    #[inline]
    pub(crate) fn add(&mut self, second: &Second, step_seconds: i64) {
        let point = if second.is_single {
            self.stats.add(second.start, &second.metrics);
            second.start.map(|start| Point::of(start, &second.metrics))
        } else {
            self.stats.merge(&second.stats);
            Point::of_sums(&second.stats)
        };
        if let Some(point) = point {
            self.timeline.add(point, step_seconds);
            self.count_client(second.client, point.count);
        }
    }

    pub(crate) fn merge(&mut self, other: &Self, step_seconds: i64) {
        self.stats.merge(&other.stats);
        self.timeline.merge(&other.timeline, step_seconds);
        other.clients.iter().for_each(|&(client, events)| self.count_client(client, events));
    }

    #[inline]
    fn count_client(&mut self, client: u32, events: u64) {
        match self.clients.binary_search_by_key(&client, |&(client, _)| client) {
            Ok(at) => self.clients[at].1 = self.clients[at].1.saturating_add(events),
            Err(at) => self.clients.insert(at, (client, events)),
        }
    }

    pub(crate) fn write(&self, bytes: &mut Vec<u8>, span: RollupSpan, layout: u32) {
        let mut body = Vec::new();
        write(&mut body, self.clients.len() as u64);
        let mut previous = 0;
        for &(client, events) in &self.clients {
            write(&mut body, client - std::mem::replace(&mut previous, client));
            write(&mut body, events);
        }
        write(&mut body, layout);
        write_stats(&mut body, &self.stats);
        for time in self.stats.seen.iter().flat_map(|&(first, last)| [first, last]) {
            write(&mut body, time.seconds().abs_diff(span.start_seconds));
        }
        for point in self.timeline.points() {
            write(
                &mut body,
                ((point.start_seconds - span.start_seconds) / kept_step_seconds(span.seconds))
                    as u64,
            );
            write(&mut body, point.count);
            write_value(&mut body, Metric::QUERY_TIME, point.query_nanos);
        }
        write(bytes, body.len() as u64);
        bytes.append(&mut body);
    }

    /// Takes a slice off the front of `bytes` and gives its first client, by which it can be passed over.
    pub(crate) fn split_off<'a>(bytes: &mut &'a [u8]) -> Result<(u32, &'a [u8]), Error> {
        let mut attempt = || {
            let length = read::<usize>(bytes)?;
            let body = bytes.split_off(..length)?;
            let mut start = body;
            read::<u32>(&mut start)?;
            Some((read(&mut start)?, body))
        };
        attempt().ok_or(Error::Damaged)
    }

    /// Replaces this slice with one that [`Self::split_off`] gave.
    pub(crate) fn read(
        &mut self,
        mut body: &[u8],
        span: RollupSpan,
        layouts: &FileLayouts,
    ) -> Result<(), Error> {
        let (bytes, step_seconds) = (&mut body, kept_step_seconds(span.seconds));
        let mut attempt = || {
            self.clients.clear();
            let mut client = 0_u32;
            for _ in 0..read::<u32>(bytes)? {
                client = client.checked_add(read(bytes)?)?;
                let events = read(bytes)?;
                if !self.skips_breakdowns {
                    self.clients.push((client, events));
                }
            }
            let layout = layouts.get(read(bytes)?)?;
            read_stats(bytes, layout, &mut self.stats)?;
            let time = |offset: u32| {
                UnixMicros::from_seconds(span.start_seconds.saturating_add(offset.into()))
            };
            self.stats.seen = Some((time(read(bytes)?), time(read(bytes)?)));
            self.timeline.clear();
            while !self.skips_breakdowns && !bytes.is_empty() {
                let start_seconds =
                    span.start_seconds + i64::from(read::<u8>(bytes)?) * step_seconds;
                let (count, query_nanos) = (read(bytes)?, read_value(bytes, Metric::QUERY_TIME)?);
                self.timeline.add(Point { start_seconds, count, query_nanos }, step_seconds);
            }
            Some(())
        };
        attempt().ok_or(Error::Damaged)
    }
}

impl PlainColumns {
    const METRICS: [Metric; 3] = [Metric::QUERY_TIME, Metric::ROWS_EXAMINED, Metric::ROWS_SENT];

    #[inline]
    pub(crate) fn add(&mut self, events: u64, sums: impl Iterator<Item = (Metric, u128)>) {
        self.events = self.events.saturating_add(events);
        for (metric, sum) in sums {
            if let Some(at) = Self::METRICS.iter().position(|&known| known == metric) {
                self.sums[at] = Some(self.sums[at].unwrap_or(0).saturating_add(sum));
            }
        }
    }

    pub(crate) fn add_stats(&mut self, stats: &Stats) {
        self.add(stats.count, stats.metrics().map(|(metric, summary)| (metric, summary.sum)));
    }

    /// Adds what [`Self::values`] gave.
    pub(crate) fn add_values(&mut self, [events, sums @ ..]: [Option<i64>; 4]) {
        let sums = Self::METRICS
            .into_iter()
            .zip(sums)
            .filter_map(|(metric, sum)| Some((metric, sum?.try_into().ok()?)));
        self.add(events.unwrap_or(0).unsigned_abs(), sums);
    }

    /// `events, query_nanos, rows_examined, rows_sent`.
    pub(crate) fn values(&self) -> [Option<i64>; 4] {
        let [time, examined, sent] = self.sums;
        [Some(self.events.into()), time, examined, sent]
            .map(|sum| sum.map(|sum| sum.try_into().unwrap_or(i64::MAX)))
    }
}
