//! Moves rows in short batches. Each is one statement on the source, so no snapshot stays open.

use slowlens_advisor::{SamplingPlan, SourceTable, TextRow, TrialScope, quote};
use slowlens_fingerprint::Escapes;
use slowlens_mysql::{Session, StatementError};

use crate::error::without_values;
use crate::server::ScratchServer;
use crate::source::{literal_of, selected};
use crate::{VerifyError, VerifyOptions, definition, sample};

const FIRST_BATCH_ROWS: u64 = 16;
const MAX_BATCH_ROWS: u64 = 5000;
/// Well under the smallest default of `max_allowed_packet`.
const BATCH_BYTES: usize = 1 << 20;
/// Without a key, each batch has to skip all the rows before it.
const MAX_KEYLESS_ROWS: u64 = 100_000;

/// Copies every table that the scratch server can hold. The rest get a note.
pub(crate) async fn copy_tables(
    options: &VerifyOptions<'_>,
    source: &mut Session,
    scratch: &mut ScratchServer<'_>,
    scope: &mut TrialScope,
    escapes: Escapes,
) -> Result<Vec<String>, VerifyError> {
    for statement in &scope.statements {
        scratch.create_schema(statement.database.as_deref().unwrap_or_default()).await?;
    }
    let mut plan = SamplingPlan::of(scope, escapes);
    let (mut notes, mut sampled) = (Vec::new(), Vec::new());
    let failed = |table: &SourceTable, failure| {
        VerifyError::failed(format!("copy {}", table.label()), &failure)
    };
    let order = plan.parents_first(scope.tables.len());
    for &at in &order {
        let table = &mut scope.tables[at];
        (options.progress)(&format!("copying {}", table.label()));
        scratch.create_schema(&table.database).await?;
        let mut copier = Copier::new(source, scratch, table);
        match sample::fill(&mut copier, &mut plan, at, options.max_rows.max(1)).await {
            Ok(is_sampled) => {
                table.scale = Some(1.0);
                sampled.extend(is_sampled.then_some(at));
            }
            Err(failure @ StatementError::Server { .. }) => {
                let cause = without_values(&failure);
                notes.push(format!("{} was not copied, because {cause}.", table.label()));
            }
            Err(failure) => return Err(failed(table, failure)),
        }
    }
    for &at in order.iter().rev().filter(|&&at| scope.tables[at].scale.is_some()) {
        for link in plan.links().filter(|link| link.child.table == at) {
            if sampled.contains(&link.parent.table) {
                let parent = &scope.tables[link.parent.table];
                let mut copier = Copier::new(source, scratch, parent);
                let added = sample::add_parents(&mut copier, &scope.tables[at], link).await;
                added.map_err(|failure| failed(parent, failure))?;
            }
        }
    }

    for (at, table) in scope.tables.iter_mut().enumerate().filter(|(_, it)| it.scale.is_some()) {
        let name = scratch.copy_of(table);
        scratch.ask(&format!("ANALYZE TABLE {name}")).await.map_err(|f| failed(table, f))?;
        if sampled.contains(&at) {
            let rows = scratch.number(&format!("SELECT COUNT(*) FROM {name}")).await;
            let rows = rows.map_err(|failure| failed(table, failure))?;
            let total = table.rows.max(rows);
            table.scale = Some(total as f64 / rows.max(1) as f64);
            notes.push(format!(
                "{} was sampled: the copy held {rows} of about {total} rows. Rows read and times \
                 are those of the sample, and index sizes are scaled to the whole table.",
                table.label()
            ));
        }
    }
    Ok(notes)
}

/// Copies rows of one table.
pub(crate) struct Copier<'a, 't> {
    pub source: &'a mut Session,
    pub scratch: &'a mut ScratchServer<'t>,
    pub table: &'a SourceTable,
    /// The name of the copy.
    pub name: String,
    /// Follows the width of the rows, so that a batch stays near [`BATCH_BYTES`].
    batch_rows: u64,
}

impl<'a, 't> Copier<'a, 't> {
    pub fn new(
        source: &'a mut Session,
        scratch: &'a mut ScratchServer<'t>,
        table: &'a SourceTable,
    ) -> Self {
        let name = scratch.copy_of(table);
        Self { source, scratch, table, name, batch_rows: FIRST_BATCH_ROWS }
    }

