//! Decides for a whole workload: the indexes to add, the wording that each class should use, and so
//! the one outcome of each class.

mod addition;
mod candidates;
pub(crate) mod charge;
mod choose;
mod class;
pub(crate) mod redundant;
pub(crate) mod unused;
mod verdict;
mod wording;

pub(crate) use addition::Addition;
pub(crate) use choose::MAX_NEW_INDEXES;
pub(crate) use class::ExaminedClass;
pub(crate) use verdict::{Barrier, Service, Verdict};
pub(crate) use wording::Rewording;

use self::charge::{Charges, Write};
use self::choose::Chooser;
use crate::catalog::{KeyPart, Server, Table};
use crate::cost::{NewIndex, Planner};

pub(crate) struct Decision<'a> {
    /// Those that pay with the application as it is. The one that removes the most load is first.
    pub additions: Vec<Addition<'a>>,
    /// One for each class.
    pub verdicts: Vec<Verdict<'a>>,
    /// The keys that the queries would go through afterwards.
    pub used_keys: Vec<(&'a Table, Vec<KeyPart>)>,
    /// Whether the search ended at its limit.
    pub is_cut_short: bool,
}

pub(crate) fn decide<'a>(classes: &'a [ExaminedClass<'a>], server: &'a Server) -> Decision<'a> {
    let planned = classes.iter().enumerate().flat_map(|(at, class)| {
        class.planners(server).into_iter().map(move |planner| (at, planner))
    });
    let (owners, planners): (Vec<usize>, Vec<Planner>) = planned.unzip();
    let writes: Vec<_> = classes.iter().filter_map(|class| Write::of(class.query)).collect();
    let chooser = Chooser::new(Charges { writes: &writes, planners: &planners });
    let chosen = chooser.choose();
    let additions = addition::describe(&chooser, &chosen, |planner| &classes[owners[planner]]);

    let added: Vec<NewIndex> = chosen.indexes().cloned().collect();
    let mut search =
        wording::WordingSearch { server, writes: &writes, added: &added, needed: Vec::new() };
    let verdict = |(at, class): (usize, &'a ExaminedClass<'a>)| {
        let own = owners.partition_point(|&owner| owner < at)
            ..owners.partition_point(|&owner| owner <= at);
        let rewording = search.best(class);
        let is_indexed = additions.iter().any(|addition| addition.serves(class));
        if is_indexed || rewording.is_some() {
            return Verdict::Cured(rewording);
        }
        let load = |&at: &usize| planners[at].calls * chosen.plans[at].cost;
        match own.max_by(|a, b| load(a).total_cmp(&load(b))) {
            Some(heaviest) => verdict::uncured(&chooser, &chosen, heaviest),
            None => verdict::unplanned(class),
        }
    };
    let mut verdicts: Vec<_> = classes.iter().enumerate().map(verdict).collect();
    for verdict in &mut verdicts {
        if let Verdict::Cured(Some(rewording)) = verdict {
            search.name_all_classes(rewording);
        }
    }

    let mut used_keys = Vec::new();
    for (planner, plan) in planners.iter().zip(&chosen.plans) {
        for (step, counted) in plan.steps.iter().filter_map(|s| Some((s, planner.reads[s.node]?))) {
            used_keys.extend(step.path.keys.iter().map(|key| (counted.table, key.clone())));
        }
    }
    Decision { additions, verdicts, used_keys, is_cut_short: chooser.is_cut_short() }
}
