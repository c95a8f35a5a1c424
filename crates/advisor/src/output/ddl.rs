//! Names and statements that the server accepts as printed.

use crate::{KeyPart, Table};

const MAX_NAME_CHARS: usize = 64;

/// A name in backticks.
pub fn quote(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

/// A table's name with its database, each in backticks.
pub fn qualified(table: &Table) -> String {
    format!("{}.{}", quote(&table.database), quote(&table.name))
}

pub(crate) fn add_index(table: &Table, name: &str, key: &[KeyPart]) -> String {
    let parts = part_list(table, key, quote);
    format!("ALTER TABLE {} ADD INDEX {} {parts}", qualified(table), quote(name))
}

pub(crate) fn drop_index(table: &Table, name: &str) -> String {
    format!("ALTER TABLE {} DROP INDEX {}", qualified(table), quote(name))
}

/// Like `(url(80), seen_at DESC)`.
pub(crate) fn part_list(table: &Table, key: &[KeyPart], name: fn(&str) -> String) -> String {
    let part = |part: &KeyPart| {
        let prefix = part.prefix.map(|chars| format!("({chars})")).unwrap_or_default();
        let direction = if part.descending { " DESC" } else { "" };
        format!("{}{prefix}{direction}", name(&table.columns[part.column].name))
    };
    format!("({})", key.iter().map(part).collect::<Vec<_>>().join(", "))
}

/// A name made of the columns, which neither the table nor `taken` has. Index names ignore case.
pub(crate) fn index_name(table: &Table, key: &[KeyPart], taken: &[&str]) -> String {
    let columns: Vec<&str> = key.iter().map(|part| &*table.columns[part.column].name).collect();
    let stem = format!("idx_{}", columns.join("_")).to_lowercase();
    let stem = stem.replace(|c: char| !c.is_alphanumeric(), "_");
    let existing = table.indexes.iter().map(|index| index.name.as_str());
    let used: Vec<String> = existing.chain(taken.iter().copied()).map(str::to_lowercase).collect();
    let mut number = 1;
    loop {
        let suffix = if number == 1 { String::new() } else { format!("_{number}") };
        let name = stem.chars().take(MAX_NAME_CHARS - suffix.len()).collect::<String>() + &suffix;
        if !used.contains(&name) {
            return name;
        }
        number += 1;
    }
}
