//! What a server shows. Every report leaves through here.

use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use slowlens_advisor::Advice;
use slowlens_app::diff::{self, Split};
use slowlens_app::{advise, digest};
use slowlens_core::{ClassId, GroupBy, Selection, parse_duration};
use slowlens_pages::{AdviceStatus, Details, FieldError, Frame, Parameters, ServedState, Tab};
use slowlens_report::{DiffReport, Report};

use crate::advising::{Advising, Topic, view};
use crate::failure::HttpError;
use crate::pool::Pool;
use crate::watching::Seen;
use crate::{AccessToken, Watching};

/// A lighter class is no reason to ask the database again for an overview.
const NOTABLE_LOAD: f64 = 0.01;
const MAX_PASTED: usize = 10;

pub struct Site {
    /// Names the input.
    pub title: String,
    pub pool: Pool,
    /// The defaults, which a request's query parameters override.
    pub selection: Selection,
    /// Where the pages get their plans and advice. Without it, they show what the store has kept.
    pub advising: Option<Arc<Advising>>,
    /// Where the Now page gets the database's sessions.
    pub watching: Option<Arc<Watching>>,
    /// Only the pages that ask the database are shown.
    pub lacks_log: bool,
    /// What every request must show. On any address but loopback, one is made if there is none.
    pub token: Option<AccessToken>,
    pub redacts: bool,
    pub is_following: bool,
    pub is_temporary: bool,
}

impl Site {
    pub(crate) async fn selection(&self, parameters: &Parameters) -> Result<Selection, HttpError> {
        let (defaults, parameters, redacts) =
            (self.selection.clone(), parameters.clone(), self.redacts);
        self.pool
            .run(move |store| digest::narrow(store, &defaults, parameters.pairs(), redacts))
            .await
    }

    /// For a page with fields for times. Those that cannot be used are taken out, to be shown there.
    pub(crate) async fn usable_selection(
        &self,
        parameters: &mut Parameters,
    ) -> Result<(Selection, Vec<FieldError>), HttpError> {
        let mut refusals = Vec::new();
        loop {
            let failure = match self.selection(parameters).await {
                Ok(selection) => return Ok((selection, refusals)),
                Err(failure) => failure,
            };
            let name = failure.parameter.clone().filter(|name| name == "since" || name == "until");
            match name.and_then(|name| Some((parameters.remove(&name)?, name))) {
                Some((value, name)) => {
                    refusals.push(FieldError { name, value, cause: failure.cause })
                }
                None => return Err(failure),
            }
        }
    }

    pub(crate) async fn view_of(
        &self,
        class: ClassId,
        view: Selection,
    ) -> Result<Selection, HttpError> {
        self.pool.run(move |store| digest::view_of(store, class, view)).await
    }

    /// With no `wait`, the report has no advice. Otherwise it waits that long for any that is on its way.
    pub(crate) async fn report(
        &self,
        frame: Frame,
        selection: &Selection,
        wait: Option<Duration>,
    ) -> Result<(Frame, Report), HttpError> {
        self.show(frame, self.read(selection.clone()).await?, selection, wait).await
    }

    /// The report lists that class alone.
    pub(crate) async fn class(
        &self,
        frame: Frame,
        class: ClassId,
        selection: &Selection,
        wait: Duration,
    ) -> Result<((Frame, Report), Details), HttpError> {
        let (view, redacts) = (selection.clone(), self.redacts);
        let (mut report, (alone, details)) = tokio::try_join!(
            self.read(digest::among_all(class, selection)),
            self.pool.run(move |store| digest::details(store, class, &view, redacts))
        )?;
        digest::focus(&mut report, class, alone)?;
        Ok((self.show(frame, report, selection, Some(wait)).await?, details))
    }

