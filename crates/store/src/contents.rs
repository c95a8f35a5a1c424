//! What a store holds, for pages that offer filters and keep themselves current.

use slowlens_core::{Sample, Selection};

use crate::{Error, Store, read};

/// A list that a person picks from is no longer than this.
const MAX_NAMES: usize = 200;
/// Names are taken from the newest clients, of which a store can have millions.
const MAX_CLIENTS: usize = 50_000;

/// Each in order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Names {
    pub sources: Vec<String>,
    pub databases: Vec<String>,
    pub users: Vec<String>,
    pub tags: Vec<String>,
}

/// Ends the statement that a store is running, from another thread.
pub struct Interrupter(rusqlite::InterruptHandle);

impl Store {
    pub fn names(&self) -> Result<Names, Error> {
        let list = |column: &str, rows: &str| -> Result<Vec<String>, Error> {
            let sql = format!(
                "SELECT DISTINCT {column} FROM {rows} AND {column} != '' LIMIT {MAX_NAMES}"
            );
            let mut names: Vec<_> = self
                .connection
                .prepare_cached(&sql)?
                .query_map([], |row| row.get(0))?
                .collect::<Result<_, _>>()?;
            names.sort_unstable();
            Ok(names)
        };
        let clients = format!(
            "clients WHERE id > (SELECT max(id) FROM clients) - {MAX_CLIENTS} AND host = '' AND tags = ''"
        );
        Ok(Names {
            sources: list("name", "sources WHERE TRUE")?,
            databases: list("database", &clients)?,
            users: list("user", &clients)?,
            tags: list("name", "tags WHERE TRUE")?,
        })
    }

    /// A text that changes whenever a digest might.
    pub fn version(&self) -> Result<String, Error> {
        let sql = "SELECT concat_ws('-', (SELECT total(seq) FROM sqlite_sequence), (SELECT count(*) FROM annotations),
                       (SELECT total(made_micros % 1000003) FROM reviews), (SELECT max(rowid) FROM advice),
                       minutes_from_seconds, expired_seconds) FROM state";
        Ok(self.connection.query_row(sql, [], |row| row.get(0))?)
    }

    /// Up to `count` of the kept events that the selection has, the slowest first.
    pub fn samples(&self, selection: &Selection, count: usize) -> Result<Vec<Sample>, Error> {
        let snapshot = self.connection.unchecked_transaction()?;
        read::slowest(&snapshot, selection, count)
    }

    pub fn interrupter(&self) -> Interrupter {
        Interrupter(self.connection.get_interrupt_handle())
    }
}

impl Interrupter {
    pub fn interrupt(&self) {
        self.0.interrupt();
    }
}
