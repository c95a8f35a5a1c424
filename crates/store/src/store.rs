//! Opens a store, and refuses any file that is not one.

use std::fs::OpenOptions;
use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, OpenFlags};
use slowlens_core::{Digest, Selection};

use crate::transaction::Transaction;
use crate::{Error, Ingest, read};

/// `SLNS`, in the file's header.
const APPLICATION_ID: i64 = 0x534c_4e53;
const VERSION: i64 = 1;
/// An ingest holds the write lock for a whole input.
const LOCK_WAIT: Duration = Duration::from_secs(300);

pub struct Store {
    pub(crate) connection: Connection,
}

impl Store {
    /// Opens a store that exists.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let store = Self::connect(path)?;
        if has_tables(&store.connection)? { Ok(store) } else { Err(Error::Foreign) }
    }

    /// Opens a store, or creates one that only its owner can read: samples hold private data.
    pub fn open_or_create(path: &Path) -> Result<Self, Error> {
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        options.append(true).create(true).open(path)?;
        let mut store = Self::connect(path)?;
        store.create_tables()?;
        // With a write-ahead log, readers and an ingest do not wait for each other.
        store.connection.pragma_update(None, "journal_mode", "wal")?;
        Ok(store)
    }

    /// A private store that is gone once it is dropped.
    pub fn temporary() -> Result<Self, Error> {
        let mut store = Self { connection: Connection::open("")? };
        store.create_tables()?;
        Ok(store)
    }

    /// Starts adding one log. Nothing of it is stored until [`Ingest::finish`].
    pub fn ingest(&mut self, source: &str) -> Result<Ingest<'_>, Error> {
        Ingest::new(Transaction::begin(&mut self.connection)?, source)
    }

    pub fn digest(&self, selection: &Selection) -> Result<Digest, Error> {
        // One transaction, so that an ingest which ends meanwhile is seen whole or not at all.
        let snapshot = self.connection.unchecked_transaction()?;
        read::digest(&snapshot, selection)
    }

    fn connect(path: &Path) -> Result<Self, Error> {
        if !path.try_exists()? {
            return Err(Error::Missing);
        }
        // An absolute path is never taken for `:memory:` or a URI.
        let connection = Connection::open_with_flags(
            std::path::absolute(path)?,
            OpenFlags::SQLITE_OPEN_READ_WRITE,
        )?;
        connection.busy_timeout(LOCK_WAIT)?;
        Ok(Self { connection })
    }

    fn create_tables(&mut self) -> Result<(), Error> {
        if has_tables(&self.connection)? {
            return Ok(());
        }
        let transaction = Transaction::begin(&mut self.connection)?;
        // Another process may have been quicker to take the lock.
        if !has_tables(&transaction)? {
            transaction.execute_batch(include_str!("schema.sql"))?;
            transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
            transaction.pragma_update(None, "user_version", VERSION)?;
        }
        Ok(transaction.commit()?)
    }
}

/// True for a store of this version and false for an empty database. Anything else is an error.
fn has_tables(connection: &Connection) -> Result<bool, Error> {
    let header: (i64, i64, i64) = connection.query_row(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
         FROM pragma_application_id, pragma_user_version",
        [],
        |row| row.try_into(),
    )?;
    match header {
        (0, 0, 0) => Ok(false),
        (APPLICATION_ID, VERSION, _) => Ok(true),
        (APPLICATION_ID, version, _) if version > VERSION => Err(Error::Newer(version)),
        _ => Err(Error::Foreign),
    }
}
