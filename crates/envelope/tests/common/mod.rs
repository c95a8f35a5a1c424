//! A small log, the envelopes to put it in, and ways to open them.

#![allow(dead_code, reason = "each test file uses a part")]

use std::io::{self, Read, Write};

use base64::Engine;
use serde_json::{Value, json};
use slowlens_envelope::Unwrapped;

pub const TIME: &str = "2026-03-09T07:15:20.900000000Z";

pub fn entry(database: &str, sql: &str) -> String {
    let used = if database.is_empty() { String::new() } else { format!("use {database};\n") };
    format!(
        "# Time: 2026-03-09T07:15:20.900000Z\n# User@Host: app[app] @  [192.0.2.14]  Id: 41\n\
         # Query_time: 0.4  Lock_time: 0.0 Rows_sent: 1  Rows_examined: 6\n\
         {used}SET timestamp=1773040520;\n{sql};\n"
    )
}

pub fn slow_entries() -> Vec<String> {
    vec![
        entry("shop", "SELECT \"é\"\n\n  FROM a"),
        entry("", "SELECT '😀\\'\t'"),
        entry("", "DO 1"),
    ]
}

pub fn general_entries() -> Vec<String> {
    ["Connect\tapp@h on shop using TCP/IP", "Query\tSELECT 1\nFROM a", "Quit\t"]
        .map(|command| format!("2026-03-09T07:15:20.900000Z\t   12 {command}\n"))
        .into()
}

struct Trickle<'a>(&'a [u8], usize);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = buffer.len().min(self.1);
        self.0.read(&mut buffer[..count])
    }
}

/// The contents and the kinds of the notices.
pub fn open_in_reads(input: &[u8], read_bytes: usize) -> io::Result<(Vec<u8>, Vec<String>)> {
    let (contents, unwrapping) = slowlens_envelope::open(Box::new(Trickle(input, read_bytes)))?;
    let mut bytes = Vec::new();
    match contents {
        Unwrapped::Bytes(mut text) => drop(text.read_to_end(&mut bytes)?),
        Unwrapped::Rows(rows) => {
            rows.into_iter().try_for_each(|row| write!(bytes, "{:?}", row?))?
        }
    }
    Ok((bytes, unwrapping.notices().into_iter().map(|notice| notice.kind).collect()))
}

#[track_caller]
pub fn check(input: impl AsRef<[u8]>, expected: impl AsRef<[u8]>, kinds: &[&str]) {
    let shown = |bytes: &[u8]| bytes.escape_ascii().to_string();
    let start = shown(&input.as_ref()[..input.as_ref().len().min(300)]);
    for read_bytes in [7, usize::MAX] {
        let (bytes, found) = open_in_reads(input.as_ref(), read_bytes).expect(&start);
        assert_eq!(shown(&bytes), shown(expected.as_ref()), "{start}");
        assert_eq!(found, kinds, "{start}");
    }
}

