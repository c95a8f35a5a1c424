//! Splits an export into rows and fields. A field may be of any length.

use std::io::{self, BufRead, Read};

use memchr::memchr3;
use slowlens_core::SqlBuffer;

use super::dialect::{Dialect, Quoting};

const MAX_FIELDS: usize = 64;

pub(super) struct Splitter<'a> {
    input: &'a mut dyn BufRead,
    dialect: Dialect,
    fields: Vec<SqlBuffer>,
    offset_bytes: u64,
}

pub(super) struct SplitRow<'a> {
    pub(super) fields: &'a [SqlBuffer],
    pub(super) ending: FieldEnd,
    /// The input ends inside this row.
    pub(super) is_last: bool,
    pub(super) offset_bytes: u64,
}

/// What ends a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FieldEnd {
    Separator,
    Line,
    Malformed,
}

impl SplitRow<'_> {
    /// Spreadsheets write an empty row as separators alone, and the `mysql` client draws borders.
    pub(super) fn is_blank(&self) -> bool {
        matches!(self.fields, [only] if only.as_bytes().starts_with(b"+--"))
            || self.fields.iter().all(|field| {
                field.as_bytes().iter().all(|&byte| byte.is_ascii_whitespace() || byte == 0)
            })
    }
}

impl<'a> Splitter<'a> {
    pub(super) fn new(input: &'a mut dyn BufRead, dialect: Dialect) -> Self {
        Self { input, dialect, fields: Vec::new(), offset_bytes: 0 }
    }

    pub(super) fn skip(&mut self, bytes: usize) -> io::Result<()> {
        self.offset_bytes += io::copy(&mut self.input.take(bytes as u64), &mut io::sink())?;
        Ok(())
    }

    pub(super) fn next(&mut self) -> io::Result<Option<SplitRow<'_>>> {
        while self.take_if(0)? {}
        if self.peek()?.is_none() {
            return Ok(None);
        }
        let (offset_bytes, mut width, mut ending) = (self.offset_bytes, 0, FieldEnd::Separator);
        while ending == FieldEnd::Separator {
            if self.fields.len() == width {
                self.fields.push(SqlBuffer::default());
            }
            self.fields[width].clear();
            ending = self.field(width)?;
            width += 1;
            if width == MAX_FIELDS && ending == FieldEnd::Separator {
                ending = FieldEnd::Malformed;
            }
        }
        let is_last = self.peek()?.is_none();
        self.offset_bytes += self.input.skip_until(b'\n')? as u64;
        Ok(Some(SplitRow { fields: &self.fields[..width], ending, is_last, offset_bytes }))
    }

    /// Reads one field, and leaves the line break that ends a row unread.
    fn field(&mut self, index: usize) -> io::Result<FieldEnd> {
        let Dialect { separator, quoting } = self.dialect;
        let is_quoted = quoting != Quoting::Bare && self.take_if(b'"')?;
        let end = if is_quoted { b'"' } else { separator };
        let escape = if quoting == Quoting::Doubled { end } else { b'\\' };
        // The server escapes line breaks, so there a row that is cut short costs no other.
        let line_end = if is_quoted && quoting == Quoting::Doubled { end } else { b'\n' };
        loop {
            let available = self.input.fill_buf()?;
            let length = memchr3(end, escape, line_end, available).unwrap_or(available.len());
            let (stop, is_end_of_input) = (available.get(length).copied(), available.is_empty());
            self.fields[index].extend(&available[..length]);
            self.advance(length);
            match stop {
                None if !is_end_of_input => {}
                None | Some(b'\n') => {
                    return Ok(if is_quoted { FieldEnd::Malformed } else { FieldEnd::Line });
                }
                Some(b'\\') => {
                    self.advance(1);
                    let Some(escaped) = self.peek()? else { return Ok(FieldEnd::Malformed) };
                    self.advance(1);
                    self.fields[index].extend(&[unescaped(escaped)]);
                }
                Some(_) => {
                    self.advance(1);
                    if !is_quoted {
                        return Ok(FieldEnd::Separator);
                    } else if self.take_if(b'"')? {
                        self.fields[index].extend(b"\"");
                    } else {
                        return self.after_quote();
                    }
                }
            }
        }
    }

    fn after_quote(&mut self) -> io::Result<FieldEnd> {
        while self.take_if(b' ')? || self.take_if(b'\r')? {}
        if self.take_if(self.dialect.separator)? {
            return Ok(FieldEnd::Separator);
        }
        Ok(if matches!(self.peek()?, None | Some(b'\n')) {
            FieldEnd::Line
        } else {
            FieldEnd::Malformed
        })
    }

    fn peek(&mut self) -> io::Result<Option<u8>> {
        Ok(self.input.fill_buf()?.first().copied())
    }

    fn take_if(&mut self, wanted: u8) -> io::Result<bool> {
        let is_next = self.peek()? == Some(wanted);
        self.advance(usize::from(is_next));
        Ok(is_next)
    }

    fn advance(&mut self, bytes: usize) {
        self.input.consume(bytes);
        self.offset_bytes += bytes as u64;
    }
}

fn unescaped(byte: u8) -> u8 {
    match byte {
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'0' => 0,
        other => other,
    }
}
