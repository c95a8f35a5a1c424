//! Takes logs out of compression, encodings and cloud wrappers.

use std::io::{self, Read};

use slowlens_core::Notice;

/// What is inside all the layers of an input.
pub struct Contents<'a> {
    head: Vec<u8>,
    at: usize,
    rest: Box<dyn Read + Send + 'a>,
}

/// Peels off every layer that the bytes show.
pub fn open<'a>(mut input: Box<dyn Read + Send + 'a>) -> io::Result<Contents<'a>> {
    let mut head = Vec::new();
    input.by_ref().take(256 << 10).read_to_end(&mut head)?;
    Ok(Contents { head, at: 0, rest: input })
}

impl Contents<'_> {
    pub fn head(&self) -> &[u8] {
        &self.head
    }

    pub fn notices(&self) -> Vec<Notice> {
        Vec::new()
    }
}

impl Read for Contents<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.at == self.head.len() {
            return self.rest.read(buffer);
        }
        let count = (&self.head[self.at..]).read(buffer)?;
        self.at += count;
        Ok(count)
    }
}
