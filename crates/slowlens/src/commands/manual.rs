//! `slowlens completions` and `slowlens man`, both made from the flags themselves.

use std::io::Write;

use clap::Args;
use clap_complete::Shell;
use clap_mangen::Man;

use crate::failure::Failure;
use crate::help;
use crate::output::Output;

pub const EXAMPLES: &str = "\
Examples:
  slowlens completions bash > ~/.local/share/bash-completion/completions/slowlens
  slowlens completions zsh > ~/.zfunc/_slowlens
  slowlens completions fish > ~/.config/fish/completions/slowlens.fish";

#[derive(Args)]
pub struct Completions {
    shell: Shell,
}

#[derive(Args)]
pub struct ManPage {
    /// The command whose page to print [default: the main page]
    command: Option<String>,
}

pub fn completions(arguments: &Completions) -> Result<(), Failure> {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut help::complete(), "slowlens", &mut script);
    Output::STDOUT.write(|out| out.write_all(&script))
}

pub fn man(arguments: &ManPage) -> Result<(), Failure> {
    let mut main = help::complete().disable_help_subcommand(true);
    main.build();
    let command = match &arguments.command {
        Some(name) => main.find_subcommand(name).ok_or_else(|| {
            Failure::usage(format!("there is no command `{name}`"))
                .hint(Some("`slowlens --help` lists them"))
        })?,
        None => &main,
    };
    let source = concat!("slowlens ", env!("CARGO_PKG_VERSION"));
    Output::STDOUT.write(|out| Man::new(command.clone()).source(source).render(out))
}
