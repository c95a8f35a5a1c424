//! Where the reading of a growing file stood.

use crate::UnixMicros;

/// Lets a follower go on where it stopped, without reading the file again.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Bookmark {
    /// Where the first entry starts that has not been handed on. `None` for a general log, whose
    /// statements cannot be understood without the logins before them.
    pub done_bytes: Option<u64>,
    pub read_bytes: u64,
    /// A hash of the last bytes that were read, by which the file is known under any name.
    pub check: u32,
    pub database: Vec<u8>,
    pub made: UnixMicros,
}
