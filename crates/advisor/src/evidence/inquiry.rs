//! Puts the questions on a sample to a server, each only once, and only what is safe to send.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::{Evidence, EvidenceSource, ExplainRow, Relation, TextRow, Unanalysed, Unanswered};
use crate::catalog::{Server, Table, quote, quote_table};
use crate::sql::{Explainable, Refusal, SqlMode, TableRef, fill_placeholders, vet, vet_sql};
use crate::workload::{Query, QuerySample};

/// Each name costs a round trip, and a join holds at most 61 tables.
const MAX_NAMES: usize = 500;
/// A dump that does not name its server is taken to be for a current MySQL.
const DEFAULT_VERSION: &str = "8.0";

pub struct Inquiry<'a> {
    pub evidence: Evidence,
    /// `None` replays the evidence.
    source: Option<&'a mut dyn EvidenceSource>,
    tables: HashMap<(String, String), Arc<Table>>,
    /// For each database that shares a class with others, the one that stands for them all.
    tenants: HashMap<String, String>,
    /// By such a group and a name, the first table that was seen with each set of columns.
    layouts: HashMap<(String, String), Vec<Table>>,
    pub(crate) server: Server,
    pub(crate) has_lost_server: bool,
}

/// A sample that may be sent, and where.
pub(crate) struct Cleared {
    pub statement: Explainable,
    pub database: Option<String>,
    /// Those of its names that are base tables.
    pub tables: Vec<(TableRef, Arc<Table>)>,
    /// The first name that the account cannot see, with its database.
    unseen: Option<(String, String)>,
}

impl<'a> Inquiry<'a> {
    pub fn new(evidence: Evidence, source: Option<&'a mut dyn EvidenceSource>) -> Self {
        let server =
            evidence.server.clone().unwrap_or_else(|| Server::from_version(DEFAULT_VERSION));
        let (tables, tenants, layouts) = Default::default();
        Self { evidence, source, tables, tenants, layouts, server, has_lost_server: false }
    }

    /// The statement that may be explained for a sample, and its database, or why there is none.
    pub fn explainable(
        &mut self,
        sample: &QuerySample,
    ) -> Result<(Explainable, Option<String>), String> {
        let cleared = self.clear(sample).map_err(|cause| cause.to_string())?;
        Ok((cleared.statement, cleared.database))
    }

    /// Databases that one class runs in hold one application, and share their advice.
    pub(crate) fn group_tenants(&mut self, queries: &[Query]) {
        let mode = self.evidence.mode;
        let reads_table = |query: &Query| {
            let sql = fill_placeholders(&query.sample.sql, mode, |_| None);
            vet(&QuerySample { sql, ..query.sample.clone() }, mode)
                .is_ok_and(|s| s.tables().iter().any(|t| t.database.is_none()))
        };
        for query in queries.iter().filter(|query| query.databases.len() > 1 && reads_table(query))
        {
            let names = || query.databases.iter().map(|(name, _)| name);
            let groups: HashSet<_> = names().filter_map(|n| self.tenants.get(n).cloned()).collect();
            let Some(first) = groups.iter().chain(names()).min().cloned() else { continue };
            let joined = self.tenants.values_mut().filter(|group| groups.contains(*group));
            joined.for_each(|group| group.clone_from(&first));
            self.tenants.extend(names().map(|name| (name.clone(), first.clone())));
        }
    }

    /// Vets a sample, and makes the checks that vetting leaves to the server: the definition of
    /// each view is vetted in turn, and no built-in's name is a stored function's.
    pub(crate) fn clear(&mut self, sample: &QuerySample) -> Result<Cleared, Unanalysed> {
        let statement = vet(sample, self.evidence.mode)?;
        let database = self.enter(sample.database.as_deref())?;
        let mut pending = vec![(statement.clone(), database.clone())];
        let mut cleared = Cleared { statement, database, tables: Vec::new(), unseen: None };
        let (mut views, mut names) = (HashSet::new(), 0);
        while let Some((statement, default)) = pending.pop() {
            let outermost = views.is_empty();
            if let Some(database) = &default {
                let stored = self.functions(database)?;
                if let Some(name) = statement.functions().find(|name| stored.contains(name)) {
                    return Err(Unanalysed::StoredFunction(name));
                }
            }
            for name in statement.tables() {
                names += 1;
                if names > MAX_NAMES {
                    return Err(Refusal::TooLarge.into());
                }
                let database = name.database.clone().or(default.clone()).unwrap_or_default();
                let view = format!("{database}.{}", name.table);
                if let Some(table) = self.table(&database, &name.table)? {
                    cleared.tables.extend(outermost.then_some((name, table)));
                    continue;
                }
                match self.relation(&database, &name.table)? {
                    Relation::Unseen => _ = cleared.unseen.get_or_insert((database, view)),
                    Relation::View(sql) if sql.is_empty() => {
                        let grant = self.grant("SHOW VIEW", &database);
                        return Err(Unanalysed::HiddenView { view, grant });
                    }
                    Relation::View(sql) if views.insert(view.clone()) => {
                        // The server keeps definitions in the default SQL mode.
                        let definition = vet_sql(&sql, SqlMode::default())
                            .map_err(|refusal| Unanalysed::View { view, refusal })?;
                        pending.push((definition, Some(database)));
                    }
                    _ => {}
                }
            }
        }
        Ok(cleared)
    }

