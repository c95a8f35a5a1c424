//! Looks at a server's sessions, again and again, on one connection. It reads no table of the user's,
//! and asks about locks only while someone waits for one.

mod row_waits;
mod status;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Instant;

use slowlens_activity::{
    BlindSpot, ClientSession, MetadataLock, Observation, Statement, Transaction, Waits,
};
use slowlens_advisor::{Server, quote};
use slowlens_core::{LockKind, NameDigits, UnixMicros};
use slowlens_fingerprint::{Fingerprinter, mask_passwords};

use self::row_waits::{RowWaits, Transactions};
use crate::performance_schema::without_database;
use crate::session::{OWN_SELECT, Record, Rows, Session};
use crate::{Dsn, Error, StatementError};

/// InnoDB writes the start of a transaction in the system's zone. The limit keeps our questions out
/// of the slow log.
const SETTINGS: &str = "SET SESSION time_zone = 'SYSTEM', long_query_time = 60";
/// It also fails without PROCESS, which the process list itself does not.
const COUNTERS: &str = "SELECT NAME, COUNT FROM information_schema.INNODB_METRICS \
    WHERE NAME IN ('lock_deadlocks', 'lock_row_lock_current_waits') AND COUNT IS NOT NULL";
const PROCESS_LIST: &str =
    "SELECT ID, USER, HOST, DB, COMMAND, TIME, STATE, INFO FROM information_schema.PROCESSLIST";
/// It needs no PROCESS, but has only the start of each statement.
const THREADS: &str = "SELECT PROCESSLIST_ID AS ID, PROCESSLIST_USER AS USER, PROCESSLIST_HOST AS HOST, \
    PROCESSLIST_DB AS DB, PROCESSLIST_COMMAND AS COMMAND, PROCESSLIST_TIME AS TIME, PROCESSLIST_STATE AS STATE, \
    PROCESSLIST_INFO AS INFO FROM performance_schema.threads WHERE PROCESSLIST_ID IS NOT NULL";
/// A little under the lengths at which the two cut a statement, since they cut between characters.
const PROCESS_LIST_BYTES: usize = 65_530;
const THREADS_BYTES: usize = 1020;
const TRANSACTIONS: &str = "SELECT trx_id, trx_mysql_thread_id, trx_state, trx_requested_lock_id, \
    trx_rows_modified, trx_rows_locked, TIMESTAMPDIFF(SECOND, trx_started, NOW()) AS seconds, \
    TIMESTAMPDIFF(SECOND, trx_wait_started, NOW()) AS waited_seconds FROM information_schema.INNODB_TRX";
/// Older servers have no index to join these two by.
const THREAD_IDS: &str = "SELECT THREAD_ID, PROCESSLIST_ID FROM performance_schema.threads WHERE PROCESSLIST_ID IS NOT NULL";
const METADATA_LOCKS: &str = "SELECT OWNER_THREAD_ID, OBJECT_TYPE, CONCAT_WS('.', OBJECT_SCHEMA, OBJECT_NAME) AS name, \
    LOCK_TYPE, LOCK_STATUS FROM performance_schema.metadata_locks WHERE LOCK_STATUS IN ('GRANTED', 'PENDING') LIMIT 200000";
const INSTRUMENTS: &str = "SELECT @@performance_schema AS is_on, \
    (SELECT COUNT(*) FROM performance_schema.setup_instruments WHERE NAME = 'wait/lock/metadata/sql/mdl' AND ENABLED = 'YES') AS has_locks, \
    (SELECT COUNT(*) = 2 FROM performance_schema.setup_consumers \
     WHERE NAME IN ('events_statements_current', 'events_statements_history') AND ENABLED = 'YES') AS has_history";
const DENIED: [u16; 4] = [1044, 1142, 1143, 1227];
/// With more, an older server takes too long to pair them with the locks ahead.
const MAX_PAIRED_WAITS: usize = 150;
const MAX_HISTORIES: usize = 50;

pub struct Sampler {
    session: Session,
    connection: u64,
    /// Quoted for a GRANT.
    pub account: String,
    /// The server's clock, and ours at that moment.
    clock: (UnixMicros, Instant),
    blind_spots: BTreeSet<BlindSpot>,
    fingerprinter: Fingerprinter,
    row_waits: RowWaits,
    /// By connection, with the time at which each was read.
    histories: HashMap<u64, (Instant, Vec<String>)>,
}

