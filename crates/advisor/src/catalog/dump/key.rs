//! Reads keys, and names and drops them where a server does so unasked.

use slowlens_fingerprint::Token;

use super::cursor::Cursor;
use super::definition::TableDefinition;
use crate::catalog::Index;

const KEY_WORDS: [&str; 9] =
    ["primary", "unique", "key", "index", "fulltext", "spatial", "constraint", "foreign", "check"];

#[derive(Clone, Debug, Default)]
pub(super) struct DefinedKey {
    /// Without its parts.
    pub index: Index,
    pub parts: Vec<DefinedPart>,
    /// Neither FULLTEXT nor SPATIAL.
    pub is_tree: bool,
    pub is_hidden: bool,
    /// Whether the server made it for a foreign key.
    pub is_implicit: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct DefinedPart {
    /// `None` for an expression.
    pub column: Option<String>,
    pub prefix: Option<u32>,
    pub descending: bool,
}

#[derive(Clone, Debug)]
pub(super) struct DefinedForeignKey {
    pub name: String,
    pub is_to_itself: bool,
    pub columns: Vec<String>,
}

/// Whether an item of a table's definition is anything but a column.
pub(super) fn is_key(mut item: Cursor<'_>) -> bool {
    item.take_any(&KEY_WORDS) || item.take(&["period", "for"]) || item.take(&["vector", "key"])
}

/// `[CONSTRAINT name] [UNIQUE | PRIMARY | FOREIGN | ...] KEY [name] (parts) [options]`
pub(super) fn add(table: &mut TableDefinition, item: Cursor<'_>) -> Option<()> {
    let open = item.0.iter().position(|token| token.is("("))?;
    let (head, mut rest) = (Cursor(&item.0[..open]), Cursor(&item.0[open..]));
    if head.has(&["check"]) || head.has(&["period", "for"]) {
        return None;
    }
    let list = rest.list()?;
    let expression = { *list.first()? }
        .list()
        .map(|expression| expression.iter().map(|part| part.text()).collect::<Vec<_>>().join(", "));
    let part = |mut part: Cursor<'_>| DefinedPart {
        column: part.name(),
        prefix: part.list().and_then(|length| length.first()?.number()?.try_into().ok()),
        descending: part.take(&["desc"]),
    };
    let comment = rest.after(&["comment"]).and_then(|mut it| it.name()).unwrap_or_default();
    let is_primary = head.has(&["primary"]);
    let key = DefinedKey {
        index: Index {
            unique: is_primary || head.has(&["unique"]),
            hashed: rest.has(&["using", "hash"]),
            comment: comment.replace("''", "'").replace(r"\\", r"\"),
            expression,
            ..Index::default()
        },
        parts: list.into_iter().map(part).collect(),
        is_tree: !head.has(&["fulltext"])
            && !head.has(&["spatial"])
            && !head.has(&["vector", "key"]),
        is_hidden: rest.has(&["invisible"]) || rest.has(&["ignored"]) && !rest.has(&["not"]),
        is_implicit: head.has(&["foreign"]),
    };
    let before_type = head.0.split(|token| token.is("using")).next()?;
    let is_name =
        |token: &&Token<'_>| !token.is_any(&KEY_WORDS) && !token.is_any(&["if", "not", "exists"]);
    let mut names = before_type.iter().filter(is_name).filter_map(|it| Cursor(&[*it]).name());
    let name = match key.is_implicit {
        _ if is_primary => Some("PRIMARY".to_owned()),
        true => names.next(),
        false => names.next_back(),
    };
    if key.is_implicit {
        let parent =
            rest.after(&["references"]).and_then(|mut it| it.table_name(&table.table.database));
        let number = table.foreign_keys.len() + 1;
        table.foreign_keys.push(DefinedForeignKey {
            name: name.clone().unwrap_or_else(|| format!("{}_ibfk_{number}", table.table.name)),
            is_to_itself: parent.is_some_and(|(db, name)| (&*db, &*name) == table.table.identity()),
            columns: key.parts.iter().filter_map(|part| part.column.clone()).collect(),
        });
    }
    insert(table, name, key)
}

/// For `PRIMARY KEY` or `UNIQUE` in the definition of a column.
pub(super) fn add_to_column(table: &mut TableDefinition, column: String, is_primary: bool) {
    let key = DefinedKey {
        index: Index { unique: true, ..Index::default() },
        parts: vec![DefinedPart { column: Some(column), ..DefinedPart::default() }],
        is_tree: true,
        ..DefinedKey::default()
    };
    insert(table, is_primary.then(|| "PRIMARY".into()), key);
}

fn insert(table: &mut TableDefinition, name: Option<String>, mut key: DefinedKey) -> Option<()> {
    // A foreign key has an index of its own only while no other serves it.
    if key.is_implicit && table.keys.iter().any(|known| known.serves(&key)) {
        return None;
    }
    table.keys.retain(|known| !known.is_implicit || !key.serves(known));
    key.index.name = match name {
        Some(name) => table.key(&name).is_none().then_some(name)?,
        None => {
            let stem = key.parts.first()?.column.as_deref().unwrap_or("functional_index");
            let numbered = (2..100).map(|number| format!("{stem}_{number}"));
            [stem.to_owned()].into_iter().chain(numbered).find(|name| table.key(name).is_none())?
        }
    };
    table.keys.push(key);
    Some(())
}

impl DefinedKey {
    fn serves(&self, implicit: &Self) -> bool {
        let matches = |(own, wanted): (&DefinedPart, &DefinedPart)| {
            own.prefix.is_none() && wanted.column.as_ref().is_some_and(|name| own.is(name))
        };
        self.is_tree
            && self.parts.len() >= implicit.parts.len()
            && self.parts.iter().zip(&implicit.parts).all(matches)
    }
}

impl DefinedPart {
    pub fn is(&self, column: &str) -> bool {
        self.column.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(column))
    }
}
