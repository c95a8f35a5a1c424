//! The evidence on one query: its plan, its tables and the counts of its values.

use std::sync::Arc;

use crate::cost::path::{CLEAR_SAVING, Demand};
use crate::cost::planner::Router;
use crate::evidence::probe::{Counts, probes};
use crate::output::words::rows;
use crate::query::{Access, Limit, Shape, Unsupported};
use crate::{Explainable, PlanStep, Probe, Query, Rewrite, Row, Server, Table, TableName, guess};

/// A query that the server has explained. Run its [`Self::probes`], then hand it to a
/// [`Workload`](crate::Workload).
pub struct Explained {
    pub(crate) statement: Explainable,
    pub(crate) plan: Vec<PlanStep>,
    pub(crate) tables: Vec<(TableName, Arc<Table>)>,
    pub(crate) shape: Result<Shape, Unsupported>,
    /// Those that the caller has found to gain.
    pub rewrites: Vec<Rewrite>,
    /// Whether `plan` is the advisor's own estimate, made for the findings where no server gave one.
    pub(crate) plan_is_guessed: bool,
    probes: Vec<Probe>,
    evidence: Evidence,
}

enum Evidence {
    /// No index is to be had, for the reason that the note gives.
    Settled(String),
    /// The probes have no answers, for this cause.
    Missing(String),
    /// One for each node of the shape.
    Counted(Vec<Counts>),
    Guessed(Vec<Counts>),
}

impl Explained {
    /// `tables` has those of the statement's names that are base tables.
    pub fn new(
        statement: Explainable,
        plan: Vec<PlanStep>,
        tables: Vec<(TableName, Arc<Table>)>,
    ) -> Self {
        let mut explained = Self {
            shape: Shape::of(&statement, &tables),
            statement,
            plan,
            tables,
            rewrites: Vec::new(),
            plan_is_guessed: false,
            probes: Vec::new(),
            evidence: Evidence::Missing("no probe was run".into()),
        };
        match explained.needed_probes() {
            Ok(probes) => explained.probes = probes,
            Err(note) => explained.evidence = Evidence::Settled(note),
        }
        // A join by unique keys alone leaves nothing to count.
        if let Some(shape) = explained.open_shape().filter(|_| explained.probes.is_empty()) {
            explained.evidence = Evidence::Counted(explained.uncounted(shape, None));
        }
        explained
    }

    /// Empty if the plan already shows that no index is to be had.
    pub fn probes(&self) -> &[Probe] {
        &self.probes
    }

    /// Takes one result for each probe, in order, or the cause of their failure.
    pub fn answer(&mut self, query: &Query, results: Result<Vec<Vec<Row>>, String>) {
        let Some(shape) = self.open_shape() else { return };
        let counted = results.and_then(|results| {
            self.count(shape, query, &results)
                .ok_or("the server's answer was not understood".into())
        });
        self.evidence = match counted {
            Ok(counts) => tiny_alone(shape, &counts).unwrap_or(Evidence::Counted(counts)),
            Err(cause) => Evidence::Missing(cause),
        };
    }

    /// In place of [`Self::answer`], where nothing can be counted: estimates from the log, the plan
    /// if there is one, unique keys and fixed shares.
    pub fn guess(&mut self, query: &Query) {
        let Some(shape) = self.open_shape() else { return };
        if let Some(read) = query.rows_examined.filter(|&read| read < CLEAR_SAVING) {
            let note = format!("No index is needed: the query reads about {}.", rows(read));
            self.evidence = Evidence::Settled(note);
            return;
        }
        let counts = match shape.alone() {
            Some(access) => {
                let limit = Limit::of(&self.statement).map(|limit| limit.rows);
                let sends_rows = !self.statement.from_write;
                vec![guess::alone(access, self.plan.first(), query, sends_rows, limit)]
            }
            None => self.uncounted(shape, query.rows_examined),
        };
        self.evidence = tiny_alone(shape, &counts).unwrap_or(Evidence::Guessed(counts));
        if let Some(router) = self.router(query, None).ok().filter(|_| self.plan.is_empty()) {
            (self.plan, self.plan_is_guessed) = (guess::plan(&router, &router.route(&[])), true);
        }
    }

    pub(crate) fn is_analysed(&self) -> bool {
        self.shape.is_ok() && !matches!(self.evidence, Evidence::Missing(_))
    }

