//! Picks the wording that a class should use, together with the indexes that only it needs.

use super::charge::{Charges, Write};
use super::choose::Chooser;
use super::{Addition, ExaminedClass, addition};
use crate::catalog::Server;
use crate::cost::{LOOKUP, NewIndex, Plan, Planner, clearly_cheaper};
use crate::evidence::{Cheap, Examined, Standing};
use crate::rewrite::Wording;

pub(crate) struct Rewording<'a> {
    pub wording: &'a Wording,
    /// What pays only together with it.
    pub needs: Vec<Addition<'a>>,
    /// The rows that the sample reads, as it is and so worded.
    pub rows_before: Option<f64>,
    pub rows_after: Option<f64>,
}

pub(super) struct WordingSearch<'s, 'a> {
    pub server: &'a Server,
    pub writes: &'s [Write],
    /// The indexes that pay with the application as it is.
    pub added: &'s [NewIndex<'a>],
    /// Those that the wordings of earlier classes need, and that later ones may share.
    pub needed: Vec<Addition<'a>>,
}

impl<'a> WordingSearch<'_, 'a> {
    /// A change to the application has to gain clearly on the indexes alone, and a larger change
    /// on a smaller one.
    pub fn best(&mut self, class: &'a ExaminedClass<'a>) -> Option<Rewording<'a>> {
        let (Ok(sample), [_, ..]) = (&class.sample, &class.wordings[..]) else { return None };
        let planner = Planner::new(sample, self.server, 1.0)?;
        let indexed = planner.plan(&self.added.iter().collect::<Vec<_>>());
        let is_indexed = self.added.iter().any(|new| planner.uses(&indexed, new));
        let before = if is_indexed { indexed } else { planner.today() };
        let (mut best, mut least) = (None, before.cost);
        for wording in &class.wordings {
            let Some((plan, needs)) = self.plan(class, &planner, wording) else { continue };
            if clearly_cheaper(plan.cost, least) {
                let is_counted = !planner.is_guessed()
                    && !matches!(wording.examined.standing, Standing::Guessed(..));
                let rows_before = if planner.is_guessed() {
                    sample.logged.known_rows()
                } else {
                    Some(before.rows)
                };
                let rows_after = is_counted.then_some(plan.rows.max(1.0));
                (best, least) =
                    (Some(Rewording { wording, needs, rows_before, rows_after }), plan.cost);
            }
        }
        for need in best.iter().flat_map(|best| &best.needs) {
            match self.needed.iter_mut().find(|known| known.index == need.index) {
                Some(known) => known.classes.push(class),
                None => self.needed.push(need.clone()),
            }
        }
        best
    }

    /// Once all wordings are picked, an index that several share is told of them all.
    pub fn name_all_classes(&self, rewording: &mut Rewording<'a>) {
        for need in &mut rewording.needs {
            let known = self.needed.iter().find(|known| known.index == need.index);
            known.into_iter().for_each(|known| need.classes.clone_from(&known.classes));
        }
    }

    /// `None` where nothing shows that the server would gain.
    fn plan(
        &self,
        class: &'a ExaminedClass<'a>,
        sample: &Planner,
        wording: &'a Wording,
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
        if planner.is_guessed() && !wording.frees_columns {
            return None;
        }
        planner.given =
            self.added.iter().chain(self.needed.iter().map(|need| &need.index)).cloned().collect();
        let planners = [planner];
        let chooser = Chooser::new(Charges { writes: self.writes, planners: &planners });
        let (chosen, planner) = (chooser.choose(), &planners[0]);
        let plan = &chosen.plans[0];
        let mut needs = addition::describe(&chooser, &chosen, |_| class);
        needs.extend(self.needed.iter().filter(|need| planner.uses(plan, &need.index)).cloned());
        if needs.is_empty() && !self.added.iter().any(|new| planner.uses(plan, new)) {
            return is_planned_anew.then(|| (planner.as_explained(), needs));
        }
        Some((Plan::clone(plan), needs))
    }
}

/// The server's guess of the rows that pass changes with the wording alone, so it does not count.
fn is_same_plan(one: &Examined, other: &Examined) -> bool {
    let way = |examined: &Examined| -> Vec<_> {
        let plan = &examined.plan;
        let way = plan.iter().map(|row| {
            let sought = if row.scans() { None } else { row.rows };
            (row.table.clone(), row.key.clone(), sought, row.sorts(plan), row.is_dependent())
        });
        way.collect()
    };
    way(one) == way(other)
}
