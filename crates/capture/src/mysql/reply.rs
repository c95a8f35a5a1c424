//! Follows a server's reply to its end, from the first bytes of each packet.

use nom::Parser;
use nom::combinator::opt;
use nom::number::complete::{le_u16, le_u32};

use super::framing::{MAX_PART_BYTES, PacketExtent};
use super::wire::{self, MALFORMED};
use crate::output::ReplySummary;

/// Enough of a packet for every field that is read.
pub(super) const HEAD_BYTES: usize = 24;

const OK: u8 = 0x00;
const LOCAL_INFILE: u8 = 0xfb;
const EOF: u8 = 0xfe;
const ERROR: u8 = 0xff;
/// The OK packet that stands in for an EOF packet has seven bytes or more, so the length tells
/// which kind a connection uses.
const MAX_EOF_BYTES: u64 = 5;
const MORE_RESULTS: u16 = 0x0008;
const CURSOR_EXISTS: u16 = 0x0040;
const LAST_ROW_SENT: u16 = 0x0080;

/// What the server sends next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Expect {
    Nothing,
    OnePacket,
    /// The end of an authentication, after any number of challenges.
    Verdict,
    Prepared,
    /// So many definitions of a prepared statement's parameters and columns.
    Definitions(u32),
    Results,
    Columns(u64),
    /// The EOF packet after the columns, on connections that have one.
    ColumnsEnd,
    Rows,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Handle {
    pub id: u32,
    pub parameters: u16,
}

pub(super) struct Reply {
    pub expect: Expect,
    pub outcome: ReplySummary,
    /// What a Prepare was given.
    pub handle: Option<Handle>,
    /// The server has asked for a file, and the client has not finished sending it.
    pub awaits_file: bool,
}

impl Reply {
    pub fn new(expect: Expect) -> Self {
        Self { expect, outcome: ReplySummary::default(), handle: None, awaits_file: false }
    }

    /// Whether this is the EOF packet that may trail the reply to a Prepare before this one.
    pub fn is_leftover(&self, head: &[u8], extent: &PacketExtent) -> bool {
        self.outcome.bytes_sent == 0 && extent.sequence != 1 && is_eof(head, extent)
    }

    #[inline]
    pub fn packet(&mut self, head: &[u8], extent: &PacketExtent) -> Result<(), nom::Err<()>> {
        self.outcome.bytes_sent += extent.total_bytes();
        let (&first, fields) = head.split_first().ok_or(MALFORMED)?;
        // A row whose first value has 16 MB starts with the same byte.
        let ends_rows = first == EOF && extent.payload_bytes < MAX_PART_BYTES as u64;
        self.expect = match (self.expect, first) {
            (expect, ERROR) => match le_u16(fields)?.1 {
                // MariaDB's report of progress.
                u16::MAX => expect,
                errno => {
                    (self.outcome.errno, self.outcome.cursor_open) = (Some(errno), false);
                    Expect::Nothing
                }
            },
            (Expect::ColumnsEnd, _) if is_eof(head, extent) => {
                self.status(fields, true)?;
                if self.outcome.cursor_open { Expect::Nothing } else { Expect::Rows }
            }
            (Expect::Rows | Expect::ColumnsEnd, _) if ends_rows => {
                self.status(fields, is_eof(head, extent))?
            }
            (Expect::Rows | Expect::ColumnsEnd, _) => {
                self.outcome.rows_sent += 1;
                Expect::Rows
            }
            (Expect::Columns(0 | 1), _) => Expect::ColumnsEnd,
            (Expect::Columns(left), _) => Expect::Columns(left - 1),
            (Expect::Results, OK) => {
                let (_, rows) = wire::integer(fields)?;
                let earlier = self.outcome.rows_affected.unwrap_or(0);
                self.outcome.rows_affected = Some(earlier.saturating_add(rows));
                self.status(fields, false)?
            }
            (Expect::Results, LOCAL_INFILE) => {
                self.awaits_file = true;
                Expect::Results
            }
            (Expect::Results, _) => match wire::integer(head)? {
                // The client has the definitions already, or has said that it needs none.
                ([0], _) => Expect::ColumnsEnd,
                ([] | [1], columns) => Expect::Columns(columns),
                _ => return Err(MALFORMED),
            },
            (Expect::Prepared, OK) => self.prepared(fields)?,
            (Expect::Prepared, _) => return Err(MALFORMED),
            (expect @ Expect::Definitions(_), EOF) => expect,
            (Expect::Definitions(left @ 2..), _) => Expect::Definitions(left - 1),
            (Expect::Verdict, 1..) => Expect::Verdict,
            (Expect::Definitions(_) | Expect::Verdict | Expect::OnePacket | Expect::Nothing, _) => {
                Expect::Nothing
            }
        };
        Ok(())
    }

    /// Reads an EOF or an OK packet. Before version 4.1 they lack their last fields.
    fn status(&mut self, fields: &[u8], is_eof: bool) -> Result<Expect, nom::Err<()>> {
        let (status, warnings) = if is_eof {
            let (_, (warnings, status)) = (opt(le_u16), opt(le_u16)).parse(fields)?;
            (status, warnings)
        } else {
            let mut all = (wire::integer, wire::integer, opt(le_u16), opt(le_u16));
            let (_, (_, _, status, warnings)) = all.parse(fields)?;
            (status, warnings)
        };
        let status = status.unwrap_or(0);
        self.outcome.warnings = self.outcome.warnings.max(warnings);
        self.outcome.cursor_open = status & (CURSOR_EXISTS | LAST_ROW_SENT) == CURSOR_EXISTS;
        Ok(if status & MORE_RESULTS == 0 { Expect::Nothing } else { Expect::Results })
    }

    fn prepared(&mut self, fields: &[u8]) -> Result<Expect, nom::Err<()>> {
        let (rest, (id, columns, parameters)) = (le_u32, le_u16, le_u16).parse(fields)?;
        self.handle = Some(Handle { id, parameters });
        Ok(match (u32::from(columns) + u32::from(parameters), rest) {
            (0, _) | (_, [_, _, _, 0]) => Expect::Nothing,
            (definitions, _) => Expect::Definitions(definitions),
        })
    }
}

fn is_eof(head: &[u8], extent: &PacketExtent) -> bool {
    head.first() == Some(&EOF) && extent.payload_bytes <= MAX_EOF_BYTES
}
