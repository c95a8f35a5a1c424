//! Conditions that are written so that no index can serve them, where that costs rows.

use crate::clauses::token::{Span, bare, bytes, call, find, has, text};
use crate::clauses::{Block, Comparison, Field, Operator, Test};
use crate::cost::reads::{self, Read, is_on, scans};
use crate::rewrite::value;
use crate::{Column, ColumnKind, Explained, Index, Query, Table};

/// Below this, even an index that is there for the taking saves less than the round trip costs.
const FEW_ROWS: f64 = 200.0;
/// Each comparison is set beside the others of its block, so a generated giant is cut short.
const MAX_COMPARISONS: usize = 400;

pub(crate) struct Obstacle<'a> {
    pub cause: Cause<'a>,
    pub field: Field<'a>,
    pub block: &'a Block<'a>,
    /// With the field in its subject.
    pub comparison: Comparison<'a>,
    /// The other columns of the table that are tested for equality beside it.
    pub equalities: Vec<usize>,
    /// An existing index that could serve the column if the obstacle were gone.
    pub index: Option<&'a Index>,
    /// The rows that are read to test it, if that is known.
    pub rows: Option<f64>,
}

#[derive(Clone, Copy)]
pub(crate) enum Cause<'a> {
    /// A function or arithmetic.
    Wrapped,
    /// A string column against a number.
    Number,
    /// A join that has to convert this column to the type or collation of the other.
    Mismatch(Field<'a>),
    LeadingWildcard,
}

pub(crate) fn obstacles<'a>(
    query: &Query,
    explained: &Explained,
    blocks: &'a [Block<'a>],
) -> Vec<Obstacle<'a>> {
    let reads = reads::reads(&explained.plan, None);
    let mut found = Vec::new();
    for block in blocks {
        let comparisons = comparisons(block, explained);
        for comparison in &comparisons {
            let Some((cause, field)) = cause(comparison, block, blocks) else { continue };
            let equalities = equalities(comparison, &field, block, &comparisons);
            let index = serving_index(&field, &equalities);
            let comparison = comparison.clone();
            let mut obstacle =
                Obstacle { cause, field, block, comparison, equalities, index, rows: None };
            obstacle.rows = reads::examined(query);
            let costs = if explained.plan.is_empty() {
                obstacle.costs_by_log(&comparisons)
            } else {
                obstacle.rows = obstacle.rows_by_plan(query, explained, &reads, &comparisons);
                obstacle.rows.is_some()
            };
            if costs {
                found.push(obstacle);
            }
        }
    }
    found
}

/// Each comparison of a block, once with either side as its subject.
pub(crate) fn comparisons<'a>(block: &Block<'a>, explained: &Explained) -> Vec<Comparison<'a>> {
    let all =
        block.conditions().flat_map(|span| Comparison::all_in(span, explained.statement.mode));
    all.take(MAX_COMPARISONS).flat_map(|one| [one.mirrored(), Some(one)]).flatten().collect()
}

fn cause<'a>(
    comparison: &Comparison<'a>,
    block: &'a Block<'a>,
    blocks: &'a [Block<'a>],
) -> Option<(Cause<'a>, Field<'a>)> {
    let (subject, values) = (comparison.subject, comparison.test.values());
    if has(subject, &["select", "match"]) || is_row(subject) {
        return None;
    }
    let fields = block.fields(subject);
    let field = *fields.first()?;
    // A test between two columns of one row is no seek, however it is written.
    let of_same_row = |value: &&Span<'a>| {
        !has(value, &["select"]) && block.fields(value).iter().any(|f| f.alias == field.alias)
    };
    if fields.iter().any(|other| other.alias != field.alias) || values.iter().any(of_same_row) {
        return None;
    }
    let cause = match comparison.test {
        Test::Like(pattern) if starts_with_wildcard(pattern) => Cause::LeadingWildcard,
        _ if block.field(subject).is_none() => Cause::Wrapped,
        Test::Like(_) => return None,
        _ if !matches!(field.column().kind, ColumnKind::String { .. }) => return None,
        _ if values.iter().any(|value| value::is_number(value)) => Cause::Number,
        Test::Compare(Operator::Equal, value) => {
            let mut around = blocks.iter().rev().filter(|outer| outer.contains(value));
            let other = around.find_map(|outer| outer.field(value))?;
            is_converted(field.column(), other.column()).then_some(Cause::Mismatch(other))?
        }
        _ => return None,
    };
    Some((cause, field))
}

/// Whether this is a list of columns, as in `(a, b) IN (...)`.
fn is_row(subject: Span) -> bool {
    find(subject, &[",", "row"]).is_some()
}

fn starts_with_wildcard(pattern: Span) -> bool {
    let pattern = match bare(pattern) {
        [binary, rest @ ..] if binary.is("binary") => rest,
        pattern => pattern,
    };
    let start = call(pattern, &["concat", "lower", "upper"]).and_then(|a| a.first().copied());
    let start =
        start.unwrap_or(pattern).first().filter(|token| token.text.starts_with(['\'', '"']));
    let inside = start.and_then(|token| token.inside()).unwrap_or_default();
    // A lone `%` is a search form left empty. It asks for every row, and hides no index.
    let matches_all = pattern.len() == 1 && inside.chars().all(|c| c == '%');
    inside.starts_with(['%', '_']) && !matches_all
}

