//! Brings a database of format 1 up to format 2, which only adds a table and a view.
//!
//! Each step is a `CREATE ... IF NOT EXISTS`, so any number of processes may run it at once, or again
//! after a kill. Nothing that a release of format 1 reads is changed, `slowlens_format` included:
//! a fleet is upgraded a server at a time, and a greater number there would stop each earlier
//! follower at its next restart.

use std::sync::atomic::Ordering;

use super::database::Database;
use super::schema::{TableSchema, create_tables, without_comments};
use super::sql::text;
use crate::Error;

/// It is created last, so a database that has it has all of format 2.
pub(super) const LAST_VIEW: &str = "pile_ups";

/// Asks until the answer is yes, since another process may migrate at any time.
pub(super) fn is_current(database: &Database) -> Result<bool, Error> {
    if !database.is_current.load(Ordering::Relaxed) {
        let sql = format!(
            "SELECT name FROM system.tables WHERE database = {} AND name = '{LAST_VIEW}'",
            text(&database.name)
        );
        database
            .is_current
            .fetch_or(!database.select::<String>(&sql)?.is_empty(), Ordering::Relaxed);
    }
    Ok(database.is_current.load(Ordering::Relaxed))
}

pub(super) fn migrate(database: &Database) -> Result<(), Error> {
    if is_current(database)? {
        return Ok(());
    }
    create_tables(database, &TableSchema::all(&without_comments(include_str!("format_2.sql"))))?;
    // This fails if the URL left out a shard. Readers must then not be led to the table.
    database.select::<u64>(&format!("SELECT count() FROM {database}.pile_up_rows"))?;
    database.define(
        &format!("CREATE VIEW IF NOT EXISTS {database}.{LAST_VIEW}"),
        &format!(
            "AS SELECT start_seconds AS time, argMax(end_seconds, version) AS end_time, source_name AS source, \
             connection, visitParamExtractString(argMax(body, version), 'kind') AS kind, \
             argMax(sessions, version) AS waiting, visitParamExtractBool(argMax(body, version), 'likely') AS likely, \
             argMax(class_ids, version) AS classes, argMax(body, version) AS blocker \
             FROM {database}.pile_up_rows GROUP BY start_seconds, source_name, connection"
        ),
    )?;
    database.is_current.store(true, Ordering::Relaxed);
    Ok(())
}
