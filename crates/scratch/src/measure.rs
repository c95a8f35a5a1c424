//! Runs statements and builds indexes on the copy, and takes their cost.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Instant;

use slowlens_advisor::{
    IndexChange, Measurement, ResultSum, STATEMENT_SECONDS, SourceTable, alter_table, quote,
};
use slowlens_fingerprint::Escapes;
use slowlens_mysql::{Failure, Session, literal};
use sqlx::{Column, Row};

use crate::server::{ScratchServer, bytes, text};

const TIMED_RUNS: usize = 3;
/// Noise matters little to a statement that takes longer, so it is timed once.
const REPEAT_BELOW_SECONDS: f64 = 0.5;

/// What gives a query its meaning on the source.
pub(crate) struct SourceSettings {
    sql_mode: String,
    time_zone: String,
    utc_offset: String,
}

impl SourceSettings {
    pub async fn read(source: &mut Session<'_>) -> Result<Self, Failure> {
        let sql = "SELECT @@sql_mode AS mode, @@time_zone AS zone, \
                   TIMESTAMPDIFF(MINUTE, UTC_TIMESTAMP(), NOW()) AS minutes";
        let rows = source.ask(sql.into()).await?;
        let record = rows.records().next().ok_or(Failure::Lost)?;
        let minutes: i32 = record.number("minutes").unwrap_or(0);
        let sign = if minutes < 0 { '-' } else { '+' };
        Ok(Self {
            sql_mode: record.text("mode").unwrap_or_default().to_owned(),
            time_zone: record.text("zone").unwrap_or_default().to_owned(),
            utc_offset: format!("{sign}{:02}:{:02}", minutes.abs() / 60, minutes.abs() % 60),
        })
    }

    pub fn escapes(&self) -> Escapes {
        let has_none = self.sql_mode.split(',').any(|flag| flag == "NO_BACKSLASH_ESCAPES");
        if has_none { Escapes::None } else { Escapes::Backslash }
    }

    /// Returns a note if the time zone could only be imitated.
    pub async fn apply(&self, scratch: &mut ScratchServer<'_>) -> Result<Option<String>, Failure> {
        // The other flags concern writes, or only refuse queries that the source accepted.
        let reading = [
            "ANSI_QUOTES",
            "HIGH_NOT_PRECEDENCE",
            "NO_BACKSLASH_ESCAPES",
            "NO_UNSIGNED_SUBTRACTION",
            "PAD_CHAR_TO_FULL_LENGTH",
            "PIPES_AS_CONCAT",
        ];
        let flags: Vec<_> = self.sql_mode.split(',').filter(|f| reading.contains(f)).collect();
        // With the clock stopped, NOW() selects the same rows in every run.
        let sql = format!(
            "SET SESSION sql_mode = '{}', time_zone = '{}', timestamp = UNIX_TIMESTAMP()",
            flags.join(","),
            self.utc_offset
        );
        scratch.ask(&sql).await?;
        let named = format!("SET SESSION time_zone = {}", literal(&self.time_zone));
        let is_set = self.time_zone == "SYSTEM" || scratch.attempt(&named).await?.is_some();
        Ok((!is_set).then(|| {
            let Self { time_zone, utc_offset, .. } = self;
            format!("The scratch server lacks the time zone {time_zone}, so {utc_offset} was used.")
        }))
    }
}

/// Gives the growth of the table's indexes, in bytes. Reading that needs no further privilege.
pub(crate) async fn alter(
    scratch: &mut ScratchServer<'_>,
    table: &SourceTable,
    change: IndexChange<'_>,
) -> Result<u64, Failure> {
    let size = format!(
        "SELECT index_length FROM information_schema.tables \
         WHERE table_schema = {} AND table_name = {}",
        literal(scratch.schema(&table.database)),
        literal(&table.name)
    );
    let (name, start_bytes) = (scratch.copy_of(table), scratch.number(&size).await?);
    scratch.ask(&alter_table(&name, &[change])).await?;
    scratch.ask(&format!("ANALYZE TABLE {name}")).await?;
    Ok(scratch.number(&size).await?.saturating_sub(start_bytes))
}

