//! Points in time, as logs and users give them.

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
    Ago(SignedDuration),
}

impl Moment {
    pub const FORMS: &str =
        "a time such as `2026-01-15 09:00` or `2026-01-15T09:00:00Z`, or an age such as `2h`";

    pub fn parse(text: &str) -> Option<Self> {
        // A date also parses from eight digits, which a reader would take for a number.
        let clock = || if text.contains('-') { text.parse().ok() } else { None };
        (text.parse().ok().map(Self::Exact))
            .or_else(|| (text == "now").then_some(Self::Ago(SignedDuration::ZERO)))
            .or_else(|| clock().map(Self::Clock))
            .or_else(|| parse_duration(text).map(Self::Ago))
    }

    /// The time that the option `name` gives, as of now.
    pub fn time(name: &str, value: &str, zone: &TimeZone) -> Result<UnixMicros, SelectionError> {
        let [name, value, expected] = [name, value, Self::FORMS].map(str::to_owned);
        let moment =
            Self::parse(&value).ok_or(SelectionError::BadValue { name, value, expected })?;
        Ok(moment.resolve(zone, Timestamp::now()))
    }

    pub fn resolve(self, zone: &TimeZone, now: Timestamp) -> UnixMicros {
        match self {
            Self::Exact(timestamp) => timestamp.into(),
            Self::Clock(clock) => UnixMicros::from_clock(clock, zone)
                .unwrap_or(UnixMicros(if clock.year() < 1970 { i64::MIN } else { i64::MAX })),
            Self::Ago(duration) => now.checked_sub(duration).unwrap_or(Timestamp::MIN).into(),
        }
    }
}

/// A length of time such as `90s`, `2h` or `1d 12h`.
pub fn parse_duration(text: &str) -> Option<SignedDuration> {
    let span: Span = if text.contains(':') { None } else { text.parse().ok() }?;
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
