//! The `names` table, held in memory.

use foldhash::HashMap;
use rusqlite::Connection;

use crate::Error;

/// The number that stands for no name.
const NONE: u32 = 0;

pub(crate) struct Dictionary {
    ids: HashMap<Box<[u8]>, u32>,
    names: HashMap<u32, String>,
}

impl Dictionary {
    pub(crate) fn load(connection: &Connection) -> Result<Self, Error> {
        let mut select = connection.prepare("SELECT id, name FROM names")?;
        let names: HashMap<u32, String> =
            select.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?;
        let ids = names.iter().map(|(&id, name)| (name.as_bytes().into(), id)).collect();
        Ok(Self { ids, names })
    }

    pub(crate) fn name(&self, id: u32) -> Option<&str> {
        self.names.get(&id).map(String::as_str)
    }

    /// The number of a name, which is added to the table if it is new.
    pub(crate) fn id(
        &mut self,
        connection: &Connection,
        name: Option<&[u8]>,
    ) -> Result<u32, Error> {
        let Some(name) = name else { return Ok(NONE) };
        if let Some(&id) = self.ids.get(name) {
            return Ok(id);
        }
        let id = connection
            .prepare_cached("INSERT INTO names (name) VALUES (?) ON CONFLICT DO UPDATE SET name = name RETURNING id")?
            .query_row([String::from_utf8_lossy(name)], |row| row.get(0))?;
        self.ids.insert(name.into(), id);
        Ok(id)
    }
}
