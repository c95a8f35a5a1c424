//! Finds the passwords in a statement and replaces them, leaving valid SQL valid.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use memchr::memmem;

use crate::{Escapes, Lexer, Token, TokenKind};

const MASK: &[u8] = b"'<secret>'";
const COMMENT_MASK: &[u8] = b"/* <secret> */";

const COMPARISONS: [&str; 9] = ["=", ":=", "!=", "<>", "<=>", "like", "in", "regexp", "rlike"];
#[rustfmt::skip]
const OPERAND_ENDS: [&str; 24] = [
    ",", ";", "and", "or", "xor", "&&", "select", "from", "join", "on", "where", "set", "update", "case", "when",
    "then", "else", "end", "group", "having", "order", "by", "limit", "union",
];
/// An operand is looked into this far from its operator, which keeps the search linear.
const MAX_OPERAND_TOKENS: usize = 64;

/// Masks the passwords of accounts, replication and remote servers, encryption keys, and values
/// given for columns and variables that are named as passwords.
pub fn mask_passwords(sql: &[u8]) -> Cow<'_, [u8]> {
    const CLUES: [&[u8]; 10] = [
        b"identif",
        b"passw",
        b"pwd",
        b"auth",
        b"crypt",
        b"://",
        b"user",
        b"grant",
        b"external_",
        b"change_master",
    ];
    // Only a leftmost search uses vector instructions.
    static SEARCH: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
        AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(CLUES).ok()
    });
    let lower = sql.to_ascii_lowercase();
    if SEARCH.as_ref().is_some_and(|search| !search.is_match(&lower)) {
        return Cow::Borrowed(sql);
    }
    // The log does not say how backslashes were read, so what is secret either way is masked.
    let (mut secrets, closed) = find_secrets(&lower, Escapes::Backslash);
    if !closed {
        secrets.extend(find_secrets(&lower, Escapes::None).0);
    }
    if secrets.is_empty() {
        return Cow::Borrowed(sql);
    }
    secrets.sort_by_key(|secret| secret.start);
    let mut masked = Vec::with_capacity(sql.len());
    let mut copied = 0;
    for secret in secrets {
        if secret.start >= copied {
            let is_comment =
                matches!(sql[secret.clone()], [b'#', ..] | [b'-', b'-', ..] | [b'/', b'*', ..]);
            masked.extend_from_slice(&sql[copied..secret.start]);
            masked.extend_from_slice(if is_comment { COMMENT_MASK } else { MASK });
        }
        copied = copied.max(secret.end);
    }
    masked.extend_from_slice(&sql[copied..]);
    Cow::Owned(masked)
}

/// Whether statements with this fingerprint have a place that is meant for a password.
pub fn may_hold_password(fingerprint: &[u8]) -> bool {
    const PARTS: [&[u8]; 10] = [
        b"identif",
        b"pass",
        b"pwd",
        b"auth",
        b"crypt",
        b"grant",
        b" user ",
        b"external_",
        b"change_master",
        b"name_const",
    ];
    static SEARCH: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| AhoCorasick::new(PARTS).ok());
    SEARCH.as_ref().is_none_or(|search| search.is_match(fingerprint))
}

/// The secret stretches of a lower-cased statement, and whether all its quotes close.
fn find_secrets(sql: &[u8], escapes: Escapes) -> (Vec<Range<usize>>, bool) {
    let mut lexer = Lexer::with_escapes(sql, escapes);
    let (comments, tokens): (Vec<_>, Vec<_>) = lexer.by_ref().partition(Token::is_comment);
    let mut search = PasswordSearch { tokens: &tokens, secrets: Vec::new() };
    search.accounts();
    search.named_values();
    search.compared_values();
    search.inserted_values();
    let mut secrets = search.secrets;
    // With a quote missing, nothing tells where the password ends. A statement that was only cut
    // short has its open quote further on, and keeps what stands between.
    if let (Some(open), Some(first)) =
        (lexer.unclosed(), secrets.iter_mut().min_by_key(|secret| secret.start))
        && open < first.end + 1024
    {
        first.end = sql.len();
    }
    let telling = comments.iter().filter(|comment| quotes_a_password(comment.text));
    secrets.extend(telling.map(|comment| comment.start..comment.end()));
    (secrets, lexer.unclosed().is_none())
}

struct PasswordSearch<'a> {
    tokens: &'a [Token<'a>],
    secrets: Vec<Range<usize>>,
}

