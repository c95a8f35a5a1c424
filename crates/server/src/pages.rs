//! The addresses that people open.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::Html;
use slowlens_pages::{Frame, Tab};

use crate::app::{App, Shown, advised};
use crate::failure::Failure;
use crate::routes::Asked;

/// How long a page waits for advice before it is sent without, to fill in later.
const OVERVIEW_PATIENCE: Duration = Duration::from_millis(150);
const ADVICE_PATIENCE: Duration = Duration::from_secs(2);

type Page = Result<Html<String>, Failure>;

pub(crate) async fn overview(State(app): State<Arc<App>>, Asked(parameters): Asked) -> Page {
    let (selection, frame) = (app.selection(&parameters)?, app.frame(Some(&parameters)).await?);
    let Shown { report, advice } = app.report(&selection, Some(OVERVIEW_PATIENCE)).await?;
    let frame = Frame { advice, ..frame };
    Ok(Html(frame.page(
        &frame.title,
        Some(Tab::Overview),
        &slowlens_pages::overview(&frame, &report, &selection)?,
    )?))
}

pub(crate) async fn class(
    State(app): State<Arc<App>>,
    Path(id): Path<String>,
    Asked(parameters): Asked,
) -> Page {
    let (selection, frame) = (app.selection(&parameters)?, app.frame(Some(&parameters)).await?);
    let (Shown { report, advice }, details) = app.class(&id, &selection, ADVICE_PATIENCE).await?;
    let (frame, class) = (Frame { advice, ..frame }, &report.classes[0]);
    Ok(Html(frame.page(
        &class.label,
        None,
        &slowlens_pages::class(&frame, &report, class, &details)?,
    )?))
}

pub(crate) async fn advice(State(app): State<Arc<App>>, Asked(parameters): Asked) -> Page {
    let (selection, frame) = (app.selection(&parameters)?, app.frame(Some(&parameters)).await?);
    let Shown { report, advice } = app.report(&advised(&selection), Some(ADVICE_PATIENCE)).await?;
    let frame = Frame { advice, ..frame };
    Ok(Html(frame.page("Advice", Some(Tab::Advice), &slowlens_pages::advice(&frame, &report)?)?))
}

/// A comparison that cannot be made still shows the forms with which to choose another.
pub(crate) async fn compare(State(app): State<Arc<App>>, Asked(parameters): Asked) -> Page {
    let frame = app.frame(Some(&parameters)).await?;
    let diff = match app.diff(&parameters).await {
        Err(failure) if failure.status != StatusCode::BAD_REQUEST => return Err(failure),
        diff => diff,
    };
    let content =
        slowlens_pages::compare(&frame, diff.as_ref().map_err(|failure| &*failure.cause))?;
    Ok(Html(frame.page("Compare", Some(Tab::Compare), &content)?))
}
