//! The evidence on one query: its plan, its tables and the counts of its values.

use std::sync::Arc;

use crate::access::{Access, Unsupported};
use crate::cost::{CLEAR_SAVING, Demand};
use crate::probe::{Counts, probes};
use crate::words::rows;
use crate::{Explainable, PlanStep, Probe, Query, Rewrite, Row, Table, TableName, guess};

/// A query that the server has explained. Run its [`Self::probes`], then hand it to a
/// [`Workload`](crate::Workload).
pub struct Explained {
    pub(crate) statement: Explainable,
    pub(crate) plan: Vec<PlanStep>,
    pub(crate) tables: Vec<(TableName, Arc<Table>)>,
    pub(crate) access: Result<Access, Unsupported>,
    /// Those that the caller has found to gain.
    pub rewrites: Vec<Rewrite>,
    /// Whether `plan` is the advisor's own estimate, made for the findings where no server gave one.
    pub(crate) plan_is_guessed: bool,
    probes: Vec<Probe>,
    /// Or the note that says why there are none.
    counts: Result<Counts, String>,
}

impl Explained {
    /// `tables` has those of the statement's names that are base tables.
    pub fn new(
        statement: Explainable,
        plan: Vec<PlanStep>,
        tables: Vec<(TableName, Arc<Table>)>,
    ) -> Self {
        let access = Access::of(&statement, tables.first().map(|(_, table)| &**table));
        let counts = Err(uncounted("no probe was run"));
        let mut explained = Self {
            statement,
            plan,
            tables,
            access,
            rewrites: Vec::new(),
            plan_is_guessed: false,
            probes: Vec::new(),
            counts,
        };
        match explained.needed_probes() {
            Ok(probes) => explained.probes = probes,
            Err(note) => explained.counts = Err(note),
        }
        explained
    }

    /// Empty if the plan already shows that no index is to be had.
    pub fn probes(&self) -> &[Probe] {
        &self.probes
    }

    /// Takes one result for each probe, in order, or the cause of their failure.
    pub fn answer(&mut self, query: &Query, results: Result<Vec<Vec<Row>>, String>) {
        let Some((table, access)) =
            self.table_and_access().ok().filter(|_| !self.probes.is_empty())
        else {
            return;
        };
        self.counts = results.map_err(|cause| uncounted(&cause)).and_then(|results| {
            let mut counts = Counts::default();
            // An aggregate sends one row, whatever matches.
            counts.logged =
                (access.filter, query.rows_sent.filter(|&rows| rows > 1.0).unwrap_or(0.0));
            for (at, probe) in self.probes.iter().enumerate() {
                results
                    .get(at)
                    .and_then(|result| counts.record(probe, result, table, self.table_rows(table)))
                    .ok_or_else(|| uncounted("the server's answer was not understood"))?;
            }
            if counts.rows < Table::TINY_ROWS {
                return Err(tiny(table, counts.rows));
            }
            Ok(counts)
        });
    }

    /// In place of [`Self::answer`], where nothing can be counted: estimates from the log, the plan
    /// if there is one, unique keys and fixed shares.
    pub fn guess(&mut self, query: &Query) {
        let Some((table, access)) =
            self.table_and_access().ok().filter(|_| !self.probes.is_empty())
        else {
            return;
        };
        if let Some(read) = query.rows_examined.filter(|&read| read < CLEAR_SAVING) {
            self.counts = Err(format!("No index is needed: the query reads about {}.", rows(read)));
            return;
        }
        let sends_rows = !self.statement.from_write;
        let counts = guess::alone(access, table, self.plan.first(), query, sends_rows);
        if counts.rows < Table::TINY_ROWS {
            self.counts = Err(tiny(table, counts.rows));
            return;
        }
        if self.plan.is_empty() {
            let path = Demand { query, table, access, counts: &counts, step: None }.best(&[]);
            let key = table.usable_indexes().find(|(_, key)| path.keys.contains(key));
            let name = self.tables.first().map(|(name, _)| name);
            let step = PlanStep {
                select: Some(1),
                table: name.map(|name| name.alias.as_ref().unwrap_or(&name.table).clone()),
                access: Some(if key.is_some() { "range" } else { "ALL" }.into()),
                key: key.map(|(index, _)| index.name.clone()),
                rows: query.rows_examined.map(|rows| rows as u64),
                extra: (!path.ordered && !access.output.grouped).then(|| "Using filesort".into()),
                ..PlanStep::default()
            };
            (self.plan, self.plan_is_guessed) = (vec![step], true);
        }
        self.counts = Ok(counts);
    }

    /// What the choice of indexes works on, or the note that says why this query has no part in it.
    pub(crate) fn demand<'a>(&'a self, query: &'a Query) -> Result<Demand<'a>, String> {
        let (table, access) = self.table_and_access()?;
        let counts = self.counts.as_ref().map_err(String::clone)?;
        Ok(Demand { query, table, access, counts, step: self.plan.first() })
    }

    /// The table that a step reads, unless its name there is ambiguous.
    pub(crate) fn table_of(&self, step: &PlanStep) -> Option<&Table> {
        let shown = step.table.as_ref()?;
        let named = self.tables.iter().filter(|(name, _)| {
            name.alias.as_ref().unwrap_or(&name.table).eq_ignore_ascii_case(shown)
        });
        let mut tables = named.map(|(_, table)| &**table);
        let first = tables.next()?;
        tables.all(|other| other == first).then_some(first)
    }

    pub(crate) fn table(&self) -> Option<&Table> {
        self.tables.first().map(|(_, table)| &**table)
    }

    fn table_and_access(&self) -> Result<(&Table, &Access), String> {
        let note = |cause| format!("No index is suggested, because {cause}.");
        let access = self.access.as_ref().map_err(|cause| note(*cause))?;
        Ok((self.table().ok_or_else(|| note(Unsupported::NoTable))?, access))
    }

    /// Probes read the user's data, so a query that cannot gain gets none.
    fn needed_probes(&self) -> Result<Vec<Probe>, String> {
        let (table, access) = self.table_and_access()?;
        let step = self.plan.first();
        let seeks = step.is_some_and(|step| {
            matches!(step.access.as_deref(), Some("const" | "ref" | "range" | "ref_or_null"))
        });
        if let Some(PlanStep { key: Some(key), rows: Some(read), .. }) = step.filter(|_| seeks)
            && (*read as f64) < CLEAR_SAVING / 4.0
        {
            let read = rows(*read as f64);
            return Err(format!("No index is needed: the query reads about {read} through {key}."));
        }
        if let Some(PlanStep { table: None, extra: Some(extra), .. }) = step {
            return Err(format!(
                "No index is needed: the server answers while planning ({extra})."
            ));
        }
        // Statistics can lag far behind a table that was just filled, but then they say 0.
        let size = self.table_rows(table);
        if (2..Table::TINY_ROWS).contains(&size) {
            return Err(tiny(table, size));
        }
        probes(access, table, size, self.statement.mode)
            .map_err(|refusal| uncounted(&format!("the probe was refused, as {refusal}")))
    }

    fn table_rows(&self, table: &Table) -> u64 {
        table.rows.max(self.plan.first().and_then(|step| step.rows)).unwrap_or(0)
    }
}

fn uncounted(cause: &str) -> String {
    format!("No index is suggested, because the logged values could not be counted: {cause}.")
}

fn tiny(table: &Table, size: u64) -> String {
    format!("No index is needed: {} has only about {}.", table.label(), rows(size as f64))
}
