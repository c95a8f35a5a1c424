//! The bytes read so far, which may or may not be all.

use slowlens_fingerprint::next_line_break;

/// The answer depends on bytes that have not been read yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct NeedMore;

#[derive(Clone, Copy)]
pub(crate) struct Text<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) is_complete: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Line<'a> {
    /// Without the line ending or trailing spaces.
    pub(crate) text: &'a [u8],
    pub(crate) start: usize,
    /// Where the next line starts.
    pub(crate) end: usize,
}

impl<'a> Text<'a> {
    /// The line from `start`. At the end of the input it is empty and ends where it starts.
    #[inline(always)]
    pub(crate) fn line(&self, start: usize) -> Result<Line<'a>, NeedMore> {
        let end = match next_line_break(self.bytes, start) {
            at if at < self.bytes.len() => at + 1,
            _ => self.end()?,
        };
        Ok(Line { text: self.bytes[start..end].trim_ascii_end(), start, end })
    }

    /// The byte at `at`, or `None` at the end of the input.
    #[inline(always)]
    pub(crate) fn byte(&self, at: usize) -> Result<Option<u8>, NeedMore> {
        match self.bytes.get(at) {
            Some(&byte) => Ok(Some(byte)),
            None => self.end().map(|_| None),
        }
    }

    /// The end of the input, if it has been reached.
    #[inline(always)]
    pub(crate) fn end(&self) -> Result<usize, NeedMore> {
        if self.is_complete { Ok(self.bytes.len()) } else { Err(NeedMore) }
    }
}