/// Whether comparing a string column with another converts the former, and so hides its index.
fn is_converted(column: &Column, other: &Column) -> bool {
    let (Some(own), Some(theirs)) = (&column.collation, &other.collation) else {
        return other.kind == ColumnKind::Integer
            || ["decimal", "float", "double"].contains(&&*other.data_type);
    };
    // The server converts to the character set that holds the other.
    let width = |collation: &str| match collation.split('_').next() {
        Some("ascii") => 0,
        Some("utf8" | "utf8mb3" | "ucs2") => 2,
        Some("utf8mb4" | "utf16" | "utf32") => 3,
        _ => 1,
    };
    width(own) < width(theirs)
        || width(own) == width(theirs) && theirs.ends_with("_bin") && !own.ends_with("_bin")
}

fn equalities<'a>(
    comparison: &Comparison,
    field: &Field,
    block: &'a Block<'a>,
    all: &[Comparison<'a>],
) -> Vec<usize> {
    let beside = all.iter().filter(|other| {
        other.test.is_equality() && (other.branch.is_none() || other.branch == comparison.branch)
    });
    let mut columns = Vec::new();
    for other in beside.filter_map(|other| block.field(other.subject)) {
        if other.alias == field.alias && !other.is(field) && !columns.contains(&other.position) {
            columns.push(other.position);
        }
    }
    columns
}

/// The index that reaches the column through the most equalities.
fn serving_index<'a>(field: &Field<'a>, equalities: &[usize]) -> Option<&'a Index> {
    let serving = field.table.usable_indexes().filter_map(|(index, parts)| {
        let at = parts.iter().position(|part| !equalities.contains(&part.column))?;
        (parts[at].column == field.position).then_some((at, index))
    });
    serving.max_by_key(|(at, _)| *at).map(|(_, index)| index)
}

impl<'a> Obstacle<'a> {
    /// The condition as the sample spells it.
    pub fn condition(&self) -> &'a str {
        text(self.comparison.span)
    }

    /// With no plan, the log tells whether many rows are read, or else the indexes do.
    fn costs_by_log(&self, comparisons: &[Comparison<'a>]) -> bool {
        let table = self.field.table;
        let pinned = self.pinned(self.field.alias, comparisons);
        let by_key = table.usable_indexes().any(|(index, parts)| {
            index.unique && parts.iter().all(|part| pinned.contains(&part.column))
        });
        let seeks = table.usable_indexes().any(|(index, parts)| {
            Some(index) != self.index && parts.first().is_some_and(|p| pinned.contains(&p.column))
        });
        let tiny = table.rows.is_some_and(|rows| (1..Table::TINY_ROWS).contains(&rows));
        !tiny && !by_key && self.rows.map_or(!seeks, |rows| rows >= Table::TINY_ROWS as f64)
    }

    /// The columns of a table that the other conditions hold to constants.
    fn pinned(&self, alias: &str, comparisons: &[Comparison<'a>]) -> Vec<usize> {
        let constant = |c: &&Comparison<'a>| {
            c.branch.is_none()
                && c.test.is_equality()
                && bytes(c.span) != bytes(self.comparison.span)
                && c.test.values().iter().all(|value| self.block.fields(value).is_empty())
        };
        let fields =
            comparisons.iter().filter(constant).filter_map(|c| self.block.field(c.subject));
        fields.filter(|field| field.alias == alias).map(|field| field.position).collect()
    }

    /// `None` if the rows are few, or would be read all the same.
    fn rows_by_plan(
        &self,
        query: &Query,
        explained: &Explained,
        reads: &[Read],
        comparisons: &[Comparison<'a>],
    ) -> Option<f64> {
        let on_table = reads.iter().filter(|read| is_on(read.step, self.field.alias));
        let read = on_table.max_by(|a, b| a.rows.total_cmp(&b.rows))?;
        let size = self.field.table.rows.max(read.step.rows).unwrap_or(0);
        let logged = reads::examined(query);
        if size < Table::TINY_ROWS || logged.is_some_and(|rows| rows < FEW_ROWS) {
            return None;
        }
        // The table that drives a join is not looked up by its join column. That is a loss only
        // if a filter makes the other table the better driver.
        let values = self.comparison.test.values();
        let partner = values
            .iter()
            .filter(|v| !has(v, &["select"]))
            .flat_map(|v| self.block.fields(v))
            .next();
        if let Some(partner) = partner {
            let position = |alias| reads.iter().position(|read| is_on(read.step, alias));
            let looked_up = position(partner.alias) > position(self.field.alias)
                && !reads.iter().any(|read| is_on(read.step, partner.alias) && scans(read.step));
            if !scans(read.step) || looked_up && self.pinned(partner.alias, comparisons).is_empty()
            {
                return None;
            }
        }
        if scans(read.step) {
            let stops = reads::stops_early(query, explained, read.step);
            return match logged {
                Some(rows) if stops => (rows >= Table::TINY_ROWS as f64).then_some(rows),
                _ => Some(logged.map_or(size as f64, |rows| rows.min(size as f64))),
            };
        }
        // After a seek it is a residual, unless an index could narrow the seek or the seek is wide.
        let enough = match self.index {
            Some(index) if Some(&index.name) == read.step.key.as_ref() => FEW_ROWS,
            Some(_) => Table::TINY_ROWS as f64,
            None => (size as f64 / 10.0).max(Table::TINY_ROWS as f64),
        };
        let rows = logged.map_or(read.rows, |logged| logged.min(read.rows));
        (rows >= enough).then_some(rows)
    }
}
