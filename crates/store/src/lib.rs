//! Keeps the statistics of logs in SQLite or ClickHouse, and makes digests of them. The store
//! formats no output.
//!
//! Figures are written by the second, and later summed into hours and days so that long ranges stay
//! quick. Each write commits its figures together with the hashes of their events, which is what
//! makes an event count once.

mod address;
mod advice;
mod annotations;
mod backend;
mod choice;
mod clickhouse;
mod client;
mod compare;
mod contents;
mod copy;
mod error;
mod ingest;
mod pile_ups;
mod plan;
mod prune;
mod retry;
mod review;
mod sqlite;
mod store;
mod window;

pub use address::Address;
pub use advice::KeptAdvice;
pub use compare::Sides;
pub use contents::Interrupter;
pub use copy::{CopiedSource, copy};
pub use error::Error;
pub use ingest::{Ingest, Ingested};
pub use pile_ups::KeptPileUps;
pub use prune::{Pruned, Pruning};
pub use retry::RetryPolicy;
pub use store::Store;

const MINUTE: i64 = 60;
const HOUR: i64 = 3600;
const DAY: i64 = 86_400;
/// In seconds, far from any event and from the limits of the type. Both are whole days.
const EARLIEST: i64 = -LATEST;
const LATEST: i64 = DAY << 24;
