//! Brings a file of an earlier format up to this one. Only writers do, and readers take either.

use rusqlite::Connection;

use crate::Error;

/// What `schema.sql` makes.
pub(super) const FIRST_VERSION: i64 = 1;
pub(super) const VERSION: i64 = 2;

pub(super) fn is_current(connection: &Connection) -> Result<bool, Error> {
    match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
        version if version > VERSION => Err(Error::Newer(version)),
        version => Ok(version == VERSION),
    }
}

/// The caller holds the write lock, so the version cannot change between the look and the step, and
/// the step commits whole or not at all.
pub(super) fn migrate(transaction: &Connection) -> Result<(), Error> {
    if !is_current(transaction)? {
        transaction.execute_batch(include_str!("format_2.sql"))?;
        transaction.pragma_update(None, "user_version", VERSION)?;
    }
    Ok(())
}
