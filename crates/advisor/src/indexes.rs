//! The indexes to add and to drop.

pub(crate) mod candidates;
pub(crate) mod charge;
pub(crate) mod choose;
pub(crate) mod redundant;
pub(crate) mod unused;
