//! The name of a class.

use std::fmt;
use std::str::FromStr;

/// XXH3-64 of a fingerprint's bytes. Users keep ids in tickets and stores, so the hash and the
/// fingerprint's spelling are fixed for good.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ClassId(pub u64);

impl ClassId {
    pub fn of(fingerprint: &[u8]) -> Self {
        Self(xxhash_rust::xxh3::xxh3_64(fingerprint))
    }
}

impl fmt::Display for ClassId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl FromStr for ClassId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_id = text.len() == 16 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        match u64::from_str_radix(text, 16) {
            Ok(id) if is_id => Ok(Self(id)),
            _ => Err("a class id is 16 hex digits"),
        }
    }
}
