//! Unsigned integers in seven-bit groups, the lowest first (LEB128).

pub(crate) fn write(bytes: &mut Vec<u8>, value: impl Into<u128>) {
    let mut value = value.into();
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
}

/// Takes one integer off the front. `None` if there is none, or if it does not fit `T`.
#[inline]
pub(crate) fn read<T: TryFrom<u128>>(bytes: &mut &[u8]) -> Option<T> {
    let mut value = 0_u128;
    for shift in (0..u128::BITS).step_by(7) {
        let byte = *bytes.split_off_first()?;
        value |= u128::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return value.try_into().ok();
        }
    }
    None
}
