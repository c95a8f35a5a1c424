//! Stands in for pt-query-digest: its grouping, filters, outputs and tables, over our readers and
//! statistics. It is written from that tool's manual and output, and keeps that tool's names for things.

mod distill;
mod filter;
mod grouping;
pub mod json;
mod ranking;
mod record;
pub mod slow_log;
pub mod tables;
pub mod text;
mod window;

pub use crate::filter::PtFilter;
pub use crate::grouping::{PtClass, PtGrouping};
pub use crate::ranking::{Outliers, PtLimit, PtOrder, Reported};
pub use crate::record::{PtEvent, Recording};
pub use crate::window::{Bound, PtWindow};
