//! Makes a digest. The server filters, merges and ranks, and the aggregator that logs go through
//! gets the listed groups and one sum of all others.

mod choice;
mod groups;
mod order;
mod samples;
mod scope;

use slowlens_core::{
    Aggregator, Axis, ClassId, Digest, GroupBy, Notice, Sample, Samples, Selection, UnixMicros,
};

use self::choice::GroupOverview;
use self::groups::Groups;
pub(super) use self::scope::ServerScope;
use super::database::Database;
use super::head::FLEET;
use super::metrics::ServerLayouts;
use super::snapshot::{ReadView, head};
use crate::choice::needs_minutes;
use crate::plan::{RollupRanges, least_step_seconds, longest_for};
use crate::window::Window;
use crate::{DAY, Error, HOUR, MINUTE};

/// What a row is grouped by. The second is the database where groups are tables, and else zero.
type GroupIds = (u64, u64);
/// The key of all groups that the server keeps back.
const REST: GroupIds = (0, 0);

pub(super) fn digest(database: &Database, selection: &Selection) -> Result<Digest, Error> {
    loop {
        let snapshot = ReadView::read(database)?;
        let digest = read(&ServerScope::new(database, &snapshot, selection)?);
        // A `prune` meanwhile may have dropped rows that the snapshot counts.
        if digest.as_ref().is_err_and(Error::is_transient)
            || head(database, FLEET)?.horizon == snapshot.fleet.horizon
        {
            return digest;
        }
    }
}

pub(super) fn slowest(
    database: &Database,
    selection: &Selection,
    count: usize,
) -> Result<Vec<Sample>, Error> {
    samples::slowest(&ServerScope::new(database, &ReadView::read(database)?, selection)?, count)
}

pub(super) fn class_samples(
    database: &Database,
    selection: &Selection,
) -> Result<Vec<(ClassId, Samples)>, Error> {
    samples::of_classes(&ServerScope::new(database, &ReadView::read(database)?, selection)?)
}

fn read(scope: &ServerScope<'_>) -> Result<Digest, Error> {
    let (selection, window) = (scope.selection, &scope.window);
    let longest =
        if needs_minutes(selection) { scope.require_minutes().map(|()| MINUTE)? } else { DAY };
    let (plan, layouts) =
        (RollupRanges::new(window, longest), ServerLayouts::read(scope.database)?);
    let overview = GroupOverview::read(scope, &plan, &layouts)?;
    let ranking = overview.rank(scope, &plan, &layouts)?;
    let mut shown: Option<Vec<_>> = ranking.as_ref().map(|ranking| ranking.keys().collect());
    if let Some(shown) = &mut shown
        && selection.has_heaviest
        && selection.group_by == GroupBy::Class
    {
        shown.extend(choice::heaviest(scope, &plan, &layouts)?);
    }
    let wanted = shown.as_ref().map(|shown| [&shown[..], &overview.patterns].concat());

    let mut groups = Groups::new(scope, &layouts, wanted);
    let mut aggregator = Aggregator::new(selection);
    if overview.groups > 0 {
        groups.read_stats(&scope.figures(&plan))?;
        groups.add_samples(samples::of_groups(scope, shown)?);
    }
    if selection.has_breakdowns
        && let Some((first, last)) = overview.seen
    {
        let is_pruned = first.seconds() < window.horizon.minutes_from_seconds;
        let least_step = if is_pruned { least_step_seconds(HOUR, selection) } else { 1 };
        let step_seconds = Axis::covering(first, last, least_step).step_seconds;
        // The charts may need shorter rows than the sums did, but only where there are events.
        let plan = RollupRanges::new(
            &narrowed(window, first, last),
            longest_for(step_seconds, selection).min(longest),
        );
        groups.read_charts(&scope.dated_figures(&plan), step_seconds)?;
        aggregator = aggregator.with_least_step(least_step).with_seen(overview.seen);
    }

    let names = scope.group_names(groups.keys().map(|(first, _)| first))?;
    let (groups, rest, databases) = groups.finish()?;
    let id_of = |key| scope.row_id(key, &names);
    for ((first, second), merged) in &groups {
        let name = names.get(first).map(String::as_str);
        match selection.group_by {
            GroupBy::Class | GroupBy::Table => {
                let class = (ClassId(*first), name.unwrap_or_default().as_bytes());
                aggregator.add_merged(class, databases.get(second).map(String::as_str), merged);
            }
            _ => aggregator.add_merged((ClassId(0), &[]), name, merged),
        }
    }
    aggregator.count_classes(overview.classes);
    if let Some(ranking) = ranking {
        aggregator.rank_as(ranking.with_ids(&overview, id_of), rest.as_ref());
    }
    Ok(aggregator.finish(notices(scope))?)
}

fn narrowed(window: &Window, first: UnixMicros, last: UnixMicros) -> Window {
    let mut window = window.clone();
    window.seconds =
        window.seconds.start.max(first.floor(DAY))..window.seconds.end.min(last.floor(DAY) + DAY);
    window
}

fn notices(scope: &ServerScope<'_>) -> Vec<Notice> {
    let heads = || scope.sources.iter().map(|(_, head)| head);
    let mut kept: Vec<_> =
        heads().flat_map(|head| head.notices_since(scope.window.seconds.start)).collect();
    kept.sort_by_key(|&(made, _)| made);
    let undated = heads().map(|head| head.undated).sum();
    kept.into_iter()
        .map(|(_, notice)| notice.clone())
        .chain(scope.window.notices(undated))
        .collect()
}
