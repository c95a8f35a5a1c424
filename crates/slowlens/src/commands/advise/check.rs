//! The flags that make `advise` a check for pull requests.

use std::path::PathBuf;

use clap::Args;
use slowlens_advisor::{Advice, FindingKind};
use slowlens_report::{Check, Report};

use crate::connecting::read_text;
use crate::failure::Failure;

#[derive(Args)]
#[command(next_help_heading = "Checking")]
pub struct Checking {
    /// Exit with 3 on a finding of these kinds, like full_scan,filesort
    #[arg(long, value_name = "KINDS", value_delimiter = ',', value_parser = kind)]
    fail_on: Vec<FindingKind>,
    /// The JSON of an earlier run, whose findings are accepted
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
}

impl Checking {
    pub fn is_asked(&self) -> bool {
        !self.fail_on.is_empty() || self.baseline.is_some()
    }

    pub fn read_baseline(&self) -> Result<Option<Advice>, Failure> {
        let Some(path) = &self.baseline else { return Ok(None) };
        serde_json::from_slice(&read_text(path)?).map_err(|error| {
            Failure::new(format!("cannot use {} as a baseline: {error}", path.display()))
                .hint(Some("write one with the same command, and `--format json -o FILE` in place of --baseline"))
        })
    }

    /// Also gives the report its notices on what was not checked.
    pub fn check(&self, report: &mut Report, baseline: Option<&Advice>) -> Check {
        if self.is_asked() {
            report.notices.extend(Check::notices(report));
        }
        let root = std::env::current_dir().unwrap_or_default();
        Check::new(report, &self.fail_on, baseline, &root.to_string_lossy())
    }

    pub fn tripped(&self, check: &Check) -> Option<Failure> {
        let hint = "fix the queries, or accept them with a new baseline: `--format json -o FILE`";
        (!self.fail_on.is_empty() && !check.new.is_empty())
            .then(|| Failure::gate(format!("--fail-on found {}", check.summary())).hint(Some(hint)))
    }
}

fn kind(text: &str) -> Result<FindingKind, String> {
    let name = text.trim().to_lowercase().replace('-', "_");
    let found = FindingKind::ALL.into_iter().find(|kind| kind.name() == name);
    found.ok_or_else(|| {
        format!("expected one of {}", FindingKind::ALL.map(FindingKind::name).join(", "))
    })
}
