//! Reads `mysql.slow_log`, where a server logs under `log_output = 'TABLE'`.

use jiff::tz::TimeZone;
use slowlens_core::{NameDigits, Notice, Recorder, Sink};
use slowlens_input::table::{LogColumns, TableReader};

use crate::session::Session;
use crate::{Dsn, Error};

const TABLE: &str = "mysql.slow_log";
/// The first column of a name is the one that is read, so the time comes in UTC.
const SELECT: &str = "SELECT CONVERT_TZ(start_time, @@session.time_zone, '+00:00') AS start_time, slow_log.* FROM mysql.slow_log";

pub async fn read_slow_log_table(
    dsn: &Dsn,
    digits: NameDigits,
    sink: &mut dyn Sink,
) -> Result<Vec<Notice>, Error> {
    let failed = |failure| Error::reading(dsn, TABLE, &failure);
    let mut session = Session::open(dsn).await?;
    let sql = "SELECT @@slow_query_log AND FIND_IN_SET('TABLE', @@log_output) AS logs";
    let is_logging = session
        .ask(sql.into())
        .await
        .map_err(failed)?
        .records()
        .any(|record| record.text("logs") == Some("1"));

    let mut recorder = Recorder::new(digits, sink);
    let (mut rows, mut number) = (None, 0);
    let take = |names: &[String], cells: &[&[u8]]| {
        if number == 0 {
            rows = LogColumns::named(names.iter().map(String::as_bytes))
                .map(|columns| TableReader::new(&columns, TimeZone::UTC));
        }
        number += 1;
        rows.as_mut().is_some_and(|rows| {
            rows.take(|at| cells[at], number, &mut recorder);
            recorder.wants_more()
        })
    };
    session.stream(SELECT, take).await.map_err(failed)?;
    session.close().await;
    if number > 0 && rows.is_none() {
        return Err(Error::Server {
            address: dsn.address(),
            cause: format!("{TABLE} has no column sql_text"),
        });
    }

    let mut notices = recorder.remarks.notices();
    for notice in &mut notices {
        (notice.message, notice.offset_bytes) = (notice.message.replace("at byte", "in row"), None);
    }
    if !is_logging {
        let message = "the server is not writing to mysql.slow_log now; SET GLOBAL log_output = 'TABLE', slow_query_log = ON makes it";
        notices.push(Notice::new("not_logging", message));
    }
    Ok(notices)
}
