//! Records that hold a piece of a log's text: where each service keeps it, and whose it is.

use std::borrow::Cow;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use serde_json::Value;

use crate::lines::DOCKER_PART_BYTES;
use crate::order::SortKey;

/// The fields that tell one server's log from another's, each as a path of keys.
const STREAM_FIELDS: [&[&str]; 17] = [
    &["logStreamName"],
    &["logGroupName"],
    &["@log"],
    &["@logStream"],
    &["logName"],
    &["resource", "labels", "database_id"],
    &["resource", "labels", "pod_name"],
    &["resource", "labels", "container_name"],
    &["resource.labels.database_id"],
    &["stream"],
    &["source"],
    &["container_id"],
    &["kubernetes", "pod_name"],
    &["kubernetes", "container_name"],
    &["_HOSTNAME"],
    &["SYSLOG_IDENTIFIER"],
    &["CONTAINER_ID"],
];

pub(crate) struct Message {
    pub stream: String,
    /// Ends in a newline, unless the next message goes on with the line.
    pub text: Vec<u8>,
    /// `None` where the source is always in order.
    pub place: Option<SortKey>,
}

impl Message {
    /// `keeps_newlines` remembers whether the container lines of this input end in a newline.
    pub fn of(record: &Value, keeps_newlines: &mut bool) -> Option<Self> {
        let has = |key: &str| !record[key].is_null();
        let (text, is_partial, time) = if let Some(text) =
            bytes_of(&record["textPayload"]).or_else(|| bytes_of(&record["jsonPayload"]["message"]))
        {
            (text, false, &record["timestamp"])
        } else if let Some(text) = bytes_of(&record["@message"]) {
            (text, false, &record["@timestamp"])
        } else if record["@message"].is_object() {
            // The console unfolds a message that is itself JSON, as a container's is.
            (Self::of(&record["@message"], keeps_newlines)?.text, true, &record["@timestamp"])
        } else if let Some(text) = bytes_of(&record["LogFileData"]) {
            (text, true, &Value::Null)
        } else if let Some(text) = bytes_of(&record["log"]) {
            // Docker leaves the newline off all but the last part of a long line. Collectors that
            // forward its lines drop every newline, and say when a line is partial.
            *keeps_newlines |= text.ends_with(b"\n");
            let is_partial = match record["logtag"].as_str().or(record["_p"].as_str()) {
                Some(tag) => tag == "P",
                None if has("partial_last") => record["partial_last"] == "false",
                None => *keeps_newlines || text.len() == DOCKER_PART_BYTES,
            };
            (text, is_partial, &Value::Null)
        } else if let Some(text) = bytes_of(&record["MESSAGE"]) {
            let is_partial = record["CONTAINER_PARTIAL_MESSAGE"] == "true"
                || record["_LINE_BREAK"] == "line-max";
            (text, is_partial, &Value::Null)
        } else {
            let is_event = has("timestamp") || has("id") || record.as_object()?.len() == 1;
            (bytes_of(is_event.then_some(&record["message"])?)?, false, &record["timestamp"])
        };
        let mut message = Self { stream: String::new(), text, place: None };
        if !is_partial && !message.text.ends_with(b"\n") {
            message.text.push(b'\n');
        }
        for path in STREAM_FIELDS {
            if let Some(name) = path.iter().fold(record, |value, key| &value[key]).as_str() {
                message.stream.extend([name, "\0"]);
            }
        }
        message.place = nanos(time).map(|nanos| SortKey::new(nanos, &text_of(&record["insertId"])));
        Some(message)
    }
}

/// A string or a number as text, and anything else as nothing.
pub(crate) fn text_of(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => text.into(),
        Value::Number(number) => number.to_string().into(),
        _ => "".into(),
    }
}

/// journalctl writes text that is not printable UTF-8 as an array of bytes.
pub(crate) fn bytes_of(value: &Value) -> Option<Vec<u8>> {
    match value {
        Value::String(text) => Some(text.as_bytes().to_vec()),
        Value::Array(bytes) => bytes.iter().map(|it| u8::try_from(it.as_u64()?).ok()).collect(),
        _ => None,
    }
}

/// Only the order of these times matters, not their unit or zone.
fn nanos(time: &Value) -> Option<i64> {
    let text = text_of(time);
    if text.is_empty() {
        return None;
    }
    text.parse().ok().or_else(|| {
        let civil = || Offset::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
        text.parse::<Timestamp>().ok().or_else(civil)?.as_nanosecond().try_into().ok()
    })
}
