//! Cuts JSON into records, so that memory is bounded and damage costs one record.
//!
//! Only the extent of a record is found here; `serde_json` parses it. Lists of records, at the top
//! or under a key such as `events`, are entered rather than parsed whole.

use std::io;

use memchr::{memchr3, memmem};
use serde_json::Value;

use crate::blocks::{BLOCK_BYTES, Input, fill};
use crate::context::{leading_nuls, refusal};
use crate::landmark::{first_landmark, is_other_source};
use crate::records::{Found, MAX_RECORD_BYTES, Source, oversize_refusal};

const MAX_DEPTH: usize = 64;
/// A parsed value takes far more memory than its text.
const MAX_RECORD_VALUES: usize = 1 << 20;
const LIST_KEYS: [&[u8]; 9] = [
    b"events", b"records", b"Records", b"results", b"entries", b"tables", b"rows", b"value",
    b"data",
];
/// These need the fields beside them, and the services keep them short.
const WHOLE_KEYS: [&[u8]; 2] = [b"logEvents", b"columns"];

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

#[derive(PartialEq, Eq)]
enum List {
    Top,
    /// More fields may follow its end.
    InObject,
}

enum Extent {
    Whole(usize),
    /// The start of an object, up to the `[` of a list of records.
    UpToList(usize),
    Broken,
    Cut,
}

pub(crate) struct Json<'a> {
    input: Input<'a>,
    buffer: Vec<u8>,
    at: usize,
    /// The place of the buffer in the input.
    base_bytes: u64,
    lists: Vec<List>,
    /// The first key of the latest whole object, by which the next is found after damage.
    first_key: Vec<u8>,
    /// What follows is the rest of an object whose list has just ended.
    is_resuming: bool,
}

impl<'a> Json<'a> {
    pub fn new(input: Input<'a>) -> Self {
        Self {
            input,
            buffer: Vec::new(),
            at: 0,
            base_bytes: 0,
            lists: Vec::new(),
            first_key: Vec::new(),
            is_resuming: false,
        }
    }

    /// The bytes from `ahead` past the cursor on: at least `count`, unless the input ends.
    fn look(&mut self, ahead: usize, count: usize) -> io::Result<&[u8]> {
        while self.at + ahead + count > self.buffer.len() {
            if ahead > MAX_RECORD_BYTES {
                return Err(oversize_refusal());
            }
            self.buffer.drain(..self.at);
            self.base_bytes += std::mem::take(&mut self.at) as u64;
            if fill(&mut self.input, &mut self.buffer, BLOCK_BYTES)? == 0 {
                break;
            }
        }
        Ok(self.buffer.get(self.at + ahead..).unwrap_or_default())
    }

    fn byte(&mut self, ahead: usize) -> io::Result<Option<u8>> {
        match self.buffer.get(self.at + ahead) {
            Some(&byte) => Ok(Some(byte)),
            None => Ok(self.look(ahead, 1)?.first().copied()),
        }
    }

    /// Finds the end of the string whose text starts at `ahead`.
    fn string(&mut self, mut ahead: usize) -> io::Result<Extent> {
        loop {
            let rest = self.look(ahead, 1)?;
            match memchr3(b'"', b'\\', b'\n', rest) {
                Some(at) if rest[at] == b'"' => return Ok(Extent::Whole(ahead + at + 1)),
                Some(at) if rest[at] == b'\\' => ahead += at + 2,
                Some(_) => return Ok(Extent::Broken),
                None if rest.is_empty() => return Ok(Extent::Cut),
                None => ahead += rest.len(),
            }
        }
    }

    /// Finds the end of the value at the cursor. It checks just enough to notice where one record
    /// breaks off and another begins.
    fn extent(&mut self) -> io::Result<Extent> {
        let mut open = if self.is_resuming { vec![b'{'] } else { Vec::new() };
        let (mut ahead, mut commas, mut keys) = (0, 0, usize::from(self.is_resuming));
        let (mut previous, mut key, mut starts_line) = (b'[', 0..0, false);
        while let Some(byte) = self.byte(ahead)? {
            ahead += 1;
            match byte {
                b' ' | b'\t' | b'\r' | b'\n' => {
                    starts_line = byte == b'\n';
                    continue;
                }
                b',' => commas += 1,
                b':' => keys += 1,
                b'}' | b']' if open.pop() != Some(byte - 2) => return Ok(Extent::Broken),
                b'}' | b']' => {}
                _ if matches!(previous, b'"' | b'}' | b']') => return Ok(Extent::Broken),
                b'"' => match self.string(ahead)? {
                    Extent::Whole(end) => (key, ahead) = (ahead..end - 1, end),
                    other => return Ok(other),
                },
                b'{' | b'[' => {
                    let is_expected = match open.last() {
                        Some(b'{') => previous == b':' && !starts_line,
                        _ => matches!(previous, b'[' | b','),
                    };
                    if !is_expected {
                        return Ok(Extent::Broken);
                    }
                    if open.len() + self.lists.len() >= MAX_DEPTH {
                        return Err(refusal(format!(
                            "the JSON is nested more than {MAX_DEPTH} deep, which no log export \
                             is; check that this is the right file"
                        )));
                    }
                    if byte == b'[' && open == b"{" {
                        let key = &self.buffer[self.at + key.start..self.at + key.end];
                        // Database clients put their rows under the name of the table or query.
                        if LIST_KEYS.contains(&key)
                            || (keys == 1
                                && !WHOLE_KEYS.contains(&key)
                                && self.has_objects(ahead)?)
                        {
                            return Ok(Extent::UpToList(ahead));
                        }
                    }
                    open.push(byte);
                }
                _ => {}
            }
            if open.is_empty() {
                return Ok(Extent::Whole(ahead));
            }
            if commas > MAX_RECORD_VALUES {
                return Err(oversize_refusal());
            }
            (previous, starts_line) = (byte, false);
        }
        Ok(Extent::Cut)
    }

