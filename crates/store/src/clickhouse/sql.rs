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
    combined(conditions, " OR ", [FALSE, TRUE])
}

pub(super) fn all(conditions: impl IntoIterator<Item = impl Display>) -> String {
    combined(conditions, " AND ", [TRUE, FALSE])
}

/// Constants are worked out here, since one among its conditions makes an old server read past its index.
fn combined(
    conditions: impl IntoIterator<Item = impl Display>,
    sign: &str,
    [neutral, decisive]: [&str; 2],
) -> String {
    let conditions = conditions.into_iter().map(|condition| condition.to_string());
    match &conditions.filter(|condition| condition != neutral).collect::<Vec<_>>()[..] {
        [] => neutral.to_owned(),
        open if open.iter().any(|condition| condition == decisive) => decisive.to_owned(),
        open => {
            format!("({})", joined(open.iter().map(|condition| format!("({condition})")), sign))
        }
    }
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
