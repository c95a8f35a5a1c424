//! The rows of `mysql.slow_log` and `mysql.general_log`, exported or read from a server.

mod columns;
mod dialect;
mod rows;
mod splitter;

use std::io::{self, BufRead};

use jiff::tz::TimeZone;
use slowlens_core::{Recorder, Remark};

pub use self::columns::Columns;
use self::dialect::Dialect;
pub use self::rows::Rows;
use self::splitter::{Ending, Splitter};

/// Whether a line is the header of an export, or a row of one that has none.
pub(crate) fn recognises(line: &[u8]) -> bool {
    Dialect::of_line(line).is_some()
}

/// `head` is the start of `input`. Returns whether it is an export at all.
pub fn read(
    input: &mut dyn BufRead,
    head: &[u8],
    zone: &TimeZone,
    recorder: &mut Recorder<'_>,
) -> io::Result<bool> {
    let Some((start, dialect, columns)) = Dialect::choose(head) else { return Ok(false) };
    if head[..start].iter().any(|byte| byte.is_ascii_alphanumeric()) {
        recorder.remarks.add(&Remark::FOREIGN_TEXT, 0);
    }
    let mut splitter = Splitter::new(input, dialect);
    splitter.skip(start)?;
    let mut rows = Rows::new(columns, zone.clone());
    while let Some(row) = splitter.next()?.filter(|_| recorder.wants_more()) {
        let fits = row.ending != Ending::Malformed && row.fields.len() == rows.width();
        if row.is_blank() {
            continue;
        } else if !fits {
            recorder
                .remarks
                .add(if row.is_last { &Remark::CUT } else { &Remark::DAMAGED }, row.offset_bytes);
        } else {
            rows.take(&|at| row.fields[at].as_bytes(), row.offset_bytes, recorder);
        }
    }
    Ok(true)
}
