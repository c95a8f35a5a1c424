//! An index that is costed before it exists.

use crate::catalog::{KeyPart, Table};
use crate::query::{SeekKind, TableRead};

/// The widest index that is advised.
pub(crate) const MAX_PARTS: usize = 5;

/// An index that does not exist.
#[derive(Clone, Debug)]
pub(crate) struct NewIndex<'a> {
    pub table: &'a Table,
    pub key: Vec<KeyPart>,
}

impl NewIndex<'_> {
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

    /// Whether a query seeks or sorts by its first column, and may be given it.
    pub fn may_serve(&self, read: &TableRead) -> bool {
        let leads = |column| self.key.first().is_some_and(|first| first.column == column);
        self.is_on(&read.table)
            && read.takes_new_indexes()
            && (read.conditions.iter().filter_map(|c| c.seek).any(|seek| leads(seek.column))
                || read.output.order.iter().flatten().any(|part| leads(part.column)))
            && (!read.locks || self.holds_equalities(read))
    }

    /// A statement locks every entry that it passes, also those that it then rejects. An equality
    /// that keeps all rows today may keep none tomorrow, as that of an idle worker's queue does.
    fn holds_equalities(&self, read: &TableRead) -> bool {
        let held = self.table.extended(&self.key);
        let is_fixed = |part: &&KeyPart| read.fixes(part.column, read.filter.and(read.links));
        let leading: Vec<_> = held.iter().take_while(is_fixed).map(|part| part.column).collect();
        let mut equalities =
            read.seeks(read.filter).filter(|(_, seek)| seek.kind == SeekKind::Equal);
        leading.len() >= MAX_PARTS
            || !read.branches.is_empty()
            || equalities.all(|(_, seek)| leading.contains(&seek.column))
    }
}

impl PartialEq for NewIndex<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key && self.is_on(other.table)
    }
}
