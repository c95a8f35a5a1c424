//! One sample with the evidence on each of its tables, ready to be planned.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::search::PlanSearch;
use super::{CountedRead, NewIndex, Plan, Step, estimates};
use crate::catalog::{Index, KeyPart, Server, Table};
use crate::evidence::{Examined, ExplainRow, Standing};
use crate::query::Nodes;

/// The log's mean is of all a class's values, so one sample may well read this many times as much.
pub(crate) const SKEW: f64 = 4.0;

#[derive(Clone)]
pub(crate) struct Planner<'a> {
    pub examined: &'a Examined,
    pub server: &'a Server,
    /// One for each node. `None` for all but base tables.
    pub reads: Vec<Option<CountedRead<'a>>>,
    /// The calls of its class that it stands for.
    pub calls: f64,
    /// The new indexes that every plan may count on.
    pub given: Vec<NewIndex<'a>>,
    /// A node, and the one key through which it may be read.
    pub(super) forced: Option<(usize, &'a [KeyPart])>,
    /// The rows that a node yields for each row before it, by the nodes before it.
    pub(super) fan_outs: RefCell<BTreeMap<(usize, Nodes), f64>>,
}

impl<'a> Planner<'a> {
    /// `None` unless the sample's values were counted or guessed.
    pub fn new(examined: &'a Examined, server: &'a Server, calls: f64) -> Option<Self> {
        let model = &examined.model;
        let logged = model.alone().and(examined.logged.examined);
        let reads = model.nodes.iter().zip(examined.counts()?).enumerate();
        let reads = reads.map(|(at, (node, counts))| {
            let (read, row) = (node.read.as_ref()?, examined.row_of(at));
            Some(CountedRead { table: &read.table, read, counts, row, logged })
        });
        let (given, fan_outs) = Default::default();
        Some(Self {
            examined,
            server,
            reads: reads.collect(),
            calls,
            given,
            forced: None,
            fan_outs,
        })
    }

    /// The best plan, with these indexes beside those that exist.
    pub fn plan(&self, added: &[&NewIndex<'a>]) -> Plan {
        PlanSearch::new(self, self.given.iter().chain(added.iter().copied()).collect(), false).run()
    }

    /// The plan that the server has chosen, costed as ours are. Where the server was not asked, or
    /// would plan a write otherwise than the SELECT that it was shown, the one that it is likely to.
    pub fn as_explained(&self) -> Plan {
        PlanSearch::new(self, Vec::new(), !self.plans_write_otherwise()).run()
    }

    /// [`Self::as_explained`], scaled to the log where that knows better. Neither a plan nor a count
    /// tells how far LIMIT lets a scan run, or which shortcuts the server takes.
    pub fn today(&self) -> Plan {
        let mut plan = self.as_explained();
        if let Some(logged) = self.examined.logged.known_rows() {
            // The log may be of another server, or older than an index.
            let most = match self.longest_walk(&plan) {
                _ if self.is_guessed() => logged,
                Some(longest) if logged > SKEW * longest => plan.rows,
                _ => estimates::most_rows(self.examined),
            };
            let planned = plan.rows - plan.unlogged;
            let rows = plan.unlogged
                + if logged * SKEW < planned { logged } else { logged.min(most).max(planned) };
            (plan.cost, plan.rows) = (plan.cost * rows / plan.rows.max(1.0), rows);
        }
        plan
    }

    /// The most rows that a plan can read before its LIMIT stops it, if that can be told.
    fn longest_walk(&self, plan: &Plan) -> Option<f64> {
        let rejected = |step: &Step| {
            let counted = self.reads[step.node]?;
            let key = step.path.keys.first().map_or(&[][..], Vec::as_slice);
            Some(counted.rejected(counted.fit(key, step.among), step.among))
        };
        let (lead, joined) = plan.steps.split_first()?;
        let is_plain = matches!(&self.examined.model.blocks[..], [block] if block.uncounted == 0)
            && joined.iter().all(|step| rejected(step) == Some(0.0));
        let stops = lead.sorts == Some(false) && estimates::wanted(self.examined).is_some();
        (is_plain && stops).then_some(plan.rows + rejected(lead)?)
    }

    /// Of the indexes that the filter could seek and that the server does not take, the one with the
    /// cheapest plan, and its node.
    pub fn passed_over(&self) -> Option<(usize, &'a Index, Plan)> {
        let reads = self.reads.iter().enumerate().filter_map(|(node, read)| Some((node, (*read)?)));
        let plans = reads.flat_map(|(node, counted)| {
            let unused = counted.table.usable_indexes().filter(move |(index, key)| {
                counted.row.is_some_and(|row| row.key.as_ref() != Some(&index.name))
                    && counted.read.may_use(index)
                    && !counted.fit(key, counted.read.filter).sought.is_empty()
            });
            unused.map(move |(index, key)| {
                (node, index, Self { forced: Some((node, key)), ..self.clone() }.plan(&[]))
            })
        });
        plans.min_by(|a, b| a.2.cost.total_cmp(&b.2.cost))
    }

    /// This wording with the values of another sample, if it differs from it only in its plan.
    pub fn with_values_of(&self, other: &Self) -> Option<Self> {
        let conditions = |planner: &Self| -> Vec<_> {
            planner.each_read().map(|counted| counted.read.conditions.len()).collect()
        };
        let reads = self.reads.iter().zip(&other.reads).map(|(own, other)| {
            Some(CountedRead { counts: (*other)?.counts, row: None, ..(*own)? })
        });
        (self.reads.len() == other.reads.len() && conditions(self) == conditions(other))
            .then(|| Self { reads: reads.collect(), fan_outs: RefCell::default(), ..self.clone() })
    }

    /// What the log shows to be read on top of all that we can account for. No index is known to
    /// spare that.
    pub fn unexplained_cost(&self) -> f64 {
        let (today, explained) = (self.today().cost, self.as_explained().cost);
        if today > SKEW * SKEW * explained { today - explained } else { 0.0 }
    }

    /// Older servers run the subquery of a write again for each row of its table.
    pub fn plans_write_otherwise(&self) -> bool {
        let model = &self.examined.model;
        model.writes_one_table && model.nodes.len() > 1 && !self.server.joins_subqueries_of_writes()
    }

    pub fn is_guessed(&self) -> bool {
        matches!(self.examined.standing, Standing::Guessed(..))
    }

    pub fn each_read(&self) -> impl Iterator<Item = &CountedRead<'a>> {
        self.reads.iter().flatten()
    }

