//! Takes one query through vetting, EXPLAIN and its probes.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use slowlens_advisor::{
    Explainable, Explained, PlanStep, Probe, Query, QuerySample, Refusal, Row, SqlMode, Table,
    TableName, quote, vet,
};

use crate::ProbeBudget;
use crate::catalog::{Catalog, Relation};
use crate::failure::Failure;
use crate::rewrites::rewrites;
use crate::session::{Record, Rows, Session};

/// Each name costs a round trip, and a join holds at most 61 tables.
const MAX_NAMES: usize = 500;

pub(crate) struct Examiner<'a> {
    pub session: Session<'a>,
    catalog: Catalog,
    /// By the text of the probe, so that the same rows are not read twice.
    answers: HashMap<String, Vec<Row>>,
    /// What is left of it.
    budget: ProbeBudget,
    /// The queries that needed probes and got none.
    pub unprobed: usize,
}

/// The names of one statement, sorted out.
#[derive(Default)]
struct Named {
    tables: Vec<(TableName, Arc<Table>)>,
    /// As database and name.
    unseen: Vec<(String, String)>,
}

impl<'a> Examiner<'a> {
    pub fn new(session: Session<'a>, budget: ProbeBudget) -> Self {
        Self {
            session,
            catalog: Catalog::new(!budget.is_spent()),
            answers: HashMap::new(),
            budget,
            unprobed: 0,
        }
    }

    /// The evidence on a query, and the notes for its reader.
    pub async fn examine(&mut self, query: &Query) -> (Option<Explained>, Vec<String>) {
        let mut notes = Vec::new();
        match self.explain(&query.sample, &mut notes).await {
            Ok(mut explained) => {
                self.count_values(query, &mut explained).await;
                explained.rewrites = rewrites(&mut self.session, query, &explained).await;
                (Some(explained), notes)
            }
            Err(failure) => {
                notes.push(format!("Not explained, because {failure}."));
                (None, notes)
            }
        }
    }

    async fn explain(
        &mut self,
        sample: &QuerySample,
        notes: &mut Vec<String>,
    ) -> Result<Explained, Failure> {
        let (statement, rows, tables) = self.plan(sample, notes).await?;
        Ok(Explained::new(statement, rows.records().map(plan_step).collect(), tables))
    }

    pub async fn plan(
        &mut self,
        sample: &QuerySample,
        notes: &mut Vec<String>,
    ) -> Result<(Explainable, Rows, Vec<(TableName, Arc<Table>)>), Failure> {
        let statement = vet(sample, self.session.mode)?;
        notes.extend(self.enter(sample.database.as_deref()).await?);
        let named = self.resolve(&statement).await?;
        let rows = match self.session.explain(&statement).await {
            Err(failure) if failure.is_server_error(&[1044, 1142]) => {
                let Some((database, table)) = named.unseen.first() else { return Err(failure) };
                let grant = self.grant("SELECT", database).await;
                return Err(Failure::Denied(format!("{database}.{table}"), grant));
            }
            rows => rows?,
        };
        Ok((statement, rows, named.tables))
    }

    /// Enters the logged database, or else that of the URL, with a note that says so.
    async fn enter(&mut self, logged: Option<&str>) -> Result<Option<String>, Failure> {
        let cause = match self.session.enter(logged).await {
            Ok(()) => return Ok(None),
            Err(failure) if failure.is_server_error(&[1049, 1102]) => {
                "does not exist on this server"
            }
            // An account without privileges on a database is not told whether it exists.
            Err(failure) if failure.is_server_error(&[1044]) => {
                "is missing or closed to this account"
            }
            Err(failure) => return Err(failure),
        };
        self.session.enter(None).await?;
        let instead = self.session.database.as_ref().map(|name| format!(", so {name} was used"));
        let (logged, instead) = (logged.unwrap_or_default(), instead.unwrap_or_default());
        Ok(Some(format!("The logged database {logged} {cause}{instead}.")))
    }

    /// Finds the statement's tables, and makes the checks that vetting leaves to the server: the
    /// definition of each view is vetted in turn, and no built-in's name is a stored function's.
    async fn resolve(&mut self, statement: &Explainable) -> Result<Named, Failure> {
        let mut named = Named::default();
        let mut seen_views = HashSet::new();
        let mut names = 0;
        let mut pending = vec![(statement.clone(), self.session.database.clone())];
        while let Some((statement, default)) = pending.pop() {
            let outermost = seen_views.is_empty();
            if let Some(database) = &default {
                let stored = self.catalog.functions(&mut self.session, database).await?;
                if let Some(name) = statement.functions().find(|name| stored.contains(name)) {
                    return Err(Failure::StoredFunction(name));
                }
            }
            for name in statement.tables() {
                names += 1;
                if names > MAX_NAMES {
                    return Err(Refusal::TooLarge.into());
                }
                let Some(database) = name.database.clone().or(default.clone()) else { continue };
                match self.catalog.relation(&mut self.session, &database, &name.table).await? {
                    Relation::Table(table) if outermost => named.tables.push((name, table)),
                    Relation::Unseen => named.unseen.push((database, name.table)),
                    Relation::View(sql)
                        if seen_views.insert((database.clone(), name.table.clone())) =>
                    {
                        let view = format!("{database}.{}", name.table);
                        if sql.is_empty() {
                            let grant = self.grant("SHOW VIEW", &database).await;
                            return Err(Failure::HiddenView(view, grant));
                        }
                        // The server keeps definitions in the default SQL mode.
                        let sample = QuerySample { sql, database: None, truncated: false };
                        let definition = vet(&sample, SqlMode::default())
                            .map_err(|refusal| Failure::View { view, refusal })?;
                        pending.push((definition, Some(database)));
                    }
                    _ => {}
                }
            }
        }
        Ok(named)
    }

    async fn count_values(&mut self, query: &Query, explained: &mut Explained) {
        if explained.probes().is_empty() {
            return;
        }
        if self.budget.is_spent() {
            self.unprobed += 1;
            return explained.guess(query);
        }
        let (started, rows_before) = (Instant::now(), self.session.rows_read().await);
        let results = self.probe(explained.probes()).await;
        explained.answer(query, results.map_err(|failure| failure.to_string()));
        let rows = self.session.rows_read().await.saturating_sub(rows_before);
        self.budget = ProbeBudget {
            time: self.budget.time.saturating_sub(started.elapsed()),
            rows: self.budget.rows.saturating_sub(rows),
        };
    }

    async fn probe(&mut self, probes: &[Probe]) -> Result<Vec<Vec<Row>>, Failure> {
        let mut results = Vec::new();
        for probe in probes {
            let sql = probe.statement().sql();
            if !self.answers.contains_key(sql) {
                let rows = self.session.probe(probe).await?.rows;
                self.answers.insert(sql.to_owned(), rows);
            }
            results.push(self.answers[sql].clone());
        }
        Ok(results)
    }

    /// The statement that would give this account a privilege.
    async fn grant(&mut self, privilege: &str, database: &str) -> String {
        let rows = self.session.ask("SELECT CURRENT_USER() AS account".into()).await;
        let rows = rows.unwrap_or_default();
        let account = rows.records().next().and_then(|r| r.text("account")?.rsplit_once('@'));
        let account = account.map(|(user, host)| format!("{}@{}", quote(user), quote(host)));
        let account = account.unwrap_or_else(|| "the account".into());
        format!("GRANT {privilege} ON {}.* TO {account}", quote(database))
    }
}

pub(crate) fn plan_step(record: Record) -> PlanStep {
    let text = |name| record.text(name).filter(|text| !text.is_empty()).map(str::to_owned);
    PlanStep {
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
