//! Picks the wordings that a class should use, each with the indexes that only it needs.

use super::charge::{Charges, Write};
use super::choose::{Chooser, NOTICEABLE};
use super::{Addition, ExaminedClass, addition};
use crate::catalog::Server;
use crate::cost::{LOOKUP, NewIndex, Plan, Planner, clearly_cheaper};
use crate::evidence::{Cheap, Examined, Standing};
use crate::rewrite::Wording;

/// The best, and those that a copy's clock may yet prefer to it.
const MAX_OFFERED: usize = 3;
/// What divides a query's cost by this much has cured it, and needs no help.
const CURE: f64 = 10.0;
/// Nor does a wording that costs less than this, if it has cured its query.
const SMALL_COST: f64 = 2000.0;
/// Restructuring a query takes more trouble than an index does, so it must save more on each call.
const WORTH_A_REWRITE: f64 = 1000.0;

pub(crate) struct Rewording<'a> {
    pub wording: &'a Wording,
    /// What pays only together with it.
    pub needs: Vec<Addition<'a>>,
    /// The rows that the sample reads, as it is and so worded.
    pub rows_before: Option<f64>,
    pub rows_after: Option<f64>,
    cost: f64,
}

pub(super) struct WordingSearch<'s, 'a> {
    pub server: &'a Server,
    pub writes: &'s [Write],
    /// The indexes that pay with the application as it is.
    pub added: &'s [NewIndex<'a>],
    /// Those that the wordings of earlier classes need, and that later ones may share.
    pub needed: Vec<Addition<'a>>,
    /// The bytes that are left for more.
    pub budget: u64,
}

