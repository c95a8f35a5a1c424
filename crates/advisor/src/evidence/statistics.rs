//! Measures a table and its columns without a query's values: for a snapshot, and for a statement
//! that has placeholders.

use super::probe::{self, MAX_ROWS};
use super::{Inquiry, Unanswered, counts};
use crate::catalog::{ColumnKind, ColumnStatistics, Table, qualified};
use crate::sql::vet_sql;

/// A schema has many more columns than a log has conditions.
const SAMPLE_ROWS: u64 = 40_000;

impl Inquiry<'_> {
    /// Stops at the first question that has no answer. The table keeps what was learned by then.
    pub(super) fn measure(
        &mut self,
        table: &mut Table,
        columns: impl IntoIterator<Item = usize>,
    ) -> Result<(), Unanswered> {
        table.statistics.get_or_insert_default();
        // The server's estimate can lag far behind a table that was just filled.
        if table.rows < Some(SAMPLE_ROWS) {
            let sql = format!(
                "SELECT COUNT(*) FROM (SELECT 1 FROM {} LIMIT {MAX_ROWS}) AS t",
                qualified(table)
            );
            let span = table.key_range.map(|(least, greatest)| (greatest - least + 1) as u64);
            table.rows = match self.numbers(&sql)?[..] {
                [MAX_ROWS] => span.max(Some(MAX_ROWS)),
                [rows] => Some(rows),
                _ => table.rows,
            };
        }
        let rows = table.rows.unwrap_or(0);
        for column in columns {
            let is_wide = matches!(
                table.columns[column].kind,
                ColumnKind::Unindexable | ColumnKind::String { blob: true, .. }
            );
            if rows < Table::TINY_ROWS || is_wide || table.is_unique(column) {
                continue;
            }
            let found = self.numbers(&probe::spread(table, column, rows, SAMPLE_ROWS))?;
            let name = table.columns[column].name.clone();
            table
                .statistics
                .get_or_insert_default()
                .extend(statistics(&found, rows).map(|it| (name, it)));
        }
        Ok(())
    }

    /// The one row of the answer. NULL is the sum of no rows.
    fn numbers(&mut self, sql: &str) -> Result<Vec<u64>, Unanswered> {
        let Ok(probe) = vet_sql(sql, self.evidence.mode) else { return Ok(Vec::new()) };
        let cells = self.count(&probe)?.into_iter().flatten();
        Ok(cells.map(|cell| cell.and_then(|text| text.parse().ok()).unwrap_or(0)).collect())
    }
}

fn statistics(found: &[u64], rows: u64) -> Option<ColumnStatistics> {
    let &[values, in_one_run, sightings, held, most, sampled @ (1..)] = found else { return None };
    let seen = (sampled as f64 / rows as f64).min(1.0);
    let distinct = counts::distinct([values, in_one_run, sightings].map(|n| n as f64), seen);
    // Rounded, so that a file under version control changes little.
    let share = |rows: u64| (rows as f64 / sampled as f64 * 1e4).round() / 1e4;
    Some(ColumnStatistics {
        distinct: distinct.round() as u64,
        null_share: share(sampled.saturating_sub(held)),
        top_share: share(most),
    })
}
