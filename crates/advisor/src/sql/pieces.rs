//! A statement as owned tokens without comments, and the way back to text.

use slowlens_fingerprint::{Escapes, Lexer, Token, TokenKind};

use super::Refusal;
use crate::output::ddl::quote;

/// The parts of `sql_mode` that change how a statement is read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SqlMode {
    pub(crate) no_backslash_escapes: bool,
    pub(crate) ansi_quotes: bool,
    pub(crate) pipes_as_concat: bool,
}

impl SqlMode {
    /// Reads the value of `@@sql_mode`.
    pub fn from_setting(setting: &str) -> Self {
        let has = |flag| setting.split(',').any(|part| part == flag);
        Self {
            no_backslash_escapes: has("NO_BACKSLASH_ESCAPES"),
            ansi_quotes: has("ANSI_QUOTES"),
            pipes_as_concat: has("PIPES_AS_CONCAT"),
        }
    }
}

/// A token. A string includes its prefix, and an optimizer hint is one piece of kind `Comment`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Piece {
    pub kind: TokenKind,
    pub text: String,
}

impl Piece {
    pub fn new(kind: TokenKind, text: impl Into<String>) -> Self {
        Self { kind, text: text.into() }
    }

    /// Whether this is the given keyword or symbol, in any case.
    pub fn is(&self, text: &str) -> bool {
        self.text.eq_ignore_ascii_case(text)
    }

    pub fn is_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.is(text))
    }

    pub fn is_name(&self) -> bool {
        matches!(self.kind, TokenKind::Word | TokenKind::QuotedName)
    }

    pub fn name(&self) -> Option<String> {
        Token { kind: self.kind, text: self.text.as_bytes(), start: 0 }.name()
    }
}

/// Drops comments, and the marks around `/*! code */`, whose code counts whatever its version.
pub(super) fn split(sql: &str, mode: SqlMode) -> Result<Vec<Piece>, Refusal> {
    let escapes = if mode.no_backslash_escapes { Escapes::None } else { Escapes::Backslash };
    let mut lexer = Lexer::with_escapes(sql.as_bytes(), escapes);
    let tokens: Vec<Token> = lexer.by_ref().collect();
    if lexer.unclosed().is_some() {
        return Err(Refusal::Malformed);
    }
    let mut pieces = Vec::new();
    let mut at = 0;
    while let Some(token) = tokens.get(at) {
        let before = at.checked_sub(1).map(|at| &tokens[at]).filter(|t| t.end() == token.start);
        let after = tokens.get(at + 1).filter(|next| next.start == token.end());
        let text = String::from_utf8_lossy(token.text);
        at += 1;
        match token.kind {
            TokenKind::CodeCommentStart if token.is("/*+") => {
                let end = tokens[at..].iter().position(|t| t.kind == TokenKind::CodeCommentEnd);
                let end = at + end.ok_or(Refusal::Malformed)?;
                pieces.push(hint(&tokens[at..end])?);
                at = end;
            }
            _ if token.is_comment() => {}
            // A word that touches a dot is a name, even if it is spelled like a keyword.
            TokenKind::Word if before.iter().chain(&after).any(|other| other.is(".")) => {
                pieces.push(Piece::new(TokenKind::QuotedName, quote(&text)));
            }
            TokenKind::Word if token.is_any(&["x", "b", "n"]) || text.starts_with('_') => {
                match after.filter(|next| next.text.starts_with(b"'")) {
                    Some(string) => {
                        let string = String::from_utf8_lossy(string.text);
                        pieces.push(Piece::new(TokenKind::String, format!("{text}{string}")));
                        at += 1;
                    }
                    None => pieces.push(Piece::new(token.kind, text)),
                }
            }
            TokenKind::String if mode.ansi_quotes && text.starts_with('"') => {
                let name = text.get(1..text.len() - 1).ok_or(Refusal::Malformed)?;
                pieces.push(Piece::new(TokenKind::QuotedName, quote(&name.replace("\"\"", "\""))));
            }
            kind => pieces.push(Piece::new(kind, text)),
        }
    }
    Ok(pieces)
}

/// Hints shape the plan, so they are kept. They are only a comment to some servers, and so may
/// hold nothing that ends one.
fn hint(tokens: &[Token]) -> Result<Piece, Refusal> {
    let mut text = String::from("/*+");
    for token in tokens {
        let lifting = ["MAX_EXECUTION_TIME", "SET_VAR", "RESOURCE_GROUP"];
        if let Some(name) = lifting.into_iter().find(|name| token.is(name)) {
            return Err(Refusal::LiftsLimits(name));
        }
        let plain = match token.kind {
            TokenKind::Word | TokenKind::Number | TokenKind::Variable => true,
            TokenKind::QuotedName => !token.text.contains(&b'*'),
            _ => token.is_any(&["(", ")", ","]),
        };
        if !plain {
            return Err(Refusal::Malformed);
        }
        if token.kind != TokenKind::Variable || text.ends_with(['(', ',']) {
            text.push(' ');
        }
        text.push_str(&String::from_utf8_lossy(token.text));
    }
    Ok(Piece::new(TokenKind::Comment, text + " */"))
}

/// Spaces keep pieces from fusing into a new token, as `-` and `-` would into a comment. A word
/// and its bracket do touch, because `COUNT (x)` can name a stored function.
pub(crate) fn print(pieces: &[Piece]) -> String {
    let mut sql = String::new();
    for (at, piece) in pieces.iter().enumerate() {
        let touches = at.checked_sub(1).map(|at| &pieces[at]).is_none_or(|last| {
            last.is("(")
                || piece.is_any(&[")", ","])
                || last.kind == TokenKind::Word && piece.is("(")
                || last.kind == TokenKind::QuotedName && piece.is(".")
                || last.is(".") && (piece.kind == TokenKind::QuotedName || piece.is("*"))
        });
        if !touches {
            sql.push(' ');
        }
        sql.push_str(&piece.text);
    }
    sql
}

/// Where the first of `words` stands outside all brackets.
pub(crate) fn top_level(pieces: &[Piece], words: &[&str]) -> Option<usize> {
    let mut depth = 0_usize;
    pieces.iter().position(|piece| {
        depth = (depth + usize::from(piece.is("("))).saturating_sub(usize::from(piece.is(")")));
        depth == 0 && piece.is_any(words)
    })
}