#[track_caller]
pub fn check_refused(input: impl AsRef<[u8]>, cause: &str) {
    let error = slowlens_envelope::open(Box::new(input.as_ref()))
        .and_then(|(contents, _)| match contents {
            Unwrapped::Bytes(mut text) => io::copy(&mut text, &mut io::sink()).map(drop),
            Unwrapped::Rows(mut rows) => rows.try_for_each(|row| row.map(drop)),
        })
        .unwrap_err();
    assert_eq!(error.kind(), io::ErrorKind::InvalidData);
    assert!(error.to_string().contains(cause), "{error}");
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub type Codec = fn(&[u8]) -> Vec<u8>;

pub const CODECS: [Codec; 4] = [
    gzip,
    |bytes| zstd::encode_all(bytes, 1).unwrap(),
    |bytes| liblzma::encode_all(bytes, 0).unwrap(),
    |bytes| {
        let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    },
];

pub fn base64(bytes: &[u8]) -> String {
    base64::engine::general_purpose::STANDARD.encode(bytes)
}

pub fn prefixed(prefix: &str, log: &str) -> String {
    log.split_inclusive('\n').map(|line| format!("{prefix}{line}")).collect()
}

pub fn json_lines(records: impl IntoIterator<Item = Value>) -> String {
    records.into_iter().map(|record| format!("{record}\n")).collect()
}

pub fn docker(log: &str) -> String {
    let record = |line| json!({"log": line, "stream": "stdout", "time": TIME});
    json_lines(log.split_inclusive('\n').map(record))
}

/// One record per line. The lines of an entry share a time.
pub fn cloud_sql(entries: &[String], id: fn(usize) -> String) -> Vec<Value> {
    let lines =
        entries.iter().enumerate().flat_map(|(at, it)| it.lines().map(move |line| (at, line)));
    let record = |(count, (second, line)): (usize, (usize, &str))| {
        json!({"insertId": id(count), "logName": "cloudsql.googleapis.com%2Fmysql-slow.log",
               "textPayload": line, "timestamp": format!("2026-03-09T07:15:{second:02}Z")})
    };
    lines.enumerate().map(record).collect()
}

/// The log in every envelope that gives it back unchanged and without a notice.
pub fn envelopes(entries: &[String]) -> Vec<Vec<u8>> {
    let log = entries.concat();
    let messages: Vec<_> = entries.iter().map(|it| it.strip_suffix('\n').unwrap()).collect();
    let numbered = || messages.iter().enumerate().map(|(at, it)| (it, 1_773_040_520_000 + at));
    let events: Vec<_> =
        numbered().map(|(it, time)| json!({"timestamp": time, "message": it})).collect();
    let subscription = |events: &[Value]| {
        json!({"messageType": "DATA_MESSAGE", "logStream": "db", "logEvents": events}).to_string()
    };
    let control = r#"{"messageType":"CONTROL_MESSAGE","logEvents":[{"id":"","message":"CWL"}]}"#;
    let data = base64(&gzip(subscription(&events).as_bytes()));
    let insights = numbered().rev().map(|(message, time)| {
        json!([{"field": "@timestamp", "value": time}, {"field": "@message", "value": message}])
    });
    let (start, end) = log.split_at(log.floor_char_boundary(log.len() / 2));
    let oldest_first = cloud_sql(entries, |count| format!("s=7c;i={:x};b=1-0@a1", count + 250));
    let mut scattered = cloud_sql(entries, |count| format!("2#8#5#slow#16#{count:016x}-0@a1"));
    scattered.sort_by_key(|record| record["textPayload"].to_string());
    let newest_first = cloud_sql(entries, |count| format!("{}x", count * 7 % 11)).into_iter().rev();
    let csv: String = numbered()
        .rev()
        .map(|(it, time)| format!("{time},\"{}\"\n", it.replace('"', "\"\"")))
        .collect();
    let texts = [
        format!("{:#}", json!({"events": events, "searchedLogStreams": [], "nextToken": "t"})),
        events.iter().map(|event| json!({"events": [event]}).to_string()).collect(),
        json!(events).to_string(),
        json!(messages).to_string(),
        json!({"results": insights.collect::<Vec<_>>(), "status": "Complete"}).to_string(),
        format!("@timestamp,@message\n{csv}"),
        control.to_owned() + &events.chunks(2).map(subscription).collect::<String>(),
        json!({"awslogs": {"data": data}}).to_string(),
        json!({"Records": [{"kinesis": {"data": data}}]}).to_string(),
        data,
        json_lines([start, end].map(|it| json!({"LogFileData": it, "Marker": "7:1"}))),
        json_lines(oldest_first),
        json_lines(scattered),
        format!("{:#}", newest_first.collect::<Value>()),
        docker(&log),
        json_lines(log.lines().map(|it| json!({"log": it, "stream": "stdout", "time": TIME}))),
        json_lines(log.lines().map(|it| json!({"@message": {"log": it}}))),
        docker(&prefixed(&format!("{TIME} "), &log)),
        json_lines(log.lines().map(|it| json!({"MESSAGE": it.as_bytes(), "_HOSTNAME": "db"}))),
        entries.iter().map(|it| format!("2026-03-09T07:15:20.900Z {it}")).collect(),
        entries.iter().map(|it| format!("2026-03-09T07:15:20.900000+00:00 db.0 {it}")).collect(),
        numbered().map(|(it, time)| format!("EVENTS\t381\t{time}\tdb\t{it}\t{time}\n")).collect(),
        format!("\u{feff}{log}"),
    ];
    let prefixes = [
        "db-1  | ".to_owned(),
        "\x1b[36mdb_1   |\x1b[0m ".to_owned(),
        "\x1b[33mdb-1  | \x1b[0m".to_owned(),
        format!("db-1  | {TIME} "),
        format!("{TIME} "),
        format!("{TIME} stdout F "),
        format!("[pod/db-0/mysql] {TIME} "),
        "Mar  9 07:15:20 host mysqld[71]: ".to_owned(),
        "2026-03-09T07:15:20+0100 host mysql-slow: ".to_owned(),
    ];
    let texts = texts.into_iter().chain(prefixes.map(|prefix| prefixed(&prefix, &log)));
    let mut all: Vec<_> = texts.map(String::into_bytes).collect();
    for text in [&log, &docker(&log)].map(|text| format!("\u{feff}{text}")) {
        all.push(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
        all.push(text.encode_utf16().flat_map(u16::to_be_bytes).collect());
    }
    all.push(gzip(
        json!({"awslogs": {"data": base64(&gzip(docker(&log).as_bytes()))}}).to_string().as_bytes(),
    ));
    all.extend(CODECS.map(|codec| [codec(start.as_bytes()), codec(end.as_bytes())].concat()));
    all
}
