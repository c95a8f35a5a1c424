//! Reads the totals that a server keeps for each kind of statement. They need no log, and have no
//! users, no timeline and no percentiles.

mod digest_row;

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use slowlens_core::{NameDigits, Notice, TotalsSink};
use slowlens_fingerprint::Fingerprinter;

use self::digest_row::{DigestRow, Key};
use crate::failure::Failure;
use crate::session::Session;
use crate::{Dsn, Error};

/// The name that marks our own statements, which the server counts like any others.
const OWN_MARK: &str = "slowlens_";
const SUMMARY: &str = "SELECT d.*, UNIX_TIMESTAMP(FIRST_SEEN) AS slowlens_first, UNIX_TIMESTAMP(LAST_SEEN) AS slowlens_last, \
    UNIX_TIMESTAMP(NOW(6)) AS slowlens_now FROM performance_schema.events_statements_summary_by_digest d";
/// MariaDB and MySQL 5.7 keep no sample with a digest, but may remember recent statements.
const HISTORY: &str = "SELECT CURRENT_SCHEMA AS SCHEMA_NAME, DIGEST, SQL_TEXT AS slowlens_sql \
    FROM performance_schema.events_statements_history_long UNION ALL \
    SELECT CURRENT_SCHEMA, DIGEST, SQL_TEXT FROM performance_schema.events_statements_history";

type Snapshot = BTreeMap<Key, DigestRow>;

/// With an `interval`, gives what is added during it. Without, gives all since the server started.
pub async fn read_performance_schema(
    dsn: &Dsn,
    interval: Option<Duration>,
    digits: NameDigits,
    sink: &mut dyn TotalsSink,
) -> Result<Vec<Notice>, Error> {
    // In no database, so that the statements which set up our connection count for none.
    let mut dsn = dsn.clone();
    dsn.database = None;
    let failed = |failure| Error::reading(&dsn, "performance_schema.*", &failure);
    let mut session = Session::open(&dsn).await?;
    let setting =
        session.ask("SELECT @@performance_schema AS slowlens_on".into()).await.map_err(failed)?;
    if !setting.records().any(|record| record.text("slowlens_on") == Some("1")) {
        return Err(Error::NoPerformanceSchema { address: dsn.address() });
    }

    let mut rows = snapshot(&mut session).await.map_err(failed)?;
    if let Some(interval) = interval {
        tokio::time::sleep(interval).await;
        let before = rows;
        // The server may have closed an idle connection. The second attempt opens another.
        rows = match snapshot(&mut session).await {
            Err(Failure::Lost) => snapshot(&mut session).await,
            after => after,
        }
        .map_err(failed)?;
        for (key, row) in &mut rows {
            row.subtract(before.get(key));
        }
    }
    rows.retain(|_, row| row.count > 0 && !row.text.contains(OWN_MARK));
    if rows.values().any(|row| row.sample.is_none()) {
        add_recent_samples(&mut session, &mut rows).await;
    }
    session.close().await;

    let mut fingerprinter = Fingerprinter::new(digits);
    for ((database, _), row) in &rows {
        row.emit(database.as_deref(), &mut fingerprinter, sink);
    }
    Ok(notices(&rows, interval))
}

async fn snapshot(session: &mut Session<'_>) -> Result<Snapshot, Failure> {
    let rows = session.ask(SUMMARY.into()).await?;
    Ok(rows.records().map(|record| (digest_row::key(record), DigestRow::read(record))).collect())
}

/// The history may be off or denied, which costs only the samples.
async fn add_recent_samples(session: &mut Session<'_>, rows: &mut Snapshot) {
    let history = session.ask(HISTORY.into()).await.unwrap_or_default();
    let recent: HashMap<_, _> = history
        .records()
        .map(|record| (digest_row::key(record), record.text("slowlens_sql")))
        .collect();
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
        "these are the totals of performance_schema {period}: they have no percentiles, users or timeline, \
         and most servers leave prepared statements out of them"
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
