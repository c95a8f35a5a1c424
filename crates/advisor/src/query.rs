//! How a query reads each of its tables: its conditions, its order and where it can stop.
//! Candidates and costs are derived from this alone, and never from the syntax tree.

mod blocks;
mod condition;
mod filter;
mod from;
mod links;
pub(crate) mod obstacle;
mod output;
mod parse;
mod scope;
mod shape;

use std::collections::BTreeSet;
use std::sync::Arc;

pub(crate) use condition::{Condition, Seek, Test};
use condition::{Reader, operands};
pub(crate) use output::{Limit, Output};
pub(crate) use shape::{Block, Nodes, Shape, Source, Subquery, members};
use sqlparser::ast::{BinaryOperator, Expr};

use crate::Table;

#[derive(Clone, Debug)]
pub(crate) struct Access {
    pub table: Arc<Table>,
    /// The name that the plan shows.
    pub alias: String,
    /// Why a new index is of no use to this access.
    pub barred: Option<Unsupported>,
    pub conditions: Vec<Condition>,
    /// The conditions on this table alone that every returned row meets.
    pub filter: Conditions,
    /// The equalities with other tables. Each applies once one of its sources has been read.
    pub links: Conditions,
    /// The branches of an OR across columns, if an index could serve each of them.
    pub branches: Vec<Conditions>,
    /// What is wanted of this table if it is read first.
    pub output: Output,
    pub filter_columns: BTreeSet<usize>,
    /// An index that holds all of these spares the lookup of each row.
    pub used_columns: BTreeSet<usize>,
}

/// A set of positions in [`Access::conditions`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Conditions(u64);

impl Conditions {
    const MAX: usize = u64::BITS as usize;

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

/// Why a query has no [`Shape`]. Each message continues "No index is suggested, because".
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Unsupported {
    #[error("the query reads no base table")]
    NoTable,
    #[error("the table is one of the server's own, or its engine is not InnoDB, MyISAM or Aria")]
    Engine,
    #[error("the query chooses its indexes with a hint")]
    Hinted,
    #[error("the query is a full-text search")]
    FullText,
    #[error("the advisor cannot read the structure of this query")]
    Syntax,
}

impl Access {
    fn new(table: Arc<Table>, barred: Option<Unsupported>) -> Self {
        Self {
            alias: table.name.clone(),
            table,
            barred,
            conditions: Vec::new(),
            filter: Conditions::default(),
            links: Conditions::default(),
            branches: Vec::new(),
            output: Output::default(),
            filter_columns: BTreeSet::new(),
            used_columns: BTreeSet::new(),
        }
    }

    /// The conditions among `among` that an index can seek by, with their positions.
    pub fn seeks(&self, among: Conditions) -> impl Iterator<Item = (usize, Seek)> {
        among.positions().filter_map(|at| Some((at, self.conditions[at].seek?)))
    }

    /// Whether the conditions leave a column only one value.
    pub fn fixes(&self, column: usize, among: Conditions) -> bool {
        self.seeks(among).any(|(_, seek)| seek.column == column && seek.test == Test::Equal)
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

    /// `None` if there are more conditions than a set can hold.
    fn add_filter(&mut self, conjunct: &Expr, reader: &Reader) -> Option<()> {
        let condition = reader.condition(conjunct);
        let is_served = condition.seek.is_some();
        self.filter = self.filter.and(self.add(condition)?);
        self.filter_columns.extend(reader.columns_in(conjunct));
        let branches = operands(conjunct, &BinaryOperator::Or);
        if is_served || branches.len() == 1 || !self.branches.is_empty() {
            return Some(());
        }
        let before = self.conditions.len();
        let added: Option<Vec<_>> = branches.iter().map(|b| self.add_branch(b, reader)).collect();
        match added.filter(|all| all.iter().all(|&branch| self.seeks(branch).next().is_some())) {
            Some(branches) => self.branches = branches,
            None => self.conditions.truncate(before),
        }
        Some(())
    }

    fn add_branch(&mut self, branch: &Expr, reader: &Reader) -> Option<Conditions> {
        let mut conjuncts = operands(branch, &BinaryOperator::And).into_iter();
        conjuncts.try_fold(Conditions::default(), |all, expr| {
            Some(all.and(self.add(reader.condition(expr))?))
        })
    }

    fn add(&mut self, condition: Condition) -> Option<Conditions> {
        let at = Some(self.conditions.len()).filter(|&at| at < Conditions::MAX)?;
        self.conditions.push(condition);
        Some(Conditions::default().with(at))
    }
}

#[cfg(test)]
mod tests;
