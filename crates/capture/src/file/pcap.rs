//! The pcap format: one file header, then a header and a frame per packet.

use slowlens_core::Remark;

use super::{ByteOrder, CaptureFile, MAX_RECORD_BYTES};
use crate::connections::TcpConnections;
use crate::output::PacketStamp;
use crate::packet::{LinkType, Segment};
use crate::{CaptureError, notices};

const FILE_HEADER_BYTES: usize = 24;
const RECORD_HEADER_BYTES: usize = 16;
const NANOS_PER_SECOND: i64 = 1_000_000_000;
/// After damage, a header is believed only if its time is this close to the last good one.
const MAX_LEAP_SECONDS: u32 = 3600;

#[derive(Clone, Copy)]
struct PcapLayout {
    order: ByteOrder,
    nanos_per_tick: i64,
}

impl PcapLayout {
    #[inline]
    fn of(head: &[u8]) -> Option<Self> {
        let (big_endian, nanos_per_tick) = match head.first_chunk()? {
            [0xd4, 0xc3, 0xb2, 0xa1] => (false, 1000),
            [0xa1, 0xb2, 0xc3, 0xd4] => (true, 1000),
            [0x4d, 0x3c, 0xb2, 0xa1] => (false, 1),
            [0xa1, 0xb2, 0x3c, 0x4d] => (true, 1),
            _ => return None,
        };
        Some(Self { order: ByteOrder { big_endian }, nanos_per_tick })
    }
}

pub(super) fn recognises(head: &[u8]) -> bool {
    PcapLayout::of(head).is_some()
}

/// Reads files that follow one another too, as `cat` joins those that tcpdump has rotated.
pub(super) fn read(
    source: &mut CaptureFile<'_>,
    connections: &mut TcpConnections<'_, '_>,
) -> Result<(), CaptureError> {
    while let Some(layout) = PcapLayout::of(source.peek(FILE_HEADER_BYTES)?) {
        let Some(header) = source.peek(FILE_HEADER_BYTES)?.get(..FILE_HEADER_BYTES) else {
            connections.output.remark(&Remark::CUT, source.offset_bytes);
            break;
        };
        // The upper half of the field describes checksums.
        let link_type = layout.order.u32(header, 20) as u16;
        let link = LinkType::of(link_type).ok_or(CaptureError::LinkType(link_type))?;
        source.advance(FILE_HEADER_BYTES);
        if !read_records(source, layout, link, connections)? {
            break;
        }
    }
    Ok(())
}

/// True if another file follows.
fn read_records(
    source: &mut CaptureFile<'_>,
    layout: PcapLayout,
    link: LinkType,
    connections: &mut TcpConnections<'_, '_>,
) -> Result<bool, CaptureError> {
    let (mut last_seconds, mut damaged) = (None, false);
    while connections.output.wants_more() {
        let offset_bytes = source.offset_bytes;
        let header = source.peek(RECORD_HEADER_BYTES)?;
        if header.len() < RECORD_HEADER_BYTES {
            if !header.is_empty() && !damaged {
                connections.output.remark(&Remark::CUT, offset_bytes);
            }
            break;
        }
        if recognises(header) && layout.order.u16(header, 4) == 2 {
            return Ok(true);
        }
        let [seconds, ticks, kept, whole] = [0, 4, 8, 12].map(|at| layout.order.u32(header, at));
        let (kept, whole) = (kept as usize, whole as usize);
        let fraction = i64::from(ticks) * layout.nanos_per_tick;
        let possible = kept <= whole && whole <= MAX_RECORD_BYTES && fraction <= NANOS_PER_SECOND;
        let near = |last: u32| last.abs_diff(seconds) <= MAX_LEAP_SECONDS;
        if !possible || (damaged && !(kept > 0 && last_seconds.is_none_or(near))) {
            if !std::mem::replace(&mut damaged, true) {
                connections.output.remark(&notices::DAMAGED_FILE, offset_bytes);
            }
            source.advance(1);
            continue;
        }
        (last_seconds, damaged) = (Some(seconds), false);

        let length = RECORD_HEADER_BYTES + kept;
        let Some(frame) = source.peek(length)?.get(RECORD_HEADER_BYTES..length) else {
            connections.output.remark(&Remark::CUT, offset_bytes);
            break;
        };
        let nanos = i64::from(seconds) * NANOS_PER_SECOND + fraction;
        if let Some(segment) = Segment::parse(link, frame, whole - kept) {
            connections.segment(&segment, PacketStamp { nanos, dated: true, offset_bytes });
        }
        source.advance(length);
    }
    Ok(false)
}
