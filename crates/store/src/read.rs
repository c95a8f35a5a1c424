//! Feeds stored figures to the aggregator that logs go through, so both give the same digest.

use std::ops::Range;

use foldhash::HashMap;
use rusqlite::{Connection, Row};
use slowlens_core::{
    Aggregator, ClassId, Client, Digest, Metric, NameDigits, Notice, Sample, Selection, UnixMicros,
};
use slowlens_fingerprint::fold_digits;

use crate::Error;
use crate::dictionary::Dictionary;
use crate::ingest::read_rank;
use crate::slice::{ClientIds, Slice};

const MINUTE_MICROS: i64 = 60_000_000;

struct Reader<'a> {
    connection: &'a Connection,
    selection: &'a Selection,
    names: Dictionary,
    /// The numbers of the chosen sources, as a list for `IN`.
    sources: String,
    /// Widened to whole minutes.
    window: Option<Range<UnixMicros>>,
    aggregator: Aggregator,
}

pub(crate) fn digest(connection: &Connection, selection: &Selection) -> Result<Digest, Error> {
    let asked = selection.window();
    let window = asked.clone().map(whole_minutes);
    let mut reader = Reader {
        connection,
        selection,
        names: Dictionary::load(connection)?,
        sources: sources(connection, &selection.filter.sources)?,
        window: window.clone(),
        aggregator: Aggregator::new(selection),
    };
    reader.add_minutes()?;
    reader.add_samples()?;
    let mut notices = reader.notices()?;
    if window != asked {
        let message = "a store keeps whole minutes, so --since and --until were moved outwards to the next one";
        notices.push(Notice::new("whole_minutes", message));
    }
    Ok(reader.aggregator.finish(notices)?)
}

impl Reader<'_> {
    fn add_minutes(&mut self) -> Result<(), Error> {
        let in_window = self.window.as_ref().map_or_else(String::new, |window| {
            format!(
                "AND start_seconds >= {} AND start_seconds < {}",
                window.start.seconds(),
                window.end.seconds()
            )
        });
        let mut select = self.connection.prepare(&format!(
            "SELECT start_seconds, slices, class, fingerprint FROM minutes CROSS JOIN classes ON classes.id = class
             WHERE source IN ({}) {in_window}",
            self.sources
        ))?;
        let mut rows = select.query([])?;
        let (mut slice, mut folded) = (Slice::default(), Vec::new());
        let mut metrics = HashMap::<u32, Option<Metric>>::default();
        while let Some(row) = rows.next()? {
            let minute = row.get::<_, Option<i64>>(0)?.map(UnixMicros::from_seconds);
            let mut bytes = row.get_ref(1)?.as_blob()?;
            let (class, fingerprint) = class_at(row, 2, self.selection.digits, &mut folded)?;
            while !bytes.is_empty() {
                let metric =
                    |id| *metrics.entry(id).or_insert_with(|| Metric::named(self.names.name(id)?));
                let ids = slice.decode(&mut bytes, minute, metric).ok_or(Error::Damaged)?;
                self.aggregator.add_sums(
                    class,
                    fingerprint,
                    client(&self.names, ids),
                    &slice.stats,
                    &slice.seconds,
                );
            }
        }
        Ok(())
    }

    /// Samples are kept by day, database and user. Where a narrower filter leaves a class none of
    /// its own, one from outside the filter shows more than none would.
    fn add_samples(&mut self) -> Result<(), Error> {
        let filter = &self.selection.filter;
        self.each_sample(|reader, class, sample| {
            let in_window =
                |window: &Range<_>| sample.rank.start.is_some_and(|start| window.contains(&start));
            if reader.window.as_ref().is_none_or(in_window) && filter.admits_client(sample.client())
            {
                reader.aggregator.add_sample(class, sample);
            }
        })?;
        if self.window.is_none() && filter.hosts.is_empty() {
            return Ok(());
        }
        self.each_sample(|reader, class, sample| {
            let client =
                Client { host: filter.hosts.first().map(String::as_bytes), ..sample.client() };
            if filter.admits_client(client) && reader.aggregator.lacks_sample(class, client) {
                reader.aggregator.add_sample(class, sample);
            }
        })
    }

    fn each_sample(
        &mut self,
        mut take: impl FnMut(&mut Self, ClassId, &Sample),
    ) -> Result<(), Error> {
        let mut select = self.connection.prepare(&format!(
            "SELECT start_micros, query_nanos, sequence, database, user, host, truncated, sql, class, fingerprint
             FROM samples CROSS JOIN classes ON classes.id = class WHERE source IN ({})",
            self.sources
        ))?;
        let mut rows = select.query([])?;
        let mut folded = Vec::new();
        while let Some(row) = rows.next()? {
            let ids: ClientIds = [row.get(3)?, row.get(4)?, row.get(5)?];
            let [database, user, host] = ids.map(|id| self.names.name(id).map(str::to_owned));
            let sample = Sample {
                rank: read_rank(row)?,
                database,
                user,
                host,
                truncated: row.get(6)?,
                sql: row.get(7)?,
            };
            let (class, _) = class_at(row, 8, self.selection.digits, &mut folded)?;
            take(self, class, &sample);
        }
        Ok(())
    }

    fn notices(&self) -> Result<Vec<Notice>, Error> {
        let mut select = self.connection.prepare(&format!(
            "SELECT kind, message, skipped, offset_bytes FROM notices JOIN logs ON logs.id = log
             WHERE source IN ({}) ORDER BY log, notices.rowid",
            self.sources
        ))?;
        let notices = select.query_map([], |row| {
            Ok(Notice {
                kind: row.get(0)?,
                message: row.get(1)?,
                skipped: row.get::<_, i64>(2)?.cast_unsigned(),
                offset_bytes: row.get::<_, Option<i64>>(3)?.map(i64::cast_unsigned),
            })
        })?;
        let mut notices = notices.collect::<Result<Vec<_>, _>>()?;
        if self.window.is_some() {
            let sql = format!(
                "SELECT total(events) FROM minutes WHERE start_seconds IS NULL AND source IN ({})",
                self.sources
            );
            let undated: f64 = self.connection.query_row(&sql, [], |row| row.get(0))?;
            notices.extend((undated > 0.0).then(|| Notice::undated(undated as u64)));
        }
        Ok(notices)
    }
}

