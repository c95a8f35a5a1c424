//! Turns a statement into its fingerprint: the text without its values.

use std::borrow::Cow;

use crate::writer::Writer;
use crate::{ClassId, Escapes, Lexer, NameDigits, fold_digits, mask_passwords};

/// How a slow log writes a protocol command that has no SQL, such as `Quit`.
pub const ADMIN_COMMAND: &[u8] = b"# administrator command: ";

/// Keeps its buffers between statements, so that fingerprinting allocates nothing.
pub struct Fingerprinter {
    writer: Writer,
    digits: NameDigits,
    folded: Vec<u8>,
}

#[derive(Clone, Copy, Debug)]
pub struct Fingerprint<'a> {
    pub id: ClassId,
    pub text: &'a [u8],
    /// Where a quote or comment starts that the statement leaves open under the default SQL mode.
    pub unclosed: Option<usize>,
}

impl Fingerprinter {
    pub fn new(digits: NameDigits) -> Self {
        Self { writer: Writer::default(), digits, folded: Vec::new() }
    }

    pub fn fingerprint(&mut self, sql: &[u8]) -> Fingerprint<'_> {
        let unclosed = match admin_command(sql) {
            Some(command) => {
                self.writer.write_admin_command(command);
                None
            }
            None => self.write_statement(sql),
        };
        self.finish(unclosed)
    }

    /// For a statement of which a source kept only the start. One that is cut among its rows gets
    /// the class of the whole; any other gets a fingerprint that ends in `...`.
    pub fn fingerprint_start(&mut self, sql: &[u8]) -> Fingerprint<'_> {
        let masked = mask_passwords(sql.strip_suffix(b"...").unwrap_or(sql));
        let unclosed = self.writer.write(Lexer::new(&masked));
        self.writer.mark_unfinished(unclosed.is_some_and(|at| masked[at] != b'`'));
        self.finish(unclosed)
    }

    #[inline]
    fn finish(&mut self, unclosed: Option<usize>) -> Fingerprint<'_> {
        let text = match self.digits {
            NameDigits::Keep => self.writer.text(),
            NameDigits::Fold => {
                fold_digits(self.writer.text(), &mut self.folded);
                &self.folded
            }
        };
        Fingerprint { id: ClassId::of(text), text, unclosed }
    }

    fn write_statement(&mut self, sql: &[u8]) -> Option<usize> {
        let unclosed = self.writer.write(Lexer::new(sql));
        if unclosed.is_some()
            && self.writer.write(Lexer::with_escapes(sql, Escapes::None)).is_none()
        {
            return unclosed;
        }
        // MariaDB logs statements that fail to parse, where a password can stand outside quotes.
        if unclosed.is_some() || may_set_a_password(self.writer.text()) {
            let masked = mask_passwords(sql);
            if unclosed.is_some() || matches!(masked, Cow::Owned(_)) {
                self.writer.write(Lexer::new(&masked));
            }
        }
        unclosed
    }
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
