//! Why a command stopped, and the exit code for that.

use std::fmt::Display;
use std::io;
use std::process::ExitCode;

use slowlens_app::{Error, Fault};
use slowlens_store::Address;

use crate::help::EXAMPLES;
use crate::inputs::unreadable;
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

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match &error {
            Error::Unreadable(name, cause) => unreadable(name, cause),
            Error::Selection(error) => Self::usage(format!("--{error}")),
            _ if error.fault() == Fault::Usage => Self::usage(&error).hint(error.hint()),
            _ => Self::new(&error).hint(error.hint()),
        }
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

    /// Names the store, if that is at fault.
    pub fn of_store(address: &Address, error: impl Into<Error>) -> Self {
        let error = error.into();
        let cause = format!("cannot use the store {address}: {error}");
        match (&error, error.fault()) {
            (Error::Store(slowlens_store::Error::BadUrl(_)), _) => Self::usage(cause),
            (Error::Store(_), Fault::Transient | Fault::Failed) => Self::new(cause),
            _ => return error.into(),
        }
        .hint(error.hint())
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
                    "slowlens reads a MySQL or MariaDB log from a file or a pipe.\n\n{EXAMPLES}\n\n`slowlens --help` lists the commands."
                ));
                WRONG_USAGE.into()
            }
            Self::ClosedPipe => ExitCode::SUCCESS,
        }
    }
}
