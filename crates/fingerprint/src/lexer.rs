//! Splits MySQL text into tokens, by the server's own rules.

use memchr::{memchr, memchr_iter};

use crate::blocks::{is_word_byte, next_of, word_end};

/// Yields every token of a statement, comments included. Only white space is dropped.
#[derive(Clone)]
pub struct Lexer<'a> {
    sql: &'a [u8],
    at: usize,
    escapes: Escapes,
    in_code_comment: bool,
    /// Where the last name ended: a dot right there qualifies it, and starts no number.
    name_end: usize,
    unclosed: Option<usize>,
}

/// Whether a backslash escapes the next byte of a string. The log does not record the SQL mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Escapes {
    Backslash,
    /// `NO_BACKSLASH_ESCAPES`.
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a [u8],
    /// Offset of `text` in the statement.
    pub start: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// A keyword or a bare name.
    Word,
    /// A name in backticks.
    QuotedName,
    /// In single or double quotes. A prefix such as `x` or `_utf8mb4` is a word of its own.
    String,
    /// Decimal, `0x` or `0b`, without its sign.
    Number,
    /// `@name` or `@@name`. A quoted name follows a lone `@` as a token of its own.
    Variable,
    /// An operator, a bracket, `?`, or a byte that SQL has no use for.
    Symbol,
    Comment,
    /// `/*!50700`, `/*M!100100` or `/*+`. The server reads what follows, so it is lexed as code.
    CodeCommentStart,
    CodeCommentEnd,
}

impl<'a> Token<'a> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// Whether this is the given bare word or symbol, in any case.
    pub fn is(&self, text: &str) -> bool {
        self.text.eq_ignore_ascii_case(text.as_bytes())
    }

    pub fn is_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.is(text))
    }

    /// Whether this is a comment, or the mark around a comment that holds code.
    pub fn is_comment(&self) -> bool {
        use TokenKind::{CodeCommentEnd, CodeCommentStart, Comment};
        matches!(self.kind, Comment | CodeCommentStart | CodeCommentEnd)
    }

    /// The name that a word or a quoted name stands for.
    pub fn name(&self) -> Option<String> {
        match self.kind {
            TokenKind::Word => Some(String::from_utf8_lossy(self.text).into_owned()),
            TokenKind::QuotedName => {
                Some(String::from_utf8_lossy(self.unquoted()).replace("``", "`"))
            }
            _ => None,
        }
    }

    /// The text between the quotes of a string or a quoted name, escapes and all.
    #[inline]
    pub(crate) fn unquoted(&self) -> &'a [u8] {
        let inner = &self.text[1..];
        &inner[..inner.len() - usize::from(inner.last() == self.text.first())]
    }
}

impl<'a> Lexer<'a> {
    pub fn new(sql: &'a [u8]) -> Self {
        Self::with_escapes(sql, Escapes::Backslash)
    }

    pub fn with_escapes(sql: &'a [u8], escapes: Escapes) -> Self {
        Self { sql, at: 0, escapes, in_code_comment: false, name_end: usize::MAX, unclosed: None }
    }

    /// Where the string, quoted name or comment starts that the text read so far left open.
    pub fn unclosed(&self) -> Option<usize> {
        self.unclosed
    }

