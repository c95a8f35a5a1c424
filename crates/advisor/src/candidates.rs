//! The few keys worth costing for the accesses to one table.

use std::collections::{BTreeMap, BTreeSet};

use crate::access::{Conditions, Test};
use crate::cost::Demand;
use crate::fit::open_order;
use crate::{KeyPart, Server, Table};

const MAX_PARTS: usize = 5;
/// Beyond this many keys for a table, further ones are no longer varied to match the others.
const MAX_VARIED: usize = 300;

pub(crate) type Key = Vec<KeyPart>;

/// A key whose leading equalities may still come in any order. Their order changes nothing for
/// one query, but decides which other queries can share the index.
struct Pattern {
    /// The most selective first.
    equal: Vec<usize>,
    tail: Vec<KeyPart>,
}

/// Each candidate is one key, or the keys for the branches of an OR, which help only together.
pub(crate) fn candidates(table: &Table, demands: &[Demand], server: &Server) -> Vec<Vec<Key>> {
    let prefixes = prefixes(table, demands);
    let key = |pattern: &Pattern, like: &[KeyPart]| pattern.key(like, table, &prefixes);
    let mut patterns = Vec::new();
    let mut bundles = BTreeSet::new();
    for demand in demands {
        patterns.extend(filter_patterns(demand, demand.access.filter));
        patterns.extend(order_pattern(demand, server));
        let mut bundle = BTreeSet::new();
        for &branch in &demand.access.branches {
            let own = filter_patterns(demand, branch);
            let rows = |key: &Key| demand.counts.matching(demand.fit(key, branch).sought);
            let keys = own.iter().map(|pattern| key(pattern, &[]));
            bundle.extend(keys.min_by(|a, b| rows(a).total_cmp(&rows(b))));
            patterns.extend(own);
        }
        bundles.insert(Vec::from_iter(bundle));
    }

    // Narrow patterns go first, so that each wider one can be ordered to start like them.
    patterns.sort_by_key(|pattern| pattern.equal.len());
    let existing: Vec<Key> = table.usable_indexes().map(|(_, key)| key.to_vec()).collect();
    let mut keys: BTreeSet<Key> = BTreeSet::new();
    for pattern in &patterns {
        let others = keys.iter().chain(&existing).filter(|_| keys.len() < MAX_VARIED);
        let varied: Vec<Key> = others.map(|other| key(pattern, other)).collect();
        keys.extend(varied);
        keys.insert(key(pattern, &[]));
    }
    bundles.extend(keys.into_iter().map(|key| vec![key]));
    let is_new = |key: &Key| !key.is_empty() && !existing.iter().any(|old| old.starts_with(key));
    let new = bundles.into_iter().map(|bundle| bundle.into_iter().filter(is_new).collect());
    new.filter(|bundle: &Vec<Key>| !bundle.is_empty()).collect()
}

/// The equalities, the lists, then one range: nothing after a range narrows the seek.
fn filter_patterns(demand: &Demand, among: Conditions) -> Vec<Pattern> {
    let equal = columns(demand, among, Test::Equal);
    let lists: Key = columns(demand, among, Test::In).into_iter().map(KeyPart::whole).collect();
    let ranges = columns(demand, among, Test::Range).into_iter().map(KeyPart::whole);
    let tails = ranges.map(|range| [&lists[..], &[range]].concat()).chain([lists.clone()]);
    tails.map(|tail| Pattern { equal: equal.clone(), tail }).collect()
}

/// The equalities, the sort or group columns, then the argument of MIN or MAX.
fn order_pattern(demand: &Demand, server: &Server) -> Option<Pattern> {
    let mut tail = open_order(demand.access).filter(|order| !order.is_empty())?;
    if tail.iter().all(|part| part.descending) {
        // An ascending index is read backwards.
        tail.iter_mut().for_each(|part| part.descending = false);
    }
    if tail.iter().any(|part| part.descending) && !server.has_descending_keys() {
        return None;
    }
    tail.extend(demand.access.output.extreme.map(KeyPart::whole));
    Some(Pattern { equal: columns(demand, demand.access.filter, Test::Equal), tail })
}

/// The columns whose narrowest test is `test`, the one that keeps the fewest rows first.
fn columns(demand: &Demand, among: Conditions, test: Test) -> Vec<usize> {
    let mut found: BTreeMap<usize, (Test, Conditions)> = BTreeMap::new();
    for (at, seek) in demand.access.seeks(among) {
        let entry = found.entry(seek.column).or_insert((seek.test, Conditions::default()));
        *entry = (entry.0.min(seek.test), entry.1.with(at));
    }
    found.retain(|_, (narrowest, _)| *narrowest == test);
    let rows = |column: &usize| demand.counts.matching(found[column].1);
    let mut columns: Vec<usize> = found.keys().copied().collect();
    columns.sort_by(|a, b| rows(a).total_cmp(&rows(b)));
    columns
}

/// One prefix length for each over-long column, enough for every query on it.
fn prefixes(table: &Table, demands: &[Demand]) -> BTreeMap<usize, u32> {
    let mut prefixes = BTreeMap::new();
    for demand in demands {
        for seek in demand.access.conditions.iter().filter_map(|condition| condition.seek) {
            let Some(limit) = table.prefix_limit(seek.column) else { continue };
            let counted = demand.counts.prefixes.get(&seek.column).copied().unwrap_or(limit);
            let chars = prefixes.entry(seek.column).or_insert(0);
            *chars = counted.max(seek.start_chars).max(*chars).min(limit);
        }
    }
    prefixes
}

impl Pattern {
    /// The key that starts as much like `like` as the equalities allow, within the table's limits.
    fn key(&self, like: &[KeyPart], table: &Table, prefixes: &BTreeMap<usize, u32>) -> Key {
        let shared = like.iter().map(|part| part.column).take_while(|c| self.equal.contains(c));
        let equal = shared.chain(self.equal.iter().copied()).map(KeyPart::whole);
        let (mut key, mut bytes) = (Key::new(), 0);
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