impl PasswordSearch<'_> {
    fn is(&self, at: usize, texts: &[&str]) -> bool {
        self.tokens.get(at).is_some_and(|token| token.is_any(texts))
    }

    fn is_literal(&self, at: usize) -> bool {
        let is_qualified = self.is(at + 1, &["."]) || self.is(at.wrapping_sub(1), &["."]);
        self.tokens.get(at).is_some_and(|token| match token.kind {
            // Short numbers are flags, as in `has_password = 1`.
            TokenKind::Number => token.text.len() > 3,
            TokenKind::String => token.text.len() > 2 && !(is_qualified && token.text[0] == b'"'),
            _ => false,
        })
    }

    /// Masks a token and those that touch it, which is how a badly quoted password is lexed.
    /// Returns the position after them.
    fn mask(&mut self, at: usize) -> usize {
        let Some(first) = self.tokens.get(at) else { return at + 1 };
        let touching = self.tokens[at..]
            .windows(2)
            .take_while(|pair| pair[0].end() == pair[1].start && !pair[1].is_any(&[",", ")", ";"]))
            .count();
        self.secrets.push(first.start..self.tokens[at + touching].end());
        at + touching + 1
    }

    /// Masks the literals of the value at `at`: a literal, or a call with all its arguments.
    /// Returns the position after it.
    fn mask_value(&mut self, mut at: usize) -> usize {
        let mut depth = 0_usize;
        while let Some(token) = self.tokens.get(at) {
            let is_prefix = token.is("binary") || token.text.starts_with(b"_");
            let goes_on = token.kind == TokenKind::Word
                && (self.is(at + 1, &["("]) || is_prefix && self.is_literal(at + 1));
            depth = (depth + usize::from(token.is_any(&["(", "case"])))
                .saturating_sub(usize::from(token.is_any(&[")", "end"])));
            at = if self.is_literal(at) { self.mask(at) } else { at + 1 };
            if depth == 0 && !goes_on {
                break;
            }
        }
        at
    }

    /// CREATE USER, ALTER USER, GRANT, SET PASSWORD and CLONE.
    fn accounts(&mut self) {
        let (mut at, mut in_account) = (0, false);
        while let Some(token) = self.tokens.get(at) {
            let is_first = at == 0 || self.is(at - 1, &[";"]);
            in_account = match token.text {
                b";" => false,
                b"grant" => in_account || is_first,
                b"create" | b"alter" | b"replace" => in_account || self.is(at + 1, &["user"]),
                b"identified" => in_account || self.is(at + 1, &["by", "with", "via"]),
                b"set" if self.is(at + 1, &["password"]) => is_first || self.is(at + 2, &["for"]),
                _ => in_account,
            };
            at += 1;
            if !in_account || self.is(at, &["password", "old_password", "random", "?"]) {
                continue;
            }
            if token.is_any(&["by", "="])
                || token.is_any(&["as", "using", "replace"]) && self.is_literal(at)
            {
                at = self.mask(at);
            }
        }
    }

    /// Both sides of `password = 'x'`, whichever comes first and whatever is wrapped around them.
    fn compared_values(&mut self) {
        let mut masked_end = 0;
        for at in 0..self.tokens.len() {
            if at < masked_end || !self.is(at, &COMPARISONS) {
                continue;
            }
            let left = at - self.operand_length((0..at).rev(), [")", "("])..at;
            let right = at + 1..at + 1 + self.operand_length(at + 1..self.tokens.len(), ["(", ")"]);
            // `SET PASSWORD FOR 'app' = PASSWORD(...)` calls a function.
            if right
                .into_iter()
                .any(|at| names_a_password(&self.tokens[at]) && !self.is(at + 1, &["("]))
            {
                for at in left.clone() {
                    if self.is_literal(at) && !names_a_password(&self.tokens[at]) {
                        self.secrets.push(self.tokens[at].start..self.tokens[at].end());
                    }
                }
            }
            if self.tokens[left].iter().any(names_a_password) {
                masked_end = self.mask_value(at + 1);
            }
        }
    }

    /// `positions` lead away from an operator.
    fn operand_length(
        &self,
        positions: impl Iterator<Item = usize>,
        [open, close]: [&str; 2],
    ) -> usize {
        let mut depth = 0;
        let belongs = |&at: &usize| {
            let ends = depth == 0 && (self.is(at, &OPERAND_ENDS) || self.is(at, &COMPARISONS));
            depth += i32::from(self.is(at, &[open])) - i32::from(self.is(at, &[close]));
            !ends && depth >= 0
        };
        positions.take(MAX_OPERAND_TOKENS).take_while(belongs).count()
    }

    /// `PASSWORD 'x'`, `PASSWORD('x')`, keys, and strings that quote any of these.
    fn named_values(&mut self) {
        let (mut at, mut has_pairs) = (0, false);
        while let Some(token) = self.tokens.get(at) {
            let next = at + 1;
            // These take a name and then its value. MariaDB logs a routine's variables as the second.
            has_pairs |= token.is_any(&["json_object", "name_const"]);
            at = if token.kind == TokenKind::String {
                let is_key = (has_pairs || token.unquoted().starts_with(b"$"))
                    && self.is(next, &[","])
                    && is_password_name(token.unquoted());
                match quotes_a_password(token.unquoted()) {
                    true => self.mask(at),
                    false if is_key => self.mask_value(next + 1),
                    false => next,
                }
            } else if self.is(next, &["("]) && takes_a_password(token.text) {
                self.mask_value(at)
            } else if token.is_any(&["master_password", "source_password"]) && self.is(next, &["="])
            {
                self.mask(next + 1)
            } else if names_a_password(token) && (self.is(next, &["("]) || self.is_literal(next)) {
                self.mask_value(next)
            } else {
                next
            };
        }
    }

    /// The values for a password column in `INSERT INTO t (columns) VALUES (row), (row)`.
    fn inserted_values(&mut self) {
        let mut at = 0;
        while at < self.tokens.len() {
            let is_verb = self.is(at, &["insert", "replace"]) && !self.is(at + 1, &["("]);
            at = if is_verb { self.rows(at) } else { at + 1 };
        }
    }

    /// Returns the position after the rows of the INSERT at `at`.
    fn rows(&mut self, mut at: usize) -> usize {
        let mut secret_columns = Vec::new();
        let (mut depth, mut column, mut in_rows) = (0_usize, 0, false);
        while let Some(token) = self.tokens.get(at) {
            match token.text {
                b"(" if depth == 0 => (depth, column) = (1, 0),
                b"(" => depth += 1,
                b")" => depth = depth.saturating_sub(1),
                b"," if depth == 1 => column += 1,
                b"values" | b"value" if depth == 0 => in_rows = true,
                // The items of a SELECT count as the one row, up to its FROM.
                b"select" if depth == 0 => (in_rows, depth, column) = (true, 1, 0),
                b"from" if depth == 1 => break,
                b";" => break,
                _ if depth == 0 => {}
                _ if !in_rows && names_a_password(token) => secret_columns.push(column),
                _ if in_rows && self.is_literal(at) && secret_columns.contains(&column) => {
                    at = self.mask(at) - 1
                }
                _ => {}
            }
            at += 1;
        }
        at
    }
}

