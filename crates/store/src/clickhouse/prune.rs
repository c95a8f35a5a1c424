//! Drops the partitions that lie before the horizon.

use std::sync::Arc;

use slowlens_core::Selection;

use super::claim::Claim;
use super::database::{Database, day};
use super::figures::SECOND;
use super::head::FLEET;
use super::migration::is_current;
use super::read::ServerScope;
use super::roll_up::{roll_up, share};
use super::snapshot::ReadView;
use super::sql::{among, text};
use crate::ingest::Pace;
use crate::plan::RollupRanges;
use crate::retry::retry;
use crate::window::{Horizon, Window};
use crate::{DAY, EARLIEST, Error, RetryPolicy};

pub(super) fn count(database: &Database, to: Horizon) -> Result<(u64, u64), Error> {
    let (snapshot, selection) = (ReadView::read(database)?, Selection::default());
    let (scope, from) =
        (ServerScope::new(database, &snapshot, &selection)?, snapshot.fleet.horizon);
    let events = |seconds| {
        let rows = scope.rows(&RollupRanges::new(&Window::of(seconds, from), DAY), false, true);
        Ok::<_, Error>(database.select(&format!("SELECT sum(events) {rows}"))?.pop().unwrap_or(0))
    };
    let rolled_up =
        events(to.expired_seconds.max(from.minutes_from_seconds)..to.minutes_from_seconds)?;
    Ok((rolled_up, events(EARLIEST..to.expired_seconds)?))
}

pub(super) fn prune(
    database: &Arc<Database>,
    policy: &dyn RetryPolicy,
    to: Horizon,
) -> Result<(), Error> {
    // Readers go by the horizon, so a kill at any later point leaves no half-empty day in view.
    let horizon = retry(policy, || {
        let mut claim = Claim::take(database, FLEET, "", None)?;
        forget_voids(&mut claim)?;
        let mut head = claim.head.clone();
        head.horizon = head.horizon.max(to);
        head.days.retain(|&start, _| start >= head.horizon.expired_seconds);
        claim.commit(head, true).map(|()| claim.head.horizon)
    })?;
    let sources = ReadView::read(database)?.sources;
    for (&source, head) in &sources {
        if !head.is_closed || head.fresh.is_some() || head.old_voids().next().is_some() {
            retry(policy, || take_over(database, source, &head.name))?;
        }
    }
    // The sum of one source would only take room.
    if sources.len() > 1 {
        retry(policy, || share(database))?;
    }
    let (minutes_from, expired) = (day(horizon.minutes_from_seconds), day(horizon.expired_seconds));
    let of_figures = format!("day < {expired} OR span = {SECOND} AND day < {minutes_from}");
    let sql = format!("SELECT DISTINCT span, day FROM {database}.figures WHERE {of_figures}");
    let figures = || {
        Ok(database
            .select::<(u32, i32)>(&sql)?
            .iter()
            .map(|(span, day)| format!("({span}, {day})"))
            .collect())
    };
    drop_partitions(database, "figures", figures)?;
    let pile_ups = is_current(database)?.then_some("pile_up_rows");
    ["samples", "log_parts"].into_iter().chain(pile_ups).try_for_each(|table| {
        let sql = format!("SELECT DISTINCT day FROM {database}.{table} WHERE day < {expired}");
        drop_partitions(database, table, || {
            Ok(database.select::<i32>(&sql)?.iter().map(i32::to_string).collect())
        })
    })
}

/// A writer learns the horizon when it claims its source again, and until then writes by the old one.
fn take_over(database: &Arc<Database>, source: u64, name: &str) -> Result<(), Error> {
    let mut claim = Claim::take(database, source, name, None)?;
    forget_voids(&mut claim)?;
    // A busy follower is back before a rollup ends, so there is none unless rows would be lost.
    let minutes_from = claim.horizon.minutes_from_seconds;
    match claim.head.fresh.as_ref().is_some_and(|fresh| fresh.seconds.start < minutes_from) {
        true => roll_up(&mut claim, Pace::Last),
        false => match claim.commit(claim.head.clone(), true) {
            Err(Error::Overtaken) => Ok(()),
            result => result,
        },
    }
}

/// Every statement lists the voids, so those that have no rows go at the next commit.
fn forget_voids(Claim { database, source, head, .. }: &mut Claim) -> Result<(), Error> {
    let mut empty: Vec<_> = head.old_voids().collect();
    for table in ["figures", "log_parts"] {
        if !empty.is_empty() {
            let stamps = among("stamp", &empty);
            let sql = format!(
                "SELECT DISTINCT stamp FROM {database}.{table} WHERE source = {source} AND {stamps}"
            );
            let with_rows = database.select::<u64>(&sql)?;
            empty.retain(|stamp| !with_rows.contains(stamp));
        }
    }
    head.voids.retain(|stamp, _| !empty.contains(stamp));
    Ok(())
}

fn drop_partitions(
    database: &Database,
    table: &str,
    partitions: impl Fn() -> Result<Vec<String>, Error>,
) -> Result<(), Error> {
    let table = format!("ALTER TABLE {database}.{}", database.local_table(table));
    partitions()?.iter().try_for_each(|partition| {
        database.define(&table, &format!("DROP PARTITION {partition}"))
    })?;
    // Replicas drop theirs in their own time.
    match database.topology.replicas > 0 || partitions()?.is_empty() {
        true => Ok(()),
        false => Err(Error::Cluster(
            "some nodes still have the old days; list every node in the URL, and prune again"
                .to_owned(),
        )),
    }
}

/// Of one replica of each shard.
pub(super) fn bytes(database: &Database) -> Result<u64, Error> {
    let parts = match &database.topology.cluster {
        Some(cluster) => format!("cluster('{cluster}', system, parts)"),
        None => "system.parts".to_owned(),
    };
    let sql = format!(
        "SELECT sum(bytes_on_disk) FROM {parts} WHERE active AND database = {}",
        text(&database.name)
    );
    Ok(database.select(&sql)?.pop().unwrap_or(0))
}
