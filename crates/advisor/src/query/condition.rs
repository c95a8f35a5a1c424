//! Sorts the conditions of a WHERE clause by what an index can do with them.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use sqlparser::ast::{BinaryOperator, Expr, InTarget, Value, Visit, visit_expressions};

use super::parse::Strings;
use super::scope::Scope;
use super::shape::Source;
use crate::output::ddl::quote;
use crate::{ColumnKind, Table};

#[derive(Clone, Debug, Default)]
pub(crate) struct Condition {
    /// With bare column names. Empty for a link, which cannot be tested on one table.
    pub sql: String,
    /// The constant that the column equals.
    pub value: Option<String>,
    /// For a link, its column and the values that this equals.
    pub joins: Option<usize>,
    pub sources: Vec<Source>,
    pub seek: Option<Seek>,
    /// Why an index cannot seek by it, where the query's author can change that.
    pub obstacle: Option<String>,
}

/// A condition that an index on `column` can jump to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Seek {
    pub column: usize,
    pub test: Test,
    /// For `LIKE 'start%'`, the length of the start: a shorter prefix cannot tell the rows apart.
    pub start_chars: u32,
}

/// From the narrowest to the widest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Test {
    /// One value. Later columns narrow the seek, and stay sorted.
    Equal,
    /// Several values. Later columns narrow the seek, but lose their order.
    In,
    /// Later columns do neither.
    Range,
}

/// Reads expressions against one table.
pub(super) struct Reader<'a> {
    pub table: &'a Table,
    pub node: usize,
    pub scope: &'a Scope<'a>,
    pub strings: &'a Strings,
}

