//! The tables of a FROM clause, and how each is joined.

use super::token::{Span, Token, bracketed, find, is_query, outermost};
use crate::{Explained, Table};

pub(crate) struct Source<'a> {
    /// The table's name, alias and index hints.
    pub span: Span<'a>,
    /// The name that qualifies its columns.
    pub alias: String,
    /// `None` for a view, a derived table or a common table expression.
    pub table: Option<&'a Table>,
    pub join: Join,
    pub on: Span<'a>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Join {
    /// Also the first table, and one after a comma.
    Inner,
    Left,
    /// RIGHT, NATURAL, STRAIGHT_JOIN, USING, or a part of a bracketed join.
    Other,
}

/// What the names in a statement's FROM clauses stand for.
pub(super) struct Tables<'a> {
    explained: &'a Explained,
    /// Common table expressions, which hide base tables of the same name.
    shadows: Vec<String>,
}

const JOIN_WORDS: [&str; 9] =
    [",", "join", "inner", "cross", "left", "right", "outer", "natural", "straight_join"];

impl<'a> Tables<'a> {
    pub fn of(tokens: Span, explained: &'a Explained) -> Self {
        let defined = |at: usize| {
            let columns = tokens.get(at + 1).filter(|next| next.is("(")).map(|open| open.reach + 1);
            match tokens.get(at + 1 + columns.unwrap_or(0)..)? {
                [word, open, ..] if word.is("as") && open.is("(") => tokens[at].name(),
                _ => None,
            }
        };
        Self { explained, shadows: (0..tokens.len()).filter_map(defined).collect() }
    }

    fn named(&self, database: Option<String>, table: &str) -> Option<&'a Table> {
        if database.is_none() && self.shadows.iter().any(|name| name.eq_ignore_ascii_case(table)) {
            return None;
        }
        let mut known = self.explained.tables.iter();
        known.find(|(name, _)| name.database == database && name.table == table).map(|(_, t)| &**t)
    }
}

pub(super) fn sources<'a>(from: Span<'a>, tables: &Tables<'a>) -> Vec<Source<'a>> {
    let joins = |at: usize| {
        let is_function = from[at].is_any(&["left", "right"])
            && from.get(at + 1).is_some_and(|next| next.is("("));
        let in_hint = at > 0 && from[at - 1].is("for");
        from[at].is_any(&JOIN_WORDS) && !is_function && !in_hint
    };
    let (mut sources, mut start, mut join) = (Vec::new(), 0, Join::Inner);
    for at in outermost(from).filter(|&at| joins(at)).chain([from.len()]) {
        if start < at {
            read(&from[start..at], join, tables, &mut sources);
            join = Join::Inner;
        }
        start = at + 1;
        match from.get(at) {
            Some(word) if word.is("left") && join == Join::Inner => join = Join::Left,
            Some(word) if word.is_any(&["right", "natural", "straight_join"]) => join = Join::Other,
            _ => {}
        }
    }
    sources
}

fn read<'a>(item: Span<'a>, join: Join, tables: &Tables<'a>, found: &mut Vec<Source<'a>>) {
    let (mut span, rest) = item.split_at(find(item, &["on", "using"]).unwrap_or(item.len()));
    let (join, on) = match rest {
        [word, on @ ..] if word.is("on") => (join, on),
        [] => (join, rest),
        _ => (Join::Other, &rest[..0]),
    };
    while let [modifier, rest @ ..] = span
        && modifier.is_any(&["low_priority", "ignore", "lateral"])
    {
        span = rest;
    }
    if let Some(nested) = bracketed(span).filter(|inside| !is_query(inside)) {
        found
            .extend(sources(nested, tables).into_iter().map(|s| Source { join: Join::Other, ..s }));
        found.push(Source { span, alias: String::new(), table: None, join: Join::Other, on });
        return;
    }
    let (database, name, rest) = match span {
        [database, dot, name, rest @ ..] if dot.is(".") => (database.name(), name.name(), rest),
        [first, rest @ ..] => (None, first.name(), rest.get(first.reach..).unwrap_or_default()),
        [] => return,
    };
    let alias = outermost(rest).map(|at| &rest[at]).find(|t| !t.is_any(&["partition", "(", "as"]));
    let alias = alias.filter(|word| !word.is_any(&["use", "force", "ignore", "for"]));
    found.push(Source {
        span,
        table: name.as_ref().and_then(|name| tables.named(database, name)),
        alias: alias.and_then(Token::name).or(name).unwrap_or_default(),
        join,
        on,
    });
}
