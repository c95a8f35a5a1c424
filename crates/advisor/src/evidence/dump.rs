//! Answers from a schema file, for the databases that it can be.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Evidence, EvidenceSource, ExplainRow, Relation, TextRow, Unanswered};
use crate::catalog::dump::Schema;
use crate::catalog::{Table, is_system_database};
use crate::sql::{Explainable, SqlMode, vet};
use crate::workload::Query;

pub struct DumpSource<'a> {
    schema: &'a Schema,
    stand_in: Option<StandIn>,
    /// Its tables are all tiny, as on a laptop, and no log tells their real sizes.
    lacks_sizes: bool,
}

/// A database of the dump that is taken for others, as staging's is for production's.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StandIn {
    /// In lower case, and empty if the dump does not name it.
    pub dumped: String,
    /// Those of the log that it is taken for.
    pub databases: BTreeSet<String>,
    /// Whether the log has others, or the dump another name, so that the reader should know.
    pub is_guess: bool,
}

/// The databases that a class reads under one name: each one that it ran in, or one that it spells.
struct DatabaseUse {
    databases: Vec<String>,
    /// Whether the dumped database has any of the tables that it reads there.
    fits: bool,
}

impl<'a> DumpSource<'a> {
    pub fn open(schema: &'a Schema, queries: &[Query]) -> (Self, Evidence) {
        // MySQL's log names a database only when it changes, so an excerpt may name it late.
        let database = queries.iter().find_map(|query| query.sample.database.clone());
        let stand_in = StandIn::find(schema, queries);
        let lacks_sizes = schema.most_rows() < Some(Table::TINY_ROWS)
            && queries.iter().all(|query| query.rows_examined.is_none());
        let (server, source) =
            (schema.server().cloned(), Self { schema, stand_in: stand_in.clone(), lacks_sizes });
        (source, Evidence { server, database, stand_in, ..Evidence::default() })
    }
}

impl StandIn {
    /// A dump of one database is the logged one of its name, or else the one whose classes it fits
    /// best. It is also any other that runs the same classes, as tenants do.
    fn find(schema: &Schema, queries: &[Query]) -> Option<Self> {
        let named: Vec<_> = schema.databases().filter(|name| !is_system_database(name)).collect();
        let (["", ..] | [_]) = named[..] else { return None };
        let dumped = named[0];
        let is_free = |name: &String| {
            let name = name.to_lowercase();
            !is_system_database(&name) && named[1..].binary_search(&&*name).is_err()
        };
        let mut uses: Vec<_> = queries.iter().flat_map(|it| uses(schema, dumped, it)).collect();
        // For each database, the classes that fit less those that do not, and when it first came.
        let mut scores = BTreeMap::<String, (isize, usize)>::new();
        for (at, DatabaseUse { databases, fits }) in uses.iter_mut().enumerate() {
            databases.retain(is_free);
            for database in databases {
                scores.entry(database.clone()).or_insert((0, at)).0 += if *fits { 1 } else { -1 };
            }
        }
        uses.retain(|it| it.fits);
        let best = || {
            let fitting = uses.iter().flat_map(|it| &it.databases);
            fitting.min_by_key(|&name| (-scores[name].0, scores[name].1))
        };
        let home = scores.keys().find(|name| name.to_lowercase() == dumped).or_else(best)?;
        let mut databases = BTreeSet::from([home.clone()]);
        while let Some(at) =
            uses.iter().position(|it| it.databases.iter().any(|db| databases.contains(db)))
        {
            databases.extend(uses.remove(at).databases.into_iter().filter(|db| scores[db].0 >= 0));
        }
        let is_guess = match dumped {
            "" => scores.len() > 1,
            _ => databases.iter().any(|name| name.to_lowercase() != dumped),
        };
        Some(Self { dumped: dumped.to_owned(), databases, is_guess })
    }
}

fn uses(schema: &Schema, dumped: &str, query: &Query) -> Vec<DatabaseUse> {
    let mut fits = BTreeMap::<Option<String>, bool>::new();
    for name in vet(&query.sample, SqlMode::default()).iter().flat_map(Explainable::tables) {
        *fits.entry(name.database).or_default() |= schema.has(dumped, &name.table);
    }
    let mut ran_in: Vec<_> = query.databases.iter().map(|(name, _)| name.clone()).collect();
    ran_in.extend(query.sample.database.clone().filter(|name| !ran_in.contains(name)));
    let each = |(spelled, fits): (Option<String>, bool)| DatabaseUse {
        databases: spelled.map_or_else(|| ran_in.clone(), |name| vec![name]),
        fits,
    };
    fits.into_iter().map(each).collect()
}

impl EvidenceSource for DumpSource<'_> {
    fn functions(&mut self, _: &str) -> Result<Vec<String>, Unanswered> {
        Ok(Vec::new())
    }

    fn relation(&mut self, database: &str, name: &str) -> Result<Relation, Unanswered> {
        let stand_in = self.stand_in.as_ref().filter(|it| it.databases.contains(database));
        let find = |database| {
            let table = self.schema.table(database, name)?;
            let is_doubted = self.lacks_sizes && table.statistics.is_none();
            Some(Table { rows: if is_doubted { None } else { table.rows }, ..table })
        };
        if let Some(table) = find(stand_in.map_or(database, |it| &it.dumped)) {
            return Ok(Relation::Table(Table { database: database.to_owned(), ..table }.into()));
        }
        let mut holders = self.schema.databases().filter(|other| self.schema.has(other, name));
        let table = name.to_owned();
        match (holders.next(), holders.next(), database) {
            (None, ..) => Ok(Relation::Unseen),
            (Some(only), None, "") => {
                Ok(find(only).map_or(Relation::Unseen, |it| Relation::Table(it.into())))
            }
            (.., "") => Err(Unanswered::SeveralDatabases { table }),
            _ => Err(Unanswered::OtherDatabase { database: database.to_owned(), table }),
        }
    }

    fn explain(&mut self, _: Option<&str>, _: &Explainable) -> Result<Vec<ExplainRow>, Unanswered> {
        Err(Unanswered::NoServer)
    }

    fn count(&mut self, _: &Explainable) -> Result<Vec<TextRow>, Unanswered> {
        Err(Unanswered::NoServer)
    }
}
