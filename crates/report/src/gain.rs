//! What a piece of advice is expected or known to gain, in words.

use slowlens_advisor::{Basis, IndexAdvice, InsertTime, Rewrite};

use crate::units;

/// Like `from 300k rows read per call to 12, about 6.2MB, estimated`.
pub fn index_gain(index: &IndexAdvice) -> String {
    let time = seconds(index.seconds_before, index.seconds_after);
    let size =
        index.size_bytes.map(|bytes| format!("about {} on disk", units::bytes(bytes as f64)));
    sentence(
        [rows(index.rows_before, index.rows_after), time, size, index.insert_time.map(inserts)],
        index.basis,
    )
}

pub fn rewrite_gain(rewrite: &Rewrite) -> String {
    let time = seconds(rewrite.seconds_before, rewrite.seconds_after);
    match [rows(rewrite.rows_before, rewrite.rows_after), time] {
        [None, None] => "less work, by an estimate".to_owned(),
        parts => sentence(parts, rewrite.basis),
    }
}

/// A sentence with a space after it, for a change that is given once for several databases.
pub fn tenants(databases: &[String]) -> String {
    const NAMED: usize = 5;
    let more = match databases.len().saturating_sub(NAMED) {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    match databases.len() {
        0 | 1 => String::new(),
        all => format!(
            "The same goes for {all} databases, which the migration covers: {}{more}. ",
            databases[..all.min(NAMED)].join(", ")
        ),
    }
}

/// Nothing where the gain lies in how the rows are read, and not in their number.
fn rows(before: Option<u64>, after: Option<u64>) -> Option<String> {
    let is_fewer = after? * 10 < before? * 9;
    let [before, after] = [before?, after?].map(|rows| units::count(rows as f64));
    is_fewer.then(|| format!("from {before} rows read per call to {after}"))
}

fn seconds(before: Option<f64>, after: Option<f64>) -> Option<String> {
    Some(format!("from {} to {}", units::seconds(before?), units::seconds(after?)))
}

/// To the nearest 5%, which is as well as it can be timed.
fn inserts(time: InsertTime) -> String {
    match ((time.seconds_after / time.seconds_before - 1.0) * 20.0).round() * 5.0 {
        percent @ 5.0.. => format!("bulk inserts about {percent}% slower"),
        _ => "no measurable cost to inserts".into(),
    }
}

fn sentence(parts: impl IntoIterator<Item = Option<String>>, basis: Basis) -> String {
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    if parts.is_empty() {
        format!("{basis} to help")
    } else {
        format!("{}, {basis}", parts.join(", "))
    }
}
