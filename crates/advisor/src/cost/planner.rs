//! Finds the route of one query over a given set of indexes. Today's join order is not trusted,
//! since a new index can change it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use crate::cost::path::{Demand, Path, SORT};
use crate::cost::plan::{Leg, Route};
use crate::indexes::candidates::NewKey;
use crate::query::{Block, Conditions, Nodes, Shape, Source, Subquery, members};
use crate::{KeyPart, PlanStep, Product, Query, Server};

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

/// A query with the evidence on each of its tables.
pub(crate) struct Router<'a> {
    pub query: &'a Query,
    pub shape: &'a Shape,
    /// One for each node. `None` for all but base tables.
    pub demands: Vec<Option<Demand<'a>>>,
    pub plan: &'a [PlanStep],
    /// Whether the counts are guesses.
    pub guessed: bool,
    pub server: Option<&'a Server>,
}

type Paths = Rc<[Rc<Path>]>;

struct Search<'s> {
    router: &'s Router<'s>,
    added: &'s [&'s NewKey<'s>],
    paths: RefCell<BTreeMap<(usize, Conditions), Paths>>,
    /// By block, the outer nodes that are known, and whether one row is enough.
    routes: RefCell<BTreeMap<(usize, Nodes, bool), Rc<Route>>>,
}

/// A join that is under way.
#[derive(Clone)]
struct Partial {
    route: Route,
    read: Nodes,
    /// A join buffer returns rows late and out of order.
    may_buffer: bool,
}

impl<'a> Router<'a> {
    pub fn route(&self, added: &[&NewKey]) -> Route {
        let search =
            Search { router: self, added, paths: RefCell::default(), routes: RefCell::default() };
        search.arms(&self.shape.arms, 0, false)
    }

    pub fn each_demand(&self) -> impl Iterator<Item = &Demand<'a>> {
        self.demands.iter().flatten()
    }

    pub fn calls(&self) -> f64 {
        self.query.calls.max(1) as f64
    }

    /// The legs of a route that go through a new key.
    pub fn through<'r>(
        &'r self,
        route: &'r Route,
        new: &'r NewKey,
    ) -> impl Iterator<Item = (&'r Leg, Demand<'a>)> {
        let legs = route.legs.iter().filter_map(|leg| Some((leg, self.demands[leg.node]?)));
        legs.filter(|(leg, demand)| new.is_on(demand.table) && leg.uses(&new.key))
    }

    fn is_mysql_8(&self) -> bool {
        self.server.is_none_or(|s| s.product == Product::MySql && s.has_descending_keys())
    }

    fn sorts_today(&self) -> bool {
        self.plan.iter().any(|step| step.extra.as_ref().is_some_and(|e| e.contains("filesort")))
    }
}

