//! Takes captures of IPv4 over Ethernet apart, and writes their packets in any form.

#[derive(Clone, Debug)]
pub struct Packet {
    pub micros: u64,
    pub ports: [u16; 2],
    pub sequence: u32,
    pub ack: u32,
    pub flags: u8,
    pub payload: Vec<u8>,
}

pub const SYN: u8 = 0x02;
pub const ACK: u8 = 0x10;
const ETHERNET: [u8; 14] = [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 8, 0];

pub fn packets(pcap: &[u8]) -> Vec<Packet> {
    let (mut rest, mut packets) = (&pcap[24..], Vec::new());
    while !rest.is_empty() {
        let field = |at: usize| u32::from_le_bytes(rest[at..at + 4].try_into().unwrap());
        let end = 16 + field(8) as usize;
        let tcp = &rest[16 + ETHERNET.len() + 20..end];
        let word = |at: usize| u32::from_be_bytes(tcp[at..at + 4].try_into().unwrap());
        packets.push(Packet {
            micros: u64::from(field(0)) * 1_000_000 + u64::from(field(4)),
            ports: [(word(0) >> 16) as u16, word(0) as u16],
            sequence: word(4),
            ack: word(8),
            flags: tcp[13],
            payload: tcp[usize::from(tcp[12] >> 4) * 4..].to_vec(),
        });
        rest = &rest[end..];
    }
    packets
}

impl Packet {
    pub fn part(&self, start: usize, end: usize) -> Self {
        let sequence = self.sequence.wrapping_add(start as u32);
        Self { sequence, payload: self.payload[start..end].to_vec(), ..self.clone() }
    }

    pub fn tcp(&self) -> Vec<u8> {
        let ports = self.ports.map(u16::to_be_bytes).concat();
        let numbers = [self.sequence, self.ack].map(u32::to_be_bytes).concat();
        [&ports[..], &numbers, &[0x50, self.flags, 0xff, 0xff, 0, 0, 0, 0], &self.payload].concat()
    }

    pub fn ip(&self) -> Vec<u8> {
        let [high, low] = u16::try_from(40 + self.payload.len()).unwrap_or(0).to_be_bytes();
        let header = [0x45, 0, high, low, 0, 0, 0x40, 0, 64, 6, 0, 0, 127, 0, 0, 1, 127, 0, 0, 1];
        [&header[..], &self.tcp()].concat()
    }

    pub fn ethernet(&self) -> Vec<u8> {
        [&ETHERNET[..], &self.ip()].concat()
    }
}

pub fn pcap(packets: &[Packet]) -> Vec<u8> {
    Format::default().write(packets, Packet::ethernet)
}

pub struct Format {
    pub link_type: u32,
    pub big_endian: bool,
    pub nanos: bool,
    pub snap_bytes: usize,
}

impl Default for Format {
    fn default() -> Self {
        Self { link_type: 1, big_endian: false, nanos: false, snap_bytes: usize::MAX }
    }
}

impl Format {
    pub fn words(&self, words: &[u32]) -> Vec<u8> {
        let encode = if self.big_endian { u32::to_be_bytes } else { u32::to_le_bytes };
        words.iter().copied().flat_map(encode).collect()
    }

    /// Two 16-bit fields as one word.
    pub fn pair(&self, first: u32, second: u32) -> u32 {
        if self.big_endian { first << 16 | second } else { second << 16 | first }
    }

    pub fn write(&self, packets: &[Packet], frame: impl Fn(&Packet) -> Vec<u8>) -> Vec<u8> {
        let (magic, scale) = if self.nanos { (0xa1b2_3c4d, 1000) } else { (0xa1b2_c3d4, 1) };
        let mut file = self.words(&[magic, self.pair(2, 4), 0, 0, 1 << 18, self.link_type]);
        for packet in packets {
            let frame = frame(packet);
            let kept = frame.len().min(self.snap_bytes);
            let [seconds, micros] = [packet.micros / 1_000_000, packet.micros % 1_000_000];
            let header = [seconds as u32, micros as u32 * scale, kept as u32, frame.len() as u32];
            file.extend(self.words(&header));
            file.extend_from_slice(&frame[..kept]);
        }
        file
    }

    pub fn block(&self, kind: u32, words: &[u32], data: &[u8]) -> Vec<u8> {
        let mut body = [&self.words(words), data].concat();
        body.resize(body.len().next_multiple_of(4), 0);
        let length = body.len() as u32 + 12;
        [self.words(&[kind, length]), body, self.words(&[length])].concat()
    }
}
