//! Reports laid out for the templates in `web/templates`, which escape all that they are given.
//! The served pages and the offline file share them. This crate reads nothing and computes no statistics.

mod advice;
pub mod assets;
mod chart;
mod class;
mod compare;
mod conditions;
mod filters;
mod frame;
mod latency;
mod now;
mod offline;
mod overview;
mod parameters;
mod pile_ups;
mod plan;
mod query;
mod ranking;
mod series;
mod sources;
mod sql;

pub use advice::{AdviceStatus, advice};
pub use askama::Error;
pub use class::{Details, absent_class, class};
pub use compare::{COMPARE_PARAMETERS, compare};
pub use frame::{FieldError, Frame, ServedState, Tab, failure};
pub use now::now;
pub use offline::{write_diff_file, write_file};
pub use overview::overview;
pub use parameters::Parameters;
pub use query::{answer, query};

use slowlens_report::units;

pub const DIGEST_PATH: &str = "/api/v1/digest";

/// A figure in the strip at the top of a page.
struct Total {
    name: &'static str,
    figure: String,
}

/// A figure that the log lacks is left out.
fn totals(figures: impl IntoIterator<Item = (&'static str, Option<String>)>) -> Vec<Total> {
    figures.into_iter().filter_map(|(name, figure)| Some(Total { name, figure: figure? })).collect()
}

/// A share of the load or of the calls, as a bar and a figure.
struct Share {
    percent: f64,
    figure: String,
}

impl Share {
    fn new(share: f64) -> Self {
        Self { percent: (share * 1000.0).round() / 10.0, figure: units::percent(share) }
    }
}
