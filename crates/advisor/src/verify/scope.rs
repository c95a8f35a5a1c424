//! Finds the statements that the advice affects, and the tables to copy for them.

use std::collections::HashMap;

use super::Advised;
use crate::{Advice, Query, QuerySample, SqlMode, TableName, quote_table, vet};

pub struct TrialScope {
    pub tables: Vec<SourceTable>,
    /// Those of a class lie together, and its rewrites come last.
    pub statements: Vec<TrialStatement>,
}

/// The vetted form of a sample, or of one of its rewrites.
#[derive(Clone)]
pub struct TrialStatement {
    pub sql: String,
    /// The default one. Whoever has the source corrects it to that in which it was explained.
    pub database: Option<String>,
    names: Vec<TableName>,
    /// Positions in [`TrialScope::tables`].
    pub tables: Vec<usize>,
    /// Its position in [`Advice::queries`].
    pub(super) query: usize,
    /// Its position among that query's rewrites.
    pub(super) rewrite: Option<usize>,
    /// For a rewrite, the position of the statement that it rewrites.
    pub(super) original: Option<usize>,
    pub(super) calls: u64,
    /// Continues "Not measured, because".
    obstacle: Option<String>,
}

/// A table of the source, as far as copying it needs.
#[derive(Clone, Default)]
pub struct SourceTable {
    pub database: String,
    pub name: String,
    /// The server's estimate.
    pub rows: u64,
    /// Without generated columns, which the copy computes.
    pub columns: Vec<SourceColumn>,
    /// The columns that tell rows apart, in index order. Empty if no index does.
    pub key: Vec<usize>,
    /// The rows of the source for each row of the copy. `None` until it is copied.
    pub scale: Option<f64>,
}

#[derive(Clone, Default)]
pub struct SourceColumn {
    pub name: String,
    pub data_type: String,
    pub charset: Option<String>,
    pub leads_index: bool,
    /// The database and the table of each foreign key that it is in.
    pub parents: Vec<(String, String)>,
}

/// What the source has under each database and name: a table to copy, or words like `a view`.
pub type SourceRelations = HashMap<(String, String), Result<SourceTable, &'static str>>;

impl TrialStatement {
    /// Every statement that could be measured.
    pub fn all(advice: &Advice, queries: &[Query], mode: SqlMode) -> Vec<Self> {
        let mut statements = Vec::new();
        // Only a plan shows that the query passed the checks that need the server.
        for (at, query) in advice.queries.iter().enumerate().filter(|(_, q)| !q.plan.is_empty()) {
            let logged = queries.iter().find(|logged| logged.id == query.id);
            let statement = |rewrite, sql: &String| {
                let sample = QuerySample { sql: sql.clone(), ..query.sample.clone() };
                let vetted = vet(&sample, mode).ok()?;
                Some(Self {
                    sql: vetted.sql().to_owned(),
                    database: sample.database,
                    names: vetted.tables(),
                    tables: Vec::new(),
                    query: at,
                    rewrite,
                    original: None,
                    calls: logged.map_or(1, |logged| logged.calls),
                    obstacle: None,
                })
            };
            let Some(original) = statement(None, &query.sample.sql) else { continue };
            statements.push(original);
            let rewrites = query.rewrites.iter().enumerate();
            statements.extend(rewrites.filter_map(|(at, it)| statement(Some(at), &it.sql)));
        }
        statements
    }

    /// The database and the name of all that may be a table.
    pub fn names(&self) -> impl Iterator<Item = (String, String)> {
        let database = |name: &TableName| name.database.clone().or(self.database.clone());
        self.names.iter().map(move |name| (database(name).unwrap_or_default(), name.table.clone()))
    }
}

impl TrialScope {
    /// Keeps the classes that have a rewrite, or may read a table that the advice alters.
    pub fn new(advice: &Advice, all: &[TrialStatement], source: &SourceRelations) -> Self {
        let mut scope = Self { tables: Vec::new(), statements: Vec::new() };
        for class in all.chunk_by(|a, b| a.query == b.query) {
            let is_affected = class.iter().flat_map(TrialStatement::names).any(|name| {
                source.get(&name).is_some_and(|found| {
                    Advised::all(advice).any(|it| found.as_ref().map_or(true, |t| it.alters(t)))
                })
            });
            if is_affected || class.iter().any(|statement| statement.rewrite.is_some()) {
                let first = scope.statements.len();
                for statement in class {
                    let original = statement.rewrite.map(|_| first);
                    scope.add(TrialStatement { original, ..statement.clone() }, source);
                }
            }
        }
        // A view may read any table.
        for statement in scope.statements.iter_mut().filter(|it| it.obstacle.is_some()) {
            statement.tables = (0..scope.tables.len()).collect();
        }
        scope
    }

    fn add(&mut self, mut statement: TrialStatement, source: &SourceRelations) {
        let found = statement.names().filter_map(|name| {
            let found = source.get(&name)?.as_ref();
            Some(
                found.map_err(|kind| format!("{}.{} is {kind} that is not copied", name.0, name.1)),
            )
        });
        match found.collect::<Result<Vec<_>, _>>() {
            Ok(tables) => {
                for table in tables {
                    let known = self.table(&table.database, &table.name);
                    statement.tables.push(known.unwrap_or(self.tables.len()));
                    self.tables.extend(known.is_none().then(|| table.clone()));
                }
            }
            Err(obstacle) => statement.obstacle = Some(obstacle),
        }
        self.statements.push(statement);
    }

    pub(super) fn table(&self, database: &str, name: &str) -> Option<usize> {
        self.tables.iter().position(|table| table.is(database, name))
    }

    /// Why a statement cannot be run on the copy.
    pub(super) fn obstacle(&self, statement: usize) -> Option<String> {
        let TrialStatement { obstacle, tables, .. } = &self.statements[statement];
        let missing = tables.iter().map(|&at| &self.tables[at]).find(|it| it.scale.is_none());
        obstacle.clone().or(missing.map(|table| format!("{} was not copied", table.label())))
    }
}

impl SourceTable {
    pub fn is(&self, database: &str, name: &str) -> bool {
        self.database == database && self.name == name
    }

    pub fn column(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name.eq_ignore_ascii_case(name))
    }

    pub fn qualified(&self) -> String {
        quote_table(&self.database, &self.name)
    }

    pub fn label(&self) -> String {
        format!("{}.{}", self.database, self.name)
    }
}
