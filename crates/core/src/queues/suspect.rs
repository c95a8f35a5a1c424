//! What one event shows by itself of whether it waited.

use foldhash::HashMap;
use slowlens_fingerprint::{TableName, tables};
use smallvec::SmallVec;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::{ClassId, Event, Metric};

const MIN_NANOS: u64 = 1_000_000_000;
/// A row from memory takes about this long.
const USUAL_ROW_MICROS: i64 = 1;
/// A statement that is quicker than this for each row may have done nothing but work.
const READ_ROW_MICROS: i64 = 10;
const WRITTEN_ROW_MICROS: i64 = 100;
/// A witness is slower than a seek of a disk for each row. It also has few, since a join without an
/// index compares far more rows than it logs. See fixtures/slow/mariadb-slow-no-wait.log.
const WITNESS_ROW_MICROS: i64 = 20_000;
const WITNESS_ROWS: i64 = 100;
/// MySQL does not log how many rows an INSERT has, so its length stands for them.
const INSERTED_ROW_BYTES: usize = 64;
pub(super) const MAX_TABLES: usize = 16;
const MAX_KNOWN_CLASSES: usize = 10_000;

const TAKE_TIME: [&str; 5] = ["sleep(", "benchmark(", "get_lock(", "_pos_wait(", "wait_for_exec"];
const LOCK_TABLES: [&str; 9] = [
    "alter ",
    "lock table",
    "rename table",
    "truncate ",
    "drop table",
    "drop index",
    "create index",
    "create unique index",
    "optimize ",
];

/// An event that took longer than its rows explain.
pub(super) struct Suspect {
    pub(super) role: Role,
    /// A SELECT that locks no rows, and so waits only for a lock on the whole table.
    pub(super) is_plain_read: bool,
    /// A hash for each table, in the order of the statement.
    pub(super) tables: SmallVec<[u64; 2]>,
    pub(super) micros: i64,
    pub(super) end_micros: i64,
    /// How far off the end may be. MariaDB logs whole seconds.
    pub(super) blur_micros: i64,
    pub(super) usual_work_micros: i64,
    pub(super) most_work_micros: i64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// Its few rows cannot be what took the time.
    Witness,
    /// It may have worked, so it counts only beside witnesses.
    Bystander,
    /// It takes a lock on the whole table.
    Locker,
}

/// What the fingerprints of slow classes say.
#[derive(Default)]
pub(super) struct Statements(HashMap<ClassId, Option<Statement>>);

struct Statement {
    verb: Verb,
    tables: Vec<TableName>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verb {
    PlainRead,
    LockRows,
    InsertValues,
    LockTable,
}

pub(super) fn end_micros(event: &Event<'_>) -> Option<i64> {
    Some(event.start?.0.saturating_add_unsigned(event.metric(Metric::QUERY_TIME)? / 1000))
}

impl Suspect {
    #[inline]
    pub(super) fn is_slow(event: &Event<'_>) -> bool {
        event.metric(Metric::QUERY_TIME).is_some_and(|nanos| nanos >= MIN_NANOS)
    }

    pub(super) fn of(event: &Event<'_>, statements: &mut Statements) -> Option<Self> {
        let nanos = event.metric(Metric::QUERY_TIME).filter(|&nanos| nanos >= MIN_NANOS)?;
        let (micros, end_micros) = ((nanos / 1000).cast_signed(), end_micros(event)?);
        let examined = event.metric(Metric::ROWS_EXAMINED)?;
        let Statement { verb, tables } = statements.of(event)?;
        let inserted = match verb {
            Verb::InsertValues if event.truncated => return None,
            Verb::InsertValues => event.sql.len().div_ceil(INSERTED_ROW_BYTES) as u64,
            _ => 0,
        };
        let used = [Metric::ROWS_SENT, Metric::ROWS_AFFECTED].map(|rows| event.metric(rows));
        let rows = used.into_iter().flatten().fold(examined.max(inserted), u64::max);
        let rows = i64::try_from(rows).unwrap_or(i64::MAX);
        let is_plain_read = *verb == Verb::PlainRead;
        let most_work_micros =
            rows.saturating_mul(if is_plain_read { READ_ROW_MICROS } else { WRITTEN_ROW_MICROS });
        // Servers log no rows examined for some scans, like that of COUNT(*), and for a statement
        // that gave up its wait before the release.
        let is_counted = examined > 0 || inserted > 0;
        let role = if *verb == Verb::LockTable {
            Role::Locker
        } else if is_counted && rows <= WITNESS_ROWS && rows * WITNESS_ROW_MICROS <= micros {
            Role::Witness
        } else if most_work_micros <= micros {
            Role::Bystander
        } else {
            return None;
        };
        let hash = |name: &TableName| {
            let database = name.database.as_deref().map(str::as_bytes).or(event.client.database);
            // A fingerprint has its names in lower case.
            let database = database.unwrap_or_default().to_ascii_lowercase();
            xxh3_64_with_seed(name.table.as_bytes(), xxh3_64(&database))
        };
        Some(Self {
            role,
            is_plain_read,
            tables: tables.iter().map(hash).collect(),
            micros,
            end_micros,
            blur_micros: if event.start?.0 % 1_000_000 == 0 { 1_000_000 } else { 0 },
            usual_work_micros: rows.saturating_mul(USUAL_ROW_MICROS),
            most_work_micros,
        })
    }
}

impl Statements {
    fn of(&mut self, event: &Event<'_>) -> Option<&Statement> {
        if self.0.len() >= MAX_KNOWN_CLASSES {
            self.0.clear();
        }
        self.0.entry(event.class).or_insert_with(|| Statement::of(event.fingerprint)).as_ref()
    }
}

impl Statement {
    fn of(fingerprint: &[u8]) -> Option<Self> {
        let text = String::from_utf8_lossy(fingerprint);
        let has = |part: &&str| text.contains(part);
        let starts = |verbs: &[&str]| verbs.iter().any(|verb| text.starts_with(verb));
        let verb = if TAKE_TIME.iter().any(has) {
            return None;
        } else if starts(&LOCK_TABLES) {
            Verb::LockTable
        } else if starts(&["insert ", "replace "]) {
            if has(&"select ") { Verb::LockRows } else { Verb::InsertValues }
        } else if starts(&["update ", "delete "]) {
            Verb::LockRows
        } else if starts(&["select ", "(select ", "with "]) {
            let locks = [" for update", " for share", " in share mode", ") update ", ") delete "];
            if locks.iter().any(has) { Verb::LockRows } else { Verb::PlainRead }
        } else {
            return None;
        };
        let mut tables = tables(fingerprint);
        tables.truncate(MAX_TABLES);
        // The server makes up the rows of these as it reads them, which no count shows.
        let is_made_up = |name: &TableName| {
            matches!(
                name.database.as_deref(),
                Some("information_schema" | "performance_schema" | "sys")
            )
        };
        (!tables.is_empty() && !tables.iter().any(is_made_up)).then_some(Self { verb, tables })
    }
}