    /// What the choice of indexes works on, or the note that says why this query has no part in it.
    pub(crate) fn router<'a>(
        &'a self,
        query: &'a Query,
        server: Option<&'a Server>,
    ) -> Result<Router<'a>, String> {
        let shape = self.shape()?;
        let (counts, guessed) = match &self.evidence {
            Evidence::Settled(note) => return Err(note.clone()),
            Evidence::Missing(cause) => return Err(uncounted(cause)),
            Evidence::Counted(counts) => (counts, false),
            Evidence::Guessed(counts) => (counts, true),
        };
        let logged = shape.alone().and(query.rows_examined);
        let demands = shape.nodes.iter().zip(counts).map(|(node, counts)| {
            let access = node.access.as_ref()?;
            Some(Demand {
                table: &access.table,
                access,
                counts,
                step: self.step_of(access),
                logged,
            })
        });
        let plan = if self.plan_is_guessed { &[] } else { &self.plan[..] };
        Ok(Router { query, shape, demands: demands.collect(), plan, guessed, server })
    }

    /// The table that a step reads, unless its name there is ambiguous.
    pub(crate) fn table_of(&self, step: &PlanStep) -> Option<&Table> {
        let shown = step.table.as_ref()?;
        let named = self.tables.iter().filter(|(name, _)| {
            name.alias.as_ref().unwrap_or(&name.table).eq_ignore_ascii_case(shown)
        });
        let mut tables = named.map(|(_, table)| &**table);
        let first = tables.next()?;
        tables.all(|other| other == first).then_some(first)
    }

    fn shape(&self) -> Result<&Shape, String> {
        self.shape.as_ref().map_err(|cause| format!("No index is suggested, because {cause}."))
    }

    fn open_shape(&self) -> Option<&Shape> {
        self.shape.as_ref().ok().filter(|_| !matches!(self.evidence, Evidence::Settled(_)))
    }

    fn count(&self, shape: &Shape, query: &Query, results: &[Vec<Row>]) -> Option<Vec<Counts>> {
        let mut counts = self.uncounted(shape, query.rows_examined);
        if let Some(access) = shape.alone() {
            // An aggregate sends one row, whatever matches.
            let sent = query.rows_sent.filter(|&rows| rows > 1.0);
            counts[0].logged = (access.filter, sent.unwrap_or(0.0));
        }
        for (at, probe) in self.probes.iter().enumerate() {
            let access = shape.nodes[probe.node].access.as_ref()?;
            counts[probe.node].record(probe, results.get(at)?, &access.table, self.size(access))?;
        }
        Some(counts)
    }

    fn uncounted(&self, shape: &Shape, examined: Option<f64>) -> Vec<Counts> {
        let guessed = |access| guess::joined(access, self.size(access), examined);
        shape
            .nodes
            .iter()
            .map(|node| node.access.as_ref().map(guessed).unwrap_or_default())
            .collect()
    }

    /// Probes read the user's data, so a query that cannot gain gets none.
    fn needed_probes(&self) -> Result<Vec<Probe>, String> {
        let shape = self.shape()?;
        if let Some(read) = self.few_rows() {
            let mut keys: Vec<_> =
                self.plan.iter().filter_map(|step| step.key.as_deref()).collect();
            keys.dedup();
            let (read, keys) = (rows(read), crate::output::words::list(&keys));
            return Err(format!(
                "No index is needed: the query reads about {read} through {keys}."
            ));
        }
        if let [PlanStep { table: None, extra: Some(extra), .. }] = &self.plan[..] {
            return Err(format!(
                "No index is needed: the server answers while planning ({extra})."
            ));
        }
        let mut all = Vec::new();
        for (node, access) in shape.accesses() {
            // Statistics can lag far behind a table that was just filled, but then they say 0.
            let (size, is_alone) = (self.size(access), shape.alone().is_some());
            if is_alone && (2..Table::TINY_ROWS).contains(&size) {
                return Err(tiny(&access.table, size));
            }
            let is_evident = access.filter.is_empty() && !access.output.grouped
                || access.is_unique(access.filter);
            let tallies = is_alone || size < 2 || !is_evident;
            let probes = probes((node, access), size, tallies, self.statement.mode);
            all.extend(
                probes.map_err(|why| uncounted(&format!("the probe was refused, as {why}")))?,
            );
        }
        Ok(all)
    }

    /// The most rows that the plan can read, if it only seeks and they are too few to matter.
    fn few_rows(&self) -> Option<f64> {
        let seeks = ["const", "eq_ref", "ref", "range", "ref_or_null"];
        let read = |step: &PlanStep| {
            step.rows.filter(|_| step.access.as_deref().is_some_and(|kind| seeks.contains(&kind)))
        };
        let most: Option<f64> =
            self.plan.iter().map(|step| Some(read(step)?.max(1) as f64)).product();
        most.filter(|&most| !self.plan.is_empty() && most < CLEAR_SAVING / 4.0)
    }

    /// The step that reads a table, unless its name is ambiguous.
    fn step_of(&self, access: &Access) -> Option<&PlanStep> {
        let named = |step: &&PlanStep| {
            step.table.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(&access.alias))
        };
        let mut steps = self.plan.iter().filter(named);
        steps.next().filter(|_| steps.next().is_none())
    }

    fn size(&self, access: &Access) -> u64 {
        access.table.rows.max(self.step_of(access).and_then(|step| step.rows)).unwrap_or(0)
    }
}

fn tiny_alone(shape: &Shape, counts: &[Counts]) -> Option<Evidence> {
    let (access, size) = (shape.alone()?, counts.first()?.rows);
    (size < Table::TINY_ROWS).then(|| Evidence::Settled(tiny(&access.table, size)))
}

fn uncounted(cause: &str) -> String {
    format!("No index is suggested, because the logged values could not be counted: {cause}.")
}

fn tiny(table: &Table, size: u64) -> String {
    format!("No index is needed: {} has only about {}.", table.label(), rows(size as f64))
}
