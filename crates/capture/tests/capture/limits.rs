//! The caps on what grows with the input.

use crate::talk::{OK, Talk};

#[test]
fn the_oldest_prepared_statements_are_forgotten() {
    let mut talk = Talk::logged_in();
    for id in 1..=16_385 {
        talk.prepare(id, &format!("DO {id}"), 0);
    }
    let found = talk.execute(1, b"").reply(&[OK]).execute(2, b"").reply(&[OK]).read();
    assert_eq!(found.statements(), ["DO 2"]);
    assert_eq!(found.notices, ["prepared_limit", "unprepared"]);
}

#[test]
fn a_forgotten_connection_is_picked_up_again() {
    let mut talk = Talk::logged_in();
    for index in 0..1 << 16 {
        let mut other = Talk::midway();
        other.ports = [10_000 + (index / 2) as u16, 3306 + (index % 2) as u16];
        talk.packets.append(&mut other.command(b"\x0e").packets);
    }
    let found = talk.query("DO 1").reply(&[OK]).read();
    assert_eq!(found.events[0].client, "@127.0.0.1/");
    assert_eq!(found.notices, ["connection_limit"]);
}

#[test]
fn a_frame_is_not_inflated_beyond_its_stated_length() {
    let bomb = zstd::bulk::compress(&vec![0; 64 << 20], 1).unwrap();
    let frame = [&bomb.len().to_le_bytes()[..3], b"\0\x64\0\0", &bomb].concat();
    let stored = b"\x09\0\0\0\0\0\0\x05\0\0\0\x03DO 1";
    let found = Talk::midway().send(0, stored).send(0, &frame).send(0, stored).read();
    assert_eq!(found.statements(), ["DO 1"; 2]);
    assert_eq!(found.notices[0], "lost_packets");
}
