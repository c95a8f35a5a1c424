//! Hands a vetted statement to `sqlparser`, adapted where that would misread MySQL.

use slowlens_fingerprint::{Lexer, Token, TokenKind};
use sqlparser::ast::{self, Expr, Statement, Value};
use sqlparser::dialect::MySqlDialect;
use sqlparser::parser::Parser;

use crate::Explainable;
use crate::sql::{Piece, print};

/// A chain like `1 + 1 + ...` makes a tree as deep as it is long, and trees are dropped by
/// recursion. Lists of values are flat, and do not count.
const MAX_OPERATORS_AND_NAMES: usize = 3000;

/// The strings of a statement. The parser sees only their numbers, so no value is changed by
/// being unescaped and printed again.
pub(super) struct Strings(Vec<String>);

pub(super) fn parse(statement: &Explainable) -> Option<(ast::Query, Strings)> {
    let pieces = &statement.pieces;
    let flat = |piece: &Piece| {
        matches!(piece.kind, TokenKind::String | TokenKind::Number) || piece.is(",")
    };
    if pieces.iter().filter(|piece| !flat(piece)).count() > MAX_OPERATORS_AND_NAMES {
        return None;
    }
    let mut strings: Vec<String> = Vec::new();
    let mut adapted: Vec<Piece> = Vec::new();
    let mut comma_joins = false;
    for (at, piece) in pieces.iter().enumerate() {
        let next = pieces.get(at + 1);
        let marks_string = piece.is("binary") && next.is_some_and(|n| n.kind == TokenKind::String);
        let is_bits = piece.kind == TokenKind::Number && piece.text.contains(['x', 'b']);
        if piece.kind == TokenKind::String || marks_string || is_bits {
            match strings.last_mut() {
                // Strings that stand side by side are one value.
                Some(last) if adapted.last().is_some_and(|p| p.kind == TokenKind::String) => {
                    *last = format!("{} {}", std::mem::take(last), piece.text);
                }
                _ => {
                    adapted.push(Piece::new(TokenKind::String, format!("'{}'", strings.len())));
                    strings.push(piece.text.clone());
                }
            }
        } else if piece.is("||") && !statement.mode.pipes_as_concat {
            adapted.push(Piece::new(TokenKind::Word, "OR"));
        } else if piece.is("(")
            && at > 0
            && pieces[at - 1].is("join")
            && lists_tables(&pieces[at..])
        {
            comma_joins = true;
            adapted.push(piece.clone());
        } else if comma_joins && piece.is_any(&[",", ")"]) {
            // The parser does not know `JOIN (a, b)`.
            comma_joins = piece.is(",");
            adapted.push(if comma_joins {
                Piece::new(TokenKind::Word, "JOIN")
            } else {
                piece.clone()
            });
        } else if piece.is("&&") {
            adapted.push(Piece::new(TokenKind::Word, "AND"));
        } else if piece.is("mod") && !next.is_some_and(|next| next.is("(")) {
            adapted.push(Piece::new(TokenKind::Symbol, "%"));
        } else if piece.is("xor") || piece.is("binary") && !(at > 0 && pieces[at - 1].is("as")) {
            // The parser gives these the wrong precedence, and no error.
            return None;
        } else if piece.kind != TokenKind::Comment {
            adapted.push(piece.clone());
        }
    }
    match Parser::parse_sql(&MySqlDialect {}, &print(&adapted)).ok()?.pop()? {
        Statement::Query(query) => Some((*query, Strings(strings))),
        _ => None,
    }
}

/// Whether a bracket holds nothing but names and commas.
fn lists_tables(bracket: &[Piece]) -> bool {
    let is_listed = |p: &&Piece| p.is_name() && !p.is("select") || p.is_any(&[",", "."]);
    bracket.iter().skip(1).find(|piece| !is_listed(piece)).is_some_and(|end| end.is(")"))
}

impl Strings {
    /// The SQL of an expression, with its strings as they were logged. `rename` is given each name
    /// with its table, and may replace the two.
    pub fn print(
        &self,
        expr: &Expr,
        rename: impl Fn(Option<&str>, &str) -> Option<String>,
    ) -> String {
        let printed = expr.to_string();
        let tokens: Vec<Token> = Lexer::new(printed.as_bytes()).collect();
        let (mut sql, mut copied) = (String::new(), 0);
        let mut rest = &tokens[..];
        while let [first, tail @ ..] = rest {
            let dots = tail.chunks_exact(2).take_while(|pair| pair[0].is(".")).count();
            let (path, tail) = rest.split_at(1 + 2 * dots);
            let last = &path[2 * dots];
            let replacement = if first.kind == TokenKind::String {
                self.get(printed[first.start..first.end()].trim_matches('\'')).map(str::to_owned)
            } else {
                let table = (2 * dots).checked_sub(2).and_then(|at| path[at].name());
                let name = last.name().filter(|_| !tail.first().is_some_and(|next| next.is("(")));
                name.and_then(|name| rename(table.as_deref(), &name))
            };
            if let Some(replacement) = replacement {
                sql.extend([&printed[copied..first.start], &replacement]);
                copied = last.end();
            }
            rest = tail;
        }
        sql + &printed[copied..]
    }

    /// The logged text of a string literal, with its quotes.
    pub fn literal(&self, expr: &Expr) -> Option<&str> {
        let Expr::Value(value) = expr else { return None };
        let Value::SingleQuotedString(number) = &value.value else { return None };
        self.get(number)
    }

    fn get(&self, number: &str) -> Option<&str> {
        self.0.get(number.parse::<usize>().ok()?).map(String::as_str)
    }
}
