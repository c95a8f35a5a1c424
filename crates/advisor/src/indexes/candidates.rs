//! The few keys worth costing for a workload.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use crate::cost::fit::open_order;
use crate::cost::path::Demand;
use crate::cost::planner::Router;
use crate::query::{Conditions, Test};
use crate::{KeyPart, Server, Table};

pub(crate) const MAX_PARTS: usize = 5;
/// Beyond this many keys for a table, further ones are no longer varied to match the others.
const MAX_VARIED: usize = 120;

pub(crate) type Key = Vec<KeyPart>;

/// An index that does not exist.
#[derive(Clone, Debug)]
pub(crate) struct NewKey<'a> {
    pub table: &'a Table,
    pub key: Key,
}

pub(crate) struct Candidates<'a> {
    /// Of keys with the same columns, the one that leads with the most selective comes first.
    pub keys: Vec<NewKey<'a>>,
    /// For each query, the keys of its best route. Those for the branches of an OR or for a chain
    /// of joins may help only together.
    pub bundles: Vec<Vec<NewKey<'a>>>,
}

/// A key whose leading equalities may still come in any order. Their order changes nothing for
/// one query, but decides which other queries can share the index.
struct Pattern {
    /// The most selective first.
    equal: Vec<usize>,
    tail: Vec<KeyPart>,
}

impl<'a> Candidates<'a> {
    pub fn of(routers: &[Router<'a>], server: &Server) -> Self {
        let mut tables: BTreeMap<_, Vec<Demand>> = BTreeMap::new();
        for demand in routers.iter().flat_map(Router::each_demand) {
            if demand.access.barred.is_none() {
                tables.entry(demand.table.identity()).or_default().push(*demand);
            }
        }
        let keys: Vec<_> = tables.values().flat_map(|demands| keys(demands, server)).collect();
        let bundle = |router: &Router| {
            let route = router.route(&keys.iter().collect::<Vec<_>>());
            let used = keys.iter().filter(|key| router.through(&route, key).next().is_some());
            used.cloned().collect()
        };
        let bundles = routers.iter().map(bundle).collect();
        Self { keys, bundles }
    }
}

/// The keys for the demands on one table.
fn keys<'a>(demands: &[Demand<'a>], server: &Server) -> Vec<NewKey<'a>> {
    let Some(table) = demands.first().map(|demand| demand.table) else { return Vec::new() };
    let prefixes = prefixes(table, demands);
    let mut patterns = Vec::new();
    for demand in demands {
        let access = demand.access;
        // A tiny table is worth an index only inside a loop.
        let is_tiny = demand.counts.rows < Table::TINY_ROWS;
        for among in access.uses().into_iter().filter(|&a| !is_tiny || a != access.filter) {
            patterns.extend(filter_patterns(demand, among));
            patterns.extend(order_pattern(demand, among, server));
        }
        for &branch in access.branches.iter().filter(|_| !is_tiny) {
            patterns.extend(filter_patterns(demand, branch));
        }
    }
    // Queries that differ in their lesser equalities can share a key that leaves those out.
    let shorter = patterns.iter().flat_map(|Pattern { equal, tail }| {
        let counts = 1..equal.len().min(3);
        counts.map(|count| Pattern { equal: equal[..count].to_vec(), tail: tail.clone() })
    });
    patterns.extend(shorter.collect::<Vec<_>>());
    // Narrow patterns go first, so that each wider one can be ordered to start like them.
    patterns.sort_by_key(|pattern| pattern.equal.len());

    let existing: Vec<Key> = table.usable_indexes().map(|(_, key)| key.to_vec()).collect();
    let (mut keys, mut seen) = (Vec::<Key>::new(), BTreeSet::new());
    for pattern in &patterns {
        let others = existing.iter().chain(&keys).filter(|_| keys.len() < MAX_VARIED);
        let likes = std::iter::once(&[][..]).chain(others.map(Vec::as_slice));
        let varied: Vec<Key> = likes.map(|like| pattern.key(like, table, &prefixes)).collect();
        keys.extend(varied.into_iter().filter(|key| seen.insert(key.clone())));
    }
    keys.into_iter().map(|key| NewKey { table, key }).filter(NewKey::is_new).collect()
}

