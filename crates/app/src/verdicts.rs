//! What became of the indexes that a store has kept advice on: whether they were built, and what
//! their classes did before and after.

use std::ops::Range;

use slowlens_advisor::{
    Advice, CallMeans, ClassEffect, IndexAdvice, IndexState, IndexVerdict, Query,
};
use slowlens_core::{Change, Diff, Digest, Metric, Moment, RankedRow, Selection, Unit, UnixMicros};
use slowlens_mysql::Adviser;
use slowlens_report::label;
use slowlens_store::Store;

use crate::Error;

/// The latest ones. Each costs a few plans, and three reads of the store.
const MAX_INDEXES: usize = 50;
/// How far back the calls before an index are taken from.
const BEFORE_SECONDS: i64 = 7 * 86_400;
/// Calls whose mean time is within this factor of the earlier one are like those before the index.
const LIKE_BEFORE: f64 = 2.0;

/// An index that was advised, on its way to a verdict.
pub struct Advised {
    verdict: IndexVerdict,
    /// The store's newest event when it was last advised, and so was not there yet.
    as_of: Option<UnixMicros>,
    made: UnixMicros,
    /// The latest advice on one of its classes has it.
    is_current: bool,
    queries: Vec<Query>,
    /// The indexes of its table, when it was last advised.
    earlier: Vec<String>,
    /// The table's latest ALTER, if the server tells. The index is no newer.
    altered: Option<UnixMicros>,
}

pub fn advised(store: &Store) -> Result<Vec<Advised>, Error> {
    let mut kept = Vec::new();
    for history in store.advice(&store.advised_classes()?)?.into_values() {
        let latest = history.last().map(|kept| kept.made);
        kept.extend(history.into_iter().map(|it| (Some(it.made) == latest, it)));
    }
    kept.sort_by_key(|(_, kept)| kept.made);
    let mut all: Vec<Advised> = Vec::new();
    for (is_latest, kept) in kept {
        let Ok(advice) = serde_json::from_str::<Advice>(&kept.json) else { continue };
        for index in advice.indexes.iter().chain(advice.needs()) {
            let earlier = all
                .iter()
                .position(|it| is_same(&it.verdict.index, index))
                .map(|at| all.remove(at));
            let mut next = earlier.unwrap_or_else(|| Advised::new(index, kept.made));
            (next.verdict.index, next.as_of, next.made) = (index.clone(), kept.as_of, kept.made);
            next.is_current |= is_latest;
            // An index that a rewrite needs is of no use to the query as it was.
            for query in advice.queries.iter().filter(|it| index.classes.contains(&it.id)) {
                let own = query
                    .tables
                    .iter()
                    .filter(|it| it.name.rsplit('.').next() == Some(&index.table));
                next.earlier = own.flat_map(|it| &it.indexes).map(|it| it.name.clone()).collect();
                let mut sample = query.sample.clone();
                if let Some(rewrite) = query.rewrites.iter().find(|it| it.needs.contains(index)) {
                    sample.sql.clone_from(&rewrite.sql);
                }
                next.queries.retain(|known| known.id != query.id);
                let (id, fingerprint) = (query.id.clone(), query.fingerprint.clone());
                next.queries.push(Query { id, fingerprint, sample, calls: 1, ..Query::default() });
            }
            all.push(next);
        }
    }
    all.reverse();
    all.truncate(MAX_INDEXES);
    Ok(all)
}

/// Looks for each index in its table, and in the plans of its classes. It reads no rows.
pub async fn look_for(adviser: &Adviser, all: &mut [Advised]) -> Result<(), Error> {
    let queries: Vec<_> = all.iter().flat_map(|advised| advised.queries.clone()).collect();
    if queries.is_empty() {
        return Ok(());
    }
    let (now, evidence) = adviser.without_probes().consult(&queries, None, |_| {}).await?;
    let mut plans = now.queries.iter().map(|query| &query.plan);
    for Advised { verdict, queries, earlier, altered, .. } in all {
        let plans: Vec<_> = plans.by_ref().take(queries.len()).collect();
        let IndexAdvice { database, table, .. } = &verdict.index;
        let Some(table) =
            evidence.tables().find(|it| it.database == *database && it.name == *table)
        else {
            continue;
        };
        let whole = verdict.index.found_in(table);
        let Some(found) = whole.or_else(|| verdict.index.found_in_part(table, earlier)) else {
            verdict.state = IndexState::NotApplied;
            continue;
        };
        // MariaDB names a rowid filter after the key, and a merge names each key.
        let names = |key: &str| key.split([',', '|']).any(|name| name == found.name);
        let is_unused = plans.iter().all(|plan| {
            plan.iter().any(|row| row.table.is_some())
                && !plan.iter().filter_map(|row| row.key.as_deref()).any(names)
        });
        verdict.state = if is_unused { IndexState::Unused } else { IndexState::Applied };
        (verdict.name, verdict.undo) =
            (Some(found.name.clone()), Some(verdict.index.undo_as(table, found)));
        verdict.is_partial = whole.is_none();
        *altered = table.altered_seconds.map(UnixMicros::from_seconds);
    }
    Ok(())
}

