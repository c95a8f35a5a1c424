//! Runs statements and builds indexes on the copy, and takes their cost.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Instant;

use slowlens_advisor::{
    IndexChange, MAX_LISTED_ROWS, Measurement, ResultSource, ResultSum, STATEMENT_SECONDS,
    SourceTable, TrialScope, TrialStatement, alter_table, quote,
};
use slowlens_fingerprint::Escapes;
use slowlens_mysql::{StatementError, literal};
use sqlx::mysql::MySqlRow;
use sqlx::{Column, Row};

use crate::error::without_values;
use crate::rename;
use crate::server::{ScratchServer, bytes, text};
use crate::source::selected;

/// A statement is timed again while its runs so far took less than so many seconds together. Noise
/// matters most to the quick ones.
const REPEAT_BELOW_SECONDS: [f64; 8] = [0.5, 1.0, 0.2, 0.2, 0.05, 0.05, 0.05, 0.05];
/// Statistics are taken anew once writes have changed this part of a table.
const STALE_SHARE: f64 = 0.02;

pub(crate) struct Meter<'a, 's> {
    pub scratch: &'a mut ScratchServer<'s>,
    pub scope: &'a TrialScope,
    pub escapes: Escapes,
    /// For each table, the rows that were written and rolled back since it was last analysed.
    pub churn: Vec<u64>,
}