    pub(crate) async fn diff(&self, mut parameters: Parameters) -> Result<DiffReport, HttpError> {
        let [at, window, since, until] =
            ["at", "window", "before-since", "before-until"].map(|name| parameters.remove(name));
        let selection = self.selection(&parameters).await?;
        let split = if since.is_some() || until.is_some() {
            let [since, until] = [since, until].map(Option::unwrap_or_default);
            let earlier = parameters.with("since", &since).with("until", &until);
            let earlier = self.selection(&earlier).await.map_err(|failure| {
                let name = failure.parameter.as_ref().map(|name| format!("before-{name}"));
                failure.of_parameter(name.as_deref())
            })?;
            Split::ranges([earlier, selection.clone()])?
        } else {
            let seconds = window.map(|window| {
                let cause =
                    format!("window cannot be `{window}`: expected a length of time, like `1h`");
                parse_duration(&window)
                    .map(|length| length.as_secs())
                    .ok_or(HttpError::bad(cause).of_parameter(Some("window")))
            });
            Split::Around { at, seconds: seconds.transpose()? }
        };
        let mut diff =
            self.pool.run(move |store| diff::of_store(store, split, &selection, &[])).await?;
        if self.redacts {
            diff.redact();
        }
        Ok(diff)
    }

    pub(crate) async fn activity(&self) -> Result<Seen, HttpError> {
        let watching = self.watching.as_ref().ok_or_else(|| {
            HttpError::new(StatusCode::NOT_FOUND, "there is no server to watch")
                .hint("start slowlens with --dsn")
        })?;
        Ok(watching.latest().await)
    }

    /// The advice on what a reader has pasted.
    pub(crate) async fn answer(&self, sql: &str) -> Result<Advice, HttpError> {
        let advising = self.advising.as_ref().ok_or_else(|| {
            HttpError::new(StatusCode::NOT_FOUND, "there is nothing to advise from")
                .hint("start slowlens with --dsn or --schema")
        })?;
        if self.redacts {
            let cause = "under --redact no query can be pasted, since its counts would tell which values the tables hold";
            return Err(HttpError::new(StatusCode::FORBIDDEN, cause));
        }
        let queries = advise::of_statements(sql, &Selection::default().all_rows())?.queries();
        if queries.len() > MAX_PASTED {
            let cause = format!("that is more than {MAX_PASTED} different statements");
            return Err(HttpError::bad(cause).hint("`slowlens advise FILE` takes any number"));
        }
        advising
            .answer_pasted(&queries)
            .await
            .map_err(|cause| HttpError::new(StatusCode::BAD_GATEWAY, cause))
    }

    fn tabs(&self) -> Vec<Tab> {
        let of_log =
            if self.lacks_log { &[][..] } else { &[Tab::Overview, Tab::Advice, Tab::Compare] };
        let of_database = [
            (self.watching.is_some(), Tab::Now),
            (self.advising.is_some() && !self.redacts, Tab::Query),
        ];
        let of_database =
            of_database.into_iter().filter_map(|(is_shown, tab)| is_shown.then_some(tab));
        of_log.iter().copied().chain(of_database).collect()
    }

    /// Changes whenever a page might.
    pub(crate) async fn version(&self) -> Result<String, HttpError> {
        let answers = self.advising.as_ref().map_or(0, |advising| *advising.answers().borrow());
        Ok(format!("{}-{answers}", self.pool.run(|store| Ok(store.version()?)).await?))
    }

    /// That of an answer with no page around it.
    pub(crate) fn bare_frame(&self, selection: &Selection) -> Frame {
        Frame::new(self.title.clone(), selection, self.redacts)
    }

    /// It is read before the figures, so that a page never claims a newer version than it shows.
    pub(crate) async fn frame(
        &self,
        parameters: &Parameters,
        selection: &Selection,
    ) -> Result<Frame, HttpError> {
        let Self { is_following, is_temporary, .. } = *self;
        let (version, parameters) = (self.version().await?, parameters.clone());
        let (mut choices, marks) =
            self.pool.run(|store| Ok((store.names()?, store.annotations()?))).await?;
        if self.redacts {
            (choices.users, choices.tags) = Default::default();
        }
        let defaults = self.selection(&Parameters::default()).await?;
        let served = Some(ServedState {
            parameters,
            defaults,
            choices,
            version,
            is_following,
            is_temporary,
            tabs: self.tabs(),
        });
        Ok(Frame { marks, served, ..self.bare_frame(selection) })
    }

