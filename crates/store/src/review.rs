//! What someone has said of a class, and whether it has become worse since.

use std::collections::BTreeMap;

use rusqlite::params;
use slowlens_core::{
    Change, ClassId, Limit, Period, Review, ReviewState, Selection, Stats, UnixMicros,
};

use crate::catalog::Layouts;
use crate::codec::{read_stats, seal, unseal, write_stats};
use crate::{DAY, Error, HOUR, Store};

/// Traffic swings through the day, so only this many times the calls is a regression.
const MIN_BUSIER_RATIO: f64 = 3.0;

struct Kept {
    review: Review,
    as_of: Option<UnixMicros>,
    baseline: Stats,
    baseline_seconds: f64,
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
        let mut baseline = self.figures(&selection)?.total.stats;
        if baseline.count == 0 {
            return Err(Error::UnknownClass(class));
        }
        if let Some((_, last)) = baseline.seen {
            baseline = self.figures(&selection.during(up_to(last, DAY)))?.total.stats;
        }
        let as_of = self.newest_event()?.map(|time| time.0);
        self.write(|transaction| {
            let metrics = baseline.metrics().map(|(metric, _)| metric);
            let layout = Layouts::load(transaction)?.id(transaction, metrics, &mut Vec::new())?;
            let mut bytes = Vec::new();
            write_stats(&mut bytes, &baseline);
            seal(&mut bytes);
            let seconds = baseline.seconds().unwrap_or(1.0);
            transaction.execute(
                "REPLACE INTO reviews VALUES (?1, ?2, coalesce(?3, (SELECT note FROM reviews WHERE class_id = ?1), ''), ?4, ?5, ?6, ?7, ?8)",
                params![class.0.cast_signed(), is_ignored, note, UnixMicros::now().0, as_of, seconds, layout, bytes],
            )?;
            Ok(())
        })
    }

    /// False if the class had no review.
    pub fn clear_review(&mut self, class: ClassId) -> Result<bool, Error> {
        Ok(self
            .connection
            .execute("DELETE FROM reviews WHERE class_id = ?", [class.0.cast_signed()])?
            > 0)
    }

    /// A reviewed class has regressed if its events since the review, in the store's last hour or
    /// last day, are slower or far more frequent than they were.
    pub fn reviews(&self) -> Result<BTreeMap<ClassId, Review>, Error> {
        let mut kept = self.kept_reviews()?;
        let is_watched = |kept: &Kept| kept.review.state == ReviewState::Reviewed;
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
                for row in self.figures(&selection)?.rows {
                    kept.entry(row.id)
                        .and_modify(|kept| kept.judge(&row.figures.stats, length == DAY));
                }
            }
        }
        Ok(kept.into_iter().map(|(class, kept)| (class, kept.review)).collect())
    }

    fn kept_reviews(&self) -> Result<BTreeMap<ClassId, Kept>, Error> {
        let layouts = Layouts::load(&self.connection)?;
        let mut select = self.connection.prepare_cached("SELECT * FROM reviews")?;
        let reviews = select.query_and_then([], |row| {
            let (class, is_ignored, note, made, as_of, baseline_seconds, layout, bytes): (
                i64,
                bool,
                _,
                _,
                Option<_>,
                _,
                _,
                Vec<u8>,
            ) = row.try_into()?;
            let (layout, mut baseline) =
                (layouts.get(layout).ok_or(Error::Damaged)?, Stats::default());
            read_stats(&mut unseal(&bytes)?, layout, &mut baseline).ok_or(Error::Damaged)?;
            let state = if is_ignored { ReviewState::Ignored } else { ReviewState::Reviewed };
            let review = Review { state, note, made: UnixMicros(made) };
            Ok((
                ClassId(class.cast_unsigned()),
                Kept { review, as_of: as_of.map(UnixMicros), baseline, baseline_seconds },
            ))
        });
        reviews?.collect()
    }
}

impl Kept {
    fn judge(&mut self, stats: &Stats, heeds_rate: bool) {
        let before = Period { stats: &self.baseline, seconds: self.baseline_seconds };
        let after = Period { stats, seconds: stats.seconds().unwrap_or(1.0) };
        let rate = |period: Period<'_>| period.stats.count as f64 / period.seconds;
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
