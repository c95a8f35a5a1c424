//! Figures in at most seven characters.

/// Like `16us`, `502ms` or `5s`.
pub(super) fn time(seconds: f64) -> String {
    match seconds {
        ..=0.0 => "0".to_owned(),
        ..0.001 => format!("{}us", (seconds * 1e6 + 1e-6).trunc()),
        ..1.0 => format!("{:.0}ms", seconds * 1e3),
        _ => format!("{seconds:.0}s"),
    }
}

/// Like `84`, `16.80` or `5.41k`, where `k` stands for `base`.
pub(super) fn short(mut figure: f64, base: f64) -> String {
    let mut units = ["", "k", "M", "G", "T", "P", "E"].as_slice();
    while figure >= base && units.len() > 1 {
        (figure, units) = (figure / base, &units[1..]);
    }
    if units[0].is_empty() && figure.fract() == 0.0 {
        return figure.to_string();
    }
    format!("{figure:.2}{}", units[0])
}
