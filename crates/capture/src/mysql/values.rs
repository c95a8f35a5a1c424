//! The values of the binary protocol, and their literals in SQL.

use std::fmt::{self, Write};

use nom::Parser;
use nom::bytes::complete::take;
use nom::number::complete::{le_f32, le_f64, le_u8};
use slowlens_core::SqlBuffer;

use super::wire::{self, MALFORMED, Parsed};

/// A statement can have no more, and no client adds as many attributes.
const MAX_PARAMETERS: usize = 1 << 17;

#[derive(Clone, Copy, Debug)]
pub(super) struct ParameterType {
    code: u8,
    unsigned: bool,
}

#[derive(Debug)]
pub(super) enum BoundValue<'a> {
    /// Written as it is.
    Bare(&'a [u8]),
    Signed(i64),
    Unsigned(u64),
    Float(f32),
    Double(f64),
    /// These three hold their fields as sent, which leaves out zeros at the end.
    Date(&'a [u8]),
    DateTime(&'a [u8]),
    Time(&'a [u8]),
    Bytes(&'a [u8]),
}

/// Reads `count` types into `types`, which stays as it is if they are malformed.
pub(super) fn types<'a>(
    input: &'a [u8],
    count: usize,
    named: bool,
    types: &mut Vec<ParameterType>,
) -> Parsed<'a, ()> {
    let one = |input: &'a [u8]| -> Parsed<'a, ParameterType> {
        let (rest, (code, flags)) = (le_u8, le_u8).parse(input)?;
        let rest = if named { wire::string(rest)?.0 } else { rest };
        Ok((rest, ParameterType { code, unsigned: flags & 0x80 != 0 }))
    };
    if count > MAX_PARAMETERS {
        return Err(MALFORMED);
    }
    (0..count).try_fold(input, |rest, _| one(rest).map(|(rest, _)| rest))?;
    types.clear();
    let mut rest = input;
    for _ in 0..count {
        let (after, kind) = one(rest)?;
        types.push(kind);
        rest = after;
    }
    Ok((rest, ()))
}

pub(super) fn is_null(bitmap: &[u8], index: usize) -> bool {
    bitmap.get(index / 8).is_some_and(|byte| byte >> (index % 8) & 1 != 0)
}

/// Passes the attributes that stand before a query's text.
pub(super) fn skip_attributes(body: &[u8]) -> Parsed<'_, ()> {
    let (rest, (count, _sets)) = (wire::integer, wire::integer).parse(body)?;
    let count = usize::try_from(count).map_err(|_| MALFORMED)?;
    let (rest, (nulls, _has_types)) = (take(count.div_ceil(8)), le_u8).parse(rest)?;
    let mut kinds = Vec::new();
    let (mut rest, ()) = types(rest, count, true, &mut kinds)?;
    for (_, &kind) in kinds.iter().enumerate().filter(|(index, _)| !is_null(nulls, *index)) {
        (rest, _) = value(rest, kind)?;
    }
    Ok((rest, ()))
}

pub(super) fn value(input: &[u8], kind: ParameterType) -> Parsed<'_, BoundValue<'_>> {
    let integer = |width: usize| {
        let (rest, bytes) = take(width)(input)?;
        let (bits, spare) = (u64::from_le_bytes(padded(bytes)), 64 - 8 * width);
        let signed = BoundValue::Signed((bits << spare) as i64 >> spare);
        Ok((rest, if kind.unsigned { BoundValue::Unsigned(bits) } else { signed }))
    };
    // The codes are those of the server's `enum_field_types`.
    match kind.code {
        1 => integer(1),
        2 | 13 => integer(2),
        3 | 9 => integer(4),
        8 => integer(8),
        4 => le_f32.map(BoundValue::Float).parse(input),
        5 => le_f64.map(BoundValue::Double).parse(input),
        6 => Ok((input, BoundValue::NULL)),
        10 => wire::short_string.map(BoundValue::Date).parse(input),
        7 | 12 => wire::short_string.map(BoundValue::DateTime).parse(input),
        11 => wire::short_string.map(BoundValue::Time).parse(input),
        0 | 246 => wire::string.map(decimal).parse(input),
        15..=20 | 242..=255 => wire::string.map(BoundValue::Bytes).parse(input),
        _ => Err(MALFORMED),
    }
}

/// A client may send any text as a decimal, and only a number is safe without quotes.
fn decimal(text: &[u8]) -> BoundValue<'_> {
    let digits = text.strip_prefix(b"-").unwrap_or(text);
    let is_digits = |part: &[u8]| !part.is_empty() && part.iter().all(u8::is_ascii_digit);
    match digits.splitn(2, |&byte| byte == b'.').all(is_digits) {
        true => BoundValue::Bare(text),
        false => BoundValue::Bytes(text),
    }
}

