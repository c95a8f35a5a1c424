//! Unsigned integers in seven-bit groups, the lowest first (LEB128).

#[inline]
pub(crate) fn write(bytes: &mut Vec<u8>, value: impl Into<u128>) {
    let mut value = value.into();
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
}

/// Takes one integer off the front. `None` if there is none, or if it does not fit `T`.
#[inline(always)]
pub(crate) fn read<T: TryFrom<u128>>(bytes: &mut &[u8]) -> Option<T> {
    let first = *bytes.split_off_first()?;
    let value = if first < 0x80 { first.into() } else { read_rest(bytes, first)? };
    value.try_into().ok()
}

fn read_rest(bytes: &mut &[u8], first: u8) -> Option<u128> {
    let mut value = u128::from(first & 0x7f);
    for shift in (7..u128::BITS).step_by(7) {
        let byte = *bytes.split_off_first()?;
        value |= u128::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}
