//! Puts the segments of one connection in order.
//!
//! A segment is delivered after the bytes before it, and after the bytes of the other side that it
//! acknowledges. So a reply never precedes its command, however the capture has ordered them.

use std::borrow::Cow;
use std::collections::VecDeque;

use crate::output::PacketStamp;
use crate::packet::Segment;

/// Bytes that the receiver has acknowledged will not be sent again. They can still turn up a little
/// later, since each processor hands its packets to the capture on its own.
const MAX_HELD_PAST_ACK: usize = 64;
/// Other missing bytes are awaited for as long as a window lasts.
const MAX_HELD_SEGMENTS: usize = 8192;
const MAX_HELD_BYTES: usize = 16 << 20;
/// A sequence number further off than this belongs to another connection.
const MAX_AHEAD_BYTES: i32 = 1 << 28;
const MAX_BEHIND_BYTES: i32 = 1 << 25;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Peer {
    Client,
    Server,
}

impl Peer {
    pub fn other(self) -> Self {
        match self {
            Self::Client => Self::Server,
            Self::Server => Self::Client,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Delivery<'a> {
    Bytes(&'a [u8]),
    /// Bytes that were seen at this time, but not kept.
    Cut,
    /// Bytes that were not seen.
    Missing,
}

pub(crate) type Receiver<'a> = dyn FnMut(Peer, Delivery<'_>, PacketStamp) + 'a;

#[derive(Default)]
pub(crate) struct TcpStream {
    halves: [HalfStream; 2],
    held_bytes: usize,
}

/// What one side sends.
#[derive(Default)]
struct HalfStream {
    /// The sequence numbers of the first byte and of the next one to deliver.
    first: Option<u32>,
    next: u32,
    acknowledged: u32,
    finished: bool,
    /// In the order of their sequence numbers.
    held: VecDeque<TcpChunk<'static>>,
}

struct TcpChunk<'a> {
    sequence: u32,
    ack: Option<u32>,
    bytes: Cow<'a, [u8]>,
    cut_bytes: u32,
    fin: bool,
    stamp: PacketStamp,
}

/// How far `sequence` is past `other`, across a wrap-around too.
#[inline]
fn past(sequence: u32, other: u32) -> i32 {
    sequence.wrapping_sub(other) as i32
}

impl TcpChunk<'_> {
    fn end(&self) -> u32 {
        self.sequence.wrapping_add(self.bytes.len() as u32 + self.cut_bytes + u32::from(self.fin))
    }

    fn memory_bytes(&self) -> usize {
        size_of::<Self>() + self.bytes.len()
    }
}

impl HalfStream {
    #[inline]
    fn begin(&mut self, sequence: u32) {
        if self.first.is_none() {
            (self.first, self.next, self.acknowledged) = (Some(sequence), sequence, sequence);
        }
    }

    #[inline]
    fn is_near(&self, sequence: u32) -> bool {
        (-MAX_BEHIND_BYTES..MAX_AHEAD_BYTES).contains(&past(sequence, self.next))
    }
}

impl TcpStream {
    #[inline]
    pub fn push(
        &mut self,
        side: Peer,
        segment: &Segment<'_>,
        stamp: PacketStamp,
        to: &mut Receiver<'_>,
    ) {
        let sequence = segment.sequence.wrapping_add(segment.syn.into());
        self.halves[side as usize].begin(sequence);
        let other = &mut self.halves[side.other() as usize];
        let ack = segment.ack.inspect(|&ack| other.begin(ack)).filter(|&ack| other.is_near(ack));
        if let Some(ack) = ack.filter(|&ack| past(ack, other.acknowledged) > 0) {
            other.acknowledged = ack;
        }

        let Segment { payload, cut_bytes, fin, .. } = *segment;
        let chunk = TcpChunk { sequence, ack, bytes: payload.into(), cut_bytes, fin, stamp };
        if chunk.end() == sequence || past(chunk.end(), self.halves[side as usize].next) <= 0 {
            return;
        }
        if self.is_due(side, &chunk) {
            self.deliver(side, &chunk, to);
        } else {
            self.hold(side, chunk);
        }
        if self.held_bytes > 0 {
            self.release(to);
            while self.has_waited_enough() {
                self.skip_gap(to);
            }
        }
    }

    /// Delivers all that is held, since no more will come.
    pub fn flush(&mut self, to: &mut Receiver<'_>) {
        while self.held_bytes > 0 {
            self.skip_gap(to);
        }
        self.halves.iter_mut().for_each(|half| half.held.shrink_to_fit());
    }

    /// Whether a segment can be of this connection, and not of a later one between the same ports.
    #[inline]
    pub fn fits(&self, side: Peer, segment: &Segment<'_>) -> bool {
        let half = &self.halves[side as usize];
        half.first.is_none_or(|first| match segment.syn {
            true => segment.sequence.wrapping_add(1) == first,
            false => half.is_near(segment.sequence),
        })
    }

