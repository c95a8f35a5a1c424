//! The condition that an index could serve, in place of one that it cannot.

mod calendar;
mod dates;
mod scalars;
mod value;

use super::edit::operand;
use crate::catalog::{Column, ColumnKind};
use crate::cost::Hindrance;
use crate::evidence::Examined;
use crate::query::{ColumnRef, Obstacle, Predicate, QueryModel, Test};
use crate::sql::LimitClause;
use crate::sql::span::{Span, call, text};

pub(crate) struct Replacement {
    /// It may have an outermost AND, which binds as tightly as anything around the predicate.
    pub sql: String,
    /// The whole new condition, where `sql` is one end of it and another predicate gives the other.
    pub whole: Option<String>,
    /// What the reader must know before using it.
    pub caveat: Option<&'static str>,
}

/// The parts of a predicate that the rules match on.
struct Target<'a> {
    model: &'a QueryModel,
    node: usize,
    predicate: &'a Predicate,
    /// The predicates on the same table that hold together with it.
    beside: Vec<&'a Predicate>,
    definition: &'a Column,
    /// As the sample spells it.
    column: &'a str,
    subject: Span<'a>,
    test: Test<Span<'a>>,
}

pub(crate) fn replacement(examined: &Examined, hindrance: &Hindrance) -> Option<Replacement> {
    let target = Target::of(examined, hindrance)?;
    match hindrance.obstacle {
        Obstacle::Number => scalars::quote_numbers(&target),
        Obstacle::Wrapped => dates::unwrap(&target).or_else(|| scalars::unwrap(&target)),
        Obstacle::Row => scalars::expand_row(&target),
        Obstacle::Mismatch(_) | Obstacle::LeadingWildcard => None,
    }
}

/// Whether the statement's result stays the same when the predicate is replaced.
pub(crate) fn keeps_result(examined: &Examined, hindrance: &Hindrance) -> bool {
    let (model, predicate) = (&examined.model, hindrance.predicate);
    let Some(select) = model.select_around(&predicate.span) else { return false };
    let clauses = &select.clauses;
    // A LIMIT without an order takes the rows that come first, and a range meets others first.
    let unordered = !clauses.limit.is_empty() && clauses.order.is_empty();
    let limit = LimitClause::read(&clauses.limit).filter(|limit| limit.offset == 0);
    let unfilled = model.selects.len() == 1
        && !examined.statement.from_write
        && limit.zip(examined.logged.sent).is_some_and(|(limit, sent)| sent < limit.rows as f64);
    let one_value = matches!(predicate.test, Test::Compare(..))
        && predicate.test.is_equality()
        && hindrance.column().kind != ColumnKind::Scalar
        && Target::of(examined, hindrance).is_some_and(|target| target.prefix_length().is_none());
    // `SELECT 1` and `SELECT COUNT(*)` come out the same whichever rows are met first.
    let constant = matches!(&select.items[..], [only] if text(&only.value) == "1");
    let same_rows = clauses.group.is_empty() && (select.aggregates || constant);
    !model.names_result(&predicate.span) && (!unordered || unfilled || one_value || same_rows)
}

impl<'a> Target<'a> {
    fn of(examined: &'a Examined, hindrance: &Hindrance<'a>) -> Option<Self> {
        let Hindrance { node, read, predicate, .. } = *hindrance;
        Some(Self {
            model: &examined.model,
            node,
            predicate,
            beside: read.predicates.iter().filter(|other| other.group == predicate.group).collect(),
            definition: hindrance.column(),
            column: text(&predicate.name),
            subject: &predicate.operand,
            test: predicate.test.map(|value| Some(&**value))?,
        })
    }

    fn is_column(&self, span: Span) -> bool {
        let own = ColumnRef { node: self.node, column: Some(self.predicate.column) };
        self.model.column(span) == Some(own)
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
        self.is_column(column).then_some(value::integer(length)?)
    }

    fn replaced_by(&self, sql: String) -> Replacement {
        Replacement { sql, whole: None, caveat: None }
    }

    /// For a test that passes a few more rows than the predicate, which therefore stays.
    fn narrowed_by(&self, sql: String, caveat: &'static str) -> Replacement {
        let sql = format!("{} AND {sql}", operand(&self.predicate.span));
        Replacement { caveat: Some(caveat), ..self.replaced_by(sql) }
    }
}

fn any_of(conditions: impl Iterator<Item = String>) -> String {
    format!("({})", conditions.collect::<Vec<_>>().join(" OR "))
}
