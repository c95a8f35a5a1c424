//! The indexes to add and to drop, each given once, with a name and the databases that it is for.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::advice::{DropAdvice, IndexAdvice};
use super::{ddl, reason};
use crate::catalog::{KeyPart, Table};
use crate::cost::NewIndex;
use crate::evidence::Inquiry;
use crate::indexes::redundant::{self, Mentions, Survivor, Use};
use crate::indexes::unused::unused;
use crate::indexes::{Addition, Decision, ExaminedClass};
use crate::query::Expression;

pub(super) struct Changes<'c, 'i> {
    inquiry: &'c mut Inquiry<'i>,
    named: Vec<NamedIndex>,
}

struct NamedIndex {
    name: String,
    /// Empty for a functional index.
    key: Vec<KeyPart>,
    expression: Option<Expression>,
    /// The name of the index that the server would go on taking in its place.
    lure: Option<String>,
    /// The tenants' copies of its table that lack it.
    tables: Vec<Arc<Table>>,
}

impl<'c, 'i> Changes<'c, 'i> {
    pub fn new(inquiry: &'c mut Inquiry<'i>) -> Self {
        Self { inquiry, named: Vec::new() }
    }

    /// An index that several rewrites need gets the same name each time.
    pub fn add(&mut self, addition: &Addition) -> IndexAdvice {
        let new @ NewIndex { table, key, expression, widens } = &addition.index;
        let copies =
            addition.databases.iter().filter_map(|db| self.inquiry.table(db, &table.name).ok()?);
        let tables: Vec<_> = copies.filter(|copy| addition.is_wanted_in(copy)).collect();
        let neighbours =
            || self.named.iter().filter(|named| named.tables.iter().any(|t| t.is(table)));
        let is_same = |named: &&NamedIndex| {
            named.key == new.columns() && named.expression.as_ref() == *expression
        };
        let known =
            widens.map(|old| &old.name).or(neighbours().find(is_same).map(|named| &named.name));
        let name = known.map_or_else(
            || {
                let existing =
                    tables.iter().flat_map(|table| &table.indexes).map(|index| &*index.name);
                let taken: Vec<&str> =
                    neighbours().map(|named| &*named.name).chain(existing).collect();
                ddl::index_name(table, key, &taken)
            },
            String::clone,
        );
        let databases = tables.iter().map(|table| table.database.clone()).collect();
        let advice = IndexAdvice {
            databases: if tables.len() > 1 { databases } else { Vec::new() },
            classes: addition.classes.iter().map(|class| class.query.id.clone()).collect(),
            reason: reason::for_index(addition),
            write_cost: reason::write_cost(addition),
            rows_before: addition.rows_before.map(|rows| rows.round() as u64),
            rows_after: addition.rows_after.map(|rows| rows.round() as u64),
            size_bytes: addition.size_bytes,
            ..IndexAdvice::of(new, name.clone())
        };
        let (key, lure) = (new.columns().to_vec(), addition.lure.map(|lure| lure.name.clone()));
        self.named.push(NamedIndex { name, key, expression: expression.cloned(), lure, tables });
        advice
    }

    /// The indexes that those added so far make redundant, and those that nothing uses.
    pub fn drops(
        &self,
        classes: &[ExaminedClass],
        decision: &Decision,
    ) -> (Vec<DropAdvice>, Vec<DropAdvice>) {
        let samples = classes.iter().flat_map(ExaminedClass::samples);
        let read = samples.flat_map(|sample| &sample.tables).map(|(_, table)| table);
        let tables = read.chain(self.named.iter().flat_map(|named| &named.tables));
        let tables: BTreeMap<_, _> =
            tables.map(|table| ((&table.database, &table.name), table)).collect();
        let mentions: Vec<_> =
            classes.iter().map(|class| Mentions::of(&class.query.sample)).collect();
        let (mut all_drops, mut all_unused) = (Vec::new(), Vec::new());
        for table in tables.into_values().filter(|table| table.is_alterable()) {
            let added = self
                .named
                .iter()
                .filter(|named| named.tables.iter().any(|t| Arc::ptr_eq(t, table)));
            let lures: Vec<_> =
                added.clone().filter_map(|named| Some((named, named.lure.as_ref()?))).collect();
            let added: Vec<_> = added.map(|named| (&*named.name, &named.key[..])).collect();
            let uses = classes.iter().zip(&mentions).map(|(class, mentions)| {
                let reads = class.samples().flat_map(|sample| sample.model.reads());
                let rows = class.samples().flat_map(|sample| &sample.plan);
                let mut additions = decision.additions.iter();
                Use {
                    is_served_anew: additions
                        .any(|new| new.index.is_on(table) && new.serves(class)),
                    mentions,
                    reads: reads
                        .map(|(_, read)| read)
                        .filter(|read| read.table.is(table))
                        .collect(),
                    planned: rows.filter_map(|row| row.key.as_deref()).collect(),
                }
            });
            let uses: Vec<_> = uses.collect();
            let used = decision.used_keys.iter().filter(|(other, _)| other.is(table));
            let used: Vec<_> = used.map(|(_, key)| &key[..]).collect();
            let mut drops = redundant::drops(table, &added, &uses, &used);
            for (named, lure) in lures {
                let lure = table.indexes.iter().find(|index| index.name == *lure);
                let is_new = |lure: &&_| drops.iter().all(|(dropped, _)| dropped != lure);
                let lure = lure
                    .filter(is_new)
                    .filter(|lure| redundant::can_give_way(table, lure, &named.key, &uses, &used));
                drops.extend(lure.map(|lure| {
                    (lure, Survivor { name: &named.name, key: &named.key, is_new: true })
                }));
            }
            let dropped: Vec<_> = drops.iter().map(|(index, _)| *index).collect();
            for index in unused(table, &uses, &used, &dropped) {
                let reason = reason::for_unused(table, index);
                gather(&mut all_unused, table, DropAdvice::new(table, index, None, reason));
            }
            for (index, survivor) in drops {
                let reason = reason::for_drop(table, index, survivor);
                gather(
                    &mut all_drops,
                    table,
                    DropAdvice::new(table, index, Some(survivor.name), reason),
                );
            }
        }
        let [drops, unused] =
            [all_drops, all_unused].map(|all| all.into_iter().map(|(_, drop)| drop).collect());
        (drops, unused)
    }
}

/// The same drop in several tenants is given once.
fn gather<'t>(all: &mut Vec<(&'t Table, DropAdvice)>, table: &'t Table, drop: DropAdvice) {
    let same = |(other, known): &&mut (&Table, DropAdvice)| {
        other.is(table)
            && known.index == drop.index
            && known.definition == drop.definition
            && known.replaced_by == drop.replaced_by
    };
    match all.iter_mut().find(same) {
        Some((_, known)) if known.databases.is_empty() => {
            known.databases = vec![known.database.clone(), drop.database]
        }
        Some((_, known)) => known.databases.push(drop.database),
        None => all.push((table, drop)),
    }
}