    pub fn has_delivered(&self, side: Peer, segment: &Segment<'_>) -> bool {
        let half = &self.halves[side as usize];
        half.first.is_some() && past(segment.sequence, half.next) < 0
    }

    /// Whether bytes before this segment are still to come.
    #[inline]
    pub fn is_early(&self, side: Peer, segment: &Segment<'_>) -> bool {
        let half = &self.halves[side as usize];
        half.first.is_some() && past(segment.sequence, half.next) > 0
    }

    pub fn is_finished(&self) -> bool {
        self.halves.iter().all(|half| half.finished)
    }

    pub fn memory_bytes(&self) -> usize {
        self.held_bytes
    }

    #[inline]
    fn is_due(&self, side: Peer, chunk: &TcpChunk<'_>) -> bool {
        let other_next = self.halves[side.other() as usize].next;
        past(chunk.sequence, self.halves[side as usize].next) <= 0
            && chunk.ack.is_none_or(|ack| past(ack, other_next) <= 0)
    }

    #[inline]
    fn deliver(&mut self, side: Peer, chunk: &TcpChunk<'_>, to: &mut Receiver<'_>) {
        let half = &mut self.halves[side as usize];
        if past(chunk.end(), half.next) <= 0 {
            return;
        }
        let known_bytes = half.next.wrapping_sub(chunk.sequence) as usize;
        half.next = chunk.end();
        half.finished |= chunk.fin;
        if let Some(bytes @ [_, ..]) = chunk.bytes.get(known_bytes..) {
            to(side, Delivery::Bytes(bytes), chunk.stamp);
        }
        if chunk.cut_bytes > 0 {
            to(side, Delivery::Cut, chunk.stamp);
        }
    }

    fn hold(&mut self, side: Peer, chunk: TcpChunk<'_>) {
        let held = &mut self.halves[side as usize].held;
        let at = held.partition_point(|other| past(other.sequence, chunk.sequence) <= 0);
        if at == 0 || past(chunk.end(), held[at - 1].end()) > 0 {
            self.held_bytes += chunk.memory_bytes();
            held.insert(at, TcpChunk { bytes: chunk.bytes.into_owned().into(), ..chunk });
        }
    }

    fn first_held(&self, side: Peer) -> Option<&TcpChunk<'static>> {
        self.halves[side as usize].held.front()
    }

    fn take_held(&mut self, side: Peer) -> Option<TcpChunk<'static>> {
        let chunk = self.halves[side as usize].held.pop_front()?;
        self.held_bytes -= chunk.memory_bytes();
        Some(chunk)
    }

    fn release(&mut self, to: &mut Receiver<'_>) {
        while let Some(side) = [Peer::Client, Peer::Server]
            .into_iter()
            .find(|&side| self.first_held(side).is_some_and(|chunk| self.is_due(side, chunk)))
            && let Some(chunk) = self.take_held(side)
        {
            self.deliver(side, &chunk, to);
        }
    }

    fn has_waited_enough(&self) -> bool {
        let held: usize = self.halves.iter().map(|half| half.held.len()).sum();
        let acknowledged = self.halves.iter().any(|half| past(half.acknowledged, half.next) > 0);
        held > if acknowledged { MAX_HELD_PAST_ACK } else { MAX_HELD_SEGMENTS }
            || self.held_bytes > MAX_HELD_BYTES
    }

    /// Gives up on what the earliest held segment waits for.
    fn skip_gap(&mut self, to: &mut Receiver<'_>) {
        let side = match (self.first_held(Peer::Client), self.first_held(Peer::Server)) {
            (Some(client), Some(server))
                if client.ack.is_some_and(|ack| past(ack, server.sequence) > 0) =>
            {
                Peer::Server
            }
            (Some(_), _) => Peer::Client,
            (None, _) => Peer::Server,
        };
        let Some(chunk) = self.take_held(side) else { return };
        if let Some(ack) = chunk.ack {
            let next_held = self.first_held(side.other()).map(|held| held.sequence);
            let end = next_held.filter(|&held| past(held, ack) < 0).unwrap_or(ack);
            self.skip_to(side.other(), end, chunk.stamp, to);
        }
        self.skip_to(side, chunk.sequence, chunk.stamp, to);
        self.deliver(side, &chunk, to);
        self.release(to);
    }

    fn skip_to(&mut self, side: Peer, sequence: u32, stamp: PacketStamp, to: &mut Receiver<'_>) {
        let half = &mut self.halves[side as usize];
        if past(sequence, half.next) > 0 {
            half.next = sequence;
            to(side, Delivery::Missing, stamp);
        }
    }
}
