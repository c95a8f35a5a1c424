//! Chooses a stored sample for each row of a digest.

use foldhash::HashMap;
use rusqlite::Connection;
use slowlens_core::{
    Aggregator, ClassId, Client, Filter, GroupKey, Rank, Sample, Sampler, Samples, Selection,
    UnixMicros,
};

use super::scope::FileScope;
use crate::choice::may_stray;
use crate::client::StoredClient;
use crate::ingest::{is_drawn, stored_spans};
use crate::sqlite::catalog::read_clients;
use crate::window::Window;
use crate::{Error, HOUR};

struct StoredSample {
    /// Whether it passes the whole filter, and whether it passes that on databases and users.
    fit: (bool, bool),
    rank: Rank,
    client: u32,
    statement: i64,
}

pub(super) fn add(scope: &mut FileScope<'_>, aggregator: &mut Aggregator) -> Result<(), Error> {
    let (connection, selection, window) = (scope.connection, scope.selection, scope.window.clone());
    let (filter, may_stray) = (&selection.filter, may_stray(selection));
    let mut select = connection.prepare(&format!(
        "SELECT start_micros, query_nanos, sequence, class, client, statement, source FROM samples
         WHERE span_seconds = ? AND start_seconds >= ? AND start_seconds < ? AND {}",
        scope.condition
    ))?;
    let mut best = HashMap::<GroupKey, StoredSample>::default();
    for (span, starts) in window.slowest_slots(selection) {
        let mut rows = select.query([span, starts.start, starts.end])?;
        while let Some(row) = rows.next()? {
            let (rank, class, client) =
                (read_rank(row, span)?, scope.class(row.get(3)?)?, row.get(4)?);
            let rank = Rank { is_drawn: false, ..rank };
            let stored = scope.clients.get(connection, scope.counted_client(client))?;
            let source = scope.source_names.get(&row.get(6)?).ok_or(Error::Damaged)?;
            let Some(key) = aggregator.group_of(class.0, source, stored.client(), &stored.tags)
            else {
                continue;
            };
            let is_inside = is_inside(&window, filter, &class, rank, stored);
            let at_any_host =
                Client { host: filter.hosts.first().map(String::as_bytes), ..stored.client() };
            let fit = (is_inside, filter.admits_client(at_any_host));
            let is_better = best
                .get(&key)
                .is_none_or(|best| fit > best.fit || fit == best.fit && rank.beats(&best.rank));
            if is_better && (is_inside || may_stray) {
                best.insert(key, StoredSample { fit, rank, client, statement: row.get(5)? });
            }
        }
    }

    for (key, StoredSample { fit: (is_inside, _), rank, client, statement }) in best {
        aggregator.add_sample(key, &sample(scope, rank, client, statement)?, is_inside);
    }
    Ok(())
}

/// The slowest kept events of the selection's classes that pass its filter, each with another text.
pub(crate) fn slowest(
    connection: &Connection,
    selection: &Selection,
    count: usize,
) -> Result<Vec<Sample>, Error> {
    let (mut scope, filter, mut samples) =
        (FileScope::new(connection, selection)?, &selection.filter, Vec::<Sample>::new());
    let mut select = connection.prepare(&format!(
        "SELECT start_micros, query_nanos, sequence, class, client, statement FROM samples
         WHERE span_seconds = {HOUR} AND start_seconds > ?1 - {HOUR} AND start_seconds < ?2 AND {} ORDER BY query_nanos DESC LIMIT 1000",
        scope.condition
    ))?;
    let mut rows = select.query([scope.window.seconds.start, scope.window.seconds.end])?;
    while samples.len() < count
        && let Some(row) = rows.next()?
    {
        let (rank, class, client) = (read_rank(row, HOUR)?, scope.class(row.get(3)?)?, row.get(4)?);
        let stored = scope.clients.get(connection, client)?;
        if is_inside(&scope.window, filter, &class, rank, stored) {
            let sample = sample(&scope, rank, client, row.get(5)?)?;
            samples.extend(samples.iter().all(|known| known.sql != sample.sql).then_some(sample));
        }
    }
    Ok(samples)
}

pub(crate) fn of_classes(
    connection: &Connection,
    selection: &Selection,
) -> Result<Vec<(ClassId, Samples)>, Error> {
    let (mut scope, filter) = (FileScope::new(connection, selection)?, &selection.filter);
    let mut select = connection.prepare(&format!(
        "SELECT start_micros, query_nanos, sequence, class, client, statement FROM samples
         WHERE span_seconds = ? AND start_seconds >= ? AND start_seconds < ? AND {}",
        scope.condition
    ))?;
    let mut samplers = HashMap::<ClassId, Sampler<_>>::default();
    for (span, starts) in scope.window.sample_slots(selection) {
        for span in stored_spans(span) {
            let mut rows = select.query([span, starts.start, starts.end])?;
            while let Some(row) = rows.next()? {
                let (rank, class) = (read_rank(row, span)?, scope.class(row.get(3)?)?);
                let kept @ (_, client, _) = (rank, row.get(4)?, row.get::<_, i64>(5)?);
                let stored = scope.clients.get(connection, client)?;
                if is_inside(&scope.window, filter, &class, rank, stored) {
                    samplers.entry(class.0).or_default().offer(
                        stored.names[0].as_bytes(),
                        [rank],
                        || kept,
                    );
                }
            }
        }
    }
    let mut texts = HashMap::default();
    for &(rank, client, statement) in samplers.values().flat_map(Sampler::kept) {
        texts.insert(statement, sample(&scope, rank, client, statement)?);
    }
    let finish =
        |sampler: &Sampler<_>| sampler.finish(|(_, _, statement)| texts.get(statement).cloned());
    Ok(samplers.iter().map(|(&class, sampler)| (class, finish(sampler))).collect())
}

fn is_inside(
    window: &Window,
    filter: &Filter,
    (class, fingerprint): &(ClassId, Vec<u8>),
    rank: Rank,
    client: &StoredClient,
) -> bool {
    rank.start.map_or(!window.is_asked, |start| window.seconds.contains(&start.seconds()))
        && filter.admits_client(client.client())
        && filter.admits_tags(&client.tags)
        && filter.admits_id(*class)
        && filter.table_scope(fingerprint).admits(client.client().database)
}

fn sample(scope: &FileScope<'_>, rank: Rank, client: u32, statement: i64) -> Result<Sample, Error> {
    let mut select =
        scope.connection.prepare_cached("SELECT truncated, sql FROM statements WHERE id = ?")?;
    let (truncated, sql) = select.query_row([statement], |row| row.try_into())?;
    let names =
        read_clients(scope.connection, client, 1)?.pop().flatten().ok_or(Error::Damaged)?.names;
    let [database, user, host] = names.map(|name| Some(name).filter(|name| !name.is_empty()));
    Ok(Sample { sql, truncated, rank, database, user, host })
}

/// Reads a row that starts with `start_micros, query_nanos, sequence`.
pub(crate) fn read_rank(row: &rusqlite::Row<'_>, span: i64) -> rusqlite::Result<Rank> {
    Ok(Rank {
        start: row.get::<_, Option<i64>>(0)?.map(UnixMicros),
        query_nanos: row.get::<_, Option<i64>>(1)?.map(i64::cast_unsigned),
        sequence: row.get::<_, i64>(2)?.cast_unsigned(),
        is_drawn: is_drawn(span),
    })
}
