//! Which field of a row holds what.

use crate::clock::LogTime;

#[rustfmt::skip]
const SLOW_LOG: [&str; 13] = [
    "start_time", "user_host", "query_time", "lock_time", "rows_sent", "rows_examined", "db",
    "last_insert_id", "insert_id", "server_id", "sql_text", "thread_id", "rows_affected",
];
const GENERAL_LOG: [&str; 6] =
    ["event_time", "user_host", "thread_id", "server_id", "command_type", "argument"];

/// The names of the columns, in lower case. Any may be missing but the one with the SQL.
#[derive(Clone, Debug)]
pub struct LogColumns(Vec<String>);

impl LogColumns {
    /// `None` unless these are the names of a log table's columns.
    pub fn named<'a>(names: impl IntoIterator<Item = &'a [u8]>) -> Option<Self> {
        let columns = Self(names.into_iter().map(canonical).collect());
        let has = |name| columns.position(name).is_some();
        let is_slow_log = has("sql_text") && SLOW_LOG[..6].iter().any(|name| has(name));
        (is_slow_log || has("argument") && (has("command_type") || has("event_time")))
            .then_some(columns)
    }

    pub(super) fn names_the_sql(field: &[u8]) -> bool {
        (8..=10).contains(&field.len())
            && matches!(canonical(field).as_str(), "sql_text" | "argument")
    }

    /// The columns of a row that has no header. MySQL 5.5 has 11 in its slow log, later ones 12,
    /// and MariaDB 13.
    pub(super) fn of_row(fields: &[&[u8]]) -> Option<Self> {
        // A separator after the last field adds no column.
        let trailing = usize::from(fields.len() > 6 && fields.last()?.trim_ascii().is_empty());
        let names = match fields.len() - trailing {
            6 => &GENERAL_LOG[..],
            width @ 11..=13 => &SLOW_LOG[..width],
            _ => return None,
        };
        (LogTime::parse(fields[0]).is_some() && fields[1].contains(&b'@')).then(|| {
            Self(names.iter().chain(&[""][..trailing]).map(|&name| name.to_owned()).collect())
        })
    }

    pub(super) fn position(&self, name: &str) -> Option<usize> {
        self.0.iter().position(|own| own == name)
    }

    pub(super) fn width(&self) -> usize {
        self.0.len()
    }
}

fn canonical(name: &[u8]) -> String {
    String::from_utf8_lossy(name).trim().trim_matches('`').to_lowercase().replace([' ', '-'], "_")
}
