//! Measures what an index costs to writes, by filling two empty twins of its table.

use std::time::Instant;

use slowlens_advisor::{
    Advice, Basis, DropAdvice, IndexAdvice, IndexChange, InsertTime, SourceTable, TrialScope,
    alter_table, quote, quote_table,
};
use slowlens_mysql::StatementError;

use crate::server::ScratchServer;

const MAX_ROWS: u64 = 5000;
/// With fewer, the statement costs more than its rows.
const MIN_ROWS: u64 = 1000;
const ROUNDS: usize = 5;

/// Keeps each table's definition as the source has it, before the trial alters the copy.
pub(crate) async fn keep_definitions(
    scratch: &mut ScratchServer<'_>,
    scope: &TrialScope,
) -> Result<(), StatementError> {
    for (at, table) in scope.tables.iter().enumerate().filter(|(_, it)| it.scale.is_some()) {
        let [plain, _] = twins(scratch, table, at);
        scratch.attempt(&format!("CREATE TABLE {plain} LIKE {}", scratch.copy_of(table))).await?;
    }
    Ok(())
}

pub(crate) async fn add_times(
    scratch: &mut ScratchServer<'_>,
    scope: &TrialScope,
    advice: &mut Advice,
) -> Result<(), StatementError> {
    let rewrites = advice.queries.iter_mut().flat_map(|query| &mut query.rewrites);
    let indexes = advice.indexes.iter_mut().chain(rewrites.flat_map(|it| &mut it.needs));
    let mut known: Vec<(String, Option<InsertTime>)> = Vec::new();
    for index in indexes.filter(|index| index.basis == Basis::Measured) {
        index.insert_time = match known.iter().find(|(ddl, _)| *ddl == index.ddl) {
            Some(&(_, time)) => time,
            None => match time(scratch, scope, index, &advice.drops).await {
                Err(StatementError::Server { .. }) => None,
                time => time?,
            },
        };
        known.push((index.ddl.clone(), index.insert_time));
    }
    Ok(())
}

async fn time(
    scratch: &mut ScratchServer<'_>,
    scope: &TrialScope,
    index: &IndexAdvice,
    drops: &[DropAdvice],
) -> Result<Option<InsertTime>, StatementError> {
    let mut tables = scope.tables.iter().enumerate();
    let Some((at, table)) = tables.find(|(_, it)| index.is_for(it) && it.scale.is_some()) else {
        return Ok(None);
    };
    let twins @ [plain, indexed] = &twins(scratch, table, at);
    let replaced = drops.iter().filter(|it| index.replaces(it) && it.database == index.database);
    let mut changes: Vec<_> = replaced.map(|drop| IndexChange::Drop(&drop.index)).collect();
    changes.extend(index.changes_on_copy());
    scratch.ask(&format!("DROP TABLE IF EXISTS {indexed}")).await?;
    scratch.ask(&format!("CREATE TABLE {indexed} LIKE {plain}")).await?;
    scratch.ask(&alter_table(indexed, &changes)).await?;

    let columns: Vec<_> = table.columns.iter().map(|column| quote(&column.name)).collect();
    let (columns, copy) = (columns.join(", "), scratch.copy_of(table));
    let mut best = [f64::INFINITY; 2];
    // By turns, so that a busy moment falls on both.
    for side in [0, 1].repeat(ROUNDS) {
        let twin = &twins[side];
        scratch.ask(&format!("TRUNCATE TABLE {twin}")).await?;
        scratch.ask("START TRANSACTION").await?;
        let started = Instant::now();
        scratch
            .ask(&format!(
                "INSERT INTO {twin} ({columns}) SELECT {columns} FROM {copy} LIMIT {MAX_ROWS}"
            ))
            .await?;
        let seconds = started.elapsed().as_secs_f64();
        let rows = scratch.number("SELECT ROW_COUNT()").await?;
        scratch.ask("COMMIT").await?;
        if rows < MIN_ROWS {
            return Ok(None);
        }
        best[side] = best[side].min(seconds / rows as f64);
    }
    Ok(Some(InsertTime { seconds_before: best[0], seconds_after: best[1] }))
}

/// One with the source's indexes, and one for the new index.
fn twins(scratch: &ScratchServer<'_>, table: &SourceTable, at: usize) -> [String; 2] {
    let schema = scratch.schema(&table.database);
    ["plain", "indexed"].map(|kind| quote_table(schema, &format!("slowlens {kind} {at}")))
}
