//! Sorts segments into connections, finds which end is the server, and bounds their memory.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use slowlens_core::Recorder;

use crate::mysql::{self, ProtocolSession, SharedBuffers};
use crate::notices;
use crate::output::{CaptureOutput, PacketStamp};
use crate::packet::{Endpoint, Segment};
use crate::tcp::{Peer, TcpStream};

const MAX_CONNECTIONS: usize = 1 << 16;
const MAX_MEMORY_BYTES: usize = 512 << 20;
const MAX_SERVERS: usize = 4096;
/// MySQL, a second instance, ProxySQL, and MySQL Router for writing and for reading.
const WELL_KNOWN_PORTS: [u16; 5] = [3306, 3307, 6033, 6446, 6447];

/// Both ends, the lesser first.
type EndpointPair = [Endpoint; 2];

pub(crate) struct TcpConnections<'a, 'sink> {
    pub output: CaptureOutput<'a, 'sink>,
    port: Option<u16>,
    /// Whatever walks this table sorts it first, so that results do not depend on the hash.
    table: HashMap<EndpointPair, Box<TcpConnection>>,
    /// Ends that have been seen to speak MySQL.
    servers: HashSet<Endpoint>,
    scratch: SharedBuffers,
    memory_bytes: usize,
}

struct TcpConnection {
    server: Endpoint,
    stream: TcpStream,
    /// `None` once closed. The stream stays, so that late copies are known for what they are.
    session: Option<Box<ProtocolSession>>,
    server_is_noted: bool,
    last_offset_bytes: u64,
    memory_bytes: usize,
}

impl<'a, 'sink> TcpConnections<'a, 'sink> {
    pub fn new(port: Option<u16>, recorder: &'a mut Recorder<'sink>) -> Self {
        Self {
            output: CaptureOutput::new(recorder),
            port,
            table: HashMap::default(),
            servers: HashSet::default(),
            scratch: SharedBuffers::default(),
            memory_bytes: 0,
        }
    }

    pub fn segment(&mut self, segment: &Segment<'_>, stamp: PacketStamp) {
        let [from, to] = segment.ends;
        let has_payload = !segment.payload.is_empty() || segment.cut_bytes > 0;
        let opens = has_payload || segment.syn;
        // A bare acknowledgement tells nothing that the next payload will not.
        if !(opens || segment.fin || segment.reset)
            || self.port.is_some_and(|port| port != from.port && port != to.port)
        {
            return;
        }
        let key = [from.min(to), from.max(to)];
        let connection = match self.table.get_mut(&key) {
            Some(connection) if connection.owns(segment) => connection,
            _ if !opens => return,
            _ => {
                self.remove(&key);
                let Some(connection) = self.open(segment) else { return };
                if self.table.len() >= MAX_CONNECTIONS {
                    self.forget_idle();
                }
                self.table.entry(key).or_insert(connection)
            }
        };

        connection.segment(segment, stamp, &mut self.scratch, &mut self.output);
        if connection.speaks_mysql()
            && !std::mem::replace(&mut connection.server_is_noted, true)
            && self.servers.len() < MAX_SERVERS
        {
            self.servers.insert(connection.server);
        }
        if segment.reset || connection.stream.is_finished() {
            connection.close(&mut self.scratch, &mut self.output);
        }
        self.memory_bytes -= connection.memory_bytes;
        connection.weigh();
        self.memory_bytes += connection.memory_bytes;
        if self.memory_bytes > MAX_MEMORY_BYTES {
            self.forget_largest();
        }
    }

    pub fn finish(mut self) {
        for key in self.keys_by(|connection| connection.last_offset_bytes) {
            self.remove(&key);
        }
        if !self.scratch.saw_mysql {
            match self.port {
                Some(port) => self.output.remark_with_detail(&notices::NO_TRAFFIC_ON_PORT, 0, port),
                None => self.output.remark(&notices::NO_TRAFFIC, 0),
            }
        }
    }

