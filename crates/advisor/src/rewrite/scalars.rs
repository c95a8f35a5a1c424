//! Frees number and string columns from the functions and arithmetic around them.

use super::value::{self, integer, string};
use super::{Edit, Target};
use crate::ColumnKind;
use crate::clauses::token::{Span, bare, call, outermost, text};
use crate::clauses::{Operator, Test};
use crate::query::obstacle::Obstacle;

pub(super) fn unwrap(obstacle: &Obstacle) -> Option<Edit> {
    let target = Target::of(obstacle);
    let sql = arithmetic(&target)
        .or_else(|| letter_case(&target))
        .or_else(|| prefix(&target))
        .or_else(|| default_for_null(&target))?;
    Some(target.replaced_by(sql))
}

/// Quotes the numbers that a string column must equal. A range is left, as text sorts otherwise.
pub(super) fn quote_numbers(obstacle: &Obstacle) -> Option<Edit> {
    let target = Target::of(obstacle);
    let test = target.test.map(|value| match integer(value) {
        // Any text that starts with no digit equals 0, and a long number equals its neighbours.
        Some(number @ 1..1_000_000_000_000_000) if text(value) == number.to_string() => {
            Some(format!("'{number}'"))
        }
        _ => string(value).map(|_| text(value).to_owned()),
    })?;
    // BINARY pads its values with zero bytes, which a number ignores and a string does not.
    if !test.is_equality() || obstacle.field.column().data_type == "binary" {
        return None;
    }
    let note = "In quotes a number matches only its own spelling: '007' and '7x' equal 7, not '7'.";
    Some(Edit { note: Some(note), ..target.replaced_by(format!("{} {test}", target.column)) })
}

/// Floating-point columns are left alone, since moving a term changes how it is rounded.
fn arithmetic(target: &Target) -> Option<String> {
    let (subject, column) = (target.subject, target.obstacle.field.column());
    let is_integer = column.kind == ColumnKind::Integer;
    let at = outermost(subject).skip(1).find(|&at| subject[at].is_any(&["+", "-", "*", "/"]))?;
    let (left, sign, right) = (&subject[..at], subject[at].text, &subject[at + 1..]);
    let term = match sign {
        _ if target.is_column(left) => integer(right)?,
        "+" | "*" if target.is_column(right) => integer(left)?,
        _ => return None,
    };
    let test = target.test.map(|value| integer(value))?;
    // An unsigned result below zero is an error, which the rewrite would turn into rows.
    let may_fail = column.unsigned && (sign == "-" && term > 0 || sign != "-" && term < 0);
    if may_fail || !(is_integer || column.data_type == "decimal") || matches!(test, Test::Like(_)) {
        return None;
    }
    let test = match (sign, &test) {
        ("+", _) => test.map(|value| Some(value - term))?,
        ("-", _) => test.map(|value| Some(value + term))?,
        _ if term <= 0 => return None,
        // A quotient has four more decimals, enough to keep these apart from whole numbers.
        ("/", _) if is_integer && term <= 1000 => test.map(|value| Some(value * term))?,
        ("*", &Test::Compare(operator, value)) if is_integer && value % term != 0 => {
            let operator = match operator {
                Operator::Equal => return None,
                Operator::Less | Operator::AtMost => Operator::AtMost,
                Operator::Greater | Operator::AtLeast => Operator::Greater,
            };
            Test::Compare(operator, value.div_euclid(term))
        }
        ("*", _) => test.map(|value| (value % term == 0).then(|| value / term))?,
        _ => return None,
    };
    let fits = test.values().iter().all(|&&value| i64::try_from(value).is_ok());
    fits.then(|| format!("{} {test}", target.column))
}

const CASE_FUNCTIONS: [&str; 4] = ["lower", "upper", "lcase", "ucase"];

