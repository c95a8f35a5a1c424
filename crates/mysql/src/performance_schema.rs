//! Reads the totals that a server keeps for each kind of statement. They need no log, and have no
//! users, no timeline and no percentiles.

mod digest_row;

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use slowlens_core::{NameDigits, Notice, TotalsSink};
use slowlens_fingerprint::Fingerprinter;

use self::digest_row::{DigestKey, DigestRow};
use crate::session::{OWN_ROLLBACK, OWN_SELECT, OWN_START, Session};
use crate::statement_error::StatementError;
use crate::{Dsn, Error};

/// How the digests of our own statements start. The server counts them like any others.
const OWN_STARTS: [&str; 5] = [
    OWN_SELECT,
    OWN_START,
    OWN_ROLLBACK,
    "EXPLAIN FORMAT = `TRADITIONAL` ",
    "SHOW SESSION STATUS LIKE ",
];
/// MariaDB, and MySQL before 8.0.28, take the lock on the log table for one that the statement waited
/// for since it began. MariaDB passes over the comment.
const SETTINGS: &str = "SELECT @@performance_schema AS is_on, \
    FIND_IN_SET('TABLE', @@log_output) > 0 /*!80028 AND FALSE */ AS has_false_lock_times";
const SUMMARY: &str = "SELECT d.*, UNIX_TIMESTAMP(FIRST_SEEN) AS first_seconds, UNIX_TIMESTAMP(LAST_SEEN) AS last_seconds, \
    UNIX_TIMESTAMP(NOW(6)) AS now_seconds FROM performance_schema.events_statements_summary_by_digest d";
/// MariaDB and MySQL 5.7 keep no sample with a digest, but may remember recent statements.
const HISTORY: &str = "SELECT CURRENT_SCHEMA AS SCHEMA_NAME, DIGEST, SQL_TEXT AS sample \
    FROM performance_schema.events_statements_history_long UNION ALL \
    SELECT CURRENT_SCHEMA, DIGEST, SQL_TEXT FROM performance_schema.events_statements_history";
/// Statements that have run for over a second.
const UNFINISHED: &str = "SELECT COUNT(*) AS n FROM performance_schema.threads \
    WHERE PROCESSLIST_COMMAND IN ('Query', 'Execute') AND PROCESSLIST_TIME > 1";

const NO_PREPARED: &str = "and most servers leave prepared statements out of them";

type Snapshot = BTreeMap<DigestKey, DigestRow>;

/// With an `interval`, gives what is added during it. Without, gives all since the server started.
pub async fn read_performance_schema(
    dsn: &Dsn,
    interval: Option<Duration>,
    digits: NameDigits,
    sink: &mut dyn TotalsSink,
) -> Result<Vec<Notice>, Error> {
    let mut watch = Watch::start(dsn, digits).await?;
    let rows = match interval {
        Some(interval) => {
            tokio::time::sleep(interval).await;
            watch.added().await?
        }
        None => std::mem::take(&mut watch.totals),
    };
    let rows = watch.emit(rows, false, sink).await;
    let mut notices = notices(&rows, interval);
    notices.extend(watch.lock_notice().into_iter().chain(watch.unfinished_notice().await));
    watch.close().await;
    Ok(notices)
}

/// So that the statements which set up our connection count for no database.
pub(crate) fn without_database(dsn: &Dsn) -> Dsn {
    let mut dsn = dsn.clone();
    dsn.database = None;
    dsn
}

/// One connection that reads the totals again and again.
pub struct Watch {
    session: Session,
    fingerprinter: Fingerprinter,
    /// As of the last reading.
    totals: Snapshot,
    has_false_lock_times: bool,
}

impl Watch {
    pub async fn start(dsn: &Dsn, digits: NameDigits) -> Result<Self, Error> {
        let dsn = &without_database(dsn);
        let mut session = Session::open(dsn).await?;
        let settings =
            session.ask(SETTINGS.into()).await.map_err(|failure| failed(dsn, &failure))?;
        let is_set = |name| settings.records().any(|record| record.text(name) == Some("1"));
        if !is_set("is_on") {
            return Err(Error::NoPerformanceSchema { address: dsn.address() });
        }
        let totals = snapshot(&mut session).await.map_err(|failure| failed(dsn, &failure))?;
        Ok(Self {
            session,
            fingerprinter: Fingerprinter::new(digits),
            totals,
            has_false_lock_times: is_set("has_false_lock_times"),
        })
    }

    /// Gives what was added since the last reading, dated by the server's clock. After a failure
    /// it can be called again, and a restart of the server is understood.
    pub async fn poll(&mut self, sink: &mut dyn TotalsSink) -> Result<Vec<Notice>, Error> {
        self.session.try_again();
        let rows = self.added().await?;
        self.emit(rows, true, sink).await;
        let message =
            format!("figures from performance_schema have no percentiles or users, {NO_PREPARED}");
        Ok([Notice::new("totals_only", message)].into_iter().chain(self.lock_notice()).collect())
    }

