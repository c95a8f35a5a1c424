//! Frees number and string columns from the functions and arithmetic around them.

use super::value::{self, integer, string};
use super::{Replacement, Target};
use crate::catalog::ColumnKind;
use crate::query::{Operator, Test};
use crate::sql::span::{Span, bare, bracketed, call, items, outermost, text, without_escape};

pub(super) fn unwrap(target: &Target) -> Option<Replacement> {
    let sql = arithmetic(target)
        .or_else(|| letter_case(target))
        .or_else(|| prefix(target))
        .or_else(|| default_for_null(target))?;
    Some(target.replaced_by(sql))
}

/// `(a, b) < (x, y)` is `a < x OR (a = x AND b < y)`, which the server reads as a range.
pub(super) fn expand_row(target: &Target) -> Option<Replacement> {
    let Test::Compare(operator, values) = target.test else { return None };
    let (columns, values) = (items(bracketed(target.subject)?), items(bracketed(values)?));
    let strict = match operator {
        Operator::AtMost => Operator::Less,
        Operator::AtLeast => Operator::Greater,
        strict => strict,
    };
    let is_plain = |(column, value): &(&Span, &Span)| {
        target.model.column(column).is_some() && (value.len() == 1 || integer(value).is_some())
    };
    let pairs: Vec<_> = columns.iter().zip(&values).collect();
    let (last, before) = pairs.split_last()?;
    let compare = |(column, value): &(&Span, &Span), operator: Operator| {
        format!("{} {} {}", text(column), operator.symbol(), text(value))
    };
    let sql = before.iter().rev().fold(compare(last, operator), |rest, pair| {
        format!("({} OR ({} AND {rest}))", compare(pair, strict), compare(pair, Operator::Equal))
    });
    pairs.iter().all(is_plain).then(|| target.replaced_by(sql))
}

/// Quotes the numbers that a string column must equal. A range is left, as text sorts otherwise.
pub(super) fn quote_numbers(target: &Target) -> Option<Replacement> {
    let test = target.test.map(|value| match integer(value) {
        // Any text that starts with no digit equals 0, and a long number equals its neighbours.
        Some(number @ 1..1_000_000_000_000_000) if text(value) == number.to_string() => {
            Some(format!("'{number}'"))
        }
        _ => string(value).map(|_| text(value).to_owned()),
    })?;
    // BINARY pads its values with zero bytes, which a number ignores and a string does not.
    if !test.is_equality() || target.definition.data_type == "binary" {
        return None;
    }
    let caveat =
        "In quotes a number matches only its own spelling: '007' and '7x' equal 7, not '7'.";
    Some(Replacement {
        caveat: Some(caveat),
        ..target.replaced_by(format!("{} {test}", target.column))
    })
}

/// Floating-point columns are left alone, since moving a term changes how it is rounded.
fn arithmetic(target: &Target) -> Option<String> {
    let (subject, column) = (target.subject, target.definition);
    let is_integer = column.kind == ColumnKind::Integer;
    let at = outermost(subject).skip(1).find(|&at| subject[at].is_any(&["+", "-", "*", "/"]))?;
    let (left, sign, right) = (&subject[..at], &*subject[at].text, &subject[at + 1..]);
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
                Operator::Equal | Operator::Same => return None,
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
    let test = target.test.map(|value| is_text(without_escape(value)).then(|| text(value)))?;
    (ignores_case && target.is_column(column)).then(|| format!("{} {test}", target.column))
}

/// Whether a value is made of plain strings, and so is compared in the column's collation.
fn is_text(value: Span) -> bool {
    match call(value, &CASE_FUNCTIONS).or_else(|| call(value, &["concat"])) {
        Some(arguments) => arguments.into_iter().all(is_text),
        None => string(value).is_some(),
    }
}

/// `LEFT(c, 3) = 'abc'` is `c LIKE 'abc%'`, if the value fills the length and ends in no padding.
fn prefix(target: &Target) -> Option<String> {
    let length = text_collation(target).and(target.prefix_length())?;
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
    let definition = target.definition;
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
            let test = target.test.map(|value| Some(day(value)?.start))?;
            passes(&value::moment(default)?.start, &test)?
        }
        _ => {
            target.test.is_equality().then_some(text_collation(target)?)?;
            let (default, test) = (word(default)?, target.test.map(|value| word(value))?);
            // Whether words that differ only in case are equal is the collation's secret.
            let unsure = |value: &&&str| **value != default && value.eq_ignore_ascii_case(default);
            (!test.values().iter().any(unsure)).then_some(passes(&default, &test)?)?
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
        Test::Like(_) | Test::IsNull | Test::IsNotNull => None,
    }
}

/// A string that no collation takes for another, but for its case.
fn word(span: Span<'_>) -> Option<&str> {
    string(span).filter(|word| word.bytes().all(|byte| byte.is_ascii_graphic()))
}

/// `None` unless the column holds characters.
fn text_collation<'a>(target: &Target<'a>) -> Option<&'a str> {
    let column = target.definition;
    if column.is_string() { column.collation.as_deref() } else { None }
}
