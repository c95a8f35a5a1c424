//! Finds the plan of one query over a given set of indexes. Today's join order is not trusted,
//! since a new index can change it.

mod subqueries;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::path::{Path, SORT};
use super::{CountedRead, NewIndex, Plan, Planner, Step};
use crate::catalog::Product;
use crate::query::{Block, Conditions, JoinValue, Nodes, QueryModel, members};
use crate::sql::LimitClause;

/// The descent of an index, for each lookup.
const DIVE: f64 = 1.0;
/// The comparison of two rows in a join buffer that is not hashed.
const COMPARE: f64 = 0.05;
/// The share of rows that a condition across tables is taken to keep.
const UNCOUNTED: f64 = 0.5;
/// The size of a view, a table function or one round of a recursion.
const OPAQUE_ROWS: f64 = 100.0;
/// Up to this many tables, every order is tried. Beyond, every first table and then the best next.
const MAX_EXHAUSTIVE: u32 = 3;
/// Servers order a join by the cost of all its rows, whatever its LIMIT. An order that would stop
/// early is counted on only if it comes this close to the cheapest.
const NEAR_CHEAPEST: f64 = 2.0;
/// With no index to ask, MySQL takes an equality to keep a tenth of the rows, and MariaDB all of them.
/// Either misjudges a join whose tests keep one row in this many.
const MISJUDGED: f64 = 20.0;

type Paths = Rc<[Rc<Path>]>;

pub(super) struct PlanSearch<'s> {
    planner: &'s Planner<'s>,
    model: &'s QueryModel,
    added: Vec<&'s NewIndex<'s>>,
    /// Whether to keep to the server's own order of tables and choice of indexes.
    follows_server: bool,
    paths: RefCell<Vec<Vec<(Conditions, Paths)>>>,
    /// By block, the outer nodes that are known, and whether one row is enough.
    plans: RefCell<BTreeMap<(usize, Nodes, bool), Rc<Plan>>>,
}

/// A join that is under way.
#[derive(Clone)]
struct Partial {
    plan: Plan,
    /// The nodes that have been read.
    known: Nodes,
    /// A join buffer returns rows late and out of order.
    may_buffer: bool,
    /// How many times more rows there would be without the tests, on joined tables, that no index serves.
    unseen: f64,
}

/// What reading one more node adds to a join.
struct Joined {
    node: usize,
    step: Option<Step>,
    /// All that is not in the step.
    work: Plan,
    found: f64,
    unseen: f64,
}

impl<'s> PlanSearch<'s> {
    pub fn new(
        planner: &'s Planner<'s>,
        added: Vec<&'s NewIndex<'s>>,
        follows_server: bool,
    ) -> Self {
        let model = &planner.examined.model;
        let paths = RefCell::new(vec![Vec::new(); model.nodes.len()]);
        Self { planner, model, added, follows_server, paths, plans: RefCell::default() }
    }

    pub fn run(&self) -> Plan {
        let mut plan = self.arms(&self.model.arms, 0, false);
        // A union with an order gathers all its rows, however few its LIMIT lets out.
        let tokens = &self.planner.examined.statement.tokens;
        if self.model.arms.len() > 1
            && let Some(union) = self.model.union(tokens)
            && !union.order.is_empty()
        {
            plan.cost += plan.found * SORT;
            let limit = LimitClause::read(union.limit);
            plan.found = limit.map_or(plan.found, |limit| plan.found.min(limit.rows as f64));
        }
        plan
    }

    fn arms(&self, arms: &[usize], known: Nodes, first_only: bool) -> Plan {
        let mut all = Plan::default();
        for &arm in arms {
            let earlier = self.plans.borrow().get(&(arm, known, first_only)).cloned();
            let plan = earlier.unwrap_or_else(|| Rc::new(self.block(arm, known, first_only)));
            all.add(&plan, 1.0);
            all.found += plan.found;
            self.plans.borrow_mut().insert((arm, known, first_only), plan);
        }
        all
    }

