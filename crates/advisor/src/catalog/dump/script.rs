//! Splits a file into statements as the `mysql` client does, and finds `CREATE TABLE` in what that
//! client printed.

use slowlens_fingerprint::{Lexer, Token, TokenKind};

/// The statements that can change a table.
const KEPT: [&str; 5] = ["create", "alter", "drop", "rename", "use"];
/// Other statements, whose strings can span lines. A line that starts with none of these is no SQL.
const PASSED: [&str; 9] =
    ["insert", "replace", "update", "delete", "set", "select", "with", "call", "prepare"];
const ROUTINES: [&str; 5] = ["procedure", "function", "trigger", "event", "package"];
/// `CREATE OR REPLACE DEFINER = name @ host AGGREGATE FUNCTION` says its kind within so many tokens.
const HEAD_TOKENS: usize = 12;
/// A name, and what a client prints around it, fit in this.
const LABEL_BYTES: usize = 400;

pub(super) enum ScriptPart<'a> {
    Comment(&'a [u8]),
    /// Without comments, and without the marks around `/*! code */`.
    Statement(&'a [Token<'a>]),
}

type PartSink<'s> = dyn FnMut(ScriptPart<'_>) + 's;

/// Gives the comments between statements, and each statement that could change a table.
pub(super) fn read(file: &[u8], sink: &mut PartSink<'_>) {
    let (mut rest, mut delimiter) = (file, &b";"[..]);
    while let Some(first) = first_token(rest, sink) {
        rest = &rest[first.start..];
        let line = || rest.split(|&byte| byte == b'\n').next().unwrap_or_default();
        let length = if first.is("delimiter") {
            let mut words = line().split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
            delimiter = words.nth(1).unwrap_or(b";");
            line().len()
        } else if let Some(length) = prompt(rest) {
            length
        } else if let Some((start, is_escaped)) = printed_definition(rest) {
            if is_escaped {
                statement(&unescaped(&line()[start..]), b";", sink);
                line().len()
            } else {
                start + statement(&rest[start..], b";", sink)
            }
        } else if first.is_any(&KEPT) || first.is_any(&PASSED) {
            statement(rest, delimiter, sink)
        } else {
            // An apostrophe in a client's message opens no string.
            let ends =
                |&at: &usize| b"\n;".contains(&rest[at]) || rest[at..].starts_with(delimiter);
            (0..rest.len()).find(ends).map_or(rest.len(), |end| end + 1)
        };
        rest = &rest[length..];
    }
}

fn first_token<'a>(text: &'a [u8], sink: &mut PartSink<'_>) -> Option<Token<'a>> {
    Lexer::new(text).find(|token| {
        if token.kind == TokenKind::Comment {
            sink(ScriptPart::Comment(token.text));
        }
        !token.is_comment()
    })
}

/// Reads the statement that `text` starts with, and gives its length.
fn statement(text: &[u8], delimiter: &[u8], sink: &mut PartSink<'_>) -> usize {
    let mut open = OpenStatement::default();
    let (mut length, mut last_end, mut lexer) = (text.len(), 0, Lexer::new(text));
    while let Some(mut token) = lexer.next() {
        let starts_line = text[last_end..token.start].contains(&b'\n');
        last_end = token.end();
        // The lexer began inside `/*! code */`, and so does not know its end.
        if token.is("*") && text.get(last_end) == Some(&b'/') {
            lexer.next();
            continue;
        }
        if token.is_comment() || starts_line && token.is("->") {
            continue;
        }
        if starts_line && open.ends_before(&token, &text[token.start..]) {
            length = token.start;
            break;
        }
        // `END$$` is one word to the lexer.
        let is_quoted = matches!(token.kind, TokenKind::String | TokenKind::QuotedName);
        let is_delimiter = |&at: &usize| text[at..].starts_with(delimiter);
        if !is_quoted
            && delimiter != b";"
            && let Some(at) = (token.start..last_end).find(is_delimiter)
        {
            token.text = &text[token.start..at];
            open.tokens.extend((at > token.start).then_some(token));
            length = at + delimiter.len();
            break;
        }
        if token.is(";") && !(open.is_routine && (delimiter != b";" || open.blocks > 0)) {
            length = last_end;
            break;
        }
        open.push(token, || lexer.clone().find(|token| !token.is_comment()));
    }
    if !open.is_routine && open.is_kept() {
        sink(ScriptPart::Statement(&open.tokens));
    }
    length
}

