//! The listener: where it may bind, and how it ends.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::sync::oneshot;

use crate::{Site, routes};

/// How long requests under way may take to finish after a signal.
const GRACE: Duration = Duration::from_secs(2);

/// A bound socket. Connections wait until [`Server::run`] is called.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    site: Site,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot listen on {0}: the report has no login, so it is served on loopback only")]
    NotLoopback(SocketAddr),
    #[error("cannot listen on {0}: the port is in use")]
    PortInUse(SocketAddr),
    #[error("cannot listen on {address}: {cause}")]
    Listen { address: SocketAddr, cause: io::Error },
}

impl Server {
    /// Port 0 picks a free port.
    pub async fn bind(address: SocketAddr, site: Site) -> Result<Server, Error> {
        if !address.ip().is_loopback() {
            return Err(Error::NotLoopback(address));
        }
        let failed = |cause| Error::listening(address, cause);
        let listener = TcpListener::bind(address).await.map_err(failed)?;
        let address = listener.local_addr().map_err(failed)?;
        Ok(Server { listener, address, site })
    }

    pub fn url(&self) -> String {
        format!("http://{}/", self.address)
    }

    /// Serves until `signal` ends.
    pub async fn run(self, signal: impl Future<Output = ()>) -> Result<(), Error> {
        let Server { listener, address, site } = self;
        let (stop, stopping) = oneshot::channel::<()>();
        let serving = axum::serve(listener, routes::router(site)).with_graceful_shutdown(async {
            let _ = stopping.await;
        });
        let deadline = async {
            signal.await;
            drop(stop);
            tokio::time::sleep(GRACE).await;
        };
        tokio::select! {
            served = serving => served.map_err(|cause| Error::listening(address, cause)),
            () = deadline => Ok(()),
        }
    }
}

impl Error {
    /// The next step to take, if one is known.
    pub fn hint(&self) -> Option<String> {
        match self {
            Self::NotLoopback(address) => Some(format!(
                "use --listen 127.0.0.1:{port}, and from another machine: ssh -L {port}:127.0.0.1:{port} HOST",
                port = address.port()
            )),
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
