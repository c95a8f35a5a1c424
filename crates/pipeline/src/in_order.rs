//! The step that takes chunks in order, and mends those that were cut in the wrong place.

use slowlens_core::{Remarks, Sink};
use slowlens_input::slow::{Batch, Context, Parser};

use crate::Error;
use crate::chunks::Chunk;

/// A log can start in the middle of a long statement, but hardly of one longer than this.
const MAX_FOREIGN_BYTES: u64 = 64 << 20;

pub(crate) struct InOrder<'a> {
    context: Context,
    sink: &'a mut (dyn Sink + Send),
    /// Everything before this offset has been handed on.
    done_bytes: u64,
    /// The bytes from there to the start of the next chunk.
    pending: Vec<u8>,
    /// Waiting for `pending` to grow by a share keeps a huge entry from being parsed again and again.
    retry_at_bytes: usize,
}

/// A thread's parser, and what it made of its chunk, taking the first byte for the start of an entry.
pub(crate) struct Parsed {
    pub(crate) parser: Parser,
    pub(crate) batch: Batch,
    pub(crate) length: usize,
}

impl Parsed {
    pub(crate) fn parse(&mut self, bytes: &[u8], stop: usize, is_last: bool) {
        self.length = self.parser.parse(bytes, stop, is_last, &mut self.batch);
    }
}

impl<'a> InOrder<'a> {
    pub(crate) fn new(context: Context, sink: &'a mut (dyn Sink + Send)) -> Self {
        Self { context, sink, done_bytes: 0, pending: Vec::new(), retry_at_bytes: 0 }
    }

    /// Returns whether reading should go on.
    pub(crate) fn take(&mut self, chunk: &Chunk, parsed: &mut Parsed) -> bool {
        if self.done_bytes == chunk.offset_bytes {
            self.context.emit(&parsed.batch, chunk.bytes(), self.done_bytes, self.sink);
            self.done_bytes += parsed.length as u64;
            self.pending
                .extend_from_slice(chunk.bytes().get(parsed.length..chunk.cut).unwrap_or_default());
            self.retry_at_bytes = 0;
        } else {
            self.parse_again(chunk, parsed);
        }
        self.sink.wants_more()
            && !(self.context.seems_foreign() && chunk.offset_bytes > MAX_FOREIGN_BYTES)
    }

    fn parse_again(&mut self, chunk: &Chunk, parsed: &mut Parsed) {
        let done_of_chunk = self.done_bytes.saturating_sub(chunk.offset_bytes) as usize;
        if done_of_chunk >= chunk.cut && !chunk.is_last {
            return;
        }
        let stop = self.pending.len() + chunk.cut - done_of_chunk;
        self.pending.extend_from_slice(&chunk.bytes()[done_of_chunk..]);
        let mut length = 0;
        if stop >= self.retry_at_bytes || chunk.is_last {
            parsed.parse(&self.pending, stop, chunk.is_last);
            self.context.emit(&parsed.batch, &self.pending, self.done_bytes, self.sink);
            length = parsed.length.min(stop);
            self.done_bytes += parsed.length as u64;
            self.retry_at_bytes = (stop - length) / 4 * 5;
        }
        self.pending.truncate(stop);
        self.pending.drain(..length);
    }

    pub(crate) fn finish(self) -> Result<Remarks, Error> {
        if self.context.seems_foreign() { Err(Error::NotALog) } else { Ok(self.context.finish()) }
    }
}
