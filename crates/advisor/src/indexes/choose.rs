//! Picks one small set of indexes for the whole workload.

mod columns;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use super::candidates::Candidates;
use super::charge::Charges;
use crate::catalog::Table;
use crate::cost::{CLEAR_SAVING, NewIndex, Plan, Planner};

/// Every index slows every write, so a table gets no more than this many from one run.
pub(crate) const MAX_NEW_INDEXES: usize = 6;
/// An index that saves less than this on each call, a few milliseconds...
pub(super) const NOTICEABLE: f64 = 10_000.0;
/// ...must remove this share of the load that remains, and twice that if it alone has its table altered.
const MARGIN: f64 = 0.08;
/// The tables that may be joined in all the plans that are tried: a few seconds of work. After that
/// the set is completed, and no longer polished.
const MAX_WORK: u64 = 12_000_000;

/// A set of indexes, and what the workload would cost with it.
#[derive(Clone)]
pub(super) struct IndexSet<'a> {
    members: Vec<Rc<Candidate<'a>>>,
    /// One for each planner.
    pub plans: Vec<Rc<Plan>>,
    /// The cost of all calls, and the charges for the indexes.
    load: f64,
}

pub(super) struct Candidate<'a> {
    id: usize,
    pub index: NewIndex<'a>,
    charge: f64,
    bytes: u64,
    /// The positions of the planners that it may serve, in order.
    planners: Vec<usize>,
}

type Bundle<'a> = Vec<Rc<Candidate<'a>>>;
/// The position of a planner, and the ids of the candidates that may serve it.
type PlanKey = (usize, Vec<usize>);

pub(super) struct Chooser<'c, 'a> {
    pub planners: &'c [Planner<'a>],
    pub charges: Charges<'c, 'a>,
    singles: Bundle<'a>,
    /// For each planner, the indexes of its best plan.
    bundles: Vec<Bundle<'a>>,
    known: RefCell<Bundle<'a>>,
    plans: RefCell<HashMap<PlanKey, Rc<Plan>>>,
    work: Cell<u64>,
    /// The most bytes that a set may take.
    budget: Cell<u64>,
    /// With no new index.
    pub today: IndexSet<'a>,
}

impl<'c, 'a> Chooser<'c, 'a> {
    pub fn new(charges: Charges<'c, 'a>) -> Self {
        let planners = charges.planners;
        let plans: Vec<_> = planners.iter().map(|planner| Rc::new(planner.plan(&[]))).collect();
        let load =
            planners.iter().zip(&plans).map(|(planner, plan)| planner.calls * plan.cost).sum();
        let today = IndexSet { members: Vec::new(), plans, load };
        let (singles, bundles, known, plans, work) = Default::default();
        let budget = Cell::new(u64::MAX);
        let mut chooser =
            Self { planners, charges, singles, bundles, known, plans, work, budget, today };
        let Candidates { keys, bundles } = Candidates::of(planners);
        let all = |indexes: Vec<_>| indexes.into_iter().map(|new| chooser.candidate(new)).collect();
        (chooser.singles, chooser.bundles) = (all(keys), bundles.into_iter().map(all).collect());
        chooser
    }