    /// One run of a block. `known` are the outer nodes whose values are known.
    fn block(&self, block: usize, known: Nodes, first_only: bool) -> Plan {
        let (nodes, block) = (&self.model.nodes, &self.model.blocks[block]);
        let plan = Plan { found: 1.0, ..Plan::default() };
        let mut start = Partial { plan, known, may_buffer: true, unseen: 1.0 };
        // A table that gives one row is read first, and leaves the order of the rest intact.
        while let Some(node) = self.ready(block, start.known).find(|&node| {
            nodes[node].read.as_ref().is_some_and(|read| read.is_unique(read.given(start.known)))
        }) {
            start = self.join(start, node, None);
        }
        let leads = self.ready(block, start.known);
        let led: Vec<_> = leads.map(|lead| self.led_by(block, &start, lead, first_only)).collect();
        let cheapest = led.iter().map(|(whole, _)| *whole).fold(f64::INFINITY, f64::min);
        let likely = led.into_iter().filter(|(whole, _)| *whole <= cheapest * NEAR_CHEAPEST);
        let best = likely.map(|(_, plan)| plan).min_by(|a, b| a.cost.total_cmp(&b.cost));
        let mut plan = best.unwrap_or_else(|| self.finish(block, start));

        let found = plan.found.min(block.limit.map_or(f64::INFINITY, |rows| rows as f64));
        plan.found = (found - block.offset as f64).max(found.min(1.0));
        for subquery in block.subqueries.iter().filter(|subquery| subquery.in_output) {
            self.run_subquery(subquery, plan.found.max(1.0), &mut plan);
        }
        for node in members(block.nodes).filter(|&node| !nodes[node].lateral) {
            let filled = self.arms(&nodes[node].arms, known, false);
            plan.add(&filled, 1.0);
            plan.cost += filled.found * SORT;
        }
        plan
    }

    /// The best plan that starts with `lead`, and the least that such a plan costs to its end.
    fn led_by(&self, block: &Block, start: &Partial, lead: usize, first_only: bool) -> (f64, Plan) {
        let first = start.plan.steps.len();
        let mut best = self.finish(block, self.join(start.clone(), lead, None));
        let Some(counted) = self.planner.reads[lead] else { return (best.expected(), best) };
        let (output, among) = (&counted.read.output, counted.read.given(start.known));
        if block.sorts {
            best.cost += best.found * SORT;
            best.steps[first].sorts = Some(true);
        }
        let mut whole = best.expected();
        let first_only = first_only && !block.sorts && !output.totals;
        // Servers find MIN and MAX by one dive only for constants.
        let dives = !output.totals || among == counted.read.filter;
        let wanted = if first_only {
            Some(1)
        } else if dives {
            output.stop_after
        } else {
            None
        };
        let groups = output.grouped.then(|| {
            counted.counts.groups(counted.read.filter).unwrap_or_else(|| counted.matching(among))
        });
        let paths = self.paths(lead, among);
        let keeps_order = |path: &&Rc<Path>| {
            first_only
                || (block.sorts || wanted.is_some())
                    && self.is_read_in_order(block, lead, &paths, path)
        };
        // The server chooses by what it expects, and so can take a walk that the log shows to be long.
        let mut expected = best.cost;
        for path in paths.iter().filter(keeps_order) {
            let unbuffered = Partial { may_buffer: false, ..start.clone() };
            let all = self.finish(block, self.join(unbuffered, lead, Some(path)));
            whole = whole.min(all.expected());
            // The wanted rows are taken to be spread evenly over the entries.
            let found = all.found.min(groups.unwrap_or(f64::INFINITY)).max(1.0);
            let even = wanted.map_or(1.0, |wanted| wanted as f64 / found);
            let mut plan = Plan { found: all.found, ..Plan::default() };
            plan.add(&all, even.max(path.walk / path.rows.max(1.0)).min(1.0));
            plan.steps[first].sorts = block.sorts.then_some(false);
            let hoped = if self.trusts_walk(&counted, &best, first) {
                all.cost * even.min(1.0)
            } else {
                plan.cost
            };
            if hoped < expected {
                (best, expected) = (plan, hoped);
            }
        }
        // MariaDB reads such a key from the end of its equalities, and prefers it to a better one.
        // See fixtures/workloads/laravel_helpdesk.
        if wanted.is_some() && self.planner.server.product == Product::MariaDb {
            let new = paths.iter().filter(|path| self.is_new(path));
            let overshoot = new.map(|path| path.overshoot).fold(0.0, f64::max);
            (best.cost, best.rows) = (best.cost + overshoot, best.rows + overshoot);
        }
        best.found = best.found.min(groups.unwrap_or(f64::INFINITY));
        (whole, best)
    }

