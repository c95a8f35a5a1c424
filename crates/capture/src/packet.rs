//! Finds the TCP segment in a frame.
//!
//! Checksums are not verified: with offload, a capture holds packets before they get theirs.

use std::net::{IpAddr, Ipv6Addr};

use etherparse::{
    IpNumber, Ipv6ExtensionSlice, LaxIpSlice, SingleVlanSlice, TcpHeader, TcpHeaderSlice,
};

#[derive(Clone, Copy, Debug)]
pub(crate) enum LinkType {
    Ethernet,
    Loopback,
    Raw,
    Cooked,
    Cooked2,
}

impl LinkType {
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

    /// etherparse knows neither BSD's loopback nor the second cooked form, which `-i any` gives.
    #[inline]
    fn ip_packet(self, frame: &[u8]) -> Option<&[u8]> {
        let (type_at, header_bytes) = match self {
            Self::Raw => return Some(frame),
            Self::Loopback => return frame.get(4..),
            Self::Ethernet => (12, 14),
            Self::Cooked => (14, 16),
            Self::Cooked2 => (0, 20),
        };
        let mut rest = frame.get(header_bytes..)?;
        let mut ether_type = u16::from_be_bytes([frame[type_at], frame[type_at + 1]]);
        while matches!(ether_type, 0x8100 | 0x88a8 | 0x9100) {
            let vlan = SingleVlanSlice::from_slice(rest).ok()?;
            (ether_type, rest) = (vlan.ether_type().0, vlan.payload_slice());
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
    pub fn parse(link: LinkType, frame: &'a [u8], cut_bytes: usize) -> Option<Self> {
        let packet = link.ip_packet(frame)?;
        let (ip, _) = LaxIpSlice::from_slice(packet).ok()?;
        // Only the first fragment has the TCP header.
        let (is_later_fragment, total_bytes) = match &ip {
            LaxIpSlice::Ipv4(ip) => {
                (ip.header().fragments_offset().value() > 0, usize::from(ip.header().total_len()))
            }
            LaxIpSlice::Ipv6(ip) => {
                let is_later = |header| matches!(header, Ipv6ExtensionSlice::Fragment(it) if it.fragment_offset().value() > 0);
                let payload_bytes = usize::from(ip.header().payload_length());
                let total_bytes = if payload_bytes > 0 { 40 + payload_bytes } else { 0 };
                (ip.extensions().clone().into_iter().any(is_later), total_bytes)
            }
        };
        if ip.payload_ip_number() != IpNumber::TCP || is_later_fragment {
            return None;
        }
        // Segmentation offload leaves the length to the network card.
        let cut_bytes =
            if total_bytes == 0 { cut_bytes } else { total_bytes.saturating_sub(packet.len()) };
        let (tcp, fragmented) = (ip.payload().payload, ip.payload().fragmented);
        // A short snap length cuts into the options, which are not needed.
        let mut padded = [0; TcpHeader::MAX_LEN];
        let header = match TcpHeaderSlice::from_slice(tcp) {
            Ok(header) => header,
            Err(_) if tcp.len() < TcpHeader::MIN_LEN => return None,
            Err(_) => {
                padded.get_mut(..tcp.len())?.copy_from_slice(tcp);
                TcpHeaderSlice::from_slice(&padded).ok()?
            }
        };
        let payload = tcp.get(header.slice().len()..).unwrap_or_default();
        let payload_bytes = (tcp.len() + cut_bytes).checked_sub(header.slice().len())?;
        Some(Self {
            ends: [
                Endpoint::new(ip.source_addr(), header.source_port()),
                Endpoint::new(ip.destination_addr(), header.destination_port()),
            ],
            sequence: header.sequence_number(),
            ack: header.ack().then(|| header.acknowledgment_number()),
            syn: header.syn(),
            fin: header.fin() && !fragmented,
            reset: header.rst(),
            payload,
            cut_bytes: (payload_bytes - payload.len()) as u32,
            fragmented,
        })
    }
}
