//! Picks one small set of keys for the whole workload.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use crate::KeyPart;
use crate::cost::plan::Route;
use crate::cost::planner::Router;
use crate::indexes::candidates::{Candidates, MAX_PARTS, NewKey};
use crate::indexes::charge::{Charges, stored_bytes};

/// Every index slows every write, so a table gets no more than this many from one run.
pub(crate) const MAX_NEW_INDEXES: usize = 6;
/// An index must remove this share of the load that remains to the queries which the set serves.
const MARGIN: f64 = 0.06;
/// Fewer lookups in a call are not worth the columns that would spare them.
const MANY_LOOKUPS: f64 = 1000.0;
const MAX_COVERING_PARTS: usize = 2;
const MAX_COVERING_BYTES: u64 = 16;

/// A set of keys, and what the workload would cost with it.
#[derive(Clone)]
pub(crate) struct Set<'a> {
    pub keys: Vec<NewKey<'a>>,
    /// One for each router.
    pub routes: Vec<Rc<Route>>,
    /// The cost of all calls, and the charges for the keys.
    load: f64,
}

/// The position of a router, and the keys that may serve it.
type Trial<'a> = (usize, Vec<NewKey<'a>>);

pub(crate) struct Chooser<'a> {
    routers: &'a [Router<'a>],
    charges: &'a Charges<'a>,
    candidates: &'a Candidates<'a>,
    routes: RefCell<BTreeMap<Trial<'a>, Rc<Route>>>,
    charged: RefCell<BTreeMap<NewKey<'a>, f64>>,
    /// With no new key.
    pub today: Set<'a>,
}

impl<'a> Chooser<'a> {
    pub fn new(charges: &'a Charges<'a>, candidates: &'a Candidates<'a>) -> Self {
        let routers = charges.routers;
        let routes: Vec<_> = routers.iter().map(|router| Rc::new(router.route(&[]))).collect();
        let load = routers.iter().zip(&routes).map(|(r, route)| r.calls() * route.cost).sum();
        let today = Set { keys: Vec::new(), routes, load };
        Self {
            routers,
            charges,
            candidates,
            routes: <_>::default(),
            charged: <_>::default(),
            today,
        }
    }

