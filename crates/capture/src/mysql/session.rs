//! One connection's bytes on their way to the dialogue: finding a start, and decompression.

use std::net::SocketAddr;

use slowlens_core::Remark;

use super::compression::{CompressedFrame, CompressedFrames};
use super::dialogue::{Dialogue, StatementSink, Stop};
use super::guess::{self, Start, Trust};
use super::{SharedBuffers, login};
use crate::notices;
use crate::output::{CaptureOutput, PacketStamp};
use crate::tcp::{Delivery, Peer};

pub(crate) struct ProtocolSession {
    phase: Phase,
    trust: Trust,
    speaks_mysql: bool,
    was_followed: bool,
    /// While seeking, the client's latest bytes, if they are too few to judge.
    undecided: Vec<u8>,
    client_frames: CompressedFrames,
    server_frames: CompressedFrames,
    dialogue: Dialogue,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// Looking for a segment that starts with a login or a command.
    Seeking,
    Following,
    /// There is nothing more to read.
    Ignoring,
}

impl ProtocolSession {
    /// `is_expected` says that the connection goes to a MySQL port.
    pub fn new(client: SocketAddr, is_expected: bool) -> Self {
        Self {
            phase: Phase::Seeking,
            trust: if is_expected { Trust::Expected } else { Trust::None },
            speaks_mysql: false,
            was_followed: false,
            undecided: Vec::new(),
            client_frames: CompressedFrames::default(),
            server_frames: CompressedFrames::default(),
            dialogue: Dialogue::new(client),
        }
    }

    pub fn take(
        &mut self,
        side: Peer,
        delivery: Delivery<'_>,
        stamp: PacketStamp,
        scratch: &mut SharedBuffers,
        output: &mut CaptureOutput<'_, '_>,
    ) {
        if self.phase == Phase::Ignoring {
            return;
        }
        if matches!(delivery, Delivery::Cut) && self.trust > Trust::None {
            output.remark(&notices::SNAP_LENGTH, stamp.offset_bytes);
            scratch.saw_mysql = true;
        }
        match (side, delivery) {
            (Peer::Client, Delivery::Bytes(bytes)) => match self.phase {
                Phase::Following => self.client_bytes(bytes, stamp, scratch, output),
                _ => self.seek(bytes, stamp, scratch, output),
            },
            (Peer::Client, _) => {
                if matches!(delivery, Delivery::Missing) && self.speaks_mysql {
                    output.remark(&notices::LOST, stamp.offset_bytes);
                }
                self.interrupt(Phase::Seeking, scratch, output);
            }
            (Peer::Server, Delivery::Bytes(bytes)) => {
                self.server_bytes(bytes, stamp, scratch, output)
            }
            (Peer::Server, _) => {
                self.dialogue.note_answer(stamp);
                self.dialogue.lose_reply(matches!(delivery, Delivery::Cut));
                if self.dialogue.has_lost_verdict() {
                    self.interrupt(Phase::Seeking, scratch, output);
                }
            }
        }
        scratch.saw_mysql |= self.speaks_mysql;
    }

    pub fn close(
        &mut self,
        offset_bytes: u64,
        scratch: &mut SharedBuffers,
        output: &mut CaptureOutput<'_, '_>,
    ) {
        if self.dialogue.is_inside_command() || self.client_frames.is_inside_frame() {
            output.remark(&Remark::CUT, offset_bytes);
        }
        self.interrupt(Phase::Ignoring, scratch, output);
        self.dialogue.state.close_statements(output);
    }

    pub fn speaks_mysql(&self) -> bool {
        self.speaks_mysql
    }

    pub fn memory_bytes(&self) -> usize {
        self.undecided.capacity()
            + self.client_frames.memory_bytes()
            + self.server_frames.memory_bytes()
            + self.dialogue.memory_bytes()
    }