impl Sampler {
    pub async fn start(dsn: &Dsn, digits: NameDigits) -> Result<Self, Error> {
        let dsn = without_database(dsn);
        let failed = |failure| Error::reading(&dsn, "the process list", &failure);
        let mut session = Session::open(&dsn).await?;
        session.ask(SETTINGS.into()).await.map_err(failed)?;
        let own = "SELECT CONNECTION_ID() AS id, CURRENT_USER() AS account, ROUND(UNIX_TIMESTAMP(NOW(6)) * 1000000) AS micros";
        let own = session.ask(own.into()).await.map_err(failed)?;
        let (own, asked) = (own.records().next(), Instant::now());
        let time =
            own.and_then(|own| own.number("micros")).map_or_else(UnixMicros::now, UnixMicros);
        let account = own.and_then(|own| own.text("account")?.rsplit_once('@'));
        let (user, host) = account.unwrap_or((&dsn.user, "%"));
        Ok(Self {
            connection: own.and_then(|own| own.number("id")).unwrap_or(0),
            account: format!("{}@{}", quote(user), quote(host)),
            clock: (time, asked),
            blind_spots: blind_spots(&mut session).await.map_err(failed)?,
            fingerprinter: Fingerprinter::new(digits),
            row_waits: RowWaits::new(&session.server),
            histories: HashMap::new(),
            session,
        })
    }

    pub fn server(&self) -> &Server {
        &self.session.server
    }

    pub async fn close(mut self) {
        self.session.close().await;
    }

    /// After a failure, start another sampler: a new connection has other settings.
    pub async fn observe(&mut self) -> Result<Observation, Error> {
        let observed = self.look().await;
        observed.map_err(|failure| Error::reading(&self.session.dsn, "the process list", &failure))
    }

    async fn look(&mut self) -> Result<Observation, StatementError> {
        let (time, then) = self.clock;
        let mut seen = Observation::at(UnixMicros(time.0 + then.elapsed().as_micros() as i64));
        seen.blind_spots.clone_from(&self.blind_spots);
        seen.sessions = self.sessions().await?;
        let mut may_wait = seen.sessions.values().any(|session| session.waits_for().is_some());
        if !self.lacks(BlindSpot::Transactions) {
            let counters = self.session.ask(COUNTERS.into()).await?;
            let counter = |name| {
                counters
                    .records()
                    .find(|row| row.text("NAME") == Some(name))?
                    .number::<i64>("COUNT")
            };
            seen.deadlocks = counter("lock_deadlocks").and_then(|count| count.try_into().ok());
            // The counter of waits can drift, so a statement that has run for a while is reason enough.
            let waits = counter("lock_row_lock_current_waits");
            may_wait |= waits != Some(0)
                || seen.sessions.values().any(|it| it.statement.is_some() && it.seconds > 1);
            let running = seen.sessions.values().filter(|it| it.statement.is_some()).count();
            let waits = waits.map_or(running, |waits| running.min(waits.try_into().unwrap_or(0)));
            if waits > MAX_PAIRED_WAITS && !self.row_waits.has_data_locks {
                let rows = self.session.ask("SHOW ENGINE INNODB STATUS".into()).await?;
                let text = rows.records().find_map(|row| row.text("Status"));
                status::add_transactions(&mut seen, text.unwrap_or_default(), waits);
                seen.blind_spots.insert(BlindSpot::TooManyWaits);
            } else if may_wait {
                self.add_transactions(&mut seen).await?;
            }
        }
        if may_wait && self.has_performance_schema() {
            self.add_holders(&mut seen).await?;
        }
        Ok(seen)
    }

    fn lacks(&self, spot: BlindSpot) -> bool {
        self.blind_spots.contains(&spot)
    }

    fn has_performance_schema(&self) -> bool {
        !self.lacks(BlindSpot::PerformanceSchemaOff)
            && !self.lacks(BlindSpot::PerformanceSchemaDenied)
    }

