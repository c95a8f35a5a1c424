//! Points in time, as logs and users give them.

use std::fmt;

use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp, civil};

use crate::SelectionError;

const MICROS_PER_SECOND: i64 = 1_000_000;

/// Microseconds since 1970 began in UTC.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
)]
pub struct UnixMicros(pub i64);

impl UnixMicros {
    /// The end of the year 9999: a later time in a log is damage.
    pub const LATEST: u64 = 253_402_207_200_000_000;

    pub fn now() -> Self {
        Timestamp::now().into()
    }

    pub fn from_seconds(seconds: i64) -> Self {
        Self(seconds.saturating_mul(MICROS_PER_SECOND))
    }

    #[inline]
    pub fn seconds(self) -> i64 {
        self.0.div_euclid(MICROS_PER_SECOND)
    }

    /// The start of the step that this lies in, in seconds.
    #[inline]
    pub fn floor(self, step_seconds: i64) -> i64 {
        self.seconds() - self.seconds().rem_euclid(step_seconds)
    }

    /// The instant at which clocks in `zone` showed `clock`; the earlier one if they did twice.
    pub fn from_clock(clock: civil::DateTime, zone: &TimeZone) -> Option<Self> {
        zone.to_timestamp(clock).ok().map(Self::from)
    }

    pub fn timestamp(self) -> Timestamp {
        Timestamp::from_microsecond(self.0).unwrap_or(if self.0 < 0 {
            Timestamp::MIN
        } else {
            Timestamp::MAX
        })
    }
}

impl From<Timestamp> for UnixMicros {
    fn from(timestamp: Timestamp) -> Self {
        Self(timestamp.as_microsecond())
    }
}

/// A time as a user writes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    Exact(Timestamp),
    /// With no zone.
    Clock(civil::DateTime),
    /// With no date, and perhaps with no zone.
    TimeOfDay(civil::Time, Option<Offset>),
    Ago(SignedDuration),
}

impl Moment {
    const FORMS: &str = "a time such as `09:00`, `2026-01-15 09:00` or `2026-01-15T09:00:00Z`, or an age such as `2h`";

    pub fn parse(text: &str) -> Option<Self> {
        let text = &*text.split_whitespace().collect::<Vec<_>>().join(" ");
        (text.parse().ok().map(Self::Exact))
            .or_else(|| text.eq_ignore_ascii_case("now").then_some(Self::Ago(SignedDuration::ZERO)))
            .or_else(|| Self::with_no_zone(text))
            .or_else(|| Self::with_zone(text))
            .or_else(|| parse_duration(text).map(Self::Ago))
    }

    /// The time that the option `name` gives, as of now.
    pub fn time(name: &str, value: &str, zone: &TimeZone) -> Result<UnixMicros, SelectionError> {
        Ok(Self::of_option(name, value)?.resolve(zone, Timestamp::now()))
    }

    pub fn of_option(name: &str, value: &str) -> Result<Self, SelectionError> {
        let [name, value, expected] = [name, value, Self::FORMS].map(str::to_owned);
        Self::parse(&value).ok_or(SelectionError::BadValue { name, value, expected })
    }

    pub fn resolve(self, zone: &TimeZone, now: Timestamp) -> UnixMicros {
        match self {
            Self::Exact(timestamp) => timestamp.into(),
            Self::Clock(clock) => UnixMicros::from_clock(clock, zone)
                .unwrap_or(UnixMicros(if clock.year() < 1970 { i64::MIN } else { i64::MAX })),
            Self::TimeOfDay(time, offset) => {
                let zone = offset.map_or_else(|| zone.clone(), TimeZone::fixed);
                Self::Clock(zone.to_datetime(now).date().to_datetime(time)).resolve(&zone, now)
            }
            Self::Ago(duration) => now.checked_sub(duration).unwrap_or(Timestamp::MIN).into(),
        }
    }

    pub fn lacks_date(self) -> bool {
        matches!(self, Self::TimeOfDay(..))
    }

    /// The same moment in words that need no zone. One that lacks a date gets that of `day`.
    pub fn fixed(self, zone: &TimeZone, day: UnixMicros) -> Self {
        match self {
            Self::Ago(_) => self,
            _ => Self::Exact(self.resolve(zone, day.timestamp()).timestamp()),
        }
    }

