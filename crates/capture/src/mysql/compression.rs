//! The compressed protocol, whose frames do not line up with packets.
//!
//! A frame states its plain length in three bytes, and is never inflated beyond that.

use flate2::{Decompress, FlushDecompress, Status};

use super::wire;

pub(super) const HEADER_BYTES: usize = 7;
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

/// Whether `body` starts as zlib or zstd data does.
pub(super) fn looks_compressed(body: &[u8]) -> bool {
    body.starts_with(&ZSTD_MAGIC) || matches!(body, [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..])
}

/// Collects the frames of one side.
#[derive(Default)]
pub(super) struct CompressedFrames(Vec<u8>);

pub(super) enum CompressedFrame<'a> {
    Plain(&'a [u8]),
    Damaged,
}

impl CompressedFrames {
    /// Takes bytes off `input` until a frame is whole.
    pub fn next<'a>(
        &mut self,
        input: &mut &[u8],
        inflater: &'a mut Inflater,
    ) -> Option<CompressedFrame<'a>> {
        self.fill(input, HEADER_BYTES)?;
        let &[a, b, c, _, plain @ ..] = self.0.first_chunk::<HEADER_BYTES>()?;
        self.fill(input, HEADER_BYTES + wire::length([a, b, c]))?;
        let plain = inflater.inflate(&self.0[HEADER_BYTES..], wire::length(plain));
        self.clear();
        Some(plain.map_or(CompressedFrame::Damaged, CompressedFrame::Plain))
    }

    pub fn clear(&mut self) {
        self.0.clear();
        self.0.shrink_to(32 << 10);
    }

    pub fn is_inside_frame(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn memory_bytes(&self) -> usize {
        self.0.capacity()
    }

    fn fill(&mut self, input: &mut &[u8], wanted: usize) -> Option<()> {
        let count = wanted.saturating_sub(self.0.len()).min(input.len());
        self.0.extend_from_slice(input.split_off(..count)?);
        (self.0.len() >= wanted).then_some(())
    }
}

#[derive(Default)]
pub(super) struct Inflater {
    zlib: Option<Decompress>,
    zstd: Option<zstd::bulk::Decompressor<'static>>,
    /// Only grows, so that it is not filled with zeros for each frame.
    plain: Vec<u8>,
}

impl Inflater {
    /// A `plain_bytes` of zero means that `body` is stored as it is.
    fn inflate(&mut self, body: &[u8], plain_bytes: usize) -> Option<&[u8]> {
        let wanted = if plain_bytes == 0 { body.len() } else { plain_bytes };
        self.plain.resize(wanted.max(self.plain.len()), 0);
        let plain = &mut self.plain[..wanted];
        let written = if plain_bytes == 0 {
            plain.copy_from_slice(body);
            wanted
        } else if body.starts_with(&ZSTD_MAGIC) {
            self.zstd.get_or_insert_default().decompress_to_buffer(body, plain).ok()?
        } else {
            let zlib = self.zlib.get_or_insert_with(|| Decompress::new(true));
            zlib.reset(true);
            let status = zlib.decompress(body, plain, FlushDecompress::Finish).ok()?;
            (status == Status::StreamEnd).then_some(zlib.total_out() as usize)?
        };
        (written == wanted).then_some(plain)
    }
}
