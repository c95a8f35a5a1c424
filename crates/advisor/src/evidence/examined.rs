//! The evidence on one sample: its model, its plan, and the counts of its values.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::inquiry::Cleared;
use super::probe::probes;
use super::{Counts, ExplainRow, Inquiry, Unanalysed, Unanswered, guess};
use crate::catalog::Table;
use crate::query::{QueryModel, TableRead};
use crate::sql::{Explainable, LimitClause, Refusal, TableRef, fill_placeholders};
use crate::workload::{Query, QuerySample};

/// A plan that only seeks, and reads fewer rows than this, is not worth a probe.
const FEW_PLANNED_ROWS: f64 = 50.0;
/// No index saves enough on a query that the log shows to read fewer.
const FEW_LOGGED_ROWS: f64 = 200.0;

pub(crate) struct Examined {
    pub statement: Explainable,
    /// The one that it was explained in.
    pub database: Option<String>,
    pub tables: Vec<(TableRef, Arc<Table>)>,
    /// Empty where there is no server.
    pub plan: Vec<ExplainRow>,
    /// Empty if the statement could not be read.
    pub model: QueryModel,
    /// For each node, its position in `plan`.
    planned: Vec<Option<usize>>,
    pub logged: Logged,
    pub standing: Standing,
}

/// The means of a class, for each call.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Logged {
    pub examined: Option<f64>,
    pub sent: Option<f64>,
    /// For a wording of a sample, the size that was found for the largest table of the sample.
    pub table_rows: Option<u64>,
    /// Whether the rows examined show that its joins meet the values which the most rows hold.
    pub joins_popular_values: bool,
    /// The statement's values only stand in for placeholders, so they are neither explained nor counted.
    pub has_placeholders: bool,
}

/// Counts come one for each node of the model.
pub(crate) enum Standing {
    Counted(Vec<Counts>),
    Guessed(Vec<Counts>, Uncounted),
    Cheap(Cheap),
    Failed(Unanalysed),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Uncounted {
    NoServer,
    ProbesOff,
    OverBudget,
    /// The table is tiny on this server, and was not on the one that wrote the log.
    OtherData,
}

/// Why nothing is to be gained, as can be seen without a probe.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Cheap {
    NoTable,
    /// The plan reads this many rows at most, all through indexes.
    Seeks(f64),
    AnsweredWhilePlanning,
    TinyTable(u64),
    /// The log shows this many rows.
    Logged(f64),
}

impl Logged {
    pub fn of(query: &Query) -> Self {
        Self { examined: query.rows_examined, sent: query.rows_sent, ..Self::default() }
    }

    /// Servers log 0 for some statements that read a whole table.
    pub fn known_rows(self) -> Option<f64> {
        self.examined.filter(|&rows| rows > 0.0)
    }

    pub fn reads_few(self) -> bool {
        self.known_rows().is_some_and(|rows| rows < FEW_LOGGED_ROWS)
    }

    pub fn reads_many(self) -> bool {
        self.examined.is_some_and(|rows| rows >= Table::TINY_ROWS as f64)
    }
}

