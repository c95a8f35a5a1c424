//! Sends statements to ClickHouse's HTTP port.

use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{env, fs};

use base64::Engine;
use flate2::Compression;
use flate2::write::GzEncoder;
use ureq::Agent;
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};

use super::Url;
use super::refusal::refusal;
use crate::Error;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// A server closes an idle connection after three seconds, and an insert is not sent twice.
const MAX_IDLE: Duration = Duration::from_secs(2);
/// The server's own limits on a statement let this much through. A read-only user may not raise them.
const USUAL_STATEMENT_BYTES: usize = 250_000;
const LONG_STATEMENTS: [&str; 3] =
    ["max_query_size", "max_ast_elements", "max_expanded_ast_elements"];

pub(super) struct Http {
    agent: Agent,
    addresses: Vec<String>,
    /// The address that answered last.
    current: AtomicUsize,
    authorization: String,
    /// Those that go with every request.
    pub(super) settings: Vec<(String, &'static str)>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Request<'a> {
    pub(super) sql: &'a str,
    /// The rows of an INSERT.
    pub(super) rows: Option<&'a [u8]>,
    pub(super) settings: &'a [(&'static str, String)],
}

impl Http {
    pub(super) fn new(url: &Url) -> Result<Self, Error> {
        #[expect(deprecated, reason = "sqlx brings this provider, and its successor needs cmake")]
        let ring = rustls::crypto::ring::default_provider();
        let tls = (TlsConfig::builder().root_certs(authorities(url)?))
            .unversioned_rustls_crypto_provider(ring.into());
        // Neither a proxy from the environment nor a redirect may take the logs elsewhere.
        let config = Agent::config_builder()
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_global(Some(url.timeout))
            .max_idle_age(MAX_IDLE)
            .user_agent("slowlens")
            .tls_config(tls.build());
        let scheme = if url.is_secure { "https" } else { "http" };
        Ok(Self {
            agent: config.build().into(),
            addresses: url.hosts.iter().map(|host| format!("{scheme}://{host}/")).collect(),
            current: AtomicUsize::new(0),
            authorization: authorization(url)?,
            settings: Vec::new(),
        })
    }

    pub(super) fn hosts(&self) -> usize {
        self.addresses.len()
    }

    /// For a statement that changes nothing, and so can go to one host after another.
    pub(super) fn ask(&self, sql: &str) -> Result<Vec<u8>, Error> {
        let request = Request { sql, ..Request::default() };
        (1..self.hosts()).fold(self.send(request), |answer, _| match answer {
            Err(Error::Unreachable(_)) => self.send(request),
            answer => answer,
        })
    }

    /// Sends it once. If the host does not answer, the next request goes to another.
    pub(super) fn send(&self, request: Request<'_>) -> Result<Vec<u8>, Error> {
        let host = self.current.load(Ordering::Relaxed);
        self.send_to(host, request).inspect_err(|error| {
            if matches!(error, Error::Unreachable(_)) {
                self.current.store((host + 1) % self.hosts(), Ordering::Relaxed);
            }
        })
    }

    pub(super) fn send_to(
        &self,
        host: usize,
        Request { sql, rows, settings }: Request<'_>,
    ) -> Result<Vec<u8>, Error> {
        // Otherwise a failure halfway through would come with status 200, after some of the rows.
        let mut post = (self.agent.post(&self.addresses[host]))
            .header("Authorization", &self.authorization)
            .query("wait_end_of_query", "1")
            .query_pairs(self.settings.iter().map(|(name, value)| (name, *value)))
            .query_pairs(settings.iter().map(|(name, value)| (*name, value.as_str())));
        if sql.len() > USUAL_STATEMENT_BYTES {
            let room = (sql.len() * 16).to_string();
            post = post.query_pairs(LONG_STATEMENTS.map(|name| (name, &room)));
        }
        let mut response = match rows {
            Some(rows) => {
                post.query("query", sql).header("Content-Encoding", "gzip").send(&gzip(rows)?)
            }
            None => post.send(sql),
        }
        .map_err(failure)?;
        let body =
            response.body_mut().with_config().limit(u64::MAX).read_to_vec().map_err(failure)?;
        // A server that reports its progress in headers has sent status 200 before it fails.
        let code = response.headers().get("X-ClickHouse-Exception-Code");
        match (response.status().as_u16(), code.and_then(|code| code.to_str().ok()?.parse().ok())) {
            (200, None) => Ok(body),
            (status, code) => Err(refusal(status, code, &String::from_utf8_lossy(&body))),
        }
    }
}

fn gzip(bytes: &[u8]) -> std::io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes)?;
    encoder.finish()
}

fn authorization(url: &Url) -> Result<String, Error> {
    let user = url.user.clone().or_else(|| env::var("CLICKHOUSE_USER").ok());
    let password = match (&url.password, &url.password_file) {
        (Some(password), _) => password.clone(),
        (_, Some(path)) => {
            let text =
                fs::read_to_string(path).map_err(|error| unreadable("the password_file", error))?;
            text.trim_end_matches(['\r', '\n']).to_owned()
        }
        _ => env::var("CLICKHOUSE_PASSWORD").unwrap_or_default(),
    };
    let account = format!("{}:{password}", user.as_deref().unwrap_or("default"));
    Ok(format!("Basic {}", base64::engine::general_purpose::STANDARD.encode(account)))
}

fn authorities(url: &Url) -> Result<RootCerts, Error> {
    const WHAT: &str = "the ca file";
    let Some(path) = &url.authority_file else { return Ok(RootCerts::WebPki) };
    let pem = fs::read(path).map_err(|error| unreadable(WHAT, error))?;
    let certificates = parse_pem(&pem).filter_map(|item| match item {
        Ok(PemItem::Certificate(certificate)) => Some(certificate),
        _ => None,
    });
    match certificates.collect::<Vec<_>>() {
        none if none.is_empty() => Err(unreadable(WHAT, "it has no certificate in PEM")),
        certificates => Ok(certificates.into()),
    }
}

fn unreadable(what: &'static str, cause: impl ToString) -> Error {
    Error::Unreadable { what, cause: cause.to_string() }
}

fn failure(error: ureq::Error) -> Error {
    match error {
        ureq::Error::Io(error) => {
            match error.get_ref().and_then(|cause| cause.downcast_ref::<rustls::Error>()) {
                Some(cause) => Error::Tls(cause.to_string()),
                None => Error::Unreachable(error.to_string()),
            }
        }
        ureq::Error::Rustls(cause) => Error::Tls(cause.to_string()),
        ureq::Error::Protocol(_) => Error::NotClickHouse,
        ureq::Error::Timeout(_) => Error::Unreachable("timed out".to_owned()),
        error => Error::Unreachable(error.to_string()),
    }
}
