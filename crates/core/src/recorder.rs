//! Fingerprints the statements of a reader that works on one thread, and keeps its remarks.

use slowlens_fingerprint::Fingerprinter;

use crate::{Client, Event, Metric, NameDigits, Origin, Remark, Remarks, Sink, UnixMicros};

/// An event that has no fingerprint yet.
#[derive(Clone, Copy, Debug, Default)]
pub struct Execution<'a> {
    pub sql: &'a [u8],
    /// The source keeps only the start of long statements, and this is one.
    pub truncated: bool,
    pub start: Option<UnixMicros>,
    pub client: Client<'a>,
    pub metrics: &'a [(Metric, u64)],
}

pub struct Recorder<'a> {
    fingerprinter: Fingerprinter,
    sink: &'a mut dyn Sink,
    pub remarks: Remarks,
}

const TRUNCATED: Remark = Remark {
    kind: "truncated",
    skips: false,
    nouns: ["statement", "statements"],
    message: "the source keeps only the start of {count}; they are grouped by that part, and marked as truncated",
};

impl<'a> Recorder<'a> {
    pub fn new(digits: NameDigits, sink: &'a mut dyn Sink) -> Self {
        Self { fingerprinter: Fingerprinter::new(digits), sink, remarks: Remarks::default() }
    }

    /// `offset_bytes` is where the statement stands in the input.
    pub fn record(&mut self, execution: &Execution<'_>, offset_bytes: u64) {
        let Execution { sql, truncated, start, client, metrics } = *execution;
        let fingerprint = if truncated {
            self.remarks.add(&TRUNCATED, offset_bytes);
            self.fingerprinter.fingerprint_start(sql)
        } else {
            self.fingerprinter.fingerprint(sql)
        };
        self.sink.event(&Event {
            class: fingerprint.id,
            fingerprint: fingerprint.text,
            sql,
            truncated,
            start,
            client,
            metrics,
            origin: Origin { offset_bytes, header: b"" },
        });
    }

    /// False once the sink has failed, so that the rest of the input is not read for nothing.
    pub fn wants_more(&self) -> bool {
        self.sink.wants_more()
    }
}