    async fn read(&self, selection: Selection) -> Result<Report, HttpError> {
        self.pool.run(move |store| digest::of_store(store, &selection)).await
    }

    async fn show(
        &self,
        mut frame: Frame,
        mut report: Report,
        selection: &Selection,
        wait: Option<Duration>,
    ) -> Result<(Frame, Report), HttpError> {
        let has_classes = report.group_by == GroupBy::Class && !report.advised().is_empty();
        if has_classes && let Some(wait) = wait {
            frame.advice = self.add_fresh_advice(&mut frame, &mut report, selection, wait).await?;
        }
        let shows_kept = has_classes && wait.is_some();
        let finish = self.pool.run(move |store| {
            digest::finish(&mut report, &mut frame, shows_kept.then_some(store))?;
            Ok((frame, report))
        });
        finish.await
    }

    async fn add_fresh_advice(
        &self,
        frame: &mut Frame,
        report: &mut Report,
        selection: &Selection,
        wait: Duration,
    ) -> Result<AdviceStatus, HttpError> {
        let Some(advising) = &self.advising else { return Ok(AdviceStatus::NoConnection) };
        let is_alone = report.advised().len() == 1;
        let notable = (report.advised().iter()).filter(|class| {
            class.statement().is_some() && (is_alone || class.load >= NOTABLE_LOAD)
        });
        let wanted: Vec<_> = notable.map(|class| class.id.clone()).collect();
        // A migration is for its own view. Other pages make do with the advice from before a zoom,
        // so that zooming does not load the database.
        let (usual, mut unzoomed) =
            (self.selection(&Parameters::default()).await?.filter, selection.clone());
        (unzoomed.filter.since, unzoomed.filter.until) = (usual.since, usual.until);
        let (own, all) = (view(selection), view(&unzoomed));
        let wider = if selection.has_samples { None } else { Some(&*all) };
        let (mut answers, deadline) = (advising.answers(), tokio::time::Instant::now() + wait);
        let advised = loop {
            match advising.remembered(&own, wider, &wanted) {
                Some(Ok(advised)) => break advised,
                Some(Err(cause)) => return Ok(AdviceStatus::Failed(cause)),
                None if advising.is_asking() => {}
                None => self.ask(advising, selection, &wanted).await?,
            }
            if tokio::time::timeout_at(deadline, answers.changed()).await.is_err() {
                return Ok(AdviceStatus::Pending);
            }
        };
        let ids: Vec<_> = report.known().map(|class| &*class.id).collect();
        let advice = &advised.advice;
        let is_whole = advice.queries.iter().all(|query| ids.contains(&&*query.id));
        report.advice = Some(if is_whole { advice.clone() } else { advice.of_classes(&ids) });
        frame.advice_time = Some(advised.made);
        Ok(AdviceStatus::Fresh)
    }

    /// An index is better chosen with the view's other heavy classes in sight.
    async fn ask(
        &self,
        advising: &Arc<Advising>,
        selection: &Selection,
        wanted: &[String],
    ) -> Result<(), HttpError> {
        let mut top = advise::selection(selection);
        let mut queries = self.read(top.clone()).await?.queries();
        let mut classes: Vec<_> = queries.iter().map(|query| query.id.clone()).collect();
        let extra: Vec<_> = wanted.iter().filter(|id| !classes.contains(id)).cloned().collect();
        let has_extra = !extra.is_empty();
        if has_extra {
            top.set("class", &extra.join(",")).map_err(HttpError::internal)?;
            queries.splice(..0, self.read(top).await?.queries());
        }
        classes.extend(extra);
        advising.ask(
            Topic { view: view(selection), classes, has_extra },
            queries,
            self.pool.clone(),
            selection.clone(),
        );
        Ok(())
    }
}
