//! Records that are already split into fields, rewritten as the CSV that the table reader takes.

use std::borrow::Cow;

use jiff::Timestamp;
use jiff::civil::DateTime;
use serde_json::Value;

use crate::encoding::decode_base64;
use crate::landmark::Log;
use crate::message::{bytes_of, text_of};

const SLOW_HEADER: &str =
    "start_time,user_host,query_time,lock_time,rows_sent,rows_examined,db,sql_text,truncated\n";
pub(crate) const GENERAL_HEADER: &str = "event_time,user_host,thread_id,command_type,argument\n";
const AZURE_CUT_CHARS: usize = 2048;
const TIME_FIELDS: [&str; 4] = ["starttime", "eventtime", "timegenerated", "time"];

pub(crate) struct Row<'r> {
    pub log: Log,
    fields: Vec<Field<'r>>,
    is_azure: bool,
}

struct Field<'r> {
    /// The same for `query_time`, `query_time_d` and `QueryTime`.
    name: String,
    key: &'r str,
    value: &'r Value,
}

impl<'r> Row<'r> {
    pub fn of(record: &'r Value) -> Option<Self> {
        let properties = record["properties"].as_object().into_iter().flatten();
        let pairs = properties.chain(record.as_object()?);
        // Most records are no rows, and this tells so without allocating.
        let is_telling = |key: &str| {
            let start = key.get(..3).unwrap_or_default();
            ["sql", "arg", "que"].iter().any(|telling| start.eq_ignore_ascii_case(telling))
        };
        pairs.clone().find(|(key, _)| is_telling(key))?;
        let is_duration = |name: &str| matches!(name, "querytime" | "querydurationms");
        let has_duration_column = pairs.clone().any(|(key, _)| is_duration(&plain_name(key)));
        // AzureDiagnostics has a column per type, and fills one of them.
        let fields = pairs
            .filter(|(_, value)| !value.is_null() && *value != "")
            .map(|(key, value)| Field { name: plain_name(key), key, value });
        let mut row = Self { log: Log::Slow, fields: fields.collect(), is_azure: false };
        let has = |name: &str| row.field(&[name]).is_some();
        let is_azure = has("category")
            || has("timegenerated")
            || row.field(&["sqltext"]).is_some_and(|it| !it.key.eq_ignore_ascii_case("sql_text"));
        // Azure's other logs share the table, and so have the slow log's columns, empty.
        let class = row.text(&["eventclass"]);
        let log = if has("commandtype") || (has("sqltext") && class == "general_log") {
            Log::GeneralRows
        } else if has("querytime")
            || has("querydurationms")
            || (has("sqltext")
                && (class == "slow_log" || (class.is_empty() && has_duration_column)))
        {
            Log::SlowRows
        } else {
            return None;
        };
        (row.log, row.is_azure) = (log, is_azure);
        Some(row)
    }