/// Encryption functions, and the procedures that RDS and Azure have in place of CHANGE MASTER.
fn takes_a_password(function: &[u8]) -> bool {
    const PARTS: [&[u8]; 5] = [
        b"encrypt",
        b"decrypt",
        b"set_external_master",
        b"set_external_source",
        b"replication_change_master",
    ];
    PARTS.iter().any(|part| memmem::find(function, part).is_some())
}

fn names_a_password(token: &Token<'_>) -> bool {
    match token.kind {
        TokenKind::Word | TokenKind::Variable => is_password_name(token.text),
        TokenKind::QuotedName => is_password_name(token.unquoted()),
        // A name under ANSI_QUOTES, or a path in JSON.
        TokenKind::String if matches!(token.text, [b'"', ..] | [_, b'$', b'.' | b'[', ..]) => {
            is_password_name(token.unquoted())
        }
        _ => false,
    }
}

fn is_password_name(name: &[u8]) -> bool {
    const ENDINGS: [&[u8]; 9] = [
        b"password",
        b"passwd",
        b"pwd",
        b"user_pass",
        b"password_hash",
        b"passwordhash",
        b"password_digest",
        b"authentication_string",
        b"wsrep_sst_auth",
    ];
    // A path may quote its last key.
    let name = name.strip_suffix(b"\"").unwrap_or(name);
    ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// Whether the inside of a string or comment holds SQL, options, JSON or a URL with a password.
fn quotes_a_password(text: &[u8]) -> bool {
    let after = |needle: &'static [u8]| {
        memmem::find_iter(text, needle).map(move |at| &text[at + needle.len()..])
    };
    let gives_a_value = |rest: &[u8]| {
        let marks = rest.iter().take_while(|byte| b" \\\"'`".contains(byte)).count();
        let quoted =
            rest.starts_with(b" ") && rest[..marks].iter().any(|byte| b"\"'".contains(byte));
        quoted || matches!(rest.get(marks), Some(b'=' | b':' | b'(')) || rest.starts_with(b" for '")
    };
    let has_credentials = |rest: &[u8]| {
        let authority = rest.iter().take(512).take_while(|byte| !b"/ ".contains(byte));
        authority.skip_while(|&&byte| byte != b':').any(|&byte| byte == b'@')
    };
    let names_a_method = |rest: &[u8]| {
        [&b"by "[..], b"with ", b"via "]
            .iter()
            .any(|word| rest.trim_ascii_start().starts_with(word))
            && rest.iter().take(64).any(|byte| b"\"'".contains(byte))
            || rest.trim_ascii() == b"by"
    };
    after(b"identified").any(names_a_method)
        || after(b"password").chain(after(b"pwd")).any(gives_a_value)
        || after(b"://").any(has_credentials)
}
