//! The one view model of a digest, and its forms as JSON and as terminal text.
//! A report computes no statistics: it only names, scales and lays out those of the digest.

mod gain;
mod json;
mod label;
mod migration;
mod model;
pub mod text;
pub mod units;

pub use gain::{index_gain, rewrite_gain};
pub use json::write_json;
pub use migration::write_migration;
pub use model::{
    Class, Counts, Figure, Figures, Metric, Metrics, Notice, Other, Report, Sample, Summary,
    Timeline,
};
