//! Finds the queries that the advice affects, and the tables that they read.

use std::collections::HashMap;

use slowlens_advisor::{Advice, Explainable, Query, QueryAdvice, QuerySample, SqlMode, vet};
use slowlens_fingerprint::Escapes;

use super::measure::Setting;
use super::original::{Found, Original};
use crate::failure::Failure;
use crate::session::Session;

pub(super) struct Scope {
    pub tables: Vec<Original>,
    pub statements: Vec<Statement>,
    pub unmeasured: Vec<Unmeasured>,
    pub escapes: Escapes,
}

/// The vetted form of a query, or of one of its rewrites.
pub(super) struct Statement {
    /// Its place in [`Advice::queries`].
    pub query: usize,
    /// Its place among that query's rewrites.
    pub rewrite: Option<usize>,
    pub calls: u64,
    /// Empty if it ran in none.
    pub database: String,
    pub sql: String,
    /// Places in [`Scope::tables`].
    pub tables: Vec<usize>,
}

/// A query that the advice may affect, and that cannot be run on the copy.
pub(super) struct Unmeasured {
    pub query: usize,
    pub tables: Vec<usize>,
    /// Continues "Not measured, because".
    pub cause: String,
}

/// Reads each table's definition once.
#[derive(Default)]
struct Names {
    tables: Vec<Original>,
    places: HashMap<(String, String), Named>,
}

#[derive(Clone, Copy)]
enum Named {
    Table(usize),
    NotCopied(&'static str),
    Nothing,
}

impl Scope {
    /// Leaves the source's session ready for copying.
    pub async fn read(
        source: &mut Session<'_>,
        setting: &Setting,
        queries: &[Query],
        advice: &Advice,
    ) -> Result<Self, Failure> {
        let mut names = Names::default();
        let added = advice.indexes.iter().map(|index| (&index.database, &index.table));
        let dropped = advice.drops.iter().map(|drop| (&drop.database, &drop.table));
        for (database, table) in added.chain(dropped).collect::<Vec<_>>() {
            names.look_up(source, database, table).await?;
        }
        let changed = names.tables.len();
        let has_changes = !names.places.is_empty();
        let escapes = setting.escapes();
        let mut scope =
            Self { tables: Vec::new(), statements: Vec::new(), unmeasured: Vec::new(), escapes };

        // Only a plan shows that the query passed the checks that need the server.
        let explained = advice.queries.iter().enumerate().filter(|(_, q)| !q.plan.is_empty());
        for (at, query) in explained.collect::<Vec<_>>() {
            let Ok(vetted) = vet(&query.sample, source.mode) else { continue };
            let database = default_database(source, query).await?;
            let (mut tables, mut obstacle) = (Vec::new(), None);
            for name in vetted.tables() {
                let database = name.database.as_deref().unwrap_or(&database);
                match names.look_up(source, database, &name.table).await? {
                    Named::Table(table) => tables.push(table),
                    Named::NotCopied(kind) => {
                        let table = &name.table;
                        obstacle = Some(format!("{database}.{table} is {kind} that is not copied"));
                    }
                    Named::Nothing => {}
                }
            }
            let affected = tables.iter().any(|&table| table < changed);
            if let Some(cause) = obstacle.filter(|_| has_changes || !query.rewrites.is_empty()) {
                // A view may read any table.
                scope.unmeasured.push(Unmeasured {
                    query: at,
                    tables: (0..changed).collect(),
                    cause,
                });
            } else if affected || !query.rewrites.is_empty() {
                let logged = queries.iter().find(|logged| logged.id == query.id);
                let statement = |rewrite, vetted: &Explainable| Statement {
                    query: at,
                    rewrite,
                    calls: logged.map_or(1, |logged| logged.calls),
                    database: database.clone(),
                    sql: vetted.sql().to_owned(),
                    tables: tables.clone(),
                };
                scope.statements.push(statement(None, &vetted));
                for (at, rewrite) in query.rewrites.iter().enumerate() {
                    let rewrite = vet_rewrite(&rewrite.sql, &vetted, source.mode);
                    scope.statements.extend(rewrite.map(|vetted| statement(Some(at), &vetted)));
                }
            }
        }
        scope.keep_needed(names.tables, changed);

        // Other modes change how definitions and values are printed.
        let mode = if escapes == Escapes::None { "NO_BACKSLASH_ESCAPES" } else { "" };
        let settings = format!("sql_mode = '{mode}', time_zone = '+00:00'");
        source.ask(format!("SET SESSION {settings}, sql_quote_show_create = 1")).await?;
        Ok(scope)
    }

    /// The first `changed` tables are those that the advice alters.
    fn keep_needed(&mut self, tables: Vec<Original>, changed: usize) {
        let mut places = HashMap::new();
        for (at, table) in tables.into_iter().enumerate() {
            if at < changed || self.statements.iter().any(|s| s.tables.contains(&at)) {
                places.insert(at, self.tables.len());
                self.tables.push(table);
            }
        }
        let measured = self.statements.iter_mut().map(|statement| &mut statement.tables);
        for tables in measured.chain(self.unmeasured.iter_mut().map(|query| &mut query.tables)) {
            *tables = tables.iter().filter_map(|at| places.get(at).copied()).collect();
        }
    }

    pub fn table(&self, database: &str, name: &str) -> Option<usize> {
        self.tables.iter().position(|table| table.is(database, name))
    }
}

impl Names {
    async fn look_up(
        &mut self,
        source: &mut Session<'_>,
        database: &str,
        name: &str,
    ) -> Result<Named, Failure> {
        let key = (database.to_owned(), name.to_owned());
        if let Some(&named) = self.places.get(&key) {
            return Ok(named);
        }
        let named = match Original::read(source, database, name).await? {
            Found::Table(table) => {
                self.tables.push(table);
                Named::Table(self.tables.len() - 1)
            }
            Found::NotCopied(kind) => Named::NotCopied(kind),
            Found::Nothing => Named::Nothing,
        };
        self.places.insert(key, named);
        Ok(named)
    }
}

/// The database that the query was explained in: the logged one, or else that of the URL.
async fn default_database(
    source: &mut Session<'_>,
    query: &QueryAdvice,
) -> Result<String, Failure> {
    match source.enter(query.sample.database.as_deref()).await {
        Err(Failure::Server { .. }) => source.enter(None).await?,
        entered => entered?,
    }
    Ok(source.database.clone().unwrap_or_default())
}

/// A rewrite may name no table beyond the original's, since no other is known to be in the copy.
fn vet_rewrite(sql: &str, original: &Explainable, mode: SqlMode) -> Option<Explainable> {
    let sample = QuerySample { sql: sql.to_owned(), database: None, truncated: false };
    let rewrite = vet(&sample, mode).ok()?;
    let known = original.tables();
    let stays_inside = rewrite.tables().iter().all(|name| {
        name.database.is_none()
            || known.iter().any(|k| (&k.database, &k.table) == (&name.database, &name.table))
    });
    stays_inside.then_some(rewrite)
}