    async fn sessions(&mut self) -> Result<BTreeMap<u64, ClientSession>, StatementError> {
        let (select, cut_bytes) =
            if self.lacks(BlindSpot::Transactions) && self.has_performance_schema() {
                (THREADS, THREADS_BYTES)
            } else {
                (PROCESS_LIST, PROCESS_LIST_BYTES)
            };
        let rows = self.session.ask(select.into()).await?;
        let session = |row: Record<'_>| {
            let (id, command) = (row.number::<u64>("ID")?, row.text("COMMAND")?);
            let sql = row.text("INFO").filter(|sql| command != "Sleep" && !sql.is_empty());
            let is_ours = id == self.connection || sql.is_some_and(|it| it.starts_with(OWN_SELECT));
            if is_ours || command == "Daemon" || command.starts_with("Binlog Dump") {
                return None;
            }
            let name = |column| row.text(column).filter(|it| !it.is_empty()).map(str::to_owned);
            let statement =
                sql.map(|sql| Statement::new(sql, sql.len() >= cut_bytes, &mut self.fingerprinter));
            let session = ClientSession {
                user: name("USER"),
                host: name("HOST").map(|host| without_port(&host, select == PROCESS_LIST)),
                database: name("DB"),
                seconds: row.number("TIME").unwrap_or(0),
                state: name("STATE").unwrap_or_default(),
                statement,
                ..ClientSession::default()
            };
            Some((id, session))
        };
        Ok(rows.records().filter_map(session).collect())
    }

    async fn add_transactions(&mut self, seen: &mut Observation) -> Result<(), StatementError> {
        let rows = self.session.ask(TRANSACTIONS.into()).await?;
        for row in rows.records() {
            let session = match row.number("trx_mysql_thread_id") {
                Some(0) if row.number::<u64>("trx_rows_modified") > Some(0) => {
                    Some(seen.sessions.entry(0).or_default())
                }
                connection => connection.and_then(|id| seen.sessions.get_mut(&id)),
            };
            let (Some(session), state) = (session, row.text("trx_state")) else { continue };
            let number = |name| row.number(name).unwrap_or(0);
            session.transaction = Some(Transaction {
                id: row.text("trx_id").unwrap_or_default().to_owned(),
                seconds: number("seconds"),
                rows_changed: number("trx_rows_modified"),
                rows_locked: number("trx_rows_locked"),
                waited_seconds: (state == Some("LOCK WAIT")).then(|| number("waited_seconds")),
                is_rolling_back: state == Some("ROLLING BACK"),
            });
        }
        match self.row_waits.read(&mut self.session, &Transactions::new(&rows)).await {
            Ok(waits) => seen.row_waits = waits,
            Err(failure) if failure.is_server_error(&DENIED) => {}
            Err(failure) => return Err(failure),
        }
        Ok(())
    }

    /// Metadata locks, and what the sessions at the roots have run.
    async fn add_holders(&mut self, seen: &mut Observation) -> Result<(), StatementError> {
        let mut threads = None;
        let awaits_metadata = |it: &ClientSession| it.waits_for() == Some(LockKind::MetadataLock);
        if seen.sessions.values().any(awaits_metadata) && !self.lacks(BlindSpot::MetadataLocksOff) {
            let connections = threads.insert(self.threads().await?);
            let rows = self.session.ask(METADATA_LOCKS.into()).await?;
            let lock = |row: Record<'_>| {
                Some(MetadataLock {
                    connection: *connections.get(&row.number("OWNER_THREAD_ID")?)?,
                    scope: row.text("OBJECT_TYPE")?.to_owned(),
                    name: row.text("name").unwrap_or_default().to_owned(),
                    mode: row.text("LOCK_TYPE")?.to_owned(),
                    is_granted: row.text("LOCK_STATUS")? == "GRANTED",
                })
            };
            seen.metadata_locks = rows.records().filter_map(lock).collect();
        }
        if self.lacks(BlindSpot::HistoryOff) {
            return Ok(());
        }
        // A holder that is younger than a second is most likely gone before anyone reads of it.
        let is_old = |session: &ClientSession| {
            session.transaction.as_ref().map_or(session.seconds, |it| it.seconds) > 0
        };
        let waits = Waits::new(seen);
        let roots = waits.roots().filter(|root| is_old(&seen.sessions[root]));
        let roots: Vec<_> = roots.take(MAX_HISTORIES).collect();
        self.histories.retain(|connection, (read, _)| {
            let has_run_nothing =
                |it: &ClientSession| it.seconds >= read.elapsed().as_secs().max(1);
            roots.contains(connection) && seen.sessions.get(connection).is_some_and(has_run_nothing)
        });
        if roots.iter().any(|root| !self.histories.contains_key(root)) {
            let threads = match threads {
                Some(threads) => threads,
                None => self.threads().await?,
            };
            self.read_histories(&roots, &threads).await?;
        }
        for (connection, (_, history)) in &self.histories {
            seen.sessions.entry(*connection).and_modify(|it| it.history.clone_from(history));
        }
        Ok(())
    }

    /// The connection of each of performance_schema's threads.
    async fn threads(&mut self) -> Result<HashMap<u64, u64>, StatementError> {
        let rows = self.session.ask(THREAD_IDS.into()).await?;
        let ids = |row: Record<'_>| Some((row.number("THREAD_ID")?, row.number("PROCESSLIST_ID")?));
        Ok(rows.records().filter_map(ids).collect())
    }

    async fn read_histories(
        &mut self,
        connections: &[u64],
        threads: &HashMap<u64, u64>,
    ) -> Result<(), StatementError> {
        let wanted = threads.iter().filter(|(_, connection)| connections.contains(connection));
        let wanted: String = wanted.map(|(thread, _)| format!(", {thread}")).collect();
        let select = format!(
            "SELECT THREAD_ID, SQL_TEXT FROM performance_schema.events_statements_history \
             WHERE THREAD_ID IN (0{wanted}) AND SQL_TEXT IS NOT NULL ORDER BY EVENT_ID"
        );
        let rows = self.session.ask(select).await?;
        self.histories = connections.iter().map(|&id| (id, (Instant::now(), Vec::new()))).collect();
        for row in rows.records() {
            let connection = row.number("THREAD_ID").and_then(|thread| threads.get(&thread));
            if let Some((_, history)) = connection.and_then(|id| self.histories.get_mut(id)) {
                let masked = mask_passwords(row.text("SQL_TEXT").unwrap_or_default().as_bytes());
                history.push(String::from_utf8_lossy(&masked).into_owned());
            }
        }
        Ok(())
    }
}