    pub fn choose(&self, budget: u64) -> IndexSet<'a> {
        let free = self.polished(self.grown(self.today.clone(), |_| 1.0));
        if free.bytes() <= budget {
            return free;
        }
        // Small indexes that pay well can crowd out the one that matters, and the other way round.
        self.budget.set(budget);
        let sizes: [fn(&Candidate) -> f64; 2] = [|_| 1.0, |new| new.bytes.max(1) as f64];
        let sets = sizes.map(|size| self.polished(self.grown(self.today.clone(), size)));
        self.budget.set(u64::MAX);
        sets.into_iter().min_by(IndexSet::by_load).unwrap_or(free)
    }

    /// The set with whichever index, or bundle, would gain the most next.
    pub fn next_after(&self, set: &IndexSet<'a>) -> Option<IndexSet<'a>> {
        let gains =
            self.options().into_iter().filter_map(|new| Some((self.gain(set, new, |_| 1.0)?, new)));
        let (_, best) = gains.rev().max_by(|a, b| a.0.total_cmp(&b.0))?;
        Some(self.changed(set, &[], best))
    }

    /// The set without the indexes that `goes` picks.
    pub fn without(
        &self,
        set: &IndexSet<'a>,
        mut goes: impl FnMut(&NewIndex<'a>) -> bool,
    ) -> IndexSet<'a> {
        let out: Vec<_> = set.members.iter().filter(|member| goes(&member.index)).collect();
        self.changed(set, &out, &[])
    }

    fn options(&self) -> Vec<&[Rc<Candidate<'a>>]> {
        let singles = self.singles.iter().map(std::slice::from_ref);
        singles.chain(self.bundles.iter().map(Vec::as_slice)).collect()
    }

    fn allows(&self, set: &IndexSet) -> bool {
        let is_crowded = |new: &NewIndex| {
            let namesakes =
                set.indexes().filter(|other| other.is_on(new.table) && other.widens == new.widens);
            set.count_on(new.table) > MAX_NEW_INDEXES
                || new.widens.is_some() && namesakes.count() > 1
        };
        set.bytes() <= self.budget.get() && !set.indexes().any(is_crowded)
    }

    fn polished(&self, mut set: IndexSet<'a>) -> IndexSet<'a> {
        let tables: BTreeSet<_> = set.members.iter().map(|m| m.index.table.identity()).collect();
        // A swap lowers the load and the rest lower the count, so this ends.
        let mut is_settled = false;
        while !std::mem::replace(&mut is_settled, true) {
            for &table in &tables {
                while !self.is_cut_short()
                    && let Some(better) =
                        self.swapped(&set, table).or_else(|| self.shrunk(&set, table))
                {
                    (set, is_settled) = (better, false);
                }
            }
        }
        self.covered(self.narrowed(set))
    }

    pub fn is_cut_short(&self) -> bool {
        self.work.get() > MAX_WORK
    }

    /// The set with all the indexes that one planner would like.
    pub fn ideal(&self, set: &IndexSet<'a>, planner: usize) -> IndexSet<'a> {
        self.changed(set, &[], &self.bundles[planner])
    }

    /// For each member, the set without it.
    pub fn without_each(&self, set: &IndexSet<'a>) -> Vec<IndexSet<'a>> {
        set.members.iter().map(|member| self.changed(set, &[member], &[])).collect()
    }

    fn candidate(&self, index: NewIndex<'a>) -> Rc<Candidate<'a>> {
        let mut known = self.known.borrow_mut();
        if let Some(candidate) = known.iter().find(|candidate| candidate.index == index) {
            return candidate.clone();
        }
        let planners = (0..self.planners.len()).filter(|&at| self.planners[at].may_use(&index));
        let (id, charge, planners) = (known.len(), self.charges.of(&index), planners.collect());
        let bytes = self.charges.size_bytes(index.table, &index.key);
        known.push(Rc::new(Candidate { id, bytes, index, charge, planners }));
        known[id].clone()
    }

    /// The set without the members in `out`, and with those of `added`.
    fn changed(
        &self,
        set: &IndexSet<'a>,
        out: &[&Rc<Candidate<'a>>],
        added: &[Rc<Candidate<'a>>],
    ) -> IndexSet<'a> {
        let mut next = set.clone();
        next.members.retain(|member| out.iter().all(|out| out.id != member.id));
        let added: Vec<_> = added.iter().filter(|new| !next.has(new)).collect();
        next.members.extend(added.iter().copied().cloned());
        let affected = added.iter().chain(out).flat_map(|candidate| &candidate.planners);
        for &at in affected.collect::<BTreeSet<_>>() {
            let serving = next.members.iter().filter(|m| m.planners.binary_search(&at).is_ok());
            let (ids, indexes): (Vec<_>, Vec<_>) = serving.map(|m| (m.id, &m.index)).unzip();
            let plan = || {
                self.work.set(self.work.get() + (self.planners[at].reads.len() as u64).pow(3) / 2);
                Rc::new(self.planners[at].plan(&indexes))
            };
            next.plans[at] = self.plans.borrow_mut().entry((at, ids)).or_insert_with(plan).clone();
            self.work.set(self.work.get() + 10);
        }
        let calls =
            self.planners.iter().zip(&next.plans).map(|(planner, plan)| planner.calls * plan.cost);
        next.load = next.members.iter().map(|member| member.charge).chain(calls).sum();
        next
    }

    /// Keeps adding the index, or the bundle, that gains the most for its size. Gains are judged
    /// against the cost that remains: against the original cost, the first large win would hide
    /// every later one.
    fn grown(&self, mut set: IndexSet<'a>, size: fn(&Candidate) -> f64) -> IndexSet<'a> {
        let options = self.options();
        loop {
            // A gain seldom rises as the set grows, so only the greatest is worked out anew.
            let gain =
                |set: &IndexSet<'a>, at: usize| Some((self.gain(set, options[at], size)?, at));
            let mut gains: Vec<_> = (0..options.len()).filter_map(|at| gain(&set, at)).collect();
            if gains.is_empty() {
                return set;
            }
            // Among equals the first wins, which is the one that leads with the most selective column.
            let rank = |a: &(f64, usize), b: &(f64, usize)| a.0.total_cmp(&b.0).then(b.1.cmp(&a.1));
            gains.sort_by(rank);
            while let Some((_, at)) = gains.pop() {
                let Some(now) = gain(&set, at) else { continue };
                match gains.partition_point(|other| rank(other, &now).is_lt()) {
                    place if place == gains.len() => set = self.changed(&set, &[], options[at]),
                    place => gains.insert(place, now),
                }
            }
            if self.is_cut_short() {
                return set;
            }
        }
    }

    fn gain(
        &self,
        set: &IndexSet<'a>,
        added: &[Rc<Candidate<'a>>],
        size: fn(&Candidate) -> f64,
    ) -> Option<f64> {
        let larger = self.changed(set, &[], added);
        let size: f64 = larger.members[set.members.len()..].iter().map(|new| size(new)).sum();
        (larger.load < set.load && larger.clearly_beats(set) && self.allows(&larger))
            .then(|| (set.load - larger.load) / size)
    }

    /// Exchanges one index for another that serves the workload better, now that the rest are known.
    fn swapped(&self, set: &IndexSet<'a>, table: (&str, &str)) -> Option<IndexSet<'a>> {
        let swaps = set.on(table).flat_map(|old| {
            // One that gains a little in many places would be removed next, and leave neither.
            let without = self.changed(set, &[old], &[]);
            self.in_place_of(set, vec![old]).filter(move |swapped| swapped.clearly_beats(&without))
        });
        swaps.filter(|swapped| swapped.load < 0.99 * set.load).min_by(IndexSet::by_load)
    }

    /// Removes an index whose work the rest can do, or merges two into one.
    fn shrunk(&self, set: &IndexSet<'a>, table: (&str, &str)) -> Option<IndexSet<'a>> {
        let members: Vec<_> = set.on(table).collect();
        let margin = MARGIN * self.remaining_load(set) * if members.len() == 1 { 2.0 } else { 1.0 };
        let suffices = |smaller: &IndexSet| {
            !set.clearly_beats(smaller)
                || smaller.load < set.load + margin
                    && self.saving_per_call(set, smaller) < NOTICEABLE
        };

        let mut smaller: Vec<_> =
            members.iter().map(|&old| self.changed(set, &[old], &[])).collect();
        for (at, &a) in members.iter().enumerate() {
            for &b in &members[..at] {
                smaller.extend(self.in_place_of(set, vec![a, b]).filter(suffices));
            }
        }
        smaller.into_iter().filter(suffices).min_by(IndexSet::by_load)
    }

    /// It is the same whether the indexes are new or have been built, so that asking again after
    /// following the advice gives no more. A query that nothing cures counts only up to a limit.
    fn remaining_load(&self, set: &IndexSet) -> f64 {
        let plans =
            self.planners.iter().zip(&set.plans).filter(|(_, plan)| plan.cost > CLEAR_SAVING);
        plans.map(|(planner, plan)| planner.calls * plan.cost.min(NOTICEABLE)).sum()
    }

    /// The mean over the calls that cost less with the one set than with the other.
    fn saving_per_call(&self, set: &IndexSet, other: &IndexSet) -> f64 {
        let plans = self.planners.iter().zip(set.plans.iter().zip(&other.plans));
        let savings = plans.map(|(planner, (own, other))| (planner.calls, other.cost - own.cost));
        let (calls, saved) = savings
            .filter(|(_, saving)| *saving > 0.0)
            .fold((0.0, 0.0), |(all, saved), (calls, saving)| {
                (all + calls, saved + calls * saving)
            });
        saved / f64::max(calls, f64::MIN_POSITIVE)
    }

    fn in_place_of(
        &self,
        set: &IndexSet<'a>,
        out: Vec<&Rc<Candidate<'a>>>,
    ) -> impl Iterator<Item = IndexSet<'a>> {
        let table = out[0].index.table;
        let others = self.singles.iter().filter(move |new| new.index.is_on(table) && !set.has(new));
        others
            .map(move |new| self.changed(set, &out, std::slice::from_ref(new)))
            .filter(|set| self.allows(set))
    }
}

impl<'a> IndexSet<'a> {
    pub fn indexes(&self) -> impl Iterator<Item = &NewIndex<'a>> {
        self.members.iter().map(|member| &member.index)
    }

    pub fn bytes(&self) -> u64 {
        self.members.iter().fold(0, |bytes, member| bytes.saturating_add(member.bytes))
    }

    pub fn count_on(&self, table: &Table) -> usize {
        self.on(table.identity()).count()
    }

    fn on(&self, table: (&str, &str)) -> impl Iterator<Item = &Rc<Candidate<'a>>> {
        self.members.iter().filter(move |member| member.index.table.identity() == table)
    }

    fn has(&self, candidate: &Candidate) -> bool {
        self.members.iter().any(|member| member.id == candidate.id)
    }

    fn clearly_beats(&self, other: &IndexSet) -> bool {
        let mut plans = self.plans.iter().zip(&other.plans);
        plans.any(|(own, other)| !Rc::ptr_eq(own, other) && own.clearly_beats(other))
    }

    fn is_as_good_as(&self, other: &IndexSet) -> bool {
        self.plans.iter().zip(&other.plans).all(|(own, other)| {
            own.cost <= other.cost * 1.05 + 5.0 && own.sorted_steps() <= other.sorted_steps()
        })
    }

    /// Sums of the same terms in another order differ in their last digits, which must not decide.
    fn by_load(&self, other: &Self) -> std::cmp::Ordering {
        (self.load as f32).total_cmp(&(other.load as f32))
    }
}
