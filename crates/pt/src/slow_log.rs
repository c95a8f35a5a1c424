//! `--output slowlog`.

use std::io::{self, Write};

use slowlens_core::{Metric, Unit};
use slowlens_fingerprint::mask_passwords;
use slowlens_report::text::escape;

use crate::PtEvent;
use crate::record::LENGTH;
use crate::text::escape_lines;

const USUAL: [Metric; 4] =
    [Metric::QUERY_TIME, Metric::LOCK_TIME, Metric::ROWS_SENT, Metric::ROWS_EXAMINED];

/// The statement keeps its bytes, passwords apart, unless a terminal would obey them.
pub fn write(out: &mut impl Write, record: &PtEvent<'_>, is_terminal: bool) -> io::Result<()> {
    let text = |name| escape(&String::from_utf8_lossy(&record.get(name).text())).into_owned();
    if let Some(clock) = record.clock {
        writeln!(out, "# Time: {}", clock.as_logged())?;
    }
    let (user, database) = (text("user"), text("db"));
    if !user.is_empty() {
        writeln!(out, "# User@Host: {user}[{user}] @ {} []", text("host"))?;
    }
    if let Some(connection) = record.event.client.connection {
        writeln!(out, "# Thread_id: {connection}")?;
    }
    let [time, lock, sent, examined] = USUAL.map(|metric| record.get(metric.name()).number());
    writeln!(
        out,
        "# Query_time: {time:.6}  Lock_time: {lock:.6}  Rows_sent: {sent}  Rows_examined: {examined}"
    )?;
    // That tool writes further fields for Percona Server alone.
    if record.metric("InnoDB_pages_distinct").is_some() {
        write_further_fields(out, record)?;
    }
    if !database.is_empty() {
        writeln!(out, "use {database};")?;
    }
    let sql = mask_passwords(record.event.sql);
    if is_terminal {
        return writeln!(out, "{};", escape_lines(&String::from_utf8_lossy(&sql)));
    }
    out.write_all(&sql)?;
    writeln!(out, ";")
}

fn write_further_fields(out: &mut impl Write, record: &PtEvent<'_>) -> io::Result<()> {
    let further = (record.metrics.iter())
        .filter(|(metric, _)| !USUAL.contains(metric) && metric.name() != LENGTH)
        .map(|&(metric, _)| {
            let (name, value) = (record.spelling(metric), record.get(metric.name()));
            match metric.unit() {
                Unit::Seconds => format!("{name}: {:.6}", value.number()),
                _ => format!("{name}: {}", String::from_utf8_lossy(&value.text())),
            }
        });
    writeln!(out, "# {}", further.collect::<Vec<_>>().join("  "))
}