impl Inquiry<'_> {
    /// Fails if there is not even a plan.
    pub(crate) fn examine(
        &mut self,
        sample: &QuerySample,
        logged: Logged,
    ) -> Result<Examined, Unanalysed> {
        let (cleared, has_placeholders) = self.clear_any(sample)?;
        let logged =
            Logged { has_placeholders: logged.has_placeholders || has_placeholders, ..logged };
        let plan = if logged.has_placeholders { Vec::new() } else { self.explain(&cleared)? };
        let Cleared { statement, database, mut tables, .. } = cleared;
        if logged.has_placeholders {
            self.add_statistics(&statement, &mut tables)?;
        }
        let (model, fault) = match QueryModel::of(&statement, &tables) {
            Ok(model) => (model, None),
            Err(cause) => (QueryModel::default(), Some(cause.into())),
        };
        let (planned, standing) = (planned(&model, &plan), Standing::Cheap(Cheap::NoTable));
        let mut examined =
            Examined { statement, database, tables, plan, model, planned, logged, standing };
        let fault = fault.or_else(|| examined.unknown_name());
        examined.standing = match fault.map_or_else(|| self.standing(&examined), Err) {
            Ok(standing) => standing,
            Err(cause) => Standing::Failed(cause),
        };
        Ok(examined)
    }

    /// Like [`Self::clear`], and says whether it had to put values in for placeholders.
    pub(crate) fn clear_any(
        &mut self,
        sample: &QuerySample,
    ) -> Result<(Cleared, bool), Unanalysed> {
        match self.clear(sample) {
            Err(Unanalysed::Refused(Refusal::Placeholder)) => {
                Ok((self.clear_filled(sample)?, true))
            }
            cleared => Ok((cleared?, false)),
        }
    }

    /// The tables must be known before a placeholder can get a value of its column's type.
    fn clear_filled(&mut self, sample: &QuerySample) -> Result<Cleared, Unanalysed> {
        let mode = self.evidence.mode;
        let with = |sql| QuerySample { sql, ..sample.clone() };
        let tables = self.clear(&with(fill_placeholders(&sample.sql, mode, |_| None)))?.tables;
        let column = |name: &str| {
            tables.iter().find_map(|(_, table)| Some(&table.columns[table.column(name)?]))
        };
        self.clear(&with(fill_placeholders(&sample.sql, mode, column)))
    }

    /// Of the columns that the statement could seek by, if there is a server to count them.
    fn add_statistics(
        &mut self,
        statement: &Explainable,
        tables: &mut [(TableRef, Arc<Table>)],
    ) -> Result<(), Unanalysed> {
        let model = QueryModel::of(statement, tables).unwrap_or_default();
        for (_, table) in tables.iter_mut().filter(|(_, table)| table.statistics.is_none()) {
            let reads = model.reads().filter(|(_, read)| read.table.is(table));
            let seeks = reads.flat_map(|(_, read)| &read.conditions).filter_map(|it| it.seek);
            let mut measured = Table::clone(table);
            match self
                .measure(&mut measured, seeks.map(|seek| seek.column).collect::<BTreeSet<_>>())
            {
                Ok(()) => *table = measured.into(),
                Err(Unanswered::NoServer | Unanswered::ProbesOff | Unanswered::OverBudget) => {}
                Err(cause) => return Err(cause.into()),
            }
        }
        Ok(())
    }

    /// Probes read the user's data, so a query that cannot gain gets none.
    fn standing(&mut self, examined: &Examined) -> Result<Standing, Unanalysed> {
        let (model, logged) = (&examined.model, examined.logged);
        if let Some(cheap) = examined.cheap_plan() {
            return Ok(Standing::Cheap(cheap));
        }
        let mut counts = examined.guessed_each();
        if let Some(read) = model.alone() {
            // Statistics can lag far behind a table that was just filled, but then they say 0.
            if let Some(rows) = examined.size(0).filter(|&rows| rows < Table::TINY_ROWS) {
                return Ok(examined.tiny(rows));
            }
            // An aggregate sends one row, whatever matches.
            counts[0].logged = (read.filter, logged.sent.filter(|&rows| rows > 1.0).unwrap_or(0.0));
        }
        if logged.has_placeholders {
            return Ok(examined.guess(Uncounted::NoServer));
        }
        for (node, read) in model.reads() {
            let size = examined.size(node).unwrap_or(0);
            let is_evident =
                read.filter.is_empty() && !read.output.grouped || read.is_unique(read.filter);
            let tallies = model.alone().is_some() || size == 0 || !is_evident;
            counts[node].favours_popular = logged.joins_popular_values;
            for probe in probes(read, size, tallies, examined.statement.mode)? {
                let uncounted = match self.count(&probe.statement) {
                    Ok(rows) => {
                        // An answer of another form leaves the guess in place.
                        counts[node].record(&probe, &rows, &read.table, size);
                        continue;
                    }
                    Err(Unanswered::NoServer) => Uncounted::NoServer,
                    Err(Unanswered::ProbesOff) => Uncounted::ProbesOff,
                    Err(Unanswered::OverBudget) => Uncounted::OverBudget,
                    Err(cause) => return Err(cause.into()),
                };
                return Ok(examined.guess(uncounted));
            }
        }
        Ok(match &counts[..] {
            _ if examined.plan.is_empty() => examined.guess(Uncounted::NoServer),
            [only] if only.rows < Table::TINY_ROWS => examined.tiny(only.rows),
            _ => Standing::Counted(counts),
        })
    }
}

