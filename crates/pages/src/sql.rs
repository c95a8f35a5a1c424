//! Lays a statement out in lines and tells its parts apart. Only white space between tokens changes.

use slowlens_fingerprint::{Lexer, Token, TokenKind};
use slowlens_report::{Script, is_keyword};

/// A statement that is no longer reads well on one line.
const ONE_LINE_BYTES: usize = 90;
const MAX_INDENT: usize = 8;
#[rustfmt::skip]
const KEYWORDS: [&str; 78] = [
    "add", "algorithm", "all", "alter", "and", "as", "asc", "begin", "between", "by", "call", "case", "commit", "create",
    "cross", "delete", "desc", "distinct", "drop", "duplicate", "else", "end", "except", "exists", "false", "for", "force",
    "from", "group", "having", "ignore", "in", "index", "inner", "insert", "intersect", "interval", "into", "is", "join",
    "key", "left", "like", "limit", "lock", "natural", "not", "null", "offset", "on", "or", "order", "outer", "over",
    "partition", "recursive", "regexp", "replace", "returning", "right", "rollback", "select", "session", "set", "show",
    "straight_join", "table", "then", "true", "union", "unique", "update", "use", "using", "values", "when", "where", "with",
];
#[rustfmt::skip]
const CLAUSES: [&str; 14] = [
    "select", "from", "where", "group", "having", "order", "limit", "union", "except", "intersect", "set", "values",
    "window", "returning",
];
const JOINS: [&str; 8] =
    ["join", "left", "right", "inner", "cross", "natural", "outer", "straight_join"];

pub(crate) struct Code {
    /// Each with its class in the styles, which is empty for plain text.
    pub pieces: Vec<(&'static str, String)>,
}

/// What is known inside one pair of brackets.
#[derive(Clone, Copy)]
struct Bracket {
    is_query: bool,
    in_between: bool,
}

impl Code {
    pub fn formatted(sql: &str) -> Self {
        let tokens: Vec<_> = Lexer::new(sql.as_bytes()).collect();
        let is_long = sql.len() > ONE_LINE_BYTES
            && tokens.iter().take(3).any(|token| {
                token.is_any(&["select", "insert", "replace", "update", "delete", "with"])
            });
        let mut scopes = vec![Bracket { is_query: true, in_between: false }];
        Self::new(sql, &tokens, |at, gap| {
            let (token, before) = (&tokens[at], at.checked_sub(1).map(|at| &tokens[at]));
            let depth = scopes.iter().filter(|scope| scope.is_query).count().saturating_sub(1);
            let indent = scopes.last_mut().and_then(|scope| scope.indent_before(&tokens, at));
            if token.is("(") {
                let is_query =
                    tokens.get(at + 1).is_some_and(|next| next.is_any(&["select", "with"]));
                scopes.push(Bracket { is_query, in_between: false });
            } else if token.is(")") && scopes.len() > 1 {
                scopes.pop();
            }
            let ends_line = before.is_some_and(|before| {
                before.kind == TokenKind::Comment && !before.text.starts_with(b"/*")
            });
            match if is_long { indent } else { None }.or(ends_line.then_some(0)) {
                _ if at == 0 => String::new(),
                Some(indent) => format!("\n{}", "  ".repeat((2 * depth + indent).min(MAX_INDENT))),
                None if is_long && !gap.is_empty() => " ".to_owned(),
                None => gap.to_owned(),
            }
        })
    }

    /// What the Copy button gives is what is shown.
    pub fn of_script(Script { lead, sql, end }: Script) -> Self {
        let mut pieces = Vec::from_iter((!lead.is_empty()).then_some(("c", lead)));
        pieces.extend(Self::formatted(&sql).pieces);
        pieces.push(("", end.to_owned()));
        Self { pieces }
    }

    pub fn as_written(sql: &str) -> Self {
        Self::new(sql, &Lexer::new(sql.as_bytes()).collect::<Vec<_>>(), |_, gap| gap.to_owned())
    }

    /// `space` gives what stands before each token, from what stood there.
    fn new(sql: &str, tokens: &[Token<'_>], mut space: impl FnMut(usize, &str) -> String) -> Self {
        let (mut code, mut end) = (Self { pieces: Vec::new() }, 0);
        for (at, token) in tokens.iter().enumerate() {
            let look = match token.kind {
                _ if token.is_comment() => "c",
                TokenKind::String | TokenKind::Number => "v",
                TokenKind::Symbol if token.is("?") => "v",
                TokenKind::Word
                    if token.is_any(&KEYWORDS) && !(at > 0 && tokens[at - 1].is(".")) =>
                {
                    "k"
                }
                _ => "",
            };
            let space = space(at, sql.get(end..token.start).unwrap_or(" "));
            let text = String::from_utf8_lossy(token.text);
            match code.pieces.last_mut() {
                Some((last, piece)) if *last == look => piece.extend([&*space, &text]),
                Some((_, piece)) => {
                    *piece += &space;
                    code.pieces.push((look, text.into_owned()));
                }
                None => code.pieces.push((look, text.into_owned())),
            }
            end = token.end();
        }
        code
    }
}

impl Bracket {
    /// How far the token is indented, if it starts a line.
    fn indent_before(&mut self, tokens: &[Token<'_>], at: usize) -> Option<usize> {
        let is =
            |at: usize, words: &[&str]| tokens.get(at).is_some_and(|token| token.is_any(words));
        let (token, before) = (&tokens[at], at.wrapping_sub(1));
        let ends_between = token.is("and") && std::mem::take(&mut self.in_between);
        self.in_between |= token.is("between");
        let is_call =
            tokens.get(at + 1).is_some_and(|next| next.is("(") && next.start == token.end());
        let starts_clause =
            is_keyword(tokens, at, &CLAUSES) || token.is("on") && is(at + 1, &["duplicate"]);
        let starts_join = token.is_any(&JOINS) && !is(before, &JOINS) && !is_call;
        if !self.is_query || ends_between || is(before, &[".", "delete", "character", "for"]) {
            None
        } else if starts_clause || starts_join {
            Some(0)
        } else {
            token.is_any(&["and", "or"]).then_some(1)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(sql: &str) -> String {
        Code::formatted(sql).pieces.into_iter().map(|(_, text)| text).collect()
    }

    #[test]
    fn a_long_statement_gets_a_line_for_each_clause() {
        let sql = "select left(a, 2),\n b from t left outer join u on t.order = u.k where c between 1 and 2 and (d or e = 'x  from') \
                   and f in (select g from v -- why\n ) order by a";
        let expected = "select left(a, 2), b\nfrom t\nleft outer join u on t.order = u.k\nwhere c between 1 and 2\n  and (d or e = 'x  from')\n  \
                        and f in (\n    select g\n    from v -- why\n    )\norder by a";
        assert_eq!(text(sql), expected);
        assert_eq!(text("SELECT a FROM t WHERE b = 'é"), "SELECT a FROM t WHERE b = 'é");
    }
}
