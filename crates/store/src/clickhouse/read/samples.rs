//! Has the server choose samples by their ranks, and then fetches the text of only those.

use std::ops::{Range, RangeInclusive};

use foldhash::HashMap;
use slowlens_core::{ClassId, Sample, Sampler, Samples};

use super::{GroupIds, ServerScope};
use crate::choice::may_stray;
use crate::clickhouse::database::{UNDATED_DAY, day};
use crate::clickhouse::samples::{RANK_COLUMNS, RankColumns, rank};
use crate::clickhouse::sql::{all, among, any, list, lookup, starts_in};
use crate::clickhouse::texts::{self, NAMES};
use crate::ingest::stored_spans;
use crate::{Error, HOUR};

const SLOT: &str = "span, start_seconds, class, source, account";
type StoredSlot = (u32, i64, u64, u64, u64);
/// A slot with the stamp of one of its rows.
type Version = (StoredSlot, u64);
/// With whether it passes the filter.
pub(super) type Fetched = (Sample, bool);
const BY_RANK: &str = "is_timed DESC, query_nanos DESC, is_dated DESC, start_micros, sequence";
/// With more groups, their scores would make too long a statement.
const MAX_SCORES: usize = 3000;
const SLOTS_PER_STATEMENT: usize = 1000;
/// Of a class's slowest samples, so many are looked at to find those with another text.
const MAX_TRIED: usize = 200;

/// With no list, of all groups.
pub(super) fn of_groups(
    scope: &ServerScope<'_>,
    keys: Option<Vec<u64>>,
) -> Result<Vec<(GroupIds, Fetched)>, Error> {
    let (database, (first, _), is_inside) = (scope.database, scope.key(), is_inside(scope));
    let slots = scope.window.slowest_slots(scope.selection);
    let mut conditions =
        vec![in_slots(&slots, |span| span..=span), scope.source_condition(), scope.classes.clone()];
    conditions.extend(keys.map(|keys| among(&first, keys)));
    conditions.extend((!may_stray(scope.selection)).then(|| is_inside.clone()));
    // Sorting the samples of a fleet is slow, so one number first finds those that come near the best.
    let score = format!(
        "(bitShiftLeft(toUInt64(({is_inside}) * 2 + (span > 0 AND {})), 62) + bitShiftRight(query_nanos, 2))",
        scope.client_condition(false)
    );
    let key = scope.key_columns(&first);
    let rows = format!("FROM {database}.samples WHERE {}", all(conditions));
    let scores = database.select::<(u64, u64)>(&format!(
        "SELECT first_key, min(best) FROM (SELECT {key}, max({score}) AS best {rows} GROUP BY first_key, second_key)
         GROUP BY first_key LIMIT {MAX_SCORES}"
    ))?;
    let chosen = database.select::<(GroupIds, Version)>(&format!(
        "SELECT first_key, second_key, {SLOT}, stamp FROM (
             SELECT {key}, {SLOT}, stamp, {RANK_COLUMNS}, bitShiftRight({score}, 62) AS fit
             {rows} AND {score} >= {}
         ) ORDER BY fit DESC, {BY_RANK} LIMIT 1 BY first_key, second_key",
        lookup(&first, scores)
    ))?;
    let samples = fetch(scope, &chosen.iter().map(|&(_, version)| version).collect::<Vec<_>>())?;
    let of_group = |(key, version)| {
        let (mut sample, is_inside) = samples.get(&version)?.clone();
        sample.rank.is_drawn = false;
        Some((key, (sample, is_inside)))
    };
    Ok(chosen.into_iter().filter_map(of_group).collect())
}

/// The slowest kept events that pass the filter, each with another text.
pub(super) fn slowest(scope: &ServerScope<'_>, count: usize) -> Result<Vec<Sample>, Error> {
    let (database, seconds) = (scope.database, &scope.window.seconds);
    let hours =
        format!("span = {HOUR} AND {}", starts_in(&(seconds.start - HOUR + 1..seconds.end)));
    let conditions =
        all([hours, scope.source_condition(), scope.classes.clone(), is_inside(scope)]);
    let sql = format!(
        "SELECT {SLOT}, stamp FROM {database}.samples WHERE {conditions} ORDER BY {BY_RANK} LIMIT {MAX_TRIED}"
    );
    let mut samples = Vec::<Sample>::new();
    for slots in database.select::<Version>(&sql)?.chunks(count.max(1) * 4) {
        let mut fetched = fetch(scope, slots)?;
        for (sample, is_inside) in slots.iter().filter_map(|version| fetched.remove(version)) {
            if is_inside && samples.iter().all(|known| known.sql != sample.sql) {
                samples.push(sample);
            }
        }
        if samples.len() >= count {
            break;
        }
    }
    samples.truncate(count);
    Ok(samples)
}