impl NewKey<'_> {
    pub fn is_on(&self, table: &Table) -> bool {
        self.table.is(table)
    }

    /// Whether no index of the table starts with it.
    pub fn is_new(&self) -> bool {
        !self.key.is_empty()
            && !self.table.usable_indexes().any(|(_, old)| old.starts_with(&self.key))
    }

    /// Whether it starts with an index that it can then replace.
    pub fn extends(&self) -> bool {
        self.table.usable_indexes().any(|(index, old)| !index.unique && self.key.starts_with(old))
    }

    /// Whether the access seeks or sorts by its first column.
    pub fn may_serve(&self, demand: &Demand) -> bool {
        let access = demand.access;
        let leads = |column| self.key.first().is_some_and(|first| first.column == column);
        self.is_on(demand.table)
            && access.barred.is_none()
            && (access.conditions.iter().filter_map(|c| c.seek).any(|seek| leads(seek.column))
                || access.output.order.iter().flatten().any(|part| leads(part.column)))
    }
}

impl Ord for NewKey<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.key.cmp(&other.key).then_with(|| self.table.identity().cmp(&other.table.identity()))
    }
}

impl PartialOrd for NewKey<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for NewKey<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.is_on(other.table) && self.key == other.key
    }
}

impl Eq for NewKey<'_> {}

/// The equalities, the lists, then one range: nothing after a range narrows the seek.
fn filter_patterns(demand: &Demand, among: Conditions) -> Vec<Pattern> {
    let equal = columns(demand, among, Test::Equal);
    if among.without(demand.access.links) != among {
        return vec![Pattern { equal, tail: Vec::new() }];
    }
    let lists: Key = columns(demand, among, Test::In).into_iter().map(KeyPart::whole).collect();
    let ranges = columns(demand, among, Test::Range).into_iter().map(KeyPart::whole);
    let tails = ranges.map(|range| [&lists[..], &[range]].concat()).chain([lists.clone()]);
    // A list that keeps most rows only multiplies the dives before a range.
    let bare = columns(demand, among, Test::Range).into_iter().map(|c| vec![KeyPart::whole(c)]);
    tails.chain(bare).map(|tail| Pattern { equal: equal.clone(), tail }).collect()
}

/// The equalities, the sort or group columns, then the argument of MIN or MAX.
fn order_pattern(demand: &Demand, among: Conditions, server: &Server) -> Option<Pattern> {
    let mut tail = open_order(demand.access, among).filter(|order| !order.is_empty())?;
    if demand.access.is_unique(among) {
        return None;
    }
    // No column after a unique one changes the order.
    if let Some(unique) = tail.iter().position(|part| demand.table.is_unique(part.column)) {
        tail.truncate(unique + 1);
    }
    if tail.iter().all(|part| part.descending) {
        // An ascending index is read backwards.
        tail.iter_mut().for_each(|part| part.descending = false);
    }
    if tail.iter().any(|part| part.descending) && !server.has_descending_keys() {
        return None;
    }
    tail.extend(demand.access.output.extreme.map(KeyPart::whole));
    Some(Pattern { equal: columns(demand, among, Test::Equal), tail })
}

/// The columns whose narrowest test is `test`, the one that keeps the fewest rows first.
fn columns(demand: &Demand, among: Conditions, test: Test) -> Vec<usize> {
    let mut found: BTreeMap<usize, (Test, Conditions)> = BTreeMap::new();
    for (at, seek) in demand.access.seeks(among) {
        let entry = found.entry(seek.column).or_insert((seek.test, Conditions::default()));
        *entry = (entry.0.min(seek.test), entry.1.with(at));
    }
    found.retain(|_, (narrowest, _)| *narrowest == test);
    let rows = |column: &usize| demand.matching(found[column].1);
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
