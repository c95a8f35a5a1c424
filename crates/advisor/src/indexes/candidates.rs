//! The few keys worth costing for a workload.

use std::collections::{BTreeMap, BTreeSet};

use super::redundant::loses;
use crate::catalog::{KeyPart, Server, Table};
use crate::cost::{CountedRead, MAX_PARTS, NewIndex, Planner, hindrances};
use crate::query::{Conditions, SeekKind, open_order};
use crate::rewrite::seekable::replacement;

/// Beyond this many keys for a table, further ones are no longer varied to match the others.
const MAX_VARIED: usize = 120;

pub(crate) struct Candidates<'a> {
    /// Of keys with the same columns, the one that leads with the most selective comes first.
    pub keys: Vec<NewIndex<'a>>,
    /// For each query, the keys of its best plan. Those for the branches of an OR or for a chain
    /// of joins may help only together.
    pub bundles: Vec<Vec<NewIndex<'a>>>,
}

/// A key whose leading equalities may still come in any order. Their order changes nothing for
/// one query, but decides which other queries can share the index.
struct KeyPattern {
    /// The most selective first.
    equal: Vec<usize>,
    tail: Vec<KeyPart>,
}

impl<'a> Candidates<'a> {
    pub fn of(planners: &[Planner<'a>]) -> Self {
        let mut tables: BTreeMap<_, Vec<CountedRead>> = BTreeMap::new();
        for counted in planners.iter().flat_map(Planner::each_read) {
            if counted.table.is_alterable() {
                tables.entry(counted.table.identity()).or_default().push(*counted);
            }
        }
        let mut all = Vec::new();
        for reads in tables.values() {
            let plain = keys(reads, planners[0].server);
            let widened: Vec<_> = plain.iter().flat_map(|new| widening(new, reads)).collect();
            all.extend(plain.into_iter().chain(widened));
        }
        for new in planners.iter().flat_map(functional) {
            if !all.contains(&new) {
                all.push(new);
            }
        }
        let keys = all;
        let bundle = |planner: &Planner| {
            let serving: Vec<_> = keys.iter().filter(|key| planner.may_use(key)).collect();
            let plan = planner.plan(&serving);
            serving.into_iter().filter(|key| planner.uses(&plan, key)).cloned().collect()
        };
        let bundles = planners.iter().map(bundle).collect();
        Self { keys, bundles }
    }
}

/// A key under the name of an index that a hint holds a query to, if no query needs that as it is.
fn widening<'a>(new: &NewIndex<'a>, reads: &[CountedRead]) -> Vec<NewIndex<'a>> {
    let is_forced =
        |index| reads.iter().any(|c| !c.read.takes_new_indexes() && c.read.may_use(index));
    let is_needed = |old| reads.iter().any(|counted| loses(counted.read, old, &new.key));
    let widened = new.extended().filter(|&(index, old)| is_forced(index) && !is_needed(old));
    widened.map(|(index, _)| NewIndex { widens: Some(index), ..new.clone() }).collect()
}

/// Where the column can be freed, that is the better cure: a plain index serves other queries too.
fn functional<'a>(planner: &Planner<'a>) -> Vec<NewIndex<'a>> {
    let mut hindrances = hindrances(planner.examined);
    hindrances.retain(|hindrance| {
        planner.server.has_functional_indexes()
            && replacement(planner.examined, hindrance).is_none()
    });
    let new = hindrances.into_iter().filter_map(|hindrance| {
        let expression = hindrance.predicate.expression.as_ref()?;
        let plain = NewIndex::plain(&hindrance.read.table, vec![KeyPart::whole(expression.column)]);
        Some(NewIndex { expression: Some(expression), ..plain })
    });
    new.collect()
}

/// The keys for the reads on one table.
fn keys<'a>(reads: &[CountedRead<'a>], server: &Server) -> Vec<NewIndex<'a>> {
    let Some(table) = reads.first().map(|counted| counted.table) else { return Vec::new() };
    let prefixes = prefixes(table, reads);
    let mut patterns = Vec::new();
    for counted in reads {
        let read = counted.read;
        // A tiny table is worth an index only inside a loop.
        let is_tiny = counted.counts.rows < Table::TINY_ROWS;
        for among in read.uses().into_iter().filter(|&a| !is_tiny || a != read.filter) {
            patterns.extend(filter_patterns(counted, among));
            patterns.extend(order_pattern(counted, among, server));
        }
        for &branch in if is_tiny { &[][..] } else { &read.branches } {
            patterns.extend(filter_patterns(counted, branch));
        }
    }
    // Queries that differ in their lesser equalities can share a key that leaves those out.
    let shorter = patterns.iter().flat_map(|KeyPattern { equal, tail }| {
        let counts = 1..equal.len().min(3);
        counts.map(|count| KeyPattern { equal: equal[..count].to_vec(), tail: tail.clone() })
    });
    patterns.extend(shorter.collect::<Vec<_>>());
    // Narrow patterns go first, so that each wider one can be ordered to start like them.
    patterns.sort_by_key(|pattern| pattern.equal.len());

    let existing: Vec<Vec<KeyPart>> = table.usable_indexes().map(|(_, key)| key.to_vec()).collect();
    let (mut keys, mut seen) = (Vec::<Vec<KeyPart>>::new(), BTreeSet::new());
    for pattern in &patterns {
        let others = existing.iter().chain(&keys);
        let others = others.take(if keys.len() < MAX_VARIED { usize::MAX } else { 0 });
        let likes = std::iter::once(&[][..]).chain(others.map(Vec::as_slice));
        let varied: Vec<Vec<KeyPart>> =
            likes.map(|like| pattern.key(like, table, &prefixes)).collect();
        keys.extend(varied.into_iter().filter(|key| seen.insert(key.clone())));
    }
    // The primary key leads to the whole row, so nothing is gained by columns after it.
    keys.retain(|key| table.clustered_key().is_empty() || !key.starts_with(table.clustered_key()));
    // One tenant's copy may have an index that another lacks.
    let mut copies: Vec<&Table> = reads.iter().map(|counted| counted.table).collect();
    copies.dedup_by(|a, b| a.is_like(b));
    let new = |key: Vec<KeyPart>| {
        copies.iter().map(|copy| NewIndex::plain(copy, key.clone())).find(NewIndex::is_new)
    };
    keys.into_iter().filter_map(new).collect()
}

