//! Inputs, with the text and the notices that they give.

mod common;

use common::*;
use serde_json::json;

#[test]
fn every_envelope_gives_back_a_slow_or_general_log() {
    for entries in [slow_entries(), general_entries()] {
        for input in envelopes(&entries) {
            check(input, entries.concat(), &[]);
        }
    }
}

#[test]
fn plain_logs_and_captures_pass_untouched() {
    let log = slow_entries().concat();
    let quoted = |text: &str| format!("INSERT INTO logs VALUES ('\n{}')", text.repeat(9));
    let wrapped = [prefixed("db-1  | ", &log), docker(&log), "@timestamp,@message\n".to_owned()];
    for text in &wrapped {
        for input in [
            entry("", &quoted(text)),
            format!("2026-03-09T07:15:20.900000Z\t   12 Query\t{}\n", quoted(text)),
            format!("start_time,query_time,sql_text\n,1,\"{}\"\n", quoted(text)),
        ] {
            check(&input, &input, &[]);
        }
        let capture = [b"\xd4\xc3\xb2\xa1\x02\0\x04\0\n", text.as_bytes()].concat();
        check(gzip(&capture), capture, &[]);
    }
    for input in [String::new(), format!("{{\"a\": 1}}');\n{log}"), "\0".repeat(300_000) + &log] {
        check(&input, &input, &[]);
    }
}

#[test]
fn padding_skippable_frames_and_holes_are_passed_over() {
    let log = slow_entries().concat();
    for codec in CODECS {
        check([codec(log.as_bytes()), vec![0; 512]].concat(), &log, &[]);
        check([codec(log.as_bytes()), b"something else".to_vec()].concat(), &log, &["damaged"]);
    }
    check(
        [b"\x50\x2a\x4d\x18\x02\0\0\0hi".to_vec(), CODECS[1](log.as_bytes())].concat(),
        &log,
        &[],
    );
    check("\0".repeat(300_000) + &docker(&log), &log, &["hole"]);
}

#[test]
fn a_cut_or_damaged_member_keeps_what_came_before() {
    let log = slow_entries().concat();
    for codec in CODECS {
        let member = codec(log.as_bytes());
        check([&member[..], &member[..11]].concat(), &log, &["cut"]);
    }
    let mut input = gzip(log.as_bytes());
    *input.last_mut().unwrap() ^= 1;
    check(input, log, &["damaged"]);
}

#[test]
fn input_of_many_blocks_arrives_whole() {
    let numbers = (0..60_000_u64).map(|it| it.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let log = entry("", &numbers.map(|it| format!("{it:x}😀")).collect::<String>());
    check(gzip(&CODECS[1](docker(&log).as_bytes())), &log, &[]);
    let utf16 =
        format!("\u{feff}{log}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    check(utf16, &log, &[]);
}

#[test]
fn refusals_name_their_cause() {
    check_refused(CODECS[1](&vec![b'x'; 1 << 20]).repeat(300), "bomb");
    check_refused((0..9).fold(b"log".to_vec(), |bytes, _| gzip(&bytes)), "layers");
    check_refused("[".repeat(100_000), "no log export");
    check_refused("{\"a\":".repeat(100_000), "no log export");
    check_refused(format!("{{\"a\":[{}0]}}", "0,".repeat(5 << 20)), "8 MiB");
    check_refused(r#"{"name": "shop", "version": 1}"#, "no log export");
    check_refused(b"PK\x03\x04", "unzip");
    check_refused(gzip(&[&[0x61; 8][..], &[0; 249], b"ustar\0"].concat()), "tar -xf");
    check_refused(b"\x28\xb5\x2f\xfd\x00\xa8\x01\0\0", "memory");
}

#[test]
fn damage_to_a_record_costs_that_record() {
    let entries = slow_entries();
    let [first, second, third] =
        [0, 1, 2].map(|at| json!({"timestamp": at, "message": entries[at]}).to_string());
    let kept = format!("{}{}", entries[0], entries[2]);
    for end in 1..second.len() {
        let Some(part) = second.get(..end) else { continue };
        check(format!("{first}\n{part}\n{third}\n"), &kept, &["damaged"]);
        check(format!("[{first},{third},{part}"), &kept, &["cut"]);
    }
    let unquoted = second.replacen("\":", ":", 1);
    check(
        format!("{{\"events\":[\n  {first},\n  {unquoted},\n  {third}\n]}}"),
        &kept,
        &["damaged"],
    );
    check(format!("[{first},{unquoted},{third}]"), &entries[0], &["damaged"]);
    check(
        format!("{{\"results\":[{first},{third}],\"status\":\"Running\"}}"),
        &kept,
        &["unfinished"],
    );
    check(b"{\"log\":\"# Time: \xff\\n\"}", "# Time: \u{fffd}\n", &[]);
    check(format!("{first}\nnoise\n{third}"), &kept, &["damaged"]);
    check(format!("[{first},{third},"), &kept, &["cut"]);
    check(format!("of a line\"}}\n{first}\n{third}"), &kept, &["foreign_text"]);
    check(r#"{"events": []}"#, "", &[]);
}

#[test]
fn split_lines_are_joined() {
    let log = entry("", &"x".repeat(20_000));
    let (start, end) = log.split_at(log.find("xx").unwrap() + 16_384);
    check(docker(start) + &docker(end), &log, &[]);
    let time = format!("{TIME} ");
    check(prefixed(&time, start) + &prefixed(&time, end), &log, &[]);
    let (header, part) = start.split_at(start.len() - 16_384);
    let whole = format!("{TIME} stdout F ");
    check(format!("{}{TIME} stdout P {part}\n{whole}{end}", prefixed(&whole, header)), &log, &[]);
}

#[test]
fn streams_are_kept_apart() {
    let (first, second) = (entry("shop", "SELECT 1"), entry("", "SELECT 2"));
    let lines = first.lines().zip(second.lines().map(Some).chain([None]));
    let input: String = lines
        .map(|(a, b)| {
            let b = b.map_or(String::new(), |b| format!("db-2  | {b}\n"));
            format!("db-1  | {a}\nweb-1 | GET /\n{b}")
        })
        .collect();
    let expected = first.clone() + &entry("``", "SELECT 2");
    check(format!("Attaching to db-1\n{input}"), expected, &["other_streams", "several_sources"]);

    let record =
        |name: &str, text: &str| json!({"logName": name, "textPayload": text, "timestamp": TIME});
    let general = general_entries().concat();
    let records =
        [record("mysql.err", "[Note] ready"), record("general", &general), record("slow", &first)];
    check(json_lines(records), first, &["other_streams", "other_logs"]);
}

#[test]
fn lines_that_share_a_time_keep_their_order_when_only_entries_are_reversed() {
    let mut records = cloud_sql(&slow_entries(), |_| String::new());
    records.sort_by_key(|record| std::cmp::Reverse(record["timestamp"].to_string()));
    check(json_lines(records), slow_entries().concat(), &[]);
}

#[test]
fn tools_that_join_or_escape_lines_are_undone() {
    let entries = slow_entries();
    let messages: Vec<_> = entries.iter().map(|entry| entry.trim_end()).collect();
    check(messages.join("\t") + "\n", entries.concat(), &[]);
    let general = general_entries().concat();
    let escaped = prefixed("Mar  9 07:15:20 host mysql: ", &general).replace('\t', "#011");
    check(escaped, general, &[]);
    let dated = entry("", "SELECT '\n2026-03-09T07:15:20.900Z started'");
    check(format!("2026-03-09T07:15:20.900Z {dated}"), dated, &[]);
}
