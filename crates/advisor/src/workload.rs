//! Gathers the evidence on all queries, and turns it into advice table by table.

use std::collections::BTreeMap;

use crate::candidates::Key;
use crate::choose::{choose, paths};
use crate::cost::Demand;
use crate::findings::findings;
use crate::redundant::{Mentions, Use, drops};
use crate::{
    Advice, Basis, Engine, Explained, IndexAdvice, Query, QueryAdvice, Server, Table, ddl, reason,
};

pub struct Workload {
    server: Server,
    entries: Vec<Entry>,
}

struct Entry {
    query: Query,
    explained: Option<Explained>,
    notes: Vec<String>,
    mentions: Mentions,
}

impl Workload {
    pub fn new(server: Server) -> Self {
        Self { server, entries: Vec::new() }
    }

    /// Add every query, explained or not: any of them may be the reason to keep an index.
    /// `notes` are sentences for the reader, such as why there is no plan.
    pub fn add(&mut self, query: &Query, explained: Option<Explained>, notes: Vec<String>) {
        let mentions = Mentions::of(&query.sample);
        self.entries.push(Entry { query: query.clone(), explained, notes, mentions });
    }

    pub fn advise(&self) -> Advice {
        let mut notes: Vec<_> = self.entries.iter().map(|entry| entry.notes.clone()).collect();
        let mut tables: BTreeMap<_, (&Table, Vec<usize>, Vec<Demand>)> = BTreeMap::new();
        for (at, entry) in self.entries.iter().enumerate() {
            let Some(explained) = &entry.explained else { continue };
            for (_, table) in &explained.tables {
                tables.entry(identity(table)).or_insert((table, Vec::new(), Vec::new()));
            }
            match explained.demand(&entry.query) {
                Ok(demand) => {
                    tables.entry(identity(demand.table)).and_modify(|(_, positions, demands)| {
                        positions.push(at);
                        demands.push(demand);
                    });
                    if is_altered(explained) {
                        notes[at].push(ALTERED_VALUES.into());
                    }
                }
                Err(note) => notes[at].push(note),
            }
        }

        let (mut indexes, mut all_drops) = (Vec::new(), Vec::new());
        for (table, positions, demands) in tables.into_values() {
            let keys = choose(table, &demands, &self.server);
            for ((at, demand), path) in positions.iter().zip(&demands).zip(paths(&demands, &keys)) {
                if !keys.iter().any(|key| path.keys.contains(&&key[..])) {
                    notes[*at].push(reason::for_no_index(demand, &self.server));
                }
            }
            let advised = describe(table, &demands, &keys);
            if !table.is_system() && table.engine != Engine::Other {
                let added: Vec<_> =
                    advised.iter().map(|(key, _, i)| (&*i.name, &key[..])).collect();
                all_drops.extend(drops(table, &added, &self.uses(table)));
            }
            indexes.extend(advised.into_iter().map(|(_, saved, index)| (saved, index)));
        }
        indexes.sort_by(|a, b| b.0.total_cmp(&a.0));

        Advice {
            schema_version: Advice::SCHEMA_VERSION,
            server: self.server.clone(),
            indexes: indexes.into_iter().map(|(_, index)| index).collect(),
            drops: all_drops,
            unused: Vec::new(),
            withdrawn: Vec::new(),
            notes: Vec::new(),
            queries: self.entries.iter().zip(notes).map(|(e, notes)| e.advice(&notes)).collect(),
        }
    }

    fn uses(&self, table: &Table) -> Vec<Use<'_>> {
        let reads_table = |e: &&Explained| e.table().map(identity) == Some(identity(table));
        let uses = self.entries.iter().map(|entry| {
            let explained = entry.explained.as_ref().filter(reads_table);
            (&entry.mentions, explained.and_then(|explained| explained.access.as_ref().ok()))
        });
        uses.collect()
    }
}

impl Entry {
    fn advice(&self, notes: &[String]) -> QueryAdvice {
        let explained = self.explained.as_ref();
        QueryAdvice {
            id: self.query.id.clone(),
            fingerprint: self.query.fingerprint.clone(),
            sample: self.query.sample.clone(),
            plan: explained
                .filter(|e| !e.plan_is_guessed)
                .map(|explained| explained.plan.clone())
                .unwrap_or_default(),
            findings: explained.map(|e| findings(&self.query, e)).unwrap_or_default(),
            rewrites: explained.map(|explained| explained.rewrites.clone()).unwrap_or_default(),
            note: (!notes.is_empty()).then(|| notes.join(" ")),
        }
    }
}

const ALTERED_VALUES: &str =
    "The sample has a masked or binary value, so more rows may match than were counted.";

fn is_altered(explained: &Explained) -> bool {
    let mut conditions = explained.access.iter().flat_map(|access| &access.conditions);
    conditions.any(|c| c.sql.contains("'<secret>'") || c.sql.contains(char::REPLACEMENT_CHARACTER))
}

fn identity(table: &Table) -> (&str, &str) {
    (&table.database, &table.name)
}

/// Each key that some query uses, with the rows that it saves over all calls.
fn describe<'k>(
    table: &Table,
    demands: &[Demand<'k>],
    keys: &'k [Key],
) -> Vec<(&'k Key, f64, IndexAdvice)> {
    let paths = paths(demands, keys);
    let mut advised: Vec<(&Key, f64, IndexAdvice)> = Vec::new();
    for key in keys {
        // Each query that uses the key, with its calls and the rows that they read in all.
        let served: Vec<(&Demand, f64, f64, f64)> = (demands.iter().zip(&paths))
            .filter(|(_, path)| path.keys.contains(&&key[..]))
            .map(|(demand, path)| {
                let calls = demand.query.calls.max(1) as f64;
                (demand, calls, calls * demand.planned().rows, calls * path.rows)
            })
            .collect();
        let Some((main, ..)) = served.iter().max_by(|a, b| (a.2 - a.3).total_cmp(&(b.2 - b.3)))
        else {
            continue;
        };
        let (calls, before, after) =
            served.iter().fold((0.0, 0.0, 0.0), |sum, s| (sum.0 + s.1, sum.1 + s.2, sum.2 + s.3));
        let guessed = served.iter().any(|(demand, ..)| demand.counts.is_guessed());
        let taken: Vec<&str> = advised.iter().map(|(_, _, index)| &*index.name).collect();
        let name = ddl::index_name(table, key, &taken);
        let index = IndexAdvice {
            database: table.database.clone(),
            table: table.name.clone(),
            columns: key.iter().map(|part| table.columns[part.column].name.clone()).collect(),
            classes: served.iter().map(|(demand, ..)| demand.query.id.clone()).collect(),
            ddl: ddl::add_index(table, &name, key),
            undo: ddl::drop_index(table, &name),
            name,
            reason: reason::for_index(key, main, served.len() - 1),
            rows_before: if guessed {
                main.query.rows_examined.map(|rows| rows.round() as u64)
            } else {
                Some((before / calls).round() as u64)
            },
            rows_after: (!guessed).then(|| (after / calls).round().max(1.0) as u64),
            seconds_before: None,
            seconds_after: None,
            size_bytes: None,
            basis: Basis::Estimated,
        };
        advised.push((key, before - after, index));
    }
    advised
}
