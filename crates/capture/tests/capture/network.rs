//! What a network and a capture do to packets.

use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::talk::{COLUMN, EOF, OK, Talk};
use crate::wire::{ACK, Format, Packet, packets, pcap};
use crate::{FIXTURES, Found, fixture, read, seeded, try_read};

fn original() -> impl Strategy<Value = Vec<Packet>> {
    select(&FIXTURES[..]).prop_map(|name| packets(&fixture(name))).no_shrink()
}

fn read_packets(packets: &[Packet]) -> Found {
    read(&pcap(packets)).sorted()
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn segment_sizes_overlaps_and_wrap_around_change_nothing(
        packets in original(), size in 1..200_usize, overlap in 0..20_usize, wrap: Index,
    ) {
        let shift = wrap.get(&packets).sequence.wrapping_neg();
        let mut changed = Vec::new();
        for packet in &packets {
            let [sequence, ack] = [packet.sequence, packet.ack].map(|n| n.wrapping_add(shift));
            let (packet, length) = (Packet { sequence, ack, ..packet.clone() }, packet.payload.len());
            let part = |start: usize| packet.part(start.saturating_sub(overlap), length.min(start + size));
            changed.extend((0..length.max(1)).step_by(size).map(part));
        }
        prop_assert_eq!(read_packets(&changed), read_packets(&packets));
    }

    #[test]
    fn copies_and_reordering_change_nothing(
        packets in original(), moves in prop::collection::vec((any::<Index>(), 1..8_usize, any::<bool>()), 1..30),
    ) {
        let mut changed = packets.clone();
        for (index, distance, copies) in moves {
            let from = index.index(changed.len());
            if copies || changed[from].flags & !0x08 == ACK {
                let packet = if copies { changed[from].clone() } else { changed.remove(from) };
                changed.insert(changed.len().min(from + distance), packet);
            }
        }
        prop_assert_eq!(read_packets(&changed), read_packets(&packets));
    }
}

/// A Prepare takes its executions with it, so these fixtures have none.
#[test]
fn any_lost_packet_costs_at_most_one_statement_and_falsifies_no_figure() {
    for name in FIXTURES.iter().filter(|name| !name.contains("prepared")) {
        let all = packets(&fixture(name));
        let whole = read_packets(&all);
        for lost in (0..all.len()).filter(|&index| !all[index].payload.is_empty()) {
            let found = read_packets(&[&all[..lost], &all[lost + 1..]].concat());
            let from_client = all[lost].ports[1] == all[0].ports[1];
            let missing = whole.events.len() - found.events.len();
            assert!(missing <= from_client.into(), "{name} without {lost}");
            assert!(
                missing == 0 || found.notices.contains(&"lost_packets".into()),
                "{name} {lost}"
            );
            for event in &found.events {
                let same = whole.events.iter().find(|each| each.start_micros == event.start_micros);
                let same = same.filter(|same| same.sql == event.sql).unwrap();
                let agree = event.metrics.iter().all(|(name, value)| same.metrics[name] == *value);
                assert!(agree, "{name} without {lost}: {event:?} is not {same:?}");
            }
        }
    }
}

#[test]
fn a_capture_may_start_at_any_packet_on_any_port() {
    for name in ["mariadb-cli.pcap", "mysql84-zlib.pcap", "mysql96-zstd.pcap"] {
        let all = packets(&fixture(name));
        let whole = read_packets(&all);
        for start in 0..all.len() {
            let later =
                whole.events.iter().filter(|e| e.start_micros >= Some(all[start].micros as i64));
            let expected: Vec<_> = later.map(|event| (&event.sql, &event.metrics)).collect();
            let capture = pcap(&all[start..]);
            let told = try_read(&capture, Some(all[0].ports[1]), 4096).unwrap();
            let found: Vec<_> =
                told.events.iter().map(|event| (&event.sql, &event.metrics)).collect();
            assert_eq!(found, expected, "{name} from {start}");
            // `SELEC oops` does not show that a port is MySQL's.
            assert!(read(&capture).events.len() + 1 >= found.len(), "{name} from {start}");
        }
    }
}

#[test]
fn a_loss_inside_a_result_costs_its_rows_but_not_its_time() {
    let mut talk = Talk::logged_in();
    talk.query("SELECT a").reply(&[b"\x01", COLUMN, EOF]).reply_from(4, &[b"\x011"]).lose();
    talk.reply_from(5, &[b"\x012", EOF]).query("DO 1").reply(&[OK]).lose();
    let found = talk.query("DO 2").reply(&[OK]).read();
    assert_eq!(found.metric("query_time"), [Some(3_000_000), None, Some(1_000_000)]);
    assert_eq!(found.metric("rows_sent"), [None, None, Some(0)]);
    assert_eq!(found.notices, ["partial_reply"]);
}

#[test]
fn a_capture_of_the_client_alone_still_counts() {
    let mut all = packets(&fixture("mysql84-zlib.pcap"));
    let (whole, server) = (read_packets(&all), all[0].ports[1]);
    all.retain(|packet| packet.ports[1] == server);
    let found = read_packets(&all);
    assert_eq!(found.statements(), whole.statements());
    assert!(found.metric("query_time").iter().all(Option::is_none));
}

#[test]
fn a_short_snap_length_makes_no_class_of_a_cut_statement() {
    let all = packets(&fixture("mariadb-cli.pcap"));
    let whole = read_packets(&all);
    let found =
        read(&Format { snap_bytes: 128, ..Format::default() }.write(&all, Packet::ethernet));
    assert_eq!(found.notices[0], "snap_length");
    assert!((1..whole.events.len()).contains(&found.events.len()));
    assert!(found.statements().iter().all(|sql| whole.statements().contains(sql)));
    assert!(found.metric("query_time").iter().all(Option::is_some));
}

#[test]
fn a_snap_length_that_cuts_the_tcp_options_is_reported() {
    let with_options = |packet: &Packet| {
        let payload = [&[1; 12][..], &packet.payload].concat();
        let mut frame = Packet { payload, ..packet.clone() }.ethernet();
        frame[14 + 20 + 12] = 0x80;
        frame
    };
    let all = packets(&fixture("mariadb-cli.pcap"));
    let capture = Format { snap_bytes: 60, ..Format::default() }.write(&all, with_options);
    let found = try_read(&capture, Some(all[0].ports[1]), 4096).unwrap();
    assert!(found.notices.contains(&"snap_length".into()), "{:?}", found.notices);
}

#[test]
fn fragments_are_reported() {
    let mut talk = Talk::logged_in();
    talk.query("SELECT 'split'").reply(&[OK]).query("DO 1").reply(&[OK]);
    let found = read(&Format::default().write(&talk.packets, |packet| {
        if !packet.payload.ends_with(b"'split'") {
            return packet.ethernet();
        }
        let mut frame = packet.part(0, 12).ethernet();
        frame[14 + 6] = 0x20;
        frame
    }));
    assert_eq!(found.statements(), ["DO 1"]);
    assert_eq!(found.notices, ["fragments", "lost_packets"]);
}

#[test]
fn a_greeting_shows_that_a_port_is_used_again() {
    let mut talk = Talk::logged_in();
    talk.query("DO 1").reply(&[OK]);
    talk.log_in("batch").reply_from(2, &[OK]).query("DO 2").reply(&[OK]);
    talk.packets.retain(|packet| !packet.payload.is_empty());
    let found = talk.read();
    assert_eq!(found.events[1].client, "batch@127.0.0.1/shop");
    assert_eq!(found.notices, [""; 0]);
}
