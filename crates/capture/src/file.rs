//! The three forms of a capture.

mod pcap;
mod pcapng;
mod source;
mod text;

use std::io::BufRead;

use jiff::tz::TimeZone;

use self::source::CaptureFile;
use crate::CaptureError;
use crate::connections::TcpConnections;

/// A record that claims more is damaged. Offload makes packets of up to 512 kB.
const MAX_RECORD_BYTES: usize = 16 << 20;

pub(crate) fn recognises(head: &[u8]) -> bool {
    pcap::recognises(head) || pcapng::recognises(head) || text::recognises(head)
}

pub(crate) fn read(
    input: &mut dyn BufRead,
    zone: &TimeZone,
    connections: &mut TcpConnections<'_, '_>,
) -> Result<(), CaptureError> {
    let mut source = CaptureFile::new(input);
    let head = source.peek(12)?;
    if pcap::recognises(head) {
        pcap::read(&mut source, connections)
    } else if pcapng::recognises(head) {
        pcapng::read(&mut source, connections)
    } else {
        text::read(&mut source, zone, connections)
    }
}

/// The byte order of the machine that wrote a file. A field past the end reads as zero.
#[derive(Clone, Copy)]
struct ByteOrder {
    big_endian: bool,
}

impl ByteOrder {
    #[inline]
    fn field<const N: usize>(self, bytes: &[u8], at: usize) -> [u8; N] {
        let mut field = *bytes.get(at..).and_then(<[u8]>::first_chunk).unwrap_or(&[0; N]);
        if self.big_endian {
            field.reverse();
        }
        field
    }

    fn u16(self, bytes: &[u8], at: usize) -> u16 {
        u16::from_le_bytes(self.field(bytes, at))
    }

    #[inline]
    fn u32(self, bytes: &[u8], at: usize) -> u32 {
        u32::from_le_bytes(self.field(bytes, at))
    }
}
