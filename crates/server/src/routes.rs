//! The addresses, and what each one reads.

use std::sync::Arc;

use askama::Template;
use axum::extract::{Path, State};
use axum::http::{StatusCode, Uri, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use axum::{Router, middleware};
use slowlens_core::{ClassId, Digest, GroupBy, Limit, Selection};
use slowlens_report::{Report, write_json};
use slowlens_store::Store;
use tokio::sync::Mutex;

use crate::Site;
use crate::advice_cache::AdviceCache;
use crate::assets::ASSETS;
use crate::failure::{ApiFailure, Failure};
use crate::guard::guard;
use crate::pages::{AdviceSection, ClassPage, Overview};
use crate::parameters::Parameters;

pub(crate) const DIGEST_PATH: &str = "/api/v1/digest";

struct App {
    title: String,
    store: Arc<Mutex<Store>>,
    defaults: Selection,
    advice: Option<Arc<AdviceCache>>,
}

pub(crate) fn router(site: Site) -> Router {
    let app = App {
        title: site.title,
        store: Arc::new(Mutex::new(site.store)),
        defaults: site.selection,
        advice: site.adviser.map(AdviceCache::new),
    };
    let mut router = Router::new()
        .route("/", get(overview))
        .route("/classes/{id}", get(class))
        .route(DIGEST_PATH, get(digest));
    for asset in ASSETS {
        let response = ([(header::CONTENT_TYPE, asset.content_type)], asset.body);
        router = router.route(asset.path, get(response));
    }
    router.fallback(not_found).layer(middleware::from_fn(guard)).with_state(Arc::new(app))
}

async fn overview(
    State(app): State<Arc<App>>,
    parameters: Parameters,
) -> Result<Html<String>, Failure> {
    let selection = parameters.over(&app.defaults)?;
    let digest = app.digest(selection.clone()).await?;
    let order = digest.order.clone();
    render(&Overview::new(&app.title, &Report::new(digest), &selection.filter, &order, &parameters))
}

async fn class(
    State(app): State<Arc<App>>,
    Path(id): Path<String>,
    parameters: Parameters,
) -> Result<Html<String>, Failure> {
    let unknown = || Failure {
        hint: Some("the class may be in another log, or left out by a filter"),
        ..Failure::new(StatusCode::NOT_FOUND, format!("there is no class `{id}`"))
    };
    let wanted: ClassId = id.parse().map_err(|_| unknown())?;
    // Its rank, its share of the load and its time axis all depend on the other classes.
    let selection = parameters.over(&app.defaults)?;
    let mut digest =
        app.digest(Selection { group_by: GroupBy::Class, limit: Limit::All, ..selection }).await?;
    let place = digest.rows.iter().position(|row| row.id == wanted).ok_or_else(unknown)?;
    digest.rows.retain(|row| row.id == wanted);
    let report = Report::new(digest);
    let class = report.classes.first().ok_or_else(unknown)?;

    let answer = match (&app.advice, report.queries().pop()) {
        (Some(cache), Some(query)) => Some(cache.advise(query).await.map_err(Failure::internal)?),
        _ => None,
    };
    let kept = app.read(move |store| store.advice(wanted)).await?;
    let kept =
        kept.last().and_then(|kept| Some((serde_json::from_str(&kept.json).ok()?, kept.made)));
    let advice = AdviceSection::new(app.advice.is_some(), answer.as_deref(), kept.as_ref());
    render(&ClassPage::new(&app.title, class, place + 1, advice, &parameters))
}

async fn digest(
    State(app): State<Arc<App>>,
    mut parameters: Parameters,
) -> Result<Response, ApiFailure> {
    if let Some(format) = parameters.remove("format").filter(|format| format != "json") {
        let cause = format!("format cannot be `{format}`: expected `json`");
        return Err(Failure::new(StatusCode::BAD_REQUEST, cause).into());
    }
    let report = Report::new(app.digest(parameters.over(&app.defaults)?).await?);
    let mut json = Vec::new();
    write_json(&mut json, &report).map_err(Failure::internal)?;
    Ok(([(header::CONTENT_TYPE, "application/json")], json).into_response())
}

async fn not_found(uri: Uri) -> Response {
    let failure =
        Failure::new(StatusCode::NOT_FOUND, format!("there is nothing at {}", uri.path()));
    if uri.path().starts_with("/api/") {
        ApiFailure(failure).into_response()
    } else {
        failure.into_response()
    }
}

fn render(page: &impl Template) -> Result<Html<String>, Failure> {
    page.render().map(Html).map_err(Failure::internal)
}

impl App {
    async fn digest(&self, selection: Selection) -> Result<Digest, Failure> {
        self.read(move |store| store.digest(&selection)).await
    }

    async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Store) -> Result<T, slowlens_store::Error> + Send + 'static,
    ) -> Result<T, Failure> {
        // Waiting for the lock here, and not on a thread, lets an abandoned request leave the queue.
        let store = Arc::clone(&self.store).lock_owned().await;
        Ok(tokio::task::spawn_blocking(move || read(&store)).await.map_err(Failure::internal)??)
    }
}
