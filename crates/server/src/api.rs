//! The addresses under `/api/v1`, which `docs/openapi.json` describes.

use std::io;
use std::time::Duration;

use axum::Json;
use axum::extract::Path;
use axum::extract::rejection::JsonRejection;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use slowlens_app::export::{self, Format};
use slowlens_app::notes::{self, NewAnnotation};
use slowlens_app::{advise, digest};
use slowlens_core::{Annotation, Selection};
use slowlens_pages::{AdviceStatus, COMPARE_PARAMETERS, Details, Frame, Parameters};
use slowlens_report::{text, write_json};

use crate::failure::HttpError;
use crate::routes::{Asked, SiteState};

/// How long a program waits for advice. It is short of the limit on a request.
const ADVICE_WAIT: Duration = Duration::from_secs(25);
const MARKDOWN_DETAILS: usize = 5;

type ApiReply = Result<Response, HttpError>;
pub(crate) type Body<T> = Result<Json<T>, JsonRejection>;

#[derive(Deserialize)]
pub(crate) struct ReviewBody {
    state: String,
    note: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct QueryBody {
    pub sql: String,
}

#[derive(Deserialize)]
pub(crate) struct AnnotationBody {
    text: String,
    at: Option<String>,
}

pub(crate) async fn digest(site: SiteState, Asked(mut parameters): Asked) -> ApiReply {
    let format = format(&mut parameters, &Format::OF_FIGURES[1..])?;
    let mut selection = site.selection(&parameters).await?;
    selection.has_latencies = format == Format::Html;
    selection.has_heaviest = format != Format::Json;
    let mut frame = site.bare_frame(&selection);
    if format == Format::Html {
        frame = Frame { served: None, ..site.frame(&parameters, &selection).await? };
    }
    let wait = (format != Format::Json).then_some(ADVICE_WAIT);
    let (mut frame, report) = site.report(frame, &selection, wait).await?;
    // Nothing fills a file in later.
    if frame.advice == AdviceStatus::Pending {
        frame.advice = AdviceStatus::Failed("The database server had not answered yet.");
    }
    let layout =
        text::TextOptions { title: &frame.title, details: MARKDOWN_DETAILS, ..Default::default() };
    reply(format, |out| export::report(out, format, (&frame, report), &selection, layout))
}

pub(crate) async fn overview(site: SiteState, Asked(parameters): Asked) -> ApiReply {
    let selection = Selection { has_heaviest: true, ..site.selection(&parameters).await? };
    let frame = site.frame(&parameters, &selection).await?;
    let (frame, report) = site.report(frame, &selection, Some(ADVICE_WAIT)).await?;
    let badges: serde_json::Map<_, _> = report
        .classes
        .iter()
        .map(|class| (class.id.clone(), json!(report.badges(class))))
        .collect();
    json(&json!({
        "todos": report.todos(),
        "badges": badges,
        "advice_status": status_name(frame.advice),
        "names": frame.served.map(|served| served.choices),
    }))
}

pub(crate) async fn class(
    site: SiteState,
    Path(id): Path<String>,
    Asked(parameters): Asked,
) -> ApiReply {
    let id = digest::class_id(&id)?;
    let view = site.view_of(id, site.selection(&parameters).await?).await?;
    let ((frame, report), Details { samples, sources, .. }) =
        site.class(site.bare_frame(&view), id, &view, ADVICE_WAIT).await?;
    json(
        &json!({"class": report.classes[0], "samples": samples, "sources": sources, "patterns": report.patterns, "pile_ups": report.pile_ups, "advice_status": status_name(frame.advice), "advice": report.advice}),
    )
}

pub(crate) async fn advice(site: SiteState, Asked(mut parameters): Asked) -> ApiReply {
    let format = format(&mut parameters, &[&[Format::Json][..], &Format::MIGRATIONS].concat())?;
    let selection = advise::selection(&site.selection(&parameters).await?);
    let (frame, report) =
        site.report(site.bare_frame(&selection), &selection, Some(ADVICE_WAIT)).await?;
    match (&report.advice, frame.advice) {
        (_, AdviceStatus::Pending) => Err(HttpError::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "the database server has not answered yet",
        )
        .hint("try again in a moment")),
        (_, AdviceStatus::Failed(cause)) => Err(HttpError::new(StatusCode::BAD_GATEWAY, cause)),
        (Some(_), _) => {
            reply(format, |out| export::advice(out, format, &report, &Default::default()))
        }
        (None, _) if report.classes.is_empty() => {
            Err(HttpError::new(StatusCode::NOT_FOUND, "no query passes the filters"))
        }
        (None, _) => Err(HttpError::new(StatusCode::NOT_FOUND, "there is no advice")
            .hint("start slowlens with --dsn or --schema")),
    }
}

