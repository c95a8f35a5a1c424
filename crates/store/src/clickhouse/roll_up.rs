//! Has the server sum seconds into hours, hours into days, and the hours of all sources into the fleet's.
//! Rollups are committed like any other rows, so a failed one changes no figure. One that lacks
//! any event of its rows has failed.

use std::ops::Range;
use std::sync::Arc;

use slowlens_core::UnixMicros;

use super::claim::Claim;
use super::database::{Database, MAX_DAYS_PER_INSERT};
use super::figures::{NAME_COUNTS, SECOND, STEPS};
use super::head::{Backlog, FLEET, SourceHead};
use super::metrics::merged;
use super::snapshot::{ReadView, committed, in_backlogs, of_fleet};
use super::sql::{all, any, day_of, floor, list, starts_in};
use crate::ingest::Pace;
use crate::plan::kept_step_seconds;
use crate::window::ceiling;
use crate::{DAY, Error, HOUR, window};

/// Bounds the memory of one statement, as far as whole days allow.
const MAX_ROWS_PER_INSERT: u64 = 200_000;
const MAX_HOUR_ROWS: u64 = 10_000;
/// Past either, the fleet's rollups are brought up to date.
const MAX_UNSHARED_ROWS: u64 = 60_000;
const MAX_UNSHARED_PIECES: usize = 32;
/// A day's hours are summed anew when they were added in this many pieces.
const MAX_FLEET_PIECES: u32 = 6;
/// A writer that took the fleet longer ago than this is taken for dead.
const FLEET_TURN_MICROS: i64 = 600_000_000;

/// The columns that tell rows apart, each with its value where it is summed over.
const KEYS: [(&str, &str); 7] = [
    ("class", "toUInt64(0)"),
    ("folded", "toUInt64(0)"),
    ("database_id", "toUInt64(0)"),
    ("user_id", "toUInt64(0)"),
    ("host_id", "toUInt64(0)"),
    ("tag_names", "emptyArrayUInt64()"),
    ("tag_values", "emptyArrayUInt64()"),
];
const BY_CLASS: &[&str] = &["class", "folded", "database_id", "user_id", "tag_names", "tag_values"];
const BY_HOST: &[&str] = &["host_id"];
const BY_EITHER: &[&str] =
    &["class", "folded", "database_id", "user_id", "host_id", "tag_names", "tag_values"];
const OF_FLEET: &[&str] = &["class", "folded", "host_id"];

/// Days that follow each other and suit one statement, with what is to be summed in them.
struct DayRun {
    days: Range<i64>,
    rows: u64,
    /// It wraps, as the server's sum does.
    events: u64,
}

/// Readers merge fresh rows one by one, so a follower rolls them up soon. A long input is quicker with large steps.
pub(super) fn is_due(head: &SourceHead, pace: Pace) -> bool {
    match pace {
        Pace::Following => head.fresh.as_ref().is_some_and(|fresh| {
            fresh.rows >= 5000 || fresh.seconds.end - fresh.seconds.start > HOUR
        }),
        Pace::Reading => head.fresh.as_ref().is_some_and(|fresh| fresh.rows >= MAX_ROWS_PER_INSERT),
        Pace::Last => head.fresh.is_some() || head.hours.is_some(),
    }
}

/// At the last pace, it leaves no backlog and closes the source.
pub(super) fn roll_up(claim: &mut Claim, pace: Pace) -> Result<(), Error> {
    let mut head = claim.head.clone();
    let rows_of = |span: i64, backlog: &Backlog| {
        format!(
            "span = {span} AND {} AND stamp >= {} AND {}",
            starts_in(&backlog.seconds),
            backlog.from_stamp,
            claim.rows()
        )
    };
    if let Some(fresh) = head.fresh.take() {
        let (seconds, mut rows) = (rows_of(SECOND, &fresh), 0);
        for DayRun { days, events, .. } in runs(claim, &seconds, [&fresh])? {
            sum(claim, HOUR, BY_CLASS, &seconds, &days)?;
            sum(claim, HOUR, BY_HOST, &seconds, &days)?;
            rows += await_sum(claim, HOUR, &days, events.wrapping_mul(2))?;
        }
        let seconds = window::floor(fresh.seconds.start, HOUR)..fresh.seconds.end;
        head.add_hours(Backlog { from_stamp: claim.stamp(), rows, seconds });
    }
    let is_due = |hours: &mut Backlog| pace == Pace::Last || hours.rows >= MAX_HOUR_ROWS;
    if let Some(backlog) = head.hours.take_if(is_due) {
        let hours = rows_of(HOUR, &backlog);
        for DayRun { days, events, .. } in runs(claim, &hours, [&backlog])? {
            sum(claim, DAY, BY_EITHER, &hours, &days)?;
            await_sum(claim, DAY, &days, events)?;
        }
    }
    let snapshot = ReadView::read(&claim.database)?;
    head.shared_stamp = snapshot.covered(claim.source);
    head.unshared.retain(|piece| piece.from_stamp > head.shared_stamp);
    claim.commit(head, pace == Pace::Last)
}

