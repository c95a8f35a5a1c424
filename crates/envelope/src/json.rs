//! Reads JSON a record at a time, so that memory is bounded and a cut export gives its whole records.
//!
//! `serde_json` reads every key and value. Its reader cannot be paused inside a list, so the commas
//! and brackets of lists of records, at the top or under a key such as `events`, are passed here.

use std::io;

use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::{memmem, memrchr};
use serde_json::{Deserializer, Map, Value};

use crate::blocks::{BLOCK_BYTES, ByteStream, fill};
use crate::context::leading_nuls;
use crate::landmark::{first_landmark, is_other_source};
use crate::records::{ExportItem, MAX_RECORD_BYTES, RecordSource, oversize_refusal};

/// Parsed arrays and objects take far more memory than their text.
const MAX_NESTED_BYTES: usize = 8 << 20;
const LIST_KEYS: [&str; 9] =
    ["events", "records", "Records", "results", "entries", "tables", "rows", "value", "data"];
/// These need the fields beside them, and the services keep them short.
const WHOLE_KEYS: [&str; 2] = ["logEvents", "columns"];

/// Where the JSON starts: at the top, or below a title or the remains of a cut line.
pub(crate) fn detect(head: &[u8]) -> Option<usize> {
    let opens = |text: &[u8]| match text.trim_ascii_start() {
        [b'{', rest @ ..] => matches!(rest.trim_ascii_start(), [b'"' | b'}', ..]),
        [b'[', rest @ ..] => matches!(rest.trim_ascii_start(), [b'{' | b'[' | b'"' | b']', ..]),
        _ => false,
    };
    let mut starts = [0].into_iter().chain(memchr::memchr_iter(b'\n', head).map(|at| at + 1));
    let start = starts.by_ref().take(6).find(|&start| opens(&head[start..]))?;
    // A plain log can start in the middle of a statement that holds JSON.
    (first_landmark(head).is_none() && (start == 0 || !is_other_source(head))).then_some(start)
}

pub(crate) struct Json<'a> {
    input: ByteStream<'a>,
    buffer: Vec<u8>,
    /// Where the current record starts in the buffer, with the spaces before it.
    start: usize,
    /// How much of it has been read, and how much of that was other than strings.
    length: usize,
    nested_bytes: usize,
    /// The place of the buffer in the input.
    base_bytes: u64,
    is_in_top_list: bool,
    /// How many objects wait for the end of their list.
    open_objects: usize,
}

impl<'a> Json<'a> {
    pub fn new(input: ByteStream<'a>) -> Self {
        // Tools that copy a log into JSON often leave its bytes as they are.
        let input = DecodeReaderBytesBuilder::new().encoding(Some(encoding_rs::UTF_8)).build(input);
        Self {
            input: Box::new(input),
            buffer: Vec::new(),
            start: 0,
            length: 0,
            nested_bytes: 0,
            base_bytes: 0,
            is_in_top_list: false,
            open_objects: 0,
        }
    }

    fn rest(&self) -> &[u8] {
        &self.buffer[self.start + self.length..]
    }

    fn start_record(&mut self) {
        (self.start, self.length, self.nested_bytes) = (self.start + self.length, 0, 0);
    }

    /// Doubles what there is of the record, so that reading it again stays linear.
    fn read_more(&mut self) -> io::Result<bool> {
        self.base_bytes += self.buffer.drain(..std::mem::take(&mut self.start)).len() as u64;
        let held = self.buffer.len();
        if held >= MAX_RECORD_BYTES {
            return Err(oversize_refusal());
        }
        let count = held.max(BLOCK_BYTES).min(MAX_RECORD_BYTES - held);
        Ok(fill(&mut self.input, &mut self.buffer, count)? > 0)
    }

    /// The next byte that is no space.
    fn peek(&mut self) -> io::Result<Option<u8>> {
        loop {
            self.length += self.rest().len() - self.rest().trim_ascii_start().len();
            if !self.rest().is_empty() || !self.read_more()? {
                return Ok(self.rest().first().copied());
            }
        }
    }

    fn take(&mut self, byte: u8) -> io::Result<bool> {
        let is_next = self.peek()? == Some(byte);
        self.length += usize::from(is_next);
        Ok(is_next)
    }

