//! `slowlens doctor`

use clap::Args;
use slowlens_mysql::{Checkup, check_up};
use slowlens_report::write_json;

use super::runtime;
use crate::arguments::Format;
use crate::connecting::DsnFlags;
use crate::failure::Failure;
use crate::output::Output;

pub const EXAMPLES: &str = "\
Examples:
  slowlens doctor --dsn mysql://ro@db/shop
  slowlens doctor --defaults-file ~/.my.cnf --format json";

#[derive(Args)]
pub struct DoctorArgs {
    /// The form of the result
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    #[command(flatten)]
    connection: DsnFlags,
}

pub fn run(arguments: &DoctorArgs) -> Result<(), Failure> {
    if !matches!(arguments.format, Format::Text | Format::Json) {
        return Err(Failure::usage("`slowlens doctor` has the formats text and json"));
    }
    let dsn = arguments.connection.dsn()?.ok_or_else(|| Failure::no_server("`slowlens doctor`"))?;
    let checkup = runtime()?.block_on(check_up(&dsn))?;
    match arguments.format {
        Format::Json => Output::STDOUT.write(|out| write_json(out, &checkup)),
        _ => Output::say(
            [format!("{dsn}   {}", checkup.server), String::new()]
                .into_iter()
                .chain(lines(&checkup)),
        ),
    }
}

fn lines(checkup: &Checkup) -> Vec<String> {
    let checks = checkup.checks.iter();
    let mut lines: Vec<_> = (checks.clone())
        .map(|check| format!("{:<5} {}", if check.ok { "ok" } else { "note" }, check.message))
        .collect();
    let statements: Vec<_> =
        checks.flat_map(|check| &check.statements).map(|sql| format!("{sql};")).collect();
    if !statements.is_empty() {
        let advice = "An administrator can run these; slowlens has run none. Settings last until the server restarts.";
        lines.extend(["", advice, ""].map(String::from));
        lines.extend(statements);
    }
    lines
}
