//! A plan and its cost.

pub(crate) mod fit;
pub(crate) mod path;
pub(crate) mod plan;
pub(crate) mod planner;
pub(crate) mod reads;
