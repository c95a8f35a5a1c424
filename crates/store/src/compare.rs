//! The two periods on either side of a moment.

use std::ops::Range;

use slowlens_core::{Digest, Selection, UnixMicros};

use crate::{DAY, Error, HOUR, KeptAdvice, Store};

pub struct Sides {
    pub windows: [Range<UnixMicros>; 2],
    /// Each lists all its rows.
    pub digests: [Digest; 2],
}

impl Sides {
    /// Against an empty side, every class would be new or gone.
    fn new([before, after]: [(Range<UnixMicros>, Digest); 2]) -> Result<Self, Error> {
        if let Some((window, _)) =
            [&before, &after].into_iter().find(|(_, digest)| digest.total.stats.count == 0)
        {
            return Err(Error::NoEvents(window.clone()));
        }
        Ok(Self { windows: [before.0, after.0], digests: [before.1, after.1] })
    }

    /// Of the advice that was kept of a class, that from each window, or the last before it.
    pub fn advice_during<'a>(&self, kept: &'a [KeptAdvice]) -> [Option<&'a KeptAdvice>; 2] {
        let windows = &self.windows;
        // Advice on old logs was made long after their events, and goes by the newest that it knew.
        let is_live = kept.iter().any(|advice| advice.made.seconds() <= windows[0].end.seconds());
        let second = |advice: &KeptAdvice| {
            if is_live { advice.made } else { advice.as_of.unwrap_or(advice.made) }.seconds()
        };
        // A script gets advice, applies it and annotates that, all within one second.
        let is_before =
            |advice: &&KeptAdvice| second(advice) < windows[0].end.seconds() + i64::from(is_live);
        let before = kept.iter().rfind(is_before);
        let mut later = kept.iter().filter(|advice| !is_before(advice));
        let after = later
            .clone()
            .rfind(|advice| second(advice) <= windows[1].end.seconds())
            .or_else(|| later.next());
        [before, after]
    }
}

impl Store {
    /// Each side is `seconds` long. Without that, it reaches to the next annotation, or to the ends of
    /// the selection's window, or else a day past the event that is nearest to the moment.
    pub fn around(
        &self,
        moment: UnixMicros,
        seconds: Option<i64>,
        selection: &Selection,
    ) -> Result<Sides, Error> {
        let (at, asked, filter) = (moment.seconds(), selection.window(), &selection.filter);
        let (earlier, later) = self.backend.minutes_beside(at)?;
        let marks: Vec<_> = self.annotations()?.iter().map(|mark| mark.time.seconds()).collect();
        let is_rolled_up = at < self.backend.horizon()?.minutes_from_seconds;
        let side = |is_after: bool| {
            // Where only hours are left, the one that holds the moment belongs to neither side.
            let at = if is_rolled_up {
                UnixMicros::from_seconds(if is_after { at + HOUR - 1 } else { at }).floor(HOUR)
            } else {
                at
            };
            let given = match (seconds, &asked) {
                (Some(seconds), _) => {
                    Some(at.saturating_add(if is_after { seconds } else { -seconds }))
                }
                (_, Some(asked)) if is_after => filter.until.map(|_| asked.end.seconds()),
                (_, Some(asked)) => filter.since.map(|_| asked.start.seconds()),
                _ => None,
            };
            let farthest = if is_after {
                later.unwrap_or(at).max(at) + DAY
            } else {
                earlier.unwrap_or(at) - DAY
            };
            let between = at.min(farthest) + 1..at.max(farthest);
            let mut ends = if given.is_none() { marks.clone() } else { Vec::new() };
            ends.retain(|mark| between.contains(mark));
            ends.sort_by_key(|mark| mark.abs_diff(at));
            let read = |end: i64| {
                let [start, end] =
                    if is_after { [at, end] } else { [end, at] }.map(UnixMicros::from_seconds);
                self.side(start..end, selection)
            };
            // An annotation with no events between it and the moment is part of the same change.
            for end in ends {
                let (window, digest) = read(end)?;
                if digest.total.stats.count > 0 {
                    return Ok((window, digest));
                }
            }
            read(given.unwrap_or(farthest))
        };
        Sides::new([side(false)?, side(true)?])
    }

    pub fn sides(
        &self,
        windows: [Range<UnixMicros>; 2],
        selection: &Selection,
    ) -> Result<Sides, Error> {
        let [before, after] = windows;
        Sides::new([self.side(before, selection)?, self.side(after, selection)?])
    }

    fn side(
        &self,
        window: Range<UnixMicros>,
        selection: &Selection,
    ) -> Result<(Range<UnixMicros>, Digest), Error> {
        let digest = self.digest(&selection.all_rows().during(window.clone()))?;
        Ok((window, digest))
    }
}
