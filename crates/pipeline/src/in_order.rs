//! The step that takes chunks in order, and mends those that were cut in the wrong place.

use slowlens_core::Sink;
use slowlens_fingerprint::{LONG_SQL_BYTES, shorten};
use slowlens_input::ChunkParser;

use crate::chunks::Chunk;

pub(crate) struct InOrder {
    /// Everything before this offset has been handed on.
    done_bytes: u64,
    /// The bytes from there to the start of the next chunk, less `removed_bytes`.
    pending: Vec<u8>,
    /// What was taken out of the middle of a huge entry at the start of `pending`.
    removed_bytes: u64,
    /// Waiting for `pending` to grow by a share keeps a long entry from being parsed again and again.
    retry_at_bytes: usize,
}

impl InOrder {
    pub(crate) fn at(done_bytes: u64) -> Self {
        Self { done_bytes, pending: Vec::new(), removed_bytes: 0, retry_at_bytes: 0 }
    }

    pub(crate) fn done_bytes(&self) -> u64 {
        self.done_bytes
    }

    pub(crate) fn pending(&self) -> &[u8] {
        &self.pending
    }

    /// Makes the next bytes be parsed however few they are.
    pub(crate) fn hurry(&mut self) {
        self.retry_at_bytes = 0;
    }

    /// A parser took the chunk's first byte for the start of an entry, and came as far as `length`.
    pub(crate) fn take<P: ChunkParser>(
        &mut self,
        chunk: &Chunk,
        (parsed, length): (&P::Parsed, usize),
        (parser, context): (&mut P, &mut P::Context),
        sink: &mut dyn Sink,
    ) {
        if self.done_bytes == chunk.offset_bytes {
            P::emit(parsed, context, chunk.bytes(), self.done_bytes, sink);
            self.done_bytes += length as u64;
            self.pending
                .extend_from_slice(chunk.bytes().get(length..chunk.cut).unwrap_or_default());
            self.retry_at_bytes = 0;
            return;
        }
        let done = self.done_bytes.saturating_sub(chunk.offset_bytes) as usize;
        if done < chunk.cut || chunk.is_last {
            self.append(
                &chunk.bytes()[done..],
                chunk.cut - done,
                chunk.is_last,
                (parser, context),
                sink,
            );
        }
    }

    /// Parses what is pending together with `bytes`. Those past `cut` will come again.
    pub(crate) fn append<P: ChunkParser>(
        &mut self,
        bytes: &[u8],
        cut: usize,
        is_last: bool,
        (parser, context): (&mut P, &mut P::Context),
        sink: &mut dyn Sink,
    ) {
        let mut stop = self.pending.len() + cut;
        self.pending.extend_from_slice(bytes);
        let is_due = stop >= self.retry_at_bytes.min(LONG_SQL_BYTES) || is_last;
        while is_due && stop > 0 {
            // A shortened entry goes alone, since the offsets after it differ by what was removed.
            let length =
                parser.parse(&self.pending, if self.removed_bytes > 0 { 1 } else { stop }, is_last);
            if length == 0 {
                break;
            }
            P::emit(parser.parsed(), context, &self.pending, self.done_bytes, sink);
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
