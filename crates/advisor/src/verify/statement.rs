//! The samples and the rewrites of each class, in the form in which they run on the copy.

use slowlens_fingerprint::TokenKind;

use super::ties::LimitedSelect;
use crate::sql::span::has;
use crate::sql::{print, tokenize};
use crate::{Advice, Query, QueryAdvice, QuerySample, Rewrite, SqlMode, TableRef, vet};

#[derive(Clone)]
pub struct TrialStatement {
    /// Printed from the tokens that were vetted. A write is a write here.
    pub sql: String,
    /// The default one. Whoever has the source corrects it to that in which it was explained.
    pub database: Option<String>,
    /// Whether it is an UPDATE, a DELETE or an INSERT, and must be rolled back.
    pub writes: bool,
    /// `None` unless its result is to be compared with another's.
    pub result: Option<ResultSource>,
    /// Positions in [`super::TrialScope::tables`].
    pub tables: Vec<usize>,
    /// The position of its class's slowest sample.
    pub slowest: usize,
    pub(super) names: Vec<TableRef>,
    pub(super) role: Role,
    /// Its position in [`Advice::queries`].
    pub(super) query: usize,
    /// How many of the class's typical samples it is.
    pub(super) draws: u32,
    /// Those of its class.
    pub(super) calls: u64,
    pub(super) rows_examined: Option<f64>,
    pub(super) changes_rows: bool,
    pub(super) is_random: bool,
    pub(super) page: Option<LimitedSelect>,
    /// Continues "Not measured, because".
    pub(super) obstacle: Option<String>,
}

#[derive(Clone)]
pub enum ResultSource {
    /// The rows of this SELECT. Those that an INSERT stores would differ in their new ids.
    Rows(String),
    /// What the tables of its class's slowest sample hold once it has run.
    Tables,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Slowest,
    Typical,
    /// With its position among its class's rewrites and alternatives.
    Rewrite(usize),
}

impl TrialStatement {
    /// Every statement that could be measured. Those of a class lie together, the slowest first.
    /// With `folds_case`, names are put in lower case, as the source stores those of its tables.
    pub fn all(advice: &Advice, queries: &[Query], mode: SqlMode, folds_case: bool) -> Vec<Self> {
        let mut statements = Vec::new();
        // Only a plan shows that the query passed the checks that need the server.
        for (at, query) in advice.queries.iter().enumerate().filter(|(_, q)| !q.plan.is_empty()) {
            let logged = queries.iter().find(|logged| logged.id == query.id);
            let typical = logged.map_or(&[][..], |logged| &logged.typical);
            let statement = |role, sample: &QuerySample| {
                let mut statement = Self::of(sample, mode, folds_case)?;
                if role == Role::Typical || query.rewrites.is_empty() {
                    statement.result = None;
                }
                Some(Self {
                    role,
                    query: at,
                    draws: typical.iter().filter(|&drawn| drawn == sample).count() as u32,
                    calls: logged.map_or(1, |logged| logged.calls),
                    rows_examined: logged.and_then(|logged| logged.rows_examined),
                    ..statement
                })
            };
            let Some(slowest) = statement(Role::Slowest, &query.sample) else { continue };
            statements.push(slowest);
            for (at, sample) in typical.iter().enumerate() {
                if *sample != query.sample && !typical[..at].contains(sample) {
                    statements.extend(statement(Role::Typical, sample));
                }
            }
            for (at, rewrite) in query.contenders().enumerate() {
                let sample = QuerySample { sql: rewrite.sql.clone(), ..query.sample.clone() };
                statements.extend(statement(Role::Rewrite(at), &sample));
            }
        }
        statements
    }

    fn of(sample: &QuerySample, mode: SqlMode, folds_case: bool) -> Option<Self> {
        let mut vetted = vet(sample, mode).ok()?;
        if folds_case {
            let mut tokens = vetted.tokens.to_vec();
            for token in
                tokens.iter_mut().filter(|it| it.is_name() || it.kind == TokenKind::Comment)
            {
                token.text = token.text.to_lowercase();
            }
            vetted = vet(&QuerySample { sql: print(&tokens), ..sample.clone() }, mode).ok()?;
        }
        let (names, obstacle) = match vetted.vet_whole() {
            Ok(names) => (names, None),
            Err(refusal) => (vetted.tables(), Some(refusal.to_string())),
        };
        let (result, page) = match vetted.changes_rows {
            true => (ResultSource::Tables, None),
            false => {
                let page = LimitedSelect::of(&tokenize(vetted.sql(), mode).ok()?);
                (ResultSource::Rows(vetted.sql().to_owned()), page)
            }
        };
        Some(Self {
            sql: print(&*vetted.tokens),
            database: sample.database.clone(),
            writes: vetted.from_write,
            result: Some(result),
            tables: Vec::new(),
            slowest: 0,
            role: Role::Slowest,
            query: 0,
            draws: 0,
            calls: 1,
            rows_examined: None,
            changes_rows: vetted.changes_rows,
            is_random: has(&vetted.tokens, &["rand", "uuid", "uuid_short", "sysdate"]),
            names,
            page,
            obstacle,
        })
    }

    /// The database and the name of all that may be a table.
    pub fn names(&self) -> impl Iterator<Item = (String, String)> {
        let database = |name: &TableRef| name.database.clone().or(self.database.clone());
        self.names.iter().map(move |name| (database(name).unwrap_or_default(), name.table.clone()))
    }

    pub(super) fn rewrite<'a>(&self, advice: &'a Advice) -> Option<&'a Rewrite> {
        let Role::Rewrite(at) = self.role else { return None };
        advice.queries[self.query].contenders().nth(at)
    }
}

impl QueryAdvice {
    pub(super) fn contenders(&self) -> impl Iterator<Item = &Rewrite> {
        self.rewrites.iter().chain(&self.alternatives)
    }
}