impl Examined {
    pub fn counts(&self) -> Option<&[Counts]> {
        match &self.standing {
            Standing::Counted(counts) | Standing::Guessed(counts, _) => Some(counts),
            Standing::Cheap(_) | Standing::Failed(_) => None,
        }
    }

    /// How the server reads a node.
    pub fn row_of(&self, node: usize) -> Option<&ExplainRow> {
        self.plan.get(self.position_of(node)?)
    }

    pub fn position_of(&self, node: usize) -> Option<usize> {
        *self.planned.get(node)?
    }

    /// When a node is read in its join. A stored subquery is listed last, and read in the place of
    /// the row that names it.
    pub fn turn_of(&self, node: usize) -> Option<(usize, usize)> {
        let at = self.position_of(node)?;
        let stored = self.plan[at].select.map(|select| format!("<subquery{select}>"));
        Some((
            self.plan.iter().position(|row| stored.is_some() && row.table == stored).unwrap_or(at),
            at,
        ))
    }

    /// The table that a row of the plan reads, unless its name there is ambiguous.
    pub fn table_of(&self, row: &ExplainRow) -> Option<&Table> {
        let named =
            self.tables.iter().filter(|(n, _)| row.is_on(n.alias.as_ref().unwrap_or(&n.table)));
        let mut tables = named.map(|(_, table)| &**table);
        let first = tables.next()?;
        tables.all(|other| other.is(first)).then_some(first)
    }

    /// A server has checked the names. A dump may be of another database, or of an earlier day.
    fn unknown_name(&self) -> Option<Unanalysed> {
        let table = self.model.unknown_tables.first().cloned();
        if self.plan.is_empty() {
            let column = self.model.unknown_columns.first().cloned();
            table.map(Unanalysed::MissingTable).or(column.map(Unanalysed::MissingColumn))
        } else if self.model.reads().next().is_none() {
            table.map(Unanalysed::OnlyView)
        } else {
            None
        }
    }

    fn cheap_plan(&self) -> Option<Cheap> {
        if self.model.reads().next().is_none() {
            return Some(Cheap::NoTable);
        }
        // A logged value may match nothing today, and a write is planned otherwise than its SELECT.
        let is_doubted = self.logged.reads_many();
        if let [ExplainRow { table: None, .. }] = &self.plan[..] {
            return (!is_doubted).then_some(Cheap::AnsweredWhilePlanning);
        }
        let seeks = ["const", "eq_ref", "ref", "range", "ref_or_null"];
        let read = |row: &ExplainRow| {
            seeks.contains(&row.access.as_deref()?).then_some(row.rows?.max(1) as f64)
        };
        let most: f64 = self.plan.iter().map(read).product::<Option<_>>()?;
        let has_subquery = self.model.writes_one_table && self.model.nodes.len() > 1;
        let may_differ = self.statement.changes_rows && is_doubted
            || has_subquery
            || self.logged.joins_popular_values;
        (!self.plan.is_empty() && most < FEW_PLANNED_ROWS && !may_differ)
            .then_some(Cheap::Seeks(most))
    }

    pub fn failure(&self) -> Option<&Unanalysed> {
        if let Standing::Failed(cause) = &self.standing { Some(cause) } else { None }
    }

    /// Whatever the log shows.
    pub fn is_tiny_here(&self) -> bool {
        matches!(
            self.standing,
            Standing::Cheap(Cheap::TinyTable(_)) | Standing::Guessed(_, Uncounted::OtherData)
        )
    }

    /// For a query on one table, which has few rows here.
    fn tiny(&self, rows: u64) -> Standing {
        let is_other = self.logged.examined.is_some_and(|read| read > 4.0 * rows as f64);
        match (self.logged.reads_many(), self.plan.is_empty()) {
            (true, true) => self.guess(Uncounted::NoServer),
            (true, false) if is_other => self.guess(Uncounted::OtherData),
            _ => Standing::Cheap(Cheap::TinyTable(rows)),
        }
    }