    /// `None` until a segment shows which end is the server.
    fn open(&self, segment: &Segment<'_>) -> Option<Box<TcpConnection>> {
        let [from, to] = segment.ends;
        let is_expected = |end: Endpoint| match self.port {
            Some(port) => end.port == port,
            None => self.servers.contains(&end) || WELL_KNOWN_PORTS.contains(&end.port),
        };
        let sender = match (is_expected(from), is_expected(to)) {
            _ if segment.syn && segment.ack.is_some() => Peer::Server,
            _ if segment.syn => Peer::Client,
            (true, false) => Peer::Server,
            (false, true) => Peer::Client,
            _ => mysql::sender(segment.payload)?,
        };
        let (client, server) = if sender == Peer::Client { (from, to) } else { (to, from) };
        Some(Box::new(TcpConnection {
            server,
            stream: TcpStream::default(),
            session: Some(Box::new(ProtocolSession::new(
                (client.address(), client.port).into(),
                is_expected(server),
            ))),
            server_is_noted: false,
            last_offset_bytes: 0,
            memory_bytes: 0,
        }))
    }

    fn remove(&mut self, key: &EndpointPair) {
        if let Some(mut connection) = self.table.remove(key) {
            self.memory_bytes -= connection.memory_bytes;
            connection.close(&mut self.scratch, &mut self.output);
        }
    }

    /// Frees a quarter of the table, so that sorting it is rare.
    fn forget_idle(&mut self) {
        let keys = self.keys_by(|each| (each.speaks_mysql(), each.last_offset_bytes));
        keys.iter().take(MAX_CONNECTIONS / 4).for_each(|key| self.forget(key));
    }

    fn forget_largest(&mut self) {
        for key in self.keys_by(|connection| Reverse(connection.memory_bytes)) {
            if self.memory_bytes > MAX_MEMORY_BYTES / 4 * 3 {
                self.forget(&key);
            }
        }
    }

    fn forget(&mut self, key: &EndpointPair) {
        if let Some(connection) = self.table.get(key).filter(|each| each.speaks_mysql()) {
            self.output.remark(&notices::CONNECTION_LIMIT, connection.last_offset_bytes);
        }
        self.remove(key);
    }

    fn keys_by<T: Ord>(&self, rank: impl Fn(&TcpConnection) -> T) -> Vec<EndpointPair> {
        let mut ranked: Vec<_> = self.table.iter().map(|(key, each)| (rank(each), *key)).collect();
        ranked.sort_unstable();
        ranked.into_iter().map(|(_, key)| key).collect()
    }
}

impl TcpConnection {
    fn side_of(&self, segment: &Segment<'_>) -> Peer {
        if segment.ends[0] == self.server { Peer::Server } else { Peer::Client }
    }

    /// False if the ports have been taken over by a new connection.
    fn owns(&self, segment: &Segment<'_>) -> bool {
        let side = self.side_of(segment);
        // Without its SYN, a new connection can pass for a gap: systems count on from the last one.
        let greets_anew = side == Peer::Server
            && self.stream.is_early(side, segment)
            && mysql::is_greeting(segment.payload);
        !greets_anew
            && self.stream.fits(side, segment)
            && (self.session.is_some() || self.stream.has_delivered(side, segment))
    }

    fn speaks_mysql(&self) -> bool {
        self.session.as_ref().is_some_and(|session| session.speaks_mysql())
    }

    fn segment(
        &mut self,
        segment: &Segment<'_>,
        stamp: PacketStamp,
        scratch: &mut SharedBuffers,
        output: &mut CaptureOutput<'_, '_>,
    ) {
        let side = self.side_of(segment);
        self.last_offset_bytes = stamp.offset_bytes;
        let (Some(session), false) = (&mut self.session, segment.reset) else { return };
        if segment.fragmented && session.speaks_mysql() {
            output.remark(&notices::FRAGMENTS, stamp.offset_bytes);
        }
        self.stream.push(side, segment, stamp, &mut |side, delivery, stamp| {
            session.take(side, delivery, stamp, scratch, output);
        });
    }

    fn close(&mut self, scratch: &mut SharedBuffers, output: &mut CaptureOutput<'_, '_>) {
        let Some(mut session) = self.session.take() else { return };
        self.stream.flush(&mut |side, delivery, stamp| {
            session.take(side, delivery, stamp, scratch, output);
        });
        session.close(self.last_offset_bytes, scratch, output);
    }

    fn weigh(&mut self) {
        let session = self.session.as_ref().map_or(0, |session| session.memory_bytes());
        self.memory_bytes = self.stream.memory_bytes() + session;
    }
}
