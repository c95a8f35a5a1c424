//! Pairs commands with their replies. A client may send many before it reads the first reply.

use std::collections::VecDeque;
use std::net::SocketAddr;

use slowlens_core::SqlBuffer;

use super::command::{ClientCommand, code};
use super::framing::{Framer, PacketExtent};
use super::login;
use super::reply::{Expect, HEAD_BYTES, Reply};
use super::state::SessionState;
use crate::notices;
use crate::output::{CaptureOutput, ExecutionFigures, PacketStamp};

/// For the commands of one connection that await their replies.
const MAX_PENDING_BYTES: usize = 64 << 20;

/// Why a client's bytes cannot be followed further.
pub(super) enum Stop {
    Malformed,
    Tls,
    /// The connection now carries a binary log or a clone, and no more statements.
    Replication,
}

/// Where finished statements go.
pub(super) struct StatementSink<'c, 'a, 'sink> {
    pub sql: &'c mut SqlBuffer,
    pub output: &'c mut CaptureOutput<'a, 'sink>,
}

pub(super) struct Dialogue {
    pub state: SessionState,
    /// The client's next packet is its login.
    pub awaits_login: bool,
    pub compressed: bool,
    client: Framer,
    command: ClientCommand,
    /// The buffer of a finished command, for the next.
    spare: ClientCommand,
    server: Framer,
    /// The start of a server's packet that comes in pieces.
    head: Vec<u8>,
    pending: VecDeque<Exchange>,
    pending_bytes: usize,
    /// Part of a reply is missing, so its packets cannot be told apart until the next command.
    adrift: bool,
}

struct Exchange {
    command: ClientCommand,
    is_login: bool,
    figures: ExecutionFigures,
    reply: Reply,
    /// The number that the reply's next packet must have, where that is known.
    sequence: Option<u8>,
    /// When the latest bytes of the reply were seen, unless later ones are missing.
    answered_nanos: Option<i64>,
}

impl Dialogue {
    pub fn new(client: SocketAddr) -> Self {
        Self {
            state: SessionState::new(client),
            awaits_login: false,
            compressed: false,
            client: Framer::default(),
            command: ClientCommand::default(),
            spare: ClientCommand::default(),
            server: Framer::default(),
            head: Vec::new(),
            pending: VecDeque::new(),
            pending_bytes: 0,
            adrift: false,
        }
    }

    pub fn client_bytes(
        &mut self,
        mut bytes: &[u8],
        stamp: PacketStamp,
        context: &mut StatementSink<'_, '_, '_>,
    ) -> Result<(), Stop> {
        while let Some(piece) = self.client.next(&mut bytes) {
            // The packets of a file are numbered on and on, so one in 256 looks like a command.
            if let Some(upload) = self.pending.front_mut().filter(|each| each.reply.awaits_file) {
                if piece.is_last {
                    upload.figures.bytes_received += piece.extent.total_bytes();
                    upload.reply.awaits_file = piece.extent.payload_bytes > 0;
                }
            } else if piece.extent.sequence == 0 || self.awaits_login {
                if self.adrift {
                    // A client that waits for each reply has now had all of it.
                    self.abandon(self.pending.len() == 1, context);
                }
                self.command.extend(piece.bytes);
                if piece.is_last {
                    self.begin(&piece.extent, stamp, context)?;
                }
            } else if !self.pending.iter().take(2).any(|each| each.reply.expect == Expect::Verdict)
            {
                return Err(Stop::Malformed);
            }
        }
        Ok(())
    }

    /// Whether the server's next bytes belong to a reply that can be followed.
    pub fn follows_reply(&self) -> bool {
        !self.adrift && !self.pending.is_empty()
    }

    pub fn note_answer(&mut self, stamp: PacketStamp) {
        if let Some(exchange) = self.pending.front_mut() {
            exchange.answered_nanos = exchange.answered_nanos.max(Some(stamp.nanos));
        }
    }

    pub fn server_bytes(
        &mut self,
        mut bytes: &[u8],
        stamp: PacketStamp,
        context: &mut StatementSink<'_, '_, '_>,
    ) {
        while !self.adrift
            && let Some(exchange) = self.pending.front_mut()
            && let Some(piece) = self.server.next(&mut bytes)
        {
            let mut head = piece.bytes;
            if !(piece.is_first() && piece.is_last) {
                self.head.truncate(if piece.is_first() { 0 } else { HEAD_BYTES });
                self.head.extend(piece.bytes.iter().take(HEAD_BYTES - self.head.len()));
                head = &self.head;
            }
            if !piece.is_last || exchange.reply.is_leftover(head, &piece.extent) {
                continue;
            }
            exchange.answered_nanos = exchange.answered_nanos.max(Some(stamp.nanos));
            let in_turn = exchange.sequence.is_none_or(|next| next == piece.extent.sequence);
            self.adrift = !in_turn || exchange.reply.packet(head, &piece.extent).is_err();
            exchange.sequence = (exchange.sequence.is_some() && !exchange.reply.awaits_file)
                .then(|| piece.extent.next_sequence());
            if exchange.reply.expect == Expect::Nothing {
                self.settle(context);
            }
        }
    }

