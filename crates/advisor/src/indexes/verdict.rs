//! The one outcome of a class, with its typed reason.

use super::choose::{Chooser, IndexSet, MAX_NEW_INDEXES};
use super::{ExaminedClass, Rewording};
use crate::catalog::{Index, Table};
use crate::cost::{CountedRead, Hindrance, Plan, Planner, Step, clearly_cheaper, hindrances};
use crate::evidence::{Cheap, Examined, Standing, Unanalysed};
use crate::sql::LimitClause;

/// A query that reads fewer rows has nothing to fix, whatever it does with them.
const FEW_ROWS: f64 = 500.0;

pub(crate) enum Verdict<'a> {
    /// By the additions that name it, by another wording, or by both. The best wording is first.
    Cured(Vec<Rewording<'a>>),
    WellServed(&'a Examined, Service<'a>),
    NoCure(Barrier<'a>),
    NotAnalysed(&'a Unanalysed),
}

pub(crate) enum Service<'a> {
    Cheap(Cheap),
    /// The rows are `None` where they were not counted.
    Through(Option<&'a Index>, Option<f64>),
}

pub(crate) enum Barrier<'a> {
    /// An index would help, and does not pay for its space and writes.
    NotWorthIt,
    OverBudget,
    /// Its time went to waits for locks, and its own work is trivial.
    Waited,
    /// An index would help, and this table has as many new ones as a run advises.
    IndexLimit(&'a Table),
    NotAlterable(&'a Table),
    Hinted(&'a Table),
    /// Much is read in a view, which has no part in the model.
    View(&'a str),
    Hindered(Vec<Hindrance<'a>>),
    /// The server does not take an index that would need only this many rows.
    PassedOver(&'a Index, f64),
    /// Even through the best index, the query needs this many rows.
    ManyRows(Option<&'a Index>, Option<f64>),
    /// The rows come in order already, and most of those that are read are skipped.
    Offset,
    NoFilter(&'a Table),
    /// Each condition on the table involves another table or a subquery, and is no equality.
    AcrossTables(&'a Table),
    NothingToSeek,
    OnlyTogether,
    /// The share of the table that the logged values keep, if it was counted.
    Unselective(&'a Table, Option<f64>),
}

/// For a class with no sample that could gain.
pub(super) fn unplanned<'a>(class: &'a ExaminedClass) -> Verdict<'a> {
    match class.sample.as_ref().map(|sample| (sample, &sample.standing)) {
        Err(cause) | Ok((_, Standing::Failed(cause))) => Verdict::NotAnalysed(cause),
        Ok((sample, Standing::Cheap(cheap))) => Verdict::WellServed(sample, Service::Cheap(*cheap)),
        Ok((sample, _)) => Verdict::WellServed(sample, Service::Through(None, None)),
    }
}

/// For a class that has only waited.
pub(super) fn waited<'a>(class: &'a ExaminedClass) -> Verdict<'a> {
    match unplanned(class) {
        Verdict::WellServed(..) => Verdict::NoCure(Barrier::Waited),
        other => other,
    }
}

/// For a class that no change serves. `at` is the planner of its heaviest sample.
pub(super) fn uncured<'a>(
    chooser: &Chooser<'_, 'a>,
    chosen: &IndexSet<'a>,
    at: usize,
    budget: u64,
) -> Verdict<'a> {
    let (planner, plan) = (&chooser.planners[at], &*chosen.plans[at]);
    let (examined, ideal) = (planner.examined, chooser.ideal(chosen, at));
    if ideal.plans[at].clearly_beats(plan) {
        let mut tables = ideal.indexes().map(|new| new.table);
        let full = tables.find(|table| ideal.count_on(table) > MAX_NEW_INDEXES);
        let unpaid = if ideal.bytes() > budget { Barrier::OverBudget } else { Barrier::NotWorthIt };
        return Verdict::NoCure(full.map_or(unpaid, Barrier::IndexLimit));
    }
    let hindrances = hindrances(examined);
    if !hindrances.is_empty() {
        return Verdict::NoCure(Barrier::Hindered(hindrances));
    }
    let is_in_view = |row| examined.table_of(row).is_none() && row.rows >= Some(Table::TINY_ROWS);
    if let Some(view) = examined.model.unknown_tables.first()
        && examined.plan.iter().any(is_in_view)
    {
        return Verdict::NoCure(Barrier::View(view));
    }
    let heaviest = plan.steps.iter().max_by(|a, b| a.cost.total_cmp(&b.cost));
    let Some((step, counted)) = heaviest.and_then(|step| Some((step, planner.reads[step.node]?)))
    else {
        return Verdict::WellServed(examined, Service::Cheap(Cheap::NoTable));
    };
    match barrier(planner, plan, step, counted) {
        Some(barrier) => Verdict::NoCure(barrier),
        None => {
            let rows = (!planner.is_guessed()).then_some(plan.rows);
            Verdict::WellServed(examined, Service::Through(counted.index_of(&step.path), rows))
        }
    }
}

/// `step` is the costliest of the best plan that is to be had.
fn barrier<'a>(
    planner: &Planner<'a>,
    plan: &Plan,
    step: &Step,
    counted: CountedRead<'a>,
) -> Option<Barrier<'a>> {
    let CountedRead { table, read, counts, .. } = counted;
    let (index, explained) = (counted.index_of(&step.path), planner.as_explained());
    if let Some((_, index, forced)) = planner.passed_over()
        && clearly_cheaper(2.0 * forced.cost, explained.cost)
    {
        return Some(Barrier::PassedOver(index, forced.rows));
    }
    let skipped =
        LimitClause::of(&planner.examined.statement).map_or(0, |limit| limit.offset) as f64;
    if plan.sorted_steps() == 0 && skipped >= FEW_ROWS.max(plan.rows / 4.0) {
        return Some(Barrier::Offset);
    }
    let rows = if planner.is_guessed() { plan.rows } else { planner.today().rows };
    let reads_most = step.rows * 2.0 > counts.rows as f64 && !step.path.linked;
    let returns_them = !reads_most && plan.sorted_steps() == 0 && rows <= 2.0 * plan.found;
    if rows < FEW_ROWS || returns_them {
        return None;
    }
    let model = &planner.examined.model;
    let is_joined_otherwise =
        model.block_of(step.node).is_some_and(|at| model.blocks[at].uncounted > 0);
    let sought = read.seeks(read.filter).map(|(at, _)| at).collect();
    let kept = counts.matching(if read.branches.is_empty() { sought } else { read.filter });
    let share = kept / counts.rows.max(1) as f64;
    Some(if !table.is_alterable() {
        Barrier::NotAlterable(table)
    } else if !read.takes_new_indexes() {
        Barrier::Hinted(table)
    } else if !reads_most {
        Barrier::ManyRows(index, (!planner.is_guessed()).then_some(rows))
    } else if read.filter.is_empty() && is_joined_otherwise {
        Barrier::AcrossTables(table)
    } else if read.filter.is_empty() {
        Barrier::NoFilter(table)
    } else if read.seeks(read.filter).next().is_none() && read.branches.is_empty() {
        Barrier::NothingToSeek
    } else if planner.is_guessed() {
        Barrier::Unselective(table, None)
    } else if share < 0.1 {
        Barrier::OnlyTogether
    } else {
        Barrier::Unselective(table, Some(share))
    })
}
