//! The statements that read and write one table.

use slowlens_fingerprint::{Lexer, outer_tokens};

/// Counts of events. A statement that writes one table and reads another is a select to the second.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mix {
    pub selects: u64,
    /// `REPLACE` and `LOAD DATA` too.
    pub inserts: u64,
    pub updates: u64,
    pub deletes: u64,
}

impl Mix {
    /// `is_first` says that the statement names this table before any other, as it does its target.
    pub(crate) fn add(&mut self, fingerprint: &[u8], is_first: bool, events: u64) {
        let mut words = Lexer::new(fingerprint).filter(|token| !token.is("("));
        let verb = match words.next() {
            Some(first) if first.is("with") => outer_tokens(fingerprint)
                .find(|token| token.is_any(&["select", "update", "delete"])),
            first => first,
        };
        let count = match verb.map(|verb| verb.text) {
            Some(b"insert" | b"replace" | b"load") if is_first => &mut self.inserts,
            Some(b"update") if is_first => &mut self.updates,
            Some(b"delete") if is_first => &mut self.deletes,
            Some(b"select" | b"insert" | b"replace" | b"update" | b"delete") => &mut self.selects,
            _ => return,
        };
        *count = count.saturating_add(events);
    }

    pub fn writes(&self) -> u64 {
        self.inserts.saturating_add(self.updates).saturating_add(self.deletes)
    }
}