    /// Estimates from the log, the plan if there is one, unique keys and fixed shares.
    fn guess(&self, why: Uncounted) -> Standing {
        if let Some(rows) = self.logged.examined.filter(|&rows| rows < FEW_LOGGED_ROWS) {
            return Standing::Cheap(Cheap::Logged(rows));
        }
        let Some(read) = self.model.alone() else {
            return Standing::Guessed(self.guessed_each(), why);
        };
        let known = self.size(0).filter(|&rows| rows >= Table::TINY_ROWS);
        let row = if why == Uncounted::OtherData { None } else { self.row_of(0) };
        let counts = guess::alone(read, known, row, self.logged, self.matching_rows(read));
        if counts.rows < Table::TINY_ROWS {
            return Standing::Cheap(Cheap::TinyTable(counts.rows));
        }
        Standing::Guessed(vec![counts], why)
    }

    /// The rows sent are the rows that match, unless they were grouped or cut short.
    fn matching_rows(&self, read: &TableRead) -> Option<f64> {
        let lists = !self.statement.from_write && !read.output.grouped && !read.output.totals;
        let sent = self.logged.sent?;
        let is_whole =
            LimitClause::of(&self.statement).is_none_or(|limit| sent < limit.rows as f64);
        (lists && is_whole).then_some(sent)
    }

    fn guessed_each(&self) -> Vec<Counts> {
        // A developer's dump gives every table the size that it has on a laptop.
        let sizes = self.model.reads().filter_map(|(node, _)| self.size(node));
        let dumped: f64 = sizes.map(|rows| rows as f64).sum();
        let is_outgrown = self.plan.is_empty()
            && self.logged.reads_many()
            && self.logged.examined > Some(2.0 * dumped);
        let is_scanned = |read: &TableRead| {
            let is_sought =
                |column| read.conditions.iter().any(|c| c.seek.is_some_and(|s| s.column == column));
            self.plan.is_empty()
                && LimitClause::of(&self.statement).is_none()
                && !read.table.usable_indexes().any(|(_, key)| is_sought(key[0].column))
        };
        let guessed = |(node, read): (usize, Option<&TableRead>)| {
            if let Some(read) = read.filter(|read| read.table.statistics.is_some()) {
                return guess::joined(read, self.size(node), None);
            }
            let is_plausible = |&rows: &u64| !is_outgrown || rows as f64 >= guess::UNKNOWN_ROWS;
            // After many deletes the next id is far too high, as a logged scan of the table shows.
            let scanned =
                if read.is_some_and(is_scanned) { self.logged.known_rows() } else { None };
            let known = self.size(node).filter(is_plausible);
            let known = known.map(|rows| scanned.map_or(rows, |most| rows.min(most as u64)));
            read.map(|read| guess::joined(read, known, self.logged.examined)).unwrap_or_default()
        };
        self.model.nodes.iter().map(|node| node.read.as_ref()).enumerate().map(guessed).collect()
    }

    /// The rows of a node's table, if anything tells.
    pub fn size(&self, node: usize) -> Option<u64> {
        let table = &self.model.nodes[node].read.as_ref()?.table;
        if table.statistics.is_some() {
            return table.rows.or(Some(0));
        }
        let rows = table.rows.max(self.row_of(node).and_then(|row| row.rows));
        let is_doubted = self.plan.is_empty() && rows < Some(Table::TINY_ROWS);
        if is_doubted { self.logged.table_rows.or(rows) } else { rows }.filter(|&rows| rows > 1)
    }
}

/// Tables of one name are told apart by order: a server numbers its SELECTs as they are written.
fn planned(model: &QueryModel, plan: &[ExplainRow]) -> Vec<Option<usize>> {
    let mut planned = vec![None; model.nodes.len()];
    let mut rows: Vec<usize> = (0..plan.len()).collect();
    rows.sort_by_key(|&at| plan[at].select);
    let written = model.selects.values().flat_map(|select| &select.tables);
    let written =
        written.filter_map(|item| Some((item.node?, model.nodes[item.node?].read.as_ref()?)));
    let written: Vec<_> = written.collect();
    for (_, read) in &written {
        let nodes: Vec<_> = written.iter().filter(|(_, other)| other.alias == read.alias).collect();
        let rows: Vec<_> = rows.iter().filter(|&&at| plan[at].is_on(&read.alias)).collect();
        if nodes.len() == rows.len() {
            nodes.iter().zip(rows).for_each(|((node, _), &at)| planned[*node] = Some(at));
        }
    }
    planned
}
