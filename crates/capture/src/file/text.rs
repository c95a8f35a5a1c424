//! The text of `tcpdump -x -nn -q -tttt`: a heading per packet, then its bytes in hex rows.

use std::net::IpAddr;

use jiff::civil;
use jiff::tz::TimeZone;
use slowlens_core::Remark;

use super::{CaptureFile, MAX_RECORD_BYTES};
use crate::connections::TcpConnections;
use crate::output::PacketStamp;
use crate::packet::{Endpoint, LinkType, Segment};
use crate::{CaptureError, notices};

const MAX_LINE_BYTES: usize = 1024;
/// tcpdump, sudo and ssh may each say something first.
const MAX_LINES_ABOVE: usize = 12;
/// With this many packets and no hex row, none will come, and a live capture need not be awaited.
const MAX_BARE_HEADINGS: u64 = 1000;
const NANOS_PER_SECOND: i64 = 1_000_000_000;
const NANOS_PER_DAY: i64 = 86_400 * NANOS_PER_SECOND;

pub(super) fn recognises(head: &[u8]) -> bool {
    let mut lines = head.split(|&byte| byte == b'\n').take(MAX_LINES_ABOVE + 1);
    let zone = TimeZone::UTC;
    let mut clock = HeadingClock::new(&zone);
    // A slow log may quote tcpdump in a statement, but then its own header comes first.
    lines.by_ref().take_while(|line| !line.starts_with(b"# ")).any(|line| {
        line.starts_with(b"listening on ") && memchr::memmem::find(line, b"link-type").is_some()
            || Heading::parse(line, &mut clock, 0).is_some_and(|heading| heading.is_ip)
    })
}

pub(super) fn read(
    source: &mut CaptureFile<'_>,
    zone: &TimeZone,
    connections: &mut TcpConnections<'_, '_>,
) -> Result<(), CaptureError> {
    let mut clock = HeadingClock::new(zone);
    let (mut line, mut frame) = (Vec::new(), Vec::new());
    let mut heading: Option<Heading> = None;
    let (mut headings, mut any_rows, mut recognised) = (0, false, false);
    while connections.output.wants_more() {
        let offset_bytes = source.offset_bytes;
        if !source.line(&mut line, MAX_LINE_BYTES)? {
            break;
        }
        if let Some((position, digits)) = hex_row(&line) {
            any_rows = true;
            if position == frame.len() && position < MAX_RECORD_BYTES {
                decode(digits, &mut frame);
            }
        } else if let Some(next) = Heading::parse(&line, &mut clock, offset_bytes) {
            headings += u64::from(next.is_ip);
            if let Some(heading) = heading.replace(next) {
                heading.deliver(&frame, false, connections);
            }
            frame.clear();
            if headings > MAX_BARE_HEADINGS && !any_rows {
                break;
            }
        } else if headings == 0 {
            recognised |= recognises(&line);
        }
    }
    if let Some(heading) = heading {
        heading.deliver(&frame, true, connections);
    }
    match (headings, any_rows) {
        (0, _) if !recognised && source.offset_bytes > 0 => Err(CaptureError::NoCapture),
        (1.., false) => Err(CaptureError::NoHexRows),
        _ => Ok(()),
    }
}

struct Heading {
    stamp: PacketStamp,
    is_ip: bool,
    /// The sender and the receiver, as far as they are given in numbers.
    ends: [(Option<IpAddr>, Option<u16>); 2],
}

impl Heading {
    fn parse(line: &[u8], clock: &mut HeadingClock<'_>, offset_bytes: u64) -> Option<Self> {
        line.first().filter(|first| first.is_ascii_digit())?;
        let mut words = line.utf8_chunks().next()?.valid().split_ascii_whitespace();
        let (nanos, dated) = clock.read(&mut words)?;
        let stamp = PacketStamp { nanos, dated, offset_bytes };
        let mut heading = Self { stamp, is_ip: false, ends: [(None, None); 2] };
        // `-i any` puts the interface and the direction first, and `-e` the link's addresses.
        if words
            .by_ref()
            .take(8)
            .any(|word| matches!(word, "IP" | "IP6" | "IPv4" | "IPv6" | "IPv4," | "IPv6,"))
        {
            match [words.next(), words.next(), words.next()] {
                [Some(from), Some(">"), Some(to)] => {
                    heading.is_ip = true;
                    heading.ends = [from, to.trim_end_matches(':')].map(|end| {
                        let (address, port) = end.rsplit_once('.').unwrap_or_default();
                        (address.parse().ok(), port.parse().ok())
                    });
                }
                [Some(next), ..] => heading.is_ip = next.starts_with('(') || next == "length",
                _ => {}
            }
        }
        Some(heading)
    }

