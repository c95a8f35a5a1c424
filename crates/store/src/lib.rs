//! Keeps the statistics of logs in SQLite, by the minute, and makes digests of them.
//! The store keeps sums and samples, never events, and formats no output.

mod advice;
mod dictionary;
mod error;
mod ingest;
mod progress;
mod read;
mod slice;
mod store;
mod transaction;
mod varint;

pub use advice::KeptAdvice;
pub use error::Error;
pub use ingest::{Ingest, Ingested};
pub use store::Store;
