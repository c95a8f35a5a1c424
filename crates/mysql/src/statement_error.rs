//! Why one statement failed.

use crate::Error;
use crate::error::server_error;
use crate::session::{LOCK_SECONDS, STATEMENT_SECONDS};

/// Each message continues a "because".
#[derive(Clone, Debug, thiserror::Error)]
pub enum StatementError {
    #[error("the server took more than {STATEMENT_SECONDS} seconds, and was told to stop")]
    Slow,
    #[error("a table stayed locked for more than {LOCK_SECONDS} second")]
    Locked,
    #[error(
        "its checksum column is a number, as before Percona Toolkit 3.0.11; change it to CHAR(32)"
    )]
    NumericChecksum,
    #[error("the connection was lost")]
    Lost,
    #[error("the connection was lost: {0}")]
    Gone(Error),
    #[error("the server answered: {message} (error {number})")]
    Server { number: u16, message: String },
}

impl From<sqlx::Error> for StatementError {
    fn from(error: sqlx::Error) -> Self {
        match server_error(&error) {
            Some((1969 | 3024, _)) => Self::Slow,
            Some((1205, _)) => Self::Locked,
            // The server sends these as it closes the connection.
            None | Some((1053 | 1153 | 1927 | 4031, _)) => Self::Lost,
            Some((number, message)) => Self::Server { number, message: message.to_owned() },
        }
    }
}

impl StatementError {
    pub fn is_server_error(&self, numbers: &[u16]) -> bool {
        matches!(self, Self::Server { number, .. } if numbers.contains(number))
    }
}
