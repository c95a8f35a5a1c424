//! A class with the evidence on its samples and on their other wordings.

use std::sync::Arc;

use crate::catalog::{Server, Table};
use crate::cost::{Planner, SKEW};
use crate::evidence::{Cheap, Examined, Inquiry, Logged, Standing, Unanalysed};
use crate::rewrite::{Wording, wordings};
use crate::sql::TableRef;
use crate::workload::{Query, QuerySample, QuerySamples, heavy_share};

pub(crate) struct ExaminedClass<'q> {
    pub query: &'q Query,
    /// The slowest.
    pub sample: Result<Examined, Unanalysed>,
    typical: Typical,
    pub elsewhere: Vec<Elsewhere<'q>>,
    pub wordings: Vec<Wording>,
}

/// Each stands for as many calls as any other. `None` is one that repeats the slowest.
type Typical = Vec<Option<Examined>>;

/// Databases whose tables have other columns or indexes than the class's other samples meet, so
/// that what holds for those says nothing about them. They can be given indexes, and no rewrite.
pub(crate) struct Elsewhere<'q> {
    /// Those with samples that are alike in this. The first stands for all.
    pub databases: Vec<&'q str>,
    tables: NamedTables,
    pub slowest: Result<Examined, Unanalysed>,
    typical: Typical,
}

type NamedTables = Vec<(TableRef, Arc<Table>)>;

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
            Self { query, sample, typical: Vec::new(), elsewhere: Vec::new(), wordings: Vec::new() }
        };
        let mut classes: Vec<Self> = queries.iter().map(examine).collect();
        for class in classes.iter_mut().filter(|class| !class.query.has_only_waited()) {
            class.wordings =
                class.sample.iter().flat_map(|sample| wordings(inquiry, sample)).collect();
        }
        for Self { query, sample, typical, .. } in &mut classes {
            if let Ok(slowest) = sample {
                *typical = examine_typical(inquiry, (&query.sample, slowest), &query.typical);
            }
        }
        classes.iter_mut().for_each(|class| class.add_elsewhere(inquiry));
        classes
    }

    /// Tenants that are alike are neither explained nor probed.
    fn add_elsewhere(&mut self, inquiry: &mut Inquiry) {
        let logged = match &self.sample {
            Ok(slowest) if slowest.failure().is_none() && !slowest.logged.reads_few() => {
                slowest.logged
            }
            _ => return,
        };
        for QuerySamples { slowest: sample, typical } in &self.query.by_database {
            let (Some(database), Ok((cleared, _))) = (&sample.database, inquiry.clear_any(sample))
            else {
                continue;
            };
            let tables = cleared.tables;
            if cleared.database != sample.database
                || self.own_samples().any(|own| are_alike(&own.tables, &tables))
            {
                continue;
            }
            if let Some(like) = self.elsewhere.iter_mut().find(|it| are_alike(&it.tables, &tables))
            {
                like.databases.push(database);
                continue;
            }
            let slowest = inquiry.examine(sample, logged);
            let typical = match &slowest {
                // The logged rows are those of all databases, so they do not outweigh its size.
                Ok(slowest) if slowest.is_tiny_here() => continue,
                Ok(slowest) => examine_typical(inquiry, (sample, slowest), typical),
                Err(_) => Vec::new(),
            };
            self.elsewhere.push(Elsewhere { databases: vec![database], tables, slowest, typical });
        }
    }

    /// The slowest and the typical ones of the whole class.
    pub fn own_samples(&self) -> impl Iterator<Item = &Examined> {
        self.sample.iter().chain(self.typical.iter().flatten())
    }

    pub fn samples(&self) -> impl Iterator<Item = &Examined> {
        let elsewhere = self.elsewhere.iter();
        let elsewhere =
            elsewhere.flat_map(|it| it.slowest.iter().chain(it.typical.iter().flatten()));
        self.own_samples().chain(elsewhere)
    }

    /// One for each sample that could gain, with its share of the calls.
    pub(super) fn planners<'a>(&'a self, server: &'a Server) -> Vec<Planner<'a>> {
        let (mut planners, mut rest) = (Vec::new(), self.query.calls);
        for Elsewhere { databases, slowest, typical, .. } in &self.elsewhere {
            let own = self.query.databases.iter().filter(|(name, _)| databases.contains(&&**name));
            let calls = own.map(|(_, calls)| calls).sum();
            rest = rest.saturating_sub(calls);
            planners.extend(slowest.iter().flat_map(|it| share_calls(it, typical, calls, server)));
        }
        let own = self.sample.iter().flat_map(|it| share_calls(it, &self.typical, rest, server));
        own.chain(planners).collect()
    }

    pub(super) fn is_own(&self, planner: &Planner) -> bool {
        self.own_samples().any(|own| std::ptr::eq(own, planner.examined))
    }
}

fn share_calls<'a>(
    slowest: &'a Examined,
    typical: &'a Typical,
    calls: u64,
    server: &'a Server,
) -> impl Iterator<Item = Planner<'a>> {
    let calls = calls.max(1) as f64;
    let rows = |examined: &Examined| {
        Planner::new(examined, server, 1.0).map_or(1.0, |planner| planner.as_explained().rows)
    };
    let count = typical.len().max(1) as f64;
    let drawn = typical.iter().map(|sample| rows(sample.as_ref().unwrap_or(slowest)));
    let (usual, most) = (drawn.sum::<f64>() / count, rows(slowest));
    let heavy = if typical.is_empty() {
        1.0
    } else {
        heavy_share(slowest.logged.examined, usual, most, calls)
    };
    let each = calls * (1.0 - heavy) / count;
    let repeats = typical.iter().filter(|sample| sample.is_none()).count() as f64;
    let others = typical.iter().flatten().map(move |examined| (examined, each));
    let all = [(slowest, calls * heavy + each * repeats)].into_iter().chain(others);
    all.filter_map(|(examined, calls)| Planner::new(examined, server, calls))
}

/// Whether two samples of a class meet the same columns and indexes.
fn are_alike(these: &NamedTables, those: &NamedTables) -> bool {
    let mut pairs = these.iter().zip(those);
    these.len() == those.len() && pairs.all(|((_, a), (_, b))| a.is_like(b))
}

/// A guess is the same for any value, so only values that were counted add anything.
fn examine_typical(
    inquiry: &mut Inquiry,
    (slowest_sample, slowest): (&QuerySample, &Examined),
    samples: &[QuerySample],
) -> Typical {
    let is_known = |examined: &Examined| {
        matches!(examined.standing, Standing::Counted(_) | Standing::Cheap(_))
            && !examined.plan.is_empty()
    };
    let examine = |sample| match sample == slowest_sample {
        true => Some(None),
        false => inquiry.examine(sample, slowest.logged).ok().filter(is_known).map(Some),
    };
    if is_known(slowest) { samples.iter().filter_map(examine).collect() } else { Vec::new() }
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