    fn with_no_zone(text: &str) -> Option<Self> {
        let (date, time) = match text.split_once([' ', 'T']) {
            Some((date, time)) => (Some(date), time),
            None if text.contains(':') => (None, text),
            None => (Some(text), "00:00"),
        };
        // The parser would pass over an offset, and wants two digits for the hour.
        let padding = if time.find(':') == Some(1) { "0" } else { "" };
        let is_plain = time.bytes().all(|byte| byte.is_ascii_digit() || b":.,".contains(&byte));
        let time = is_plain.then(|| format!("{padding}{time}"))?.parse().ok()?;
        match date.map(|date| date.replace('/', "-")) {
            None => Some(Self::TimeOfDay(time, None)),
            // A date also parses from eight digits, which a reader would take for a number.
            Some(date) if !date.contains('-') => None,
            Some(date) => Some(Self::Clock(date.parse::<civil::Date>().ok()?.to_datetime(time))),
        }
    }

    fn with_zone(text: &str) -> Option<Self> {
        let (text, zone) =
            text.strip_suffix('Z').map(|text| (text, "Z")).or(text.rsplit_once(' '))?;
        match (Self::with_no_zone(text.trim_end())?, parse_zone(zone)?) {
            (Self::TimeOfDay(time, _), zone) => {
                Some(Self::TimeOfDay(time, Some(zone.to_fixed_offset().ok()?)))
            }
            (clock, zone) => Some(clock.fixed(&zone, UnixMicros::now())),
        }
    }
}

/// An exact time is given in UTC, and does not say so.
impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exact(time) => Self::Clock(Offset::UTC.to_datetime(*time)).fmt(f),
            Self::Clock(clock) => write!(f, "{} {}", clock.date(), clock.time()),
            Self::TimeOfDay(time, _) => time.fmt(f),
            Self::Ago(age) if age.is_zero() => f.write_str("now"),
            Self::Ago(age) if age.as_secs() > 0 && age.as_secs() % 86_400 == 0 => {
                write!(f, "{}d", age.as_hours() / 24)
            }
            Self::Ago(age) => write!(f, "{age:#}"),
        }
    }
}

/// A length of time such as `90s`, `2h` or `1d 12h`.
pub fn parse_duration(text: &str) -> Option<SignedDuration> {
    let span: Span = if text.contains(':') { None } else { text.trim().parse().ok() }?;
    span.abs().to_duration(SpanRelativeTo::days_are_24_hours()).ok()
}

/// `UTC`, `local`, an offset such as `+05:30`, or a name such as `Europe/Berlin`.
pub fn parse_zone(text: &str) -> Option<TimeZone> {
    if text.eq_ignore_ascii_case("local") {
        return Some(TimeZone::system());
    }
    if text.eq_ignore_ascii_case("utc") || text == "Z" {
        return Some(TimeZone::UTC);
    }
    if text.starts_with(['+', '-']) {
        let midnight: Timestamp = format!("1970-01-01T00:00:00{text}").parse().ok()?;
        let offset = Offset::from_seconds(i32::try_from(-midnight.as_second()).ok()?).ok()?;
        return Some(TimeZone::fixed(offset));
    }
    TimeZone::get(text).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_as_people_write_them() {
        let (zone, now) = (parse_zone("+01:00").unwrap(), "2026-12-25T12:00:00Z".parse().unwrap());
        let read = |text| Moment::parse(text).map(|at| at.resolve(&zone, now).timestamp());
        for text in [
            "10:51",
            "9:51 UTC",
            "09:51Z",
            "11:51:00 +02:00",
            " 2026-12-25  10:51 ",
            "2026/12/25 10:51:00",
            "2026-12-25T10:51",
            "2026-12-25 9:51 utc",
            "2026-12-25 09:51Z",
            "2026-12-25 04:51 -05:00",
            "2h 9m ago ",
        ] {
            assert_eq!(read(text), "2026-12-25T09:51:00Z".parse().ok(), "{text}");
        }
        for text in ["", "0951", "20261225", "25:00", "09:51+02:00", "09:51 Mars", "2026-13-01"] {
            assert_eq!(read(text), None, "{text}");
        }
        for text in ["2026-12-25 09:51:00", "1h 30m", "7d", "now"] {
            assert_eq!(Moment::parse(text).unwrap().to_string(), text);
        }
    }
}
