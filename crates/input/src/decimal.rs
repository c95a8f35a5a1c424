//! Reads decimal numbers into integers, without passing through floating point.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Decimal {
    Value(u64),
    /// Negative or too large: servers print a counter that wrapped below zero as either.
    OutOfRange,
    NotANumber,
}

/// Reads the number that `text` starts with, times ten to the power of `places`, rounded.
/// Returns it with its length; a space or the end of the text must follow.
#[inline(always)]
pub(crate) fn scaled(text: &[u8], places: u32) -> (Decimal, usize) {
    let (whole, whole_digits) = digits(text);
    let (mut fraction, mut fraction_digits, mut length) = (0, 0, whole_digits);
    if text.get(length) == Some(&b'.') {
        (fraction, fraction_digits) = digits(&text[length + 1..]);
        length += 1 + fraction_digits;
    }
    let is_whole_word = text.get(length).is_none_or(u8::is_ascii_whitespace);
    if is_whole_word
        && (1..=18 - places as usize).contains(&whole_digits)
        && fraction_digits as u32 <= places
    {
        let value =
            whole * POWERS[places as usize] + fraction * POWERS[places as usize - fraction_digits];
        return (Decimal::Value(value), length);
    }
    let word = text.split(u8::is_ascii_whitespace).next().unwrap_or_default();
    (unusual(word, places), word.len())
}

/// A whole word of digits.
#[inline(always)]
pub(crate) fn integer(word: &[u8]) -> Option<u64> {
    match scaled(word, 0) {
        (Decimal::Value(value), length) if length == word.len() => Some(value),
        _ => None,
    }
}

const POWERS: [u64; 10] =
    [1, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000, 1_000_000_000];

/// The value is meaningless past 19 digits.
#[inline(always)]
fn digits(text: &[u8]) -> (u64, usize) {
    let (mut value, mut length) = (0_u64, 0);
    while let Some(digit @ 0..=9) = text.get(length).map(|byte| byte.wrapping_sub(b'0')) {
        value = value.wrapping_mul(10).wrapping_add(digit.into());
        length += 1;
    }
    (value, length)
}

/// Long numbers, more decimals than are kept, signs and exponents.
fn unusual(word: &[u8], places: u32) -> Decimal {
    let point = word.iter().position(|&byte| byte == b'.').unwrap_or(word.len());
    let (whole, fraction) = (&word[..point], word.get(point + 1..).unwrap_or_default());
    if !whole.is_empty() && whole.iter().chain(fraction).all(u8::is_ascii_digit) {
        let kept = whole
            .iter()
            .chain(fraction.iter().chain(std::iter::repeat(&b'0')).take(places as usize));
        let value = kept
            .map(|digit| u64::from(digit - b'0'))
            .try_fold(0_u64, |value, digit| value.checked_mul(10)?.checked_add(digit));
        let rounds_up = fraction.get(places as usize).is_some_and(|&digit| digit >= b'5');
        let value =
            value.filter(|&value| value < 1 << 63).map(|value| value + u64::from(rounds_up));
        return value.map_or(Decimal::OutOfRange, Decimal::Value);
    }
    let number = str::from_utf8(word)
        .ok()
        .and_then(|word| word.parse::<f64>().ok())
        .filter(|number| number.is_finite());
    match number.map(|number| (number * POWERS[places as usize] as f64).round()) {
        Some(value @ 0.0..9e18) => Decimal::Value(value as u64),
        Some(_) => Decimal::OutOfRange,
        None => Decimal::NotANumber,
    }
}

#[cfg(test)]
mod tests {
    use super::Decimal::*;
    use super::*;

    #[test]
    fn numbers_are_scaled_exactly() {
        for (text, places, expected) in [
            ("0.000114  Lock_time", 9, Value(114_000)),
            ("2", 9, Value(2_000_000_000)),
            ("0.0288\r", 6, Value(28_800)),
            ("0.0000000015", 9, Value(2)),
            ("12345678901234", 0, Value(12_345_678_901_234)),
            ("1.2e-05", 9, Value(12_000)),
            ("18446744073709.550781", 9, OutOfRange),
            ("18446744073709551615", 0, OutOfRange),
            ("-1", 0, OutOfRange),
            ("0,5", 9, NotANumber),
            ("NaN", 9, NotANumber),
            ("", 0, NotANumber),
        ] {
            assert_eq!(scaled(text.as_bytes(), places).0, expected, "{text}");
        }
    }
}
