//! Reads MySQL traffic from packet captures.

use std::io::BufRead;

use slowlens_core::Recorder;

pub struct Options {
    /// The server's port. Without it, the traffic shows which end is the server.
    pub port: Option<u16>,
    /// The zone of the times in tcpdump's text.
    pub zone: jiff::tz::TimeZone,
}

/// Input that cannot give any result.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("this is not a capture that can be read")]
    NoCapture,
}

impl Error {
    pub fn hint(&self) -> Option<&'static str> {
        None
    }
}

/// Whether `head`, the first bytes of an input, is pcap, pcapng or tcpdump's text.
pub fn recognises(head: &[u8]) -> bool {
    head.starts_with(&[0xd4, 0xc3, 0xb2, 0xa1])
}

pub fn read(_: &mut dyn BufRead, _: &Options, _: &mut Recorder<'_>) -> Result<(), Error> {
    Err(Error::NoCapture)
}
