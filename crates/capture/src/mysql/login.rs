//! The greeting, the login and Change user. What proves a password is passed over, never kept.

use nom::Parser;
use nom::bytes::complete::take;
use nom::number::complete::{le_u16, le_u32};

use super::wire::{self, Parsed};

#[derive(Clone, Copy, Debug)]
pub(super) struct Capabilities(u32);

impl Capabilities {
    pub const ALL: Self = Self(u32::MAX);
    const WITH_DATABASE: u32 = 0x8;
    const ZLIB: u32 = 0x20;
    const PROTOCOL_41: u32 = 0x200;
    const TLS: u32 = 0x800;
    const SECURE_CONNECTION: u32 = 0x8000;
    const LONG_PROOF: u32 = 0x20_0000;
    const ZSTD: u32 = 0x400_0000;
    const QUERY_ATTRIBUTES: u32 = 0x800_0000;

    pub fn compress(self) -> bool {
        self.any(Self::ZLIB | Self::ZSTD)
    }

    pub fn query_attributes(self) -> bool {
        self.any(Self::QUERY_ATTRIBUTES)
    }

    fn any(self, flags: u32) -> bool {
        self.0 & flags != 0
    }
}

/// Whether `bytes` start with the packet with which a server opens: protocol 10 and a version.
pub(crate) fn is_greeting(bytes: &[u8]) -> bool {
    matches!(
        bytes,
        [20..=255, 0, 0, 0, 10, b'1'..=b'9', b'.', b'0'..=b'9', ..]
            | [20..=255, 0, 0, 0, 10, b'1'..=b'9', b'0'..=b'9', b'.', ..]
    )
}

/// What the server offers. A client may ask for more, and does not get it.
pub(super) fn offer(greeting: &[u8]) -> Option<Capabilities> {
    let mut fields = (take(5_u8), wire::terminated, take(13_u8), le_u16, take(3_u8), le_u16);
    let (_, (_, _, _, low, _, high)) = fields.parse(greeting).ok()?;
    Some(Capabilities(u32::from(high) << 16 | u32::from(low)))
}

/// A login has a run of zeros, of which MariaDB uses the last four.
pub(super) fn is_login(payload: &[u8], length: usize) -> bool {
    (32..1 << 17).contains(&length)
        && payload.get(9..28).is_some_and(|filler| filler == [0; 19])
        && u32::from(payload[1]) << 8 & Capabilities::PROTOCOL_41 != 0
}

pub(super) fn asks_for_tls(payload: &[u8]) -> bool {
    let flags: Parsed<'_, u16> = le_u16(payload);
    payload.len() <= 32 && flags.is_ok_and(|(_, flags)| u32::from(flags) & Capabilities::TLS != 0)
}

pub(super) struct Login<'a> {
    pub user: &'a [u8],
    /// Empty for none.
    pub database: &'a [u8],
}

pub(super) fn login(payload: &[u8], offer: Capabilities) -> Option<(Login<'_>, Capabilities)> {
    let (_, flags) = le_u32::<_, ()>(payload).ok()?;
    let (asked, fixed_bytes) = match Capabilities(flags).any(Capabilities::PROTOCOL_41) {
        true => (Capabilities(flags), 32),
        false => (Capabilities(flags & 0xffff), 5),
    };
    let proof = if asked.any(Capabilities::LONG_PROOF) {
        wire::string
    } else if asked.any(Capabilities::SECURE_CONNECTION) {
        wire::short_string
    } else {
        wire::terminated
    };
    let mut fields = (wire::terminated, proof, wire::terminated);
    let (_, (user, _, database)) = fields.parse(payload.get(fixed_bytes..)?).ok()?;
    let database = if asked.any(Capabilities::WITH_DATABASE) { database } else { b"" };
    Some((Login { user, database }, Capabilities(asked.0 & offer.0)))
}

pub(super) fn change_user(body: &[u8], agreed: Option<Capabilities>) -> Option<Login<'_>> {
    let is_secure = agreed.is_none_or(|agreed| agreed.any(Capabilities::SECURE_CONNECTION));
    let proof = if is_secure { wire::short_string } else { wire::terminated };
    let (_, (user, _, database)) = (wire::terminated, proof, wire::terminated).parse(body).ok()?;
    Some(Login { user, database })
}
