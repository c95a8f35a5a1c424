//! Takes logs out of compression, encodings, and the envelopes of clouds and containers.
//!
//! Each layer is a reader around the one outside it, chosen from the first bytes alone. This crate
//! never parses an entry, and leaves the bytes of a plain log or a capture as they are.

mod base64;
mod blocks;
mod cloud_general;
mod codec;
mod compression;
mod context;
mod csv;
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

use std::io::{self, Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use slowlens_core::Remark;
use slowlens_input::table::LogRow;

use crate::blocks::{ByteStream, fill};
pub use crate::context::Unwrapping;
use crate::context::leading_nuls;
use crate::layer::Envelope;

const HEAD_BYTES: usize = 256 << 10;

/// What is inside all the layers of an input.
pub enum Unwrapped<'a> {
    Bytes(ByteStream<'a>),
    /// The service has already split each entry into fields.
    Rows(Box<dyn Iterator<Item = io::Result<LogRow<Vec<u8>>>> + 'a>),
}

impl<'a> Unwrapped<'a> {
    fn rows(mut next: impl FnMut() -> io::Result<Option<LogRow<Vec<u8>>>> + 'a) -> Self {
        Self::Rows(Box::new(std::iter::from_fn(move || next().transpose())))
    }
}

/// Peels off every layer that the bytes show.
///
/// Input that is refused, here or while reading, gives an error of kind `InvalidData`.
pub fn open(mut input: ByteStream<'_>) -> io::Result<(Unwrapped<'_>, Unwrapping)> {
    let mut context = Unwrapping::default();
    loop {
        let (hole_bytes, head, whole) = decompressed(input, &mut context)?;
        let Some(envelope) = Envelope::detect(&head) else {
            // The readers deal with a hole in a plain log, and count offsets from its start.
            let bytes = Box::new(io::repeat(0).take(hole_bytes).chain(whole));
            return Ok((Unwrapped::Bytes(bytes), context));
        };
        if hole_bytes > 0 {
            context.remark(&Remark::HOLE, 0);
        }
        context = context.inside(false)?;
        match envelope.peel(whole, context.clone())? {
            Unwrapped::Bytes(inside) => input = inside,
            rows => return Ok((rows, context)),
        }
    }
}

/// Takes off only compression and the encoding, for a file that is no log.
pub fn open_text(input: ByteStream<'_>) -> io::Result<(ByteStream<'_>, Unwrapping)> {
    let mut context = Unwrapping::default();
    let (_, _, text) = decompressed(input, &mut context)?;
    Ok((text, context))
}

/// Gives the length of a leading run of NULs, as copytruncate leaves one, then the first bytes after
/// it, and then all bytes after it.
fn decompressed<'a>(
    mut input: ByteStream<'a>,
    context: &mut Unwrapping,
) -> io::Result<(u64, Vec<u8>, ByteStream<'a>)> {
    loop {
        let mut text =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
        let (mut head, mut hole_bytes, mut wanted) = (Vec::new(), 0, HEAD_BYTES);
        while wanted > 0 {
            fill(&mut text, &mut head, wanted)?;
            wanted = leading_nuls(&head);
            hole_bytes += head.drain(..wanted).len() as u64;
        }
        let whole = Box::new(Cursor::new(head.clone()).chain(text));
        if !layer::is_compressed(&head)? {
            return Ok((hole_bytes, head, whole));
        }
        if hole_bytes > 0 {
            context.remark(&Remark::HOLE, 0);
        }
        let inside = context.inside(true)?;
        input = blocks::reader(worker::Worker::start(whole, std::mem::replace(context, inside))?);
    }
}
