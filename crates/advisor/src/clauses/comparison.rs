//! The comparisons of a condition that an index could serve.

use std::fmt;

use super::token::{Span, bare, bracketed, bytes, find, is_query, split, text};
use crate::SqlMode;

/// A comparison that is joined to its clause by AND and OR alone. There, NULL and false both
/// reject a row, so a rewrite need not tell them apart.
#[derive(Clone)]
pub(crate) struct Comparison<'a> {
    pub span: Span<'a>,
    pub subject: Span<'a>,
    pub test: Test<Span<'a>>,
    /// Where in the sample the innermost OR branch around it starts, if it is in one.
    pub branch: Option<usize>,
}

#[derive(Clone)]
pub(crate) enum Test<T> {
    Compare(Operator, T),
    Between(T, T),
    In(Vec<T>),
    /// The pattern, with any ESCAPE clause.
    Like(T),
    IsNull,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operator {
    Equal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

const OPERATORS: [(&str, Operator); 5] = [
    ("=", Operator::Equal),
    ("<", Operator::Less),
    ("<=", Operator::AtMost),
    (">", Operator::Greater),
    (">=", Operator::AtLeast),
];

impl<'a> Comparison<'a> {
    pub fn all_in(condition: Span<'a>, mode: SqlMode) -> Vec<Self> {
        let mut found = Vec::new();
        let or: &[&str] = if mode.pipes_as_concat { &["or"] } else { &["or", "||"] };
        let mut pending = vec![(condition, None)];
        while let Some((span, branch)) = pending.pop() {
            let span = bare(span);
            let (branches, parts) = (split(span, or), split(span, &["and", "&&"]));
            if let Some(list) = Self::as_list(span, &branches, branch) {
                found.push(list);
            } else if branches.len() > 1 {
                let start = |span| Some(bytes(span).start);
                pending.extend(branches.into_iter().rev().map(|span| (span, start(span))));
            } else if find(span, &["xor"]).is_some() {
                continue;
            } else if parts.len() > 1 {
                pending.extend(parts.into_iter().rev().map(|span| (span, branch)));
            } else {
                found.extend(Self::read(span, branch));
            }
        }
        found
    }

    /// Reads `a = 1 OR a = 2` as `a IN (1, 2)`, as the server does.
    fn as_list(span: Span<'a>, branches: &[Span<'a>], branch: Option<usize>) -> Option<Self> {
        let subject = Self::read(bare(branches.get(1)?), branch)?.subject;
        let value = |one: &Span<'a>| {
            let one = Self::read(bare(one), branch)?;
            let Test::Compare(Operator::Equal, value @ [_]) = one.test else { return None };
            let plain = find(one.span, &["and", "&&", "or", "||", "xor"]).is_none();
            (plain && value[0].name().is_none() && text(one.subject) == text(subject))
                .then_some(value)
        };
        let values = branches.iter().map(value).collect::<Option<_>>()?;
        Some(Self { span, subject, test: Test::In(values), branch })
    }

    fn read(span: Span<'a>, branch: Option<usize>) -> Option<Self> {
        if find(span, &["not", "!", "<>", "!=", "<=>", "regexp", "rlike"]).is_some() {
            return None;
        }
        let words = ["=", "<", "<=", ">", ">=", "between", "in", "like", "is"];
        let at = find(span, &words)?;
        let (subject, word, rest) = (bare(&span[..at]), &span[at], &span[at + 1..]);
        if find(rest, &words).is_some() {
            return None;
        }
        let test = if word.is("between") {
            let and = find(rest, &["and"])?;
            Test::Between(&rest[..and], &rest[and + 1..])
        } else if word.is("in") {
            let list = bracketed(rest)?;
            Test::In(if is_query(list) { vec![rest] } else { split(list, &[","]) })
        } else if word.is("like") {
            Test::Like(rest)
        } else if word.is("is") {
            matches!(rest, [null] if null.is("null")).then_some(Test::IsNull)?
        } else {
            Test::Compare(OPERATORS.iter().find(|(text, _)| word.is(text))?.1, rest)
        };
        Some(Self { span, subject, test, branch })
    }

    /// The same comparison, with its other side as the subject.
    pub fn mirrored(&self) -> Option<Self> {
        let Test::Compare(operator, value) = self.test else { return None };
        let test = Test::Compare(operator.mirrored(), self.subject);
        Some(Self { subject: bare(value), test, ..*self })
    }
}

impl<T> Test<T> {
    pub fn values(&self) -> Vec<&T> {
        match self {
            Self::Compare(_, value) | Self::Like(value) => vec![value],
            Self::Between(low, high) => vec![low, high],
            Self::In(values) => values.iter().collect(),
            Self::IsNull => Vec::new(),
        }
    }

    /// `None` if any value has no counterpart.
    pub fn map<U>(&self, to: impl Fn(&T) -> Option<U>) -> Option<Test<U>> {
        Some(match self {
            Self::Compare(operator, value) => Test::Compare(*operator, to(value)?),
            Self::Between(low, high) => Test::Between(to(low)?, to(high)?),
            Self::In(values) => Test::In(values.iter().map(to).collect::<Option<_>>()?),
            Self::Like(pattern) => Test::Like(to(pattern)?),
            Self::IsNull => Test::IsNull,
        })
    }

    /// Whether it asks for single values, after which an index can serve a further column.
    pub fn is_equality(&self) -> bool {
        matches!(self, Self::Compare(Operator::Equal, _) | Self::In(_) | Self::IsNull)
    }
}

/// As it follows its subject, like `BETWEEN 1 AND 5`.
impl<T: fmt::Display> fmt::Display for Test<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Compare(operator, value) => {
                let text = OPERATORS.iter().find(|(_, other)| other == operator);
                write!(f, "{} {value}", text.map_or("", |(text, _)| text))
            }
            Self::Between(low, high) => write!(f, "BETWEEN {low} AND {high}"),
            Self::In(values) => {
                write!(f, "IN ({})", values.iter().map(T::to_string).collect::<Vec<_>>().join(", "))
            }
            Self::Like(pattern) => write!(f, "LIKE {pattern}"),
            Self::IsNull => f.write_str("IS NULL"),
        }
    }
}

impl Operator {
    pub fn mirrored(self) -> Self {
        match self {
            Self::Equal => Self::Equal,
            Self::Less => Self::Greater,
            Self::AtMost => Self::AtLeast,
            Self::Greater => Self::Less,
            Self::AtLeast => Self::AtMost,
        }
    }

    pub fn holds<T: Ord>(self, left: &T, right: &T) -> bool {
        match self {
            Self::Equal => left == right,
            Self::Less => left < right,
            Self::AtMost => left <= right,
            Self::Greater => left > right,
            Self::AtLeast => left >= right,
        }
    }
}
