//! A statement as blocks of joined nodes. Merged derived tables and semijoins are part of the
//! block around them, as they are to the server.

use super::Access;

#[derive(Clone, Debug, Default)]
pub(crate) struct Shape {
    pub nodes: Vec<Node>,
    pub blocks: Vec<Block>,
    /// The outermost blocks: one, or the arms of a union.
    pub arms: Vec<usize>,
    /// Whether this is a write to one table, whose subqueries older servers never let drive.
    pub writes_one_table: bool,
}

/// A set of positions in [`Shape::nodes`], one bit each.
pub(crate) type Nodes = u64;

pub(crate) fn members(nodes: Nodes) -> impl Iterator<Item = usize> {
    let rests = std::iter::successors(Some(nodes), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
}

/// One entry of a FROM clause.
#[derive(Clone, Debug, Default)]
pub(crate) struct Node {
    /// `None` for anything but a base table.
    pub access: Option<Access>,
    /// The blocks that fill a derived table. None for a view or a table function.
    pub arms: Vec<usize>,
    /// Whether a derived table is filled anew for each row before it.
    pub lateral: bool,
    /// What a node without an access is joined to.
    pub sources: Vec<Source>,
    /// The nodes that must be read before this one.
    pub after: Nodes,
    /// Whether an outer join keeps the rows that have no match here.
    pub optional: bool,
    /// The nodes of the IN or EXISTS subquery that this one came from, if any.
    pub semijoin: Nodes,
}

/// A column of a node. `column` is `None` unless it is a plain column of a base table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    pub node: usize,
    pub column: Option<usize>,
}

/// The other side of a join equality.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Source {
    /// The value is known once these have been read.
    pub needs: Nodes,
    /// `None` for an expression or a subquery.
    pub place: Option<Place>,
}

/// One SELECT.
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
}

/// A subquery that is run by itself.
#[derive(Clone, Debug)]
pub(crate) struct Subquery {
    pub arms: Vec<usize>,
    /// Whether it depends on the outer row.
    pub correlated: bool,
    /// Whether it only tests for a match, as IN and EXISTS do.
    pub tests: bool,
    /// Whether it runs for the rows that are returned, and not for all that are considered.
    pub in_output: bool,
}

impl Shape {
    /// The base tables, with their positions among the nodes.
    pub fn accesses(&self) -> impl Iterator<Item = (usize, &Access)> {
        self.nodes.iter().enumerate().filter_map(|(at, node)| Some((at, node.access.as_ref()?)))
    }

    /// The access of a statement that reads one table and nothing else.
    pub fn alone(&self) -> Option<&Access> {
        match &self.nodes[..] {
            [only] => only.access.as_ref(),
            _ => None,
        }
    }
}

impl Source {
    pub fn of(place: Place) -> Self {
        Self { needs: 1 << place.node, place: Some(place) }
    }
}
