//! Each use case once, with its checks, its limits and its errors. The command and the server turn
//! flags and requests into these calls. This crate reads no flag or request, and prints nothing.

pub mod activity;
pub mod advise;
pub mod diff;
pub mod digest;
mod error;
pub mod export;
pub mod follow;
pub mod ingest;
pub mod notes;
mod pile_ups;
pub mod verdicts;

pub use error::{Error, Fault};
