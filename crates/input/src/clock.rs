//! Reads the forms in which logs write a time.

use jiff::civil::Date;
use jiff::tz::{Offset, TimeZone};
use slowlens_core::UnixMicros;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogTime {
    Exact(UnixMicros),
    /// What a clock showed, in a zone that the log does not name, as if that were UTC.
    Local(UnixMicros),
}

impl LogTime {
    /// Reads the time that `text` starts with: `2026-01-15T09:00:00.25+05:30`, with or without the
    /// fraction and the zone and with a space allowed for the `T`, or `260115  9:00:00`.
    #[inline(always)]
    pub fn parse(text: &[u8]) -> Option<(Self, usize)> {
        let mut cursor = TimeCursor { text, at: 0 };
        let (year, month, day) = if let Some(digits) = cursor.form(b"0000-00-00") {
            // Early versions of TiDB have a dash here, and a space before the offset.
            b"T -".iter().find(|&&byte| cursor.after(byte).is_some())?;
            (number(&digits[..4]), number(&digits[5..7]), number(&digits[8..]))
        } else {
            let digits = cursor.form(b"000000 ")?;
            let year = number(&digits[..2]);
            (
                year + if year < 70 { 2000 } else { 1900 },
                number(&digits[2..4]),
                number(&digits[4..6]),
            )
        };
        cursor.after(b' ');
        let (hour, minute, second) = if let Some(digits) = cursor.form(b"00:00:00") {
            (number(&digits[..2]), number(&digits[3..5]), number(&digits[6..]))
        } else {
            let digits = cursor.form(b"0:00:00")?;
            (number(&digits[..1]), number(&digits[2..4]), number(&digits[5..]))
        };
        let micros = if cursor.after(b'.').is_some() { cursor.micros() } else { 0 };
        // Later years are no log's, and lie outside what a time can hold.
        (year < 9000 && hour < 24 && minute < 60 && second < 60).then_some(())?;
        let offset = cursor.offset_seconds();
        let of_day = hour * 3600 + minute * 60 + second - offset.unwrap_or(0);
        let seconds = i64::from(unix_days(year, month, day)?) * 86_400 + i64::from(of_day);
        let time = UnixMicros(seconds * 1_000_000 + i64::from(micros));
        Some((if offset.is_some() { Self::Exact(time) } else { Self::Local(time) }, cursor.at))
    }

    #[inline]
    pub(crate) fn in_zone(self, zone: &TimeZone) -> Option<UnixMicros> {
        match self {
            Self::Exact(time) => Some(time),
            Self::Local(clock) => {
                UnixMicros::from_clock(Offset::UTC.to_datetime(clock.timestamp()), zone)
            }
        }
    }
}

/// `None` if there is no such date. Years are counted from March, so that a leap day comes last, and from 400 years early, so that none is negative.
#[inline(always)]
fn unix_days(year: i32, month: i32, day: i32) -> Option<i32> {
    const DAYS_BEFORE_1970: u32 = 719_469 + 146_097;
    Date::new(year as i16, month as i8, day as i8).ok()?;
    let (year, month) = ((year + 400 - i32::from(month < 3)) as u32, (month as u32 + 9) % 12);
    let days = year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day as u32;
    Some(days.wrapping_sub(DAYS_BEFORE_1970).cast_signed())
}

#[inline(always)]
fn number(digits: &[u8]) -> i32 {
    digits.iter().fold(0, |value, &digit| value * 10 + i32::from(digit))
}

struct TimeCursor<'a> {
    text: &'a [u8],
    at: usize,
}

impl TimeCursor<'_> {
    #[inline(always)]
    fn after(&mut self, byte: u8) -> Option<&mut Self> {
        (self.text.get(self.at) == Some(&byte)).then(|| {
            self.at += 1;
            self
        })
    }

    /// Takes text that has a digit for each `0` of the form, and gives the values of those.
    #[inline(always)]
    fn form<const N: usize>(&mut self, form: &[u8; N]) -> Option<[u8; N]> {
        let text: &[u8; N] = self.text.get(self.at..)?.first_chunk()?;
        let values: [u8; N] = std::array::from_fn(|at| text[at] ^ form[at]);
        let fits = (0..N)
            .fold(true, |fits, at| fits & (values[at] <= if form[at] == b'0' { 9 } else { 0 }));
        if !fits {
            return None;
        }
        self.at += N;
        Some(values)
    }

    #[inline(always)]
    fn number<const N: usize>(&mut self) -> Option<i32> {
        self.form(&[b'0'; N]).map(|digits| number(&digits))
    }

    #[inline(always)]
    fn micros(&mut self) -> i32 {
        let micros = match self.number::<6>() {
            Some(micros) => micros,
            None => (0..6).fold(0, |micros, _| micros * 10 + self.number::<1>().unwrap_or(0)),
        };
        while self.number::<1>().is_some() {}
        micros
    }

    #[inline(always)]
    fn offset_seconds(&mut self) -> Option<i32> {
        if self.after(b'Z').is_some() {
            return Some(0);
        }
        if matches!(self.text[self.at..], [b' ', b'+' | b'-', b'0'..=b'9', ..]) {
            self.at += 1;
        }
        let sign = self.after(b'+').map(|_| 1).or_else(|| self.after(b'-').map(|_| -1))?;
        let hours = self.number::<2>()?;
        self.after(b':');
        Some(sign * (hours * 3600 + self.number::<2>().unwrap_or(0) * 60))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Option<String> {
        let zone = TimeZone::fixed(jiff::tz::offset(2));
        Some(LogTime::parse(text.as_bytes())?.0.in_zone(&zone)?.timestamp().to_string())
    }

    #[test]
    fn every_form_gives_the_same_instant() {
        for text in [
            "2026-01-15T07:00:01.250000Z",
            "2026-01-15T12:30:01.25+05:30",
            "2026-01-15T02:00:01.250000999-0500",
            "2026-01-15-15:00:01.25 +0800",
            "2026-01-15 09:00:01.25",
            "260115  9:00:01.25 # User@Host",
            "260115 09:00:01.25",
        ] {
            assert_eq!(read(text).as_deref(), Some("2026-01-15T07:00:01.25Z"), "{text}");
        }
    }

    #[test]
    fn days_are_counted_as_the_calendar_does() {
        let epoch = jiff::civil::date(1970, 1, 1);
        for date in jiff::civil::date(0, 1, 1).series(jiff::Span::new().days(97)).take(33_000) {
            let days =
                unix_days(date.year().into(), date.month().into(), date.day().into()).unwrap();
            assert_eq!(i64::from(days) * 86_400, date.duration_since(epoch).as_secs(), "{date}");
        }
    }

    #[test]
    fn what_is_no_time_is_refused() {
        for text in [
            "",
            "2026-13-15T07:00:01Z",
            "2026-02-29T07:00:01Z",
            "260115 09:60:00",
            "260115 25:00:00",
            "2026-01-15",
            "soon",
        ] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
