//! Guarded, read-only questions to a live MySQL or MariaDB server: plans, table definitions,
//! counts and sessions. This crate decides no advice, and sends no text from a log that was not vetted. It writes
//! only where the user has pointed it: to pt-query-digest's tables.

mod adviser;
mod catalog;
mod checkup;
mod dsn;
mod error;
mod live;
mod output_table;
mod performance_schema;
mod plans;
mod sampler;
mod session;
mod slow_log_table;
mod statement_error;

pub use crate::adviser::{Adviser, ProbeBudget, advise, snapshot};
pub use crate::checkup::{Check, Checkup, check_up};
pub use crate::dsn::{Dsn, DsnError, OptionFileError};
pub use crate::error::Error;
pub use crate::output_table::OutputTable;
pub use crate::performance_schema::{Watch, read_performance_schema};
pub use crate::plans::{PlanRows, plans};
pub use crate::sampler::Sampler;
pub use crate::session::{Record, Session, literal};
pub use crate::slow_log_table::read_slow_log_table;
pub use crate::statement_error::StatementError;
