//! UTF-16 and base64.

use std::io;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use crate::blocks::{BLOCK_BYTES, Blocks, Input, fill};
use crate::context::refusal;

pub(crate) const UTF8_MARK: &[u8] = b"\xef\xbb\xbf";

#[derive(Clone, Copy)]
pub(crate) enum ByteOrder {
    Little,
    Big,
}

impl ByteOrder {
    /// The byte order, if this is UTF-16.
    pub fn detect(head: &[u8]) -> Option<Self> {
        [Self::Little, Self::Big].into_iter().find(|order| {
            let units: Vec<u16> = order.units(head).take(256).collect();
            let is_text = |unit: &&u16| matches!(**unit, 9 | 10 | 13 | 0x20..0x7f);
            let is_mostly_ascii = units.iter().filter(is_text).count() * 4 >= units.len() * 3;
            units.first() == Some(&0xfeff) || (units.len() >= 2 && is_mostly_ascii)
        })
    }

    fn units(self, bytes: &[u8]) -> impl Iterator<Item = u16> {
        bytes.as_chunks().0.iter().map(move |&pair| match self {
            Self::Little => u16::from_le_bytes(pair),
            Self::Big => u16::from_be_bytes(pair),
        })
    }
}

pub(crate) struct Utf16<'a> {
    input: Input<'a>,
    order: ByteOrder,
    pending: Vec<u8>,
}

impl<'a> Utf16<'a> {
    pub fn new(input: Input<'a>, order: ByteOrder) -> Self {
        Self { input, order, pending: Vec::new() }
    }
}

impl Blocks for Utf16<'_> {
    fn next(&mut self, block: &mut Vec<u8>) -> io::Result<bool> {
        let has_more = fill(&mut self.input, &mut self.pending, BLOCK_BYTES)? == BLOCK_BYTES;
        let mut units: Vec<u16> = self.order.units(&self.pending).collect();
        // The first half of a surrogate pair waits for its second.
        units.pop_if(|unit| has_more && matches!(*unit, 0xd800..0xdc00));
        self.pending.drain(..units.len() * 2);
        *block = String::from_utf16_lossy(&units).into_bytes();
        Ok(has_more)
    }
}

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
    input: Input<'a>,
    pending: Vec<u8>,
}

impl<'a> Base64<'a> {
    pub fn detect(head: &[u8]) -> bool {
        head.starts_with(b"H4sI") && decode_base64(&head[..head.len().min(64) / 4 * 4]).is_some()
    }

    pub fn new(input: Input<'a>) -> Self {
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
