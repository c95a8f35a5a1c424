//! Opens the file, and refuses any file that is not one.

use std::fs::{File, OpenOptions};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rusqlite::{Connection, MAIN_DB, OpenFlags};

use super::Sqlite;
use super::at_rest::AtRest;
use super::migration::{FIRST_VERSION, VERSION, is_current, migrate};
use crate::Error;

/// `SLNS`, in the file's header.
const APPLICATION_ID: i64 = 0x534c_4e53;
/// Writers take turns within seconds, but an ingest with `--strict` holds the lock for a whole input.
const LOCK_WAIT: Duration = Duration::from_secs(300);
/// Checking all of a larger file would take longer than most writes. SQLite still checks each page that it meets.
const MAX_CHECKED_BYTES: u64 = 256 << 20;
const WRITER_CACHE_KIB: i64 = 16 << 10;

impl Sqlite {
    /// Opens a store that exists.
    pub(crate) fn open(path: &Path) -> Result<Self, Error> {
        let (connection, at_rest) = connect_to_read(path)?;
        let store = Self {
            at_rest: Arc::new(at_rest.into()),
            path: Some(path.to_owned()),
            ..Self::of(connection)
        };
        let is_made = store.read(has_tables)?;
        match is_made {
            true => Ok(store),
            // An ingest is creating it just now, or was killed while it did.
            false => {
                let empty = Self::of(Connection::open_in_memory()?);
                empty.create_tables().map(|()| empty)
            }
        }
    }

    /// Opens a store to write to it, or creates one that only its owner can read: samples hold private data.
    pub(crate) fn open_or_create(path: &Path) -> Result<Self, Error> {
        let bytes = create_private(path)?;
        let store = Self::of(connect(path)?);
        if store.connection().is_readonly(MAIN_DB)? {
            return Err(Error::ReadOnly);
        }
        store.create_tables()?;
        let check = |row: &rusqlite::Row<'_>| row.get::<_, String>(0);
        if bytes <= MAX_CHECKED_BYTES
            && store.connection().query_row("PRAGMA quick_check(1)", [], check)? != "ok"
        {
            return Err(Error::Damaged);
        }
        // With a write-ahead log, readers and an ingest do not wait for each other. SQLite does not
        // wait for the lock that this one statement needs.
        let deadline = Instant::now() + LOCK_WAIT;
        while let Err(error) = store.connection().pragma_update(None, "journal_mode", "wal") {
            match error.into() {
                Error::Busy if Instant::now() < deadline => {
                    std::thread::sleep(Duration::from_millis(5))
                }
                error => return Err(error),
            }
        }
        // A power cut can then lose the last batches, each whole, and the next ingest adds them again.
        store
            .connection()
            .execute_batch("PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 67108864")?;
        // With room for a batch's pages, each is written once.
        store.connection().pragma_update(None, "cache_size", -WRITER_CACHE_KIB)?;
        // After the check, so that a damaged file is refused untouched.
        if !is_current(&store.connection())? {
            store.write(migrate)?;
        }
        Ok(store)
    }

    /// Connections to one private store, which is gone once they are, even after a kill.
    pub(crate) fn temporary(connections: usize) -> Result<Vec<Self>, Error> {
        let folder = tempfile::tempdir()?;
        let open = |_| {
            let store = Self::open_or_create(&folder.path().join("store"))?;
            store.connection().pragma_update(None, "synchronous", "off")?;
            // Reading opens the write-ahead log, which like the store lives on once its folder is deleted.
            has_tables(&store.connection())?;
            Ok(store)
        };
        (0..connections).map(open).collect()
    }

    fn create_tables(&self) -> Result<(), Error> {
        if has_tables(&self.connection())? {
            return Ok(());
        }
        self.connection().pragma_update(None, "auto_vacuum", "incremental")?;
        self.write(|transaction| {
            // Another process may have been quicker to take the lock.
            if !has_tables(transaction)? {
                transaction.execute_batch(include_str!("schema.sql"))?;
                transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
                transaction.pragma_update(None, "user_version", FIRST_VERSION)?;
                migrate(transaction)?;
            }
            Ok(())
        })
    }
}

/// With the file's state, if the connection holds no locks.
pub(super) fn connect_to_read(path: &Path) -> Result<(Connection, Option<AtRest>), Error> {
    let connection = connect(path)?;
    let lacks_log = connection.is_readonly(MAIN_DB)?
        || matches!(has_tables(&connection), Err(Error::Unwritable(_) | Error::Full));
    match AtRest::of(path)? {
        Some(file) if lacks_log => Ok((file.connect()?, Some(file))),
        _ => Ok((connection, None)),
    }
}

/// SQLite opens a file that it may not write for reading, and creates nothing before the first statement.
fn connect(path: &Path) -> Result<Connection, Error> {
    if !path.try_exists()? {
        return Err(Error::Missing);
    }
    // SQLite takes a file of one byte for an empty database.
    if path.metadata()?.len() == 1 {
        return Err(Error::Foreign);
    }
    // Only one thread at a time has a connection, so it needs no lock of SQLite's.
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    // An absolute path is never taken for `:memory:` or a URI.
    let connection = Connection::open_with_flags(std::path::absolute(path)?, flags)
        // SQLite does not say why it cannot open a file.
        .map_err(|error| File::open(path).map_or_else(Error::from, |_| error.into()))?;
    connection.busy_timeout(LOCK_WAIT)?;
    connection.set_prepared_statement_cache_capacity(64);
    Ok(connection)
}

/// Makes sure of a file, and gives its size. One that has anything in it is not opened: closing it
/// would drop the locks of this process's other connections.
fn create_private(path: &Path) -> Result<u64, Error> {
    if let Ok(bytes @ 1..) = path.metadata().map(|file| file.len()) {
        return Ok(bytes);
    }
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.append(true).create(true).open(path)?;
    #[cfg(unix)]
    if file.metadata()?.is_file() {
        file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    }
    Ok(0)
}

/// True for a store of this or an earlier version, and false for an empty database. Anything else is an error.
fn has_tables(connection: &Connection) -> Result<bool, Error> {
    let header: (i64, i64, i64) = connection.query_row(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
         FROM pragma_application_id, pragma_user_version",
        [],
        |row| row.try_into(),
    )?;
    match header {
        (0, 0, 0) => Ok(false),
        (APPLICATION_ID, FIRST_VERSION..=VERSION, _) => Ok(true),
        (APPLICATION_ID, version, _) if version > VERSION => Err(Error::Newer(version)),
        _ => Err(Error::Foreign),
    }
}
