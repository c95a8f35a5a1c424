//! The `slowlens` command: flags, inputs and messages. The use cases are in `slowlens-app`.

mod arguments;
mod commands;
mod connecting;
mod failure;
mod inputs;
mod messages;
mod output;
mod signals;

use std::process::ExitCode;

use clap::Parser;

use crate::arguments::{Cli, Command};
use crate::failure::Failure;

fn main() -> ExitCode {
    let parse = |words| Cli::try_parse_from(words).map_err(Failure::Arguments);
    match commands::pt::command_line().and_then(parse).and_then(run) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.report(),
    }
}

fn run(cli: Cli) -> Result<(), Failure> {
    match cli.command.unwrap_or(Command::Digest(cli.digest)) {
        Command::Digest(arguments) => commands::digest::run(&arguments),
        Command::Advise(arguments) => commands::advise::run(&arguments),
        Command::Serve(arguments) => commands::serve::run(&arguments),
        Command::Ingest(arguments) => commands::ingest::run(&arguments),
        Command::Diff(arguments) => commands::diff::run(&arguments),
        Command::Annotate(arguments) => commands::annotate::run(&arguments),
        Command::Review(arguments) => commands::review::run(&arguments),
        Command::Prune(arguments) => commands::prune::run(&arguments),
        Command::Copy(arguments) => commands::copy::run(&arguments),
        Command::Doctor(arguments) => commands::doctor::run(&arguments),
        Command::PtQueryDigest(arguments) => commands::pt::run(&arguments),
        Command::Completions(arguments) => commands::manual::completions(&arguments),
        Command::Man(arguments) => commands::manual::man(&arguments),
        Command::Fingerprint(arguments) => commands::fingerprint::run(&arguments),
    }
}
