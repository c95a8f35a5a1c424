//! Spells a fingerprint, token by token.
//!
//! Every rule looks back at the text already written and never ahead, so one pass is enough.
//! A token is followed by one space, which the next token takes back if it sits tight.

use crate::case_arms::CaseArms;
use crate::{Lexer, Token, TokenKind, blocks, is_word_byte};

/// Statements that differ only past this much fingerprint share a class.
const MAX_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(crate) struct FingerprintWriter {
    text: Vec<u8>,
    depth: usize,
    /// The IN lists and the VALUES row that are open, innermost last.
    lists: Vec<OpenList>,
    /// The length of the text after the rows of an INSERT.
    rows_end: usize,
    case_arms: CaseArms,
    /// Whether double quotes stand where a table may.
    pub(crate) may_quote_names: bool,
}

struct OpenList {
    kind: ListKind,
    depth: usize,
    /// Offsets in the text: of the first item, of the item before this one, and of this one.
    start: usize,
    previous_item: usize,
    item: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ListKind {
    In,
    Row,
}

impl FingerprintWriter {
    pub(crate) fn text(&self) -> &[u8] {
        &self.text
    }

    pub(crate) fn write_admin_command(&mut self, command: &[u8]) {
        self.text.clear();
        self.text.extend_from_slice(b"administrator command: ");
        self.text.extend_from_slice(command);
    }

    /// Replaces the text with the statement's fingerprint. Returns what the lexer found unclosed.
    pub(crate) fn write(&mut self, lexer: Lexer<'_>) -> Option<usize> {
        self.write_with(lexer, |_, _| {})
    }

    /// Calls `at_rest` after each list item and row, with the offset in the statement and the
    /// length of the text. Between two calls with equal lengths lies nothing that counts.
    #[inline(always)]
    pub(crate) fn write_with(
        &mut self,
        mut lexer: Lexer<'_>,
        mut at_rest: impl FnMut(usize, usize),
    ) -> Option<usize> {
        self.rows_end = 0;
        self.text.clear();
        self.lists.clear();
        self.case_arms.clear();
        (self.depth, self.may_quote_names) = (0, false);
        let mut word_end = usize::MAX;
        while let Some(token) = lexer.next() {
            if token.kind == TokenKind::QuotedName {
                self.quoted_name(lexer.rest(token.start), &token);
            } else if token.kind == TokenKind::Word {
                if self.text.first() == Some(&b'u') {
                    self.case_arms.word(token.text, self.depth, &mut self.text);
                }
                self.word(lexer.rest(token.start), token.text.len());
                word_end = token.end();
            } else if token.text == b"," {
                if self.comma() {
                    at_rest(token.end(), self.text.len());
                }
            } else if token.text == b"." {
                self.tight(b".");
            } else if token.kind == TokenKind::Number {
                self.number();
            } else if token.text == b")" {
                if self.close() == Some(ListKind::Row) {
                    skip_further_rows(&mut lexer, |at| at_rest(at, self.text.len()));
                    self.rows_end = self.text.len();
                }
            } else {
                self.other(&token, word_end == token.start);
            }
            if self.text.len() > MAX_BYTES {
                self.text.truncate(MAX_BYTES);
                self.text.extend_from_slice(b"...");
                lexer.by_ref().for_each(|token| at_rest(token.end(), MAX_BYTES));
            }
        }
        while let Some(b' ' | b';') = self.text.last() {
            self.text.pop();
        }
        self.drop_savepoint_name();
        lexer.unclosed()
    }

    /// An ORM makes up a new name for each.
    #[inline(always)]
    fn drop_savepoint_name(&mut self) {
        if !matches!(self.text[..], [b's', b'a', ..] | [b'r', ..]) {
            return;
        }
        let starts: [&[u8]; 6] = [
            b"savepoint ",
            b"release savepoint ",
            b"rollback to savepoint ",
            b"rollback work to savepoint ",
            b"rollback to ",
            b"rollback work to ",
        ];
        if let Some(start) = starts.into_iter().find(|start| self.text.starts_with(start))
            && !self.text.contains(&b';')
        {
            self.text.truncate(start.len());
            self.text.push(b'?');
        }
    }

    fn other(&mut self, token: &Token<'_>, touches_word: bool) {
        match (token.kind, token.text) {
            (TokenKind::String, text) => {
                self.may_quote_names |= text[0] == b'"' && may_lead_a_table(&self.text);
                self.string(touches_word && text[0] == b'\'');
            }
            (TokenKind::Variable, name) => self.name(name, name.len()),
            (TokenKind::Symbol, b"(") => self.open(),
            (TokenKind::Symbol, symbol) => self.symbol(symbol),
            _ => {}
        }
    }

