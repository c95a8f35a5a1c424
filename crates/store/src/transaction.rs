//! A writing transaction that can pass between threads, which rusqlite's own cannot.

use std::ops::Deref;

use rusqlite::Connection;

/// Rolled back when dropped, unless it was committed.
pub(crate) struct Transaction<'a>(&'a mut Connection);

impl<'a> Transaction<'a> {
    pub(crate) fn begin(connection: &'a mut Connection) -> rusqlite::Result<Self> {
        connection.execute_batch("BEGIN IMMEDIATE")?;
        Ok(Self(connection))
    }

    pub(crate) fn commit(self) -> rusqlite::Result<()> {
        self.0.execute_batch("COMMIT")
    }
}

impl Deref for Transaction<'_> {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        self.0
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        if !self.0.is_autocommit() {
            // If this fails, SQLite rolls back when the file is next opened.
            let _ = self.0.execute_batch("ROLLBACK");
        }
    }
}
