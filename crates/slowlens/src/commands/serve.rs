//! `slowlens serve`

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::slice;
use std::sync::Arc;

use clap::Args;
use slowlens_app::follow::{Followed, Following, Retries};
use slowlens_app::ingest::{DEFAULT_SOURCE, Destination};
use slowlens_server::{Advising, Pool, Site, Watching, WebServer};
use slowlens_store::{Address, Store};

use super::{catch_signals, ingest, runtime};
use crate::arguments::{Grouping, Selecting};
use crate::failure::Failure;
use crate::inputs::has_piped_input;
use crate::messages;
use crate::output::Output;

/// So many requests read the store at a time, so that a slow one does not hold up the rest.
const READERS: usize = 8;

pub const EXAMPLES: &str = "\
Examples:
  cat slow.log | slowlens serve --open
  slowlens serve --dsn mysql://ro@db --open            with no log: its sessions, and a box for one query
  slowlens serve --follow slow.log --dsn mysql://ro@db/shop
  slowlens serve --store clickhouse://ch1:8123/slowlens";

#[derive(Args)]
pub struct ServeArgs {
    /// The address to listen on; port 0 takes any free one. Any but loopback needs a token
    #[arg(long, value_name = "ADDRESS:PORT", default_value = "127.0.0.1:7306", value_parser = address)]
    listen: SocketAddr,
    /// The password for the report [default: none on loopback, otherwise a new one]
    // Text, because clap would repeat a value that fails to parse.
    #[arg(long, env = "SLOWLENS_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// Open the report in the browser
    #[arg(long)]
    open: bool,
    /// Keep reading this log while serving; with --store, into that store
    #[arg(long, value_name = "FILE", conflicts_with_all = ["inputs", "from"])]
    follow: Option<PathBuf>,
    #[command(flatten)]
    selecting: Selecting,
    #[command(flatten)]
    grouping: Grouping,
}

pub fn run(arguments: &ServeArgs) -> Result<(), Failure> {
    let ServeArgs { selecting, follow, .. } = arguments;
    let selection = selecting.selection(Some(&arguments.grouping), None)?;
    let token = arguments.token.as_deref().map(str::parse).transpose().map_err(Failure::usage)?;
    let (redacts, is_temporary) = (selecting.reading.redact, selecting.store.is_none());
    let connecting = selecting.connecting.clone();
    let advising = connecting
        .adviser()?
        .map(|adviser| Advising::new(adviser, move || connecting.adviser().ok()?));
    let source = match &selection.filter.sources[..] {
        [source] => source.clone(),
        [_, _, ..] if follow.is_some() => {
            return Err(Failure::usage(
                "with --follow, --source is the one name that the log is stored under",
            ));
        }
        _ => DEFAULT_SOURCE.to_owned(),
    };
    let address = selecting.store.clone().unwrap_or_else(|| "in the temporary folder".into());
    // Advice needs the real values, and a temporary store is gone with the process.
    let destination =
        Destination { address: address.clone(), source, redacts: redacts && !is_temporary };
    let (reading, connection) = (&selecting.reading, &selecting.connecting.connection);
    let feed = follow.as_ref().map(|path| ingest::feed(slice::from_ref(path), reading, connection));
    let (feed, waiting) = (feed.transpose()?, Retries::new(true, messages::notice));
    let is_watched = connection.is_asked() || selecting.connecting.schema.is_empty();
    let dsn = if is_watched { connection.dsn()? } else { None };
    let watching = dsn.map(|dsn| Watching::new(dsn, selection.digits, redacts));
    let has_input = !reading.inputs.is_empty() || selecting.from.is_some() || has_piped_input();
    let needs_input = is_temporary && feed.is_none();
    let lacks_log = needs_input && !has_input && selecting.connecting.is_asked();
    let inputs = (needs_input && !lacks_log).then(|| selecting.inputs(&selection)).transpose()?;

    let mut stores = connect(selecting.store.as_ref(), feed.as_ref().map(|_| &waiting))
        .map_err(|error| Failure::of_store(&address, error))?;
    let mut writer = stores.remove(0);
    let mut title = feed.as_ref().map_or_else(|| address.to_string(), Followed::name);
    if lacks_log {
        title = "slowlens".to_owned();
    }
    if let Some(inputs) = inputs {
        title = inputs.title();
        ingest::add(inputs, &mut writer, &destination)?;
    }
    let failed = |error: slowlens_server::ListenError| Failure::new(&error).hint(error.hint());
    let runtime = runtime()?;
    let served = runtime.block_on(async {
        let site = Site { title: title.clone(), pool: Pool::new(stores), selection, advising, watching, lacks_log, token, redacts, is_following: feed.is_some(), is_temporary };
        let server = WebServer::bind(arguments.listen, site).await.map_err(failed)?;
        // From here on, so that a signal sent as soon as the URL is printed ends the run cleanly.
        let signals = catch_signals()?;
        let mut following = feed.map(|feed| Following::start(feed, (writer, waiting), destination, None));
        let url = server.url();
        Output::say([format!("Serving {title} at {url} until Ctrl-C")])?;
        if arguments.token.is_some() {
            messages::notice("that page asks for your token; a program sends it as `Authorization: Bearer TOKEN`");
        }
        if !arguments.listen.ip().is_loopback() {
            messages::notice("the token and the report travel unencrypted; on a network that you do not trust, use a tunnel or a TLS proxy");
        }
        if arguments.open && open::that_detached(server.private_url()).is_err() {
            messages::notice("found no browser to start; open the address yourself");
        }
        // Pages that silently stopped being current would mislead. The end of a pipe is no failure.
        let follower_fails = async {
            if let Some(following) = &mut following
                && !following.end().await
            {
                return;
            }
            std::future::pending().await
        };
        let end = async {
            tokio::select! {
                () = signals.wait() => {}
                () = follower_fails => {}
            }
        };
        server.run(end).await;
        following.map(Following::stop).transpose().map(drop).map_err(|error| Failure::of_store(&address, error))
    });
    // A question to the database may still be under way.
    runtime.shutdown_background();
    served
}

/// The first connection is the writer's. Logs go into a temporary store, so that pages can filter
/// them without reading them again.
fn connect(
    address: Option<&Address>,
    follower: Option<&Arc<Retries>>,
) -> Result<Vec<Store>, slowlens_store::Error> {
    let Some(address) = address else { return Store::temporary(1 + READERS) };
    let writer = follower.map_or_else(
        || Store::open(address),
        |waiting| Store::open_retrying(address, waiting.clone()),
    );
    std::iter::once(writer).chain((0..READERS).map(|_| Store::open(address))).collect()
}

/// Also takes `localhost:PORT`, `:PORT` and a bare port.
fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let port = text.trim_start_matches("localhost").trim_start_matches(':').parse::<u16>();
    let address = port.map(|port| (Ipv4Addr::LOCALHOST, port).into()).or_else(|_| text.parse());
    address.map_err(|_| "expected an address and a port, like 127.0.0.1:7306")
}
