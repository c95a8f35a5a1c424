//! Reads columns and keys from the tokens of DDL. `sqlparser` refuses partitions and invisible
//! indexes, which real dumps have; here, whatever is not understood is passed over.

use slowlens_fingerprint::{Token, TokenKind};

use super::column::column;
use crate::catalog::{ColumnKind, Engine, ForeignKey, Index, KeyPart, Table};

const KEY_WORDS: [&str; 9] =
    ["primary", "unique", "key", "index", "fulltext", "spatial", "constraint", "foreign", "check"];

/// The tokens that are left.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a>(pub(super) &'a [Token<'a>]);

impl<'a> Cursor<'a> {
    /// Passes the words if they come next.
    pub(super) fn take(&mut self, words: &[&str]) -> bool {
        let follow = self.0.len() >= words.len()
            && self.0.iter().zip(words).all(|(token, word)| token.is(word));
        self.0 = &self.0[if follow { words.len() } else { 0 }..];
        follow
    }

    /// Double quotes hold names in a dump that was made with `--compatible=ansi`.
    pub(super) fn name(&mut self) -> Option<String> {
        let name = match self.0.first()? {
            Token { kind: TokenKind::String, text: [_, inner @ .., _], .. } => {
                String::from_utf8_lossy(inner).into_owned()
            }
            token => token.name()?,
        };
        self.0 = &self.0[1..];
        Some(name)
    }

    pub(super) fn table_name(&mut self, current_database: &str) -> Option<(String, String)> {
        let first = self.name()?;
        Some(if self.take(&["."]) {
            (first, self.name()?)
        } else {
            (current_database.to_owned(), first)
        })
    }

    /// Passes the brackets that come next, and returns the items in them.
    fn list(&mut self) -> Option<Vec<Self>> {
        self.take(&["("]).then_some(())?;
        let end = self.outer().find(|&at| self.0[at].is(")"))?;
        let inside = Self(&self.0[..end]);
        self.0 = &self.0[end + 1..];
        Some(inside.items())
    }

    fn items(self) -> Vec<Self> {
        let mut start = 0;
        let ends = self.outer().filter(|&at| self.0[at].is(",")).chain([self.0.len()]);
        ends.map(|end| Self(&self.0[std::mem::replace(&mut start, end + 1)..end])).collect()
    }

    /// The positions of the tokens outside any brackets, and of a bracket that closes none.
    fn outer(self) -> impl Iterator<Item = usize> + 'a {
        let mut depth = 0_usize;
        (0..self.0.len()).filter(move |&at| {
            let is_outer = depth == 0 && !self.0[at].is("(");
            depth = (depth + usize::from(self.0[at].is("(")))
                .saturating_sub(usize::from(self.0[at].is(")")));
            is_outer
        })
    }

    /// What follows these words, and an `=` if there is one, wherever they stand outside brackets.
    fn after(self, words: &[&str]) -> Option<Self> {
        self.outer().find_map(|at| {
            let mut rest = Self(&self.0[at..]);
            rest.take(words).then(|| {
                rest.take(&["="]);
                rest
            })
        })
    }

    fn has(self, words: &[&str]) -> bool {
        self.after(words).is_some()
    }

    fn setting(self, words: &[&str]) -> Option<String> {
        self.after(words)?.name().map(|name| name.to_lowercase())
    }

    /// Only a string that follows its prefix touches the token before it.
    fn text(self) -> String {
        let spaced = |token: &Token| {
            let space = if token.kind == TokenKind::String { "" } else { " " };
            format!("{space}{}", String::from_utf8_lossy(token.text))
        };
        self.0.iter().map(spaced).collect()
    }

    fn number(self) -> Option<u64> {
        str::from_utf8(self.0.first()?.text).ok()?.parse().ok()
    }

    fn collation(self) -> Option<String> {
        [&["collate"][..], &["charset"], &["character", "set"]]
            .into_iter()
            .find_map(|words| self.setting(words))
    }
}

pub(super) fn create_table(
    (database, name): (String, String),
    mut cursor: Cursor<'_>,
) -> Option<Table> {
    let items = cursor.list()?;
    let engine = match cursor.setting(&["engine"]).as_deref() {
        None | Some("innodb") => {
            let compact =
                matches!(cursor.setting(&["row_format"]).as_deref(), Some("compact" | "redundant"));
            Engine::InnoDb { page_bytes: 16_384, compact }
        }
        Some("myisam" | "aria") => Engine::MyIsam,
        Some(_) => Engine::Other,
    };
    let is_versioned = cursor.has(&["system", "versioning"]);
    let mut table =
        Table { database, name, engine, is_versioned, rows: rows(cursor), ..Table::default() };
    let collation = cursor.collation().unwrap_or_else(|| "utf8mb4".to_owned());
    let (keys, columns): (Vec<_>, Vec<_>) = items.into_iter().partition(|item| is_key(*item));
    for item in columns {
        add_column(&mut table, item, &collation);
    }
    // A foreign key gets an index of its own only if no other serves it.
    let (foreign, others): (Vec<_>, Vec<_>) =
        keys.into_iter().partition(|key| key.has(&["foreign"]));
    for key in others.into_iter().chain(foreign) {
        add_key(&mut table, key);
    }
    Some(table)
}

