//! The plan that a server gives.

use serde::{Deserialize, Serialize};

/// One row of `EXPLAIN`, from either server.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ExplainRow {
    /// The number of the query block. Rows with the same number are joined, in order.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub select: Option<u64>,
    /// Like `SIMPLE` or `DEPENDENT SUBQUERY`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub select_type: Option<String>,
    /// The table's alias, or a name like `<derived2>`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub table: Option<String>,
    /// The access type, like `ALL`, `range` or `ref`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub access: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The server's estimate of the rows that the step reads.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows: Option<u64>,
    /// The server's estimate of the percentage of those rows that pass the conditions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub filtered: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extra: Option<String>,
}

impl ExplainRow {
    pub(crate) fn says(&self, words: &str) -> bool {
        self.extra.as_ref().is_some_and(|extra| extra.contains(words))
    }

    /// Whether it reads a table or an index from one end.
    pub(crate) fn scans(&self) -> bool {
        matches!(self.access.as_deref(), Some("ALL" | "index" | "hash_ALL" | "hash_index"))
    }

    /// Whether its block has to see all its rows before it returns one.
    pub(crate) fn sorts(&self, plan: &[Self]) -> bool {
        let mut block = plan.iter().filter(|other| other.select == self.select);
        block.any(|row| row.says("Using filesort") || row.says("Using temporary"))
    }

    /// Whether its block runs again for each row of another.
    pub(crate) fn is_dependent(&self) -> bool {
        let kind = self.select_type.as_deref().unwrap_or_default();
        kind.starts_with("DEPENDENT") || kind.starts_with("LATERAL")
    }

    pub(crate) fn is_on(&self, alias: &str) -> bool {
        self.table.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(alias))
    }
}
