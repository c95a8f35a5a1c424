//! Takes the log out of records, whether they came as JSON or as CSV.

use std::collections::VecDeque;
use std::io::{self, Cursor, Read};

use serde_json::{Map, Value};
use slowlens_core::Remark;
use slowlens_input::table::LogRow;

use crate::Unwrapped;
use crate::base64::decode_base64;
use crate::blocks::{self, Blocks, ByteStream};
use crate::codec::Codec;
use crate::compression::Decompressor;
use crate::context::{Unwrapping, refusal};
use crate::json::{self, Json};
use crate::message::{Message, text_of};
use crate::order::Sorter;
use crate::rows::FieldRecord;
use crate::streams::{GENERAL_WAIT_BYTES, OTHER_LOGS, Streams};

pub(crate) const MAX_RECORD_BYTES: usize = 128 << 20;
/// An input is refused when this many records have passed and none was known.
const MAX_UNKNOWN_RECORDS: u64 = 10_000;
const UNFINISHED_STATUSES: [&str; 5] = ["Scheduled", "Running", "Failed", "Cancelled", "Timeout"];

const DAMAGED: Remark = Remark {
    kind: "damaged",
    skips: true,
    nouns: ["damaged record", "damaged records"],
    message: "skipped {count} of the export {places}, up to the next line that starts a record",
};
const CUT: Remark = Remark {
    kind: "cut",
    skips: true,
    nouns: ["record", "records"],
    message: "skipped {count} of the export, cut short {places}",
};
const UNCLOSED: Remark = Remark {
    kind: "cut",
    skips: false,
    nouns: ["list", "lists"],
    message: "the export ends inside {count} of records {places}, so more may be missing",
};
const UNFINISHED: Remark = Remark {
    kind: "unfinished",
    skips: false,
    nouns: ["result", "results"],
    message: "found {count} of a Logs Insights query that had not completed, so entries may be missing; ask again until its status is Complete",
};
const OTHER_RECORDS: Remark = Remark {
    kind: "other_records",
    skips: false,
    nouns: ["record that holds", "records that hold"],
    message: "left out {count} no query log {places}",
};
const UNREAD_TIME: Remark = Remark {
    kind: "unread_time",
    skips: false,
    nouns: ["row has", "rows have"],
    message: "{count} a time that is ambiguous or not understood {places}, and went without one; export times as ISO 8601",
};

pub(crate) fn oversize_refusal() -> io::Error {
    refusal(format!(
        "one record of the export is larger than {} MiB or has 8 MiB of lists; export fewer \
         events at a time, or one to a line",
        MAX_RECORD_BYTES >> 20
    ))
}

pub(crate) enum ExportItem {
    Record(Value),
    /// The fields around a list of records, or a header.
    Surroundings(Value),
    /// Text beside the records, such as a Markdown fence.
    Foreign,
    Damaged,
    Cut,
    /// The input ended between two records of a list.
    Unclosed,
}

pub(crate) trait RecordSource: Send {
    /// What comes next, and its offset.
    fn next(&mut self) -> io::Result<Option<(ExportItem, u64)>>;
}

pub(crate) struct Records<'a> {
    /// The input, and above it what its current record holds in base64.
    sources: Vec<(Box<dyn RecordSource + 'a>, Unwrapping)>,
    context: Unwrapping,
    /// The place of the current record in the input.
    offset_bytes: u64,
    /// The names for rows that are arrays.
    columns: Vec<String>,
    /// Inside `events`, CloudWatch gives the messages in order.
    is_in_order: bool,
    keeps_newlines: bool,
    /// Rows that wait to go out, and whether one of a slow log has been among them.
    rows: VecDeque<LogRow<Vec<u8>>>,
    has_slow_rows: bool,
    known: u64,
    unknown: u64,
    sorter: Sorter,
    streams: Streams,
}

