//! `slowlens annotate`

use clap::Args;
use slowlens_app::notes::{self, NewAnnotation};
use slowlens_core::Annotation;
use slowlens_store::Store;

use crate::arguments::{Storing, Zoned};
use crate::failure::Failure;
use crate::output::Output;

pub const EXAMPLES: &str = "\
Examples:
  slowlens annotate 'release 42'";

#[derive(Args)]
pub struct AnnotateArgs {
    /// What happened, like `release 42`; `diff --at` takes this text
    #[arg(required_unless_present_any = ["list", "remove"], conflicts_with_all = ["list", "remove"])]
    text: Option<String>,
    /// When: `2026-01-15 09:00`, or an age like `10m`
    #[arg(long, value_name = "TIME", default_value = "now")]
    at: String,
    /// Print the annotations
    #[arg(long, conflicts_with = "remove")]
    list: bool,
    /// Remove the annotation with this number
    #[arg(long, value_name = "N")]
    remove: Option<i64>,
    #[command(flatten)]
    store: Storing,
    #[command(flatten)]
    zoned: Zoned,
}

pub fn run(arguments: &AnnotateArgs) -> Result<(), Failure> {
    let storing = &arguments.store;
    let annotations = match (&arguments.text, arguments.remove) {
        (Some(text), _) => {
            let new = NewAnnotation::new(text, &arguments.at, &arguments.zoned.selection()?.zone)?;
            // A release script may well run before the first ingest.
            vec![storing.with(Store::open_or_create, |store| new.add_to(store))?]
        }
        (None, Some(id)) => {
            storing.with(Store::open_to_write, |store| notes::remove_annotation(store, id))?;
            return Output::say([format!("removed annotation {id}")]);
        }
        (None, None) => storing.with(Store::open, |store| Ok(store.annotations()?))?,
    };
    Output::say(
        annotations
            .iter()
            .map(|Annotation { id, time, text }| format!("{id}  {}  {text}", time.timestamp())),
    )
}
