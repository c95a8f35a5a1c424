//! Readers that turn the bytes of a log into events. They never aggregate.

mod clock;
mod decimal;
mod remarks;
pub mod slow;

pub use remarks::{Remark, Remarks};
