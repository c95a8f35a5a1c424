//! Turns tests of a function of a date into tests of the date.

use super::calendar::Period;
use super::value::{self, Clock, Shift, clock, shifted};
use super::{Replacement, Target};
use crate::query::{Operator, Test};
use crate::sql::span::{Span, bare, call, find, range, text};

/// More ranges than this make a statement that nobody would want to keep.
const MAX_RANGES: usize = 50;

/// The first instant of a period and that of the next, as SQL.
struct Bounds {
    start: String,
    end: String,
}

impl From<Period> for Bounds {
    fn from(period: Period) -> Self {
        Self { start: period.literal(), end: period.next().literal() }
    }
}

pub(super) fn unwrap(target: &Target) -> Option<Replacement> {
    if !["date", "datetime", "timestamp"].contains(&&*target.definition.data_type) {
        return None;
    }
    within_year(target)
        .or_else(|| within_periods(target))
        .or_else(|| interval(target))
        .or_else(|| days_apart(target))
        .or_else(|| unix_time(target))
}

fn within_periods(target: &Target) -> Option<Replacement> {
    let test = periods(target)?;
    let sql = ranges(target.column, &test)?;
    // On MySQL a function of a zero TIMESTAMP is NULL, yet the value is below every bound.
    let open_below = matches!(test, Test::Compare(Operator::Less | Operator::AtMost, _));
    Some(if open_below && target.definition.data_type == "timestamp" {
        target.narrowed_by(sql, OUT_OF_RANGE)
    } else {
        target.replaced_by(sql)
    })
}

/// The test, with each value as the period in which the function yields it.
fn periods(target: &Target) -> Option<Test<Bounds>> {
    let (subject, test) = (target.subject, &target.test);
    if is_part(target, subject, "date") || is_cast_to_date(target) {
        return test.map(|value| day(value));
    }
    if is_part(target, subject, "year") {
        return test.map(|value| year(value));
    }
    let format = match call(subject, &["date_format"]).as_deref() {
        Some([column, format]) if target.is_column(column) => value::string(format)?,
        _ => match target.prefix_length()? {
            4 => "%Y",
            7 => "%Y-%m",
            10 => "%Y-%m-%d",
            _ => return None,
        },
    };
    let has_time = target.definition.data_type != "date";
    test.map(|value| {
        // A number compares as the text does only if the text is all digits, as its own is.
        let digits = value::integer(value).map(|number| number.to_string());
        let period = Period::read(value::string(value).or(digits.as_deref())?, format)?;
        (has_time || !period.has_time()).then(|| period.into())
    })
}

/// Whether the span is `PART(column)` or `EXTRACT(PART FROM column)`.
fn is_part(target: &Target, span: Span, part: &str) -> bool {
    match (call(span, &[part]).as_deref(), call(span, &["extract"]).as_deref()) {
        (Some([column]), _) => target.is_column(column),
        (_, Some([[unit, from, column @ ..]])) => {
            unit.is(part) && from.is("from") && target.is_column(column)
        }
        _ => false,
    }
}

fn is_cast_to_date(target: &Target) -> bool {
    match call(target.subject, &["cast", "convert"]).as_deref() {
        Some([[column @ .., word, kind]]) => {
            word.is("as") && kind.is("date") && target.is_column(column)
        }
        Some([column, [kind]]) => kind.is("date") && target.is_column(column),
        _ => false,
    }
}

fn day(value: Span) -> Option<Bounds> {
    if let Some(moment) = value::moment(value) {
        return Some(moment.as_day()?.into());
    }
    let start = text(value).to_owned();
    (clock(value)? == Clock::Date).then(|| Bounds { end: shifted(&start, 1, "DAY"), start })
}

fn year(value: Span) -> Option<Bounds> {
    if let Some(year) = value::loose_integer(value) {
        return Some(Period::of(&[year])?.into());
    }
    let [time] = call(value, &["year"])?[..] else { return None };
    let start = format!("MAKEDATE({}, 1)", text(value));
    clock(time).map(|_| Bounds { end: shifted(&start, 1, "YEAR"), start })
}

fn ranges(column: &str, test: &Test<Bounds>) -> Option<String> {
    let from = |bound: &str| format!("{column} >= {bound}");
    let until = |bound: &str| format!("{column} < {bound}");
    let within = |low: &Bounds, high: &Bounds| from(&low.start) + " AND " + &until(&high.end);
    Some(match test {
        Test::Compare(Operator::Equal, period) => within(period, period),
        Test::Compare(Operator::Less, period) => until(&period.start),
        Test::Compare(Operator::AtMost, period) => until(&period.end),
        Test::Compare(Operator::Greater, period) => from(&period.end),
        Test::Compare(Operator::AtLeast, period) => from(&period.start),
        Test::Between(low, high) => within(low, high),
        Test::In(periods) if periods.len() <= MAX_RANGES => {
            super::any_of(periods.iter().map(|period| format!("({})", within(period, period))))
        }
        _ => return None,
    })
}