/// Any writer does this when it finds the fleet behind, so the store needs no process of its own.
pub(super) fn share_if_due(database: &Arc<Database>) -> Result<(), Error> {
    let snapshot = ReadView::read(database)?;
    let pieces = |&source: &u64| snapshot.unshared_pieces(source).count();
    let is_behind = snapshot.unshared().iter().map(|(_, hours)| hours.rows).sum::<u64>()
        >= MAX_UNSHARED_ROWS
        || snapshot.sources.keys().map(pieces).any(|pieces| pieces >= MAX_UNSHARED_PIECES);
    let fleet = &snapshot.fleet;
    let is_free = fleet.is_closed
        || UnixMicros::now().0.abs_diff(fleet.made_micros) > FLEET_TURN_MICROS.unsigned_abs();
    if is_behind && is_free { share(database) } else { Ok(()) }
}

pub(super) fn share(database: &Arc<Database>) -> Result<(), Error> {
    let mut claim = Claim::take(database, FLEET, "", None)?;
    let snapshot = ReadView::read(database)?;
    if snapshot.fleet.stamp != claim.head.stamp {
        return Err(Error::Overtaken);
    }
    let (mut head, unshared) = (claim.head.clone(), snapshot.unshared());
    let heads: Vec<_> =
        unshared.iter().map(|(source, _)| (*source, &snapshot.sources[source])).collect();
    let hours = all([format!("span = {HOUR}"), in_backlogs(&unshared), committed(&heads)]);
    for run in runs(&claim, &hours, unshared.iter().map(|(_, backlog)| backlog))? {
        add_to_fleet(&claim, &hours, &run, &mut head)?;
    }
    head.covered.extend(heads.iter().map(|(source, head)| (*source, head.stamp)));
    claim.commit(head, true)
}

/// A day is written anew, so that a month is read from thirty rows per class however often it grew.
fn add_to_fleet(
    claim: &Claim,
    hours: &str,
    DayRun { days, events, .. }: &DayRun,
    head: &mut SourceHead,
) -> Result<(), Error> {
    let old = |span| all([of_fleet(&claim.head, span, days), claim.rows()]);
    let new_hours = format!("span = {HOUR} AND source = {FLEET} AND stamp = {}", claim.stamp());
    // A day's rows come in one piece, so a server shows all of them or none.
    let old_days = by_day(claim, &old(DAY))?;
    if old_days.len() < claim.head.days.range(days.clone()).count() {
        return Err(Error::NotShown);
    }
    let all_events = old_days.iter().fold(*events, |sum, day| sum.wrapping_add(day.events));
    let renews = head.days.range(days.clone()).any(|(_, day)| day.pieces >= MAX_FLEET_PIECES);
    if renews {
        sum(claim, HOUR, OF_FLEET, &any([hours, &old(HOUR)]), days)?;
        await_sum(claim, HOUR, days, all_events)?;
        sum(claim, DAY, OF_FLEET, &new_hours, days)?;
    } else {
        sum(claim, HOUR, OF_FLEET, hours, days)?;
        await_sum(claim, HOUR, days, *events)?;
        sum(claim, DAY, OF_FLEET, &any([new_hours, old(DAY)]), days)?;
    }
    await_sum(claim, DAY, days, all_events)?;
    for start in days.clone().step_by(DAY as usize) {
        let day = head.days.entry(start).or_default();
        if renews {
            (day.hours_from_stamp, day.pieces) = (claim.stamp(), 0);
        }
        (day.stamp, day.pieces) = (claim.stamp(), day.pieces + 1);
    }
    Ok(())
}

