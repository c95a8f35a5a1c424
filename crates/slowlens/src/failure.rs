//! Why a command stopped, and the exit code for that.

use std::fmt::Display;
use std::io;
use std::process::ExitCode;

use slowlens_store::Address;

use crate::arguments::EXAMPLES;
use crate::messages;

const FAILED: u8 = 1;
const WRONG_USAGE: u8 = 2;
const GATE_TRIPPED: u8 = 3;

pub enum Failure {
    Problem {
        code: u8,
        cause: String,
        hint: Option<String>,
    },
    /// What clap has to say, which includes `--help`.
    Arguments(clap::Error),
    /// A terminal where a log was expected.
    NoInput,
    /// The reader of our output has seen enough, as `head` does.
    ClosedPipe,
}

impl From<slowlens_mysql::Error> for Failure {
    fn from(error: slowlens_mysql::Error) -> Self {
        Self::new(&error).hint(error.hint())
    }
}

impl Failure {
    pub fn new(cause: impl Display) -> Self {
        Self::Problem { code: FAILED, cause: cause.to_string(), hint: None }
    }

    pub fn usage(cause: impl Display) -> Self {
        Self::Problem { code: WRONG_USAGE, cause: cause.to_string(), hint: None }
    }

    pub fn gate(cause: impl Display) -> Self {
        Self::Problem { code: GATE_TRIPPED, cause: cause.to_string(), hint: None }
    }

    pub fn hint(mut self, next_step: Option<impl Display>) -> Self {
        if let Self::Problem { hint, .. } = &mut self {
            *hint = next_step.map(|step| step.to_string());
        }
        self
    }

    pub fn no_server(needed_by: &str) -> Self {
        Self::usage(format!("{needed_by} needs a server"))
            .hint(Some("add --dsn mysql://USER@HOST/DATABASE, or set SLOWLENS_DSN; an account with SELECT is enough"))
    }

    pub fn of_store(address: &Address, error: &slowlens_store::Error) -> Self {
        let cause = match error.to_string() {
            text if error.is_about_contents() => {
                text.replacen("it has", &format!("{address} has"), 1)
            }
            text => format!("cannot use the store {address}: {text}"),
        };
        match error {
            slowlens_store::Error::UnknownMetric(error) => Self::usage(error),
            slowlens_store::Error::BadUrl(_) => Self::usage(cause).hint(error.hint()),
            _ if error.is_bad_selection() => Self::usage(cause).hint(error.hint()),
            _ => Self::new(cause).hint(error.hint()),
        }
    }

    pub fn of_output(place: impl Display, error: &io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::ClosedPipe,
            _ => Self::new(format!("cannot write to {place}: {}", messages::cause(error))),
        }
    }

    pub fn report(self) -> ExitCode {
        match self {
            Self::Problem { code, cause, hint } => {
                messages::say("error", &cause);
                if let Some(hint) = hint {
                    messages::say("hint", &hint);
                }
                code.into()
            }
            Self::Arguments(error) if error.use_stderr() => {
                messages::say_lines(&error.to_string());
                WRONG_USAGE.into()
            }
            Self::Arguments(help) => help.exit(),
            Self::NoInput => {
                messages::say_lines(&format!(
                    "slowlens reads a MySQL or MariaDB log from a file or a pipe.\n\n{EXAMPLES}\n\n`slowlens --help` lists the commands and flags."
                ));
                WRONG_USAGE.into()
            }
            Self::ClosedPipe => ExitCode::SUCCESS,
        }
    }
}