    /// `None` if it is damaged, or cut; then nothing is left.
    fn value(&mut self) -> io::Result<Option<Value>> {
        let is_string = self.peek()? == Some(b'"');
        loop {
            let room =
                MAX_NESTED_BYTES.checked_sub(self.nested_bytes).ok_or_else(oversize_refusal)?;
            let rest = self.rest();
            let text = if is_string { rest } else { &rest[..rest.len().min(room)] };
            let mut values = Deserializer::from_slice(text).into_iter::<Value>();
            let (value, length) = (values.next(), values.byte_offset());
            match value {
                // A number may go on in the next block.
                Some(Ok(value)) if length < text.len() || !value.is_number() => {
                    self.length += length;
                    self.nested_bytes += if is_string { 8 } else { length };
                    return Ok(Some(value));
                }
                Some(Err(error)) if !error.is_eof() => return Ok(None),
                _ if text.len() < rest.len() => return Err(oversize_refusal()),
                _ if self.read_more()? => {}
                _ => {
                    self.length += self.rest().len();
                    return Ok(None);
                }
            }
        }
    }

    /// The members of an object, up to its end or the start of a list of records.
    fn members(&mut self, follows_list: bool) -> io::Result<Option<ExportItem>> {
        let mut fields = Map::new();
        while !self.take(b'}')? {
            self.take(b',')?;
            let Some(Value::String(key)) = self.value()? else { return Ok(None) };
            if !self.take(b':')? {
                return Ok(None);
            }
            let before = self.length;
            if self.take(b'[')? {
                // Database clients put their rows under the name of the table or query.
                let may_be_table =
                    fields.is_empty() && !follows_list && !WHOLE_KEYS.contains(&&*key);
                if LIST_KEYS.contains(&&*key) || (may_be_table && self.peek()? == Some(b'{')) {
                    self.length = before;
                    self.take(b'[')?;
                    self.open_objects += 1;
                    fields.insert(key, Value::Array(Vec::new()));
                    return Ok(Some(ExportItem::Surroundings(fields.into())));
                }
                self.length = before;
            }
            let Some(value) = self.value()? else { return Ok(None) };
            fields.insert(key, value);
        }
        Ok(Some(if follows_list { ExportItem::Surroundings } else { ExportItem::Record }(
            fields.into(),
        )))
    }

    /// Goes on at the next line that starts as the damaged record's did.
    fn skip_damage(&mut self, at: usize) -> io::Result<ExportItem> {
        let (spaces, text) = self.buffer[self.start..].split_at(at);
        let (is_fence, is_cut) = (text.starts_with(b"```"), self.rest().is_empty());
        let line_start = match (memrchr(b'\n', spaces), text.first()) {
            (Some(line), Some(&opener @ (b'{' | b'[' | b'"'))) if self.is_listed() => {
                [&spaces[line..], &[opener]].concat()
            }
            _ => b"\n{".to_vec(),
        };
        self.length = at;
        let is_last = loop {
            if let Some(line) = memmem::find(self.rest(), &line_start) {
                self.length += line;
                break false;
            }
            self.length += self.rest().len().saturating_sub(line_start.len());
            self.start_record();
            if !self.read_more()? {
                (self.length, self.is_in_top_list, self.open_objects) =
                    (self.buffer.len(), false, 0);
                break true;
            }
        };
        Ok(match (is_fence, is_cut && is_last) {
            (true, _) => ExportItem::Foreign,
            (_, true) => ExportItem::Cut,
            _ => ExportItem::Damaged,
        })
    }

    fn is_listed(&self) -> bool {
        self.is_in_top_list || self.open_objects > 0
    }
}

impl RecordSource for Json<'_> {
    fn next(&mut self) -> io::Result<Option<(ExportItem, u64)>> {
        loop {
            self.start_record();
            let byte = self.peek()?;
            let (at, offset_bytes) =
                (self.length, self.base_bytes + (self.start + self.length) as u64);
            let found = match byte {
                None if self.is_listed() => {
                    (self.is_in_top_list, self.open_objects) = (false, 0);
                    Some(ExportItem::Unclosed)
                }
                None => return Ok(None),
                Some(b'[' | b'"') if self.is_listed() => self.value()?.map(ExportItem::Record),
                Some(b'{') => {
                    self.length += 1;
                    self.members(false)?
                }
                Some(b']') if self.open_objects > 0 => {
                    (self.length, self.open_objects) = (at + 1, self.open_objects - 1);
                    self.members(true)?
                }
                Some(bracket @ (b'[' | b']')) => {
                    (self.length, self.is_in_top_list) = (at + 1, bracket == b'[');
                    continue;
                }
                // A hole, a byte order mark where files were joined, and the record separator of
                // `application/json-seq`.
                Some(b',' | 0 | 0xef | 0xbb | 0xbf | 0x1e) => {
                    self.length += leading_nuls(self.rest()).max(1);
                    continue;
                }
                Some(_) => None,
            };
            return Ok(Some((found.map_or_else(|| self.skip_damage(at), Ok)?, offset_bytes)));
        }
    }
}