    #[inline(always)]
    fn tight(&mut self, text: &[u8]) {
        self.text.pop_if(|byte| *byte == b' ');
        self.text.extend_from_slice(text);
    }

    #[inline(always)]
    fn value(&mut self) {
        self.text.extend_from_slice(b"? ");
    }

    /// `rest` goes on past the name, so that it can be copied in whole blocks.
    #[inline(always)]
    fn name(&mut self, rest: &[u8], length: usize) {
        blocks::extend_lower(&mut self.text, rest, length);
        self.text.push(b' ');
    }

    #[inline(always)]
    fn word(&mut self, rest: &[u8], length: usize) {
        let start = self.text.len();
        self.name(rest, length);
        if !matches!(rest[0] | 0x20, b'n' | b't' | b'f' | b'd') {
            return;
        }
        let (before, word) = self.text.split_at(start);
        let is_value = match word {
            b"null " => !is_tested(before) && last_word(before) != b"not",
            b"true " | b"false " => !is_tested(before),
            b"default " => self.lists.last().is_some_and(|list| list.kind == ListKind::Row),
            _ => false,
        };
        if is_value && !before.ends_with(b".") {
            self.text.truncate(start);
            self.value();
        }
    }

    #[inline(always)]
    fn quoted_name(&mut self, rest: &[u8], token: &Token<'_>) {
        let name = token.unquoted();
        if blocks::word_end(rest, 1) > name.len() && !name.iter().all(u8::is_ascii_digit) {
            self.name(&rest[1..], name.len());
        } else {
            self.name(rest, token.text.len());
        }
    }

    fn string(&mut self, touches_word: bool) {
        if touches_word && matches!(last_word(&self.text), b"x" | b"b" | b"n") {
            self.text.truncate(self.text.len() - 2);
        }
        self.drop_character_set();
        self.value();
    }

    fn number(&mut self) {
        while let [before @ .., b'-' | b'+', b' '] = &self.text[..] {
            if ends_with_operand(before) {
                break;
            }
            self.text.truncate(before.len());
        }
        self.drop_character_set();
        self.value();
    }

    #[inline(always)]
    fn drop_character_set(&mut self) {
        let word = last_word(&self.text);
        if word.first() == Some(&b'_') && is_character_set(&word[1..]) {
            self.text.truncate(self.text.len() - word.len() - 1);
        }
    }

    fn symbol(&mut self, symbol: &[u8]) {
        match symbol {
            b"<>" => self.text.extend_from_slice(b"!="),
            b"\\N" => self.text.push(b'?'),
            b";" => self.tight(b";"),
            &[byte] => self.text.push(byte),
            _ => self.text.extend_from_slice(symbol),
        }
        self.text.push(b' ');
    }

    /// Returns whether the comma ends an item of an IN list.
    #[inline(always)]
    fn comma(&mut self) -> bool {
        self.end_item();
        self.tight(b", ");
        self.lists.last_mut().filter(|list| list.depth == self.depth).is_some_and(|list| {
            list.item = self.text.len();
            list.kind == ListKind::In
        })
    }

    /// In an IN list, an item that repeats the one before it is dropped.
    #[inline(always)]
    fn end_item(&mut self) {
        let Some(list) = self.lists.last_mut() else { return };
        if list.depth != self.depth || list.kind != ListKind::In || list.item == list.start {
            return;
        }
        let previous = self.text.get(list.previous_item..list.item - 2).unwrap_or_default();
        if previous.iter().eq(self.text.get(list.item..).unwrap_or_default().trim_ascii_end()) {
            self.text.truncate(list.item - 2);
        } else {
            list.previous_item = list.item;
        }
    }

    fn open(&mut self) {
        let word = last_word(&self.text);
        let before = &self.text[..self.text.len().saturating_sub(word.len() + 1)];
        let kind = match word {
            b"in" => Some(ListKind::In),
            // After an operator or inside brackets, VALUES() is the function of an upsert.
            b"values" | b"value"
                if self.depth == 0 && (before.is_empty() || ends_with_operand(before)) =>
            {
                Some(ListKind::Row)
            }
            b"row" if last_word(before) == b"values" => Some(ListKind::Row),
            _ => None,
        };
        if kind.is_none() && !word.is_empty() && !leads_an_operand(word) {
            self.text.pop();
        }
        self.text.push(b'(');
        self.depth += 1;
        if let Some(kind) = kind {
            let start = self.text.len();
            self.lists.push(OpenList {
                kind,
                depth: self.depth,
                start,
                previous_item: start,
                item: start,
            });
        }
    }

