//! What the parser found in a chunk. Text is kept as ranges of the chunk.

use std::ops::Range;

use slowlens_core::{ClassId, Metric, Remark};
use slowlens_fingerprint::Fingerprint;

use super::header::Header;
use crate::filler::Filler;

/// Reused from chunk to chunk, so that an entry costs no allocation.
#[derive(Default)]
pub struct ParsedChunk {
    pub(super) items: Vec<(usize, SlowLogItem)>,
    pub(super) metrics: Vec<(Metric, u64)>,
    pub(super) fingerprints: Vec<u8>,
}

pub(super) enum SlowLogItem {
    Entry(SlowLogEntry),
    /// Later entries rely on the `use` line of one that is skipped.
    Skipped {
        remark: &'static Remark,
        used: Range<usize>,
    },
    Filler(Filler),
}

pub(super) struct SlowLogEntry {
    pub(super) header: Header,
    pub(super) statement: ClassedStatement,
    pub(super) ending: StatementEnd,
    pub(super) metrics: Range<usize>,
    /// What it counts as if it is cut. That takes a whole header, and another entry after it.
    pub(super) as_truncated: Option<Box<ClassedStatement>>,
}

pub(super) struct ClassedStatement {
    pub(super) sql: Range<usize>,
    pub(super) class: ClassId,
    pub(super) fingerprint: Range<usize>,
}

/// How a statement ends. Whether that is a sign of damage depends on the entries before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum StatementEnd {
    Semicolon,
    /// With no semicolon, at the next entry.
    NextEntry,
    /// With no semicolon, in the last line of the input.
    LastLine,
    /// With no semicolon, at the end of the input in the middle of a line.
    MidLine,
    /// The statement is a `use` line, which a server would have followed with another.
    UseLine,
    /// At a hole, a banner or the notice of RDS, or in the line of the next header.
    Cut,
}

impl ParsedChunk {
    #[inline]
    pub(super) fn keep(
        &mut self,
        sql: Range<usize>,
        fingerprint: &Fingerprint<'_>,
    ) -> ClassedStatement {
        let start = self.fingerprints.len();
        self.fingerprints.extend_from_slice(fingerprint.text);
        ClassedStatement { sql, class: fingerprint.id, fingerprint: start..self.fingerprints.len() }
    }

    pub(super) fn clear(&mut self) {
        self.items.clear();
        self.metrics.clear();
        self.fingerprints.clear();
    }
}
