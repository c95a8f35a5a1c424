//! Builds a conversation between a client and a server, a millisecond per turn.

use crate::wire::{ACK, Packet, SYN, pcap};
use crate::{Found, read};

pub const OK: &[u8] = b"\0\0\0\x02\0\0\0";
pub const EOF: &[u8] = b"\xfe\0\0\x02\0";
pub const COLUMN: &[u8] = b"\x03def\0\0\0\x01a\0\x0c\x3f\0\x0b\0\0\0\x03\0\0\0\0\0";
pub const DENIED: &[u8] = b"\xff\x15\x04#28000Access denied";
const GREETING: &[u8] = b"\x0a8.4.2\0\x01\0\0\0saltsalt\0\xff\xff\xff\x02\0\xff\xdf\x15";

pub struct Talk {
    pub packets: Vec<Packet>,
    pub ports: [u16; 2],
    next: [u32; 2],
    micros: u64,
}

/// Packets numbered from `sequence`.
pub fn framed(mut sequence: u8, payloads: &[&[u8]]) -> Vec<u8> {
    const MAX: usize = 0xff_ffff;
    let mut bytes = Vec::new();
    for payload in payloads {
        for start in (0..=payload.len()).step_by(MAX) {
            let part = &payload[start..payload.len().min(start + MAX)];
            bytes.extend(&part.len().to_le_bytes()[..3]);
            bytes.push(sequence);
            bytes.extend_from_slice(part);
            sequence = sequence.wrapping_add(1);
        }
    }
    bytes
}

impl Talk {
    /// A connection that was open before the capture began.
    pub fn midway() -> Self {
        let micros = 1_768_467_600_000_000;
        Self { packets: Vec::new(), ports: [50_000, 3306], next: [1000, 9000], micros }
    }

    pub fn logged_in() -> Self {
        let mut talk = Self::midway();
        talk.log_in("app").reply_from(2, &[OK]);
        talk
    }

    /// Opens a connection to the database `shop`, up to the server's verdict.
    pub fn log_in(&mut self, user: &str) -> &mut Self {
        self.packet(0, SYN, b"");
        self.packet(1, SYN | ACK, b"");
        let login = [&b"\x08\x82\0\0"[..], &[0; 28], user.as_bytes(), b"\0\x06secretshop\0"];
        self.reply_from(0, &[GREETING]).send(0, &framed(1, &[&login.concat()]))
    }

    pub fn command(&mut self, payload: &[u8]) -> &mut Self {
        self.send(0, &framed(0, &[payload]))
    }

    pub fn query(&mut self, sql: &str) -> &mut Self {
        self.command(&[b"\x03", sql.as_bytes()].concat())
    }

    pub fn reply(&mut self, payloads: &[&[u8]]) -> &mut Self {
        self.reply_from(1, payloads)
    }

    pub fn reply_from(&mut self, sequence: u8, payloads: &[&[u8]]) -> &mut Self {
        self.send(1, &framed(sequence, payloads))
    }

    pub fn prepare(&mut self, id: u32, sql: &str, parameters: u8) -> &mut Self {
        let head = [&[0][..], &id.to_le_bytes(), &[0, 0, parameters, 0, 0, 0, 0]].concat();
        let mut reply = vec![&head[..]];
        reply.extend((0..parameters).map(|_| COLUMN).chain((parameters > 0).then_some(EOF)));
        self.command(&[b"\x16", sql.as_bytes()].concat()).reply(&reply)
    }

    /// `values` starts at the bitmap of NULLs.
    pub fn execute(&mut self, id: u32, values: &[u8]) -> &mut Self {
        self.command(&[&[0x17][..], &id.to_le_bytes(), b"\0\x01\0\0\0", values].concat())
    }

    /// Side 0 is the client.
    pub fn send(&mut self, side: usize, bytes: &[u8]) -> &mut Self {
        self.micros += 1000;
        bytes.chunks(100_000).for_each(|chunk| self.packet(side, ACK, chunk));
        self
    }

    /// Drops the latest packet from the capture.
    pub fn lose(&mut self) -> &mut Self {
        self.packets.pop();
        self
    }

    pub fn read(&self) -> Found {
        read(&pcap(&self.packets))
    }

    fn packet(&mut self, side: usize, flags: u8, payload: &[u8]) {
        let (sequence, ack) = (self.next[side], self.next[1 - side]);
        let ports = [self.ports[side], self.ports[1 - side]];
        let micros = self.micros;
        self.next[side] += payload.len() as u32 + u32::from(flags & SYN != 0);
        self.packets.push(Packet { micros, ports, sequence, ack, flags, payload: payload.into() });
    }
}
