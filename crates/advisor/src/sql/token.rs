//! A statement as tokens without comments, each of which knows its place in the logged text.

use std::borrow::Borrow;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use slowlens_fingerprint::{Escapes, Lexer, Token, TokenKind};

use super::Refusal;
use crate::catalog::quote;

const MAX_DEPTH: usize = 60;

/// The parts of `sql_mode` that change how a statement is read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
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

/// A string includes its prefix, and an optimizer hint is one token of kind `Comment`.
#[derive(Clone, Debug)]
pub(crate) struct SqlToken {
    pub kind: TokenKind,
    /// As it is sent to a server.
    pub text: String,
    /// Its position among the tokens of the statement.
    pub at: usize,
    /// How far ahead the `)` of a `(` stands, or the `END` of a `CASE`. Otherwise 0.
    pub reach: usize,
    pub(super) logged: Arc<str>,
    pub(super) bytes: Range<usize>,
}

impl SqlToken {
    /// Another token in the place of this one.
    pub fn replaced(&self, kind: TokenKind, text: impl Into<String>) -> Self {
        Self { kind, text: text.into(), reach: 0, ..self.clone() }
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

    pub fn has_name_of(&self, other: &Self) -> bool {
        self.name().zip(other.name()).is_some_and(|(own, other)| own.eq_ignore_ascii_case(&other))
    }

    /// What stands between the quotes of a string, escapes and all.
    pub fn inside(&self) -> Option<&str> {
        let (_, rest) = self.text.split_once(['\'', '"'])?;
        (self.kind == TokenKind::String).then_some(rest.get(..rest.len().checked_sub(1)?)?)
    }
}

/// Drops comments, and the marks around `/*! code */`, whose code counts whatever its version.
pub(crate) fn tokenize(sql: &str, mode: SqlMode) -> Result<Vec<SqlToken>, Refusal> {
    let escapes = if mode.no_backslash_escapes { Escapes::None } else { Escapes::Backslash };
    let mut lexer = Lexer::with_escapes(sql.as_bytes(), escapes);
    let lexed: Vec<Token> = lexer.by_ref().collect();
    if lexer.unclosed().is_some() {
        return Err(Refusal::Malformed);
    }
    let logged = Arc::<str>::from(sql);
    let (mut tokens, mut next) = (Vec::new(), 0);
    while let Some(token) = lexed.get(next) {
        let before = next.checked_sub(1).map(|at| &lexed[at]).filter(|t| t.end() == token.start);
        let after = lexed.get(next + 1).filter(|next| next.start == token.end());
        let text = String::from_utf8_lossy(token.text).into_owned();
        let is_prefix = token.is_any(&["x", "b", "n"]) || text.starts_with('_');
        next += 1;
        let (kind, text) = match (token.kind, after) {
            (TokenKind::CodeCommentStart, _) if token.is("/*+") => {
                let start = next;
                let end = lexed[start..].iter().position(|t| t.kind == TokenKind::CodeCommentEnd);
                next += end.ok_or(Refusal::Malformed)? + 1;
                (TokenKind::Comment, hint(&lexed[start..next - 1])?)
            }
            _ if token.is_comment() => continue,
            // A word that touches a dot is a name, even if it is spelled like a keyword.
            (TokenKind::Word, _) if before.iter().chain(&after).any(|other| other.is(".")) => {
                (TokenKind::QuotedName, quote(&text))
            }
            (TokenKind::Word, Some(string)) if is_prefix && string.text.starts_with(b"'") => {
                next += 1;
                (TokenKind::String, text + &String::from_utf8_lossy(string.text))
            }
            (TokenKind::String, _) if mode.ansi_quotes && text.starts_with('"') => {
                let name = text.get(1..text.len() - 1).ok_or(Refusal::Malformed)?;
                (TokenKind::QuotedName, quote(&name.replace("\"\"", "\"")))
            }
            (kind, _) => (kind, text),
        };
        let (at, logged, bytes) =
            (tokens.len(), logged.clone(), token.start..lexed[next - 1].end());
        tokens.push(SqlToken { kind, text, at, reach: 0, logged, bytes });
    }
    pair_brackets(&mut tokens)?;
    Ok(tokens)
}

fn pair_brackets(tokens: &mut [SqlToken]) -> Result<(), Refusal> {
    let mut open: Vec<usize> = Vec::new();
    for at in 0..tokens.len() {
        let closer = |opener: usize| if tokens[opener].is("(") { ")" } else { "end" };
        if tokens[at].is_any(&["(", "case"]) {
            open.push(at);
        } else if let Some(opener) = open.pop_if(|&mut opener| tokens[at].is(closer(opener))) {
            tokens[opener].reach = at - opener;
        } else if tokens[at].is(")") {
            return Err(Refusal::Malformed);
        }
        if open.len() > MAX_DEPTH {
            return Err(Refusal::TooLarge);
        }
    }
    if open.is_empty() { Ok(()) } else { Err(Refusal::Malformed) }
}

/// Hints shape the plan, so they are kept. They are only a comment to some servers, and so may
/// hold nothing that ends one.
fn hint(tokens: &[Token]) -> Result<String, Refusal> {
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
    Ok(text + " */")
}

/// Spaces keep tokens from fusing into a new token, as `-` and `-` would into a comment. A word
/// and its bracket do touch, because `COUNT (x)` can name a stored function.
pub(crate) fn print(tokens: impl IntoIterator<Item = impl Borrow<SqlToken>>) -> String {
    let (mut sql, mut last) = (String::new(), None);
    for owned in tokens {
        let token: &SqlToken = owned.borrow();
        let touches = last.as_ref().map(Borrow::borrow).is_none_or(|last: &SqlToken| {
            last.is("(")
                || token.is_any(&[")", ","])
                || last.kind == TokenKind::Word && token.is("(")
                || last.kind == TokenKind::QuotedName && token.is(".")
                || last.is(".") && (token.kind == TokenKind::QuotedName || token.is("*"))
        });
        if !touches {
            sql.push(' ');
        }
        sql.push_str(&token.text);
        last = Some(owned);
    }
    sql
}
