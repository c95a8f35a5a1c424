//! What can keep a sample from being analysed.

use super::Unanswered;
use crate::query::Unreadable;
use crate::sql::Refusal;

/// Each message continues "Not analysed, because".
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum Unanalysed {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Unreadable(#[from] Unreadable),
    #[error(transparent)]
    Unanswered(#[from] Unanswered),
    #[error("the view {view} was refused: {refusal}")]
    View { view: String, refusal: Refusal },
    #[error("the view {view} cannot be checked without its definition; {grant}")]
    HiddenView { view: String, grant: String },
    #[error("it reads no base table, and slowlens does not look into {0}")]
    OnlyView(String),
    #[error("{0}() may be the stored function of that name")]
    StoredFunction(String),
    #[error("SELECT was denied on {table}; {grant}")]
    Denied { table: String, grant: String },
    #[error("the schema has no table {0}")]
    MissingTable(String),
    #[error("the schema gives its tables no column {0}")]
    MissingColumn(String),
}

impl Unanalysed {
    /// The message without an account, an address, or a value that the server's error may quote.
    pub fn without_details(&self) -> String {
        // These errors name a table, a column or a database, and nothing else.
        const NAMING: [u16; 5] = [1046, 1049, 1054, 1146, 1176];
        match self {
            Self::HiddenView { view, .. } => format!("SHOW VIEW was denied on {view}"),
            Self::Denied { table, .. } => format!("SELECT was denied on {table}"),
            Self::Unanswered(Unanswered::Lost(_)) => Unanswered::Interrupted.to_string(),
            Self::Unanswered(Unanswered::Error { number, .. }) if !NAMING.contains(number) => {
                format!("the server answered with error {number}")
            }
            _ => self.to_string(),
        }
    }
}