#[derive(Default)]
struct OpenStatement<'a> {
    /// Only the first, unless the statement is kept.
    tokens: Vec<Token<'a>>,
    brackets: usize,
    is_routine: bool,
    /// The `BEGIN`s of a routine that are still open. Migration tools need no `DELIMITER`.
    blocks: usize,
}

impl<'a> OpenStatement<'a> {
    fn is_kept(&self) -> bool {
        self.tokens.first().is_none_or(|first| first.is_any(&KEPT))
    }

    fn push(&mut self, token: Token<'a>, next: impl Fn() -> Option<Token<'a>>) {
        let follows = |words| self.tokens.last().is_some_and(|last| last.is_any(words));
        if token.is("(") {
            self.brackets += 1;
        } else if token.is(")") {
            self.brackets = self.brackets.saturating_sub(1);
        } else if !self.is_routine {
            self.is_routine = self.tokens.len() < HEAD_TOKENS
                && token.is_any(&ROUTINES)
                && !self
                    .tokens
                    .iter()
                    .any(|token| token.is_any(&["table", "index", "drop", "use"]));
        } else if token.is("begin") {
            // Either word can also name a column.
            let is_column = follows(&[".", ",", "select", "by"]);
            self.blocks +=
                usize::from(!is_column && next().is_some_and(|next| next.name().is_some()));
        } else if token.is("end") && follows(&[";", "begin"]) {
            let inner = ["if", "loop", "while", "repeat", "case", "for"];
            if !next().is_some_and(|next| next.is_any(&inner)) {
                self.blocks = self.blocks.saturating_sub(1);
            }
        }
        if self.is_kept() {
            self.tokens.push(token);
        }
    }

    /// `SHOW CREATE TABLE` prints no `;`, and the client needs none after `USE`.
    fn ends_before(&self, token: &Token, line: &[u8]) -> bool {
        match &self.tokens[..] {
            [verb, _] if verb.is("use") => true,
            [verb, kind, ..] if verb.is("create") && kind.is("table") && self.brackets == 0 => {
                token.is_any(&KEPT)
                    || token.is_any(&["+", "*", "|", "table"])
                    || token.kind == TokenKind::Number
                    || prompt(line).is_some()
                    || printed_definition(line).is_some()
            }
            _ => false,
        }
    }
}

/// The start of the line, as far as a prompt or a label could go.
fn head(text: &[u8]) -> &[u8] {
    let head = &text[..text.len().min(LABEL_BYTES)];
    head.split(|&byte| byte == b'\n' || byte == b';').next().unwrap_or_default()
}

/// The length of `mysql>` or `MariaDB [shop]>`.
fn prompt(text: &[u8]) -> Option<usize> {
    let starts = [&b"mysql>"[..], b"MariaDB [", b"MySQL ["];
    starts.iter().any(|start| text.starts_with(start)).then_some(())?;
    Some(head(text).iter().position(|&byte| byte == b'>')? + 1)
}

/// Where the definition starts in a row of `SHOW CREATE TABLE`, and whether its line breaks are
/// written as `\n`: after `Create Table: `, in a box, or after a tab.
fn printed_definition(text: &[u8]) -> Option<(usize, bool)> {
    const START: &[u8] = b"CREATE TABLE ";
    let head = head(text);
    let start = head.windows(START.len()).position(|bytes| bytes == START)?;
    let (label, definition) = head.split_at(start);
    let is_row = label == b"Create Table: "
        || label.starts_with(b"|") && label.ends_with(b"| ")
        || label.ends_with(b"\t");
    is_row.then(|| (start, definition.windows(3).any(|bytes| bytes == br"(\n")))
}

fn unescaped(mut line: &[u8]) -> Vec<u8> {
    let mut text = Vec::with_capacity(line.len());
    loop {
        let (byte, rest) = match line {
            [b'\\', b'n' | b't', rest @ ..] => (b' ', rest),
            [b'\\', byte, rest @ ..] | [byte, rest @ ..] => (*byte, rest),
            [] => return text,
        };
        text.push(byte);
        line = rest;
    }
}
