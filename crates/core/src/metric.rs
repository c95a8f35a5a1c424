//! The names and units of the figures that a log gives per event.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Mutex, PoisonError};

/// Logs name their own fields, so a damaged one could name any number.
const MAX_METRICS: usize = 1024;

/// A field of the log, by its lower-cased name. There is one record per name in the process, so a
/// metric is compared by address.
#[derive(Clone, Copy)]
pub struct Metric(&'static MetricInfo);

struct MetricInfo {
    name: &'static str,
    unit: Unit,
}

/// What a metric measures, and so what its integers stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// Kept in nanoseconds.
    Seconds,
    Count,
    Bytes,
    /// 1 for Yes and 0 for No, so the mean is the share of Yes.
    Flag,
    /// A field that we do not know. It may have decimals, and is kept in millionths.
    Number,
}

impl Unit {
    /// How many decimal places the kept integer holds.
    pub fn decimals(self) -> u32 {
        match self {
            Self::Seconds => 9,
            Self::Number => 6,
            Self::Count | Self::Bytes | Self::Flag => 0,
        }
    }

    /// The figure that users see for a kept one.
    pub fn scale(self, kept: f64) -> f64 {
        kept / f64::from(10_u32.pow(self.decimals()))
    }

    fn of(name: &str) -> Self {
        #[rustfmt::skip]
        const FLAGS: [&str; 13] = [
            "qc_hit", "full_scan", "full_join", "tmp_table", "tmp_table_on_disk", "filesort", "filesort_on_disk",
            "priority_queue", "is_internal", "succ", "prepared", "plan_from_cache", "plan_from_binding",
        ];
        const COUNT_STARTS: [&str; 6] = ["rows_", "read_", "sort_", "created_", "pages_", "count_"];
        const COUNT_ENDS: [&str; 12] = [
            "_tables",
            "_rows",
            "_passes",
            "_ops",
            "_keys",
            "_count",
            "_read",
            "_distinct",
            "errno",
            "killed",
            "_limit",
            "warnings",
        ];
        if FLAGS.contains(&name) {
            Self::Flag
        } else if name.ends_with("_time") || name.ends_with("_wait") || name.starts_with("profile_")
        {
            Self::Seconds
        } else if name.contains("bytes")
            || matches!(name, "tmp_table_sizes" | "mem_max" | "disk_max")
        {
            Self::Bytes
        } else if COUNT_STARTS.iter().any(|start| name.starts_with(start))
            || COUNT_ENDS.iter().any(|end| name.ends_with(end))
        {
            Self::Count
        } else {
            Self::Number
        }
    }
}

static COMMON: [MetricInfo; 16] = [
    MetricInfo { name: "query_time", unit: Unit::Seconds },
    MetricInfo { name: "lock_time", unit: Unit::Seconds },
    MetricInfo { name: "rows_sent", unit: Unit::Count },
    MetricInfo { name: "rows_examined", unit: Unit::Count },
    MetricInfo { name: "rows_affected", unit: Unit::Count },
    MetricInfo { name: "bytes_sent", unit: Unit::Bytes },
    MetricInfo { name: "bytes_received", unit: Unit::Bytes },
    MetricInfo { name: "errors", unit: Unit::Flag },
    MetricInfo { name: "routine_query_time", unit: Unit::Seconds },
    MetricInfo { name: "routine_rows_sent", unit: Unit::Count },
    MetricInfo { name: "routine_rows_examined", unit: Unit::Count },
    MetricInfo { name: "exec_time", unit: Unit::Seconds },
    MetricInfo { name: "run_position", unit: Unit::Count },
    MetricInfo { name: "queued_time", unit: Unit::Seconds },
    MetricInfo { name: "queue_released_at", unit: Unit::Count },
    MetricInfo { name: "queue_tables", unit: Unit::Count },
];
static OTHERS: Mutex<Vec<&'static MetricInfo>> = Mutex::new(Vec::new());

