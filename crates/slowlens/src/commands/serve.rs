//! `slowlens serve`

use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;

use clap::Args;
use slowlens_core::Selection;
use slowlens_report::text::escape;
use slowlens_server::{Server, Site};
use slowlens_store::Store;

use super::{catch_signals, ingest, runtime};
use crate::arguments::{Grouping, Selecting};
use crate::failure::Failure;
use crate::messages;
use crate::output::Output;

#[derive(Args)]
pub struct Arguments {
    /// The loopback address to listen on; port 0 takes any free one
    #[arg(long, value_name = "ADDRESS:PORT", default_value = "127.0.0.1:7306", value_parser = address)]
    listen: SocketAddr,
    /// Open the report in the browser
    #[arg(long)]
    open: bool,
    #[command(flatten)]
    selecting: Selecting,
    #[command(flatten)]
    grouping: Grouping,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let selection = arguments.grouping.apply(arguments.selecting.selection(None)?)?;
    let adviser = arguments.selecting.connecting.adviser()?;
    let (title, store) = store(&arguments.selecting, &selection)?;
    let failed = |error: slowlens_server::Error| Failure::new(&error).hint(error.hint());
    runtime()?.block_on(async {
        let site = Site { title: title.clone(), store, selection, adviser };
        let server = Server::bind(arguments.listen, site).await.map_err(failed)?;
        // From here on, so that a signal sent as soon as the URL is printed ends the run cleanly.
        let signals = catch_signals()?;
        let url = server.url();
        Output::STDOUT
            .write(|out| writeln!(out, "Serving {} at {url} until Ctrl-C", escape(&title)))?;
        if arguments.open && open::that_detached(&url).is_err() {
            messages::say("notice", "found no browser to start; open the address yourself");
        }
        server.run(signals.wait()).await.map_err(failed)
    })
}

/// Logs go into a temporary store, so that pages can filter them without reading them again.
fn store(selecting: &Selecting, selection: &Selection) -> Result<(String, Store), Failure> {
    if let Some(path) = &selecting.store {
        let store = Store::open(path).map_err(|error| Failure::of_store(path, &error))?;
        return Ok((path.display().to_string(), store));
    }
    let mut inputs = selecting.inputs(selection)?;
    let place = Path::new("in the temporary folder");
    let mut store = Store::temporary().map_err(|error| Failure::of_store(place, &error))?;
    for index in 0..inputs.count() {
        ingest::add(&mut inputs, index, &mut store, place, ingest::DEFAULT_SOURCE)?;
    }
    Ok((inputs.title(), store))
}

/// Also takes `localhost:PORT`, `:PORT` and a bare port.
fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let port = text.trim_start_matches("localhost").trim_start_matches(':').parse::<u16>();
    let address = port.map(|port| (Ipv4Addr::LOCALHOST, port).into()).or_else(|_| text.parse());
    address.map_err(|_| "expected an address and a port, like 127.0.0.1:7306")
}
