//! Cuts an input into chunks that most likely start with an entry.

use std::io::{self, Read};

/// A chunk grows to this many times its usual size in search of a place to cut.
const MAX_GROWTH: usize = 32;

/// The buffer is used again for later chunks.
#[derive(Default)]
pub(crate) struct Chunk {
    /// Longer than the chunk, so that it need not be zeroed for each read.
    buffer: Vec<u8>,
    filled: usize,
    /// Where the next chunk starts. The bytes past it are there to show how the last entry ends.
    pub(crate) cut: usize,
    pub(crate) number: u64,
    pub(crate) offset_bytes: u64,
    pub(crate) is_last: bool,
}

impl Chunk {
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.buffer[..self.filled]
    }

    pub(crate) fn buffer_bytes(&self) -> usize {
        self.buffer.len()
    }

    /// Reads until the chunk has `wanted` bytes or the input ends.
    fn fill(&mut self, input: &mut impl Read, wanted: usize) -> io::Result<()> {
        if self.buffer.len() < wanted {
            self.buffer.resize(wanted, 0);
        }
        while self.filled < wanted && !self.is_last {
            match input.read(&mut self.buffer[self.filled..wanted]) {
                Ok(0) => self.is_last = true,
                Ok(bytes) => self.filled += bytes,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

pub(crate) struct Chunks<R> {
    input: R,
    chunk_bytes: usize,
    last_entry_start: fn(&[u8]) -> Option<usize>,
    /// The bytes past the last cut.
    rest: Vec<u8>,
    number: u64,
    offset_bytes: u64,
    is_done: bool,
}

impl<R: Read> Chunks<R> {
    pub(crate) fn new(
        input: R,
        chunk_bytes: usize,
        last_entry_start: fn(&[u8]) -> Option<usize>,
    ) -> Self {
        Self {
            input,
            chunk_bytes: chunk_bytes.max(1),
            last_entry_start,
            rest: Vec::new(),
            number: 0,
            offset_bytes: 0,
            is_done: false,
        }
    }

    /// Replaces `chunk` with the next one. False if there is none.
    pub(crate) fn next(&mut self, chunk: &mut Chunk) -> io::Result<bool> {
        // An error ends the input too, so this is undone only on success.
        if std::mem::replace(&mut self.is_done, true) {
            return Ok(false);
        }
        (chunk.filled, chunk.is_last) = (0, false);
        chunk.fill(&mut &self.rest[..], self.rest.len())?;
        chunk.cut = loop {
            let searched = chunk.filled.saturating_sub(1024);
            chunk.fill(&mut self.input, chunk.filled + self.chunk_bytes)?;
            match (self.last_entry_start)(&chunk.bytes()[searched..]) {
                Some(cut) if !chunk.is_last => break searched + cut,
                _ if chunk.is_last || chunk.filled >= MAX_GROWTH * self.chunk_bytes => {
                    break chunk.filled;
                }
                _ => {}
            }
        };
        self.rest.clear();
        self.rest.extend_from_slice(&chunk.bytes()[chunk.cut..]);
        (chunk.number, chunk.offset_bytes) = (self.number, self.offset_bytes);
        self.number += 1;
        self.offset_bytes += chunk.cut as u64;
        self.is_done = chunk.is_last;
        Ok(true)
    }
}