impl<'a> Records<'a> {
    /// Reads on until it shows whether the records hold a log's text or its rows.
    pub fn open(source: impl RecordSource + 'a, context: Unwrapping) -> io::Result<Unwrapped<'a>> {
        let mut records = Self {
            sources: vec![(Box::new(source), context.clone())],
            offset_bytes: 0,
            columns: Vec::new(),
            is_in_order: false,
            keeps_newlines: false,
            rows: VecDeque::new(),
            has_slow_rows: false,
            known: 0,
            unknown: 0,
            sorter: Sorter::new(),
            streams: Streams::new(context.clone()),
            context,
        };
        while records.streams.wants_input()
            && !records.has_slow_rows
            && records
                .rows
                .front()
                .is_none_or(|row| records.offset_bytes - row.offset_bytes < GENERAL_WAIT_BYTES)
        {
            records.advance()?;
        }
        if records.rows.is_empty() || (records.streams.has_log() && !records.has_slow_rows) {
            return Ok(Unwrapped::Bytes(blocks::reader(records)));
        }
        let (is_general_log, mut has_other_log) = (!records.has_slow_rows, false);
        Ok(Unwrapped::rows(move || {
            while !records.rows.is_empty() || !records.sources.is_empty() {
                match records.rows.pop_front() {
                    Some(row) if row.command.is_some() == is_general_log => return Ok(Some(row)),
                    Some(_) => has_other_log = true,
                    None if records.streams.wants_input() => records.advance()?,
                    None => drop(records.streams.next(&mut Vec::new())?),
                }
            }
            if has_other_log || records.streams.has_log() {
                records.context.remark(&OTHER_LOGS, 0);
            }
            Ok(None)
        }))
    }

    fn advance(&mut self) -> io::Result<()> {
        if self.sorter.drain_one(&mut self.streams)? {
            return Ok(());
        }
        let Some((source, _)) = self.sources.last_mut() else {
            self.streams.finish();
            return Ok(());
        };
        match source.next()? {
            Some((found, offset_bytes)) => {
                if self.sources.len() == 1 {
                    self.offset_bytes = offset_bytes;
                }
                self.add(found)?;
            }
            None => {
                self.sources.pop();
                if self.sources.is_empty() {
                    self.sorter.sort()?;
                }
            }
        }
        let patience = if self.sources.is_empty() { 0 } else { MAX_UNKNOWN_RECORDS };
        if self.known == 0 && self.unknown > patience {
            return Err(refusal(
                "this JSON or CSV is no log export that slowlens knows (CloudWatch, RDS, Cloud SQL, \
                 Azure, Docker, journald, or rows of mysql.slow_log or mysql.general_log); pipe in \
                 the log's own text, as from `jq -r .FIELD`",
            ));
        }
        Ok(())
    }

    fn add(&mut self, found: ExportItem) -> io::Result<()> {
        match found {
            ExportItem::Record(value) => {
                if !self.record(value)? {
                    self.pass_over(&OTHER_RECORDS);
                }
            }
            ExportItem::Surroundings(fields) => {
                if let Some(columns) = fields["columns"].as_array() {
                    let name = |column: &Value| {
                        let names = [column, &column["name"], &column["ColumnName"]];
                        names.into_iter().find_map(Value::as_str).unwrap_or_default().to_owned()
                    };
                    self.columns = columns.iter().map(name).collect();
                }
                if fields["status"]
                    .as_str()
                    .is_some_and(|status| UNFINISHED_STATUSES.contains(&status))
                {
                    self.context.remark(&UNFINISHED, self.offset_bytes);
                }
                self.is_in_order = fields["events"].is_array();
            }
            ExportItem::Foreign => self.context.remark(&Remark::FOREIGN_TEXT, self.offset_bytes),
            ExportItem::Damaged => self.pass_over(&DAMAGED),
            ExportItem::Cut => self.pass_over(&CUT),
            ExportItem::Unclosed => self.context.remark(&UNCLOSED, self.offset_bytes),
        }
        Ok(())
    }

    fn pass_over(&mut self, remark: &'static Remark) {
        self.unknown += 1;
        self.context.remark(remark, self.offset_bytes);
    }

    /// Returns whether the record is of a known kind.
    fn record(&mut self, value: Value) -> io::Result<bool> {
        let record = self.with_names(value);
        if let Some(events) = record["logEvents"].as_array() {
            self.known += 1;
            if record["messageType"] != "CONTROL_MESSAGE" {
                let stream = ["owner", "logGroup", "logStream"].map(|key| text_of(&record[key]));
                let stream = stream.join("\0");
                for event in events {
                    match Message::of(event, &mut self.keeps_newlines) {
                        Some(message) => self.write(stream.as_bytes(), &message.text)?,
                        None => self.pass_over(&Remark::DAMAGED),
                    }
                }
            }
        } else if let Some(row) = FieldRecord::of(&record) {
            self.known += 1;
            self.row(&row);
        } else if let Some(message) = Message::of(&record, &mut self.keeps_newlines) {
            self.known += 1;
            match &message.place {
                Some(place) if !self.is_in_order => {
                    self.sorter.add(&message, place, self.offset_bytes)?;
                }
                _ => self.write(message.stream.as_bytes(), &message.text)?,
            }
        } else {
            let holders = [&record["awslogs"], &record["kinesis"], &record["message"], &record];
            let mut data = holders.into_iter().flat_map(|it| [&it["data"], &it["Data"]]);
            let data = data.find_map(Value::as_str);
            return data.map_or(Ok(false), |data| self.enter(data));
        }
        Ok(true)
    }

    /// Gives names to the values of a record that has none.
    fn with_names(&self, value: Value) -> Value {
        match value {
            Value::String(_) if !self.columns.is_empty() => value,
            Value::String(_) => Value::from_iter([("@message", value)]),
            // Logs Insights gives each field as an object of its own.
            Value::Array(fields) if fields.first().is_some_and(|it| it["field"].is_string()) => {
                let pair = |it: &Value| (text_of(&it["field"]).into_owned(), it["value"].clone());
                fields.iter().map(pair).collect::<Map<_, _>>().into()
            }
            Value::Array(fields) => self.columns.iter().cloned().zip(fields).collect(),
            _ => value,
        }
    }

    fn row(&mut self, fields: &FieldRecord<'_>) {
        let Some(row) = fields.log_row(self.offset_bytes) else {
            return self.pass_over(&Remark::DAMAGED);
        };
        if fields.has_unread_time() {
            self.context.remark(&UNREAD_TIME, self.offset_bytes);
        }
        self.has_slow_rows |= row.command.is_none();
        self.rows.push_back(row);
    }

    fn write(&mut self, stream: &[u8], text: &[u8]) -> io::Result<()> {
        self.streams.write(stream, text, self.offset_bytes)
    }

    /// Goes on with the records inside base64 `data`. Returns whether there are any.
    fn enter(&mut self, data: &str) -> io::Result<bool> {
        let Some(mut bytes) = decode_base64(data.as_bytes()) else {
            self.pass_over(&Remark::DAMAGED);
            return Ok(true);
        };
        let mut context = self.sources.last().map_or(&self.context, |it| &it.1).inside(false)?;
        while Codec::detect(&bytes).is_some() {
            let packed = Cursor::new(std::mem::take(&mut bytes));
            let plain = blocks::reader(Decompressor::new(packed, context.clone()));
            if plain.take(MAX_RECORD_BYTES as u64).read_to_end(&mut bytes)? == MAX_RECORD_BYTES {
                return Err(oversize_refusal());
            }
            context = context.inside(true)?;
        }
        let is_json = json::detect(&bytes) == Some(0);
        if is_json {
            let input: ByteStream<'a> = Box::new(Cursor::new(bytes));
            self.sources.push((Box::new(Json::new(input)), context));
        }
        Ok(is_json)
    }
}

impl Blocks for Records<'_> {
    fn next(&mut self, block: &mut Vec<u8>) -> io::Result<bool> {
        while self.streams.wants_input() {
            self.advance()?;
            for row in self.rows.drain(..) {
                self.context.remark(&OTHER_RECORDS, row.offset_bytes);
            }
        }
        self.streams.next(block)
    }
}
