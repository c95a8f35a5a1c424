//! Counts what a reader had to skip or interpret, for one notice per kind.

use crate::Notice;

/// A notice names this many places, and counts the rest.
const MAX_OFFSETS: usize = 3;

/// Something that can happen many times in one input. Each reader defines its own.
#[derive(Debug, PartialEq, Eq)]
pub struct Remark {
    /// The kind of the notice.
    pub kind: &'static str,
    /// Whether each case is a record that is left out of the figures.
    pub skips: bool,
    /// What is counted, as one and as many.
    pub nouns: [&'static str; 2],
    /// The message. `{count}` becomes like `2 entries`, `{places}` like `at bytes 7, 90`, and
    /// `{detail}` the detail of the first case.
    pub message: &'static str,
}

impl Remark {
    pub const DAMAGED: Self = Self {
        kind: "damaged",
        skips: true,
        nouns: ["damaged entry", "damaged entries"],
        message: "skipped {count} {places}",
    };
    pub const CUT: Self = Self {
        kind: "cut",
        skips: true,
        nouns: ["entry that is", "entries that are"],
        message: "skipped {count} cut short {places}",
    };
    pub const FOREIGN_TEXT: Self = Self {
        kind: "foreign_text",
        skips: false,
        nouns: ["stretch of text that is", "stretches of text that are"],
        message: "ignored {count} not part of the log {places}",
    };
    pub const HOLE: Self = Self {
        kind: "hole",
        skips: false,
        nouns: ["run", "runs"],
        message: "ignored {count} of NUL bytes {places}, as rotation by copytruncate or a crash leaves them",
    };
}

#[derive(Debug, Default)]
pub struct Remarks(Vec<Cases>);

#[derive(Debug)]
struct Cases {
    remark: &'static Remark,
    count: u64,
    offsets: Vec<u64>,
    detail: u64,
}

impl Remarks {
    pub fn add(&mut self, remark: &'static Remark, offset_bytes: u64) {
        self.add_with_detail(remark, offset_bytes, 0);
    }

    pub fn add_with_detail(&mut self, remark: &'static Remark, offset_bytes: u64, detail: u64) {
        match self.0.iter_mut().find(|cases| cases.remark == remark) {
            Some(cases) => {
                cases.count += 1;
                if cases.offsets.len() < MAX_OFFSETS {
                    cases.offsets.push(offset_bytes);
                }
            }
            None => self.0.push(Cases { remark, count: 1, offsets: vec![offset_bytes], detail }),
        }
    }

    /// In the order in which their first cases were met.
    pub fn notices(&self) -> Vec<Notice> {
        self.0.iter().map(Cases::notice).collect()
    }
}

impl Cases {
    fn notice(&self) -> Notice {
        let offsets = self.offsets.iter().map(u64::to_string).collect::<Vec<_>>().join(", ");
        let places = match self.count {
            1 => format!("at byte {offsets}"),
            count if count > self.offsets.len() as u64 => format!("at bytes {offsets} and later"),
            _ => format!("at bytes {offsets}"),
        };
        let message = (self.remark.message)
            .replace(
                "{count}",
                &format!("{} {}", self.count, self.remark.nouns[usize::from(self.count != 1)]),
            )
            .replace("{places}", &places)
            .replace("{detail}", &self.detail.to_string());
        Notice {
            skipped: if self.remark.skips { self.count } else { 0 },
            offset_bytes: self.offsets.first().copied(),
            ..Notice::new(self.remark.kind, message)
        }
    }
}
