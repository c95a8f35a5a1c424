//! The small tables that the figures refer to by number: sources, classes, clients and layouts.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use rusqlite::{Connection, OptionalExtension, params};
use slowlens_core::{ClassId, Metric, Tags};

use crate::Error;
use crate::client::{FURTHER_VALUES, MAX_TAG_VALUES, StoredClient};

/// Clients are read this many at a time: a store can have millions, and a digest meet few.
const BLOCK: u32 = 256;
/// Has no names and no tags, and no row.
pub(crate) const NO_CLIENT: u32 = 0;

/// The lists of metrics that slices have.
pub(crate) struct FileLayouts {
    lists: Vec<Option<Vec<Metric>>>,
    ids: HashMap<Vec<Metric>, u32>,
    /// The one that was asked for last, as most events have the same.
    last: u32,
}

#[derive(Default)]
pub(crate) struct Clients {
    blocks: HashMap<u32, Vec<Option<StoredClient>>>,
    none: StoredClient,
}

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
        let mut layouts = Self { lists: Vec::new(), ids: HashMap::default(), last: 0 };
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
        metrics: impl Iterator<Item = Metric> + Clone,
    ) -> Result<u32, Error> {
        if !self.get(self.last).is_some_and(|last| metrics.clone().eq(last.iter().copied())) {
            self.last = self.look_up(connection, metrics.collect())?;
        }
        Ok(self.last)
    }

    fn look_up(&mut self, connection: &Connection, metrics: Vec<Metric>) -> Result<u32, Error> {
        if let Some(&id) = self.ids.get(&metrics) {
            return Ok(id);
        }
        let names = metrics.iter().map(|metric| metric.name()).collect::<Vec<_>>().join(",");
        let id = connection.query_row(
            "INSERT INTO layouts (metrics) VALUES (?) RETURNING id",
            [names],
            |row| row.get(0),
        )?;
        self.remember(id, metrics)?;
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
        if tags != self.tags
            && let Some(id) = self.find(connection, &tags)?
        {
            return Ok(id);
        }
        let [database, user, host] = &self.names;
        let mut insert =
            connection.prepare_cached("INSERT INTO clients VALUES (NULL, ?, ?, ?, ?)")?;
        insert
            .insert([database, user, host, tags.as_text()])?
            .try_into()
            .map_err(|_| Error::Damaged)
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
        if id == NO_CLIENT {
            return Ok(&self.none);
        }
        let first = id / BLOCK * BLOCK;
        let block = match self.blocks.entry(first) {
            Entry::Occupied(block) => block.into_mut(),
            Entry::Vacant(vacant) => vacant.insert(read_clients(connection, first, BLOCK)?),
        };
        block[(id % BLOCK) as usize].as_ref().ok_or(Error::Damaged)
    }
}

/// The clients with so many numbers from `first` on.
pub(crate) fn read_clients(
    connection: &Connection,
    first: u32,
    count: u32,
) -> Result<Vec<Option<StoredClient>>, Error> {
    let mut clients = vec![None; count as usize];
    let mut select = connection.prepare_cached("SELECT * FROM clients WHERE id BETWEEN ? AND ?")?;
    for row in select.query_map([first, first + (count - 1)], |row| row.try_into())? {
        let (id, database, user, host, tags): (u32, _, _, _, _) = row?;
        clients[(id - first) as usize] =
            Some(StoredClient { names: [database, user, host], tags: Tags::from_text(tags) });
    }
    Ok(clients)
}
