//! Guarded, read-only questions to a live MySQL or MariaDB server: plans, table definitions and
//! counts. This crate decides no advice, and sends no text from a log that was not vetted.

mod adviser;
mod catalog;
mod dsn;
mod error;
mod examine;
mod failure;
mod performance_schema;
mod rewrites;
mod session;
mod slow_log_table;
mod verify;

pub use crate::adviser::{Adviser, ProbeBudget, advise};
pub use crate::dsn::{Dsn, DsnError};
pub use crate::error::Error;
pub use crate::performance_schema::{Watch, read_performance_schema, without_database};
pub use crate::slow_log_table::read_slow_log_table;
pub use crate::verify::{Proof, VerifyError, verify};
