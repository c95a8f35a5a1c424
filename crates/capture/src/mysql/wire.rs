//! The protocol's basic types.

use nom::bytes::complete::{take, take_till};
use nom::number::complete::{le_u8, le_u16, le_u24, le_u64};
use nom::{IResult, Parser};

pub(super) type Parsed<'a, T> = IResult<&'a [u8], T, ()>;

pub(super) const MALFORMED: nom::Err<()> = nom::Err::Error(());

/// A length-encoded integer.
#[inline]
pub(super) fn integer(input: &[u8]) -> Parsed<'_, u64> {
    let (rest, first) = le_u8(input)?;
    match first {
        0..=0xfa => Ok((rest, first.into())),
        0xfc => le_u16.map(u64::from).parse(rest),
        0xfd => le_u24.map(u64::from).parse(rest),
        0xfe => le_u64(rest),
        _ => Err(MALFORMED),
    }
}

/// A string after its length-encoded length.
#[inline]
pub(super) fn string(input: &[u8]) -> Parsed<'_, &[u8]> {
    let (rest, length) = integer(input)?;
    take(usize::try_from(length).map_err(|_| MALFORMED)?)(rest)
}

/// A string after a length of one byte.
pub(super) fn short_string(input: &[u8]) -> Parsed<'_, &[u8]> {
    let (rest, length) = le_u8(input)?;
    take(length)(rest)
}

/// A string up to a NUL, or to the end of the packet.
pub(super) fn terminated(input: &[u8]) -> Parsed<'_, &[u8]> {
    let (rest, text) = take_till(|byte| byte == 0)(input)?;
    Ok((rest.get(1..).unwrap_or_default(), text))
}

#[inline]
pub(super) fn length([low, middle, high]: [u8; 3]) -> usize {
    u32::from_le_bytes([low, middle, high, 0]) as usize
}
