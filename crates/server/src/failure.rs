//! Why a request was not answered: a page for people, and JSON for programs.

use axum::Json;
use axum::extract::rejection::JsonRejection;
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use serde_json::json;
use slowlens_app::{Error, Fault};
use slowlens_core::SelectionError;

#[derive(Clone)]
pub(crate) struct HttpError {
    pub status: StatusCode,
    pub cause: String,
    hint: Option<String>,
    /// The one whose value is at fault.
    pub parameter: Option<String>,
}

impl HttpError {
    pub fn new(status: StatusCode, cause: impl ToString) -> Self {
        Self { status, cause: cause.to_string(), hint: None, parameter: None }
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

    pub fn hint(self, hint: &str) -> Self {
        Self { hint: Some(hint.to_owned()), ..self }
    }

    pub fn of_parameter(self, name: Option<&str>) -> Self {
        Self { parameter: name.map(str::to_owned), ..self }
    }

    /// Gives any failed response its body, also those that axum makes itself.
    pub fn present(mut response: Response, is_api: bool) -> Response {
        let status = response.status();
        if !status.is_client_error() && !status.is_server_error() {
            return response;
        }
        let plain =
            || Self::new(status, status.canonical_reason().unwrap_or("failed").to_lowercase());
        let Self { cause, hint, parameter, .. } =
            response.extensions_mut().remove().unwrap_or_else(plain);
        let mut presented = if is_api {
            let mut body = json!({ "cause": cause });
            hint.into_iter().for_each(|hint| body["hint"] = hint.into());
            parameter.into_iter().for_each(|name| body["parameter"] = name.into());
            (status, Json(body)).into_response()
        } else {
            let asks_token = status == StatusCode::UNAUTHORIZED;
            let page =
                slowlens_pages::failure(&status.to_string(), &cause, hint.as_deref(), asks_token);
            (status, Html(page.unwrap_or_default())).into_response()
        };
        presented.headers_mut().extend(
            response.headers_mut().remove(header::ALLOW).map(|methods| (header::ALLOW, methods)),
        );
        presented
    }
}

/// The body comes later, from [`HttpError::present`], which knows who is asking.
impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        let mut response = self.status.into_response();
        response.extensions_mut().insert(self);
        response
    }
}

impl From<Error> for HttpError {
    fn from(error: Error) -> Self {
        let of_store = |status| Self::new(status, format!("cannot use the store: {error}"));
        match error.fault() {
            _ if matches!(error, Error::Selection(SelectionError::UnknownOption(_))) => {
                Self::bad(error)
                    .hint("parameters are named after the flags in `slowlens digest --help`")
            }
            Fault::Usage | Fault::NoEvents => Self::bad(&error).of_parameter(error.option()),
            Fault::NotFound => {
                Self { hint: error.hint(), ..Self::new(StatusCode::NOT_FOUND, error) }
            }
            Fault::Transient => of_store(StatusCode::BAD_GATEWAY)
                .hint("check the ClickHouse server, and load the page again"),
            Fault::Failed => {
                Self { hint: error.hint(), ..of_store(StatusCode::INTERNAL_SERVER_ERROR) }
            }
        }
    }
}

impl From<JsonRejection> for HttpError {
    fn from(rejection: JsonRejection) -> Self {
        let status = if rejection.status() == StatusCode::UNPROCESSABLE_ENTITY {
            StatusCode::BAD_REQUEST
        } else {
            rejection.status()
        };
        Self::new(status, rejection.body_text())
    }
}

impl From<slowlens_pages::Error> for HttpError {
    fn from(error: slowlens_pages::Error) -> Self {
        Self::internal(error)
    }
}
