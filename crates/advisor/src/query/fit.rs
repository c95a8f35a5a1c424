//! What a key can do for a table read, by structure alone: how far it seeks and whether it sorts.

use super::{Conditions, SeekKind, TableRead};
use crate::catalog::KeyPart;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Fit {
    /// The conditions that narrow the part of the index that is read.
    pub sought: Conditions,
    /// Whether any of them is tested on a prefix of its column.
    pub on_prefix: bool,
    /// Whether the rows come in the order that the query wants. True if it wants none.
    pub ordered: bool,
    /// Whether the index holds every column that the query uses.
    pub covers: bool,
    /// Whether the server can jump from group to group.
    pub skips: bool,
}

impl Fit {
    /// `among` is the filter with the links that are known, or one branch of its OR.
    pub fn of(key: &[KeyPart], read: &TableRead, among: Conditions) -> Self {
        let parts = read.table.extended(key);
        let (mut linked, mut listed) = (false, false);
        let (mut sought, mut on_prefix) = (Conditions::default(), false);
        for part in &parts {
            let seeks = || read.seeks(among).filter(|(_, seek)| seek.column == part.column);
            let Some(narrowest) = seeks().map(|(_, seek)| seek.kind).min() else { break };
            linked |= seeks().any(|(at, _)| read.links.has(at));
            listed |= narrowest != SeekKind::Equal;
            // A lookup by another table's value takes equalities only.
            if linked && listed {
                break;
            }
            sought = seeks().fold(sought, |sought, (at, _)| sought.with(at));
            on_prefix |= part.prefix.is_some();
            if narrowest == SeekKind::Range {
                break;
            }
        }
        let whole = |column| parts.iter().any(|p| p.column == column && p.prefix.is_none());
        let covers = read.used_columns.iter().all(|&column| whole(column));
        let output = &read.output;
        let after_order = after_order(&parts, read, among);
        let skips = output.skips
            && covers
            && !linked
            && sought == among
            && after_order.is_some_and(|next| {
                output.extreme.is_none_or(|column| next == Some(KeyPart::whole(column)))
            });
        Self { sought, on_prefix, ordered: after_order.is_some(), covers, skips }
    }
}

/// The order that is still to be made once the filter has fixed some columns.
pub(crate) fn open_order(read: &TableRead, among: Conditions) -> Option<Vec<KeyPart>> {
    let mut open: Vec<KeyPart> = Vec::new();
    for part in read.output.order.as_ref()? {
        if !read.fixes(part.column, among) && open.iter().all(|seen| seen.column != part.column) {
            open.push(*part);
        }
    }
    Some(open)
}

/// If the parts give the wanted order, read forwards or backwards: the part that follows it.
fn after_order(parts: &[KeyPart], read: &TableRead, among: Conditions) -> Option<Option<KeyPart>> {
    let mut parts =
        parts.iter().filter(|part| part.prefix.is_some() || !read.fixes(part.column, among));
    let mut backwards = None;
    for wanted in open_order(read, among)? {
        let part = parts.next().filter(|p| p.column == wanted.column && p.prefix.is_none())?;
        let reversed = part.descending != wanted.descending;
        if *backwards.get_or_insert(reversed) != reversed {
            return None;
        }
    }
    Some(parts.next().copied())
}