/// Beside `YEAR(c) = y` a month is a period, and so is a day beside both. The tests need not be
/// neighbours.
fn within_year(target: &Target) -> Option<Replacement> {
    let own = range(&target.predicate.span);
    let number = |part| {
        target.beside.iter().find_map(|other| match &other.test {
            Test::Compare(Operator::Equal, value) if is_part(target, &other.operand, part) => {
                Some((range(&other.span), value::loose_integer(value)?))
            }
            _ => None,
        })
    };
    let (year_at, year) = number("year")?;
    let month = number("month");
    if let Some((month_at, month)) = month.clone().filter(|(at, _)| own == *at || own == year_at) {
        let Bounds { start, end } = Period::of(&[year, month])?.into();
        let from = format!("{} >= {start}", target.column);
        let until = format!("{} < {end}", target.column);
        let whole = Some(format!("{from} AND {until}"));
        let half = if own == month_at { until } else { from };
        return Some(Replacement { whole, ..target.replaced_by(half) });
    }
    let outer = if is_part(target, target.subject, "month") {
        vec![year]
    } else {
        ["day", "dayofmonth"].iter().find(|part| is_part(target, target.subject, part))?;
        vec![year, month?.1]
    };
    let period = |value: &Span| Period::of(&[&outer[..], &[value::loose_integer(value)?]].concat());
    let test = target.test.map(|value| period(value).map(Bounds::from))?;
    Some(target.replaced_by(ranges(target.column, &test)?))
}

/// Months and years are left alone: several days of one month can land on the last of another.
fn interval(target: &Target) -> Option<Replacement> {
    let Shift { base, amount, unit } = value::shift(target.subject)?;
    let exact = ["SECOND", "MINUTE", "HOUR", "DAY", "WEEK"].contains(&&*unit);
    if !exact
        || !target.is_column(base)
        || matches!(target.test, Test::Like(_) | Test::IsNull | Test::IsNotNull)
    {
        return None;
    }
    let test =
        target.test.map(|value| clock(value).map(|_| shifted(text(value), -amount, &unit)))?;
    Some(target.narrowed_by(format!("{} {test}", target.column), OUT_OF_RANGE))
}

const OUT_OF_RANGE: &str = "The original test stays, to reject zero dates and overflows.";

/// `DATEDIFF(NOW(), c)`, or the same the other way round.
fn days_apart(target: &Target) -> Option<Replacement> {
    let [later, earlier] = call(target.subject, &["datediff"])?[..] else { return None };
    let (time, sign) = if target.is_column(earlier) { (later, -1) } else { (earlier, 1) };
    if sign == 1 && !target.is_column(later) {
        return None;
    }
    let today = match clock(time)? {
        Clock::Date => text(time).to_owned(),
        Clock::DateTime => format!("DATE({})", text(time)),
    };
    let test = target.test.map(|value| {
        let days = sign * value::integer(value).filter(|days| days.abs() < 100_000)?;
        Some(Bounds { start: shifted(&today, days, "DAY"), end: shifted(&today, days + 1, "DAY") })
    })?;
    let test = match test {
        Test::Compare(operator, day) if sign < 0 => Test::Compare(operator.mirrored(), day),
        Test::Between(low, high) if sign < 0 => Test::Between(high, low),
        test => test,
    };
    Some(target.narrowed_by(ranges(target.column, &test)?, OUT_OF_RANGE))
}

/// Local time repeats when the clocks go back, so no range is equal to the test. This one holds it.
fn unix_time(target: &Target) -> Option<Replacement> {
    let [column] = call(target.subject, &["unix_timestamp"])?[..] else { return None };
    let test = target.test.map(|value| {
        let time = format!("FROM_UNIXTIME({})", text(value));
        (target.is_column(column) && is_unix_time(value))
            .then(|| Bounds { start: shifted(&time, -2, "HOUR"), end: shifted(&time, 2, "HOUR") })
    })?;
    let column = target.column;
    let sql = match &test {
        Test::Compare(Operator::Greater, time) => format!("{column} >= {}", time.start),
        // MySQL gives 0 for a date past the end of Unix time.
        Test::Compare(Operator::Less | Operator::AtMost, time) => {
            format!("({column} < {} OR {column} >= '2038-01-18')", time.end)
        }
        test => ranges(column, test)?,
    };
    let caveat = "The original test stays, and the range is two hours wider, for changes of clock.";
    Some(target.narrowed_by(sql, caveat))
}

/// Whether this is a number of seconds that every server can turn into a time.
fn is_unix_time(value: Span) -> bool {
    let value = bare(value);
    let (time, ago) = value.split_at(find(value, &["-"]).unwrap_or(value.len()));
    let recent = |ago| value::integer(ago).is_some_and(|n| (0..1_000_000_000).contains(&n));
    let is_now = match call(time, &["unix_timestamp"]).as_deref() {
        Some([]) => true,
        Some([now]) => call(now, &["now"]).is_some_and(|arguments| arguments.is_empty()),
        _ => false,
    };
    is_now && ago.get(1..).is_none_or(recent)
        || value::loose_integer(value).is_some_and(|n| (100_000..2_147_000_000).contains(&n))
}
