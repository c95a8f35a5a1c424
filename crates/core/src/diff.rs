//! Compares the classes of two periods.

mod judge;

use foldhash::HashMap;

pub use self::judge::{Change, Observed};
use crate::{Digest, RankedRow};

/// In a period with this many rare classes whose counts vary, others are absent by chance.
const RARE_CLASSES: usize = 5;
const RARE_EVENTS: u64 = 3;
/// A class that comes or goes with this share of the load is worth a look, chance or not.
const NOTABLE_SHARE: f64 = 0.02;

pub struct Diff<'a> {
    /// How long the two periods are. If one has no times, both count as one second.
    pub seconds: [f64; 2],
    /// The most added load first.
    pub rows: Vec<Compared<'a>>,
}

pub struct Compared<'a> {
    pub before: Option<&'a RankedRow>,
    pub after: Option<&'a RankedRow>,
    pub change: Change,
    /// Seconds of query time per second, or events per second where a period has no timings.
    pub added_load: f64,
}

impl<'a> Diff<'a> {
    /// Both digests must list all their rows. Without `seconds`, a period is as long as its events show.
    pub fn new(before: &'a Digest, after: &'a Digest, seconds: Option<[f64; 2]>) -> Self {
        let totals = [&before.total.stats, &after.total.stats];
        let seconds = seconds.unwrap_or(match totals.map(|total| total.seconds()) {
            [Some(before), Some(after)] => [before, after],
            _ => [1.0; 2],
        });
        let is_timed = totals.iter().all(|total| total.count == 0 || total.query_nanos().is_some());
        let load = |row: Option<&RankedRow>, seconds: f64| {
            let stats = row.map(|row| &row.figures.stats);
            let amount = match stats {
                Some(stats) if is_timed => stats.query_nanos().unwrap_or(0) as f64 / 1e9,
                _ => stats.map_or(0.0, |stats| stats.count as f64),
            };
            amount / seconds
        };

        let mut pairs = HashMap::<_, [Option<&RankedRow>; 2]>::default();
        for (side, digest) in [before, after].into_iter().enumerate() {
            digest.rows.iter().for_each(|row| pairs.entry(row.id).or_default()[side] = Some(row));
        }
        let count = |row: Option<&RankedRow>| row.map_or(0, |row| row.figures.stats.count);
        let varies = |[a, b]: [u64; 2]| a != b && (1..=RARE_EVENTS).contains(&a.min(b));
        let is_sparse =
            pairs.values().filter(|pair| varies(pair.map(count))).count() >= RARE_CLASSES;
        // The cap on classes may have put a class among the others.
        let is_capped = before.other.is_some() || after.other.is_some();
        let is_news = |row: &RankedRow, side: usize| {
            let stats = &row.figures.stats;
            !is_sparse && !is_capped
                || stats.share_of(totals[side]) >= NOTABLE_SHARE
                || judge::would_have_shown(stats.count, seconds[side], seconds[1 - side])
        };

        let compare = |[before, after]: [Option<&'a RankedRow>; 2]| {
            let period = |row: &'a RankedRow, side: usize| Observed {
                stats: &row.figures.stats,
                seconds: seconds[side],
            };
            let change = match (before, after) {
                (Some(before), Some(after)) => judge::headline(period(before, 0), period(after, 1)),
                (None, Some(row)) if is_news(row, 1) => Change::New,
                (Some(row), None) if is_news(row, 0) => Change::Gone,
                _ => Change::Same,
            };
            let added_load = load(after, seconds[1]) - load(before, seconds[0]);
            Compared { before, after, change, added_load }
        };
        let mut rows: Vec<_> = pairs.into_values().map(compare).collect();
        rows.sort_by(|a, b| {
            b.added_load.total_cmp(&a.added_load).then(a.row().id.cmp(&b.row().id))
        });
        Self { seconds, rows }
    }
}

impl<'a> Compared<'a> {
    /// The later row, if there is one.
    pub fn row(&self) -> &'a RankedRow {
        self.after.or(self.before).expect("a row is in one period at least")
    }
}
