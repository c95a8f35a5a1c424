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

use std::collections::BTreeSet;
use std::rc::Rc;

pub(crate) use addition::Addition;
pub(crate) use choose::MAX_NEW_INDEXES;
pub(crate) use class::{Elsewhere, ExaminedClass};
pub(crate) use verdict::{Barrier, Service, Verdict};
pub(crate) use wording::Rewording;

use self::charge::{Charges, Write};
use self::choose::Chooser;
use self::wording::WordingSearch;
use crate::catalog::{KeyPart, Server, Table};
use crate::cost::{NewIndex, Planner};

pub(crate) struct Decision<'a> {
    /// Those that pay with the application as it is. The one that removes the most load is first.
    pub additions: Vec<Addition<'a>>,
    /// One for each class.
    pub verdicts: Vec<Verdict<'a>>,
    /// The keys that the queries would go through afterwards.
    pub used_keys: Vec<(&'a Table, Vec<KeyPart>)>,
    /// What the budget left out, and would gain the most.
    pub next: Vec<Addition<'a>>,
    /// Whether the search ended at its limit.
    pub is_cut_short: bool,
}

pub(crate) fn decide<'a>(
    classes: &'a [ExaminedClass<'a>],
    server: &'a Server,
    budget_bytes: Option<u64>,
) -> Decision<'a> {
    let working = classes.iter().enumerate().filter(|(_, class)| !class.query.has_only_waited());
    let planned = working.flat_map(|(at, class)| {
        class.planners(server).into_iter().map(move |planner| (at, planner))
    });
    let (owners, planners): (Vec<usize>, Vec<Planner>) = planned.unzip();
    let writes: Vec<_> = classes.iter().filter_map(|class| Write::of(class.query)).collect();
    let chooser = Chooser::new(Charges { writes: &writes, planners: &planners });
    let (budget, class_of) =
        (budget_bytes.unwrap_or(u64::MAX), |planner: usize| &classes[owners[planner]]);
    let chosen = chooser.choose(budget);
    let added: Vec<NewIndex> = chosen.indexes().cloned().collect();
    let mut search =
        WordingSearch { server, writes: &writes, added: &added, needed: Vec::new(), budget };
    // An index that only eases queries which a rewrite cures outright is not worth its writes.
    let chosen = chooser.without(&chosen, |new| {
        let users = (0..planners.len()).filter(|&at| planners[at].uses(&chosen.plans[at], new));
        let users: BTreeSet<usize> = users.map(|at| owners[at]).collect();
        users.into_iter().all(|class| search.outdoes_indexes(&classes[class]))
    });
    let additions = addition::describe(&chooser, &chosen, class_of);

    let added: Vec<NewIndex> = chosen.indexes().cloned().collect();
    (search.added, search.budget) = (&added, budget - chosen.bytes());
    let verdict = |(at, class): (usize, &'a ExaminedClass<'a>)| {
        if class.query.has_only_waited() {
            return verdict::waited(class);
        }
        let own = owners.partition_point(|&owner| owner < at)
            ..owners.partition_point(|&owner| owner <= at);
        let rewordings = search.pick(class);
        let is_indexed = additions.iter().any(|addition| addition.serves(class));
        if is_indexed || !rewordings.is_empty() {
            return Verdict::Cured(rewordings);
        }
        let load = |&at: &usize| planners[at].calls * chosen.plans[at].cost;
        match own
            .filter(|&at| class.is_own(&planners[at]))
            .max_by(|a, b| load(a).total_cmp(&load(b)))
        {
            Some(heaviest) => verdict::uncured(&chooser, &chosen, heaviest, budget),
            None => verdict::unplanned(class),
        }
    };
    let mut verdicts: Vec<_> = classes.iter().enumerate().map(verdict).collect();
    for verdict in &mut verdicts {
        if let Verdict::Cured(rewordings) = verdict {
            rewordings.iter_mut().for_each(|rewording| search.name_all_classes(rewording));
        }
    }

    // A class that only waited asks for no index, and still needs those that it has.
    let waited = classes.iter().filter(|class| class.query.has_only_waited());
    let waited: Vec<_> = waited.flat_map(|class| class.planners(server)).collect();
    let unchanged: Vec<_> = waited.iter().map(|planner| Rc::new(planner.plan(&[]))).collect();
    let mut used_keys = Vec::new();
    for (planner, plan) in planners.iter().zip(&chosen.plans).chain(waited.iter().zip(&unchanged)) {
        for (step, counted) in plan.steps.iter().filter_map(|s| Some((s, planner.reads[s.node]?))) {
            used_keys.extend(step.path.keys.iter().map(|key| (counted.table, key.clone())));
        }
    }
    let larger =
        budget_bytes.and_then(|_| chooser.next_after(&chosen)).filter(|set| set.bytes() > budget);
    let mut next =
        larger.map(|set| addition::describe(&chooser, &set, class_of)).unwrap_or_default();
    next.retain(|next| !added.contains(&next.index));
    Decision { additions, verdicts, used_keys, next, is_cut_short: chooser.is_cut_short() }
}