impl Search<'_> {
    fn arms(&self, arms: &[usize], read: Nodes, first_only: bool) -> Route {
        let mut all = Route::default();
        for &arm in arms {
            let known = self.routes.borrow().get(&(arm, read, first_only)).cloned();
            let route = known.unwrap_or_else(|| Rc::new(self.block(arm, read, first_only)));
            all.add(&route, 1.0);
            all.found += route.found;
            self.routes.borrow_mut().insert((arm, read, first_only), route);
        }
        all
    }

    /// One run of a block. `read` are the outer nodes whose values are known.
    fn block(&self, block: usize, read: Nodes, first_only: bool) -> Route {
        let shape = self.router.shape;
        let block = &shape.blocks[block];
        let route = Route { found: 1.0, ..Route::default() };
        let mut start = Partial { route, read, may_buffer: true };
        // A table that gives one row is read first, and leaves the order of the rest intact.
        while let Some(node) = self.ready(block, start.read).find(|&node| {
            shape.nodes[node].access.as_ref().is_some_and(|a| a.is_unique(a.given(start.read)))
        }) {
            start = self.join(&start, node, None);
        }
        let leads = self.ready(block, start.read);
        let led: Vec<_> = leads.map(|lead| self.led_by(block, &start, lead, first_only)).collect();
        let cheapest = led.iter().map(|(whole, _)| *whole).fold(f64::INFINITY, f64::min);
        let likely = led.into_iter().filter(|(whole, _)| *whole <= cheapest * NEAR_CHEAPEST);
        let best = likely.map(|(_, route)| route).min_by(|a, b| a.cost.total_cmp(&b.cost));
        let mut route = best.unwrap_or_else(|| self.finish(block, start));

        route.found = route.found.min(block.limit.map_or(f64::INFINITY, |rows| rows as f64));
        for subquery in block.subqueries.iter().filter(|subquery| subquery.in_output) {
            self.run(subquery, &mut route);
        }
        for node in members(block.nodes).filter(|&node| !shape.nodes[node].lateral) {
            let filled = self.arms(&shape.nodes[node].arms, read, false);
            route.add(&filled, 1.0);
            route.cost += filled.found * SORT;
        }
        route
    }

    /// The best route that starts with `lead`, and the least that such a route costs to its end.
    fn led_by(
        &self,
        block: &Block,
        start: &Partial,
        lead: usize,
        first_only: bool,
    ) -> (f64, Route) {
        let first = start.route.legs.len();
        let mut best = self.finish(block, self.join(start, lead, None));
        let Some(demand) = self.router.demands[lead] else { return (best.cost, best) };
        let (output, among) = (&demand.access.output, demand.access.given(start.read));
        if block.sorts {
            best.cost += best.found * SORT;
            best.legs[first].sorts = Some(true);
        }
        let mut whole = best.cost;
        let first_only = first_only && !block.sorts && !output.totals;
        // Servers find MIN and MAX by one dive only for constants.
        let dives = !output.totals || among == demand.access.filter;
        let wanted = if first_only { Some(1) } else { output.stop_after.filter(|_| dives) };
        let groups = output.grouped.then(|| {
            demand.counts.groups(demand.access.filter).unwrap_or_else(|| demand.matching(among))
        });
        let is_join = block.nodes.count_ones() > 1;
        let is_new = |key: &Vec<KeyPart>| self.added.iter().any(|new| new.key == *key);
        // The server has seen the existing indexes, and still chose to sort.
        let passed_over =
            |path: &Path| is_join && self.router.sorts_today() && !path.keys.iter().any(is_new);
        let paths = self.paths(lead, among);
        let ordered = paths.iter().filter(|path| path.ordered && !passed_over(path) || first_only);
        for path in ordered.filter(|_| block.sorts || wanted.is_some()) {
            let unbuffered = Partial { may_buffer: false, ..start.clone() };
            let all = self.finish(block, self.join(&unbuffered, lead, Some(path)));
            whole = whole.min(all.cost);
            // The wanted rows are taken to be spread evenly over the entries.
            let found = all.found.min(groups.unwrap_or(f64::INFINITY)).max(1.0);
            let even = wanted.map_or(1.0, |wanted| wanted as f64 / found);
            let mut route = Route { found: all.found, ..Route::default() };
            route.add(&all, even.max(path.walk / path.rows.max(1.0)).min(1.0));
            route.legs[first].sorts = block.sorts.then_some(false);
            if route.cost < best.cost {
                best = route;
            }
        }
        // MariaDB reads such a key from the end of its equalities, and prefers it to a better one.
        // See fixtures/workloads/laravel_helpdesk.
        if wanted.is_some() && self.router.server.is_some_and(|s| s.product == Product::MariaDb) {
            let new = paths.iter().filter(|path| path.keys.iter().any(is_new));
            let overshoot = new.map(|path| path.overshoot).fold(0.0, f64::max);
            (best.cost, best.rows) = (best.cost + overshoot, best.rows + overshoot);
        }
        best.found = best.found.min(groups.unwrap_or(f64::INFINITY));
        (whole, best)
    }

    /// Joins the rest of a block, and tests what only the joined rows can be tested for.
    fn finish(&self, block: &Block, partial: Partial) -> Route {
        let mut route = self.complete(block, partial).route;
        for subquery in block.subqueries.iter().filter(|subquery| !subquery.in_output) {
            self.run(subquery, &mut route);
        }
        route.found *= UNCOUNTED.powi(block.uncounted);
        route
    }

    fn complete(&self, block: &Block, partial: Partial) -> Partial {
        let next = self.ready(block, partial.read).map(|node| self.join(&partial, node, None));
        let best = if block.nodes.count_ones() <= MAX_EXHAUSTIVE {
            let completed = next.map(|next| self.complete(block, next));
            completed.min_by(|a, b| a.route.cost.total_cmp(&b.route.cost))
        } else {
            let outlook = |next: &Partial| next.route.cost + next.route.found * 2.0 * DIVE;
            let next = next.min_by(|a, b| outlook(a).total_cmp(&outlook(b)));
            next.map(|next| self.complete(block, next))
        };
        best.unwrap_or(partial)
    }

    /// The nodes that may come next.
    fn ready(&self, block: &Block, read: Nodes) -> impl Iterator<Item = usize> + use<> {
        let shape = self.router.shape;
        let open = block.nodes & !read;
        let target_is_open = members(open).any(|node| shape.nodes[node].semijoin == 0);
        let waits = shape.writes_one_table && target_is_open && !self.router.is_mysql_8();
        let is_ready = |&node: &usize| {
            shape.nodes[node].after & open == 0 && !(waits && shape.nodes[node].semijoin != 0)
        };
        members(members(open).filter(is_ready).fold(0, |ready, node| ready | 1 << node))
    }

    /// Reads one more node, through `path` or else the way that the server would take.
    fn join(&self, partial: &Partial, at: usize, path: Option<&Rc<Path>>) -> Partial {
        let node = &self.router.shape.nodes[at];
        let mut next = Partial { read: partial.read | 1 << at, ..partial.clone() };
        // Logged values go stale, and a lookup that finds nothing today must still be served.
        let loops = partial.route.found.max(1.0);
        let is_joined = |among: Conditions, demand: &Demand| among != demand.access.filter;
        let fan_out = match &self.router.demands[at] {
            Some(demand) => {
                let among = demand.access.given(partial.read);
                // The side with more values has some that find no match.
                let fan_out = demand.matching_by(among, |link, own| {
                    self.source_share(&demand.access.conditions[link].sources, partial.read)
                        .min(own)
                });
                let mut leg = self.leg(demand, at, partial, path);
                let only_tests = self.ends_test(node.semijoin, next.read);
                if only_tests && is_joined(among, demand) && !leg.buffered && fan_out > 1.0 {
                    (leg.cost, leg.rows) = (leg.cost / fan_out + loops * DIVE, leg.rows / fan_out);
                }
                next.route.push(leg);
                if only_tests && is_joined(among, demand) { fan_out.min(1.0) } else { fan_out }
            }
            None => {
                let filled = self.arms(&node.arms, if node.lateral { !0 } else { 0 }, false);
                let size = if node.arms.is_empty() { OPAQUE_ROWS } else { filled.found };
                if node.lateral {
                    next.route.add(&filled, loops);
                }
                // The server gives a derived table a key for its join.
                let keyed = node.sources.iter().any(|source| source.needs & !partial.read == 0);
                let share = self.source_share(&node.sources, partial.read);
                let fan_out = if keyed { (size * share).min(1.0) } else { size };
                next.route.cost += loops * (DIVE + fan_out);
                next.route.rows += loops * fan_out.max(1.0);
                fan_out
            }
        };
        let fan_out = if node.optional { fan_out.max(1.0) } else { fan_out };
        next.route.found = (loops * fan_out).min(1e18);
        next
    }

    /// Whether a semijoin and all that it is joined to have been read, so that one match is enough.
    fn ends_test(&self, semijoin: Nodes, read: Nodes) -> bool {
        let accesses =
            members(semijoin).filter_map(|at| self.router.shape.nodes[at].access.as_ref());
        let sources = accesses.flat_map(|access| &access.conditions).flat_map(|link| &link.sources);
        semijoin != 0 && sources.fold(semijoin, |all, source| all | source.needs) & !read == 0
    }

    fn leg(&self, demand: &Demand, node: usize, partial: &Partial, path: Option<&Rc<Path>>) -> Leg {
        let (among, loops) = (demand.access.given(partial.read), partial.route.found.max(1.0));
        let path = path.cloned().unwrap_or_else(|| cheapest(&self.paths(node, among)));
        let (cost, rows) = (loops * (DIVE + path.cost), loops * path.rows.max(1.0));
        let looped = Leg { node, among, path, cost, rows, sorts: None, buffered: false };
        let runs_again = self.router.shape.writes_one_table && !self.router.is_mysql_8();
        if looped.path.linked || !partial.may_buffer || loops <= 1.0 || runs_again {
            return looped;
        }
        let kept = demand.matching(demand.access.filter);
        let hashes = self.router.is_mysql_8() || self.router.shape.nodes[node].semijoin != 0;
        let matching = if hashes { loops + kept } else { loops * kept * COMPARE };
        // Each comparison counts as a row, so that the index which spares them is seen to gain.
        let (cost, rows) = (looped.path.cost + matching, looped.path.rows + matching);
        if cost < looped.cost { Leg { cost, rows, buffered: true, ..looped } } else { looped }
    }

    /// The share of rows that one value keeps, going by the source that has the most values.
    fn source_share(&self, sources: &[Source], read: Nodes) -> f64 {
        let share = |source: &Source| {
            let place = source.place.filter(|_| source.needs & !read == 0)?;
            Some(self.router.demands[place.node]?.value_share(place.column?))
        };
        sources.iter().filter_map(share).fold(1.0, f64::min)
    }

    /// Adds the runs of a subquery for the rows that a route has found.
    fn run(&self, subquery: &Subquery, route: &mut Route) {
        let shape = self.router.shape;
        let own = subquery.arms.iter().fold(0, |own, &arm| own | shape.blocks[arm].nodes);
        // The nodes around a subquery were numbered before its own.
        let outer = (own & own.wrapping_neg()).wrapping_sub(1);
        let loops = route.found.max(1.0);
        let each = self.arms(&subquery.arms, outer, subquery.tests);
        let once = self.arms(&subquery.arms, 0, false);
        // A test that depends on the outer row by equalities alone can be stored as a set.
        let is_set =
            |&arm: &usize| shape.blocks[arm].limit.is_none() && shape.blocks[arm].uncounted == 0;
        let may_store = !subquery.correlated
            || subquery.tests && !subquery.in_output && subquery.arms.iter().all(is_set);
        let stores = once.cost + loops < each.cost * loops || !subquery.tests;
        if may_store && stores { route.add(&once, 1.0) } else { route.add(&each, loops) }
    }

    fn paths(&self, node: usize, among: Conditions) -> Paths {
        let find = || {
            let demands = self.router.demands[node].iter();
            let paths = demands.flat_map(|demand| {
                let added = self.added.iter().filter(|new| new.may_serve(demand));
                demand.paths(&added.map(|new| &new.key[..]).collect::<Vec<_>>(), among)
            });
            paths.map(Rc::new).collect()
        };
        self.paths.borrow_mut().entry((node, among)).or_insert_with(find).clone()
    }
}

/// The scan is always among the paths.
fn cheapest(paths: &[Rc<Path>]) -> Rc<Path> {
    let best = paths.iter().min_by(|a, b| a.cost.total_cmp(&b.cost));
    best.cloned().unwrap_or_default()
}
