//! Takes the prefixes off each line, and sends the rest to its stream.

use std::io::{self, BufRead, BufReader, Read};

use memchr::memmem;

use crate::blocks::{BLOCK_BYTES, Blocks, ByteStream, fill};
use crate::context::Unwrapping;
use crate::landmark::{after_shape, skip};
use crate::prefix::{LinePrefix, PrefixStack, starts_message, unescape_syslog};
use crate::streams::Streams;

/// A longer line is passed on in pieces.
const PIECE_BYTES: u64 = 16 << 20;
/// Docker splits lines at this length, and `docker logs -t` puts a time before each part.
pub(crate) const DOCKER_PART_BYTES: usize = 16 << 10;
const DOCKER_TIME: &[u8] = b"0000-00-00T00:00:00.000000000Z ";
/// The stream of what the tool itself prints, such as `db-1 exited with code 0`.
const TOOL: &[u8] = b"\0";

pub(crate) struct PrefixedLines<'a> {
    input: BufReader<ByteStream<'a>>,
    layout: PrefixStack,
    streams: Streams,
    line: Vec<u8>,
    offset_bytes: u64,
    /// The stream of the latest message.
    stream: Vec<u8>,
    /// The length of that message's prefix, by which journalctl indents its further lines.
    prefix_bytes: usize,
    is_inside_line: bool,
    is_partial: bool,
    follows_statement: bool,
}

impl<'a> PrefixedLines<'a> {
    pub fn new(input: ByteStream<'a>, layout: PrefixStack, context: Unwrapping) -> Self {
        Self {
            input: BufReader::with_capacity(BLOCK_BYTES, input),
            layout,
            streams: Streams::new(context),
            line: Vec::new(),
            offset_bytes: 0,
            stream: TOOL.to_vec(),
            prefix_bytes: 0,
            is_inside_line: false,
            is_partial: false,
            follows_statement: true,
        }
    }

    /// The text after the prefixes, if the line starts a message.
    fn start<'t>(&mut self, line: &'t [u8]) -> Option<&'t [u8]> {
        let (&outer, inner) = self.layout.prefixes.split_first()?;
        let parts = outer.strip(line)?;
        // A line of SQL can start with a time, too.
        let is_doubtful = self.layout.has_continuations
            && matches!(outer, LinePrefix::Time | LinePrefix::Tail)
            && inner.is_empty()
            && !self.follows_statement;
        if is_doubtful && !starts_message(parts.text) {
            return None;
        }
        self.stream.clear();
        self.stream.extend_from_slice(parts.stream);
        self.is_partial = parts.is_partial;
        let mut text = parts.text;
        for prefix in inner {
            let Some(parts) = prefix.strip(text) else { break };
            self.stream.extend_from_slice(parts.stream);
            self.is_partial |= parts.is_partial;
            text = parts.text;
        }
        self.prefix_bytes = line.len() - text.len();
        Some(text)
    }

    /// The text of a line without a prefix, unless the tool wrote it.
    fn continuation<'t>(&self, line: &'t [u8]) -> Option<&'t [u8]> {
        match self.layout.prefixes.first()? {
            LinePrefix::Syslog if line.starts_with(b"-- ") => None,
            LinePrefix::Syslog => match line.split_at_checked(self.prefix_bytes) {
                Some((indent, text)) if skip(indent, |byte| byte == b' ').is_empty() => Some(text),
                _ => Some(line),
            },
            LinePrefix::Events => {
                let rows = [&b"SEARCHEDLOGSTREAMS\t"[..], b"NEXTTOKEN\t", b"b/"];
                (!rows.iter().any(|row| line.starts_with(row))).then_some(line)
            }
            prefix => prefix.allows_continuation().then_some(line),
        }
    }

    fn add(&mut self, line: &[u8]) -> io::Result<()> {
        let text = match self.is_inside_line {
            true => Some(line),
            false => self.start(line).or_else(|| self.continuation(line)),
        };
        self.is_inside_line = !line.ends_with(b"\n");
        let Some(mut text) = text else {
            let is_blank = line.trim_ascii().is_empty();
            return if is_blank { Ok(()) } else { self.streams.write(TOOL, line, 0) };
        };
        if self.is_partial {
            text = without_line_end(text);
        }
        let mended = match self.layout.prefixes.last() {
            Some(LinePrefix::Syslog) => unescape_syslog(text),
            Some(LinePrefix::Time) => without_docker_times(text),
            Some(LinePrefix::Events) => without_event_time(text),
            _ => None,
        };
        let text = mended.as_deref().unwrap_or(text);
        self.follows_statement = text.trim_ascii_end().ends_with(b";") || text.starts_with(b"# ");
        self.streams.write(&self.stream, text, self.offset_bytes)
    }
}

