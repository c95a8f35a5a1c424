//! What a piece of advice is expected or known to gain, in words.

use slowlens_advisor::{Basis, IndexAdvice, Rewrite};

use crate::units;

/// Like `from 300k rows read per call to 12, about 6.2MB, estimated`.
pub fn index_gain(index: &IndexAdvice) -> String {
    let times = index.seconds_before.zip(index.seconds_after);
    let time = times.map(|(before, after)| {
        format!("from {} to {}", units::seconds(before), units::seconds(after))
    });
    let size =
        index.size_bytes.map(|bytes| format!("about {} on disk", units::bytes(bytes as f64)));
    sentence([rows(index.rows_before, index.rows_after), time, size], index.basis)
}

pub fn rewrite_gain(rewrite: &Rewrite) -> String {
    sentence([rows(rewrite.rows_before, rewrite.rows_after)], rewrite.basis)
}

fn rows(before: Option<u64>, after: Option<u64>) -> Option<String> {
    let [before, after] = [before?, after?].map(|rows| units::count(rows as f64));
    Some(format!("from {before} rows read per call to {after}"))
}

fn sentence(parts: impl IntoIterator<Item = Option<String>>, basis: Basis) -> String {
    parts.into_iter().flatten().chain([basis.to_string()]).collect::<Vec<_>>().join(", ")
}
