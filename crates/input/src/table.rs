//! The rows of `mysql.slow_log` and `mysql.general_log`, exported or read from a server.

mod columns;
mod dialect;
mod log_row;
mod reader;
mod splitter;

use std::io::{self, BufRead};

use jiff::tz::TimeZone;
use slowlens_core::{Recorder, Remark};

pub use self::columns::LogColumns;
use self::dialect::Dialect;
pub use self::log_row::{LogRow, METRICS, RowRecorder};
pub use self::reader::{TableReader, figures};
use self::splitter::{FieldEnd, Splitter};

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
    let mut rows = TableReader::new(&columns, zone.clone());
    while recorder.wants_more()
        && let Some(row) = splitter.next()?
    {
        let fits = row.ending != FieldEnd::Malformed && row.fields.len() == columns.width();
        if row.is_blank() {
            continue;
        } else if !fits {
            recorder
                .remarks
                .add(if row.is_last { &Remark::CUT } else { &Remark::DAMAGED }, row.offset_bytes);
        } else {
            rows.take(|at| row.fields[at].as_bytes(), row.offset_bytes, recorder);
        }
    }
    Ok(true)
}
