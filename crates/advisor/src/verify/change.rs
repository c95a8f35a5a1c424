//! The pieces of advice that a trial can apply and take back, and how they depend on each other.

use std::collections::HashSet;

use super::measurement::Measurement;
use super::scope::{SourceTable, TrialScope};
use crate::{Advice, DropAdvice, IndexAdvice, IndexChange, QueryAdvice};

pub(super) struct TrialChange<'a> {
    pub advised: AdvisedChange<'a>,
    /// Positions in [`TrialScope::tables`].
    pub tables: Vec<usize>,
    /// What it took when it was first built.
    pub size_bytes: Option<u64>,
    pub fate: Fate,
}

#[derive(Clone, Copy)]
pub(super) enum AdvisedChange<'a> {
    Index(&'a IndexAdvice),
    /// An index that pays only together with a rewrite.
    Need(&'a IndexAdvice),
    Drop(&'a DropAdvice),
}

/// All but the first come with the reason.
#[derive(Clone, PartialEq)]
pub(super) enum Fate {
    Holds,
    Withdrawn(String),
    /// The copy cannot take it, which says nothing about the source.
    Untried(String),
}

impl<'a> TrialChange<'a> {
    pub fn new(advised: AdvisedChange<'a>, scope: &TrialScope) -> Self {
        let is_altered = |table: &SourceTable| advised.alters(table) && table.scale.is_some();
        let tables = (0..scope.tables.len()).filter(|&at| is_altered(&scope.tables[at])).collect();
        Self { advised, tables, size_bytes: None, fate: Fate::Holds }
    }

    pub fn holds(&self) -> bool {
        self.fate == Fate::Holds
    }

    pub fn is_need(&self, need: &IndexAdvice) -> bool {
        matches!(self.advised, AdvisedChange::Need(own) if own.ddl == need.ddl)
    }

    /// A drop is safe only with the index that takes over its work. If that index does not extend the
    /// old one, the two are one change.
    pub fn relies_on(&self, other: &Self) -> bool {
        let replaces = |index: &IndexAdvice, drop: &DropAdvice| {
            index.replaces(drop) && (self.shares_table(other) || drop.database == index.database)
        };
        match (self.advised, other.advised) {
            (AdvisedChange::Drop(drop), AdvisedChange::Index(index)) => replaces(index, drop),
            (AdvisedChange::Index(index), AdvisedChange::Drop(drop)) => {
                let mut own = index.definition.parts.iter().map(|part| &part.column);
                let extends = drop.definition.parts.iter().all(|it| own.next() == Some(&it.column));
                replaces(index, drop) && !extends
            }
            _ => false,
        }
    }

    /// Two rewrites can each widen the same index.
    pub fn takes_name_of(&self, other: &Self) -> bool {
        self.advised.name() == other.advised.name() && self.shares_table(other)
    }

    fn shares_table(&self, other: &Self) -> bool {
        self.tables.iter().any(|table| other.tables.contains(table))
    }
}

impl IndexAdvice {
    /// Whether it takes over the work of an index in a table of the same name.
    pub fn replaces(&self, drop: &DropAdvice) -> bool {
        drop.table == self.table && drop.replaced_by.as_ref() == Some(&self.name)
    }

    /// The copy has no foreign keys, and so no index to keep from being dropped.
    pub fn changes_on_copy(&self) -> Vec<IndexChange<'_>> {
        let mut changes = self.changes();
        changes.retain(|change| !matches!(change, IndexChange::Keep(_)));
        changes
    }

    pub fn is_for(&self, table: &SourceTable) -> bool {
        AdvisedChange::Index(self).alters(table)
    }
}

impl<'a> AdvisedChange<'a> {
    pub fn all(advice: &'a Advice) -> impl Iterator<Item = Self> {
        let rewrites = advice.queries.iter().flat_map(QueryAdvice::contenders);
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

    pub fn clauses(self, is_undo: bool) -> Vec<IndexChange<'a>> {
        match (self, is_undo) {
            (Self::Index(index) | Self::Need(index), false) => index.changes_on_copy(),
            (Self::Index(index) | Self::Need(index), true) => index.undo_changes(),
            (Self::Drop(drop), false) => vec![IndexChange::Drop(&drop.index)],
            (Self::Drop(drop), true) => vec![IndexChange::Add(&drop.index, &drop.definition)],
        }
    }

    pub fn is_used_by(self, measurement: &Measurement) -> bool {
        !self.is_drop() && measurement.uses(self.name())
    }
}
