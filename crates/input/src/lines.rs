//! Reads lines of any length in bounded memory.

use std::io::{self, BufRead, Read};

const MAX_PIECE_BYTES: u64 = 1 << 20;

pub(crate) struct LineReader<'a> {
    input: &'a mut dyn BufRead,
    bytes: Vec<u8>,
    offset_bytes: u64,
}

/// A line with its ending, or a part of a long one.
pub(crate) struct LinePiece<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) starts_line: bool,
    pub(crate) offset_bytes: u64,
}

impl<'a> LineReader<'a> {
    pub(crate) fn new(input: &'a mut dyn BufRead) -> Self {
        Self { input, bytes: Vec::new(), offset_bytes: 0 }
    }

    pub(crate) fn next(&mut self) -> io::Result<Option<LinePiece<'_>>> {
        let starts_line = self.bytes.last().is_none_or(|&byte| byte == b'\n');
        self.offset_bytes += self.bytes.len() as u64;
        self.bytes.clear();
        self.input.take(MAX_PIECE_BYTES).read_until(b'\n', &mut self.bytes)?;
        Ok((!self.bytes.is_empty()).then_some(LinePiece {
            bytes: &self.bytes,
            starts_line,
            offset_bytes: self.offset_bytes,
        }))
    }
}
