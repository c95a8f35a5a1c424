//! Gathers the evidence on all queries, and turns it into advice.

use std::collections::BTreeMap;

use crate::cost::planner::Router;
use crate::findings::findings;
use crate::indexes::candidates::Candidates;
use crate::indexes::charge::{Charges, Write};
use crate::indexes::choose::Chooser;
use crate::indexes::redundant::{Mentions, Use, drops};
use crate::indexes::unused::unused;
use crate::output::describe::describe;
use crate::query::Access;
use crate::{
    Advice, Engine, Explained, Query, QueryAdvice, Server, Table, TableOutline, reads, reason,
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
        let (positions, routers): (Vec<_>, Vec<_>) = self.routers(&mut notes).into_iter().unzip();
        let writes: Vec<_> = self.entries.iter().filter_map(|e| Write::of(&e.query)).collect();
        let charges = Charges { writes: &writes, routers: &routers };
        let candidates = Candidates::of(&routers, &self.server);
        let chooser = Chooser::new(&charges, &candidates);
        let chosen = chooser.choose();
        for (at, router) in routers.iter().enumerate() {
            let route = &chosen.routes[at];
            if chosen.keys.iter().all(|key| router.through(route, key).next().is_none()) {
                let ideal = chooser.changed(&chosen, &[], &candidates.bundles[at]);
                notes[positions[at]].push(reason::for_no_index(router, route, &ideal.routes[at]));
            }
        }
        let indexes = describe(&chooser, &chosen, &charges);

        let (mut all_drops, mut all_unused) = (Vec::new(), Vec::new());
        for table in self.alterable_tables() {
            let added = indexes.iter().filter(|(new, _)| new.is_on(table));
            let added: Vec<_> = added.map(|(new, index)| (&*index.name, &new.key[..])).collect();
            let uses = self.uses(table);
            let drops = drops(table, &added, &uses);
            let routed = routers.iter().zip(&chosen.routes).flat_map(|(router, route)| {
                let legs = route.legs.iter();
                legs.filter(|leg| router.demands[leg.node].is_some_and(|d| d.table.is(table)))
            });
            let routed: Vec<_> = routed.flat_map(|leg| &leg.path.keys).collect();
            all_unused.extend(unused(table, &uses, &routed, &drops));
            all_drops.extend(drops);
        }

        Advice {
            schema_version: Advice::SCHEMA_VERSION,
            server: self.server.clone(),
            indexes: indexes.into_iter().map(|(_, index)| index).collect(),
            drops: all_drops,
            unused: all_unused,
            withdrawn: Vec::new(),
            notes: Vec::new(),
            queries: self.entries.iter().zip(notes).map(|(e, notes)| e.advice(&notes)).collect(),
        }
    }

    /// The queries that have a part in the choice, with their positions. The others get a note.
    fn routers(&self, notes: &mut [Vec<String>]) -> Vec<(usize, Router<'_>)> {
        let mut routers = Vec::new();
        for (at, entry) in self.entries.iter().enumerate() {
            let Some(explained) = &entry.explained else { continue };
            match explained.router(&entry.query, Some(&self.server)) {
                Ok(router) => {
                    if !router.guessed && accesses(explained).any(is_altered) {
                        notes[at].push(ALTERED_VALUES.into());
                    }
                    routers.push((at, router));
                }
                Err(note) => notes[at].push(note),
            }
        }
        routers
    }

    fn alterable_tables(&self) -> impl Iterator<Item = &Table> {
        let explained = self.entries.iter().filter_map(|entry| entry.explained.as_ref());
        let tables = explained.flat_map(|explained| &explained.tables).map(|(_, table)| &**table);
        let tables: BTreeMap<_, _> = tables.map(|table| (table.identity(), table)).collect();
        tables.into_values().filter(|table| !table.is_system() && table.engine != Engine::Other)
    }

    fn uses(&self, table: &Table) -> Vec<Use<'_>> {
        let uses = self.entries.iter().map(|entry| {
            let explained = entry.explained.iter();
            let steps = explained.clone().flat_map(|explained| &explained.plan);
            Use {
                mentions: &entry.mentions,
                accesses: explained.flat_map(accesses).filter(|a| a.table.is(table)).collect(),
                planned: steps.filter_map(|step| step.key.as_deref()).collect(),
            }
        });
        uses.collect()
    }
}

impl Entry {
    fn advice(&self, notes: &[String]) -> QueryAdvice {
        let explained = self.explained.as_ref();
        let planned = explained.filter(|explained| !explained.plan_is_guessed);
        let mut tables: Vec<_> = explained
            .iter()
            .flat_map(|explained| &explained.tables)
            .map(|(_, table)| TableOutline::of(table))
            .collect();
        tables.sort_by(|a, b| a.name.cmp(&b.name));
        tables.dedup();
        QueryAdvice {
            costly_step: planned.and_then(reads::costly_step),
            tables,
            id: self.query.id.clone(),
            fingerprint: self.query.fingerprint.clone(),
            sample: self.query.sample.clone(),
            analysed: explained.is_some_and(Explained::is_analysed),
            plan: planned.map(|explained| explained.plan.clone()).unwrap_or_default(),
            findings: explained.map(|e| findings(&self.query, e)).unwrap_or_default(),
            rewrites: explained.map(|explained| explained.rewrites.clone()).unwrap_or_default(),
            note: (!notes.is_empty()).then(|| notes.join(" ")),
        }
    }
}

const ALTERED_VALUES: &str =
    "The sample has a masked or binary value, so more rows may match than were counted.";

fn accesses(explained: &Explained) -> impl Iterator<Item = &Access> {
    explained.shape.iter().flat_map(|shape| shape.accesses()).map(|(_, access)| access)
}

fn is_altered(access: &Access) -> bool {
    let mut conditions = access.conditions.iter();
    conditions.any(|c| c.sql.contains("'<secret>'") || c.sql.contains(char::REPLACEMENT_CHARACTER))
}
