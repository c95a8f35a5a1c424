//! The step that takes chunks in order, and mends those that were cut in the wrong place.

use slowlens_core::Sink;
use slowlens_fingerprint::{LONG_SQL_BYTES, shorten};
use slowlens_input::{Context, Parser};

use crate::chunks::Chunk;

/// A log can start in the middle of a long statement, but hardly of one longer than this.
const MAX_FOREIGN_BYTES: u64 = 64 << 20;

pub(crate) struct InOrder<'a, P: Parser> {
    context: &'a mut P::Context,
    sink: &'a mut (dyn Sink + Send),
    /// Everything before this offset has been handed on.
    done_bytes: u64,
    /// The bytes from there to the start of the next chunk, less `removed_bytes`.
    pending: Vec<u8>,
    /// What was taken out of the middle of a huge entry at the start of `pending`.
    removed_bytes: u64,
    /// Waiting for `pending` to grow by a share keeps a long entry from being parsed again and again.
    retry_at_bytes: usize,
    /// The bytes in chunks that had text, and still no trace of the log.
    foreign_bytes: u64,
}

impl<'a, P: Parser> InOrder<'a, P> {
    pub(crate) fn new(context: &'a mut P::Context, sink: &'a mut (dyn Sink + Send)) -> Self {
        Self {
            context,
            sink,
            done_bytes: 0,
            pending: Vec::new(),
            removed_bytes: 0,
            retry_at_bytes: 0,
            foreign_bytes: 0,
        }
    }

    /// `parser` took the chunk's first byte for the start of an entry, and came as far as `length`.
    /// Returns whether reading should go on.
    pub(crate) fn take(&mut self, chunk: &Chunk, parser: &mut P, length: usize) -> bool {
        if self.done_bytes == chunk.offset_bytes {
            parser.emit(self.context, chunk.bytes(), self.done_bytes, self.sink);
            self.done_bytes += length as u64;
            self.pending
                .extend_from_slice(chunk.bytes().get(length..chunk.cut).unwrap_or_default());
            self.retry_at_bytes = 0;
        } else {
            self.parse_again(chunk, parser);
        }
        self.foreign_bytes += if self.context.seems_foreign() { chunk.cut as u64 } else { 0 };
        self.sink.wants_more() && self.foreign_bytes <= MAX_FOREIGN_BYTES
    }

    fn parse_again(&mut self, chunk: &Chunk, parser: &mut P) {
        let done_of_chunk = self.done_bytes.saturating_sub(chunk.offset_bytes) as usize;
        if done_of_chunk >= chunk.cut && !chunk.is_last {
            return;
        }
        let mut stop = self.pending.len() + chunk.cut - done_of_chunk;
        self.pending.extend_from_slice(&chunk.bytes()[done_of_chunk..]);
        let is_due = stop >= self.retry_at_bytes.min(LONG_SQL_BYTES) || chunk.is_last;
        while is_due && stop > 0 {
            // A shortened entry goes alone, since the offsets after it differ by what was removed.
            let length = parser.parse(
                &self.pending,
                if self.removed_bytes > 0 { 1 } else { stop },
                chunk.is_last,
            );
            if length == 0 {
                break;
            }
            parser.emit(self.context, &self.pending, self.done_bytes, self.sink);
            self.done_bytes += length as u64 + std::mem::take(&mut self.removed_bytes);
            self.pending.drain(..length.min(stop));
            stop -= length.min(stop);
        }
        self.pending.truncate(stop);
        if stop >= LONG_SQL_BYTES {
            let start = parser.statement_start(&self.pending).unwrap_or(0);
            shorten(&mut self.pending, start);
            self.removed_bytes += (stop - self.pending.len()) as u64;
        }
        if is_due {
            self.retry_at_bytes = self.pending.len() / 4 * 5;
        }
    }
}
