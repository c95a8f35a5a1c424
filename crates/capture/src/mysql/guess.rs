//! Finds where a client's packet starts, after a loss or in a connection that was already open.

use slowlens_fingerprint::Lexer;

use super::command::{self, code};
use super::compression::{self, CompressedFrame, CompressedFrames, Inflater};
use super::{framing, login, wire};
use crate::tcp::Peer;

/// Enough for the fixed part of a login, and for the first word of a statement.
const TELLING_BYTES: usize = 40;
/// A longer compressed frame is not awaited for a look inside.
const MAX_FRAME_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Start {
    Login,
    Command { compressed: bool },
    Tls,
    TooShort,
    Unknown,
}

/// What is known of a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Trust {
    /// It may speak any protocol, so only what is unmistakably MySQL counts.
    None,
    /// It goes to a MySQL port, or has spoken MySQL.
    Expected,
    /// The server has just greeted.
    Greeted,
}

/// Which side sent this payload, if it is unmistakably MySQL.
pub(crate) fn sender(payload: &[u8]) -> Option<Peer> {
    if login::is_greeting(payload) {
        return Some(Peer::Server);
    }
    let start = start(payload, Trust::None, &mut Inflater::default());
    matches!(start, Start::Login | Start::Command { .. }).then_some(Peer::Client)
}

pub(super) fn start(bytes: &[u8], trust: Trust, inflater: &mut Inflater) -> Start {
    let Some((&[length @ .., sequence], payload)) = bytes.split_first_chunk::<4>() else {
        return Start::TooShort;
    };
    let length = wire::length(length);
    if trust > Trust::None && is_tls(bytes) {
        return Start::Tls;
    }
    if sequence > 1 {
        return Start::Unknown;
    }
    if payload.len() < length.min(TELLING_BYTES) {
        // A snap length may allow no more, but then the rest of the packet is gone anyway.
        return Start::TooShort;
    }
    if sequence == 1 {
        let is_login = trust == Trust::Greeted || login::is_login(payload, length);
        return if is_login { Start::Login } else { Start::Unknown };
    }
    let is_compressed = match payload {
        [0, 0, 0, plain @ ..] => is_command(plain, trust),
        [_, _, _, body @ ..] if compression::looks_compressed(body) => {
            match CompressedFrames::default().next(&mut { bytes }, inflater) {
                Some(CompressedFrame::Plain(plain)) => is_command(plain, trust),
                Some(CompressedFrame::Damaged) => false,
                None if length <= MAX_FRAME_BYTES => return Start::TooShort,
                None => trust > Trust::None,
            }
        }
        _ => false,
    };
    if is_compressed || is_command(bytes, trust) {
        Start::Command { compressed: is_compressed }
    } else {
        Start::Unknown
    }
}

/// A record of application data. As a MySQL header, this would be a packet of 197,399 bytes.
fn is_tls(bytes: &[u8]) -> bool {
    matches!(bytes, [0x17, 3, 1..=3, high, low, rest @ ..]
        if *high <= 0x48 && !(*high == 0 && matches!(*low, code::QUERY | code::PREPARE) && is_text(rest)))
}

fn is_command(packet: &[u8], trust: Trust) -> bool {
    let &[a, b, c, 0, code, ..] = packet else { return false };
    let length = wire::length([a, b, c]);
    let end = packet.len().min(framing::HEADER_BYTES + length);
    let Some(body) = packet.get(framing::HEADER_BYTES + 1..end) else { return false };
    let expected = trust > Trust::None;
    match code {
        code::QUERY | code::PREPARE => match command::without_attributes(body) {
            Some(sql) if expected => is_text(sql),
            Some(sql) => is_text(sql) && is_statement(sql),
            None => expected && body.len() + 1 < length,
        },
        code::EXECUTE => matches!(body, [_, _, _, _, 0..=15, 1, 0, 0, 0, ..]),
        _ if !expected => false,
        code::QUIT | code::PING | code::STATISTICS | code::RESET_CONNECTION => length == 1,
        code::CLOSE | code::RESET => length == 5,
        code::FETCH => length == 9,
        code::SET_OPTION => length == 3,
        code::INIT_DB => (2..=257).contains(&length) && is_text(body),
        code::CHANGE_USER => {
            length < 4096 && wire::terminated(body).is_ok_and(|(_, user)| is_text(user))
        }
        code::LONG_DATA => matches!(body, [_, _, _, 0, _, 0, ..]),
        code::BULK_EXECUTE => matches!(body, [_, _, _, _, 0 | 64 | 128 | 192, 0, ..]),
        _ => false,
    }
}

fn is_text(bytes: &[u8]) -> bool {
    let is_printable = |byte: &u8| !byte.is_ascii_control() || byte.is_ascii_whitespace();
    bytes.iter().take(16).all(is_printable)
}

/// A row can look like a query's packet, but hardly like the start of a statement.
fn is_statement(sql: &[u8]) -> bool {
    #[rustfmt::skip]
    const FIRST_WORDS: [&str; 29] = [
        "select", "insert", "update", "delete", "replace", "with", "call", "set", "show", "use", "begin", "start",
        "commit", "rollback", "savepoint", "create", "alter", "drop", "truncate", "explain", "describe", "load",
        "lock", "unlock", "prepare", "execute", "analyze", "flush", "xa",
    ];
    let first = Lexer::new(sql).find(|token| !token.is("("));
    first.is_some_and(|token| token.text.starts_with(b"/*") || token.is_any(&FIRST_WORDS))
}
