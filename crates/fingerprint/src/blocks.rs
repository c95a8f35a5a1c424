//! Looks at sixteen bytes at a time. Names and strings are short, so a loop over their bytes
//! spends most of its time on mispredicting where they end.

use wide::u8x16;

const WIDTH: usize = 16;

/// Where the run of name bytes that starts at `at` ends.
#[inline(always)]
pub(crate) fn word_end(text: &[u8], at: usize) -> usize {
    let others = |block: u8x16| {
        let is_letter = within(block | u8x16::splat(0x20), b'a', b'z');
        let is_word =
            is_letter | within(block, b'0', b'9') | equals(block, b'_') | equals(block, b'$');
        // A mask is made of the top bits, so bytes from 0x80 up count as they are.
        !(is_word | block).to_bitmask() & 0xffff
    };
    find(text, at, others, |byte| !is_word_byte(byte))
}

/// Where the run of digits that starts at `at` ends.
#[inline(always)]
pub(crate) fn digits_end(text: &[u8], at: usize) -> usize {
    let others = |block| !within(block, b'0', b'9').to_bitmask() & 0xffff;
    find(text, at, others, |byte| !byte.is_ascii_digit())
}

/// Where `first` or `second` next stands, or the end of the text.
#[inline(always)]
pub fn next_of(text: &[u8], at: usize, first: u8, second: u8) -> usize {
    let matches = |block| (equals(block, first) | equals(block, second)).to_bitmask();
    find(text, at, matches, |byte| byte == first || byte == second)
}

/// Where the next line break stands, or the end of the text.
#[inline(always)]
pub fn next_line_break(text: &[u8], at: usize) -> usize {
    find_far(text, at, |block| equals(block, b'\n').to_bitmask(), |byte| byte == b'\n')
}

/// Where a quote, a digit or a slash next stands, or the end of the text.
#[inline(always)]
pub(crate) fn next_literal(text: &[u8], at: usize) -> usize {
    let starts = |block| {
        (within(block, b'/', b'9') | equals(block, b'\'') | equals(block, b'"')).to_bitmask()
    };
    find_far(text, at, starts, |byte| matches!(byte, b'/'..=b'9' | b'\'' | b'"'))
}

/// Whether it has a `;`, a `:`, a `[` or a NUL.
#[inline(always)]
pub(crate) fn has_rare_byte(text: &[u8]) -> bool {
    let rare =
        |block| (within(block, b':', b';') | equals(block, b'[') | equals(block, 0)).to_bitmask();
    find(text, 0, rare, |byte| b":;[\0".contains(&byte)) < text.len()
}

/// Appends the first `length` bytes of `text` in lower case.
#[inline(always)]
pub(crate) fn extend_lower(out: &mut Vec<u8>, text: &[u8], length: usize) {
    let end = out.len() + length;
    let mut copied = 0;
    while copied < length {
        let Some(block) = block_at(text, copied) else {
            return out.extend(text[copied..length].iter().map(u8::to_ascii_lowercase));
        };
        out.extend_from_slice(&(block | within(block, b'A', b'Z') & u8x16::splat(0x20)).to_array());
        copied += WIDTH;
    }
    out.truncate(end);
}

/// Whether a byte can be part of a bare name.
#[inline(always)]
pub fn is_word_byte(byte: u8) -> bool {
    static IS_WORD: [bool; 256] = {
        let mut table = [false; 256];
        let mut byte = 0;
        while byte < 256 {
            table[byte] = matches!(byte as u8, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | 0x80..);
            byte += 1;
        }
        table
    };
    IS_WORD[usize::from(byte)]
}

/// For what is some blocks away: with four to a step, the number of steps is easier to foresee.
#[inline(always)]
fn find_far(
    text: &[u8],
    mut at: usize,
    in_block: impl Fn(u8x16) -> u32,
    is_match: impl Fn(u8) -> bool,
) -> usize {
    while let Some(blocks) = text.get(at..).and_then(<[u8]>::first_chunk::<{ 4 * WIDTH }>) {
        let masks = blocks.as_chunks().0.iter().map(|&block| in_block(u8x16::from_array(block)));
        match masks.rfold(0, |all: u64, mask| all << WIDTH | u64::from(mask)) {
            0 => at += blocks.len(),
            mask => return at + mask.trailing_zeros() as usize,
        }
    }
    find(text, at, in_block, is_match)
}

#[inline(always)]
fn find(
    text: &[u8],
    mut at: usize,
    in_block: impl Fn(u8x16) -> u32,
    is_match: impl Fn(u8) -> bool,
) -> usize {
    while let Some(block) = block_at(text, at) {
        match in_block(block) {
            0 => at += WIDTH,
            mask => return at + mask.trailing_zeros() as usize,
        }
    }
    let rest = text.get(at..).unwrap_or_default();
    if let Some(&last) = text.last_chunk() {
        let mask = in_block(u8x16::from_array(last)) >> (WIDTH - rest.len());
        return if mask == 0 { text.len() } else { at + mask.trailing_zeros() as usize };
    }
    rest.iter().position(|&byte| is_match(byte)).map_or(text.len(), |distance| at + distance)
}

#[inline(always)]
fn block_at(text: &[u8], at: usize) -> Option<u8x16> {
    text.get(at..)?.first_chunk().copied().map(u8x16::from_array)
}

#[inline(always)]
fn equals(block: u8x16, byte: u8) -> u8x16 {
    block.simd_eq(u8x16::splat(byte))
}

#[inline(always)]
fn within(block: u8x16, low: u8, high: u8) -> u8x16 {
    block.max(u8x16::splat(low)).min(u8x16::splat(high)).simd_eq(block)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn far_searches_find_the_first_match_at_any_distance() {
        for length in 0..200 {
            let mut text = vec![b'Q'; length];
            assert_eq!([next_line_break(&text, 0), next_literal(&text, 0)], [length; 2]);
            for at in (0..length).rev() {
                text[at] = b'\n';
                assert_eq!(next_line_break(&text, at / 3), at);
                text[at] = b'5';
                assert_eq!(next_literal(&text, at / 3), at);
            }
        }
    }

    #[test]
    fn blocks_agree_with_single_bytes() {
        for byte in 0..=u8::MAX {
            for at in 0..40 {
                let mut text = [b'Q'; 40];
                text[at] = byte;
                assert_eq!(word_end(&text, 0), if is_word_byte(byte) { 40 } else { at });
                assert_eq!(
                    next_of(&text, 0, b'\'', b'\\'),
                    if b"'\\".contains(&byte) { at } else { 40 }
                );
                let starts_literal = byte.is_ascii_digit() || b"'\"/".contains(&byte);
                assert_eq!(next_literal(&text, 0), if starts_literal { at } else { 40 });
                assert_eq!(has_rare_byte(&text), b":;[\0".contains(&byte));
                let mut digits = [b'7'; 40];
                digits[at] = byte;
                assert_eq!(digits_end(&digits, 0), if byte.is_ascii_digit() { 40 } else { at });
                let mut lower = vec![b'X'];
                extend_lower(&mut lower, &text, at + 1);
                assert_eq!(lower[1..], text[..=at].to_ascii_lowercase());
            }
        }
    }
}
