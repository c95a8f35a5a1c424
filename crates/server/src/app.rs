//! Reads what the pages and the API show. Everything leaves through here, and is redacted on the way.

use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use slowlens_advisor::Advice;
use slowlens_core::{ClassId, GroupBy, Limit, Order, Selection, UnixMicros};
use slowlens_pages::{AdviceStatus, Choices, Details, Frame, Mark, Parameters, Served};
use slowlens_report::{DiffReport, Report, Sample, Source};
use slowlens_store::{Names, Store};

use crate::Site;
use crate::advising::Advising;
use crate::diff::Comparison;
use crate::failure::Failure;
use crate::pool::Pool;

/// As many as `slowlens advise` weighs together.
const ADVISED_CLASSES: usize = 50;
/// A lighter class is no reason to ask the database again for an overview.
const NOTABLE_LOAD: f64 = 0.01;
const MAX_SAMPLES: usize = 3;

pub(crate) struct App {
    title: String,
    pub pool: Pool,
    defaults: Selection,
    pub advising: Option<Arc<Advising>>,
    redacts: bool,
    pub is_following: bool,
    is_temporary: bool,
}

/// A report as it may be shown.
pub(crate) struct Shown {
    pub report: Report,
    pub advice: AdviceStatus,
}

impl App {
    pub fn new(site: Site) -> Self {
        let Site {
            title,
            stores,
            selection: defaults,
            adviser,
            redacts,
            is_following,
            is_temporary,
            ..
        } = site;
        Self {
            title,
            pool: Pool::new(stores),
            defaults,
            advising: adviser.map(Advising::new),
            redacts,
            is_following,
            is_temporary,
        }
    }

    pub fn selection(&self, parameters: &Parameters) -> Result<Selection, Failure> {
        let selection = parameters.over(&self.defaults)?;
        if self.redacts && selection.asks_of_clients() {
            return Err(Failure::bad(
                "under --redact there are no users, hosts or tags to filter or group by",
            ));
        }
        Ok(selection)
    }

    /// With no `patience`, the report has no advice. Otherwise it waits that long for any that is on its way.
    pub async fn report(
        &self,
        selection: &Selection,
        patience: Option<Duration>,
    ) -> Result<Shown, Failure> {
        let report = self.read(selection.clone()).await?;
        self.show(report, selection, patience).await
    }

    /// The report lists that class alone, with its rank and its share among all.
    pub async fn class(
        &self,
        id: &str,
        selection: &Selection,
        patience: Duration,
    ) -> Result<(Shown, Details), Failure> {
        let unknown = || {
            Failure::new(StatusCode::NOT_FOUND, format!("there is no class `{id}`"))
                .hint("the class may be in another log, or left out by a filter")
        };
        let class: ClassId = id.parse().map_err(|_| unknown())?;
        let mut among_all = Selection { group_by: GroupBy::Class, ..selection.all_rows() };
        (among_all.search, among_all.filter.unreviewed) = (vec![class.to_string()], false);
        let mut alone = Selection { has_latencies: true, ..among_all.clone() };
        alone.filter.classes = vec![class];
        let details = self.pool.run(move |store| {
            let by_source =
                Selection { group_by: GroupBy::Source, has_latencies: false, ..alone.all_rows() };
            let by_source =
                (store.names()?.sources.len() > 1).then(|| store.digest(&by_source)).transpose()?;
            let sources = by_source.as_ref().map(Source::all).unwrap_or_default();
            Ok((Report::new(store.digest(&alone)?), store.samples(&alone, MAX_SAMPLES)?, sources))
        });
        let (mut report, (details, samples, sources)) =
            tokio::try_join!(self.read(among_all), details)?;
        report.classes.retain(|listed| listed.id == class.to_string());
        let (listed, detailed) = report
            .classes
            .first_mut()
            .zip(details.classes.into_iter().next())
            .ok_or_else(unknown)?;
        (listed.latency, listed.figures.timeline) = (detailed.latency, detailed.figures.timeline);
        report.patterns = details.patterns;
        let mut samples: Vec<_> = samples.into_iter().map(Sample::new).collect();
        samples.iter_mut().filter(|_| self.redacts).for_each(Sample::redact);
        samples.dedup_by(|a, b| a.sql == b.sql);
        Ok((self.show(report, selection, Some(patience)).await?, Details { samples, sources }))
    }

    pub async fn diff(&self, parameters: &Parameters) -> Result<DiffReport, Failure> {
        let mut rest = parameters.clone();
        let comparison = Comparison::take(&mut rest, |parameters| self.selection(parameters))?;
        let selection = self.selection(&rest)?;
        let mut diff = self.pool.run(move |store| comparison.diff(store, &selection)).await?;
        if self.redacts {
            diff.redact();
        }
        Ok(diff)
    }

    /// Changes whenever a page might.
    pub async fn version(&self) -> Result<String, Failure> {
        let answers = self.advising.as_ref().map_or(0, |advising| *advising.answers().borrow());
        Ok(format!("{}-{answers}", self.pool.run(|store| store.version()).await?))
    }

