//! Splits a stream into packets, without holding any.

use super::wire;

pub(super) const HEADER_BYTES: usize = 4;
/// A part of this length is continued by the next.
pub(super) const MAX_PART_BYTES: usize = 0xff_ffff;

#[derive(Default)]
pub(super) struct Framer {
    header: [u8; HEADER_BYTES],
    header_bytes: usize,
    /// What the current part still lacks.
    remaining_bytes: usize,
    extent: PacketExtent,
}

/// A packet, as far as it has been read.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct PacketExtent {
    /// The number of the first part.
    pub sequence: u8,
    pub parts: u64,
    pub payload_bytes: u64,
}

impl PacketExtent {
    pub fn total_bytes(&self) -> u64 {
        self.payload_bytes + self.parts * HEADER_BYTES as u64
    }

    pub fn next_sequence(&self) -> u8 {
        self.sequence.wrapping_add(self.parts as u8)
    }
}

/// Some of a packet's payload.
pub(super) struct PacketPiece<'a> {
    pub bytes: &'a [u8],
    /// Includes `bytes`.
    pub extent: PacketExtent,
    pub is_last: bool,
}

impl PacketPiece<'_> {
    pub fn is_first(&self) -> bool {
        self.extent.payload_bytes == self.bytes.len() as u64
    }
}

impl Framer {
    /// Takes the next piece off `input`. Only a last piece can be empty.
    #[inline]
    pub fn next<'a>(&mut self, input: &mut &'a [u8]) -> Option<PacketPiece<'a>> {
        if self.header_bytes < HEADER_BYTES {
            if let (0, Some((header, rest))) = (self.header_bytes, input.split_first_chunk()) {
                (self.header, self.header_bytes, *input) = (*header, HEADER_BYTES, rest);
            }
            while self.header_bytes < HEADER_BYTES {
                self.header[self.header_bytes] = *input.split_off_first()?;
                self.header_bytes += 1;
            }
            if self.extent.parts == 0 {
                self.extent.sequence = self.header[3];
            }
            self.extent.parts += 1;
            self.remaining_bytes = self.part_bytes();
        }
        if input.is_empty() && self.remaining_bytes > 0 {
            return None;
        }
        let bytes = input.split_off(..self.remaining_bytes.min(input.len()))?;
        self.remaining_bytes -= bytes.len();
        self.extent.payload_bytes += bytes.len() as u64;
        let mut piece = PacketPiece { bytes, extent: self.extent, is_last: false };
        if self.remaining_bytes == 0 {
            self.header_bytes = 0;
            if self.part_bytes() < MAX_PART_BYTES {
                (piece.is_last, self.extent) = (true, PacketExtent::default());
            }
        }
        Some(piece)
    }

    pub fn is_inside_packet(&self) -> bool {
        self.header_bytes > 0 || self.extent.parts > 0
    }

    #[inline]
    fn part_bytes(&self) -> usize {
        let [length @ .., _] = self.header;
        wire::length(length)
    }
}
