//! Years, months, days and their ends.

use jiff::ToSpan;
use jiff::civil::{DateTime, Time};

/// A year, a month, and so on down to a second.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Period {
    pub start: DateTime,
    /// How many fields, from the year down, set it apart from the next.
    fields: usize,
}

const SPECIFIERS: [char; 6] = ['Y', 'm', 'd', 'H', 'i', 's'];

impl Period {
    /// `None` unless the fields are valid, and the period and its end are within a DATE's range.
    pub fn of(given: &[i128]) -> Option<Self> {
        let field = |at: usize, least| given.get(at).map_or(Some(least), |&n| i8::try_from(n).ok());
        let year =
            i16::try_from(*given.first()?).ok().filter(|year| (1000..9999).contains(year))?;
        let (month, day) = (field(1, 1)?, field(2, 1)?);
        let start = DateTime::new(year, month, day, field(3, 0)?, field(4, 0)?, field(5, 0)?, 0);
        Some(Self { start: start.ok()?, fields: given.len() })
    }

    /// Reads what `DATE_FORMAT` writes. The format must run from the year down without a gap,
    /// since only then does its text sort as time does.
    pub fn read(mut text: &str, format: &str) -> Option<Self> {
        let format = format.replace("%T", "%H:%i:%s").replace("%S", "%s");
        let (mut fields, mut format) = (Vec::new(), format.chars());
        while let Some(next) = format.next() {
            if next != '%' {
                text = "-/.: T".contains(next).then_some(text.strip_prefix(next)?)?;
                continue;
            }
            (format.next()? == *SPECIFIERS.get(fields.len())?).then_some(())?;
            let (digits, rest) = text.split_at_checked(if fields.is_empty() { 4 } else { 2 })?;
            digits.bytes().all(|byte| byte.is_ascii_digit()).then_some(())?;
            fields.push(digits.parse().ok()?);
            text = rest;
        }
        if text.is_empty() { Self::of(&fields) } else { None }
    }

    pub fn has_time(self) -> bool {
        self.fields > 3
    }

    /// The day, if this starts at midnight.
    pub fn as_day(self) -> Option<Self> {
        (self.start.time() == Time::midnight()).then_some(Self { fields: 3, ..self })
    }

    pub fn next(self) -> Self {
        let lengths = [1.year(), 1.month(), 1.day(), 1.hour(), 1.minute(), 1.second()];
        Self { start: self.start.saturating_add(lengths[self.fields - 1]), ..self }
    }

    /// Its start, in quotes.
    pub fn literal(self) -> String {
        self.start.strftime(if self.has_time() { "'%F %T'" } else { "'%F'" }).to_string()
    }
}
