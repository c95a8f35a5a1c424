//! Has the server merge the rows of each wanted group, and those of all others into one.

use std::collections::BTreeMap;

use foldhash::HashMap;
use slowlens_core::{Figures, Latencies, Merged, Metric, Point, Stats, UnixMicros};

use super::samples::Fetched;
use super::{GroupIds, REST, ServerScope};
use crate::Error;
use crate::clickhouse::figures::{NAME_COUNTS, STEPS, UNDATED};
use crate::clickhouse::metrics::{Arrays, ServerLayouts, merged};
use crate::clickhouse::sql::{among, floor, list};
use crate::clickhouse::texts::{self, NAMES, kind_of_name};

pub(super) struct Groups<'a> {
    scope: &'a ServerScope<'a>,
    layouts: &'a ServerLayouts,
    /// The columns of the key.
    key: String,
    groups: BTreeMap<GroupIds, Merged>,
    /// The events of each group by the id of a database, a user or a host.
    name_counts: Vec<(GroupIds, u64, u64)>,
}

/// The wanted groups, the sum of the others, and the names of databases, users and hosts.
type Finished = (BTreeMap<GroupIds, Merged>, Option<Figures>, HashMap<u64, String>);

impl<'a> Groups<'a> {
    /// With no list, all are wanted.
    pub(super) fn new(
        scope: &'a ServerScope<'a>,
        layouts: &'a ServerLayouts,
        wanted: Option<Vec<u64>>,
    ) -> Self {
        let (first, _) = scope.key();
        let first = wanted.map_or(first.clone(), |keys| {
            format!("if({}, {first}, toUInt64(0))", among(&first, keys.into_iter().chain([0])))
        });
        let key = scope.key_columns(&first);
        Self { scope, layouts, key, groups: BTreeMap::new(), name_counts: Vec::new() }
    }

    pub(super) fn read_stats(&mut self, rows: &str) -> Result<(), Error> {
        let (key, is_dated) = (&self.key, format!("span != {UNDATED}"));
        let sql = format!(
            "SELECT {key}, layout, sum(events),
                    max({is_dated}), minIf(start_seconds + first_offset, {is_dated}), maxIf(start_seconds + last_offset, {is_dated}),
                    {}, tupleElement({NAME_COUNTS}, 1), tupleElement({NAME_COUNTS}, 2)
             {rows} GROUP BY first_key, second_key, layout",
            list(merged(false))
        );
        let answer = self.scope.database.select::<(
            GroupIds,
            u64,
            u64,
            (bool, i64, i64),
            Arrays,
            Vec<u64>,
            Vec<u64>,
        )>(&sql)?;
        for (key, layout, events, (is_dated, first, last), arrays, names, name_events) in answer {
            let mut stats = Stats::default();
            (stats.count, stats.seen) = (
                events,
                is_dated.then(|| (UnixMicros::from_seconds(first), UnixMicros::from_seconds(last))),
            );
            self.layouts
                .summaries(layout, arrays)?
                .into_iter()
                .for_each(|(metric, summary)| stats.merge_metric(metric, summary));
            self.groups.entry(key).or_default().figures.stats.merge(&stats);
            self.name_counts
                .extend(names.into_iter().zip(name_events).map(|(id, events)| (key, id, events)));
        }
        Ok(())
    }

    pub(super) fn read_charts(&mut self, rows: &str, step_seconds: i64) -> Result<(), Error> {
        let (Self { key, scope, .. }, [starts, events, nanos]) = (&self, STEPS);
        let map = format!(
            "sumMap(arrayMap(step -> {}, {starts}), {events}, {nanos})",
            floor("step", step_seconds)
        );
        let sql = format!(
            "SELECT {key}, {} {rows} GROUP BY first_key, second_key",
            list((1..=3).map(|at| format!("tupleElement({map}, {at})")))
        );
        let timelines = scope.database.select::<(GroupIds, Vec<i64>, Vec<u64>, Vec<u64>)>(&sql)?;
        let latencies = match scope.selection.has_latencies {
            true => scope.database.select::<(GroupIds, i64, u64, Arrays)>(&format!(
                "SELECT {key}, {} AS step_start, layout, {} {rows} WHERE first_key != 0 GROUP BY first_key, second_key, step_start, layout",
                floor("start_seconds", Latencies::step_seconds(step_seconds)),
                list(merged(true))
            ))?,
            false => Vec::new(),
        };
        for (key, starts, events, nanos) in timelines {
            let timeline = &mut self.groups.entry(key).or_default().figures.timeline;
            for ((start_seconds, count), query_nanos) in starts.into_iter().zip(events).zip(nanos) {
                timeline.add(Point { start_seconds, count, query_nanos }, step_seconds);
            }
        }
        for (key, start, layout, arrays) in latencies {
            let times = self
                .layouts
                .summaries(layout, arrays)?
                .into_iter()
                .filter(|(metric, _)| *metric == Metric::QUERY_TIME);
            self.groups
                .entry(key)
                .or_default()
                .latencies
                .extend(times.map(|(_, times)| (UnixMicros::from_seconds(start), times)));
        }
        Ok(())
    }

    pub(super) fn add_samples(&mut self, samples: Vec<(GroupIds, Fetched)>) {
        for (key, sample) in samples {
            self.groups.entry(key).and_modify(|group| group.sample = Some(sample));
        }
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = GroupIds> {
        self.groups.keys().copied()
    }

    pub(super) fn finish(mut self) -> Result<Finished, Error> {
        let names = texts::read(
            self.scope.database,
            &NAMES,
            self.name_counts.iter().map(|&(_, id, _)| id),
        )?;
        for (key, id, events) in self.name_counts {
            let Figures { databases, users, hosts, .. } =
                &mut self.groups.entry(key).or_default().figures;
            if let Some((counts, name)) =
                [databases, users, hosts].into_iter().nth(kind_of_name(id)).zip(names.get(&id))
            {
                counts.push((name.clone(), events));
            }
        }
        let rest = self.groups.remove(&REST).map(|rest| rest.figures);
        Ok((self.groups, rest, names))
    }
}
