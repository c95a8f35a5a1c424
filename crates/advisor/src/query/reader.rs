//! Reads the conditions of the syntax tree as predicates on one table.

use std::collections::BTreeSet;

use slowlens_fingerprint::TokenKind;
use sqlparser::ast::{BinaryOperator, Expr, InTarget, Value};

use super::expression::{Expression, functional_index};
use super::scope::{Scope, has_subquery, walk};
use super::{Condition, Obstacle, Operator, Predicate, Seek, SeekKind, TableRead, Test};
use crate::catalog::{ColumnKind, Table, quote};
use crate::sql::span::{Excerpt, Span, bare, call, has, range, without_escape};
use crate::sql::{Explainable, SqlToken, print, tokenize};

pub(super) struct Reader<'a> {
    pub table: &'a Table,
    pub node: usize,
    pub scope: &'a Scope<'a>,
    pub statement: &'a Explainable,
}

impl Reader<'_> {
    /// Adds a condition on this table alone. `None` if there are too many.
    pub fn add_filter(&self, conjunct: &Expr, read: &mut TableRead) -> Option<()> {
        let condition = self.condition(conjunct)?;
        let is_served = condition.seek.is_some();
        read.filter = read.filter.and(read.add(condition)?);
        read.filter_columns.extend(self.columns_in(conjunct));
        let branches = operands(conjunct, &BinaryOperator::Or);
        if is_served || branches.len() == 1 || !read.branches.is_empty() {
            return Some(());
        }
        let before = read.conditions.len();
        let mut add_branch = |branch| {
            let mut conjuncts = operands(branch, &BinaryOperator::And).into_iter();
            conjuncts.try_fold(Default::default(), |all, expr| {
                Some(read.add(self.condition(expr)?)?.and(all))
            })
        };
        let added: Option<Vec<_>> = branches.into_iter().map(&mut add_branch).collect();
        match added.filter(|all| all.iter().all(|&branch| read.seeks(branch).next().is_some())) {
            Some(branches) => read.branches = branches,
            None => read.conditions.truncate(before),
        }
        Some(())
    }

    fn condition(&self, expr: &Expr) -> Option<Condition> {
        let predicate = self.predicate(expr);
        let value = match predicate.as_ref().filter(|p| p.seek.is_some()).map(|p| &p.test) {
            Some(Test::Compare(Operator::Equal, value)) => Some(print(&value[..])),
            Some(Test::In(values)) if values.len() == 1 => Some(print(&values[0][..])),
            _ => None,
        };
        Some(Condition {
            sql: self.print(expr)?,
            value,
            seek: self.seek(expr),
            functional_index: predicate.as_ref().and_then(|predicate| predicate.functional_index),
            expression: predicate.and_then(|predicate| predicate.expression),
            ..Condition::default()
        })
    }

    /// The column of this table that an expression is nothing but.
    pub fn column(&self, expr: &Expr) -> Option<usize> {
        self.scope.column(expr).filter(|column| column.node == self.node)?.column
    }

    fn columns_in(&self, expr: &Expr) -> BTreeSet<usize> {
        let mut columns = BTreeSet::new();
        walk(expr, |expr| columns.extend(self.column(expr)));
        columns
    }

    /// Conditions are counted on a sample of the table, where no alias is known.
    fn print(&self, expr: &Expr) -> Option<String> {
        for operator in [BinaryOperator::Or, BinaryOperator::And] {
            if let parts @ [_, _, ..] = &operands(expr, &operator)[..] {
                let parts =
                    parts.iter().map(|part| self.print(part)).collect::<Option<Vec<_>>>()?;
                return Some(format!("({})", parts.join(&format!(" {operator} "))));
            }
        }
        self.with_bare_names(expr).map(print)
    }

    fn with_bare_names(&self, expr: &Expr) -> Option<Vec<SqlToken>> {
        let mut tokens = self.statement.span(expr)?.to_vec();
        let (first, mut names) = (tokens.first()?.at, Vec::new());
        walk(expr, |expr| names.extend(self.name(expr)));
        names.sort_by_key(|(name, _)| range(name).start);
        for (name, column) in names.into_iter().rev() {
            let own = quote(&self.table.columns[column].name);
            let at = name[0].at - first;
            tokens.splice(at..at + name.len(), [name[0].replaced(TokenKind::QuotedName, own)]);
        }
        Some(tokens)
    }

    /// The tokens of a name, if it is that of a column of this table.
    fn name(&self, expr: &Expr) -> Option<(Excerpt, usize)> {
        let column = if matches!(expr, Expr::Nested(_)) { None } else { self.column(expr) }?;
        Some((self.statement.span(expr)?, column))
    }

    fn seek(&self, expr: &Expr) -> Option<Seek> {
        let on_column = |part: &Expr, column| self.seek(part).filter(|seek| seek.column == column);
        if let [first, others @ ..] = &operands(expr, &BinaryOperator::And)[..]
            && !others.is_empty()
        {
            let first = self.seek(first)?;
            return others
                .iter()
                .all(|part| on_column(part, first.column).is_some())
                .then_some(first);
        }
        let branches = operands(expr, &BinaryOperator::Or);
        let [first, others @ ..] = &branches[..] else { return None };
        if others.is_empty() {
            return self.predicate(first)?.seek;
        }
        let first = self.seek(first)?;
        // Keyset paging: `a < 5 OR a = 5 AND id < 9` is a range on `a`.
        if let [tie] = others
            && first.kind == SeekKind::Range
            && let [equal, _] = operands(tie, &BinaryOperator::And)[..]
            && on_column(equal, first.column).is_some()
        {
            return Some(first);
        }
        // An OR on one column is a list of values or of ranges.
        others.iter().try_fold(first, |all, branch| {
            let seek = on_column(branch, all.column)?;
            let kind = all.kind.max(seek.kind).max(SeekKind::In);
            Some(Seek { kind, start_chars: all.start_chars.max(seek.start_chars), ..all })
        })
    }

    /// The expression as a comparison of a column of this table, on either side.
    pub fn predicate(&self, expr: &Expr) -> Option<Predicate> {
        let expr = unbracketed(expr);
        let (operand, test) = match expr {
            Expr::BinaryOp { left, op, right } => {
                let operator = operator(op)?;
                if self.columns_in(left).is_empty() {
                    (right, Test::Compare(operator.mirrored(), &**left))
                } else {
                    (left, Test::Compare(operator, &**right))
                }
            }
            Expr::IsNull(operand) => (operand, Test::IsNull),
            Expr::IsNotNull(operand) => (operand, Test::IsNotNull),
            Expr::Between { expr, negated: false, low, high } => {
                (expr, Test::Between(&**low, &**high))
            }
            Expr::In { expr, target: InTarget::List(values), negated: false, .. } => {
                (expr, Test::In(values.iter().collect()))
            }
            Expr::Like { negated: false, expr, pattern, .. } => (expr, Test::Like(&**pattern)),
            _ => return None,
        };
        let (operand, values) = (unbracketed(operand), test.values());
        let mut others = Vec::new();
        values.iter().for_each(|value| others.extend(self.scope.columns(**value)));
        // A test between two columns of one row is no seek, however it is written.
        if has_subquery(operand)
            || self.scope.nodes(operand) != 1 << self.node
            || others.iter().any(|other| other.node == self.node)
        {
            return None;
        }
        let mut first = None;
        walk(operand, |expr| first = first.take().or_else(|| self.name(expr)));
        let ((name, column), span) = (first?, self.statement.span(expr)?);
        let written = match test.map(|value| self.statement.span(value))? {
            Test::Like(pattern) => {
                Test::Like(self.statement.excerpt(range(&pattern).start..range(&span).end))
            }
            written => written,
        };
        let wrapped = if self.column(operand).is_none() { self.print(operand) } else { None };
        let wrapped = wrapped.and_then(|sql| tokenize(&sql, self.statement.mode).ok());
        let functional_index = wrapped.as_ref().and_then(|own| functional_index(own, self.table));
        let obstacle = match &written {
            Test::IsNotNull => None,
            Test::Like(pattern) if starts_with_wildcard(pattern) => Some(Obstacle::LeadingWildcard),
            Test::Compare(..) if !test.is_equality() && matches!(operand, Expr::Tuple(_)) => {
                Some(Obstacle::Row)
            }
            _ if functional_index.is_some() || matches!(operand, Expr::Tuple(_)) => None,
            _ if self.column(operand).is_none() => Some(Obstacle::Wrapped),
            Test::Like(_) => None,
            _ => (self.table.columns[column].is_string() && values.iter().any(|v| is_number(v)))
                .then_some(Obstacle::Number),
        };
        let is_plain = obstacle.is_none() && self.column(operand).is_some();
        // The server takes a functional index for no pattern, and for text only if it is given text.
        let is_text = matches!(
            self.table.columns[column].kind,
            ColumnKind::String { .. } | ColumnKind::Unindexable
        );
        let is_sought = matches!(written, Test::Compare(..) | Test::Between(..) | Test::In(_))
            && obstacle == Some(Obstacle::Wrapped)
            && others.is_empty()
            && !(is_text && values.iter().any(|v| is_number(v)));
        let sought = if is_sought { wrapped } else { None };
        Some(Predicate {
            expression: sought.and_then(|own| Expression::of(&own, column, self.table)),
            seek: if is_plain { self.seek_by(column, &written) } else { None },
            operand: self.statement.span(operand)?,
            test: written,
            partner: others.first().copied(),
            group: 0,
            span,
            column,
            name,
            functional_index,
            obstacle,
        })
    }

    fn seek_by(&self, column: usize, test: &Test<Excerpt>) -> Option<Seek> {
        let kind = match test {
            Test::In(values) if values.len() > 1 => SeekKind::In,
            _ if test.is_equality() => SeekKind::Equal,
            _ => SeekKind::Range,
        };
        let mut seek = Seek::new(column, kind);
        seek.tests_null = matches!(test, Test::IsNull | Test::IsNotNull);
        let definition = &self.table.columns[column];
        if let Test::Like(pattern) = test {
            let start = first_string(pattern)?.split('%').next()?;
            seek.start_chars = u32::try_from(start.chars().count()).ok()?;
            (definition.is_string() && seek.start_chars > 0).then_some(())?;
        }
        // The value must be the same for every row, and compared in the column's own collation.
        let varies = |value: &&Excerpt| has(value, &["rand", "uuid", "sysdate", "collate"]);
        let fits = match definition.kind {
            ColumnKind::Unindexable => false,
            ColumnKind::Enum => kind != SeekKind::Range,
            _ => true,
        };
        (fits && !test.values().iter().any(varies)).then_some(seek)
    }
}