    /// Empty where there is no server.
    pub(crate) fn explain(&mut self, cleared: &Cleared) -> Result<Vec<ExplainRow>, Unanalysed> {
        let (database, statement) = (cleared.database.as_deref(), &cleared.statement);
        let question = format!("{}: {}", database.unwrap_or_default(), statement.sql());
        let plan =
            self.ask(|a| &mut a.plans, question, |source| source.explain(database, statement));
        match (plan, &cleared.unseen) {
            (Err(Unanswered::NoServer), _) => Ok(Vec::new()),
            (Err(cause), Some((database, table))) if cause.is_error(&[1044, 1142]) => {
                let grant = self.grant("SELECT", database);
                Err(Unanalysed::Denied { table: table.clone(), grant })
            }
            (plan, _) => Ok(plan?),
        }
    }

    pub(super) fn count(&mut self, probe: &Explainable) -> Result<Vec<TextRow>, Unanswered> {
        self.ask(|answers| &mut answers.counts, probe.sql().into(), |source| source.count(probe))
    }

    /// `None` for anything but a base table.
    pub(crate) fn table(
        &mut self,
        database: &str,
        name: &str,
    ) -> Result<Option<Arc<Table>>, Unanswered> {
        let key = (database.to_owned(), name.to_owned());
        if !self.tables.contains_key(&key)
            && let Relation::Table(mut table) = self.relation(database, name)?
        {
            // Keys name their columns by position, so only tables that are laid out alike share them.
            if let Some(group) = self.tenants.get(database) {
                let firsts = self.layouts.entry((group.clone(), table.name.clone())).or_default();
                match firsts.iter().find(|first| first.columns == table.columns) {
                    Some(first) => table.tenants = Some(first.database.clone()),
                    None => firsts.push(Table::clone(&table)),
                }
            }
            self.tables.insert(key.clone(), Arc::from(table));
        }
        Ok(self.tables.get(&key).cloned())
    }

    /// The logged database, or that of the URL if the server has none of that name for us.
    fn enter(&mut self, logged: Option<&str>) -> Result<Option<String>, Unanswered> {
        match logged.map(|database| self.functions(database)) {
            Some(Ok(_)) => Ok(logged.map(str::to_owned)),
            Some(Err(cause)) if !cause.is_error(&[1044, 1049, 1102]) => Err(cause),
            _ => Ok(self.evidence.database.clone()),
        }
    }

    fn functions(&mut self, database: &str) -> Result<Vec<String>, Unanswered> {
        self.ask(|a| &mut a.functions, database.into(), |source| source.functions(database))
    }

    fn relation(&mut self, database: &str, name: &str) -> Result<Relation, Unanswered> {
        let question = quote_table(database, name);
        self.ask(|a| &mut a.relations, question, |source| source.relation(database, name))
    }

    fn ask<T: Clone>(
        &mut self,
        kind: fn(&mut super::Answers) -> &mut BTreeMap<String, Result<T, Unanswered>>,
        question: String,
        ask: impl FnOnce(&mut dyn EvidenceSource) -> Result<T, Unanswered>,
    ) -> Result<T, Unanswered> {
        let answers = kind(&mut self.evidence.answers);
        let answer = match (answers.get(&question), &mut self.source) {
            // One broken connection must not cost every class that needs the same table.
            (None | Some(Err(Unanswered::Interrupted)), Some(source)) => {
                let answer = ask(*source);
                answers.insert(question, answer.clone());
                answer
            }
            (answer, _) => answer.cloned().unwrap_or(Err(Unanswered::NotRecorded)),
        };
        self.has_lost_server |= matches!(answer, Err(Unanswered::Lost(_)));
        answer
    }

    fn grant(&self, privilege: &str, database: &str) -> String {
        let account = self.evidence.account.as_deref().unwrap_or("the account");
        format!("GRANT {privilege} ON {}.* TO {account}", quote(database))
    }
}
