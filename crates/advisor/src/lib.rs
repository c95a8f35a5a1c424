//! Findings and index advice from plans, table definitions and counts of the logged values.
//! The advisor opens no connection.

mod advice;

pub use advice::*;
