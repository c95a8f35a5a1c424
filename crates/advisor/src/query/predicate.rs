//! One comparison of a column, and what keeps an index from serving it.

use std::fmt;

use super::{ColumnRef, Expression, Seek};
use crate::catalog::{Column, ColumnKind};
use crate::sql::span::Excerpt;

/// A comparison that is joined to its clause by AND and OR alone. There, NULL and false both
/// reject a row, so a rewrite need not tell them apart.
#[derive(Clone, Debug)]
pub(crate) struct Predicate {
    /// All of it. A join by USING has none.
    pub span: Excerpt,
    /// The side that holds the column: the column itself, or an expression around it.
    pub operand: Excerpt,
    pub column: usize,
    /// The column as the operand spells it.
    pub name: Excerpt,
    pub test: Test<Excerpt>,
    /// Predicates with the same number hold together: they share a clause and a branch of any OR.
    pub group: usize,
    /// A column of another table that the values name.
    pub partner: Option<ColumnRef>,
    pub seek: Option<Seek>,
    pub functional_index: Option<usize>,
    /// Its operand, if a new functional index could serve it.
    pub expression: Option<Expression>,
    pub obstacle: Option<Obstacle>,
}

/// Why no index can serve a predicate, where its author can change that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Obstacle {
    /// A function or arithmetic.
    Wrapped,
    /// A string column against a number.
    Number,
    /// A join that has to convert this column to the type or collation of the other.
    Mismatch(ColumnRef),
    LeadingWildcard,
    /// `(a, b) < (1, 2)`.
    Row,
}

#[derive(Clone, Debug)]
pub(crate) enum Test<T> {
    Compare(Operator, T),
    Between(T, T),
    In(Vec<T>),
    /// The pattern, with any ESCAPE clause.
    Like(T),
    IsNull,
    IsNotNull,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Equal,
    /// `<=>`, to which NULL equals NULL.
    Same,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

/// Whether comparing a column with another converts the former, and so hides its index.
pub(super) fn is_converted(own: &Column, other: &Column) -> bool {
    if !own.is_string() {
        return false;
    }
    let (Some(own), Some(theirs)) = (&own.collation, &other.collation) else {
        return !other.is_string() && other.kind != ColumnKind::Enum;
    };
    // The server converts to the character set that holds the other, and else to the binary one.
    let width = |collation: &str| match collation.split('_').next() {
        Some("ascii") => 0,
        Some("utf8" | "utf8mb3" | "ucs2") => 2,
        Some("utf8mb4" | "utf16" | "utf32") => 3,
        _ => 1,
    };
    (width(own), own.ends_with("_bin")) < (width(theirs), theirs.ends_with("_bin"))
}

impl<T> Test<T> {
    pub fn values(&self) -> Vec<&T> {
        match self {
            Self::Compare(_, value) | Self::Like(value) => vec![value],
            Self::Between(low, high) => vec![low, high],
            Self::In(values) => values.iter().collect(),
            Self::IsNull | Self::IsNotNull => Vec::new(),
        }
    }

    /// `None` if any value has no counterpart.
    pub fn map<'a, U>(&'a self, to: impl Fn(&'a T) -> Option<U>) -> Option<Test<U>> {
        Some(match self {
            Self::Compare(operator, value) => Test::Compare(*operator, to(value)?),
            Self::Between(low, high) => Test::Between(to(low)?, to(high)?),
            Self::In(values) => Test::In(values.iter().map(to).collect::<Option<_>>()?),
            Self::Like(pattern) => Test::Like(to(pattern)?),
            Self::IsNull => Test::IsNull,
            Self::IsNotNull => Test::IsNotNull,
        })
    }

    /// Whether it asks for single values, after which an index can serve a further column.
    pub fn is_equality(&self) -> bool {
        use Operator::{Equal, Same};
        matches!(self, Self::Compare(Equal | Same, _) | Self::In(_) | Self::IsNull)
    }
}

/// As it follows its operand, like `BETWEEN 1 AND 5`.
impl<T: fmt::Display> fmt::Display for Test<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Compare(operator, value) => write!(f, "{} {value}", operator.symbol()),
            Self::Between(low, high) => write!(f, "BETWEEN {low} AND {high}"),
            Self::In(values) => {
                write!(f, "IN ({})", values.iter().map(T::to_string).collect::<Vec<_>>().join(", "))
            }
            Self::Like(pattern) => write!(f, "LIKE {pattern}"),
            Self::IsNull => f.write_str("IS NULL"),
            Self::IsNotNull => f.write_str("IS NOT NULL"),
        }
    }
}

impl Operator {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Equal => "=",
            Self::Same => "<=>",
            Self::Less => "<",
            Self::AtMost => "<=",
            Self::Greater => ">",
            Self::AtLeast => ">=",
        }
    }

    pub fn mirrored(self) -> Self {
        match self {
            Self::Equal | Self::Same => self,
            Self::Less => Self::Greater,
            Self::AtMost => Self::AtLeast,
            Self::Greater => Self::Less,
            Self::AtLeast => Self::AtMost,
        }
    }

    pub fn holds<T: Ord>(self, left: &T, right: &T) -> bool {
        match self {
            Self::Equal | Self::Same => left == right,
            Self::Less => left < right,
            Self::AtMost => left <= right,
            Self::Greater => left > right,
            Self::AtLeast => left >= right,
        }
    }
}