fn operator(operator: &BinaryOperator) -> Option<Operator> {
    Some(match operator {
        BinaryOperator::Eq => Operator::Equal,
        BinaryOperator::Spaceship => Operator::Same,
        BinaryOperator::Lt => Operator::Less,
        BinaryOperator::LtEq => Operator::AtMost,
        BinaryOperator::Gt => Operator::Greater,
        BinaryOperator::GtEq => Operator::AtLeast,
        _ => return None,
    })
}

fn is_number(mut value: &Expr) -> bool {
    while let Expr::UnaryOp { expr, .. } | Expr::Nested(expr) = value {
        value = expr;
    }
    matches!(value, Expr::Value(value) if matches!(value.value, Value::Number(..) | Value::Boolean(_)))
}

fn starts_with_wildcard(pattern: Span) -> bool {
    let pattern = match bare(pattern) {
        [binary, rest @ ..] if binary.is("binary") => rest,
        pattern => pattern,
    };
    let inside = first_string(pattern).unwrap_or_default();
    // A lone `%` is a search form left empty. It asks for every row, and hides no index.
    let matches_all = pattern.len() == 1 && inside.chars().all(|c| c == '%');
    inside.starts_with(['%', '_']) && !matches_all
}

/// The string that a pattern starts with.
fn first_string(pattern: Span<'_>) -> Option<&str> {
    let mut start = without_escape(pattern);
    while let Some(arguments) = call(start, &["concat", "lower", "upper"]) {
        start = arguments.first()?;
    }
    start.first()?.inside()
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
