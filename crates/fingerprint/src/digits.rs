//! Merges names that differ only in their digits, such as the tables of a sharded schema.

use crate::is_word_byte;

/// Whether `orders_001` and `orders_002` are two names or one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum NameDigits {
    #[default]
    Keep,
    Fold,
}

/// Replaces `folded` with a fingerprint in which each run of digits is `?`. It works on the
/// fingerprint, whose only digits are those of names, so stored classes can be folded too.
pub fn fold_digits(fingerprint: &[u8], folded: &mut Vec<u8>) {
    const FUNCTIONS: [&[u8]; 7] = [b"md5", b"sha1", b"sha2", b"crc32", b"log2", b"log10", b"atan2"];
    folded.clear();
    for word in fingerprint.chunk_by(|&a, &b| is_word_byte(a) == is_word_byte(b)) {
        for run in word.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
            let folds = run[0].is_ascii_digit() && !FUNCTIONS.contains(&word);
            folded.extend_from_slice(if folds { b"?" } else { run });
        }
    }
}
