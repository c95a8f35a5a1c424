//! Chooses the rows of a table that is too large to copy whole: those that the logged values
//! match and their children, runs spread over the key, and then the parent of every row kept.

use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};

use slowlens_advisor::quote;

use super::copy::Copier;
use super::original::{Original, Transfer};
use super::scratch::Scratch;
use super::values::{Link, Wanted};
use crate::failure::Failure;
use crate::session::Session;

const RUNS: u64 = 50;
/// Matching rows get this part of a sample at most, so that common values do not swamp it.
const MATCH_SHARE: u64 = 4;
const MAX_ROWS_PER_CONDITION: u64 = 1000;
/// Without an index, matches are looked for in this many rows at a time, and for this long.
const WINDOW_ROWS: u64 = 20_000;
const SEARCH_TIME: Duration = Duration::from_secs(20);
const KEYS_PER_LOOKUP: u64 = 500;

pub(super) struct Sampler<'a> {
    wanted: &'a Wanted,
    max_rows: u64,
    /// For each parent table, lists of the keys of its rows that the logged values match.
    matched: HashMap<usize, Vec<String>>,
    pub sampled: BTreeSet<usize>,
}

impl<'a> Sampler<'a> {
    pub fn new(wanted: &'a Wanted, max_rows: u64) -> Self {
        Self { wanted, max_rows, matched: HashMap::new(), sampled: BTreeSet::new() }
    }

    /// An order for copying. A cycle of links is broken anywhere.
    pub fn parents_first(&self, tables: usize) -> Vec<usize> {
        let mut waiting: Vec<usize> = (0..tables).collect();
        let mut order = Vec::new();
        while !waiting.is_empty() {
            let is_ready = |&table: &usize| {
                let mut parents = self.links_from(table).map(|link| link.parent.table);
                parents.all(|parent| parent == table || !waiting.contains(&parent))
            };
            order.push(waiting.remove(waiting.iter().position(is_ready).unwrap_or(0)));
        }
        order
    }

    /// Copies the table at `at` whole if it fits, and a sample if not.
    pub async fn fill(
        &mut self,
        copier: &mut Copier<'_, '_, '_>,
        at: usize,
    ) -> Result<(), Failure> {
        let capacity = copier.capacity(self.max_rows);
        let conditions = self.conditions(copier.table, at);
        if !is_larger(copier, capacity).await? {
            // The limit is for a table that grows as fast as it is read.
            copier.copy("TRUE", capacity.saturating_mul(2)).await?;
        } else if copier.table.key.is_empty() {
            self.sampled.insert(at);
            copier.copy("TRUE", capacity).await?;
        } else {
            self.sampled.insert(at);
            let share = capacity / MATCH_SHARE / (conditions.len() as u64).max(1);
            let quota = share.clamp(1, MAX_ROWS_PER_CONDITION);
            let matches = copy_matches(copier, &conditions, quota).await?;
            copy_runs(copier, capacity.saturating_sub(matches)).await?;
        }
        self.note_matches(copier, at, &conditions).await
    }

    /// Each condition comes with whether an index of the source can find its rows.
    fn conditions(&self, table: &Original, at: usize) -> Vec<(String, bool)> {
        let own = self.wanted.conditions.iter().filter(|(place, _)| place.table == at);
        let mut conditions: Vec<_> = own.map(|(place, sql)| (place.column, sql.clone())).collect();
        for link in self.links_from(at) {
            let name = quote(&table.columns[link.child.column].name);
            let lists = self.matched.get(&link.parent.table).into_iter().flatten();
            conditions.extend(lists.map(|keys| (link.child.column, format!("{name} IN ({keys})"))));
        }
        let leads_index = |column: usize| {
            table.indexes.iter().any(|(_, key)| key.first() == Some(&table.columns[column].name))
        };
        conditions.into_iter().map(|(column, sql)| (sql, leads_index(column))).collect()
    }

    async fn note_matches(
        &mut self,
        copier: &mut Copier<'_, '_, '_>,
        at: usize,
        conditions: &[(String, bool)],
    ) -> Result<(), Failure> {
        let parent = self.wanted.links.iter().find(|link| link.parent.table == at);
        let Some(key) = parent.map(|link| &copier.table.columns[link.parent.column]) else {
            return Ok(());
        };
        for (condition, _) in conditions {
            // The session that loads rows reads backslashes as escapes; the source's may not.
            if condition.contains('\\') {
                continue;
            }
            let (selected, name) = (key.selected(), copier.name);
            let sql = format!("SELECT {selected} FROM {name} WHERE {condition} LIMIT 100");
            let rows = copier.scratch.attempt(&sql).await?.unwrap_or_default();
            let keys = rows.iter().flatten().map(|cell| key.literal(cell.as_deref()));
            let keys = keys.collect::<Result<Vec<_>, _>>()?;
            if !keys.is_empty() {
                self.matched.entry(at).or_default().push(keys.join(","));
            }
        }
        Ok(())
    }

