//! Keeps the streams of an envelope apart: servers, containers, services, stdout and stderr.
//!
//! A `use` line holds until the next one, so two servers' entries must not alternate. One stream
//! goes straight out. The others wait, and follow it if they hold the same kind of log.

use std::collections::HashMap;
use std::io::{self, BufWriter, Seek, Write};

use memchr::{memchr_iter, memmem};
use slowlens_core::Remark;
use tempfile::SpooledTempFile;

use crate::blocks::{BLOCK_BYTES, fill};
use crate::context::{Unwrapping, refusal};
use crate::landmark::{Log, first_landmark};

/// Each may need an open file.
const MAX_LOG_STREAMS: usize = 500;
/// Further streams are followed only from their first landmark on.
const MAX_OTHER_STREAMS: usize = 200;
const MAX_NAME_BYTES: usize = 1024;
const IN_MEMORY_BYTES: usize = 256 << 10;
/// A general log waits this long for a slow log, which tells more, to show up beside it.
pub(crate) const GENERAL_WAIT_BYTES: u64 = 16 << 20;

const SEVERAL_SOURCES: Remark = Remark {
    kind: "several_sources",
    skips: false,
    nouns: ["", ""],
    message: "the input holds the logs of {detail} servers or streams; they were read one after another, and the figures add them up",
};
const OTHER_STREAMS: Remark = Remark {
    kind: "other_streams",
    skips: false,
    nouns: ["stream that holds", "streams that hold"],
    message: "left out {count} no query log, such as an error log or another service",
};
pub(crate) const OTHER_LOGS: Remark = Remark {
    kind: "other_logs",
    skips: false,
    nouns: ["stream", "streams"],
    message: "left out {count} with another kind of query log, which would count statements twice; export each log on its own",
};

pub(crate) struct Streams {
    ready: Vec<u8>,
    streams: Vec<LogStream>,
    names: HashMap<Vec<u8>, usize>,
    latest: usize,
    /// The stream that goes straight out.
    live: Option<usize>,
    /// The stream whose waiting text is going out.
    draining: Option<SpooledTempFile>,
    /// Once the input has ended, the streams still to go out, last first.
    queue: Option<Vec<usize>>,
    ends_line: bool,
    context: Unwrapping,
}

struct LogStream {
    name: Vec<u8>,
    log: Option<Log>,
    waiting: Option<BufWriter<SpooledTempFile>>,
    bytes: u64,
    offset_bytes: u64,
}

impl Streams {
    pub fn new(context: Unwrapping) -> Self {
        Self {
            ready: Vec::new(),
            streams: Vec::new(),
            names: HashMap::new(),
            latest: 0,
            live: None,
            draining: None,
            queue: None,
            ends_line: true,
            context,
        }
    }

    pub fn write(&mut self, name: &[u8], text: &[u8], offset_bytes: u64) -> io::Result<()> {
        let log = || first_landmark(text);
        let name = &name[..name.len().min(MAX_NAME_BYTES)];
        let Some(index) = self.find(name, log, offset_bytes)? else { return Ok(()) };
        self.latest = index;
        let stream = &mut self.streams[index];
        stream.log = stream.log.or_else(log);
        stream.bytes += text.len() as u64;
        let Some(waiting) = &mut stream.waiting else {
            self.ready.extend_from_slice(text);
            return Ok(());
        };
        waiting.write_all(text).map_err(spill_error)?;
        let is_chosen =
            stream.log.is_some_and(|log| log == Log::Slow || stream.bytes > GENERAL_WAIT_BYTES);
        if is_chosen && self.live.is_none() {
            self.live = Some(index);
            self.start_draining(index)?;
        }
        Ok(())
    }

