//! A class with the evidence on its samples and on their other wordings.

use crate::catalog::Server;
use crate::cost::{Planner, SKEW};
use crate::evidence::{Cheap, Examined, Inquiry, Logged, Standing, Unanalysed};
use crate::rewrite::{Wording, wordings};
use crate::workload::Query;

pub(crate) struct ExaminedClass<'q> {
    pub query: &'q Query,
    /// The slowest.
    pub sample: Result<Examined, Unanalysed>,
    /// Each stands for as many calls as any other. `None` is one that repeats the slowest.
    typical: Vec<Option<Examined>>,
    pub wordings: Vec<Wording>,
}

impl<'q> ExaminedClass<'q> {
    /// Probes have a budget, so what every class needs is asked before what any could do without.
    pub fn gather(
        inquiry: &mut Inquiry,
        queries: &'q [Query],
        mut begin: impl FnMut(),
    ) -> Vec<Self> {
        inquiry.group_tenants(queries);
        let examine = |query: &'q Query| {
            begin();
            let sample = examine_slowest(inquiry, query);
            Self { query, sample, typical: Vec::new(), wordings: Vec::new() }
        };
        let mut classes: Vec<Self> = queries.iter().map(examine).collect();
        for class in classes.iter_mut().filter(|class| !class.query.has_only_waited()) {
            class.wordings =
                class.sample.iter().flat_map(|sample| wordings(inquiry, sample)).collect();
        }
        classes.iter_mut().for_each(|class| class.add_typical(inquiry));
        classes
    }

    /// A guess is the same for any value, so only values that were counted add anything.
    fn add_typical(&mut self, inquiry: &mut Inquiry) {
        let is_known = |examined: &Examined| {
            matches!(examined.standing, Standing::Counted(_) | Standing::Cheap(_))
                && !examined.plan.is_empty()
        };
        let logged = match &self.sample {
            Ok(slowest) if is_known(slowest) => slowest.logged,
            _ => return,
        };
        for sample in &self.query.typical {
            if *sample == self.query.sample {
                self.typical.push(None);
            } else if let Ok(examined) = inquiry.examine(sample, logged)
                && is_known(&examined)
            {
                self.typical.push(Some(examined));
            }
        }
    }

    pub fn samples(&self) -> impl Iterator<Item = &Examined> {
        self.sample.iter().chain(self.typical.iter().flatten())
    }

    /// One for each sample that could gain, with its share of the calls.
    pub(super) fn planners<'a>(&'a self, server: &'a Server) -> Vec<Planner<'a>> {
        let Ok(slowest) = &self.sample else { return Vec::new() };
        let calls = self.query.calls.max(1) as f64;
        let rows = |examined: &Examined| {
            Planner::new(examined, server, 1.0).map_or(1.0, |planner| planner.as_explained().rows)
        };
        let count = self.typical.len().max(1) as f64;
        let typical = self.typical.iter().map(|sample| rows(sample.as_ref().unwrap_or(slowest)));
        let (usual, most) = (typical.sum::<f64>() / count, rows(slowest));
        // A few draws can miss the heavy values. The log's mean tells how many calls have them.
        let heavy = match self.query.rows_examined {
            _ if self.typical.is_empty() => 1.0,
            Some(mean) if most > usual => {
                ((mean - usual) / (most - usual)).min(0.5).max(1.0 / calls)
            }
            _ => 1.0 / calls,
        };
        let each = calls * (1.0 - heavy) / count;
        let repeats = self.typical.iter().filter(|sample| sample.is_none()).count() as f64;
        let others = self.typical.iter().flatten().map(|examined| (examined, each));
        let all = [(slowest, calls * heavy + each * repeats)].into_iter().chain(others);
        all.filter_map(|(examined, calls)| Planner::new(examined, server, calls)).collect()
    }
}

/// A join is costed on the mean of its values. But the courses that are opened most are those with
/// the most students, so the popular values stand in where only they explain the log.
fn examine_slowest(inquiry: &mut Inquiry, query: &Query) -> Result<Examined, Unanalysed> {
    let logged = Logged::of(query);
    let even = inquiry.examine(&query.sample, logged)?;
    let server = inquiry.server.clone();
    // How many times more the log shows than the plan explains.
    let excess = |examined: &Examined| {
        let planned = match examined.standing {
            Standing::Cheap(Cheap::Seeks(rows)) => rows,
            Standing::Counted(_) => Planner::new(examined, &server, 1.0)?.as_explained().rows,
            _ => return None,
        };
        Some(logged.examined? / planned.max(1.0))
    };
    if even.model.alone().is_none()
        && logged.reads_many()
        && excess(&even) > Some(SKEW * SKEW)
        && let Ok(popular) =
            inquiry.examine(&query.sample, Logged { joins_popular_values: true, ..logged })
        && excess(&popular).is_some_and(|excess| (1.0 / SKEW..SKEW).contains(&excess))
    {
        return Ok(popular);
    }
    Ok(even)
}