    fn lock_notice(&self) -> Option<Notice> {
        let message = "lock times are left out: under log_output = TABLE, this server counts the whole time of a logged statement as a wait for a lock";
        self.has_false_lock_times.then(|| Notice::new("no_lock_times", message))
    }

    async fn unfinished_notice(&mut self) -> Option<Notice> {
        let rows = self.session.ask(UNFINISHED.into()).await.ok()?;
        let statements = match rows.records().next()?.number("n")? {
            0_u64 => return None,
            1 => "1 statement is".to_owned(),
            count => format!("{count} statements are"),
        };
        let message = format!(
            "{statements} still running or waiting for a lock, and the server counts a statement only when it ends; \
             `slowlens activity` with the same --dsn shows them, and who blocks them"
        );
        Some(Notice::new("unfinished", message))
    }

    pub async fn close(mut self) {
        self.session.close().await;
    }

    async fn added(&mut self) -> Result<Snapshot, Error> {
        // The server may have closed an idle connection. The second attempt opens another.
        let now = match snapshot(&mut self.session).await {
            Err(StatementError::Lost) => snapshot(&mut self.session).await,
            now => now,
        };
        let before = std::mem::replace(
            &mut self.totals,
            now.map_err(|failure| failed(&self.session.dsn, &failure))?,
        );
        let mut rows = self.totals.clone();
        rows.iter_mut().for_each(|(key, row)| row.subtract(before.get(key)));
        Ok(rows)
    }

    /// Returns the rows that counted.
    async fn emit(
        &mut self,
        mut rows: Snapshot,
        is_dated: bool,
        sink: &mut dyn TotalsSink,
    ) -> Snapshot {
        let is_own = |text: &str| {
            OWN_STARTS.iter().any(|own| {
                text.get(..own.len()).is_some_and(|start| start.eq_ignore_ascii_case(own))
            })
        };
        rows.retain(|_, row| row.count > 0 && !is_own(&row.text));
        if self.has_false_lock_times {
            rows.values_mut().for_each(DigestRow::forget_lock_time);
        }
        if rows.values().any(|row| row.sample.is_none()) {
            add_recent_samples(&mut self.session, &mut rows).await;
        }
        for ((database, _), row) in &rows {
            row.emit(database.as_deref(), is_dated, &mut self.fingerprinter, sink);
        }
        rows
    }
}

fn failed(dsn: &Dsn, failure: &StatementError) -> Error {
    Error::reading(dsn, "performance_schema.*", failure)
}

async fn snapshot(session: &mut Session) -> Result<Snapshot, StatementError> {
    let rows = session.ask(SUMMARY.into()).await?;
    Ok(rows.records().map(|record| (digest_row::key(record), DigestRow::read(record))).collect())
}

/// The history may be off or denied, which costs only the samples.
async fn add_recent_samples(session: &mut Session, rows: &mut Snapshot) {
    let history = session.ask(HISTORY.into()).await.unwrap_or_default();
    let recent: HashMap<_, _> =
        history.records().map(|record| (digest_row::key(record), record.text("sample"))).collect();
    for (key, row) in
        rows.iter_mut().filter(|((_, digest), row)| digest.is_some() && row.sample.is_none())
    {
        row.sample = recent.get(key).copied().flatten().map(str::to_owned);
    }
}

fn notices(rows: &Snapshot, interval: Option<Duration>) -> Vec<Notice> {
    let period = match interval {
        Some(interval) => format!("over {} seconds", interval.as_secs_f64()),
        None => "since the server started or they were reset".to_owned(),
    };
    let message = format!(
        "these are the totals of performance_schema {period}: they have no percentiles, users or timeline, {NO_PREPARED}"
    );
    let mut notices = vec![Notice::new("totals_only", message)];
    let count = |test: fn(&DigestRow) -> bool| rows.values().filter(|row| test(row)).count();
    let unnamed: u64 =
        rows.iter().filter(|((_, digest), _)| digest.is_none()).map(|(_, row)| row.count).sum();
    for (cases, kind, message) in [
        (
            count(DigestRow::is_truncated),
            "truncated",
            "of the server's samples are cut short, and are marked; performance_schema_max_sql_text_length sets their length",
        ),
        (
            count(|row| row.sample.is_none()),
            "no_samples",
            "of the server's digests have no sample with values, so they cannot be explained; the consumer events_statements_history_long keeps some",
        ),
        (
            count(DigestRow::has_wrapped),
            "timer_wrapped",
            "of the server's digests have more time than its counter holds, and so count without any; use --for",
        ),
        (
            unnamed as usize,
            "digests_full",
            "statements have no class, since the server's table of digests is full; raise performance_schema_digests_size",
        ),
    ] {
        notices.extend((cases > 0).then(|| Notice::new(kind, format!("{cases} {message}"))));
    }
    notices
}