    pub async fn create(&mut self) -> Result<(), StatementError> {
        let shown =
            self.source.ask(format!("SHOW CREATE TABLE {}", self.table.qualified())).await?;
        let create = shown.records().next().and_then(|record| record.text("Create Table"));
        let ScratchServer { server, collations, .. } = &*self.scratch;
        // The server refuses an empty definition, which then becomes the table's note.
        let body = create.and_then(|create| definition::adapt(create, server, collations));
        let sql = format!("CREATE TABLE {} {}", self.name, body.unwrap_or_default());
        self.scratch.ask(&sql).await.map(drop)
    }

    /// The most rows that can be copied, given the user's limit.
    pub fn capacity(&self, max_rows: u64) -> u64 {
        if self.table.key.is_empty() { max_rows.min(MAX_KEYLESS_ROWS) } else { max_rows }
    }

    /// Copies up to `limit` rows that meet `condition`, in key order, and counts them.
    pub async fn copy(&mut self, condition: &str, limit: u64) -> Result<u64, StatementError> {
        let values: Vec<_> = self.table.columns.iter().map(selected).collect();
        let select = format!("SELECT {} FROM {}", values.join(", "), self.table.qualified());
        let (mut copied, mut after) = (0, String::from("TRUE"));
        while copied < limit {
            let batch = self.batch_rows.min(limit - copied);
            let page = match self.table.key.is_empty() {
                true => format!("LIMIT {copied}, {batch}"),
                false => format!("AND ({after}) ORDER BY {} LIMIT {batch}", self.key_list()),
            };
            let rows = self.source.ask(format!("{select} WHERE ({condition}) {page}")).await?.rows;
            self.insert(&rows).await?;
            copied += rows.len() as u64;
            let Some(last) = rows.get(batch as usize - 1) else { break };
            let key: TextRow = self.table.key.iter().map(|&at| last.get(at).cloned()?).collect();
            after = self.after(&key)?;
        }
        Ok(copied)
    }

    pub fn key_list(&self) -> String {
        let names = self.table.key.iter().map(|&at| quote(&self.table.columns[at].name));
        names.collect::<Vec<_>>().join(", ")
    }

    /// The condition for the rows after a key. `(a, b) > (1, 2)` would not be a range scan.
    pub fn after(&self, key: &[Option<String>]) -> Result<String, StatementError> {
        let mut condition = String::new();
        for (&at, cell) in self.table.key.iter().zip(key).rev() {
            let column = &self.table.columns[at];
            let (name, value) = (quote(&column.name), literal_of(column, cell.as_deref())?);
            condition = match condition.is_empty() {
                true => format!("{name} > {value}"),
                false => format!("{name} > {value} OR {name} = {value} AND ({condition})"),
            };
        }
        Ok(condition)
    }

    async fn insert(&mut self, rows: &[TextRow]) -> Result<(), StatementError> {
        let names: Vec<_> = self.table.columns.iter().map(|column| quote(&column.name)).collect();
        let Some(first) = names.first() else { return Ok(()) };
        let (mut values, mut total_bytes) = (String::new(), 0);
        for (at, row) in rows.iter().enumerate() {
            let cells =
                self.table.columns.iter().zip(row).map(|(c, v)| literal_of(c, v.as_deref()));
            let cells = cells.collect::<Result<Vec<_>, _>>()?.join(",");
            values.push_str(if values.is_empty() { "(" } else { ",(" });
            values.push_str(&cells);
            values.push(')');
            if values.len() >= BATCH_BYTES || at + 1 == rows.len() {
                // The parts of a sample overlap. Unlike IGNORE, this hides no other error.
                let sql = format!(
                    "INSERT INTO {} ({}) VALUES {values} ON DUPLICATE KEY UPDATE {first} = {first}",
                    self.name,
                    names.join(", ")
                );
                self.scratch.ask(&sql).await?;
                total_bytes += values.len();
                values.clear();
            }
        }
        if let Some(fitting) = (BATCH_BYTES * rows.len()).checked_div(total_bytes) {
            self.batch_rows = (fitting as u64).clamp(1, MAX_BATCH_ROWS.min(self.batch_rows * 4));
        }
        Ok(())
    }
}
