//! Takes from the chosen indexes the columns that save nothing, and adds those that spare lookups.

use std::collections::BTreeSet;

use super::{Chooser, IndexSet};
use crate::catalog::KeyPart;
use crate::cost::{MAX_PARTS, NewIndex};
use crate::indexes::charge::stored_bytes;

/// Fewer lookups in a call are not worth the columns that would spare them.
const MANY_LOOKUPS: f64 = 1000.0;
const MAX_COVERING_PARTS: usize = 2;
const MAX_COVERING_BYTES: u64 = 16;
/// What covering must divide a query's cost by, in an index that is built anyway, and in one that
/// is built for that alone.
const WORTH_COLUMNS: f64 = 1.5;
const WORTH_AN_INDEX: f64 = 2.0;

impl<'a> Chooser<'_, 'a> {
    /// Removes the columns that save next to nothing, such as a flag beside a nearly unique id.
    pub(super) fn narrowed(&self, full: IndexSet<'a>) -> IndexSet<'a> {
        let mut set = full.clone();
        for mut member in full.members.iter().cloned() {
            for part in (0..member.index.key.len()).rev() {
                let mut narrower = member.index.clone();
                narrower.key.remove(part);
                // An old index can go as long as some new one starts with it.
                let others = set
                    .indexes()
                    .filter(|other| **other != member.index && other.is_on(narrower.table));
                let heirs: Vec<_> =
                    others.chain([&narrower]).flat_map(NewIndex::extended).collect();
                if narrower.is_new() && member.index.extended().all(|old| heirs.contains(&old)) {
                    let narrower = self.candidate(narrower);
                    let tried = self.changed(&set, &[&member], std::slice::from_ref(&narrower));
                    if tried.is_as_good_as(&full) {
                        (set, member) = (tried, narrower);
                    }
                }
            }
        }
        set
    }

    /// Appends a narrow column or two to an index, new or old, where that spares many row lookups.
    pub(super) fn covered(&self, mut set: IndexSet<'a>) -> IndexSet<'a> {
        for (at, planner) in self.planners.iter().enumerate() {
            for step in set.plans[at].clone().steps.iter().filter(|step| step.rows >= MANY_LOOKUPS)
            {
                let Some(counted) = planner.reads[step.node] else { continue };
                let serves = |key: &[KeyPart]| {
                    let fit = counted.fit(key, step.among);
                    key != counted.table.clustered_key()
                        && (!fit.sought.is_empty() || fit.ordered && counted.read.output.grouped)
                };
                let new = set.members.iter().filter(|member| member.index.is_on(counted.table));
                let new = new.map(|member| (member.index.clone(), vec![member], WORTH_COLUMNS));
                let old = counted.table.usable_indexes().map(|(_, key)| {
                    (NewIndex::plain(counted.table, key.to_vec()), Vec::new(), WORTH_AN_INDEX)
                });
                let wider = new.chain(old).filter(|(index, ..)| serves(index.columns()));
                let wider = wider.filter_map(|(index, out, factor)| {
                    let covering = self.covering(index, &counted.read.used_columns)?;
                    let wider = self.changed(&set, &out, &[self.candidate(covering)]);
                    let pays = wider.plans[at].cost * factor <= set.plans[at].cost
                        && wider.load < set.load
                        && wider.is_as_good_as(&set);
                    (pays && self.allows(&wider)).then_some(wider)
                });
                if let Some(wider) = wider.min_by(IndexSet::by_load) {
                    set = wider;
                }
            }
        }
        set
    }

    fn covering(&self, mut new: NewIndex<'a>, used: &BTreeSet<usize>) -> Option<NewIndex<'a>> {
        let (table, held) = (new.table, new.table.extended(&new.key));
        let missing = used.iter().filter(|&&column| held.iter().all(|part| part.column != column));
        let missing: Vec<_> = missing.copied().map(KeyPart::whole).collect();
        let suits = |part: &KeyPart| {
            table.can_index_whole(part.column)
                && stored_bytes(table, *part) <= MAX_COVERING_BYTES
                && !self.charges.is_updated(table, part.column)
        };
        new.key.extend(&missing);
        let bytes: u64 = new.key.iter().map(|&part| table.part_bytes(part)).sum();
        let fits = new.key.len() <= MAX_PARTS && bytes <= table.max_key_bytes();
        // An index that holds every column is a second copy of the table.
        let copies = held.len() + missing.len() == table.columns.len();
        let is_narrow =
            (1..=MAX_COVERING_PARTS).contains(&missing.len()) && missing.iter().all(suits);
        (fits && !copies && is_narrow && new.is_new()).then_some(new)
    }
}