    /// Whether the server would weigh a walk in order against the best plan so far, which sorts,
    /// by its belief that the matching rows are spread evenly.
    fn trusts_walk(&self, counted: &CountedRead, best: &Plan, lead: usize) -> bool {
        counted.row.is_some() && best.steps[lead].sorts == Some(true)
    }

    fn is_read_in_order(&self, block: &Block, lead: usize, paths: &Paths, path: &Path) -> bool {
        let plan = &self.planner.examined.plan;
        if let Some(row) = self.planner.reads[lead].and_then(|counted| counted.row)
            && self.follows_server
        {
            // A loose scan fills a temporary table only where its block is a derived table.
            return row.says("group-by") || !row.sorts(plan);
        }
        let sorts_join =
            block.nodes.count_ones() > 1 && plan.iter().any(|row| row.says("filesort"));
        let is_forced = self.planner.forced.is_some_and(|(node, _)| node == lead);
        // The server has seen the existing indexes, and still chose to sort. It would pass over a
        // new one too, unless that costs less than any of them that has the order.
        let is_tempting = || {
            let mut passed_over = paths.iter().filter(|old| old.ordered && !self.is_new(old));
            self.is_new(path) && passed_over.all(|old| path.cost < old.cost)
        };
        path.ordered && (!sorts_join || is_forced || is_tempting())
    }

    fn is_new(&self, path: &Path) -> bool {
        path.keys.iter().any(|key| self.added.iter().any(|new| new.key == *key))
    }

    /// Joins the rest of a block, and tests what only the joined rows can be tested for.
    fn finish(&self, block: &Block, partial: Partial) -> Plan {
        let mut plan = self.complete(block, partial).plan;
        let joined = plan.found;
        for subquery in block.subqueries.iter().filter(|subquery| !subquery.in_output) {
            // The tables that come after its own may leave few rows, but it has run for all by then.
            let mut own = plan.steps.iter().filter(|step| block.nodes >> step.node & 1 == 1);
            let last = own.rfind(|step| subquery.tested_after >> step.node & 1 == 1);
            let dropped_later = last.map_or(1.0, |step| step.found / joined.max(1.0)).max(1.0);
            self.run_subquery(subquery, plan.found.max(1.0) * dropped_later, &mut plan);
        }
        plan.found *= UNCOUNTED.powi(block.uncounted);
        plan
    }

    fn complete(&self, block: &Block, mut partial: Partial) -> Partial {
        if block.nodes.count_ones() <= MAX_EXHAUSTIVE {
            let next = self.joinable(block, partial.known);
            let completed =
                next.map(|at| self.complete(block, self.join(partial.clone(), at, None)));
            return completed
                .min_by(|a, b| a.plan.expected().total_cmp(&b.plan.expected()))
                .unwrap_or(partial);
        }
        let outlook = |next: &Joined| {
            next.work.expected()
                + next.step.as_ref().map_or(0.0, |step| step.cost)
                + next.found * 2.0 * DIVE
        };
        while let Some(next) = (self.joinable(block, partial.known))
            .map(|node| self.joined(&partial, node, None))
            .min_by(|a, b| outlook(a).total_cmp(&outlook(b)))
        {
            partial.add(next);
        }
        partial
    }

    /// Those of the ready nodes that an equality joins to what has been read, if there are any. A
    /// product of two small tables can look cheap, but servers do not count on one.
    fn joinable(&self, block: &Block, known: Nodes) -> impl Iterator<Item = usize> + use<> {
        let (mut ready, mut joined): (Nodes, Nodes) = (0, 0);
        for node in self.ready(block, known) {
            let read = self.model.nodes[node].read.as_ref();
            let is_joined = read.is_none_or(|read| read.given(known) != read.filter);
            ready |= 1 << node;
            joined |= Nodes::from(is_joined) << node;
        }
        members(if joined == 0 { ready } else { joined })
    }

