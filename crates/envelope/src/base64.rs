//! Base64, in which Lambda and Kinesis carry compressed records.

use std::io;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use crate::blocks::{BLOCK_BYTES, Blocks, ByteStream, fill};
use crate::context::refusal;

pub(crate) fn decode_base64(text: &[u8]) -> Option<Vec<u8>> {
    let symbols: Vec<u8> = text.iter().copied().filter(|it| !it.is_ascii_whitespace()).collect();
    let mut bytes = Vec::new();
    // Padding in the middle is where one encoded record ends and the next begins.
    for part in symbols.split(|&symbol| symbol == b'=') {
        STANDARD_NO_PAD.decode_vec(part, &mut bytes).ok()?;
    }
    Some(bytes)
}

/// Gzip in base64, as it is left when a record's `data` is copied out.
pub(crate) struct Base64<'a> {
    input: ByteStream<'a>,
    pending: Vec<u8>,
}

impl<'a> Base64<'a> {
    pub fn detect(head: &[u8]) -> bool {
        head.starts_with(b"H4sI") && decode_base64(&head[..head.len().min(64) / 4 * 4]).is_some()
    }

    pub fn new(input: ByteStream<'a>) -> Self {
        Self { input, pending: Vec::new() }
    }
}

impl Blocks for Base64<'_> {
    fn next(&mut self, block: &mut Vec<u8>) -> io::Result<bool> {
        let has_more = fill(&mut self.input, &mut self.pending, BLOCK_BYTES)? == BLOCK_BYTES;
        self.pending.retain(|symbol| !symbol.is_ascii_whitespace());
        let whole = self.pending.len() / 4 * 4;
        *block = decode_base64(&self.pending[..whole])
            .ok_or_else(|| refusal("the base64 text is damaged; copy it again"))?;
        self.pending.drain(..whole);
        Ok(has_more)
    }
}
