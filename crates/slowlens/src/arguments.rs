//! The commands, and the flags that several of them share.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use slowlens_app::Error;
pub use slowlens_app::export::Format;
use slowlens_core::{GroupBy, Limit, Selection, parse_duration};
use slowlens_pipeline::ReadOptions;
use slowlens_store::{Address, Store};

use crate::commands::{
    activity, advise, annotate, copy, diff, digest, doctor, fingerprint, ingest, manual, prune, pt,
    review, serve, snapshot,
};
use crate::connecting::Connecting;
use crate::failure::Failure;
use crate::inputs::{Inputs, Live, LiveSource};

/// Finds the MySQL and MariaDB queries that hurt, and the indexes that cure them.
///
/// With no command, slowlens runs `digest`.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<CliCommand>,
    #[command(flatten)]
    pub digest: digest::DigestArgs,
}

#[derive(Subcommand)]
pub enum CliCommand {
    /// Rank the queries in a log by the time that they take
    #[command(after_help = digest::EXAMPLES)]
    Digest(digest::DigestArgs),
    /// Say why the top queries are slow, and suggest indexes and rewrites
    #[command(after_help = advise::EXAMPLES)]
    Advise(advise::AdviseArgs),
    /// Say what a server is busy with now, and which session blocks the others
    #[command(after_help = activity::EXAMPLES)]
    Activity(activity::ActivityArgs),
    /// Save table definitions and sizes, but no rows, for advice with no connection
    #[command(after_help = snapshot::EXAMPLES)]
    Snapshot(snapshot::SnapshotArgs),
    /// Show the report in a browser
    #[command(after_help = serve::EXAMPLES)]
    Serve(serve::ServeArgs),
    /// Compare two logs, or before and after a release: what is new, slower or faster
    #[command(after_help = diff::EXAMPLES)]
    Diff(diff::DiffArgs),
    /// Add logs to a store (a SQLite file or ClickHouse), once or as they grow
    #[command(after_help = ingest::EXAMPLES)]
    Ingest(ingest::IngestArgs),
    /// Mark a moment, such as a release, to compare around later
    #[command(after_help = annotate::EXAMPLES)]
    Annotate(annotate::AnnotateArgs),
    /// Mark queries as reviewed or ignored
    #[command(after_help = review::EXAMPLES)]
    Review(review::ReviewArgs),
    /// Shrink or delete old history
    #[command(after_help = prune::EXAMPLES)]
    Prune(prune::PruneArgs),
    /// Copy the history of a SQLite store into ClickHouse
    #[command(after_help = copy::EXAMPLES)]
    Copy(copy::CopyArgs),
    /// Print a statement without its values, and the id that reports give it
    #[command(after_help = fingerprint::EXAMPLES)]
    Fingerprint(fingerprint::FingerprintArgs),
    /// Check that the slow log is on and the account can read, and say how to fix it
    #[command(after_help = doctor::EXAMPLES)]
    Doctor(doctor::DoctorArgs),
    /// Stand in for pt-query-digest, with its flags, ids and outputs
    #[command(after_help = pt::EXAMPLES)]
    PtQueryDigest(pt::PtArgs),
    /// Print a shell's completion script
    #[command(after_help = manual::EXAMPLES)]
    Completions(manual::Completions),
    /// Print a manual page, for `slowlens man | man -l -`
    Man(manual::ManPage),
}

#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub struct Reading {
    /// Logs, exports or captures, or folders of them; `-` or none reads standard input
    #[arg(value_name = "INPUT", help_heading = None)]
    pub inputs: Vec<PathBuf>,
    /// The kind of input [default: detected]
    #[arg(long = "type", value_name = "TYPE", value_enum)]
    pub kind: Option<Kind>,
    /// The server's port in a capture [default: detected]
    #[arg(long, value_name = "N")]
    pub port: Option<u16>,
    /// Fail if any part of an input is damaged
    #[arg(long)]
    pub strict: bool,
    #[command(flatten)]
    zoned: Zoned,
    /// Treat names that differ only in digits, like orders_001 and orders_002, as one
    #[arg(long)]
    fold_numbers: bool,
    /// Hide values, comments, users and client addresses
    #[arg(long)]
    pub redact: bool,
    /// Threads that parse [default: one per core, up to 8]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZero<u8>>,
    /// Whether plain statements may stand in for a log with no `--type`.
    #[arg(skip)]
    pub takes_statements: bool,
}

#[derive(Args)]
pub struct Zoned {
    /// The time zone for times that have none: UTC, +05:30 or Europe/Berlin [default: local]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    timezone: Option<String>,
}

