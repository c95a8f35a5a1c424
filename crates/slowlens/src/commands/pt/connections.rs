//! DSNs like `h=db,P=3306,u=ro`, and the flags that give their defaults.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use clap::Args;
use slowlens_mysql::Dsn;
use slowlens_pt::tables::TableDsn;

use super::PtArgs;
use crate::connecting::option_file;
use crate::failure::Failure;

const KEYS: &str = "ADFhpPStu";

#[derive(Args)]
#[command(next_help_heading = "Servers")]
pub(super) struct Flags {
    /// Show the plan of each sample, from this server
    // Text, because clap would repeat a value that fails to parse, password and all.
    #[arg(long, value_name = "DSN")]
    explain: Option<String>,
    /// Write the classes to this table, and leave the reviewed ones out of the report
    #[arg(long, value_name = "DSN")]
    review: Option<String>,
    /// Write the figures of the classes to this table
    #[arg(long, value_name = "DSN")]
    history: Option<String>,
    /// Fail if the review table is missing
    #[arg(long, alias = "nocreate-review-table", overrides_with = "create_review_table")]
    no_create_review_table: bool,
    #[arg(long, hide = true)]
    create_review_table: bool,
    /// Fail if the history table is missing
    #[arg(long, alias = "nocreate-history-table", overrides_with = "create_history_table")]
    no_create_history_table: bool,
    #[arg(long, hide = true)]
    create_history_table: bool,
    /// For a DSN without `h`
    #[arg(long, short = 'h')]
    host: Option<String>,
    /// For a DSN without `P`
    #[arg(long, short = 'P')]
    port: Option<String>,
    /// For a DSN without `u`
    #[arg(long, short = 'u')]
    user: Option<String>,
    /// For a DSN without `p` [env: MYSQL_PWD]
    #[arg(long, short = 'p', allow_hyphen_values = true)]
    password: Option<String>,
    /// For a DSN without `S`
    #[arg(long, short = 'S')]
    socket: Option<String>,
    /// For a DSN without `D`
    #[arg(long, short = 'D')]
    database: Option<String>,
    /// For a DSN without `F` [default: ~/.my.cnf]
    #[arg(long, short = 'F', value_name = "FILE")]
    defaults_file: Option<String>,
}

pub(super) struct PtDsnFlags {
    pub(super) explain: Option<Dsn>,
    pub(super) review: Option<TableDsn>,
    pub(super) history: Option<TableDsn>,
}

type DsnParts = BTreeMap<char, String>;

pub(super) fn is_dsn(operand: &Path) -> bool {
    let key = operand.to_str().and_then(|text| text.split_once('=')).map(|(key, _)| key);
    key.is_some_and(|key| key.len() == 1 && KEYS.contains(key)) && !operand.exists()
}

impl PtDsnFlags {
    pub(super) fn of(arguments: &PtArgs) -> Result<Self, Failure> {
        let flags = &arguments.servers;
        let given = [
            ('h', &flags.host),
            ('P', &flags.port),
            ('u', &flags.user),
            ('p', &flags.password),
            ('S', &flags.socket),
            ('D', &flags.database),
            ('F', &flags.defaults_file),
        ];
        let mut defaults: DsnParts =
            given.into_iter().filter_map(|(key, value)| Some((key, value.clone()?))).collect();
        for operand in arguments.operands.iter().filter(|operand| is_dsn(operand)) {
            defaults.extend(parts("the DSN", &operand.to_string_lossy())?);
        }
        let resolve = |flag, text: &String| {
            let mut all = defaults.clone();
            all.extend(parts(flag, text)?);
            Ok::<_, Failure>(all)
        };
        let target = |flag, text: &Option<String>, may_create| {
            let target = text.as_ref().map(|text| {
                let mut parts = resolve(flag, text)?;
                // The database may have yet to be created, so the connection does not name it.
                let (database, table) = (parts.remove(&'D'), parts.remove(&'t'));
                Ok::<_, Failure>(TableDsn { dsn: dsn(flag, &parts)?, database, table, may_create })
            });
            target.transpose()
        };
        Ok(Self {
            explain: flags
                .explain
                .as_ref()
                .map(|text| dsn("--explain", &resolve("--explain", text)?))
                .transpose()?,
            review: target("--review", &flags.review, !flags.no_create_review_table)?,
            history: target("--history", &flags.history, !flags.no_create_history_table)?,
        })
    }
}

/// No message quotes the text, since any part of it may be the password.
fn parts(flag: &str, text: &str) -> Result<DsnParts, Failure> {
    let text = text.replace("\\,", "\0");
    let parts = text.split(',').enumerate().map(|(at, part)| match part.split_once('=') {
        Some((key, value)) if key.len() == 1 && KEYS.contains(key) => {
            Some((key.chars().next()?, value.replace('\0', ",")))
        }
        None if at == 0 && !part.contains(['@', '/']) => Some(('h', part.to_owned())),
        _ => None,
    });
    parts.collect::<Option<_>>().ok_or_else(|| {
        Failure::usage(format!(
            "cannot use {flag}: its parts must be h=, P=, u=, p=, S=, D=, t=, F= or A="
        ))
        .hint(Some("a comma in a password is written \\,"))
    })
}

fn dsn(flag: &str, parts: &DsnParts) -> Result<Dsn, Failure> {
    let own_file = env::home_dir().map(|home| home.join(".my.cnf")).filter(|path| path.is_file());
    let file = parts.get(&'F').map(PathBuf::from).or(own_file);
    let mut dsn = file.as_deref().map_or_else(|| Ok(Dsn::on_localhost()), option_file)?;
    let login = ["USER", "LOGNAME"].into_iter().find_map(|name| env::var(name).ok());
    let login = (!dsn.has_user()).then(|| login.unwrap_or_else(|| "root".to_owned()));
    let names = [
        ('h', "host"),
        ('P', "port"),
        ('u', "user"),
        ('p', "password"),
        ('S', "socket"),
        ('D', "database"),
    ];
    let options =
        names.into_iter().filter_map(|(key, name)| Some((name, parts.get(&key)?.clone())));
    for (name, value) in login.map(|login| ("user", login)).into_iter().chain(options) {
        dsn.set_option(name, value)
            .map_err(|error| Failure::usage(format!("cannot use {flag}: {error}")))?;
    }
    Ok(dsn.as_the_client_connects().or_password(env::var("MYSQL_PWD").ok()))
}
