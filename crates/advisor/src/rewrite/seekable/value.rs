//! The constants that a rewrite can reason about. Anything else is left as it is.

use super::calendar::Period;
use crate::sql::span::{Span, bare, call, outermost};

/// Small enough for exact arithmetic on the server.
pub(super) fn integer(span: Span) -> Option<i128> {
    let (sign, digits) = match bare(span) {
        [digits] => (1, digits),
        [minus, digits] if minus.is("-") => (-1, digits),
        _ => return None,
    };
    Some(sign * i128::from(digits.text.parse::<i64>().ok()?))
}

/// An integer, also in quotes, as PHP drivers send it.
pub(super) fn loose_integer(span: Span) -> Option<i128> {
    let quoted = || string(span).filter(|s| s.len() < 16)?.parse().ok();
    integer(span).or_else(quoted)
}

/// The contents of a string that has no escapes.
pub(super) fn string(span: Span<'_>) -> Option<&str> {
    match bare(span) {
        [token] if token.text.starts_with(['\'', '"']) => {
            token.inside().filter(|inside| !inside.contains(['\\', '\'', '"']))
        }
        _ => None,
    }
}

/// A date or a date and time, written out.
pub(super) fn moment(span: Span) -> Option<Period> {
    let literal = match bare(span) {
        [kind, rest @ ..] if kind.is_any(&["date", "timestamp"]) && rest.len() == 1 => rest,
        literal => literal,
    };
    let literal = string(literal)?;
    let literal = literal.strip_suffix(".000000").unwrap_or(literal);
    Period::read(literal, "%Y-%m-%d").or_else(|| Period::read(literal, "%Y-%m-%d %H:%i:%s"))
}

/// What a constant expression of time is known to yield.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Clock {
    Date,
    DateTime,
}

/// Reads the clock or a literal, moved by any number of intervals.
pub(super) fn clock(mut span: Span) -> Option<Clock> {
    let mut whole_days = true;
    loop {
        span = bare(span);
        if let Some(Shift { base, unit, .. }) = shift(span) {
            whole_days &= ["DAY", "WEEK", "MONTH", "QUARTER", "YEAR"].contains(&&*unit);
            span = base;
            continue;
        }
        let is = |names: &[&str]| {
            call(span, names).is_some_and(|arguments| arguments.is_empty())
                || matches!(span, [word] if word.is_any(names) && word.text.contains('_'))
        };
        let is_date = is(&["curdate", "current_date", "utc_date"])
            || matches!(call(span, &["date"]).as_deref(), Some([inner]) if clock(inner).is_some());
        return if is_date && whole_days {
            Some(Clock::Date)
        } else {
            let now = is(&["now", "current_timestamp", "utc_timestamp"]);
            (is_date || now || moment(span).is_some()).then_some(Clock::DateTime)
        };
    }
}

/// A time plus or minus an interval.
pub(super) struct Shift<'a> {
    pub base: Span<'a>,
    pub amount: i128,
    /// In upper case.
    pub unit: String,
}

pub(super) fn shift(span: Span<'_>) -> Option<Shift<'_>> {
    let (base, subtracts, interval) =
        match call(span, &["date_add", "adddate", "date_sub", "subdate"]).as_deref() {
            Some(&[base, interval]) => {
                (base, bare(span)[0].is_any(&["date_sub", "subdate"]), interval)
            }
            _ => {
                let at = outermost(span).filter(|&at| span[at].is("interval")).last()?;
                let (sign, base) =
                    span[..at].split_last().filter(|(s, _)| s.is_any(&["+", "-"]))?;
                (base, sign.is("-"), &span[at..])
            }
        };
    let [word, amount @ .., unit] = interval else { return None };
    let amount = loose_integer(amount).filter(|n| word.is("interval") && n.abs() < 1 << 31)?;
    let amount = if subtracts { -amount } else { amount };
    Some(Shift { base, amount, unit: unit.text.to_ascii_uppercase() })
}

/// Like `NOW() - INTERVAL 3 DAY`.
pub(super) fn shifted(time: &str, amount: i128, unit: &str) -> String {
    match amount {
        0 => time.to_owned(),
        1.. => format!("{time} + INTERVAL {amount} {unit}"),
        _ => format!("{time} - INTERVAL {} {unit}", -amount),
    }
}