    pub fn may_use(&self, new: &NewIndex) -> bool {
        self.each_read().any(|counted| new.may_serve(counted.read))
    }

    pub fn uses(&self, plan: &Plan, new: &NewIndex) -> bool {
        self.through(plan, new).next().is_some()
    }

    /// The steps of a plan that go through a new index.
    pub fn through<'p>(
        &'p self,
        plan: &'p Plan,
        new: &'p NewIndex,
    ) -> impl Iterator<Item = (&'p Step, CountedRead<'a>)> {
        let steps = plan.steps.iter().filter_map(|step| Some((step, self.reads[step.node]?)));
        steps.filter(|(step, counted)| {
            let functional =
                step.path.functional.and_then(|at| counted.read.conditions[at].expression.as_ref());
            new.is_on(counted.table)
                && match new.expression {
                    Some(_) => new.expression == functional,
                    None => step.uses(&new.key) && counted.is_new(&new.key),
                }
        })
    }

    /// What EXPLAIN would be likely to show, where there is no server.
    pub fn likely_rows(&self) -> Vec<ExplainRow> {
        let row = |step: &Step| {
            let counted = self.reads[step.node]?;
            let key = counted.index_of(&step.path).map(|index| index.name.clone());
            let sorts = step.sorts == Some(true) && !counted.read.output.grouped;
            let extra = sorts.then_some("Using filesort");
            let fits = || step.path.keys.iter().map(|key| counted.fit(key, step.among));
            let is_walk = step.path.functional.is_none()
                && step.path.keys.len() == 1
                && fits().all(|fit| fit.sought.is_empty() && !fit.skips);
            let access = if key.is_none() {
                "ALL"
            } else if is_walk {
                "index"
            } else {
                "range"
            };
            let estimated = match self.examined.model.alone() {
                // LIMIT may end a scan, but with many rows read by then it is one all the same.
                Some(_) if access != "range" && step.rows >= Table::TINY_ROWS as f64 => {
                    Some(counted.counts.rows as f64)
                }
                Some(_) => Some(step.rows),
                None => (key.is_none() && self.examined.logged.examined.is_none())
                    .then_some(counted.counts.rows as f64),
            };
            Some(ExplainRow {
                select: self.examined.model.block_of(step.node).map(|at| at as u64 + 1),
                table: Some(counted.read.alias.clone()),
                access: Some(access.into()),
                key,
                rows: counted.logged.or(estimated).map(|rows| rows as u64),
                extra: extra.or(step.buffered.then_some("Using join buffer")).map(str::to_owned),
                ..ExplainRow::default()
            })
        };
        self.plan(&[]).steps.iter().filter_map(row).collect()
    }
}
