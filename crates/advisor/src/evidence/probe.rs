//! Counts the logged values in the table. The server's own statistics describe columns, and it is
//! the value that decides: one status can be held by a few rows and another by most.

use crate::catalog::{Table, qualified, quote};
use crate::query::TableRead;
use crate::sql::{Explainable, Refusal, SqlMode, vet_sql};

const SAMPLE_ALIAS: &str = "sampled";
const RUN_ALIAS: &str = "`sampled run`";
/// No probe reads more rows. A table of up to this many is counted whole.
pub(super) const MAX_ROWS: u64 = 200_000;
/// Long strings cost more to read.
const MAX_PREFIX_ROWS: u64 = 20_000;
/// A larger table is read in this many runs of its primary key, spread from end to end.
pub(super) const RUNS: u64 = 200;
const PREFIX_LENGTHS: [u32; 10] = [16, 24, 32, 48, 64, 96, 128, 191, 255, 512];

/// A question about the rows of one table. It is vetted like any sample, and bounded in rows.
#[derive(Clone, Debug)]
pub(super) struct Probe {
    pub statement: Explainable,
    pub question: Question,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Question {
    /// How many rows meet each combination of the conditions?
    Conditions,
    /// How many groups do the filtered rows form?
    Groups,
    /// How many values does each prefix of this column tell apart?
    Prefix(usize),
    /// How many values has this join column, and how unevenly do they share the rows?
    Values(usize),
}

/// `rows` is the best guess at the size of the table. Without `tallies`, only join columns are counted.
pub(super) fn probes(
    read: &TableRead,
    rows: u64,
    tallies: bool,
    mode: SqlMode,
) -> Result<Vec<Probe>, Refusal> {
    let table = &*read.table;
    let name = |column: usize| quote(&table.columns[column].name);
    let probe = |question, sql: String| Ok(Probe { statement: vet_sql(&sql, mode)?, question });
    let sample = |columns: Vec<String>, budget| sample(table, rows, &columns, budget);

    let mut probes = Vec::new();
    if tallies {
        let flags = read.conditions.iter().map(|condition| match condition.joins {
            Some(_) => ", '1'".into(),
            None => format!(", IF({}, '1', '0')", condition.sql),
        });
        let columns = read.filter_columns.iter().map(|&column| name(column));
        let source = sample(columns.collect(), MAX_ROWS);
        let flags: String = flags.collect();
        let sql = format!("SELECT CONCAT('1'{flags}), COUNT(*) FROM {source} GROUP BY 1");
        probes.push(probe(Question::Conditions, sql)?);
    }
    for (_, seek) in read.seeks(read.links).filter(|(_, s)| !table.is_unique(s.column)) {
        let source = sample(vec![format!("CRC32({}) AS v", name(seek.column))], MAX_ROWS);
        let values = format!("SELECT {} FROM {source} WHERE v IS NOT NULL GROUP BY v", per_value());
        let sums = "COUNT(*), COUNT(IF(runs = 1, 1, NULL)), SUM(runs), SUM(n), SUM(n * n)";
        let sql = format!("SELECT {sums} FROM ({values}) AS g");
        probes.push(probe(Question::Values(seek.column), sql)?);
    }

    let output = &read.output;
    if let Some(group) = &output.order
        && tallies
        && output.grouped
        && (output.skips || output.stop_after.is_some())
    {
        let mut columns = read.filter_columns.clone();
        columns.extend(group.iter().map(|part| part.column));
        let source = sample(columns.into_iter().map(name).collect(), MAX_ROWS);
        let group = group.iter().map(|part| name(part.column)).collect::<Vec<_>>().join(", ");
        let filter = read.filter.positions().map(|at| &read.conditions[at].sql);
        let filter: String = filter.map(|sql| format!(" AND ({sql})")).collect();
        let sql = format!("SELECT COUNT(DISTINCT {group}) FROM {source} WHERE TRUE{filter}");
        probes.push(probe(Question::Groups, sql)?);
    }

    for &column in &read.used_columns {
        let sought = read.conditions.iter().any(|c| c.seek.is_some_and(|s| s.column == column));
        if sought && let Some(lengths) = prefix_lengths(table, column) {
            // Checksums keep long strings out of the server's temporary tables.
            let sum = |chars| format!("CRC32(LEFT({}, {chars})) AS p{chars}", name(column));
            let source = sample(lengths.iter().map(sum).collect(), MAX_PREFIX_ROWS);
            let counts: Vec<_> = lengths.iter().map(|n| format!("COUNT(DISTINCT p{n})")).collect();
            let sql = format!("SELECT {} FROM {source}", counts.join(", "));
            probes.push(probe(Question::Prefix(column), sql)?);
        }
    }
    Ok(probes)
}

/// The statement that counts a column's values, those seen in one run, their sightings, the rows
/// that have any, those with the most common one, and all that were sampled.
pub(super) fn spread(table: &Table, column: usize, rows: u64, budget: u64) -> String {
    let sum = format!("CRC32({}) AS v", quote(&table.columns[column].name));
    let source = sample(table, rows, &[sum], budget);
    let held = |figure: &str| format!("IF(v IS NULL, NULL, {figure})");
    let (runs, n) = (held("runs"), held("n"));
    format!(
        "SELECT COUNT(v), COUNT(IF(runs = 1, v, NULL)), SUM({runs}), SUM({n}), MAX({n}), SUM(n) \
         FROM (SELECT v, {} FROM {source} GROUP BY v) AS g",
        per_value()
    )
}

/// Its rows, and the runs that they lie in.
fn per_value() -> String {
    format!("COUNT(*) AS n, IFNULL(NULLIF(COUNT(DISTINCT {RUN_ALIAS}), 0), COUNT(*)) AS runs")
}

/// A derived table of at most `budget` rows, each with the number of its run if there are runs.
fn sample(table: &Table, rows: u64, columns: &[String], budget: u64) -> String {
    let columns: String = columns.iter().map(|column| format!("{column}, ")).collect();
    let select =
        |run: &str| format!("SELECT {columns}{run} AS {RUN_ALIAS} FROM {}", qualified(table));
    let (Some((least, greatest)), [key, ..], true) =
        (table.key_range, table.primary_key(), rows > budget)
    else {
        // A covering index would give the rows sorted by the very columns that are counted.
        return format!("({} USE INDEX () LIMIT {budget}) AS {SAMPLE_ALIAS}", select("NULL"));
    };
    let key = quote(&table.columns[key.column].name);
    let start = |run: u64| least + (greatest - least + 1) * i128::from(run) / i128::from(RUNS);
    let run = |run: u64| {
        let select = select(&run.to_string());
        let range = format!("{key} BETWEEN {} AND {}", start(run), start(run + 1) - 1);
        // Half the budget, since a large table is less likely to be in memory.
        format!("({select} FORCE INDEX (PRIMARY) WHERE {range} LIMIT {})", budget / RUNS / 2)
    };
    format!("({}) AS {SAMPLE_ALIAS}", (0..RUNS).map(run).collect::<Vec<_>>().join(" UNION ALL "))
}

pub(super) fn prefix_lengths(table: &Table, column: usize) -> Option<Vec<u32>> {
    let limit = table.prefix_limit(column)?;
    let mut lengths = PREFIX_LENGTHS.map(|chars| chars.min(limit)).to_vec();
    lengths.dedup();
    Some(lengths)
}
