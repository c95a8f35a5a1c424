//! Cloud SQL's own form of the general log, rewritten as rows so that its accounts are kept.

use std::io::{self, BufRead, BufReader, Read};

use crate::blocks::{BLOCK_BYTES, Blocks, Input};
use crate::landmark::{CloudLine, is_banner, landmark};
use crate::rows::GENERAL_HEADER;

pub(crate) struct CloudGeneral<'a> {
    input: BufReader<Input<'a>>,
    line: Vec<u8>,
    /// Whether a row's argument is open; further lines belong to it.
    is_in_row: bool,
    is_inside_line: bool,
}

impl<'a> CloudGeneral<'a> {
    pub fn detect(head: &[u8]) -> bool {
        let mut lines = head.split(|&byte| byte == b'\n');
        lines.find(|line| landmark(line).is_some()).and_then(CloudLine::read).is_some()
    }

    pub fn new(input: Input<'a>) -> Self {
        let input = BufReader::with_capacity(BLOCK_BYTES, input);
        Self { input, line: Vec::new(), is_in_row: false, is_inside_line: false }
    }

    fn add_line(&mut self, block: &mut Vec<u8>) {
        let continues = std::mem::replace(&mut self.is_inside_line, !self.line.ends_with(b"\n"));
        let text = self.line.strip_suffix(b"\n").unwrap_or(&self.line);
        let text = text.strip_suffix(b"\r").unwrap_or(text);
        if continues {
            push_escaped(if self.is_in_row { text } else { b"" }, block);
        } else if let Some(line) = CloudLine::read(text) {
            let start = if self.is_in_row { "\"\n" } else { GENERAL_HEADER };
            block.extend_from_slice(start.as_bytes());
            self.is_in_row = true;
            for field in [line.time, line.account, line.connection, line.command] {
                block.push(b'"');
                push_escaped(field, block);
                block.extend_from_slice(b"\",");
            }
            block.push(b'"');
            push_escaped(line.argument, block);
        } else if self.is_in_row && !is_banner(text) {
            block.push(b'\n');
            push_escaped(text, block);
        }
    }
}

impl Blocks for CloudGeneral<'_> {
    fn next(&mut self, block: &mut Vec<u8>) -> io::Result<bool> {
        while block.len() < BLOCK_BYTES {
            self.line.clear();
            if self.input.by_ref().take(BLOCK_BYTES as u64).read_until(b'\n', &mut self.line)? == 0
            {
                block.extend_from_slice(b"\"\n");
                return Ok(false);
            }
            self.add_line(block);
        }
        Ok(true)
    }
}

fn push_escaped(text: &[u8], block: &mut Vec<u8>) {
    for part in text.split_inclusive(|&byte| byte == b'"') {
        block.extend_from_slice(part);
        block.extend(part.last().filter(|&&byte| byte == b'"'));
    }
}
