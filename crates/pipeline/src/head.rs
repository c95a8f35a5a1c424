//! The first bytes of an input, which show what it is.

use std::io::{self, Read};

use crate::{LogFormat, ReadError};

const HEAD_BYTES: usize = 256 << 10;

pub(crate) struct InputHead {
    /// After rotation by copytruncate, a log can start with gigabytes of NUL.
    hole_bytes: u64,
    bytes: Vec<u8>,
}

impl InputHead {
    pub(crate) fn read(input: &mut impl Read) -> io::Result<Self> {
        let mut head = Self { hole_bytes: 0, bytes: Vec::with_capacity(HEAD_BYTES) };
        loop {
            input.take((HEAD_BYTES - head.bytes.len()) as u64).read_to_end(&mut head.bytes)?;
            let hole = head.bytes.iter().position(|&byte| byte != 0).unwrap_or(head.bytes.len());
            if hole == 0 {
                return Ok(head);
            }
            head.hole_bytes += hole as u64;
            head.bytes.drain(..hole);
        }
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// All that was read, so that offsets in notices are those of the file.
    pub(crate) fn with_hole(&self) -> impl Read + Send {
        io::repeat(0).take(self.hole_bytes).chain(self.bytes())
    }

    pub(crate) fn format(&self) -> Result<Option<LogFormat>, ReadError> {
        if self.bytes.starts_with(b"\xfebin") {
            Err(ReadError::BinaryLog)
        } else if slowlens_capture::recognises(&self.bytes) {
            Ok(Some(LogFormat::Capture))
        } else if self.bytes.trim_ascii().contains(&b'\r')
            && !self.bytes.contains(&b'\n')
            && self
                .bytes
                .split(|&byte| byte == b'\r')
                .any(|line| LogFormat::of_text(line).is_some())
        {
            Err(ReadError::CarriageReturns)
        } else {
            Ok(LogFormat::of_text(&self.bytes))
        }
    }
}
