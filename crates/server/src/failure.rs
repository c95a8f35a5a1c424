//! Why a request was not answered: a page for people, and JSON for programs.

use axum::Json;
use axum::extract::rejection::JsonRejection;
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use serde_json::json;
use slowlens_core::SelectionError;
use slowlens_store::Error as StoreError;

#[derive(Clone)]
pub(crate) struct Failure {
    pub status: StatusCode,
    pub cause: String,
    hint: Option<&'static str>,
}

impl Failure {
    pub fn new(status: StatusCode, cause: impl ToString) -> Self {
        Self { status, cause: cause.to_string(), hint: None }
    }

    pub fn bad(cause: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, cause)
    }

    pub fn internal(cause: impl ToString) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, cause)
    }

    pub fn too_slow() -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "the answer took too long")
            .hint("ask for a shorter time, or try again in a moment")
    }

    pub fn hint(self, hint: &'static str) -> Self {
        Self { hint: Some(hint), ..self }
    }

    /// Gives any failed response its body, also those that axum makes itself.
    pub fn present(mut response: Response, is_api: bool) -> Response {
        let status = response.status();
        if !status.is_client_error() && !status.is_server_error() {
            return response;
        }
        let plain =
            || Self::new(status, status.canonical_reason().unwrap_or("failed").to_lowercase());
        let Self { cause, hint, .. } = response.extensions_mut().remove().unwrap_or_else(plain);
        let mut presented = if is_api {
            let mut body = json!({ "cause": cause });
            hint.into_iter().for_each(|hint| body["hint"] = hint.into());
            (status, Json(body)).into_response()
        } else {
            (
                status,
                Html(
                    slowlens_pages::failure(&status.to_string(), &cause, hint).unwrap_or_default(),
                ),
            )
                .into_response()
        };
        presented.headers_mut().extend(
            response.headers_mut().remove(header::ALLOW).map(|methods| (header::ALLOW, methods)),
        );
        presented
    }
}

/// The body comes later, from [`Failure::present`], which knows who is asking.
impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let mut response = self.status.into_response();
        response.extensions_mut().insert(self);
        response
    }
}

impl From<SelectionError> for Failure {
    fn from(error: SelectionError) -> Self {
        let hint = matches!(error, SelectionError::UnknownOption(_))
            .then_some("parameters are named after the flags in `slowlens digest --help`");
        Self { hint, ..Self::bad(error) }
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        let status = match error {
            StoreError::UnknownMetric(_) => return Self::bad(error),
            StoreError::UnknownClass(_) => StatusCode::NOT_FOUND,
            _ if error.is_about_contents() => StatusCode::BAD_REQUEST,
            _ if error.may_pass() => {
                let cause = format!("cannot use the store: {error}");
                return Self::new(StatusCode::BAD_GATEWAY, cause)
                    .hint("check the ClickHouse server, and load the page again");
            }
            _ => {
                return Self {
                    hint: error.hint(),
                    ..Self::internal(format!("cannot use the store: {error}"))
                };
            }
        };
        Self::new(status, error.to_string().replacen("it has", "the store has", 1))
    }
}

impl From<JsonRejection> for Failure {
    fn from(rejection: JsonRejection) -> Self {
        let status = if rejection.status() == StatusCode::UNPROCESSABLE_ENTITY {
            StatusCode::BAD_REQUEST
        } else {
            rejection.status()
        };
        Self::new(status, rejection.body_text())
    }
}

impl From<slowlens_pages::Error> for Failure {
    fn from(error: slowlens_pages::Error) -> Self {
        Self::internal(error)
    }
}
