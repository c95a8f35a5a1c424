//! A kept event, and the script that runs it again.

use jiff::Timestamp;
use serde::Serialize;
use slowlens_advisor::QuerySample;
use slowlens_core::{self as core, Unit, without_raw_controls};
use slowlens_fingerprint::{ADMIN_COMMAND, Lexer, TokenKind, split_statements};

use crate::model::whole_second;

#[derive(Clone, Debug, Serialize)]
pub struct SampleView {
    pub sql: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub database: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<Timestamp>,
    /// In seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query_time: Option<f64>,
    pub truncated: bool,
}

/// A statement with what the `mysql` client needs around it.
pub struct Script {
    /// Whole lines.
    pub lead: String,
    pub sql: String,
    pub end: &'static str,
}

impl SampleView {
    pub fn new(sample: core::Sample) -> Self {
        Self {
            time: sample.rank.start.map(whole_second),
            query_time: sample.rank.query_nanos.map(|nanos| Unit::Seconds.scale(nanos as f64)),
            sql: sample.sql,
            database: sample.database,
            user: sample.user,
            host: sample.host,
            truncated: sample.truncated,
        }
    }

    /// Without what would contradict the figures that it stands beside.
    pub(crate) fn example(sample: core::Sample) -> Self {
        Self { user: None, host: None, time: None, query_time: None, ..Self::new(sample) }
    }
}

impl From<SampleView> for QuerySample {
    fn from(SampleView { sql, database, truncated, .. }: SampleView) -> Self {
        Self { sql, database, truncated }
    }
}

impl Script {
    /// A statement that is cut short gets no `;`, since what is left of a DELETE could still run.
    pub fn new(sample: &QuerySample) -> Self {
        let sql = without_raw_controls(sample.sql.trim_end());
        if sample.truncated || sql.as_bytes().starts_with(ADMIN_COMMAND) {
            return Self { lead: String::new(), sql, end: "" };
        }
        let using = |name: &String| format!("USE `{}`;\n", name.replace('`', "``"));
        let mut lead = sample.database.as_ref().map(using).unwrap_or_default();
        let tokens = || Lexer::new(sql.as_bytes());
        let holds_semicolon = |part: &std::ops::Range<usize>| {
            tokens()
                .any(|token| token.is(";") && token.start > part.start && token.end() < part.end)
        };
        let is_compound =
            matches!(&split_statements(sql.as_bytes())[..], [whole] if holds_semicolon(whole));
        let end = match tokens().last() {
            _ if is_compound => {
                lead += "DELIMITER ;;\n";
                "\n;;\nDELIMITER ;"
            }
            Some(last) if last.is(";") => "",
            Some(last) if last.kind == TokenKind::Comment && !last.text.starts_with(b"/*") => "\n;",
            _ => ";",
        };
        Self { lead, sql, end }
    }

    /// Of another wording of the sample.
    pub fn of_rewrite(sample: &QuerySample, sql: &str) -> Self {
        Self::new(&QuerySample { sql: sql.to_owned(), ..sample.clone() })
    }

    pub fn text(&self) -> String {
        [&self.lead, &self.sql, self.end].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_names_its_database_and_ends_its_statement() {
        let script = |sql: &str, database: Option<&str>, truncated| {
            let database = database.map(str::to_owned);
            Script::new(&QuerySample { sql: sql.to_owned(), database, truncated }).text()
        };
        assert_eq!(script("SELECT 1", Some("a`b"), false), "USE `a``b`;\nSELECT 1;");
        assert_eq!(script("SELECT 1; ", None, false), "SELECT 1;");
        assert_eq!(script("SELECT 1 -- why", None, false), "SELECT 1 -- why\n;");
        assert_eq!(script("DELETE FROM t", Some("shop"), true), "DELETE FROM t");
        assert_eq!(
            script("CREATE PROCEDURE p() BEGIN DO 1; END", None, false),
            "DELIMITER ;;\nCREATE PROCEDURE p() BEGIN DO 1; END\n;;\nDELIMITER ;"
        );
    }
}
