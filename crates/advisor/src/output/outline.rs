//! A table as a reader wants to see it beside a plan.

use serde::{Deserialize, Serialize};

use crate::catalog::{Column, ColumnKind, Index, Table};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TableOutline {
    /// Like `shop.clients`.
    pub name: String,
    /// The server's estimates. A dump has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data_bytes: Option<u64>,
    pub columns: Vec<ColumnOutline>,
    pub indexes: Vec<IndexOutline>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ColumnOutline {
    pub name: String,
    /// Like `varchar(20)` or `int unsigned`.
    #[serde(rename = "type")]
    pub kind: String,
    pub nullable: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IndexOutline {
    pub name: String,
    pub unique: bool,
    /// Like `name(20)` or `day DESC`. Empty unless it is a visible B-tree on plain columns.
    pub columns: Vec<String>,
}

impl TableOutline {
    pub(crate) fn of(table: &Table) -> Self {
        let column = |column: &Column| {
            let length = match column.kind {
                ColumnKind::String { max_bytes, bytes_per_char, blob: false } => {
                    format!("({})", max_bytes / u64::from(bytes_per_char.max(1)))
                }
                _ => String::new(),
            };
            let kind = format!(
                "{}{length}{}",
                column.data_type,
                if column.unsigned { " unsigned" } else { "" }
            );
            ColumnOutline { name: column.name.clone(), kind, nullable: column.nullable }
        };
        let index = |index: &Index| {
            let parts = index.parts.iter().flatten().map(|part| {
                let prefix = part.prefix.map(|chars| format!("({chars})")).unwrap_or_default();
                format!(
                    "{}{prefix}{}",
                    table.columns[part.column].name,
                    if part.descending { " DESC" } else { "" }
                )
            });
            IndexOutline {
                name: index.name.clone(),
                unique: index.unique,
                columns: parts.collect(),
            }
        };
        Self {
            name: table.label(),
            rows: table.rows,
            data_bytes: table
                .rows
                .zip(table.row_bytes)
                .map(|(rows, bytes)| rows.saturating_mul(bytes)),
            columns: table.columns.iter().map(column).collect(),
            indexes: table.indexes.iter().map(index).collect(),
        }
    }
}