/// For the commands that work on a store alone.
#[derive(Args)]
pub struct Storing {
    /// The store: a file, or clickhouse://HOST:8123/DATABASE
    #[arg(long = "store", value_name = "FILE|URL", default_value = "slowlens.db", value_parser = address())]
    pub address: Address,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Kind {
    #[value(aliases = ["slowlog", "slow-log", "tidb"])]
    Slow,
    #[value(aliases = ["genlog", "general-log"])]
    General,
    #[value(aliases = ["csv", "tsv"])]
    Table,
    Binlog,
    #[value(aliases = ["tcpdump", "pcap", "pcapng"])]
    Capture,
    /// Plain statements
    Sql,
}

impl From<Kind> for slowlens_pipeline::LogFormat {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Slow => Self::Slow,
            Kind::General => Self::General,
            Kind::Table => Self::Table,
            Kind::Binlog => Self::Binlog,
            Kind::Capture => Self::Capture,
            Kind::Sql => Self::Statements,
        }
    }
}

/// Where the events come from, and which of them to show.
#[derive(Args)]
pub struct Selecting {
    #[command(flatten)]
    pub reading: Reading,
    /// Read the history that `ingest` kept: a file, or a clickhouse:// URL
    #[arg(long, value_name = "FILE|URL", value_parser = address(), help_heading = "Reading")]
    pub store: Option<Address>,

    #[command(flatten)]
    pub connecting: Connecting,
    /// Read the queries from the server itself, when you have no log file
    #[arg(long, value_name = "SOURCE", value_enum, conflicts_with_all = ["inputs", "store"], help_heading = "Server")]
    pub from: Option<LiveSource>,
    /// Watch performance_schema for this long, like `60s`, in place of taking its totals
    #[arg(long = "for", value_name = "TIME", requires = "from", value_parser = length_of_time, help_heading = "Server")]
    interval: Option<Duration>,

    /// Only queries from this time on: `2026-01-15 09:00`, or an age like `2h`
    #[arg(long, value_name = "TIME", help_heading = "Filters")]
    since: Option<String>,
    /// Only queries before this time
    #[arg(long, value_name = "TIME", help_heading = "Filters")]
    until: Option<String>,
    /// Only these databases; repeat the flag or use commas
    #[arg(long, value_name = "NAME", help_heading = "Filters")]
    database: Vec<String>,
    /// Only statements on this table
    #[arg(long, value_name = "[DATABASE.]TABLE", help_heading = "Filters")]
    table: Option<String>,
    /// Only these users
    #[arg(long, value_name = "NAME", help_heading = "Filters")]
    user: Vec<String>,
    /// Only these client hosts
    #[arg(long, value_name = "NAME", help_heading = "Filters")]
    host: Vec<String>,
    /// Only these servers of a store, as `ingest --source` named them
    #[arg(long, value_name = "NAME", help_heading = "Filters")]
    source: Vec<String>,
    /// Only statements whose comment has this tag; repeat the flag for several
    #[arg(long, value_name = "NAME=VALUE", help_heading = "Filters")]
    tag: Vec<String>,
    /// Only classes that are not reviewed or ignored in the store, or are worse since their review
    #[arg(long, help_heading = "Filters")]
    unreviewed: bool,
    /// Only the classes with these ids
    #[arg(long, value_name = "ID", help_heading = "Filters")]
    class: Option<String>,
    /// Only queries whose text matches, without its values and ignoring case
    #[arg(long = "match", value_name = "REGEX", help_heading = "Filters")]
    pattern: Option<String>,

    /// `time`, `count`, `p95`, or METRIC:STATISTIC like `rows_examined:max` [default: time]
    #[arg(long, value_name = "ORDER", help_heading = "Ranking")]
    pub order_by: Option<String>,
    /// How many to list: a number, a share of the load like `95%`, or `all` [default: 20; advise and html: 50]
    #[arg(long, value_name = "N|N%|all", help_heading = "Ranking")]
    pub limit: Option<String>,
    /// Skip this many rows first
    #[arg(long, value_name = "N", help_heading = "Ranking")]
    offset: Option<String>,
    /// List only the rows whose fingerprint, sample or id has these words; ranks and shares stay as they are
    #[arg(long, value_name = "WORDS", help_heading = "Ranking")]
    search: Option<String>,
}

