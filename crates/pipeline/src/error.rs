//! Why an input gave no result at all.

use std::io;

use crate::LogFormat;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    Io(#[from] io::Error),
    /// With the format that was asked for, if one was.
    #[error("it is no {}", .0.map_or("MySQL or MariaDB log, export or capture that slowlens knows", LogFormat::name))]
    NotALog(Option<LogFormat>),
    #[error("it is a binary log, which has to be turned into text first")]
    BinaryLog,
    #[error("its lines end in carriage returns alone")]
    CarriageReturns,
    #[error("only a slow or general log as the server writes it can be followed")]
    NotFollowable,
    #[error(transparent)]
    Capture(slowlens_capture::CaptureError),
}

impl ReadError {
    pub fn hint(&self) -> Option<&'static str> {
        match self {
            Self::Io(_) => None,
            Self::NotALog(Some(_)) => Some("leave --type out to have the kind detected"),
            Self::NotALog(None) => Some(
                "`SELECT @@slow_query_log, @@slow_query_log_file` on the server shows where its slow log is",
            ),
            Self::NotFollowable => {
                Some("ingest it without --follow, as often as you like; only what is new is added")
            }
            Self::BinaryLog => Some("mysqlbinlog -vv FILE | slowlens"),
            Self::CarriageReturns => Some("tr '\\r' '\\n' < FILE | slowlens"),
            Self::Capture(error) => error.hint(),
        }
    }
}

impl From<slowlens_capture::CaptureError> for ReadError {
    fn from(error: slowlens_capture::CaptureError) -> Self {
        match error {
            slowlens_capture::CaptureError::Io(error) => Self::Io(error),
            error => Self::Capture(error),
        }
    }
}
