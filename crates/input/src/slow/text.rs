//! The bytes read so far, which may or may not be all.

use memchr::memchr;

/// The answer depends on bytes that have not been read yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct NeedMore;

#[derive(Clone, Copy)]
pub(super) struct Text<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) is_complete: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    /// Without the line ending or trailing spaces.
    pub(super) text: &'a [u8],
    pub(super) start: usize,
    /// Where the next line starts.
    pub(super) end: usize,
}

impl<'a> Text<'a> {
    /// The line from `start`. At the end of the input it is empty and ends where it starts.
    #[inline(always)]
    pub(super) fn line(&self, start: usize) -> Result<Line<'a>, NeedMore> {
        let end = match memchr(b'\n', &self.bytes[start..]) {
            Some(length) => start + length + 1,
            None => self.end()?,
        };
        Ok(Line { text: self.bytes[start..end].trim_ascii_end(), start, end })
    }

    /// The byte at `at`, or `None` at the end of the input.
    #[inline(always)]
    pub(super) fn byte(&self, at: usize) -> Result<Option<u8>, NeedMore> {
        match self.bytes.get(at) {
            Some(&byte) => Ok(Some(byte)),
            None => self.end().map(|_| None),
        }
    }

    /// The end of the input, if it has been reached.
    #[inline(always)]
    pub(super) fn end(&self) -> Result<usize, NeedMore> {
        if self.is_complete { Ok(self.bytes.len()) } else { Err(NeedMore) }
    }
}
