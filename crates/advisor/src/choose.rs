//! Picks one small set of keys for all the accesses to a table.

use crate::candidates::{Key, candidates};
use crate::cost::{Demand, Path, clearly_cheaper};
use crate::{KeyPart, Server, Table};

/// Every index slows every write, so a table gets no more than this many from one run.
pub(crate) const MAX_NEW_INDEXES: usize = 6;

pub(crate) fn choose(table: &Table, demands: &[Demand], server: &Server) -> Vec<Key> {
    let candidates = candidates(table, demands, server);
    let mut chosen: Vec<Key> = Vec::new();
    while let Some(bundle) = most_gainful(table, &candidates, &chosen, demands) {
        let new: Vec<Key> = bundle.iter().filter(|key| !chosen.contains(key)).cloned().collect();
        chosen.extend(new);
    }
    // A later key may do the work of an earlier one.
    for at in (0..chosen.len()).rev() {
        let mut rest = chosen.clone();
        rest.remove(at);
        let (with, without) = (paths(demands, &chosen), paths(demands, &rest));
        if !with.iter().zip(&without).any(|(a, b)| clearly_cheaper(a.cost, b.cost)) {
            chosen = rest;
        }
    }
    narrow(chosen, demands)
}

pub(crate) fn paths<'k>(demands: &[Demand<'k>], keys: &'k [Key]) -> Vec<Path<'k>> {
    let keys: Vec<&[KeyPart]> = keys.iter().map(Vec::as_slice).collect();
    demands.iter().map(|demand| demand.best(&keys)).collect()
}

/// Gains are judged against the cost that remains. Against the original cost, the first large
/// win would hide every later one.
fn most_gainful<'c>(
    table: &Table,
    candidates: &'c [Vec<Key>],
    chosen: &[Key],
    demands: &[Demand],
) -> Option<&'c [Key]> {
    let remaining = paths(demands, chosen);
    let mut best: Option<(_, &[Key])> = None;
    for bundle in candidates.iter().filter(|b| chosen.len() + b.len() <= MAX_NEW_INDEXES) {
        let keys = [chosen, bundle].concat();
        let (mut gain, mut clear) = (0.0, false);
        for ((demand, now), then) in demands.iter().zip(&remaining).zip(paths(demands, &keys)) {
            gain += (now.cost - then.cost) * demand.query.calls.max(1) as f64;
            clear |= clearly_cheaper(then.cost, now.cost);
        }
        // Among equal gains: the narrowest, then one that replaces an index, then the one whose
        // first column is the most selective.
        let width: usize = bundle.iter().map(Vec::len).sum();
        let extends = table.usable_indexes().any(|(_, old)| bundle[0].starts_with(old));
        let first: f64 = demands.iter().map(|d| d.through(&bundle[0][..1]).rows).sum();
        let rank = (gain / bundle.len() as f64, -(width as f64), extends, -first);
        if clear && best.as_ref().is_none_or(|(best, _)| rank > *best) {
            best = Some((rank, bundle));
        }
    }
    best.map(|(_, bundle)| bundle)
}

/// Removes the columns that save next to nothing, such as a flag beside a nearly unique id.
fn narrow(mut keys: Vec<Key>, demands: &[Demand]) -> Vec<Key> {
    let full = keys.clone();
    let before = paths(demands, &full);
    let as_good = |(now, before): (&Path, &Path)| {
        now.cost <= before.cost * 1.05 + 5.0 && (now.ordered || !before.ordered)
    };
    for at in 0..keys.len() {
        for part in (0..keys[at].len()).rev() {
            let mut narrower = keys.clone();
            narrower[at].remove(part);
            if !narrower[at].is_empty()
                && paths(demands, &narrower).iter().zip(&before).all(as_good)
            {
                keys = narrower;
            }
        }
    }
    keys
}
