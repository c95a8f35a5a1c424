//! Counts the logged values in the table. The server's own statistics describe columns, and it is
//! the value that decides: one status can be held by a few rows and another by most.

use std::collections::BTreeMap;

use crate::output::ddl::{qualified, quote};
use crate::query::{Access, Conditions};
use crate::sql::vet_sql;
use crate::{Explainable, Refusal, SqlMode, Table};

const SAMPLE_ALIAS: &str = "sampled";
/// No probe reads more rows. A table of up to this many is counted whole.
const MAX_ROWS: u64 = 200_000;
/// Long strings cost more to read.
const MAX_PREFIX_ROWS: u64 = 20_000;
/// A larger table is read in this many runs of its primary key, spread from end to end.
const RUNS: u64 = 200;
const GUESSED_ROWS_PER_VALUE: f64 = 10.0;
const PREFIX_LENGTHS: [u32; 10] = [16, 24, 32, 48, 64, 96, 128, 191, 255, 512];

/// A question about the rows of one table. It is vetted like any sample, and bounded in rows.
#[derive(Clone, Debug)]
pub struct Probe {
    statement: Explainable,
    question: Question,
    /// The node that is asked about.
    pub(crate) node: usize,
}

#[derive(Clone, Copy, Debug)]
enum Question {
    /// How many rows meet each combination of the conditions?
    Conditions,
    /// How many groups do the filtered rows form?
    Groups,
    /// How many values does each prefix of this column tell apart?
    Prefix(usize),
    /// How many values has this join column?
    Values(usize),
}

/// A row of a result, as text.
pub type Row = Vec<Option<String>>;

/// The answers to the probes of one access.
#[derive(Clone, Debug, Default)]
pub(crate) struct Counts {
    /// The sampled rows, by the conditions that they meet.
    tally: Vec<(Conditions, u64)>,
    pub sampled: u64,
    /// The rows of the table: counted if `sampled` is all of them, else the server's estimate.
    pub rows: u64,
    groups: Option<u64>,
    /// The query's whole filter, and the rows that the log proves to have passed it.
    pub logged: (Conditions, f64),
    /// For each column too long for an index, the prefix that tells its values apart.
    pub prefixes: BTreeMap<usize, u32>,
    /// For each join column that was counted, the rows that hold one of its values.
    rows_per_value: BTreeMap<usize, f64>,
    /// In place of a tally: the share of the table that each condition is guessed to keep.
    shares: Option<Vec<f64>>,
}

impl Probe {
    pub fn statement(&self) -> &Explainable {
        &self.statement
    }
}

