//! The one view model of a digest and of a diff, and their forms as JSON, CSV, Markdown and terminal text.
//! A report computes no statistics: it only names, scales and lays out those of the digest.

pub mod activity;
mod check;
pub mod csv;
mod diff;
mod gain;
mod json;
mod label;
mod latency;
pub mod markdown;
mod migration;
mod model;
mod patterns;
mod pile_ups;
mod queue;
mod redact;
mod rewrite_diff;
mod sample;
mod sarif;
mod scan;
mod sources;
pub mod text;
mod todo;
mod unanalysed;
pub mod units;
mod verdicts;

pub use activity::{ActiveClass, ActivityReport, BlockerView, Observer, ServerState};
pub use check::Check;
pub use diff::{ChangedPlan, ComparedClass, DiffReport, DiffSide, Gate, Rates};
pub use gain::{index_gain, rewrite_gain, tenants};
pub use json::{write_advice_json, write_json};
pub use label::{is_keyword, label, subject};
pub use latency::{Bin, Latency, Percentiles};
pub use migration::{Framework, MigrationFile, write_framework_migration, write_migration};
pub use model::{
    Class, Figure, FiguresView, MetricView, Metrics, NameCounts, OtherView, Report, ReviewView,
    SummaryView, TimelineView,
};
pub use patterns::{MixView, PatternEvidence, PatternView};
pub use pile_ups::{PileUpView, PileUps, WaitingClass};
pub use queue::{LockerView, QueueView};
pub use rewrite_diff::{ChangedLine, rewrite_diff};
pub use sample::{SampleView, Script};
pub use sarif::write_sarif;
pub use scan::ScanEvidence;
pub use sources::SourceView;
pub use todo::Todo;
pub use verdicts::VerdictView;