    fn find(
        &mut self,
        name: &[u8],
        log: impl Fn() -> Option<Log>,
        offset_bytes: u64,
    ) -> io::Result<Option<usize>> {
        if self.streams.get(self.latest).is_some_and(|stream| stream.name == name) {
            return Ok(Some(self.latest));
        }
        if let Some(&index) = self.names.get(name) {
            return Ok(Some(index));
        }
        if self.streams.len() >= MAX_OTHER_STREAMS && log().is_none() {
            return Ok(None);
        }
        if self.streams.len() == MAX_OTHER_STREAMS + MAX_LOG_STREAMS {
            return Err(refusal(format!(
                "the input holds more than {MAX_LOG_STREAMS} logs; export fewer servers at a time"
            )));
        }
        self.names.insert(name.to_vec(), self.streams.len());
        let waiting = Some(BufWriter::new(SpooledTempFile::new(IN_MEMORY_BYTES)));
        self.streams.push(LogStream {
            name: name.to_vec(),
            log: None,
            waiting,
            bytes: 0,
            offset_bytes,
        });
        Ok(Some(self.streams.len() - 1))
    }

    fn start_draining(&mut self, index: usize) -> io::Result<()> {
        if let Some(waiting) = self.streams[index].waiting.take() {
            let mut file = waiting.into_inner().map_err(|error| spill_error(error.into_error()))?;
            file.rewind()?;
            self.draining = Some(file);
        }
        Ok(())
    }

    pub fn has_log(&self) -> bool {
        self.streams.iter().any(|stream| stream.log.is_some())
    }

    pub fn wants_input(&self) -> bool {
        self.queue.is_none() && self.draining.is_none() && self.ready.len() < BLOCK_BYTES
    }

    /// Decides, at the end of the input, which of the waiting streams go out.
    pub fn finish(&mut self) {
        let best = || self.streams.iter().filter_map(|stream| stream.log).min();
        // With no log in sight, everything goes out: it may be one more envelope.
        let chosen = self.live.map_or_else(best, |live| self.streams[live].log);
        let mut queue = Vec::new();
        for (index, stream) in self.streams.iter().enumerate() {
            match stream.log {
                log if log == chosen => queue.push(index),
                Some(_) => self.context.remark(&OTHER_LOGS, stream.offset_bytes),
                None => self.context.remark(&OTHER_STREAMS, stream.offset_bytes),
            }
        }
        if let (Some(_), Some(&second)) = (chosen, queue.get(1)) {
            let offset_bytes = self.streams[second].offset_bytes;
            self.context.remark_with_detail(&SEVERAL_SOURCES, offset_bytes, queue.len() as u64);
        }
        queue.reverse();
        self.queue = Some(queue.into_iter().filter(|&index| Some(index) != self.live).collect());
    }

    /// As `Blocks::next`.
    pub fn next(&mut self, block: &mut Vec<u8>) -> io::Result<bool> {
        if let Some(file) = &mut self.draining {
            if fill(file, block, BLOCK_BYTES)? < BLOCK_BYTES {
                self.draining = None;
            }
        } else if !self.ready.is_empty() {
            std::mem::swap(block, &mut self.ready);
        } else if let Some(queue) = &mut self.queue {
            let Some(index) = queue.pop() else { return Ok(false) };
            if !self.ends_line {
                block.push(b'\n');
            }
            let follows_another = self.live.replace(index).is_some();
            self.start_draining(index)?;
            if let Some(file) = &mut self.draining
                && follows_another
                && self.streams[index].log == Some(Log::Slow)
            {
                fill(file, block, BLOCK_BYTES)?;
                forget_database(block);
            }
        }
        self.ends_line = block.last().map_or(self.ends_line, |&byte| byte == b'\n');
        Ok(true)
    }
}

/// Gives the first entry a `use` line with no name, unless it has one, so that it does not inherit
/// the database of the stream before.
fn forget_database(log: &mut Vec<u8>) {
    let Some(header) = memmem::find(log, b"# Query_time: ") else { return };
    let mut starts = memchr_iter(b'\n', &log[header..]).map(|at| header + at + 1);
    if let Some(at) = starts.find(|&at| log.get(at) != Some(&b'#'))
        && log[at..].starts_with(b"SET ")
    {
        log.splice(at..at, *b"use ``;\n");
    }
}

pub(crate) fn spill_error(error: io::Error) -> io::Error {
    let message =
        format!("cannot write a temporary file ({error}); set TMPDIR to a folder with room");
    io::Error::new(error.kind(), message)
}
