//! The addresses that people open.

use std::time::Duration;

use axum::extract::Path;
use axum::http::StatusCode;
use axum::response::Html;
use slowlens_app::{advise, digest};
use slowlens_pages::{COMPARE_PARAMETERS, Details, FieldError, Frame, Tab};

use crate::api::{Body, QueryBody};
use crate::failure::HttpError;
use crate::routes::{Asked, SiteState};

/// How long a page waits for advice before it is sent without, to fill in later.
const OVERVIEW_WAIT: Duration = Duration::from_millis(150);
const ADVICE_WAIT: Duration = Duration::from_secs(2);

type PageReply = Result<Html<String>, HttpError>;

pub(crate) async fn overview(site: SiteState, Asked(mut parameters): Asked) -> PageReply {
    match (site.lacks_log, &site.watching) {
        (true, Some(_)) => return now(site, Asked(parameters)).await,
        (true, None) => return query(site, Asked(parameters)).await,
        (false, _) => {}
    }
    let (mut selection, refusals) = site.usable_selection(&mut parameters).await?;
    selection.has_heaviest = true;
    let frame = Frame { refusals, ..site.frame(&parameters, &selection).await? };
    let (frame, report) = site.report(frame, &selection, Some(OVERVIEW_WAIT)).await?;
    let content = slowlens_pages::overview(&frame, &report, &selection)?;
    Ok(Html(frame.page(&frame.title, Some(Tab::Overview), &content)?))
}

pub(crate) async fn class(
    site: SiteState,
    Path(id): Path<String>,
    Asked(parameters): Asked,
) -> PageReply {
    let (id, asked) = (digest::class_id(&id)?, site.selection(&parameters).await?);
    let view = site.view_of(id, asked.clone()).await?;
    let frame = site.frame(&parameters, &view).await?;
    let ((frame, report), details) = match site.class(frame.clone(), id, &view, ADVICE_WAIT).await {
        Err(failure) if failure.status == StatusCode::NOT_FOUND => {
            let redacts = site.redacts;
            let class =
                site.pool.run(move |store| digest::anywhere(store, id, &view, redacts)).await?;
            let content = slowlens_pages::absent_class(&frame, &class)?;
            return Ok(Html(frame.page(&class.label, None, &content)?));
        }
        found => found?,
    };
    let details =
        Details { is_out_of_view: asked.filter.unreviewed != view.filter.unreviewed, ..details };
    let class = &report.classes[0];
    let content = slowlens_pages::class(&frame, &report, class, &details)?;
    Ok(Html(frame.page(&class.label, None, &content)?))
}

pub(crate) async fn advice(site: SiteState, Asked(parameters): Asked) -> PageReply {
    let selection = advise::selection(&site.selection(&parameters).await?);
    let frame = site.frame(&parameters, &selection).await?;
    let (frame, report) = site.report(frame, &selection, Some(ADVICE_WAIT)).await?;
    Ok(Html(frame.page("Advice", Some(Tab::Advice), &slowlens_pages::advice(&frame, &report)?)?))
}

pub(crate) async fn now(site: SiteState, Asked(parameters): Asked) -> PageReply {
    let frame = site.frame(&parameters, &site.selection).await?;
    let seen = site.activity().await?;
    let reports = seen.as_ref().map(|seen| [&seen.now, &seen.history]).map_err(|cause| *cause);
    Ok(Html(frame.page("Now", Some(Tab::Now), &slowlens_pages::now(reports)?)?))
}

pub(crate) async fn query(site: SiteState, Asked(parameters): Asked) -> PageReply {
    let frame = site.frame(&parameters, &site.selection).await?;
    Ok(Html(frame.page("One query", Some(Tab::Query), &slowlens_pages::query()?)?))
}

/// A part of that page.
pub(crate) async fn answer(site: SiteState, body: Body<QueryBody>) -> PageReply {
    Ok(Html(slowlens_pages::answer(&site.answer(&body?.sql).await?)?))
}

/// A comparison that cannot be made still shows the forms with which to choose another.
pub(crate) async fn compare(site: SiteState, Asked(parameters): Asked) -> PageReply {
    let mut usable = parameters.without(&COMPARE_PARAMETERS);
    let (selection, _) = site.usable_selection(&mut usable).await?;
    let mut frame = site.frame(&parameters, &selection).await?;
    let diff = match site.diff(parameters.clone()).await {
        Err(failure) if failure.status != StatusCode::BAD_REQUEST => return Err(failure),
        diff => diff,
    };
    if let Err(HttpError { parameter: Some(name), cause, .. }) = &diff
        && let Some(value) = parameters.get(name)
    {
        frame.refusals.push(FieldError {
            name: name.clone(),
            value: value.into(),
            cause: cause.clone(),
        });
    }
    let content =
        slowlens_pages::compare(&frame, diff.as_ref().map_err(|failure| &*failure.cause))?;
    Ok(Html(frame.page("Compare", Some(Tab::Compare), &content)?))
}
