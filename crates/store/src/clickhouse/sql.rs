//! Pieces of statements. Each takes numbers, or turns its text into digits, so none can be broken out of.

use std::fmt::Display;
use std::ops::Range;

use crate::{DAY, LATEST};

pub(super) const TRUE: &str = "1 = 1";
pub(super) const FALSE: &str = "1 = 0";

pub(super) fn text(text: &str) -> String {
    format!("unhex('{}')", joined(text.bytes().map(|byte| format!("{byte:02x}")), ""))
}

pub(super) fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    joined(items, ",")
}

fn joined(items: impl IntoIterator<Item = impl Display>, sign: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(sign)
}

pub(super) fn among(column: &str, items: impl IntoIterator<Item = impl Display>) -> String {
    match list(items) {
        none if none.is_empty() => FALSE.to_owned(),
        items => format!("{column} IN ({items})"),
    }
}

pub(super) fn any(conditions: impl IntoIterator<Item = impl Display>) -> String {
    match joined(conditions, ") OR (") {
        none if none.is_empty() => FALSE.to_owned(),
        conditions => format!("(({conditions}))"),
    }
}

pub(super) fn all(conditions: impl IntoIterator<Item = impl Display>) -> String {
    Some(joined(conditions, " AND "))
        .filter(|all| !all.is_empty())
        .unwrap_or_else(|| TRUE.to_owned())
}

/// The value that goes with the column's, or zero.
pub(super) fn lookup(column: &str, pairs: impl IntoIterator<Item = (impl Display, u64)>) -> String {
    let (keys, values): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
    match keys.is_empty() {
        true => "toUInt64(0)".to_owned(),
        false => format!("transform({column}, [{}], [{}], toUInt64(0))", list(keys), list(values)),
    }
}

pub(super) fn starts_in(seconds: &Range<i64>) -> String {
    format!("start_seconds >= {} AND start_seconds < {}", seconds.start, seconds.end)
}

/// `%` rounds towards zero, so times are first moved past it by whole steps.
pub(super) fn floor(seconds: &str, step_seconds: i64) -> String {
    format!("({seconds} - ({seconds} + {LATEST}) % toInt64({step_seconds}))")
}

pub(super) fn day_of(seconds: &str) -> String {
    format!("toInt32(intDiv({}, toInt64({DAY})))", floor(seconds, DAY))
}
