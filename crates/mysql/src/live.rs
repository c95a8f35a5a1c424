//! Answers the advisor's questions from a server, one at a time over one connection.

use std::time::Instant;

use slowlens_advisor::{
    Coverage, Evidence, EvidenceSource, ExplainRow, Explainable, Relation, TextRow, Unanswered,
    quote,
};
use tokio::runtime::Handle;

use crate::session::{LOCK_SECONDS, Record, Rows, STATEMENT_SECONDS, Session};
use crate::statement_error::StatementError;
use crate::{Dsn, Error, ProbeBudget, catalog};

/// The advisor is plain code that waits for each answer, so this is used from a blocking thread.
pub(crate) struct LiveServer {
    session: Session,
    runtime: Handle,
    /// What is left of it. `None` if probes are off.
    budget: Option<ProbeBudget>,
}

impl LiveServer {
    /// Also gives what is known of the server before any question.
    pub fn open(dsn: &Dsn, budget: ProbeBudget) -> Result<(Self, Evidence), Error> {
        let runtime = Handle::current();
        let mut session = runtime.block_on(Session::open(dsn))?;
        let evidence = Evidence {
            server: Some(session.server.clone()),
            mode: session.mode,
            database: dsn.database.clone(),
            account: runtime.block_on(account(&mut session)),
            coverage: runtime.block_on(coverage(&mut session)),
            ..Evidence::default()
        };
        Ok((Self { session, runtime, budget: (!budget.is_spent()).then_some(budget) }, evidence))
    }

    pub fn close(mut self) {
        self.runtime.block_on(self.session.close());
    }

    pub fn table_names(&mut self) -> Result<Vec<(String, String)>, Error> {
        let names = self.runtime.block_on(catalog::table_names(&mut self.session));
        names.map_err(|failure| Error::reading(&self.session.dsn, "the list of tables", &failure))
    }

    pub fn plan(
        &mut self,
        database: Option<&str>,
        statement: &Explainable,
    ) -> Result<Rows, Unanswered> {
        self.ask(async |session| {
            session.enter(database).await?;
            session.explain(statement).await
        })
    }

    fn ask<T>(
        &mut self,
        question: impl AsyncFnOnce(&mut Session) -> Result<T, StatementError>,
    ) -> Result<T, Unanswered> {
        let mut answer = self.runtime.block_on(question(&mut self.session));
        // Whether the server is gone, or only this connection, shows when another is opened.
        if matches!(answer, Err(StatementError::Lost)) {
            answer = self
                .runtime
                .block_on(self.session.ask("DO 1".into()))
                .and(Err(StatementError::Lost));
        }
        answer.map_err(|failure| match failure {
            StatementError::Slow => Unanswered::Slow { seconds: STATEMENT_SECONDS },
            StatementError::Locked => Unanswered::Locked { seconds: LOCK_SECONDS },
            StatementError::Server { number, message } => Unanswered::Error { number, message },
            StatementError::Gone(cause) => Unanswered::Lost(cause.to_string()),
            _ => Unanswered::Interrupted,
        })
    }
}

impl EvidenceSource for LiveServer {
    fn functions(&mut self, database: &str) -> Result<Vec<String>, Unanswered> {
        self.ask(async |session| {
            session.enter(Some(database)).await?;
            catalog::functions(session, database).await
        })
    }

    fn relation(&mut self, database: &str, name: &str) -> Result<Relation, Unanswered> {
        let wants_key_range = self.budget.is_some();
        self.ask(async |session| catalog::relation(session, database, name, wants_key_range).await)
    }

    fn explain(
        &mut self,
        database: Option<&str>,
        statement: &Explainable,
    ) -> Result<Vec<ExplainRow>, Unanswered> {
        Ok(self.plan(database, statement)?.records().map(explain_row).collect())
    }

    fn count(&mut self, probe: &Explainable) -> Result<Vec<TextRow>, Unanswered> {
        let budget = self.budget.ok_or(Unanswered::ProbesOff)?;
        if budget.is_spent() {
            return Err(Unanswered::OverBudget);
        }
        let (started, mut rows) = (Instant::now(), 0);
        let counts = self.ask(async |session| {
            let before = session.rows_read().await;
            let counts = session.probe(probe).await;
            rows = session.rows_read().await.saturating_sub(before);
            counts
        });
        let time = budget.time.saturating_sub(started.elapsed());
        self.budget = Some(ProbeBudget { time, rows: budget.rows.saturating_sub(rows) });
        Ok(counts?.rows)
    }
}

async fn account(session: &mut Session) -> Option<String> {
    let rows = session.ask("SELECT CURRENT_USER() AS account".into()).await.ok()?;
    let (user, host) = rows.records().next()?.text("account")?.rsplit_once('@')?;
    Some(format!("{}@{}", quote(user), quote(host)))
}

async fn coverage(session: &mut Session) -> Option<Coverage> {
    let mut number =
        async |sql: &str| session.ask(sql.into()).await.ok()?.records().next()?.number("n");
    let long_query_seconds = number("SELECT @@global.long_query_time AS n").await?;
    // The timers count picoseconds.
    let unlogged = "SELECT SUM(IF(max_timer_wait < @@global.long_query_time * 1e12, sum_timer_wait, 0)) \
                    / SUM(sum_timer_wait) AS n FROM performance_schema.events_statements_summary_by_digest";
    Some(Coverage { long_query_seconds, unlogged_share: number(unlogged).await })
}

fn explain_row(record: Record) -> ExplainRow {
    let text = |name| record.text(name).filter(|text| !text.is_empty()).map(str::to_owned);
    ExplainRow {
        select: record.number("id"),
        select_type: text("select_type"),
        table: text("table"),
        access: text("type"),
        key: text("key"),
        // MariaDB adds the share that a rowid filter keeps, as in `120 (4%)`.
        rows: record.text("rows").and_then(|rows| rows.split(' ').next()?.parse().ok()),
        filtered: record.number("filtered"),
        extra: text("Extra"),
    }
}

/// Runs work that waits for answers where it holds up no other task.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let done = tokio::task::spawn_blocking(work).await;
    done.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}
