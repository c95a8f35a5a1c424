//! The addresses under `/api/v1`, which `docs/openapi.json` describes.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::rejection::JsonRejection;
use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use slowlens_core::{ClassId, Moment};
use slowlens_pages::{AdviceStatus, Details, Frame, Parameters};
use slowlens_report::{csv, markdown, write_json, write_migration};
use slowlens_store::Annotation;

use crate::app::{App, Shown, advised};
use crate::failure::Failure;
use crate::routes::Asked;

/// How long a program waits for advice. It is short of the limit on a request.
const PATIENCE: Duration = Duration::from_secs(25);
const MARKDOWN_DETAILS: usize = 5;
const MAX_CHANGES: usize = 20;
const MAX_TEXT_CHARS: usize = 2000;
const JSON: &str = "application/json";

type Answer = Result<Response, Failure>;
type Body<T> = Result<Json<T>, JsonRejection>;

#[derive(Deserialize)]
pub(crate) struct NewReview {
    state: String,
    note: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct NewAnnotation {
    text: String,
    at: Option<String>,
}

pub(crate) async fn digest(State(app): State<Arc<App>>, Asked(mut parameters): Asked) -> Answer {
    let format = format(&mut parameters, &["json", "csv", "markdown", "html"])?;
    let mut selection = app.selection(&parameters)?;
    selection.has_latencies = format == "html";
    let Shown { report, advice } =
        app.report(&selection, matches!(format, "markdown" | "html").then_some(PATIENCE)).await?;
    if format == "json" {
        return json(&report);
    }
    // Nothing fills a file in later.
    let advice = if advice == AdviceStatus::Pending {
        AdviceStatus::Failed("The database server had not answered yet.")
    } else {
        advice
    };
    let frame = Frame { advice, ..app.frame(None).await? };
    file(format, |out| match format {
        "csv" => csv::write(out, &report),
        "markdown" => markdown::write(out, &report, &frame.title, MARKDOWN_DETAILS),
        _ => slowlens_pages::write_file(out, &frame, report, &selection),
    })
}

pub(crate) async fn overview(State(app): State<Arc<App>>, Asked(parameters): Asked) -> Answer {
    let Shown { report, advice } = app.report(&app.selection(&parameters)?, Some(PATIENCE)).await?;
    let badges: serde_json::Map<_, _> = report
        .classes
        .iter()
        .map(|class| (class.id.clone(), json!(report.badges(class))))
        .collect();
    let names =
        app.frame(Some(&parameters)).await?.served.map(|served| served.choices).unwrap_or_default();
    json(&json!({
        "todos": report.todos(),
        "badges": badges,
        "advice_status": status_name(advice),
        "names": {"sources": names.sources, "databases": names.databases, "users": names.users, "tags": names.tags},
    }))
}

pub(crate) async fn class(
    State(app): State<Arc<App>>,
    Path(id): Path<String>,
    Asked(parameters): Asked,
) -> Answer {
    let (Shown { report, advice }, Details { samples, sources }) =
        app.class(&id, &app.selection(&parameters)?, PATIENCE).await?;
    json(
        &json!({"class": report.classes[0], "samples": samples, "sources": sources, "patterns": report.patterns, "advice_status": status_name(advice), "advice": report.advice}),
    )
}

pub(crate) async fn advice(State(app): State<Arc<App>>, Asked(mut parameters): Asked) -> Answer {
    let format = format(&mut parameters, &["json", "sql"])?;
    let Shown { report, advice: status } =
        app.report(&advised(&app.selection(&parameters)?), Some(PATIENCE)).await?;
    match (report.advice, status) {
        (_, AdviceStatus::Pending) => Err(Failure::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "the database server has not answered yet",
        )
        .hint("try again in a moment")),
        (Some(advice), _) if format == "sql" => file(format, |out| write_migration(out, &advice)),
        (Some(advice), _) => json(&advice),
        (None, AdviceStatus::Failed(cause)) => Err(Failure::new(StatusCode::BAD_GATEWAY, cause)),
        (None, _) if report.classes.is_empty() => {
            Err(Failure::new(StatusCode::NOT_FOUND, "no query passes the filters"))
        }
        (None, _) => Err(Failure::new(StatusCode::NOT_FOUND, "there is no advice")
            .hint("start slowlens with --dsn or --schema")),
    }
}

pub(crate) async fn refresh_advice(State(app): State<Arc<App>>) -> StatusCode {
    app.advising.iter().for_each(|advising| advising.forget());
    StatusCode::NO_CONTENT
}

pub(crate) async fn diff(State(app): State<Arc<App>>, Asked(mut parameters): Asked) -> Answer {
    let format = format(&mut parameters, &["json", "csv", "markdown"])?;
    let diff = app.diff(&parameters).await?;
    match format {
        "json" => json(&diff),
        "csv" => file(format, |out| csv::write_diff(out, &diff)),
        _ => file(format, |out| markdown::write_diff(out, &diff, MAX_CHANGES)),
    }
}

