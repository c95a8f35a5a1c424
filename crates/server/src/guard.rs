//! What every request must pass, and the headers that every response carries.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use slowlens_pages::Parameters;

use crate::AccessToken;
use crate::failure::HttpError;

const MAX_ADDRESS_BYTES: usize = 8192;
const MAX_TIME: Duration = Duration::from_secs(30);
const HEADERS: [(HeaderName, &str); 5] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    // With `no-referrer`, a browser would not name the origin of our own writes.
    (header::REFERRER_POLICY, "same-origin"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
    // Samples hold real values, which should not outlive the server in a browser's cache.
    (header::CACHE_CONTROL, "no-store"),
];

pub(crate) struct Guard {
    pub token: Option<AccessToken>,
    /// A browser shares cookies between the ports of a host.
    pub port: u16,
}

pub(crate) async fn guard(
    State(guard): State<Arc<Guard>>,
    request: Request,
    next: Next,
) -> Response {
    let is_api = request.uri().path().starts_with("/api/");
    let answer = match guard.check(&request, is_api) {
        Ok(None) => tokio::time::timeout(MAX_TIME, next.run(request))
            .await
            .map_err(|_| HttpError::too_slow()),
        Ok(Some(response)) => Ok(response),
        Err(failure) => Err(failure),
    };
    let mut response = HttpError::present(answer.into_response(), is_api);
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

impl Guard {
    /// Gives the response to a request that only logs in.
    fn check(&self, request: &Request, is_api: bool) -> Result<Option<Response>, HttpError> {
        let (headers, uri) = (request.headers(), request.uri());
        let host = text(headers, header::HOST.as_str()).unwrap_or_default();
        if uri.path_and_query().is_some_and(|address| address.as_str().len() > MAX_ADDRESS_BYTES) {
            return Err(HttpError::new(StatusCode::URI_TOO_LONG, "the address is too long"));
        }
        if !request.method().is_safe() && !is_same_origin(headers, host) {
            return Err(HttpError::new(
                StatusCode::FORBIDDEN,
                "a page of another origin cannot write here",
            ));
        }
        let Some(token) = &self.token else {
            return match is_loopback(host) {
                true => Ok(None),
                false => Err(HttpError::new(
                    StatusCode::FORBIDDEN,
                    "slowlens answers only at localhost or a loopback address",
                )
                .hint("behind a proxy, start it with --token")),
            };
        };

        let (mut parameters, cookie) = (
            Parameters::parse(uri.query().unwrap_or_default()),
            format!("slowlens-{}=", self.port),
        );
        let in_address = parameters.remove("token");
        let is_in_address = in_address.as_ref().is_some_and(|shown| token.is(shown.trim()));
        if is_in_address && !is_api {
            // The token leaves the address at once, so that a copied link does not carry it.
            let cookie = format!("{cookie}{}; Path=/; HttpOnly; SameSite=Lax", token.reveal());
            let path = format!("/{}", uri.path().trim_start_matches(['/', '\\']));
            return Ok(Some(
                ([(header::SET_COOKIE, cookie)], Redirect::to(&parameters.href(&path)))
                    .into_response(),
            ));
        }
        let bearer = text(headers, header::AUTHORIZATION.as_str())
            .and_then(|value| value.strip_prefix("Bearer "));
        let cookies = text(headers, header::COOKIE.as_str())
            .unwrap_or_default()
            .split(';')
            .filter_map(|pair| pair.trim().strip_prefix(&cookie));
        // The assets are the same for everyone, and the page that asks for the token needs them.
        if is_in_address
            || bearer.into_iter().chain(cookies).any(|shown| token.is(shown))
            || uri.path().starts_with("/assets/")
        {
            return Ok(None);
        }
        let cause = match in_address.is_some() || bearer.is_some() {
            true => "this report needs its token, and that is not it",
            false => "this report needs its token",
        };
        let which = "it is the value of --token or SLOWLENS_TOKEN, or else the end of the address that slowlens printed";
        let how = if is_api { "; send `Authorization: Bearer TOKEN`" } else { "" };
        Err(HttpError::new(StatusCode::UNAUTHORIZED, cause).hint(&format!("{which}{how}")))
    }
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

/// A program that is no browser sends neither header, and no other site can make it send anything.
fn is_same_origin(headers: &HeaderMap, host: &str) -> bool {
    let is_own = |origin: &str| {
        origin.split_once("://").is_some_and(|(_, authority)| authority.eq_ignore_ascii_case(host))
    };
    match (text(headers, "sec-fetch-site"), text(headers, header::ORIGIN.as_str())) {
        // This one holds behind a proxy too, which changes the host.
        (Some(site), _) => site == "same-origin",
        (None, origin) => origin.is_none_or(is_own),
    }
}

/// Any site can point a name of its own at 127.0.0.1 and so read the report, unless that name is refused.
/// The port is not checked, since a tunnel changes it.
fn is_loopback(host: &str) -> bool {
    let Ok(authority) = host.parse::<Authority>() else { return false };
    let name = authority.host().trim_matches(['[', ']']);
    name.eq_ignore_ascii_case("localhost") || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}
