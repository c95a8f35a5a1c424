//! Statements that return the same rows for less, made by splicing the sample's own text.
//!
//! Each rule matches one exact shape. Where the rows could differ, it offers nothing.

mod calendar;
mod dates;
mod exists;
mod gain;
mod scalars;
pub(crate) mod value;

use std::ops::Range;

pub use gain::best_rewrite;

use crate::clauses::token::{Span, bytes, call, find, has, split, text, tokens};
use crate::clauses::{Block, Test, blocks};
use crate::output::words::list;
use crate::query::obstacle::{Cause, Obstacle, comparisons, obstacles};
use crate::sql::vet_sql;
use crate::{Basis, Explainable, Explained, Query, Rewrite, query::Limit};

/// A rewrite that has yet to show a gain. Explain its statement, and give the plan to
/// [`best_rewrite`].
pub struct Proposal {
    statement: Explainable,
    sql: String,
    reason: String,
    form: Form,
}

#[derive(Clone, PartialEq, Eq)]
enum Form {
    /// Only conditions have changed.
    Conditions,
    /// A join has become an EXISTS that the server plans as it likes.
    Exists,
    /// The same, but tested row by row while the table with this alias is read in order.
    EarlyStop(String),
}

/// A replacement for a part of the sample.
pub(crate) struct Edit {
    range: Range<usize>,
    sql: String,
    /// The whole new condition, where `sql` is one end of it and another edit makes the other.
    whole: Option<String>,
    /// What the reader must know before using it.
    pub note: Option<&'static str>,
}

impl Edit {
    fn new(range: Range<usize>, sql: String) -> Self {
        Self { range, sql, whole: None, note: None }
    }

    pub fn condition(&self) -> &str {
        self.whole.as_ref().unwrap_or(&self.sql)
    }
}

impl Proposal {
    pub fn statement(&self) -> &Explainable {
        &self.statement
    }
}

/// The rewrites of a query that are worth a plan, the smallest change first.
pub fn proposals(query: &Query, explained: &Explained) -> Vec<Proposal> {
    let sample = &query.sample.sql;
    // A masked or binary value would not run as printed, and `/*! */` is code to some servers only.
    let unsound = ["'<secret>'", "\u{FFFD}", "/*!", "/*M!"];
    if unsound.iter().any(|mark| sample.contains(mark)) {
        return Vec::new();
    }
    let mode = explained.statement.mode;
    let mut proposals = Vec::new();
    let mut propose = |sql: &str, reason: &str, form| {
        if let Ok(statement) = vet_sql(sql, mode) {
            let ties = Limit::of(&statement).map(|_| TIES).unwrap_or_default();
            let sql = sql.trim().trim_end_matches(';').trim_end().to_owned();
            proposals.push(Proposal { statement, sql, reason: format!("{reason}{ties}"), form });
        }
    };

    let (sql, freed) = free_columns(query, explained).unwrap_or((sample.clone(), String::new()));
    if !freed.is_empty() {
        propose(&sql, &freed, Form::Conditions);
    }
    let tokens = tokens(&sql, mode);
    let blocks = blocks(&tokens, explained);
    // A hint may name the tables that move.
    let candidates = blocks.iter().filter(|b| !sql.contains("/*+") && !names_result(b, &blocks));
    for (block, found) in candidates.filter_map(|b| Some((b, exists::Match::of(b, mode)?))).take(2)
    {
        let tested: Vec<_> = found.tested.iter().filter_map(|s| Some(&*s.table?.name)).collect();
        let reason = format!(
            "{freed} The join only tests for a match in {}, so EXISTS does it without making \
             duplicates to remove.",
            list(&tested)
        );
        let reason = reason.trim_start();
        propose(&splice(&sql, found.edits(false)), reason, Form::Exists);
        if !block.limit.is_empty() && !has(block.list, &["sql_calc_found_rows"]) {
            let reason = format!(
                "{reason} Keep the `= 1`: it stops the server from making a join of it again, so \
                 that LIMIT ends the reading."
            );
            let form = Form::EarlyStop(found.kept.alias.clone());
            propose(&splice(&sql, found.edits(true)), &reason, form);
        }
    }
    proposals
}

