//! Fills the copy of a table. One that is too large gets the rows that the [`SamplingPlan`] asks for,
//! and runs spread over the key.

use std::time::{Duration, Instant};

use slowlens_advisor::{ParentLink, SamplingPlan, SourceTable, quote};
use slowlens_mysql::StatementError;

use crate::copy::Copier;
use crate::source::{Transfer, literal_of, selected};

const RUNS: u64 = 50;
/// Without an index, matches are looked for in this many rows at a time, and for this long.
const WINDOW_ROWS: u64 = 20_000;
const SEARCH_TIME: Duration = Duration::from_secs(20);
const KEYS_PER_LOOKUP: u64 = 500;

/// Copies the table at `at` whole if it fits, and says whether it was sampled instead.
pub(crate) async fn fill(
    copier: &mut Copier<'_, '_>,
    plan: &mut SamplingPlan,
    at: usize,
    max_rows: u64,
) -> Result<bool, StatementError> {
    copier.create().await?;
    let (table, capacity) = (copier.table, copier.capacity(max_rows));
    let condition = |(column, values): (usize, String)| {
        let column = &table.columns[column];
        (format!("{} IN ({values})", quote(&column.name)), column.leads_index)
    };
    let conditions: Vec<_> = plan.values(at).into_iter().map(condition).collect();
    let is_sampled = is_larger(copier, capacity).await?;
    if !is_sampled {
        // The limit is for a table that grows as fast as it is read.
        copier.copy("TRUE", capacity.saturating_mul(2)).await?;
    } else if table.key.is_empty() {
        copier.copy("TRUE", capacity).await?;
    } else {
        let matches = copy_matches(copier, &conditions, plan.quota(at, capacity)).await?;
        copy_runs(copier, capacity.saturating_sub(matches)).await?;
    }
    let Some(link) = plan.links().find(|link| link.parent.table == at) else {
        return Ok(is_sampled);
    };
    let key = &table.columns[link.parent.column];
    // The session that loads rows reads backslashes as escapes; the source's may not.
    for (condition, _) in conditions.iter().filter(|(condition, _)| !condition.contains('\\')) {
        let sql =
            format!("SELECT {} FROM {} WHERE {condition} LIMIT 100", selected(key), copier.name);
        let rows = copier.scratch.attempt(&sql).await?.unwrap_or_default();
        let keys = rows.iter().flatten().map(|cell| literal_of(key, cell.as_deref()));
        let keys = keys.collect::<Result<Vec<_>, _>>()?;
        if !keys.is_empty() {
            plan.matched(at, &keys.join(","));
        }
    }
    Ok(is_sampled)
}

/// Adds the missing parent of each copied row, so that joins find what they find on the source.
pub(crate) async fn add_parents(
    parent: &mut Copier<'_, '_>,
    child: &SourceTable,
    link: ParentLink,
) -> Result<(), StatementError> {
    let column = &child.columns[link.child.column];
    let (held, key) = (quote(&column.name), quote(&parent.table.columns[link.parent.column].name));
    // A table of its own lets the missing keys be paged through, in flat memory.
    let missing = format!("{}.`slowlens missing`", quote(parent.scratch.schema(&child.database)));
    let collect = format!(
        "CREATE TABLE {missing} (`slowlens row` SERIAL) SELECT DISTINCT c.{held} \
         FROM {} c LEFT JOIN {} p ON p.{key} = c.{held} \
         WHERE p.{key} IS NULL AND c.{held} IS NOT NULL",
        parent.scratch.copy_of(child),
        parent.name
    );
    // A link between columns that cannot be compared was a wrong guess.
    if parent.scratch.attempt(&collect).await?.is_none() {
        return Ok(());
    }
    let mut last = String::from("0");
    loop {
        let page = format!(
            "SELECT `slowlens row`, {} FROM {missing} WHERE `slowlens row` > {last} \
             ORDER BY 1 LIMIT {KEYS_PER_LOOKUP}",
            selected(column)
        );
        let mut keys = Vec::new();
        for row in parent.scratch.ask(&page).await? {
            if let [Some(number), cell] = &row[..] {
                last.clone_from(number);
                keys.push(literal_of(column, cell.as_deref())?);
            }
        }
        if keys.is_empty() {
            return parent.scratch.ask(&format!("DROP TABLE {missing}")).await.map(drop);
        }
        parent.copy(&format!("{key} IN ({})", keys.join(",")), KEYS_PER_LOOKUP).await?;
    }
}