    /// Some of the server's bytes are gone. If they were not even seen, so is the time of the reply.
    pub fn lose_reply(&mut self, was_seen: bool) {
        if let Some(exchange) = self.pending.front_mut() {
            self.adrift = true;
            exchange.reply.awaits_file &= was_seen;
            if !was_seen {
                exchange.answered_nanos = None;
            }
        }
    }

    /// Whether the login's verdict is gone, and with it the moment at which compression starts.
    pub fn has_lost_verdict(&self) -> bool {
        self.adrift && self.pending.front().is_some_and(|exchange| exchange.is_login)
    }

    /// Ends every exchange, and drops the command that was being read.
    pub fn interrupt(&mut self, context: &mut StatementSink<'_, '_, '_>) {
        self.abandon(false, context);
        self.client = Framer::default();
        self.command.clear();
        self.awaits_login = false;
    }

    pub fn is_inside_command(&self) -> bool {
        self.client.is_inside_packet()
    }

    pub fn memory_bytes(&self) -> usize {
        self.pending_bytes
            + self.command.memory_bytes()
            + self.spare.memory_bytes()
            + self.state.memory_bytes()
    }

    fn begin(
        &mut self,
        extent: &PacketExtent,
        sent: PacketStamp,
        context: &mut StatementSink<'_, '_, '_>,
    ) -> Result<(), Stop> {
        let is_login = std::mem::take(&mut self.awaits_login);
        let expect = match self.command.code() {
            _ if is_login && login::asks_for_tls(self.command.payload()) => return Err(Stop::Tls),
            _ if is_login => Expect::Verdict,
            Some(code::BINLOG_DUMP | code::BINLOG_DUMP_GTID | code::CLONE) => {
                return Err(Stop::Replication);
            }
            _ => self.command.expects().ok_or(Stop::Malformed)?,
        };
        if self.pending_bytes > MAX_PENDING_BYTES {
            context.output.remark(&notices::PIPELINE_LIMIT, sent.offset_bytes);
            self.abandon(false, context);
        }
        if self.pending.is_empty() {
            self.server = Framer::default();
        }
        // Under compression, servers renumber packets whenever they flush.
        let is_numbered = !self.compressed && expect != Expect::Verdict;
        let exchange = Exchange {
            command: std::mem::replace(&mut self.command, std::mem::take(&mut self.spare)),
            is_login,
            figures: ExecutionFigures {
                sent,
                bytes_received: extent.total_bytes(),
                ..ExecutionFigures::default()
            },
            reply: Reply::new(expect),
            sequence: is_numbered.then(|| extent.next_sequence()),
            answered_nanos: None,
        };
        self.pending_bytes += exchange.memory_bytes();
        self.pending.push_back(exchange);
        self.settle(context);
        Ok(())
    }

    /// Ends the exchanges at the front that await nothing.
    fn settle(&mut self, context: &mut StatementSink<'_, '_, '_>) {
        while let Some(exchange) = self.pending.front_mut()
            && exchange.reply.expect == Expect::Nothing
        {
            exchange.figures.outcome = Some(exchange.reply.outcome);
            self.end_first(true, context);
        }
    }

    fn abandon(&mut self, replies_have_ended: bool, context: &mut StatementSink<'_, '_, '_>) {
        while !self.pending.is_empty() {
            self.end_first(replies_have_ended, context);
        }
        self.adrift = false;
    }

    fn end_first(&mut self, reply_has_ended: bool, context: &mut StatementSink<'_, '_, '_>) {
        let Some(mut exchange) = self.pending.pop_front() else { return };
        self.pending_bytes -= exchange.memory_bytes();
        let Exchange { command, is_login, figures, reply, answered_nanos, .. } = &mut exchange;
        let answered_nanos = if reply_has_ended { *answered_nanos } else { None };
        figures.nanos = answered_nanos
            .and_then(|answered| answered.checked_sub(figures.sent.nanos)?.try_into().ok());
        if *is_login {
            let compresses = self.state.login(command.payload(), figures, context.output);
            self.compressed |= compresses && figures.outcome.is_some();
        } else {
            self.state.command(command, reply.handle, figures, context);
        }
        command.clear();
        self.spare = exchange.command;
    }
}

impl Exchange {
    fn memory_bytes(&self) -> usize {
        size_of::<Self>() + self.command.memory_bytes()
    }
}