    /// The nodes that may come next.
    fn ready(&self, block: &Block, known: Nodes) -> impl Iterator<Item = usize> + use<> {
        let (nodes, open) = (&self.model.nodes, block.nodes & !known);
        let waits = self.planner.plans_write_otherwise()
            && members(open).any(|node| nodes[node].semijoin == 0);
        let is_ready =
            |&node: &usize| nodes[node].after & open == 0 && !(waits && nodes[node].semijoin != 0);
        let ready = members(open).filter(is_ready).fold(0, |ready, node| ready | 1 << node);
        if self.follows_server {
            let positions = members(ready).map(|at| Some((self.planner.examined.turn_of(at)?, at)));
            if let Some(Some((_, next))) = positions.min() {
                return members(1 << next);
            }
        }
        members(ready)
    }

    fn join(&self, mut partial: Partial, node: usize, path: Option<&Rc<Path>>) -> Partial {
        partial.add(self.joined(&partial, node, path));
        partial
    }

    /// Reads one more node, through `path` or else the way that the server would take.
    fn joined(&self, partial: &Partial, at: usize, path: Option<&Rc<Path>>) -> Joined {
        let node = &self.model.nodes[at];
        // Logged values go stale, and a lookup that finds nothing today must still be served.
        let loops = partial.plan.found.max(1.0);
        let (mut step, mut work, mut unseen) = (None, Plan::default(), 1.0);
        let fan_out = if let Some(counted) = &self.planner.reads[at] {
            let fan_out = self.fan_out(counted, at, partial.known);
            let step = step.insert(self.step(counted, at, partial, path));
            let only_tests = step.among != counted.read.filter
                && self.ends_test(node.semijoin, partial.known | 1 << at);
            if only_tests && !step.buffered && fan_out > 1.0 {
                (step.cost, step.rows) = (step.cost / fan_out + loops * DIVE, step.rows / fan_out);
            }
            if step.buffered && node.semijoin == 0 && self.planner.server.has_hash_joins() {
                work.feared = loops * self.fan_out(counted, at, 0) * COMPARE;
            }
            if step.among != counted.read.filter && !only_tests && !node.optional {
                unseen = (step.path.rows * loops / (fan_out * loops).max(1.0)).max(1.0);
            }
            if only_tests { fan_out.min(1.0) } else { fan_out }
        } else {
            let filled = self.arms(&node.arms, if node.lateral { !0 } else { 0 }, false);
            let size = if node.arms.is_empty() { OPAQUE_ROWS } else { filled.found };
            if node.lateral {
                work.add(&filled, loops);
            }
            // The server gives a derived table a key for its join.
            let keyed = node.sources.iter().any(|source| source.needs & !partial.known == 0);
            let share = self.source_share(&node.sources, partial.known);
            let fan_out = if keyed { (size * share).min(1.0) } else { size };
            work.cost += loops * (DIVE + fan_out);
            work.rows += loops * fan_out.max(1.0);
            fan_out
        };
        let fan_out = if node.optional { fan_out.max(1.0) } else { fan_out };
        Joined { node: at, step, work, found: (loops * fan_out).min(1e18), unseen }
    }

    fn fan_out(&self, counted: &CountedRead, node: usize, known: Nodes) -> f64 {
        let sources = counted.read.conditions.iter().flat_map(|link| &link.sources);
        let known = known & sources.fold(0, |needed, source| needed | source.needs);
        *self.planner.fan_outs.borrow_mut().entry((node, known)).or_insert_with(|| {
            if counted.counts.favours_popular {
                return counted.matching(counted.read.given(known));
            }
            // The side with more values has some that find no match.
            counted.matching_by(counted.read.given(known), |link, own| {
                self.source_share(&counted.read.conditions[link].sources, known).min(own)
            })
        })
    }

