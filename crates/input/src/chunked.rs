//! What a log's reader must offer for its chunks to be parsed side by side.

use slowlens_core::{NameDigits, Remarks, Sink};

/// The costly step, of which each thread has its own. What it finds at an offset depends only on
/// the bytes from there on, so any thread can parse any chunk.
pub trait ChunkParser {
    type Context: LogContext;
    /// What it found in a chunk.
    type Parsed: Default;

    fn new(digits: NameDigits) -> Self;

    /// A good place to cut a chunk: most likely the start of an entry, with its first lines in
    /// view. A wrong guess costs time and never changes the result.
    fn last_entry_start(bytes: &[u8]) -> Option<usize>;

    /// Finds what starts before `stop`, and returns where the next thing starts. That is short of
    /// `stop` if the last entry cannot be judged without more bytes. `is_complete` says that the
    /// input ends with `bytes`.
    fn parse(&mut self, bytes: &[u8], stop: usize, is_complete: bool) -> usize;

    /// What the last `parse` found. It may be swapped for any other.
    fn parsed(&mut self) -> &mut Self::Parsed;

    /// Hands on what was found in `bytes`, which start at `offset_bytes` of the input. Chunks must
    /// come here in order.
    fn emit(
        parsed: &Self::Parsed,
        context: &mut Self::Context,
        bytes: &[u8],
        offset_bytes: u64,
        sink: &mut dyn Sink,
    );

    /// Where the statement starts, of the unfinished entry that `bytes` start with.
    fn statement_start(&mut self, bytes: &[u8]) -> Option<usize>;

    /// Whether bytes that start with an entry stop where a server stops after writing one.
    fn ends_whole(bytes: &[u8]) -> bool;
}

/// What entries inherit from earlier ones, such as the current database.
pub trait LogContext: Send {
    /// Whether there has been text, and no trace of this kind of log in it.
    fn seems_foreign(&self) -> bool;

    /// The current database, if that is all that a later entry needs from the earlier ones.
    fn database(&self) -> Option<&[u8]>;

    /// Those of this file so far.
    fn remarks(&self) -> &Remarks;

    /// Ends a file.
    fn finish(&mut self) -> Remarks;
}
