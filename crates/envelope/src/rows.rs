//! Records that are already split into fields: Azure's, and a log table's in JSON.

use std::borrow::Cow;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use serde_json::Value;
use slowlens_input::LogTime;
use slowlens_input::table::{LogRow, figures};

use crate::base64::decode_base64;
use crate::message::{bytes_of, text_of};

const AZURE_CUT_CHARS: usize = 2048;
const TIME_FIELDS: [&str; 4] = ["starttime", "eventtime", "timegenerated", "time"];

pub(crate) struct FieldRecord<'r> {
    is_general_log: bool,
    fields: Vec<NamedField<'r>>,
    is_azure: bool,
}

struct NamedField<'r> {
    /// The same for `query_time`, `query_time_d` and `QueryTime`.
    name: String,
    key: &'r str,
    value: &'r Value,
}

impl<'r> FieldRecord<'r> {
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
        // AzureDiagnostics has a column per type, and fills one of them. Azure's CLI writes null as "None".
        let fields = pairs
            .filter(|(_, value)| !value.is_null() && *value != "" && *value != "None")
            .map(|(key, value)| NamedField { name: plain_name(key), key, value });
        let mut row = Self { is_general_log: false, fields: fields.collect(), is_azure: false };
        let has = |name: &str| row.field(&[name]).is_some();
        let is_azure = has("category")
            || has("timegenerated")
            || row.field(&["sqltext"]).is_some_and(|it| !it.key.eq_ignore_ascii_case("sql_text"));
        // Azure's other logs share the table, and so have the slow log's columns, empty.
        let class = row.text(&["eventclass"]);
        let is_general_log = has("commandtype") || (has("sqltext") && class == "general_log");
        let is_slow_log = has("querytime")
            || has("querydurationms")
            || (has("sqltext")
                && (class == "slow_log" || (class.is_empty() && has_duration_column)));
        (row.is_general_log, row.is_azure) = (is_general_log, is_azure);
        (is_general_log || is_slow_log).then_some(row)
    }

    /// `None` if a figure is not a number.
    pub fn log_row(&self, offset_bytes: u64) -> Option<LogRow<Vec<u8>>> {
        let has = |name: &str| self.field(&[name]).is_some();
        let texts = [
            self.text(&["querytime", "querydurationms"]),
            self.text(&["locktime", "lockdurationms"]),
            self.count(&["rowssent"]),
            self.count(&["rowsexamined"]),
            self.count(&["rowsaffected"]),
        ];
        let mut figures = figures(texts.each_ref().map(|text| text.trim().as_bytes()))?;
        for (nanos, in_seconds) in figures.iter_mut().zip(["querytime", "locktime"]) {
            *nanos = nanos.map(|nanos| if has(in_seconds) { nanos } else { nanos / 1000 });
        }
        let sql = self.sql();
        let lengths = [sql.len(), String::from_utf8_lossy(&sql).chars().count()];
        let command = if has("commandtype") { self.text(&["commandtype"]) } else { "Query".into() };
        let connection = self.count(&["threadid", "connectionid"]);
        Some(LogRow {
            sql,
            truncated: self.is_azure && lengths.contains(&AZURE_CUT_CHARS),
            time: self.time(),
            time_is_end: !self.is_azure && has("lastinsertid") && !has("rowsaffected"),
            account: self.user_host().as_bytes().to_vec(),
            database: self.text(&["db"]).as_bytes().to_vec(),
            // Columns that end in `_d` hold even counts as floating point.
            connection: connection.trim_end_matches(".0").parse().ok(),
            command: self.is_general_log.then(|| command.as_bytes().to_vec()),
            figures,
            offset_bytes,
        })
    }

    pub fn has_unread_time(&self) -> bool {
        self.field(&TIME_FIELDS).is_some() && self.time().is_none()
    }

    fn field(&self, names: &[&str]) -> Option<&NamedField<'r>> {
        names.iter().find_map(|name| self.fields.iter().find(|field| field.name == *name))
    }

    fn text(&self, names: &[&str]) -> Cow<'r, str> {
        self.field(names).map_or("".into(), |field| text_of(field.value))
    }

    fn time(&self) -> Option<LogTime> {
        let field = self.field(&TIME_FIELDS)?;
        let text = field.value.as_str()?.trim();
        if let Ok(instant) = text.parse::<Timestamp>() {
            return Some(LogTime::Exact(instant.into()));
        }
        // The portal writes times for its user's locale. Only the American form shows, by its AM
        // or PM, that the month comes first.
        let american = || {
            let text = text.replace(',', "").replace('\u{202f}', " ");
            DateTime::strptime("%m/%d/%Y %I:%M:%S%.f %p", text).ok()
        };
        let civil = text.parse::<DateTime>().ok().or_else(american)?;
        let clock = Offset::UTC.to_timestamp(civil).ok()?.into();
        let is_utc = self.is_azure && !field.key.contains("[Local");
        Some(if is_utc { LogTime::Exact(clock) } else { LogTime::Local(clock) })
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

    /// Without the separators that a spreadsheet puts between thousands.
    fn count(&self, names: &[&str]) -> Cow<'r, str> {
        let text = self.text(names);
        let is_grouped = text.split(',').skip(1).all(|group| group.len() == 3);
        if is_grouped { text.replace(',', "").into() } else { text }
    }

    /// The column is a BLOB, which each client writes in its own way.
    fn sql(&self) -> Vec<u8> {
        let Some(NamedField { value, .. }) = self.field(&["sqltext", "argument"]) else {
            return Vec::new();
        };
        let encoded =
            value.as_str().and_then(|text| text.strip_prefix("base64:type")?.split_once(':'));
        let decoded = encoded.and_then(|(_, text)| decode_base64(text.as_bytes()));
        decoded.or_else(|| bytes_of(value.get("data").unwrap_or(value))).unwrap_or_default()
    }
}

fn plain_name(key: &str) -> String {
    let key = key.split(" [").next().unwrap_or(key).to_ascii_lowercase();
    let stem = ["_s", "_d", "_t"].iter().find_map(|suffix| key.strip_suffix(suffix));
    stem.unwrap_or(&key).replace(['_', ' '], "")
}