fn padded<const N: usize>(bytes: &[u8]) -> [u8; N] {
    std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0))
}

impl BoundValue<'_> {
    pub const NULL: Self = Self::Bare(b"NULL");

    pub fn write(&self, sql: &mut SqlBuffer) {
        // Writing to the buffer cannot fail.
        let _ = self.format(&mut LiteralWriter(sql));
    }

    fn format(&self, out: &mut LiteralWriter<'_>) -> fmt::Result {
        match *self {
            Self::Bare(text) => out.0.extend(text),
            Self::Signed(number) => write!(out, "{number}")?,
            Self::Unsigned(number) => write!(out, "{number}")?,
            Self::Float(number) if number.is_finite() => write!(out, "{number:?}")?,
            Self::Double(number) if number.is_finite() => write!(out, "{number:?}")?,
            // SQL has no literal for these.
            Self::Float(number) => write!(out, "'{number}'")?,
            Self::Double(number) => write!(out, "'{number}'")?,
            Self::Date(fields) | Self::DateTime(fields) => {
                let [low, high, month, day, hour, minute, second, micros @ ..] =
                    padded::<11>(fields);
                write!(out, "'{:04}-{month:02}-{day:02}", u16::from_le_bytes([low, high]))?;
                if matches!(self, Self::DateTime(_)) {
                    out.write_char(' ')?;
                    out.clock(hour.into(), minute, second, micros)?;
                }
                out.write_char('\'')?;
            }
            Self::Time(fields) => {
                let [negative, a, b, c, d, hour, minute, second, micros @ ..] =
                    padded::<12>(fields);
                let hours = u64::from(u32::from_le_bytes([a, b, c, d])) * 24 + u64::from(hour);
                out.write_str(if negative == 0 { "'" } else { "'-" })?;
                out.clock(hours, minute, second, micros)?;
                out.write_char('\'')?;
            }
            Self::Bytes(bytes) if str::from_utf8(bytes).is_ok() => out.string(bytes),
            Self::Bytes(bytes) => out.hex(bytes),
        }
        Ok(())
    }
}

struct LiteralWriter<'a>(&'a mut SqlBuffer);

impl Write for LiteralWriter<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.extend(text.as_bytes());
        Ok(())
    }
}

impl LiteralWriter<'_> {
    fn clock(&mut self, hours: u64, minute: u8, second: u8, micros: [u8; 4]) -> fmt::Result {
        write!(self, "{hours:02}:{minute:02}:{second:02}")?;
        match u32::from_le_bytes(micros) {
            0 => Ok(()),
            micros => write!(self, ".{micros:06}"),
        }
    }

    /// A quote is doubled, so that the string ends in the same place in every SQL mode.
    fn string(&mut self, mut text: &[u8]) {
        self.0.extend(b"'");
        while let Some(at) = memchr::memchr3(b'\'', b'\\', 0, text) {
            self.0.extend(&text[..at]);
            self.0.extend(match text[at] {
                b'\'' => b"''",
                b'\\' => b"\\\\",
                _ => b"\\0",
            });
            text = &text[at + 1..];
        }
        self.0.extend(text);
        self.0.extend(b"'");
    }

    fn hex(&mut self, bytes: &[u8]) {
        self.0.extend(b"0x");
        for byte in bytes {
            self.0
                .extend(&[byte >> 4, byte & 15].map(|half| b"0123456789ABCDEF"[usize::from(half)]));
        }
    }
}
