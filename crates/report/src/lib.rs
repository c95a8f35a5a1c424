//! The one view model of a digest and of a diff, and their forms as JSON, Markdown and terminal text.
//! A report computes no statistics: it only names, scales and lays out those of the digest.

mod diff;
mod gain;
mod json;
mod label;
pub mod markdown;
mod migration;
mod model;
mod patterns;
pub mod text;
pub mod units;

pub use diff::{ChangedPlan, ComparedClass, DiffReport, Gate, Period, Rates, ScanEvidence};
pub use gain::{index_gain, rewrite_gain};
pub use json::write_json;
pub use label::subject;
pub use migration::write_migration;
pub use model::{
    Class, Counts, Figure, Figures, Metric, Metrics, Notice, Other, Report, Review, Sample,
    Summary, Timeline,
};
pub use patterns::{Evidence, Mix, Pattern};
