//! How an export separates and quotes its fields.

use super::LogColumns;
use super::splitter::{FieldEnd, Splitter};

/// A header is never longer, and the first fields of a row tell enough.
const MAX_FIRST_LINE_BYTES: usize = 1 << 18;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Dialect {
    pub(super) separator: u8,
    pub(super) quoting: Quoting,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Quoting {
    /// RFC 4180, as spreadsheets and client programs write it.
    Doubled,
    /// The CSV engine and `INTO OUTFILE`: quotes, with backslash escapes inside.
    Backslash,
    /// `mysql --batch`: backslash escapes, and no quotes.
    Bare,
}

impl Dialect {
    /// Finds the first line of the table in `head`, and the dialect that splits most of the rows
    /// after it properly. Returns where the table starts.
    pub(super) fn choose(head: &[u8]) -> Option<(usize, Self, LogColumns)> {
        let mut start = 0;
        let (usual, columns) =
            head.split_inclusive(|&byte| matches!(byte, b'\n' | 0)).find_map(|line| {
                Self::of_line(line).or_else(|| {
                    start += line.len();
                    None
                })
            })?;
        let others = [Quoting::Doubled, Quoting::Backslash, Quoting::Bare]
            .map(|quoting| Self { quoting, ..usual });
        let dialect = [usual]
            .into_iter()
            .chain(others)
            .min_by_key(|dialect| dialect.faults(&head[start..], columns.width()))?;
        Some((start, dialect, columns))
    }

    /// The columns that a first line shows, and the dialect that such a line usually goes with.
    pub(super) fn of_line(line: &[u8]) -> Option<(Self, LogColumns)> {
        let line = &line[..line.len().min(MAX_FIRST_LINE_BYTES)];
        b",\t;|".iter().filter(|separator| line.contains(separator)).find_map(|&separator| {
            let for_tabs = |otherwise| Self {
                separator,
                quoting: if separator == b'\t' { Quoting::Bare } else { otherwise },
            };
            let split = |quoting, columns: fn(&[&[u8]]) -> Option<LogColumns>| {
                let mut line = line;
                let mut splitter = Splitter::new(&mut line, Self { separator, quoting });
                let row = splitter.next().ok()??;
                columns(&row.fields.iter().map(|field| field.as_bytes()).collect::<Vec<_>>())
            };
            let header = split(Quoting::Doubled, |names| LogColumns::named(names.iter().copied()));
            let first_row = || split(for_tabs(Quoting::Backslash).quoting, LogColumns::of_row);
            (header.map(|columns| (for_tabs(Quoting::Doubled), columns)))
                .or_else(|| first_row().map(|columns| (for_tabs(Quoting::Backslash), columns)))
        })
    }

    fn faults(self, mut rows: &[u8], width: usize) -> usize {
        let mut splitter = Splitter::new(&mut rows, self);
        let mut faults = 0;
        while let Ok(Some(row)) = splitter.next() {
            // No statement, time or name starts with a quote, so one that is left was not understood.
            let is_quoted = self.quoting == Quoting::Bare
                && row.fields.iter().any(|field| field.as_bytes().starts_with(b"\""));
            faults += usize::from(
                !row.is_blank()
                    && (row.ending == FieldEnd::Malformed
                        || row.fields.len() != width
                        || is_quoted),
            );
        }
        faults
    }
}
