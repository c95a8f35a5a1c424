//! The pcapng format: sections of blocks, in which each interface has its own link type and clock.

use slowlens_core::Remark;

use super::{ByteOrder, CaptureFile, MAX_RECORD_BYTES};
use crate::connections::TcpConnections;
use crate::output::PacketStamp;
use crate::packet::{LinkType, Segment};
use crate::{CaptureError, notices};

const SECTION: u32 = 0x0a0d_0d0a;
const INTERFACE: u32 = 1;
const OBSOLETE_PACKET: u32 = 2;
const SIMPLE_PACKET: u32 = 3;
const ENHANCED_PACKET: u32 = 6;
/// The type, and the length at both ends.
const MIN_BLOCK_BYTES: usize = 12;
const MAX_INTERFACES: usize = 1 << 16;

pub(super) fn recognises(head: &[u8]) -> bool {
    section_order(head).is_some()
}

fn section_order(block: &[u8]) -> Option<ByteOrder> {
    let mut orders = [false, true].into_iter().map(|big_endian| ByteOrder { big_endian });
    orders.find(|order| order.u32(block, 0) == SECTION && order.u32(block, 8) == 0x1a2b_3c4d)
}

pub(super) fn read(
    source: &mut CaptureFile<'_>,
    connections: &mut TcpConnections<'_, '_>,
) -> Result<(), CaptureError> {
    let mut order = ByteOrder { big_endian: false };
    let mut interfaces: Vec<Interface> = Vec::new();
    let (mut unsupported, mut any_supported) = (None, false);
    while connections.output.wants_more() {
        let offset_bytes = source.offset_bytes;
        let header = source.peek(MIN_BLOCK_BYTES)?;
        if header.is_empty() {
            break;
        }
        order = section_order(header).unwrap_or(order);
        let (kind, length) = (order.u32(header, 0), order.u32(header, 4) as usize);
        let length = if header.len() < MIN_BLOCK_BYTES { MIN_BLOCK_BYTES } else { length };
        if !(MIN_BLOCK_BYTES..=MAX_RECORD_BYTES).contains(&length) {
            connections.output.remark(&BROKEN_CHAIN, offset_bytes);
            break;
        }
        let Some(block) = source.peek(length)?.get(..length) else {
            connections.output.remark(&Remark::CUT, offset_bytes);
            break;
        };
        if order.u32(block, length - 4) as usize != length {
            connections.output.remark(&BROKEN_CHAIN, offset_bytes);
            break;
        }
        let body = &block[8..length - 4];
        match kind {
            SECTION => interfaces.clear(),
            INTERFACE if interfaces.len() < MAX_INTERFACES => {
                let interface = Interface::parse(order, body);
                match interface.link {
                    Some(_) => any_supported = true,
                    None => unsupported = Some(interface.link_type),
                }
                interfaces.push(interface);
            }
            ENHANCED_PACKET | OBSOLETE_PACKET => {
                let index = match kind {
                    ENHANCED_PACKET => order.u32(body, 0) as usize,
                    _ => order.u16(body, 0).into(),
                };
                let read = |interface| packet(order, body, interface, offset_bytes, connections);
                if interfaces.get(index).and_then(read).is_none() {
                    connections.output.remark(&notices::DAMAGED_FILE, offset_bytes);
                }
            }
            SIMPLE_PACKET => connections.output.remark(&TIMELESS, offset_bytes),
            _ => {}
        }
        source.advance(length);
    }
    match unsupported {
        Some(link_type) if !any_supported => Err(CaptureError::LinkType(link_type)),
        _ => Ok(()),
    }
}

const BROKEN_CHAIN: Remark = Remark {
    message: "stopped {places}, where a block of the capture file has an impossible length",
    ..notices::DAMAGED_FILE
};

const TIMELESS: Remark = Remark {
    kind: "timeless_packets",
    skips: true,
    nouns: ["packet", "packets"],
    message: "skipped {count} stored without a time; capture with tcpdump or dumpcap",
};

/// `None` if the block is too short for its frame.
fn packet(
    order: ByteOrder,
    body: &[u8],
    interface: &Interface,
    offset_bytes: u64,
    connections: &mut TcpConnections<'_, '_>,
) -> Option<()> {
    let [high, low, kept, whole] = [4, 8, 12, 16].map(|at| order.u32(body, at));
    let frame = body.get(20..)?.get(..kept as usize)?;
    let Some(link) = interface.link else {
        let output = &mut connections.output;
        output.remark_with_detail(&notices::LINK_TYPE, offset_bytes, interface.link_type);
        return Some(());
    };
    let nanos = interface.nanos(u64::from(high) << 32 | u64::from(low))?;
    let cut_bytes = (whole.saturating_sub(kept) as usize).min(MAX_RECORD_BYTES);
    if let Some(segment) = Segment::parse(link, frame, cut_bytes) {
        connections.segment(&segment, PacketStamp { nanos, dated: true, offset_bytes });
    }
    Some(())
}

struct Interface {
    link_type: u16,
    link: Option<LinkType>,
    ticks_per_second: u64,
    offset_seconds: i64,
}

impl Interface {
    fn parse(order: ByteOrder, body: &[u8]) -> Self {
        const RESOLUTION: u16 = 9;
        const OFFSET: u16 = 14;
        let link_type = order.u16(body, 0);
        let link = LinkType::of(link_type);
        let mut interface =
            Self { link_type, link, ticks_per_second: 1_000_000, offset_seconds: 0 };
        let mut at = 8;
        while let Some(&first) = body.get(at + 4) {
            match order.u16(body, at) {
                RESOLUTION => {
                    let base: u64 = if first & 0x80 == 0 { 10 } else { 2 };
                    interface.ticks_per_second = base.saturating_pow(u32::from(first & 0x7f));
                }
                OFFSET => interface.offset_seconds = i64::from_le_bytes(order.field(body, at + 4)),
                _ => {}
            }
            at += 4 + usize::from(order.u16(body, at + 2)).next_multiple_of(4);
        }
        interface
    }

    fn nanos(&self, ticks: u64) -> Option<i64> {
        let nanos = u128::from(ticks) * 1_000_000_000 / u128::from(self.ticks_per_second);
        i64::try_from(nanos).ok()?.checked_add(self.offset_seconds.checked_mul(1_000_000_000)?)
    }
}
