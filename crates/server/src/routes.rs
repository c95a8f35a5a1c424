//! The addresses.

use std::convert::Infallible;
use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, FromRequestParts, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, Uri, header};
use axum::routing::{delete, get, post, put};
use axum::{Router, middleware};
use slowlens_pages::{DIGEST_PATH, Parameters, assets};

use crate::failure::HttpError;
use crate::guard::{Guard, guard};
use crate::sharing::{SharedPages, share};
use crate::{Site, api, pages};

const MAX_BODY_BYTES: usize = 16 << 10;
const MAX_PASTED_BYTES: usize = 256 << 10;

pub(crate) type SiteState = State<Arc<Site>>;

/// A request's parameters, without the token, which no link may carry on.
pub(crate) struct Asked(pub Parameters);

pub(crate) fn router(site: Site, port: u16) -> Router {
    let pasted = DefaultBodyLimit::max(MAX_PASTED_BYTES);
    let mut router = Router::new()
        .route("/", get(pages::overview))
        .route("/classes/{id}", get(pages::class))
        .route("/advice", get(pages::advice))
        .route("/compare", get(pages::compare))
        .route("/now", get(pages::now))
        .route("/query", get(pages::query).post(pages::answer).layer(pasted))
        .route(DIGEST_PATH, get(api::digest))
        .route("/api/v1/overview", get(api::overview))
        .route("/api/v1/classes/{id}", get(api::class))
        .route("/api/v1/classes/{id}/review", put(api::review).delete(api::clear_review))
        .route("/api/v1/advice", get(api::advice))
        .route("/api/v1/advice/refresh", post(api::refresh_advice))
        .route("/api/v1/advice/query", post(api::advise_query).layer(pasted))
        .route("/api/v1/activity", get(api::activity))
        .route("/api/v1/diff", get(api::diff))
        .route("/api/v1/annotations", get(api::annotations).post(api::annotate))
        .route("/api/v1/annotations/{id}", delete(api::remove_annotation))
        .route("/api/v1/status", get(api::status))
        .route("/api/v1/openapi.json", get(api::openapi));
    for asset in assets::served() {
        router = router
            .route(asset.path, get(([(header::CONTENT_TYPE, asset.content_type)], asset.body)));
    }
    router
        .fallback(async |uri: Uri| {
            HttpError::new(StatusCode::NOT_FOUND, format!("there is nothing at {}", uri.path()))
        })
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(middleware::from_fn_with_state(Arc::new(SharedPages::default()), share))
        .layer(middleware::from_fn_with_state(
            Arc::new(Guard { token: site.token.clone(), port }),
            guard,
        ))
        .with_state(Arc::new(site))
}

impl<S: Sync> FromRequestParts<S> for Asked {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(Self(Parameters::parse(parts.uri.query().unwrap_or_default()).without(&["token"])))
    }
}
