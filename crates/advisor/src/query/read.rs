//! How a query reads one of its tables: its conditions, its order and where it can stop.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Expression, JoinValue, Nodes, Predicate, ReadOutput, members};
use crate::catalog::{Index, Table};
use crate::sql::span::Excerpt;

#[derive(Clone, Debug, Default)]
pub(crate) struct TableRead {
    pub table: Arc<Table>,
    /// The name that the plan shows.
    pub alias: String,
    pub hint: Option<Hint>,
    /// Whether the rows that it passes are locked.
    pub locks: bool,
    /// Each comparison of one of its columns, as it is written.
    pub predicates: Vec<Predicate>,
    /// What those and the joins amount to, in the terms that rows are counted in.
    pub conditions: Vec<Condition>,
    /// The conditions on this table alone that every returned row meets.
    pub filter: Conditions,
    /// The equalities with other tables. Each applies once one of its sources has been read.
    pub links: Conditions,
    /// The branches of an OR across columns, if an index could serve each of them.
    pub branches: Vec<Conditions>,
    /// What is wanted of this table if it is read first.
    pub output: ReadOutput,
    pub filter_columns: BTreeSet<usize>,
    /// An index that holds all of these spares the lookup of each row.
    pub used_columns: BTreeSet<usize>,
}

/// An index hint. Any but the plain `USE`, `FORCE` or `IGNORE INDEX (...)` forces and names nothing.
#[derive(Clone, Debug, Default)]
pub(crate) struct Hint {
    /// The words after the table, or the comment that holds it.
    pub span: Excerpt,
    /// Whether `names` are the indexes to leave out, and not the only ones to use.
    pub ignores: bool,
    pub names: Option<Vec<String>>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Condition {
    /// With bare column names. Empty for a link, which cannot be tested on one table.
    pub sql: String,
    /// The constant that the column equals.
    pub value: Option<String>,
    /// For a link, its column and the values that this equals.
    pub joins: Option<usize>,
    pub sources: Vec<JoinValue>,
    pub seek: Option<Seek>,
    /// The position in [`Table::indexes`] of a functional index that serves it.
    pub functional_index: Option<usize>,
    /// What a new one would be built on.
    pub expression: Option<Expression>,
}

/// A condition that an index on `column` can jump to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Seek {
    pub column: usize,
    pub kind: SeekKind,
    /// For `LIKE 'start%'`, the length of the start: a shorter prefix cannot tell the rows apart.
    pub start_chars: u32,
    pub tests_null: bool,
}

/// From the narrowest to the widest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum SeekKind {
    /// One value. Later columns narrow the seek, and stay sorted.
    Equal,
    /// Several values. Later columns narrow the seek, but lose their order.
    In,
    /// Later columns do neither.
    Range,
}

/// A set of positions in [`TableRead::conditions`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Conditions(u64);

impl TableRead {
    /// The conditions among `among` that an index can seek by, with their positions.
    pub fn seeks(&self, among: Conditions) -> impl Iterator<Item = (usize, Seek)> {
        among.positions().filter_map(|at| Some((at, self.conditions[at].seek?)))
    }

    /// Whether the conditions leave a column only one value.
    pub fn fixes(&self, column: usize, among: Conditions) -> bool {
        self.seeks(among).any(|(_, seek)| seek.column == column && seek.kind == SeekKind::Equal)
    }

    /// Whether the conditions fix a whole unique key, and so leave one row at most.
    pub fn is_unique(&self, among: Conditions) -> bool {
        // Any number of rows can be NULL.
        let valued = among.positions().filter(|&at| {
            self.conditions[at].value.is_some() || self.conditions[at].joins.is_some()
        });
        let valued: Conditions = valued.collect();
        let mut keys = self.table.usable_indexes().filter(|(index, _)| index.unique);
        keys.any(|(_, key)| key.iter().all(|part| self.fixes(part.column, valued)))
    }

    /// The filter, and the links whose values are known once `read` have been read.
    pub fn given(&self, read: Nodes) -> Conditions {
        let known = |&at: &usize| self.conditions[at].sources.iter().any(|s| s.needs & !read == 0);
        self.filter.and(self.links.positions().filter(known).collect())
    }

    /// The conditions that an index may be asked to seek by, in any order of the tables.
    pub fn uses(&self) -> BTreeSet<Conditions> {
        let sources = self.links.positions().flat_map(|at| &self.conditions[at].sources);
        let read = sources.map(|source| source.needs).chain([0, Nodes::MAX]);
        read.map(|read| self.given(read)).collect()
    }

    /// Whether the query's hint lets the server use an index.
    pub fn may_use(&self, index: &Index) -> bool {
        let Some(Hint { ignores, names: Some(names), .. }) = &self.hint else { return true };
        names.iter().any(|name| name.eq_ignore_ascii_case(&index.name)) != *ignores
    }

    /// Whether a new index could be built, and would be considered.
    pub fn takes_new_indexes(&self) -> bool {
        self.table.is_alterable() && self.hint.as_ref().is_none_or(|hint| hint.ignores)
    }

    /// `None` if there are more conditions than a set can hold.
    pub(super) fn add(&mut self, condition: Condition) -> Option<Conditions> {
        let at = self.conditions.len();
        if at == u64::BITS as usize {
            return None;
        }
        self.conditions.push(condition);
        Some(Conditions::default().with(at))
    }
}

impl Seek {
    pub fn new(column: usize, kind: SeekKind) -> Self {
        Self { column, kind, start_chars: 0, tests_null: false }
    }
}

impl Conditions {
    pub fn with(self, position: usize) -> Self {
        Self(self.0 | 1 << position)
    }

    pub fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn has(self, position: usize) -> bool {
        self.0 >> position & 1 == 1
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn includes(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn positions(self) -> impl Iterator<Item = usize> {
        members(self.0)
    }
}

impl FromIterator<usize> for Conditions {
    fn from_iter<I: IntoIterator<Item = usize>>(positions: I) -> Self {
        positions.into_iter().fold(Self::default(), Self::with)
    }
}
