//! Readers that turn the bytes of a log into events. They never aggregate.
//!
//! Slow and general logs can be huge, and are read in chunks through [`ChunkParser`]. Table exports,
//! plain statements and binary log text are read from start to end by one thread.

mod account;
mod banner;
pub mod binlog;
mod chunked;
mod clock;
mod decimal;
mod filler;
mod format;
pub mod general;
mod lines;
mod quotes;
pub mod slow;
pub mod statements;
pub mod table;
mod text;

pub use chunked::{ChunkParser, LogContext};
pub use clock::LogTime;
pub use format::LogFormat;
