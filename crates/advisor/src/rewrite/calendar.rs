//! Years, months, days and their ends.

/// A year, a month, and so on down to a second.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Period {
    /// From year to second. Those past `given` have their least value.
    fields: [u32; 6],
    given: usize,
}

const SPECIFIERS: [char; 6] = ['Y', 'm', 'd', 'H', 'i', 's'];
const LEAST: [u32; 6] = [0, 1, 1, 0, 0, 0];

impl Period {
    /// `None` unless the fields are valid, and the period and its end are within a DATE's range.
    pub fn of(given: &[i128]) -> Option<Self> {
        let mut period = Self { fields: LEAST, given: given.len() };
        for (at, &value) in given.iter().enumerate() {
            let value = u32::try_from(value).ok()?;
            (*LEAST.get(at)?..=period.greatest(at)).contains(&value).then_some(())?;
            period.fields[at] = value;
        }
        (period.fields[0] >= 1000).then_some(period)
    }

    /// Reads what `DATE_FORMAT` writes. The format must run from the year down without a gap,
    /// since only then does its text sort as time does.
    pub fn read(mut text: &str, format: &str) -> Option<Self> {
        let format = format.replace("%T", "%H:%i:%s").replace("%S", "%s");
        let (mut fields, mut format) = (Vec::new(), format.chars());
        while let Some(next) = format.next() {
            if next != '%' {
                text = text.strip_prefix(next).filter(|_| "-/.: T".contains(next))?;
                continue;
            }
            (format.next()? == *SPECIFIERS.get(fields.len())?).then_some(())?;
            let (digits, rest) = text.split_at_checked(if fields.is_empty() { 4 } else { 2 })?;
            digits.bytes().all(|byte| byte.is_ascii_digit()).then_some(())?;
            fields.push(digits.parse().ok()?);
            text = rest;
        }
        Self::of(&fields).filter(|_| text.is_empty())
    }

    pub fn has_time(self) -> bool {
        self.given > 3
    }

    /// The day, if this starts at midnight.
    pub fn as_day(self) -> Option<Self> {
        (self.fields[3..] == LEAST[3..]).then_some(Self { given: 3, ..self })
    }

    pub fn start(self) -> [u32; 6] {
        self.fields
    }

    pub fn next(mut self) -> Self {
        for at in (0..self.given).rev() {
            if at == 0 || self.fields[at] < self.greatest(at) {
                self.fields[at] += 1;
                break;
            }
            self.fields[at] = LEAST[at];
        }
        self
    }

    /// Its start, in quotes.
    pub fn literal(self) -> String {
        let [year, month, day, hour, minute, second] = self.fields;
        let time = self.has_time().then(|| format!(" {hour:02}:{minute:02}:{second:02}"));
        format!("'{year}-{month:02}-{day:02}{}'", time.unwrap_or_default())
    }

    fn greatest(self, field: usize) -> u32 {
        let [year, month, ..] = self.fields;
        let leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        let days = match month {
            2 => 28 + u32::from(leap),
            4 | 6 | 9 | 11 => 30,
            _ => 31,
        };
        [9998, 12, days, 23, 59, 59][field]
    }
}