    fn has_objects(&mut self, ahead: usize) -> io::Result<bool> {
        Ok(self.look(ahead, 256)?.trim_ascii_start().starts_with(b"{"))
    }

    /// Moves on to what looks like the start of the next record after a damaged one.
    fn recover(&mut self) -> io::Result<()> {
        let opener = self.byte(0)?;
        if self.first_key.is_empty() {
            self.first_key = first_key(self.look(0, 256)?).to_vec();
        }
        let key = self.first_key.clone();
        let (mut recent, mut previous) = ([0, 0], 0);
        while let Some(byte) = self.byte(0)? {
            let is_first = previous == 0 && recent == [0, 0];
            let is_start = match byte {
                b'{' if !key.is_empty() && first_key(self.look(0, 256)?) == key => true,
                b'{' => previous == b'\n',
                b'[' => opener == Some(b'[') && recent == *b"],",
                b'"' => opener == Some(b'"') && recent == *b"\",",
                _ => false,
            };
            if is_start && !is_first {
                break;
            }
            if !byte.is_ascii_whitespace() {
                recent = [recent[1], byte];
            }
            previous = byte;
            self.at += 1;
        }
        Ok(())
    }

    fn record(&mut self) -> io::Result<Found> {
        let extent = self.extent()?;
        let is_resuming = std::mem::take(&mut self.is_resuming);
        let (end, closing) = match extent {
            Extent::Whole(end) => (end, ""),
            Extent::UpToList(end) => {
                self.lists.push(List::InObject);
                (end, "]}")
            }
            Extent::Broken => return self.recover().map(|()| Found::Damaged),
            Extent::Cut => {
                self.at = self.buffer.len();
                self.lists.clear();
                return Ok(Found::Cut);
            }
        };
        let text = &self.buffer[self.at..self.at + end];
        self.at += end;
        // Tools that copy a log into JSON often leave its bytes as they are.
        let lossy = String::from_utf8_lossy(text);
        if is_resuming || !closing.is_empty() {
            let opening = if is_resuming { "{\"\":0" } else { "" };
            let fields = serde_json::from_str(&format!("{opening}{lossy}{closing}"));
            return Ok(fields.map_or(Found::Damaged, Found::Surroundings));
        }
        let Ok(value) = serde_json::from_str::<Value>(&lossy) else { return Ok(Found::Damaged) };
        self.first_key.clear();
        self.first_key.extend_from_slice(first_key(text));
        Ok(Found::Record(value))
    }
}

impl Source for Json<'_> {
    fn next(&mut self) -> io::Result<Option<(Found, u64)>> {
        loop {
            let byte = self.byte(0)?;
            let offset_bytes = self.base_bytes + self.at as u64;
            let is_listed = !self.lists.is_empty();
            let found = match byte {
                _ if self.is_resuming => self.record()?,
                None if is_listed => {
                    self.lists.clear();
                    Found::Unclosed
                }
                None => return Ok(None),
                Some(b'{') => self.record()?,
                Some(b'[' | b'"') if is_listed => self.record()?,
                Some(0) => {
                    self.at += leading_nuls(&self.buffer[self.at..]);
                    continue;
                }
                // The last four are a byte order mark where files were joined, and the record
                // separator of `application/json-seq`.
                Some(
                    byte @ (b'[' | b']' | b',' | b' ' | b'\t' | b'\r' | b'\n' | 0xef | 0xbb | 0xbf
                    | 0x1e),
                ) => {
                    self.at += 1;
                    match byte {
                        b'[' => self.lists.push(List::Top),
                        b']' => self.is_resuming = self.lists.pop() == Some(List::InObject),
                        _ => {}
                    }
                    continue;
                }
                Some(b'`') if self.look(0, 3)?.starts_with(b"```") => {
                    self.recover().map(|()| Found::Foreign)?
                }
                Some(_) => self.recover().map(|()| Found::Damaged)?,
            };
            return Ok(Some((found, offset_bytes)));
        }
    }
}

/// The first key of the object that `text` starts with, with its quotes.
fn first_key(text: &[u8]) -> &[u8] {
    let fields = text[..text.len().min(256)].strip_prefix(b"{").unwrap_or_default();
    let fields = fields.trim_ascii_start();
    let end = memmem::find(fields, b"\":").filter(|_| fields.starts_with(b"\""));
    end.map_or(&[], |end| &fields[..=end])
}