    /// Adds the missing parent of each copied row, so that joins find what they find on the source.
    pub async fn add_parents(
        &self,
        source: &mut Session<'_>,
        scratch: &mut Scratch<'_>,
        tables: &[Original],
    ) -> Result<(), Failure> {
        let children_first = self.parents_first(tables.len()).into_iter().rev();
        let links: Vec<Link> = children_first.flat_map(|table| self.links_from(table)).collect();
        for link in links {
            let (child, parent) = (&tables[link.child.table], &tables[link.parent.table]);
            let (Some(from), Some(to)) = (&child.copied, &parent.copied) else { continue };
            if !self.sampled.contains(&link.parent.table) {
                continue;
            }
            let column = &child.columns[link.child.column];
            let (held, key) =
                (quote(&column.name), quote(&parent.columns[link.parent.column].name));
            // A table of its own lets the missing keys be paged through, in flat memory.
            let missing = format!("{}.`slowlens missing`", quote(schema_of(scratch, child)));
            let collect = format!(
                "CREATE TABLE {missing} (`slowlens row` SERIAL) SELECT DISTINCT c.{held} \
                 FROM {} c LEFT JOIN {} p ON p.{key} = c.{held} \
                 WHERE p.{key} IS NULL AND c.{held} IS NOT NULL",
                from.name, to.name
            );
            // A link between columns that cannot be compared was a wrong guess.
            if scratch.attempt(&collect).await?.is_none() {
                continue;
            }
            let mut copier = Copier::new(source, scratch, parent, &to.name);
            let mut last = String::from("0");
            loop {
                let page = format!(
                    "SELECT `slowlens row`, {} FROM {missing} WHERE `slowlens row` > {last} \
                     ORDER BY 1 LIMIT {KEYS_PER_LOOKUP}",
                    column.selected()
                );
                let mut keys = Vec::new();
                for row in copier.scratch.ask(&page).await? {
                    if let [Some(number), cell] = &row[..] {
                        last.clone_from(number);
                        keys.push(column.literal(cell.as_deref())?);
                    }
                }
                if keys.is_empty() {
                    break;
                }
                copier.copy(&format!("{key} IN ({})", keys.join(",")), KEYS_PER_LOOKUP).await?;
            }
            scratch.ask(&format!("DROP TABLE {missing}")).await?;
        }
        Ok(())
    }

    fn links_from(&self, child: usize) -> impl Iterator<Item = Link> {
        self.wanted.links.iter().copied().filter(move |link| link.child.table == child)
    }
}

fn schema_of<'a>(scratch: &'a Scratch, table: &Original) -> &'a str {
    scratch.schema(&table.database).unwrap_or(&scratch.token)
}

/// The server's estimate can be far off, so it is believed only when it is far over.
async fn is_larger(copier: &mut Copier<'_, '_, '_>, rows: u64) -> Result<bool, Failure> {
    if copier.table.rows / 2 > rows {
        return Ok(true);
    }
    let sql = format!("SELECT 1 FROM {} LIMIT 1 OFFSET {}", copier.table.qualified(), rows);
    match copier.source.ask(sql).await {
        Err(Failure::Slow) => Ok(copier.table.rows > rows),
        beyond => Ok(!beyond?.rows.is_empty()),
    }
}

/// Copies up to `quota` rows for each condition, and counts them.
async fn copy_matches(
    copier: &mut Copier<'_, '_, '_>,
    conditions: &[(String, bool)],
    quota: u64,
) -> Result<u64, Failure> {
    let (mut copied, mut open) = (0, Vec::new());
    for (condition, is_indexed) in conditions {
        match is_indexed {
            true => copied += copy_if_quick(copier, condition, quota).await?,
            false => open.push((condition, quota)),
        }
    }
    let table = copier.table;
    let key: Vec<_> = table.key.iter().map(|&at| table.columns[at].selected()).collect();
    let (started, mut after) = (Instant::now(), Some(String::from("TRUE")));
    while let Some(start) = after.filter(|_| !open.is_empty() && started.elapsed() < SEARCH_TIME) {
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
    copier: &mut Copier<'_, '_, '_>,
    condition: &str,
    limit: u64,
) -> Result<u64, Failure> {
    match copier.copy(condition, limit).await {
        Err(Failure::Slow | Failure::Server { .. }) => Ok(0),
        copied => copied,
    }
}

/// Spreads the rows over an integer key. Any other key gives its first rows.
async fn copy_runs(copier: &mut Copier<'_, '_, '_>, rows: u64) -> Result<(), Failure> {
    let first = copier.table.key.first().map(|&at| &copier.table.columns[at]);
    let Some(column) = first.filter(|column| column.transfer == Transfer::Integer) else {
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
