//! An index that is costed before it exists.

use crate::catalog::{Index, KeyPart, Table};
use crate::query::{Condition, Expression, SeekKind, TableRead};

/// The widest index that is advised.
pub(crate) const MAX_PARTS: usize = 5;

/// An index that does not exist.
#[derive(Clone, Debug)]
pub(crate) struct NewIndex<'a> {
    pub table: &'a Table,
    pub key: Vec<KeyPart>,
    /// For a functional index. Its key is then the column that the expression is worked out from.
    pub expression: Option<&'a Expression>,
    /// The index that it starts with and takes the name of, so that a hint finds it.
    pub widens: Option<&'a Index>,
}

impl<'a> NewIndex<'a> {
    pub fn plain(table: &'a Table, key: Vec<KeyPart>) -> Self {
        Self { table, key, expression: None, widens: None }
    }

    pub fn is_on(&self, table: &Table) -> bool {
        self.table.is(table)
    }

    /// Empty for a functional index, which holds no column as it is.
    pub fn columns(&self) -> &[KeyPart] {
        if self.expression.is_some() { &[] } else { &self.key }
    }

    /// Whether no index of the table starts with it, and it keeps the start of one that it widens.
    pub fn is_new(&self) -> bool {
        let mut widened = self.widens.iter().flat_map(|index| &index.parts);
        !self.key.is_empty()
            && !self.table.usable_indexes().any(|(_, old)| old.starts_with(&self.key))
            && widened.all(|old| self.key.starts_with(old))
    }

    /// The indexes that it starts with, and can then replace.
    pub fn extended(&self) -> impl Iterator<Item = (&'a Index, &'a [KeyPart])> {
        self.table
            .usable_indexes()
            .filter(|(index, old)| !index.unique && self.columns().starts_with(old))
    }

    /// Whether a query seeks or sorts by its first column, and may be given it.
    pub fn may_serve(&self, read: &TableRead) -> bool {
        let leads = |column| self.columns().first().is_some_and(|first| first.column == column);
        let is_sought = |condition: &Condition| {
            condition.seek.is_some_and(|seek| leads(seek.column))
                || self.expression.is_some() && condition.expression.as_ref() == self.expression
        };
        self.is_on(&read.table)
            && self.widens.map_or_else(|| read.takes_new_indexes(), |old| read.may_use(old))
            && (read.conditions.iter().any(is_sought)
                || read.output.order.iter().flatten().any(|part| leads(part.column)))
            && (!read.locks || self.holds_equalities(read))
    }

    /// A statement locks every entry that it passes, also those that it then rejects. An equality
    /// that keeps all rows today may keep none tomorrow, as that of an idle worker's queue does.
    fn holds_equalities(&self, read: &TableRead) -> bool {
        let held = self.table.extended(self.columns());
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
        (&self.key, self.expression, self.widens) == (&other.key, other.expression, other.widens)
            && self.is_on(other.table)
    }
}
