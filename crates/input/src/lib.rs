//! Readers that turn the bytes of a log into events. They never aggregate.

mod clock;
mod decimal;
pub mod slow;