/// `rows` is the best guess at the size of the table. Without `tallies`, only join columns are counted.
pub(crate) fn probes(
    (node, access): (usize, &Access),
    rows: u64,
    tallies: bool,
    mode: SqlMode,
) -> Result<Vec<Probe>, Refusal> {
    let table = &*access.table;
    let name = |column: usize| quote(&table.columns[column].name);
    let probe =
        |question, sql: String| Ok(Probe { statement: vet_sql(&sql, mode)?, question, node });
    let sample = |columns: Vec<String>, budget| sample(table, rows, &columns.join(", "), budget);

    let mut probes = Vec::new();
    if tallies {
        let flags = access.conditions.iter().map(|condition| match condition.joins {
            Some(_) => ", '1'".into(),
            None => format!(", IF({}, '1', '0')", condition.sql),
        });
        let columns = access.filter_columns.iter().map(|&column| name(column));
        let source = sample(columns.chain(["1 AS `present row`".into()]).collect(), MAX_ROWS);
        let flags: String = flags.collect();
        let sql = format!("SELECT CONCAT('1'{flags}), COUNT(*) FROM {source} GROUP BY 1");
        probes.push(probe(Question::Conditions, sql)?);
    }
    for (_, seek) in access.seeks(access.links).filter(|(_, s)| !table.is_unique(s.column)) {
        let source = sample(vec![format!("CRC32({}) AS v", name(seek.column))], MAX_ROWS);
        let values = format!("SELECT COUNT(*) AS n FROM {source} WHERE v IS NOT NULL GROUP BY v");
        let sql =
            format!("SELECT COUNT(*), COUNT(IF(n = 1, 1, NULL)), SUM(n) FROM ({values}) AS g");
        probes.push(probe(Question::Values(seek.column), sql)?);
    }

    let output = &access.output;
    if let Some(group) = &output.order
        && tallies
        && output.grouped
        && (output.skips || output.stop_after.is_some())
    {
        let mut columns = access.filter_columns.clone();
        columns.extend(group.iter().map(|part| part.column));
        let source = sample(columns.into_iter().map(name).collect(), MAX_ROWS);
        let group = group.iter().map(|part| name(part.column)).collect::<Vec<_>>().join(", ");
        let filter = access.filter.positions().map(|at| &access.conditions[at].sql);
        let filter: String = filter.map(|sql| format!(" AND ({sql})")).collect();
        let sql = format!("SELECT COUNT(DISTINCT {group}) FROM {source} WHERE TRUE{filter}");
        probes.push(probe(Question::Groups, sql)?);
    }

    for &column in &access.used_columns {
        let sought = access.conditions.iter().any(|c| c.seek.is_some_and(|s| s.column == column));
        if let Some(lengths) = prefix_lengths(table, column).filter(|_| sought) {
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

/// A derived table of at most `budget` rows.
fn sample(table: &Table, rows: u64, columns: &str, budget: u64) -> String {
    let select = format!("SELECT {columns} FROM {}", qualified(table));
    let (Some((least, greatest)), [key, ..], true) =
        (table.key_range, table.primary_key(), rows > budget)
    else {
        // A covering index would give the rows sorted by the very columns that are counted.
        return format!("({select} USE INDEX () LIMIT {budget}) AS {SAMPLE_ALIAS}");
    };
    let key = quote(&table.columns[key.column].name);
    let start = |run: u64| least + (greatest - least + 1) * i128::from(run) / i128::from(RUNS);
    let run = |run| {
        let range = format!("{key} BETWEEN {} AND {}", start(run), start(run + 1) - 1);
        // Half the budget, since a large table is less likely to be in memory.
        format!("({select} FORCE INDEX (PRIMARY) WHERE {range} LIMIT {})", budget / RUNS / 2)
    };
    format!("({}) AS {SAMPLE_ALIAS}", (0..RUNS).map(run).collect::<Vec<_>>().join(" UNION ALL "))
}

fn prefix_lengths(table: &Table, column: usize) -> Option<Vec<u32>> {
    let limit = table.prefix_limit(column)?;
    let mut lengths = PREFIX_LENGTHS.map(|chars| chars.min(limit)).to_vec();
    lengths.dedup();
    Some(lengths)
}

impl Counts {
    pub fn guessed(rows: u64, shares: Vec<f64>) -> Self {
        Self { rows, shares: Some(shares), ..Self::default() }
    }

    /// The rows that one value of a join column finds.
    pub fn rows_per_value(&self, column: usize, table: &Table) -> f64 {
        let unknown = if table.is_unique(column) { 1.0 } else { GUESSED_ROWS_PER_VALUE };
        self.rows_per_value.get(&column).copied().unwrap_or(unknown)
    }

    /// Takes in the result of a probe. `None` if it is not of the shape that was asked for.
    pub fn record(
        &mut self,
        probe: &Probe,
        result: &[Row],
        table: &Table,
        rows: u64,
    ) -> Option<()> {
        let number = |cell: &Option<String>| cell.as_ref()?.parse::<u64>().ok();
        match probe.question {
            Question::Conditions => {
                for row in result {
                    let flags = row.first()?.as_ref()?.bytes().skip(1).take(64).enumerate();
                    let met = flags.filter(|(_, flag)| *flag == b'1').map(|(at, _)| at);
                    let met = met.fold(Conditions::default(), Conditions::with);
                    self.tally.push((met, number(row.get(1)?)?));
                }
                self.shares = None;
                self.sampled = self.tally.iter().map(|(_, rows)| rows).sum();
                let in_runs = rows > MAX_ROWS && table.key_range.is_some();
                let whole = !in_runs && self.sampled < MAX_ROWS;
                self.rows = if whole { self.sampled } else { rows.max(self.sampled) };
            }
            Question::Values(column) => {
                let cell = |at: usize| Some(number(result.first()?.get(at)?).unwrap_or(0) as f64);
                let (values, seen_once, held) = (cell(0)?, cell(1)?, cell(2)?.max(1.0));
                // Values seen once stand for those that the sample missed (Haas and Stokes).
                let seen = if rows > MAX_ROWS { (MAX_ROWS / 2) as f64 / rows as f64 } else { 1.0 };
                let values = values / (1.0 - (1.0 - seen) * seen_once / held).max(seen);
                self.rows_per_value.insert(column, (held / seen / values.max(1.0)).max(1.0));
            }
            Question::Groups => self.groups = Some(number(result.first()?.first()?)?),
            Question::Prefix(column) => {
                let values: Vec<u64> = result.first()?.iter().map(number).collect::<Option<_>>()?;
                let enough = values.iter().max()?.saturating_mul(99).div_ceil(100);
                let shortest = values.iter().position(|&values| values >= enough)?;
                self.prefixes.insert(column, *prefix_lengths(table, column)?.get(shortest)?);
            }
        }
        Some(())
    }

    pub fn is_whole(&self) -> bool {
        self.sampled == self.rows
    }

    /// The rows of the table that meet all of `conditions`.
    pub fn matching(&self, conditions: Conditions) -> f64 {
        if let Some(shares) = &self.shares {
            let shares = conditions.positions().filter_map(|at| shares.get(at));
            return shares.product::<f64>() * self.rows as f64;
        }
        let hits = self.hits(conditions);
        if hits > 0 || self.is_whole() || self.sampled == 0 {
            return hits as f64 * self.scale();
        }
        // No hit in a sample means fewer than one in its size, not none. Below that bound,
        // the conditions are taken to be independent.
        let share =
            |at| (self.hits(Conditions::default().with(at)) as f64).max(0.5) / self.sampled as f64;
        let independent = conditions.positions().map(share).product::<f64>() * self.rows as f64;
        // Neighbouring rows, such as the newest, can lie between two runs of the sample. The log
        // shows how many passed the whole filter, and more than that pass a part of it.
        let (filter, returned) = self.logged;
        let rest =
            filter.positions().filter(|&at| !conditions.includes(Conditions::default().with(at)));
        let implied = returned / rest.map(share).product::<f64>();
        let unseen = implied.min(self.rows as f64 / RUNS as f64).max(returned);
        independent.min(0.5 * self.scale()).max(if filter.includes(conditions) {
            unseen
        } else {
            0.0
        })
    }

    /// The groups that the rows meeting `filter` form, if they were counted.
    pub fn groups(&self, filter: Conditions) -> Option<f64> {
        let groups = self.groups?;
        // Small groups go on multiplying beyond the sample; large ones have all been seen.
        let all_seen = groups.saturating_mul(20) <= self.hits(filter);
        Some((groups as f64 * if all_seen { 1.0 } else { self.scale() }).max(1.0))
    }

    fn hits(&self, conditions: Conditions) -> u64 {
        self.tally.iter().filter(|(met, _)| met.includes(conditions)).map(|(_, rows)| rows).sum()
    }

    fn scale(&self) -> f64 {
        self.rows as f64 / self.sampled.max(1) as f64
    }
}