/// Reading is tried, since roles and wildcards make grants hard to judge.
pub(crate) async fn blind_spots(
    session: &mut Session,
) -> Result<BTreeSet<BlindSpot>, StatementError> {
    let mut allowed = async |select: String| match session.ask(select).await {
        Err(failure) if failure.is_server_error(&DENIED) => Ok(None),
        rows => rows.map(Some),
    };
    let mut spots = BTreeSet::new();
    let is_set = |rows: &Rows, name| rows.records().any(|row| row.text(name) == Some("1"));
    let is_on = allowed("SELECT @@performance_schema AS is_on".into()).await?;
    let mut instruments = allowed(INSTRUMENTS.into()).await?;
    for table in ["threads", "metadata_locks", "events_statements_history"] {
        let rows = allowed(format!("SELECT * FROM performance_schema.{table} LIMIT 0")).await?;
        instruments = rows.and(instruments);
    }
    let is_on = is_on.is_some_and(|rows| is_set(&rows, "is_on"));
    let is_listed = is_on && instruments.is_some();
    match instruments {
        _ if !is_on => spots.extend([BlindSpot::PerformanceSchemaOff]),
        None => spots.extend([BlindSpot::PerformanceSchemaDenied]),
        Some(rows) => {
            spots.extend((!is_set(&rows, "has_locks")).then_some(BlindSpot::MetadataLocksOff));
            spots.extend((!is_set(&rows, "has_history")).then_some(BlindSpot::HistoryOff));
        }
    }
    if allowed(COUNTERS.into()).await?.is_none() {
        spots.insert(BlindSpot::Transactions);
        spots.extend((!is_listed).then_some(BlindSpot::OtherAccounts));
    }
    Ok(spots)
}

/// Only the process list adds the client's port.
fn without_port(host: &str, may_have_port: bool) -> String {
    match host.rsplit_once(':') {
        Some((host, _)) if may_have_port => host.to_owned(),
        _ => host.to_owned(),
    }
}
