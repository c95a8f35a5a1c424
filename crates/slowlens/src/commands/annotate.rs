//! `slowlens annotate`

use clap::Args;
use slowlens_core::UnixMicros;
use slowlens_store::{Annotation, Store};

use crate::arguments::{Storing, Zoned};
use crate::failure::Failure;
use crate::output::Output;

pub const EXAMPLES: &str = "\
Examples:
  slowlens annotate 'release 42'";

#[derive(Args)]
pub struct Arguments {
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

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let storing = &arguments.store;
    let time: UnixMicros = arguments.zoned.time("--at", &arguments.at)?;
    let annotations = match (&arguments.text, arguments.remove) {
        (Some(text), _) if text.trim().is_empty() => {
            return Err(Failure::usage("an annotation needs a text"));
        }
        // A release script may well run before the first ingest.
        (Some(text), _) => {
            vec![storing.with(Store::open_or_create, |store| store.annotate(time, text.trim()))?]
        }
        (None, Some(id)) => {
            return match storing.with(Store::open_to_write, |store| store.remove_annotation(id))? {
                true => Output::say([format!("removed annotation {id}")]),
                false => Err(Failure::new(format!("there is no annotation {id}"))
                    .hint(Some("--list shows their numbers"))),
            };
        }
        (None, None) => storing.with(Store::open, |store| store.annotations())?,
    };
    Output::say(
        annotations
            .iter()
            .map(|Annotation { id, time, text }| format!("{id}  {}  {text}", time.timestamp())),
    )
}
