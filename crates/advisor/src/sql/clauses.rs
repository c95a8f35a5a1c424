//! Where the clauses of one SELECT, UPDATE or DELETE stand. The syntax tree keeps no keywords.

use super::Explainable;
use super::span::{Excerpt, Span, find, outermost};

const MODIFIERS: [&str; 11] = [
    "all",
    "distinct",
    "distinctrow",
    "high_priority",
    "straight_join",
    "sql_small_result",
    "sql_big_result",
    "sql_buffer_result",
    "sql_cache",
    "sql_no_cache",
    "sql_calc_found_rows",
];

/// A clause that is absent is empty, and none has its keyword.
#[derive(Clone, Debug, Default)]
pub(crate) struct Clauses {
    /// From the verb to the end of the last clause.
    pub whole: Excerpt,
    /// Like DISTINCT.
    pub modifiers: Excerpt,
    pub list: Excerpt,
    pub from: Excerpt,
    /// The assignments of an UPDATE.
    pub set: Excerpt,
    pub filter: Excerpt,
    pub group: Excerpt,
    pub having: Excerpt,
    pub order: Excerpt,
    pub limit: Excerpt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LimitClause {
    pub offset: u64,
    pub rows: u64,
}

impl Clauses {
    /// `verb` is the position of the SELECT, UPDATE or DELETE.
    pub fn at(statement: &Explainable, verb: usize) -> Self {
        let rest = statement.tokens.get(verb..).unwrap_or_default();
        let next_is = |at: usize, words| rest.get(at + 1).is_some_and(|next| next.is_any(words));
        let ends = |&at: &usize| {
            rest[at].is_any(&[")", "union", "except", "intersect", "returning"])
                || rest[at].is("on") && next_is(at, &["duplicate"])
        };
        let length = outermost(rest).find(ends).unwrap_or(rest.len());
        let opens_clause = |&at: &usize| {
            at == 0
                || rest[at].is_any(&["from", "where", "having", "window", "limit", "set", "lock"])
                || rest[at].is("for") && next_is(at, &["update", "share"])
                // An index hint can say FOR ORDER BY.
                || rest[at].is_any(&["group", "order"]) && !rest[at - 1].is("for")
        };
        let starts: Vec<usize> = outermost(&rest[..length]).filter(opens_clause).collect();
        let clause = |word: &str, words: usize| {
            let nth = starts.iter().position(|&at| rest[at].is(word));
            let end = |nth: usize| starts.get(nth + 1).copied().unwrap_or(length);
            nth.map_or(0..0, |nth| verb + starts[nth] + words..verb + end(nth))
        };
        let list = clause("select", 1);
        let modifiers = statement.excerpt(list.clone());
        let modifiers = modifiers.iter().take_while(|token| {
            token.is_any(&MODIFIERS) || token.kind == slowlens_fingerprint::TokenKind::Comment
        });
        let first_item = list.start + modifiers.count();
        let updates = rest.first().is_some_and(|verb| verb.is("update"));
        Self {
            whole: statement.excerpt(verb..verb + length),
            modifiers: statement.excerpt(list.start..first_item),
            list: statement.excerpt(first_item..list.end),
            from: statement.excerpt(clause(if updates { "update" } else { "from" }, 1)),
            set: statement.excerpt(clause("set", 1)),
            filter: statement.excerpt(clause("where", 1)),
            group: statement.excerpt(clause("group", 2)),
            having: statement.excerpt(clause("having", 1)),
            order: statement.excerpt(clause("order", 2)),
            limit: statement.excerpt(clause("limit", 1)),
        }
    }
}

impl LimitClause {
    /// The outermost one.
    pub fn of(statement: &Explainable) -> Option<Self> {
        Self::read(&statement.tokens[find(&statement.tokens, &["limit"])? + 1..])
    }

    /// `clause` starts after the keyword.
    pub fn read(clause: Span) -> Option<Self> {
        let number = |at: usize| clause.get(at)?.text.parse().ok();
        Some(match clause.get(1) {
            Some(token) if token.is(",") => Self { offset: number(0)?, rows: number(2)? },
            Some(token) if token.is("offset") => Self { offset: number(2)?, rows: number(0)? },
            _ => Self { offset: 0, rows: number(0)? },
        })
    }

    /// The rows that must be found, with those that are skipped.
    pub fn end(self) -> u64 {
        self.offset.saturating_add(self.rows)
    }
}

/// A term of ORDER BY without its ASC or DESC, and whether it descends.
pub(crate) fn without_direction(term: Span<'_>) -> (Span<'_>, bool) {
    match term {
        [term @ .., last] if last.is_any(&["asc", "desc"]) => (term, last.is("desc")),
        term => (term, false),
    }
}