    pub fn header(&self) -> &'static str {
        if self.log == Log::SlowRows { SLOW_HEADER } else { GENERAL_HEADER }
    }

    /// `None` if a figure is not a number, or a slow query has no text.
    pub fn line(&self) -> Option<Vec<u8>> {
        let mut line = self.time().unwrap_or_default().into_bytes();
        let mut push = |text: &[u8], is_quoted: bool| {
            line.push(b',');
            if is_quoted || text.iter().any(|byte| b",\"\r\n".contains(byte)) {
                let parts: Vec<_> = text.split(|&byte| byte == b'"').collect();
                line.extend([b"\"", &parts.join(&b"\"\""[..])[..], b"\""].concat());
            } else {
                line.extend_from_slice(text);
            }
        };
        push(self.user_host().as_bytes(), false);
        let sql = self.sql();
        if self.log == Log::SlowRows {
            if sql.is_empty() {
                return None;
            }
            push(self.duration("querytime", "querydurationms")?.as_bytes(), false);
            push(self.duration("locktime", "lockdurationms")?.as_bytes(), false);
            push(self.count(&["rowssent"])?.as_bytes(), false);
            push(self.count(&["rowsexamined"])?.as_bytes(), false);
            push(self.text(&["db"]).as_bytes(), false);
            push(&sql, true);
            let lengths = [sql.len(), String::from_utf8_lossy(&sql).chars().count()];
            let is_cut = self.is_azure && lengths.contains(&AZURE_CUT_CHARS);
            push(if is_cut { b"1" } else { b"0" }, false);
        } else {
            push(self.count(&["threadid", "connectionid"])?.as_bytes(), false);
            let command = self.text(&["commandtype"]);
            push(if command.is_empty() { b"Query" } else { command.as_bytes() }, false);
            push(&sql, true);
        }
        line.push(b'\n');
        Some(line)
    }

    pub fn has_unread_time(&self) -> bool {
        self.field(&TIME_FIELDS).is_some() && self.time().is_none()
    }

    fn field(&self, names: &[&str]) -> Option<&Field<'r>> {
        names.iter().find_map(|name| self.fields.iter().find(|field| field.name == *name))
    }

    fn text(&self, names: &[&str]) -> Cow<'r, str> {
        self.field(names).map_or("".into(), |field| text_of(field.value))
    }

    fn time(&self) -> Option<String> {
        let field = self.field(&TIME_FIELDS)?;
        let text = field.value.as_str()?.trim();
        if let Ok(instant) = text.parse::<Timestamp>() {
            return Some(instant.to_string());
        }
        // The portal writes times for its user's locale. Only the American form shows, by its AM
        // or PM, that the month comes first.
        let american = || {
            let text = text.replace(',', "").replace('\u{202f}', " ");
            DateTime::strptime("%m/%d/%Y %I:%M:%S%.f %p", text).ok()
        };
        let civil = text.parse::<DateTime>().ok().or_else(american)?;
        let is_utc = self.is_azure && !field.key.contains("[Local");
        Some(format!("{civil}{}", if is_utc { "Z" } else { "" }))
    }

    fn user_host(&self) -> Cow<'r, str> {
        let (user, host) = (self.text(&["user"]), self.text(&["userhost", "host", "ip"]));
        match (user.contains(" @ "), host.contains('@')) {
            (true, _) => user,
            (_, true) => host,
            _ if user.is_empty() && host.is_empty() => host,
            _ => format!("{user}[{user}] @  [{host}]").into(),
        }
    }

    fn duration(&self, seconds: &str, milliseconds: &str) -> Option<String> {
        let (text, per_second) = match self.field(&[seconds]) {
            Some(field) => (text_of(field.value), 1.0),
            None => (self.text(&[milliseconds]), 1000.0),
        };
        let text = text.trim();
        let is_clock = text.split(':').count() == 3
            && text.bytes().all(|byte| byte.is_ascii_digit() || b":.".contains(&byte));
        if text.is_empty() || is_clock {
            return Some(text.to_owned());
        }
        Some(format!("{:.9}", number(text)? / per_second))
    }

    fn count(&self, names: &[&str]) -> Option<String> {
        let text = self.text(names);
        let text = text.trim();
        if text.bytes().all(|byte| byte.is_ascii_digit()) {
            return Some(text.to_owned());
        }
        let mut groups = text.split(',').skip(1);
        let text =
            &if groups.all(|it| it.len() == 3) { text.replace(',', "") } else { text.into() };
        // Columns that end in `_d` hold even counts as floating point.
        number(text).filter(|count| count.fract() == 0.0).map(|count| format!("{count:.0}"))
    }

    /// The column is a BLOB, which each client writes in its own way.
    fn sql(&self) -> Vec<u8> {
        let Some(field) = self.field(&["sqltext", "argument"]) else { return Vec::new() };
        let decoded =
            field.value.as_str().and_then(|text| match text.strip_prefix("base64:type") {
                Some(rest) => decode_base64(rest.split_once(':')?.1.as_bytes()),
                None => decode_hex(text.strip_prefix("0x")?),
            });
        let buffer = || bytes_of(field.value.get("data")?);
        decoded.or_else(|| bytes_of(field.value)).or_else(buffer).unwrap_or_default()
    }
}

fn plain_name(key: &str) -> String {
    let key = key.split(" [").next().unwrap_or(key).to_ascii_lowercase();
    let stem = ["_s", "_d", "_t"].iter().find_map(|suffix| key.strip_suffix(suffix));
    stem.unwrap_or(&key).replace(['_', ' '], "")
}

fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number| (0.0..1e19).contains(number))
}

fn decode_hex(text: &str) -> Option<Vec<u8>> {
    let byte = |at| u8::from_str_radix(text.get(at..at + 2)?, 16).ok();
    (0..text.len()).step_by(2).map(byte).collect()
}
