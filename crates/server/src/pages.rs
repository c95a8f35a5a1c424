//! The addresses that people open.

use std::time::Duration;

use axum::extract::Path;
use axum::http::StatusCode;
use axum::response::Html;
use slowlens_app::advise;
use slowlens_pages::Tab;

use crate::failure::HttpError;
use crate::routes::{Asked, SiteState};

/// How long a page waits for advice before it is sent without, to fill in later.
const OVERVIEW_WAIT: Duration = Duration::from_millis(150);
const ADVICE_WAIT: Duration = Duration::from_secs(2);

type PageReply = Result<Html<String>, HttpError>;

pub(crate) async fn overview(site: SiteState, Asked(parameters): Asked) -> PageReply {
    let (selection, frame) = (site.selection(&parameters)?, site.frame(&parameters).await?);
    let (frame, report) = site.report(frame, &selection, Some(OVERVIEW_WAIT)).await?;
    let content = slowlens_pages::overview(&frame, &report, &selection)?;
    Ok(Html(frame.page(&frame.title, Some(Tab::Overview), &content)?))
}

pub(crate) async fn class(
    site: SiteState,
    Path(id): Path<String>,
    Asked(parameters): Asked,
) -> PageReply {
    let (selection, frame) = (site.selection(&parameters)?, site.frame(&parameters).await?);
    let ((frame, report), details) = site.class(frame, &id, &selection, ADVICE_WAIT).await?;
    let class = &report.classes[0];
    let content = slowlens_pages::class(&frame, &report, class, &details)?;
    Ok(Html(frame.page(&class.label, None, &content)?))
}

pub(crate) async fn advice(site: SiteState, Asked(parameters): Asked) -> PageReply {
    let (selection, frame) = (site.selection(&parameters)?, site.frame(&parameters).await?);
    let (frame, report) =
        site.report(frame, &advise::selection(&selection), Some(ADVICE_WAIT)).await?;
    Ok(Html(frame.page("Advice", Some(Tab::Advice), &slowlens_pages::advice(&frame, &report)?)?))
}

/// A comparison that cannot be made still shows the forms with which to choose another.
pub(crate) async fn compare(site: SiteState, Asked(parameters): Asked) -> PageReply {
    let frame = site.frame(&parameters).await?;
    let diff = match site.diff(parameters).await {
        Err(failure) if failure.status != StatusCode::BAD_REQUEST => return Err(failure),
        diff => diff,
    };
    let content =
        slowlens_pages::compare(&frame, diff.as_ref().map_err(|failure| &*failure.cause))?;
    Ok(Html(frame.page("Compare", Some(Tab::Compare), &content)?))
}