#[derive(Args)]
pub struct Grouping {
    /// `class`, `table`, `database`, `user`, `host`, `source` or `tag:NAME` [default: class]
    #[arg(long, value_name = "GROUP", help_heading = "Ranking")]
    group_by: Option<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct Writing {
    /// The form of the result
    #[arg(long, value_enum, default_value_t = Format::Text)]
    pub format: Format,
    /// Write the result to a file
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

impl Zoned {
    pub fn selection(&self) -> Result<Selection, Failure> {
        let mut selection = Selection::default();
        set(&mut selection, "timezone", self.timezone.as_deref())?;
        Ok(selection)
    }
}

impl Storing {
    pub fn with<T>(
        &self,
        open: fn(&Address) -> Result<Store, slowlens_store::Error>,
        work: impl FnOnce(&mut Store) -> Result<T, Error>,
    ) -> Result<T, Failure> {
        let done = open(&self.address).map_err(Error::from).and_then(|mut store| work(&mut store));
        done.map_err(|error| Failure::of_store(&self.address, error))
    }
}

impl Reading {
    pub fn selection(&self) -> Result<Selection, Failure> {
        let mut selection = self.zoned.selection()?;
        set(&mut selection, "fold-numbers", self.fold_numbers.then_some("true"))?;
        Ok(selection)
    }

    pub fn options(&self, selection: &Selection, may_grow: bool) -> ReadOptions {
        let defaults = ReadOptions::default();
        ReadOptions {
            threads: self.threads.map_or(defaults.threads, Into::into),
            digits: selection.digits,
            zone: selection.zone.clone(),
            format: self.kind.map(Into::into),
            port: self.port,
            may_grow,
            takes_statements: self.takes_statements,
            ..defaults
        }
    }
}

impl Selecting {
    /// The inputs, unless a store is read.
    pub fn inputs(&self, selection: &Selection) -> Result<Inputs, Failure> {
        let live = self.from.map(|source| {
            let filter = &selection.filter;
            let needs_events = selection.window().is_some()
                || !filter.users.is_empty()
                || !filter.hosts.is_empty()
                || matches!(selection.group_by, GroupBy::User | GroupBy::Host);
            match source {
                LiveSource::PerformanceSchema if needs_events => Err(Failure::usage(
                    "performance_schema has no times, users or hosts to filter or group by",
                )
                .hint(Some("--for 60s gives the figures of the next minute"))),
                LiveSource::SlowLogTable if self.interval.is_some() => {
                    Err(Failure::usage("--for goes with --from performance-schema")
                        .hint(Some("--since 60s gives the last minute")))
                }
                _ => {
                    let dsn = self
                        .connecting
                        .connection
                        .dsn()?
                        .ok_or_else(|| Failure::no_server("--from"))?;
                    Ok(Live { dsn, source, interval: self.interval, digits: selection.digits })
                }
            }
        });
        match live.transpose()? {
            Some(live) => Ok(Inputs::of_server(live, &self.reading, selection)),
            None => Inputs::of(&self.reading.inputs, &self.reading, selection, false),
        }
    }

    /// The files and folders that are read.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let (logs, store) =
            (self.reading.inputs.iter(), self.store.as_ref().and_then(Address::path));
        logs.map(PathBuf::as_path).chain(store).chain(self.connecting.files())
    }

    pub fn storing(&self) -> Option<Storing> {
        self.store.clone().map(|address| Storing { address })
    }

    pub fn selection(
        &self,
        grouping: Option<&Grouping>,
        default_limit: Option<Limit>,
    ) -> Result<Selection, Failure> {
        if self.store.is_some() && !self.reading.inputs.is_empty() {
            return Err(Failure::usage("--store cannot be used with an INPUT")
                .hint(Some("`slowlens ingest` adds logs to a store")));
        }
        let mut selection = self.reading.selection()?;
        selection.limit = default_limit.unwrap_or(selection.limit);
        for (name, value) in [
            ("since", &self.since),
            ("until", &self.until),
            ("table", &self.table),
            ("class", &self.class),
            ("match", &self.pattern),
            ("order-by", &self.order_by),
            ("limit", &self.limit),
            ("offset", &self.offset),
            ("search", &self.search),
        ] {
            set(&mut selection, name, value.as_deref())?;
        }
        for (name, values) in [
            ("database", &self.database),
            ("user", &self.user),
            ("host", &self.host),
            ("source", &self.source),
        ] {
            set(&mut selection, name, Some(&values.join(",")))?;
        }
        self.tag.iter().try_for_each(|tag| set(&mut selection, "tag", Some(tag)))?;
        selection.filter.unreviewed = self.unreviewed;
        selection.search.is_redacted = self.reading.redact;
        set(
            &mut selection,
            "group-by",
            grouping.and_then(|grouping| grouping.group_by.as_deref()),
        )?;
        slowlens_app::digest::check(&selection, self.store.is_some(), self.reading.redact)?;
        Ok(selection)
    }
}

/// It cannot fail, because clap would then repeat a password.
pub fn address() -> impl TypedValueParser<Value = Address> {
    OsStringValueParser::new().map(Address::from)
}

pub fn length_of_time(text: &str) -> Result<Duration, &'static str> {
    let seconds = || text.parse().ok().map(Duration::from_secs);
    let interval = parse_duration(text).map(|interval| interval.unsigned_abs()).or_else(seconds);
    interval
        .filter(|interval| !interval.is_zero())
        .ok_or("expected a length of time, like 60s or 5m")
}

fn set(selection: &mut Selection, name: &str, value: Option<&str>) -> Result<(), Failure> {
    value.map_or(Ok(()), |value| Ok(selection.set(name, value).map_err(Error::from)?))
}
