//! Why advice could not be measured.

use slowlens_advisor::quote;
use slowlens_mysql::{Error, StatementError};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum VerifyError {
    #[error(transparent)]
    Connect(#[from] Error),
    #[error("the scratch server {address} is the source server")]
    SameServer { address: String },
    #[error("the scratch server {address} is a replica, has replicas, or is part of a cluster")]
    Replica { address: String },
    #[error("the scratch server {address} is read-only")]
    ReadOnly { address: String },
    #[error("the user {user} may not {action} on the scratch server")]
    Denied { user: String, action: String },
    #[error("cannot {action}, because {cause}")]
    Failed { action: String, cause: String },
    /// This outranks any other error, since the schemas hold real rows.
    #[error("cannot drop {} on the scratch server {address}, because {cause}", schemas.join(", "))]
    LeftBehind { address: String, schemas: Vec<String>, cause: String },
    /// The copy is gone.
    #[error("cancelled")]
    Cancelled,
}

impl VerifyError {
    pub(crate) fn failed(action: impl Into<String>, failure: &StatementError) -> Self {
        Self::Failed { action: action.into(), cause: without_values(failure) }
    }

    /// The next step to take, if one is known.
    pub fn hint(&self) -> Option<String> {
        match self {
            Self::Connect(error) => error.hint(),
            Self::SameServer { .. } | Self::Replica { .. } | Self::ReadOnly { .. } => {
                Some("give --verify a disposable server that stands alone and takes writes".into())
            }
            Self::Denied { user, .. } => Some(format!(
                "GRANT ALL ON `slowlens\\_verify\\_%`.* TO '{user}'; \
                 GRANT REPLICATION CLIENT ON *.* TO '{user}' (on MariaDB, SLAVE MONITOR)"
            )),
            Self::LeftBehind { schemas, .. } => {
                Some(format!("the copy holds real rows; run there: {}", drop_statements(schemas)))
            }
            Self::Failed { .. } | Self::Cancelled => None,
        }
    }
}

pub(crate) fn drop_statements(schemas: &[String]) -> String {
    let drop = |name: &String| format!("DROP DATABASE IF EXISTS {};", quote(name));
    schemas.iter().map(drop).collect::<Vec<_>>().join(" ")
}

/// A server's message can quote a literal or a row, and advice is shared. So it is cut before the
/// first thing that could be one.
pub(crate) fn without_values(failure: &StatementError) -> String {
    // These name a table, a column, an index or a collation, and nothing else.
    const NAMING: [u16; 7] = [1054, 1061, 1072, 1091, 1146, 1176, 1273];
    let StatementError::Server { number, message } = failure else { return failure.to_string() };
    let end = message.find(|c: char| !c.is_ascii_alphabetic() && !" ,;_-".contains(c));
    let message = match end {
        Some(end) if !NAMING.contains(number) => format!("{} ...", message[..end].trim_end()),
        _ => message.clone(),
    };
    StatementError::Server { number: *number, message }.to_string()
}
