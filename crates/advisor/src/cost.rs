//! A plan and its cost, over the indexes that exist and any that might.

pub(crate) mod estimates;
mod hindrance;
mod new_index;
mod path;
mod plan;
mod planner;
mod search;

pub(crate) use hindrance::{Hindrance, hindrances};
pub(crate) use new_index::{MAX_PARTS, NewIndex};
pub(crate) use path::{CLEAR_SAVING, CountedRead, LOOKUP, clearly_cheaper};
pub(crate) use plan::{Plan, Step};
pub(crate) use planner::{Planner, SKEW};