    /// It is read before the figures, so that a page never claims a newer version than it shows.
    pub async fn frame(&self, parameters: Option<&Parameters>) -> Result<Frame, Failure> {
        let version = self.version().await?;
        let (Names { sources, databases, users, tags }, annotations) =
            self.pool.run(|store| Ok((store.names()?, store.annotations()?))).await?;
        let [users, tags] =
            [users, tags].map(|names| if self.redacts { Vec::new() } else { names });
        Ok(Frame {
            title: self.title.clone(),
            marks: annotations
                .into_iter()
                .map(|annotation| Mark { time: annotation.time, text: annotation.text })
                .collect(),
            advice: AdviceStatus::NoConnection,
            is_redacted: self.redacts,
            served: parameters.map(|parameters| Served {
                parameters: parameters.clone(),
                choices: Choices { sources, databases, users, tags },
                version,
                is_following: self.is_following,
                is_temporary: self.is_temporary,
            }),
        })
    }

    async fn read(&self, selection: Selection) -> Result<Report, Failure> {
        self.pool.run(move |store| store.digest(&selection).map(Report::new)).await
    }

    async fn show(
        &self,
        mut report: Report,
        selection: &Selection,
        patience: Option<Duration>,
    ) -> Result<Shown, Failure> {
        let mut advice = AdviceStatus::NoConnection;
        if let Some(patience) =
            patience.filter(|_| report.group_by == GroupBy::Class && !report.classes.is_empty())
        {
            advice = self.add_fresh_advice(&mut report, selection, patience).await?;
            if report.advice.is_none() {
                let ids: Vec<_> =
                    report.classes.iter().filter_map(|class| class.id.parse().ok()).collect();
                if let Some((kept, made)) =
                    self.pool.run(move |store| kept_advice(store, &ids)).await?
                {
                    report.advice = Some(kept);
                    advice = if advice == AdviceStatus::Pending {
                        advice
                    } else {
                        AdviceStatus::Kept(made)
                    };
                }
            }
        }
        if self.redacts {
            report.redact();
        }
        Ok(Shown { report, advice })
    }

    async fn add_fresh_advice(
        &self,
        report: &mut Report,
        selection: &Selection,
        patience: Duration,
    ) -> Result<AdviceStatus, Failure> {
        let Some(advising) = &self.advising else { return Ok(AdviceStatus::NoConnection) };
        let is_alone = report.classes.len() == 1;
        let notable = report
            .classes
            .iter()
            .take(ADVISED_CLASSES)
            .filter(|class| class.sample.is_some() && (is_alone || class.load >= NOTABLE_LOAD));
        let wanted: Vec<_> = notable.map(|class| class.id.clone()).collect();
        let (mut answers, deadline) = (advising.answers(), tokio::time::Instant::now() + patience);
        let advice = loop {
            match advising.remembered(&wanted) {
                Some(Ok(advice)) => break advice,
                Some(Err(cause)) => return Ok(AdviceStatus::Failed(cause)),
                None if advising.is_asking() => {}
                None => {
                    // An index is better chosen with the view's other heavy classes in sight.
                    let mut queries = self.read(advised(selection)).await?.queries();
                    queries.retain(|query| !wanted.contains(&query.id));
                    queries.splice(
                        ..0,
                        report.queries().into_iter().filter(|query| wanted.contains(&query.id)),
                    );
                    advising.ask(queries);
                }
            }
            if tokio::time::timeout_at(deadline, answers.changed()).await.is_err() {
                return Ok(AdviceStatus::Pending);
            }
        };
        let ids: Vec<_> = report.classes.iter().map(|class| &*class.id).collect();
        let is_whole = advice.queries.iter().all(|query| ids.contains(&&*query.id));
        report.advice =
            Some(if is_whole { Advice::clone(&advice) } else { advice.of_classes(&ids) });
        Ok(AdviceStatus::Fresh)
    }
}

/// The classes of a view that get advice together.
pub(crate) fn advised(selection: &Selection) -> Selection {
    Selection {
        limit: Limit::Rows(ADVISED_CLASSES),
        order: Order::Load,
        group_by: GroupBy::Class,
        ..selection.all_rows()
    }
}

/// The latest advice that a store has of each of these classes, as one, with the time of the oldest part.
pub fn kept_advice(
    store: &Store,
    classes: &[ClassId],
) -> Result<Option<(Advice, UnixMicros)>, slowlens_store::Error> {
    let mut all: Option<(Advice, UnixMicros)> = None;
    let mut by_class = store.advice(classes)?;
    for class in classes {
        let Some(kept) = by_class.get_mut(class).and_then(Vec::pop) else { continue };
        match (serde_json::from_str(&kept.json), &mut all) {
            (Ok(part), Some((advice, made))) => {
                advice.merge(part);
                *made = kept.made.min(*made);
            }
            (Ok(part), None) => all = Some((part, kept.made)),
            (Err(_), _) => {}
        }
    }
    Ok(all)
}
