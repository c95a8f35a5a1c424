//! The small tables that the figures refer to by number: sources, classes, clients and layouts.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use rusqlite::{Connection, OptionalExtension, params};
use slowlens_core::{ClassId, Metric, Tags};

use crate::Error;
use crate::client::{FURTHER_VALUES, MAX_TAG_VALUES, StoredClient};

/// Clients are read this many at a time: a store can have millions, and a digest meet few.
const BLOCK: u32 = 256;

/// The lists of metrics that slices have.
pub(crate) struct FileLayouts {
    lists: Vec<Option<Vec<Metric>>>,
    ids: HashMap<Vec<Metric>, u32>,
}

#[derive(Default)]
pub(crate) struct Clients(HashMap<u32, Vec<Option<StoredClient>>>);

pub(crate) fn source_id(connection: &Connection, name: &str) -> Result<i64, Error> {
    connection.execute("INSERT OR IGNORE INTO sources (name) VALUES (?)", [name])?;
    Ok(connection.query_row("SELECT id FROM sources WHERE name = ?", [name], |row| row.get(0))?)
}

pub(crate) fn class_number(connection: &Connection, class: ClassId) -> Result<Option<i64>, Error> {
    let mut select = connection.prepare_cached("SELECT number FROM classes WHERE id = ?")?;
    Ok(select.query_row([class.0.cast_signed()], |row| row.get(0)).optional()?)
}

pub(crate) fn add_class(
    connection: &Connection,
    class: ClassId,
    fingerprint: &[u8],
) -> Result<i64, Error> {
    if let Some(number) = class_number(connection, class)? {
        return Ok(number);
    }
    let mut insert =
        connection.prepare_cached("INSERT INTO classes (id, fingerprint) VALUES (?, ?)")?;
    Ok(insert.insert(params![class.0.cast_signed(), String::from_utf8_lossy(fingerprint)])?)
}

impl FileLayouts {
    pub(crate) fn load(connection: &Connection) -> Result<Self, Error> {
        let mut layouts = Self { lists: Vec::new(), ids: HashMap::default() };
        let mut select = connection.prepare_cached("SELECT id, metrics FROM layouts")?;
        for row in select.query_map([], |row| row.try_into())? {
            let (id, names): (u32, String) = row?;
            let metrics: Option<Vec<_>> = names.split_terminator(',').map(Metric::named).collect();
            if let Some(metrics) = metrics {
                layouts.remember(id, metrics)?;
            }
        }
        Ok(layouts)
    }

    #[inline]
    pub(crate) fn get(&self, id: u32) -> Option<&[Metric]> {
        self.lists.get(id as usize)?.as_deref()
    }

    /// The number of a layout, which is added to the table if it is new.
    #[inline]
    pub(crate) fn id(
        &mut self,
        connection: &Connection,
        metrics: impl Iterator<Item = Metric>,
        scratch: &mut Vec<Metric>,
    ) -> Result<u32, Error> {
        scratch.clear();
        scratch.extend(metrics);
        if let Some(&id) = self.ids.get(scratch) {
            return Ok(id);
        }
        let names = scratch.iter().map(|metric| metric.name()).collect::<Vec<_>>().join(",");
        let id = connection.query_row(
            "INSERT INTO layouts (metrics) VALUES (?) RETURNING id",
            [names],
            |row| row.get(0),
        )?;
        self.remember(id, scratch.clone())?;
        Ok(id)
    }

    fn remember(&mut self, id: u32, metrics: Vec<Metric>) -> Result<(), Error> {
        // Layouts are numbered one by one and never deleted.
        if id as usize > self.lists.len() + 100_000 {
            return Err(Error::Damaged);
        }
        self.lists.resize(self.lists.len().max(id as usize + 1), None);
        self.lists[id as usize] = Some(metrics.clone());
        self.ids.insert(metrics, id);
        Ok(())
    }
}

impl StoredClient {
    /// The client's number. It is added to the table if it is new.
    pub(crate) fn id(&self, connection: &Connection) -> Result<u32, Error> {
        if let Some(id) = self.find(connection, &self.tags)? {
            return Ok(id);
        }
        let capped = self
            .tags
            .iter()
            .map(|(name, value)| Ok((name, capped_value(connection, name, value)?)));
        let tags: Tags = capped.collect::<Result<_, Error>>()?;
        if let Some(id) = self.find(connection, &tags)? {
            return Ok(id);
        }
        let [database, user, host] = &self.names;
        let mut insert = connection
            .prepare_cached("INSERT INTO clients VALUES (NULL, ?, ?, ?, ?) RETURNING id")?;
        Ok(insert.query_row([database, user, host, tags.as_text()], |row| row.get(0))?)
    }

    fn find(&self, connection: &Connection, tags: &Tags) -> Result<Option<u32>, Error> {
        let [database, user, host] = &self.names;
        let mut select = connection.prepare_cached(
            "SELECT id FROM clients WHERE (database, user, host, tags) = (?, ?, ?, ?)",
        )?;
        Ok(select.query_row([database, user, host, tags.as_text()], |row| row.get(0)).optional()?)
    }
}

fn capped_value<'a>(connection: &Connection, name: &str, value: &'a str) -> Result<&'a str, Error> {
    let mut has = connection.prepare_cached("SELECT 1 FROM tags WHERE (name, value) = (?, ?)")?;
    if has.exists([name, value])? {
        return Ok(value);
    }
    if has.exists([name, FURTHER_VALUES])? {
        return Ok(FURTHER_VALUES);
    }
    let values: i64 =
        connection
            .query_row("SELECT count(*) FROM tags WHERE name = ?", [name], |row| row.get(0))?;
    let value = if values < MAX_TAG_VALUES as i64 { value } else { FURTHER_VALUES };
    connection.execute("INSERT INTO tags VALUES (?, ?)", [name, value])?;
    Ok(value)
}

impl Clients {
    pub(crate) fn get(&mut self, connection: &Connection, id: u32) -> Result<&StoredClient, Error> {
        let first = id / BLOCK * BLOCK;
        if let Entry::Vacant(vacant) = self.0.entry(first) {
            let mut block = vec![None; BLOCK as usize];
            let mut select =
                connection.prepare_cached("SELECT * FROM clients WHERE id BETWEEN ? AND ?")?;
            for row in select.query_map([first, first + (BLOCK - 1)], |row| row.try_into())? {
                let (id, database, user, host, tags): (u32, _, _, _, _) = row?;
                block[(id % BLOCK) as usize] = Some(StoredClient {
                    names: [database, user, host],
                    tags: Tags::from_text(tags),
                });
            }
            vacant.insert(block);
        }
        self.0[&first][(id % BLOCK) as usize].as_ref().ok_or(Error::Damaged)
    }
}
