//! Puts messages that came newest first, or in no order, back in the order of the log.
//!
//! The text waits in a temporary file, and only an index is in memory.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};

use tempfile::SpooledTempFile;

use crate::context::refusal;
use crate::landmark::header_rank;
use crate::message::Message;
use crate::streams::{Streams, spill_error};

/// Their index takes 384 MiB.
const MAX_MESSAGES: usize = 8 << 20;
const MAX_STREAMS: usize = 4096;
const IN_MEMORY_BYTES: usize = 32 << 20;

/// What a record says about its place in the log.
#[derive(Clone, Copy)]
pub(crate) struct SortKey {
    time: i64,
    /// Counters can be compared where their series is the same. Zero is no series.
    series: u32,
    counter: u64,
}

impl SortKey {
    pub fn new(time: i64, insert_id: &str) -> Self {
        let (series, counter) = counter(insert_id).map_or((0, 0), |(series, counter)| {
            let mut hasher = DefaultHasher::new();
            series.hash(&mut hasher);
            (hasher.finish() as u32 | 1, counter)
        });
        Self { time, series, counter }
    }
}

/// Cloud SQL's ids are a journal cursor (`s=...;i=1f3a;...`) or end in a counter
/// (`2#...#slow#...#0000000000002af9-0@a1`), both in hex. Random ids fall into different series.
fn counter(id: &str) -> Option<(&str, u64)> {
    if let Some((series, rest)) = id.split_once(";i=") {
        return Some((series, u64::from_str_radix(rest.split(';').next()?, 16).ok()?));
    }
    if let Some((rest, last)) = id.rsplit_once('#') {
        let series = rest.rsplit_once('#').map_or(rest, |(series, _)| series);
        return Some((series, u64::from_str_radix(last.split(['-', '@']).next()?, 16).ok()?));
    }
    let series = id.trim_end_matches(|symbol: char| symbol.is_ascii_digit());
    Some((series, id[series.len()..].parse().ok()?))
}

struct SpooledMessage {
    place: SortKey,
    start_bytes: u64,
    bytes: u32,
    stream: u32,
    header_rank: Option<u8>,
}

pub(crate) struct Sorter {
    text: BufWriter<SpooledTempFile>,
    text_bytes: u64,
    entries: Vec<SpooledMessage>,
    /// The name of each stream, and the offset of its first record.
    streams: Vec<(String, u64)>,
    numbers: HashMap<String, u32>,
    /// Whether the entries are sorted, last first, and on their way out.
    is_draining: bool,
}

impl Sorter {
    pub fn new() -> Self {
        Self {
            text: BufWriter::new(SpooledTempFile::new(IN_MEMORY_BYTES)),
            text_bytes: 0,
            entries: Vec::new(),
            streams: Vec::new(),
            numbers: HashMap::new(),
            is_draining: false,
        }
    }

    pub fn add(&mut self, message: &Message, place: &SortKey, offset_bytes: u64) -> io::Result<()> {
        if self.entries.len() == MAX_MESSAGES || self.streams.len() > MAX_STREAMS {
            return Err(refusal(format!(
                "more than {MAX_MESSAGES} records or {MAX_STREAMS} streams are too many to put \
                 in order; export shorter periods, and give the files together"
            )));
        }
        let stream = *self.numbers.entry(message.stream.clone()).or_insert_with(|| {
            self.streams.push((message.stream.clone(), offset_bytes));
            self.streams.len() as u32 - 1
        });
        self.text.write_all(&message.text).map_err(spill_error)?;
        self.entries.push(SpooledMessage {
            place: *place,
            start_bytes: self.text_bytes,
            bytes: message.text.len() as u32,
            stream,
            header_rank: header_rank(&message.text),
        });
        self.text_bytes += message.text.len() as u64;
        Ok(())
    }

    pub fn sort(&mut self) -> io::Result<()> {
        self.text.flush().map_err(spill_error)?;
        // Slow logs go first, so that they are the ones chosen over general logs.
        let is_late: Vec<_> = self.streams.iter().map(|(name, _)| !name.contains("slow")).collect();
        let stream = |entry: &SpooledMessage| (is_late[entry.stream as usize], entry.stream);
        self.entries.sort_unstable_by_key(|entry| (stream(entry), entry.start_bytes));
        for entries in self.entries.chunk_by_mut(|a, b| a.stream == b.stream) {
            sort_stream(entries);
        }
        self.entries.reverse();
        self.is_draining = true;
        Ok(())
    }

    /// Writes the next message once they are sorted. Returns whether there was one.
    pub fn drain_one(&mut self, streams: &mut Streams) -> io::Result<bool> {
        let Some(entry) = self.entries.pop_if(|_| self.is_draining) else { return Ok(false) };
        let mut text = vec![0; entry.bytes as usize];
        self.text.get_mut().seek(SeekFrom::Start(entry.start_bytes))?;
        self.text.get_mut().read_exact(&mut text)?;
        let (name, offset_bytes) = &self.streams[entry.stream as usize];
        streams.write(name.as_bytes(), &text, *offset_bytes)?;
        Ok(true)
    }
}

fn sort_stream(entries: &mut [SpooledMessage]) {
    // An export that is newest first may or may not reverse the lines that share a time. The
    // header lines show which, and without them such lines follow the times.
    let step = |pair: &[SpooledMessage]| pair[1].place.time.cmp(&pair[0].place.time) as i64;
    let times: i64 = entries.windows(2).map(step).sum();
    let groups = entries.chunk_by(|a, b| a.place.time == b.place.time);
    let headers: i64 = groups.map(header_agreement).sum();
    let direction = if (if headers == 0 { times } else { headers }) < 0 { -1 } else { 1 };
    entries.sort_unstable_by_key(|entry| (entry.place.time, entry.start_bytes as i64 * direction));
    for group in entries.chunk_by_mut(|a, b| a.place.time == b.place.time) {
        let series = group[0].place.series;
        if series != 0 && group.iter().all(|entry| entry.place.series == series) {
            let agreement = header_agreement(group);
            group.sort_by_key(|entry| entry.place.counter);
            // A counter that the export gave after sorting would turn the entry upside down.
            if header_agreement(group) < agreement {
                group.sort_unstable_by_key(|entry| entry.start_bytes as i64 * direction);
            }
        }
    }
}

/// How many more neighbouring header lines are in their right order than in the reverse.
fn header_agreement(group: &[SpooledMessage]) -> i64 {
    let ranks = || group.iter().filter_map(|entry| entry.header_rank).map(i64::from);
    let steps = ranks().zip(ranks().skip(1)).map(|(first, second)| second - first);
    steps.filter(|step| step.abs() == 1).sum()
}
