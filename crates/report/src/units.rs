//! Figures as people read them: about three digits and a unit.

use jiff::Timestamp;
use slowlens_core::Unit;

/// A value of any metric. For a flag, it is a number of events.
pub fn figure(unit: Unit, value: f64) -> String {
    match unit {
        Unit::Seconds => seconds(value),
        Unit::Bytes => bytes(value),
        Unit::Count | Unit::Flag | Unit::Number => count(value),
    }
}

/// Like `731`, `0.4`, `12.3k` or `4.9M`.
pub fn count(value: f64) -> String {
    scaled(value, &["", "k", "M", "G", "T", "P", "E"])
}

/// Like [`count`], but a small figure keeps two digits: `0.0031`.
pub fn rate(value: f64) -> String {
    match value {
        0.0 | 1.0.. => count(value),
        ..0.000_005 => "<0.00001".to_owned(),
        _ => format!("{value:.*}", (1.0 - value.log10().floor()).min(5.0) as usize),
    }
}

/// Like `512B` or `1.5MB`, in powers of 1000.
pub fn bytes(value: f64) -> String {
    scaled(value, &["B", "kB", "MB", "GB", "TB", "PB", "EB"])
}

/// Like `87µs`, `1.9ms`, `23.1s`, `18m 43s` or `4h 14m`.
pub fn seconds(value: f64) -> String {
    let split = |whole: f64, per_large: u64| {
        (whole.round() as u64 / per_large, whole.round() as u64 % per_large)
    };
    if value == 0.0 {
        "0s".to_owned()
    } else if value < 59.95 {
        scaled(value * 1e6, &["µs", "ms", "s"])
    } else if value < 3599.5 {
        let (minutes, seconds) = split(value, 60);
        format!("{minutes}m {seconds:02}s")
    } else if value < 48.0 * 3600.0 {
        let (hours, minutes) = split(value / 60.0, 60);
        format!("{hours}h {minutes:02}m")
    } else {
        let (days, hours) = split(value / 3600.0, 24);
        format!("{days}d {hours:02}h")
    }
}

/// A share from 0 to 1, like `81.4%`. It is never rounded to nothing or to everything.
pub fn percent(share: f64) -> String {
    match share {
        0.0 => "0%".to_owned(),
        ..0.0005 => "<0.1%".to_owned(),
        1.0.. => "100%".to_owned(),
        _ => format!("{:.1}%", (share * 100.0).min(99.9)),
    }
}

/// Like `1 query` or `2.1M queries`.
pub fn counted(number: u64, one: &str, many: &str) -> String {
    format!("{} {}", count(number as f64), if number == 1 { one } else { many })
}

/// Like `2026-01-15 09:00 to 10:00 UTC`, with seconds if it is short and both dates if they differ.
pub fn period(first: Timestamp, last: Timestamp) -> String {
    let clock = if last.as_second() - first.as_second() < 600 { "%H:%M:%S" } else { "%H:%M" };
    let date = |time: Timestamp| time.strftime("%Y-%m-%d ").to_string();
    let start = format!("{}{}", date(first), first.strftime(clock));
    if first == last {
        return format!("{start} UTC");
    }
    let end_date = if date(first) == date(last) { String::new() } else { date(last) };
    format!("{start} to {end_date}{} UTC", last.strftime(clock))
}

fn scaled(mut value: f64, suffixes: &[&str]) -> String {
    let mut step = 0;
    while value >= 999.5 && step + 1 < suffixes.len() {
        (value, step) = (value / 1000.0, step + 1);
    }
    let digits = match value {
        0.0 | 99.95.. => format!("{value:.0}"),
        ..0.05 => "<0.1".to_owned(),
        _ => format!("{value:.1}"),
    };
    format!("{}{}", digits.strip_suffix(".0").unwrap_or(&digits), suffixes[step])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_carries_into_the_next_unit() {
        let values = [
            0.0,
            0.000_087,
            0.000_999_6,
            0.0019,
            23.12,
            59.96,
            1123.0,
            3599.6,
            15_240.0,
            200_000.0,
        ];
        let expected = [
            "0s", "87µs", "1ms", "1.9ms", "23.1s", "1m 00s", "18m 43s", "1h 00m", "4h 14m",
            "2d 08h",
        ];
        assert_eq!(values.map(seconds), expected);
        assert_eq!(
            [0.0, 0.01, 0.4, 731.0, 999.6, 4_940_000.0].map(count),
            ["0", "<0.1", "0.4", "731", "1k", "4.9M"]
        );
        assert_eq!(
            [0.0, 1e-6, 0.814, 0.99999, 1.0].map(percent),
            ["0%", "<0.1%", "81.4%", "99.9%", "100%"]
        );
    }
}
