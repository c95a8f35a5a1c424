//! The heads of all sources at one moment, and the conditions that pick the rows they count.

use std::collections::BTreeMap;
use std::ops::Range;

use super::database::Database;
use super::head::{Backlog, FLEET, FleetDay, SourceHead};
use super::sql::{TRUE, all, among, any, floor, lookup, starts_in};
use crate::{DAY, Error, HOUR, window};

const MAX_TRIES: usize = 20;

pub(super) struct ReadView {
    pub(super) sources: BTreeMap<u64, SourceHead>,
    pub(super) fleet: SourceHead,
}

impl ReadView {
    pub(super) fn read(database: &Database) -> Result<Self, Error> {
        // Shards are not read at one instant, so the fleet's head can be from another than a source's.
        for _ in 0..MAX_TRIES {
            let mut sources = heads(database, TRUE)?;
            let snapshot = Self { fleet: sources.remove(&FLEET).unwrap_or_default(), sources };
            if snapshot.is_of_one_moment() {
                return Ok(snapshot);
            }
        }
        Err(Error::Damaged)
    }

    fn is_of_one_moment(&self) -> bool {
        let agrees = |(&source, head): (&u64, &SourceHead)| {
            (head.shared_stamp..=head.stamp).contains(&self.covered(source))
        };
        self.sources.iter().all(agrees)
            && self.fleet.covered.keys().all(|source| self.sources.contains_key(source))
    }

    pub(super) fn covered(&self, source: u64) -> u64 {
        self.fleet.covered.get(&source).copied().unwrap_or(0)
    }

    /// The hours of a source that the fleet lacks, by the stamps that added them.
    pub(super) fn unshared_pieces(&self, source: u64) -> impl Iterator<Item = &Backlog> {
        let pieces = self.sources.get(&source).into_iter().flat_map(|head| &head.unshared);
        pieces.filter(move |piece| piece.from_stamp > self.covered(source))
    }

    /// Their sum, for each source that has any.
    pub(super) fn unshared(&self) -> Vec<(u64, Backlog)> {
        let of_source = |&source: &u64| {
            let mut sum = None;
            self.unshared_pieces(source).for_each(|piece| Backlog::add(&mut sum, piece.clone()));
            Some((source, sum?))
        };
        self.sources.keys().filter_map(of_source).collect()
    }
}

pub(super) fn head(database: &Database, source: u64) -> Result<SourceHead, Error> {
    Ok(heads(database, &format!("source = {source}"))?.remove(&source).unwrap_or_default())
}

fn heads(database: &Database, condition: &str) -> Result<BTreeMap<u64, SourceHead>, Error> {
    let sql = format!(
        "SELECT source, argMax(head, stamp) FROM {database}.commits WHERE {condition} GROUP BY source"
    );
    let parse = |(source, json): (u64, String)| {
        Ok((source, serde_json::from_str(&json).map_err(|_| Error::Damaged)?))
    };
    database.select(&sql)?.into_iter().map(parse).collect()
}

/// The rows that these heads count, and none of other sources.
pub(super) fn committed(heads: &[(u64, &SourceHead)]) -> String {
    let voids = heads.iter().flat_map(|(source, head)| {
        head.voids.keys().map(move |stamp| format!("({source},{stamp})"))
    });
    let stamps = lookup("source", heads.iter().map(|(source, head)| (source, head.stamp)));
    // No row has the stamp zero, and the second pair keeps a list of one from reading as two numbers.
    let voids = among("(source, stamp)", voids.chain(["(0,0)".to_owned(), "(1,0)".to_owned()]));
    format!("stamp <= {stamps} AND NOT ({voids})")
}

/// The rows of these backlogs. Naming their times lets the index pass over all older rows.
pub(super) fn in_backlogs(backlogs: &[(u64, Backlog)]) -> String {
    let mut by_hours = BTreeMap::<_, Vec<_>>::new();
    for (source, Backlog { seconds, .. }) in backlogs {
        by_hours
            .entry((window::floor(seconds.start, HOUR), window::floor(seconds.end, HOUR) + HOUR))
            .or_default()
            .push(source);
    }
    let places = by_hours.into_iter().map(|((start, end), sources)| {
        format!("{} AND {}", among("source", sources), starts_in(&(start..end)))
    });
    let stamps =
        lookup("source", backlogs.iter().map(|(source, backlog)| (source, backlog.from_stamp)));
    all([any(places), format!("stamp >= {stamps}")])
}

/// The fleet's hours or days, without those that later rows have replaced.
pub(super) fn of_fleet(fleet: &SourceHead, span: i64, seconds: &Range<i64>) -> String {
    let stamps = |stamp: fn(&FleetDay) -> u64| {
        let first = window::floor(seconds.start, DAY);
        let days = fleet.days.range(first..seconds.end.max(first));
        lookup(&floor("start_seconds", DAY), days.map(|(start, day)| (start, stamp(day))))
    };
    let is_current = match span {
        DAY => format!("stamp = {}", stamps(|day| day.stamp)),
        _ => format!("stamp >= {}", stamps(|day| day.hours_from_stamp)),
    };
    format!("span = {span} AND source = {FLEET} AND {} AND {is_current}", starts_in(seconds))
}