pub(super) fn of_classes(scope: &ServerScope<'_>) -> Result<Vec<(ClassId, Samples)>, Error> {
    let (database, class) = (scope.database, scope.class_column());
    let select = |slots: String, order: &str| {
        let conditions =
            all([slots, scope.source_condition(), scope.classes.clone(), is_inside(scope)]);
        database.select::<(u64, u64, Version, RankColumns)>(&format!(
            "SELECT {class} AS first_key, database_id, {SLOT}, stamp, {RANK_COLUMNS} FROM {database}.samples
             WHERE {conditions} ORDER BY {order} LIMIT 1 BY first_key, database_id, span"
))
    };
    let slots = scope.window.sample_slots(scope.selection);
    let mut rows = select(in_slots(&slots, |span| span..=span), BY_RANK)?;
    rows.extend(select(in_slots(&slots, |span| span + 1..=*stored_spans(span).end()), "sequence")?);
    let names = texts::read(database, &NAMES, rows.iter().map(|&(_, id, ..)| id))?;
    let mut samplers = HashMap::<ClassId, Sampler<Version>>::default();
    for (class, id, version @ ((span, ..), _), columns) in rows {
        let name = names.get(&id).map_or("", String::as_str).as_bytes();
        samplers.entry(ClassId(class)).or_default().offer(name, [rank(span, columns)], || version);
    }
    let texts =
        fetch(scope, &samplers.values().flat_map(Sampler::kept).copied().collect::<Vec<_>>())?;
    let finish =
        |sampler: &Sampler<Version>| sampler.finish(|version| Some(texts.get(version)?.0.clone()));
    Ok(samplers.iter().map(|(&class, sampler)| (class, finish(sampler))).collect())
}

/// `spans` gives the stored spans that are wanted of an hour or a day.
fn in_slots(slots: &[(i64, Range<i64>)], spans: impl Fn(i64) -> RangeInclusive<i64>) -> String {
    any(slots.iter().filter(|(_, starts)| !starts.is_empty()).map(|(span, starts)| {
        let (first, last) = (day(starts.start), day(starts.end - 1));
        let days = format!("(day >= {first} AND day <= {last} OR day = {UNDATED_DAY})");
        format!("{} AND {} AND {days}", among("span", spans(*span)), starts_in(starts))
    }))
}

fn is_inside(scope: &ServerScope<'_>) -> String {
    let [start, end] =
        [scope.window.seconds.start, scope.window.seconds.end].map(|seconds| seconds * 1_000_000);
    let undated = if scope.window.is_asked { "" } else { " OR NOT is_dated" };
    format!(
        "((is_dated AND start_micros >= {start} AND start_micros < {end}{undated}) AND {})",
        all([scope.client_condition(true), scope.table.clone()])
    )
}

/// Where the server has merged a version away meanwhile, the latest stands in for it.
fn fetch(
    scope: &ServerScope<'_>,
    versions: &[Version],
) -> Result<HashMap<Version, Fetched>, Error> {
    let (database, is_inside, mut rows) = (scope.database, is_inside(scope), Vec::new());
    for versions in versions.chunks(SLOTS_PER_STATEMENT) {
        let slots = versions.iter().map(|((span, start, class, source, account), _)| {
            format!("({span},{start},{class},{source},{account})")
        });
        rows.extend(database.select::<(Version, RankColumns, (u64, u64, u64), (bool, bool), String)>(&format!(
            "SELECT {SLOT}, stamp, {RANK_COLUMNS}, database_id, user_id, host_id, truncated, span > 0 AND {is_inside}, sql FROM {database}.samples
             PREWHERE ({SLOT}) IN ({}, (0,0,0,0,0)) ORDER BY stamp",
            list(slots)
        ))?);
    }
    let names = texts::read(
        database,
        &NAMES,
        rows.iter().flat_map(|&(_, _, ids, ..)| <[u64; 3]>::from(ids)),
    )?;
    let (mut stored, mut latest) = (HashMap::default(), HashMap::default());
    for (version @ (slot, _), columns, ids, (truncated, is_inside), sql) in rows {
        let [database, user, host] = <[u64; 3]>::from(ids).map(|id| names.get(&id).cloned());
        let sample = Sample { sql, truncated, rank: rank(slot.0, columns), database, user, host };
        stored.insert(version, (sample, is_inside));
        latest.insert(slot, version);
    }
    let found = |version: &Version| {
        let sample = stored.get(version).or_else(|| stored.get(latest.get(&version.0)?))?;
        Some((*version, sample.clone()))
    };
    Ok(versions.iter().filter_map(found).collect())
}
