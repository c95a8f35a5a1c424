//! Measures advice on a copy of its tables, on a server that the user names as disposable.

mod error;

use slowlens_advisor::{Advice, Query};

pub use self::error::VerifyError;
use crate::Dsn;

pub struct Proof<'a> {
    /// Only read.
    pub source: &'a Dsn,
    pub scratch: &'a Dsn,
    /// A table with more rows is sampled.
    pub max_rows: u64,
    /// Is told of each step as it starts, like `copying shop.orders`.
    pub progress: &'a (dyn Fn(&str) + Sync),
}

/// After an error, `advice` is as it was.
pub async fn verify(
    _proof: &Proof<'_>,
    _queries: &[Query],
    _advice: &mut Advice,
    _cancelled: impl Future<Output = ()>,
) -> Result<(), VerifyError> {
    let cause = "measuring is not implemented yet".into();
    Err(VerifyError::Failed { action: "verify the advice".into(), cause })
}