    /// The statement from `at` to its end.
    #[inline(always)]
    pub(crate) fn rest(&self, at: usize) -> &'a [u8] {
        &self.sql[at..]
    }

    /// Passes to the end of the brackets that the last token opened, without telling the tokens
    /// between apart. Returns that end, unless the text ends first.
    pub(crate) fn skip_brackets(&mut self) -> Option<usize> {
        let mut depth = 1_usize;
        loop {
            let rest = &self.sql[self.at..];
            let Some(plain) = rest.iter().position(|&byte| MAY_NEST[usize::from(byte)]) else {
                self.at = self.sql.len();
                return None;
            };
            self.at += plain;
            match rest[plain] {
                b'(' => depth += 1,
                b')' => depth -= 1,
                b'\'' => {
                    self.at = self.quoted_end(self.at);
                    continue;
                }
                _ => {
                    self.next();
                    continue;
                }
            }
            self.at += 1;
            if depth == 0 {
                return Some(self.at);
            }
        }
    }

    /// The byte at `at`, or NUL past the end.
    #[inline(always)]
    fn byte(&self, at: usize) -> u8 {
        self.sql.get(at).copied().unwrap_or(0)
    }

    #[inline(always)]
    fn run_end(&self, mut at: usize, belongs: impl Fn(u8) -> bool) -> usize {
        while at < self.sql.len() && belongs(self.sql[at]) {
            at += 1;
        }
        at
    }

    #[inline(always)]
    fn closed_at(&mut self, start: usize, end: Option<usize>) -> usize {
        end.unwrap_or_else(|| {
            self.unclosed = Some(start);
            self.sql.len()
        })
    }

    #[inline(always)]
    fn quoted_end(&mut self, start: usize) -> usize {
        self.closed_at(start, quoted_end(self.sql, start, self.escapes))
    }

    /// Digits start a number unless a letter makes the whole a name, as in `2fa_codes`.
    #[inline(always)]
    fn number_or_word(&self, start: usize) -> (TokenKind, usize) {
        let digits_end = self.run_end(start, |byte| byte.is_ascii_digit());
        let qualified = start > 0 && self.name_end == start - 1 && self.sql[start - 1] == b'.';
        let next = self.byte(digits_end);
        if !qualified {
            if next == b'.' {
                return (TokenKind::Number, self.fraction_end(digits_end + 1));
            }
            if !is_word_byte(next) {
                return (TokenKind::Number, digits_end);
            }
            if let Some(end) = self.exponent_end(digits_end) {
                return (TokenKind::Number, end);
            }
        }
        let end = word_end(self.sql, digits_end);
        let is_number = match &self.sql[start..end] {
            [b'0', b'x', digits @ ..] => {
                !digits.is_empty() && digits.iter().all(u8::is_ascii_hexdigit)
            }
            [b'0', b'b', digits @ ..] => {
                !digits.is_empty() && digits.iter().all(|d| matches!(d, b'0' | b'1'))
            }
            _ => false,
        };
        (if is_number && !qualified { TokenKind::Number } else { TokenKind::Word }, end)
    }

    fn fraction_end(&self, at: usize) -> usize {
        let end = self.run_end(at, |byte| byte.is_ascii_digit());
        self.exponent_end(end).unwrap_or(end)
    }

    fn exponent_end(&self, at: usize) -> Option<usize> {
        let digits = at + 1 + usize::from(matches!(self.byte(at + 1), b'+' | b'-'));
        (self.byte(at) | 0x20 == b'e' && self.byte(digits).is_ascii_digit())
            .then(|| self.run_end(digits, |byte| byte.is_ascii_digit()))
    }

    fn line_end(&self, at: usize) -> usize {
        memchr(b'\n', &self.sql[at..]).map_or(self.sql.len(), |length| at + length)
    }

    fn block_comment(&mut self, start: usize) -> (TokenKind, usize) {
        let mark_end = match &self.sql[start + 2..] {
            [b'+', ..] => start + 3,
            [b'!', ..] => self.version_end(start + 3),
            [b'M', b'!', ..] => self.version_end(start + 4),
            _ => {
                let end = comment_end(self.sql, start);
                return (TokenKind::Comment, self.closed_at(start, end));
            }
        };
        self.in_code_comment = true;
        (TokenKind::CodeCommentStart, mark_end)
    }

    /// A version has five or six digits. Fewer are a number in the code.
    fn version_end(&self, at: usize) -> usize {
        match self.run_end(at, |byte| byte.is_ascii_digit()) - at {
            0..5 => at,
            digits => at + digits.min(6),
        }
    }

    #[inline(always)]
    fn literal_or_other(&mut self, start: usize) -> (TokenKind, usize) {
        match self.sql[start] {
            b'0'..=b'9' => {
                let (kind, end) = self.number_or_word(start);
                if kind == TokenKind::Word {
                    self.name_end = end;
                }
                (kind, end)
            }
            b'\'' | b'"' => (TokenKind::String, self.quoted_end(start)),
            _ => self.other(start),
        }
    }

    /// The tokens whose first byte does not settle their kind or length.
    fn other(&mut self, start: usize) -> (TokenKind, usize) {
        use TokenKind::{CodeCommentEnd, Comment, Symbol, Variable};
        match self.sql[start..] {
            [b'.', b'0'..=b'9', ..] => (TokenKind::Number, self.fraction_end(start + 1)),
            [b'#', ..] => (Comment, self.line_end(start)),
            [b'-', b'-'] | [b'-', b'-', 0..=b' ', ..] => (Comment, self.line_end(start)),
            [b'/', b'*', ..] => self.block_comment(start),
            [b'*', b'/', ..] if self.in_code_comment => {
                self.in_code_comment = false;
                (CodeCommentEnd, start + 2)
            }
            [b'@', ..] => {
                let name = start + 1 + usize::from(self.byte(start + 1) == b'@');
                (Variable, self.run_end(name, |byte| byte == b'.' || is_word_byte(byte)))
            }
            [b'<', b'=', b'>', ..] | [b'-', b'>', b'>', ..] => (Symbol, start + 3),
            [b'<' | b'>' | b'!' | b':', b'=', ..]
            | [b'<' | b'-' | b'>', b'>', ..]
            | [b'<', b'<', ..]
            | [b'&', b'&', ..]
            | [b'|', b'|', ..]
            | [b'\\', b'N', ..] => (Symbol, start + 2),
            _ => (Symbol, start + 1),
        }
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Token<'a>> {
        let mut start = self.at + usize::from(*self.sql.get(self.at)? == b' ');
        if *self.sql.get(start)? <= b' ' {
            start = self.run_end(start, |byte| matches!(byte, b' ' | b'\t'..=b'\r'));
        }
        // Tests in order of frequency, which a processor predicts better than one jump by table.
        let first = *self.sql.get(start)?;
        let (kind, end) = if first == b'`' {
            self.name_end = self.quoted_end(start);
            (TokenKind::QuotedName, self.name_end)
        } else if is_word_byte(first) && !first.is_ascii_digit() {
            self.name_end = word_end(self.sql, start + 1);
            (TokenKind::Word, self.name_end)
        } else if matches!(first, b',' | b'(' | b')' | b'=')
            || first == b'.' && self.name_end == start
        {
            (TokenKind::Symbol, start + 1)
        } else {
            self.literal_or_other(start)
        };
        self.at = end;
        Some(Token { kind, text: &self.sql[start..end], start })
    }
}

