//! Lends whole records from a stream, and copies only those that straddle two reads.

use std::io::{self, BufRead, ErrorKind};

pub(super) struct CaptureFile<'a> {
    input: &'a mut dyn BufRead,
    /// From `copied_start` on, bytes that have left `input` and are still to be read.
    copied: Vec<u8>,
    copied_start: usize,
    pub offset_bytes: u64,
}

impl<'a> CaptureFile<'a> {
    pub fn new(input: &'a mut dyn BufRead) -> Self {
        Self { input, copied: Vec::new(), copied_start: 0, offset_bytes: 0 }
    }

    /// The next bytes: at least `wanted` of them, unless the input ends first.
    #[inline]
    pub fn peek(&mut self, wanted: usize) -> io::Result<&[u8]> {
        if self.copied.is_empty() && self.fill()? >= wanted {
            return self.input.fill_buf();
        }
        self.copy(wanted)?;
        Ok(&self.copied[self.copied_start..])
    }

    /// Passes bytes that `peek` has shown.
    #[inline]
    pub fn advance(&mut self, count: usize) {
        self.offset_bytes += count as u64;
        if self.copied.is_empty() {
            return self.input.consume(count);
        }
        self.copied_start += count;
        if self.copied_start == self.copied.len() {
            self.copied.clear();
            self.copied_start = 0;
        }
    }

    /// Reads a line into `line`, without what exceeds `max_bytes`. False at the end of the input.
    pub fn line(&mut self, line: &mut Vec<u8>, max_bytes: usize) -> io::Result<bool> {
        line.clear();
        loop {
            let bytes = self.peek(1)?;
            let end = memchr::memchr(b'\n', bytes);
            let count = end.map_or(bytes.len(), |end| end + 1);
            line.extend_from_slice(&bytes[..count.min(max_bytes - line.len())]);
            self.advance(count);
            if end.is_some() || count == 0 {
                return Ok(!line.is_empty());
            }
        }
    }

    fn copy(&mut self, wanted: usize) -> io::Result<()> {
        while self.copied.len() - self.copied_start < wanted && self.fill()? > 0 {
            self.copied.drain(..std::mem::take(&mut self.copied_start));
            let bytes = self.input.fill_buf()?;
            let count = bytes.len().min(wanted - self.copied.len());
            self.copied.extend_from_slice(&bytes[..count]);
            self.input.consume(count);
        }
        Ok(())
    }

    #[inline]
    fn fill(&mut self) -> io::Result<usize> {
        loop {
            match self.input.fill_buf() {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                result => return result.map(<[u8]>::len),
            }
        }
    }
}