const TIES: &str = " Rows that the order leaves tied may come in another order.";

/// The rewrites that an existing index can serve, for when there is no server to confirm a gain.
/// A join is left as it is, since only a plan tells whether EXISTS would be cheaper.
pub fn unchecked_rewrites(query: &Query, explained: &Explained) -> Vec<Rewrite> {
    let rewrite = |proposal: Proposal| Rewrite {
        sql: proposal.sql,
        reason: proposal.reason,
        rows_before: crate::cost::reads::examined(query).map(|rows| rows.round() as u64),
        rows_after: None,
        basis: Basis::Estimated,
    };
    let proposals = proposals(query, explained).into_iter();
    proposals.filter(|proposal| proposal.form == Form::Conditions).map(rewrite).collect()
}

/// The sample with every obstacle removed that hides an index, and the reason.
fn free_columns(query: &Query, explained: &Explained) -> Option<(String, String)> {
    let tokens = tokens(&query.sample.sql, explained.statement.mode);
    let blocks = blocks(&tokens, explained);
    let (mut edits, mut columns, mut indexes, mut notes) = (vec![], vec![], vec![], vec![]);
    for obstacle in obstacles(query, explained, &blocks) {
        let Some((index, edit)) = obstacle.index.zip(edit(&obstacle, explained)) else { continue };
        if is_spliced(&obstacle, query, &blocks) {
            add_once(&mut columns, &*obstacle.field.column().name);
            add_once(&mut indexes, &*index.name);
            edit.note.into_iter().for_each(|note| add_once(&mut notes, note));
            edits.push(edit);
        }
    }
    let verb = if columns.len() == 1 { "is" } else { "are" };
    let reason = format!(
        "{} {verb} compared as stored, so that {} can be used. {}",
        list(&columns),
        list(&indexes),
        notes.join(" ")
    );
    (!edits.is_empty()).then(|| (splice(&query.sample.sql, edits), reason.trim_end().to_owned()))
}

fn add_once<T: PartialEq>(items: &mut Vec<T>, item: T) {
    if !items.contains(&item) {
        items.push(item);
    }
}

/// The condition that would take the place of an obstacle.
pub(crate) fn edit(obstacle: &Obstacle, explained: &Explained) -> Option<Edit> {
    match obstacle.cause {
        Cause::Number => scalars::quote_numbers(obstacle),
        Cause::Wrapped => {
            // Only the conditions of one clause hold together: an outer join's ON is no filter.
            let start = bytes(obstacle.comparison.span).start;
            let clause = obstacle.block.conditions().map(bytes).find(|c| c.contains(&start))?;
            let mut beside = comparisons(obstacle.block, explained);
            beside.retain(|other| clause.contains(&bytes(other.span).start));
            dates::unwrap(obstacle, &beside).or_else(|| scalars::unwrap(obstacle))
        }
        Cause::Mismatch(_) | Cause::LeadingWildcard => None,
    }
}

/// Whether the statement's result stays the same when the obstacle's edit is made.
pub(crate) fn is_spliced(obstacle: &Obstacle, query: &Query, blocks: &[Block]) -> bool {
    let block = obstacle.block;
    // A LIMIT without an order takes the rows that come first, and a range meets others first.
    let unordered = !block.limit.is_empty() && block.order.is_empty();
    let limit = match block.limit {
        [rows] => value::integer(&[*rows]),
        [zero, comma, rows] if zero.is("0") && comma.is(",") => value::integer(&[*rows]),
        [rows, offset, zero] if offset.is("offset") && zero.is("0") => value::integer(&[*rows]),
        _ => None,
    };
    let outermost = blocks.len() == 1 && !block.list.is_empty();
    let unfilled =
        outermost && limit.zip(query.rows_sent).is_some_and(|(most, sent)| sent < most as f64);
    let one_value = matches!(obstacle.comparison.test, Test::Compare(..))
        && obstacle.comparison.test.is_equality()
        && obstacle.field.column().kind != crate::ColumnKind::Scalar
        && Target::of(obstacle).prefix_length().is_none();
    // `SELECT 1` and `SELECT COUNT(*)` come out the same whichever rows are met first.
    let counts = call(block.list.get(..4).unwrap_or_default(), &["count"]).is_some();
    let constant = block.list.first().is_some_and(|first| first.is("1"))
        && split(block.list, &[","]).len() == 1;
    let same_rows = block.group.is_empty() && (counts || constant);
    !names_result(block, blocks) && (!unordered || unfilled || one_value || same_rows)
}

