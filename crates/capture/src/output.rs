//! Turns a statement and the figures of its reply into an event.

use slowlens_core::{Client, Execution, Metric, Recorder, Remark, UnixMicros};

/// When a packet was seen, and where it stands in the input.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct PacketStamp {
    pub nanos: i64,
    /// False if `nanos` counts from an unknown midnight, as in tcpdump's text without `-tttt`.
    pub dated: bool,
    pub offset_bytes: u64,
}

/// What is known of one execution.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ExecutionFigures {
    /// The packet that completed the command.
    pub sent: PacketStamp,
    pub bytes_received: u64,
    pub nanos: Option<u64>,
    /// `None` unless the whole reply was read.
    pub outcome: Option<ReplySummary>,
}

/// What a whole reply says.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ReplySummary {
    pub bytes_sent: u64,
    pub rows_sent: u64,
    pub rows_affected: Option<u64>,
    pub warnings: Option<u16>,
    pub errno: Option<u16>,
    /// The rows wait on the server, to be fetched.
    pub cursor_open: bool,
}

impl ExecutionFigures {
    pub fn errno(&self) -> Option<u16> {
        self.outcome?.errno
    }

    /// Adds a fetch to the execution that opened its cursor.
    pub fn add_fetch(&mut self, fetch: &ExecutionFigures) {
        self.bytes_received += fetch.bytes_received;
        self.nanos = self.nanos.zip(fetch.nanos).map(|(sum, more)| sum.saturating_add(more));
        self.outcome = self.outcome.zip(fetch.outcome).map(|(sum, more)| ReplySummary {
            bytes_sent: sum.bytes_sent + more.bytes_sent,
            rows_sent: sum.rows_sent + more.rows_sent,
            warnings: sum.warnings.max(more.warnings),
            ..more
        });
    }
}

pub(crate) struct CaptureOutput<'a, 'sink> {
    recorder: &'a mut Recorder<'sink>,
    errno: Option<Metric>,
    warnings: Option<Metric>,
    metrics: Vec<(Metric, u64)>,
}

impl<'a, 'sink> CaptureOutput<'a, 'sink> {
    pub fn new(recorder: &'a mut Recorder<'sink>) -> Self {
        let (errno, warnings) = (Metric::named("errno"), Metric::named("warnings"));
        Self { recorder, errno, warnings, metrics: Vec::new() }
    }

    pub fn statement(&mut self, sql: &[u8], client: Client<'_>, figures: &ExecutionFigures) {
        let metrics = &mut self.metrics;
        metrics.clear();
        metrics.extend(figures.nanos.map(|nanos| (Metric::QUERY_TIME, nanos)));
        metrics.push((Metric::BYTES_RECEIVED, figures.bytes_received));
        let PacketStamp { nanos, dated, offset_bytes } = figures.sent;
        if let Some(outcome) = &figures.outcome {
            metrics.push((Metric::ROWS_SENT, outcome.rows_sent));
            metrics.extend(outcome.rows_affected.map(|rows| (Metric::ROWS_AFFECTED, rows)));
            metrics.push((Metric::BYTES_SENT, outcome.bytes_sent));
            metrics.push((Metric::ERRORS, u64::from(outcome.errno.is_some())));
            metrics.extend(self.errno.zip(outcome.errno.map(u64::from)));
            metrics.extend(self.warnings.zip(outcome.warnings.map(u64::from)));
        } else {
            self.recorder.remarks.add(&crate::notices::PARTIAL_REPLY, offset_bytes);
        }
        let start = dated.then(|| UnixMicros(nanos.div_euclid(1000)));
        let execution = Execution { sql, truncated: false, start, client, metrics };
        self.recorder.record(&execution, offset_bytes);
    }

    pub fn remark(&mut self, remark: &'static Remark, offset_bytes: u64) {
        self.recorder.remarks.add(remark, offset_bytes);
    }

    pub fn remark_with_detail(&mut self, remark: &'static Remark, offset_bytes: u64, detail: u16) {
        self.recorder.remarks.add_with_detail(remark, offset_bytes, detail.into());
    }

    pub fn wants_more(&self) -> bool {
        self.recorder.wants_more()
    }
}
