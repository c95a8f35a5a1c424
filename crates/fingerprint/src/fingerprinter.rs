//! Turns a statement into its fingerprint: the text without its values.

use std::borrow::Cow;

use crate::blocks::has_rare_byte;
use crate::known::{Lookup, SkeletonCache};
use crate::tables::without_ansi_quotes;
use crate::writer::FingerprintWriter;
use crate::{ClassId, Escapes, Lexer, NameDigits, fold_digits, mask_passwords};

/// How a slow log writes a protocol command that has no SQL, such as `Quit`.
pub const ADMIN_COMMAND: &[u8] = b"# administrator command: ";

/// Keeps its buffers between statements, and the fingerprints of those that repeat.
pub struct Fingerprinter {
    writer: FingerprintWriter,
    digits: NameDigits,
    folded: Vec<u8>,
    known: SkeletonCache,
}

#[derive(Clone, Copy, Debug)]
pub struct Fingerprint<'a> {
    pub id: ClassId,
    pub text: &'a [u8],
    /// Where a quote or comment starts that the statement leaves open under the default SQL mode.
    pub unclosed: Option<usize>,
    /// The text has a `;`, a `:`, a `[` or a NUL, which may be what a log has put after the statement.
    pub has_rare_byte: bool,
}

impl Fingerprinter {
    pub fn new(digits: NameDigits) -> Self {
        Self {
            writer: FingerprintWriter::default(),
            digits,
            folded: Vec::new(),
            known: SkeletonCache::default(),
        }
    }

    pub fn fingerprint(&mut self, sql: &[u8]) -> Fingerprint<'_> {
        if let Some(command) = admin_command(sql) {
            self.writer.write_admin_command(command);
            return finish(&self.writer, self.digits, &mut self.folded, None);
        }
        let key = match self.known.look_up(sql) {
            Lookup::Found(place) => return self.known.at(place),
            Lookup::WorthLearning(key) => Some(key),
            Lookup::Unknown => None,
        };
        let (unclosed, is_settled) = self.write_statement(sql);
        let fingerprint = finish(&self.writer, self.digits, &mut self.folded, unclosed);
        if let Some(key) = key {
            self.known.learn(key, sql, is_settled.then_some(&fingerprint));
        }
        fingerprint
    }

    /// For a statement of which a source kept only the start. One that is cut among its rows gets
    /// the class of the whole; any other gets a fingerprint that ends in `...`.
    pub fn fingerprint_start(&mut self, sql: &[u8]) -> Fingerprint<'_> {
        let masked = mask_passwords(sql.strip_suffix(b"...").unwrap_or(sql));
        let masked = without_ansi_quotes(&masked).map_or(masked, Cow::Owned);
        let unclosed = self.writer.write(Lexer::new(&masked));
        self.writer.mark_unfinished(unclosed.is_some_and(|at| masked[at] != b'`'));
        finish(&self.writer, self.digits, &mut self.folded, unclosed)
    }

    /// Returns what is left open, and whether the tokens alone settled the fingerprint.
    fn write_statement(&mut self, sql: &[u8]) -> (Option<usize>, bool) {
        let unclosed = self.writer.write(Lexer::new(sql));
        // What is in double quotes then counts, and a statement that failed may have a password there.
        if self.writer.may_quote_names
            && unclosed.is_none()
            && let Some(plain) = without_ansi_quotes(&mask_passwords(sql))
        {
            self.writer.write(Lexer::new(&plain));
            return (None, false);
        }
        if unclosed.is_none() && !may_set_a_password(self.writer.text()) {
            return (None, true);
        }
        if unclosed.is_some()
            && self.writer.write(Lexer::with_escapes(sql, Escapes::None)).is_none()
        {
            return (unclosed, false);
        }
        // MariaDB logs statements that fail to parse, where a password can stand outside quotes.
        let masked = mask_passwords(sql);
        if unclosed.is_some() || matches!(masked, Cow::Owned(_)) {
            self.writer.write(Lexer::new(&masked));
        }
        (unclosed, false)
    }
}

#[inline]
fn finish<'a>(
    writer: &'a FingerprintWriter,
    digits: NameDigits,
    folded: &'a mut Vec<u8>,
    unclosed: Option<usize>,
) -> Fingerprint<'a> {
    let text = match digits {
        NameDigits::Keep => writer.text(),
        NameDigits::Fold => {
            fold_digits(writer.text(), folded);
            folded
        }
    };
    Fingerprint { id: ClassId::of(text), text, unclosed, has_rare_byte: has_rare_byte(text) }
}

fn admin_command(sql: &[u8]) -> Option<&[u8]> {
    let command = sql.strip_prefix(ADMIN_COMMAND)?.trim_ascii();
    let command = command.strip_suffix(b";").unwrap_or(command);
    (command.len() < 64 && !command.contains(&b'\n')).then_some(command)
}

fn may_set_a_password(fingerprint: &[u8]) -> bool {
    const STARTS: [&[u8]; 6] =
        [b"create", b"alter", b"grant", b"change", b"clone", b"set password"];
    STARTS.iter().any(|start| fingerprint.starts_with(start))
}