/// The inner error is the server's objection to the statement, which does not end the trial.
pub(crate) async fn measure(
    scratch: &mut ScratchServer<'_>,
    database: &str,
    sql: &str,
) -> Result<Result<Measurement, String>, Failure> {
    scratch.ask(&format!("USE {}", quote(scratch.schema(database)))).await?;
    scratch.limit_time(STATEMENT_SECONDS).await?;
    scratch.ask("START TRANSACTION READ ONLY").await?;
    let measured = match measure_within_limit(scratch, sql).await {
        Err(Failure::Slow) => Err("even its plan took too long on the copy".into()),
        // 1317 means that someone stopped the statement, which says nothing about its cost.
        Err(failure @ Failure::Server { number, .. }) if number != 1317 => {
            Err(format!("on the copy {failure}"))
        }
        measured => Ok(measured?),
    };
    scratch.ask("ROLLBACK").await?;
    // MariaDB would hold the building of an index to the limit too.
    scratch.limit_time(0).await?;
    Ok(measured)
}

async fn measure_within_limit(
    scratch: &mut ScratchServer<'_>,
    sql: &str,
) -> Result<Measurement, Failure> {
    // Pushdown rejects index entries below the counters, and would hide a bad column order.
    scratch.ask("SET optimizer_switch = 'index_condition_pushdown=off'").await?;
    // This also opens the tables, which keeps reads of the dictionary out of the count.
    let keys = keys(scratch, sql).await?;
    let (idle, start) = (reads(scratch).await?, reads(scratch).await?);
    let (answer, mut seconds) = run(scratch, sql).await?;
    // Reading the counters can move them.
    let rows_read =
        reads(scratch).await?.saturating_sub(start).saturating_sub(start.saturating_sub(idle));

    scratch.ask("SET optimizer_switch = 'index_condition_pushdown=on'").await?;
    if answer.is_some() {
        seconds = run(scratch, sql).await?.1;
        for _ in 1..TIMED_RUNS {
            if seconds < REPEAT_BELOW_SECONDS {
                seconds = seconds.min(run(scratch, sql).await?.1);
            }
        }
    }
    Ok(Measurement { rows_read, seconds, keys, answer })
}

async fn keys(scratch: &mut ScratchServer<'_>, sql: &str) -> Result<Vec<String>, Failure> {
    let mut keys = Vec::new();
    let explain = format!("EXPLAIN FORMAT=TRADITIONAL {sql}");
    let explained = scratch.stream(&explain, |row| {
        let at = row.columns().iter().position(|column| column.name() == "key");
        // An index merge shows as `a,b`, and MariaDB's rowid filter as `a|b`.
        let names = at.and_then(|at| text(row, at)).unwrap_or_default();
        keys.extend(names.split([',', '|']).filter(|name| !name.is_empty()).map(str::to_owned));
    });
    explained.await?;
    Ok(keys)
}

async fn reads(scratch: &mut ScratchServer<'_>) -> Result<u64, Failure> {
    let rows = scratch.ask("SHOW SESSION STATUS LIKE 'Handler_read%'").await?;
    Ok(rows.iter().filter_map(|row| row.get(1)?.as_ref()?.parse::<u64>().ok()).sum())
}

async fn run(
    scratch: &mut ScratchServer<'_>,
    sql: &str,
) -> Result<(Option<ResultSum>, f64), Failure> {
    let mut answer = ResultSum::default();
    let started = Instant::now();
    let ran = scratch.stream(sql, |row| {
        let mut hasher = DefaultHasher::new();
        (0..row.len()).for_each(|at| bytes(row, at).hash(&mut hasher));
        answer.rows += 1;
        answer.checksum = answer.checksum.wrapping_add(hasher.finish());
    });
    let finished = match ran.await {
        Ok(()) => true,
        Err(Failure::Slow) => false,
        // MySQL reports a sort that the limit cut short as aborted.
        Err(failure) if failure.is_server_error(&[1028]) => false,
        Err(failure) => return Err(failure),
    };
    Ok((finished.then_some(answer), started.elapsed().as_secs_f64()))
}
