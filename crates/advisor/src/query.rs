//! The one model of a query, which findings, rewrites and indexes all read.
//!
//! A statement is blocks of joined nodes. Merged derived tables and semijoins are part of the block
//! around them, as they are to the server. No later stage sees the syntax tree.

mod blocks;
mod expression;
mod filter;
mod fit;
mod from;
mod links;
mod output;
mod predicate;
mod proof;
mod read;
mod reader;
mod scope;
mod select;
mod union;
mod written;

use std::collections::BTreeMap;

pub(crate) use expression::{Expression, JSON_CHARS};
pub(crate) use fit::{Fit, open_order};
pub(crate) use output::ReadOutput;
pub(crate) use predicate::{Obstacle, Operator, Predicate, Test};
pub(crate) use read::{Condition, Conditions, Hint, Seek, SeekKind, TableRead};
pub(crate) use select::{Conjunct, FromItem, JoinKind, Select, SelectItem};
pub(crate) use union::{ResultColumn, Union};

use crate::catalog::Column;
use crate::sql::span::{Span, bare, range};

#[derive(Clone, Debug, Default)]
pub(crate) struct QueryModel {
    pub nodes: Vec<Node>,
    pub blocks: Vec<Block>,
    /// The outermost blocks: one, or the arms of a union.
    pub arms: Vec<usize>,
    /// Whether this is a write to one table, whose subqueries older servers never let drive.
    pub writes_one_table: bool,
    /// Each SELECT as it is written, by the position of its verb. An UPDATE or DELETE is one too.
    pub selects: BTreeMap<usize, Select>,
    /// Each name of a column, by the position of its first token, with the position past its last.
    names: BTreeMap<usize, (usize, ColumnRef)>,
    /// The names in FROM that are neither a base table nor a common table expression.
    pub unknown_tables: Vec<String>,
    /// The names that no table of the statement has as a column.
    pub unknown_columns: Vec<String>,
}

/// Why a statement has no model. Each message continues "Not analysed, because".
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Unreadable {
    #[error("slowlens does not analyse full-text searches")]
    FullText,
    #[error("slowlens cannot read the structure of this query")]
    Syntax,
    #[error(
        "it is past slowlens's limit of 3,000 names and operators, 64 tables, or 64 conditions on \
         one table"
    )]
    TooLarge,
}

/// A set of positions in [`QueryModel::nodes`], one bit each.
pub(crate) type Nodes = u64;

pub(crate) fn members(nodes: Nodes) -> impl Iterator<Item = usize> {
    let rests = std::iter::successors(Some(nodes), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
}

/// One table of a block.
#[derive(Clone, Debug, Default)]
pub(crate) struct Node {
    /// `None` for anything but a base table.
    pub read: Option<TableRead>,
    /// The blocks that fill a derived table. None for a view or a table function.
    pub arms: Vec<usize>,
    /// Whether a derived table is filled anew for each row before it.
    pub lateral: bool,
    /// What a derived table is joined to.
    pub sources: Vec<JoinValue>,
    /// The nodes that must be read before this one.
    pub after: Nodes,
    /// Whether an outer join keeps the rows that have no match here.
    pub optional: bool,
    /// The nodes of the IN or EXISTS subquery that this one came from, if any.
    pub semijoin: Nodes,
}

/// A column of a node. `column` is `None` unless it is a plain column of a base table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ColumnRef {
    pub node: usize,
    pub column: Option<usize>,
}

/// The other side of a join equality.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct JoinValue {
    /// The value is known once these have been read.
    pub needs: Nodes,
    /// `None` for an expression or a subquery.
    pub column: Option<ColumnRef>,
}

/// The tables that the server joins in one go.
#[derive(Clone, Debug, Default)]
pub(crate) struct Block {
    pub nodes: Nodes,
    pub subqueries: Vec<Subquery>,
    /// The conditions that belong to no one table, and so cannot be counted.
    pub uncounted: i32,
    /// Whether the rows are sorted or grouped.
    pub sorts: bool,
    /// The most rows that come out, with those that an offset skips.
    pub limit: Option<u64>,
    pub offset: u64,
}

/// A subquery that is run by itself.
#[derive(Clone, Debug)]
pub(crate) struct Subquery {
    pub arms: Vec<usize>,
    /// Whether it depends on the outer row.
    pub correlated: bool,
    /// The nodes that its whole condition names. Servers test it as soon as those are read.
    pub tested_after: Nodes,
    /// Whether it only tests for a match, as IN and EXISTS do.
    pub tests: bool,
    pub is_not_in: bool,
    /// Whether only the rows with a match are kept, as by `EXISTS (...) = 1`.
    pub is_required: bool,
    /// Whether it runs for the rows that are returned, and not for all that are considered.
    pub in_output: bool,
}

impl QueryModel {
    /// The base tables, with their positions among the nodes.
    pub fn reads(&self) -> impl Iterator<Item = (usize, &TableRead)> {
        self.nodes.iter().enumerate().filter_map(|(at, node)| Some((at, node.read.as_ref()?)))
    }

    /// The table of a statement that reads one and nothing else.
    pub fn alone(&self) -> Option<&TableRead> {
        match &self.nodes[..] {
            [only] => only.read.as_ref(),
            _ => None,
        }
    }

    pub fn block_of(&self, node: usize) -> Option<usize> {
        self.blocks.iter().position(|block| block.nodes >> node & 1 == 1)
    }

    /// The column that a span names, and nothing else.
    pub fn column(&self, span: Span) -> Option<ColumnRef> {
        let tokens = range(bare(span));
        let &(end, column) = self.names.get(&tokens.start)?;
        (end == tokens.end).then_some(column)
    }

    /// The columns that a span names, in its subqueries too.
    pub fn columns_in(&self, span: Span) -> impl Iterator<Item = ColumnRef> + use<'_> {
        self.names.range(range(span)).map(|(_, &(_, column))| column)
    }

    /// The same, each with its tokens.
    pub fn names_in<'a>(&self, span: Span<'a>) -> impl Iterator<Item = (Span<'a>, ColumnRef)> {
        let first = range(span).start;
        let names = self.names.range(range(span));
        names.map(move |(start, &(end, column))| (&span[start - first..end - first], column))
    }

    pub fn nodes_in(&self, span: Span) -> Nodes {
        self.columns_in(span).fold(0, |nodes, column| nodes | 1 << column.node)
    }

    pub fn definition(&self, column: ColumnRef) -> Option<&Column> {
        self.nodes[column.node].read.as_ref()?.table.columns.get(column.column?)
    }
}

impl JoinValue {
    pub fn of(column: ColumnRef) -> Self {
        Self { needs: 1 << column.node, column: Some(column) }
    }
}

#[cfg(test)]
mod tests;