impl Meter<'_, '_> {
    /// Gives the growth of the table's indexes, in bytes. Reading that needs no further privilege.
    pub async fn alter(
        &mut self,
        table: &SourceTable,
        changes: &[IndexChange<'_>],
    ) -> Result<u64, StatementError> {
        let scratch = &mut *self.scratch;
        let size = format!(
            "SELECT index_length FROM information_schema.tables \
             WHERE table_schema = {} AND table_name = {}",
            literal(scratch.schema(&table.database)),
            literal(&table.name)
        );
        let (name, start_bytes) = (scratch.copy_of(table), scratch.number(&size).await?);
        scratch.ask(&alter_table(&name, changes)).await?;
        scratch.ask(&format!("ANALYZE TABLE {name}")).await?;
        Ok(scratch.number(&size).await?.saturating_sub(start_bytes))
    }

    /// The inner error is the server's objection to the statement, which does not end the trial.
    pub async fn measure(
        &mut self,
        statement: &TrialStatement,
    ) -> Result<Result<Measurement, String>, StatementError> {
        self.enter(statement.database.as_deref()).await?;
        let measured = self.measure_within_limit(statement).await;
        self.leave(measured).await
    }

    /// The rows of a SELECT, without its cost. Its errors are those of [`Self::measure`].
    pub async fn list(
        &mut self,
        sql: &str,
        database: Option<&str>,
    ) -> Result<Result<Measurement, String>, StatementError> {
        self.enter(database).await?;
        let listed = self.rows(sql).await;
        self.leave(listed).await
    }

    async fn enter(&mut self, database: Option<&str>) -> Result<(), StatementError> {
        let schema = quote(self.scratch.schema(database.unwrap_or_default()));
        self.scratch.ask(&format!("USE {schema}")).await?;
        self.scratch.limit_time(STATEMENT_SECONDS).await
    }

    async fn leave(
        &mut self,
        measured: Result<Measurement, StatementError>,
    ) -> Result<Result<Measurement, String>, StatementError> {
        let measured = match measured {
            Err(StatementError::Slow) => {
                Err("its plan or its result took too long on the copy".into())
            }
            // 1317 means that someone stopped the statement, which says nothing about its cost.
            Err(failure @ StatementError::Server { number, .. }) if number != 1317 => {
                Err(format!("on the copy {}", without_values(&failure)))
            }
            measured => Ok(measured?),
        };
        self.scratch.ask("ROLLBACK").await?;
        // MariaDB would hold the building of an index to the limit too.
        self.scratch.limit_time(0).await?;
        Ok(measured)
    }

    async fn measure_within_limit(
        &mut self,
        statement: &TrialStatement,
    ) -> Result<Measurement, StatementError> {
        let sql = self.renamed(&statement.sql);
        // This also opens the tables, which keeps reads of the dictionary out of the count.
        let mut measured = self.plan(&sql).await?;

        // Pushdown rejects index entries below the counters, and would hide a bad column order.
        self.scratch.ask("SET optimizer_switch = 'index_condition_pushdown=off'").await?;
        let counted = self.count(statement, &sql, &mut measured).await;
        self.scratch.ask("SET optimizer_switch = 'index_condition_pushdown=on'").await?;
        counted?;

        let mut times = Vec::new();
        while measured.answer.is_some()
            && times.len().checked_sub(1).is_none_or(|at| {
                REPEAT_BELOW_SECONDS.get(at).is_some_and(|&most| times.iter().sum::<f64>() < most)
            })
        {
            self.scratch.ask("START TRANSACTION").await?;
            times.push(self.run(&sql, |_| {}).await?.1);
            self.roll_back(statement, measured.answer).await?;
        }
        measured.seconds = times.into_iter().reduce(f64::min).unwrap_or(measured.seconds);

        if let (Some(ResultSource::Rows(select)), Some(_)) = (&statement.result, measured.answer) {
            let Measurement { answer, row_hashes, columns, .. } = self.rows(select).await?;
            measured = Measurement { answer, row_hashes, columns, ..measured };
        }
        Ok(measured)
    }

    /// Runs the statement once, for the rows that it reads and those that it writes.
    async fn count(
        &mut self,
        statement: &TrialStatement,
        sql: &str,
        measured: &mut Measurement,
    ) -> Result<(), StatementError> {
        self.scratch.ask("START TRANSACTION").await?;
        let (idle, start) = (self.reads().await?, self.reads().await?);
        let is_finished;
        (is_finished, measured.seconds) = self.run(sql, |_| {}).await?;
        let mut answer =
            ResultSum { rows: self.scratch.number("SELECT ROW_COUNT()").await?, checksum: 0 };
        // Reading the counters can move them.
        let own = start.saturating_sub(idle);
        measured.rows_read = self.reads().await?.saturating_sub(start).saturating_sub(own);
        if let (Some(ResultSource::Tables), true) = (&statement.result, is_finished) {
            for &table in &self.scope.statements[statement.slowest].tables {
                answer.checksum = answer.checksum.wrapping_add(self.checksum(table).await?);
            }
        }
        measured.answer = is_finished.then_some(answer);
        self.roll_back(statement, measured.answer).await
    }

    /// InnoDB counts the rows of a table as they come and go, and not always as they come back.
    async fn roll_back(
        &mut self,
        statement: &TrialStatement,
        answer: Option<ResultSum>,
    ) -> Result<(), StatementError> {
        self.scratch.ask("ROLLBACK").await?;
        if !statement.writes {
            return Ok(());
        }
        for &at in &statement.tables {
            let table = &self.scope.tables[at];
            self.churn[at] = self.churn[at].saturating_add(answer.map_or(u64::MAX, |it| it.rows));
            if self.churn[at] as f64 > STALE_SHARE * table.rows as f64 / table.scale.unwrap_or(1.0)
            {
                self.scratch.ask(&format!("ANALYZE TABLE {}", self.scratch.copy_of(table))).await?;
                self.churn[at] = 0;
            }
        }
        Ok(())
    }

    async fn checksum(&mut self, table: usize) -> Result<u64, StatementError> {
        let table = &self.scope.tables[table];
        let cells = table.columns.iter().map(|column| format!("IFNULL({}, '-')", selected(column)));
        let (cells, name) = (cells.collect::<Vec<_>>().join(", "), self.scratch.copy_of(table));
        self.scratch
            .number(&format!("SELECT SUM(CRC32(CONCAT_WS(',', {cells}))) FROM {name}"))
            .await
    }

    async fn rows(&mut self, select: &str) -> Result<Measurement, StatementError> {
        let (mut listed, mut answer) = (Measurement::default(), ResultSum::default());
        let sql = self.renamed(select);
        let ran = self.run(&sql, |row| {
            let mut hasher = DefaultHasher::new();
            (0..row.len()).for_each(|at| bytes(row, at).hash(&mut hasher));
            answer.rows += 1;
            answer.checksum = answer.checksum.wrapping_add(hasher.finish());
            listed.columns = row.len();
            if listed.row_hashes.len() < MAX_LISTED_ROWS {
                listed.row_hashes.push(hasher.finish());
            }
        });
        let (is_finished, _) = ran.await?;
        Ok(Measurement { answer: is_finished.then_some(answer), ..listed })
    }

    async fn plan(&mut self, sql: &str) -> Result<Measurement, StatementError> {
        let mut planned = Measurement::default();
        let explain = format!("EXPLAIN FORMAT=TRADITIONAL {sql}");
        let explained = self.scratch.stream(&explain, |row| {
            let cell = |name: &str| {
                let at = row.columns().iter().position(|column| column.name() == name);
                at.and_then(|at| text(row, at)).unwrap_or_default()
            };
            planned.plan += &["table", "type", "key", "key_len", "Extra"].map(cell).join(" ");
            // An index merge shows as `a,b`, and MariaDB's rowid filter as `a|b`.
            let names = cell("key");
            let names = names.split([',', '|']).filter(|name| !name.is_empty());
            planned.keys.extend(names.map(str::to_owned));
        });
        explained.await?;
        Ok(planned)
    }

    async fn reads(&mut self) -> Result<u64, StatementError> {
        let rows = self.scratch.ask("SHOW SESSION STATUS LIKE 'Handler_read%'").await?;
        Ok(rows.iter().filter_map(|row| row.get(1)?.as_ref()?.parse::<u64>().ok()).sum())
    }

    /// Whether it ended within the time limit, and its seconds.
    async fn run(
        &mut self,
        sql: &str,
        take: impl FnMut(&MySqlRow),
    ) -> Result<(bool, f64), StatementError> {
        let started = Instant::now();
        let is_finished = match self.scratch.stream_within_limit(sql, take).await {
            Ok(()) => true,
            Err(StatementError::Slow) => false,
            // MySQL reports a sort that the limit cut short as aborted.
            Err(failure) if failure.is_server_error(&[1028]) => false,
            Err(failure) => return Err(failure),
        };
        Ok((is_finished, started.elapsed().as_secs_f64()))
    }

    fn renamed(&self, sql: &str) -> String {
        let copy_of = |database: &str, name: &str| {
            let table = self.scope.tables.iter().find(|table| table.is(database, name))?;
            Some(self.scratch.copy_of(table))
        };
        rename::query(sql, self.escapes, copy_of, &self.scratch.collations)
    }
}
