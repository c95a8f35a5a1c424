//! The forms of a capture, and damage to them.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use slowlens_capture::{CaptureError, recognises};

use crate::wire::{Format, Packet, packets, pcap};
use crate::{FIXTURES, fixture, read, seeded, try_read};

const TEXT: &str = "mysql84-ipv6-text.txt";

fn sample() -> Vec<Packet> {
    packets(&fixture("mariadb-cli.pcap"))
}

/// Alternates between Ethernet timed in microseconds and raw IP timed in nanoseconds.
fn pcapng(packets: &[Packet], big_endian: bool) -> Vec<u8> {
    let format = Format { big_endian, ..Format::default() };
    let mut file = format.block(0x0a0d_0d0a, &[0x1a2b_3c4d, format.pair(1, 0), !0, !0], b"");
    file.extend(format.block(1, &[format.pair(1, 0), 0], b""));
    file.extend(format.block(1, &[format.pair(101, 0), 0, format.pair(9, 1)], &[9]));
    file.extend(format.block(4, &[0], b""));
    for (packet, interface) in packets.iter().zip([0, 1].into_iter().cycle()) {
        let (ticks, frame) = match interface {
            0 => (packet.micros, packet.ethernet()),
            _ => (packet.micros * 1000, packet.ip()),
        };
        let length = frame.len() as u32;
        let header = [interface, (ticks >> 32) as u32, ticks as u32, length, length];
        file.extend(format.block(6, &header, &frame));
    }
    file
}

#[test]
fn every_link_type_gives_the_same_events() {
    let (packets, expected) = (sample(), read(&fixture("mariadb-cli.pcap")));
    let vlans = [&[0; 12][..], b"\x88\xa8\0\x01\x81\0\0\x02\x08\0"].concat();
    let cooked = [&[0; 14][..], b"\x08\0"].concat();
    let cooked2 = [&b"\x08\0"[..], &[0; 18]].concat();
    let links = [(0, &[2, 0, 0, 0][..]), (101, b""), (1, &vlans), (113, &cooked), (276, &cooked2)];
    for (link_type, header) in links {
        let padded = |packet: &Packet| [header, &packet.ip(), &[0; 6]].concat();
        let format = Format { link_type, ..Format::default() };
        assert_eq!(read(&format.write(&packets, padded)), expected, "{link_type}");
    }
    let wireless = Format { link_type: 105, ..Format::default() }.write(&packets, Packet::ip);
    assert!(matches!(try_read(&wireless, None, 64), Err(CaptureError::LinkType(105))));
}

#[test]
fn ipv6_extension_headers_are_passed() {
    let address = std::net::Ipv4Addr::LOCALHOST.to_ipv6_mapped().octets();
    let capture = Format { link_type: 101, ..Format::default() }.write(&sample(), |packet| {
        let payload = [&[60, 0][..], &[0; 6], &[6, 1], &[0; 14], &packet.tcp()].concat();
        let length = (payload.len() as u16).to_be_bytes();
        [&[0x60, 0, 0, 0][..], &length, &[0, 64], &address, &address, &payload].concat()
    });
    assert_eq!(read(&capture), read(&pcap(&sample())));
}

#[test]
fn every_file_format_gives_the_same_events_for_any_read_size() {
    let (packets, expected) = (sample(), read(&fixture("mariadb-cli.pcap")));
    let mut files = vec![[pcap(&packets[..50]), pcap(&packets[50..])].concat()];
    for big_endian in [false, true] {
        files.push(pcapng(&packets, big_endian));
        let format = |nanos| Format { big_endian, nanos, ..Format::default() };
        files.extend([false, true].map(|nanos| format(nanos).write(&packets, Packet::ethernet)));
    }
    for file in files {
        assert!(recognises(&file));
        for read_bytes in [1, 7, 100, 1 << 20] {
            assert_eq!(try_read(&file, None, read_bytes).unwrap(), expected);
        }
    }
}

#[test]
fn text_gives_the_events_of_its_pcap() {
    let text = String::from_utf8(fixture(TEXT)).unwrap();
    let expected = read(&fixture("mysql84-ipv6.pcap"));
    assert_eq!(try_read(text.as_bytes(), None, 3).unwrap(), expected);
    let above = "reading from file a.pcap, link-type EN10MB (Ethernet)\n";
    assert_eq!(read(format!("{above}{text}").replace('\n', "\r\n").as_bytes()), expected);

    let undated = read(text.replace("2026-12-25 ", "").as_bytes());
    assert_eq!(undated.metric("query_time"), expected.metric("query_time"));
    assert!(undated.events.iter().all(|event| event.start_micros.is_none()));

    let bare: String = text.split_inclusive('\n').filter(|line| !line.starts_with('\t')).collect();
    assert!(recognises(bare.as_bytes()));
    assert!(matches!(try_read(bare.as_bytes(), None, 64), Err(CaptureError::NoHexRows)));
}

#[test]
fn logs_are_not_taken_for_captures() {
    assert!(!recognises(b""));
    assert!(!recognises(b"2026-01-15 09:00:00.000000 12 Query SELECT IP FROM hosts\n"));
    assert!(!recognises(b"# Time: 260115 9:00:00\n09:00:00.000000 IP a.1 > b.2: tcp 0\n"));
}

#[test]
fn a_cut_or_damaged_record_is_reported() {
    let (packets, expected) = (sample(), read(&pcap(&sample())).events);
    for file in [pcap(&packets), pcapng(&packets, false)] {
        let found = read(&file[..file.len() - 5]);
        assert_eq!((&found.events, found.notices), (&expected, vec!["cut".to_owned()]));
    }
    let damaged = [&pcap(&packets[..50])[..], &[0xee; 99], &pcap(&packets[50..])[24..]].concat();
    let found = read(&damaged);
    assert_eq!((found.events, found.notices), (expected, vec!["damaged".to_owned()]));
    assert_eq!(read(&pcap(&[])).notices, ["no_traffic"]);
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn mutated_bytes_read_alike_for_any_read_size(
        name in select([&FIXTURES[..], &[TEXT, "pcapng"]].concat()),
        changes in prop::collection::vec((any::<Index>(), prop_oneof![any::<u8>(), 0..4_u8, 0xfa..=0xff_u8]), 1..200),
        read_bytes in 16..500_usize,
    ) {
        let mut file = if name == "pcapng" { pcapng(&sample(), false) } else { fixture(name) };
        for (index, byte) in changes {
            *index.get_mut(&mut file) = byte;
        }
        prop_assert_eq!(try_read(&file, None, read_bytes).ok(), try_read(&file, None, 1 << 20).ok());
    }
}
