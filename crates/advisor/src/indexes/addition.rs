//! Each chosen index with the classes that it serves, and what it saves them.

use std::collections::BTreeSet;

use super::ExaminedClass;
use super::choose::{Chooser, IndexSet};
use crate::catalog::{Index, Table};
use crate::cost::{NewIndex, Planner, Step};

#[derive(Clone)]
pub(crate) struct Addition<'a> {
    pub index: NewIndex<'a>,
    pub classes: Vec<&'a ExaminedClass<'a>>,
    /// A sample of the class that gains the most, and its way through the index. It is the slowest
    /// if that gains, since the reader is shown its values.
    pub main: (Planner<'a>, Step),
    /// The databases in which its table is read for those classes.
    pub databases: BTreeSet<&'a str>,
    /// The tenants' copies of its table that samples of those classes read, and whether through it.
    copies: Vec<(&'a Table, bool)>,
    /// Rows read per call, as a mean over the same samples before and after.
    pub rows_before: Option<f64>,
    pub rows_after: Option<f64>,
    pub size_bytes: Option<u64>,
    pub logged_writes: f64,
    /// The index that the server would go on taking in its place.
    pub lure: Option<&'a Index>,
    /// The load that it removes.
    load: f64,
}

/// In order of the load that they remove. `class_of` takes the position of a planner.
pub(super) fn describe<'a>(
    chooser: &Chooser<'_, 'a>,
    chosen: &IndexSet<'a>,
    class_of: impl Fn(usize) -> &'a ExaminedClass<'a>,
) -> Vec<Addition<'a>> {
    let (planners, without) = (chooser.planners, chooser.without_each(chosen));
    let is_timed = (0..planners.len()).all(|at| class_of(at).query.total_seconds.is_some());
    let addition = |(index, without_it): (&NewIndex<'a>, &IndexSet)| {
        let uses = |&at: &usize| planners[at].uses(&chosen.plans[at], index);
        let served: Vec<usize> = (0..planners.len()).filter(uses).collect();
        let removed = |&at: &usize| {
            let (today, plan, query) =
                (&chooser.today.plans[at], &chosen.plans[at], class_of(at).query);
            // Indexes that work together share the gain by how much each would be missed.
            let missed = |set: &IndexSet| (set.plans[at].cost - plan.cost).max(0.0);
            let share = missed(without_it) / without.iter().map(missed).sum::<f64>().max(1.0);
            let seconds = query.working_seconds().unwrap_or(0.0) / query.calls.max(1) as f64;
            let each = if is_timed { seconds } else { today.cost };
            share * (1.0 - plan.cost / today.cost.max(1.0)).max(0.0) * each * planners[at].calls
        };
        let &best = served.iter().max_by(|a, b| removed(a).total_cmp(&removed(b)))?;
        let &main = served.iter().find(|&&at| std::ptr::eq(class_of(at), class_of(best)))?;
        let (step, counted) = planners[main].through(&chosen.plans[main], index).next()?;
        let mut classes: Vec<_> = served.iter().map(|&at| class_of(at)).collect();
        classes.dedup_by(|a, b| std::ptr::eq(*a, *b));

        let is_served =
            |&at: &usize| classes.iter().any(|&class| std::ptr::eq(class, class_of(at)));
        let all: Vec<usize> = (0..planners.len()).filter(is_served).collect();
        let calls: f64 = classes.iter().map(|class| class.query.calls.max(1) as f64).sum();
        let mean = |rows: &dyn Fn(usize) -> Option<f64>| {
            let total = all.iter().map(|&at| Some(rows(at)? * planners[at].calls));
            Some((total.sum::<Option<f64>>()? / calls).max(1.0))
        };
        let before = |at: usize| match &planners[at] {
            planner if planner.is_guessed() => planner.examined.logged.examined,
            planner => Some(planner.as_explained().rows.max(chooser.today.plans[at].rows)),
        };
        let after = |at: usize| (!planners[at].is_guessed()).then(|| chosen.plans[at].rows);
        let is_sized = counted.table.statistics.is_some()
            || served.iter().any(|&at| !planners[at].examined.plan.is_empty());
        let steps = served.iter().flat_map(|&at| planners[at].through(&chosen.plans[at], index));
        let read = classes.iter().flat_map(|class| class.samples()).flat_map(|it| &it.tables);
        let read = read.filter(|(_, table)| index.is_on(table)).map(|(_, table)| (&**table, false));
        Some(Addition {
            copies: steps.map(|(_, counted)| (counted.table, true)).chain(read).collect(),
            index: NewIndex { table: counted.table, ..index.clone() },
            lure: lure(&planners[main], step, index),
            logged_writes: chooser.charges.logged_writes(counted.table, &index.key),
            main: (planners[main].clone(), step.clone()),
            databases: classes.iter().flat_map(|class| databases(class, index)).collect(),
            rows_before: mean(&before),
            rows_after: mean(&after),
            size_bytes: is_sized.then(|| chooser.charges.size_bytes(counted.table, &index.key)),
            load: served.iter().map(removed).sum(),
            classes,
        })
    };
    let mut additions: Vec<_> = chosen.indexes().zip(&without).filter_map(addition).collect();
    additions.sort_by(|a, b| b.load.total_cmp(&a.load));
    additions
}

/// For an UPDATE or a DELETE the server takes the index that seeks the furthest, whatever the order.
fn lure<'a>(planner: &Planner<'a>, step: &Step, new: &NewIndex) -> Option<&'a Index> {
    let counted = planner.reads[step.node]?;
    let entries = |key| counted.matching(counted.fit(key, step.among).sought);
    let is_for_order = planner.examined.statement.changes_rows && step.sorts == Some(false);
    let indexes = counted.table.usable_indexes().filter(|(index, _)| counted.read.may_use(index));
    let mut lures = indexes.filter(|(index, key)| {
        is_for_order && Some(*index) != new.widens && entries(key) < entries(&new.key)
    });
    lures.next().map(|(index, _)| index)
}

/// A table that a class names without a database is another one in each database that it runs in.
fn databases<'a>(class: &'a ExaminedClass, index: &NewIndex) -> Vec<&'a str> {
    let mut found = Vec::new();
    let named = class.samples().flat_map(|sample| &sample.tables);
    for (name, table) in named.filter(|(_, table)| index.is_on(table)) {
        found.push(table.database.as_str());
        if name.database.is_none() {
            found.extend(class.query.databases.iter().map(|(database, _)| database.as_str()));
        }
    }
    found
}

impl Addition<'_> {
    /// Whether a tenant's copy of its table should get it. Samples tell for the copies that are
    /// like theirs: one with other indexes may do well enough without it.
    pub fn is_wanted_in(&self, copy: &Table) -> bool {
        let NewIndex { key, expression, widens, .. } = &self.index;
        let has_key = || copy.usable_indexes().any(|(_, own)| own.starts_with(key));
        match self.copies.iter().find(|(table, _)| table.is_like(copy)) {
            Some(&(_, gains)) => gains,
            None => {
                self.index.is_on(copy)
                    && (expression.is_some() || !has_key())
                    && widens.is_none_or(|old| copy.indexes.contains(old))
            }
        }
    }

    pub fn serves(&self, class: &ExaminedClass) -> bool {
        self.classes.iter().any(|&served| std::ptr::eq(served.query, class.query))
    }
}
