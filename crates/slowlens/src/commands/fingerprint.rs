//! `slowlens fingerprint`

use std::ffi::OsString;
use std::io::{self, BufRead, IsTerminal, Read, Write};

use clap::Args;
use slowlens_fingerprint::{Fingerprinter, NameDigits};
use slowlens_report::text::escape;

use crate::failure::Failure;
use crate::messages;
use crate::output::Output;

pub const EXAMPLES: &str = "\
Examples:
  slowlens fingerprint 'SELECT * FROM t WHERE id = 5'";

#[derive(Args)]
pub struct FingerprintArgs {
    /// The statement; with none, it is read from standard input
    #[arg(value_name = "SQL")]
    sql: Option<OsString>,
    /// Read any number of statements from standard input, each ended by a NUL byte
    #[arg(short = 'z', long = "null", conflicts_with = "sql")]
    nul_ended: bool,
    /// Treat names that differ only in digits, like orders_001 and orders_002, as one
    #[arg(long)]
    fold_numbers: bool,
}

pub fn run(arguments: &FingerprintArgs) -> Result<(), Failure> {
    let mut stdin = io::stdin().lock();
    let statements: Box<dyn Iterator<Item = io::Result<Vec<u8>>>> = match &arguments.sql {
        Some(sql) => Box::new([Ok(sql.as_encoded_bytes().to_vec())].into_iter()),
        None if stdin.is_terminal() => {
            return Err(Failure::usage("no statement was given")
                .hint(Some("slowlens fingerprint 'SELECT * FROM t WHERE id = 7'")));
        }
        None if arguments.nul_ended => Box::new(stdin.split(0)),
        None => {
            let mut sql = Vec::new();
            Box::new([stdin.read_to_end(&mut sql).map(|_| sql)].into_iter())
        }
    };
    let mut fingerprinter = Fingerprinter::new(if arguments.fold_numbers {
        NameDigits::Fold
    } else {
        NameDigits::Keep
    });
    let mut unreadable = None;
    Output::STDOUT.write(|out| {
        for sql in statements.map_while(|sql| sql.map_err(|error| unreadable = Some(error)).ok()) {
            let fingerprint = fingerprinter.fingerprint(&sql);
            writeln!(
                out,
                "{}\t{}",
                fingerprint.id,
                escape(&String::from_utf8_lossy(fingerprint.text))
            )?;
        }
        Ok(())
    })?;
    unreadable.map_or(Ok(()), |error| {
        Err(Failure::new(format!("cannot read standard input: {}", messages::cause(&error))))
    })
}
