//! Turns the chosen keys into advice, with their figures, in order of the load that they remove.

use crate::cost::plan::{Leg, Route};
use crate::cost::planner::Router;
use crate::indexes::candidates::NewKey;
use crate::indexes::charge::Charges;
use crate::indexes::choose::{Chooser, Set};
use crate::{IndexAdvice, ddl, reason};

/// A query that goes through a new key.
struct Served<'s> {
    router: &'s Router<'s>,
    leg: &'s Leg,
    today: &'s Route,
    route: &'s Route,
    /// The part of today's cost whose removal is owed to this key.
    removed: f64,
}

pub(crate) fn describe<'a>(
    chooser: &Chooser<'a>,
    chosen: &Set<'a>,
    charges: &Charges,
) -> Vec<(NewKey<'a>, IndexAdvice)> {
    let routers = charges.routers;
    let without: Vec<_> =
        chosen.keys.iter().map(|key| chooser.changed(chosen, &[key], &[])).collect();
    let is_timed = routers.iter().all(|router| router.query.total_seconds.is_some());
    let load = |served: &Served| {
        let seconds = served.router.query.total_seconds.filter(|_| is_timed);
        served.removed * seconds.unwrap_or(served.router.calls() * served.today.cost)
    };
    let mut ranked: Vec<(&NewKey, Vec<Served>)> = Vec::new();
    for (key, without_key) in chosen.keys.iter().zip(&without) {
        let served = routers.iter().enumerate().filter_map(|(at, router)| {
            let (today, route) = (&*chooser.today.routes[at], &*chosen.routes[at]);
            let (leg, _) = router.through(route, key).next()?;
            // Keys that work together share the gain by how much each would be missed.
            let missed = |set: &Set| (set.routes[at].cost - route.cost).max(0.0);
            let share = missed(without_key) / without.iter().map(missed).sum::<f64>().max(1.0);
            let removed = share * (1.0 - route.cost / today.cost.max(1.0)).max(0.0);
            Some(Served { router, leg, today, route, removed })
        });
        ranked.push((key, served.collect()));
    }
    let total = |served: &[Served]| served.iter().map(load).sum::<f64>();
    ranked.sort_by(|a, b| total(&b.1).total_cmp(&total(&a.1)));

    let mut advised: Vec<(NewKey, IndexAdvice)> = Vec::new();
    for (new, served) in ranked {
        let Some(main) = served.iter().max_by(|a, b| load(a).total_cmp(&load(b))) else { continue };
        let (table, key) = (new.table, &new.key);
        let neighbours = advised.iter().filter(|(other, _)| other.is_on(table));
        let taken: Vec<&str> = neighbours.map(|(_, index)| &*index.name).collect();
        let name = ddl::index_name(table, key, &taken);
        let counted = |s: &Served, rows| (!s.router.guessed).then_some(rows);
        let is_sized = served.iter().any(|s| !s.router.guessed || !s.router.plan.is_empty());
        let index = IndexAdvice {
            classes: served.iter().map(|served| served.router.query.id.clone()).collect(),
            reason: reason::for_index(key, main.router, main.leg, served.len() - 1),
            rows_before: mean(&served, |s| {
                s.router.query.rows_examined.or(counted(s, s.today.rows))
            }),
            rows_after: mean(&served, |s| counted(s, s.route.rows.max(1.0))),
            size_bytes: is_sized.then(|| charges.size_bytes(table, key)),
            ..IndexAdvice::new(table, name, key)
        };
        advised.push((new.clone(), index));
    }
    advised
}

/// Over all calls. `None` unless the figure is known for every query.
fn mean(served: &[Served], rows: impl Fn(&Served) -> Option<f64>) -> Option<u64> {
    let total: Option<f64> = served.iter().map(|s| Some(rows(s)? * s.router.calls())).sum();
    Some((total? / served.iter().map(|s| s.router.calls()).sum::<f64>()).round() as u64)
}
