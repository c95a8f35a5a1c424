//! The statistics of a row as arrays, which the server can merge without knowing the metrics.
//!
//! A layout names the metric at each place in the arrays, and only rows of one layout are merged. The
//! histograms of all metrics are one map, with the metric's place in the upper bits of each key.

use foldhash::HashMap;
use slowlens_core::{Metric, Sketch, Spread, Stats, Summary};

use super::database::Database;
use super::texts::{self, LAYOUT, TextWriter, text_id};
use super::wire::put_array;
use crate::Error;

pub(super) const BUCKET_BITS: u32 = 12;

/// How much is known of a metric's values. A server's own totals give less than a log.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Detail {
    Total,
    Range,
    Buckets,
}

type MetricLayout = Vec<(Metric, Detail)>;

pub(super) struct ServerLayouts(HashMap<u64, MetricLayout>);

/// `counts, sums, squares, mins, maxs, buckets, bucket_events`.
pub(super) type Arrays = (Vec<u64>, Vec<u128>, Vec<u128>, Vec<u64>, Vec<u64>, Vec<u32>, Vec<u64>);

#[derive(Default)]
pub(super) struct MetricWriter {
    /// By the metrics as the statistics list them: the layout, and their order in it.
    layouts: HashMap<MetricLayout, (u64, Vec<usize>)>,
    shape: MetricLayout,
    buckets: Vec<(u32, u64)>,
}

/// The seven expressions that merge the [`Arrays`], whole or only for the first metric.
pub(super) fn merged(only_first: bool) -> [String; 7] {
    let cut = |column: &str| {
        if only_first { format!("arraySlice({column}, 1, 1)") } else { column.to_owned() }
    };
    let map = match only_first {
        true => {
            let length = format!("arrayCount(key -> key < {}, buckets)", 1 << BUCKET_BITS);
            format!(
                "sumMap(arraySlice(buckets, 1, {length}), arraySlice(bucket_events, 1, {length}))"
            )
        }
        false => "sumMap(buckets, bucket_events)".to_owned(),
    };
    [
        format!("sumForEach({})", cut("counts")),
        format!("sumForEach({})", cut("sums")),
        format!("sumForEach({})", cut("squares")),
        format!("minForEach({})", cut("mins")),
        format!("maxForEach({})", cut("maxs")),
        format!("tupleElement({map}, 1)"),
        format!("tupleElement({map}, 2)"),
    ]
}

impl Detail {
    const SUFFIXES: [(Self, &str); 3] =
        [(Self::Total, ":total"), (Self::Range, ":range"), (Self::Buckets, "")];

    fn of(summary: &Summary) -> Self {
        match summary.spread {
            None => Self::Total,
            _ if summary.has_buckets() => Self::Buckets,
            _ => Self::Range,
        }
    }
}

impl MetricWriter {
    /// The id of the layout, with the summaries in its order: the query time first, and then by name.
    pub(super) fn arrange<'a>(
        &mut self,
        stats: &'a Stats,
        texts: &mut TextWriter,
    ) -> (u64, Vec<&'a Summary>) {
        self.shape.clear();
        self.shape.extend(stats.metrics().map(|(metric, summary)| (metric, Detail::of(summary))));
        let shape = &self.shape;
        if !self.layouts.contains_key(shape) {
            let mut order: Vec<_> = (0..shape.len()).collect();
            order.sort_by_key(|&at| (shape[at].0 != Metric::QUERY_TIME, shape[at].0.name()));
            let name = |&at: &usize| {
                format!("{}{}", shape[at].0.name(), Detail::SUFFIXES[shape[at].1 as usize].1)
            };
            let names = order.iter().map(name).collect::<Vec<_>>().join(",");
            self.layouts.insert(shape.clone(), (texts.add(LAYOUT, text_id(&names), &names), order));
        }
        let ((id, order), summaries) = (&self.layouts[shape], stats.metrics().collect::<Vec<_>>());
        (*id, order.iter().map(|&at| summaries[at].1).collect())
    }

    /// Appends the [`Arrays`].
    pub(super) fn put(&mut self, summaries: &[&Summary], bytes: &mut Vec<u8>) {
        let squares = |summary: &Summary| {
            summary
                .spread
                .as_ref()
                .and_then(|spread| summary.has_buckets().then_some(spread.sum_of_squares))
        };
        put_array(summaries.iter().map(|summary| summary.count), bytes);
        put_array(summaries.iter().map(|summary| summary.sum), bytes);
        put_array(summaries.iter().map(|summary| squares(summary).unwrap_or(0)), bytes);
        put_array(summaries.iter().map(|summary| summary.min().unwrap_or(0)), bytes);
        put_array(summaries.iter().map(|summary| summary.max().unwrap_or(0)), bytes);
        self.buckets.clear();
        for (place, summary) in (0_u32..).zip(summaries) {
            self.buckets.extend(
                summary
                    .buckets()
                    .map(|(bucket, events)| (place << BUCKET_BITS | u32::from(bucket), events)),
            );
        }
        put_array(self.buckets.iter().map(|&(key, _)| key), bytes);
        put_array(self.buckets.iter().map(|&(_, events)| events), bytes);
    }
}

