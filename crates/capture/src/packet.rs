//! Finds the TCP segment in a frame.
//!
//! Checksums are not verified: with offload, a capture holds packets before they get theirs.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

const TCP: u8 = 6;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Link {
    Ethernet,
    Loopback,
    Raw,
    Cooked,
    Cooked2,
}

impl Link {
    /// The numbers are those of tcpdump's list of link-layer header types.
    pub fn of(link_type: u16) -> Option<Self> {
        Some(match link_type {
            1 => Self::Ethernet,
            0 | 108 => Self::Loopback,
            12 | 14 | 101 | 228 | 229 => Self::Raw,
            113 => Self::Cooked,
            276 => Self::Cooked2,
            _ => return None,
        })
    }

    #[inline]
    fn ip_packet(self, frame: &[u8]) -> Option<&[u8]> {
        let (type_at, header_bytes) = match self {
            Self::Raw => return Some(frame),
            Self::Loopback => return frame.get(4..),
            Self::Ethernet => (12, 14),
            Self::Cooked => (14, 16),
            Self::Cooked2 => (0, 20),
        };
        let (mut ether_type, mut rest) = (u16_at(frame, type_at)?, frame.get(header_bytes..)?);
        while matches!(ether_type, 0x8100 | 0x88a8 | 0x9100) {
            (ether_type, rest) = (u16_at(rest, 2)?, rest.get(4..)?);
        }
        matches!(ether_type, 0x0800 | 0x86dd).then_some(rest)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Endpoint {
    pub port: u16,
    /// An IPv4 address is mapped into IPv6.
    address: u128,
}

impl Endpoint {
    #[inline]
    pub fn new(address: IpAddr, port: u16) -> Self {
        let address = match address {
            IpAddr::V4(address) => address.to_ipv6_mapped(),
            IpAddr::V6(address) => address,
        };
        Self { port, address: address.to_bits() }
    }

    pub fn address(self) -> IpAddr {
        Ipv6Addr::from_bits(self.address).to_canonical()
    }
}

#[derive(Debug)]
pub(crate) struct Segment<'a> {
    /// The sender and the receiver.
    pub ends: [Endpoint; 2],
    pub sequence: u32,
    pub ack: Option<u32>,
    pub syn: bool,
    pub fin: bool,
    pub reset: bool,
    pub payload: &'a [u8],
    /// How much of the payload the snap length has cut off.
    pub cut_bytes: u32,
    /// The rest of the payload is in further IP fragments.
    pub fragmented: bool,
}

impl<'a> Segment<'a> {
    /// The shortest IP and TCP headers.
    pub const MIN_BYTES: usize = 40;

    /// `cut_bytes` is how much longer the frame was on the wire.
    #[inline]
    pub fn parse(link: Link, frame: &'a [u8], cut_bytes: usize) -> Option<Self> {
        let packet = link.ip_packet(frame)?;
        let ip = match packet.first()? >> 4 {
            4 => Ip::v4(packet)?,
            6 => Ip::v6(packet)?,
            _ => return None,
        };
        // Segmentation offload leaves the length to the network card.
        let total_bytes = ip.total_bytes.unwrap_or(packet.len() + cut_bytes);
        let tcp = packet.get(ip.header_bytes..total_bytes.min(packet.len()))?;
        let header: &[u8; 14] = tcp.first_chunk()?;
        let header_bytes = Some(usize::from(header[12] >> 4) * 4).filter(|&bytes| bytes >= 20)?;
        let payload_bytes = total_bytes.checked_sub(ip.header_bytes + header_bytes)?;
        let payload = tcp.get(header_bytes..).unwrap_or_default();
        let flag = |bit: u8| header[13] & bit != 0;
        Some(Self {
            ends: [
                Endpoint::new(ip.addresses[0], u16_at(header, 0)?),
                Endpoint::new(ip.addresses[1], u16_at(header, 2)?),
            ],
            sequence: u32::from_be_bytes(array_at(header, 4)?),
            ack: array_at(header, 8).map(u32::from_be_bytes).filter(|_| flag(0x10)),
            syn: flag(0x02),
            fin: flag(0x01) && !ip.fragmented,
            reset: flag(0x04),
            payload,
            cut_bytes: (payload_bytes - payload.len()) as u32,
            fragmented: ip.fragmented,
        })
    }
}

/// The header of an IP packet that holds the start of a TCP segment.
struct Ip {
    addresses: [IpAddr; 2],
    header_bytes: usize,
    total_bytes: Option<usize>,
    fragmented: bool,
}

impl Ip {
    #[inline]
    fn v4(packet: &[u8]) -> Option<Self> {
        let header: &[u8; 20] = packet.first_chunk()?;
        let (header_bytes, fragment) = (usize::from(header[0] & 0x0f) * 4, u16_at(header, 6)?);
        if header[9] != TCP || header_bytes < 20 || fragment & 0x1fff != 0 {
            return None;
        }
        let address = |at| array_at::<4>(header, at).map(|bytes| Ipv4Addr::from(bytes).into());
        Some(Self {
            addresses: [address(12)?, address(16)?],
            header_bytes,
            total_bytes: u16_at(header, 2).map(usize::from).filter(|&bytes| bytes != 0),
            fragmented: fragment & 0x2000 != 0,
        })
    }

    fn v6(packet: &[u8]) -> Option<Self> {
        const FRAGMENT: u8 = 44;
        const AUTHENTICATION: u8 = 51;
        let (mut next, mut header_bytes, mut fragmented) = (*packet.get(6)?, 40, false);
        while next != TCP {
            let [following, length, fragment @ ..] = array_at::<4>(packet, header_bytes)?;
            let (length, fragment) = (usize::from(length), u16::from_be_bytes(fragment));
            header_bytes += match next {
                // Hop-by-hop options, routing, destination options and mobility.
                0 | 43 | 60 | 135 => (length + 1) * 8,
                AUTHENTICATION => (length + 2) * 4,
                FRAGMENT if fragment >> 3 == 0 => {
                    fragmented = fragment & 1 != 0;
                    8
                }
                _ => return None,
            };
            next = following;
        }
        let address = |at| array_at::<16>(packet, at).map(|bytes| Ipv6Addr::from(bytes).into());
        let payload_bytes = usize::from(u16_at(packet, 4)?);
        Some(Self {
            addresses: [address(8)?, address(24)?],
            header_bytes,
            total_bytes: (payload_bytes != 0).then_some(40 + payload_bytes),
            fragmented,
        })
    }
}

#[inline]
fn array_at<const N: usize>(bytes: &[u8], at: usize) -> Option<[u8; N]> {
    bytes.get(at..)?.first_chunk().copied()
}

#[inline]
fn u16_at(bytes: &[u8], at: usize) -> Option<u16> {
    array_at(bytes, at).map(u16::from_be_bytes)
}