/// Where the string, quoted name or comment starts that `sql` leaves open.
pub fn unclosed_in(sql: &[u8]) -> Option<usize> {
    let mut lexer = Lexer::new(sql);
    lexer.by_ref().for_each(drop);
    lexer.unclosed()
}

/// The end of the string or quoted name whose opening quote is at `start`, if it has one.
#[inline(always)]
pub fn quoted_end(text: &[u8], start: usize, escapes: Escapes) -> Option<usize> {
    let quote = *text.get(start)?;
    let escape = if quote == b'`' || escapes == Escapes::None { quote } else { b'\\' };
    let mut at = start + 1;
    loop {
        at = next_of(text, at, quote, escape);
        if *text.get(at)? == quote && text.get(at + 1) != Some(&quote) {
            return Some(at + 1);
        }
        at += 2;
    }
}

/// The end of the comment whose `/*` is at `start`, if it has one.
pub fn comment_end(text: &[u8], start: usize) -> Option<usize> {
    let body = text.get(start + 2..)?;
    let slash = memchr_iter(b'/', body).find(|&at| at > 0 && body[at - 1] == b'*')?;
    Some(start + slash + 3)
}

/// Brackets, and the first bytes of the tokens that can hide one.
static MAY_NEST: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 256 {
        table[byte] =
            matches!(byte as u8, b'(' | b')' | b'\'' | b'"' | b'`' | b'#' | b'-' | b'/' | b'*');
        byte += 1;
    }
    table
};

#[cfg(test)]
mod tests {
    use super::*;

    /// `expected` shows each token as its kind's initial, a colon and its text.
    fn check(sql: &str, expected: &str) {
        let tokens: Vec<String> = Lexer::new(sql.as_bytes())
            .map(|token| {
                let kind =
                    format!("{:?}", token.kind).replace("Symbol", "Y").replace("CodeComment", "X");
                format!("{}:{}", &kind[..1], String::from_utf8_lossy(token.text))
            })
            .collect();
        assert_eq!(tokens.join(" "), expected);
    }

    #[test]
    fn digits_start_a_number_or_a_name() {
        check(
            "1 1.5 .5 5. 1e3 1.5E-7 0xfF 0b10",
            "N:1 N:1.5 N:.5 N:5. N:1e3 N:1.5E-7 N:0xfF N:0b10",
        );
        check("2fa 1e 0x1g 0b2 12_13", "W:2fa W:1e W:0x1g W:0b2 W:12_13");
        check("t.1e3 `t`.5 1a.2", "W:t Y:. W:1e3 Q:`t` Y:. W:5 W:1a Y:. W:2");
    }

    #[test]
    fn two_dashes_need_a_space_to_start_a_comment() {
        check("1--2 -- x\n3 --", "N:1 Y:- Y:- N:2 C:-- x N:3 C:--");
    }

    #[test]
    fn versioned_comments_hold_code() {
        check(
            "/*!50700 a*/ /*!1*/ /*+ b */ */",
            "X:/*!50700 W:a X:*/ X:/*! N:1 X:*/ X:/*+ W:b X:*/ Y:* Y:/",
        );
    }

    #[test]
    fn quotes_are_escaped_by_doubling_or_a_backslash() {
        check(r#"'a''b' 'a\'b' "\\" `a``b\`"#, r#"S:'a''b' S:'a\'b' S:"\\" Q:`a``b\`"#);
    }

    #[test]
    fn an_open_quote_or_comment_is_reported() {
        for (sql, start) in
            [("a 'b", Some(2)), ("'\\", Some(0)), ("a /*/", Some(2)), ("'a' -- '", None)]
        {
            assert_eq!(unclosed_in(sql.as_bytes()), start, "{sql}");
        }
    }
}
