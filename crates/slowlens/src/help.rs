//! What the help shows: one screen for the program, and the common flags under a command's `-h`.

use std::fmt::Write;

use clap::builder::{PossibleValuesParser, StyledStr, TypedValueParser};
use clap::{Arg, Command, CommandFactory, ValueEnum};

use crate::arguments::{Cli, Format};

pub const EXAMPLES: &str = "  \
  slowlens slow.log                                   rank the queries; short for `slowlens digest`
  slowlens advise slow.log --dsn mysql://ro@db/shop   find the indexes that they need
  slowlens serve slow.log --open                      see it all in a browser";

const TASKS: [(&str, &[&str]); 4] = [
    ("Find what is slow, and fix it", &["activity", "doctor", "digest", "advise", "serve"]),
    ("Catch what a change makes slower", &["diff", "snapshot"]),
    ("Keep history in a store", &["ingest", "annotate", "review", "prune", "copy"]),
    ("Fit it into your tools", &["pt-query-digest", "fingerprint", "completions", "man"]),
];

/// The flags that `-h` shows. A command that is not here has so few that it shows them all.
const COMMON_FLAGS: [(&str, &str); 7] = [
    (
        "digest",
        "store redact dsn schema since until database order-by limit group-by format output",
    ),
    ("advise", "query store dsn schema verify since database limit fail-on baseline format output"),
    ("serve", "listen open follow store redact dsn schema since"),
    ("diff", "at window fail-on store database limit format output"),
    ("ingest", "store source follow redact dsn"),
    ("activity", "for format output redact dsn defaults-file"),
    ("pt-query-digest", "type since until filter group-by order-by limit output review history"),
];

/// Every command and flag, as completions and manual pages list them.
pub fn complete() -> Command {
    let offer = |command: Command, formats: &'static [Format]| {
        command.mut_args(|arg| if arg.get_id() == "format" { offering(arg, formats) } else { arg })
    };
    offer(Cli::command(), &Format::OF_FIGURES).mut_subcommands(|command| match command.get_name() {
        "digest" | "diff" => offer(command, &Format::OF_FIGURES),
        "activity" | "doctor" => offer(command, &[Format::Text, Format::Json]),
        _ => command,
    })
}

/// The same, with the short forms of the help.
pub fn brief() -> Command {
    let program = complete().mut_subcommands(shorten);
    let overview = overview(&program);
    program.override_help(overview)
}

/// The other formats are still parsed, so that the command can say why it refuses them.
fn offering(arg: Arg, formats: &[Format]) -> Arg {
    let values = Format::value_variants()
        .iter()
        .filter_map(|format| Some(format.to_possible_value()?.hide(!formats.contains(format))));
    arg.value_parser(
        PossibleValuesParser::new(values).try_map(|name| Format::from_str(&name, false)),
    )
}

fn shorten(command: Command) -> Command {
    let Some((_, common)) = COMMON_FLAGS.iter().find(|(name, _)| *name == command.get_name())
    else {
        return command;
    };
    let examples = command.get_after_help().cloned().unwrap_or_default();
    let more = format!("{examples}\n\n`slowlens {} --help` lists all flags.", command.get_name());
    command.after_help(more).after_long_help(examples).mut_args(|arg| {
        let is_rare = arg.get_long().is_some_and(|flag| common.split(' ').all(|it| it != flag));
        arg.hide_short_help(is_rare)
    })
}

/// `scripts/package` finds the commands in it: from `Commands:` to the next blank line, indented by two.
fn overview(program: &Command) -> StyledStr {
    let about = |command: &Command| command.get_about().cloned().unwrap_or_default();
    let (header, literal) = (program.get_styles().get_header(), program.get_styles().get_literal());
    let mut text = format!(
        "{}.\n\n{header}Usage:{header:#} slowlens [COMMAND] [INPUT]... [OPTIONS]\n{EXAMPLES}\n\n\
         {header}Commands:{header:#}\n",
        about(program).to_string().trim_end_matches('.')
    );
    for (task, names) in TASKS {
        let _ = writeln!(text, " {header}{task}{header:#}");
        for command in names.iter().filter_map(|name| program.find_subcommand(name)) {
            let name = command.get_name();
            let _ = writeln!(text, "  {literal}{name:17}{literal:#}{}", about(command));
        }
    }
    text += "\n`slowlens COMMAND -h` shows its common flags, and `--help` all. `-V` prints the version.\n";
    text.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_overview_has_every_command_and_fits_one_screen() {
        let text = overview(&complete()).to_string();
        for command in complete().get_subcommands() {
            let line = format!("\n  {} ", command.get_name());
            assert_eq!(text.matches(&line).count(), 1, "{line} in:\n{text}");
        }
        assert!(text.lines().count() <= 30, "{text}");
        assert!(text.lines().all(|line| line.chars().count() <= 100), "{text}");
    }

    #[test]
    fn the_common_flags_exist() {
        let program = complete();
        for (name, flags) in COMMON_FLAGS {
            let command = program.find_subcommand(name).unwrap();
            for flag in flags.split(' ') {
                assert!(command.get_arguments().any(|it| it.get_long() == Some(flag)), "{flag}");
            }
        }
    }
}
