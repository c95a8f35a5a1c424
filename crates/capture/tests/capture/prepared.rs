//! Binary prepared statements.

use crate::talk::{COLUMN, EOF, OK, Talk};

#[track_caller]
fn check(kind: [u8; 2], value: &[u8], literal: &str) {
    let mut talk = Talk::logged_in();
    talk.prepare(1, "DO ?", 1).execute(1, &[b"\0\x01", &kind[..], value].concat()).reply(&[OK]);
    assert_eq!(talk.read().statements(), [format!("DO {literal}")]);
}

#[test]
fn values_become_literals() {
    check([1, 0], b"\xff", "-1");
    check([1, 0x80], b"\xff", "255");
    check([2, 0], &(-300_i16).to_le_bytes(), "-300");
    check([3, 0], &i32::MIN.to_le_bytes(), "-2147483648");
    check([8, 0x80], &[0xff; 8], "18446744073709551615");
    check([4, 0], &0.1_f32.to_le_bytes(), "0.1");
    check([5, 0], &1e300_f64.to_le_bytes(), "1e300");
    check([6, 0], b"", "NULL");
    check([246, 0], b"\x05-1.50", "-1.50");
    check([246, 0], b"\x061 OR 1", "'1 OR 1'");
    check([10, 0], b"\x04\xea\x07\x01\x0f", "'2026-01-15'");
    check([12, 0], b"\0", "'0000-00-00 00:00:00'");
    check([7, 0], b"\x0b\xea\x07\x01\x0f\x09\x05\x07\x2a\0\0\0", "'2026-01-15 09:05:07.000042'");
    check([11, 0], b"\x08\x01\x02\0\0\0\x03\x04\x05", "'-51:04:05'");
    check([254, 0], b"\x06it's\\\0", r"'it''s\\\0'");
    check([252, 0], b"\x02\xff\x27", "0xFF27");
}

#[test]
fn only_a_bare_question_mark_is_a_placeholder() {
    let mut talk = Talk::logged_in();
    talk.prepare(1, "SELECT '?', `?` /* ? */, ? LIMIT?", 2);
    let found = talk.execute(1, b"\x01\x01\x01\0\x01\0\x05").reply(&[OK]).read();
    assert_eq!(found.statements(), ["SELECT '?', `?` /* ? */, NULL LIMIT 5"]);
}

#[test]
fn types_last_and_long_data_does_not() {
    let mut talk = Talk::logged_in();
    talk.prepare(1, "DO ?, ?", 2).command(b"\x18\x01\0\0\0\0\0ab").command(b"\x18\x01\0\0\0\0\0c");
    talk.execute(1, b"\0\x01\xfc\0\x01\0\x07").reply(&[OK]);
    let found = talk.execute(1, b"\0\0\x01z\x08").reply(&[OK]).read();
    assert_eq!(found.statements(), ["DO 'abc', 7", "DO 'z', 8"]);
}

#[test]
fn named_parameters_are_recognised_without_the_login() {
    let mut talk = Talk::midway();
    talk.prepare(1, "DO ?", 1).execute(1, b"\x02\0\x01\x01\0\0\xfe\0\x01k\x09\x01v").reply(&[OK]);
    assert_eq!(talk.read().statements(), ["DO 9"]);
}

#[test]
fn a_bulk_execution_is_one_event() {
    let mut talk = Talk::logged_in();
    talk.prepare(1, "INSERT INTO t VALUES (?, ?)", 2);
    talk.command(b"\xfa\xff\xff\xff\xff\x80\0\x01\0\xfe\0\0\x07\x01\0\x08\0\x01x");
    let found = talk.reply(&[b"\0\x02\0\x02\0\0\0"]).read();
    assert_eq!(found.statements(), ["INSERT INTO t VALUES (7, NULL)"]);
    assert_eq!(found.metric("rows_affected"), [Some(2)]);
}

#[test]
fn fetches_count_toward_their_execution() {
    let (open, drained, row) = (b"\xfe\0\0\x42\0", b"\xfe\0\0\x82\0", b"\0\0\x01\0\0\0");
    let fetch = b"\x1c\x01\0\0\0\x02\0\0\0";
    let mut talk = Talk::logged_in();
    talk.prepare(1, "SELECT a FROM t", 0).execute(1, b"").reply(&[b"\x01", COLUMN, open]);
    let found =
        talk.command(fetch).reply(&[row, row, open]).command(fetch).reply(&[row, drained]).read();
    assert_eq!(found.metric("rows_sent"), [Some(3)]);
    assert_eq!(found.metric("query_time"), [Some(3_000_000)]);
}

#[test]
fn an_execution_needs_its_prepare() {
    let mut talk = Talk::logged_in();
    talk.prepare(1, "DO 1", 0).command(b"\x19\x01\0\0\0");
    talk.execute(1, b"").reply(&[b"\x01", COLUMN, EOF, EOF]).query("DO 2").reply(&[OK]);
    let found = talk.read();
    assert_eq!(found.statements(), ["DO 2"]);
    assert_eq!(found.notices, ["unprepared"]);
}

#[test]
fn values_that_cannot_be_read_leave_the_class_alone() {
    let mut talk = Talk::logged_in();
    talk.prepare(1, "DO ?", 1).execute(1, b"\0\0\x07").reply(&[OK]);
    let found = talk.execute(1, b"\0\x01\x01\0\x07").reply(&[OK]).read();
    assert_eq!(found.statements(), ["DO ?", "DO 7"]);
    assert_eq!(found.events[0].class, found.events[1].class);
    assert_eq!(found.notices, ["unfilled"]);
}

#[test]
fn a_prepare_whose_reply_is_lost_gets_its_id_only_if_no_other_can_have_it() {
    for (mut talk, expected) in
        [(Talk::logged_in(), &["DO 7", "DO 1"][..]), (Talk::midway(), &["DO 1"])]
    {
        talk.prepare(1, "DO ?", 1).lose().prepare(2, "DO 1", 0);
        talk.execute(1, b"\0\x01\x01\0\x07").reply(&[OK]).execute(2, b"").reply(&[OK]);
        assert_eq!(talk.read().statements(), expected);
    }
}