/// The server's estimate can be far off, so it is believed only when it is far over.
async fn is_larger(copier: &mut Copier<'_, '_>, rows: u64) -> Result<bool, StatementError> {
    if copier.table.rows / 2 > rows {
        return Ok(true);
    }
    let sql = format!("SELECT 1 FROM {} LIMIT 1 OFFSET {}", copier.table.qualified(), rows);
    match copier.source.ask(sql).await {
        Err(StatementError::Slow) => Ok(copier.table.rows > rows),
        beyond => Ok(!beyond?.rows.is_empty()),
    }
}

/// Copies up to `quota` rows for each condition, and counts them. Each comes with whether an index
/// of the source can find its rows.
async fn copy_matches(
    copier: &mut Copier<'_, '_>,
    conditions: &[(String, bool)],
    quota: u64,
) -> Result<u64, StatementError> {
    let (mut copied, mut open) = (0, Vec::new());
    for (condition, is_indexed) in conditions {
        match is_indexed {
            true => copied += copy_if_quick(copier, condition, quota).await?,
            false => open.push((condition, quota)),
        }
    }
    let table = copier.table;
    let key: Vec<_> = table.key.iter().map(|&at| selected(&table.columns[at])).collect();
    let (started, mut after) = (Instant::now(), Some(String::from("TRUE")));
    while let Some(start) = after
        && !open.is_empty()
        && started.elapsed() < SEARCH_TIME
    {
        let sql = format!(
            "SELECT {} FROM {} WHERE {start} ORDER BY {} LIMIT 1 OFFSET {WINDOW_ROWS}",
            key.join(", "),
            table.qualified(),
            copier.key_list()
        );
        let end = copier.source.ask(sql).await?.rows;
        after = end.first().map(|key| copier.after(key)).transpose()?;
        let window = format!("({start}) AND NOT ({})", after.as_deref().unwrap_or("FALSE"));
        for (condition, left) in &mut open {
            let found = copy_if_quick(copier, &format!("{window} AND {condition}"), *left).await?;
            copied += found;
            *left = left.saturating_sub(found);
        }
        open.retain(|&(_, left)| left > 0);
    }
    Ok(copied)
}

/// A logged value can be of a type that defeats the index, or that the column refuses.
async fn copy_if_quick(
    copier: &mut Copier<'_, '_>,
    condition: &str,
    limit: u64,
) -> Result<u64, StatementError> {
    match copier.copy(condition, limit).await {
        Err(StatementError::Slow | StatementError::Server { .. }) => Ok(0),
        copied => copied,
    }
}

/// Spreads the rows over an integer key. Any other key gives its first rows.
async fn copy_runs(copier: &mut Copier<'_, '_>, rows: u64) -> Result<(), StatementError> {
    let first = copier.table.key.first().map(|&at| &copier.table.columns[at]);
    let Some(column) = first.filter(|column| Transfer::of(column) == Transfer::Integer) else {
        return copier.copy("TRUE", rows).await.map(drop);
    };
    let (key, table) = (quote(&column.name), copier.table.qualified());
    let end = |direction| format!("(SELECT {key} FROM {table} ORDER BY {key} {direction} LIMIT 1)");
    let sql = format!("SELECT {} AS low, {} AS high", end("ASC"), end("DESC"));
    let ends = copier.source.ask(sql).await?;
    let ends = ends.records().next().and_then(|r| r.number("low").zip(r.number("high")));
    let (low, high): (i128, i128) = ends.unwrap_or_default();
    let bound = |run: u64| low + (high - low + 1) * i128::from(run) / i128::from(RUNS);
    let mut left = rows;
    // What a gap in the keys leaves over goes to the later runs.
    for run in 0..RUNS {
        let range = format!("{key} BETWEEN {} AND {}", bound(run), bound(run + 1) - 1);
        left = left.saturating_sub(copier.copy(&range, left.div_ceil(RUNS - run)).await?);
    }
    // Keys that crowd into few runs leave much over.
    if left > rows / 2 {
        copier.copy("TRUE", left).await?;
    }
    Ok(())
}
