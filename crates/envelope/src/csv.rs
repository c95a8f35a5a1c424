//! The CSV that the consoles of Azure, AWS and Google Cloud export, as records.

use std::io::{self, BufRead, BufReader};

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};
use serde_json::Value;

use crate::blocks::{BLOCK_BYTES, ByteStream};
use crate::landmark::landmark;
use crate::records::{ExportItem, MAX_RECORD_BYTES, RecordSource, oversize_refusal};

const MAX_TITLE_LINES: usize = 10;
const MAX_COLUMNS: usize = 4096;

/// Where the header starts, and its delimiter.
pub(crate) fn detect(head: &[u8]) -> Option<(usize, u8)> {
    let mut start = 0;
    for line in head.split_inclusive(|&byte| byte == b'\n').take(MAX_TITLE_LINES) {
        if landmark(line).is_some() {
            return None;
        }
        if let Some(delimiter) = b",;\t|".iter().find(|&&delimiter| is_header(line, delimiter)) {
            return Some((start, *delimiter));
        }
        start += line.len();
    }
    None
}

fn is_header(line: &[u8], delimiter: u8) -> bool {
    let Ok(line) = str::from_utf8(line) else { return false };
    let names = line.split(char::from(delimiter)).map(|name| name.trim().trim_matches('"'));
    let names: Vec<String> = names.map(str::to_ascii_lowercase).collect();
    let has = |wanted: &str| names.iter().any(|name| name == wanted);
    let is_name = |name: &String| !name.contains(['\'', '=', '*']) && !name.starts_with("select ");
    let is_known = ["sql_text_s", "sqltext", "@message", "textpayload"].into_iter().any(has)
        || (has("message") && has("timestamp"));
    is_known && names.iter().all(is_name)
}

pub(crate) struct Csv<'a> {
    input: BufReader<ByteStream<'a>>,
    parser: Reader,
    /// Spreadsheets part fields with semicolons where the comma is the decimal mark.
    has_decimal_commas: bool,
    names: Vec<String>,
    offset_bytes: u64,
}

impl<'a> Csv<'a> {
    pub fn new(input: ByteStream<'a>, delimiter: u8) -> Self {
        Self {
            input: BufReader::with_capacity(BLOCK_BYTES, input),
            parser: ReaderBuilder::new().delimiter(delimiter).build(),
            has_decimal_commas: delimiter == b';',
            names: Vec::new(),
            offset_bytes: 0,
        }
    }

    fn plain(&self, name: &str, field: String) -> String {
        let is_duration = ["query_time", "lock_time"].iter().any(|it| name.starts_with(it));
        if self.has_decimal_commas && is_duration { field.replace(',', ".") } else { field }
    }

    /// The fields of the next row, and whether the input ended inside quotes.
    fn row(&mut self) -> io::Result<Option<(Vec<String>, bool)>> {
        let (mut fields, mut field, mut piece) = (Vec::new(), Vec::new(), [0; 4096]);
        let (start_bytes, mut quotes) = (self.offset_bytes, 0);
        loop {
            let input = self.input.fill_buf()?;
            let is_at_end = input.is_empty();
            let (result, read, written) = self.parser.read_field(input, &mut piece);
            quotes += memchr::memchr_iter(b'"', &input[..read]).count();
            self.input.consume(read);
            self.offset_bytes += read as u64;
            field.extend_from_slice(&piece[..written]);
            if self.offset_bytes - start_bytes > MAX_RECORD_BYTES as u64
                || fields.len() > MAX_COLUMNS
            {
                return Err(oversize_refusal());
            }
            match result {
                ReadFieldResult::InputEmpty | ReadFieldResult::OutputFull => {}
                ReadFieldResult::Field { record_end } => {
                    fields.push(String::from_utf8_lossy(&field).into_owned());
                    field.clear();
                    if record_end {
                        return Ok(Some((fields, is_at_end && quotes % 2 == 1)));
                    }
                }
                ReadFieldResult::End => return Ok(None),
            }
        }
    }
}

impl RecordSource for Csv<'_> {
    fn next(&mut self) -> io::Result<Option<(ExportItem, u64)>> {
        loop {
            let offset_bytes = self.offset_bytes;
            let Some((fields, is_cut)) = self.row()? else { return Ok(None) };
            let names = || fields.iter().map(|name| name.trim().trim_start_matches('\u{feff}'));
            let found = if self.names.is_empty() || names().eq(&self.names) {
                self.names = names().map(str::to_owned).collect();
                ExportItem::Surroundings(Value::Null)
            } else if fields.iter().all(|field| field.trim().is_empty()) {
                continue;
            } else if fields.len() == 1 && fields[0].starts_with("```") {
                ExportItem::Foreign
            } else if is_cut {
                ExportItem::Cut
            } else if fields.len() < self.names.len()
                || fields[self.names.len()..].iter().any(|extra| !extra.is_empty())
            {
                ExportItem::Damaged
            } else {
                let pairs = self.names.iter().zip(fields);
                ExportItem::Record(
                    pairs.map(|(name, field)| (name, self.plain(name, field))).collect(),
                )
            };
            return Ok(Some((found, offset_bytes)));
        }
    }
}