    pub fn choose(&self) -> Set<'a> {
        let mut set = self.today.clone();
        // Gains are judged against the cost that remains. Against the original cost, the first
        // large win would hide every later one.
        while let Some(larger) = self.grown(&set) {
            set = larger;
        }
        // A swap lowers the load and the rest lower the count, so this ends.
        while let Some(better) = self.swapped(&set).or_else(|| self.shrunk(&set)) {
            set = better;
        }
        self.covered(self.narrowed(set))
    }

    /// The set without the keys in `out`, and with those of `added`.
    pub fn changed(&self, set: &Set<'a>, out: &[&NewKey<'a>], added: &[NewKey<'a>]) -> Set<'a> {
        let mut keys: Vec<_> = set.keys.iter().filter(|key| !out.contains(key)).cloned().collect();
        keys.extend(added.iter().filter(|key| !keys.contains(key)).cloned().collect::<Vec<_>>());
        let mut routes = set.routes.clone();
        let mut load: f64 = keys.iter().map(|key| self.charge(key)).sum();
        for (at, router) in self.routers.iter().enumerate() {
            let serves = |key: &NewKey| router.each_demand().any(|demand| key.may_serve(demand));
            if added.iter().chain(out.iter().copied()).any(serves) {
                let serving: Vec<_> = keys.iter().filter(|key| serves(key)).collect();
                let mut known = self.routes.borrow_mut();
                let route = known.entry((at, serving.iter().copied().cloned().collect()));
                routes[at] = route.or_insert_with(|| Rc::new(router.route(&serving))).clone();
            }
            load += router.calls() * routes[at].cost;
        }
        Set { keys, routes, load }
    }

    fn charge(&self, key: &NewKey<'a>) -> f64 {
        let known = self.charged.borrow().get(key).copied();
        known.unwrap_or_else(|| {
            *self.charged.borrow_mut().entry(key.clone()).or_insert(self.charges.of(key))
        })
    }

    /// Adds the key, or the bundle of keys, that gains the most for each index.
    fn grown(&self, set: &Set<'a>) -> Option<Set<'a>> {
        let singles = self.candidates.keys.iter().map(std::slice::from_ref);
        let bundles = self.candidates.bundles.iter().map(Vec::as_slice);
        let larger = singles.chain(bundles).map(|keys| self.changed(set, &[], keys));
        let fits = |larger: &Set| {
            let on_table = |key: &NewKey| larger.keys.iter().filter(|k| k.is_on(key.table)).count();
            larger.keys[set.keys.len()..].iter().all(|key| on_table(key) <= MAX_NEW_INDEXES)
        };
        let gain =
            |larger: &Set| (set.load - larger.load) / (larger.keys.len() - set.keys.len()) as f64;
        let useful = larger.filter(|l| l.load < set.load && l.clearly_beats(set) && fits(l));
        // Among equals the first wins, which is the one that leads with the most selective column.
        useful.min_by(|a, b| gain(b).total_cmp(&gain(a)))
    }

    /// Exchanges one key for another that serves the workload better, now that the rest are known.
    fn swapped(&self, set: &Set<'a>) -> Option<Set<'a>> {
        let swaps = set.keys.iter().flat_map(|old| self.in_place_of(set, vec![old]));
        swaps.filter(|swapped| swapped.load < 0.99 * set.load).min_by(Set::by_load)
    }

    /// Removes a key whose work the rest can do, or merges two into one.
    fn shrunk(&self, set: &Set<'a>) -> Option<Set<'a>> {
        let served = self.routers.iter().zip(&set.routes).zip(&self.today.routes);
        let served = served.filter(|((_, now), today)| now.clearly_beats(today));
        let margin = MARGIN * served.map(|((r, now), _)| r.calls() * now.cost).sum::<f64>();
        let suffices =
            |smaller: &Set| !set.clearly_beats(smaller) || smaller.load < set.load + margin;

        let mut smaller: Vec<_> =
            set.keys.iter().map(|key| self.changed(set, &[key], &[])).collect();
        for (at, a) in set.keys.iter().enumerate() {
            for b in set.keys[..at].iter().filter(|b| b.is_on(a.table)) {
                smaller.extend(self.in_place_of(set, vec![a, b]).filter(suffices));
            }
        }
        smaller.into_iter().filter(suffices).min_by(Set::by_load)
    }

    fn in_place_of(&self, set: &Set<'a>, out: Vec<&NewKey<'a>>) -> impl Iterator<Item = Set<'a>> {
        let table = out[0].table;
        let others = self.candidates.keys.iter().filter(move |key| key.is_on(table));
        let others = others.filter(|key| !set.keys.contains(key));
        others.map(move |key| self.changed(set, &out, std::slice::from_ref(key)))
    }

    /// Removes the columns that save next to nothing, such as a flag beside a nearly unique id.
    fn narrowed(&self, full: Set<'a>) -> Set<'a> {
        let mut set = full.clone();
        for mut key in full.keys.iter().cloned() {
            for part in (0..key.key.len()).rev() {
                let mut narrower = key.clone();
                narrower.key.remove(part);
                if narrower.is_new() && narrower.extends() >= key.extends() {
                    let tried = self.changed(&set, &[&key], std::slice::from_ref(&narrower));
                    if tried.is_as_good_as(&full) {
                        (set, key) = (tried, narrower);
                    }
                }
            }
        }
        set
    }

    /// Appends a narrow column or two, where that spares a query many row lookups.
    fn covered(&self, mut set: Set<'a>) -> Set<'a> {
        for key in set.keys.clone() {
            let routes = self.routers.iter().zip(&set.routes);
            let legs = routes.flat_map(|(router, route)| router.through(route, &key));
            let wider =
                legs.filter(|(leg, _)| leg.rows >= MANY_LOOKUPS).filter_map(|(_, demand)| {
                    let wider = self.covering(&key, demand.access.used_columns.iter().copied())?;
                    Some(self.changed(&set, &[&key], &[wider]))
                });
            let pays = |wider: &Set| {
                let mut routes = wider.routes.iter().zip(&set.routes);
                wider.load < set.load
                    && wider.is_as_good_as(&set)
                    && routes.any(|(wider, now)| wider.cost * 1.5 <= now.cost)
            };
            if let Some(wider) = wider.filter(pays).min_by(Set::by_load) {
                set = wider;
            }
        }
        set
    }

    fn covering(&self, new: &NewKey<'a>, used: impl Iterator<Item = usize>) -> Option<NewKey<'a>> {
        let (table, held) = (new.table, new.table.extended(&new.key));
        let missing = used.filter(|&column| held.iter().all(|part| part.column != column));
        let missing: Vec<_> = missing.map(KeyPart::whole).collect();
        let suits = |part: &KeyPart| {
            table.can_index_whole(part.column)
                && stored_bytes(table, *part) <= MAX_COVERING_BYTES
                && !self.charges.is_updated(table, part.column)
        };
        let key = [&new.key[..], &missing].concat();
        let bytes: u64 = key.iter().map(|&part| table.part_bytes(part)).sum();
        let fits = key.len() <= MAX_PARTS && bytes <= table.max_key_bytes();
        // An index that holds every column is a second copy of the table.
        let copies = held.len() + missing.len() == table.columns.len();
        (fits && !copies && missing.len() <= MAX_COVERING_PARTS && missing.iter().all(suits))
            .then_some(NewKey { table, key })
    }
}

impl Set<'_> {
    fn clearly_beats(&self, other: &Self) -> bool {
        let mut routes = self.routes.iter().zip(&other.routes);
        routes.any(|(own, other)| !Rc::ptr_eq(own, other) && own.clearly_beats(other))
    }

    fn is_as_good_as(&self, other: &Self) -> bool {
        self.routes.iter().zip(&other.routes).all(|(own, other)| {
            own.cost <= other.cost * 1.05 + 5.0 && own.sorted_legs() <= other.sorted_legs()
        })
    }

    /// Sums of the same terms in another order differ in their last digits, which must not decide.
    fn by_load(&self, other: &Self) -> std::cmp::Ordering {
        (self.load as f32).total_cmp(&(other.load as f32))
    }
}
