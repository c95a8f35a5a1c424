//! What is wrong with a query.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: FindingKind,
    /// The one that it is about, without its database.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub table: Option<String>,
    /// One sentence, with its numbers.
    pub message: String,
    /// What to change in the application, where neither an index nor a rewrite can do it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
    /// The condition that `remedy` speaks of. Unlike the sentences, it holds the sample's values.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sql: Option<String>,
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
    /// An index is advised, and no other finding says why.
    NoFittingIndex,
}

impl FindingKind {
    pub const ALL: [Self; 14] = [
        Self::FullScan,
        Self::FullIndexScan,
        Self::Filesort,
        Self::TemporaryTable,
        Self::JoinWithoutIndex,
        Self::DependentSubquery,
        Self::DeepOffset,
        Self::NonSargable,
        Self::ImplicitConversion,
        Self::LeadingWildcard,
        Self::FoundRows,
        Self::RandomOrder,
        Self::NullableNotIn,
        Self::NoFittingIndex,
    ];

    /// As in JSON.
    pub fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().to_owned()
    }
}

/// The kind in words, like `full scan`.
impl fmt::Display for FindingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::FullScan => "full scan",
            Self::FullIndexScan => "full index scan",
            Self::Filesort => "sort without index",
            Self::TemporaryTable => "temporary table",
            Self::JoinWithoutIndex => "join without index",
            Self::DependentSubquery => "subquery per row",
            Self::DeepOffset => "deep offset",
            Self::NonSargable => "function on a column",
            Self::ImplicitConversion => "type mismatch",
            Self::LeadingWildcard => "leading wildcard",
            Self::FoundRows => "count of all rows",
            Self::RandomOrder => "random order",
            Self::NullableNotIn => "NOT IN with NULLs",
            Self::NoFittingIndex => "no fitting index",
        })
    }
}
