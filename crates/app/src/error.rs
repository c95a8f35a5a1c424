//! Why a use case failed, and whose fault that is.

use slowlens_core::SelectionError;
use slowlens_store::Error as StoreError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Usage(String),
    #[error("the start of the period must be earlier than its end")]
    EmptyPeriod,
    #[error("{cause}")]
    NotFound { cause: String, hint: &'static str },
    #[error(transparent)]
    Selection(#[from] SelectionError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Server(#[from] slowlens_mysql::Error),
    #[error("cannot read {0}: {1}")]
    Unreadable(String, slowlens_pipeline::ReadError),
}

/// What decides the exit code and the HTTP status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Usage,
    NotFound,
    /// The store is sound, and has no events where some are needed.
    NoEvents,
    /// The same work may succeed later.
    Transient,
    Failed,
}

impl Error {
    pub(crate) fn usage(cause: impl Into<String>) -> Self {
        Self::Usage(cause.into())
    }

    pub fn fault(&self) -> Fault {
        match self {
            Self::Usage(_) | Self::EmptyPeriod | Self::Selection(_) => Fault::Usage,
            Self::Store(error) if error.is_bad_selection() => Fault::Usage,
            Self::NotFound { .. } | Self::Store(StoreError::UnknownClass(_)) => Fault::NotFound,
            Self::Store(StoreError::NoEvents(_)) => Fault::NoEvents,
            Self::Store(error) if error.is_transient() => Fault::Transient,
            _ => Fault::Failed,
        }
    }

    /// The option whose value is at fault.
    pub fn option(&self) -> Option<&str> {
        match self {
            Self::Selection(SelectionError::BadValue { name, .. }) => Some(name),
            Self::EmptyPeriod => Some("until"),
            Self::Store(StoreError::UnknownMoment(_)) => Some("at"),
            _ => None,
        }
    }

    /// The next step to take, if one is known.
    pub fn hint(&self) -> Option<String> {
        match self {
            Self::NotFound { hint, .. } => Some(hint.to_string()),
            Self::Store(error) => error.hint().map(Into::into),
            Self::Server(error) => error.hint(),
            _ => None,
        }
    }
}
