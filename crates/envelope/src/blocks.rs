//! Turns a layer that makes its output a block at a time into a reader.

use std::io::{self, Read};

pub type ByteStream<'a> = Box<dyn Read + Send + 'a>;

pub(crate) const BLOCK_BYTES: usize = 128 << 10;

pub(crate) trait Blocks: Send {
    /// Adds the next bytes, if any, to the empty `block`. Returns whether more may follow.
    fn next(&mut self, block: &mut Vec<u8>) -> io::Result<bool>;
}

pub(crate) fn reader<'a>(blocks: impl Blocks + 'a) -> ByteStream<'a> {
    Box::new(BlockReader { blocks, block: Vec::new(), at: 0, has_more: true })
}

/// Appends `count` bytes, or all that are left, so that nothing depends on the size of a read.
pub(crate) fn fill(input: &mut impl Read, buffer: &mut Vec<u8>, count: usize) -> io::Result<usize> {
    buffer.reserve(count);
    input.take(count as u64).read_to_end(buffer)
}

struct BlockReader<B> {
    blocks: B,
    block: Vec<u8>,
    at: usize,
    has_more: bool,
}

impl<B: Blocks> Read for BlockReader<B> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.at == self.block.len() && self.has_more {
            self.block.clear();
            self.at = 0;
            self.has_more = self.blocks.next(&mut self.block)?;
        }
        let count = (&self.block[self.at..]).read(buffer)?;
        self.at += count;
        Ok(count)
    }
}
