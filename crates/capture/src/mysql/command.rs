//! Collects a client's packet in bounded memory.

use slowlens_core::SqlBuffer;

use super::reply::Expect;
use super::values;

pub(super) mod code {
    pub const QUIT: u8 = 0x01;
    pub const INIT_DB: u8 = 0x02;
    pub const QUERY: u8 = 0x03;
    pub const FIELD_LIST: u8 = 0x04;
    pub const STATISTICS: u8 = 0x09;
    pub const PROCESS_INFO: u8 = 0x0a;
    pub const PING: u8 = 0x0e;
    pub const CHANGE_USER: u8 = 0x11;
    pub const BINLOG_DUMP: u8 = 0x12;
    pub const PREPARE: u8 = 0x16;
    pub const EXECUTE: u8 = 0x17;
    pub const LONG_DATA: u8 = 0x18;
    pub const CLOSE: u8 = 0x19;
    pub const RESET: u8 = 0x1a;
    pub const SET_OPTION: u8 = 0x1b;
    pub const FETCH: u8 = 0x1c;
    pub const BINLOG_DUMP_GTID: u8 = 0x1e;
    pub const RESET_CONNECTION: u8 = 0x1f;
    pub const CLONE: u8 = 0x20;
    pub const BULK_EXECUTE: u8 = 0xfa;
}

/// Past this length a statement moves to an `SqlBuffer`. Its attributes have ended long before.
const LONG_STATEMENT_BYTES: usize = 1 << 20;
/// Of other commands, no more is kept.
const MAX_BODY_BYTES: usize = 32 << 20;
/// What a connection keeps for its next command.
const SPARE_BYTES: usize = 16 << 10;

#[derive(Default)]
pub(super) struct ClientCommand {
    payload: Vec<u8>,
    long_sql: Option<SqlBuffer>,
    /// The end of the payload was dropped.
    pub overflowed: bool,
}

impl ClientCommand {
    #[inline]
    pub fn extend(&mut self, bytes: &[u8]) {
        if let Some(sql) = &mut self.long_sql {
            return sql.extend(bytes);
        }
        let room = MAX_BODY_BYTES - self.payload.len();
        self.overflowed |= bytes.len() > room;
        self.payload.extend_from_slice(&bytes[..bytes.len().min(room)]);
        if self.payload.len() > LONG_STATEMENT_BYTES
            && matches!(self.code(), Some(code::QUERY | code::PREPARE))
            && let Some(start) = without_attributes(self.body())
        {
            let mut sql = SqlBuffer::default();
            sql.extend(start);
            self.long_sql = Some(sql);
            self.payload = vec![self.payload[0]];
        }
    }

    pub fn clear(&mut self) {
        self.payload.clear();
        self.payload.shrink_to(SPARE_BYTES);
        (self.long_sql, self.overflowed) = (None, false);
    }

    pub fn payload(&self) -> &[u8] {
        &self.payload
    }

    pub fn code(&self) -> Option<u8> {
        self.payload.first().copied()
    }

    /// What follows the code.
    pub fn body(&self) -> &[u8] {
        self.payload.get(1..).unwrap_or_default()
    }

    /// The text of a Query or a Prepare.
    pub fn sql(&self) -> Option<&[u8]> {
        match &self.long_sql {
            Some(sql) => Some(sql.as_bytes()),
            None => without_attributes(self.body()),
        }
    }

    /// `None` if this is no command.
    pub fn expects(&self) -> Option<Expect> {
        Some(match self.code()? {
            code::QUERY | code::EXECUTE | code::BULK_EXECUTE | code::PROCESS_INFO => {
                Expect::Results
            }
            code::PREPARE => Expect::Prepared,
            code::FETCH | code::FIELD_LIST => Expect::Rows,
            code::CHANGE_USER => Expect::Verdict,
            code::QUIT | code::LONG_DATA | code::CLOSE => Expect::Nothing,
            0x01..=0x20 => Expect::OnePacket,
            _ => return None,
        })
    }

    pub fn memory_bytes(&self) -> usize {
        let long_sql = self.long_sql.as_ref().map_or(0, |sql| sql.as_bytes().len());
        size_of::<Self>() + self.payload.capacity() + long_sql
    }
}

/// The statement in a query's body. Attributes open with their count and a 1, as no statement does.
#[inline]
pub(super) fn without_attributes(body: &[u8]) -> Option<&[u8]> {
    match body {
        [0, 1, sql @ ..] => Some(sql),
        [_, 1, ..] | [0xfc, _, _, 1, ..] => values::skip_attributes(body).ok().map(|(sql, ())| sql),
        sql => Some(sql),
    }
}
