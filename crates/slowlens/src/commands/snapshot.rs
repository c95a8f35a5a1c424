//! `slowlens snapshot`

use std::path::PathBuf;

use clap::Args;
use slowlens_app::advise;

use super::{runtime, spinner};
use crate::connecting::{DsnFlags, Probing};
use crate::failure::Failure;
use crate::messages;
use crate::output::Output;

pub const EXAMPLES: &str = "\
Examples:
  slowlens snapshot --dsn mysql://ro@db/shop -o shop.json
  slowlens advise --schema shop.json --query 'SELECT * FROM clients WHERE email = ?'";

#[derive(Args)]
pub struct SnapshotArgs {
    /// Write it to a file, in place of standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    connection: DsnFlags,
    #[command(flatten)]
    probing: Probing,
}

pub fn run(arguments: &SnapshotArgs) -> Result<(), Failure> {
    let connection = &arguments.connection;
    let dsn = connection.dsn()?.ok_or_else(|| Failure::no_server("`slowlens snapshot`"))?;
    let output = Output::apart_from(arguments.output.as_deref(), connection.file())?;
    let taken = advise::snapshot(&dsn, arguments.probing.budget(), spinner());
    let (evidence, notices) = runtime()?.block_on(taken)?;
    output.write(|out| {
        serde_json::to_writer_pretty(&mut *out, &evidence)?;
        std::io::Write::write_all(out, b"\n")
    })?;
    notices.iter().for_each(|notice| messages::notice(notice));
    Ok(())
}
