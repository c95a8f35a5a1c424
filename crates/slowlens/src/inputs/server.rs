//! A server's own figures, for when there is no log.

use std::time::Duration;

use clap::ValueEnum;
use slowlens_core::{NameDigits, Notice, TotalsSink};
use slowlens_mysql::{Dsn, read_performance_schema, read_slow_log_table};

use crate::commands::runtime;
use crate::failure::Failure;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum LiveSource {
    #[value(alias = "performance_schema")]
    PerformanceSchema,
    SlowLogTable,
}

pub struct Live {
    pub dsn: Dsn,
    pub source: LiveSource,
    pub interval: Option<Duration>,
    pub digits: NameDigits,
}

impl Live {
    pub(super) fn name(&self) -> &'static str {
        match self.source {
            LiveSource::PerformanceSchema => "performance_schema",
            LiveSource::SlowLogTable => "mysql.slow_log",
        }
    }

    pub(super) fn read(&self, sink: &mut dyn TotalsSink) -> Result<Vec<Notice>, Failure> {
        let notices = runtime()?.block_on(async {
            match self.source {
                LiveSource::PerformanceSchema => {
                    read_performance_schema(&self.dsn, self.interval, self.digits, sink).await
                }
                LiveSource::SlowLogTable => read_slow_log_table(&self.dsn, self.digits, sink).await,
            }
        });
        Ok(notices?)
    }
}
