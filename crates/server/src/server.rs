//! The listener: where it may bind, and how it ends.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use std::sync::Arc;

use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, watch};

use crate::{AccessToken, Site, routes};

/// How long requests under way may take to finish after a signal.
const GRACE: Duration = Duration::from_secs(2);
/// A connection is closed if a request's head takes longer than this to come.
const HEAD_TIME: Duration = Duration::from_secs(10);
const MAX_HEAD_BYTES: usize = 64 << 10;
const MAX_CONNECTIONS: u32 = 512;

/// A bound socket. Connections wait until [`WebServer::run`] is called.
pub struct WebServer {
    listener: TcpListener,
    address: SocketAddr,
    site: Site,
    /// Only a token that we made is printed. One that was given is the user's secret.
    has_own_token: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum ListenError {
    #[error("cannot listen on {0}: the port is in use")]
    PortInUse(SocketAddr),
    #[error("cannot listen on {address}: {cause}")]
    Listen { address: SocketAddr, cause: io::Error },
}

impl WebServer {
    /// Port 0 picks a free port.
    pub async fn bind(address: SocketAddr, mut site: Site) -> Result<WebServer, ListenError> {
        let failed = |cause| ListenError::listening(address, cause);
        let has_own_token = site.token.is_none() && !address.ip().is_loopback();
        if has_own_token {
            site.token = Some(AccessToken::generate().map_err(failed)?);
        }
        let listener = TcpListener::bind(address).await.map_err(failed)?;
        let address = listener.local_addr().map_err(failed)?;
        Ok(WebServer { listener, address, site, has_own_token })
    }

    /// The address to print.
    pub fn url(&self) -> String {
        self.url_with(if self.has_own_token { self.site.token.as_ref() } else { None })
    }

    /// The address that logs a browser in.
    pub fn private_url(&self) -> String {
        self.url_with(self.site.token.as_ref())
    }

    fn url_with(&self, token: Option<&AccessToken>) -> String {
        let address = if self.address.ip().is_unspecified() {
            format!("localhost:{}", self.address.port())
        } else {
            self.address.to_string()
        };
        format!(
            "http://{address}/{}",
            token.map(|token| format!("?token={}", token.reveal())).unwrap_or_default()
        )
    }

    /// Serves until `signal` ends.
    pub async fn run(self, signal: impl Future<Output = ()>) {
        let service = TowerToHyperService::new(routes::router(self.site, self.address.port()));
        let (slots, stop) =
            (Arc::new(Semaphore::new(MAX_CONNECTIONS as usize)), watch::Sender::new(()));
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIME).max_buf_size(MAX_HEAD_BYTES);
        let accept = async {
            while let Ok(slot) = Arc::clone(&slots).acquire_owned().await {
                let Ok((stream, _)) = self.listener.accept().await else {
                    // As when there are no descriptors left, which passes.
                    tokio::time::sleep(Duration::from_millis(100)).await;
                    continue;
                };
                let (mut connection, mut stopping) = (
                    Box::pin(http.serve_connection(TokioIo::new(stream), service.clone())),
                    stop.subscribe(),
                );
                tokio::spawn(async move {
                    tokio::select! {
                        _ = connection.as_mut() => {}
                        _ = stopping.changed() => {
                            connection.as_mut().graceful_shutdown();
                            let _ = connection.await;
                        }
                    }
                    drop(slot);
                });
            }
        };
        tokio::select! {
            () = accept => {}
            () = signal => {}
        }
        stop.send_replace(());
        let _ = tokio::time::timeout(GRACE, slots.acquire_many(MAX_CONNECTIONS)).await;
    }
}

impl ListenError {
    /// The next step to take, if one is known.
    pub fn hint(&self) -> Option<String> {
        match self {
            Self::PortInUse(address) => Some(format!(
                "choose another port with --listen; --listen {} picks a free one",
                SocketAddr::new(address.ip(), 0)
            )),
            Self::Listen { cause, .. } => (cause.kind() == io::ErrorKind::PermissionDenied)
                .then(|| "choose a port above 1023 with --listen".into()),
        }
    }

    fn listening(address: SocketAddr, cause: io::Error) -> Self {
        match cause.kind() {
            io::ErrorKind::AddrInUse => Self::PortInUse(address),
            _ => Self::Listen { address, cause },
        }
    }
}
