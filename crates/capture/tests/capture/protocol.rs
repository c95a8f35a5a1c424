//! Commands and their replies.

use crate::talk::{COLUMN, DENIED, EOF, OK, Talk, framed};
use crate::{FIXTURES, fixture, read};

#[test]
fn real_connections_are_followed_to_the_end_of_every_reply() {
    for name in FIXTURES.into_iter().chain(["mysql84-mid-connection.pcap", "mysql84-ipv6.pcap"]) {
        let found = read(&fixture(name));
        assert!(found.events.len() >= 14, "{name}");
        assert_eq!(found.notices, [""; 0], "{name}");
        assert!(found.metric("query_time").iter().all(Option::is_some), "{name}");
    }
}

#[test]
fn a_statement_has_the_figures_of_its_reply() {
    let mut talk = Talk::logged_in();
    talk.query("SELECT a").reply(&[b"\x01", COLUMN, EOF, b"\x011", b"\0", b"\xfe\x03\0\x02\0"]);
    talk.query("SELECT b").reply(&[b"\x01", COLUMN, b"\xfb", b"\xfe\0\0\x02\0\x01\0"]);
    talk.query("DELETE").reply(&[b"\0\xfc\x2c\x01\0\x02\0\0\0"]);
    talk.command(b"\x0e").reply(&[OK]).query("oops").reply(&[DENIED]);
    let found = talk.read();
    assert_eq!(found.statements(), ["SELECT a", "SELECT b", "DELETE", "oops"]);
    assert_eq!(found.events[0].client, "app@127.0.0.1/shop");
    assert_eq!(found.metric("query_time"), [Some(1_000_000); 4]);
    assert_eq!(found.metric("rows_sent"), [2, 1, 0, 0].map(Some));
    assert_eq!(found.metric("rows_affected"), [None, None, Some(300), None]);
    assert_eq!(found.metric("warnings"), [Some(3), Some(1), Some(0), None]);
    assert_eq!(found.metric("errors"), [0, 0, 0, 1].map(Some));
    assert_eq!(found.metric("errno"), [None, None, None, Some(1045)]);
    assert_eq!(found.metric("bytes_received"), [13, 13, 11, 9].map(Some));
    assert_eq!(found.metric("bytes_sent")[2], Some(13));
}

#[test]
fn several_results_and_progress_reports_are_one_reply() {
    let (more, progress) = (b"\xfe\0\0\x0a\0", b"\xff\xff\xff\x01\x01\x02\0\0\0\0");
    let set: [&[u8]; 5] = [b"\x01", COLUMN, more, b"\x011", more];
    let reply = [&[&progress[..]][..], &set, &set, &[OK]].concat();
    let found = Talk::logged_in().query("CALL p()").reply(&reply).read();
    assert_eq!(found.metric("rows_sent"), [Some(2)]);
    assert_eq!(found.metric("errors"), [Some(0)]);
}

#[test]
fn the_lines_of_an_uploaded_file_are_no_commands() {
    let mut file = vec![&b"\x03SELECT 1"[..]; 300];
    file.push(b"");
    let mut talk = Talk::logged_in();
    talk.query("LOAD DATA LOCAL INFILE 'f' INTO TABLE t").reply(&[b"\xfbf"]);
    talk.send(0, &framed(2, &file)).reply_from(47, &[b"\0\x07\0\x02\0\0\0"]);
    let found = talk.query("COMMIT").reply(&[OK]).read();
    assert_eq!(found.metric("rows_affected"), [Some(7), Some(0)]);
    assert_eq!(found.metric("query_time")[0], Some(3_000_000));
}

#[test]
fn the_user_and_the_database_change_when_the_server_agrees() {
    let mut talk = Talk::logged_in();
    talk.command(b"\x02secret").reply(&[DENIED]).query("USE secret").reply(&[DENIED]);
    talk.command(b"\x02crm").reply(&[OK]).query("DO 1").reply(&[OK]);
    talk.query("/* x */ use `a b`").reply(&[OK]);
    talk.command(b"\x1f").reply(&[OK]).query("DO 2").reply(&[OK]);
    talk.command(b"\x11batch\0\x02pwlogs\0").reply(&[b"\xfeplugin\0salt"]);
    talk.send(0, &framed(2, &[b"\x03proof"])).reply_from(3, &[b"\x01\x03", OK]);
    let found = talk.query("DO 3").reply(&[OK]).read();
    let clients: Vec<_> = found.events.iter().map(|e| e.client.replace("127.0.0.1", "")).collect();
    assert_eq!(clients, ["app@/shop", "app@/crm", "app@/a b", "app@/a b", "batch@/logs"]);
}

#[test]
fn a_refused_login_is_reported_and_its_port_can_be_used_again() {
    let mut talk = Talk::midway();
    talk.log_in("guest").reply_from(2, &[DENIED]);
    let found = talk.log_in("batch").reply_from(2, &[OK]).query("DO 1").reply(&[OK]).read();
    assert_eq!(found.notices, ["login_failed"]);
    assert_eq!(found.events[0].client, "batch@127.0.0.1/shop");
}

#[test]
fn pipelined_commands_get_their_own_replies() {
    let mut talk = Talk::logged_in();
    talk.query("DO 1").command(b"\x02crm").query("DO 2");
    let found = talk.reply(&[DENIED]).reply(&[OK]).reply(&[OK]).read();
    assert_eq!(found.metric("errors"), [Some(1), Some(0)]);
    assert_eq!(found.events[1].client, "app@127.0.0.1/crm");
}

#[test]
fn attributes_are_no_part_of_the_statement() {
    let query = b"\x03\x02\x01\x02\x01\xfe\0\x01a\x08\0\x01b\x03xyzSELECT 1";
    assert_eq!(Talk::midway().command(query).reply(&[OK]).read().statements(), ["SELECT 1"]);
}

#[test]
fn a_row_of_16_mb_does_not_end_the_result() {
    let row = [&b"\xfe\0\0\0\x01\0\0\0\0"[..], &vec![b'x'; 1 << 24]].concat();
    let found =
        Talk::logged_in().query("SELECT a").reply(&[b"\x01", COLUMN, EOF, &row, &row, EOF]).read();
    assert_eq!(found.metric("rows_sent"), [Some(2)]);
}

#[test]
fn tls_is_reported_with_and_without_its_handshake() {
    let found = read(&fixture("mysql84-tls.pcap"));
    assert_eq!((found.events.len(), found.notices), (0, vec!["encrypted".to_owned()]));
    let record = [&b"\x17\x03\x03\0\x40"[..], &[0x91; 64]].concat();
    assert_eq!(Talk::midway().send(0, &record).read().notices, ["encrypted"]);
}

#[test]
fn other_protocols_are_not_taken_for_mysql() {
    let mut talk = Talk::midway();
    talk.ports[1] = 8080;
    talk.send(0, b"GET / HTTP/1.1\r\n\r\n").send(1, b"\x09\0\0\0\x03abc defg");
    assert_eq!(talk.read().notices, ["no_traffic"]);
}
