//! Decompresses member after member, and ends cleanly where the data is cut or damaged.

use std::io::{self, Read};

use slowlens_core::Remark;

use crate::blocks::{BLOCK_BYTES, Blocks, fill};
use crate::codec::{Codec, Decoder, MemberState};
use crate::context::{Unwrapping, leading_nuls};

const CUT: Remark = Remark {
    kind: "cut",
    skips: false,
    nouns: ["compressed stream", "compressed streams"],
    message: "found {count} cut short {places}; only what came before was read",
};
const DAMAGED: Remark = Remark {
    kind: "damaged",
    skips: false,
    nouns: ["compressed stream", "compressed streams"],
    message: "found {count} damaged {places}; the rest was not read, and what came before may be garbled",
};
const TRAILING: Remark = Remark {
    kind: "damaged",
    skips: false,
    nouns: ["stretch", "stretches"],
    message: "ignored {count} of other data after the compressed data {places}",
};

pub(crate) struct Decompressor<R> {
    input: R,
    buffer: Vec<u8>,
    at: usize,
    offset_bytes: u64,
    /// `None` between members.
    decoder: Option<Decoder>,
    context: Unwrapping,
}

impl<R: Read> Decompressor<R> {
    pub fn new(input: R, context: Unwrapping) -> Self {
        Self { input, buffer: Vec::new(), at: 0, offset_bytes: 0, decoder: None, context }
    }

    fn refill(&mut self) -> io::Result<()> {
        if self.buffer.len() - self.at < Codec::MAGIC_BYTES {
            self.buffer.drain(..self.at);
            self.at = 0;
            fill(&mut self.input, &mut self.buffer, BLOCK_BYTES)?;
        }
        Ok(())
    }

    fn consume(&mut self, count: usize) {
        self.at += count;
        self.offset_bytes += count as u64;
    }

    /// Returns how much of `block` was filled, and whether more may follow.
    fn decode(&mut self, block: &mut [u8]) -> io::Result<(usize, bool)> {
        let mut filled = 0;
        let remark = loop {
            if filled == block.len() {
                return Ok((filled, true));
            }
            self.refill()?;
            let rest = &self.buffer[self.at..];
            let Some(decoder) = &mut self.decoder else {
                match (leading_nuls(rest), Codec::detect(rest)) {
                    (0, Some(codec)) => self.decoder = Some(Decoder::new(codec)?),
                    (0, None) if rest.trim_ascii().is_empty() => return Ok((filled, false)),
                    (0, None) if rest.len() < Codec::MAGIC_BYTES => break &CUT,
                    (0, None) => break &TRAILING,
                    (padding, _) => self.consume(padding),
                }
                continue;
            };
            let is_exhausted = rest.is_empty();
            let step = decoder.step(rest, &mut block[filled..])?;
            self.consume(step.read_bytes);
            filled += step.written_bytes;
            match step.state {
                MemberState::Ended => self.decoder = None,
                MemberState::Open if step.read_bytes + step.written_bytes > 0 => {}
                MemberState::Open if is_exhausted => break &CUT,
                MemberState::Open | MemberState::Damaged => break &DAMAGED,
            }
        };
        self.context.remark(remark, self.offset_bytes);
        Ok((filled, false))
    }
}

impl<R: Read + Send> Blocks for Decompressor<R> {
    fn next(&mut self, block: &mut Vec<u8>) -> io::Result<bool> {
        let start_bytes = self.offset_bytes;
        *block = vec![0; BLOCK_BYTES];
        let decoded = self.decode(block);
        block.truncate(decoded.as_ref().map_or(0, |(filled, _)| *filled));
        let (_, has_more) = decoded?;
        self.context.expand(self.offset_bytes - start_bytes, block)?;
        Ok(has_more)
    }
}
