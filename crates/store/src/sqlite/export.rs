//! Reads all that a file has of a source, for a copy.

use rusqlite::Connection;
use slowlens_core::{Bookmark, ClassId, Notice, Rank, Stats, Timeline};

use super::catalog::{Clients, FileLayouts};
use super::codec::unseal;
use super::read::read_rank;
use super::slice::{RollupSpan, Second, Sums};
use super::state::RollupState;
use super::{Sqlite, writer};
use crate::client::StoredClient;
use crate::ingest::{InputNotices, LedgerPosition, PART_EVENTS, Resumption};
use crate::{Error, HOUR};

/// One state of the file, whatever a follower adds meanwhile.
pub(crate) struct Export<'a> {
    connection: &'a Connection,
    clients: Clients,
}

/// The events of one second, or of an hour whose seconds were pruned.
pub(crate) struct Slice<'a> {
    /// `None` for an hour of all classes together, from one host.
    pub(crate) class: Option<(ClassId, &'a [u8])>,
    /// Each with its number and its events.
    pub(crate) clients: &'a [(u32, &'a StoredClient, u64)],
    pub(crate) stats: &'a Stats,
    pub(crate) hour: Option<(i64, &'a Timeline)>,
}

impl Sqlite {
    pub(crate) fn export<T>(
        &self,
        work: impl FnOnce(&mut Export<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.read_once(|connection| work(&mut Export { connection, clients: Clients::default() }))
    }
}

impl Export<'_> {
    pub(crate) fn sources(&self) -> Result<Vec<(i64, String)>, Error> {
        self.list("SELECT id, name FROM sources ORDER BY name")
    }

    pub(crate) fn advised_classes(&self) -> Result<Vec<ClassId>, Error> {
        let ids = self.list::<(i64,)>("SELECT DISTINCT class_id FROM advice")?;
        Ok(ids.into_iter().map(|(id,)| ClassId(id.cast_unsigned())).collect())
    }