pub(crate) async fn review(
    State(app): State<Arc<App>>,
    Path(id): Path<String>,
    body: Body<NewReview>,
) -> Result<StatusCode, Failure> {
    let (class, Json(NewReview { state, note })) = (class_id(&id)?, body?);
    if !matches!(&*state, "reviewed" | "ignored") {
        return Err(Failure::bad(format!(
            "state cannot be `{state}`: expected `reviewed` or `ignored`"
        )));
    }
    note.iter().try_for_each(|note| check_length("note", note))?;
    app.pool.run(move |store| store.review(class, state == "ignored", note.as_deref())).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub(crate) async fn clear_review(
    State(app): State<Arc<App>>,
    Path(id): Path<String>,
) -> Result<StatusCode, Failure> {
    let class = class_id(&id)?;
    removed(app.pool.run(move |store| store.clear_review(class)).await?, "the class has no review")
}

pub(crate) async fn annotations(State(app): State<Arc<App>>) -> Answer {
    let annotations = app.pool.run(|store| store.annotations()).await?;
    json(&json!({"annotations": annotations.iter().map(annotation).collect::<Vec<_>>()}))
}

pub(crate) async fn annotate(State(app): State<Arc<App>>, body: Body<NewAnnotation>) -> Answer {
    let Json(NewAnnotation { text, at }) = body?;
    let at = at.filter(|at| !at.is_empty()).unwrap_or_else(|| "now".to_owned());
    let moment = Moment::parse(&at)
        .ok_or_else(|| Failure::bad(format!("at cannot be `{at}`: expected {}", Moment::FORMS)))?;
    if text.trim().is_empty() {
        return Err(Failure::bad("an annotation needs a text"));
    }
    check_length("text", &text)?;
    let time = moment.resolve(&jiff::tz::TimeZone::UTC, jiff::Timestamp::now());
    let made = app.pool.run(move |store| store.annotate(time, text.trim())).await?;
    Ok((StatusCode::CREATED, json(&annotation(&made))?).into_response())
}

pub(crate) async fn remove_annotation(
    State(app): State<Arc<App>>,
    Path(id): Path<i64>,
) -> Result<StatusCode, Failure> {
    removed(
        app.pool.run(move |store| store.remove_annotation(id)).await?,
        "there is no such annotation",
    )
}

pub(crate) async fn status(State(app): State<Arc<App>>) -> Answer {
    json(&json!({"version": app.version().await?, "following": app.is_following}))
}

/// The description, with the digest's schema in it.
pub(crate) async fn openapi() -> Answer {
    const PLACE: &str = "#/components/schemas/Digest";
    let document = include_str!("../../../docs/openapi.json")
        .replace("digest.schema.json#", PLACE)
        .replace("digest.schema.json", PLACE);
    let digest = include_str!("../../../docs/digest.schema.json")
        .replace("\"#/$defs", &format!("\"{PLACE}/$defs"));
    let [mut document, digest] =
        [document, digest].map(|text| serde_json::from_str::<Value>(&text).unwrap_or_default());
    document["components"]["schemas"]["Digest"] = digest;
    json(&document)
}

/// Takes the parameter out. The first of `known` is the default.
fn format(parameters: &mut Parameters, known: &[&'static str]) -> Result<&'static str, Failure> {
    let Some(asked) = parameters.remove("format") else { return Ok(known[0]) };
    let bad = || {
        Failure::bad(format!("format cannot be `{asked}`: expected one of {}", known.join(", ")))
    };
    known.iter().copied().find(|&format| format == asked).ok_or_else(bad)
}

fn json(value: &impl Serialize) -> Answer {
    let mut bytes = Vec::new();
    write_json(&mut bytes, value).map_err(Failure::internal)?;
    Ok(([(header::CONTENT_TYPE, JSON)], bytes).into_response())
}

/// A download, so that a browser never shows it as part of this site.
fn file(format: &str, write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> Answer {
    let (kind, extension) = match format {
        "markdown" => ("markdown", "md"),
        "sql" => ("plain", "sql"),
        format => (format, format),
    };
    let mut bytes = Vec::new();
    write(&mut bytes).map_err(Failure::internal)?;
    let name = format!("attachment; filename=\"slowlens.{extension}\"");
    Ok((
        [
            (header::CONTENT_TYPE, format!("text/{kind}; charset=utf-8")),
            (header::CONTENT_DISPOSITION, name),
        ],
        bytes,
    )
        .into_response())
}

fn annotation(Annotation { id, time, text }: &Annotation) -> Value {
    json!({"id": id, "time": time.timestamp().to_string(), "text": text})
}

fn status_name(status: AdviceStatus) -> &'static str {
    match status {
        AdviceStatus::NoConnection => "no_connection",
        AdviceStatus::Pending => "pending",
        AdviceStatus::Failed(_) => "failed",
        AdviceStatus::Fresh => "fresh",
        AdviceStatus::Kept(_) => "kept",
    }
}

fn class_id(id: &str) -> Result<ClassId, Failure> {
    id.parse().map_err(|cause| Failure::new(StatusCode::NOT_FOUND, cause))
}

fn check_length(name: &str, text: &str) -> Result<(), Failure> {
    (text.chars().count() <= MAX_TEXT_CHARS)
        .then_some(())
        .ok_or_else(|| Failure::bad(format!("{name} can have {MAX_TEXT_CHARS} characters at most")))
}

fn removed(was_there: bool, cause: &str) -> Result<StatusCode, Failure> {
    was_there
        .then_some(StatusCode::NO_CONTENT)
        .ok_or_else(|| Failure::new(StatusCode::NOT_FOUND, cause))
}
