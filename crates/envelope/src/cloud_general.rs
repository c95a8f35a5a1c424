//! Cloud SQL's own form of the general log, which names the account on each line.

use std::io::{self, BufRead, BufReader, Read};

use slowlens_core::SqlBuffer;
use slowlens_input::LogTime;
use slowlens_input::table::LogRow;

use crate::blocks::{BLOCK_BYTES, ByteStream};
use crate::landmark::{CloudLine, is_banner, landmark};

pub(crate) struct CloudGeneral<'a> {
    input: BufReader<ByteStream<'a>>,
    line: Vec<u8>,
    offset_bytes: u64,
    /// The latest row, to whose `argument` further lines belong.
    open: Option<LogRow<Vec<u8>>>,
    argument: SqlBuffer,
}

impl<'a> CloudGeneral<'a> {
    pub fn detect(head: &[u8]) -> bool {
        let mut lines = head.split(|&byte| byte == b'\n');
        lines.find(|line| landmark(line).is_some()).and_then(CloudLine::read).is_some()
    }

    pub fn new(input: ByteStream<'a>) -> Self {
        let input = BufReader::with_capacity(BLOCK_BYTES, input);
        Self {
            input,
            line: vec![b'\n'],
            offset_bytes: 0,
            open: None,
            argument: SqlBuffer::default(),
        }
    }

    pub fn next_row(&mut self) -> io::Result<Option<LogRow<Vec<u8>>>> {
        loop {
            let (starts_line, offset_bytes) = (self.line.ends_with(b"\n"), self.offset_bytes);
            self.line.clear();
            let length =
                self.input.by_ref().take(BLOCK_BYTES as u64).read_until(b'\n', &mut self.line)?;
            self.offset_bytes += length as u64;
            let line = if starts_line { CloudLine::read(&self.line) } else { None };
            if line.is_none() && length > 0 {
                if !is_banner(&self.line) {
                    self.argument.extend(&self.line);
                }
                continue;
            }
            let sql = self.argument.as_bytes().to_vec();
            let ended = self.open.take().map(|row| LogRow { sql, ..row });
            let Some(line) = line else { return Ok(ended) };
            self.argument.clear();
            self.argument.extend(line.argument);
            self.open = Some(LogRow {
                time: LogTime::parse(line.time).map(|(time, _)| time),
                account: line.account.to_vec(),
                connection: String::from_utf8_lossy(line.connection).parse().ok(),
                command: Some(line.command.to_vec()),
                offset_bytes,
                ..LogRow::default()
            });
            if ended.is_some() {
                return Ok(ended);
            }
        }
    }
}
