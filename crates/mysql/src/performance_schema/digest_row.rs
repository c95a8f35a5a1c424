//! One row of `events_statements_summary_by_digest`.

use slowlens_core::{Client, Event, Metric, Origin, Stats, Summary, TotalsSink, Unit, UnixMicros};
use slowlens_fingerprint::Fingerprinter;

use crate::session::Record;

/// The database and the digest. The row without a digest takes what the table has no room for.
pub(super) type DigestKey = (Option<String>, Option<String>);

/// The columns that are sums, without `SUM_`. Each is a metric of the same name.
#[rustfmt::skip]
const SUMS: [&str; 16] = [
    "timer_wait", "lock_time", "cpu_time", "rows_sent", "rows_examined", "rows_affected", "errors", "warnings",
    "created_tmp_tables", "created_tmp_disk_tables", "select_full_join", "select_scan", "sort_merge_passes",
    "sort_rows", "no_index_used", "no_good_index_used",
];
const PICOS_PER_NANO: u64 = 1000;
/// By default the server stops a digest here, and does not always say so.
const MAX_TEXT_BYTES: usize = 1000;

#[derive(Clone)]
pub(super) struct DigestRow {
    pub(super) text: String,
    pub(super) count: u64,
    pub(super) sample: Option<String>,
    sample_picos: Option<u64>,
    sums: [Option<u64>; SUMS.len()],
    extreme_picos: Option<(u64, u64)>,
    seen: Option<(UnixMicros, UnixMicros)>,
    read_at: Option<UnixMicros>,
}

pub(super) fn key(record: Record<'_>) -> DigestKey {
    (record.text("SCHEMA_NAME").map(str::to_owned), record.text("DIGEST").map(str::to_owned))
}

impl DigestRow {
    pub(super) fn read(record: Record<'_>) -> Self {
        let time = |name| {
            record.number::<f64>(name).map(|seconds| UnixMicros((seconds * 1e6).round() as i64))
        };
        Self {
            text: record.text("DIGEST_TEXT").unwrap_or("(statements without a digest)").to_owned(),
            count: record.number("COUNT_STAR").unwrap_or(0),
            sample: record
                .text("QUERY_SAMPLE_TEXT")
                .filter(|sql| !sql.is_empty())
                .map(str::to_owned),
            sample_picos: record.number("QUERY_SAMPLE_TIMER_WAIT"),
            sums: SUMS.map(|name| record.number(&format!("SUM_{name}"))),
            extreme_picos: record.number("MIN_TIMER_WAIT").zip(record.number("MAX_TIMER_WAIT")),
            seen: time("first_seconds").zip(time("last_seconds")),
            read_at: time("now_seconds"),
        }
    }

    /// Leaves what was added since `before`. A row that was reset meanwhile is all new.
    pub(super) fn subtract(&mut self, before: Option<&Self>) {
        let first = |row: &Self| row.seen.map(|(first, _)| first);
        let Some(before) =
            before.filter(|before| first(before) == first(self) && before.count <= self.count)
        else {
            return;
        };
        self.count -= before.count;
        for (sum, earlier) in self.sums.iter_mut().zip(before.sums) {
            *sum = sum.zip(earlier).map(|(sum, earlier)| sum.wrapping_sub(earlier));
        }
        // The extremes may be from any time before.
        self.extreme_picos = None;
        self.seen =
            before.read_at.zip(self.seen).map(|(start, (_, last))| (start, last.max(start)));
    }

    pub(super) fn forget_lock_time(&mut self) {
        self.sums[1] = None;
    }

    pub(super) fn is_truncated(&self) -> bool {
        match &self.sample {
            Some(sql) => sql.ends_with("..."),
            None => self.has_truncated_text(),
        }
    }

    fn has_truncated_text(&self) -> bool {
        self.text.len() >= MAX_TEXT_BYTES
            || self.text.trim_end().ends_with("...") && !self.text.trim_end().ends_with(", ...")
    }

    /// The sum of picoseconds starts again from zero after 213 days of query time.
    pub(super) fn has_wrapped(&self) -> bool {
        self.sums[0]
            .zip(self.extreme_picos)
            .is_some_and(|(sum, (min, max))| sum < max || sum / self.count.max(1) < min / 2)
    }

    pub(super) fn emit(
        &self,
        database: Option<&str>,
        is_dated: bool,
        fingerprinter: &mut Fingerprinter,
        sink: &mut dyn TotalsSink,
    ) {
        // A whole sample gives the class that a log would. The digest's own text nearly always does.
        let text = self
            .text
            .replace("(...)", "(?)")
            .replace(", ...", ", ?")
            .replace("DISTINCTROW", "DISTINCT");
        let fingerprint = match &self.sample {
            Some(sql) if !self.is_truncated() && !text.starts_with("PREPARE ") => {
                fingerprinter.fingerprint(sql.as_bytes())
            }
            _ if self.has_truncated_text() => fingerprinter.fingerprint_start(text.as_bytes()),
            _ => fingerprinter.fingerprint(text.as_bytes()),
        };
        let sample_time =
            self.sample_picos.map(|picos| (Metric::QUERY_TIME, picos / PICOS_PER_NANO));
        let sample = Event {
            class: fingerprint.id,
            fingerprint: fingerprint.text,
            sql: self.sample.as_ref().unwrap_or(&text).as_bytes(),
            truncated: self.is_truncated(),
            start: if is_dated { self.read_at } else { None },
            client: Client { database: database.map(str::as_bytes), ..Client::default() },
            metrics: sample_time.as_slice(),
            origin: Origin::default(),
        };
        sink.totals(&sample, &self.stats());
    }

    fn stats(&self) -> Stats {
        let mut stats = Stats::default();
        (stats.count, stats.seen) = (self.count, self.seen);
        for (name, sum) in SUMS.into_iter().zip(self.sums) {
            let metric = if name == SUMS[0] {
                (!self.has_wrapped()).then_some(Metric::QUERY_TIME)
            } else {
                Metric::named(name)
            };
            let Some((metric, sum)) = metric.zip(sum) else { continue };
            let sum = match metric.unit() {
                // MySQL measures it only if asked to, and otherwise reports zero.
                Unit::Seconds if name == "cpu_time" && sum == 0 => continue,
                Unit::Seconds => u128::from(sum / PICOS_PER_NANO),
                unit => u128::from(sum) * 10_u128.pow(unit.decimals()),
            };
            let extremes = if metric == Metric::QUERY_TIME { self.extreme_picos } else { None };
            let extremes = extremes.map(|(min, max)| (min / PICOS_PER_NANO, max / PICOS_PER_NANO));
            stats.merge_metric(metric, Summary::of_total(self.count, sum, extremes));
        }
        stats
    }
}