impl Reader<'_> {
    pub fn condition(&self, expr: &Expr) -> Condition {
        let seek = self.seek(expr);
        let obstacle = if seek.is_none() { self.obstacle(expr) } else { None };
        let value = seek.and_then(|_| self.value(expr)).map(|value| self.print(value));
        Condition { sql: self.print(expr), value, seek, obstacle, ..Condition::default() }
    }

    /// The column of this table that an expression is nothing but.
    pub fn column(&self, expr: &Expr) -> Option<usize> {
        self.scope.place(expr).filter(|place| place.node == self.node)?.column
    }

    /// Conditions are counted on a sample of the table, where no alias is known.
    fn print(&self, expr: &Expr) -> String {
        self.strings.print(expr, |table, name| {
            let own = &self.table.columns.get(self.scope.find(table, name)?.column?)?.name;
            // A bare word may be a keyword that a column is named after, like DAY.
            (table.is_some() || !own.eq_ignore_ascii_case(name)).then(|| quote(own))
        })
    }

    fn value<'e>(&self, expr: &'e Expr) -> Option<&'e Expr> {
        match unbracketed(expr) {
            Expr::BinaryOp { left, op: BinaryOperator::Eq, right } => {
                Some(if self.column(left).is_some() { right } else { left })
            }
            Expr::In { target: InTarget::List(values), .. } if values.len() == 1 => values.first(),
            _ => None,
        }
    }

    pub fn columns_in(&self, node: &impl Visit) -> BTreeSet<usize> {
        let mut columns = BTreeSet::new();
        let _ = visit_expressions(node, |expr| {
            columns.extend(self.column(expr));
            ControlFlow::<()>::Continue(())
        });
        columns
    }

    fn seek(&self, expr: &Expr) -> Option<Seek> {
        use BinaryOperator::{Eq, Gt, GtEq, Lt, LtEq, Or, Spaceship};
        match unbracketed(expr) {
            Expr::BinaryOp { op: Or, .. } => self.seek_in_all(&operands(expr, &Or)),
            Expr::BinaryOp { left, op, right } => {
                let test = match op {
                    Eq | Spaceship => Test::Equal,
                    Lt | LtEq | Gt | GtEq => Test::Range,
                    _ => return None,
                };
                self.compare(left, test, [&**right])
                    .or_else(|| self.compare(right, test, [&**left]))
            }
            Expr::IsNull(operand) => self.compare(operand, Test::Equal, []),
            Expr::IsNotNull(operand) => self.compare(operand, Test::Range, []),
            Expr::Between { expr, negated: false, low, high } => {
                self.compare(expr, Test::Range, [&**low, &**high])
            }
            Expr::In { expr, target: InTarget::List(values), negated: false, .. } => {
                self.compare(expr, if values.len() == 1 { Test::Equal } else { Test::In }, values)
            }
            Expr::Like { negated: false, expr, pattern, .. } => {
                let seek = self.compare(expr, Test::Range, [])?;
                let start_chars = self.start_chars(pattern).filter(|&chars| chars > 0)?;
                self.is_string(seek.column).then_some(Seek { start_chars, ..seek })
            }
            _ => None,
        }
    }

    /// An OR on one column is a list of values or of ranges.
    fn seek_in_all(&self, branches: &[&Expr]) -> Option<Seek> {
        let first = self.seek(branches.first()?)?;
        // Keyset paging: `a < 5 OR a = 5 AND id < 9` is a range on `a`.
        if let [_, tie] = branches
            && first.test == Test::Range
            && let [equal, _] = operands(tie, &BinaryOperator::And)[..]
            && self.seek(equal).is_some_and(|seek| seek.column == first.column)
        {
            return Some(first);
        }
        branches.iter().try_fold(Seek { test: Test::In, ..first }, |all, branch| {
            let seek = self.seek(branch).filter(|seek| seek.column == all.column)?;
            let start_chars = all.start_chars.max(seek.start_chars);
            Some(Seek { test: all.test.max(seek.test), start_chars, ..all })
        })
    }

    fn compare<'e>(
        &self,
        operand: &Expr,
        test: Test,
        values: impl IntoIterator<Item = &'e Expr>,
    ) -> Option<Seek> {
        let column = self.column(operand)?;
        let fits = match self.table.columns[column].kind {
            ColumnKind::Unindexable => false,
            ColumnKind::Enum => test != Test::Range,
            _ => true,
        };
        let usable = |value| self.is_constant(value) && !self.converts(column, value);
        (fits && values.into_iter().all(usable)).then_some(Seek { column, test, start_chars: 0 })
    }

    /// Whether a value is the same for every row, and compared in the column's own collation.
    fn is_constant(&self, value: &Expr) -> bool {
        let varies = |expr: &Expr| match expr {
            Expr::Function(call) => {
                ["rand", "uuid", "sysdate"].contains(&&*call.name.to_string().to_lowercase())
            }
            Expr::Collate { .. } => true,
            _ => self.column(expr).is_some(),
        };
        visit_expressions(value, |expr| {
            if varies(expr) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })
        .is_continue()
    }

    /// A string column that meets a number is converted row by row.
    fn converts(&self, column: usize, mut value: &Expr) -> bool {
        while let Expr::UnaryOp { expr, .. } | Expr::Nested(expr) = value {
            value = expr;
        }
        let Expr::Value(value) = value else { return false };
        self.is_string(column) && matches!(value.value, Value::Number(..) | Value::Boolean(_))
    }

    fn is_string(&self, column: usize) -> bool {
        matches!(self.table.columns[column].kind, ColumnKind::String { .. })
    }

    /// The characters of a LIKE pattern before its first `%`, or 0 if it starts with a wildcard.
    fn start_chars(&self, pattern: &Expr) -> Option<u32> {
        let (_, text) = self.strings.literal(pattern)?.split_once(['\'', '"'])?;
        let start = if text.starts_with(['%', '_']) { "" } else { text.split('%').next()? };
        u32::try_from(start.chars().count()).ok()
    }

    fn obstacle(&self, expr: &Expr) -> Option<String> {
        let name = |column: usize| &self.table.columns[column].name;
        let (operand, value) = match unbracketed(expr) {
            Expr::Like { expr, pattern, .. } if self.start_chars(pattern) == Some(0) => {
                let column = name(self.column(expr)?);
                return Some(format!("the pattern for {column} starts with a wildcard"));
            }
            Expr::BinaryOp { op: BinaryOperator::Or, .. } => return None,
            Expr::BinaryOp { left, right, .. }
            | Expr::Between { expr: left, low: right, .. }
            | Expr::Like { expr: left, pattern: right, .. } => (&**left, &**right),
            Expr::In { expr, target: InTarget::List(values), .. } => (&**expr, values.first()?),
            _ => return None,
        };
        match self.column(operand) {
            Some(column) => self
                .converts(column, value)
                .then(|| format!("the string column {} is compared with a number", name(column))),
            None => {
                let column = *self.columns_in(operand).first()?;
                Some(format!("{} is wrapped in an expression", name(column)))
            }
        }
    }
}

/// The operands of a chain of one operator, from left to right.
pub(super) fn operands<'e>(expr: &'e Expr, operator: &BinaryOperator) -> Vec<&'e Expr> {
    let (mut found, mut pending) = (Vec::new(), vec![expr]);
    while let Some(expr) = pending.pop() {
        match unbracketed(expr) {
            Expr::BinaryOp { left, op, right } if op == operator => {
                pending.extend([&**right, &**left]);
            }
            other => found.push(other),
        }
    }
    found
}

pub(super) fn unbracketed(mut expr: &Expr) -> &Expr {
    while let Expr::Nested(inner) = expr {
        expr = inner;
    }
    expr
}
