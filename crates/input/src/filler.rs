//! What stands between the entries of a log: banners, holes, and lines that do not belong.

use memchr::memchr2;
use slowlens_core::{Remark, Remarks};

use crate::banner::{self, TimeMeaning};
use crate::text::{NeedMore, Text};

/// RDS puts this line where it cut a download at 1 MB.
pub(crate) const RDS_NOTICE: &[u8] = b"[Your log message was truncated]";

/// A longer line is taken in parts, so that a file without line breaks is soon seen to be no log.
const MAX_LINE_BYTES: usize = 1 << 20;

const RDS_TRUNCATED: Remark = Remark {
    kind: "rds_truncated",
    skips: false,
    nouns: ["place", "places"],
    message: "RDS left part of the log out in {count}, {places}; download it with a smaller --number-of-lines, \
              or from CloudWatch",
};

const CUT_STATEMENT: Remark = Remark {
    kind: "cut_statement",
    skips: false,
    nouns: ["entry has", "entries have"],
    message: "{count} only the start of a statement, {places}; such an entry is counted, grouped by that part, and marked as truncated",
};

const UNFINISHED: Remark = Remark {
    kind: "unfinished",
    skips: false,
    nouns: ["entry", "entries"],
    message: "the last entry, {places}, is unfinished; it is added once the log has the rest",
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Filler {
    Banner(TimeMeaning),
    /// A line of an entry whose start is lost.
    Remnant,
    ForeignLine,
    RdsNotice,
    Hole,
}

impl Filler {
    /// Reads one line, or one run of NUL bytes, and returns it with its end. A blank line is nothing.
    pub(crate) fn read(text: Text<'_>, at: usize) -> Result<(Option<Self>, usize), NeedMore> {
        let rest = &text.bytes[at..];
        if rest[0] == 0 {
            return Ok((
                Some(Self::Hole),
                at + rest.iter().position(|&byte| byte != 0).unwrap_or(rest.len()),
            ));
        }
        let end = match memchr2(b'\n', 0, &rest[..rest.len().min(MAX_LINE_BYTES)]) {
            Some(length) => at + length + usize::from(rest[length] == b'\n'),
            None if rest.len() >= MAX_LINE_BYTES => {
                return Ok((Some(Self::ForeignLine), at + MAX_LINE_BYTES));
            }
            None => text.end()?,
        };
        let line = text.bytes[at..end].trim_ascii();
        let is_cut_header =
            line.starts_with(b"#") && end == text.bytes.len() && !text.bytes.ends_with(b"\n");
        let filler = if let Some(stamp) = banner::version_line(line) {
            Some(Self::Banner(stamp))
        } else if line.ends_with(RDS_NOTICE) {
            Some(Self::RdsNotice)
        } else if line.ends_with(b";") || is_cut_header {
            Some(Self::Remnant)
        } else {
            (!line.is_empty() && !banner::is_further_line(line)).then_some(Self::ForeignLine)
        };
        Ok((filler, end))
    }
}

/// Makes one remark of each stretch between two entries, however many lines and chunks it spans.
#[derive(Default)]
pub(crate) struct Gaps {
    pub(crate) remarks: Remarks,
    /// Whether what is cut short at the end is only not written yet.
    pub(crate) may_grow: bool,
    current: BetweenEntries,
    has_entry: bool,
}

#[derive(Default)]
struct BetweenEntries {
    text_start: Option<u64>,
    has_remnant: bool,
    has_hole: bool,
    /// The text is then the rest of what was cut, and has been counted.
    follows_cut: bool,
    /// An entry that is cut, unless it turns out to be the last.
    doubtful_cut: Option<u64>,
}

impl Gaps {
    pub(crate) fn add(&mut self, filler: Filler, offset: u64) {
        match filler {
            Filler::Hole if !std::mem::replace(&mut self.current.has_hole, true) => {
                self.remarks.add(&Remark::HOLE, offset)
            }
            Filler::Hole | Filler::Banner(_) => {}
            Filler::RdsNotice => self.remarks.add(&RDS_TRUNCATED, offset),
            Filler::Remnant | Filler::ForeignLine => {
                self.current.text_start.get_or_insert(offset);
                self.current.has_remnant |= filler == Filler::Remnant;
            }
        }
    }

    /// An entry starts here.
    #[inline]
    pub(crate) fn end(&mut self) {
        self.has_entry = true;
        let gap = std::mem::take(&mut self.current);
        if let Some(offset) = gap.doubtful_cut {
            self.remarks.add(&Remark::CUT, offset);
        }
        if let Some(offset) = gap.text_start
            && !gap.follows_cut
        {
            self.remarks.add(
                if gap.has_remnant { &Remark::DAMAGED } else { &Remark::FOREIGN_TEXT },
                offset,
            );
        }
    }

    /// An entry starts here, and is left out.
    pub(crate) fn skip(&mut self, remark: &'static Remark, offset: u64) {
        self.end();
        self.current.follows_cut = *remark == Remark::CUT;
        if self.may_grow && self.current.follows_cut {
            self.current.doubtful_cut = Some(offset);
        } else {
            self.remarks.add(remark, offset);
        }
    }

    /// An entry starts here, and counts though its statement is cut.
    pub(crate) fn keep_cut(&mut self, offset: u64) {
        self.end();
        self.current.follows_cut = true;
        self.remarks.add(&CUT_STATEMENT, offset);
    }

    pub(crate) fn seems_foreign(&self) -> bool {
        !self.has_entry && self.current.text_start.is_some()
    }

    pub(crate) fn finish(&mut self) -> Remarks {
        let BetweenEntries { text_start, has_remnant, doubtful_cut, .. } = self.current;
        match doubtful_cut.or(if has_remnant && self.may_grow { text_start } else { None }) {
            Some(offset) => self.remarks.add(&UNFINISHED, offset),
            None => self.end(),
        }
        std::mem::replace(self, Self { may_grow: self.may_grow, ..Self::default() }).remarks
    }
}