pub(crate) async fn advise_query(site: SiteState, body: Body<QueryBody>) -> ApiReply {
    json(&site.answer(&body?.sql).await?)
}

pub(crate) async fn refresh_advice(site: SiteState) -> StatusCode {
    site.advising.iter().for_each(|advising| advising.forget());
    StatusCode::NO_CONTENT
}

pub(crate) async fn activity(site: SiteState) -> ApiReply {
    let seen = site.activity().await?;
    json(&seen.map_err(|cause| HttpError::new(StatusCode::BAD_GATEWAY, cause))?.now)
}

pub(crate) async fn diff(site: SiteState, Asked(mut parameters): Asked) -> ApiReply {
    let format = format(&mut parameters, &Format::OF_FIGURES[1..])?;
    let view = site.selection(&parameters.without(&COMPARE_PARAMETERS)).await?;
    let (frame, diff) = (site.bare_frame(&view), site.diff(parameters).await?);
    reply(format, |out| export::diff(out, format, (&frame, diff), None, Default::default()))
}

pub(crate) async fn review(
    site: SiteState,
    Path(id): Path<String>,
    body: Body<ReviewBody>,
) -> Result<StatusCode, HttpError> {
    let (class, Json(ReviewBody { state, note })) = (digest::class_id(&id)?, body?);
    if !matches!(&*state, "reviewed" | "ignored") {
        return Err(HttpError::bad(format!(
            "state cannot be `{state}`: expected `reviewed` or `ignored`"
        )));
    }
    site.pool
        .run(move |store| notes::review(store, class, state == "ignored", note.as_deref()))
        .await?;
    Ok(StatusCode::NO_CONTENT)
}

pub(crate) async fn clear_review(
    site: SiteState,
    Path(id): Path<String>,
) -> Result<StatusCode, HttpError> {
    let class = digest::class_id(&id)?;
    match site.pool.run(move |store| Ok(store.clear_review(class)?)).await? {
        true => Ok(StatusCode::NO_CONTENT),
        false => Err(HttpError::new(StatusCode::NOT_FOUND, "the class has no review")),
    }
}

pub(crate) async fn annotations(site: SiteState) -> ApiReply {
    let annotations = site.pool.run(|store| Ok(store.annotations()?)).await?;
    json(&json!({"annotations": annotations.iter().map(annotation).collect::<Vec<_>>()}))
}

pub(crate) async fn annotate(site: SiteState, body: Body<AnnotationBody>) -> ApiReply {
    let Json(AnnotationBody { text, at }) = body?;
    let at = at.as_deref().filter(|at| !at.trim().is_empty()).unwrap_or("now");
    let new = NewAnnotation::new(&text, at, &jiff::tz::TimeZone::UTC)?;
    let made = site.pool.run(move |store| new.add_to(store)).await?;
    Ok((StatusCode::CREATED, json(&annotation(&made))?).into_response())
}

pub(crate) async fn remove_annotation(
    site: SiteState,
    Path(id): Path<i64>,
) -> Result<StatusCode, HttpError> {
    site.pool.run(move |store| notes::remove_annotation(store, id)).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub(crate) async fn status(site: SiteState) -> ApiReply {
    json(&json!({"version": site.version().await?, "following": site.is_following}))
}

/// The description, with the digest's schema in it.
pub(crate) async fn openapi() -> ApiReply {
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

/// Takes the parameter out.
fn format(parameters: &mut Parameters, known: &[Format]) -> Result<Format, HttpError> {
    Ok(Format::among(parameters.remove("format").as_deref().unwrap_or("json"), known)?)
}

fn json(value: &impl Serialize) -> ApiReply {
    reply(Format::Json, |out| write_json(out, value))
}

/// Any format but JSON is a download, so that a browser never shows it as part of this site.
fn reply(format: Format, write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> ApiReply {
    let mut bytes = Vec::new();
    write(&mut bytes).map_err(HttpError::internal)?;
    let (kind, extension) = match format {
        Format::Json | Format::Sarif => {
            return Ok(([(header::CONTENT_TYPE, "application/json")], bytes).into_response());
        }
        Format::Markdown => ("markdown", "md"),
        Format::Csv => ("csv", "csv"),
        Format::Html => ("html", "html"),
        Format::Text | Format::Sql => ("plain", "sql"),
        Format::Rails => ("plain", "rb"),
        Format::Django => ("plain", "py"),
        Format::Laravel => ("plain", "php"),
    };
    let headers = [
        (header::CONTENT_TYPE, format!("text/{kind}; charset=utf-8")),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"slowlens.{extension}\"")),
    ];
    Ok((headers, bytes).into_response())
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
        AdviceStatus::Kept => "kept",
    }
}
