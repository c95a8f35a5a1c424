//! Numbers and lists as they appear in sentences.

/// Like `12`, `80,000` or `4.9M`.
pub(crate) fn count(value: f64) -> String {
    match value.round() as u64 {
        whole @ 0..1000 => whole.to_string(),
        whole @ 1000..1_000_000 => format!("{},{:03}", whole / 1000, whole % 1000),
        1_000_000..999_950_000 => format!("{:.1}M", value / 1e6),
        _ => format!("{:.1}B", value / 1e9),
    }
}

/// Like `1 row` or `80,000 rows`.
pub(crate) fn rows(value: f64) -> String {
    format!("{} {}", count(value), if value.round() == 1.0 { "row" } else { "rows" })
}

/// Like `a, b and c`.
pub(crate) fn list(items: &[impl AsRef<str>]) -> String {
    let items: Vec<&str> = items.iter().map(AsRef::as_ref).collect();
    match &items[..] {
        [head @ .., last] if !head.is_empty() => format!("{} and {last}", head.join(", ")),
        _ => items.concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_lists_read_well() {
        let shown = [0.2, 1.0, 999.6, 80_040.0, 4_900_000.0, 2.5e9].map(rows).join("; ");
        assert_eq!(shown, "0 rows; 1 row; 1,000 rows; 80,040 rows; 4.9M rows; 2.5B rows");
        assert_eq!([list(&["a"]), list(&["a", "b", "c"])], ["a", "a, b and c"]);
    }
}
