//! The slow log of MySQL, MariaDB and Percona Server, read in two steps.
//!
//! A [`Parser`] does the costly step. It turns bytes into a [`Batch`] of fingerprinted entries, and
//! what it finds at an offset depends only on the bytes from there on, so any thread can parse any
//! chunk. A [`Context`] then takes the batches in order and adds what entries inherit from earlier
//! ones, such as the current database.

mod banner;
mod batch;
mod boundary;
mod context;
mod fields;
mod header;
mod parser;
mod statement;
mod text;

pub use batch::Batch;
pub use boundary::last_entry_start;
pub use context::Context;
pub use parser::Parser;
