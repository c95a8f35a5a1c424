//! What is wrong with a query, and what could be sent in its place.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Basis;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: FindingKind,
    /// One sentence, with its numbers.
    pub message: String,
    /// What to change in the application, where neither an index nor a rewrite can do it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    FullScan,
    FullIndexScan,
    Filesort,
    TemporaryTable,
    JoinWithoutIndex,
    DependentSubquery,
    DeepOffset,
    NonSargable,
    ImplicitConversion,
    LeadingWildcard,
    /// `SQL_CALC_FOUND_ROWS`.
    FoundRows,
    RandomOrder,
    NullableNotIn,
}

/// The kind in words, like `full scan`.
impl fmt::Display for FindingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::FullScan => "full scan",
            Self::FullIndexScan => "full index scan",
            Self::Filesort => "filesort",
            Self::TemporaryTable => "temporary table",
            Self::JoinWithoutIndex => "join without index",
            Self::DependentSubquery => "dependent subquery",
            Self::DeepOffset => "deep offset",
            Self::NonSargable => "wrapped column",
            Self::ImplicitConversion => "implicit conversion",
            Self::LeadingWildcard => "leading wildcard",
            Self::FoundRows => "count of all rows",
            Self::RandomOrder => "random order",
            Self::NullableNotIn => "NOT IN with NULLs",
        })
    }
}

/// A cheaper statement that returns the same rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rewrite {
    pub sql: String,
    /// What was changed and why, and any case in which the rows could differ.
    pub reason: String,
    /// Rows read per call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows_before: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows_after: Option<u64>,
    pub basis: Basis,
}