impl Metric {
    pub const QUERY_TIME: Self = Self(&COMMON[0]);
    pub const LOCK_TIME: Self = Self(&COMMON[1]);
    pub const ROWS_SENT: Self = Self(&COMMON[2]);
    pub const ROWS_EXAMINED: Self = Self(&COMMON[3]);
    pub const ROWS_AFFECTED: Self = Self(&COMMON[4]);
    pub const BYTES_SENT: Self = Self(&COMMON[5]);
    pub const BYTES_RECEIVED: Self = Self(&COMMON[6]);
    /// Whether the statement failed.
    pub const ERRORS: Self = Self(&COMMON[7]);
    /// These three are of a statement inside a stored routine, whose caller has the totals.
    pub const ROUTINE_QUERY_TIME: Self = Self(&COMMON[8]);
    pub const ROUTINE_ROWS_SENT: Self = Self(&COMMON[9]);
    pub const ROUTINE_ROWS_EXAMINED: Self = Self(&COMMON[10]);
    /// What a binary log has in place of a query time.
    pub const EXEC_TIME: Self = Self(&COMMON[11]);
    /// Our own, from [`crate::Runs`]. Reports show it as a pattern and not as a metric.
    pub const RUN_POSITION: Self = Self(&COMMON[12]);
    /// These three are likewise from [`crate::Queues`]: how long the event waited, the second of its
    /// release, and a bit for each table of its fingerprint that the queue may have been on.
    pub const QUEUED_TIME: Self = Self(&COMMON[13]);
    pub const RELEASED_AT: Self = Self(&COMMON[14]);
    pub const QUEUE_TABLES: Self = Self(&COMMON[15]);

    /// The metric of this name, in any case. `None` once too many names are in use.
    /// It takes a lock, so readers remember the answer.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        let mut others = OTHERS.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(record) =
            COMMON.iter().chain(others.iter().copied()).find(|record| record.name == name)
        {
            return Some(Self(record));
        }
        (others.len() < MAX_METRICS).then(|| {
            let record =
                Box::leak(Box::new(MetricInfo { unit: Unit::of(&name), name: name.leak() }));
            others.push(record);
            Self(record)
        })
    }

    pub fn name(self) -> &'static str {
        self.0.name
    }

    pub fn unit(self) -> Unit {
        self.0.unit
    }

    /// Whether it only carries a pattern, and is no figure of the log.
    pub fn is_of_pattern(self) -> bool {
        [Self::RUN_POSITION, Self::QUEUED_TIME, Self::RELEASED_AT, Self::QUEUE_TABLES]
            .contains(&self)
    }

    fn sort_key(self) -> (usize, &'static str) {
        let common = COMMON.iter().position(|record| Self(record) == self);
        (common.unwrap_or(COMMON.len()), self.name())
    }
}

impl PartialEq for Metric {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Metric {}

impl Hash for Metric {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        std::ptr::hash(self.0, hasher);
    }
}

/// The order of reports: the common metrics first, and the rest by name.
impl Ord for Metric {
    fn cmp(&self, other: &Self) -> Ordering {
        self.sort_key().cmp(&other.sort_key())
    }
}

impl PartialOrd for Metric {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Debug for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_one_metric_in_any_case() {
        assert_eq!(Metric::named("Query_time"), Some(Metric::QUERY_TIME));
        assert_eq!(Metric::named("QC_Hit"), Metric::named("QC_hit"));
        assert_ne!(Metric::named("Read_key"), Metric::named("Read_next"));
    }

    #[test]
    fn the_name_gives_the_unit() {
        for (name, unit) in [
            ("InnoDB_IO_r_wait", Unit::Seconds),
            ("Pages_read_time", Unit::Seconds),
            ("InnoDB_IO_r_bytes", Unit::Bytes),
            ("Tmp_tables", Unit::Count),
            ("Tmp_table", Unit::Flag),
            ("Cop_proc_avg", Unit::Number),
        ] {
            assert_eq!(Metric::named(name).map(Metric::unit), Some(unit), "{name}");
        }
    }
}
