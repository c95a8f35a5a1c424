//! The pieces of advice that a trial can apply and take back, and how they depend on each other.

use std::collections::{BTreeMap, HashSet};

use super::measurement::Measurement;
use super::scope::{SourceTable, TrialScope};
use crate::{Advice, DropAdvice, IndexAdvice, IndexChange};

pub(super) struct TrialChange<'a> {
    pub advised: Advised<'a>,
    /// Positions in [`TrialScope::tables`].
    pub tables: Vec<usize>,
    /// The bytes that it took in each of those.
    pub sizes: BTreeMap<usize, u64>,
    pub standing: Standing,
}

#[derive(Clone, Copy)]
pub(super) enum Advised<'a> {
    Index(&'a IndexAdvice),
    /// An index that pays only together with a rewrite.
    Need(&'a IndexAdvice),
    Drop(&'a DropAdvice),
}

/// All but the first come with the reason.
#[derive(Clone, PartialEq)]
pub(super) enum Standing {
    Holds,
    Withdrawn(String),
    /// The copy cannot take it, which says nothing about the source.
    Untried(String),
}

impl<'a> TrialChange<'a> {
    pub fn new(advised: Advised<'a>, scope: &TrialScope) -> Self {
        let is_altered = |table: &SourceTable| advised.alters(table) && table.scale.is_some();
        let tables = (0..scope.tables.len()).filter(|&at| is_altered(&scope.tables[at])).collect();
        Self { advised, tables, sizes: BTreeMap::new(), standing: Standing::Holds }
    }

    pub fn holds(&self) -> bool {
        self.standing == Standing::Holds
    }

    pub fn is_need(&self, need: &IndexAdvice) -> bool {
        matches!(self.advised, Advised::Need(own) if own.ddl == need.ddl)
    }

    /// A drop is safe only with the index that takes over its work. If that index has the old one's
    /// name, or does not extend it, the two are one change.
    pub fn relies_on(&self, other: &Self) -> bool {
        let shares_table = self.tables.iter().any(|table| other.tables.contains(table));
        let replaces = |index: &IndexAdvice, drop: &DropAdvice| {
            index.replaces(drop) && (shares_table || drop.database == index.database)
        };
        match (self.advised, other.advised) {
            (Advised::Drop(drop), Advised::Index(index)) => replaces(index, drop),
            (Advised::Index(index), Advised::Drop(drop)) => {
                let mut own = index.definition.parts.iter().map(|part| &part.column);
                let extends = drop.definition.parts.iter().all(|it| own.next() == Some(&it.column));
                replaces(index, drop) && (index.name == drop.index || !extends)
            }
            _ => false,
        }
    }
}

impl IndexAdvice {
    /// Whether it takes over the work, or the name, of an index in a table of the same name.
    pub fn replaces(&self, drop: &DropAdvice) -> bool {
        drop.table == self.table
            && (drop.replaced_by.as_ref() == Some(&self.name) || drop.index == self.name)
    }

    pub fn is_for(&self, table: &SourceTable) -> bool {
        Advised::Index(self).alters(table)
    }
}

impl<'a> Advised<'a> {
    pub fn all(advice: &'a Advice) -> impl Iterator<Item = Self> {
        let rewrites = advice.queries.iter().flat_map(|query| &query.rewrites);
        let mut seen: HashSet<_> = advice.indexes.iter().map(|index| &index.ddl).collect();
        let needs = rewrites.flat_map(|it| &it.needs).filter(move |need| seen.insert(&need.ddl));
        let indexes = advice.indexes.iter().map(Self::Index);
        indexes.chain(advice.drops.iter().map(Self::Drop)).chain(needs.map(Self::Need))
    }

    pub fn alters(self, table: &SourceTable) -> bool {
        let (database, others, name) = match self {
            Self::Index(it) | Self::Need(it) => (&it.database, &it.databases, &it.table),
            Self::Drop(it) => (&it.database, &it.databases, &it.table),
        };
        others.iter().chain([database]).any(|database| table.is(database, name))
    }

    pub fn is_drop(self) -> bool {
        matches!(self, Self::Drop(_))
    }

    pub fn name(self) -> &'a str {
        match self {
            Self::Index(index) | Self::Need(index) => &index.name,
            Self::Drop(drop) => &drop.index,
        }
    }

    pub fn change(self, is_undo: bool) -> IndexChange<'a> {
        let definition = match self {
            Self::Index(index) | Self::Need(index) => &index.definition,
            Self::Drop(drop) => &drop.definition,
        };
        match self.is_drop() == is_undo {
            true => IndexChange::Add(self.name(), definition),
            false => IndexChange::Drop(self.name()),
        }
    }

    pub fn is_used_by(self, measurement: &Measurement) -> bool {
        !self.is_drop() && measurement.uses(self.name())
    }
}