    /// Whether a semijoin and all that it is joined to have been read, so that one match is enough.
    fn ends_test(&self, semijoin: Nodes, known: Nodes) -> bool {
        let reads = members(semijoin).filter_map(|at| self.model.nodes[at].read.as_ref());
        let sources = reads.flat_map(|read| &read.conditions).flat_map(|link| &link.sources);
        semijoin != 0 && sources.fold(semijoin, |all, source| all | source.needs) & !known == 0
    }

    fn step(
        &self,
        counted: &CountedRead,
        node: usize,
        partial: &Partial,
        path: Option<&Rc<Path>>,
    ) -> Step {
        let (among, loops) = (counted.read.given(partial.known), partial.plan.found.max(1.0));
        let path = path.cloned().unwrap_or_else(|| self.likely_path(counted, node, partial));
        let (cost, rows) = (loops * (DIVE + path.cost), loops * path.rows.max(1.0));
        let looped =
            Step { node, among, path, cost, rows, found: 0.0, sorts: None, buffered: false };
        let runs_again = self.planner.plans_write_otherwise();
        if looped.path.linked || !partial.may_buffer || loops <= 1.0 || runs_again {
            return looped;
        }
        let kept = self.fan_out(counted, node, 0);
        let hashes = self.planner.server.has_hash_joins() || self.model.nodes[node].semijoin != 0;
        let matching = if hashes { loops + kept } else { loops * kept * COMPARE };
        // Each comparison counts as a row, so that the index which spares them is seen to gain.
        let (cost, rows) = (looped.path.cost + matching, looped.path.rows + matching);
        if cost < looped.cost { Step { cost, rows, buffered: true, ..looped } } else { looped }
    }

    /// The cheapest path, of which there is always one. A new index is not counted on where the server
    /// expects so many lookups that it would rather start the join elsewhere.
    fn likely_path(&self, counted: &CountedRead, node: usize, partial: &Partial) -> Rc<Path> {
        let may_lead = self.model.nodes[node].after == 0 && self.model.nodes[node].semijoin == 0;
        let is_shunned = |path: &Path| {
            may_lead
                && partial.unseen >= MISJUDGED
                && partial.plan.found * partial.unseen * path.cost > counted.counts.rows as f64
                && self.is_new(path)
        };
        let paths = self.paths(node, counted.read.given(partial.known));
        let cost = |path: &Path| if is_shunned(path) { f64::INFINITY } else { path.cost };
        let best = paths.iter().min_by(|a, b| cost(a).total_cmp(&cost(b)));
        best.cloned().unwrap_or_default()
    }

    /// The share of rows that one value keeps, going by the source that has the most values.
    fn source_share(&self, sources: &[JoinValue], known: Nodes) -> f64 {
        let known = sources.iter().filter(|source| source.needs & !known == 0);
        let share = |source: &JoinValue| {
            let from = source.column?;
            Some(self.planner.reads[from.node]?.value_share(from.column?))
        };
        known.filter_map(share).fold(1.0, f64::min)
    }

    fn paths(&self, node: usize, among: Conditions) -> Paths {
        let known = &mut self.paths.borrow_mut()[node];
        if let Some((_, paths)) = known.iter().find(|(given, _)| *given == among) {
            return paths.clone();
        }
        let paths = self.planner.reads[node].iter().flat_map(|counted| {
            let added = self.added.iter().filter(|new| new.may_serve(counted.read));
            let added: Vec<&NewIndex> = added.copied().collect();
            let explained = if self.follows_server { counted.explained(among) } else { None };
            let mut paths =
                explained.map_or_else(|| counted.paths(&added, among), |path| vec![path]);
            if let Some((_, key)) = self.planner.forced.filter(|forced| forced.0 == node) {
                paths.retain(|path| path.keys == [key]);
            }
            paths
        });
        let paths: Paths = paths.map(Rc::new).collect();
        known.push((among, paths.clone()));
        paths
    }
}

impl Partial {
    fn add(&mut self, next: Joined) {
        self.known |= 1 << next.node;
        self.plan.add(&next.work, 1.0);
        next.step.into_iter().for_each(|step| self.plan.push(Step { found: next.found, ..step }));
        self.plan.found = next.found;
        self.unseen *= next.unseen;
    }
}
