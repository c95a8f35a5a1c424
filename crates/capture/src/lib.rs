//! Reads MySQL traffic from packet captures. This crate opens no file and no socket.
//!
//! ```text
//! file (pcap, pcapng, text) -> packet (link, IP, TCP) -> connections -> tcp (order) -> mysql -> output
//! ```
//!
//! Every step streams, and whatever grows with the input has a cap. `docs/reference/captures.md` lists them.

mod connections;
mod file;
mod mysql;
mod notices;
mod output;
mod packet;
mod tcp;

use std::io::BufRead;

use slowlens_core::Recorder;

use crate::connections::TcpConnections;

pub struct CaptureOptions {
    /// The server's port. Without it, the traffic shows which end is the server.
    pub port: Option<u16>,
    /// The zone of the times in tcpdump's text.
    pub zone: jiff::tz::TimeZone,
}

/// Input that cannot give any result.
#[derive(Debug, thiserror::Error)]
pub enum CaptureError {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("this is not pcap, pcapng or the text that tcpdump prints")]
    NoCapture,
    #[error("the capture has link type {0}, which is not supported")]
    LinkType(u16),
    #[error("this tcpdump text has no hex rows, so it holds no statements")]
    NoHexRows,
}

impl CaptureError {
    pub fn hint(&self) -> Option<&'static str> {
        match self {
            Self::Io(_) => None,
            Self::NoCapture | Self::LinkType(_) => {
                Some("capture with: tcpdump -i any -s 0 -w mysql.pcap port 3306")
            }
            Self::NoHexRows => Some(
                "add -x, as in tcpdump -s 0 -x -nn -q -tttt port 3306, or write a file with -w",
            ),
        }
    }
}

/// Whether `head`, the first bytes of an input, is pcap, pcapng or tcpdump's text.
pub fn recognises(head: &[u8]) -> bool {
    file::recognises(head)
}

/// Records each statement of a capture once its reply has ended.
pub fn read(
    input: &mut dyn BufRead,
    options: &CaptureOptions,
    recorder: &mut Recorder<'_>,
) -> Result<(), CaptureError> {
    let mut connections = TcpConnections::new(options.port, recorder);
    file::read(input, &options.zone, &mut connections)?;
    connections.finish();
    Ok(())
}
