//! Keeps the statistics of logs in SQLite, and makes digests of them. The store formats no output.
//!
//! Figures are written by the minute, and later summed into hours and days so that long ranges stay
//! quick. Each write commits its figures together with the hashes of their events, which is what
//! makes an event count once.

mod advice;
mod annotations;
mod catalog;
mod codec;
mod compare;
mod contents;
mod error;
mod ingest;
mod prune;
mod read;
mod review;
mod roll_up;
mod slice;
mod state;
mod store;
mod varint;

pub use advice::KeptAdvice;
pub use annotations::Annotation;
pub use compare::Sides;
pub use contents::{Interrupter, Names};
pub use error::Error;
pub use ingest::{Ingest, Ingested};
pub use prune::{Pruned, Pruning};
pub use store::Store;

const MINUTE: i64 = 60;
const HOUR: i64 = 3600;
const DAY: i64 = 86_400;
