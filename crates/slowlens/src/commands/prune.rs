//! `slowlens prune`

use clap::Args;
use slowlens_app::Error;
use slowlens_core::Moment;
use slowlens_report::units;
use slowlens_store::{Pruning, Store};

use crate::arguments::{Storing, Zoned};
use crate::failure::Failure;
use crate::output::Output;

pub const EXAMPLES: &str = "\
Examples:
  slowlens prune --roll-up 14d --expire 365d --dry-run";

#[derive(Args)]
pub struct PruneArgs {
    /// Keep only hourly figures of what is older than this age or time, like `14d`
    #[arg(long, value_name = "AGE|TIME")]
    roll_up: Option<String>,
    /// Delete all figures and samples that are older than this age or time, like `365d`
    #[arg(long, alias = "older-than", value_name = "AGE|TIME")]
    expire: Option<String>,
    /// Say what would be done, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    store: Storing,
    #[command(flatten)]
    zoned: Zoned,
}

pub fn run(arguments: &PruneArgs) -> Result<(), Failure> {
    let PruneArgs { roll_up, expire, dry_run, store: storing, zoned } = arguments;
    if roll_up.is_none() && expire.is_none() {
        return Err(Failure::usage("prune needs --roll-up or --expire, to know what to remove")
            .hint(Some("slowlens prune --roll-up 14d --expire 365d")));
    }
    let zone = zoned.selection()?.zone;
    let time = |flag, text: &Option<String>| {
        text.as_deref().map(|text| Moment::time(flag, text, &zone)).transpose().map_err(Error::from)
    };
    let pruning = Pruning {
        roll_up_before: time("roll-up", roll_up)?,
        expire_before: time("expire", expire)?,
        is_dry_run: *dry_run,
    };
    let open = if *dry_run { Store::open } else { Store::open_to_write };
    let pruned = storing.with(open, |store| Ok(store.prune(pruning)?))?;

    let steps = [
        (pruned.rolled_up, ["rolled up", "would roll up"]),
        (pruned.expired, ["expired", "would expire"]),
    ];
    let steps = steps.into_iter().filter_map(|(step, verbs)| {
        let (before, events) = step?;
        Some(format!(
            "{} {} before {}",
            verbs[usize::from(*dry_run)],
            units::counted(events, "event", "events"),
            before.timestamp()
        ))
    });
    let [before, after] =
        [pruned.bytes_before, pruned.bytes_after].map(|bytes| units::bytes(bytes as f64));
    Output::say(
        steps.chain(
            (!dry_run).then(|| format!("{} went from {before} to {after}", storing.address)),
        ),
    )
}