    pub(crate) fn figures(
        &mut self,
        source: i64,
        mut take: impl FnMut(Slice<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (connection, layouts) = (self.connection, FileLayouts::load(self.connection)?);
        let RollupState { rolled_up_id, horizon, .. } = RollupState::load(connection)?;
        let (from, expired) = (horizon.minutes_from_seconds, horizon.expired_seconds);
        let mut select = connection.prepare(&format!(
            "SELECT classes.id, fingerprint, start_seconds, slices, FALSE FROM minutes JOIN classes ON number = class
             WHERE source = {source}
               AND coalesce(start_seconds >= {from} OR minutes.id > {rolled_up_id} AND start_seconds >= {expired}, TRUE)
             UNION ALL
             SELECT id, fingerprint, start_seconds, slices, TRUE FROM rollups LEFT JOIN classes ON number = class
             WHERE source = {source} AND span_seconds = {HOUR} AND start_seconds >= {expired} AND start_seconds < {from}"
        ))?;
        let (mut rows, mut second, mut sums, mut single) =
            (select.query([])?, Second::default(), Sums::default(), Stats::default());
        while let Some(row) = rows.next()? {
            let (class, start) = (class(row, 0)?, row.get::<_, Option<i64>>(2)?);
            let (mut bytes, hour) = (
                unseal(row.get_ref(3)?.as_blob()?)?,
                if row.get(4) == Ok(true) { start } else { None },
            );
            while !bytes.is_empty() {
                if let Some(start_seconds) = hour {
                    sums.read(
                        Sums::split_off(&mut bytes)?.1,
                        RollupSpan { start_seconds, seconds: HOUR },
                        &layouts,
                    )?;
                    let mut known = Vec::new();
                    for &(number, events) in &sums.clients {
                        known.push((number, self.clients.get(connection, number)?.clone(), events));
                    }
                    let clients: Vec<_> = known
                        .iter()
                        .map(|(number, client, events)| (*number, client, *events))
                        .collect();
                    take(Slice {
                        class,
                        clients: &clients,
                        stats: &sums.stats,
                        hour: Some((start_seconds, &sums.timeline)),
                    })?;
                    continue;
                }
                second.read(&mut bytes, start, &layouts)?;
                if second.is_single {
                    single.clear();
                    single.add(second.start, &second.metrics);
                }
                let stats = if second.is_single { &single } else { &second.stats };
                let clients =
                    &[(second.client, self.clients.get(connection, second.client)?, stats.count)];
                take(Slice { class, clients, stats, hour: None })?;
            }
        }
        Ok(())
    }

    /// Gives where each part starts, its first and last second, and its hashes.
    pub(crate) fn log_parts(
        &self,
        source: i64,
        mut take: impl FnMut(LedgerPosition, Option<(i64, i64)>, &[u32]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let sql = "SELECT log, number, first_seconds, last_seconds, hashes FROM log_parts WHERE source = ?";
        for part in self.connection.prepare(sql)?.query_map([source], |row| row.try_into())? {
            let (log, number, first, last, bytes): (_, u32, Option<_>, _, Vec<u8>) = part?;
            let hashes: Vec<_> =
                bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
            take(
                LedgerPosition { log, position: u64::from(number) * PART_EVENTS },
                first.zip(last),
                &hashes,
            )?;
        }
        Ok(())
    }

    /// Each with its path.
    pub(crate) fn bookmarks(
        &self,
        source: i64,
    ) -> Result<Vec<(String, Bookmark, Resumption)>, Error> {
        let sql = format!(
            "SELECT name, path FROM bookmarks JOIN sources ON id = source WHERE source = {source}"
        );
        let read = |(name, path): (String, String)| {
            let (bookmark, resumption) =
                writer::bookmark(self.connection, &name, &path)?.ok_or(Error::Damaged)?;
            Ok((path, bookmark, resumption))
        };
        self.list(&sql)?.into_iter().map(read).collect()
    }

    pub(crate) fn readings(&self, source: i64) -> Result<Vec<InputNotices>, Error> {
        let sql = format!(
            "SELECT first_hash, from_event, to_event, last_seconds, kind, message, skipped, offset_bytes
             FROM notices WHERE source = {source} ORDER BY rowid"
        );
        let mut readings = Vec::<InputNotices>::new();
        for (first_hash, from, to, last_seconds, kind, message, skipped, offset) in
            self.list::<(_, i64, i64, _, _, _, i64, Option<i64>)>(&sql)?
        {
            let notice = Notice {
                kind,
                message,
                skipped: skipped.cast_unsigned(),
                offset_bytes: offset.map(i64::cast_unsigned),
            };
            let events = from.cast_unsigned()..to.cast_unsigned();
            match readings.last_mut() {
                Some(last) if (last.first_hash, &last.events) == (first_hash, &events) => {
                    last.notices.push(notice)
                }
                _ => readings.push(InputNotices {
                    first_hash,
                    events,
                    last_seconds,
                    notices: vec![notice],
                }),
            }
        }
        Ok(readings)
    }

    /// The spans that have samples, each with its start.
    pub(crate) fn sample_periods(&self, source: i64) -> Result<Vec<(i64, i64)>, Error> {
        self.list(&format!("SELECT DISTINCT span_seconds, start_seconds FROM samples WHERE source = {source} ORDER BY 2"))
    }

    /// Gives each with its SQL and whether that is cut short.
    pub(crate) fn samples(
        &mut self,
        source: i64,
        (span, start): (i64, i64),
        mut take: impl FnMut((ClassId, &[u8]), &StoredClient, Rank, (String, bool)) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut select = self.connection.prepare_cached(
            "SELECT start_micros, query_nanos, sequence, classes.id, fingerprint, client, sql, truncated
             FROM samples JOIN classes ON number = class JOIN statements ON statements.id = statement
             WHERE (span_seconds, start_seconds, source) = (?, ?, ?)",
        )?;
        let mut rows = select.query([span, start, source])?;
        while let Some(row) = rows.next()? {
            let client = self.clients.get(self.connection, row.get(5)?)?;
            take(
                class(row, 3)?.ok_or(Error::Damaged)?,
                client,
                read_rank(row, span)?,
                (row.get(6)?, row.get(7)?),
            )?;
        }
        Ok(())
    }

    fn list<T: for<'r> TryFrom<&'r rusqlite::Row<'r>, Error = rusqlite::Error>>(
        &self,
        sql: &str,
    ) -> Result<Vec<T>, Error> {
        Ok(self
            .connection
            .prepare(sql)?
            .query_map([], |row| row.try_into())?
            .collect::<Result<_, _>>()?)
    }
}

/// Reads an id and the fingerprint after it.
fn class<'a>(
    row: &'a rusqlite::Row<'_>,
    column: usize,
) -> Result<Option<(ClassId, &'a [u8])>, Error> {
    let id = row.get::<_, Option<i64>>(column)?.map(|id| ClassId(id.cast_unsigned()));
    Ok(id.zip(row.get_ref(column + 1)?.as_bytes_or_null()?))
}
