//! Names the tables that a statement reads or writes.

use crate::{Lexer, Token, TokenKind};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TableName {
    /// `None` where the statement leaves it to the connection's database.
    pub database: Option<String>,
    pub table: String,
}

/// What is known inside one pair of brackets.
#[derive(Clone, Copy, Default)]
struct Brackets {
    /// A FROM here names tables, unlike that of `EXTRACT(DAY FROM d)`.
    is_query: bool,
    /// A comma here is followed by another table.
    in_table_list: bool,
}

const CLAUSES: [&str; 17] = [
    "where",
    "group",
    "having",
    "order",
    "limit",
    "window",
    "union",
    "except",
    "intersect",
    "set",
    "values",
    "into",
    "duplicate",
    "returning",
    "procedure",
    "select",
    ";",
];

/// Words that may stand between a keyword and its table.
const MODIFIERS: [&str; 14] = [
    "low_priority",
    "high_priority",
    "delayed",
    "ignore",
    "quick",
    "into",
    "table",
    "tables",
    "if",
    "not",
    "exists",
    "lateral",
    "temporary",
    "only",
];

/// The tables in order of first mention, without aliases, derived tables and common table
/// expressions. Tokens are enough for this, so it works on SQL that is cut short or invalid.
pub fn tables(sql: &[u8]) -> Vec<TableName> {
    let plain = without_ansi_quotes(sql);
    let tokens = code(plain.as_deref().unwrap_or(sql));
    let (places, common_tables) = table_places(&tokens);
    let mut seen = std::collections::HashSet::new();
    let mut found: Vec<_> = places.into_iter().filter_map(|at| table_at(&tokens[at..])).collect();
    found.retain(|name| {
        (name.database.is_some() || !common_tables.contains(&name.table))
            && seen.insert((name.database.clone(), name.table.clone()))
    });
    found
}

/// The statement with backticks for its double quotes, if it was written for `ANSI_QUOTES`. No log
/// records the mode, but it shows in double quotes where only a table can stand.
pub(crate) fn without_ansi_quotes(sql: &[u8]) -> Option<Vec<u8>> {
    memchr::memchr(b'"', sql)?;
    let tokens = code(sql);
    let is_quoted = |token: &Token<'_>| token.kind == TokenKind::String && token.text[0] == b'"';
    let quotes_table = |&at: &usize| match &tokens[at..] {
        [database, dot, table, ..] if dot.is(".") => is_quoted(database) || is_quoted(table),
        name => is_quoted(&name[0]),
    };
    table_places(&tokens).0.iter().any(quotes_table).then_some(())?;
    let (mut plain, mut copied) = (Vec::with_capacity(sql.len()), 0);
    for token in tokens.iter().filter(|token| is_quoted(token)) {
        let name =
            String::from_utf8_lossy(token.unquoted()).replace("\"\"", "\"").replace('`', "``");
        plain.extend([&sql[copied..token.start], b"`", name.as_bytes(), b"`"].concat());
        copied = token.end();
    }
    plain.extend_from_slice(&sql[copied..]);
    Some(plain)
}

fn code(sql: &[u8]) -> Vec<Token<'_>> {
    Lexer::new(sql).filter(|token| !token.is_comment()).collect()
}

/// Where the name of each table starts, and the names of the common table expressions.
fn table_places(tokens: &[Token<'_>]) -> (Vec<usize>, Vec<String>) {
    let is = |at: usize, words: &[&str]| tokens.get(at).is_some_and(|token| token.is_any(words));
    let mut found = Vec::new();
    let mut common_tables = Vec::new();
    let (mut scope, mut outer_scopes) = (Brackets::default(), Vec::new());
    let mut expects_table = false;
    // The verb of the statement, which follows any WITH clause.
    let mut verb = 0;

    for (at, token) in tokens.iter().enumerate() {
        let before = at.wrapping_sub(1);
        if is(before, &[";"])
            || is(verb, &["with", "explain"])
                && outer_scopes.is_empty()
                && token.is_any(&["select", "update", "delete", "insert"])
        {
            verb = at;
        }
        if token.is("(") {
            outer_scopes.push(scope);
            scope = Brackets { is_query: false, in_table_list: expects_table };
        } else if token.is(")") {
            scope = outer_scopes.pop().unwrap_or_default();
            expects_table = false;
        } else if expects_table && !token.is_any(&["select", "with", "values"]) {
            if !token.is_any(&MODIFIERS) {
                let is_function = scope.is_query && is(at + 1, &["("]);
                if !is_function && !token.is("dual") {
                    found.push(at);
                }
                expects_table = false;
            }
        } else if is(before, &[".", "for"]) {
            // A column that is spelled like a keyword, FOR UPDATE, or an index hint's FOR JOIN.
        } else if token.is(",") {
            expects_table = scope.in_table_list;
        } else if token.is_any(&["select", "with"]) || at == verb && token.is("delete") {
            scope = Brackets { is_query: true, in_table_list: false };
            expects_table = false;
        } else if token.is("from") && scope.is_query || at == verb && token.is("update") {
            (scope.in_table_list, expects_table) = (true, true);
        } else if token.is_any(&CLAUSES) {
            (scope.in_table_list, expects_table) = (false, false);
        } else if token.is_any(&["table", "tables"])
            && !is(verb, &["show", "flush", "unlock", "grant"])
        {
            scope.in_table_list = !is(verb, &["alter", "create", "load"]);
            expects_table = true;
        } else if is(before, &["with", "recursive", ","]) && defines_common_table(&tokens[at + 1..])
        {
            common_tables.extend(token.name());
        } else {
            expects_table = token.is_any(&["join", "straight_join"]) && scope.in_table_list
                || at == verb
                    && token.is_any(&["insert", "replace", "truncate", "describe", "desc"])
                || token.is("on")
                    && is(verb, &["create", "drop"])
                    && is(at.wrapping_sub(2), &["index"])
                || token.is("table") && is(before, &["create"])
                || token.is("from")
                    && is(before, &["columns", "fields", "index", "indexes", "keys"]);
        }
    }
    (found, common_tables)
}

fn table_at(tokens: &[Token<'_>]) -> Option<TableName> {
    match tokens {
        [database, dot, table, ..] if dot.is(".") => {
            Some(TableName { database: database.name(), table: table.name()? })
        }
        _ => Some(TableName { database: None, table: tokens.first()?.name()? }),
    }
}

/// Whether `[(columns)] AS (` follows.
fn defines_common_table(tokens: &[Token<'_>]) -> bool {
    let columns = match tokens.first() {
        Some(token) if token.is("(") => {
            tokens.iter().take(512).position(|token| token.is(")")).map_or(0, |at| at + 1)
        }
        _ => 0,
    };
    matches!(&tokens[columns..], [word, open, ..] if word.is("as") && open.is("("))
}
