//! Takes logs out of compression, encodings, and the envelopes of clouds and containers.
//!
//! Each layer is a reader around the one outside it, chosen from the first bytes alone. This crate
//! never parses an entry, and leaves the bytes of a plain log or a capture as they are.

mod blocks;
mod cloud_general;
mod codec;
mod compression;
mod context;
mod csv;
mod encoding;
mod json;
mod landmark;
mod layer;
mod lines;
mod message;
mod order;
mod prefix;
mod records;
mod rows;
mod streams;
mod worker;

use std::io::{self, Read};

use slowlens_core::{Notice, Remark};

use crate::blocks::{Input, fill};
use crate::context::{Context, leading_nuls};
use crate::layer::Layer;

const HEAD_BYTES: usize = 256 << 10;
/// Fewer NULs may be the start of UTF-16.
const MIN_HOLE_BYTES: usize = 4;

/// What is inside all the layers of an input.
pub struct Contents<'a> {
    head: Vec<u8>,
    at: usize,
    rest: Input<'a>,
    context: Context,
}

/// Peels off every layer that the bytes show.
///
/// Input that is refused, here or while reading, gives an error of kind `InvalidData`.
pub fn open<'a>(mut input: Box<dyn Read + Send + 'a>) -> io::Result<Contents<'a>> {
    let mut context = Context::default();
    loop {
        let (hole_bytes, contents) = Contents::new(input, &context)?.after_hole()?;
        let layer = Layer::detect(&contents.head)?;
        input = match (layer, hole_bytes) {
            (None, 0) => return Ok(contents),
            // The readers deal with a hole in a plain log, and count offsets from its start.
            (None, _) => {
                return Contents::new(
                    Box::new(io::repeat(0).take(hole_bytes).chain(contents)),
                    &context,
                );
            }
            (Some(layer), _) => {
                if hole_bytes > 0 {
                    context.remark(&Remark::HOLE, 0);
                }
                layer.peel(Box::new(contents), &mut context)?
            }
        };
    }
}

impl<'a> Contents<'a> {
    /// The first 256 kB, or all if there is less. Reading does not change it.
    pub fn head(&self) -> &[u8] {
        &self.head
    }

    /// One notice of each kind. They are complete once everything has been read.
    pub fn notices(&self) -> Vec<Notice> {
        self.context.notices()
    }

    fn new(mut rest: Input<'a>, context: &Context) -> io::Result<Self> {
        let mut head = Vec::new();
        fill(&mut rest, &mut head, HEAD_BYTES)?;
        Ok(Self { head, at: 0, rest, context: context.clone() })
    }

    /// Skips a leading run of NULs, as copytruncate leaves one, and tells its length.
    fn after_hole(mut self) -> io::Result<(u64, Self)> {
        let mut hole_bytes = 0;
        let mut nuls = leading_nuls(&self.head);
        if nuls < MIN_HOLE_BYTES {
            return Ok((0, self));
        }
        while nuls > 0 {
            hole_bytes += nuls as u64;
            self.head.drain(..nuls);
            fill(&mut self.rest, &mut self.head, nuls)?;
            nuls = leading_nuls(&self.head);
        }
        Ok((hole_bytes, self))
    }
}

impl Read for Contents<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.at == self.head.len() {
            return self.rest.read(buffer);
        }
        let count = (&self.head[self.at..]).read(buffer)?;
        self.at += count;
        Ok(count)
    }
}