/// Adds the figures. Advice that was neither applied nor repeated is left out.
pub fn judge(
    store: &Store,
    view: &Selection,
    all: Vec<Advised>,
) -> Result<Vec<IndexVerdict>, Error> {
    let mut verdicts = Vec::new();
    for advised in all.into_iter().filter(|it| it.is_current || it.verdict.name.is_some()) {
        let mut verdict = advised.verdict.clone();
        if let (Some(_), Some(as_of)) = (&verdict.name, advised.as_of) {
            verdict.classes = advised.effects(store, view, as_of.seconds() + 1)?;
        }
        if verdict.classes.iter().any(|class| class.is_slower) {
            verdict.state = IndexState::Slower;
        } else if verdict.state != IndexState::Unused {
            verdict.undo = None;
        }
        verdicts.push(verdict);
    }
    Ok(verdicts)
}

fn is_same(a: &IndexAdvice, b: &IndexAdvice) -> bool {
    (&a.database, &a.table, &a.columns, a.is_functional())
        == (&b.database, &b.table, &b.columns, b.is_functional())
}

impl Advised {
    fn new(index: &IndexAdvice, made: UnixMicros) -> Self {
        let advised = UnixMicros::from_seconds(made.seconds()).timestamp().to_string();
        let verdict = IndexVerdict {
            state: IndexState::Unknown,
            advised,
            index: index.clone(),
            name: None,
            is_partial: false,
            classes: Vec::new(),
            undo: None,
        };
        Self {
            verdict,
            as_of: None,
            made,
            is_current: false,
            queries: Vec::new(),
            earlier: Vec::new(),
            altered: None,
        }
    }

    /// `until` is the second before which the index was not there.
    fn effects(
        &self,
        store: &Store,
        view: &Selection,
        until: i64,
    ) -> Result<Vec<ClassEffect>, Error> {
        let read = |seconds: Range<i64>| {
            let mut selection =
                Selection { digits: view.digits, ..Selection::default() }.all_rows();
            let [since, until] = [seconds.start, seconds.end]
                .map(|it| Some(Moment::Exact(UnixMicros::from_seconds(it).timestamp())));
            (selection.filter.since, selection.filter.until) = (since, until);
            selection.filter.sources.clone_from(&view.filter.sources);
            selection.filter.table = Some(self.verdict.index.table.clone());
            store.digest(&selection)
        };
        let end = store.newest_event()?.map_or(until, |newest| newest.seconds() + 1).max(until + 1);
        let before = read(until - BEFORE_SECONDS..until)?;
        // Only the calls since the ALTER are sure to have had the index.
        let altered = self.altered.filter(|time| time.seconds() >= self.made.seconds());
        let sure = altered.map(|time| time.seconds().max(until)).filter(|&since| since < end);
        let mut after = read(sure.unwrap_or(until)..end)?;
        let gain = self
            .queries
            .iter()
            .find_map(|it| gain_since(row(&before, &it.id)?, row(&after, &it.id)?, &after));
        if let Some(since) = gain {
            after = read(since.max(sure.unwrap_or(until))..end)?;
        }
        let diff = Diff::new(&before, &after, None);
        let slower = diff.rows.iter().filter(|it| it.change == Change::Slower).map(|it| it.row());
        let slower: Vec<_> = slower.map(|row| (row.id.to_string(), &row.name)).collect();
        let served = self.queries.iter().map(|query| (query.id.clone(), &query.fingerprint));
        let others =
            slower.iter().filter(|(id, _)| self.queries.iter().all(|it| it.id != *id)).cloned();
        let effect = |(id, fingerprint): (String, &String)| {
            let is_slower = slower.iter().any(|(own, _)| *own == id);
            let is_later = sure.is_some() || gain.is_some() || is_slower;
            ClassEffect {
                label: label(fingerprint),
                before: row(&before, &id).map(means),
                after: if is_later { row(&after, &id).map(means) } else { None },
                is_slower,
                id,
            }
        };
        Ok(served.chain(others).map(effect).collect())
    }
}

/// The second from which a class has been clearly faster, if it has. An index can take long to be
/// applied and built, and the calls until then are no measure of it.
fn gain_since(before: &RankedRow, after: &RankedRow, digest: &Digest) -> Option<i64> {
    let usual = means(before).seconds?;
    let mut points = after.figures.timeline.along(digest.axis?);
    points.retain(|point| point.count > 0);
    let is_faster =
        |nanos: u64, calls: u64| nanos as f64 / 1e9 * LIKE_BEFORE < usual * calls as f64;
    let slow = points.iter().rposition(|point| !is_faster(point.query_nanos, point.count));
    // The first faster step may have calls of both kinds.
    let first = slow.map_or(0, |at| (at + 2).min(points.len() - 1).max(at + 1));
    Some(points.get(first)?.start_seconds)
}

fn row<'a>(digest: &'a Digest, id: &str) -> Option<&'a RankedRow> {
    digest.rows.iter().find(|row| id.parse().is_ok_and(|id| row.id == id))
}

fn means(row: &RankedRow) -> CallMeans {
    let stats = &row.figures.stats;
    CallMeans {
        calls: stats.count,
        seconds: stats.get(Metric::QUERY_TIME).map(|time| Unit::Seconds.scale(time.mean())),
        rows_examined: stats.get(Metric::ROWS_EXAMINED).map(|rows| rows.mean()),
    }
}