/// The unexpired days of these rows, which must be all that the backlogs have.
fn runs<'a>(
    claim: &Claim,
    rows: &str,
    backlogs: impl IntoIterator<Item = &'a Backlog>,
) -> Result<Vec<DayRun>, Error> {
    let (days, expired) = (by_day(claim, rows)?, ceiling(claim.horizon.expired_seconds, DAY));
    // Nobody knows how many rows `prune` has left of one that began before the horizon.
    let due = backlogs.into_iter().filter(|backlog| backlog.seconds.start >= expired);
    if days.iter().map(|day| day.rows).sum::<u64>() < due.map(|backlog| backlog.rows).sum() {
        return Err(Error::NotShown);
    }
    let mut runs = Vec::<DayRun>::new();
    for day in days.into_iter().filter(|day| day.days.start >= expired) {
        match runs.last_mut() {
            Some(run)
                if run.days.end == day.days.start
                    && run.rows + day.rows <= MAX_ROWS_PER_INSERT
                    && day.days.start - run.days.start < MAX_DAYS_PER_INSERT as i64 * DAY =>
            {
                run.days.end = day.days.end;
                run.rows += day.rows;
                run.events = run.events.wrapping_add(day.events);
            }
            _ => runs.push(day),
        }
    }
    Ok(runs)
}

fn by_day(claim: &Claim, rows: &str) -> Result<Vec<DayRun>, Error> {
    let sql = format!(
        "SELECT {} AS day_start, count(), sum(events) FROM {}.figures WHERE {rows}
         GROUP BY day_start ORDER BY day_start",
        floor("start_seconds", DAY),
        claim.database
    );
    let days = claim.database.select::<(i64, u64, u64)>(&sql)?.into_iter();
    Ok(days
        .map(|(start, rows, events)| DayRun { days: start..start + DAY, rows, events })
        .collect())
}

/// A replica that lags sums too little and reports no error. Gives the number of the new rows.
fn await_sum(claim: &Claim, span: i64, days: &Range<i64>, events: u64) -> Result<u64, Error> {
    let (database, source, stamp) = (&claim.database, claim.source, claim.stamp());
    let sql = format!(
        "SELECT count(), sum(events) FROM {database}.figures
         WHERE span = {span} AND source = {source} AND stamp = {stamp} AND {}",
        starts_in(days)
    );
    Ok(database.await_answer(&sql, |&(_, shown): &(u64, u64)| shown == events)?.0)
}

/// Sums these rows by `keys` into rows of the claimed source.
fn sum(
    claim: &Claim,
    span: i64,
    keys: &[&str],
    rows: &str,
    days: &Range<i64>,
) -> Result<(), Error> {
    let [starts, events, nanos] = STEPS;
    let steps = format!(
        "sumMap(arrayMap(step -> {}, {starts}), {events}, {nanos})",
        floor("step", kept_step_seconds(span))
    );
    let plain = [
        "sum(events)",
        "sum(query_nanos)",
        "toUInt32(min(start_seconds + first_offset) - slot)",
        "toUInt32(max(start_seconds + last_offset) - slot)",
    ];
    let maps = [(&steps[..], 3), (NAME_COUNTS, 2)]
        .map(|(map, arrays)| (1..=arrays).map(move |at| format!("tupleElement({map}, {at})")));
    let sums: Vec<_> = plain
        .map(str::to_owned)
        .into_iter()
        .chain(merged(false))
        .chain(maps.into_iter().flatten())
        .collect();
    let kept =
        KEYS.map(
            |(key, none)| {
                if keys.contains(&key) { key.to_owned() } else { format!("{none} AS no_{key}") }
            },
        );
    let (database, source, stamp, keys) =
        (&claim.database, claim.source, claim.stamp(), list(keys));
    let sql = format!(
        "INSERT INTO {database}.figures
         SELECT toUInt64({source}) AS new_source, toUInt64({stamp}) AS new_stamp, toUInt32({span}) AS new_span, {}, slot, {}, layout, {}
         FROM (SELECT {} AS slot, {keys}, layout, {} FROM {database}.figures
               PREWHERE {rows} AND {} AND day >= {} GROUP BY slot, {keys}, layout)",
        day_of("slot"),
        list(kept),
        list((0..sums.len()).map(|at| format!("sum{at}"))),
        floor("start_seconds", span),
        list(sums.iter().enumerate().map(|(at, sum)| format!("{sum} AS sum{at}"))),
        starts_in(days),
        super::database::day(days.start),
    );
    database.write(&sql, None)
}
