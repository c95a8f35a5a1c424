//! Gives the session on the copy the source's settings.

use slowlens_fingerprint::Escapes;
use slowlens_mysql::{Session, StatementError, literal};

use crate::server::ScratchServer;

/// What gives a query its meaning on the source.
pub(crate) struct SourceSettings {
    sql_mode: String,
    time_zone: String,
    utc_offset: String,
    /// Whether the names of tables and aliases ignore case.
    pub folds_case: bool,
}

impl SourceSettings {
    pub async fn read(source: &mut Session) -> Result<Self, StatementError> {
        let sql = "SELECT @@sql_mode AS mode, @@time_zone AS zone, @@lower_case_table_names AS folds, \
                   TIMESTAMPDIFF(MINUTE, UTC_TIMESTAMP(), NOW()) AS minutes";
        let rows = source.ask(sql.into()).await?;
        let record = rows.records().next().ok_or(StatementError::Lost)?;
        let minutes: i32 = record.number("minutes").unwrap_or(0);
        let sign = if minutes < 0 { '-' } else { '+' };
        Ok(Self {
            folds_case: record.text("folds") != Some("0"),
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
    pub async fn apply(
        &self,
        scratch: &mut ScratchServer<'_>,
    ) -> Result<Option<String>, StatementError> {
        // The other flags only refuse statements that the source accepted.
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
