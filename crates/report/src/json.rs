//! JSON that a person can read too.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};
use slowlens_advisor::Advice;

use crate::{Check, PileUps, Report};

/// Objects this deep, such as the figures of one metric, stay on one line.
const INLINE_DEPTH: usize = 4;

pub fn write_json(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    value.serialize(&mut Serializer::with_formatter(&mut *out, JsonLayout::default()))?;
    writeln!(out)
}

/// The advice without its report, but with the pile-ups: they explain load that no index cures.
pub fn write_advice_json(
    out: &mut impl Write,
    report: &Report,
    check: Option<&Check>,
) -> io::Result<()> {
    #[derive(Serialize)]
    struct Document<'a> {
        #[serde(flatten)]
        advice: &'a Advice,
        #[serde(skip_serializing_if = "PileUps::is_empty")]
        pile_ups: &'a PileUps,
        #[serde(skip_serializing_if = "Option::is_none")]
        check: Option<&'a Check>,
    }
    let pile_ups = &report.pile_ups;
    write_json(out, &report.advice.as_ref().map(|advice| Document { advice, pile_ups, check }))
}

/// Indents objects but not arrays: a line for each point of a timeline would bury the rest.
#[derive(Default)]
struct JsonLayout {
    depth: usize,
    is_empty: bool,
}

impl JsonLayout {
    fn new_line<W: ?Sized + Write>(out: &mut W, depth: usize) -> io::Result<()> {
        write!(out, "\n{:1$}", "", depth * 2)
    }
}

impl Formatter for JsonLayout {
    fn begin_object<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        (self.depth, self.is_empty) = (self.depth + 1, true);
        out.write_all(b"{")
    }

    fn begin_object_key<W: ?Sized + Write>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        match (self.depth < INLINE_DEPTH, first) {
            (true, true) => Self::new_line(out, self.depth),
            (true, false) => out.write_all(b",").and_then(|()| Self::new_line(out, self.depth)),
            (false, true) => Ok(()),
            (false, false) => out.write_all(b", "),
        }
    }

    fn begin_object_value<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        out.write_all(b": ")
    }

    fn end_object_value<W: ?Sized + Write>(&mut self, _: &mut W) -> io::Result<()> {
        self.is_empty = false;
        Ok(())
    }

    fn end_object<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        if !self.is_empty && self.depth < INLINE_DEPTH {
            Self::new_line(out, self.depth - 1)?;
        }
        self.depth -= 1;
        out.write_all(b"}")
    }

    /// JSON asks only for the C0 controls to be escaped, but a terminal obeys the C1 ones too.
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        out: &mut W,
        fragment: &str,
    ) -> io::Result<()> {
        // Most text has none, and this is the quick way to know.
        if fragment.is_ascii() && !fragment.as_bytes().contains(&0x7f) {
            return out.write_all(fragment.as_bytes());
        }
        let mut written = 0;
        for (at, control) in fragment.char_indices().filter(|(_, letter)| letter.is_control()) {
            write!(out, "{}\\u{:04x}", &fragment[written..at], u32::from(control))?;
            written = at + control.len_utf8();
        }
        out.write_all(&fragment.as_bytes()[written..])
    }
}