impl Blocks for PrefixedLines<'_> {
    fn next(&mut self, block: &mut Vec<u8>) -> io::Result<bool> {
        while self.streams.wants_input() {
            let mut line = std::mem::take(&mut self.line);
            line.clear();
            match self.input.by_ref().take(PIECE_BYTES).read_until(b'\n', &mut line)? {
                0 => self.streams.finish(),
                _ => self.add(&line)?,
            }
            self.offset_bytes += line.len() as u64;
            self.line = line;
        }
        self.streams.next(block)
    }
}

fn without_line_end(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\r\n").or_else(|| line.strip_suffix(b"\n")).unwrap_or(line)
}

fn without_docker_times(mut text: &[u8]) -> Option<Vec<u8>> {
    let mut joined = Vec::new();
    while let Some((part, rest)) = text.split_at_checked(DOCKER_PART_BYTES)
        && let Some(rest) = after_shape(rest, DOCKER_TIME)
    {
        joined.extend_from_slice(part);
        text = rest;
    }
    (!joined.is_empty()).then(|| [&joined, text].concat())
}

/// The AWS client puts the event's time, in milliseconds, after the last line of its message.
fn without_event_time(line: &[u8]) -> Option<Vec<u8>> {
    const TIME: &[u8] = b"\t0000000000000";
    let line = without_line_end(line);
    let (text, time) = line.split_at(line.len().checked_sub(TIME.len())?);
    after_shape(time, TIME).map(|_| [text, b"\n"].concat())
}

/// Entries joined by TABs, from `aws logs ... --query 'events[].message' --output text`.
pub(crate) struct Tabbed<'a> {
    input: ByteStream<'a>,
    pending: Vec<u8>,
}

impl<'a> Tabbed<'a> {
    const JOINTS: [&'static [u8]; 2] = [b";\t# Time: ", b";\t# User@Host: "];

    pub fn detect(head: &[u8]) -> bool {
        let count = |text: &[u8]| memmem::find_iter(head, text).count();
        let tabbed: usize = Self::JOINTS.into_iter().map(count).sum();
        // Each joint leads to a header on lines of its own, which no string in one entry would.
        tabbed > count(b"\n# Time: ") + count(b";\n# User@Host: ")
            && tabbed <= count(b"\n# Query_time: ")
            && head.starts_with(b"# ")
    }

    pub fn new(input: ByteStream<'a>) -> Self {
        Self { input, pending: Vec::new() }
    }
}

impl Blocks for Tabbed<'_> {
    fn next(&mut self, block: &mut Vec<u8>) -> io::Result<bool> {
        let has_more = fill(&mut self.input, &mut self.pending, BLOCK_BYTES)? == BLOCK_BYTES;
        for joint in Self::JOINTS {
            for at in memmem::find_iter(&self.pending, joint).collect::<Vec<_>>() {
                self.pending[at + 1] = b'\n';
            }
        }
        let kept_bytes = if has_more { Self::JOINTS[1].len() } else { 0 };
        block.extend(self.pending.drain(..self.pending.len() - kept_bytes));
        Ok(has_more)
    }
}
