//! Asks the server which groups there are, and which of them a digest needs.

use slowlens_core::{
    ClassId, Digest, GroupBy, Limit, Metric, Order, PatternKind, Ranking, Selection, UnixMicros,
};

use super::ServerScope;
use super::order::{Aggregates, NANOS, ranked};
use crate::Error;
use crate::clickhouse::figures::UNDATED;
use crate::clickhouse::metrics::ServerLayouts;
use crate::clickhouse::sql::FALSE;
use crate::plan::RollupRanges;

/// Of the classes that may show a pattern, the heaviest. A digest lists a tenth of this.
const MAX_PATTERN_CLASSES: usize = 500;

#[derive(Default)]
pub(super) struct GroupOverview {
    pub(super) groups: u64,
    pub(super) classes: u64,
    folded_classes: u64,
    events: u64,
    nanos: u128,
    pub(super) seen: Option<(UnixMicros, UnixMicros)>,
    pub(super) patterns: Vec<u64>,
}

/// The groups to list, each with its rank, and how many pass the search.
pub(super) struct Listed(Vec<(usize, u64)>, usize);

impl GroupOverview {
    pub(super) fn read(
        scope: &ServerScope<'_>,
        plan: &RollupRanges,
        layouts: &ServerLayouts,
    ) -> Result<Self, Error> {
        let (database, (key, _), rows) = (scope.database, scope.key(), scope.figures(plan));
        let is_by_class = scope.selection.group_by == GroupBy::Class;
        let may_show_pattern = if is_by_class {
            may_show_pattern(layouts)
        } else {
            format!("(count() = 0 AND {FALSE})")
        };
        let sql = format!(
            "SELECT count(), uniqExact(folded_class), sum(calls), sum(nanos), max(is_dated), minIf(first_seconds, is_dated), maxIf(last_seconds, is_dated),
                    arraySlice(arrayReverseSort((id, load) -> load, groupArrayIf(group_key, has_pattern), groupArrayIf(toFloat64(nanos), has_pattern)), 1, {MAX_PATTERN_CLASSES})
             FROM (SELECT {key} AS group_key, any(folded) AS folded_class, sum(events) AS calls, {NANOS} AS nanos, max(span != {UNDATED}) AS is_dated,
                          minIf(start_seconds + first_offset, span != {UNDATED}) AS first_seconds,
                          maxIf(start_seconds + last_offset, span != {UNDATED}) AS last_seconds, {may_show_pattern} AS has_pattern
                   {rows} GROUP BY group_key)"
        );
        let Some((groups, folded_classes, events, nanos, is_dated, first, last, patterns)) =
            database.select::<(_, _, _, _, bool, _, _, _)>(&sql)?.pop()
        else {
            return Ok(Self::default());
        };
        let classes = match scope.selection.group_by {
            GroupBy::Class | GroupBy::Table => groups,
            _ => {
                let sql = format!(
                    "SELECT uniqExact({}) {}",
                    scope.class_column(),
                    scope.rows(plan, !scope.window.is_asked, false)
                );
                database.select(&sql)?.pop().unwrap_or(0)
            }
        };
        let seen =
            is_dated.then(|| (UnixMicros::from_seconds(first), UnixMicros::from_seconds(last)));
        Ok(Self { groups, classes, folded_classes, events, nanos, seen, patterns })
    }

    /// `None` if the aggregator needs every group: to list them all, to find their tables, or to search their samples.
    pub(super) fn rank(
        &self,
        scope: &ServerScope<'_>,
        plan: &RollupRanges,
        layouts: &ServerLayouts,
    ) -> Result<Option<Listed>, Error> {
        let Selection { group_by, order, limit, search, offset, .. } = scope.selection;
        let lists_all = search.is_empty()
            && *offset == 0
            && match *limit {
                Limit::Rows(rows) => rows as u64 >= self.groups,
                _ => *limit == Limit::All,
            };
        let is_lookup = *group_by == GroupBy::Class && search.id().is_some();
        if lists_all || *group_by == GroupBy::Table || !search.is_empty() && !is_lookup {
            return Ok(None);
        }
        let mut sql = ranked(order, &scope.key().0, &scope.figures(plan), layouts);
        if let (Limit::Rows(rows), true) = (limit, search.is_empty()) {
            sql += &format!(" LIMIT {}", offset.saturating_add(*rows).clamp(1, u32::MAX as usize));
        }
        let mut groups: Vec<_> =
            (1..).zip(scope.database.select::<(u64, u128, u64)>(&sql)?).collect();
        let mut matches = self.groups as usize;
        if !search.is_empty() {
            groups.retain(|(_, (key, ..))| search.id() == Some(ClassId(*key)));
            // Such digits may also be a part of a sample, or of its pt id.
            if groups.is_empty() {
                return Ok(None);
            }
            matches = groups.len();
        }
        groups.drain(..groups.len().min(*offset));
        groups.truncate(
            limit.rows(groups.iter().map(|&(_, (_, nanos, events))| self.share(nanos, events))),
        );
        Ok(Some(Listed(groups.into_iter().map(|(rank, (key, ..))| (rank, key)).collect(), matches)))
    }

    fn share(&self, nanos: u128, events: u64) -> f64 {
        match self.nanos {
            0 => events as f64 / self.events.max(1) as f64,
            all => nanos as f64 / all as f64,
        }
    }
}

impl Listed {
    pub(super) fn keys(&self) -> impl Iterator<Item = u64> {
        self.0.iter().map(|&(_, key)| key)
    }

    pub(super) fn with_ids(
        self,
        overview: &GroupOverview,
        id_of: impl Fn(u64) -> ClassId,
    ) -> Ranking {
        let listed = self.0.into_iter().map(|(rank, key)| (rank, id_of(key))).collect();
        Ranking {
            listed,
            rows: overview.groups,
            matches: self.1,
            folded_classes: overview.folded_classes,
        }
    }
}

/// The groups of [`Digest::heaviest`].
pub(super) fn heaviest(
    scope: &ServerScope<'_>,
    plan: &RollupRanges,
    layouts: &ServerLayouts,
) -> Result<Vec<u64>, Error> {
    let sql = ranked(&Order::Load, &scope.key().0, &scope.figures(plan), layouts);
    let sql = format!("{sql} LIMIT {}", Digest::MAX_HEAVIEST);
    Ok(scope.database.select::<(u64, u128, u64)>(&sql)?.into_iter().map(|(key, ..)| key).collect())
}

/// True of every class in which [`PatternKind`] finds something, and of a few more.
fn may_show_pattern(layouts: &ServerLayouts) -> String {
    const SLACK: f64 = 0.99;
    let of = |name| Aggregates::of(name, layouts);
    let time = of(Metric::QUERY_TIME.name());
    let (nanos, is_slower_than) = (format!("toFloat64({NANOS})"), |mean: f64| {
        format!("toFloat64({NANOS}) > {} * {}", mean * SLACK, time.count())
    });
    let [wait, other_wait] = PatternKind::WAITS.map(|name| of(name).sum());
    format!(
        "({} OR {} OR {} AND greatest({wait}, {other_wait}) >= {} * {nanos} OR {} AND {} <= {})",
        of(Metric::RUN_POSITION.name()).is_present(),
        of(Metric::RELEASED_AT.name()).is_present(),
        is_slower_than(PatternKind::MIN_WAIT_NANOS),
        PatternKind::MIN_WAIT_SHARE * SLACK,
        is_slower_than(PatternKind::SLOW_WRITE_NANOS),
        of(Metric::ROWS_EXAMINED.name()).max(),
        PatternKind::FEW_ROWS,
    )
}
