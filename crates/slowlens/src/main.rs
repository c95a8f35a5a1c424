//! The `slowlens` command: flags, inputs and messages. The use cases are in `slowlens-app`.

mod arguments;
mod commands;
mod connecting;
mod failure;
mod help;
mod inputs;
mod messages;
mod output;
mod signals;

use std::process::ExitCode;

use clap::FromArgMatches;

use crate::arguments::{Cli, CliCommand};
use crate::failure::Failure;

#[cfg(target_env = "musl")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let parse = |words| {
        let matches = help::brief().try_get_matches_from(words);
        matches.and_then(|matches| Cli::from_arg_matches(&matches)).map_err(Failure::Arguments)
    };
    match commands::pt::command_line().and_then(parse).and_then(run) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.report(),
    }
}

fn run(cli: Cli) -> Result<(), Failure> {
    match cli.command.unwrap_or(CliCommand::Digest(cli.digest)) {
        CliCommand::Digest(arguments) => commands::digest::run(&arguments),
        CliCommand::Advise(arguments) => commands::advise::run(arguments),
        CliCommand::Activity(arguments) => commands::activity::run(&arguments),
        CliCommand::Snapshot(arguments) => commands::snapshot::run(&arguments),
        CliCommand::Serve(arguments) => commands::serve::run(&arguments),
        CliCommand::Ingest(arguments) => commands::ingest::run(&arguments),
        CliCommand::Diff(arguments) => commands::diff::run(&arguments),
        CliCommand::Annotate(arguments) => commands::annotate::run(&arguments),
        CliCommand::Review(arguments) => commands::review::run(&arguments),
        CliCommand::Prune(arguments) => commands::prune::run(&arguments),
        CliCommand::Copy(arguments) => commands::copy::run(&arguments),
        CliCommand::Doctor(arguments) => commands::doctor::run(&arguments),
        CliCommand::PtQueryDigest(arguments) => commands::pt::run(&arguments),
        CliCommand::Completions(arguments) => commands::manual::completions(&arguments),
        CliCommand::Man(arguments) => commands::manual::man(&arguments),
        CliCommand::Fingerprint(arguments) => commands::fingerprint::run(&arguments),
    }
}
