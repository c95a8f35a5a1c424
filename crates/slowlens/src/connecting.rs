//! The flags that name a server, or a dump or a snapshot in its place.

use std::env;
use std::fmt::Display;
use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use slowlens_advisor::{Schema, Snapshot};
use slowlens_mysql::{Adviser, Dsn, OptionFileError, ProbeBudget};

use crate::arguments::length_of_time;
use crate::failure::Failure;
use crate::messages;

#[derive(Args, Clone)]
#[command(next_help_heading = "Server")]
pub struct DsnFlags {
    /// The server to ask: mysql://USER[:PASSWORD]@HOST[:PORT][/DATABASE] [env: SLOWLENS_DSN]
    // Text, because clap would repeat a value that fails to parse, password and all.
    #[arg(long, value_name = "URL")]
    dsn: Option<String>,
    /// Take the connection, or what the URL leaves out, from an option file such as ~/.my.cnf
    #[arg(long, value_name = "FILE")]
    defaults_file: Option<PathBuf>,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Server")]
pub struct Connecting {
    #[command(flatten)]
    pub connection: DsnFlags,
    /// Advise with no server, from `slowlens snapshot` or `mysqldump --no-data`
    ///
    /// With a snapshot, a second --schema or --dsn gives a branch's tables and indexes.
    #[arg(long, value_name = "FILE")]
    pub schema: Vec<PathBuf>,
    #[command(flatten)]
    probing: Probing,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Server")]
pub struct Probing {
    /// Read no rows of the tables; estimate from the plans and the log
    #[arg(long)]
    no_probe: bool,
    /// The time that may be spent counting the logged values in the tables [default: 60s]
    #[arg(long, value_name = "TIME", value_parser = length_of_time, conflicts_with = "no_probe")]
    probe_time: Option<Duration>,
}

impl DsnFlags {
    /// Whether a flag names a server. A variable in the environment is no reason to contact one.
    pub fn is_asked(&self) -> bool {
        self.dsn.is_some() || self.defaults_file.is_some()
    }

    pub fn file(&self) -> Option<&Path> {
        self.defaults_file.as_deref()
    }

    pub fn dsn(&self) -> Result<Option<Dsn>, Failure> {
        let from_variable = || {
            env::var("SLOWLENS_DSN")
                .ok()
                .filter(|url| !url.is_empty() && self.defaults_file.is_none())
        };
        let url = self
            .dsn
            .clone()
            .or_else(from_variable)
            .map(|url| parse_url("--dsn", &url))
            .transpose()?;
        let file = self.defaults_file.as_deref().map(option_file).transpose()?;
        let dsn = match (url, file) {
            (Some(url), Some(file)) => Some(url.or(file)),
            (None, Some(file)) if !file.has_user() => {
                return Err(Failure::usage("the option file names no user")
                    .hint(Some("add `user = NAME` under [client], or give --dsn too")));
            }
            (url, file) => url.or(file.map(Dsn::as_the_client_connects)),
        };
        Ok(dsn.map(|dsn| dsn.or_password(env::var("MYSQL_PWD").ok())))
    }
}

impl Connecting {
    /// Whether a flag asks for advice.
    pub fn is_asked(&self) -> bool {
        self.connection.is_asked() || !self.schema.is_empty()
    }

    /// The files that the flags name.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.schema.iter().map(PathBuf::as_path).chain(self.connection.file())
    }

    /// A dump goes before a server, which may be named only to be read with `--from`. Beside a
    /// snapshot, either gives the tables and indexes.
    pub fn adviser(&self) -> Result<Option<Adviser>, Failure> {
        let (mut snapshot, mut dump) = (None, None);
        for path in &self.schema {
            let is_second = match read_schema(path)? {
                Adviser::Snapshot(read, _) => snapshot.replace(read).is_some(),
                read => dump.replace(read).is_some(),
            };
            if is_second {
                return Err(Failure::usage(
                    "--schema takes one dump, one snapshot, or one of each",
                )
                .hint(Some(
                    "join dumps in the order that they run: cat a.sql b.sql > schema.sql",
                )));
            }
        }
        if dump.is_some() && self.connection.is_asked() {
            messages::notice(
                "the advice rests on --schema alone; leave that out to have the server asked for plans and counts",
            );
        }
        let server = |budget| {
            Ok::<_, Failure>(
                self.connection.dsn()?.map(|dsn| Adviser::Server(Box::new(dsn), budget)),
            )
        };
        Ok(match (snapshot, dump) {
            (None, None) => server(self.probing.budget())?,
            (None, dump) => dump,
            (Some(snapshot), None) if self.connection.is_asked() => {
                Some(Adviser::Snapshot(snapshot, server(ProbeBudget::NONE)?.map(Box::new)))
            }
            (Some(snapshot), dump) => Some(Adviser::Snapshot(snapshot, dump.map(Box::new))),
        })
    }
}

impl Probing {
    pub fn budget(&self) -> ProbeBudget {
        let usual = ProbeBudget::default();
        match self.probe_time {
            _ if self.no_probe => ProbeBudget::NONE,
            time => ProbeBudget { time: time.unwrap_or(usual.time), ..usual },
        }
    }
}

pub fn parse_url(flag: &str, url: &str) -> Result<Dsn, Failure> {
    url.parse().map_err(|error| Failure::usage(format!("cannot use {flag}: {error}")))
}

pub fn option_file(path: &Path) -> Result<Dsn, Failure> {
    Dsn::from_option_file(path).map_err(|error| match error {
        OptionFileError::Io(error) => {
            Failure::new(format!("cannot read {}: {}", path.display(), messages::cause(&error)))
        }
        error => Failure::new(format!("cannot use {}: {error}", path.display())),
    })
}

fn read_schema(path: &Path) -> Result<Adviser, Failure> {
    let bytes = read_text(path)?;
    let failed = |error: &dyn Display, hint| {
        Failure::new(format!("cannot use {}: {error}", path.display())).hint(Some(hint))
    };
    if bytes.trim_ascii_start().starts_with(b"{") {
        let snapshot = Snapshot::parse(&bytes)
            .map_err(|error| failed(&error, "slowlens snapshot --dsn URL -o FILE"))?;
        return Ok(Adviser::Snapshot(snapshot, None));
    }
    let schema = Schema::parse(&bytes)
        .map_err(|error| failed(&error, "mysqldump --no-data DATABASE > schema.sql"))?;
    Ok(Adviser::Dump(Arc::new(schema)))
}

/// The file is opened as a log is, whatever its compression and its encoding.
pub fn read_text(path: &Path) -> Result<Vec<u8>, Failure> {
    let read = || {
        let (mut text, unwrapping) = slowlens_envelope::open_text(Box::new(File::open(path)?))?;
        let mut bytes = Vec::new();
        text.read_to_end(&mut bytes).map(|_| (bytes, unwrapping))
    };
    let (bytes, unwrapping) = read().map_err(|error| {
        let hint = match error.kind() {
            ErrorKind::IsADirectory => {
                Some("join its files in the order that they run: cat FOLDER/*.sql > schema.sql")
            }
            _ => (path == Path::new("-")).then_some("standard input is /dev/stdin"),
        };
        Failure::new(format!("cannot read {}: {}", path.display(), messages::cause(&error)))
            .hint(hint)
    })?;
    for notice in unwrapping.notices() {
        messages::notice(&format!("{}: {}", path.display(), notice.message));
    }
    Ok(bytes)
}