/// The equalities, the lists, then one range: nothing after a range narrows the seek.
fn filter_patterns(counted: &CountedRead, among: Conditions) -> Vec<KeyPattern> {
    let equal = columns(counted, among, SeekKind::Equal);
    if among.without(counted.read.links) != among {
        return vec![KeyPattern { equal, tail: Vec::new() }];
    }
    let lists: Vec<KeyPart> =
        columns(counted, among, SeekKind::In).into_iter().map(KeyPart::whole).collect();
    let ranges = columns(counted, among, SeekKind::Range).into_iter().map(KeyPart::whole);
    let tails = ranges.map(|range| [&lists[..], &[range]].concat()).chain([lists.clone()]);
    // A list that keeps most rows only multiplies the dives before a range.
    let bare =
        columns(counted, among, SeekKind::Range).into_iter().map(|c| vec![KeyPart::whole(c)]);
    tails.chain(bare).map(|tail| KeyPattern { equal: equal.clone(), tail }).collect()
}

/// The equalities, the sort or group columns, then the argument of MIN or MAX.
fn order_pattern(counted: &CountedRead, among: Conditions, server: &Server) -> Option<KeyPattern> {
    let mut tail = open_order(counted.read, among).filter(|order| !order.is_empty())?;
    if counted.read.is_unique(among) {
        return None;
    }
    // No column after a unique one changes the order.
    if let Some(unique) = tail.iter().position(|part| counted.table.is_unique(part.column)) {
        tail.truncate(unique + 1);
    }
    if tail.iter().all(|part| part.descending) {
        // An ascending index is read backwards.
        tail.iter_mut().for_each(|part| part.descending = false);
    }
    if tail.iter().any(|part| part.descending) && !server.has_descending_keys() {
        return None;
    }
    tail.extend(counted.read.output.extreme.map(KeyPart::whole));
    let mut equal = columns(counted, among, SeekKind::Equal);
    // The index that a write goes through may have to give way, which it can to one that starts alike.
    let keys = counted.table.usable_indexes().map(|(_, key)| key);
    let taken = keys.max_by_key(|key| counted.fit(key, among).sought.positions().count());
    if let (Some(key), true) = (taken, counted.read.locks) {
        equal.sort_by_key(|&column| {
            key.iter().position(|part| part.column == column).unwrap_or(key.len())
        });
    }
    Some(KeyPattern { equal, tail })
}

/// The columns whose narrowest test is of this kind, the one that keeps the fewest rows first.
fn columns(counted: &CountedRead, among: Conditions, kind: SeekKind) -> Vec<usize> {
    let mut found: BTreeMap<usize, (SeekKind, Conditions)> = BTreeMap::new();
    for (at, seek) in counted.read.seeks(among) {
        let entry = found.entry(seek.column).or_insert((seek.kind, Conditions::default()));
        *entry = (entry.0.min(seek.kind), entry.1.with(at));
    }
    found.retain(|_, (narrowest, _)| *narrowest == kind);
    let rows = |column: &usize| counted.matching(found[column].1);
    let mut columns: Vec<usize> = found.keys().copied().collect();
    columns.sort_by(|a, b| rows(a).total_cmp(&rows(b)));
    columns
}

/// One prefix length for each over-long column, enough for every query on it.
fn prefixes(table: &Table, reads: &[CountedRead]) -> BTreeMap<usize, u32> {
    let mut prefixes = BTreeMap::new();
    for counted in reads {
        for seek in counted.read.conditions.iter().filter_map(|condition| condition.seek) {
            let Some(limit) = table.prefix_limit(seek.column) else { continue };
            let enough = counted.counts.prefixes.get(&seek.column).copied().unwrap_or(limit);
            let chars = prefixes.entry(seek.column).or_insert(0);
            *chars = enough.max(seek.start_chars).max(*chars).min(limit);
        }
    }
    prefixes
}

impl KeyPattern {
    /// The key that starts as much like `like` as the equalities allow, within the table's limits.
    fn key(
        &self,
        like: &[KeyPart],
        table: &Table,
        prefixes: &BTreeMap<usize, u32>,
    ) -> Vec<KeyPart> {
        let shared = like.iter().map(|part| part.column).take_while(|c| self.equal.contains(c));
        let equal = shared.chain(self.equal.iter().copied()).map(KeyPart::whole);
        let (mut key, mut bytes) = (Vec::<KeyPart>::new(), 0);
        for part in equal.chain(self.tail.iter().copied()) {
            if key.iter().any(|seen| seen.column == part.column) {
                continue;
            }
            let part = KeyPart { prefix: prefixes.get(&part.column).copied(), ..part };
            bytes += table.part_bytes(part);
            if key.len() == MAX_PARTS || bytes > table.max_key_bytes() {
                break;
            }
            key.push(part);
        }
        // InnoDB appends the primary key by itself.
        while let Some((_, start)) = key.split_last()
            && table.extended(start).starts_with(&key)
        {
            key.pop();
        }
        key
    }
}