impl<'a> WordingSearch<'_, 'a> {
    /// The best comes first.
    pub fn pick(&mut self, class: &'a ExaminedClass<'a>) -> Vec<Rewording<'a>> {
        let picked = self.offers(class, self.added, self.budget);
        for need in picked.iter().take(1).flat_map(|best| &best.needs) {
            match self.needed.iter_mut().find(|known| known.index == need.index) {
                Some(known) => known.classes.push(class),
                None => {
                    self.budget = self.budget.saturating_sub(need.size_bytes.unwrap_or(0));
                    self.needed.push(need.clone());
                }
            }
        }
        picked
    }

    /// Whether the indexes leave a class much to do, and a wording does clearly better with none at all.
    pub fn outdoes_indexes(&self, class: &'a ExaminedClass<'a>) -> bool {
        let Some((planner, indexed)) = self.sample(class, self.added) else { return false };
        let only_eases = indexed.cost * CURE > planner.today().cost;
        let outdoes = |best: &Rewording| match only_eases {
            true => clearly_cheaper(best.cost, indexed.cost),
            false => best.cost * CURE < indexed.cost,
        };
        (only_eases || indexed.cost > SMALL_COST)
            && self.offers(class, &[], 0).first().is_some_and(outdoes)
    }

    /// Once all wordings are picked, an index that several share is told of them all.
    pub fn name_all_classes(&self, rewording: &mut Rewording<'a>) {
        for need in &mut rewording.needs {
            let known = self.needed.iter().find(|known| known.index == need.index);
            known.into_iter().for_each(|known| need.classes.clone_from(&known.classes));
        }
    }

    /// The slowest sample of a class that has wordings, and its plan once the indexes are there.
    fn sample(
        &self,
        class: &'a ExaminedClass<'a>,
        added: &[NewIndex<'a>],
    ) -> Option<(Planner<'a>, Plan)> {
        class.wordings.first()?;
        let planner = Planner::new(class.sample.as_ref().ok()?, self.server, 1.0)?;
        let mut plan = planner.plan(&added.iter().collect::<Vec<_>>());
        if added.iter().any(|new| planner.uses(&plan, new)) {
            plan.cost += planner.unexplained_cost();
        } else {
            plan = planner.today();
        }
        Some((planner, plan))
    }

    /// A change to the application has to gain clearly on the indexes alone, and a larger change
    /// on a smaller one.
    fn offers(
        &self,
        class: &'a ExaminedClass<'a>,
        added: &[NewIndex<'a>],
        budget: u64,
    ) -> Vec<Rewording<'a>> {
        let Some((sample, before)) = self.sample(class, added) else { return Vec::new() };
        let mut offers: Vec<Rewording> = Vec::new();
        for wording in &class.wordings {
            let given =
                added.iter().chain(self.needed.iter().map(|need| &need.index)).cloned().collect();
            let Some((plan, needs)) =
                self.plan(class, (&sample, &before), wording, (given, budget))
            else {
                continue;
            };
            // What the indexes would do for the sample as it is, is no merit of the wording.
            let indexes: Vec<_> =
                added.iter().chain(needs.iter().map(|need| &need.index)).cloned().collect();
            let unworded = self.sample(class, &indexes).map_or(before.cost, |(_, plan)| plan.cost);
            let least = if wording.frees_columns { 0.0 } else { WORTH_A_REWRITE };
            if !clearly_cheaper(plan.cost, before.cost.min(unworded))
                || before.cost - plan.cost < least
            {
                continue;
            }
            let is_guessed = matches!(wording.examined.standing, Standing::Guessed(..));
            let rows_before = if sample.is_guessed() {
                sample.examined.logged.known_rows()
            } else {
                Some(before.rows)
            };
            let rows_after = (!sample.is_guessed() && !is_guessed).then_some(plan.rows.max(1.0));
            let is_best = offers.first().is_none_or(|best| {
                clearly_cheaper(plan.cost, best.cost)
                    || needs.len() < best.needs.len() && !clearly_cheaper(best.cost, plan.cost)
            });
            let place = if is_best { 0 } else { offers.len() };
            offers.insert(
                place,
                Rewording { wording, needs, rows_before, rows_after, cost: plan.cost },
            );
        }
        offers.get_mut(1..).unwrap_or_default().sort_by(|a, b| a.cost.total_cmp(&b.cost));
        offers.truncate(MAX_OFFERED);
        offers
    }

    /// `None` where nothing shows that the server would gain.
    fn plan(
        &self,
        class: &'a ExaminedClass<'a>,
        (sample, before): (&Planner, &Plan),
        wording: &'a Wording,
        (given, budget): (Vec<NewIndex<'a>>, u64),
    ) -> Option<(Plan, Vec<Addition<'a>>)> {
        let examined = &wording.examined;
        // The server may do the same by itself. Only a write can differ and not show it.
        let is_planned_anew = examined.plan.is_empty()
            || sample.plans_write_otherwise()
            || !is_same_plan(examined, sample.examined);
        if let Standing::Cheap(cheap) = examined.standing {
            let Cheap::Seeks(rows) = cheap else { return None };
            let plan = Plan { cost: rows * LOOKUP, rows, ..Plan::default() };
            return is_planned_anew.then_some((plan, Vec::new()));
        }
        let mut planner = Planner::new(examined, self.server, class.query.calls.max(1) as f64)?;
        // Statistics can show a gain too, where the log shows that the server does read many rows.
        let is_measured = sample.examined.logged.reads_many()
            && planner.each_read().all(|counted| counted.table.statistics.is_some());
        if planner.is_guessed() && !is_measured && !wording.frees_columns {
            return None;
        }
        let explained = planner.as_explained();
        let is_cured = is_planned_anew && explained.cost < SMALL_COST.min(before.cost / CURE);
        planner.given = given;
        let planners = [planner];
        let chooser = Chooser::new(Charges { writes: self.writes, planners: &planners });
        let (mut chosen, planner) =
            (chooser.choose(if is_cured { 0 } else { budget }), &planners[0]);
        // Restructuring a query and building an index for it is much to ask for a small gain.
        let cost = chosen.plans[0].cost;
        if !wording.frees_columns && cost * CURE > before.cost && before.cost - cost < NOTICEABLE {
            chosen = chooser.today.clone();
        }
        let plan = &chosen.plans[0];
        let mut needs = addition::describe(&chooser, &chosen, |_| class);
        needs.extend(self.needed.iter().filter(|need| planner.uses(plan, &need.index)).cloned());
        let indexes: Vec<_> = chosen.indexes().collect();
        if !wording.frees_columns && !self.suits_all_samples(class, planner, &indexes) {
            return None;
        }
        if indexes.is_empty() && !planner.given.iter().any(|new| planner.uses(plan, new)) {
            return is_planned_anew.then_some((explained, needs));
        }
        Some((Plan::clone(plan), needs))
    }

    /// A hint fixes the plan for every value, so it must win for the class as a whole.
    fn suits_all_samples(
        &self,
        class: &'a ExaminedClass<'a>,
        reworded: &Planner<'a>,
        indexes: &[&NewIndex<'a>],
    ) -> bool {
        // It would fail in a tenant that has no index of that name.
        let names_index = reworded.each_read().any(|counted| !counted.read.takes_new_indexes());
        if names_index && !class.elsewhere.is_empty() {
            return false;
        }
        let (mut before, mut after) = (0.0, 0.0);
        for sample in class.planners(self.server).into_iter().filter(|it| class.is_own(it)) {
            let Some(reworded) = reworded.with_values_of(&sample) else { return true };
            before += sample.calls * sample.today().cost;
            after += sample.calls * reworded.plan(indexes).cost;
        }
        after < before
    }
}

/// The server's guess of the rows that pass changes with the wording alone, so it does not count.
/// A LIMIT does, though no plan shows it.
fn is_same_plan(one: &Examined, other: &Examined) -> bool {
    let way = |examined: &Examined| {
        let plan = &examined.plan;
        let way = plan.iter().map(|row| {
            let sought = if row.scans() { None } else { row.rows };
            (row.table.clone(), row.key.clone(), sought, row.sorts(plan), row.is_dependent())
        });
        let limits =
            examined.model.selects.values().filter(|s| !s.clauses.limit.is_empty()).count();
        (way.collect::<Vec<_>>(), limits)
    };
    way(one) == way(other)
}
