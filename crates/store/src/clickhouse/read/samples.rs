//! Has the server choose samples by their ranks, and then fetches the text of only those.

use foldhash::HashMap;
use slowlens_core::Sample;

use super::{Key, Scope};
use crate::choice::may_stray;
use crate::clickhouse::database::{UNDATED_DAY, day};
use crate::clickhouse::samples::{RANK_COLUMNS, RankColumns, rank};
use crate::clickhouse::sql::{all, among, any, list, starts_in};
use crate::clickhouse::texts::{self, NAMES};
use crate::{Error, HOUR};

const SLOT: &str = "span, start_seconds, source, class, account";
type Slot = (u32, i64, u64, u64, u64);
const BY_RANK: &str = "is_timed DESC, query_nanos DESC, is_dated DESC, start_micros, sequence";
const SLOTS_PER_STATEMENT: usize = 1000;
/// Of a class's slowest samples, so many are looked at to find those with another text.
const MAX_TRIED: usize = 200;

/// With no list, of all groups.
pub(super) fn of_groups(
    scope: &Scope<'_>,
    keys: Option<Vec<u64>>,
) -> Result<Vec<(Key, Sample)>, Error> {
    let (database, (first, second), is_inside) = (scope.database, scope.key(), is_inside(scope));
    let slots = scope
        .window
        .sample_slots(scope.selection)
        .into_iter()
        .filter(|(_, starts)| !starts.is_empty());
    let slots = slots.map(|(span, starts)| {
        let days = format!(
            "(day >= {} AND day <= {} OR day = {UNDATED_DAY})",
            day(starts.start),
            day(starts.end - 1)
        );
        format!("span = {span} AND {} AND {days}", starts_in(&starts))
    });
    let mut conditions = vec![any(slots), scope.source_condition(), scope.classes.clone()];
    conditions.extend(keys.map(|keys| among(&first, keys)));
    conditions.extend((!may_stray(scope.selection)).then(|| is_inside.clone()));
    let chosen = database.select::<(Key, Slot)>(&format!(
        "SELECT first_key, second_key, {SLOT} FROM (
             SELECT {first} AS first_key, {} AS second_key, {SLOT}, {RANK_COLUMNS}, {is_inside} AS is_inside, span > 0 AND {} AS has_account
             FROM {database}.samples FINAL WHERE {}
         ) ORDER BY is_inside DESC, has_account DESC, {BY_RANK} LIMIT 1 BY first_key, second_key",
        second.unwrap_or("toUInt64(0 * span)"),
        scope.client_condition(false),
        all(conditions)
    ))?;
    let samples = fetch(scope, &chosen.iter().map(|&(_, slot)| slot).collect::<Vec<_>>())?;
    Ok(chosen
        .into_iter()
        .filter_map(|(key, slot)| Some((key, samples.get(&slot)?.clone())))
        .collect())
}

/// The slowest kept events that pass the filter, each with another text.
pub(super) fn slowest(scope: &Scope<'_>, count: usize) -> Result<Vec<Sample>, Error> {
    let (database, seconds) = (scope.database, &scope.window.seconds);
    let hours =
        format!("span = {HOUR} AND {}", starts_in(&(seconds.start - HOUR + 1..seconds.end)));
    let conditions =
        all([hours, scope.source_condition(), scope.classes.clone(), is_inside(scope)]);
    let sql = format!(
        "SELECT {SLOT} FROM {database}.samples WHERE {conditions} ORDER BY {BY_RANK} LIMIT {MAX_TRIED}"
    );
    let mut samples = Vec::<Sample>::new();
    for slots in database.select::<Slot>(&sql)?.chunks(count.max(1) * 4) {
        let mut fetched = fetch(scope, slots)?;
        for sample in slots.iter().filter_map(|slot| fetched.remove(slot)) {
            samples.extend(samples.iter().all(|known| known.sql != sample.sql).then_some(sample));
        }
        if samples.len() >= count {
            break;
        }
    }
    samples.truncate(count);
    Ok(samples)
}

fn is_inside(scope: &Scope<'_>) -> String {
    let [start, end] =
        [scope.window.seconds.start, scope.window.seconds.end].map(|seconds| seconds * 1_000_000);
    let undated = if scope.window.is_asked { "" } else { " OR NOT is_dated" };
    format!(
        "((is_dated AND start_micros >= {start} AND start_micros < {end}{undated}) AND {})",
        scope.client_condition(true)
    )
}

fn fetch(scope: &Scope<'_>, slots: &[Slot]) -> Result<HashMap<Slot, Sample>, Error> {
    let (database, mut rows) = (scope.database, Vec::new());
    for slots in slots.chunks(SLOTS_PER_STATEMENT) {
        let slots = slots.iter().map(|(span, start, source, class, account)| {
            format!("({span},{start},{source},{class},{account})")
        });
        // Of the versions of a slot, the latest comes last.
        rows.extend(database.select::<(Slot, RankColumns, (u64, u64, u64), bool, String)>(&format!(
            "SELECT {SLOT}, {RANK_COLUMNS}, database_id, user_id, host_id, truncated, sql FROM {database}.samples
             PREWHERE ({SLOT}) IN ({}, (0,0,0,0,0)) ORDER BY stamp",
            list(slots)
        ))?);
    }
    let names = texts::read(
        database,
        &NAMES,
        rows.iter().flat_map(|&(_, _, ids, ..)| <[u64; 3]>::from(ids)),
    )?;
    let sample = |(slot, columns, ids, truncated, sql)| {
        let [database, user, host] = <[u64; 3]>::from(ids).map(|id| names.get(&id).cloned());
        (slot, Sample { sql, truncated, rank: rank(columns), database, user, host })
    };
    Ok(rows.into_iter().map(sample).collect())
}
