//! A sample cut into query blocks, clauses and conditions, all of which point into its own text.
//! A syntax tree would print the statement anew; this lets a rewrite change one part and leave
//! the rest as it was logged.

mod comparison;
mod from;
pub(crate) mod token;

pub(crate) use comparison::{Comparison, Operator, Test};
pub(crate) use from::{Join, Source};
use slowlens_fingerprint::TokenKind;
use token::{Span, bare, bytes, outermost, split};

use crate::{Column, Explained, Table};

/// Each block and condition is compared with the others, so a generated giant is cut short.
const MAX_BLOCKS: usize = 200;

/// One SELECT, UPDATE or DELETE. A clause that is absent is empty, and none has its keyword.
pub(crate) struct Block<'a> {
    /// From the verb to the end of the last clause.
    pub whole: Span<'a>,
    /// The select list, with modifiers such as DISTINCT.
    pub list: Span<'a>,
    pub from: Span<'a>,
    pub filter: Span<'a>,
    pub group: Span<'a>,
    pub order: Span<'a>,
    pub limit: Span<'a>,
    pub sources: Vec<Source<'a>>,
}

/// A column of a base table, where a statement names it.
#[derive(Clone, Copy)]
pub(crate) struct Field<'a> {
    pub span: Span<'a>,
    /// The table's name in the plan.
    pub alias: &'a str,
    pub table: &'a Table,
    pub position: usize,
}

/// In the order of their verbs, so a block comes after those around it.
pub(crate) fn blocks<'a>(tokens: Span<'a>, explained: &'a Explained) -> Vec<Block<'a>> {
    let starts = (0..tokens.len()).filter(|&at| {
        let follows_word = at > 0 && tokens[at - 1].kind == TokenKind::Word;
        tokens[at].is("select") || tokens[at].is_any(&["update", "delete"]) && !follows_word
    });
    let tables = from::Tables::of(tokens, explained);
    starts.take(MAX_BLOCKS).map(|at| Block::read(&tokens[at..], &tables)).collect()
}

impl<'a> Block<'a> {
    fn read(rest: Span<'a>, tables: &from::Tables<'a>) -> Self {
        let ends = |&at: &usize| {
            rest[at].is_any(&[")", ";", "union", "except", "intersect", "returning"])
                || rest[at].is("on") && rest.get(at + 1).is_some_and(|next| next.is("duplicate"))
        };
        let whole = &rest[..outermost(rest).find(ends).unwrap_or(rest.len())];
        let opens_clause = |&at: &usize| {
            let next = |words| whole.get(at + 1).is_some_and(|next| next.is_any(words));
            match &*whole[at].text.to_ascii_lowercase() {
                _ if whole[at].kind != TokenKind::Word => false,
                "from" | "where" | "having" | "window" | "limit" | "set" | "lock" | "fetch" => true,
                "for" => next(&["update", "share"]),
                // An index hint can say FOR ORDER BY.
                "group" | "order" => at > 0 && !whole[at - 1].is("for"),
                _ => at == 0,
            }
        };
        let starts: Vec<usize> = outermost(whole).filter(opens_clause).collect();
        let clause = |word: &str, words: usize| -> Span<'a> {
            let Some(nth) = starts.iter().position(|&at| whole[at].is(word)) else { return &[] };
            let end = starts.get(nth + 1).copied().unwrap_or(whole.len());
            whole.get(starts[nth] + words..end).unwrap_or_default()
        };
        let mut from = clause(if whole[0].is("update") { "update" } else { "from" }, 1);
        if let Some(at) = token::find(from, &["using", "join"])
            && whole[0].is("delete")
            && from[at].is("using")
        {
            from = &from[at + 1..];
        }
        Self {
            whole,
            list: clause("select", 1),
            from,
            filter: clause("where", 1),
            group: clause("group", 2),
            order: clause("order", 2),
            limit: clause("limit", 1),
            sources: from::sources(from, tables),
        }
    }

    pub fn contains(&self, span: Span) -> bool {
        bytes(self.whole).contains(&bytes(span).start)
    }

    /// The WHERE clause and each ON clause.
    pub fn conditions(&self) -> impl Iterator<Item = Span<'a>> {
        let joins = self.sources.iter().map(|source| source.on);
        joins.chain([self.filter]).filter(|span| !span.is_empty())
    }

    /// The column of one of this block's tables that the span names, and nothing else.
    pub fn field(&'a self, span: Span<'a>) -> Option<Field<'a>> {
        let span = bare(span);
        let (qualifier, name) = match span {
            [name] => (None, name),
            [table, dot, name] if dot.is(".") => (Some(table.name()?), name),
            [_, first, table, dot, name] if first.is(".") && dot.is(".") => {
                (Some(table.name()?), name)
            }
            _ => return None,
        };
        let name = name.name()?;
        let mut fields = self.sources.iter().filter_map(|source| {
            let named = qualifier.as_ref().is_none_or(|q| q.eq_ignore_ascii_case(&source.alias));
            let table = source.table.filter(|_| named)?;
            Some(Field { span, alias: &source.alias, table, position: table.column(&name)? })
        });
        fields.next().filter(|_| fields.next().is_none())
    }

    /// The columns of this block's tables in an expression.
    pub fn fields(&'a self, span: Span<'a>) -> Vec<Field<'a>> {
        names(span).into_iter().filter_map(|name| self.field(name)).collect()
    }
}

impl<'a> Field<'a> {
    pub fn column(&self) -> &'a Column {
        &self.table.columns[self.position]
    }

    pub fn is(&self, other: &Field) -> bool {
        self.alias == other.alias && self.position == other.position
    }

    /// Like `shop.clients.status`, for sentences.
    pub fn label(&self) -> String {
        format!("{}.{}", self.table.label(), self.column().name)
    }
}

/// Whatever may name a column in an expression, with its qualifiers. Most keywords are among them.
pub(crate) fn names(span: Span<'_>) -> Vec<Span<'_>> {
    let (mut names, mut at) = (Vec::new(), 0);
    while at < span.len() {
        let start = at;
        at += 1;
        if !matches!(span[start].kind, TokenKind::Word | TokenKind::QuotedName) {
            continue;
        }
        while at + 1 < span.len() && span[at].is(".") {
            at += 2;
        }
        // Functions, units and types may be spelled like a column: `DATE(`, `1 DAY`, `AS DATE`.
        let is_syntax = span.get(at).is_some_and(|next| next.is("("))
            || start > 0 && (span[start - 1].is("as") || span[start - 1].kind == TokenKind::Number);
        if !is_syntax || at > start + 1 {
            names.push(&span[start..at]);
        }
    }
    names
}

/// The operands of the ANDs of a condition, however they are bracketed.
pub(crate) fn conjuncts(condition: Span<'_>) -> Vec<Span<'_>> {
    let inside = bare(condition);
    if token::find(inside, &["or", "xor", "||"]).is_some() {
        return vec![condition];
    }
    match &split(inside, &["and", "&&"])[..] {
        [[]] => Vec::new(),
        [_] => vec![condition],
        parts => parts.iter().flat_map(|part| conjuncts(part)).collect(),
    }
}
