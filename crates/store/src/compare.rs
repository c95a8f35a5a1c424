//! The two periods on either side of a moment.

use std::ops::Range;
use std::thread;

use slowlens_core::{Digest, Filter, GroupBy, Limit, Selection, UnixMicros};

use crate::window::Window;
use crate::{DAY, Error, HOUR, Interrupter, KeptAdvice, MINUTE, Store};

const OPEN: Range<UnixMicros> = UnixMicros(i64::MIN)..UnixMicros(i64::MAX);

pub struct Sides {
    /// What the rates are of. An end that was left open is where the store's events end.
    pub windows: [Range<UnixMicros>; 2],
    /// Each lists all its rows, with no breakdowns.
    pub digests: [Digest; 2],
}

/// A side that has been read.
struct Side {
    window: Range<UnixMicros>,
    /// Whether nobody chose its start, and its end.
    is_open: [bool; 2],
    digest: Digest,
}

impl Sides {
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
        let side = |store: &Self, is_after: bool| {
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
            let read = |end: i64, is_open: bool| {
                let [start, end] =
                    if is_after { [at, end] } else { [end, at] }.map(UnixMicros::from_seconds);
                store.side(start..end, [is_open && !is_after, is_open && is_after], selection)
            };
            // An annotation with no events between it and the moment is part of the same change.
            for end in ends {
                let side = read(end, false)?;
                if side.digest.total.stats.count > 0 {
                    return Ok(side);
                }
            }
            read(given.unwrap_or(farthest), given.is_none())
        };
        self.both(side, selection)
    }

    pub fn sides(
        &self,
        windows: [Range<UnixMicros>; 2],
        selection: &Selection,
    ) -> Result<Sides, Error> {
        let side = |store: &Self, is_after: bool| {
            let window = windows[usize::from(is_after)].clone();
            let is_open = [window.start == OPEN.start, window.end == OPEN.end];
            store.side(window, is_open, selection)
        };
        self.both(side, selection)
    }

    /// When the first and the last of the selection's events started.
    pub fn first_and_last(
        &self,
        selection: &Selection,
    ) -> Result<Option<(UnixMicros, UnixMicros)>, Error> {
        let Range { start, end } = selection.window().unwrap_or(OPEN);
        let (_, Some(first)) = self.backend.minutes_beside(start.seconds())? else {
            return self.seen(selection, &(start..end));
        };
        let (last, _) = self.backend.minutes_beside(end.seconds())?;
        // Unless the filter is narrow, a minute at either end tells, and spares reading all between.
        let [head_end, tail_start] = [first + MINUTE, last.unwrap_or(first)]
            .map(|seconds| UnixMicros::from_seconds(seconds).min(end).max(start));
        match (self.seen(selection, &(start..head_end))?, self.seen(selection, &(tail_start..end))?)
        {
            (Some((first, _)), Some((_, last))) => Ok(Some((first, last))),
            _ => self.seen(selection, &(start..end)),
        }
    }

    fn side(
        &self,
        window: Range<UnixMicros>,
        is_open: [bool; 2],
        selection: &Selection,
    ) -> Result<Side, Error> {
        let rows = Selection { has_breakdowns: false, ..selection.all_rows() };
        let digest = self.digest(&rows.during(window.clone()))?;
        Ok(Side { window, is_open, digest })
    }

    /// Reads the two at once, where the store has a second connection to give.
    fn both(
        &self,
        side: impl Fn(&Self, bool) -> Result<Side, Error> + Sync,
        selection: &Selection,
    ) -> Result<Sides, Error> {
        let (before, after) = thread::scope(|scope| {
            let (side, second) = (&side, self.backend.second_reader());
            let interrupter = second.as_ref().map(|backend| backend.interrupter());
            let after = second.and_then(|backend| {
                thread::Builder::new()
                    .spawn_scoped(scope, move || side(&Self { backend }, true))
                    .ok()
            });
            // A caller can interrupt only the first connection.
            let before = side(self, false)
                .inspect_err(|_| interrupter.iter().for_each(Interrupter::interrupt))?;
            let after = match after {
                Some(after) => {
                    after.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                }
                None => side(self, true),
            };
            after.map(|after| (before, after))
        })?;
        let windows =
            [self.extent(&before, false, selection)?, self.extent(&after, true, selection)?];
        Ok(Sides { windows, digests: [before.digest, after.digest] })
    }

    /// The time that a side's figures are of. Against an empty side, every class would be new or gone.
    fn extent(
        &self,
        side: &Side,
        is_after: bool,
        selection: &Selection,
    ) -> Result<Range<UnixMicros>, Error> {
        let Some(own) = side.digest.total.stats.seen else {
            return Err(Error::NoEvents(self.emptiness(&side.window, is_after, selection)?));
        };
        // While other users or classes were logged, the silence of these ones counts.
        let (first, last) = if side.is_open.contains(&true) && is_narrow(&selection.filter) {
            let filter = Filter { sources: selection.filter.sources.clone(), ..Filter::default() };
            self.seen(&Selection { filter, ..selection.clone() }, &side.window)?.unwrap_or(own)
        } else {
            own
        };
        let read = Window::new(&selection.during(side.window.clone()), self.backend.horizon()?);
        let start = if side.is_open[0] { first.seconds() } else { read.seconds.start };
        let end = if side.is_open[1] { last.seconds() + 1 } else { read.seconds.end };
        let end = end.min(UnixMicros::now().max(last).seconds() + 1);
        Ok(UnixMicros::from_seconds(start)..UnixMicros::from_seconds(end))
    }

    fn seen(
        &self,
        selection: &Selection,
        window: &Range<UnixMicros>,
    ) -> Result<Option<(UnixMicros, UnixMicros)>, Error> {
        let (limit, group_by, order) = (Limit::Rows(0), GroupBy::Class, Default::default());
        let totals =
            Selection { limit, group_by, order, has_breakdowns: false, ..selection.all_rows() };
        Ok(self.digest(&totals.during(window.clone()))?.total.stats.seen)
    }

    /// Says where there are no events: in all the time on that side, if that is so.
    fn emptiness(
        &self,
        window: &Range<UnixMicros>,
        is_after: bool,
        selection: &Selection,
    ) -> Result<String, Error> {
        let (word, edge, all) = match is_after {
            true => ("since", window.start, window.start..OPEN.end),
            false => ("before", window.end, OPEN.start..window.end),
        };
        let filter = &selection.filter;
        let is_filtered = is_narrow(filter) || !filter.sources.is_empty();
        let which = if is_filtered { "that pass the filters " } else { "" };
        if self.seen(selection, &all)?.is_some() {
            let [start, end] = [window.start, window.end].map(UnixMicros::timestamp);
            return Ok(format!("{which}from {start} to {end}"));
        }
        Ok(match self.annotations()?.iter().rfind(|mark| mark.time == edge) {
            Some(mark) => format!("{which}{word} `{}` at {}", mark.text, edge.timestamp()),
            None => format!("{which}{word} {}", edge.timestamp()),
        })
    }
}

fn is_narrow(filter: &Filter) -> bool {
    !filter.is_of_all() || filter.unreviewed
}