    fn seek(
        &mut self,
        bytes: &[u8],
        stamp: PacketStamp,
        scratch: &mut SharedBuffers,
        output: &mut CaptureOutput<'_, '_>,
    ) {
        let mut joined = std::mem::take(&mut self.undecided);
        let mut start = Start::Unknown;
        if !joined.is_empty() {
            joined.extend_from_slice(bytes);
            start = guess::start(&joined, self.trust, &mut scratch.inflater);
        }
        let bytes = if start == Start::Unknown {
            start = guess::start(bytes, self.trust, &mut scratch.inflater);
            bytes
        } else {
            &joined
        };
        match start {
            Start::Unknown => return,
            Start::TooShort => return self.undecided = bytes.to_vec(),
            // A connection cannot turn to TLS after it has logged in.
            Start::Tls if self.was_followed => return,
            Start::Tls => {
                self.speaks_mysql = true;
                return self.stop(Stop::Tls, stamp, scratch, output);
            }
            Start::Login => (self.dialogue.awaits_login, self.dialogue.compressed) = (true, false),
            Start::Command { compressed } => self.dialogue.compressed = compressed,
        }
        (self.phase, self.trust) = (Phase::Following, Trust::Expected);
        (self.speaks_mysql, self.was_followed) = (true, true);
        self.client_bytes(bytes, stamp, scratch, output);
    }

    fn client_bytes(
        &mut self,
        mut bytes: &[u8],
        stamp: PacketStamp,
        scratch: &mut SharedBuffers,
        output: &mut CaptureOutput<'_, '_>,
    ) {
        if !self.dialogue.follows_reply() {
            self.server_frames.clear();
        }
        let context = &mut StatementSink { sql: &mut scratch.sql, output };
        let mut result = Ok(());
        if self.dialogue.compressed {
            while result.is_ok()
                && let Some(frame) = self.client_frames.next(&mut bytes, &mut scratch.inflater)
            {
                result = match frame {
                    CompressedFrame::Plain(plain) => {
                        self.dialogue.client_bytes(plain, stamp, context)
                    }
                    CompressedFrame::Damaged => Err(Stop::Malformed),
                };
            }
        } else {
            result = self.dialogue.client_bytes(bytes, stamp, context);
        }
        if let Err(stop) = result {
            self.stop(stop, stamp, scratch, output);
        }
    }

    fn server_bytes(
        &mut self,
        mut bytes: &[u8],
        stamp: PacketStamp,
        scratch: &mut SharedBuffers,
        output: &mut CaptureOutput<'_, '_>,
    ) {
        if self.phase == Phase::Seeking {
            // The server answers whole commands only, so what it has answered starts none.
            self.undecided.clear();
            if !self.speaks_mysql && login::is_greeting(bytes) {
                (self.trust, self.speaks_mysql) = (Trust::Greeted, true);
                self.dialogue.state.greeting(bytes);
            }
            return;
        }
        self.dialogue.note_answer(stamp);
        let context = &mut StatementSink { sql: &mut scratch.sql, output };
        if !self.dialogue.compressed {
            return self.dialogue.server_bytes(bytes, stamp, context);
        }
        while self.dialogue.follows_reply()
            && let Some(frame) = self.server_frames.next(&mut bytes, &mut scratch.inflater)
        {
            match frame {
                CompressedFrame::Plain(plain) => self.dialogue.server_bytes(plain, stamp, context),
                CompressedFrame::Damaged => self.dialogue.lose_reply(true),
            }
        }
    }

    fn stop(
        &mut self,
        stop: Stop,
        stamp: PacketStamp,
        scratch: &mut SharedBuffers,
        output: &mut CaptureOutput<'_, '_>,
    ) {
        let (remark, phase) = match stop {
            Stop::Malformed => (Some(&notices::LOST), Phase::Seeking),
            Stop::Tls => (Some(&notices::ENCRYPTED), Phase::Ignoring),
            Stop::Replication => (None, Phase::Ignoring),
        };
        if let Some(remark) = remark {
            output.remark(remark, stamp.offset_bytes);
        }
        self.interrupt(phase, scratch, output);
    }

    fn interrupt(
        &mut self,
        phase: Phase,
        scratch: &mut SharedBuffers,
        output: &mut CaptureOutput<'_, '_>,
    ) {
        self.dialogue.interrupt(&mut StatementSink { sql: &mut scratch.sql, output });
        self.dialogue.state.miss_commands();
        self.undecided.clear();
        self.client_frames.clear();
        (self.phase, self.trust) = (phase, self.trust.min(Trust::Expected));
    }
}
