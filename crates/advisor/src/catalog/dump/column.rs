//! What an index can do with a column, by its type.

use crate::catalog::{Column, ColumnKind};

impl ColumnKind {
    /// `data_type` is as `information_schema` spells it. The sizes matter only for strings.
    pub fn of(data_type: &str, max_bytes: u64, bytes_per_char: u32) -> Self {
        let string = |blob| Self::String { max_bytes, bytes_per_char, blob };
        match data_type {
            "tinyint" | "smallint" | "mediumint" | "int" | "bigint" => Self::Integer,
            "decimal" | "float" | "double" | "bit" | "date" | "time" | "datetime" | "timestamp"
            | "year" | "uuid" | "inet4" | "inet6" => Self::Scalar,
            "enum" | "set" => Self::Enum,
            "char" | "varchar" | "binary" | "varbinary" => string(false),
            _ if data_type.ends_with("text") || data_type.ends_with("blob") => string(true),
            _ => Self::Unindexable,
        }
    }
}

/// A column as a definition spells it. `collation` may be the bare name of a character set.
pub(super) fn column(name: String, spelled: &str, length: Option<u64>, collation: &str) -> Column {
    let data_type = match spelled {
        "integer" => "int",
        "bool" | "boolean" => "tinyint",
        "serial" => "bigint",
        "numeric" | "dec" => "decimal",
        "real" => "double",
        other => other,
    };
    let is_text = data_type.ends_with("char")
        || data_type.ends_with("text")
        || matches!(data_type, "enum" | "set");
    let bytes_per_char = match collation.split('_').next() {
        _ if !is_text => 1,
        Some("utf8mb4" | "utf16" | "utf32" | "gb18030") => 4,
        Some("utf8" | "utf8mb3" | "ujis" | "eucjpms") => 3,
        Some("ucs2" | "gbk" | "big5" | "sjis" | "cp932" | "euckr" | "gb2312") => 2,
        _ => 1,
    };
    let max_bytes = match data_type {
        "tinytext" | "tinyblob" => 255,
        "char" | "varchar" | "binary" | "varbinary" => {
            length.unwrap_or(1).saturating_mul(bytes_per_char.into())
        }
        _ => 65_535,
    };
    // Every character set's default collation ignores case.
    let collation = if collation.contains('_') {
        collation.to_owned()
    } else {
        format!("{collation}_general_ci")
    };
    Column {
        name,
        kind: ColumnKind::of(data_type, max_bytes, bytes_per_char),
        data_type: data_type.to_owned(),
        unsigned: false,
        nullable: true,
        collation: is_text.then_some(collation),
    }
}
