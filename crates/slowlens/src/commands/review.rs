//! `slowlens review`

use clap::Args;
use slowlens_app::notes;
use slowlens_core::ClassId;
use slowlens_store::Store;

use crate::arguments::Storing;
use crate::failure::Failure;
use crate::output::Output;

pub const EXAMPLES: &str = "\
Examples:
  slowlens review 7e44997770672227 --note 'index added'
  slowlens review";

#[derive(Args)]
pub struct ReviewArgs {
    /// The classes to mark as reviewed; with none, the reviews are listed
    #[arg(value_name = "ID")]
    classes: Vec<ClassId>,
    /// What was found or decided
    #[arg(long, value_name = "TEXT", requires = "classes")]
    note: Option<String>,
    /// Ignore them for good: they stay hidden if they get worse, and never fail `--fail-on`
    #[arg(long, alias = "ignored", requires = "classes")]
    ignore: bool,
    /// Mark them as unreviewed again
    #[arg(long, requires = "classes", conflicts_with_all = ["note", "ignore"])]
    clear: bool,
    #[command(flatten)]
    store: Storing,
}

pub fn run(arguments: &ReviewArgs) -> Result<(), Failure> {
    let ReviewArgs { classes, note, ignore, clear, store: storing } = arguments;
    if classes.is_empty() {
        let reviews = storing.with(Store::open, |store| Ok(store.reviews()?))?;
        return Output::say(reviews.iter().map(|(class, review)| {
            let made = review.made.timestamp().strftime("%Y-%m-%d");
            format!("{class}  {:9}  {made}  {}", review.state.name(), review.note)
                .trim_end()
                .to_owned()
        }));
    }
    let lines = storing.with(Store::open_to_write, |store| {
        let mark = |&class: &ClassId| {
            if !clear {
                notes::review(store, class, *ignore, note.as_deref())?;
            }
            let outcome = match (clear, ignore) {
                (true, _) if store.clear_review(class)? => "is unreviewed again",
                (true, _) => "had no review",
                (_, true) => "is ignored",
                _ => "is reviewed; it comes back if it gets worse",
            };
            Ok(format!("{class} {outcome}"))
        };
        classes.iter().map(mark).collect::<Result<Vec<_>, _>>()
    })?;
    Output::say(lines)
}
