//! What someone has said of a class, and whether it has become worse since.

use std::collections::BTreeMap;

use slowlens_core::{
    Change, ClassId, Limit, Observed, Review, ReviewState, Selection, Stats, UnixMicros,
};

use crate::{DAY, Error, HOUR, Store};

/// Traffic swings through the day, so only this many times the calls is a regression.
const MIN_BUSIER_RATIO: f64 = 3.0;

pub(crate) struct KeptReview {
    pub(crate) review: Review,
    /// The newest event of the store at that time.
    pub(crate) as_of: Option<UnixMicros>,
    /// The class's figures in so many seconds.
    pub(crate) baseline: Stats,
    pub(crate) baseline_seconds: f64,
}

impl Store {
    /// Marks a class, and remembers its figures of the last day on which it ran. With no note, an
    /// earlier one stays.
    pub fn review(
        &mut self,
        class: ClassId,
        is_ignored: bool,
        note: Option<&str>,
    ) -> Result<(), Error> {
        let mut selection = Selection::default();
        selection.filter.classes = vec![class];
        let mut baseline = self.backend.digest(&selection)?.total.stats;
        if baseline.count == 0 {
            return Err(Error::UnknownClass(class));
        }
        if let Some((_, last)) = baseline.seen {
            baseline = self.backend.digest(&selection.during(up_to(last, DAY)))?.total.stats;
        }
        let earlier = self.backend.reviews()?.remove(&class).map(|kept| kept.review.note);
        let review = Review {
            state: if is_ignored { ReviewState::Ignored } else { ReviewState::Reviewed },
            note: note.map(str::to_owned).or(earlier).unwrap_or_default(),
            made: UnixMicros::now(),
        };
        let (as_of, baseline_seconds) = (self.newest_event()?, baseline.seconds().unwrap_or(1.0));
        self.backend.keep_review(class, &KeptReview { review, as_of, baseline, baseline_seconds })
    }

    /// False if the class had no review.
    pub fn clear_review(&mut self, class: ClassId) -> Result<bool, Error> {
        self.backend.clear_review(class)
    }

    /// A reviewed class has regressed if its events since the review, in the store's last hour or
    /// last day, are slower or far more frequent than they were.
    pub fn reviews(&self) -> Result<BTreeMap<ClassId, Review>, Error> {
        let mut kept = self.backend.reviews()?;
        let is_watched = |kept: &KeptReview| kept.review.state == ReviewState::Reviewed;
        let newest = if kept.values().any(is_watched) { self.newest_event()? } else { None };
        for (newest, length) in
            newest.into_iter().flat_map(|newest| [(newest, HOUR), (newest, DAY)])
        {
            let window = up_to(newest, length);
            let mut by_start = BTreeMap::<_, Vec<_>>::new();
            for (&class, kept) in kept.iter().filter(|(_, kept)| is_watched(kept)) {
                let since = kept.as_of.map(|as_of| UnixMicros::from_seconds(as_of.seconds() + 1));
                by_start
                    .entry(since.map_or(window.start, |since| since.max(window.start)))
                    .or_default()
                    .push(class);
            }
            for (start, classes) in by_start.into_iter().filter(|&(start, _)| start < window.end) {
                let mut selection = Selection { limit: Limit::All, ..Selection::default() }
                    .during(start..window.end);
                selection.filter.classes = classes;
                for row in self.backend.digest(&selection)?.rows {
                    kept.entry(row.id)
                        .and_modify(|kept| kept.judge(&row.figures.stats, length == DAY));
                }
            }
        }
        Ok(kept.into_iter().map(|(class, kept)| (class, kept.review)).collect())
    }
}

impl KeptReview {
    fn judge(&mut self, stats: &Stats, heeds_rate: bool) {
        let before = Observed { stats: &self.baseline, seconds: self.baseline_seconds };
        let after = Observed { stats, seconds: stats.seconds().unwrap_or(1.0) };
        let rate = |period: Observed<'_>| period.stats.count as f64 / period.seconds;
        let is_worse = match Change::between(before, after) {
            Change::Slower => true,
            Change::Busier => heeds_rate && rate(after) >= MIN_BUSIER_RATIO * rate(before),
            _ => false,
        };
        if is_worse {
            self.review.state = ReviewState::Regressed;
        }
    }
}

/// The window that ends with the second of `last`.
fn up_to(last: UnixMicros, length_seconds: i64) -> std::ops::Range<UnixMicros> {
    UnixMicros::from_seconds(last.seconds() + 1 - length_seconds)
        ..UnixMicros::from_seconds(last.seconds() + 1)
}
