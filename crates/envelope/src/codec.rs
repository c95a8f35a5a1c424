//! The four compression formats behind one way of stepping through them.

use std::io;

use zstd::stream::raw::{DParameter, InBuffer, Operation, OutBuffer};

use crate::context::refusal;

/// 256 MiB: enough for `xz -9`, `zstd --ultra -22` and `zstd --long`.
const MAX_WINDOW_LOG: u32 = 28;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Codec {
    Gzip,
    Zstd,
    Xz,
    Bzip2,
}

impl Codec {
    pub const MAGIC_BYTES: usize = 6;

    pub fn detect(head: &[u8]) -> Option<Self> {
        match head {
            [0x1f, 0x8b, 8, ..] => Some(Self::Gzip),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31, 0x41, ..]
            | [b'B', b'Z', b'h', b'1'..=b'9', 0x17, 0x72, ..] => Some(Self::Bzip2),
            _ => None,
        }
    }
}

/// Decodes one member: what gzip calls so, zstd a frame, and xz and bzip2 a stream.
pub(crate) enum Decoder {
    Gzip(flate2::Decompress),
    Zstd(zstd::stream::raw::Decoder<'static>),
    Xz(liblzma::stream::Stream),
    Bzip2(bzip2::Decompress),
}

pub(crate) struct DecodeStep {
    pub read_bytes: usize,
    pub written_bytes: usize,
    pub state: MemberState,
}

#[derive(PartialEq, Eq)]
pub(crate) enum MemberState {
    Open,
    Ended,
    Damaged,
}

impl Decoder {
    pub fn new(codec: Codec) -> io::Result<Self> {
        Ok(match codec {
            Codec::Gzip => Self::Gzip(flate2::Decompress::new_gzip(15)),
            Codec::Zstd => {
                let mut decoder = zstd::stream::raw::Decoder::new()?;
                decoder.set_parameter(DParameter::WindowLogMax(MAX_WINDOW_LOG))?;
                Self::Zstd(decoder)
            }
            Codec::Xz => {
                Self::Xz(liblzma::stream::Stream::new_stream_decoder(1 << MAX_WINDOW_LOG, 0)?)
            }
            Codec::Bzip2 => Self::Bzip2(bzip2::Decompress::new(false)),
        })
    }

    /// Unlike the libraries' readers, this keeps what was decoded before damage was met.
    pub fn step(&mut self, input: &[u8], output: &mut [u8]) -> io::Result<DecodeStep> {
        let (before, ended, after) = match self {
            Self::Gzip(gzip) => {
                let before = (gzip.total_in(), gzip.total_out());
                let status = gzip.decompress(input, output, flate2::FlushDecompress::None);
                let ended = status.ok().map(|status| status == flate2::Status::StreamEnd);
                (before, ended, (gzip.total_in(), gzip.total_out()))
            }
            Self::Zstd(zstd) => {
                let (mut input, mut output) = (InBuffer::around(input), OutBuffer::around(output));
                let ended = match zstd.run(&mut input, &mut output) {
                    Err(error) if error.to_string().contains("too much memory") => {
                        return Err(window_refusal("zstd -dc --long=31"));
                    }
                    hint => hint.ok().map(|hint| hint == 0),
                };
                ((0, 0), ended, (input.pos() as u64, output.pos() as u64))
            }
            Self::Xz(xz) => {
                let before = (xz.total_in(), xz.total_out());
                let ended = match xz.process(input, output, liblzma::stream::Action::Run) {
                    Err(liblzma::stream::Error::MemLimit) => return Err(window_refusal("xz -dc")),
                    status => status.ok().map(|it| it == liblzma::stream::Status::StreamEnd),
                };
                (before, ended, (xz.total_in(), xz.total_out()))
            }
            Self::Bzip2(bzip2) => {
                let before = (bzip2.total_in(), bzip2.total_out());
                let status = bzip2.decompress(input, output);
                let ended = status.ok().map(|status| status == bzip2::Status::StreamEnd);
                (before, ended, (bzip2.total_in(), bzip2.total_out()))
            }
        };
        Ok(DecodeStep {
            read_bytes: (after.0 - before.0) as usize,
            written_bytes: (after.1 - before.1) as usize,
            state: match ended {
                Some(false) => MemberState::Open,
                Some(true) => MemberState::Ended,
                None => MemberState::Damaged,
            },
        })
    }
}

fn window_refusal(command: &str) -> io::Error {
    refusal(format!(
        "decompressing this needs more than {} MiB of memory; run `{command}` on it and pipe that in",
        1 << (MAX_WINDOW_LOG - 20)
    ))
}