    fn deliver(&self, frame: &[u8], is_last: bool, connections: &mut TcpConnections<'_, '_>) {
        // `-xx` prints the link's header too, and does not name its type.
        let links = [
            LinkType::Raw,
            LinkType::Ethernet,
            LinkType::Cooked2,
            LinkType::Cooked,
            LinkType::Loopback,
        ];
        let segment = links.into_iter().find_map(|link| Segment::parse(link, frame, 0));
        let offset_bytes = self.stamp.offset_bytes;
        match segment {
            Some(segment) if is_last && segment.cut_bytes > 0 => {
                connections.output.remark(&Remark::CUT, offset_bytes);
            }
            Some(mut segment) => {
                // Whoever makes a capture anonymous edits the headings, and expects to see those.
                for (end, (address, port)) in segment.ends.iter_mut().zip(self.ends) {
                    let address = address.unwrap_or(end.address());
                    *end = Endpoint::new(address, port.unwrap_or(end.port));
                }
                connections.segment(&segment, self.stamp);
            }
            None if self.is_ip && frame.len() < Segment::MIN_BYTES => {
                let remark = if is_last { &Remark::CUT } else { &notices::DAMAGED_FILE };
                connections.output.remark(remark, offset_bytes);
            }
            None => {}
        }
    }
}

/// Reads the times of `-tttt` and `-tt`, and the time of day that tcpdump prints by default.
struct HeadingClock<'a> {
    zone: &'a TimeZone,
    last_undated_nanos: i64,
}

impl<'a> HeadingClock<'a> {
    fn new(zone: &'a TimeZone) -> Self {
        Self { zone, last_undated_nanos: 0 }
    }

    /// The time in nanoseconds, and whether it has a date.
    fn read<'w>(&mut self, words: &mut impl Iterator<Item = &'w str>) -> Option<(i64, bool)> {
        let first = words.next()?;
        if first.len() == "2026-01-15".len() && first.contains('-') {
            let date: civil::Date = first.parse().ok()?;
            let time = self.zone.to_timestamp(date.to_datetime(words.next()?.parse().ok()?));
            return Some((time.ok()?.as_nanosecond().try_into().ok()?, true));
        }
        let (seconds, fraction) = first.split_once('.')?;
        let scale = 10_i64.pow(9_u32.checked_sub(fraction.len() as u32)?);
        let fraction = i64::from(fraction.parse::<u32>().ok()?) * scale;
        if let Ok(seconds) = seconds.parse::<u32>() {
            return Some((i64::from(seconds) * NANOS_PER_SECOND + fraction, true));
        }
        let time: civil::Time = seconds.parse().ok()?;
        let of_day = time.duration_since(civil::Time::midnight()).as_secs() * NANOS_PER_SECOND;
        let last = self.last_undated_nanos;
        let nanos = (last - last % NANOS_PER_DAY).checked_add(of_day + fraction)?;
        let past_midnight = nanos < last - NANOS_PER_DAY / 2;
        self.last_undated_nanos = nanos.checked_add(i64::from(past_midnight) * NANOS_PER_DAY)?;
        Some((self.last_undated_nanos, false))
    }
}

/// Splits `0x0010:  7f00 0001` into the position and the digits.
fn hex_row(line: &[u8]) -> Option<(usize, &[u8])> {
    let row = line.trim_ascii_start().strip_prefix(b"0x")?;
    let colon = row.iter().take(9).position(|&byte| byte == b':')?;
    let add = |sum: usize, &digit: &u8| Some(sum << 4 | usize::from(nibble(digit)?));
    Some((row[..colon].iter().try_fold(0, add)?, row[colon + 1..].trim_ascii_start()))
}

/// Stops at two spaces, after which `-X` shows the same bytes as text.
fn decode(mut digits: &[u8], frame: &mut Vec<u8>) {
    while let [high, low, rest @ ..] = digits
        && let (Some(high), Some(low)) = (nibble(*high), nibble(*low))
    {
        frame.push(high << 4 | low);
        digits = rest.strip_prefix(b" ").unwrap_or(rest);
    }
}

#[inline]
fn nibble(digit: u8) -> Option<u8> {
    char::from(digit).to_digit(16).map(|value| value as u8)
}