    /// Returns the kind of list that the bracket closes.
    fn close(&mut self) -> Option<ListKind> {
        self.end_item();
        let list = self.lists.pop_if(|list| list.depth == self.depth);
        if let Some(list) = &list {
            let items = self.text.get(list.start..).unwrap_or_default();
            if items.starts_with(b"?")
                && items.iter().all(|byte| matches!(byte, b'?' | b',' | b' '))
            {
                self.text.truncate(list.start);
                self.text.extend_from_slice(b"?+");
            }
        }
        self.depth = self.depth.saturating_sub(1);
        self.tight(b") ");
        list.map(|list| list.kind)
    }

    /// Ends the fingerprint of a statement whose rest is unknown, at a place that depends as little
    /// as may be on the lengths of its values.
    pub(crate) fn mark_unfinished(&mut self, ends_in_quote: bool) {
        const STEP_BYTES: usize = 64;
        if self.rows_end == self.text.len() + 1 {
            return;
        }
        let end = match self.lists.first() {
            Some(list) => list.start,
            None if ends_in_quote => self.text.len(),
            None => {
                let steps = if self.text.len() > STEP_BYTES {
                    self.text.len() / STEP_BYTES * STEP_BYTES
                } else {
                    self.text.len()
                };
                self.text[..steps].iter().rposition(|&byte| byte == b' ').unwrap_or(0)
            }
        };
        self.text.truncate(end);
        self.text.extend_from_slice(b" ...");
    }
}

/// The first row stands for all of them.
fn skip_further_rows(lexer: &mut Lexer<'_>, mut after_row: impl FnMut(usize)) {
    loop {
        let mut ahead = lexer.clone();
        let mut code = ahead.by_ref().filter(|token| !token.is_comment());
        let opens_row = code.next().is_some_and(|token| token.text == b",")
            && code.find(|token| !token.is("row")).is_none_or(|token| token.text == b"(");
        if !opens_row {
            return;
        }
        *lexer = ahead;
        if let Some(end) = lexer.skip_brackets() {
            after_row(end);
        }
    }
}

/// The word that the text ends with, or nothing if it ends with another token. A qualified name
/// comes with its dot, so that it is never taken for a keyword.
#[inline(always)]
fn last_word(text: &[u8]) -> &[u8] {
    let Some(text) = text.strip_suffix(b" ") else { return b"" };
    let length = text.iter().rev().take_while(|&&byte| is_word_byte(byte) || byte == b'.').count();
    &text[text.len() - length..]
}

/// After IS and IS NOT, the word says which test is made and is no value.
fn is_tested(before: &[u8]) -> bool {
    last_word(before.strip_suffix(b"not ").unwrap_or(before)) == b"is"
}

/// After an operand, a minus sign subtracts. Elsewhere it belongs to the number.
fn ends_with_operand(text: &[u8]) -> bool {
    match last_word(text) {
        b"" => matches!(text, [.., b')' | b'?' | b'`', b' ']),
        word => !leads_an_operand(word),
    }
}

fn may_lead_a_table(text: &[u8]) -> bool {
    #[rustfmt::skip]
    let leads = matches!(
        last_word(text),
        b"from" | b"join" | b"into" | b"update" | b"insert" | b"replace" | b"ignore" | b"table"
            | b"tables" | b"exists" | b"truncate"
    );
    leads || text.ends_with(b".")
}

fn leads_an_operand(word: &[u8]) -> bool {
    #[rustfmt::skip]
    let leads = matches!(
        word,
        b"all" | b"and" | b"any" | b"as" | b"between" | b"binary" | b"by" | b"case" | b"default"
            | b"distinct" | b"div" | b"do" | b"else" | b"except" | b"exists" | b"for" | b"from"
            | b"having" | b"in" | b"intersect" | b"interval" | b"join" | b"like" | b"limit"
            | b"mod" | b"not" | b"on" | b"or" | b"over" | b"regexp" | b"return" | b"rlike"
            | b"select" | b"then" | b"union" | b"using" | b"when" | b"where" | b"xor"
    );
    leads
}

fn is_character_set(name: &[u8]) -> bool {
    const FAMILIES: [&[u8]; 10] =
        [b"utf", b"latin", b"cp", b"ucs", b"gb", b"euc", b"koi", b"big", b"tis", b"armscii"];
    const NAMES: [&[u8]; 9] =
        [b"binary", b"ascii", b"sjis", b"ujis", b"gbk", b"greek", b"hebrew", b"euckr", b"eucjpms"];
    let numbered = |family: &&[u8]| {
        name.strip_prefix(*family).and_then(<[u8]>::first).is_some_and(u8::is_ascii_digit)
    };
    NAMES.contains(&name) || FAMILIES.iter().any(numbered)
}
