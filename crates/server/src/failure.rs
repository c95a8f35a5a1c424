//! Why a request was not answered: a page for people, and JSON for programs.

use askama::Template;
use axum::Json;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use serde_json::json;
use slowlens_core::SelectionError;

#[derive(Template)]
#[template(path = "failure.html")]
pub(crate) struct Failure {
    pub status: StatusCode,
    pub cause: String,
    pub hint: Option<&'static str>,
}

pub(crate) struct ApiFailure(pub Failure);

impl Failure {
    pub fn new(status: StatusCode, cause: impl ToString) -> Self {
        Self { status, cause: cause.to_string(), hint: None }
    }

    pub fn internal(cause: impl ToString) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, cause)
    }
}

impl From<SelectionError> for Failure {
    fn from(error: SelectionError) -> Self {
        let hint = matches!(error, SelectionError::UnknownOption(_))
            .then_some("parameters are named after the flags in `slowlens digest --help`");
        Self { hint, ..Self::new(StatusCode::BAD_REQUEST, error) }
    }
}

impl From<slowlens_store::Error> for Failure {
    fn from(error: slowlens_store::Error) -> Self {
        let status = if error.is_bad_selection() {
            StatusCode::BAD_REQUEST
        } else {
            StatusCode::INTERNAL_SERVER_ERROR
        };
        let cause = match error {
            slowlens_store::Error::UnknownMetric(_) => error.to_string(),
            _ => format!("cannot read the store: {error}"),
        };
        Self { status, cause, hint: error.hint() }
    }
}

impl<E: Into<Failure>> From<E> for ApiFailure {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        match self.render() {
            Ok(page) => (self.status, Html(page)).into_response(),
            Err(_) => (self.status, self.cause).into_response(),
        }
    }
}

impl IntoResponse for ApiFailure {
    fn into_response(self) -> Response {
        let Failure { status, cause, hint } = self.0;
        let mut body = json!({ "cause": cause });
        if let Some(hint) = hint {
            body["hint"] = hint.into();
        }
        (status, Json(body)).into_response()
    }
}
