//! How many rows of a table the logged values keep, as the probes found or as is guessed.

use std::collections::BTreeMap;

use super::TextRow;
use super::probe::{MAX_ROWS, Probe, Question, RUNS, prefix_lengths};
use crate::catalog::Table;
use crate::query::Conditions;

const GUESSED_ROWS_PER_VALUE: f64 = 10.0;

/// The answers to the probes of one table read.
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
    /// And the rows in which it is NULL.
    pub nulls: BTreeMap<usize, f64>,
    /// Whether `rows_per_value` is the mean over the rows, in which a value counts as often as it is held.
    pub favours_popular: bool,
    /// In place of a tally: the share of the table that each condition is guessed to keep.
    shares: Option<Vec<f64>>,
}

impl Counts {
    pub fn guessed(table: &Table, rows: u64, shares: Vec<f64>) -> Self {
        let mut counts = Self { rows, shares: Some(shares), ..Self::default() };
        for column in 0..table.columns.len() {
            let Some(known) = table.statistics_of(column) else { continue };
            let nulls = known.null_share * rows as f64;
            counts.nulls.insert(column, nulls);
            let each = (rows as f64 - nulls) / known.distinct.max(1) as f64;
            counts.rows_per_value.insert(column, each.max(1.0));
        }
        counts
    }

    /// The rows that one value of a join column finds.
    pub fn rows_per_value(&self, column: usize, table: &Table) -> f64 {
        let unknown = if table.is_unique(column) { 1.0 } else { GUESSED_ROWS_PER_VALUE };
        self.rows_per_value.get(&column).copied().unwrap_or(unknown)
    }

    /// Takes in the result of a probe. `None` if it is not of the model that was asked for.
    pub(super) fn record(
        &mut self,
        probe: &Probe,
        result: &[TextRow],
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
                let (values, in_one_run) = (cell(0)?, cell(1)?);
                let (sightings, held, squares) = (cell(2)?.max(1.0), cell(3)?.max(1.0), cell(4)?);
                let seen = if rows > MAX_ROWS { (MAX_ROWS / 2) as f64 / rows as f64 } else { 1.0 };
                let values = distinct([values, in_one_run, sightings], seen);
                let even = (held / seen / values.max(1.0)).max(1.0);
                self.nulls.insert(column, (self.sampled as f64 - held).max(0.0) * self.scale());
                let together = held / sightings;
                let popular = together + (squares / held - together) / seen;
                self.rows_per_value
                    .insert(column, if self.favours_popular { popular.max(even) } else { even });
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

/// The values of a whole column, from a sample of the share `seen` of its rows.
///
/// Values seen once stand for those that the sample missed (Haas and Stokes). The lines of one order
/// lie together, so a run is one sighting. Each run has a first value however few there are, and
/// that one stands for no other.
pub(super) fn distinct([values, in_one_run, sightings]: [f64; 3], seen: f64) -> f64 {
    let rare = (in_one_run - RUNS as f64).max(0.0) / sightings.max(1.0);
    values / (1.0 - (1.0 - seen) * rare).max(seen)
}