impl ServerLayouts {
    pub(super) fn read(database: &Database) -> Result<Self, Error> {
        let metric = |name: &str| {
            let (detail, name) = Detail::SUFFIXES
                .iter()
                .find_map(|&(detail, suffix)| Some((detail, name.strip_suffix(suffix)?)))?;
            Some((Metric::named(name)?, detail))
        };
        let layouts = texts::read_all(database, LAYOUT)?.into_iter();
        Ok(Self(
            layouts
                .filter_map(|(id, names)| {
                    Some((id, names.split_terminator(',').map(metric).collect::<Option<_>>()?))
                })
                .collect(),
        ))
    }

    /// The layouts that have this metric, each with its place there, counted from one.
    pub(super) fn places(&self, name: &str) -> impl Iterator<Item = (u64, u64, Detail)> {
        self.0.iter().filter_map(move |(&id, metrics)| {
            let at = metrics.iter().position(|(metric, _)| metric.name() == name)?;
            Some((id, at as u64 + 1, metrics[at].1))
        })
    }

    /// Of as many of the layout's metrics as the arrays have.
    pub(super) fn summaries(
        &self,
        layout: u64,
        arrays: Arrays,
    ) -> Result<Vec<(Metric, Summary)>, Error> {
        let (counts, sums, squares, mins, maxs, keys, events) = arrays;
        if [sums.len(), squares.len(), mins.len(), maxs.len()] != [counts.len(); 4] {
            return Err(Error::Damaged);
        }
        let mut buckets = vec![Vec::new(); counts.len()];
        for (key, events) in keys.into_iter().zip(events) {
            let of_metric = buckets.get_mut((key >> BUCKET_BITS) as usize).ok_or(Error::Damaged)?;
            of_metric.push(((key % (1 << BUCKET_BITS)) as u16, events));
        }
        let metrics = self.0.get(&layout).ok_or(Error::Damaged)?.iter().zip(buckets).enumerate();
        let summary = |(at, (&(metric, detail), buckets)): (usize, (_, Vec<_>))| {
            let (count, sum, min, max) = (counts[at], sums[at], mins[at], maxs[at]);
            let summary = match detail {
                Detail::Total => Summary::of_total(count, sum, None),
                Detail::Buckets if !has_wrapped(&buckets) => {
                    let sketch = Sketch::from_sorted(buckets);
                    Summary::of_buckets(
                        count,
                        sum,
                        Spread { min, max, sum_of_squares: squares[at], sketch },
                    )
                }
                _ => Summary::of_total(count, sum, Some((min, max))),
            };
            (metric, summary)
        };
        Ok(metrics.map(summary).collect())
    }
}

/// The server's sums wrap around where ours stop at the top, and the histogram tells whether the squares did.
fn has_wrapped(buckets: &[(u16, u64)]) -> bool {
    let squares = buckets
        .iter()
        .map(|&(bucket, events)| (Sketch::middle_of(bucket) as f64).powi(2) * events as f64);
    squares.sum::<f64>() >= u128::MAX as f64
}
