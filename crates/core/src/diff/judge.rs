//! Tells a change in one class from chance. `docs/reference/diff.md` gives the method.
//!
//! A change must be both unlikely by chance and large enough to matter: with a million events
//! any difference is significant, and with five any is large.

use crate::{Metric, Sketch, Stats, Summary};

/// In standard errors. A normal figure is this far off once in 16,000 times.
const SIGNIFICANT: f64 = 4.0;
const MIN_TIME_RATIO: f64 = 1.25;
const MIN_RATE_RATIO: f64 = 1.3;
/// A mean that moves this far says more of a class than its rate does.
const GREAT_TIME_RATIO: f64 = 3.0;
/// Added to every time, since the noise of a network and a scheduler is about this large.
const FLOOR_NANOS: f64 = 50_000.0;
/// A few events say little of their spread, so it is drawn towards this variance of the
/// logarithm, as if that had been seen in so many more.
const USUAL_VARIANCE: f64 = 0.5;
const USUAL_EVENTS: f64 = 3.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    New,
    Gone,
    Slower,
    Faster,
    Busier,
    Quieter,
    Same,
}

/// The events of one class in a length of time.
#[derive(Clone, Copy)]
pub struct Observed<'a> {
    pub stats: &'a Stats,
    pub seconds: f64,
}

impl Change {
    pub const ALL: [Self; 7] = [
        Self::New,
        Self::Slower,
        Self::Busier,
        Self::Faster,
        Self::Quieter,
        Self::Gone,
        Self::Same,
    ];

    /// A change in time goes before one in rate, which it often causes.
    pub fn between(before: Observed<'_>, after: Observed<'_>) -> Self {
        let times = before.stats.get(Metric::QUERY_TIME).zip(after.stats.get(Metric::QUERY_TIME));
        match times {
            Some((before, after)) if has_longer_tail(before, after) => Self::Slower,
            Some((before, after)) if takes_longer(before, after) => Self::Slower,
            Some((before, after)) if takes_longer(after, before) => Self::Faster,
            Some((before, after)) if has_longer_tail(after, before) => Self::Faster,
            _ if is_busier(before, after) => Self::Busier,
            _ if is_busier(after, before) => Self::Quieter,
            _ => Self::Same,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::New => "new",
            Self::Gone => "gone",
            Self::Slower => "slower",
            Self::Faster => "faster",
            Self::Busier => "busier",
            Self::Quieter => "quieter",
            Self::Same => "same",
        }
    }
}

/// The word for a class in a diff. It has changed if its rate has, and then a mean that has moved far
/// the other way names the change, even where the calls are too few or too uneven to prove that alone.
pub(super) fn headline(before: Observed<'_>, after: Observed<'_>) -> Change {
    let mean =
        |period: Observed<'_>| Some(period.stats.get(Metric::QUERY_TIME)?.mean() + FLOOR_NANOS);
    let ratio = mean(before).zip(mean(after)).map_or(1.0, |(before, after)| after / before);
    match Change::between(before, after) {
        Change::Busier if ratio <= 1.0 / GREAT_TIME_RATIO => Change::Faster,
        Change::Quieter if ratio >= GREAT_TIME_RATIO => Change::Slower,
        change => change,
    }
}

/// Whether a class with these events in one period could hardly have missed the other by chance.
pub(super) fn would_have_shown(events: u64, seconds: f64, other_seconds: f64) -> bool {
    (seconds / (seconds + other_seconds)).powf(events as f64) < 0.001
}

/// Welch's test on the logarithms, which a few stalls do not sway as they do a mean.
fn takes_longer(before: &Summary, after: &Summary) -> bool {
    let has_buckets = before.has_buckets() && after.has_buckets();
    let [(before, before_error), (after, after_error)] = [before, after].map(|times| {
        let events = times.count.max(1) as f64;
        let log = |nanos: f64| (nanos + FLOOR_NANOS).ln();
        if !has_buckets {
            // A mean alone may be that of one stall, so it is trusted much less.
            return (log(times.mean()), 8.0 * USUAL_VARIANCE / events);
        }
        let logs =
            || times.buckets().map(|(at, count)| (log(Sketch::middle_of(at) as f64), count as f64));
        let mean = logs().map(|(log, count)| log * count).sum::<f64>() / events;
        let squares: f64 = logs().map(|(log, count)| (log - mean).powi(2) * count).sum();
        let variance = (squares + USUAL_VARIANCE * USUAL_EVENTS) / (events - 1.0 + USUAL_EVENTS);
        (mean, variance / events)
    });
    after - before >= MIN_TIME_RATIO.ln().max(SIGNIFICANT * (before_error + after_error).sqrt())
}

/// Whether a part of the events became much slower, while most may have stayed as they were.
fn has_longer_tail(before: &Summary, after: &Summary) -> bool {
    let (Some(p95), true) = (before.percentile(95), after.has_buckets()) else { return false };
    let edge = Sketch::bucket_of(p95.saturating_mul(3).saturating_add(20 * FLOOR_NANOS as u64));
    let [(early, all_early), (late, all_late)] = [before, after].map(|times| {
        let beyond = times.buckets().filter(|&(bucket, _)| bucket > edge);
        (beyond.map(|(_, count)| count as f64).sum::<f64>(), times.count as f64)
    });
    after.mean() >= before.mean() * MIN_TIME_RATIO
        && late / all_late >= 2.0 * early / all_early
        && excess(early, late, all_late / (all_early + all_late)) >= SIGNIFICANT
}

fn is_busier(before: Observed<'_>, after: Observed<'_>) -> bool {
    // Many logs have whole seconds only, so the length of a period is known no better.
    let (early, late) = match (before.seconds, after.seconds) {
        (early, late) if (early - late).abs() <= 1.0 => (early, early),
        (early, late) => ((early - 1.0).max(0.5), late + 1.0),
    };
    let [earlier, later] = [before, after].map(|period| period.stats.count as f64);
    later / late >= MIN_RATE_RATIO * earlier / early
        && excess(earlier, later, late / (early + late)) >= SIGNIFICANT
}

/// By how many standard errors `late` exceeds the `share` of both counts that chance would give it.
/// The likelihood ratio stays true for small counts and uneven shares, as the usual z does not.
fn excess(early: f64, late: f64, share: f64) -> f64 {
    let term = |seen: f64, share: f64| {
        if seen > 0.0 { seen * (seen / ((early + late) * share)).ln() } else { 0.0 }
    };
    let deviance = 2.0 * (term(late, share) + term(early, 1.0 - share));
    deviance.max(0.0).sqrt().copysign(late - (early + late) * share)
}