/// Whether a block is part of a select item with no alias, which is named by its own text.
fn names_result(block: &Block, blocks: &[Block]) -> bool {
    let start = bytes(block.whole).start;
    let around = blocks.iter().filter(|outer| bytes(outer.list).contains(&start));
    around.flat_map(|outer| split(outer.list, &[","])).any(|item| {
        let named = matches!(item, [.., last, alias]
            if last.is("as") || last.is(")") && alias.name().is_some() && !alias.is("end"));
        bytes(item).contains(&start) && !named
    })
}

fn splice(sql: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|edit| edit.range.start);
    let (mut spliced, mut copied) = (String::new(), 0);
    for Edit { range, sql: new, .. } in edits {
        let Some(kept) = sql.get(copied..range.start) else { continue };
        spliced.push_str(kept);
        // Quotes and brackets need no space around them, but what replaces them may.
        if spliced.ends_with(char::is_alphanumeric) {
            spliced.push(' ');
        }
        spliced.push_str(&new);
        copied = range.end;
        if new.is_empty() && sql[copied..].starts_with(' ') {
            copied += 1;
        } else if sql[copied..].starts_with(char::is_alphanumeric) {
            spliced.push(' ');
        }
    }
    spliced + &sql[copied..]
}

/// A condition, in a form that can stand beside AND.
fn operand(condition: Span) -> String {
    match find(condition, &["or", "xor", "||"]) {
        Some(_) => format!("({})", text(condition)),
        None => text(condition).to_owned(),
    }
}

fn any_of(conditions: impl Iterator<Item = String>) -> String {
    format!("({})", conditions.collect::<Vec<_>>().join(" OR "))
}

/// The parts of an obstacle that the rules match on.
struct Target<'a, 'o> {
    obstacle: &'o Obstacle<'a>,
    /// As the sample spells it.
    column: &'a str,
    subject: Span<'a>,
    test: &'o Test<Span<'a>>,
}

impl<'a, 'o> Target<'a, 'o> {
    fn of(obstacle: &'o Obstacle<'a>) -> Self {
        let (subject, test) = (obstacle.comparison.subject, &obstacle.comparison.test);
        Self { obstacle, column: text(obstacle.field.span), subject, test }
    }

    fn is_column(&self, span: Span) -> bool {
        self.obstacle.block.field(span).is_some_and(|field| field.is(&self.obstacle.field))
    }

    /// The `n` of `LEFT(column, n)` or `SUBSTRING(column, 1, n)`.
    fn prefix_length(&self) -> Option<i128> {
        let left = call(self.subject, &["left"]);
        let substring = call(self.subject, &["substring", "substr", "mid"]);
        let (column, length) = match (left.as_deref(), substring.as_deref()) {
            (Some(&[column, length]), _) => (column, length),
            (_, Some(&[column, from, length])) if value::integer(from)? == 1 => (column, length),
            _ => return None,
        };
        value::integer(length).filter(|_| self.is_column(column))
    }

    /// `sql` may have an outermost AND, which binds as tightly as anything around the comparison.
    fn replaced_by(&self, sql: String) -> Edit {
        Edit::new(bytes(self.obstacle.comparison.span), sql)
    }

    /// For a test that passes a few more rows than the comparison, which therefore stays.
    fn narrowed_by(&self, sql: String, note: &'static str) -> Edit {
        let sql = format!("{} AND {sql}", operand(self.obstacle.comparison.span));
        Edit { note: Some(note), ..self.replaced_by(sql) }
    }
}

#[cfg(test)]
mod tests;
