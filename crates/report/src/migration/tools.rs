//! The commands for tools that alter a copy of a table, and then swap the two.

use std::io::{self, Write};

use slowlens_advisor::{Alteration, IndexChange, TableTrait, clause_list};

use super::comment;

/// Triggers and other tables' foreign keys can be hidden from the account that we ask with, and a
/// dump can lack them. These flags do nothing to a table that has neither.
const PERCONA_FLAGS: &str = "--charset utf8mb4 --set-vars sql_mode=NO_AUTO_VALUE_ON_ZERO \
    --preserve-triggers --alter-foreign-keys-method rebuild_constraints";
const GH_OST_FLAGS: &str = "--allow-on-master --allow-zero-in-date";
const INTRODUCTION: [&str; 5] = [
    "A replica stalls while it builds an index. Either tool avoids that: use it in place of the table's ALTER, and add its connection.",
    "For pt-online-schema-change, put that before D=, as in h=HOST,P=PORT,u=USER,D=...: version 3.2 ignores --port.",
    "If foreign keys refer to the table, pt-online-schema-change rebuilds the tables that have them, which blocks writes to those.",
    "It renames foreign keys and their own indexes, and its command drops none of those: ask for advice again afterwards.",
    "gh-ost refuses a table that foreign keys refer to or that has triggers, and needs a binary log in ROW format.",
];

pub(super) fn write(out: &mut impl Write, alterations: &[&Alteration]) -> io::Result<()> {
    let mut lines = Vec::new();
    let mut has_command = false;
    for alteration in alterations {
        // Altering a parent renames its children's own indexes, so a DROP could miss its name.
        let (mut changes, additions) = (alteration.changes(), alteration.additions());
        changes.retain(|change| match *change {
            IndexChange::Keep(name) | IndexChange::Drop(name) => {
                !additions.contains(&IndexChange::Keep(name))
            }
            _ => true,
        });
        let (table, alter) = (alteration.table, shell_word(&clause_list(&changes)));
        if let Some(cause) = bars_both(alteration) {
            lines.push(format!("Neither tool can alter {table}, since {cause}. Use its ALTER."));
            continue;
        }
        match bars_percona(alteration) {
            Some(cause) => lines.push(format!("Not pt-online-schema-change for {table}: {cause}.")),
            None => lines.extend(alteration.databases.iter().map(|database| {
                // In Percona's notation, commas separate the parts.
                let [database, table] = [database, table].map(|name| name.replace(',', "\\,"));
                let place = shell_word(&format!("D={database},t={table}"));
                format!("pt-online-schema-change --alter {alter} {place} {PERCONA_FLAGS} --execute")
            })),
        }
        match bars_gh_ost(alteration) {
            Some(cause) => lines.push(format!("Not gh-ost for {table}: {cause}.")),
            None => lines.extend(alteration.databases.iter().map(|database| {
                let [database, table] = [database, table].map(shell_word);
                format!("gh-ost --database={database} --table={table} --alter={alter} {GH_OST_FLAGS} --execute")
            })),
        }
        has_command |= bars_percona(alteration).is_none() || bars_gh_ost(alteration).is_none();
    }
    if !lines.is_empty() {
        writeln!(out)?;
    }
    let introduction = match has_command {
        true => &INTRODUCTION[..],
        false if lines.is_empty() => &[],
        false => &[
            "A replica stalls while it builds an index. pt-online-schema-change and gh-ost avoid that, but not here:",
        ],
    };
    let mut lines = introduction.iter().copied().chain(lines.iter().map(String::as_str));
    lines.try_for_each(|line| comment(out, line))
}

fn bars_both(alteration: &Alteration) -> Option<&'static str> {
    if alteration.databases.contains(&"") {
        Some("its database is not known")
    } else if alteration.has(TableTrait::NoRowKey) {
        Some("it has no primary key, nor a unique key on NOT NULL columns")
    } else if alteration.has(TableTrait::Versioned) {
        Some("a copy would lose the history of its rows")
    } else {
        None
    }
}

fn bars_percona(alteration: &Alteration) -> Option<&'static str> {
    if alteration.has(TableTrait::SelfReference) {
        return Some("it refuses a foreign key to the table itself");
    }
    let mut names = alteration.databases.iter().chain([&alteration.table]);
    names.any(|name| !name.is_ascii()).then_some("it does not find a table whose name is not ASCII")
}

fn bars_gh_ost(alteration: &Alteration) -> Option<&'static str> {
    if alteration.has(TableTrait::ForeignKeys) {
        Some("it cannot alter a table with foreign keys")
    } else {
        alteration.has(TableTrait::TableLocks).then_some("it is made for InnoDB")
    }
}

/// Inside single quotes a shell expands nothing, backticks included.
fn shell_word(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
