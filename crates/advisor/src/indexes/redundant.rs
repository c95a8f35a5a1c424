//! Indexes whose work another index does. When in doubt, an index stays.

use std::cmp::Reverse;
use std::collections::HashSet;

use slowlens_fingerprint::{Lexer, Token};

use crate::catalog::{ForeignKey, Index, KeyPart, Table};
use crate::query::{Fit, TableRead};
use crate::workload::QuerySample;

/// What a query may need of the indexes, as far as its words tell. Every query has this, even one
/// that was refused or could not be parsed.
pub(crate) struct Mentions {
    /// In lower case.
    names: HashSet<String>,
    /// The names that may be sorted, grouped or ranged on.
    ordered: HashSet<String>,
    has_hint: bool,
    truncated: bool,
}

/// What one query does with the table at hand.
pub(crate) struct Use<'a> {
    pub mentions: &'a Mentions,
    /// Empty if it does not read the table, or if its structure is not known.
    pub reads: Vec<&'a TableRead>,
    /// The keys of its plan, on any table. A merge of indexes lists several in one.
    pub planned: Vec<&'a str>,
    /// Whether it is to go through a new index of the table.
    pub is_served_anew: bool,
}

/// An index that the table will have.
#[derive(Clone, Copy)]
pub(crate) struct Survivor<'a> {
    pub name: &'a str,
    pub key: &'a [KeyPart],
    pub is_new: bool,
}

/// Each with the index that takes over its work. `used` are the keys that the queries would go through.
pub(crate) fn drops<'a>(
    table: &'a Table,
    added: &[(&'a str, &'a [KeyPart])],
    uses: &[Use],
    used: &[&[KeyPart]],
) -> Vec<(&'a Index, Survivor<'a>)> {
    // An index is judged after all that could replace it, so none is dropped for one that goes too.
    let mut indexes: Vec<_> = table.usable_indexes().collect();
    // One that a new index takes the name of is gone already.
    indexes.retain(|(index, _)| added.iter().all(|(name, _)| *name != index.name));
    indexes.sort_by_key(|&(index, key)| {
        let lengths: Vec<_> = key.iter().map(|part| part.prefix.unwrap_or(u32::MAX)).collect();
        (index.name != "PRIMARY", !index.unique, Reverse((key.len(), lengths)), &index.name)
    });
    let new = added.iter().map(|&(name, key)| Survivor { name, key, is_new: true });
    let mut survivors: Vec<Survivor> = new.collect();
    let mut drops = Vec::new();
    for (index, key) in indexes {
        let replaces = |survivor: &&Survivor| {
            starts_with(survivor.key, key)
                && !uses.iter().any(|query| {
                    let moves_on = query.is_served_anew && !used.contains(&key);
                    query.mentions.hints_at(index)
                        || !moves_on && needs(query, table, key, survivor.key)
                })
        };
        let replacement = survivors.iter().filter(replaces).min_by_key(|s| (s.is_new, s.key.len()));
        match replacement {
            Some(&survivor) if !index.unique => drops.push((index, survivor)),
            _ => survivors.push(Survivor { name: &index.name, key, is_new: false }),
        }
    }
    drops
}

/// Whether an index that draws a query away from a better one can go. The better one must hold all
/// its columns, so that any other query can still test them without fetching rows. `used` are the
/// keys that the queries would go through.
pub(crate) fn can_give_way(
    table: &Table,
    lure: &Index,
    key: &[KeyPart],
    uses: &[Use],
    used: &[&[KeyPart]],
) -> bool {
    let old = lure.parts.as_deref().unwrap_or_default();
    let serves = |key: &[KeyPart], foreign: &ForeignKey| {
        key.iter()
            .map(|part| part.column)
            .take(foreign.columns.len())
            .eq(foreign.columns.iter().copied())
    };
    !lure.unique
        && old.first() == key.first()
        && old.iter().all(|part| key.iter().any(|own| own.column == part.column))
        && table.foreign_keys.iter().all(|foreign| serves(key, foreign) || !serves(old, foreign))
        && !used.contains(&old)
        && !uses.iter().any(|query| query.mentions.hints_at(lure))
        && uses.iter().filter(|query| query.planned.contains(&&*lure.name)).count() <= 1
}

/// Whatever can use `start`, a foreign key included, can then use `key`.
pub(crate) fn starts_with(key: &[KeyPart], start: &[KeyPart]) -> bool {
    let length = |part: &KeyPart| part.prefix.unwrap_or(u32::MAX);
    start.len() <= key.len()
        && start.iter().zip(key).all(|(short, long)| {
            (short.column, short.descending) == (long.column, long.descending)
                && length(short) <= length(long)
        })
}

/// `(a)` is really `(a, id)`, which gives an order and a range that `(a, b)` does not.
fn needs(query: &Use, table: &Table, key: &[KeyPart], longer: &[KeyPart]) -> bool {
    let Use { mentions, reads, .. } = query;
    let mentioned = |name: &str| mentions.names.contains(&name.to_lowercase());

    if starts_with(&table.extended(longer), &table.extended(key)) {
        return false;
    }
    if !reads.is_empty() {
        return reads.iter().any(|read| loses(read, key, longer));
    }
    let name = |part: &KeyPart| table.columns[part.column].name.to_lowercase();
    let uses_index = key.first().is_some_and(|part| mentioned(&name(part)));
    let uses_suffix = table.clustered_key().iter().any(|p| mentions.ordered.contains(&name(p)));
    mentioned(&table.name) && (mentions.truncated || uses_index && uses_suffix)
}

/// Whether a read would lose a seek or an order, were it given `other` in place of `key`.
pub(super) fn loses(read: &TableRead, key: &[KeyPart], other: &[KeyPart]) -> bool {
    read.uses().iter().chain(&read.branches).any(|&among| {
        let [own, other] = [key, other].map(|key| Fit::of(key, read, among));
        own.ordered && !other.ordered || !other.sought.includes(own.sought)
    })
}

impl Mentions {
    pub fn hints_at(&self, index: &Index) -> bool {
        self.has_hint && self.names.contains(&index.name.to_lowercase())
    }

    pub fn of(sample: &QuerySample) -> Self {
        let tokens: Vec<Token> = Lexer::new(sample.sql.as_bytes()).collect();
        // Double quotes hold names under ANSI_QUOTES.
        let name = |token: &Token| match token.text {
            [b'"', name @ .., b'"'] => Some(String::from_utf8_lossy(name).to_lowercase()),
            _ => Some(token.name()?.to_lowercase()),
        };
        let mut ordered = HashSet::new();
        let mut in_order = false;
        for (at, token) in tokens.iter().enumerate() {
            in_order = token.is("by") || in_order && !token.is_any(&["select", "limit"]);
            if in_order {
                ordered.extend(name(token));
            } else if token.is_any(&["<", "<=", ">", ">=", "between", "in", "min", "max"]) {
                // The reach takes in a qualified name on either side.
                let near = &tokens[at.saturating_sub(2)..tokens.len().min(at + 7)];
                ordered.extend(near.iter().filter_map(name));
            }
        }
        Self {
            names: tokens.iter().filter_map(name).collect(),
            ordered,
            has_hint: tokens.iter().any(|token| token.is_any(&["index", "key", "/*+"])),
            truncated: sample.truncated,
        }
    }
}
