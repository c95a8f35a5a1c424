//! The plan and the advice on a class's page, or why there are none.

use askama::Template;
use slowlens_advisor::{Advice, PlanStep, QueryAdvice};
use slowlens_core::UnixMicros;
use slowlens_mysql::Error;
use slowlens_report::units;

#[derive(Template)]
#[template(path = "advice.html")]
pub(crate) enum AdviceSection<'a> {
    #[template(block = "no_connection")]
    NoConnection,
    #[template(block = "no_sample")]
    NoSample,
    #[template(block = "failed")]
    Failed { cause: &'static str },
    #[template(block = "advised")]
    Advised { advice: &'a Advice, query: &'a QueryAdvice, kept_since: Option<String> },
}

impl<'a> AdviceSection<'a> {
    /// `answer` is for the page's class alone, and `None` if there was nothing to ask. `kept` is
    /// the store's, with the time at which it was made, and stands in where there is no answer.
    pub fn new(
        has_connection: bool,
        answer: Option<&'a Result<Advice, Error>>,
        kept: Option<&'a (Advice, UnixMicros)>,
    ) -> Self {
        let (advice, kept_since) = match (answer, kept) {
            (Some(Ok(advice)), _) => (advice, None),
            (_, Some((advice, made))) => {
                (advice, Some(made.timestamp().strftime("%Y-%m-%d %H:%M UTC").to_string()))
            }
            (Some(Err(error)), None) => return Self::Failed { cause: cause(error) },
            (None, None) if has_connection => return Self::NoSample,
            (None, None) => return Self::NoConnection,
        };
        advice.queries.first().map_or(Self::NoSample, |query| Self::Advised {
            advice,
            query,
            kept_since,
        })
    }
}

/// The error's own text names the server and the user, which no page may reveal.
fn cause(error: &Error) -> &'static str {
    match error {
        Error::Unreachable { .. } => "The database server cannot be reached.",
        Error::Timeout { .. } => "The database server did not answer in time.",
        Error::Tls { .. } => "TLS could not be set up with the database server.",
        Error::AccessDenied { .. } => "The database server refused the user or the password.",
        Error::DatabaseDenied { .. } | Error::UnknownDatabase { .. } => {
            "The database that the connection names does not exist, or is closed to its user."
        }
        _ => "The database server could not be used.",
    }
}

/// MariaDB's plain EXPLAIN has no such column.
fn has_filtered(plan: &[PlanStep]) -> bool {
    plan.iter().any(|step| step.filtered.is_some())
}

fn rows(rows: &u64) -> String {
    units::count(*rows as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_names_no_part_of_the_connection() {
        let error = Error::AccessDenied { address: "db7:3306".into(), user: "auditor".into() };
        let section = AdviceSection::new(true, Some(&Err(error)), None).render().unwrap();
        assert!(section.contains("refused the user or the password"), "{section}");
        assert!(!section.contains("db7") && !section.contains("auditor"), "{section}");
    }
}