fn letter_case(target: &Target) -> Option<String> {
    let [column] = call(target.subject, &CASE_FUNCTIONS)?[..] else { return None };
    let ignores_case = text_collation(target)?.ends_with("_ci");
    let test = target.test.map(|value| {
        let inner = call(value, &CASE_FUNCTIONS).and_then(|arguments| arguments.first().copied());
        string(inner.unwrap_or(value)).map(|_| text(value))
    })?;
    (ignores_case && target.is_column(column)).then(|| format!("{} {test}", target.column))
}

/// `LEFT(c, 3) = 'abc'` is `c LIKE 'abc%'`, if the value fills the length and ends in no padding.
fn prefix(target: &Target) -> Option<String> {
    let length = target.prefix_length().filter(|_| text_collation(target).is_some())?;
    let like = |value: &Span| {
        let start = string(value).filter(|start| start.is_ascii() && !start.ends_with(' '))?;
        (start.len() as i128 == length && length > 0).then_some(())?;
        Some(if start.contains(['%', '_']) {
            let escaped = start.replace('!', "!!").replace('%', "!%").replace('_', "!_");
            format!("{} LIKE '{escaped}%' ESCAPE '!'", target.column)
        } else {
            format!("{} LIKE '{start}%'", target.column)
        })
    };
    match target.test.map(like)? {
        Test::Compare(Operator::Equal, like) => Some(like),
        Test::In(likes) => Some(super::any_of(likes.into_iter())),
        _ => None,
    }
}

/// `IFNULL(c, default)` passes where the column does, and for NULL if the default does.
fn default_for_null(target: &Target) -> Option<String> {
    let [column, default] = call(target.subject, &["ifnull", "coalesce"])?[..] else { return None };
    let definition = target.obstacle.field.column();
    let default_passes = match &*definition.data_type {
        _ if !target.is_column(column) => return None,
        _ if definition.kind == ColumnKind::Integer || definition.data_type == "decimal" => {
            passes(&integer(default)?, &target.test.map(|value| integer(value))?)?
        }
        // The function yields text, which these operators compare with a date as they would a time.
        "date" | "datetime" | "timestamp" if definition.nullable => {
            let Test::Compare(Operator::Less | Operator::AtLeast, _) = target.test else {
                return None;
            };
            let day = |value: &Span| value::moment(value).filter(|day| !day.has_time());
            let test = target.test.map(|value| Some(day(value)?.start()))?;
            passes(&value::moment(default)?.start(), &test)?
        }
        _ => {
            text_collation(target).filter(|_| target.test.is_equality())?;
            let (default, test) = (word(default)?, target.test.map(|value| word(value))?);
            // Whether words that differ only in case are equal is the collation's secret.
            let unsure = |value: &&&str| **value != default && value.eq_ignore_ascii_case(default);
            passes(&default, &test).filter(|_| !test.values().iter().any(unsure))?
        }
    };
    let (column, test) = (target.column, target.test.map(|value| Some(text(bare(value))))?);
    Some(match default_passes {
        true => format!("({column} {test} OR {column} IS NULL)"),
        false => format!("{column} {test}"),
    })
}

fn passes<T: Ord>(value: &T, test: &Test<T>) -> Option<bool> {
    match test {
        Test::Compare(operator, other) => Some(operator.holds(value, other)),
        Test::Between(low, high) => Some(low <= value && value <= high),
        Test::In(values) => Some(values.contains(value)),
        Test::Like(_) | Test::IsNull => None,
    }
}

/// A string that no collation takes for another, but for its case.
fn word(span: Span<'_>) -> Option<&str> {
    string(span).filter(|word| word.bytes().all(|byte| byte.is_ascii_graphic()))
}

/// `None` unless the column holds characters.
fn text_collation<'a>(target: &Target<'a, '_>) -> Option<&'a str> {
    let column = target.obstacle.field.column();
    column.collation.as_deref().filter(|_| matches!(column.kind, ColumnKind::String { .. }))
}