/// Reads the columns `class, fingerprint`.
fn class_at<'a>(
    row: &'a Row<'_>,
    column: usize,
    digits: NameDigits,
    folded: &'a mut Vec<u8>,
) -> Result<(ClassId, &'a [u8]), Error> {
    let fingerprint = row.get_ref(column + 1)?.as_bytes()?;
    if digits == NameDigits::Fold {
        fold_digits(fingerprint, folded);
        if folded != fingerprint {
            return Ok((ClassId::of(folded), folded));
        }
    }
    Ok((ClassId(row.get::<_, i64>(column)?.cast_unsigned()), fingerprint))
}

fn client(names: &Dictionary, ids: ClientIds) -> Client<'_> {
    let [database, user, host] = ids.map(|id| names.name(id).map(str::as_bytes));
    Client { database, user, host }
}

fn sources(connection: &Connection, wanted: &[String]) -> Result<String, Error> {
    let mut select = connection.prepare(
        "SELECT name, id FROM names WHERE id IN (SELECT source FROM logs) ORDER BY name",
    )?;
    let all: Vec<(String, u32)> =
        select.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?;
    if let Some(name) = wanted.iter().find(|&wanted| all.iter().all(|(name, _)| name != wanted)) {
        return Err(Error::UnknownSource {
            name: name.clone(),
            known: all.into_iter().map(|(name, _)| name).collect(),
        });
    }
    let chosen = all.iter().filter(|(name, _)| wanted.is_empty() || wanted.contains(name));
    Ok(chosen.map(|(_, id)| id.to_string()).collect::<Vec<_>>().join(", "))
}

/// The open ends of a window, which lie at the limits of the type, stay where they are.
fn whole_minutes(window: Range<UnixMicros>) -> Range<UnixMicros> {
    let (start, end) = (window.start.0, window.end.0);
    let start = start.saturating_sub(start.rem_euclid(MINUTE_MICROS));
    let end = end.saturating_add((MINUTE_MICROS - end.rem_euclid(MINUTE_MICROS)) % MINUTE_MICROS);
    UnixMicros(start)..UnixMicros(end)
}
