//! pt-query-digest's flags, with its defaults.

use std::path::{Path, PathBuf};

use clap::{ArgAction, Args, ValueEnum};
use slowlens_core::Notice;
use slowlens_pipeline::ReadOptions;
use slowlens_pt::text::Section;
use slowlens_pt::{Bound, Outliers, PtFilter, PtGrouping, PtLimit, PtOrder};

use super::connections::{self, is_dsn};
use super::progress::PtProgress;
use crate::arguments::Kind;
use crate::failure::Failure;

pub const EXAMPLES: &str = "\
Examples:
  slowlens pt-query-digest slow.log
  slowlens pt-query-digest --since 1h --output json slow.log
  slowlens pt-query-digest --no-report --review h=db,D=slow,t=review --history h=db,D=slow,t=history slow.log
  ln -s slowlens pt-query-digest    then call it by that name";

#[derive(Args)]
#[command(
    disable_help_flag = true,
    disable_version_flag = true,
    args_override_self = true,
    infer_long_args = true,
    version
)]
pub struct PtArgs {
    /// Logs; `-` or none reads standard input. A DSN among them gives defaults for the others
    #[arg(value_name = "FILE")]
    pub(super) operands: Vec<PathBuf>,
    /// `slowlog`, `genlog`, `binlog` or `tcpdump` [default: what the bytes show]
    #[arg(long = "type", value_name = "TYPE", value_enum, hide_possible_values = true)]
    kind: Option<Kind>,
    /// The server in a capture
    #[arg(long, value_name = "ADDRESS:PORT")]
    watch_server: Option<String>,
    /// Only events from this time on: `2h`, `2026-01-15 09:00:00` or `260115`
    #[arg(long, value_name = "TIME")]
    pub(super) since: Option<Bound>,
    /// Only events before this time
    #[arg(long, value_name = "TIME")]
    pub(super) until: Option<Bound>,
    /// Comparisons, matches and assignments on `$event->{...}`, or a file of them
    #[arg(long, value_name = "PERL")]
    filter: Option<String>,

    /// `fingerprint`, `tables`, `distill` or an attribute; a report for each
    #[arg(long, value_name = "ATTRIBUTES", value_delimiter = ',', action = ArgAction::Set, default_value = "fingerprint")]
    pub(super) group_by: Vec<String>,
    /// An attribute with `sum`, `min`, `max` or `cnt` [default: Query_time:sum]
    #[arg(long, value_name = "ORDERS", value_delimiter = ',', action = ArgAction::Set)]
    order_by: Vec<PtOrder>,
    /// A count, a share of the load, or both
    #[arg(long, value_name = "LIMITS", value_delimiter = ',', action = ArgAction::Set, default_value = "95%:20")]
    pub(super) limit: Vec<PtLimit>,
    /// Also report the classes with this 95th percentile and count
    #[arg(long, value_name = "RULES", value_delimiter = ',', action = ArgAction::Set, default_value = "Query_time:1:10")]
    pub(super) outliers: Vec<Outliers>,

    /// The form of the result
    #[arg(long, value_enum, default_value_t = OutputForm::Report)]
    pub(super) output: OutputForm,
    /// Print no report
    #[arg(long, alias = "noreport", overrides_with = "report")]
    pub(super) no_report: bool,
    #[arg(long, hide = true)]
    report: bool,
    /// The sections of the report
    #[arg(long, value_name = "SECTIONS", value_delimiter = ',', action = ArgAction::Set, default_value = "rusage,date,hostname,files,header,profile,query_report,prepared")]
    pub(super) report_format: Vec<Section>,
    /// Also report the classes that are reviewed
    #[arg(long)]
    pub(super) report_all: bool,
    /// Leave the `\G` off statements
    #[arg(long, alias = "novertical-format", overrides_with = "vertical_format")]
    pub(super) no_vertical_format: bool,
    #[arg(long, hide = true)]
    vertical_format: bool,
    /// Fail if any part of an input is damaged
    #[arg(long, alias = "nocontinue-on-error", overrides_with = "continue_on_error")]
    pub(super) no_continue_on_error: bool,
    #[arg(long, hide = true)]
    continue_on_error: bool,
    /// How often to say how far reading is: `time`, `percentage` or `iterations`, and a number
    #[arg(long, value_name = "KIND,N", default_value = "time,30")]
    pub(super) progress: PtProgress,
    /// All text is read and written as UTF-8
    #[arg(long, short = 'A', value_name = "NAME")]
    charset: Option<String>,
    /// There is never such a check
    #[arg(long, alias = "noversion-check")]
    no_version_check: bool,
    /// Print help
    #[arg(long, action = ArgAction::Help)]
    help: Option<bool>,
    /// Print version
    #[arg(long, action = ArgAction::Version)]
    version: Option<bool>,

    #[command(flatten)]
    pub(super) servers: connections::Flags,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum OutputForm {
    Report,
    Json,
    JsonAnon,
    Slowlog,
}

impl PtArgs {
    pub(super) fn files(&self) -> Vec<PathBuf> {
        self.operands.iter().filter(|operand| !is_dsn(operand)).cloned().collect()
    }

    /// With a notice for each flag that has less effect than in pt-query-digest.
    pub(super) fn options(&self) -> Result<(ReadOptions, Vec<Notice>), Failure> {
        let mut notices = Vec::new();
        if let Some(name) =
            self.charset.as_ref().filter(|name| !name.to_lowercase().starts_with("utf"))
        {
            notices.push(Notice::new(
                "charset",
                format!("--charset {name} has no effect: text is read and written as UTF-8"),
            ));
        }
        let port = self.watch_server.as_ref().map(|server| {
            let port = server.rsplit_once(':').map_or(Ok(3306), |(_, port)| port.parse());
            port.map_err(|_| {
                Failure::usage("--watch-server takes an address and a port, like 10.0.0.1:3306")
            })
        });
        let port = port.transpose()?;
        notices.extend(port.map(|port| {
            let message = format!("--watch-server chooses by port, so every server on port {port} is read; tcpdump's `host` keeps to one");
            Notice::new("watch_server", message)
        }));
        Ok((
            ReadOptions {
                format: self.kind.map(Into::into),
                port,
                scales: false,
                ..ReadOptions::default()
            },
            notices,
        ))
    }

    pub(super) fn filter(&self) -> Result<Option<PtFilter>, Failure> {
        let Some(text) = &self.filter else { return Ok(None) };
        let in_file = Path::new(text).is_file().then(|| std::fs::read_to_string(text).ok());
        let filter = in_file.flatten().as_ref().unwrap_or(text).parse().map_err(|what| {
            Failure::usage(format!("--filter does not run Perl, and does not understand {what}")).hint(Some(
                "it takes comparisons, matches and assignments on $event->{...}; `slowlens digest` has --match, --user, --database, --host and --tag",
            ))
        })?;
        Ok(Some(filter))
    }

    pub(super) fn groupings(&self) -> Vec<PtGrouping> {
        let usual = PtOrder::by_query_time(if matches!(self.kind, Some(Kind::General)) {
            "cnt"
        } else {
            "sum"
        });
        let orders = self.order_by.iter().chain(std::iter::repeat(&usual));
        self.group_by
            .iter()
            .zip(orders)
            .map(|(attribute, order)| PtGrouping::new(attribute, order.clone()))
            .collect()
    }
}