pub(super) fn alter_table(table: &mut Table, cursor: Cursor<'_>) {
    table.rows = rows(cursor).or(table.rows);
    for mut change in cursor.items() {
        if change.take(&["add"]) && is_key(change) {
            add_key(table, change);
        } else if change.take(&["drop", "index"]) || change.take(&["drop", "key"]) {
            let name = change.name().unwrap_or_default();
            table.indexes.retain(|index| !index.name.eq_ignore_ascii_case(&name));
        }
    }
}

/// The next id is the only trace of a table's size, and is too high after deletes.
fn rows(options: Cursor<'_>) -> Option<u64> {
    Cursor(&options.0[options.0.iter().rposition(|token| token.is("auto_increment"))?..])
        .after(&["auto_increment"])?
        .number()?
        .checked_sub(1)
}

fn is_key(item: Cursor<'_>) -> bool {
    item.0.first().is_some_and(|first| first.is_any(&KEY_WORDS)) || { item }
        .take(&["period", "for"])
}

fn add_column(table: &mut Table, mut item: Cursor<'_>, table_collation: &str) -> Option<()> {
    let (name, data_type) = (item.name()?, item.name()?.to_lowercase());
    let length = item.list().and_then(|sizes| sizes.first()?.number());
    let mut column = column(
        name,
        &data_type,
        length,
        &item.collation().unwrap_or_else(|| table_collation.to_owned()),
    );
    column.unsigned = item.has(&["unsigned"]);
    column.nullable = !item.has(&["not", "null"]) && !item.has(&["primary"]);
    // This is how MariaDB prints a JSON column.
    if item.0.iter().any(|token| token.is("json_valid")) {
        column.kind = ColumnKind::Unindexable;
    }
    let key = if item.has(&["primary"]) {
        Some("PRIMARY")
    } else {
        item.has(&["unique"]).then_some(&*column.name)
    };
    let parts = Some(vec![KeyPart::whole(table.columns.len())]);
    table.indexes.extend(key.map(|name| Index {
        name: name.to_owned(),
        unique: true,
        parts,
        ..Index::default()
    }));
    table.columns.push(column);
    Some(())
}

/// `[CONSTRAINT name] [UNIQUE | PRIMARY | FOREIGN | ...] KEY [name] (parts) [options]`
pub(super) fn add_key(table: &mut Table, item: Cursor<'_>) -> Option<()> {
    let open = item.0.iter().position(|token| token.is("("))?;
    let (head, mut rest) = (Cursor(&item.0[..open]), Cursor(&item.0[open..]));
    (!head.has(&["check"])).then_some(())?;
    let is_name = |token: &&Token<'_>| {
        !token.is_any(&KEY_WORDS)
            && !token.is_any(&["using", "btree", "hash", "if", "not", "exists"])
    };
    let name =
        head.0.iter().rfind(is_name).and_then(|token| Cursor(std::slice::from_ref(token)).name());
    let part = |mut part: Cursor<'_>| {
        let column = table.column(&part.name()?)?;
        let prefix = part.list().and_then(|length| length.first()?.number()?.try_into().ok());
        Some(KeyPart { column, prefix, descending: part.take(&["desc"]) })
    };
    let list = rest.list()?;
    let expression = { *list.first()? }.list().map(|expression| {
        let words = expression.iter().map(|part| part.text());
        words.collect::<Vec<_>>().join(", ")
    });
    let parts: Option<Vec<_>> = list.into_iter().map(part).collect();
    let first_column = parts
        .as_ref()
        .and_then(|parts| parts.first())
        .map(|part| table.columns[part.column].name.clone());
    let name = if head.has(&["primary"]) {
        "PRIMARY".to_owned()
    } else {
        name.or(first_column).or_else(|| expression.as_ref().map(|_| "functional_index".into()))?
    };

    if head.has(&["foreign"]) {
        let parts = parts.as_ref()?;
        let parent = rest.after(&["references"]).and_then(|mut it| it.table_name(&table.database));
        table.foreign_keys.push(ForeignKey {
            is_to_itself: parent
                .is_some_and(|(database, name)| (&*database, &*name) == table.identity()),
            name: name.clone(),
            columns: parts.iter().map(|part| part.column).collect(),
        });
        if table.usable_indexes().any(|(_, key)| key.starts_with(parts)) {
            return Some(());
        }
    }
    let is_plain = ![
        head.has(&["fulltext"]),
        head.has(&["spatial"]),
        rest.has(&["invisible"]),
        rest.has(&["ignored"]),
    ]
    .contains(&true);
    let hashed = rest.has(&["using", "hash"]);
    let comment = rest.after(&["comment"]).and_then(|mut it| it.name()).unwrap_or_default();
    let comment = comment.replace("''", "'").replace(r"\\", r"\");
    let unique = head.has(&["primary"]) || head.has(&["unique"]);
    table.indexes.push(Index {
        name,
        unique,
        parts: if is_plain { parts } else { None },
        expression: if is_plain { expression } else { None },
        hashed,
        comment,
    });
    Some(())
}
